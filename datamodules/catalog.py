"""Every dataset by name, and the one way to load a graph."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.datamodules.assemble import labelled_split
from bench.datamodules.builtin import blogcatalog, citation, facebook, movie, proteins, yeast
from bench.datamodules.builtin.entry import Dataset
from bench.datamodules.download.cache import cache_dir, ensure_files
from bench.datamodules.formats.pickles import load_split_indices
from bench.datamodules.graph import Graph, Split
from bench.datamodules.settings import DataSettings, SyntheticSettings
from bench.datamodules.synthetic import generate
from bench.errors import BenchError, unknown_name

__all__ = ["DATASETS", "SYNTHETIC", "builtin_entry", "cache_dir", "load_graph", "resolve_dataset"]

SYNTHETIC = "synthetic"
DATASETS: dict[str, Dataset] = {
    "cora": citation.CORA,
    "citeseer": citation.CITESEER,
    "pubmed": citation.PUBMED,
    "cora-linqs": citation.CORA_LINQS,
    "facebook": facebook.FACEBOOK,
    "yeast": yeast.YEAST,
    "movie": movie.MOVIE,
    "humloc": proteins.HUMLOC,
    "eukloc": proteins.EUKLOC,
    "pcg": proteins.PCG,
    "blogcatalog": blogcatalog.BLOGCATALOG,
}
_EGOS = {f"facebook:{ego}": entry for ego, entry in facebook.EGOS.items()}


def builtin_entry(source: str) -> Dataset | None:
    """The entry of a resolved source; None for `synthetic` and for a user's own graph."""
    return DATASETS.get(source) or _EGOS.get(source)


def resolve_dataset(source: str) -> str:
    """The one spelling of a dataset's source. Nothing is read or downloaded."""
    name = source.strip().lower()
    if name == f"facebook:{facebook.PAPER_EGO}":
        return "facebook"
    if name == SYNTHETIC or builtin_entry(name):
        return name
    if name.startswith("facebook:"):
        raise unknown_name("Facebook ego", source, _EGOS)
    raise unknown_name("dataset", source, [*DATASETS, SYNTHETIC])


def load_graph(
    source: Any,
    data: DataSettings = DataSettings(),  # noqa: B008 (frozen)
    synthetic: SyntheticSettings = SyntheticSettings(),  # noqa: B008
    data_dir: Path | None = None,
) -> Graph:
    """Read a graph, with `data.task` and `data.weighted` applied.

    Raises `DataUnavailable` if the files of a built-in dataset cannot be had.
    """
    if isinstance(source, Graph):
        return _with_settings(source, data)
    source = resolve_dataset(source)
    graph = generate(synthetic) if source == SYNTHETIC else _load_builtin(source, data_dir)
    return _with_settings(graph, data)


def _load_builtin(name: str, data_dir: Path | None) -> Graph:
    entry = DATASETS.get(name) or _EGOS[name]
    cache = ensure_files(name, entry.files, data_dir)
    graph = replace(entry.read(cache), name=name, default_split=entry.split)
    if entry.split_files:
        return replace(graph, fetch_splits=partial(_fetch_splits, name, graph.labelled, cache))
    return graph


def _fetch_splits(name: str, labelled: np.ndarray, cache: Path) -> Sequence[Split]:
    files = DATASETS[name].split_files
    ensure_files(f"{name}'s published splits", files, cache)
    return [labelled_split(load_split_indices(cache / file.path), labelled) for file in files]


def _with_settings(graph: Graph, data: DataSettings) -> Graph:
    if data.direction != "undirected" and not graph.directed:
        raise BenchError(
            f"data.direction={data.direction} needs a directed graph, such as cora-linqs; "
            f"{graph.name} is undirected. Leave data.direction out."
        )
    has_weights = bool((graph.adjacency.data != 1).any())
    if data.weighted and not has_weights:
        raise BenchError(
            f"data.weighted=true, but {graph.name} has no edge weights other than 1. Leave it out."
        )
    if has_weights and not data.weighted:
        adjacency = graph.adjacency.copy()
        adjacency.data[:] = 1
        graph = replace(graph, adjacency=adjacency)
    if data.task == "auto" or data.task == graph.task:
        return graph
    several = np.flatnonzero(np.diff(graph.labels.indptr) > 1)
    if data.task == "multiclass" and len(several):
        node = graph.node_ids[several[0]] if graph.node_ids else str(several[0])
        raise BenchError(
            f"data.task=multiclass does not fit {graph.name}: {len(several):,} nodes have several "
            f"labels, such as node {node!r}. Use data.task=multilabel."
        )
    return replace(graph, task=data.task)
