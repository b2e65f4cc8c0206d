"""A linear layer with a leading seed axis."""

import math

import torch
from torch import Tensor, nn

from bench.models.layers import transform
from bench.models.packed.dense import Rows, add_bias_
from bench.models.packed.field import Features
from bench.models.packed.random import Streams


def glorot(in_channels: int, out_channels: int) -> float:
    return math.sqrt(6 / (in_channels + out_channels))


class Linear(nn.Module):
    """H W + b, with W uniform in ±`bound` at first."""

    def __init__(self, in_channels: int, out_channels: int, random: Streams, bound: float) -> None:
        super().__init__()
        self.weight = random.uniform_parameter(bound, in_channels, out_channels)
        self.bias = nn.Parameter(torch.zeros(len(random), out_channels))

    def forward(self, h: Features, rows: Rows) -> Tensor:
        return add_bias_(transform(h, self.weight, rows), self.bias, rows)
