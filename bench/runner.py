"""A run: plan the experiments, train what is missing, store it, and write the tables."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bench.datamodules.splits import warn_of_untrained_labels
from bench.errors import BenchError, check_count
from bench.execute.executors import open_pool
from bench.execute.pool import Pool
from bench.execute.protocol import Progress
from bench.execute.resources import Resources
from bench.plan.config import MOST_SEEDS, Config
from bench.plan.experiments import Job
from bench.plan.packs import Pack, Shard, make_packs, refuse_if_none_fits
from bench.plan.request import Overrides, Plan, Request
from bench.plan.sources import is_built_in
from bench.progress import RunProgress, announce, describe_plan
from bench.report.rows import grouped
from bench.report.selection import beaten, superseded
from bench.report.tables import table_paths, write_tables
from bench.results import Results
from bench.store.archive import refuse_archived
from bench.store.files import StorageError
from bench.store.folder import Contents, ResultsFolder, Trial
from bench.store.records import UNSAVED, Command, Failure, Record, TrialId
from bench.tracking.options import Tracking
from bench.tracking.tracker import Tracker
from bench.tuning.search import searching

log = logging.getLogger(__name__)
MOST_TRIALS = 500_000


class DatasetsMissing(BenchError):
    """Raised after the other datasets have run, under `strict` or when there were none."""

    def __init__(self, message: str, results: Results) -> None:
        super().__init__(message)
        self.results = results


def run(
    datasets: Any = None,
    models: Any = None,
    *,
    seeds: int | None = None,
    config: str | Path | Config = "default",
    overrides: Overrides = None,
    results: str | Path | None = None,
    strict: bool = False,
    dry_run: bool = False,
    data_dir: str | Path | None = None,
    shard: str | None = None,
    save_weights: bool = False,
    wandb: str = "off",
    wandb_project: str | None = None,
    wandb_entity: str | None = None,
    wandb_tags: str | Iterable[str] | None = None,
    **resources: Any,
) -> Results:
    """Do what `python -m bench run` does. Arguments left out come from the config.

    Args:
        datasets: names, paths, PyG graphs, or a dictionary that names such graphs.
        models: names, `MODULE:CALLABLE` texts, or factories.
        overrides: as `--set`, such as `{"model.hidden": 64}`.
        wandb: `off`, `offline` or `online`. A fault of W&B is a warning, never an error.
        resources: `devices`, `workers`, `threads`, `ranks`, `memory`, `time_limit`, `pack_size`,
            `executor` and `ray_address`.

    Raises `BenchError` on bad input. Failed trials do not raise; they are in `.failures`.
    """
    request = Request.read(datasets, models, config, overrides, data_dir)
    if seeds is not None:
        check_count("--seeds", seeds, MOST_SEEDS)
    request = searching(replace(request, seeds=seeds))
    part, where = Shard.parse(shard) if shard else Shard(), Resources.parse(resources)
    folder = open_folder(results, request.config)
    tracking = Tracking.parse(wandb, wandb_project, wandb_entity, wandb_tags)

    with Tracker(tracking, folder) as tracker, open_pool(where) as pool:
        stored = folder.read(set_aside_damaged=not dry_run)
        plan = request.plan(stored)
        request.inputs.protect(table_paths(folder.path), "Choose another --results")
        trials = _trials(plan, seeds or request.config.seeds, part)
        missing = _missing(plan, trials, stored, folder, save_weights)
        capacity = pool.hardware.capacity
        packs = make_packs(missing, capacity, where.pack_size, keep_weights=save_weights)
        if sum(len(pack.seeds) for pack in packs) == len(trials):
            refuse_if_none_fits(packs)
        announce(plan.jobs, packs, pool.hardware)
        failed: list[Failure] = []
        if dry_run:
            describe_plan(packs, plan.jobs)
        else:
            tracker.start(Contents() if plan.searches else stored.only(trials))
            stored, failed = _carry_out(plan, packs, pool, folder, stored, tracker)
            if plan.searches:  # only now is it known which trials are chosen
                tracker.send(stored.only(trials, plan.searches))
            if part.count == 1:  # a shard holds only some of each experiment's seeds
                tracker.compare(stored.only(trials, plan.searches))

    found = stored.only(trials, plan.searches)
    # A record from before hides the failure of a trial that was run again for its weights.
    failures = list({own.trial: own for own in (*found.failures, *failed)}.values())
    outcome = Results(found.records, failures, plan.omissions, found.manifest, folder.path, stored)
    _check_complete(plan, strict, outcome)
    return outcome


def _trials(plan: Plan, seeds: int, shard: Shard) -> set[TrialId]:
    """Those that this command answers for."""
    counts = dict.fromkeys((job.experiment.identity for job in plan.jobs), seeds)
    counts |= {identity: own.seeds for own in plan.searches for identity in own.candidates}
    jobs, seeds = plan.jobs, max(counts.values(), default=0)
    if sum(counts.values()) > MOST_TRIALS:
        raise BenchError(
            f"{len(jobs):,} experiments of {seeds:,} seeds are past the limit of "
            f"{MOST_TRIALS:,} trials in one run. Lower --seeds, or run fewer at a time."
        )
    for graph, rule in dict.fromkeys((job.graph, job.split_rule) for job in jobs):
        warn_of_untrained_labels(graph, rule, range(seeds))
    return {(own, seed) for own, count in counts.items() for seed in shard.seeds(own, count)}


def _missing(
    plan: Plan, trials: set[TrialId], stored: Contents, folder: ResultsFolder, needs_weights: bool
) -> list[tuple[Job, list[int]]]:
    """The seeds that each job has yet to train, or to train again for the files beside a record."""
    jobs, records = plan.jobs, {record.trial: record for record in stored.only(trials).records}
    filed = {job.experiment.identity: job.experiment for job in jobs}
    lost = {own.trial for own in beaten(plan.searches, records, {seed for _, seed in trials})}
    candidates = {own for c in stored.manifest for s in c.searches for own in s.candidates}

    def is_whole(record: Record) -> bool:
        identity, seed = record.trial
        if identity in candidates and folder.is_dropped(record):
            return False
        return (
            not needs_weights
            or any(
                folder.weights_path(e, seed).exists() for e in (record.experiment, filed[identity])
            )
            or any(warning.startswith(UNSAVED) for warning in record.warnings)
        )

    done = {trial for trial, record in records.items() if trial in lost or is_whole(record)}
    log.info("%d of %d trials are already in %s.", len(done), len(trials), folder.path)
    left = grouped(sorted(trials - done), lambda trial: trial[0])
    return [(job, [seed for _, seed in left.get(job.experiment.identity, ())]) for job in jobs]


def _carry_out(
    plan: Plan,
    packs: Sequence[Pack],
    pool: Pool,
    folder: ResultsFolder,
    before: Contents,
    tracker: Tracker,
) -> tuple[Contents, list[Failure]]:
    """Train, store and write the tables. Gives all that the folder then holds, and what failed."""
    try:
        stored = note_command(folder, plan, before)
        for omission in plan.omissions:
            folder.add_omission(omission)
        watching = None if plan.searches else tracker
        failed = train_and_store(packs, pool, folder, stored, watching) if packs else []
        return refresh(folder, plan.jobs, None if packs or plan.omissions else stored), failed
    except StorageError as error:
        if packs:
            raise
        log.warning("Nothing is left to train, but the tables are not saved. %s", error)
        return folder.read(), []


def open_folder(results: str | Path | None, config: Config) -> ResultsFolder:
    path = Path(results or config.results or Path("results") / config.name)
    existing = next(place for place in (path, *path.absolute().parents) if os.path.lexists(place))
    if not existing.is_dir():
        raise BenchError(f"--results {path} is, or lies in, a file. Name a folder.")
    refuse_archived(path)
    return ResultsFolder(path)


def train_and_store(
    packs: Sequence[Pack],
    pool: Pool,
    folder: ResultsFolder,
    stored: Contents,
    tracker: Tracker | None = None,
    warns: bool = True,
    drops: bool = True,
) -> list[Failure]:
    """A candidate that an earlier one has beaten in all its searches keeps only its record."""
    folder.check_writable()
    tracker = tracker or Tracker(Tracking(), folder)
    pool.submit(packs)
    warned, failed = set(), []
    records, candidates = {record.trial: record for record in stored.records}, stored.candidates
    searches = [search for command in stored.manifest for search in command.searches]
    with RunProgress(packs) as progress:
        for pack, news in pool.events():
            job = pack.job
            if isinstance(news, Progress):
                progress.reached(pack, news.epoch)
                tracker.progress(job.experiment, news.curves)
                continue
            for trial in (outcome for outcome in news if isinstance(outcome, Trial)):
                folder.add(trial)
                tracker.stored(trial.record)
                records[trial.record.trial] = trial.record
                for warning in trial.record.warnings if warns and not job.candidate else ():
                    if (job.experiment.identity, warning) not in warned:
                        warned.add((job.experiment.identity, warning))
                        log.warning("%s %s.", job, warning)
            own = (search for search in searches if job.experiment.identity in search.candidates)
            rivals = candidates & {identity for search in own for identity in search.candidates}
            # A rival may still lead in a search that lacks this job.
            holding = (search for search in searches if not rivals.isdisjoint(search.candidates))
            for record in beaten(holding, records, pack.seeds) if drops else ():
                if record.experiment.identity in rivals:
                    folder.drop_side_files(record)
            failures = [outcome for outcome in news if isinstance(outcome, Failure)]
            for failure in failures:
                folder.add_failure(failure)
                tracker.failed(failure)
            for reason, alike in grouped(failures, lambda failure: failure.reason).items():
                log.error(
                    "%s failed: %s", replace(pack, seeds=tuple(f.seed for f in alike)), reason
                )
            failed += failures
            progress.finished(pack)
    return failed


def refresh(folder: ResultsFolder, jobs: Sequence[Job], stored: Contents | None = None) -> Contents:
    """Bring the folder up to date with these jobs' data and code, and write its tables."""
    for job in {(j.experiment.dataset, j.experiment.fingerprint): j for j in jobs}.values():
        if not is_built_in(job.experiment.dataset_source):
            folder.name_labels(job.experiment, job.graph.label_names)
    written, stored = None, stored or folder.read()
    while stored != written:  # another command may store more in the meantime
        if stored.records or stored.failures:
            write_tables(stored, folder.path)
        written, stored = stored, folder.read()
    return stored


