"""Which model and which seeds predict. Whatever that needs is trained here."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bench.datamodules.splits import make_split
from bench.errors import BenchError
from bench.execute.executors import open_pool
from bench.execute.resources import Resources
from bench.models.spec import without_draws
from bench.plan.experiments import Job
from bench.plan.packs import make_packs, refuse_if_none_fits, seeds_named
from bench.plan.request import Plan
from bench.prediction.retraining import why_trained_again
from bench.report.selection import best_on_validation, usual_metric, validation_mean
from bench.runner import note_command, refresh, train_and_store
from bench.store.folder import ResultsFolder
from bench.store.records import Experiment, Record, Search, TrialId

log = logging.getLogger(__name__)


class TrialFailed(BenchError):
    """The seeds to predict with could not be trained."""


@dataclass(frozen=True)
class Chooser:
    folder: ResultsFolder
    resources: Resources
    searches: list[Search]

    def choose(self, jobs: Sequence[Job], seeds: Sequence[int]) -> tuple[Job, dict[int, Path]]:
        """The best job, and the stored weights of those of its seeds that are averaged."""
        job = jobs[0]
        if self.searches:  # a choice on other splits would have seen this one's test labels
            seeds = _sharing_a_split(job, seeds)
        if len(jobs) > 1:
            job = self._best([self._as_stored(own, seeds) for own in jobs], seeds)
        seeds = _sharing_a_split(job, seeds)
        job = self._as_stored(job, seeds)
        paths = {seed: self.folder.weights_path(job.experiment, seed) for seed in seeds}
        if missing := [seed for seed, path in paths.items() if not path.exists()]:
            self._train([(job, missing)])
        elif len(jobs) == 1:
            first = paths[seeds[0]]
            log.info("Using the saved weights %s.", first if len(seeds) == 1 else first.parent)
        if not all(path.exists() for path in paths.values()):
            raise TrialFailed(
                "Training left no weights, for the reason above, so nothing was predicted."
            )
        return job, paths

    def _as_stored(self, job: Job, seeds: Sequence[int]) -> Job:
        """Its experiment of code that drew other numbers, if only that has all these weights."""
        now = job.experiment
        stored = {r.experiment.key: r.experiment for r in self.folder.read().records}.values()
        alike = [then for then in stored if _but_for_draws(then) == _but_for_draws(now)]
        for own in now, *alike:
            if all(self.folder.weights_path(own, seed).exists() for seed in seeds):
                return replace(job, experiment=own)
        return job

    def _best(self, jobs: Sequence[Job], seeds: Sequence[int]) -> Job:
        if any(job.split_rule.val == 0 for job in jobs):
            raise BenchError(
                "split.val=0 leaves no validation nodes on which to choose a model. Name one "
                "model, or raise split.val."
            )
        done = self._records()
        left = [(j, [s for s in seeds if (j.experiment.identity, s) not in done]) for j in jobs]
        self._train(left, others_are_done=not all(missing for _, missing in left))
        done, finished, trials = self._records(), [], []
        for job in jobs:
            if all((job.experiment.identity, seed) in done for seed in seeds):
                finished.append(job)
                trials.append([done[job.experiment.identity, seed] for seed in seeds])
            else:
                log.warning("%s is left out, since it failed for the reason above.", _called(job))
        if not finished:
            raise TrialFailed("Every model failed for the reasons above, so nothing was predicted.")
        metric = usual_metric([record for own in trials for record in own], "val")
        metric = self.searches[0].objective if self.searches else metric
        best = finished[best_on_validation(trials, metric)]
        means = [100 * validation_mean(own, metric) for own in trials]
        log.info(
            "Chose %s, which has the best mean validation %s over %s: %s.",
            *(_called(best), metric, seeds_named(seeds)),
            ", ".join(f"{_called(j)} {mean:.2f}" for j, mean in zip(finished, means, strict=True)),
        )
        return best

    def _records(self) -> dict[TrialId, Record]:
        return {record.trial: record for record in self.folder.read(set_aside_damaged=True).records}

    def _train(self, wanted: list[tuple[Job, list[int]]], others_are_done: bool = False) -> None:
        if not (wanted := [(job, seeds) for job, seeds in wanted if seeds]):
            return
        stored = self.folder.read(set_aside_damaged=True)
        for job, seeds in wanted:
            reason = why_trained_again(job.experiment, seeds, stored.records, self.folder)
            if reason and not job.candidate:
                log.info("Training %s again: %s.", job.spec.name, reason)
        plan = Plan([job for job, _ in wanted], searches=self.searches)
        stored = note_command(self.folder, plan, stored)
        with open_pool(self.resources) as pool:
            capacity, size = pool.hardware.capacity, self.resources.pack_size
            packs = make_packs(wanted, capacity, size, keep_weights=True)
            if not others_are_done:
                refuse_if_none_fits(packs)
            train_and_store(packs, pool, self.folder, stored)
        refresh(self.folder, [job for job, _ in wanted])


def _called(job: Job) -> str:
    return f"{job.spec.name} (candidate {job.candidate})" if job.candidate else job.spec.name


def _but_for_draws(experiment: Experiment) -> str:
    return experiment.model_copy(update={"revision": without_draws(experiment.revision)}).identity


def _sharing_a_split(job: Job, seeds: Sequence[int]) -> list[int]:
    """The first seed and its like: another split's model has trained on this one's test nodes."""
    digests = [make_split(job.graph, job.split_rule, seed).digest for seed in seeds]
    alike = [seed for seed, digest in zip(seeds, digests, strict=True) if digest == digests[0]]
    if len(alike) > 1:
        log.info("Averaging the probabilities of %s, which share a split.", seeds_named(alike))
    elif len(seeds) > 1:
        log.info("Using seed %d alone: seeds are averaged only if they share a split.", alike[0])
    return alike
