"""Predicting with models that are trained on the graph, now or by an earlier command."""

import logging
from collections.abc import Sequence
from pathlib import Path

from bench.datamodules.untrained import warn_of_untrained_labels
from bench.errors import BenchError
from bench.execute.resources import Resources
from bench.plan.examination import why_transductive
from bench.plan.experiments import Job, data_module
from bench.plan.packs import seeds_named
from bench.plan.request import Plan, Request
from bench.prediction.choice import Chooser
from bench.prediction.export import parts_of
from bench.prediction.outputs import Outputs
from bench.prediction.saved import write_model
from bench.report.tables import table_paths
from bench.runner import open_folder

log = logging.getLogger(__name__)


def predict_by_training(
    request: Request,
    seeds: Sequence[int],
    outputs: Outputs,
    results: str | Path | None,
    resources: Resources,
) -> None:
    if len(request.sources) != 1:
        raise BenchError("predict takes one dataset (--datasets).")
    folder, inputs = open_folder(results, request.config), request.inputs
    with inputs.reading():
        plan = request.plan(folder.read(set_aside_damaged=True))
        jobs = _candidates(plan, outputs)
    graph = jobs[0].graph
    outputs.check(request.sources[0].text, graph.num_nodes, graph.num_labels)
    inputs.protect(outputs.paths)
    inputs.protect(table_paths(folder.path), "Choose another --results")
    if len(seeds) > 1 and any(job.noise.changed() for job in jobs):
        log.info("Using seed %d alone: each seed has other noise.", seeds[0])
        seeds = seeds[:1]
    warn_of_untrained_labels(graph, jobs[0].split_rule, seeds)

    job, weights = Chooser(folder, resources, plan.searches).choose(jobs, seeds)
    seeds = list(weights)

    from bench.prediction.inference import infer  # these import torch
    from bench.prediction.saving import model_to_keep

    with inputs.reading():  # a model may open files of its own
        found = infer(job, weights)
        kept = model_to_keep(job, weights, found) if outputs.model else None
    late = folder.read().late_files
    for path in (path for own in (job, *jobs) for path in late.get(own.experiment.identity, ())):
        inputs.add(path)
    inputs.protect(outputs.paths)
    if len(seeds) > 1 and (outputs.node_embeddings or outputs.label_embeddings):
        log.info("The embeddings are those of seed %d: each has a space of its own.", seeds[0])
    parts = parts_of(job.graph, data_module(job, seeds[:1]).shown_split)
    outputs.write_tables(job.spec.name, job.graph, parts, job.graph.label_names, found)
    if kept and outputs.model:
        write_model(kept, outputs.model)
        log.info("Saved %s, %s, as %s.", job.spec.name, seeds_named(seeds), outputs.model)


def _candidates(plan: Plan, outputs: Outputs) -> list[Job]:
    """The jobs that can give what is asked for. The plan has reported those that declined."""
    if not plan.jobs:
        raise BenchError(f"Nothing to predict with: {plan.omissions[0].reason}")
    models = {(job.spec.source, job.spec.revision) for job in plan.jobs}
    if len(models) < len(plan.jobs) and not plan.searches:
        raise BenchError("predict takes one value for each setting, not a grid. Choose with --set.")
    unfit = [(job, _why_unfit(job, outputs)) for job in plan.jobs]
    reasons = [reason for _, reason in unfit if reason]
    if len(reasons) == len(unfit):
        raise BenchError(f"{'. '.join(reasons)}.")
    for reason in reasons:
        log.warning("Left out of the choice: %s.", reason)
    return [job for job, reason in unfit if not reason]


def _why_unfit(job: Job, outputs: Outputs) -> str | None:
    if outputs.model and (reason := why_transductive(job)):
        return (
            f"{job.spec.name} could label no other graph: {reason}. Save a model that can, "
            "such as fusion"
        )
    return outputs.why_unmet_by(job.spec)
