"""One seed's answers beside the truth, and what the metrics of the catalog are computed from.

torchmetrics is given decisions, never logits: it would take logits that all lie in [0, 1] for
probabilities.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import Tensor
from torchmetrics.classification import MultilabelF1Score
from torchmetrics.functional.classification import multiclass_f1_score

from bench.models.metrics import METRICS
from bench.models.scoring import ranking

ROWS_AT_ONCE = 2**14
ALONE: Any = {"sync_on_compute": False, "compute_with_cache": False}  # one rank has all the nodes


class Counts(NamedTuple):
    """For each label: the nodes rightly given it, all that were given it, and all that have it."""

    hits: np.ndarray
    predicted: np.ndarray
    true: np.ndarray

    @classmethod
    def of(cls, decisions: np.ndarray, truth: np.ndarray) -> "Counts":
        return cls((decisions & truth).sum(0), decisions.sum(0), truth.sum(0))

    @property
    def pooled(self) -> "Counts":
        return Counts(*(counts.sum() for counts in self))

    @property
    def precision(self) -> Any:
        return self.hits / np.maximum(self.predicted, 1)

    @property
    def recall(self) -> Any:
        return self.hits / np.maximum(self.true, 1)

    @property
    def f1(self) -> Any:
        return 2 * self.hits / np.maximum(self.predicted + self.true, 1)


def top_k(logits: Tensor, y: Tensor) -> Tensor:
    """Each node's highest labels, as many as it truly has. Ties go to the earlier label."""
    order = logits.argsort(dim=1, descending=True, stable=True)
    return y.scatter(1, order, torch.arange(y.shape[1]) < y.sum(1, keepdim=True))


class Answers:
    """Finite logits and bool labels on the CPU, nodes × labels.

    Args:
        rule: the decision rule, which is `argmax` on single-label data.
        threshold: the logit that was tuned on validation nodes, if there were any.
    """

    def __init__(self, logits: Tensor, y: Tensor, rule: str, threshold: float | None = None):
        self.logits, self.y, self.rule, self.threshold = logits, y, rule, threshold
        self.truth, self.multilabel = y.numpy(), rule != "argmax"
        self._f1: dict[str, MultilabelF1Score] = {}

    @property
    def cross_entropy(self) -> float:
        loss = F.binary_cross_entropy_with_logits if self.multilabel else F.cross_entropy
        parts = zip(self.logits.split(ROWS_AT_ONCE), self.y.split(ROWS_AT_ONCE), strict=True)
        return sum(len(y) * loss(own.double(), y.double()).item() for own, y in parts) / len(self.y)

    def score(self, name: str) -> float | None:
        """A metric of the catalog, or None where it is undefined."""
        metric = METRICS[name]
        lacks_threshold = metric.needs_validation and self.threshold is None
        if lacks_threshold or metric.why_undefined(self.multilabel, self.y.shape[1]):
            return None
        return None if (value := metric.compute(self)) is None else float(value)

    @cached_property
    def scores(self) -> dict[str, float]:
        """Every metric that is defined."""
        return {name: value for name in METRICS if (value := self.score(name)) is not None}

    @property
    def labels_left_out(self) -> int:
        """Of the macro ranking metrics, for lack of a positive or a negative node."""
        return self.y.shape[1] - len(self.ranking_by_label.usable)

    def _decide(self, logits: Tensor, y: Tensor, rule: str) -> Tensor:
        if rule == "argmax":
            return logits.argmax(1, keepdim=True) == torch.arange(y.shape[1])
        if rule == "topk":
            return top_k(logits, y)
        return logits > ((self.threshold or 0) if rule == "tuned" else 0)

    @property
    def decisions(self) -> np.ndarray:
        return self._decide(self.logits, self.y, self.rule).numpy()

    @cached_property
    def counts(self) -> Counts:
        return Counts.of(self.decisions, self.truth)

    def f1(self, average: Any, rule: str | None = None) -> Any:
        logits, y, rule = self.logits, self.y, rule or self.rule
        if not self.multilabel:
            classes = logits.argmax(1), y.to(torch.uint8).argmax(1)
            return multiclass_f1_score(*classes, y.shape[1], average, validate_args=False)
        if rule not in self._f1:
            self._f1[rule] = MultilabelF1Score(y.shape[1], validate_args=False, **ALONE)
            for part in zip(logits.split(ROWS_AT_ONCE), y.split(ROWS_AT_ONCE), strict=True):
                self._f1[rule].update(self._decide(*part, rule), part[1])
        self._f1[rule].average = average  # it counts for each label, whatever the average
        return self._f1[rule].compute()

    def macro(self, values: np.ndarray, counts: Counts | None = None) -> float | None:
        """As in scikit-learn, a class counts only if it is true or predicted for some node."""
        counts = counts or self.counts
        counted = values if self.multilabel else values[counts.predicted + counts.true > 0]
        return counted.mean() if len(counted) else None

    @cached_property
    def exactly_right(self) -> np.ndarray:
        return (self.decisions == self.truth).all(1)

    @property
    def hamming_loss(self) -> float:
        """A node's class is one decision, and not one for each label."""
        return (self.decisions != self.truth if self.multilabel else ~self.exactly_right).mean()

    @cached_property
    def _beliefs(self) -> np.ndarray:
        """In the order of the probabilities. A softmax ignores a shift of one node's logits."""
        logits = self.logits if self.multilabel else self.logits.double().log_softmax(1).float()
        return logits.numpy()

    @cached_property
    def ranking_by_label(self) -> ranking.Ranking:
        # The other ranks wait for these scores, so their cores are free.
        threads = torch.get_num_threads() * (dist.get_world_size() if dist.is_initialized() else 1)
        return ranking.by_label(self._beliefs, self.truth, threads)

    @cached_property
    def ranking_by_node(self) -> ranking.NodeRanking:
        return ranking.by_node(self.logits.numpy(), self.truth)

    @cached_property
    def pooled_ranking(self) -> ranking.Ranking:
        return ranking.pooled(self._beliefs, self.truth)

    @property
    def binary_auroc(self) -> float | None:
        """Papers rank by the probability, which follows the logits' difference and not either."""
        return ranking.by_label(self.logits.diff().numpy(), self.truth[:, 1:]).mean_auroc
