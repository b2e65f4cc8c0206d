"""The receptive field: the part of a graph that the scored nodes' logits depend on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch

from bench.datamodules.batch import CPU, NodeBatch
from bench.datamodules.graph import Matrix
from bench.datamodules.inputs import GraphInputs
from bench.errors import BenchError
from bench.models.packed.blocks import Block, Features, Nodes
from bench.models.packed.factors import FirstLayer
from bench.models.packed.neighbours import RowsOf, numbered, rows_for
from bench.models.packed.sparse import SparseOperator

Propagation = str | Callable[[GraphInputs], sp.csr_array]
MOST_MATRICES = 16
SPARSE_COST = 2  # of a sparse multiply-add, in those of a thin dense product
NARROWEST = 32  # a narrower product takes as long as one of this width


class Field(NamedTuple):
    """The features of the nodes reached, and a block for each hop, the outermost first."""

    features: Features
    blocks: list[Block]


class _Trace(NamedTuple):
    """The nodes reached, the nearer ones first, and each hop's part of P, the outermost first."""

    nodes: np.ndarray
    parts: list[sp.csr_array]


def _trace(
    rows_of: RowsOf, nodes: np.ndarray, hops: int, whole_graph: bool, is_drawn: bool = False
) -> _Trace:
    parts: list[sp.csr_array] = []
    for hop in range(hops):
        if hop > 1 and parts[0].shape[0] == parts[0].shape[1] and not is_drawn:
            parts.insert(0, parts[0])  # the field has stopped growing
            continue
        nodes, part = numbered(nodes, rows := rows_of(nodes))
        if whole_graph and hop == 0:
            nodes = np.concatenate([nodes, np.setdiff1d(np.arange(rows.shape[1]), nodes)])
            part.resize(part.shape[0], len(nodes))
        parts.insert(0, part)
    return _Trace(nodes, parts)


def _propagate_first(part: sp.csr_array, width_in: int, width_out: int) -> bool:
    width_in, width_out = max(width_in, NARROWEST), max(width_out, NARROWEST)
    before = (SPARSE_COST * part.nnz + part.shape[0] * width_out) * width_in
    after = (SPARSE_COST * part.nnz + part.shape[1] * width_in) * width_out
    return before < after


def _pack_rows(matrices: Sequence[Matrix], dense: bool, device: torch.device) -> Features:
    """A matrix for each seed as one operand. Seeds that share a matrix share its memory."""
    if not dense:
        return SparseOperator(matrices, device)
    distinct = matrices[:1] if all(m is matrices[0] for m in matrices) else matrices
    arrays = [torch.from_numpy(m if isinstance(m, np.ndarray) else m.toarray()) for m in distinct]
    if len(arrays) == 1:
        return arrays[0].to(device).expand(len(matrices), -1, -1)
    return torch.nn.utils.rnn.pad_sequence(arrays, batch_first=True).to(device)


def receptive_field(
    batch: NodeBatch,
    hops: int,
    matrix: Propagation = "auto",
    *,
    widths: tuple[int, ...] = (),
    constant_features: bool = False,
    whole_graph: bool = False,
    skips: bool = False,
) -> Field:
    """What lies within `hops` of the batch's nodes, or a sample of it. It is built once a batch.

    Args:
        matrix: GCN's P by its normalisation, or a named function that gives another matrix,
            receivers × senders.
        widths: of the layers, if each hop is a `GraphConvolution`, to order their products.
        constant_features: no dropout touches X, so that the first one's P X may be made once.
        whole_graph: hidden layers need every node, as batch normalisation does. A mini-batch
            gets the nodes that it reaches.
        skips: the first layer also reads its targets' own features.
    """
    matrices: set[Propagation] = batch.whole.derived("matrices of fields", set)
    matrices.add(matrix)
    if len(matrices) > MOST_MATRICES:
        raise BenchError(
            "receptive_field gets a new function at every step, and keeps a field for each. "
            "Define the function once, outside forward."
        )
    whole_graph = whole_graph and batch.is_everything
    arguments = hops, matrix, widths, constant_features, whole_graph, skips
    return batch.derived(("field", *arguments), lambda: _build(batch, *arguments))


