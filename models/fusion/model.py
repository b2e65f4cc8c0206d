"""The network that joins features, position and training labels."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch
from bench.models.base import Output, Term
from bench.models.fusion.inputs import GAIN, FusionInputs
from bench.models.layers import Dropout, Linear, ReluDropout, Streams, glorot, transform
from bench.models.packed.blocks import gather_rows
from bench.models.packed.sparse import SparseOperator
from bench.models.settings import FusionSettings

SMOOTHING_STEPS = 5
# Of the consistency loss:
TEMPERATURE = 0.7  # sharpens its targets
WARM_UP = 20  # steps without it
UNLABELLED = 512  # nodes a step
TARGETS_EVERY = 5  # steps


class Fusion(FusionInputs):
    """After Zhao and Khosla, "GNN-MultiFix", 2024: features, position and known labels together.

    logits = prior + Σ_v trust_v · odds_v + MLP(features, position, degree, shifts), where odds and
    shifts are each view's evidence from the training labels of other nodes. `consistency` weighs
    a second loss, on random nodes: under dropout, they must predict what the network predicts
    without it, smoothed and sharpened.
    """

    Settings = FusionSettings
    inductive = True

    def build(self) -> None:
        settings, seeds, labels = self.settings, len(self.seeds), self.out_channels
        (width, views), hidden = settings.sizes(self.in_channels, labels), settings.hidden
        weights, masks = Streams(self.seeds, "weights"), Streams(self.seeds, "dropout")
        self.hidden_channels = hidden
        self.join = Linear(width, hidden, weights)
        self.head = Linear(hidden, labels, weights, glorot(hidden, labels) / 10)
        self.trust = nn.Parameter(torch.full((seeds, views, 1), 0.5 / (GAIN * views)))
        self.input_dropout = Dropout(settings.input_dropout, masks)
        self.relu_dropout = ReluDropout(settings.dropout, masks)
        self.unlabelled = Streams(self.seeds, "unlabelled nodes")
        super().build()

    def _forget(self, *_: Any) -> None:
        super()._forget()
        self._targets: list[Tensor] = []  # of the consistency loss, for each seed

    def forward(self, batch: NodeBatch) -> Output:
        (columns, odds), index = self.tables(batch), batch.index
        if self.training or not self.settings.smoothing:
            held: list[Any] = batch.derived("fusion's rows", list)
            if not held or held[0] is not self._cache_key or held[1] is not columns:
                with torch.inference_mode(False):
                    rows = [gather_rows(own, index) for own in (columns, odds)]
                held[:] = self._cache_key, columns, *rows
            return self._network(held[2], held[3])
        logits, hidden = self._network(columns, odds)
        assert isinstance(hidden, Tensor)
        return Output(gather_rows(self._smoothed(logits, batch), index), gather_rows(hidden, index))

    def extra_losses(self, output: Output, batch: NodeBatch) -> dict[str, Term]:
        if not self.settings.consistency:
            return {}
        (columns, odds), step = self.tables(batch), self.global_step
        if step % TARGETS_EVERY == 0 or not self._targets:
            with torch.no_grad():
                calm = self._network(columns, odds, noisy=False).logits
                calm = self._smoothed(calm, batch) if self.settings.smoothing else calm
            # Seed by seed, here and below: exponentials round by a value's place in its tensor.
            self._targets = [self.task.probabilities(own / TEMPERATURE) for own in calm]
        nodes = batch.inputs.num_nodes
        drawn = [random.integers(nodes, size=UNLABELLED) for random in self.unlabelled.generators]
        index = batch.tensor(np.stack(drawn))
        logits = self._network(gather_rows(columns, index), gather_rows(odds, index)).logits
        loss = F.binary_cross_entropy_with_logits if self.task.multilabel else F.cross_entropy
        seeds = zip(logits, self._targets, index, strict=True)
        value = torch.stack([loss(own, targets[rows]) for own, targets, rows in seeds])
        return {"consistency": Term(value, self.settings.consistency * (step >= WARM_UP))}

    def _network(self, columns: Tensor, odds: Tensor, noisy: bool = True) -> Output:
        seeds, nodes, _ = columns.shape
        joined = self.join(self.input_dropout(columns) if noisy else columns)
        h, hidden = self.relu_dropout(joined) if noisy else (joined.relu(), None)
        direct = transform(odds.view(seeds, nodes * self.out_channels, -1), self.trust)
        return Output(self.head(h) + direct.view(seeds, nodes, -1) + self.prior, hidden)

    def _smoothed(self, logits: Tensor, batch: NodeBatch) -> Tensor:
        def neighbour_mean() -> SparseOperator:
            return SparseOperator([batch.inputs.propagation("row")] * len(self.seeds), batch.device)

        mean, share = batch.derived("neighbour mean", neighbour_mean), self.settings.smoothing
        own = (1 - share) * logits
        for _ in range(SMOOTHING_STEPS):
            logits = share * (mean @ logits) + own
        return logits
