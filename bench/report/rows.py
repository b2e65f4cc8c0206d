"""Records grouped into the rows of a table, each labelled by what sets it apart."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

from bench.errors import BenchError
from bench.report import names
from bench.report.selection import Tuning
from bench.report.view import View
from bench.store.folder import Contents
from bench.store.records import Experiment, Failure, Record, Search

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

# Rows that differ in these sections answer different questions, and are never compared.
PROTOCOL_SECTIONS = ("split.", "decision.", "synthetic.", "noise.")


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """The items by key, both in order of first appearance."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


@dataclass(frozen=True, eq=False)
class Row:
    """A method on a dataset: a record for each finished seed, of one experiment or of several.

    Attributes:
        experiment: the one that stands for them.
        device: empty unless devices are compared.
        data: the fingerprint that stands for its data, with or without edge weights.
        protocol: what sets its data, split and decision rule apart from the dataset's others.
        variant: what sets it apart from the same model's other rows on the dataset.
        named: the settings of `variant` that `model_name` stands for.
        tuning: the search that chose its records, if one did.
    """

    experiment: Experiment
    records: list[Record]
    failures: Sequence[Failure] = ()
    device: str = ""
    published: bool = False
    data: str = ""
    protocol: dict[str, Any] = field(default_factory=dict)
    variant: dict[str, Any] = field(default_factory=dict)
    dataset_name: str = ""
    model_name: str = ""
    named: Sequence[str] = ()
    tuning: Tuning | None = None

    @property
    def key(self) -> str:
        return self.tuning.search.key if self.tuning else self.experiment.key

    @property
    def searched(self) -> dict[str, Any]:
        return self.tuning.search.space if self.tuning else {}

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Those that all its records have, and the length of its list of candidates."""
        fixed = {k: v for k, v in self.experiment.flat_settings.items() if k not in self.searched}
        return fixed | {"candidates": len(self.tuning.search.candidates) if self.tuning else 1}

    @property
    def dataset(self) -> str:
        return self.experiment.dataset

    @property
    def model(self) -> str:
        return self.experiment.model

    @cached_property
    def conditions(self) -> dict[str, Any]:
        """The whole protocol: data, task, split, decision rule and noise, less what is off."""
        return {"task": self.experiment.task, "fingerprint": self.data} | {
            key: value
            for key, value in self.experiment.flat_settings.items()
            if key.startswith(PROTOCOL_SECTIONS) and value is not None and value is not False
            if value or not key.startswith("noise.")
        }

    @cached_property
    def block(self) -> str:
        """Equal for the rows that may be compared with each other."""
        return json.dumps([self.dataset, self.conditions, self.device], sort_keys=True)

    @property
    def differences(self) -> dict[str, Any]:
        return self.protocol | self.variant

    @property
    def label(self) -> str:
        return _label(self.differences, self.named)

    @property
    def block_name(self) -> str:
        return _qualified(self.dataset_name, _label(self.protocol), self.device)

    @property
    def method(self) -> str:
        return _qualified(self.model_name, _label(self.variant, self.named))

    @property
    def name(self) -> str:
        return f"{self.method} on {self.block_name}"


def _label(settings: dict[str, Any], besides: Sequence[str] = ()) -> str:
    """Kinds of noise that are at 0 go without saying."""
    noise = {key: share for key, share in settings.items() if key.startswith("noise.")}
    said = {k: v for k, v in settings.items() if noise.get(k, 1) and k not in besides}
    clean = "no noise" if noise and not any(noise.values()) else ""
    return ", ".join(filter(None, [names.settings_text(said, short=True), clean]))


def _qualified(name: str, *details: str) -> str:
    return f"{name} ({', '.join(filter(None, details))})" if any(details) else name


def make_rows(
    contents: Contents, view: View, by_device: bool = False, published: Collection[str] = ()
) -> list[Row]:
    """Rows in reading order. Of a trial stored twice, on one device if `by_device`, the first.

    `published` holds the identities of a published set's experiments.
    """
    devices = device_labels(contents.records) if by_device else {}
    finished = grouped(contents.records, lambda record: record.trial[0])
    failed = grouped(contents.failures, lambda failure: failure.trial[0])
    candidates, rows = contents.candidates, []
    subjects: list[tuple[list[str], Search | None]] = [
        *(([identity], None) for identity in sorted((finished | failed).keys() - candidates)),
        *((search.candidates, search) for search in contents.searches.values()),
    ]
    for identities, search in subjects:
        records = [record for own in dict.fromkeys(identities) for record in finished.get(own, ())]
        failures = [failure for own in dict.fromkeys(identities) for failure in failed.get(own, ())]
        if not (stored := [own.experiment for own in (*records, *failures)]):
            continue
        experiment = min(stored, key=lambda own: (identities.index(own.identity), own.key))
        on_devices = grouped(records, lambda r: devices.get((r.device, r.device_name), ""))
        for device, own in (on_devices or {"": []}).items():
            first = {trial: copies[0] for trial, copies in grouped(own, lambda r: r.trial).items()}
            is_published = all(identity in published for identity in identities)
            row = Row(experiment, [first[t] for t in sorted(first)], failures, device, is_published)
            if search:
                tuning = Tuning(search, first, {failure.trial: failure for failure in failures})
                lost = [failure for failure in failures if tuning.ranked.get(failure.seed) == {}]
                row = replace(row, records=tuning.chosen(), failures=lost, tuning=tuning)
            rows.append(row)
    datasets = grouped(rows, lambda row: row.dataset).values()
    rows = [row for own in datasets for row in _with_protocols(own)]
    models = grouped(rows, lambda row: (row.model, row.published)).values()
    labelled = [row for own in models for row in _with_variants(own, view)]
    for row, *others in grouped(labelled, lambda row: (row.block, row.method)).values():
        if others:
            raise BenchError(f"--names would call two rows {row.name}. Give each its own name.")

    def order(row: Row) -> tuple[Any, ...]:
        block = view.dataset_order(row.dataset), settings_order(row.protocol)
        return *block, method_order(row, view), row.device

    return sorted(labelled, key=order)


def method_order(row: Row, view: View) -> tuple[Any, ...]:
    """Unless models were chosen, the user's own follow the published ones."""
    is_later = not (row.published or view.models)
    return is_later, *view.model_order(row.model), settings_order(row.variant)


