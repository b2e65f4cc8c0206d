"""The two tasks. Each owns its loss, its decision rule and its scores."""

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.datamodules.batch import NodeBatch
from bench.models import metrics
from bench.models.packed.logistic import logistic_loss
from bench.models.settings import DecisionSettings, TrainSettings

# Thresholds tried on validation nodes: logits from -16 to 16 in steps of 1/16.
STEPS_A_UNIT, HALF_RANGE = 16, 256


def _count(index: Tensor, size: int, weights: Tensor | None = None) -> Tensor:
    """A histogram for each seed. Unlike `bincount`, it does not wait for a GPU."""
    weights = torch.ones_like(index) if weights is None else weights.to(index.dtype)
    return index.new_zeros(len(index), size).scatter_add_(1, index, weights)


def _f1(hits: Tensor, predicted_and_true: Tensor) -> Tensor:
    return 2 * hits.double() / predicted_and_true.clamp(min=1)


class SingleLabel:
    """Softmax cross-entropy; the largest logit wins."""

    multilabel = False

    @staticmethod
    def _classes(batch: NodeBatch) -> Tensor:
        return batch.derived("classes", lambda: batch.y.to(torch.uint8).argmax(2))

    def loss(self, logits: Tensor, batch: NodeBatch, weighted: bool = True) -> Tensor:
        chosen = F.log_softmax(logits, 2).gather(2, self._classes(batch).unsqueeze(2))
        return chosen.flatten(1).sum(1) / -len(batch)

    def tune_threshold(self, logits: Tensor, batch: NodeBatch) -> Tensor:
        return logits.new_zeros(len(logits))

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.softmax(-1)

    def decide(self, logits: Tensor, threshold: Tensor) -> Tensor:
        return F.one_hot(logits.argmax(-1), logits.shape[-1]).bool()

    def running_f1(self, logits: Tensor, batch: NodeBatch, threshold: Tensor) -> dict[str, Tensor]:
        """Micro and macro F1 of all seeds at once, cheap enough for every epoch."""
        true, predicted, size = self._classes(batch), logits.argmax(2), logits.shape[2]
        hits = _count(true, size, predicted == true)
        both = _count(predicted, size) + batch.derived("class sizes", lambda: _count(true, size))
        macro = _f1(hits, both).cumsum(1)[:, -1] / (both > 0).sum(1)
        return {"micro_f1": hits.sum(1).double() / len(batch), "macro_f1": macro}

    def evaluate(self, logits: Tensor, y: Tensor, threshold: Tensor) -> metrics.Evaluation:
        """Every metric of one seed."""
        return metrics.single_label(logits, y)


class MultiLabel:
    """Binary cross-entropy averaged over nodes and labels; a logit must pass a threshold."""

    multilabel = True

    def __init__(self, train: TrainSettings, decision: DecisionSettings) -> None:
        self.pos_weight = train.pos_weight
        self.rule = decision.rule

    def loss(self, logits: Tensor, batch: NodeBatch, weighted: bool = True) -> Tensor:
        pos_weight = self.pos_weight if weighted else 1.0

        def weights() -> tuple[Tensor, Tensor]:
            y, cells = batch.y, batch.y[0].numel()
            if pos_weight == 1:
                return y / cells, torch.full((1, 1), 1 / cells, device=y.device)
            count = y.sum(1, keepdim=True)
            balance = (len(batch) - count).clamp(min=1) / count.clamp(min=1)
            positive = y * (balance if isinstance(pos_weight, str) else pos_weight) / cells
            return positive, positive + ~y / cells

        return logistic_loss(logits, *batch.derived(("cross-entropy", pos_weight), weights))

    def tune_threshold(self, logits: Tensor, batch: NodeBatch) -> Tensor:
        """For each seed, the logit threshold with the best micro-F1; of equals, the nearest 0."""
        steps = (logits.flatten(1) * STEPS_A_UNIT).ceil_().nan_to_num_()
        passed = steps.clamp_(-HALF_RANGE, HALF_RANGE + 1).add_(HALF_RANGE).long()
        counts = torch.stack(
            [_count(passed, 2 * HALF_RANGE + 2, w) for w in (None, batch.y.flatten(1))]
        )
        predicted, hits = (counts.sum(2, keepdim=True) - counts.cumsum(2))[..., :-1]
        f1 = _f1(hits, predicted + counts[1].sum(1, keepdim=True))
        grid = torch.arange(-HALF_RANGE, HALF_RANGE + 1, device=logits.device) / STEPS_A_UNIT
        distance = grid.abs().where(f1 == f1.amax(1, keepdim=True), torch.inf)
        return grid[distance.argmin(1)]

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def decide(self, logits: Tensor, threshold: Tensor) -> Tensor:
        return logits > (threshold[..., None, None] if self.rule == "tuned" else 0)

    def running_f1(self, logits: Tensor, batch: NodeBatch, threshold: Tensor) -> dict[str, Tensor]:
        """Micro and macro F1 of all seeds at once, cheap enough for every epoch."""
        predicted = self.decide(logits, threshold)
        hits = (predicted & batch.y).sum(1)
        both = predicted.sum(1) + batch.derived("label sizes", lambda: batch.y.sum(1))
        macro = _f1(hits, both).cumsum(1)[:, -1] / logits.shape[2]
        return {"micro_f1": _f1(hits.sum(1), both.sum(1)), "macro_f1": macro}

    def evaluate(self, logits: Tensor, y: Tensor, threshold: Tensor) -> metrics.Evaluation:
        """Every metric of one seed."""
        return metrics.multi_label(logits, y, float(threshold), self.rule)
