"""The graph convolutional network."""

from itertools import pairwise

from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch
from bench.models.base import NodeClassifier, Output
from bench.models.layers import Dropout, GraphConvolution, Normalization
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
        self.dropout = Dropout(settings.dropout, masks)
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
        first, *later = field.hops
        out = self.convs[0](self.input_dropout(field.features, first.rows_in), first)
        h: Tensor | None = None
        for layer, hop in enumerate(later, start=1):
            if self.norms:
                out = self.norms[layer - 1](out, hop.rows_in)
            if self.settings.residual and h is not None:
                h = out.relu_() + h[:, : out.shape[1]]
            else:
                h = out.relu_()
            out = self.convs[layer](self.dropout(h, hop.rows_in), hop)
        return Output(out, hidden=own_features(batch) if h is None else h[:, : len(batch)])