def note_command(folder: ResultsFolder, plan: Plan, stored: Contents) -> Contents:
    """Make these the experiments that were run last, unless the manifest says so already."""
    held, candidates = (
        {own.trial[0] for own in (*stored.records, *stored.failures)},
        stored.candidates,
    )
    asked = {job.experiment.identity: job.asked for job in plan.jobs}
    for identity in asked.keys() & held - candidates:  # a search hides no earlier result
        asked[identity] = asked[identity].model_copy(update={"is_candidate": False})
    known = held & {identity for command in stored.manifest for identity in command.experiments}
    known -= superseded(stored) | (set() if plan.searches else candidates)
    last = {search.key: search for command in stored.manifest for search in command.searches}
    if asked.keys() <= known and all(last.get(own.key) == own for own in plan.searches):
        return stored
    command = Command(time=datetime.now(UTC).isoformat(), experiments=asked, searches=plan.searches)
    folder.add_command(command)
    return replace(stored, manifest=[*stored.manifest, command])


def _check_complete(plan: Plan, strict: bool, results: Results) -> None:
    names = ", ".join(omission.dataset for omission in plan.omissions if omission.model is None)
    if names and (strict or not plan.jobs):
        message = f"Could not get {names}. The files, and where to put them, are listed above."
        raise DatasetsMissing(message, results)
    if not plan.jobs:
        raise BenchError("Nothing to run: every model declined. Choose other --models.")
