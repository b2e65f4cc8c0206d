"""Every dataset by name, and the one way to load a graph."""

import logging
import os
import re
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from bench import plugins
from bench.datamodules.assemble import labelled_split
from bench.datamodules.builtin import Dataset, large, multilabel, single_label
from bench.datamodules.download.files import ensure_files
from bench.datamodules.formats.pickles import load_split_indices
from bench.datamodules.graph import Graph, Split
from bench.datamodules.own.giveaways import giveaways
from bench.datamodules.own.locate import existing_path, locate, name_of, read_path
from bench.datamodules.own.pyg import graph_from_pyg
from bench.datamodules.own.trained import Trained
from bench.datamodules.settings import DataSettings, SyntheticSettings
from bench.datamodules.synthetic import generate
from bench.errors import BenchError, storable_text, unknown_name
from bench.host import cache_dir

__all__ = [
    "DATASETS",
    "GROUPS",
    "SYNTHETIC",
    "builtin_entry",
    "cache_dir",
    "graph_from_pyg",
    "group_members",
    "load_graph",
    "load_unlabelled",
    "resolve_dataset",
    "source_name",
]

log = logging.getLogger(__name__)

SYNTHETIC = "synthetic"
DATASETS: dict[str, Dataset] = {
    "cora": single_label.CORA,
    "citeseer": single_label.CITESEER,
    "pubmed": single_label.PUBMED,
    "cora-linqs": single_label.CORA_LINQS,
    "facebook": multilabel.FACEBOOK,
    "yeast": multilabel.YEAST,
    "movie": multilabel.MOVIE,
    "humloc": multilabel.HUMLOC,
    "eukloc": multilabel.EUKLOC,
    "pcg": multilabel.PCG,
    "blogcatalog": multilabel.BLOGCATALOG,
    "com-dblp": multilabel.COM_DBLP,
    "ppi-node2vec": multilabel.PPI,
    "wikipedia": multilabel.WIKIPEDIA,
    "tolokers": single_label.TOLOKERS,
    "minesweeper": single_label.MINESWEEPER,
    "actor": single_label.ACTOR,
    "chameleon": single_label.CHAMELEON,
    "squirrel": single_label.SQUIRREL,
    "roman-empire": single_label.ROMAN_EMPIRE,
    "amazon-ratings": single_label.AMAZON_RATINGS,
    "questions": single_label.QUESTIONS,
    "amazon-photo": single_label.AMAZON_PHOTO,
    "amazon-computers": single_label.AMAZON_COMPUTERS,
    "coauthor-cs": single_label.COAUTHOR_CS,
    "ppi": large.PPI,
    "yelp": large.YELP,
    "ogbn-arxiv": large.ARXIV,
    "ogbn-proteins": large.PROTEINS,
}
GROUPS = {
    "all": [
        *("cora", "citeseer", "pubmed", "cora-linqs", "facebook", "yeast", "movie"),
        *("humloc", "eukloc", "pcg", "blogcatalog"),
    ],
    **{
        group: [name for name, entry in DATASETS.items() if entry.group == group]
        for group in dict.fromkeys(entry.group for entry in DATASETS.values())
    },
}
_EGOS = {f"facebook:{ego}": entry for ego, entry in multilabel.EGOS.items()}


def builtin_entry(source: str) -> Dataset | None:
    """The entry of a resolved source; None for `synthetic` and for a user's own graph."""
    return DATASETS.get(source) or _EGOS.get(source)


def group_members(text: str) -> list[str]:
    """The datasets of a group, such as `all`; none if `text` means anything else."""
    members = GROUPS.get(name := text.strip().lower(), [])
    if members and Path(name).is_dir():
        log.warning("Using the group %s. For the folder of that name, write ./%s.", name, name)
    return members


