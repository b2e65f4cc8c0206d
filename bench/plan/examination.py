"""What planning learns of a user's code by building its model, which is when torch is loaded."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.datamodules.noise import noisy_training
from bench.datamodules.splits import make_split
from bench.errors import BenchError
from bench.models.spec import NO_FEATURES, ModelSpec
from bench.plan.experiments import Job, data_module, model_arguments
from bench.plugins import describe_error
from bench.plugins.digest import read_sources
from bench.plugins.loading import running_users_code, with_loaded

if TYPE_CHECKING:
    from bench.datamodules.datamodule import GraphDataModule


@contextmanager
def built_for_planning(job: Job) -> Iterator[tuple[Any, "GraphDataModule", set[Path]]]:
    """A job's model in this process, its data module, and the user's files that it loads."""
    from bench.models.packed.random import aside

    data = data_module(job, [0])
    with aside(), running_users_code() as loaded:
        try:
            model = job.spec.load_class().for_data(data, **model_arguments(job.experiment))
        except BenchError:
            raise
        except Exception as error:
            reason = describe_error(error)
            raise BenchError(f"{job.spec.name} could not be built: {reason}.") from None
        yield model, data, loaded


def examined(job: Job) -> ModelSpec:
    """The job's model, once it is known to build: what would fail in every worker fails here."""
    spec = job.spec
    noisy_training(job.graph, make_split(job.graph, job.split_rule, 0).train, job.noise, 0)
    if spec.is_built_in and not job.own_loss:
        return spec
    from bench.models.plain import NoShortcut, Rehearsal

    with built_for_planning(job) as (model, data, loaded):
        if job.split_rule.val == 0:
            _refuse_validation_hooks(spec.name, model)
        if spec.is_plain:
            spec = replace(spec, given_labels=model.reads_labels)
        if spec.is_plain and job.recipe.shortcuts and not job.recipe.is_sampled:
            try:
                spec = replace(spec, shortcuts=Rehearsal(model, data.inputs).shortcuts())
            except NoShortcut as reason:
                spec = replace(spec, why_plain=str(reason))
    return spec.including(read_sources(with_loaded(loaded)))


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
    from bench.models.plain import why_tied_to_its_nodes

    with built_for_planning(job) as (model, data, _):
        return why_tied_to_its_nodes(model, data)


def why_unfit(job: Job) -> str | None:
    """The reason why a job's model cannot take its split or its mini-batches, if any."""
    if job.split_rule.inductive and (reason := why_transductive(job)):
        return f"the split is inductive, but {reason}"
    if job.spec.is_plain and job.recipe.is_sampled:
        from bench.models.plain import NotLocal

        with built_for_planning(job) as (model, data, _):
            try:
                model.hops(data.inputs)
            except NotLocal as reason:
                return f"it cannot train in mini-batches, since {reason}"
    return None
