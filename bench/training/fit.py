"""Training a pack under a Lightning `Trainer`."""

import inspect
import logging
import os
import pickle
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, TypeVar

import torch
from pytorch_lightning import Trainer

from bench.datamodules.datamodule import GraphDataModule
from bench.errors import BenchError
from bench.models.base import NodeClassifier, Scored
from bench.models.packed.random import aside, seed_globals
from bench.models.plain import NoShortcut
from bench.plan.experiments import Job, data_module, model_arguments
from bench.plan.packs import Rank
from bench.plugins import describe_error
from bench.training.history import History, Report
from bench.training.ranks import placement

Result = TypeVar("Result")


def quiet_lightning() -> None:
    """Its notices and tips are about choices that the suite has made on purpose."""
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
        warnings.filterwarnings("ignore", module=name)
    warnings.filterwarnings("ignore", message="Sparse (CSR|CSC|invariant)")


def build(
    job: Job, seeds: list[int], shortcuts: bool = False
) -> tuple[NodeClassifier, GraphDataModule]:
    data, kind = data_module(job, seeds), job.spec.load_class(shortcuts)
    seed_globals(seeds[0])  # for models that draw from those, which train one seed at a time
    return kind.for_data(data, **model_arguments(job.experiment)), data


def by_the_sound_path(job: Job, work: Callable[[bool, list[str]], Result]) -> Result:
    """`work(shortcuts, warnings)`, started again without them if they stop being possible."""
    try:
        return work(job.takes_shortcuts, [])
    except NoShortcut as reason:
        warning = f"took the plain path after all, since {reason}"
    return work(False, [warning])


def read_weights(weights: Path | BinaryIO) -> dict[str, torch.Tensor]:
    try:
        return dict(torch.load(weights, map_location="cpu", weights_only=True))
    except (RuntimeError, EOFError, OSError, TypeError, ValueError, pickle.UnpicklingError):
        raise BenchError(f"{weights} is damaged. Delete it, and predict trains again.") from None


def restored(
    job: Job, seed: int, weights: Path | BinaryIO, shortcuts: bool = False, portable: bool = False
) -> tuple[NodeClassifier, GraphDataModule]:
    """A model with one seed's saved weights, ready to predict.

    If `portable`, its state has all that another graph needs, whether or not the weights had.
    """
    model, data = build(job, [seed], shortcuts)
    built = set(model.state_dict())
    if portable and job.spec.is_built_in:
        model.before_training(data.batch("train"))
    made = {name: value for name, value in model.state_dict().items() if name not in built}
    model.load_state_dict(made | read_weights(weights))
    return model.eval(), data


def fit(
    model: NodeClassifier,
    data: GraphDataModule,
    device: torch.device,
    report: Report | None = None,
    rank: Rank | None = None,
    stop_at: int | None = None,
) -> History:
    """Train, and leave the model on `device` with each seed's selected weights.

    Our epochs follow one another in one Lightning epoch, which spares its work between epochs.
    With `stop_at`, the model is left as it was before that epoch's validation.
    """
    history = History(model.seeds, model.recipe, report, data.validates, data.steps_a_pass, stop_at)
    os.environ.pop("PL_GLOBAL_SEED", None)  # else a Trainer seeds every trial with that one
    interval = model.recipe.validation_interval
    trainer = Trainer(
        **placement(rank, device),
        max_epochs=1,
        val_check_interval=interval * data.steps_a_pass,
        limit_val_batches=None if data.validates else 0,
        callbacks=[history],
        inference_mode=False,
        barebones=True,
    )
    trainer.fit(model, datamodule=data)
    if data.validates and history.active.any() and history.epoch % interval and not stop_at:
        model.is_choosing_epoch = True
        trainer.validate(model, datamodule=data, verbose=False)
    if not stop_at:
        history.restore_best(model)
    model.to(device).eval()
    for buffer in model.buffers() if rank else ():  # each rank has its own running statistics
        torch.distributed.broadcast(buffer, 0)
    model.is_selected, model.is_choosing_epoch = True, False
    return history


@torch.no_grad()
def score(model: NodeClassifier, data: GraphDataModule, phase: str, notes: list[str]) -> Scored:
    """The scores of a fitted model's own step for `val` or `test`. Adds warnings to `notes`.

    The step is called without Lightning's hooks: the selected weights were taken inside those of
    a validation, and one that changes weights must not do so twice.
    """
    name = "validation_step" if phase == "val" else "test_step"
    batch, model.last_scored, curves = data.batch(phase).to(model.device), None, None
    try:
        step = getattr(model, name)
        with aside(model.seeds[0]):  # as in every validation
            curves = step(*(batch, 0)[: len(inspect.signature(step).parameters)])
    except Exception as error:  # such as for want of a logger
        if not model.overrides(name):
            raise
        notes.append(
            f"was scored by the suite's {name}, as its own failed: {describe_error(error)}"
        )
    if model.last_scored is None:  # a user's step that does without ours
        with aside(model.seeds[0]):
            NodeClassifier.test_step(model, batch)
    data.release(phase)
    assert model.last_scored is not None
    return model.last_scored._replace(curves=curves if isinstance(curves, dict) else {})