def resolve_dataset(source: str) -> str:
    """The one spelling of a source: a built-in name, an absolute path or MODULE:CALLABLE.

    Nothing is read or downloaded. A built-in name wins over a folder of that name.
    """
    name = source.strip().lower()
    if name == f"facebook:{multilabel.PAPER_EGO}":
        return "facebook"
    if name == SYNTHETIC or builtin_entry(name):
        return name
    if name.startswith("facebook:"):
        raise unknown_name("Facebook ego", source, _EGOS)
    if members := GROUPS.get(name):
        raise BenchError(f"{source} stands for several datasets. Name one of {', '.join(members)}.")
    if path := existing_path(source):
        return storable_text(str(locate(path)))
    if plugins.is_plugin(source):
        return plugins.absolute_spec(source)
    if re.search(r"[/\\.]", source):
        raise BenchError(f"There is no file or folder {source}. Check the path.")
    raise unknown_name("dataset", source, [*DATASETS, SYNTHETIC, *GROUPS])


def source_name(source: str) -> str:
    """What tables call a resolved source: its own name, or its folder's, file's or callable's."""
    if source == SYNTHETIC or builtin_entry(source):
        return source
    return source.rpartition(":")[2] if _is_callable(source) else name_of(Path(source))


def load_graph(
    source: Any,
    data: DataSettings = DataSettings(),  # noqa: B008 (frozen)
    synthetic: SyntheticSettings = SyntheticSettings(),  # noqa: B008
    data_dir: Path | None = None,
) -> Graph:
    """Read a graph, with `data.task` and `data.weighted` applied.

    `source` is what `--datasets` takes, a `Path`, a `Graph`, or whatever `graph_from_pyg`
    takes. Raises `DataUnavailable` if the files of a built-in dataset cannot be had.
    """
    return _load(source, data, synthetic, data_dir, None)


def load_unlabelled(
    source: Any,
    data: DataSettings,
    feature_names: Sequence[str] | None,
    data_dir: Path | None = None,
    synthetic: SyntheticSettings = SyntheticSettings(),  # noqa: B008
) -> Graph:
    """Like `load_graph`, for a saved model to label: the graph may have few labels or none.

    A column that `feature_names` mention is encoded as it was in training.
    """
    return _load(source, data, synthetic, data_dir, Trained(feature_names or ()))


def _load(
    source: Any,
    data: DataSettings,
    synthetic: SyntheticSettings,
    data_dir: Path | None,
    trained: Trained | None,
) -> Graph:
    if isinstance(source, Graph):
        return _with_settings(source, data, not trained)
    if isinstance(source, str | Path):
        source = resolve_dataset(source if isinstance(source, str) else str(source.absolute()))
        if source == SYNTHETIC:
            return _with_settings(generate(synthetic), data)
        if builtin_entry(source):
            asked = data.model_copy(update={"weighted": data.weighted is True})
            return _with_settings(_load_builtin(source, data_dir), asked)
    graph = _with_settings(_load_own(source, data, trained), data, not trained)
    where = source if isinstance(source, str) else graph.name
    if not (trained or graph.labelled.any()):
        raise BenchError(f"{where}: no labelled node. Give some nodes a label.")
    if graph.num_labels == 1 and not trained:
        raise BenchError(
            f"{where}: {graph.label_names[0]!r} is the only label, so there is nothing to tell "
            "apart. Give the nodes that are known not to have it another label."
        )
    counts = "".join(f"; {what}: {count:,}" for what, count in graph.cleaning.items() if count)
    log.info(
        "Read %s: %s nodes, %s of them labelled, %s labels, %s%s.",
        graph.name,
        *(f"{count:,}" for count in (graph.num_nodes, graph.labelled.sum(), graph.num_labels)),
        graph.task if graph.num_labels else "no task",
        counts,
    )
    for line in graph.reading:
        log.info("  %s", line)
    if graph.unread:
        log.warning("%s: not read: %s.", graph.name, "; ".join(graph.unread))
    if not trained and (found := giveaways(graph)):
        log.warning(
            "%s: the label can be read off the feature %s. If it would not be known for a new "
            "node, remove it, or list the features' `columns` in dataset.yaml.",
            *(graph.name, ", ".join(map(repr, found[:10]))),
        )
    return graph


