"""A saved model's file: a zip archive of JSON and NumPy arrays, which holds no code."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import scipy.sparse as sp

from bench.datamodules.assemble import indicator
from bench.datamodules.inputs import Scaling
from bench.errors import BenchError
from bench.store.documents import DamagedFile, Parser, parsing
from bench.store.files import replace_file
from bench.store.records import FORMAT_VERSION, Experiment, Stored

DESCRIPTION, NODE_IDS = "model.json", "nodes/ids.json"
NODE_ARRAYS = "parts", "neighbours", "marks", "seen"
State = dict[str, np.ndarray]


class Description(Stored):
    """All of a saved model that is no array.

    Attributes:
        code: `own` where the model is a user's, and must be named again to be loaded.
        revision: of the model's code, without the loss that the experiment's revision covers.
        threshold: the logit that a label must pass under `decision.rule=tuned`.
        num_features: 0 for a model that takes none.
        graph_digest: a hash of the edges and features of the graph that it came from.
    """

    format_version: int = FORMAT_VERSION
    experiment: Experiment
    seeds: list[int]
    code: Literal["built-in", "own"]
    revision: str
    threshold: float
    label_names: list[str]
    num_features: int
    feature_names: list[str] | None
    graph_digest: str
    code_version: str


@dataclass(frozen=True)
class Nodes:
    """The nodes of the graph that a model came from.

    Attributes:
        parts: for each, its place in `export.PARTS`.
        neighbours: for each, one of its neighbours, or -1. They tell whether equal ids in
            another graph mean the same nodes.
        marks: for each, a weighted sum of its features, to the same end.
        seen: those that existed in training.
        labels: nodes × labels, empty but for the training nodes.
    """

    ids: list[str]
    parts: np.ndarray
    neighbours: np.ndarray
    marks: np.ndarray
    seen: np.ndarray
    labels: sp.csr_array


@dataclass(frozen=True)
class SavedModel:
    about: Description
    states: list[State]  # one for each seed
    scaling: Scaling | None
    nodes: Nodes


def write_model(model: SavedModel, path: Path) -> None:
    nodes, content = model.nodes, io.BytesIO()
    arrays = {f"nodes/{name}": getattr(nodes, name) for name in NODE_ARRAYS}
    arrays["nodes/labels"] = np.stack(nodes.labels.nonzero())
    if model.scaling:
        arrays["scaling"] = np.stack(model.scaling)
    for seed, state in zip(model.about.seeds, model.states, strict=True):
        arrays |= {f"seed-{seed}/{name}": array for name, array in state.items()}
    texts = {DESCRIPTION: model.about.model_dump_json(indent=1), NODE_IDS: json.dumps(nodes.ids)}
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in texts.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)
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
            with zipfile.ZipFile(file) as archive:
                if DESCRIPTION not in archive.namelist():
                    raise not_one
                return _contents(archive, path)
    except (DamagedFile, zipfile.BadZipFile, zlib.error, LookupError, EOFError, RuntimeError):
        raise DamagedFile(
            f"{path} is truncated or damaged. Copy it again, or save it again with --save-model."
        ) from None


def _contents(archive: zipfile.ZipFile, path: Path) -> SavedModel:
    about = Parser().validate(json.loads(archive.read(DESCRIPTION)), Description, path)

    def array(name: str) -> np.ndarray:
        with archive.open(f"{name}.npy") as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    def state(folder: str) -> State:
        names = (name.removesuffix(".npy") for name in archive.namelist())
        return {n.removeprefix(folder): array(n) for n in names if n.startswith(folder)}

    ids = json.loads(archive.read(NODE_IDS))
    parts, neighbours, marks, seen = (array(f"nodes/{name}") for name in NODE_ARRAYS)
    rows, columns = array("nodes/labels")
    labels = indicator(rows, columns, (len(ids), len(about.label_names)))
    states = [state(f"seed-{seed}/") for seed in about.seeds]
    if not (states and all(states) and len(ids) == len(parts) == len(neighbours) == len(marks)):
        raise ValueError
    scaling = Scaling(*array("scaling")) if about.num_features else None
    return SavedModel(about, states, scaling, Nodes(ids, parts, neighbours, marks, seen, labels))
