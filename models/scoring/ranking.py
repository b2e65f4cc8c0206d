"""Scores of a ranking: for each label, for each node, and of all cells together.

They equal scikit-learn's, ties included. Its functions take one label or node at a time, which
would cost a small graph a fifth of its training time or more.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import confusion_matrix_at_thresholds

CELLS_AT_ONCE = 2**17


class Ranking(NamedTuple):
    """Of the labels in `usable`, which have both a positive and a negative node."""

    usable: np.ndarray
    ap_and_auroc: np.ndarray  # usable labels × 2

    @property
    def mean_ap(self) -> float | None:
        return self.ap_and_auroc.mean(0)[0] if len(self.usable) else None

    @property
    def mean_auroc(self) -> float | None:
        return self.ap_and_auroc.mean(0)[1] if len(self.usable) else None


class NodeRanking(NamedTuple):
    """Label ranking average precision, and the ranking loss."""

    precision: float
    loss: float


UNDEFINED = Ranking(np.empty(0, int), np.empty((0, 2)))


def _of_rows(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Average precision and AUROC of each row. The rows are ranked end to end, in one call."""
    labels, nodes = scores.shape
    bits = (scores.astype(np.float32) + 0).view(np.int32).astype(np.int64)  # + 0 turns -0 into 0
    in_order = np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)
    end_to_end = in_order - (np.arange(labels)[:, None] << 32)
    _, false, _, true, _ = confusion_matrix_at_thresholds(truth.ravel(), end_to_end.ravel())

    label = (true + false - 1).astype(np.int64) // nodes
    gained_true, gained_false = np.diff(true, prepend=0), np.diff(false, prepend=0)
    positives = truth.sum(1)
    hits = true - (positives.cumsum() - positives)[label]
    precision = hits / (true + false - label * nodes)
    average_precision = np.bincount(label, gained_true * precision) / positives
    ordered_pairs = np.bincount(label, gained_false * (hits - gained_true / 2))
    return np.stack([average_precision, ordered_pairs / (positives * (nodes - positives))], 1)


def by_label(scores: np.ndarray, truth: np.ndarray, threads: int = 1) -> Ranking:
    """How well each label ranks the nodes. The arrays are nodes × labels, here and below."""
    scores, truth, nodes = scores.T, truth.T, len(truth)
    usable = np.flatnonzero(truth.any(1) & ~truth.all(1))
    if not len(usable):
        return UNDEFINED
    groups = np.array_split(usable, min(len(usable), 1 + len(usable) * nodes // CELLS_AT_ONCE))
    with ThreadPoolExecutor(threads) as pool:
        each = pool.map if min(threads, len(groups)) > 1 else map
        values = np.concatenate([*each(lambda g: _of_rows(scores[g], truth[g]), groups)])
    return Ranking(usable, values)


def pooled(scores: np.ndarray, truth: np.ndarray) -> Ranking:
    """How well all cells are ranked together, as if they were one label's."""
    true, false = np.sort(scores[truth]), np.sort(scores[~truth])
    if not (len(true) and len(false)):
        return UNDEFINED
    lower, not_higher = false.searchsorted(true), false.searchsorted(true, "right")
    hits = len(true) - true.searchsorted(true)
    precision = hits / (hits + len(false) - lower)
    auroc = (lower + not_higher).mean() / (2 * len(false))
    return Ranking(np.zeros(1, int), np.array([[precision.mean(), auroc]]))


def _of_nodes(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    rank = rankdata(-scores, "max", axis=1)
    among_true = rankdata(np.where(truth, -scores, np.inf), "max", axis=1)
    true = truth.sum(1)
    precision = (among_true / rank).sum(1, where=truth, dtype=float) / true.clip(1)
    pairs = true * (truth.shape[1] - true)
    loss = (rank - among_true).sum(1, where=truth, dtype=float) / pairs.clip(1)
    return np.stack([np.where(pairs, precision, 1), loss])


def by_node(scores: np.ndarray, truth: np.ndarray) -> NodeRanking:
    """How well each node ranks the labels. A tie counts as wrong."""
    rows = max(1, CELLS_AT_ONCE // truth.shape[1])
    parts = (slice(first, first + rows) for first in range(0, len(truth), rows))
    return NodeRanking(*np.hstack([_of_nodes(scores[p], truth[p]) for p in parts]).mean(1))
