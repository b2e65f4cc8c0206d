"""A results folder: records, what lies beside them, failures and omissions."""

import glob
import hashlib
import logging
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.errors import BenchError
from bench.store.archive import is_archive, read_archive
from bench.store.documents import DamagedFile, Document, Parser
from bench.store.files import create_file, replace_file, safe_name, storing
from bench.store.records import (
    Added,
    ByLabel,
    Command,
    Details,
    Experiment,
    Failure,
    LabelNames,
    Omission,
    OwnMetric,
    Record,
    Search,
    Slice,
    Stored,
    TrialId,
    stored_keys,
)

log = logging.getLogger(__name__)
LateFiles = dict[str, dict[str, str]]  # by identity, the `late_files` of its records


@dataclass(frozen=True)
class Trial:
    """A finished seed with its side files. `test_scores` and `weights` are whole files."""

    record: Record
    details: Details | None = None
    test_scores: bytes | None = None
    weights: bytes | None = None


@dataclass(frozen=True)
class Contents:
    """What a folder holds. Failures and omissions that a record has overtaken are left out."""

    records: list[Record] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)
    manifest: list[Command] = field(default_factory=list)  # the earliest first

    @staticmethod
    def joined(*parts: "Contents") -> "Contents":
        """One of each trial, the first seen, in an order that no file system decides."""
        records = {r.trial: r for p in parts[::-1] for r in p.records}
        failures = {f.trial: f for p in parts[::-1] for f in p.failures}
        omissions = {(o.dataset, o.model or ""): o for p in parts[::-1] for o in p.omissions}
        commands = {(c.time, *c.experiments): c for p in parts for c in p.manifest}
        present = {
            (record.experiment.dataset, model)
            for record in records.values()
            for model in (record.experiment.model, "")
        }
        return Contents(
            sorted(records.values(), key=_order),
            sorted((failures[trial] for trial in failures.keys() - records.keys()), key=_order),
            [omissions[pair] for pair in sorted(omissions.keys() - present)],
            [commands[key] for key in sorted(commands)],
        )

    def only(self, trials: Collection[TrialId], searches: Collection[Search] = ()) -> "Contents":
        def narrowed(command: Command) -> Command:
            kept = [own for own in command.searches if own in searches]
            return command.model_copy(update={"searches": kept})

        return Contents(
            [record for record in self.records if record.trial in trials],
            [failure for failure in self.failures if failure.trial in trials],
            manifest=list(map(narrowed, self.manifest)),
        )

    @property
    def documents(self) -> list[Stored]:
        return [*self.records, *self.failures, *self.omissions, *self.manifest]

    @property
    def searches(self) -> dict[str, Search]:
        """By key, each with the longest list and the most seeds that were asked for.

        An earlier list that was given up before it finished a seed does not count, or it would
        hide the shorter ones for good.
        """
        tried = {own.trial for own in (*self.records, *self.failures)}
        asked = [search for command in self.manifest for search in command.searches]
        found: dict[str, Search] = {}
        for own in reversed(asked):
            later = found.get(own.key, own)
            counts = own.candidates[: len(later.candidates)] == later.candidates and any(
                all((i, seed) in tried for i in own.candidates) for seed in range(own.seeds)
            )
            seeds = max(own.seeds, later.seeds)
            found[own.key] = (own if counts else later).model_copy(update={"seeds": seeds})
        return found

    @property
    def candidates(self) -> set[str]:
        """The identities that nothing but a search has asked for."""
        asked = [own for command in self.manifest for own in command.experiments.items()]
        return {identity for identity, _ in asked} - {i for i, own in asked if not own.is_candidate}

    @property
    def keys(self) -> dict[str, str]:
        """By identity, the key that an experiment has here."""
        return stored_keys(own.experiment for own in (*self.records, *self.failures))

    @property
    def late_files(self) -> LateFiles:
        found: LateFiles = {}
        for record in self.records:
            found.setdefault(record.experiment.identity, {}).update(record.late_files)
        return found


def _order(document: Record | Failure) -> tuple[str, TrialId]:
    return document.experiment.key, document.trial


