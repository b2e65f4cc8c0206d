"""What cannot be taken on trust of a user's model: that it repeats, and that weights hold it."""

import io
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.datamodules.datamodule import GraphDataModule
from bench.models.base import NodeClassifier, Scored
from bench.models.packed.random import aside
from bench.models.plain import confirm
from bench.plan.estimates import LARGEST_COMPARED
from bench.plan.examination import fresh_model
from bench.plan.experiments import Job, data_module
from bench.plugins import describe_error
from bench.store.records import UNSAVED
from bench.training.fit import restored, score
from bench.training.history import History

LARGEST_REHEARSED = 2**30  # bytes of a step, which is taken on the CPU whatever the device
_PLAIN_VALUES = bool, int, float, str, list, tuple, dict, set, Tensor, np.ndarray
_confirmed: set[tuple[str, bool]] = set()


def rehearse(job: Job, shortcuts: bool) -> None:
    """Once for all of an experiment's seeds that this process trains."""
    traits, path = job.spec.traits, (job.experiment.identity, shortcuts)
    is_small = job.recipe.is_sampled or traits.step_bytes <= LARGEST_REHEARSED
    if job.spec.is_plain and is_small and path not in _confirmed:
        build = partial(fresh_model, job, data_module(job, [0]))
        confirm(build, shortcuts, against_plain=traits.plain_bytes <= LARGEST_COMPARED)
        _confirmed.add(path)


def why_not_selected(
    model: NodeClassifier, data: GraphDataModule, history: History, scored: Scored
) -> str | None:
    """How the model that was `scored` on validation nodes differs from the selected one."""
    curves = scored.curves
    if model.overrides("refined_logits"):  # the epoch was chosen without that
        model.is_choosing_epoch = True
        curves = score(model, data, "val", []).curves
        model.is_choosing_epoch = False
    faults = (history.disagreement(i, curves) for i, bad in enumerate(history.failed) if not bad)
    return next(filter(None, faults), None)


def why_unsaved(
    job: Job, model: NodeClassifier, weights: bytes, phase: str, logits: Tensor, shortcuts: bool
) -> str | None:
    """A warning, unless a new model with the first seed's `weights` gives its `logits`."""
    with aside():
        fresh, data = restored(job, model.seeds[0], io.BytesIO(weights), shortcuts)
        fault = "give other logits"
        try:
            again = score(fresh.to(model.device), data, phase, []).logits[0]
            if torch.allclose(again, logits, rtol=1e-3, atol=1e-4):
                return None
        except Exception as error:
            fault = f"give {describe_error(error)}"
    lost = ", ".join(sorted({name for name, _ in _attributes(model) - _attributes(fresh)}))
    return (
        f"{UNSAVED}, since in a new model they {fault}. They lack {lost or 'some of its state'}. "
        "Keep that in a buffer, with register_buffer"
    )


def _attributes(model: NodeClassifier) -> set[tuple[str, str]]:
    """The name and text of each value that the user's code keeps outside the state_dict."""
    ours = vars(NodeClassifier(1, 1)).keys()
    found = set()
    root: Any = model.module if hasattr(model, "factory") else model
    for place, layer in root.named_modules():
        transient = {name: layer._buffers[name] for name in layer._non_persistent_buffers_set}
        for name, value in (vars(layer) | transient).items():
            if name not in ours and isinstance(value, _PLAIN_VALUES) and "cached" not in name:
                found.add((f"{place}.{name}".lstrip("."), repr(value)))
    return found
