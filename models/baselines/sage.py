"""GraphSAGE with the mean aggregator."""

from itertools import pairwise

import numpy as np
import scipy.sparse as sp
from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch
from bench.datamodules.inputs import GraphInputs
from bench.models.base import NodeClassifier, Output
from bench.models.baselines.polynomial import PolynomialConvolution, normalized_adjacency
from bench.models.layers import (
    Block,
    Dropout,
    Features,
    ReluDropout,
    Streams,
    layer_widths,
    own_features,
    receptive_field,
    stack_options,
    stack_reach,
)
from bench.models.packed.dense import add_bias_
from bench.models.packed.factors import split_usual_row
from bench.models.packed.sparse import SparseOperator
from bench.models.settings import StackSettings


class SAGE(NodeClassifier):
    """Hamilton, Ying and Leskovec, "Inductive Representation Learning on Large Graphs", 2017.

    H' = ReLU(H W_0 + D^-1 A H W_1 + b), over all neighbours rather than a sample of them.
    """

    Settings = StackSettings
    settings: StackSettings

    @staticmethod
    def matrix(inputs: GraphInputs) -> sp.csr_array:
        return normalized_adjacency(inputs, symmetric=False)

    def build(self) -> None:
        settings = self.settings
        weights, masks = Streams(self.seeds, "weights"), Streams(self.seeds, "dropout")
        widths = layer_widths(settings, self.in_channels, self.out_channels)
        self.hidden_channels = widths[-2]
        sizes = pairwise(widths[: settings.layers + 1])
        self.convs = nn.ModuleList(PolynomialConvolution(*own, 1, weights) for own in sizes)
        self.input_dropout = Dropout(settings.input_dropout, masks)
        self.relu_dropout = ReluDropout(settings.dropout, masks)
        self.norms, self.learned_residuals, self.linear_head = stack_options(
            settings, widths, weights
        )

    def forward(self, batch: NodeBatch) -> Output:
        hops, whole_graph = stack_reach(self.settings, self.training and batch.is_everything)
        x, blocks = receptive_field(batch, hops, self.matrix, whole_graph=whole_graph)
        h, hidden = self.input_dropout(x, blocks[0].sources), None
        for layer, (conv, block) in enumerate(zip(self.convs, blocks, strict=False)):
            out = conv(h, [block]) if layer else self._first_convolution(h, block, batch)
            if self.learned_residuals:
                out = out + self.learned_residuals[layer](h, block)
            if layer < len(self.norms):  # a hidden layer
                out = self.norms[layer](out, block.targets)
                h, hidden = self.relu_dropout(out, block.targets)
        logits = self.linear_head(blocks[-1].targets.select(h)) if self.linear_head else out
        return Output(logits, own_features(batch) if hidden is None else hidden)

    def _first_convolution(self, x: Features, block: Block, batch: NodeBatch) -> Tensor:
        """Through sparse factors of the features, where they have some and never change."""
        changes = batch.sample or (self.training and self.settings.input_dropout)
        key = SAGE, block.sources
        factors = None if changes else batch.derived(key, lambda: _factors(batch, block))
        if not factors:
            return self.convs[0](x, [block])
        weight, bias = self.convs[0].parameters()
        stacked = weight.view(len(bias), -1, bias.shape[1])  # the rows of W_0 and W_1 by turns
        return add_bias_(factors[0] @ (factors[1] @ stacked), bias, block.targets.counts)


def _factors(batch: NodeBatch, block: Block) -> list[SparseOperator]:
    """Where X = S + 1 uᵀ, two sparse factors of X and M X, with their columns by turns."""
    x = batch.inputs.features
    if not (isinstance(x, np.ndarray) and block.operator and (split := split_usual_row(x))):
        return []

    def by_turns(own: sp.csr_array, mean: sp.csr_array) -> sp.csr_array:
        return sp.kron(own, [[1, 0]], "csr") + sp.kron(mean, [[0, 1]], "csr")

    (rest, usual), left, right = split, [], []
    for m, nodes in zip(block.operator.matrices, block.sources.ids, strict=True):
        rows, s = m.shape[0], rest[nodes]
        left.append(
            sp.hstack([sp.eye_array(rows), np.column_stack([np.ones(rows), m.sum(axis=1)])])
        )
        right.append(sp.vstack([by_turns(s[:rows], m @ s), sp.kron(usual, sp.eye_array(2), "csr")]))
    sides = ([sp.csr_array(matrix, dtype=np.float32) for matrix in side] for side in (left, right))
    return [SparseOperator(side, batch.device) for side in sides]
