"""An MLP whose predictions spread by personalised PageRank."""

from itertools import pairwise

from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch
from bench.models.base import NodeClassifier, Output
from bench.models.baselines.linear import Linear, glorot
from bench.models.baselines.settings import APPNPSettings
from bench.models.layers import Dropout
from bench.models.packed.field import own_features, receptive_field
from bench.models.packed.random import Streams


class APPNP(NodeClassifier):
    """Gasteiger, Bojchevski and Günnemann, "Predict then Propagate", 2019.

    Z_0 = MLP(X), then Z_k = (1 - α) P Z_{k-1} + α Z_0. The last Z holds the logits.
    """

    Settings = APPNPSettings
    settings: APPNPSettings

    def build(self) -> None:
        settings = self.settings
        widths = (self.in_channels, *[settings.hidden] * (settings.layers - 1), self.out_channels)
        self.hidden_channels = widths[-2]
        weights, masks = Streams(self.seeds, "weights"), Streams(self.seeds, "dropout")
        self.linears = nn.ModuleList(Linear(*w, weights, glorot(*w)) for w in pairwise(widths))
        self.input_dropout = Dropout(settings.input_dropout, masks)
        self.dropout = Dropout(settings.dropout, masks)
        self.edge_dropout = Dropout(settings.edge_dropout, masks)

    def forward(self, batch: NodeBatch) -> Output:
        alpha = self.settings.alpha
        widths = (self.in_channels, *[self.out_channels] * self.settings.steps)
        field = receptive_field(batch, widths)
        rows = field.hops[0].rows_in
        first, *later = self.linears
        z = first(self.input_dropout(field.features, rows), rows)
        h: Tensor | None = None
        for linear in later:
            h = z.relu_()
            z = linear(self.dropout(h, rows), rows)
        restart = alpha * z
        for hop in field.hops:
            z = self.edge_dropout(hop.operator, hop.rows_out) @ z
            z = z.mul_(1 - alpha).add_(restart[:, : z.shape[1]])
        return Output(z, hidden=own_features(batch) if h is None else h[:, : len(batch)])