def own_features(batch: NodeBatch) -> Features:
    """The features of the batch's own nodes."""
    return receptive_field(batch, 0).features


def _matrix(batch: NodeBatch, matrix: Propagation) -> sp.csr_array:
    inputs = batch.inputs
    if isinstance(matrix, str):
        return inputs.propagation(matrix)
    return inputs.derived(matrix, lambda: matrix(inputs)) if batch.sample else matrix(inputs)


def _times(part: sp.csr_array, x: Matrix) -> np.ndarray:
    return (SparseOperator([part], CPU) @ torch.from_numpy(x)[None])[0].numpy()


def _build(
    batch: NodeBatch,
    hops: int,
    matrix: Propagation,
    widths: tuple[int, ...],
    constant_features: bool,
    whole_graph: bool,
    skips: bool,
) -> Field:
    x, device = batch.inputs.features, batch.device
    p: Any = _matrix(batch, matrix) if hops else None
    rows_of, dense = rows_for(batch, p) if hops else p, isinstance(x, np.ndarray)
    is_used_once = batch.sample is not None  # so that no search for a cheaper P X would pay
    # P X is then read straight from all features, and the outermost nodes need no numbers.
    is_direct = is_used_once and dense and constant_features and bool(widths)

    def trace(nodes: np.ndarray) -> _Trace:
        found = _trace(rows_of, nodes, hops - is_direct, whole_graph, is_used_once)
        return _Trace(found.nodes, [rows_of(found.nodes), *found.parts]) if is_direct else found

    keys = [nodes.tobytes() for nodes in batch.nodes]
    traces = {key: trace(nodes) for key, nodes in dict(zip(keys, batch.nodes, strict=True)).items()}
    orders = [False] * hops
    if widths:
        reached, typical = traces.get(batch.typical_nodes.tobytes()) or trace(batch.typical_nodes)
        orders = [_propagate_first(t, *w) for t, w in zip(typical, pairwise(widths), strict=True)]
    operands: dict[bytes, tuple[sp.csr_array | None, Matrix]]
    first = None
    if is_direct:
        operands = {key: (None, _times(t.parts[0], x)) for key, t in traces.items()}
    elif widths and not is_used_once:
        first = FirstLayer(p, x, widths[1], constant_features, reached, typical[0])
        operands = {key: first.operands(nodes, parts[0]) for key, (nodes, parts) in traces.items()}
        dense = first.dense
    else:
        operands = {key: (t.parts[0] if hops else None, x[t.nodes]) for key, t in traces.items()}
    orders[:1] = [dense and order for order in orders[:1]]

    def side(hop: int, axis: int) -> Nodes:
        ids = [traces[key].nodes[: traces[key].parts[hop].shape[axis]] for key in keys]
        return Nodes(ids, len(batch), device)

    def own_rows() -> tuple[SparseOperator | None, Features]:
        targets = dict(zip(keys, side(0, 0).ids, strict=True))
        made = {key: first.own_operands(t) if first else (None, x[t]) for key, t in targets.items()}
        left, right = zip(*(made[key] for key in keys), strict=True)
        spread = None if left[0] is None else SparseOperator(left, device)
        return spread, _pack_rows(right, isinstance(right[0], np.ndarray), device)

    blocks: list[Block] = []
    operators: dict[tuple[int, ...], SparseOperator] = {}
    for hop in range(hops):
        matrices = [traces[key].parts[hop] if hop else operands[key][0] for key in keys]
        if matrices[0] is None:
            blocks.append(Block(None, side(hop, 0), side(hop, 0)))
            continue
        operator = operators.setdefault(tuple(map(id, matrices)), SparseOperator(matrices, device))
        blocks.append(Block(operator, side(hop, 1), side(hop, 0), orders[hop]))
    if skips and constant_features and widths:
        blocks[0] = replace(blocks[0], own=own_rows())
    return Field(_pack_rows([operands[key][1] for key in keys], dense, device), blocks)
