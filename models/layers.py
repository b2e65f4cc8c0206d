"""What a model is built from, so that its seeds can train side by side.

Tensors are seeds × rows × width. Inside a receptive field, tell a layer which `nodes` the rows
are, such as `block.targets`; rows that are the batch's own nodes need nothing. No layer changes
its input or the gradient that it is given.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch
from bench.models.packed.activation import dropout, relu_dropout
from bench.models.packed.blocks import Block, Features, Nodes, gather_rows
from bench.models.packed.dense import Rows, add_bias_, product
from bench.models.packed.field import Field, Propagation, own_features, receptive_field
from bench.models.packed.normalization import Activation, Norm, normalized
from bench.models.packed.random import Streams
from bench.models.packed.sparse import SparseOperator
from bench.models.settings import LayerSettings, StackSettings

__all__ = [
    "Block",
    "Dropout",
    "Features",
    "Field",
    "GraphConvolution",
    "Linear",
    "Nodes",
    "Normalization",
    "ReluDropout",
    "SparseOperator",
    "Streams",
    "as_dense",
    "gather_rows",
    "glorot",
    "own_features",
    "plus_bias",
    "receptive_field",
    "transform",
]


def _rows(h: Tensor, nodes: Nodes | None) -> Rows:
    if nodes is None:
        return [h.shape[1]] * len(h)
    if max(nodes.counts) != h.shape[1]:
        raise ValueError(
            f"a layer got {h.shape[1]} rows for {max(nodes.counts)} nodes. Give it block.sources "
            "before that block's hop, and block.targets after it"
        )
    return nodes.counts


def glorot(in_channels: int, out_channels: int) -> float:
    return math.sqrt(6 / (in_channels + out_channels))


def transform(h: Features, weight: Tensor, nodes: Nodes | None = None) -> Tensor:
    """`h @ weight` for each seed, whether h is sparse or dense."""
    return h @ weight if isinstance(h, SparseOperator) else product(h, weight, _rows(h, nodes))


def plus_bias(h: Tensor, bias: Tensor, nodes: Nodes | None = None) -> Tensor:
    """`h + bias` for each seed. A broadcast sum would round its gradient by the pack's size."""
    return add_bias_(h.clone(), bias, _rows(h, nodes))


def as_dense(x: Features) -> Tensor:
    """A receptive field's features as a tensor, whether they are sparse or not."""
    if isinstance(x, Tensor):
        return x
    rows = [torch.from_numpy(matrix.toarray()) for matrix in x.matrices]
    return nn.utils.rnn.pad_sequence(rows, batch_first=True).to(x.device)


class _Affine(nn.Module):
    """W starts uniform in ±`bound`, by default Glorot's, and b at 0."""

    def __init__(
        self, in_channels: int, out_channels: int, random: Streams, bound: float | None = None
    ) -> None:
        super().__init__()
        bound = glorot(in_channels, out_channels) if bound is None else bound
        self.weight = random.uniform_parameter(bound, in_channels, out_channels)
        self.bias = nn.Parameter(torch.zeros(len(random), out_channels))


class Linear(_Affine):
    """H W + b."""

    def forward(self, h: Features, nodes: Nodes | None = None) -> Tensor:
        if isinstance(h, Tensor):
            return product(h, self.weight, _rows(h, nodes), self.bias)
        out = h @ self.weight
        return add_bias_(out, self.bias, _rows(out, nodes))


