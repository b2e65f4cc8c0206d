"""What a model is built from, so that its seeds can train side by side.

Tensors are seeds × rows × width. Inside a receptive field, tell a layer which `nodes` the rows
are, such as `block.targets`; rows that are the batch's own nodes need nothing. No layer changes
its input or the gradient that it is given.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.models.packed.activation import relu_dropout
from bench.models.packed.blocks import Block, Features, Nodes, gather_rows
from bench.models.packed.dense import Rows, add_bias_, product
from bench.models.packed.field import Field, own_features, receptive_field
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
        out = transform(h, self.weight, nodes)
        return add_bias_(out, self.bias, _rows(out, nodes))


class GraphConvolution(_Affine):
    """P H W + b, from a block's sources to its targets."""

    def forward(self, h: Features, block: Block) -> Tensor:
        if block.propagate_first and isinstance(h, Tensor):
            out = transform(block @ h, self.weight, block.targets)
        else:
            out = block @ transform(h, self.weight, block.sources)
        return add_bias_(out, self.bias, block.targets.counts)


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
            return (h * keep).mul_(1 / (1 - self.p))
        return h.reweighted(self.random.entry_flags(self.p, h.entries, h.device), 1 / (1 - self.p))


class ReluDropout(nn.Module):
    """dropout(ReLU(H)), and ReLU(H) of the batch's own nodes. Quicker than the two apart."""

    def __init__(self, p: float, random: Streams) -> None:
        super().__init__()
        self.p = p
        self.random = random

    def forward(self, h: Tensor, nodes: Nodes | None = None) -> tuple[Tensor, Tensor]:
        scored = nodes.scored if nodes else h.shape[1]
        if not self.training or self.p == 0:
            return relu_dropout(h, None, 1.0, scored)
        keep = self.random.dropout_flags(self.p, _rows(h, nodes), h)
        return relu_dropout(h, keep, 1 / (1 - self.p), scored)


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
        if self.kind == "none":
            return h
        rows, results = _rows(h, nodes), []
        for seed, (x, weight, bias) in enumerate(zip(h, self.weight, self.bias, strict=True)):
            x = x[: rows[seed]] if rows[seed] < len(x) else x  # a slice's gradient is a copy
            if self.kind == "layer":
                x = F.layer_norm(x, weight.shape, weight, bias)
            else:
                statistics = self.running_mean[seed], self.running_var[seed]
                x = F.batch_norm(x, *statistics, weight, bias, self.training)
            results.append(F.pad(x, (0, 0, 0, missing)) if (missing := h.shape[1] - len(x)) else x)
        return torch.stack(results)


class LearnedResidual(_Affine):
    """H W + b of a block's targets, from the H of its sources."""

    def forward(self, h: Features, block: Block) -> Tensor:
        targets = block.targets
        if isinstance(h, Tensor):
            return add_bias_(
                transform(targets.select(h), self.weight, targets), self.bias, targets.counts
            )
        return targets.select(add_bias_(h @ self.weight, self.bias, block.sources.counts))


def layer_widths(settings: LayerSettings, in_channels: int, out_channels: int) -> tuple[int, ...]:
    """Of the features, each hidden layer and the logits."""
    has_head = isinstance(settings, StackSettings) and settings.linear_head
    hidden_layers = settings.layers if has_head else settings.layers - 1
    return in_channels, *[settings.hidden] * hidden_layers, out_channels


def stack_reach(settings: StackSettings, is_full_batch_step: bool) -> tuple[int, bool]:
    """The hops of a receptive field, and whether batch normalisation needs every node."""
    whole_graph = is_full_batch_step and settings.norm_layer == "batch"
    # A further hop, which is not taken, gives the last normalisation every node too.
    return settings.layers + (whole_graph and settings.linear_head), whole_graph


def stack_options(
    settings: StackSettings, widths: Sequence[int], random: Streams
) -> tuple[nn.ModuleList, nn.ModuleList, Linear | None]:
    """A norm for each hidden layer, any learned residuals, and any linear head.

    They are from Luo, Shi and Wu, "Classic GNNs are Strong Baselines", 2024.
    """
    norms = (Normalization(settings.norm_layer, len(random), width) for width in widths[1:-1])
    sizes = pairwise(widths[: settings.layers + 1]) if settings.learned_residual else ()
    residuals = nn.ModuleList(LearnedResidual(a, b, random, a**-0.5) for a, b in sizes)
    head = (
        Linear(widths[-2], widths[-1], random, widths[-2] ** -0.5) if settings.linear_head else None
    )
    return nn.ModuleList(norms), residuals, head
