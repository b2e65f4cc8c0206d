"""A deep GCN with initial residuals and identity mappings."""

import math
from typing import Any

import torch
from torch import nn

from bench.datamodules.batch import NodeBatch
from bench.models.base import NodeClassifier, Output
from bench.models.layers import Dropout, Linear, ReluDropout, Streams, receptive_field, transform
from bench.models.settings import GCNIISettings


class GCNII(NodeClassifier):
    """Chen, Wei, Huang, Ding and Li, "Simple and Deep Graph Convolutional Networks", 2020.

    H_l = ReLU(((1 - α) P H_{l-1} + α H_0) ((1 - β_l) I + β_l W_l)) with β_l = log(θ / l + 1),
    between two linear layers. The paper calls θ λ.
    """

    Settings = GCNIISettings
    settings: GCNIISettings

    def build(self) -> None:
        settings = self.settings
        width = self.hidden_channels = settings.hidden
        weights, masks = Streams(self.seeds, "weights"), Streams(self.seeds, "dropout")
        self.first = Linear(self.in_channels, width, weights, self.in_channels**-0.5)
        self.convs = nn.ParameterList(
            weights.uniform_parameter(width**-0.5, width, width) for _ in range(settings.layers)
        )
        self.last = Linear(width, self.out_channels, weights, width**-0.5)
        self.input_dropout = Dropout(settings.input_dropout, masks)
        self.dropout = Dropout(settings.dropout, masks)
        self.relu_dropout = ReluDropout(settings.dropout, masks)

    def forward(self, batch: NodeBatch) -> Output:
        alpha, width = self.settings.alpha, self.hidden_channels
        x, blocks = receptive_field(batch, len(self.convs))
        reached = blocks[0].sources
        h = self.first(self.input_dropout(x, reached), reached).relu_()
        # The factor 1 - α goes into the small matrix, which spares a pass over the nodes.
        initial = h * (alpha / (1 - alpha))
        h = self.dropout(h, reached)
        identity = torch.eye(width, device=h.device)
        for layer, (weight, block) in enumerate(zip(self.convs, blocks, strict=True), start=1):
            beta = math.log(self.settings.theta / layer + 1)
            mapping = (1 - alpha) * beta * weight + (1 - alpha) * (1 - beta) * identity
            mixed = (block @ h).add_(block.targets.select(initial))
            h, hidden = self.relu_dropout(transform(mixed, mapping, block.targets), block.targets)
        return Output(self.last(h), hidden)

    def parameter_groups(self) -> list[dict[str, Any]]:
        groups = super().parameter_groups()
        if self.settings.conv_weight_decay is None:
            return groups
        convs = set(self.convs)
        for group in groups:
            group["params"] = [p for p in group["params"] if p not in convs]
        groups.append({"params": list(self.convs), "weight_decay": self.settings.conv_weight_decay})
        return groups
