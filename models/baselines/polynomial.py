"""Networks whose layers are polynomials in one sparse matrix: MLP, GraphSAGE and ChebNet."""

from collections.abc import Sequence
from itertools import pairwise

import scipy.sparse as sp
import torch
from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch
from bench.datamodules.inputs import GraphInputs
from bench.models.base import NodeClassifier, Output
from bench.models.baselines.linear import glorot
from bench.models.baselines.neighbourhood import neighbourhood
from bench.models.baselines.settings import LayerSettings
from bench.models.layers import Dropout, transform
from bench.models.packed.dense import Rows, add_bias_
from bench.models.packed.field import Features, own_features
from bench.models.packed.random import Streams
from bench.models.packed.sparse import SparseOperator


class PolynomialConvolution(nn.Module):
    """Σ_k T_k(M) H W_k + b up to `order`, with T_0 = I, T_1 = M and T_k = 2 M T_{k-1} - T_{k-2}.

    `weight` holds W_0, W_1, ... side by side.
    """

    def __init__(self, in_channels: int, out_channels: int, order: int, random: Streams) -> None:
        super().__init__()
        bound = glorot(in_channels, out_channels)
        self.weight = random.uniform_parameter(bound, in_channels, (order + 1) * out_channels)
        self.bias = nn.Parameter(torch.zeros(len(random), out_channels))

    def forward(self, h: Features, rows: Rows, hops: Sequence[SparseOperator]) -> Tensor:
        out = transform(h, self.weight, rows)
        if not hops:
            return add_bias_(out, self.bias, rows)
        # Clenshaw's recurrence: one product with M for each order, on ever fewer rows.
        out, *terms = reversed(out.split(self.bias.shape[1], dim=2))
        before: Tensor | None = None
        for term, hop in zip(terms, hops, strict=True):
            step = hop @ out
            if term is not terms[-1]:
                step.mul_(2)
            step.add_(term[:, : step.shape[1]])
            if before is not None:
                step.sub_(before[:, : step.shape[1]])
            out, before = step, out
        return add_bias_(out, self.bias, hops[-1].rows)


class PolynomialNetwork(NodeClassifier):
    """`PolynomialConvolution`s with ReLU between them. A subclass gives `order` and `matrix`."""

    Settings = LayerSettings
    settings: LayerSettings
    order: int

    @staticmethod
    def matrix(inputs: GraphInputs) -> sp.csr_array:
        return inputs.adjacency

    def build(self) -> None:
        settings = self.settings
        widths = (self.in_channels, *[settings.hidden] * (settings.layers - 1), self.out_channels)
        self.hidden_channels = widths[-2]
        weights, masks = Streams(self.seeds, "weights"), Streams(self.seeds, "dropout")
        self.convs = nn.ModuleList(
            PolynomialConvolution(*sizes, self.order, weights) for sizes in pairwise(widths)
        )
        self.input_dropout = Dropout(settings.input_dropout, masks)
        self.dropout = Dropout(settings.dropout, masks)

    def _field(self, batch: NodeBatch) -> tuple[Features, list[int], list[SparseOperator]]:
        features, rows, parts = neighbourhood(batch, self.matrix, self.order * len(self.convs))
        return features, rows, [SparseOperator(matrices, batch.device) for matrices in parts]

    def forward(self, batch: NodeBatch) -> Output:
        key = self.matrix, self.order * len(self.convs)
        features, rows, hops = batch.derived(key, lambda: self._field(batch))
        out = self.convs[0](self.input_dropout(features, rows), rows, hops[: self.order])
        h: Tensor | None = None
        for layer in range(1, len(self.convs)):
            own = hops[layer * self.order : (layer + 1) * self.order]
            rows = own[0].columns if own else rows
            h = out.relu_()
            out = self.convs[layer](self.dropout(h, rows), rows, own)
        return Output(out, hidden=own_features(batch) if h is None else h[:, : len(batch)])
