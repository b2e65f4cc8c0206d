"""Layers with a leading seed axis."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.models.packed.activation import relu_dropout_
from bench.models.packed.dense import Rows, add_bias_, product
from bench.models.packed.field import Features, Hop
from bench.models.packed.random import Streams
from bench.models.packed.sparse import SparseOperator


def transform(x: Features, weight: Tensor, rows: Rows | None = None) -> Tensor:
    """`x @ weight` for each seed, whether x is sparse or dense."""
    return x @ weight if isinstance(x, SparseOperator) else product(x, weight, rows)


class GraphConvolution(nn.Module):
    """P H W + b, from seeds × rows × `in_channels` to seeds × fewer rows × `out_channels`."""

    def __init__(self, in_channels: int, out_channels: int, random: Streams) -> None:
        super().__init__()
        glorot = math.sqrt(6 / (in_channels + out_channels))
        self.weight = random.uniform_parameter(glorot, in_channels, out_channels)
        self.bias = nn.Parameter(torch.zeros(len(random), out_channels))

    def forward(self, h: Features, hop: Hop) -> Tensor:
        if hop.operator is None:
            out = transform(h, self.weight, hop.rows_out)
        elif hop.propagate_first and isinstance(h, Tensor):
            out = transform(hop.operator @ h, self.weight, hop.rows_out)
        else:
            out = hop.operator @ transform(h, self.weight, hop.rows_in)
        return add_bias_(out, self.bias, hop.rows_out)


class Dropout(nn.Module):
    """Dropout with a stream for each seed. Of a sparse matrix it drops stored values only."""

    def __init__(self, p: float, random: Streams) -> None:
        super().__init__()
        self.p = p
        self.random = random

    def forward(self, h: Features, rows: Rows) -> Features:
        if not self.training or self.p == 0:
            return h
        if isinstance(h, Tensor):
            return (h * self.random.dropout_flags(self.p, rows, h)).mul_(1 / (1 - self.p))
        flags = self.random.keep_flags(self.p, h.entries, max(h.entries))
        keep = np.concatenate([row[:count] for row, count in zip(flags, h.entries, strict=True)])
        return h.reweighted(
            torch.from_numpy(keep).to(h.device, non_blocking=True), 1 / (1 - self.p)
        )


class ReluDropout(nn.Module):
    """dropout(ReLU(x)), written over x, and the first `scored` rows of ReLU(x)."""

    def __init__(self, p: float, random: Streams) -> None:
        super().__init__()
        self.p = p
        self.random = random

    def forward(self, x: Tensor, rows: Rows, scored: int) -> tuple[Tensor, Tensor]:
        if not self.training or self.p == 0:
            return relu_dropout_(x, None, 1.0, scored)
        keep = self.random.dropout_flags(self.p, rows, x)
        return relu_dropout_(x, keep, 1 / (1 - self.p), scored)


class Normalization(nn.Module):
    """Layer or batch normalisation of each seed's rows."""

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, kind: str, seeds: int, channels: int) -> None:
        super().__init__()
        self.kind = kind
        self.weight = nn.Parameter(torch.ones(seeds, channels))
        self.bias = nn.Parameter(torch.zeros(seeds, channels))
        if kind == "batch":
            self.register_buffer("running_mean", torch.zeros(seeds, channels))
            self.register_buffer("running_var", torch.ones(seeds, channels))

    def forward(self, h: Tensor, rows: Rows) -> Tensor:
        results = []
        for seed, (x, weight, bias) in enumerate(zip(h, self.weight, self.bias, strict=True)):
            x = x[: rows[seed]]
            if self.kind == "layer":
                x = F.layer_norm(x, weight.shape, weight, bias)
            else:
                statistics = self.running_mean[seed], self.running_var[seed]
                x = F.batch_norm(x, *statistics, weight, bias, self.training)
            results.append(F.pad(x, (0, 0, 0, h.shape[1] - len(x))))
        return torch.stack(results)