def _is_callable(source: str) -> bool:
    return plugins.is_plugin(source) and not existing_path(source)


def _load_own(source: Any, data: DataSettings, trained: Trained | None) -> Graph:
    if not isinstance(source, str):
        return graph_from_pyg(source, None, data, not trained)
    if not _is_callable(source):
        return read_path(Path(source), data, trained)
    make = plugins.load_callable(source)
    try:
        made = make()
    except (Exception, SystemExit) as error:
        raise BenchError(
            f"{source} failed: {plugins.describe_error(error)}. It must take no arguments and "
            "return a PyG Data, or a dataset or list of them."
        ) from None
    if isinstance(made, Graph):
        return replace(made, name=source_name(source))
    return graph_from_pyg(made, source_name(source), data, not trained)


def _load_builtin(name: str, data_dir: Path | None) -> Graph:
    entry = DATASETS.get(name) or _EGOS[name]
    if Path(name).is_dir():
        log.warning("Using the built-in %s. For the folder of that name, write ./%s.", name, name)
    cache = ensure_files(name, entry.files, data_dir)
    graph = _read_unpinned(name, entry, cache) if entry.counts else entry.read(cache)
    graph = replace(graph, name=name, default_split=entry.split)
    if entry.split_files:
        return replace(graph, fetch_splits=partial(_fetch_splits, name, graph.labelled, cache))
    return graph


def _read_unpinned(name: str, entry: Dataset, cache: Path) -> Graph:
    """No checksum vouches for these files."""
    folder = os.path.commonpath([cache / file.path for file in entry.files])
    remedy = "Delete that folder to fetch it anew."
    try:
        graph = entry.read(cache)
        features = 0 if graph.features is None else graph.features.shape[1]
        if graph.features is not None and graph.features.shape[0] != graph.num_nodes:
            raise ValueError("features and labels differ in their number of rows")
    except (ValueError, LookupError, TypeError, OSError, EOFError, BadZipFile, zlib.error) as error:
        raise BenchError(
            f"The files in {folder} are not those of {name} ({error!r:.200}). {remedy}"
        ) from None
    found = {"graphs": graph.num_graphs, "nodes": graph.num_nodes, "labels": graph.num_labels}
    found |= {"features": features, **graph.cleaning}
    if odd := [f"{found[k]:,} {k}, not {n:,}" for k, n in entry.counts.items() if found[k] != n]:
        log.warning(
            "The files in %s give %s, so scores on %s may not be comparable with others'. %s",
            *(folder, "; ".join(odd), name, remedy),
        )
    return graph


def _fetch_splits(name: str, labelled: np.ndarray, cache: Path) -> Sequence[Split]:
    files = DATASETS[name].split_files
    ensure_files(f"{name}'s published splits", files, cache)
    return [labelled_split(load_split_indices(cache / file.path), labelled) for file in files]


def _with_settings(graph: Graph, data: DataSettings, strict: bool = True) -> Graph:
    """Unless `strict`, all weights may happen to be 1, and all edges to have their reverse."""
    if strict and data.direction != "undirected" and not graph.directed:
        raise BenchError(
            f"data.direction={data.direction} needs a directed graph, such as cora-linqs; "
            f"{graph.name} is undirected. Leave data.direction out."
        )
    if strict and data.weighted is True and not graph.weighted:
        raise BenchError(
            f"data.weighted=true, but {graph.name} has no edge weights other than 1. Leave it out."
        )
    if graph.weighted and not data.weighted:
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
    if data.task == "multiclass" and graph.labelled.sum() > graph.labels.nnz:
        raise BenchError(f"data.task=multiclass does not fit {graph.name}: some nodes have none.")
    return replace(graph, task=data.task)
