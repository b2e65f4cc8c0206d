"""One seed's saved weights, applied to every node."""

import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bench.errors import BenchError
from bench.plan.experiments import Job
from bench.training.fit import build


@dataclass(frozen=True)
class Predictions:
    """A row for each node, but for `label_embeddings`, which has one for each label."""

    probabilities: np.ndarray
    decisions: np.ndarray
    node_embeddings: np.ndarray | None
    label_embeddings: np.ndarray | None


@torch.no_grad()
def infer(job: Job, seed: int, weights: Path) -> Predictions:
    with torch.random.fork_rng(devices=[]):  # the caller's random stream is theirs
        model, data = build(job, [seed])
    try:
        model.load_state_dict(torch.load(weights, map_location="cpu", weights_only=True))
    except (RuntimeError, EOFError, OSError, ValueError, pickle.UnpicklingError):
        raise BenchError(f"{weights} is damaged. Delete it, and predict trains again.") from None
    logits, hidden = model.eval()(data.batch("all"))
    z = dict(model.named_parameters()).get("label_embeddings")
    return Predictions(
        probabilities=model.task.probabilities(logits)[0].numpy(),
        decisions=model.task.decide(logits, model.threshold)[0].numpy(),
        node_embeddings=hidden[0].numpy() if isinstance(hidden, Tensor) else None,
        label_embeddings=None if z is None else z.detach()[0].numpy(),
    )
