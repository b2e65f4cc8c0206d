"""Trained weights, of one seed or the mean of several, applied to every node."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bench.datamodules.batch import NodeBatch
from bench.models.base import NodeClassifier, Output
from bench.models.packed.random import aside
from bench.plan.experiments import Job
from bench.plugins import running_users_code
from bench.training.fit import by_the_sound_path, restored

Members = Iterable[tuple[NodeClassifier, NodeBatch]]  # a seed at a time, to spare memory


@dataclass(frozen=True)
class Predictions:
    """A row for each node, but for `label_embeddings`, which has one for each label.

    Attributes:
        threshold: the logit that a label must pass under `decision.rule=tuned`.
        node_embeddings, label_embeddings: the first seed's, as each seed has a space of its own.
    """

    probabilities: np.ndarray
    decisions: np.ndarray
    threshold: float
    node_embeddings: np.ndarray | None
    label_embeddings: np.ndarray | None


def _averaged(members: Members) -> tuple[NodeClassifier, NodeBatch, Output]:
    """The first member, and its output with the logits of the mean of all probabilities."""
    others = iter(members)
    model, batch = next(others)
    logits, hidden = model(batch)
    total, count = None, 1
    for other, its_batch in others:
        total = model.task.probabilities(logits) if total is None else total
        total += model.task.probabilities(other(its_batch).logits)
        count += 1
    if total is not None:
        logits = (total / count).logit() if model.task.multilabel else (total / count).log()
    return model, batch, Output(logits, hidden)


@torch.no_grad()
def predictions(members: Members, threshold: float | None = None) -> Predictions:
    """Without a `threshold`, the first member's own is used."""
    model, _, (logits, hidden) = _averaged(members)
    passed = model.threshold if threshold is None else torch.tensor([threshold])
    z = dict(model.named_parameters()).get("label_embeddings")
    return Predictions(
        probabilities=model.task.probabilities(logits)[0].numpy(),
        decisions=model.task.decide(logits, passed)[0].numpy(),
        threshold=passed.item(),
        node_embeddings=hidden[0].numpy() if isinstance(hidden, Tensor) else None,
        label_embeddings=None if z is None else z.detach()[0].numpy(),
    )


@torch.no_grad()
def infer(job: Job, weights: Mapping[int, Path]) -> Predictions:
    """For the graph that was trained on, from the stored weights of seeds that share a split."""

    def apply(shortcuts: bool, _: list[str]) -> Predictions:
        def members(phase: str) -> Iterator[tuple[NodeClassifier, NodeBatch]]:
            for seed, path in weights.items():
                model, data = restored(job, seed, path, shortcuts)
                yield model, data.batch(phase)

        threshold = None
        if len(weights) > 1 and job.experiment.settings["decision"]["rule"] == "tuned":
            # A mean is less extreme than its terms, so none of their thresholds suits it.
            model, batch, output = _averaged(members("val"))
            threshold = model.task.tune_threshold(output.logits, batch).item()
        return predictions(members("all"), threshold)

    with aside(), running_users_code():
        return by_the_sound_path(job, apply)
