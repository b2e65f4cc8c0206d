"""GraphSAGE with the mean aggregator."""

import numpy as np
import scipy.sparse as sp
from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch
from bench.datamodules.inputs import GraphInputs
from bench.models.baselines.polynomial import PolynomialConvolution, normalized_adjacency
from bench.models.layers import Block, Features, Field, Streams, receptive_field
from bench.models.packed.dense import add_bias_
from bench.models.packed.factors import split_usual_row
from bench.models.packed.sparse import SparseOperator
from bench.models.settings import StackSettings
from bench.models.stack import ConvolutionStack


class SAGE(ConvolutionStack):
    """Hamilton, Ying and Leskovec, "Inductive Representation Learning on Large Graphs", 2017.

    H' = ReLU(H W_0 + D^-1 A H W_1 + b), over all neighbours rather than a sample of them.
    """

    settings: StackSettings

    @staticmethod
    def matrix(inputs: GraphInputs) -> sp.csr_array:
        return normalized_adjacency(inputs, symmetric=False)

    def _convolution(self, layer: int, weights: Streams) -> nn.Module:
        return PolynomialConvolution(self.widths[layer], self.widths[layer + 1], 1, weights)

    def _field(self, batch: NodeBatch, hops: int, whole_graph: bool) -> Field:
        return receptive_field(batch, hops, self.matrix, whole_graph=whole_graph)

    def _convolve(self, layer: int, h: Features, block: Block, batch: NodeBatch) -> Tensor:
        is_constant = not (layer or batch.sample or (self.training and self.settings.input_dropout))
        key = SAGE, block.sources
        if not (is_constant and (factors := batch.derived(key, lambda: _factors(batch, block)))):
            return self.convs[layer](h, [block])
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
