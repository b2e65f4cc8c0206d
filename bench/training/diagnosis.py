"""Warnings for a trial whose score may not mean what it seems to."""

import numpy as np
import torch

from bench.datamodules.batch import NodeBatch
from bench.models.base import NodeClassifier, Scored
from bench.models.metrics import METRICS
from bench.models.packed.neighbours import samplers_of
from bench.models.plain import ModuleClassifier
from bench.store.records import Curve

NO_LABEL = "predicted no label at all; try decision.rule=tuned or train.pos_weight=balanced"
NO_HELP = "did not improve on validation nodes by training; check train.lr and data.features"
FLAT = 1e-3  # a relative change of the validation loss that is no change
LEAST_MOVE = 1e-4  # of a weight; a step of Adam moves it by about the learning rate at most


def setup_warnings(model: NodeClassifier) -> list[str]:
    """Those that hold for every seed."""
    found = []
    for hook in ("on_test_start", "on_test_epoch_start", "on_test_batch_start"):
        if model.overrides(hook):
            found.append(f"has {hook}, which `run` does not call; do that work in test_step")
    return found + unused_settings(model)


def sampling_warnings(model: NodeClassifier, training: NodeBatch) -> list[str]:
    found = []
    if model.recipe.fanout and not samplers_of(training.inputs):
        found.append("drew no neighbours, so train.fanout did nothing; receptive_field draws them")
    if (
        model.recipe.is_sampled
        and isinstance(model, ModuleClassifier)
        and model.looks_further(training)
    ):
        found.append(
            "looks further along the edges than a trial of it showed, so its mini-batches and "
            "chunks are not exact; leave train.batch_size and train.fanout out"
        )
    return found


def unused_settings(model: NodeClassifier) -> list[str]:
    found = []
    unused = {} if model.task.has_trained else model.recipe.changed()
    for name in ("loss", "label_masking", "pos_weight", "class_weight"):
        if unused.get(name):
            found.append(f"has a training_step without self.task.loss, which train.{name} needs")
    return found


def training_helped(curves: dict[str, Curve], selected_epoch: int, lr: float) -> bool:
    """Judged against the first epoch. If that was not validated, only a flat curve shows it."""
    loss = curves.get("val/loss")
    if loss is None or len(loss.epochs) < 2 or selected_epoch not in loss.epochs:
        return lr * selected_epoch > LEAST_MOVE
    if loss.epochs[0] > 1:
        return bool(np.ptp(loss.values) > FLAT * loss.values[0])
    selected = loss.epochs.index(selected_epoch)
    scores = ((metric.sign, curves.get(f"val/{name}")) for name, metric in METRICS.items())
    fell = loss.values[selected] < (1 - FLAT) * loss.values[0]
    return fell or any(c and sign * (c.values[selected] - c.values[0]) > 0 for sign, c in scores)


def frequency_warnings(model: NodeClassifier, batch: NodeBatch, scored: Scored) -> dict[int, str]:
    """For the seeds that label frequencies alone would match on the validation `batch`."""
    recipe, task = model.recipe, model.task
    for_rare_labels = recipe.changed().keys() & {"pos_weight", "class_weight"}
    metric = "macro_f1" if for_rare_labels or recipe.select.startswith("macro") else "micro_f1"
    shares = np.stack([(y.sum(axis=0) + 0.5) / (y.shape[0] + 1) for y in batch.train_labels])
    logits = torch.from_numpy(shares).float().logit().unsqueeze(1).expand(-1, len(batch), -1)
    floor = task.running_f1(logits, batch, task.tune_threshold(logits, batch))[metric]
    warning = f"did no better on validation nodes than label frequencies would, by {metric}"
    return {
        seed: warning
        for seed, evaluation in scored.evaluations.items()
        if evaluation.scores[metric] <= floor[seed] + 1e-6
    }
