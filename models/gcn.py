"""The graph convolutional network."""

from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch
from bench.models.layers import Block, Features, Field, GraphConvolution, Streams, receptive_field
from bench.models.settings import GCNSettings
from bench.models.stack import ConvolutionStack


class GCN(ConvolutionStack):
    """Kipf and Welling, "Semi-Supervised Classification with Graph Convolutional Networks", 2017.

    H' = ReLU(P H W + b) with P = D̃^-1/2 (A + I) D̃^-1/2. The last layer has no ReLU and gives
    the logits, seeds × nodes × labels.
    """

    Settings = GCNSettings
    settings: GCNSettings

    def _convolution(self, layer: int, weights: Streams) -> nn.Module:
        return GraphConvolution(self.widths[layer], self.widths[layer + 1], weights)

    def _field(self, batch: NodeBatch, hops: int, whole_graph: bool) -> Field:
        settings = self.settings
        return receptive_field(
            batch,
            hops,
            settings.normalization,
            widths=self.widths[: hops + 1],
            # A learned residual needs X itself, and not P X.
            constant_features=not (
                settings.learned_residual or (self.training and settings.input_dropout)
            ),
            whole_graph=whole_graph,
        )

    def _convolve(self, layer: int, h: Features, block: Block, batch: NodeBatch) -> Tensor:
        out = self.convs[layer](h, block)
        if self.settings.residual and 0 < layer < len(self.widths) - 2:
            assert isinstance(h, Tensor)
            return out + block.targets.select(h)
        return out
