"""A graph, or several, from PyTorch Geometric."""

import re
from typing import Any

import numpy as np
import scipy.sparse as sp

from bench.datamodules.assemble import of_graphs
from bench.datamodules.formats.archives import tensor_arrays
from bench.datamodules.formats.arrays import NAMES, graph_from_arrays
from bench.datamodules.graph import Graph
from bench.datamodules.settings import DataSettings
from bench.datamodules.tables.names import PARTS, hint
from bench.errors import BenchError

_ROLES = {name: role for role, names in NAMES.items() for name in names}


def graph_from_pyg(
    data: Any,
    name: str | None = None,
    settings: DataSettings = DataSettings(),  # noqa: B008
    needs_labels: bool = True,
) -> Graph:
    """A `Graph` from a `Data`, from a dataset, list or `Batch` of them, or from a dictionary
    that has any of these under `train`, `val` and `test`.

    It reads `edge_index` (or `adj_t`), `y`, and if present `x`, `edge_weight` and the three masks.
    """
    own_name = getattr(data, "name", None)
    if not isinstance(own_name, str):
        own_name = re.sub(
            "^(data|list|tuple|dict|databatch)$", "graph", type(data).__name__.lower()
        )
    name = name or own_name
    groups: dict[str | None, Any] = {None: data}
    if isinstance(data, dict):
        groups = {PARTS.get(str(key).lower()): own for key, own in data.items()}
        if None in groups or len(groups) < len(data) or not {"train", "test"} <= {*groups}:
            raise BenchError(f"{name} has the keys {[*data]}. Use train, test and perhaps val.")
    graphs = [(part, one) for part, own in groups.items() for one in _listed(name, own)]
    each = [tensor_arrays(name, one) for _, one in graphs]
    if len(each) == 1:
        return graph_from_arrays(name, each[0], name, settings, needs_labels)
    sizes = [one.num_nodes or 0 for _, one in graphs]
    arrays = _joined(name, each, sizes, with_split=None in groups) | {"num_nodes": np.sum(sizes)}
    for part in filter(None, groups):
        arrays[f"{part}_mask"] = np.repeat([own == part for own, _ in graphs], sizes)
    graph = graph_from_arrays(name, arrays, name, settings, needs_labels)
    return of_graphs(graph, np.repeat(np.arange(len(sizes)), sizes))


def _listed(name: str, data: Any) -> list[Any]:
    from torch_geometric.data import Batch, Data, Dataset

    graphs = data.to_data_list() if isinstance(data, Batch) else data
    graphs = [*graphs] if isinstance(graphs, Dataset | list | tuple) else [graphs]
    if not graphs:
        raise BenchError(f"{name} has an empty list of graphs. Give at least one.")
    for other in (one for one in graphs if not isinstance(one, Data)):
        raise BenchError(
            f"{name} has the type {type(other).__name__}. Give a PyG Data, or a dataset or list "
            "of them; turn a HeteroData into one with to_homogeneous()."
        )
    return graphs


def _joined(
    name: str, each: list[dict[str, Any]], sizes: list[int], with_split: bool
) -> dict[str, Any]:
    """The arrays of one graph that has these side by side."""
    starts, joined = np.cumsum([0, *sizes]), {}
    for key, model in {key: value for own in each for key, value in own.items()}.items():
        role = _ROLES.get(key.lower()) or ("features" if hint(key) == "features" else None)
        if role is None or (role in PARTS and not with_split):
            continue
        is_indices = role == "edges" or (role in PARTS and "idx" in key.lower())
        is_by_node = not is_indices and role not in ("weights", "label_names") and "edge" not in key
        values = []
        for number, (own, size) in enumerate(zip(each, sizes, strict=True)):
            where, value = f"{name}, graph {number}", own.get(key)
            if value is None and role not in ("labels", *PARTS):
                raise BenchError(f"{where} has no {key}, unlike others. Give it to all or to none.")
            if value is None:  # no label, or no node in this part
                shape = (0 if is_indices else size, *model.shape[1:])
                value = np.full(shape, -1 if role == "labels" else 0, np.int8)
            if is_indices and ((value < 0) | (value >= size)).any():
                raise BenchError(f"{where}: {key} names a node outside its 0 to {size - 1}.")
            if is_by_node and value.shape[:1] != (size,):
                raise BenchError(
                    f"{where}: {key} has the shape {value.shape}, but needs a row for each of "
                    f"{size:,} nodes. Nodes are classified here, not whole graphs."
                )
            values.append(value + starts[number] if is_indices else value)
        try:
            joined[key] = _stacked(role, key, values)
        except ValueError:
            raise BenchError(
                f"{name}: the graphs' {key} differ in width. Make them alike."
            ) from None
    return joined


def _stacked(role: str, key: str, values: list[Any]) -> Any:
    if role == "label_names":
        return values[0]
    if role == "adjacency":
        return sp.block_diag(values)
    if any(map(sp.issparse, values)):
        return sp.vstack([*map(sp.coo_array, values)])
    whole = np.concatenate(values, axis=int(key.lower() == "edge_index"))
    if role == "node_ids" and len(np.unique(whole)) < len(whole):
        return np.array([f"{number}/{node}" for number, own in enumerate(values) for node in own])
    return whole
