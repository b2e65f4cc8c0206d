"""Layers that are polynomials in one sparse matrix, as in MLP, GraphSAGE and ChebNet."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch
from bench.datamodules.inputs import GraphInputs
from bench.models.base import NodeClassifier, Output
from bench.models.layers import (
    Block,
    Dropout,
    Features,
    ReluDropout,
    Streams,
    glorot,
    layer_widths,
    own_features,
    receptive_field,
    transform,
)
from bench.models.packed.dense import add_bias_
from bench.models.settings import LayerSettings


def normalized_adjacency(inputs: GraphInputs, symmetric: bool) -> sp.csr_array:
    """D^-1/2 A D^-1/2 or D^-1 A, without loops. A node without neighbours gets zeros."""
    degrees = inputs.adjacency.sum(axis=1)
    factors = np.divide(1, degrees, out=np.zeros_like(degrees), where=degrees > 0)
    scale = sp.diags_array(np.sqrt(factors) if symmetric else factors)
    scaled = scale @ inputs.adjacency
    return sp.csr_array(scaled @ scale if symmetric else scaled)


class PolynomialConvolution(nn.Module):
    """Σ_k T_k(M) H W_k + b up to `order`, with T_0 = I, T_1 = M and T_k = 2 M T_{k-1} - T_{k-2}.

    `weight` holds W_0, W_1, ... side by side.
    """

    def __init__(self, in_channels: int, out_channels: int, order: int, random: Streams) -> None:
        super().__init__()
        bound = glorot(in_channels, out_channels)
        self.weight = random.uniform_parameter(bound, in_channels, (order + 1) * out_channels)
        self.bias = nn.Parameter(torch.zeros(len(random), out_channels))

    def forward(self, h: Features, blocks: Sequence[Block]) -> Tensor:
        if not blocks:
            out = transform(h, self.weight)
            return add_bias_(out, self.bias, [out.shape[1]] * len(out))
        # Clenshaw's recurrence: one product with M for each order, on ever fewer rows.
        out = transform(h, self.weight, blocks[0].sources)
        out, *terms = reversed(out.split(self.bias.shape[1], dim=2))
        before: Tensor | None = None
        for term, block in zip(terms, blocks, strict=True):
            step = block @ out
            if term is not terms[-1]:
                step.mul_(2)
            step.add_(block.targets.select(term))
            if before is not None:
                step.sub_(block.targets.select(before))
            out, before = step, out
        return add_bias_(out, self.bias, blocks[-1].targets.counts)


class PolynomialNetwork(NodeClassifier):
    """`PolynomialConvolution`s with ReLU between them. A subclass gives `order` and `matrix`."""

    Settings = LayerSettings
    settings: LayerSettings
    order: int

    @staticmethod
    def matrix(inputs: GraphInputs) -> sp.csr_array:
        return inputs.adjacency

    def build(self) -> None:
        settings = self.settings
        widths = layer_widths(settings, self.in_channels, self.out_channels)
        self.hidden_channels = widths[-2]
        weights, masks = Streams(self.seeds, "weights"), Streams(self.seeds, "dropout")
        self.convs = nn.ModuleList(
            PolynomialConvolution(*sizes, self.order, weights) for sizes in pairwise(widths)
        )
        self.input_dropout = Dropout(settings.input_dropout, masks)
        self.relu_dropout = ReluDropout(settings.dropout, masks)

    def forward(self, batch: NodeBatch) -> Output:
        order, layers = self.order, len(self.convs)
        x, blocks = receptive_field(batch, order * layers, self.matrix)
        first, *later = (blocks[layer * order : (layer + 1) * order] for layer in range(layers))
        h = self.input_dropout(x, first[0].sources if first else None)
        out, hidden = self.convs[0](h, first), None
        for layer, hops in enumerate(later, start=1):
            h, hidden = self.relu_dropout(out, hops[0].sources if hops else None)
            out = self.convs[layer](h, hops)
        return Output(out, own_features(batch) if hidden is None else hidden)
