"""The graph convolutional network."""

from itertools import pairwise

from torch import nn

from bench.datamodules.batch import NodeBatch
from bench.models.base import NodeClassifier, Output
from bench.models.layers import (
    Dropout,
    Field,
    GraphConvolution,
    ReluDropout,
    Streams,
    layer_widths,
    own_features,
    receptive_field,
    stack_options,
    stack_reach,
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
        x, blocks = self.field(batch)
        h, hidden = self.input_dropout(x, blocks[0].sources), None
        for layer, (conv, block) in enumerate(zip(self.convs, blocks, strict=False)):
            out = conv(h, block)
            if self.settings.residual and 0 < layer < len(self.norms):
                out = out + block.targets.select(h)
            if self.learned_residuals:
                out = out + self.learned_residuals[layer](h, block)
            if layer < len(self.norms):  # a hidden layer
                out = self.norms[layer](out, block.targets)
                h, hidden = self.relu_dropout(out, block.targets)
        logits = self.linear_head(blocks[-1].targets.select(h)) if self.linear_head else out
        return Output(logits, own_features(batch) if hidden is None else hidden)

    def field(self, batch: NodeBatch) -> Field:
        """The features and a block of P for each layer, as far as the batch's logits need them."""
        settings = self.settings
        hops, whole_graph = stack_reach(settings, self.training and batch.is_everything)
        # A learned residual needs X itself, and not P X.
        needs_x = settings.learned_residual or (self.training and settings.input_dropout)
        return receptive_field(
            batch,
            hops,
            settings.normalization,
            widths=self.widths[: hops + 1],
            constant_features=not needs_x,
            whole_graph=whole_graph,
        )