def convolve(h: Features, block: Block, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """P H W + b, in the cheaper order."""
    if isinstance(h, Tensor) and (block.propagate_first or block.operator is None):
        h = block @ h
        return product(h, weight, _rows(h, block.targets), bias)
    out = block @ transform(h, weight, block.sources)
    return out if bias is None else add_bias_(out, bias, block.targets.counts)


def plus_own(out: Tensor, h: Features, block: Block, weight: Tensor, bias: Tensor) -> Tensor:
    """`out` + H W + b of a block's targets, from the H of its sources."""
    (spread, h), rows = block.own or (None, h), block.targets.counts
    if isinstance(h, Tensor):
        return product(h, weight, rows, bias, out)
    own = h.first_rows(rows) @ weight if spread is None else spread @ (h @ weight)
    return add_bias_(own, bias, rows, out)


class GraphConvolution(_Affine):
    """P H W + b, from a block's sources to its targets, with any learned `residual` added."""

    def forward(self, h: Features, block: Block, residual: Linear | None = None) -> Tensor:
        if residual is None:
            return convolve(h, block, self.weight, self.bias)
        out = convolve(h, block, self.weight)
        return plus_own(out, h, block, residual.weight, self.bias + residual.bias)


class Dropout(nn.Module):
    """Dropout with a stream for each seed. Of a sparse matrix it drops stored values only."""

    def __init__(self, p: float, random: Streams) -> None:
        super().__init__()
        self.p = p
        self.random = random

    def forward(self, h: Features, nodes: Nodes | None = None) -> Features:
        if not self.training or self.p == 0:
            return h
        if isinstance(h, Tensor):
            keep = self.random.dropout_flags(self.p, _rows(h, nodes), h)
            return dropout(h, keep, 1 / (1 - self.p))
        return h.reweighted(self.random.entry_flags(self.p, h.entries, h.device), 1 / (1 - self.p))


class ReluDropout(nn.Module):
    """dropout(ReLU(H)), and ReLU(H) of the batch's own nodes. Quicker than the two apart."""

    def __init__(self, p: float, random: Streams) -> None:
        super().__init__()
        self.p = p
        self.random = random

    def forward(
        self,
        h: Tensor,
        nodes: Nodes | None = None,
        norm: "Normalization | None" = None,
        only_scored: bool = False,
    ) -> tuple[Tensor, Tensor]:
        """`norm` comes first. With `only_scored`, no further rows than the batch's are needed."""
        scored, keep, scale = nodes.scored if nodes else h.shape[1], None, 1.0
        if norm is not None and type(norm) is not Normalization:  # a user's own
            h, norm = norm(h, nodes), None
        if self.training and self.p:
            keep, scale = self.random.dropout_flags(self.p, _rows(h, nodes), h), 1 / (1 - self.p)
        if norm is None or norm.kind == "none":
            return relu_dropout(h, keep, scale, scored)
        kept = scored if only_scored else h.shape[1]
        return normalized(h, norm.of(_rows(h, nodes)), Activation(keep, scale, scored, kept))


class Normalization(nn.Module):
    """`layer` or `batch` normalisation of each seed's rows, or `none`."""

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, kind: str, seeds: int, channels: int) -> None:
        super().__init__()
        if kind not in ("layer", "batch", "none"):
            raise ValueError(f"the normalisation is 'layer', 'batch' or 'none', not {kind!r}")
        self.kind = kind
        if kind != "none":
            self.weight = nn.Parameter(torch.ones(seeds, channels))
            self.bias = nn.Parameter(torch.zeros(seeds, channels))
        if kind == "batch":
            self.register_buffer("running_mean", torch.zeros(seeds, channels))
            self.register_buffer("running_var", torch.ones(seeds, channels))

    def forward(self, h: Tensor, nodes: Nodes | None = None) -> Tensor:
        return h if self.kind == "none" else self.of(_rows(h, nodes))(h)

    def of(self, rows: Rows) -> Norm:
        running = (self.running_mean, self.running_var) if self.kind == "batch" else ()
        return Norm(rows, self.weight, self.bias, running, self.training)


def layer_widths(settings: LayerSettings, in_channels: int, out_channels: int) -> tuple[int, ...]:
    """Of the features, each hidden layer and the logits."""
    has_head = isinstance(settings, StackSettings) and settings.linear_head
    hidden_layers = settings.layers if has_head else settings.layers - 1
    return in_channels, *[settings.hidden] * hidden_layers, out_channels


def stack_field(
    batch: NodeBatch,
    settings: StackSettings,
    is_training: bool,
    matrix: Propagation = "auto",
    widths: tuple[int, ...] = (),
    skips: bool = False,
) -> Field:
    """The receptive field of such layers, with every node where batch normalisation needs it."""
    whole_graph = is_training and batch.is_everything and settings.norm_layer == "batch"
    # A further hop, which is not taken, gives the last normalisation every node too.
    hops = settings.layers + (whole_graph and settings.linear_head)
    return receptive_field(
        batch,
        hops,
        matrix,
        widths=widths[: hops + 1],
        constant_features=not (is_training and settings.input_dropout),
        whole_graph=whole_graph,
        skips=skips or settings.learned_residual,
    )


def stack_options(
    settings: StackSettings, widths: Sequence[int], random: Streams
) -> tuple[nn.ModuleList, nn.ModuleList, Linear | None]:
    """A norm for each hidden layer, any learned residuals, and any linear head.

    They are from Luo, Shi and Wu, "Classic GNNs are Strong Baselines", 2024.
    """
    norms = (Normalization(settings.norm_layer, len(random), width) for width in widths[1:-1])
    sizes = pairwise(widths[: settings.layers + 1]) if settings.learned_residual else ()
    residuals = nn.ModuleList(Linear(a, b, random, a**-0.5) for a, b in sizes)
    head = (
        Linear(widths[-2], widths[-1], random, widths[-2] ** -0.5) if settings.linear_head else None
    )
    return nn.ModuleList(norms), residuals, head
