"""Joining results folders. The sources are only read."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from bench.errors import BenchError
from bench.store.agreement import disagreement, trial_name
from bench.store.archive import refuse_archived
from bench.store.files import create_file, replace_file
from bench.store.folder import Contents, ResultsFolder
from bench.store.records import Experiment, Record

log = logging.getLogger(__name__)


@dataclass
class Merged:
    """How many records were new or already there, and a line on each that disagrees."""

    added: int = 0
    present: int = 0
    conflicts: list[str] = field(default_factory=list)


def merge_folders(sources: Sequence[Path], destination: Path) -> Merged:
    """Of records that disagree the first stays, and the others go to `conflicts/N/`."""
    refuse_archived(destination)
    target = ResultsFolder(destination)
    # Everything is read first, so that a bad source changes nothing.
    parts = [(folder, folder.read()) for folder in _source_folders(sources, destination)]
    for folder, contents in parts:
        if contents == Contents():
            log.warning("%s holds no results.", folder.path)
    if all(contents == Contents() for _, contents in parts):
        raise BenchError("Nothing to merge. Name other folders that `python -m bench run` wrote.")
    before = target.read(set_aside_damaged=True)
    keys, held = before.keys, {record.trial: record.experiment for record in before.records}
    taken = {own.experiment.key for own in (*before.records, *before.failures)}
    target.check_writable()

    def filed(experiment: Experiment) -> Experiment:
        """Under the one key that the destination has for it, or gets now."""
        if (identity := experiment.identity) not in keys:
            keys[identity] = identity if experiment.key in taken else experiment.key
            taken.add(keys[identity])
        return experiment.model_copy(update={"key": keys[identity]})

    merged = Merged()
    for folder, contents in parts:
        for record in contents.records:
            place = held.get(record.trial) or filed(record.experiment)
            _merge_record(record, place, folder, target, merged)
        for experiment in {r.experiment.identity: r.experiment for r in contents.records}.values():
            if (names := folder.label_names(experiment)) and not target.label_names(experiment):
                target.name_labels(experiment, names)
    whole = Contents.joined(target.read(), *(contents for _, contents in parts))
    for failure in whole.failures:
        target.add_failure(failure.model_copy(update={"experiment": filed(failure.experiment)}))
    for omission in whole.omissions:
        target.add_omission(omission)
    for command in whole.manifest:
        target.add_command(command)
    return merged


def _source_folders(sources: Sequence[Path], destination: Path) -> list[ResultsFolder]:
    """Each once, followed by the conflicts that it kept from merges of its own."""
    paths: dict[Path, Path] = {}
    for source in sources:
        if not os.path.isdir(source):  # noqa: PTH112 (Path.is_dir raises on some bad paths)
            raise BenchError(f"{source} is not a folder. Name the results folders to merge.")
        paths.setdefault(source.resolve(), source)
    paths.pop(destination.resolve(), None)  # as in `merge results/* --results results/all`
    kept = [folder for path in paths.values() for folder in sorted(path.glob("conflicts/*/"))]
    return [ResultsFolder(path) for path in (*paths.values(), *kept)]


def _merge_record(
    record: Record, filed: Experiment, source: ResultsFolder, target: ResultsFolder, merged: Merged
) -> None:
    is_new = target.record(filed, record.seed) is None
    difference = _copy_unless_different(record, filed, source, target)
    if difference is None:
        merged.added += is_new
        merged.present += not is_new
        return
    for number in count(1):
        aside = ResultsFolder(target.path / "conflicts" / str(number))
        if _copy_unless_different(record, filed, source, aside) is None:
            merged.conflicts.append(
                f"{trial_name(record)}: {difference}. The second, from {source.path}, is kept in "
                f"{aside.path}."
            )
            return


def _copy_unless_different(
    record: Record, filed: Experiment, source: ResultsFolder, target: ResultsFolder
) -> str | None:
    """Copy a trial, or the side files that `target` lacks. Returns how the two disagree."""
    origin, place = (record.experiment, record.seed), (filed, record.seed)
    held = target.record(*place)
    added = held and target.added(held)
    if held and (difference := disagreement(added.to(held) if added else held, record)):
        return difference
    write = create_file if held else replace_file  # side files without a record are leftovers
    for ours, theirs in zip(target.side_paths(*place), source.side_paths(*origin), strict=True):
        if theirs.exists() and not (held and ours.exists()):
            write(ours, _read(theirs))
    unscored = source.added(record) and source.record(*origin)  # as before `rescore`
    kept = held or (unscored or record).model_copy(update={"experiment": filed})
    if not (held or target.add_record(kept)):
        return _copy_unless_different(record, filed, source, target)  # another command was first
    if held or unscored:
        details = source.details(record)
        later = record.own_metrics, record.slices, details.by_label if details else None
        target.add_scores(kept, record.scores.get("test", {}), *later)
    return None


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None
