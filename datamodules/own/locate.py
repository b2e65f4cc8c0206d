"""Which format a path holds."""

import logging
import os
import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from bench.datamodules.formats.archives import READERS, has_labels, read_arrays
from bench.datamodules.formats.arrays import graph_from_arrays
from bench.datamodules.formats.ego import read_ego
from bench.datamodules.formats.files import WHOLE_GRAPHS, suffix, unpacked
from bench.datamodules.formats.linqs import read_linqs
from bench.datamodules.formats.planetoid import read_planetoid
from bench.datamodules.graph import Graph
from bench.datamodules.own.contents import Contents, data_files, entries, split_files
from bench.datamodules.own.folder import read_contents, some
from bench.datamodules.own.manifest import MANIFESTS, Manifest, read_manifest, role_of
from bench.datamodules.own.trained import Trained
from bench.datamodules.settings import DataSettings
from bench.datamodules.tables.delimited import TextSheet
from bench.datamodules.tables.names import hint
from bench.errors import BenchError

log = logging.getLogger(__name__)

_PLANETOID = re.compile(r"ind\.(.+)\.(?:x|y|tx|ty|allx|ally|graph|test\.index)")
# Each file of a set leads to the one that stands for the set.
_MAIN_SUFFIX = {
    **dict.fromkeys((".content", ".cites"), ".content"),
    **dict.fromkeys((".circles", ".edges", ".feat", ".egofeat", ".featnames"), ".circles"),
}
_FORMATS = (
    "a folder with the graph's files, or one file that holds it all: GraphML, GEXF, GML, "
    "node-link JSON, Pajek, .npz, .mat or .pt"
)


def existing_path(text: str) -> Path | None:
    """The absolute path that `text` names. For a set of files, their common start is enough."""
    # Links are not followed: a graph is named after the path that the user gave.
    path = os.path.abspath(os.path.expanduser(text))  # noqa: PTH100, PTH111
    for ending in ("", ".content", ".circles", ".graph") if text.strip() else ():
        if os.path.exists(path + ending):  # noqa: PTH110 (unlike Path.exists, never raises)
            return Path(path + ending)
    return None


def locate(path: Path) -> Path:
    """The folder, or the file that stands for the graph, at or beside `path`."""
    if not os.access(path, os.R_OK):
        raise BenchError(f"Cannot read {path}: permission denied.")
    if not path.is_dir():
        if main := _main_file(path):
            if not main.exists():
                raise BenchError(f"{path} needs {main.name} beside it. Or give the folder.")
            return main
        if path.name.lower() in MANIFESTS or role_of(path.name) in ("edges", "labels"):
            return path.parent
        if suffix(path) in WHOLE_GRAPHS:
            return path
        raise BenchError(f"{path} is in no known format of a whole graph. Give {_FORMATS}.")
    files, data = sorted(file for file in path.iterdir() if file.name[0] != "."), data_files(path)
    roles = {role_of(file.name) for file in files}
    if any(file.name.lower() in MANIFESTS for file in files) or "edges" in roles:
        return path
    mains = sorted({main for file in files if (main := _main_file(file)) and main.exists()})
    graphs = [m for m in mains if suffix(m) not in READERS or len(data) == 1 or has_labels(m)]
    if len(graphs) > 1:
        names = ", ".join(graph.name for graph in graphs)
        raise BenchError(f"{path} holds several graphs: {names}. Give the path of one.")
    beside = [f for f in data if f not in graphs and hint(f.name) in ("features", "split")]
    beside += islice(split_files(path), 1)
    if graphs and "labels" not in roles and not (beside and suffix(graphs[0]) in READERS):
        return _alone(graphs[0])
    if len(data) == 1 and suffix(data[0]) in WHOLE_GRAPHS and not beside:
        return _alone(data[0])
    inner = [own for own in entries(path) if own.is_dir() and not own.is_symlink()]
    if (
        len(inner) == 1
        and len(data) < 2
        and not any(hint(f.name) or f.parent != path for f in data)
    ):
        return locate(_alone(inner[0]))  # as an unpacked zip has it
    if data:
        return path
    raise BenchError(f"{path} has no edges file, such as edges.csv. Give {_FORMATS}.")


def _alone(main: Path) -> Path:
    others = [path.name for path in entries(main.parent) if main not in (path, _main_file(path))]
    if others:
        log.warning("%s: not read: %s.", main.parent, some(others))
    return main


def _main_file(path: Path) -> Path | None:
    if match := _PLANETOID.fullmatch(path.name):
        return path.with_name(f"ind.{match[1]}.graph")
    if path.suffix in _MAIN_SUFFIX:
        return path.with_suffix(_MAIN_SUFFIX[path.suffix])
    return path if path.suffix.lower() in (".mat", ".npz") else None


def name_of(path: Path) -> str:
    """The name of the graph at a located path."""
    if path.is_dir():
        return path.name
    return match[1] if (match := _PLANETOID.fullmatch(path.name)) else unpacked(path).stem


def read_path(path: Path, data: DataSettings, trained: Trained | None = None) -> Graph:
    """The graph at a located path."""
    if path.is_dir():
        contents = Contents(path, read_manifest(path), trained)
        return read_contents(path.name, contents, data)
    name, kind = name_of(path), suffix(path)
    sets: dict[str, Callable[[], Graph]] = {
        ".graph": lambda: read_planetoid(path.parent, name),
        ".content": lambda: read_linqs(path, path.with_suffix(".cites")),
        ".circles": lambda: _read_ego(path),
    }
    if kind in sets:
        return sets[kind]()
    manifest = read_manifest(path.parent)
    manifest = manifest if manifest.edges.file == path.name else Manifest()
    if kind in READERS and not manifest.edges.file:
        return graph_from_arrays(name, read_arrays(path), str(path), data, not trained)
    beside = [own for own in data_files(path.parent) if suffix(own) in (".clu", ".vec")]
    paths = [path, *(own for own in beside if kind == ".net" and name_of(own) == name)]
    return read_contents(name, Contents(path.parent, manifest, trained, paths), data)


def _read_ego(circles: Path) -> Graph:
    edges, feat = circles.with_suffix(".edges"), circles.with_suffix(".feat")
    features = TextSheet.open(feat) if feat.exists() else None
    return read_ego(circles.stem, TextSheet.open(edges), TextSheet.open(circles), features)
