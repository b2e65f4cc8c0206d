"""What planning learns of a user's code by running it on its graph, which is when torch loads."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.datamodules.noise import noisy_training
from bench.datamodules.splits import make_split
from bench.errors import BenchError
from bench.host import free_memory, is_out_of_memory, memory_capped
from bench.models.spec import NO_FEATURES, ModelSpec, Traits
from bench.plan.experiments import Job, data_module, model_arguments
from bench.plugins import describe_error, forget, running_users_code

if TYPE_CHECKING:
    from bench.datamodules.datamodule import GraphDataModule

SEED = 987_654_321  # that no module would seed itself with
_CALLS = (
    "It is called as module(x, edge_index) or module(data), and any further losses as "
    "extra_losses(logits, y_train, train_mask)."
)


class Declined(BenchError):
    """The model cannot take this graph, split or batch. The message says why."""


def fresh_model(job: Job, data: "GraphDataModule", shortcuts: bool = False) -> Any:
    data.release("train")  # with whatever an earlier model has done to its tensors
    return job.spec.load_class(shortcuts).for_data(data, **model_arguments(job.experiment))


@contextmanager
def _explaining(job: Job) -> Iterator[None]:
    from bench.models.plain import NotLocal

    try:
        yield
    except NotLocal as reason:
        raise Declined(f"it cannot train in mini-batches, since {reason}") from None
    except BenchError:
        raise
    except Exception as error:
        fault = f"{job} failed when it was tried: {describe_error(error)}."
        is_call = job.spec.is_plain and isinstance(error, TypeError | AttributeError)
        raise BenchError(f"{fault} {_CALLS}" if is_call else fault) from None


def examined(job: Job, if_shortcuts_pay: bool = True) -> ModelSpec:
    """The job's model with its traits and files. What would fail in every worker fails here."""
    noisy_training(job.graph, make_split(job.graph, job.split_rule, 0).train, job.noise, 0)
    if job.split_rule.inductive and (reason := why_transductive(job)):
        raise Declined(f"the split is inductive, but {reason}")
    if job.spec.is_built_in and not job.own_loss:
        return job.spec
    from bench.models.packed.random import aside, seed_globals

    free = free_memory()
    if isinstance(job.spec.target, str):
        forget(job.spec.target)
    with aside(), running_users_code() as reading:
        job.spec.load_class()  # a seed that is set on import does no harm
        seed_globals(SEED)
        try:
            with _explaining(job), memory_capped(free / 2):
                traits = _traits(job, if_shortcuts_pay)
        except BenchError as error:
            if not is_out_of_memory(error):
                raise
            traits = Traits(step_bytes=free / 2, why_plain="it was too large to try")
        spec = replace(job.spec.including(reading.sources()), traits=traits)
        refuse_own_seeding(spec, SEED)
    return spec


def _traits(job: Job, if_shortcuts_pay: bool) -> Traits:
    from bench.models.plain import examine

    data, spec = data_module(job, [0]), job.spec
    if spec.is_plain:
        why_plain = "" if job.recipe.shortcuts else "train.shortcuts is false"
        if job.recipe.is_sampled:
            why_plain = "each mini-batch is another graph"
        unknown = replace(job, spec=replace(spec, traits=Traits()))
        return examine(partial(fresh_model, unknown, data), why_plain, if_shortcuts_pay)
    model = fresh_model(job, data)
    if job.split_rule.val == 0:
        _refuse_validation_hooks(spec.name, model)
    return spec.traits._replace(reads_labels=model.reads_labels or _reads_labels(model, data))


def _reads_labels(model: Any, data: "GraphDataModule") -> bool:
    """Whether hiding training labels moves the logits of a subclass that has its own `forward`."""
    from bench.models.packed.random import aside

    if type(model).forward.__module__.startswith("bench.models."):
        return False
    batch, model.is_choosing_epoch, found = data.first_batch(), True, []
    with suppress(Exception):  # training will say what is wrong
        model.eval()(batch)  # which runs `before_training`
        for hidden in np.array_split(np.arange(len(batch)), 2):
            with aside():
                found.append(model(batch.masking(hidden[None])).logits.detach())
        return not found[0].allclose(found[1], equal_nan=True)
    return False


def refuse_own_seeding(spec: ModelSpec, seed: int) -> None:
    """If the model has seeded a global generator since it was given this seed."""
    from bench.models.packed.random import were_reseeded

    surely, perhaps = were_reseeded(seed)
    lines = [
        f"{file}, line {number}"
        for file, text in (spec.sources | spec.more_sources).items()
        for number, line in enumerate(text.splitlines(), 1)
        if re.search(rb"^[^#]*seed(_everything|_all)?\(", line)
    ]
    if surely or (perhaps and lines):
        raise BenchError(
            f"{spec.name} seeds torch, NumPy or `random` itself, so its seeds would be one and the "
            f"same run. Delete that call ({'; '.join(lines) or 'such as torch.manual_seed'}). The "
            "suite seeds each trial."
        )


def _refuse_validation_hooks(name: str, model: Any) -> None:
    """A user's model may do part of its fitting while it validates."""
    hooks = [
        hook
        for hook in dir(type(model))
        if hook.startswith(("validation_step", "on_validation_")) and model.overrides(hook)
    ]
    if hooks:
        raise BenchError(
            f"{name} has its own {' and '.join(hooks)}, and split.val=0 leaves no validation "
            "nodes for that. Take it out of the model, or raise split.val."
        )


def why_transductive(job: Job) -> str | None:
    """The reason why a job's model cannot score nodes that it was not trained with, if any."""
    spec, settings = job.spec, job.experiment.settings
    if reason := spec.transductive(settings["model"]):
        return reason
    declared = None if spec.is_built_in else spec.load_class().inductive
    if declared is not None:
        return None if declared else "its class sets inductive = False"
    is_featureless = job.graph.features is None or settings["data"]["features"] == "none"
    if spec.needs_features and is_featureless:
        return NO_FEATURES
    if spec.is_built_in:
        return None
    from bench.models.packed.random import aside
    from bench.models.plain import why_tied_to_its_nodes

    data = data_module(job.with_settings("split", inductive=False), [0])
    with aside(), running_users_code(), _explaining(job):
        return why_tied_to_its_nodes(fresh_model(job, data, job.takes_shortcuts), data)
