"""DeepWalk's embeddings, kept on disk."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from filelock import FileLock

from bench.datamodules.graph import digest
from bench.host import cache_dir
from bench.models.baselines.walks import embed
from bench.models.settings import DeepWalkSettings

log = logging.getLogger(__name__)
REVISION = 1  # raised, with the model's, whenever `embed` changes its results


def cached_embedding(
    adjacency: sp.csr_array, settings: DeepWalkSettings, seed: int, data_dir: Path | None = None
) -> np.ndarray:
    """What `embed` returns, computed by one process once."""
    deciding = settings.model_dump_json(exclude={"inverse_penalty"})
    key = digest(adjacency, f"{REVISION} {deciding} {seed}")
    path = cache_dir(data_dir) / "deepwalk" / f"{key}.npz"
    vectors = _read(path)  # without the lock, so that a full cache may be read-only
    if vectors is not None:
        return vectors
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if (vectors := _read(path)) is None:
                if path.exists():
                    log.warning("%s is damaged; computing it again.", path)
                vectors = embed(adjacency, settings, seed)
                _write(path, vectors)
    except OSError as error:
        log.warning("Cannot keep DeepWalk's embedding in %s: %s.", path, error.strerror or error)
    return embed(adjacency, settings, seed) if vectors is None else vectors


def _read(path: Path) -> np.ndarray | None:
    # The archive's checksum finds changed bytes, and the array's name another key's file.
    with suppress(Exception), path.open("rb") as file, np.load(file) as archive:
        return archive[path.stem]
    return None


def _write(path: Path, vectors: np.ndarray) -> None:
    partial = path.with_suffix(".part")
    arrays: dict[str, Any] = {path.stem: vectors}
    try:
        with partial.open("wb") as file:
            np.savez(file, **arrays)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
