"""What GCN, GraphSAGE and GAT share: convolutions in a row, and what may lie between them."""

from itertools import pairwise

from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch
from bench.models.base import NodeClassifier, Output
from bench.models.layers import (
    Block,
    Dropout,
    Features,
    Field,
    Linear,
    Nodes,
    Normalization,
    ReluDropout,
    Streams,
    own_features,
)
from bench.models.settings import StackSettings


class ConvolutionStack(NodeClassifier):
    """H' = dropout(ReLU(norm(conv(H) + H W + b))), where the norm and H W + b are optional.

    The last convolution gives the logits, unless `linear_head` does. The three options are from
    Luo, Shi and Wu, "Classic GNNs are Strong Baselines", 2024.
    """

    Settings = StackSettings

    def _convolution(self, layer: int, weights: Streams) -> nn.Module:
        raise NotImplementedError

    def _field(self, batch: NodeBatch, hops: int, whole_graph: bool) -> Field:
        raise NotImplementedError

    def _convolve(self, layer: int, h: Features, block: Block, batch: NodeBatch) -> Tensor:
        raise NotImplementedError

    def _activate(self, h: Tensor, nodes: Nodes) -> tuple[Tensor, Tensor]:
        """What the next layer gets, and the hidden vectors of the batch's own nodes."""
        return self.relu_dropout(h, nodes)

    def _hidden_width(self) -> int:
        return self.settings.hidden

    def build(self) -> None:
        # A subclass may have settings of its own, without the options.
        self._stack = options = StackSettings.model_construct(**dict(self.settings))
        hidden = [self._hidden_width()] * (options.layers - (not options.linear_head))
        self.widths = (self.in_channels, *hidden, self.out_channels)
        self.hidden_channels = self.widths[-2]
        weights, masks = Streams(self.seeds, "weights"), Streams(self.seeds, "dropout")
        self.convs = nn.ModuleList(self._convolution(n, weights) for n in range(options.layers))
        self.input_dropout = Dropout(options.input_dropout, masks)
        self.relu_dropout = ReluDropout(options.dropout, masks)
        self.norms = nn.ModuleList(
            Normalization(options.norm_layer, len(self.seeds), width)
            for width in hidden
            if options.norm_layer != "none"
        )
        if options.learned_residual:
            sizes = pairwise(self.widths[: options.layers + 1])
            self.learned_residuals = nn.ModuleList(Linear(a, b, weights, a**-0.5) for a, b in sizes)
        if options.linear_head:
            self.linear_head = Linear(hidden[-1], self.out_channels, weights, hidden[-1] ** -0.5)

    def forward(self, batch: NodeBatch) -> Output:
        options, layers = self._stack, len(self.convs)
        whole_graph = self.training and options.norm_layer == "batch" and batch.is_everything
        # A further hop, which is not taken, gives the last normalisation every node too.
        x, blocks = self._field(batch, layers + (whole_graph and options.linear_head), whole_graph)
        h, hidden = self.input_dropout(x, blocks[0].sources), None
        for layer, block in enumerate(blocks[:layers]):
            out = self._convolve(layer, h, block, batch)
            if options.learned_residual:
                out = out + self._residual(layer, h, block)
            if layer == layers - 1 and not options.linear_head:
                return Output(out, own_features(batch) if hidden is None else hidden)
            if options.norm_layer != "none":
                out = self.norms[layer](out, block.targets)
            h, hidden = self._activate(out, block.targets)
        return Output(self.linear_head(blocks[-1].targets.select(h)), hidden)

    def _residual(self, layer: int, h: Features, block: Block) -> Tensor:
        linear, targets = self.learned_residuals[layer], block.targets
        if isinstance(h, Tensor):
            return linear(targets.select(h), targets)
        return targets.select(linear(h, block.sources))
