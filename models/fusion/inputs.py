"""Fusion's inputs: a row for every node, worked out before training."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch
from bench.errors import BenchError
from bench.models.base import NodeClassifier
from bench.models.fusion.evidence import Evidence, evidence_elsewhere, label_evidence
from bench.models.fusion.views import Fitted, describe, placed
from bench.models.layers import Streams
from bench.models.settings import FusionSettings

if TYPE_CHECKING:
    from bench.datamodules.datamodule import GraphDataModule

GAIN = 4.0  # on all inputs: Adam's steps have a fixed size, so larger inputs are learnt sooner
Rows = tuple[np.ndarray, np.ndarray]  # one seed's `columns` and `odds`, without the gain


class FusionInputs(NodeClassifier):
    """The inputs are part of the state, since singular vectors may differ between machines.

    So is `fitted`, from which another graph's inputs are made. `in_channels` is 0 for a graph
    without features.
    """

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
        seeds, labels = len(self.seeds), self.out_channels
        width, views = self.settings.sizes(self.in_channels, labels)
        self.register_buffer("columns", torch.zeros(seeds, 1, width))
        self.register_buffer("odds", torch.zeros(seeds, 1, labels * views))
        self.register_buffer("prior", torch.zeros(seeds, 1, labels))
        self.register_buffer("graph_id", torch.zeros(seeds, 1, dtype=torch.long))
        self.fitted = nn.Module()  # a buffer for each array of a `Fitted`
        self._forget()
        self.register_load_state_dict_post_hook(type(self)._forget)

    def _forget(self, *_: Any) -> None:
        """Drop what was derived from an earlier state."""
        self._known_graph: int | None = None  # `graph_id` on the host: reading it waits for a GPU
        self._cache_key = object()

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

    def tables(self, batch: NodeBatch) -> list[Tensor]:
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


def _stacked(rows: Iterable[Rows], batch: NodeBatch) -> list[Tensor]:
    return [batch.tensor(np.stack(part)).mul_(GAIN) for part in zip(*rows, strict=True)]


def _graph_id(batch: NodeBatch) -> int:
    return int(batch.inputs.digest[:15], 16)  # as much of the hash as an int64 holds
