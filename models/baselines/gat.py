"""The graph attention network."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch
from bench.errors import BenchError
from bench.models.baselines.attention import Edges
from bench.models.catalog import GATSettings
from bench.models.layers import (
    Block,
    Dropout,
    Features,
    Field,
    Nodes,
    Streams,
    glorot,
    receptive_field,
    transform,
)
from bench.models.stack import ConvolutionStack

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


class GAT(ConvolutionStack):
    """Veličković et al., "Graph Attention Networks", 2018.

    A node attends to its neighbours and itself; edge weights are ignored. ELU lies between layers.
    """

    Settings = GATSettings
    settings: GATSettings

    def build(self) -> None:
        if len(self.seeds) != 1:
            raise BenchError("GAT trains one seed at a time.")
        super().build()
        settings, masks = self.settings, self.input_dropout.random
        self.dropout = Dropout(settings.dropout, masks)
        self.attention_dropout = Dropout(settings.attention_dropout, masks)
        self.message_dropout = Dropout(settings.message_dropout, masks)

    def _hidden_width(self) -> int:
        return -(-self.settings.hidden // self.settings.heads) * self.settings.heads

    def _convolution(self, layer: int, weights: Streams) -> nn.Module:
        settings, (channels, width) = self.settings, self.widths[layer : layer + 2]
        if layer == settings.layers - 1:
            return GraphAttention(channels, width, settings.output_heads, True, weights)
        return GraphAttention(channels, width // settings.heads, settings.heads, False, weights)

    def _field(self, batch: NodeBatch, hops: int, whole_graph: bool) -> Field:
        return receptive_field(batch, hops, whole_graph=whole_graph)

    def _convolve(self, layer: int, h: Features, block: Block, batch: NodeBatch) -> Tensor:
        edges = batch.derived((Edges, block.operator), lambda: Edges(block))
        return self.convs[layer](h, edges, self.attention_dropout, self.message_dropout)

    def _activate(self, h: Tensor, nodes: Nodes) -> tuple[Tensor, Tensor]:
        h = F.elu(h)
        return self.dropout(h), h[:, : nodes.scored]
