"""A graph for each label, whose messages are mixed by the labels' correlations."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch
from bench.errors import BenchError
from bench.models.base import NodeClassifier, Output, Term
from bench.models.layers import (
    Block,
    Linear,
    ReluDropout,
    SparseOperator,
    Streams,
    glorot,
    receptive_field,
    transform,
)
from bench.models.settings import CorGCNSettings

EXTRA_SHARE = 1 / 3  # of the main loss, for each of the two others
SIMILARITIES_AT_ONCE = 2**20


class CorGCN(NodeClassifier):
    """Bei et al., "Correlation-Aware Graph Convolutional Networks for Multi-Label Node
    Classification", 2025.

    With h = x W + b, unit label vectors z and s(u, c) = (1 + cos(u, z_c)) / 2, node i has a view
    s(h_i, c) h_i for each label c. In graph c it hears from the nodes whose neighbourhoods have
    the most similar mean view. Shared convolutions carry the views over these graphs, and h over
    the real one; after each, attention mixes a node's views. An MLP reads both results.

    Departure: the authors seek a node's senders in its own mini-batch of the whole graph, and test
    on the last epoch's. Here they are sought among `candidates` nodes: in training the batch's
    own and others drawn afresh, and otherwise one fixed draw. So a node's logits do not depend on
    which others are scored with it, and nothing is nodes × nodes.
    """

    Settings = CorGCNSettings
    settings: CorGCNSettings
    label_weights: Tensor  # of the focal loss

    def build(self) -> None:
        if len(self.seeds) != 1:
            raise BenchError("CorGCN trains one seed at a time.")
        labels, weights = self.out_channels, Streams(self.seeds, "weights")
        width = self.hidden_channels = self.settings.hidden

        def linear(inputs: int = width, outputs: int = width) -> Linear:
            return Linear(inputs, outputs, weights, inputs**-0.5)

        self.encoder, self.label_encoder = linear(self.in_channels), linear()
        self.label_vectors = weights.uniform_parameter(glorot(labels, width), labels, width)
        self.convs = nn.ModuleList(
            Linear(width, width, weights) for _ in range(self.settings.layers)
        )
        self.query, self.value = linear(), linear()
        self.key = weights.uniform_parameter(width**-0.5, width, width)  # a bias would cancel
        self.classifier = nn.ModuleList([linear(2 * width), linear(outputs=labels)])
        self.decoder = nn.ModuleList([linear(), linear(outputs=labels)])
        self.relu_dropout = ReluDropout(self.settings.dropout, Streams(self.seeds, "dropout"))
        self.draws = Streams(self.seeds, "candidates")

    def before_training(self, batch: NodeBatch) -> None:
        weights = batch.train_labels[0].sum(axis=0).clip(min=1) ** -0.5
        self.register_buffer("label_weights", batch.tensor(weights / weights.sum())[None].float())

    def forward(self, batch: NodeBatch) -> Output:
        z = F.normalize(self.label_encoder(self.label_vectors), dim=2)
        x, blocks = receptive_field(batch, len(self.convs))
        h = encoded = self.encoder(x)
        for layer, (conv, block) in enumerate(zip(self.convs, blocks, strict=True)):
            h = conv(block @ (self.relu_dropout(h)[0] if layer else h))
        views = self._over_label_graphs(batch, z)
        closeness = (1 + (F.normalize(views, dim=2) * z).sum(2, keepdim=True)) / 2
        pooled = (closeness * views).sum(1) / closeness.sum(1)
        output = self._mlp(self.classifier, torch.cat([pooled[None], h], dim=2))
        return output.carrying(h=encoded[:, : len(batch)], z=z)

    def _mlp(self, linears: nn.ModuleList, h: Tensor) -> Output:
        h, hidden = self.relu_dropout(linears[0](h))
        return Output(linears[1](h), hidden)

    def _over_label_graphs(self, batch: NodeBatch, z: Tensor) -> Tensor:
        """The final views, as the batch's nodes × labels × width."""
        (_, labels, width), settings = z.shape, self.settings
        wider, candidates = (
            self._with_candidates(batch)
            if self.training
            else batch.derived(self.draws, lambda: self._with_candidates(batch))
        )
        x, (mean,) = receptive_field(wider, 1, "row")
        h = self.encoder(x)
        shares = (1 + transform(F.normalize(h, dim=2), z.mT)) / 2
        graphs = label_graphs(h.detach(), shares.detach(), mean, candidates, settings.neighbours)
        h, shares = mean.targets.select(h), mean.targets.select(shares)
        views = (shares.unsqueeze(3) * h.unsqueeze(2)).view(1, -1, width)
        to_scores = transform(self.key, self.query(z).mT) / width**0.5
        for layer, conv in enumerate(self.convs, start=1):
            heard = graphs if layer < len(self.convs) else graphs[: len(batch) * labels]
            views = self.relu_dropout(views)[0] if layer > 1 else views
            views = conv(SparseOperator([heard], batch.device) @ views)
            attention = transform(views, to_scores).view(-1, labels, labels).softmax(1)
            views = self.value((attention.mT @ views.view(-1, labels, width)).view(1, -1, width))
        return views.view(-1, labels, width)

    def _with_candidates(self, batch: NodeBatch) -> tuple[NodeBatch, np.ndarray]:
        """The batch's nodes followed by the other candidates, and the candidates' rows there."""
        own, count = batch.nodes[0], min(self.settings.candidates, batch.inputs.num_nodes)
        (random,) = (self.draws if self.training else Streams(self.seeds, "fixed")).generators
        drawn = random.choice(batch.inputs.num_nodes, count, replace=False)
        others = drawn[~np.isin(drawn, own)]
        if self.training:
            drawn = np.concatenate([random.permutation(own), others])[:count]
            others = drawn[len(own) :]
        nodes = np.concatenate([own, others])
        order = nodes.argsort()
        return batch.other_nodes(nodes), order[nodes.searchsorted(drawn, sorter=order)]

    def extra_losses(self, output: Output, batch: NodeBatch) -> dict[str, Term]:
        h, z, y = output.carried["h"], output.carried["z"], batch.y.float()
        shares = y / y.sum(2, keepdim=True).clamp(min=1)
        contrast = -(shares * transform(h, z.mT).log_softmax(2)).sum(2).mean(1)
        decoded = self._mlp(self.decoder, torch.cat([h, transform(shares, z)], dim=1)).logits
        losses = F.binary_cross_entropy_with_logits(decoded, y.repeat(1, 2, 1), reduction="none")
        focal = (self.label_weights * (-losses).expm1().square() * losses).mean((1, 2))
        main = self.task.loss(output.logits.detach(), batch)
        return {
            name: Term(value * (main / value.detach().clamp(min=1e-12)), EXTRA_SHARE)
            for name, value in {"contrast": contrast, "decoding": focal}.items()
        }

    def configure_optimizers(self) -> Any:
        optimizer = super().configure_optimizers()
        steps = self.settings.halve_every * self.trainer.datamodule.steps_a_pass  # type: ignore[attr-defined]
        halving = torch.optim.lr_scheduler.StepLR(optimizer, steps, 0.5)
        return [optimizer], [{"scheduler": halving, "interval": "step"}]


