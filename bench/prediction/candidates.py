"""What `predict` tries: the models, and the folds that they are tried on."""

import logging
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from bench.datamodules.splits import make_split, warn_of_untrained_labels
from bench.errors import BenchError
from bench.models.catalog import MODELS
from bench.plan.config import Layer
from bench.plan.estimates import estimate
from bench.plan.examination import why_transductive
from bench.plan.experiments import Job
from bench.plan.packs import seeds_named
from bench.plan.request import Request
from bench.prediction.outputs import Outputs
from bench.store.folder import Contents
from bench.store.records import Search
from bench.tuning.search import searching

log = logging.getLogger(__name__)
PORTFOLIO = "fusion", "trees", "sage", "ml-gcn"  # on a large graph, the last are left out first
ORIGIN = "predict's own settings"
_BY_LOSS = Layer({"train": {"select": "loss", "validate_every": 5}}, ORIGIN, (), PORTFOLIO[2:])
_FOR_ANY_GRAPH = Layer({"model": {"label_hops": 0, "eigenvectors": 0}}, ORIGIN, (), ("trees",))
MOST_WORK = 3e12  # of all folds, in multiply-adds
FOLDS, FOLDS_IF_LARGE, LARGE = 5, 3, 100_000  # nodes
VAL, MOST_VAL = 0.15, 10_000


@dataclass(frozen=True)
class Candidates:
    """`folds` are the seeds of each split. A portfolio is blended; of others, the best is taken."""

    jobs: list[Job]
    folds: list[list[int]]
    searches: list[Search]
    is_portfolio: bool


def candidates(
    request: Request, is_portfolio: bool, seeds: range, outputs: Outputs, stored: Contents
) -> Candidates:
    if is_portfolio:
        request = replace(request, specs=[MODELS[name] for name in PORTFOLIO])
        request = _with_defaults(request, _BY_LOSS, *[_FOR_ANY_GRAPH] * bool(outputs.model))
    plan = (searching(request) if request.config.space else _cross_fitting(request)).plan(stored)
    if not (jobs := plan.jobs):
        raise BenchError(f"Nothing to predict with: {plan.omissions[0].reason}")
    if (
        len({(job.spec.source, job.spec.revision) for job in jobs}) < len(jobs)
        and not plan.searches
    ):
        raise BenchError("predict takes one value for each setting, not a grid. Choose with --set.")
    if len({(job.experiment.fingerprint, job.split_rule, job.noise) for job in jobs}) > 1:
        raise BenchError("These models read or split the graph differently. Name one of them.")
    reasons = [_why_unfit(job, outputs) for job in jobs]
    if all(reasons):
        raise BenchError(f"{'. '.join(filter(None, reasons))}.")
    for reason in () if is_portfolio else filter(None, reasons):
        log.warning("Left out of the choice: %s.", reason)
    jobs = [job for job, reason in zip(jobs, reasons, strict=True) if not reason]
    folds = _folds(jobs[0], seeds)
    if is_portfolio:
        jobs = _affordable(jobs, len(folds), is_saved=bool(outputs.model))
    return Candidates(jobs, folds, plan.searches, is_portfolio)


def _with_defaults(request: Request, *layers: Layer) -> Request:
    """Above the shipped settings, and below the user's."""
    given = request.config.layers
    shipped = tuple(takewhile(lambda layer: layer.is_shipped or layer.origin == ORIGIN, given))
    config = replace(request.config, layers=(*shipped, *layers, *given[len(shipped) :]))
    return replace(request, config=config)


def _cross_fitting(request: Request) -> Request:
    """Unless the graph or the user gives a split. Noise is drawn anew for each fold."""
    if "folds" in request.changes.get("split", {}):
        return _with_defaults(request, Layer({"split": {"kind": "kfold", "val": VAL}}, ORIGIN))
    source, spec = request.sources[0], request.checked_specs()[0]
    graph = request.graph(source, request.recipes(source, spec)[0])
    recipe = request.recipes(source.having(graph), spec)[0]
    is_given = recipe.split.keys() - {"stratify", "inductive", "whole_graphs"}
    if is_given or graph.default_split.kind == "published" or recipe.noise.changed():
        return request
    units = np.flatnonzero(graph.labelled)
    if graph.default_split.updated(recipe.split).whole_graphs and graph.graph_of is not None:
        units = np.unique(graph.graph_of[units])
    folds = FOLDS_IF_LARGE if graph.num_nodes > LARGE else min(FOLDS, max(len(units), 2))
    val = VAL if VAL * len(units) < MOST_VAL else MOST_VAL
    split = {"kind": "kfold", "folds": folds, "val": val}
    return _with_defaults(request, Layer({"split": split}, ORIGIN))


def _why_unfit(job: Job, outputs: Outputs) -> str | None:
    if outputs.model and (reason := why_transductive(job)):
        return (
            f"{job.spec.name} could label no other graph: {reason}. Leave --models out to save "
            "one that can"
        )
    return outputs.why_unmet_by(job.spec)


def _folds(job: Job, seeds: range) -> list[list[int]]:
    """Only folds can be joined: the model of another split has trained on this one's test nodes."""
    rule = job.split_rule
    count = rule.folds or 1
    if not 0 <= seeds.start <= (last := 2**63 // count - len(seeds)):
        raise BenchError(f"--seed takes a whole number from 0 to {last:,}, not {seeds.start:,}.")
    if rule.folds and not job.noise.changed():
        log.info("Each known label is predicted by the one of %d folds that left it out.", count)
        return [[seed] for seed in range(seeds.start * count, seeds.stop * count)]
    log.info("Using one %s split, so only the rows marked test are held out.", rule.kind)
    first = make_split(job.graph, rule, seeds[0]).digest
    alike = [seed for seed in seeds if make_split(job.graph, rule, seed).digest == first]
    if len(seeds) > 1 and job.noise.changed():
        log.info("Using seed %d alone: each seed has other noise.", seeds[0])
        alike = alike[:1]
    elif len(alike) > 1:
        log.info("Averaging the probabilities of %s, which share a split.", seeds_named(alike))
    elif len(seeds) > 1:
        log.info("Using seed %d alone: seeds are averaged only if they share a split.", seeds[0])
    warn_of_untrained_labels(job.graph, rule, alike)
    return [alike]


def reads_labels(job: Job) -> bool:
    """Whether its model predicts from the training labels around a node."""
    return job.spec.traits.reads_labels or job.spec.needs_labels(job.experiment.settings["model"])


def _affordable(jobs: list[Job], folds: int, is_saved: bool) -> list[Job]:
    """The first in any case. A saved model also needs one for graphs without the old nodes."""
    work = {job.spec.name: folds * estimate(job).work for job in jobs}
    kept = {jobs[0].spec.name}
    if is_saved and (free := [job.spec.name for job in jobs if not reads_labels(job)]):
        kept.add(min(free, key=work.__getitem__))
    for name in work:
        if sum(work[own] for own in kept | {name}) <= MOST_WORK:
            kept.add(name)
    if left_out := [name for name in work if name not in kept]:
        log.info("This graph is large, so %s will not be tried.", ", ".join(left_out))
    return [job for job in jobs if job.spec.name in kept]
