"""Running studies side by side on a pool, each with one trial in flight."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from bench.errors import BenchError
from bench.execute.pool import Pool
from bench.execute.protocol import Outcome, Progress
from bench.models.settings import TrainSettings
from bench.plan.estimates import estimate
from bench.plan.experiments import Job
from bench.plan.packs import make_packs, refuse_if_none_fits
from bench.progress import QUIET_SECONDS
from bench.report.names import settings_text
from bench.store.folder import Trial
from bench.store.records import Failure
from bench.tuning.pruner import Checks, moment, plan_checks
from bench.tuning.sampler import suggest
from bench.tuning.storage import StudyTrial
from bench.tuning.study import Study

log = logging.getLogger(__name__)


@dataclass
class _Running:
    study: Study
    values: dict[str, Any]
    job: Job
    checks: Checks | None
    submitted: int = 0  # seeds
    outcomes: list[Outcome] = field(default_factory=list)


class Search:
    """No trial depends on another study or on timing, so the workers change only the speed."""

    def __init__(self, studies: Sequence[Study], pool: Pool, pack_size: int | None = None) -> None:
        self.studies, self.pool, self.pack_size = studies, pool, pack_size
        self._running: dict[str, _Running] = {}  # by identity
        self._start = self._last_line = time.monotonic()

    def run(self) -> None:
        for study in self.studies:
            study.resume()
        log.info("Trials stored: %s.", self._count())
        fresh = {own.base.experiment.identity: own for own in self.studies if not own.trials}
        wanted = [(study.base, study.budget.seed_numbers[:1]) for study in fresh.values()]
        packs = make_packs(wanted, self.pool.hardware.capacity, self.pack_size, test=False)
        if len(fresh) == len(self.studies):
            refuse_if_none_fits(packs)
        for pack in (pack for pack in packs if pack.refusal):
            fresh[pack.job.experiment.identity].refusal = pack.refusal
            log.error("%s is not tuned: %s", pack.job, pack.refusal)
        for study in sorted(self.studies, key=lambda study: -estimate(study.base).work):
            if not study.refusal:
                self._advance(study)
        for pack, news in self.pool.events():
            if isinstance(news, Progress):
                if time.monotonic() - self._last_line > QUIET_SECONDS:
                    self._line(f"{pack}: epoch {news.epoch}")
                continue
            running = self._running[pack.job.experiment.identity]
            running.outcomes += news
            if len(running.outcomes) < running.submitted:
                continue
            study, trial = running.study, _trial(running)
            if trial.score is not None and running.submitted < study.budget.seeds:
                self._submit(running, study.budget.seed_numbers[running.submitted :])
                continue
            del self._running[pack.job.experiment.identity]
            self._store(study, trial)
            self._advance(study)

    def _advance(self, study: Study) -> None:
        """Submit the study's next trial that needs training, if it has one."""
        while len(study.trials) < study.length:
            number = len(study.trials)
            values = suggest(study.searched, study.merits) if number else _own_values(study)
            if same := next((trial for trial in study.trials if trial.values == values), None):
                self._store(study, same.model_copy(update={"number": number, "seconds": 0.0}))
                continue
            try:
                job = study.job(values if number else {}, to_train=True)
                checks, seeds = _checks(study, job), study.budget.seed_numbers
                running = _Running(study, values, job, checks)
                # Where the first seed can be pruned, the others wait for it.
                self._submit(running, seeds[:1] if checks and checks.bars else seeds)
            except BenchError as error:
                if not number:  # the config's own settings are at fault
                    raise
                self._store(study, StudyTrial(number=number, values=values, failure=str(error)))
                continue
            self._running[job.experiment.identity] = running
            return

    def _submit(self, running: _Running, seeds: list[int]) -> None:
        capacity = self.pool.hardware.capacity
        unfinished = sum(len(other.trials) < other.length for other in self.studies)
        share = replace(capacity, workers=math.ceil(capacity.workers / unfinished))
        packs = make_packs([(running.job, seeds)], share, self.pack_size, test=False)
        if running.checks and not running.submitted:
            packs = [replace(pack, floors=running.checks.floors) for pack in packs]
        running.submitted += len(seeds)
        self.pool.submit(packs)

    def _store(self, study: Study, trial: StudyTrial) -> None:
        study.trials.append(trial := study.folder.add(trial))
        subject = f"{study}, trial {trial.number}"
        if trial.pruned:
            self._line(f"{subject}: pruned {moment(max(trial.checks))}")
        elif trial.score is None:
            settings = settings_text(trial.values)
            log.warning("%s (%s) failed: %s", subject, settings, trial.failure)
        else:
            best = ", the best so far" if trial is study.best else ""
            self._line(f"{subject}: {study.budget.objective} {100 * trial.score:.1f}{best}")
        study.catch_up()

    def _count(self) -> str:
        done = sum(len(study.trials) for study in self.studies)
        return f"{done}/{sum(study.length for study in self.studies)}"

    def _line(self, news: str) -> None:
        self._last_line = time.monotonic()
        gone = timedelta(seconds=round(self._last_line - self._start))
        pruned = sum(len(study.pruned) for study in self.studies)
        note = f", {pruned} pruned" if pruned else ""
        log.info("[%s trials%s, %s gone] %s", self._count(), note, gone, news)


def _own_values(study: Study) -> dict[str, Any]:
    settings = study.base.experiment.flat_settings
    return {key: settings[key] for key in study.searched}


def _checks(study: Study, job: Job) -> Checks | None:
    if not study.prunes:
        return None
    recipe = TrainSettings(**job.experiment.settings["train"])
    return plan_checks(study.merits, recipe, study.budget.objective, study.budget.seeds)


def _trial(running: _Running) -> StudyTrial:
    """A trial fails with any of its seeds: a mean of the lucky ones would flatter it."""
    objective = running.study.budget.objective
    finished = [outcome for outcome in running.outcomes if isinstance(outcome, Trial)]
    finished.sort(key=lambda outcome: outcome.record.seed)
    records = [outcome.record for outcome in finished]
    faults = {o.seed: o.reason for o in running.outcomes if isinstance(o, Failure)}
    for record in records:
        if objective not in record.scores["val"]:
            faults[record.seed] = f"{objective} is undefined on these validation nodes."
    scores = [record.scores["val"].get(objective, 0.0) for record in records]
    checks, pruned = (
        running.checks.judge(finished[0]) if running.checks and not faults else ({}, False)
    )
    return StudyTrial(
        number=len(running.study.trials),
        values=running.values,
        score=None if faults or pruned else math.fsum(scores) / len(scores),
        failure=f"Seed {min(faults)}: {faults[min(faults)]}" if faults else None,
        validation={record.seed: record.scores["val"] for record in records},
        seconds=sum(record.seconds for record in records),
        code_version=records[0].code_version if records else "",
        checks=checks,
        pruned=pruned,
    )
