"""A graph from PyTorch Geometric."""

import re
from typing import Any

import numpy as np
import scipy.sparse as sp

from bench.datamodules.formats.arrays import KNOWN_NAMES, graph_from_arrays
from bench.datamodules.graph import Graph
from bench.errors import BenchError


def graph_from_pyg(data: Any, name: str | None = None, weighted: bool = False) -> Graph:
    """A `Graph` from a `Data`, or from a dataset that holds one.

    It reads `edge_index` (or `adj_t`), `y`, and if present `x`, the three masks and, when
    `weighted`, `edge_weight`.
    """
    import torch
    from torch_geometric.data import Data, Dataset

    own_name = getattr(data, "name", None)
    if not isinstance(own_name, str):
        own_name = re.sub("^(data|list|tuple)$", "graph", type(data).__name__.lower())
    name = name or own_name
    if isinstance(data, Dataset | list | tuple):
        if len(data) != 1:
            raise BenchError(f"{name} holds {len(data):,} graphs; give exactly one.")
        data = data[0]
    if not isinstance(data, Data):
        raise BenchError(
            f"{name} has the type {type(data).__name__}. Give a PyG Data, or a dataset with one "
            "graph; turn a HeteroData into one with to_homogeneous()."
        )

    def plain(value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value if sp.issparse(value) else np.asarray(value)
        value = value.detach().cpu()
        if value.dtype in (torch.bfloat16, torch.float16):
            value = value.float()
        if value.layout == torch.strided:
            return value.numpy().copy()  # later changes to the tensor must not reach the graph
        value = value.to_sparse_coo().coalesce()
        return sp.coo_array((value.values().numpy(), value.indices().numpy()), shape=value.shape)

    arrays = {key: plain(value) for key, value in data if key in KNOWN_NAMES}
    if "edge_index" not in arrays and isinstance(getattr(data, "adj_t", None), torch.Tensor):
        arrays["adj"] = plain(data.adj_t).T
    return graph_from_arrays(name, arrays, name, weighted)