def label_graphs(
    h: Tensor, shares: Tensor, mean: Block, candidates: np.ndarray, neighbours: int
) -> sp.csr_array:
    """The mean over a node and its senders, with a row and a column for each node and label."""
    nodes, labels = mean.targets.counts[0], shares.shape[2]
    count = min(neighbours, len(candidates) - 1)
    senders = np.empty((nodes, labels, count + 1), np.int64)
    senders[:, :, 0] = np.arange(nodes)[:, None]
    places = np.full(nodes, -1)
    places[candidates] = np.arange(len(candidates))
    size = max(1, SIMILARITIES_AT_ONCE // len(candidates))
    for label in range(labels):
        around = F.normalize(mean @ (shares[:, :, label, None] * h), dim=2)[0].cpu().numpy()
        opposite = -around[candidates].T
        for start in range(0, nodes, size):
            distances, own = around[start : start + size] @ opposite, places[start : start + size]
            distances[own >= 0, own[own >= 0]] = np.inf
            senders[start : start + size, label, 1:] = candidates[_smallest(distances, count)]
    columns = (senders * labels + np.arange(labels)[:, None]).ravel()
    values = np.full(len(columns), 1 / (count + 1), np.float32)
    starts = np.arange(nodes * labels + 1) * (count + 1)
    return sp.csr_array((values, columns, starts), (nodes * labels,) * 2)


def _smallest(values: np.ndarray, count: int) -> np.ndarray:
    """The places of each row's smallest values. Unless they tie, this beats `argpartition`."""
    within = values <= np.partition(values, count - 1, axis=1)[:, count - 1, None]
    rows, columns = np.divmod(np.flatnonzero(within), values.shape[1])
    is_clear = np.bincount(rows, minlength=len(values)) == count
    places = np.empty((len(values), count), np.int64)
    places[is_clear] = columns[is_clear[rows]].reshape(-1, count)
    places[~is_clear] = values[~is_clear].argpartition(count, axis=1)[:, :count]
    return places
