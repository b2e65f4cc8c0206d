"""The graph convolutional network."""

from itertools import pairwise

from torch import nn

from bench.datamodules.batch import NodeBatch
from bench.models.base import NodeClassifier, Output
from bench.models.layers import (
    Dropout,
    GraphConvolution,
    ReluDropout,
    Streams,
    layer_widths,
    own_features,
    stack_field,
    stack_options,
)
from bench.models.settings import GCNSettings


class GCN(NodeClassifier):
    """Kipf and Welling, "Semi-Supervised Classification with Graph Convolutional Networks", 2017.

    H' = dropout(ReLU(P H W + b)) with P = D̃^-1/2 (A + I) D̃^-1/2. The last layer gives the logits,
    seeds × nodes × labels. Residuals, normalisation and a linear head are off by default.
    """

    Settings = GCNSettings
    settings: GCNSettings

    def build(self) -> None:
        settings = self.settings
        weights, masks = Streams(self.seeds, "weights"), Streams(self.seeds, "dropout")
        self.widths = layer_widths(settings, self.in_channels, self.out_channels)
        self.hidden_channels = self.widths[-2]
        sizes = pairwise(self.widths[: settings.layers + 1])
        self.convs = nn.ModuleList(GraphConvolution(*own, weights) for own in sizes)
        self.input_dropout = Dropout(settings.input_dropout, masks)
        self.relu_dropout = ReluDropout(settings.dropout, masks)
        self.norms, self.learned_residuals, self.linear_head = stack_options(
            settings, self.widths, weights
        )

    def forward(self, batch: NodeBatch) -> Output:
        settings, hidden_layers = self.settings, len(self.norms)
        x, blocks = stack_field(batch, settings, self.training, settings.normalization, self.widths)
        h, hidden = self.input_dropout(x, blocks[0].sources), None
        for layer, (conv, block) in enumerate(zip(self.convs, blocks, strict=False)):
            if self.learned_residuals:
                out = conv(h, block, self.learned_residuals[layer])
            else:
                out = conv(h, block)
            if settings.residual and 0 < layer < hidden_layers:
                out = out + block.targets.select(h)
            if layer < hidden_layers:
                is_last = conv is self.convs[-1]
                h, hidden = self.relu_dropout(out, block.targets, self.norms[layer], is_last)
        logits = self.linear_head(h) if self.linear_head else out
        return Output(logits, own_features(batch) if hidden is None else hidden)
