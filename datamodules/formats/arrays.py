"""A graph from named arrays, as .npz and .mat files and PyG's `Data` hold them."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
import yaml

from bench.datamodules.assemble import assemble, indicator
from bench.datamodules.edges import Edges
from bench.datamodules.formats.checks import (
    NEGATIVE_WEIGHT,
    as_matrix,
    as_whole_numbers,
    is_measurement,
    known_rows,
)
from bench.datamodules.graph import Graph, Matrix
from bench.datamodules.ids import Index
from bench.datamodules.limits import check_size
from bench.datamodules.settings import DataSettings
from bench.datamodules.tables.names import hint, words
from bench.errors import BenchError

log = logging.getLogger(__name__)

# The names under which each part is looked for, in any letter case.
NAMES = {
    "edges": ("edge_index", "edges"),
    "adjacency": ("network", "adj", "adjacency", "adj_matrix", "a"),
    "weights": ("edge_weight", "edge_weights", "weights", "edge_attr"),
    "features": ("x", "features", "node_features", "attributes", "attr", "attr_matrix", "feat"),
    "labels": ("y", "group", "labels", "label", "node_labels"),
    "label_names": ("label_names", "class_names"),
    "node_ids": ("node_ids", "node_names"),
    **{
        part: tuple(
            form.format(name)
            for name in names
            for form in ("{}_mask", "{}_masks", "{}_idx", "idx_{}")
        )
        for part, names in {"train": ["train"], "val": ["val", "valid"], "test": ["test"]}.items()
    },
}
KNOWN_NAMES = {name for names in NAMES.values() for name in names}
_NO_FEATURES = {"pos", "coords", "coordinates", "layout", "y"}


class _Parts:
    def __init__(self, arrays: Mapping[str, Any], where: str) -> None:
        self.arrays, self.where = arrays, where
        keys = {key.lower(): key for key in arrays}
        self.keys = {
            part: next((keys[name] for name in names if name in keys), None)
            for part, names in NAMES.items()
        }
        self.counted = self.keys["labels"]  # the array that gives the number of nodes

    def get(self, part: str) -> Any:
        key = self.keys[part]
        return None if key is None else self.arrays[key]

    def place(self, part: str) -> str:
        return f"{self.where}: {self.keys[part]}"

    def missing(self, *parts: str) -> BenchError:
        names = ", ".join(name for part in parts for name in NAMES[part])
        found = ", ".join(self.arrays) or "nothing"
        return BenchError(
            f"{self.where} has no {parts[0]}: expected one of {names}; found {found}."
        )


def graph_from_arrays(
    name: str, arrays: Mapping[str, Any], where: str, data: DataSettings, needs_labels: bool = True
) -> Graph:
    """Nodes keep the order of the rows. The graph is directed if an edge has no equal reverse."""
    parts = _Parts(arrays, where)
    if parts.get("edges") is None and parts.get("adjacency") is None:
        raise parts.missing("edges", "adjacency")
    is_bare = not needs_labels and parts.get("labels") is None
    labels, label_names, known = (
        (_no_labels(parts), None, False) if is_bare else _labels(parts, data.task)
    )
    nodes = labels.shape[0]
    check_size(where, nodes=nodes, labels=labels.shape[1])
    parts.keys["features"] = parts.keys["features"] or _unnamed_features(parts, nodes)
    features = parts.get("features")
    if features is not None:
        features = as_matrix(features, parts.place("features"))
        if features.shape[0] != nodes == features.shape[1]:  # as MATLAB's users store them
            features = features.T
        if features.shape[0] != nodes:
            raise BenchError(
                f"{parts.place('features')} has {features.shape[0]:,} rows and "
                f"{parts.counted} has {nodes:,}; both need one a node."
            )
    if not data.weighted or (data.weighted == "auto" and parts.keys["weights"] == "edge_attr"):
        parts.keys["weights"] = None
    graph = assemble(
        name,
        _edges(parts, nodes, data.weighted is True),
        features,
        labels,
        label_names=_names(parts, "label_names", labels.shape[1]) or label_names,
        node_ids=_names(parts, "node_ids", nodes),
        splits=_splits(parts, nodes),
        undirected_if_symmetric=True,
        all_labelled=known,
    )
    used = {part: key for part, key in parts.keys.items() if key}
    unread = [f"the array {key}" for key in arrays if key not in (*used.values(), "num_nodes")]
    if "edges" not in used:
        unread += unread_values(parts.get("adjacency"), used["adjacency"], data.weighted)
    reading = [f"{p.replace('adjacency', 'edges')}: the array {key}" for p, key in used.items()]
    return replace(graph, reading=reading, unread=unread)


def unread_values(adjacency: Any, name: str, weighted: object) -> list[str]:
    values = adjacency.tocoo().data if sp.issparse(adjacency) else adjacency
    is_plain = weighted != "auto" or np.isin(values, (0, 1)).all()
    return [] if is_plain else [f"the values of {name}, which data.weighted=true takes as weights"]


def _is_called_features(key: str) -> bool:
    return hint(key) == "features" and "edge" not in key.lower()


def _no_labels(parts: _Parts) -> Matrix:
    """No column, and as many rows as the other arrays have nodes."""
    called_so = [*filter(_is_called_features, parts.arrays)]
    keys = [parts.keys[part] for part in ("adjacency", "features", "node_ids")] + called_so
    parts.counted = next((key for key in keys if key and np.ndim(parts.arrays[key])), None)
    if parts.counted:
        nodes = parts.arrays[parts.counted].shape[0]
    else:
        parts.counted = parts.keys["edges"]
        nodes = as_whole_numbers(parts.get("edges"), parts.place("edges")).max(initial=0) + 1
        nodes = max(nodes, int(np.max(parts.arrays.get("num_nodes", 0))))
    check_size(parts.where, nodes=nodes)
    return sp.csr_array((nodes, 0), dtype=np.float32)


def _labels(parts: _Parts, task: str) -> tuple[Matrix, list[str] | None, Any]:
    """From a 0/1 matrix, or from a class a node, where negative, NaN and "" mean unlabelled.

    Also gives the labels' names, and the rows that are labelled even if they are all 0.
    """
    value, where = parts.get("labels"), parts.place("labels")
    if value is None:
        raise parts.missing("labels")
    if sp.issparse(value) and min(value.shape) == 1:
        value = sp.csr_array(as_matrix(value, where)).toarray()
    if value.ndim == 0:
        raise BenchError(f"{where} is one value; it needs a row for each node.")
    if value.ndim > 2 or (value.ndim == 2 and min(value.shape) != 1):
        flags, known = known_rows(value, where, task)
        return flags, None, known
    value = value.ravel()
    if value.dtype.kind in "US":
        words = value.astype(str).tolist()
        index = Index(filter(None, words))
        classes, names = index.places(words), index.names
    else:
        classes = as_whole_numbers(np.nan_to_num(value, nan=-1), where)
        if set(np.unique(classes)) == {-1, 1}:
            raise BenchError(f"{where} is -1 or 1, but -1 means unlabelled. Use 0 and 1.")
        present, uses = np.unique(classes[classes >= 0], return_counts=True)
        if task == "auto" and is_measurement(present, uses):
            raise BenchError(
                f"{where} has {len(present):,} different numbers, which are a measurement and no "
                "classes. Divide it into classes, or if they are, set data.task=multiclass."
            )
        given = parts.get("label_names")
        if given is not None and present.max(initial=0) < np.size(given):
            present = np.arange(np.size(given))
        classes = np.where(classes >= 0, np.searchsorted(present, classes), -1)
        names = [str(number) for number in present]
    rows = np.flatnonzero(classes >= 0)
    return indicator(rows, classes[rows], (len(classes), len(names))), names, False


def _edges(parts: _Parts, nodes: int, weighted: bool) -> Edges:
    is_matrix = parts.get("edges") is None
    part = "adjacency" if is_matrix else "edges"
    value, where = parts.get(part), parts.place(part)
    if not is_matrix and parts.keys["edges"] == "edges" and np.shape(value) == (2, 2):
        value = value.T
    edges = edges_of(value, where, is_matrix, weighted)
    if is_matrix and value.shape != (nodes, nodes):
        raise BenchError(
            f"{where} has shape {value.shape}, but {parts.counted} has {nodes:,} rows."
        )
    for ends in edges.sources, edges.targets:
        for index in ends[(ends < 0) | (ends >= nodes)][:1]:
            raise BenchError(
                f"{where} names node {index}, but {parts.counted} has rows for nodes 0 to "
                f"{nodes - 1}."
            )
    if is_matrix or (weights := parts.get("weights")) is None:
        return edges
    where = parts.place("weights")
    if np.size(weights) != len(edges.sources):
        raise BenchError(f"{where} is not one weight an edge. Set data.weighted=false.")
    return replace(edges, weights=_as_weights(as_matrix(np.ravel(weights), where).ravel(), where))


def edges_of(value: Any, where: str, is_matrix: bool, weighted: bool) -> Edges:
    """From an adjacency matrix, or from pairs of indices."""
    weights = None
    if is_matrix:
        matrix = sp.coo_array(as_matrix(value, where))
        matrix.eliminate_zeros()
        ends, weights = (
            np.stack(matrix.coords),
            _as_weights(matrix.data, where) if weighted else None,
        )
    else:
        ends = as_whole_numbers(value, where)
        if ends.ndim != 2 or 2 not in ends.shape:
            raise BenchError(f"{where} has shape {ends.shape}; expected 2 × edges or edges × 2.")
        ends = ends if len(ends) == 2 else ends.T
    check_size(where, edges=ends.shape[1])
    return Edges(ends[0], ends[1], weights, directed=True)


def _as_weights(weights: np.ndarray, where: str) -> np.ndarray:
    if (weights < 0).any():
        raise BenchError(f"{where}: {NEGATIVE_WEIGHT.format(weights.min())}")
    return weights


def _may_be_features(key: str, shape: tuple[int, ...], nodes: int) -> bool:
    fits = len(shape) == 2 and min(shape) > 1 and shape.count(nodes) == 1
    return fits and hint(key) in (None, "nodes") and _NO_FEATURES.isdisjoint(words(key))


def _unnamed_features(parts: _Parts, nodes: int) -> str | None:
    """The one array that is called like features, or else has several numbers for each node."""
    found: dict[bool, list[str]] = {}
    for key, array in parts.arrays.items():
        is_called_so = _is_called_features(key)
        is_free = key.lower() not in KNOWN_NAMES and array.dtype.kind in "biuf"
        # One that is called so and has the wrong number of rows is reported later.
        if is_free and (is_called_so or _may_be_features(key, array.shape, nodes)):
            found.setdefault(is_called_so, []).append(key)
    keys = found[max(found)] if found else []
    if len(keys) > 1:
        file = Path(parts.where).name
        chosen = {
            "edges": parts.keys["edges"] or parts.keys["adjacency"],
            "labels": parts.keys["labels"],
            "features": keys[0],
        }
        entries = {role: {"file": file, "sheet": key} for role, key in chosen.items() if key}
        raise BenchError(
            f"{parts.where}: the features may be any of {', '.join(keys)}. Call one of them x. For "
            "a file, you can instead save this beside it as dataset.yaml.\n\n"
            + yaml.safe_dump(entries, sort_keys=False, allow_unicode=True, default_flow_style=None)
        )
    return keys[0] if keys else None


def _names(parts: _Parts, part: str, size: int) -> list[str] | None:
    if parts.get(part) is None:
        return None
    names = [name.strip() for name in np.ravel(parts.get(part)).astype(str).tolist()]
    if len(set(names)) != size or len(names) != size:
        raise BenchError(f"{parts.place(part)} must hold {size:,} different names.")
    return names


def _splits(parts: _Parts, nodes: int) -> list[list[np.ndarray]]:
    """From masks, with a column or row for each of several splits, or from indices."""
    names = ("train", "val", "test")
    absent = [part for part in names if parts.get(part) is None]
    if len(absent) > 1:
        if len(absent) == 2:
            log.warning(
                "%s has no %s nodes, so its split is not used.", parts.where, " or ".join(absent)
            )
        return []
    found = [_split_part(parts, part, nodes) for part in names]
    number = max(map(len, found))
    if any(len(part) not in (1, number) for part in found):
        raise BenchError(f"{parts.where}: the train, val and test masks differ in number.")
    splits = [[part[index % len(part)] for part in found] for index in range(number)]
    for split in splits:
        uses = np.bincount(np.concatenate([np.unique(part) for part in split]), minlength=1)
        if uses.max() > 1:
            raise BenchError(
                f"{parts.where}: the split overlaps: node {uses.argmax()} is in more than one of "
                "train, val and test."
            )
    return splits


def _split_part(parts: _Parts, part: str, nodes: int) -> list[np.ndarray]:
    if parts.get(part) is None:
        return [np.empty(0, np.int64)]
    where = parts.place(part)
    array = as_whole_numbers(parts.get(part), where)
    if nodes in array.shape and array.ndim <= 2 and np.isin(array, (0, 1)).all():
        masks = array.reshape(nodes, -1).T if len(array) == nodes else array
        return [np.flatnonzero(mask) for mask in masks]
    indices = array.ravel()
    distinct = len(np.unique(indices)) == len(indices) == max(array.shape, default=1)
    if not distinct or ((indices < 0) | (indices >= nodes)).any():
        raise BenchError(f"{where} is neither a mask of {nodes:,} nodes nor their indices from 0.")
    return [indices]
