"""The two tasks. Each owns its loss, its decision rule and its scores."""

from collections.abc import Callable
from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch
from bench.errors import BenchError
from bench.models.packed.logistic import logistic_loss
from bench.models.packed.random import aside
from bench.models.scoring.answers import Answers
from bench.models.scoring.losses import LOSSES
from bench.models.settings import DecisionSettings, TrainSettings
from bench.plugins import describe_error, load_callable

# Thresholds tried on validation nodes: logits from -16 to 16 in steps of 1/16.
STEPS_A_UNIT, HALF_RANGE = 16, 256
VALUES_AT_ONCE = 2**22


def _count(index: Tensor, size: int, weights: Tensor | None = None) -> Tensor:
    """A histogram for each seed. Unlike `bincount`, it does not wait for a GPU."""
    weights = torch.ones_like(index) if weights is None else weights.to(index.dtype)
    return index.new_zeros(len(index), size).scatter_add_(1, index, weights)


def _label_counts(batch: NodeBatch) -> Tensor:
    """seeds × 1 × labels, over all training nodes and not a mini-batch's."""
    counts = batch.label_counts[:, None]
    return batch.whole.derived("label counts", lambda: batch.tensor(counts).long())


def _in_parts(values: Tensor) -> tuple[Tensor, ...]:
    """Some nodes at a time, since counting makes an int64 copy."""
    return values.split(max(1, VALUES_AT_ONCE // values.shape[2]), 1)


def _column_sums(flags: Tensor) -> Tensor:
    return reduce(torch.add, (part.sum(1) for part in _in_parts(flags)))


def _f1(hits: Tensor, predicted_and_true: Tensor) -> Tensor:
    return 2 * hits.double() / predicted_and_true.clamp(min=1)


def _thresholds_passed(logits: Tensor, y: Tensor) -> Tensor:
    """Histograms of how many a logit passes: of all logits, and of those of true labels."""
    steps = (logits.flatten(1) * STEPS_A_UNIT).ceil_().nan_to_num_()
    passed = steps.clamp_(-HALF_RANGE, HALF_RANGE + 1).add_(HALF_RANGE).long()
    return torch.stack(
        [_count(passed, 2 * HALF_RANGE + 2, weights) for weights in (None, y.flatten(1))]
    )


def best_threshold(logits: Tensor, y: Tensor) -> Tensor:
    """For each seed, the logit threshold with the best micro-F1; of equals, the nearest 0."""
    counts = reduce(torch.add, map(_thresholds_passed, _in_parts(logits), _in_parts(y)))
    predicted, hits = (counts.sum(2, keepdim=True) - counts.cumsum(2))[..., :-1]
    f1 = _f1(hits, predicted + counts[1].sum(1, keepdim=True))
    grid = torch.arange(-HALF_RANGE, HALF_RANGE + 1, device=logits.device) / STEPS_A_UNIT
    distance = grid.abs().where(f1 == f1.amax(1, keepdim=True), torch.inf)
    return grid[distance.argmin(1)]


def _own_loss(source: str, labels: int) -> Callable[[Tensor, Tensor], Tensor]:
    """A user's loss, tried on made-up values first."""
    function = load_callable(source)
    y = torch.eye(labels)[torch.arange(7) % labels]
    try:
        with aside(), torch.inference_mode(False):
            function = function() if isinstance(function, type) else function
            value = function(y.clone().requires_grad_() * 2, y)
    except Exception as error:
        raise BenchError(
            f"train.loss={source} failed when called as loss(logits, y), both of shape "
            f"{tuple(y.shape)}: {describe_error(error)}."
        ) from None
    if not isinstance(value, Tensor) or value.numel() != 1 or not value.requires_grad:
        raise BenchError(
            f"train.loss={source} must return one number, as a tensor computed from the logits. "
            "Take a mean over the nodes, and leave out .item() and .detach()."
        )
    if isinstance(function, nn.Module) and any(p.requires_grad for p in function.parameters()):
        raise BenchError(
            f"train.loss={source} has parameters, which nothing would train. Put them into your "
            "model, and the loss into its extra_losses."
        )
    return function


class _Task:
    multilabel: bool

    def __init__(self, train: TrainSettings, decision: DecisionSettings, labels: int) -> None:
        self.train, self.rule = train, decision.rule
        self._own = _own_loss(train.loss, labels) if train.has_own_loss else None
        self.has_trained = False  # whether any step has asked for the training loss

    def loss(self, logits: Tensor, batch: NodeBatch, weighted: bool = True) -> Tensor:
        """For each seed, the loss that `train` asks for; unless `weighted`, plain cross-entropy."""
        self.has_trained |= weighted
        usual = self.train.loss == "cross_entropy" and self.train.class_weight == "none"
        if not weighted or (usual and batch.masked is None):
            return self._cross_entropy(logits, batch, weighted)
        y = batch.y.to(logits.dtype)
        if batch.masked is not None:
            places = batch.tensor(batch.masked).unsqueeze(2)
            logits, y = logits.take_along_dim(places, 1), y.take_along_dim(places, 1)
        if isinstance(self._own, nn.Module):
            self._own.to(logits.device)
        if self._own is not None:
            return torch.stack([self._own(*seed).view(()) for seed in zip(logits, y, strict=True)])
        seeds = zip(logits, y, self._label_weights(batch), strict=True)
        return torch.stack([self._named_loss(*seed) for seed in seeds])

    def answers(self, logits: Tensor, batch: NodeBatch, threshold: Tensor) -> dict[int, Answers]:
        """By place in the pack, of each seed whose logits are finite."""
        rule = self.rule if self.multilabel else "argmax"
        seeds = zip(logits.detach().cpu(), batch.y.cpu(), threshold.tolist(), strict=True)
        return {
            place: Answers(own, y, rule, tuned)
            for place, (own, y, tuned) in enumerate(seeds)
            if own.isfinite().all()
        }

    def running_score(
        self, name: str, logits: Tensor, batch: NodeBatch, threshold: Tensor
    ) -> Tensor:
        """Any metric, for each seed. It is computed on the CPU, and so waits for a GPU."""
        scores = [torch.nan] * len(logits)
        for place, answers in self.answers(logits, batch, threshold).items():
            if (score := answers.score(name)) is None:
                raise BenchError(
                    f"{name} is undefined on these validation nodes, so it cannot choose the "
                    "epoch. Choose another train.select, or raise split.val."
                )
            scores[place] = score
        return torch.tensor(scores, dtype=torch.float64, device=logits.device)

    def _cross_entropy(self, logits: Tensor, batch: NodeBatch, weighted: bool) -> Tensor:
        """The usual case, for all seeds at once."""
        raise NotImplementedError

    def _label_weights(self, batch: NodeBatch) -> Tensor:
        """Of each label's positives, seeds × 1 × labels."""
        raise NotImplementedError

    def _named_loss(self, logits: Tensor, y: Tensor, weights: Tensor) -> Tensor:
        raise NotImplementedError


class SingleLabel(_Task):
    """A softmax over the classes; the largest logit wins."""

    multilabel = False

    @staticmethod
    def _classes(batch: NodeBatch) -> Tensor:
        return batch.derived("classes", lambda: batch.y.to(torch.uint8).argmax(2))

    def _cross_entropy(self, logits: Tensor, batch: NodeBatch, weighted: bool) -> Tensor:
        chosen = F.log_softmax(logits, 2).gather(2, self._classes(batch).unsqueeze(2))
        return chosen.flatten(1).sum(1) / -len(batch)

    def _label_weights(self, batch: NodeBatch) -> Tensor:
        counts = _label_counts(batch).clamp(min=1)
        return 1 / counts if self.train.class_weight == "balanced" else torch.ones_like(counts)

    def _named_loss(self, logits: Tensor, y: Tensor, weights: Tensor) -> Tensor:
        log_p = F.log_softmax(logits, 1).gather(1, y.argmax(1, keepdim=True))
        of_nodes = (y * weights).sum(1, keepdim=True)
        return (of_nodes * LOSSES[self.train.loss].positive(log_p)).sum() / of_nodes.sum()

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


class MultiLabel(_Task):
    """A sigmoid for each label, and a mean over nodes and labels; a logit must pass a threshold."""

    multilabel = True

    def _cross_entropy(self, logits: Tensor, batch: NodeBatch, weighted: bool) -> Tensor:
        pos_weight = self.train.pos_weight if weighted else 1.0

        def weights() -> tuple[Tensor, Tensor]:
            y, cells = batch.y, batch.y[0].numel()
            if pos_weight == 1:
                return y / cells, torch.full((1, 1), 1 / cells, device=y.device)
            positive = y * self._label_weights(batch) / cells
            return positive, positive + ~y / cells

        return logistic_loss(logits, *batch.derived(("cross-entropy", pos_weight), weights))

    def _label_weights(self, batch: NodeBatch) -> Tensor:
        counts = _label_counts(batch)
        if isinstance(self.train.pos_weight, str):
            return (len(batch.whole) - counts).clamp(min=1) / counts.clamp(min=1)
        return torch.full_like(counts, self.train.pos_weight, dtype=torch.float32)

    def _named_loss(self, logits: Tensor, y: Tensor, weights: Tensor) -> Tensor:
        loss = LOSSES[self.train.loss]
        positive, negative = (
            loss.positive(F.logsigmoid(logits)),
            loss.negative(F.logsigmoid(-logits)),
        )
        return (y * weights * positive + (1 - y) * negative).mean()

    def tune_threshold(self, logits: Tensor, batch: NodeBatch) -> Tensor:
        return best_threshold(logits, batch.y)

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def decide(self, logits: Tensor, threshold: Tensor) -> Tensor:
        return logits > (threshold[..., None, None] if self.rule == "tuned" else 0)

    def running_f1(self, logits: Tensor, batch: NodeBatch, threshold: Tensor) -> dict[str, Tensor]:
        """Micro and macro F1 of all seeds at once, cheap enough for every epoch."""
        predicted = self.decide(logits, threshold)
        hits = _column_sums(predicted & batch.y)
        both = _column_sums(predicted) + batch.derived("label sizes", lambda: _column_sums(batch.y))
        macro = _f1(hits, both).cumsum(1)[:, -1] / logits.shape[2]
        return {"micro_f1": _f1(hits.sum(1), both.sum(1)), "macro_f1": macro}
