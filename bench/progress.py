"""What will be trained, how far that has got, and the time left, on standard error."""

import logging
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from bench.execute.devices import Hardware
from bench.plan.experiments import OPTIMIZER_SETTINGS, Job
from bench.plan.packs import GB, Pack

log = logging.getLogger(__name__)
QUIET_SECONDS = 30  # the longest silence where there is no terminal to draw a bar on


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def _training_of(job: Job) -> str:
    """The settings that a user's model gets, which it may not expect."""
    settings, own = job.experiment.flat_settings, job.spec.traits.optimizer
    names = ["epochs", *(() if own else OPTIMIZER_SETTINGS), "select"]
    names += [name for name, value in job.recipe.changed().items() if value and name != "optimizer"]
    keys = ["data.features", *(f"train.{name}" for name in dict.fromkeys(names))]
    text = " ".join(f"{key}={settings[key]}" for key in keys)
    if own:
        text += f", and its own {own}, so train.lr and train.weight_decay have no effect"
    return text


def announce(jobs: Sequence[Job], packs: Sequence[Pack], hardware: Hardware) -> None:
    for job in jobs:
        if not job.spec.is_built_in and job.candidate <= 1:
            verb = "starts its search" if job.candidate else "trains"
            log.info("%s %s with %s.", job, verb, _training_of(job))
    if not (packs := [pack for pack in packs if not pack.refusal]):
        return
    places = hardware.places
    used = (own for own in dict.fromkeys(places) if any(map(hardware.admits(own, ()), packs)))
    where = ", ".join(f"{places.count(device)} on {device}" for device in used)
    if hardware.ranks > 1:
        where += f", each of {hardware.ranks} ranks"
    trials = sum(len(pack.seeds) for pack in packs)
    log.info("To train: %d, in %d packs. Workers: %s.", trials, len(packs), where)


def describe_plan(packs: Sequence[Pack], jobs: Sequence[Job]) -> None:
    """For a dry run."""
    for pack in packs:
        if pack.refusal:
            log.warning("%s cannot be trained. %s", pack, pack.refusal)
        else:
            log.info("  %s [%s], about %.1f GB", pack, pack.job.experiment.key, pack.memory / GB)
    for job in jobs:
        subject = f"{job} [{job.experiment.key}]"
        if job.spec.traits.shortcuts:
            log.info("%s takes shortcuts: %s.", subject, ", ".join(job.spec.traits.shortcuts))
        elif job.spec.traits.why_plain:
            log.info("%s takes the plain path, since %s.", subject, job.spec.traits.why_plain)


class RunProgress:
    """Time left is the estimated work that remains, at the pace so far."""

    def __init__(self, packs: Sequence[Pack]) -> None:
        self._work = {
            (p.job.experiment.identity, seed): p.work / len(p.seeds)
            for p in packs
            for seed in p.seeds
        }
        self._reached = dict.fromkeys(self._work, 0.0)
        self._finished, self._done, self._total = 0, 0.0, sum(self._work.values())
        self._start = self._last_line = time.monotonic()
        console = Console(stderr=True)
        self._bar = Progress(
            BarColumn(),
            TextColumn("{task.description}"),
            console=console,
            transient=True,
            redirect_stdout=False,
            disable=not console.is_terminal,
        )
        self._task = self._bar.add_task("starting workers", total=1)

    def __enter__(self) -> Self:
        if not self._bar.disable:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def _advance(self, pack: Pack, share: float) -> str:
        for seed in pack.seeds:
            trial = pack.job.experiment.identity, seed
            self._done += self._work[trial] * (share - self._reached[trial])
            self._reached[trial] = share
        fraction = min(max(self._done / self._total, 1e-9), 1) if self._total else 1
        elapsed = time.monotonic() - self._start
        left = f"about {_clock(elapsed * (1 - fraction) / fraction)} left"
        status = f"{self._finished}/{len(self._work)} trials, {_clock(elapsed)} gone, {left}"
        self._bar.update(self._task, completed=fraction, description=status)
        return status

    def reached(self, pack: Pack, epoch: int) -> None:
        epochs = pack.job.experiment.settings["train"]["epochs"]
        status = self._advance(pack, epoch / epochs)
        if self._bar.disable and time.monotonic() - self._last_line > QUIET_SECONDS:
            self._line(f"{pack}: epoch {epoch} of {epochs}", status)

    def finished(self, pack: Pack) -> None:
        self._finished += len(pack.seeds)
        status = self._advance(pack, 1.0)
        if self._bar.disable:
            self._line(str(pack), status)

    def _line(self, subject: str, status: str) -> None:
        log.info("[%s] %s", status, subject)
        self._last_line = time.monotonic()
