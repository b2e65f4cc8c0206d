"""Which models predict in each fold. Whatever that needs is trained here."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from bench.errors import BenchError
from bench.execute.executors import open_pool
from bench.execute.resources import Resources
from bench.models.spec import without_draws
from bench.plan.experiments import Job
from bench.plan.packs import make_packs, refuse_if_none_fits
from bench.plan.request import Plan
from bench.prediction.candidates import Candidates, reads_labels
from bench.prediction.saved import Blend
from bench.report.selection import LOSS, best_on_validation, usual_metric, validation_mean
from bench.runner import note_command, refresh, train_and_store
from bench.store.folder import ResultsFolder
from bench.store.records import Experiment, Record, TrialId

log = logging.getLogger(__name__)
SHARPNESS = 8  # a model whose loss is 9% above the best counts half as much
LEAST_WEIGHT = 0.1  # beside the best one's 1
Trials = list[list[Record]]  # of each job, a record for each seed of one fold


class TrialFailed(BenchError):
    """The seeds to predict with could not be trained."""


class Chosen(NamedTuple):
    job: Job
    fold: int
    record: Record
    weights: Path


@dataclass(frozen=True)
class Chooser:
    folder: ResultsFolder
    resources: Resources
    tried: Candidates

    def choose(self, is_saved: bool) -> tuple[list[Chosen], list[Blend]]:
        """Each fold chooses by its own validation nodes: another's are among its test nodes."""
        stored = {r.experiment.key: r.experiment for r in self.folder.read().records}.values()
        jobs = [self._as_stored(job, stored) for job in self.tried.jobs]
        jobs = self._finished(jobs) if len(jobs) > 1 else jobs
        everyone, done = list(range(len(jobs))), self._records()
        free = [i for i in everyone if not reads_labels(jobs[i])]
        groups = [everyone, free] if is_saved and 0 < len(free) < len(jobs) else [everyone]
        places: dict[tuple[int, int, int], int] = {}  # by fold, job and seed
        blends = []
        for fold, seeds in enumerate(self.tried.folds):
            for group in groups:
                shares = {0: 1.0}
                if len(group) > 1:
                    trials = [[done[jobs[i].experiment.identity, s] for s in seeds] for i in group]
                    shares = self._shares(trials)
                weights = {
                    places.setdefault((fold, group[i], seed), len(places)): share / len(seeds)
                    for i, share in shares.items()
                    for seed in seeds
                }
                blends.append(Blend(fold=fold, weights=weights, is_fallback=group is free))
        if len(jobs) > 1:
            self._report(jobs, [job for _, job, _ in places], blends, done)
        return self._with_weights(jobs, list(places)), blends

    @property
    def _seeds(self) -> list[int]:
        return [seed for fold in self.tried.folds for seed in fold]

    def _criterion(self, trials: Trials) -> str:
        if self.tried.is_portfolio:
            return LOSS
        usual = usual_metric([record for own in trials for record in own], "val")
        return self.tried.searches[0].objective if self.tried.searches else usual

    def _shares(self, trials: Trials) -> dict[int, float]:
        """By place, the best first."""
        best = best_on_validation(trials, self._criterion(trials))
        weights = {best: 1.0}
        if self.tried.is_portfolio:
            losses = [validation_mean(own, LOSS) + 1e-9 for own in trials]
            weights |= {i: (losses[best] / loss) ** SHARPNESS for i, loss in enumerate(losses)}
        weights = {i: weight for i, weight in weights.items() if weight >= LEAST_WEIGHT}
        return {i: weight / sum(weights.values()) for i, weight in weights.items()}

    def _report(
        self, jobs: list[Job], job_of: list[int], blends: list[Blend], done: dict[TrialId, Record]
    ) -> None:
        shares = defaultdict[str, float](float)
        for blend in (own for own in blends if not own.is_fallback):
            for place, weight in blend.weights.items():
                shares[_called(jobs[job_of[place]])] += weight / len(self.tried.folds)
        trials = [[done[job.experiment.identity, seed] for seed in self._seeds] for job in jobs]
        criterion = self._criterion(trials)
        form = "{} {:.3f}" if criterion == LOSS else "{} {:.2%}"
        means = (validation_mean(own, criterion) for own in trials)
        log.info(
            "Chose %s by validation %s, whose means are %s.",
            ", ".join(f"{name} ({share:.0%})" for name, share in shares.items()),
            *(criterion, ", ".join(map(form.format, map(_called, jobs), means))),
        )

    def _as_stored(self, job: Job, stored: Iterable[Experiment]) -> Job:
        """Its experiment of code that drew other numbers, if only that has all these weights."""
        now = job.experiment
        alike = [then for then in stored if _but_for_draws(then) == _but_for_draws(now)]
        for own in now, *alike:
            if all(self.folder.weights_path(own, seed).exists() for seed in self._seeds):
                return replace(job, experiment=own)
        return job

    def _finished(self, jobs: list[Job]) -> list[Job]:
        """Those that have a record of every seed, once the missing ones have been trained."""
        if jobs[0].split_rule.val == 0:
            raise BenchError(
                "split.val=0 leaves no validation nodes on which to choose a model. Name one "
                "model, or raise split.val."
            )

        def lacking() -> list[tuple[Job, list[int]]]:
            done, needs_loss = self._records(), self.tried.is_portfolio
            whole = {t for t, r in done.items() if r.val_loss is not None or not needs_loss}
            return [
                (
                    job,
                    [seed for seed in self._seeds if (job.experiment.identity, seed) not in whole],
                )
                for job in jobs
            ]

        self._train(left := lacking(), others_are_done=not all(seeds for _, seeds in left))
        for job, seeds in (left := lacking()):
            if seeds:
                log.warning("%s is left out, since it failed for the reason above.", _called(job))
        if all(seeds for _, seeds in left):
            raise TrialFailed("Every model failed for the reasons above, so nothing was predicted.")
        return [job for job, seeds in left if not seeds]

    def _with_weights(self, jobs: list[Job], wanted: list[tuple[int, int, int]]) -> list[Chosen]:
        def lacking(done: dict[TrialId, Record]) -> list[tuple[Job, list[int]]]:
            left: list[tuple[Job, list[int]]] = [(job, []) for job in jobs]
            for (_, i, seed), path in zip(wanted, paths, strict=True):
                if not (path.exists() and (jobs[i].experiment.identity, seed) in done):
                    left[i][1].append(seed)
            return [(job, seeds) for job, seeds in left if seeds]

        paths = [self.folder.weights_path(jobs[i].experiment, seed) for _, i, seed in wanted]
        if left := lacking(self._records()):
            self._train(left, are_chosen=True)
        elif len(jobs) == 1:
            log.info("Using the saved weights %s.", paths[0].parent if paths[1:] else paths[0])
        if lacking(done := self._records()):
            raise TrialFailed(
                "Training left no weights, for the reason above, so nothing was predicted."
            )
        return [
            Chosen(jobs[i], fold, done[jobs[i].experiment.identity, seed], path)
            for (fold, i, seed), path in zip(wanted, paths, strict=True)
        ]

    def _records(self) -> dict[TrialId, Record]:
        return {record.trial: record for record in self.folder.read(set_aside_damaged=True).records}

    def _train(
        self,
        wanted: Sequence[tuple[Job, list[int]]],
        others_are_done: bool = False,
        are_chosen: bool = False,
    ) -> None:
        if not (wanted := [(job, seeds) for job, seeds in wanted if seeds]):
            return
        stored = self.folder.read(set_aside_damaged=True)
        for job, seeds in wanted:
            reason = why_trained_again(job.experiment, seeds, stored.records, self.folder)
            if reason and not job.candidate:
                log.info("Training %s again: %s.", job.spec.name, reason)
        plan = Plan([job for job, _ in wanted], searches=self.tried.searches)
        stored = note_command(self.folder, plan, stored)
        with open_pool(self.resources) as pool:
            capacity, size = pool.hardware.capacity, self.resources.pack_size
            packs = make_packs(wanted, capacity, size, keep_weights=True)
            if not others_are_done:
                refuse_if_none_fits(packs)
            warns = not self.tried.is_portfolio
            # The best over several seeds may be beaten on one, and must still keep its weights.
            train_and_store(packs, pool, self.folder, stored, warns=warns, drops=not are_chosen)
        refresh(self.folder, [job for job, _ in wanted])


