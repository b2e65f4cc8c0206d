"""The graph attention network."""

from functools import partial
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch
from bench.errors import BenchError
from bench.models.base import NodeClassifier, Output
from bench.models.baselines.attention import Edges
from bench.models.layers import (
    Dropout,
    Features,
    Streams,
    glorot,
    layer_widths,
    own_features,
    plus_own,
    stack_field,
    stack_options,
    transform,
)
from bench.models.settings import GATSettings

NEGATIVE_SLOPE = 0.2


class GraphAttention(nn.Module):
    """For each head, Σ_j softmax_j(LeakyReLU(a_s·z_j + a_r·z_i)) z_j with Z = H W.

    The heads are joined end to end, or averaged if `average`; then a bias is added.
    """

    def __init__(
        self, in_channels: int, width: int, heads: int, average: bool, random: Streams
    ) -> None:
        super().__init__()
        self.average = average
        bound = glorot(in_channels, width)
        self.weight = random.uniform_parameter(bound, in_channels, heads * width)
        self.sender = random.uniform_parameter(glorot(width, 1), heads, width)
        self.receiver = random.uniform_parameter(glorot(width, 1), heads, width)
        self.bias = nn.Parameter(torch.zeros(1, width if average else heads * width))

    def forward(self, h: Features, edges: Edges, on_weights: Dropout, on_z: Dropout) -> Tensor:
        z = transform(h, self.weight).view(-1, *self.sender.shape[1:])
        scores = edges.add_ends((z * self.sender).sum(2), (z[: edges.rows] * self.receiver).sum(2))
        weights, totals = edges.softmax_terms(F.leaky_relu(scores, NEGATIVE_SLOPE))
        weights = on_weights(weights[None]).squeeze(0)
        z = on_z(z.flatten(1)[None]).view_as(z)
        out = edges.weighted_sum(weights, z) / totals.unsqueeze(2)
        return ((out.mean(1) if self.average else out.flatten(1)) + self.bias).unsqueeze(0)


class GAT(NodeClassifier):
    """Veličković et al., "Graph Attention Networks", 2018.

    A node attends to its neighbours and itself; edge weights are ignored. ELU lies between layers.
    """

    Settings = GATSettings
    settings: GATSettings

    def build(self) -> None:
        if len(self.seeds) != 1:
            raise BenchError("GAT trains one seed at a time.")
        settings, heads = self.settings, self.settings.heads
        weights, masks = Streams(self.seeds, "weights"), Streams(self.seeds, "dropout")
        rounded_up = settings.model_copy(update={"hidden": -(-settings.hidden // heads) * heads})
        widths = layer_widths(rounded_up, self.in_channels, self.out_channels)
        self.hidden_channels = widths[-2]
        *inner, last = pairwise(widths[: settings.layers + 1])
        self.convs = nn.ModuleList(
            GraphAttention(a, b // heads, heads, False, weights) for a, b in inner
        )
        self.convs.append(GraphAttention(*last, settings.output_heads, True, weights))
        self.input_dropout = Dropout(settings.input_dropout, masks)
        self.dropout = Dropout(settings.dropout, masks)
        self.attention_dropout = Dropout(settings.attention_dropout, masks)
        self.message_dropout = Dropout(settings.message_dropout, masks)
        self.norms, self.learned_residuals, self.linear_head = stack_options(
            settings, widths, weights
        )

    def forward(self, batch: NodeBatch) -> Output:
        x, blocks = stack_field(batch, self.settings, self.training)
        h, hidden = self.input_dropout(x, blocks[0].sources), None
        for layer, (conv, block) in enumerate(zip(self.convs, blocks, strict=False)):
            edges = batch.derived((Edges, block.operator), partial(Edges, block))
            out = conv(h, edges, self.attention_dropout, self.message_dropout)
            if self.learned_residuals:
                out = plus_own(out, h, block, *self.learned_residuals[layer].parameters())
            if layer < len(self.norms):  # a hidden layer
                h = F.elu(self.norms[layer](out, block.targets))
                h, hidden = self.dropout(h), h[:, : len(batch)]
        logits = self.linear_head(blocks[-1].targets.select(h)) if self.linear_head else out
        return Output(logits, own_features(batch) if hidden is None else hidden)
