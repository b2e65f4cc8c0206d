"""An MLP whose predictions spread by PageRank, with fixed or with learnt weights."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch
from bench.models.base import NodeClassifier, Output
from bench.models.layers import (
    Block,
    Dropout,
    Linear,
    Nodes,
    ReluDropout,
    Streams,
    layer_widths,
    own_features,
    receptive_field,
)
from bench.models.packed.dense import product
from bench.models.settings import APPNPSettings, GPRSettings


class APPNP(NodeClassifier):
    """Gasteiger, Bojchevski and Günnemann, "Predict then Propagate", 2019.

    Z_0 = MLP(X), then Z_k = (1 - α) P Z_{k-1} + α Z_0. The last Z holds the logits.
    """

    Settings = APPNPSettings
    settings: APPNPSettings

    def build(self) -> None:
        settings = self.settings
        widths = layer_widths(settings, self.in_channels, self.out_channels)
        self.hidden_channels = widths[-2]
        weights, masks = Streams(self.seeds, "weights"), Streams(self.seeds, "dropout")
        self.linears = nn.ModuleList(Linear(*w, weights) for w in pairwise(widths))
        self.input_dropout = Dropout(settings.input_dropout, masks)
        self.relu_dropout = ReluDropout(settings.dropout, masks)
        self.edge_dropout = Dropout(settings.edge_dropout, masks)

    def forward(self, batch: NodeBatch) -> Output:
        x, blocks = receptive_field(batch, self.settings.steps)
        reached = blocks[0].sources
        first, *later = self.linears
        z = first(self.input_dropout(x, reached), reached)
        hidden = None if later else own_features(batch)
        for linear in later:
            h, hidden = self.relu_dropout(z, reached)
            z = linear(h, reached)
        return Output(self.spread(z, blocks), hidden)

    def spread(self, z: Tensor, blocks: list[Block]) -> Tensor:
        alpha = self.settings.alpha
        restart = alpha * z
        for block in blocks:
            z = self.edge_dropout(block.operator) @ z
            z = z.mul_(1 - alpha).add_(block.targets.select(restart))
        return z


class GPRGNN(APPNP):
    """Chien, Peng, Li and Milenkovic, "Adaptive Universal Generalized PageRank GNN", 2021.

    logits = Σ_k γ_k P^k MLP(X). The γ start as APPNP's, are trained, and do not decay.
    """

    Settings = GPRSettings
    settings: GPRSettings

    def build(self) -> None:
        super().build()
        alpha, steps = self.settings.alpha, self.settings.steps
        start = [alpha * (1 - alpha) ** k for k in range(steps)] + [(1 - alpha) ** steps]
        self.gamma = nn.Parameter(torch.tensor([start] * len(self.seeds)))
        self.output_dropout = Dropout(self.settings.output_dropout, self.relu_dropout.random)

    def spread(self, z: Tensor, blocks: list[Block]) -> Tensor:
        h = self.output_dropout(z, blocks[0].sources)

        def term(k: int, nodes: Nodes) -> Tensor:
            """As a product, since a broadcast would round its gradient by the pack's size."""
            column = nodes.select(h).reshape(len(h), -1, 1)
            rows = [count * self.out_channels for count in nodes.counts]
            return product(column, self.gamma[:, k, None, None], rows).view(len(h), -1, h.shape[2])

        z = term(len(blocks), blocks[0].sources)
        for k, block in zip(reversed(range(len(blocks))), blocks, strict=True):
            z = (self.edge_dropout(block.operator) @ z).add_(term(k, block.targets))
        return z

    def parameter_groups(self) -> list[dict[str, Any]]:
        groups = super().parameter_groups()
        for group in groups:
            group["params"] = [p for p in group["params"] if p is not self.gamma]
        return [*(g for g in groups if g["params"]), {"params": [self.gamma], "weight_decay": 0.0}]
