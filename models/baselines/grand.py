"""An MLP on randomly propagated features, trained to agree with itself on every node."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from bench.datamodules.batch import NodeBatch
from bench.models.base import NodeClassifier, Output, Term
from bench.models.layers import (
    Block,
    Dropout,
    Linear,
    Normalization,
    ReluDropout,
    Streams,
    as_dense,
    gather_rows,
    plus_bias,
    receptive_field,
    transform,
)
from bench.models.settings import GRANDSettings

COLUMNS = 128  # propagated at a time, so that they stay in the cache


class GRAND(NodeClassifier):
    """Feng et al., "Graph Random Neural Networks for Semi-Supervised Learning on Graphs", 2020.

    Each of S samples zeroes the features of some nodes, and p_s = MLP(mean_{k=0..K} P^k X_s).
    The loss is the mean cross-entropy of the samples, plus λ times their mean squared distance,
    over all nodes, from their own sharpened mean.

    Departures: weights start as in any `Linear`, and patience watches one score, where the
    authors watch both loss and accuracy. On multi-label data each label is sharpened by itself,
    and the distance is a mean over labels. A mini-batch takes the distance on its own nodes and
    as many others.
    """

    Settings = GRANDSettings
    settings: GRANDSettings

    def build(self) -> None:
        settings, seeds = self.settings, len(self.seeds)
        self.hidden_channels = settings.hidden
        weights, masks = Streams(self.seeds, "weights"), Streams(self.seeds, "dropout")
        self.first = Linear(self.in_channels, settings.hidden, weights)
        self.last = Linear(settings.hidden, self.out_channels, weights)
        if settings.batch_norm:
            self.input_norm = Normalization("batch", seeds, self.in_channels)
            self.hidden_norm = Normalization("batch", seeds, settings.hidden)
        self.node_dropout = Dropout(settings.node_dropout, masks)
        self.input_dropout = Dropout(settings.input_dropout, masks)
        self.dropout = Dropout(settings.dropout, masks)
        self.relu_dropout = ReluDropout(settings.dropout, masks)
        self.unlabelled = Streams(self.seeds, "unlabelled nodes")

    def forward(self, batch: NodeBatch) -> Output:
        if not self.training:
            return self._sampler(batch)()
        if batch.is_everything:
            wider, rows = batch.other_nodes(), batch.index
        else:
            (own,), (random,) = batch.nodes, self.unlabelled.generators
            drawn = np.setdiff1d(random.integers(batch.inputs.num_nodes, size=len(own)), own)
            wider = batch.other_nodes(np.concatenate([own, drawn]))
            rows = torch.arange(len(own), device=batch.device)[None]
        sample = self._sampler(wider)
        logits, hidden = zip(*(sample() for _ in range(self.settings.samples)), strict=True)
        scored = [gather_rows(of_all, rows) for of_all in logits]
        return Output(scored[0], gather_rows(hidden[0], rows)).carrying(own=scored, all=logits)

    def fit_loss(self, output: Output, batch: NodeBatch) -> Tensor:
        losses = [self.task.loss(logits, batch) for logits in output.carried["own"]]
        return sum(losses[1:], losses[0]) / len(losses)

    def extra_losses(self, output: Output, batch: NodeBatch) -> dict[str, Term]:
        # Seed by seed, since exponentials round by a value's place in its tensor.
        seeds = zip(*output.carried["all"], strict=True)
        distance = torch.stack([self._inconsistency(torch.stack(samples)) for samples in seeds])
        return {"consistency": Term(distance, self.settings.lambda_consistency)}

    def _inconsistency(self, logits: Tensor) -> Tensor:
        """Of one seed's samples × nodes × labels."""
        p = self.task.probabilities(logits)
        mean = p.detach().mean(0)
        odds = mean.logit() if self.task.multilabel else mean.log()
        squares = (p - self.task.probabilities(odds / self.settings.temperature)).square()
        return squares.mean() if self.task.multilabel else squares.sum(2).mean()

    def _sampler(self, batch: NodeBatch) -> Callable[[], Output]:
        """A function that draws one sample for the batch's nodes."""
        settings = self.settings
        x, blocks = receptive_field(batch, settings.steps)
        reached, share = blocks[0].sources, (1 - settings.node_dropout) / (settings.steps + 1)
        ones = torch.ones(len(self.seeds), max(reached.counts), 1, device=batch.device)

        def propagated(h: Tensor) -> Tensor:
            kept = self.node_dropout(ones, reached) * share
            parts = [_sum_of_powers(part * kept, blocks) for part in h.split(COLUMNS, dim=2)]
            return torch.cat(parts, dim=2) if len(parts) > 1 else parts[0]

        if not (settings.batch_norm or (self.training and settings.input_dropout)):
            # Nothing then stands between P and W, and X W is far narrower than X.
            narrow = transform(x, self.first.weight, reached)
            return lambda: self._finish(plus_bias(propagated(narrow), self.first.bias))

        def features() -> Tensor:
            dense = batch.derived((GRAND, settings.steps), lambda: as_dense(x))
            return propagated(dense)

        def sample() -> Output:
            key = GRAND, settings.steps, share
            h = features() if self.training else batch.derived(key, features)
            h = self.input_norm(h) if settings.batch_norm else h
            return self._finish(self.first(self.input_dropout(h)))

        return sample

    def _finish(self, h: Tensor) -> Output:
        if not self.settings.batch_norm:
            h, hidden = self.relu_dropout(h)
            return Output(self.last(h), hidden)
        hidden = h.relu()
        return Output(self.last(self.dropout(self.hidden_norm(hidden))), hidden)


def _sum_of_powers(h: Tensor, blocks: list[Block]) -> Tensor:
    """Σ_k P^k H for the last block's targets, by Horner's rule."""
    total = h
    for block in blocks:
        total = (block @ total).add_(block.targets.select(h))
    return total
