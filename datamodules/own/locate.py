"""Which format a path holds."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from bench.datamodules.formats.archives import read_mat, read_npz
from bench.datamodules.formats.ego import read_ego
from bench.datamodules.formats.linqs import read_linqs
from bench.datamodules.formats.planetoid import read_planetoid
from bench.datamodules.graph import Graph
from bench.datamodules.own.folder import read_folder
from bench.datamodules.own.manifest import MANIFESTS, role_of
from bench.datamodules.settings import DataSettings
from bench.datamodules.tables.sheet import Sheet
from bench.errors import BenchError

_PLANETOID = re.compile(r"ind\.(.+)\.(?:x|y|tx|ty|allx|ally|graph|test\.index)")
# Each file of a set leads to the one that stands for the set.
_MAIN_SUFFIX = {
    **dict.fromkeys((".content", ".cites"), ".content"),
    **dict.fromkeys((".circles", ".edges", ".feat", ".egofeat", ".featnames"), ".circles"),
}
_FORMATS = (
    "a folder with edges and labels tables, a LINQS .content and .cites pair, a Planetoid ind.* "
    "set, a SNAP ego network (.edges and .circles), a .mat or an .npz"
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
    """The folder of tables, or the file that stands for the graph, at or beside `path`."""
    if not os.access(path, os.R_OK):
        raise BenchError(f"Cannot read {path}: permission denied.")
    if not path.is_dir():
        if main := _main_file(path):
            if not main.exists():
                raise BenchError(f"{path} needs {main.name} beside it.")
            return main
        if path.name.lower() in MANIFESTS or role_of(path.name) in ("edges", "labels"):
            return path.parent
        raise BenchError(f"{path} is in no known format. Give {_FORMATS}.")
    files = sorted(file for file in path.iterdir() if not file.name.startswith("."))
    graphs = sorted({main for file in files if (main := _main_file(file))})
    roles = {role_of(file.name) for file in files}
    if any(file.name.lower() in MANIFESTS for file in files) or "edges" in roles:
        return path
    if len(graphs) > 1:
        names = ", ".join(graph.name for graph in graphs)
        raise BenchError(f"{path} holds several graphs: {names}. Give the path of one.")
    if graphs and "labels" not in roles:
        return locate(next(file for file in files if _main_file(file)))
    raise BenchError(f"{path} has no edges file, such as edges.csv. Give {_FORMATS}.")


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
    return match[1] if (match := _PLANETOID.fullmatch(path.name)) else path.stem


def read_path(path: Path, data: DataSettings) -> Graph:
    """The graph at a located path."""
    if path.is_dir():
        return read_folder(path, data)
    readers: dict[str, Callable[[], Graph]] = {
        ".graph": lambda: read_planetoid(path.parent, name_of(path)),
        ".content": lambda: read_linqs(path, path.with_suffix(".cites")),
        ".circles": lambda: _read_ego(path),
        ".mat": lambda: read_mat(path, data.weighted),
        ".npz": lambda: read_npz(path, data.weighted),
    }
    return readers[path.suffix.lower()]()


def _read_ego(circles: Path) -> Graph:
    edges, feat = circles.with_suffix(".edges"), circles.with_suffix(".feat")
    features = Sheet.open(feat) if feat.exists() else None
    return read_ego(circles.stem, Sheet.open(edges), Sheet.open(circles), features)