def _called(job: Job) -> str:
    return f"{job.spec.name} (candidate {job.candidate})" if job.candidate else job.spec.name


def _but_for_draws(experiment: Experiment) -> str:
    return experiment.model_copy(update={"revision": without_draws(experiment.revision)}).identity


def why_trained_again(
    now: Experiment, seeds: Sequence[int], records: Sequence[Record], folder: ResultsFolder
) -> str | None:
    """None if this model is new on this dataset, or only has further seeds to train."""
    same = [record.seed for record in records if record.experiment.identity == now.identity]
    if same:
        return "its records were stored without weights" if set(same) & set(seeds) else None
    earlier = [
        record.experiment
        for record in sorted(records, key=lambda record: record.created, reverse=True)
        if (record.experiment.dataset, record.experiment.model) == (now.dataset, now.model)
        and folder.weights_path(record.experiment, record.seed).exists()
    ]
    nearest = min(earlier, key=lambda then: len(_changes(then, now)), default=None)
    if nearest is None:
        return None
    changes = "; ".join(_changes(nearest, now)) or "its settings have changed"
    reason = f"since the weights in {folder.path} were stored, {changes}"
    if _has_other_data(nearest, now):
        reason += (
            ". To label a changed graph without training, keep a model with --save-model and "
            "apply it with --load-model"
        )
    return reason


def _has_other_data(then: Experiment, now: Experiment) -> bool:
    """The same files have another fingerprint when they are read otherwise."""
    before, after = then.flat_settings, now.flat_settings
    reading = "data.direction", "data.weighted", "data.task"
    return then.fingerprint != now.fingerprint and all(before[n] == after[n] for n in reading)


def _changes(then: Experiment, now: Experiment) -> list[str]:
    before, changes = then.flat_settings, []
    if _has_other_data(then, now):
        changes.append(f"the edges, features or labels of {now.dataset} have changed")
    if without_draws(then.revision) != without_draws(now.revision):
        changes.append("the code of the model or its loss has changed")
    return changes + [
        f"{name} has changed from {_spelt(before[name])} to {_spelt(value)}"
        for name, value in now.flat_settings.items()
        if before.get(name, value) != value
    ]


def _spelt(value: object) -> str:
    """As `--set` takes it."""
    if isinstance(value, float):
        return f"{value:g}"
    return str(value).lower() if isinstance(value, bool | None) else str(value)
