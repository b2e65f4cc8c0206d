"""An MLP whose predictions spread by personalised PageRank."""

from itertools import pairwise

from torch import nn

from bench.datamodules.batch import NodeBatch
from bench.models.base import NodeClassifier, Output
from bench.models.layers import (
    Dropout,
    Linear,
    ReluDropout,
    Streams,
    layer_widths,
    own_features,
    receptive_field,
)
from bench.models.settings import APPNPSettings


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
        alpha = self.settings.alpha
        x, blocks = receptive_field(batch, self.settings.steps)
        reached = blocks[0].sources
        first, *later = self.linears
        z = first(self.input_dropout(x, reached), reached)
        hidden = None if later else own_features(batch)
        for linear in later:
            h, hidden = self.relu_dropout(z, reached)
            z = linear(h, reached)
        restart = alpha * z
        for block in blocks:
            z = self.edge_dropout(block.operator) @ z
            z = z.mul_(1 - alpha).add_(block.targets.select(restart))
        return Output(z, hidden)
