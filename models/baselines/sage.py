"""GraphSAGE with the mean aggregator."""

from itertools import pairwise
from typing import Any

import scipy.sparse as sp
from torch import nn

from bench.datamodules.batch import NodeBatch
from bench.datamodules.inputs import GraphInputs
from bench.models.base import NodeClassifier, Output
from bench.models.baselines.polynomial import PolynomialConvolution, normalized_adjacency
from bench.models.layers import (
    Dropout,
    ReluDropout,
    Streams,
    convolve,
    layer_widths,
    own_features,
    plus_own,
    stack_field,
    stack_options,
)
from bench.models.settings import StackSettings


class SAGE(NodeClassifier):
    """Hamilton, Ying and Leskovec, "Inductive Representation Learning on Large Graphs", 2017.

    H' = ReLU(H W_0 + D^-1 A H W_1 + b), over all neighbours rather than a sample of them.
    """

    Settings = StackSettings
    settings: StackSettings
    convs: Any
    learned_residuals: Any

    @staticmethod
    def matrix(inputs: GraphInputs) -> sp.csr_array:
        return normalized_adjacency(inputs, symmetric=False)

    def build(self) -> None:
        settings = self.settings
        weights, masks = Streams(self.seeds, "weights"), Streams(self.seeds, "dropout")
        self.widths = widths = layer_widths(settings, self.in_channels, self.out_channels)
        self.hidden_channels = widths[-2]
        sizes = pairwise(widths[: settings.layers + 1])
        self.convs = nn.ModuleList(PolynomialConvolution(*own, 1, weights) for own in sizes)
        self.input_dropout = Dropout(settings.input_dropout, masks)
        self.relu_dropout = ReluDropout(settings.dropout, masks)
        self.norms, self.learned_residuals, self.linear_head = stack_options(
            settings, widths, weights
        )

    def forward(self, batch: NodeBatch) -> Output:
        x, blocks = stack_field(batch, self.settings, self.training, self.matrix, self.widths, True)
        h, hidden = self.input_dropout(x, blocks[0].sources), None
        for layer, (conv, block) in enumerate(zip(self.convs, blocks, strict=False)):
            (on_own, on_mean), bias = conv.weight.chunk(2, dim=2), conv.bias
            if self.learned_residuals:
                residual = self.learned_residuals[layer]
                on_own, bias = on_own + residual.weight, bias + residual.bias
            out = plus_own(convolve(h, block, on_mean), h, block, on_own, bias)
            if layer < len(self.norms):  # a hidden layer
                is_last = conv is self.convs[-1]
                h, hidden = self.relu_dropout(out, block.targets, self.norms[layer], is_last)
        logits = self.linear_head(h) if self.linear_head else out
        return Output(logits, own_features(batch) if hidden is None else hidden)