def settings_order(settings: dict[str, Any]) -> tuple[tuple[str, bool, float, str], ...]:
    """A sort key that puts 2 before 10."""
    return tuple(
        (key, False, value, "") if isinstance(value, int | float) else (key, True, 0, str(value))
        for key, value in settings.items()
    )


def device_labels(records: Iterable[Record]) -> dict[tuple[str, str], str]:
    """By device type and hardware: the type alone, unless it stands for several kinds."""
    kinds = sorted({(record.device, record.device_name) for record in records})
    types = [device for device, _ in kinds]
    return {kind: kind[0] if types.count(kind[0]) == 1 else ": ".join(kind) for kind in kinds}


def _differences(settings: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Of each, the keys that have several values or that some lack."""
    first, absent = settings[0], object()
    keys = dict.fromkeys(key for own in settings for key in own)
    varied = [k for k in keys if any(s.get(k, absent) != first.get(k, absent) for s in settings)]
    return [{key: own[key] for key in varied if key in own} for own in settings]


def _is_one_graph(rows: list[Row]) -> bool:
    """Whether two fingerprints are a graph's with and without weights, for all that is stored."""
    readings = {
        (bool(row.experiment.flat_settings.get("data.weighted")), row.experiment.fingerprint)
        for row in rows
    }
    if sorted(weighted for weighted, _ in readings) != [False, True]:
        return False
    splits = {
        (str(row.experiment.settings["split"]), record.seed, record.split_digest)
        for row in rows
        for record in row.records
    }
    has_one_source = len({row.experiment.dataset_source for row in rows}) == 1
    return has_one_source and len(splits) == len({(rule, seed) for rule, seed, _ in splits})


def _with_protocols(rows: list[Row]) -> list[Row]:
    """One dataset's rows."""
    origins = grouped(
        rows, lambda r: str([r.experiment.task, r.experiment.settings.get("synthetic")])
    )
    rows, has_versions = [], False
    for alike in origins.values():
        fingerprints = {row.experiment.fingerprint for row in alike}
        shared = min(fingerprints) if _is_one_graph(alike) else None
        has_versions |= len(fingerprints) > 1 and not shared
        rows += [replace(row, data=shared or row.experiment.fingerprint) for row in alike]
    noise = sorted({key for row in rows for key in row.conditions if key.startswith("noise.")})
    protocols = _differences(
        [
            {k: v for k, v in row.conditions.items() if k not in (*noise, "fingerprint")}
            | {key: row.conditions.get(key, 0) for key in noise}
            | {"fingerprint": row.data[:8] if has_versions else ""}
            for row in rows
        ]
    )
    return [replace(row, protocol=own) for row, own in zip(rows, protocols, strict=True)]


def _with_variants(rows: list[Row], view: View) -> Iterable[Row]:
    """One model's rows. A setting that varies on one dataset is named on all of them."""
    settings = {
        row: {k: v for k, v in row.settings.items() if not k.startswith(PROTOCOL_SECTIONS)}
        | {"revision": row.experiment.revision}
        for row in rows
    }
    varied = {
        key
        for siblings in grouped(rows, lambda row: row.dataset).values()
        for own in _differences([row.experiment.flat_settings | settings[row] for row in siblings])
        for key in own
        if not key.startswith(PROTOCOL_SECTIONS)
    }
    variants = {row: {k: v for k, v in settings[row].items() if k in varied} for row in rows}
    alike = Counter((row.block, repr(variants[row])) for row in rows)
    for row, variant in variants.items():
        if alike[row.block, repr(variant)] > 1:
            variant = variant | (
                {"search": row.key[:8]}
                if row.tuning
                else {"experiment": row.experiment.identity[:8]}
            )
        titles = [
            (own.keys_in(row.model, row.settings) or [], title)
            for own, title in view.titles.items()
        ]
        named, title = max(titles, key=lambda own: len(own[0]), default=([], ""))
        title = title if named else view.model_name(row.model)
        yield replace(
            row,
            variant=variant,
            named=named,
            dataset_name=view.dataset_name(row.dataset),
            model_name=title + names.PUBLISHED_MARK if row.published else title,
        )
