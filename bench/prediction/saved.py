"""A saved model and its file: a zip archive of JSON and NumPy arrays, which holds no code."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from bench.datamodules.assemble import indicator
from bench.datamodules.scaling import Scaling
from bench.errors import BenchError
from bench.store import older
from bench.store.documents import DamagedFile, Parser, parsing
from bench.store.files import replace_file
from bench.store.records import Experiment, Stored

DESCRIPTION = "model.json"
NODE_ARRAYS = "ids", "marks", "neighbours", "parts", "seen"
State = dict[str, Any]  # tensors or arrays


class Member(Stored):
    """One seed of one model. docs/reference/results-format.md explains these documents."""

    experiment: Experiment
    seed: int
    fold: int
    code: Literal["built-in", "own"]
    revision: str
    reads_labels: bool


class Blend(Stored):
    """What one fold says: a weighted mean of the probabilities of members, by their places."""

    fold: int
    weights: dict[int, float]
    threshold: float = 0
    is_fallback: bool = False


class Description(Stored):
    format_version: int = 2
    members: list[Member]
    blends: list[Blend]
    label_names: list[str]
    num_features: int
    feature_names: list[str] | None
    graph_digest: str
    code_version: str

    @property
    def experiment(self) -> Experiment:
        """The first member's. All have the same graph and task."""
        return self.members[0].experiment

    def names(self, is_fallback: bool = False) -> str:
        places = (i for own in self.blends if own.is_fallback == is_fallback for i in own.weights)
        return ", ".join(dict.fromkeys(self.members[i].experiment.model for i in places))


@dataclass(frozen=True)
class Nodes:
    """The nodes of the graph that a model came from.

    Attributes:
        ids, marks: hashes of each one's id, and of its id and features.
        neighbours: one of each node's, or -1. With `marks`, they tell whether equal ids in
            another graph mean the same nodes.
        parts: folds × nodes, a place in `export.PARTS`.
        seen: folds × nodes, whether it existed in training.
        labels: nodes × labels, empty but for the training nodes of members that read them.
    """

    ids: np.ndarray
    marks: np.ndarray
    neighbours: np.ndarray
    parts: np.ndarray
    seen: np.ndarray
    labels: sp.csr_array


@dataclass(frozen=True)
class SavedModel:
    about: Description
    states: list[Callable[[], State]]  # each member's is read in its turn, to spare memory
    scalings: list[Scaling | None]
    nodes: Nodes


def hashed(texts: Iterable[str]) -> np.ndarray:
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")


def marked(ids: Iterable[str], sums: np.ndarray) -> np.ndarray:
    """Rounded, since the sums of equal features may differ in their last bits."""
    return hashed(f"{name} {value + 0:.4e}" for name, value in zip(ids, sums.tolist(), strict=True))


def write_model(model: SavedModel, path: Path) -> None:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:

        def add(name: str, array: Any) -> None:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, np.asarray(array), allow_pickle=False)

        archive.writestr(zipfile.ZipInfo(DESCRIPTION), model.about.encoded(), zipfile.ZIP_DEFLATED)
        for name in NODE_ARRAYS:
            add(f"nodes/{name}", getattr(model.nodes, name))
        add("nodes/labels", model.nodes.labels.nonzero())
        for place, (state, scaling) in enumerate(zip(model.states, model.scalings, strict=True)):
            if scaling:
                add(f"scaling-{place}", scaling)
            try:
                for name, array in state().items():
                    add(f"member-{place}/{name}", array)
            except TypeError:
                raise BenchError(
                    f"The model cannot be saved: its {name} is sparse, or of a type that NumPy "
                    "lacks. Keep it dense and in float32, or register it with persistent=False."
                ) from None
    replace_file(path, content.getvalue())


def read_model(path: Path) -> SavedModel:
    not_one = BenchError(f"{path} is no saved model. Make one with predict --save-model.")
    if not path.exists():
        raise BenchError(f"There is no file {path}. Check the path after --load-model.")
    if not path.is_file():
        raise not_one
    try:
        with parsing(path), path.open("rb") as file:
            if file.read(2) != b"PK":
                raise not_one
            file.seek(0)
            with np.load(file, allow_pickle=False) as archive:
                if DESCRIPTION not in archive:
                    raise not_one
                return _contents(dict(archive), path)
    except (DamagedFile, zipfile.BadZipFile, zlib.error, LookupError, EOFError, RuntimeError):
        raise DamagedFile(
            f"{path} is truncated or damaged. Copy it again, or save it again with --save-model."
        ) from None


def _contents(files: dict[str, Any], path: Path) -> SavedModel:
    fields = json.loads(files[DESCRIPTION])
    if fields["format_version"] == 1:
        ids = json.loads(files["nodes/ids.json"])
        fields, files = older.saved_model(fields, files)
        files |= {"nodes/ids": hashed(ids), "nodes/marks": marked(ids, files["nodes/marks"])}
    about = Parser().validate(fields, Description, path)
    ids, marks, neighbours, parts, seen = (files[f"nodes/{name}"] for name in NODE_ARRAYS)
    rows, columns = files["nodes/labels"]
    labels = indicator(rows, columns, (len(ids), len(about.label_names)))
    states, scalings = [], []
    for place in range(len(about.members)):
        folder, scaling = f"member-{place}/", files.get(f"scaling-{place}")
        states.append({n.removeprefix(folder): v for n, v in files.items() if n.startswith(folder)})
        scalings.append(None if scaling is None else Scaling(*scaling))
    if not (states and all(states) and len(ids) == parts.shape[1] == len(neighbours) == len(marks)):
        raise ValueError
    nodes = Nodes(ids, marks, neighbours, parts, seen, labels)
    return SavedModel(about, [partial(dict, state) for state in states], scalings, nodes)