class ResultsFolder:
    """Reads and writes one folder. Several processes may share it."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._parser = Parser()
        self._records: dict[str, tuple[tuple[int, int, int], Record]] = {}  # by path, as read

    def _trial_path(self, area: str, experiment: Experiment, seed: int, ending: str) -> Path:
        name = f"{safe_name(experiment.model)}-{safe_name(experiment.key)}"
        return self.path / area / safe_name(experiment.dataset) / name / f"seed-{seed}{ending}"

    def record_path(self, experiment: Experiment, seed: int) -> Path:
        return self._trial_path("records", experiment, seed, ".json")

    def details_path(self, experiment: Experiment, seed: int) -> Path:
        return self._trial_path("records", experiment, seed, ".details")

    def test_scores_path(self, experiment: Experiment, seed: int) -> Path:
        return self._trial_path("records", experiment, seed, ".npz")

    def weights_path(self, experiment: Experiment, seed: int) -> Path:
        return self._trial_path("weights", experiment, seed, ".pt")

    def dropped_path(self, experiment: Experiment, seed: int) -> Path:
        """An empty file that stands for the others, of a candidate that could not be chosen."""
        return self._trial_path("records", experiment, seed, ".dropped")

    def drop_side_files(self, record: Record) -> None:
        *paths, mark = self.side_paths(record.experiment, record.seed)
        with storing(mark):
            if held := [path for path in paths if path.exists()]:
                mark.touch()
            for path in held:
                path.unlink(missing_ok=True)

    def is_dropped(self, record: Record) -> bool:
        place = record.experiment, record.seed
        return self.dropped_path(*place).exists() and not self.test_scores_path(*place).exists()

    def side_paths(self, experiment: Experiment, seed: int) -> list[Path]:
        """Where the files that come with a record lie, if it has them."""
        kinds = self.details_path, self.test_scores_path, self.weights_path, self.dropped_path
        return [path(experiment, seed) for path in kinds]

    def check_writable(self) -> None:
        """Find a full or read-only disk before any training."""
        probe = self.path / "records" / ".writable"
        replace_file(probe, b"\n")
        with storing(probe):
            probe.unlink(missing_ok=True)

    def add(self, trial: Trial) -> bool:
        """Store a trial unless its record exists. The record comes last: it marks it done."""
        place = trial.record.experiment, trial.record.seed
        done = self.record_path(*place).exists()
        if trial.weights is not None:  # a stored record keeps the weights that it came with
            (create_file if done else replace_file)(self.weights_path(*place), trial.weights)
        if done and not self.is_dropped(trial.record):
            return False
        if trial.details is not None:
            replace_file(self.details_path(*place), trial.details.encoded(indent=None))
        if trial.test_scores is not None:
            replace_file(self.test_scores_path(*place), trial.test_scores)
        return self.add_record(trial.record)

    def add_record(self, record: Record) -> bool:
        created = create_file(self.record_path(record.experiment, record.seed), record.encoded())
        with suppress(OSError):
            self._trial_path("failures", record.experiment, record.seed, ".json").unlink()
        return created

    def added(self, record: Record) -> Added | None:
        """What `add_scores` has stored for a record."""
        path = self._trial_path("rescored", record.experiment, record.seed, ".json")
        added = self._read(path, Added, set_aside=False) if path.exists() else None
        return added.up_to_date(record) if added and added.created == record.created else None

    def lacks_by_label(self, record: Record) -> bool:
        """Whether a record has details, and they lack scores by label."""
        return (details := self.details(record)) is not None and details.lacks_by_label

    def add_scores(
        self,
        record: Record,
        scores: dict[str, float],
        own_metrics: dict[str, OwnMetric],
        slices: tuple[Slice, ...],
        by_label: ByLabel | None,
        replace: bool = False,
    ) -> bool:
        """Store what a record lacks, and with `replace` its `own_metrics` anew. True if any."""
        before = self.added(record) or Added(
            key=record.experiment.key, seed=record.seed, created=record.created
        )
        held = before.to(record).scores["test"].keys() - (own_metrics if replace else ())
        changes: dict[str, Any] = {
            "scores": before.scores | {n: v for n, v in scores.items() if n not in held},
            "own_metrics": before.own_metrics
            | {n: own for n, own in own_metrics.items() if n not in held},
        }
        if slices and not any("macro_ap" in own.scores for own in before.to(record).slices):
            changes["slices"] = slices
        if by_label and self.lacks_by_label(record):
            changes["by_label"] = by_label
        if (after := before.model_copy(update=changes)).model_dump() == before.model_dump():
            return False
        path = self._trial_path("rescored", record.experiment, record.seed, ".json")
        replace_file(path, after.encoded(indent=None))
        return True

    def _names_path(self, experiment: Experiment) -> Path:
        name = f"{safe_name(experiment.dataset)}-{safe_name(experiment.fingerprint)}"
        return self.path / "labels" / f"{name}.json"

    def label_names(self, experiment: Experiment) -> list[str] | None:
        path = self._names_path(experiment)
        stored = self._read(path, LabelNames, set_aside=False) if path.exists() else None
        return stored.names if stored else None

    def name_labels(self, experiment: Experiment, names: Sequence[str]) -> None:
        if self.label_names(experiment) != list(names):
            replace_file(self._names_path(experiment), LabelNames(names=list(names)).encoded())

    def add_failure(self, failure: Failure) -> None:
        path = self._trial_path("failures", failure.experiment, failure.seed, ".json")
        replace_file(path, failure.encoded())

    def add_omission(self, omission: Omission) -> None:
        name = safe_name(f"{omission.dataset} {omission.model or ''}".strip())
        replace_file(self.path / "omissions" / f"{name}.json", omission.encoded())

    def add_command(self, command: Command) -> None:
        name = hashlib.sha256(content := command.encoded(indent=None)).hexdigest()[:16]
        replace_file(self.path / "manifest" / f"{name}.json", content)

    def record(self, experiment: Experiment, seed: int) -> Record | None:
        """One trial's record as it was stored, without added scores. A damaged one raises."""
        path = self.record_path(experiment, seed)
        return self._parser.read(path, Record) if os.path.lexists(path) else None

    def details(self, record: Record) -> Details | None:
        """The curves and per-label figures of a record, if they are there and whole."""
        path = self.details_path(record.experiment, record.seed)
        details = self._read(path, Details, set_aside=False) if path.exists() else None
        if details and details.lacks_by_label and (added := self.added(record)):
            details = details.model_copy(update={"by_label": added.by_label or details.by_label})
        names = details and self.label_names(record.experiment)
        return details.model_copy(update={"label_names": names}) if details and names else details

    def read(self, set_aside_damaged: bool = False) -> Contents:
        """Everything stored. A damaged file is named and skipped, or moved so that it reruns."""
        archived = read_archive(self.path) if is_archive(self.path) else []

        def documents(pattern: str, kind: type[Document]) -> list[Document]:
            paths = sorted(glob.glob(f"{glob.escape(str(self.path))}/{pattern}"))  # noqa: PTH207
            read = self._read_once if kind is Record else self._read
            found = (read(path, kind, set_aside_damaged) for path in paths)
            return [document for document in (*archived, *found) if isinstance(document, kind)]

        records = documents("records/*/*/seed-*.json", Record)
        if added := {
            (a.key, a.seed, a.created): a for a in documents("rescored/*/*/seed-*.json", Added)
        }:
            pairs = ((r, added.get((r.experiment.key, r.seed, r.created))) for r in records)
            records = [own.up_to_date(r).to(r) if own else r for r, own in pairs]
        return Contents.joined(
            Contents(
                records,
                documents("failures/*/*/seed-*.json", Failure),
                documents("omissions/*.json", Omission),
                documents("manifest/*.json", Command),
            )
        )

    def _read_once(self, path: str, kind: type[Stored], set_aside: bool) -> Record | None:
        """A record is never rewritten, so it is parsed again only if it is another file."""
        try:
            status = os.stat(path)  # noqa: PTH116 (a Path for each of many records is slow)
        except OSError:
            return self._read(path, Record, set_aside)
        file = status.st_ino, status.st_size, status.st_mtime_ns
        known, record = self._records.get(path, (None, None))
        if known != file and (record := self._read(path, Record, set_aside)):
            self._records[path] = file, record
        return record

    def _read(self, path: Path | str, kind: type[Document], set_aside: bool) -> Document | None:
        try:
            return self._parser.read(path, kind)
        except DamagedFile as damage:
            if not set_aside:
                log.warning("%s and was left out. Running its command again redoes it.", damage)
            elif target := self._set_aside(Path(path)):
                log.warning("%s; it is now %s and will be redone.", damage, target)
        except BenchError:
            if Path(path).exists():  # else another command has just removed it
                raise
        return None

    def _set_aside(self, path: Path) -> Path | None:
        try:
            content = path.read_bytes()
        except FileNotFoundError:  # another command was first
            return None
        place = self.path / "damaged" / path.relative_to(self.path)
        copies = 0
        while not create_file(target := place.with_suffix(f".damaged-{copies}"), content):
            copies += 1
        with storing(path):
            path.unlink(missing_ok=True)
        return target
