"""The graph convolutional network."""

from itertools import pairwise
from typing import cast

from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch
from bench.models.base import NodeClassifier, Output
from bench.models.layers import Dropout, GraphConvolution, Normalization, ReluDropout
from bench.models.packed.field import own_features, receptive_field
from bench.models.packed.random import Streams
from bench.models.settings import GCNSettings


class GCN(NodeClassifier):
    """Kipf and Welling, "Semi-Supervised Classification with Graph Convolutional Networks", 2017.

    H' = ReLU(P H W + b) with P = D̃^-1/2 (A + I) D̃^-1/2. The last layer has no ReLU and gives
    the logits, seeds × nodes × labels.
    """

    Settings = GCNSettings
    settings: GCNSettings

    def build(self) -> None:
        settings = self.settings
        hidden = [settings.hidden] * (settings.layers - 1)
        self.widths = (self.in_channels, *hidden, self.out_channels)
        self.hidden_channels = self.widths[-2]
        weights, masks = Streams(self.seeds, "weights"), Streams(self.seeds, "dropout")
        self.convs = nn.ModuleList(GraphConvolution(*w, weights) for w in pairwise(self.widths))
        self.input_dropout = Dropout(settings.input_dropout, masks)
        self.relu_dropout = ReluDropout(settings.dropout, masks)
        self.norms = nn.ModuleList(
            Normalization(settings.norm_layer, len(self.seeds), width)
            for width in hidden
            if settings.norm_layer != "none"
        )

    def forward(self, batch: NodeBatch) -> Output:
        field = receptive_field(
            batch,
            self.widths,
            self.settings.normalization,
            constant_features=not (self.training and self.settings.input_dropout),
            whole_graph=self.training and self.settings.norm_layer == "batch",
        )
        h = self.input_dropout(field.features, field.hops[0].rows_in)
        hidden = own_features(batch) if len(self.convs) == 1 else None
        for layer, hop in enumerate(field.hops[:-1]):
            out = self.convs[layer](h, hop)
            if self.settings.residual and layer > 0:
                out = out + cast(Tensor, h)[:, : out.shape[1]]
            if self.norms:
                out = self.norms[layer](out, hop.rows_out)
            h, hidden = self.relu_dropout(out, hop.rows_out, len(batch))
        return Output(self.convs[-1](h, field.hops[-1]), hidden)
