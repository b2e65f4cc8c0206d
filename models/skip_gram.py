"""Skip-gram with negative sampling, where a node and its labels form a sentence."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from bench.datamodules.batch import NodeBatch
from bench.models.packed.logistic import logistic_loss
from bench.models.packed.negatives import DeviceSampler, HostSampler, Noise
from bench.models.packed.random import Streams
from bench.models.settings import NodeLossSettings


class Pairs(NamedTuple):
    """The terms ℓ(centre, label) of a loss, with each one's share of the mean."""

    centres: np.ndarray
    labels: np.ndarray
    shares: np.ndarray
    shape: tuple[int, int]

    def summed(self) -> np.ndarray:
        """The shares as a matrix, centres × labels."""
        entries = self.shares, (self.centres, self.labels)
        return sp.coo_array(entries, self.shape).toarray()


def node_label_pairs(y: sp.csr_array, merged: bool = False) -> Pairs:
    """Each node with each of its labels. No two are the same, so none can be `merged`."""
    counts = np.diff(y.indptr)
    nodes = np.repeat(np.arange(len(counts)), counts)
    shares = 1 / (counts[nodes] * np.count_nonzero(counts))
    return Pairs(nodes, y.indices, shares.astype(np.float32), y.shape)


def label_label_pairs(y: sp.csr_array, merged: bool = False) -> Pairs:
    """Each label of a node with each of its other labels. Equal pairs may be `merged` into one."""
    counts = np.diff(y.indptr).astype(np.int64)
    node_shares = 1 / np.maximum(counts * (counts - 1) * np.count_nonzero(counts > 1), 1)
    if merged:  # by one product, since a node's pairs grow with the square of its labels
        together = sp.coo_array(y.T @ sp.diags_array(node_shares) @ y)
        centres, labels, shares = together.row, together.col, together.data
    else:
        owners = np.repeat(np.arange(len(counts)), counts)
        entries, labels = y[owners].nonzero()
        centres, shares = y.indices[entries], node_shares[owners[entries]]
    distinct = centres != labels
    shape = y.shape[1], y.shape[1]
    return Pairs(centres[distinct], labels[distinct], shares[distinct].astype(np.float32), shape)


PairMaker = Callable[[sp.csr_array, bool], Pairs]


def _noises(batch: NodeBatch) -> list[Noise]:
    return batch.whole.derived(Noise, lambda: [*map(Noise, batch.label_counts)])


class _Expected:
    """How much each score of a pack counts as a positive, and in `total` with K mean negatives."""

    def __init__(self, make_pairs: PairMaker, k: int, batch: NodeBatch) -> None:
        positive = np.stack([make_pairs(y, True).summed() for y in batch.labels])
        seeds = zip(_noises(batch), positive, strict=True)
        negative = np.stack([noise.expected(own) for noise, own in seeds])
        self.positive, self._total = batch.tensor(positive), batch.tensor(positive + k * negative)

    def total(self, random: Streams) -> Tensor:
        return self._total


class _Sampled:
    """The same, with K fresh negatives for every pair at every step."""

    def __init__(self, make_pairs: PairMaker, k: int, batch: NodeBatch) -> None:
        pairs, noises = [make_pairs(y, False) for y in batch.labels], _noises(batch)
        self.positive = batch.tensor(np.stack([own.summed() for own in pairs]))
        positives, row_starts, shares = [], [], []
        for seed, (own, noise) in enumerate(zip(pairs, noises, strict=True)):
            repeats = k if noise.exists else 0
            positives.append(own.labels.repeat(repeats))
            rows = own.centres.astype(np.int64) + seed * own.shape[0]
            row_starts.append((rows * own.shape[1]).repeat(repeats))
            shares.append(own.shares.repeat(repeats))
        self.sampler = (
            HostSampler(noises, positives)
            if Streams.draws_on_host(batch.device)
            else DeviceSampler(noises, positives, batch.device)
        )
        self.row_starts = batch.tensor(np.concatenate(row_starts))
        self.shares = batch.tensor(np.concatenate(shares))

    def total(self, random: Streams) -> Tensor:
        index = self.row_starts + self.sampler.draw(random)
        return self.positive.view(-1).scatter_add(0, index, self.shares).view_as(self.positive)


class SkipGram:
    """One skip-gram loss."""

    def __init__(self, pairs: PairMaker, settings: NodeLossSettings, random: Streams) -> None:
        self.pairs = pairs
        self.settings = settings
        self.random = random

    def loss(self, scores: Tensor, batch: NodeBatch) -> Tensor:
        """The loss of each seed, from the dot products, seeds × centres × labels."""
        if self.settings.negative_mode == "auto":  # under a user's Trainer; else planning decides
            self.settings = self.settings.with_negative_mode(np.diff(batch.labels[0].indptr))
        k, is_sampled = self.settings.negatives, self.settings.negative_mode == "sampled"
        kind = _Sampled if is_sampled else _Expected
        weights = batch.derived((self.pairs, k, kind), lambda: kind(self.pairs, k, batch))
        return logistic_loss(scores, weights.positive, weights.total(self.random))
