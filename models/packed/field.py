"""The receptive field: the part of a graph that the scored nodes' logits depend on."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from bench.datamodules.batch import NodeBatch
from bench.datamodules.graph import Matrix
from bench.models.packed.dense import Rows
from bench.models.packed.factors import FirstLayer
from bench.models.packed.sparse import SparseOperator

Features = Tensor | SparseOperator
SPARSE_COST = 2  # of a sparse multiply-add, in those of a thin dense product
NARROWEST = 32  # a narrower product takes as long as one of this width


@dataclass(frozen=True)
class Hop:
    """One layer's P, from the rows it reads to the rows it writes.

    Attributes:
        operator: None where P is already multiplied into the features.
        propagate_first: whether (P H) W is cheaper than P (H W).
    """

    operator: SparseOperator | None
    rows_in: Rows
    rows_out: Rows
    propagate_first: bool = False


@dataclass(frozen=True)
class Field:
    """Features and a hop for each layer. Every layer's rows begin with those of the next."""

    features: Features
    hops: list[Hop]


def _grow(p: sp.csr_array, rows: np.ndarray) -> tuple[np.ndarray, sp.csr_array]:
    """`rows` followed by their other neighbours, and the part of P between the two."""
    part = p[rows]
    new = np.zeros(p.shape[1], bool)
    new[part.indices] = True
    new[rows] = False
    reached = np.concatenate([rows, np.flatnonzero(new)])
    place = np.empty(p.shape[1], part.indices.dtype)
    place[reached] = np.arange(len(reached))
    shape = len(rows), len(reached)
    return reached, sp.csr_array((part.data, place[part.indices], part.indptr), shape)


def _trace(
    p: sp.csr_array, nodes: np.ndarray, layers: int, whole_graph: bool
) -> tuple[np.ndarray, list[sp.csr_array]]:
    """The nodes that `layers` hops reach, and each layer's part of P, the first layer first."""
    parts: list[sp.csr_array] = []
    for layer in range(layers):
        if layer > 1 and parts[0].shape[0] == parts[0].shape[1]:
            parts.insert(0, parts[0])  # the field has stopped growing
            continue
        nodes, part = _grow(p, nodes)
        if whole_graph and layer == 0:
            nodes = np.concatenate([nodes, np.setdiff1d(np.arange(p.shape[0]), nodes)])
            part.resize(part.shape[0], len(nodes))
        parts.insert(0, part)
    return nodes, parts


def _propagate_first(part: sp.csr_array, width_in: int, width_out: int) -> bool:
    width_in, width_out = max(width_in, NARROWEST), max(width_out, NARROWEST)
    before = (SPARSE_COST * part.nnz + part.shape[0] * width_out) * width_in
    after = (SPARSE_COST * part.nnz + part.shape[1] * width_in) * width_out
    return before < after


def pack_rows(matrices: Sequence[Matrix], dense: bool, device: torch.device) -> Features:
    """A matrix for each seed as one operand. Seeds that share a matrix share its memory."""
    if not dense:
        return SparseOperator(matrices, device)
    distinct = matrices[:1] if all(m is matrices[0] for m in matrices) else matrices
    arrays = [torch.from_numpy(m if isinstance(m, np.ndarray) else m.toarray()) for m in distinct]
    if len(arrays) == 1:
        return arrays[0].to(device).expand(len(matrices), -1, -1)
    return torch.nn.utils.rnn.pad_sequence(arrays, batch_first=True).to(device)


def own_features(batch: NodeBatch) -> Features:
    """The features of the batch's own nodes."""
    x = batch.inputs.features
    return batch.derived(
        "own features",
        lambda: pack_rows([x[n] for n in batch.nodes], isinstance(x, np.ndarray), batch.device),
    )


def receptive_field(
    batch: NodeBatch,
    widths: tuple[int, ...],
    normalization: str = "auto",
    constant_features: bool = False,
    whole_graph: bool = False,
) -> Field:
    """The field of a network with these layer widths, built once for a batch.

    Args:
        constant_features: no dropout touches X, so P X may be computed in advance.
        whole_graph: hidden layers need every node, as batch normalisation does.
    """
    arguments = widths, normalization, constant_features, whole_graph
    return batch.derived(("field", *arguments), lambda: _build(batch, *arguments))


def _build(
    batch: NodeBatch,
    widths: tuple[int, ...],
    normalization: str,
    constant_features: bool,
    whole_graph: bool,
) -> Field:
    p, x = batch.inputs.propagation(normalization), batch.inputs.features
    distinct = {nodes.tobytes(): nodes for nodes in (batch.typical_nodes, *batch.nodes)}
    traces = {key: _trace(p, n, len(widths) - 1, whole_graph) for key, n in distinct.items()}
    keys = [nodes.tobytes() for nodes in batch.nodes]
    reached, typical = traces[batch.typical_nodes.tobytes()]

    first = FirstLayer(p, x, widths[1], constant_features, reached, typical[0])
    operands = {key: first.operands(traces[key][0], traces[key][1][0]) for key in set(keys)}
    features = pack_rows([operands[key][1] for key in keys], first.dense, batch.device)

    hops: list[Hop] = []
    operators: dict[tuple[int, ...], SparseOperator] = {}
    for layer, (width_in, width_out) in enumerate(pairwise(widths)):
        rows = [traces[key][1][layer].shape[0] for key in keys]
        matrices = [traces[key][1][layer] if layer else operands[key][0] for key in keys]
        if matrices[0] is None:
            hops.append(Hop(None, rows, rows))
            continue
        same = tuple(map(id, matrices))
        operator = operators.setdefault(same, SparseOperator(matrices, batch.device))
        dense = layer > 0 or first.dense
        propagate_first = dense and _propagate_first(typical[layer], width_in, width_out)
        hops.append(Hop(operator, operator.columns, rows, propagate_first))
    return Field(features, hops)
