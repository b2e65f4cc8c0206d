"""The network that joins features, position and training labels."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch
from bench.errors import BenchError
from bench.models.base import NodeClassifier, Output, Term
from bench.models.fusion.cost import TARGETS_EVERY, UNLABELLED
from bench.models.fusion.evidence import Evidence, evidence_elsewhere, label_evidence
from bench.models.fusion.views import Fitted, describe, placed
from bench.models.layers import Dropout, Linear, ReluDropout, Streams, glorot, transform
from bench.models.packed.blocks import gather_rows
from bench.models.packed.sparse import SparseOperator
from bench.models.settings import FusionSettings

if TYPE_CHECKING:
    from bench.datamodules.datamodule import GraphDataModule

GAIN = 4.0  # on all inputs: Adam's steps have a fixed size, so larger inputs are learnt sooner
SMOOTHING_STEPS = 5
TEMPERATURE, WARM_UP = (
    0.7,
    20,
)  # of the consistency loss: its targets, and steps without it
Rows = tuple[np.ndarray, np.ndarray]  # one seed's `columns` and `odds`, without the gain


class Fusion(NodeClassifier):
    """After Zhao and Khosla, "GNN-MultiFix", 2024: features, position and known labels together.

    logits = prior + Σ_v trust_v · odds_v + MLP(features, position, degree, shifts), where odds and
    shifts are each view's evidence from the training labels of other nodes. `in_channels` is 0
    for a graph without features. `consistency` weighs a second loss, on random nodes: under
    dropout, they must predict what the network predicts without it, smoothed and sharpened.

    The inputs are worked out before training, and are part of the state, since singular vectors
    may differ between machines. So is `fitted`, from which another graph's inputs are made.
    """

    Settings = FusionSettings
    inductive = True
    settings: FusionSettings
    columns: Tensor  # seeds × nodes × inputs of the MLP
    odds: Tensor  # seeds × nodes × (labels · views)
    prior: Tensor  # seeds × 1 × labels
    graph_id: Tensor  # seeds × 1: which edges and features the three were made from

    @classmethod
    def for_data(cls, data: "GraphDataModule", **settings: Any) -> Self:
        features = data.inputs.num_features if data.inputs.has_features else 0
        return cls(features, data.graph.num_labels, data.graph.task, data.seeds, **settings)

    def build(self) -> None:
        settings, seeds, labels = self.settings, len(self.seeds), self.out_channels
        described, views = settings.sizes(self.in_channels)
        width, hidden = described + labels * views, settings.hidden
        weights, masks = Streams(self.seeds, "weights"), Streams(self.seeds, "dropout")
        self.hidden_channels = hidden
        self.join = Linear(width, hidden, weights)
        self.head = Linear(hidden, labels, weights, glorot(hidden, labels) / 10)
        self.trust = nn.Parameter(torch.full((seeds, views, 1), 0.5 / (GAIN * views)))
        self.input_dropout = Dropout(settings.input_dropout, masks)
        self.relu_dropout = ReluDropout(settings.dropout, masks)
        self.unlabelled = Streams(self.seeds, "unlabelled nodes")
        self.register_buffer("columns", torch.zeros(seeds, 1, width))
        self.register_buffer("odds", torch.zeros(seeds, 1, labels * views))
        self.register_buffer("prior", torch.zeros(seeds, 1, labels))
        self.register_buffer("graph_id", torch.zeros(seeds, 1, dtype=torch.long))
        self.fitted = nn.Module()  # a buffer for each array of a `Fitted`
        self._forget()
        self.register_load_state_dict_post_hook(Fusion._forget)

    def _forget(self, *_: Any) -> None:
        """Drop what was derived from an earlier state."""
        self._known_graph: int | None = None  # `graph_id` on the host: reading it waits for a GPU
        self._cache_key = object()
        self._targets: list[Tensor] = []  # of the consistency loss, for each seed

    def before_training(self, batch: NodeBatch) -> None:
        settings, shared = self.settings, Fitted()
        described, views = describe(batch.inputs, settings, self.in_channels > 0, shared)
        streams = Streams(self.seeds, "folds").generators
        rows, fits = [], [dict(shared) for _ in self.seeds]
        for nodes, labels, random, fitted in zip(
            batch.train_nodes, batch.train_labels, streams, fits, strict=True
        ):
            y = labels.toarray().astype(np.float32)
            evidence = label_evidence(
                views, nodes, y, settings.folds, settings.penalty, random, fitted
            )
            rows.append(self._rows(described, evidence))
        self.columns, self.odds = _stacked(rows, batch)
        self.fitted = nn.Module()
        for name in fits[0]:
            self.fitted.register_buffer(name, batch.tensor(np.stack([own[name] for own in fits])))
        prior = np.stack([own["frequencies"][None] for own in fits])
        self.prior = batch.tensor(np.log(prior / (1 - prior) if self.task.multilabel else prior))
        self.graph_id.fill_(_graph_id(batch))
        self._forget()

    def _rows(self, described: np.ndarray, evidence: Evidence) -> Rows:
        shifts, odds = (part.reshape(len(described), -1) for part in evidence)
        return np.hstack([described, self.settings.label_scale * shifts]), odds

    def _rows_elsewhere(self, batch: NodeBatch, seed: int) -> Rows:
        """The inputs on another graph, for the pack's `seed`th seed."""
        settings, inputs, nodes = self.settings, batch.inputs, batch.train_nodes[seed]
        fitted = {name: own[seed].cpu().numpy() for name, own in self.fitted.named_buffers()}
        if not fitted:
            raise BenchError(
                "These fusion weights are from an earlier release, and lack what another graph "
                "needs. Train the model again."
            )
        assert inputs.known is not None
        old_columns, old_odds = self.columns[seed].cpu().numpy(), self.odds[seed].cpu().numpy()
        stored = old_columns[:, : settings.dimensions] / GAIN
        position = placed(inputs, stored, settings.position_scale)
        described, views = describe(inputs, settings, self.in_channels > 0, fitted, position)
        y = batch.train_labels[seed].toarray().astype(np.float32)
        evidence = evidence_elsewhere(views, nodes, y, settings.penalty, fitted)
        columns, odds = self._rows(described, evidence)
        # Training nodes keep the evidence that they had, which is blind to their own labels.
        before, shifts = inputs.known[nodes], slice(described.shape[1], None)
        columns[nodes, shifts] = old_columns[before, shifts] / GAIN
        odds[nodes] = old_odds[before] / GAIN
        return columns, odds

    def _tables(self, batch: NodeBatch) -> list[Tensor]:
        """`columns` and `odds` for the batch's graph."""
        if self._known_graph is None:
            self._known_graph = int(self.graph_id[0])
        known, is_same = batch.inputs.known, self._known_graph == _graph_id(batch)
        if known is None and not (is_same or self.training):
            raise BenchError(
                "This fusion model was trained on other edges or features, and its inputs are "
                "stored with its weights. Train it again on this graph."
            )
        if known is None or (is_same and np.array_equal(known, np.arange(len(known)))):
            return [self.columns, self.odds]
        rows = (self._rows_elsewhere(batch, seed) for seed in range(len(self.seeds)))
        return batch.derived(self._cache_key, lambda: _stacked(rows, batch))

    def forward(self, batch: NodeBatch) -> Output:
        (columns, odds), index = self._tables(batch), batch.index
        if self.training or not self.settings.smoothing:
            return self._network(gather_rows(columns, index), gather_rows(odds, index))
        logits, hidden = self._network(columns, odds)
        assert isinstance(hidden, Tensor)
        return Output(gather_rows(self._smoothed(logits, batch), index), gather_rows(hidden, index))

    def extra_losses(self, output: Output, batch: NodeBatch) -> dict[str, Term]:
        if not self.settings.consistency:
            return {}
        (columns, odds), step = self._tables(batch), self.global_step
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


def _stacked(rows: Iterable[Rows], batch: NodeBatch) -> list[Tensor]:
    return [batch.tensor(np.stack(part)).mul_(GAIN) for part in zip(*rows, strict=True)]


def _graph_id(batch: NodeBatch) -> int:
    return int(batch.inputs.digest[:15], 16)  # as much of the hash as an int64 holds
