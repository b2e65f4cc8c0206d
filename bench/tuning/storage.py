"""A study on disk: plain JSON, one immutable file a trial, apart from the reported records."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import Field

from bench.store.documents import DamagedFile, read_document
from bench.store.files import create_file, replace_file, safe_name, storing
from bench.store.records import FORMAT_VERSION, Experiment, Stored

log = logging.getLogger(__name__)


class StudyPlan(Stored):
    """What a study searches. Its key is a hash of the rest.

    Attributes:
        base: the experiment that the search starts from.
        space: by dotted key, as a space file writes it.
        pruning: the rule by which candidates stop early, if they do.
    """

    format_version: int = FORMAT_VERSION
    key: str
    base: Experiment
    space: dict[str, Any]
    seeds: list[int]
    objective: str
    pruning: dict[str, Any] | None = None


class StudyTrial(Stored):
    """One point of a search, on all of the study's seeds.

    Attributes:
        values: the searched settings, by dotted key.
        score: the objective's mean on validation nodes; None if the trial failed or was pruned.
        validation: by seed, then by metric.
        seconds: the sum over its seeds.
        checks: in a study that prunes, the first seed's score at each check that was made.
        pruned: whether it was stopped at the last of those.
    """

    format_version: int = FORMAT_VERSION
    number: int
    values: dict[str, Any]
    score: float | None = None
    failure: str | None = None
    validation: dict[int, dict[str, float]] = Field(default_factory=dict)
    seconds: float = 0.0
    code_version: str = ""
    checks: dict[int, float] = Field(default_factory=dict)
    pruned: bool = False


def stored_plans(results: Path) -> Iterator[StudyPlan]:
    for path in sorted(results.glob("tuning/*/*/study.json")):
        with suppress(DamagedFile):
            yield read_document(path, StudyPlan)


class StudyFolder:
    """Several commands may share it."""

    def __init__(self, results: Path, plan: StudyPlan) -> None:
        self.plan = plan
        name = f"{safe_name(plan.base.model)}-{plan.key}"
        self.path = results / "tuning" / safe_name(plan.base.dataset) / name

    def _trial_path(self, number: int) -> Path:
        return self.path / f"trial-{number}.json"

    def begin(self) -> None:
        """Also finds a full or read-only disk, and a newer format, before any training."""
        path = self.path / "study.json"
        if path.exists():
            with suppress(DamagedFile):
                read_document(path, StudyPlan)
        replace_file(path, self.plan.encoded())

    def read(self, number: int) -> StudyTrial | None:
        path = self._trial_path(number)
        try:
            return read_document(path, StudyTrial) if path.exists() else None
        except DamagedFile as damage:
            aside = path.with_suffix(".damaged")
            log.warning("%s; it is now %s and will be redone.", damage, aside)
            with storing(path), suppress(FileNotFoundError):
                path.replace(aside)
            return None

    def add(self, trial: StudyTrial) -> StudyTrial:
        """The trial that counts: another command's, if that was first."""
        create_file(self._trial_path(trial.number), trial.encoded())
        return self.read(trial.number) or trial

    def forget(self, number: int) -> None:
        with storing(self.path):
            self._trial_path(number).unlink(missing_ok=True)
