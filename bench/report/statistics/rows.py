"""Records grouped into rows, one an experiment, each labelled by what sets it apart."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from bench.report import names
from bench.report.statistics.measures import COSTS, measures_of
from bench.report.statistics.view import View
from bench.store.records import Experiment, Record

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
    """An experiment's finished seeds. There are none if every seed failed.

    Attributes:
        protocol: what sets its data, split and decision rule apart from the dataset's others.
        variant: what sets it apart from the same model's other experiments on the dataset.
        device: empty unless devices are compared.
        data: the fingerprint that stands for its data, with or without edge weights.
        published: whether it is one of a published set.
    """

    experiment: Experiment
    records: list[Record]
    protocol: dict[str, Any]
    variant: dict[str, Any]
    device: str = ""
    data: str = ""
    published: bool = False
    view: View = field(default_factory=View)

    @property
    def dataset(self) -> str:
        return self.experiment.dataset

    @property
    def model(self) -> str:
        return self.experiment.model

    @cached_property
    def block(self) -> tuple[str, str, str]:
        """Equal for the rows that may be compared with each other."""
        return self.dataset, json.dumps(self.conditions, sort_keys=True), self.device

    @property
    def conditions(self) -> dict[str, Any]:
        """The whole protocol: data, task, split, decision rule and noise."""
        return _protocol(self.experiment, self.data or self.experiment.fingerprint)

    @property
    def differences(self) -> dict[str, Any]:
        return self.protocol | self.variant

    @property
    def label(self) -> str:
        return _label(self.differences)

    @property
    def dataset_name(self) -> str:
        return self.view.dataset_name(self.dataset)

    @property
    def model_name(self) -> str:
        return self.view.model_name(self.model) + names.PUBLISHED_MARK * self.published

    @property
    def column(self) -> str:
        """Its model, told from the same model of a published set."""
        return self.model + "_published" * self.published

    @property
    def model_order(self) -> tuple[Any, ...]:
        """Unless models were chosen, the user's own follow the published ones."""
        return not (self.published or self.view.models), *self.view.model_order(self.model)

    @property
    def block_name(self) -> str:
        """The dataset, with its protocol and device where there are several."""
        return _qualified(self.dataset_name, self.protocol, self.device)

    @property
    def method_name(self) -> str:
        """The model, with its variant where there are several."""
        return _qualified(self.model_name, self.variant)

    @property
    def name(self) -> str:
        return f"{self.method_name} on {self.block_name}"

    def values(self, metric: str) -> dict[int, float]:
        """By seed, the score on the view's split or the cost, in its measure's unit."""
        scale, split = self.view.measure(metric).scale, self.view.split
        stored = {
            r.seed: getattr(r, metric) if metric in COSTS else r.scores.get(split, {}).get(metric)
            for r in self.records
        }
        return {seed: scale * value for seed, value in stored.items() if value is not None}


def _label(settings: dict[str, Any]) -> str:
    """Kinds of noise that are at 0 go without saying."""
    noise = {key: share for key, share in settings.items() if key.startswith("noise.")}
    said = names.settings_text({k: v for k, v in settings.items() if noise.get(k, 1)}, short=True)
    return ", ".join(filter(None, [said, "no noise" if noise and not any(noise.values()) else ""]))


def _qualified(name: str, settings: dict[str, Any], device: str = "") -> str:
    details = ", ".join(filter(None, [_label(settings), device]))
    return f"{name} ({details})" if details else name


def make_rows(
    records: Iterable[Record],
    failed: Iterable[Experiment] = (),
    by_device: bool = False,
    view: View | None = None,
    published: Collection[str] = (),
) -> list[Row]:
    """Rows in reading order. Of a trial stored twice, on one device if `by_device`, the first.

    `published` holds the identities of a published set's experiments.
    """
    records = list(records)
    view = view or View(measures=measures_of(records))
    devices = device_labels(records) if by_device else {}
    trials: dict[str, dict[str, dict[int, Record]]] = defaultdict(lambda: defaultdict(dict))
    for record in records:
        device = devices.get((record.device, record.device_name), "")
        trials[record.experiment.identity][device].setdefault(record.seed, record)

    stored = sorted([*(record.experiment for record in records), *failed], key=lambda e: e.key)
    experiments = [copies[0] for copies in grouped(stored, lambda e: e.identity).values()]
    rows = []
    for siblings in grouped(experiments, lambda experiment: experiment.dataset).values():
        data = _data_behind(siblings, trials)
        protocols = _protocol_labels(siblings, data)
        for (_, ours), versions in grouped(
            siblings, lambda e: (e.model, e.identity in published)
        ).items():
            variants = _variant_labels(versions, protocols)
            for experiment in versions:
                labels = protocols[experiment.identity], variants[experiment.identity]
                for device, seeds in (trials[experiment.identity] or {"": {}}).items():
                    own = [seeds[seed] for seed in sorted(seeds)]
                    rows.append(
                        Row(experiment, own, *labels, device, data[experiment.identity], ours, view)
                    )
    return sorted(rows, key=_row_order)


def method_names(rows: Iterable[Row]) -> list[str]:
    """The rows' distinct models and variants, in reading order."""
    in_order = sorted(rows, key=lambda row: (row.model_order, settings_order(row.variant)))
    return list(dict.fromkeys(row.method_name for row in in_order))


def device_labels(records: Iterable[Record]) -> dict[tuple[str, str], str]:
    """By device type and hardware: the type alone, unless it stands for several kinds."""
    kinds = sorted({(record.device, record.device_name) for record in records})
    types = [device for device, _ in kinds]
    return {kind: kind[0] if types.count(kind[0]) == 1 else ": ".join(kind) for kind in kinds}


def _protocol(experiment: Experiment, data: str) -> dict[str, Any]:
    """Settings that are unset or off go without saying."""
    return {"task": experiment.task, "fingerprint": data} | {
        key: value
        for key, value in experiment.flat_settings.items()
        if key.startswith(PROTOCOL_SECTIONS) and value is not None and value is not False
        if value or not key.startswith("noise.")
    }


def _origin(experiment: Experiment) -> str:
    """What explains another fingerprint, besides edge weights."""
    return json.dumps([experiment.task, experiment.settings.get("synthetic")], sort_keys=True)


def _data_behind(
    experiments: list[Experiment], trials: dict[str, dict[str, dict[int, Record]]]
) -> dict[str, str]:
    """By identity, a fingerprint that is the same for one graph with and without its edge weights.

    Two fingerprints count as one graph only if nothing stored speaks against it.
    """
    data = {experiment.identity: experiment.fingerprint for experiment in experiments}
    for alike in grouped(experiments, _origin).values():
        readings = {(bool(e.flat_settings.get("data.weighted")), e.fingerprint) for e in alike}
        if sorted(weighted for weighted, _ in readings) != [False, True]:
            continue
        splits = {
            (json.dumps(e.settings.get("split"), sort_keys=True), seed, record.split_digest)
            for e in alike
            for seeds in trials[e.identity].values()
            for seed, record in seeds.items()
        }
        same_splits = len(splits) == len({(rule, seed) for rule, seed, _ in splits})
        if same_splits and len({e.dataset_source for e in alike}) == 1:
            data |= {experiment.identity: min(readings)[1] for experiment in alike}
    return data


def _differing(settings: Sequence[dict[str, Any]]) -> list[str]:
    """The keys that have several values, or that some lack."""
    keys = dict.fromkeys(key for values in settings for key in values)
    first, absent = settings[0], object()
    return [k for k in keys if any(own.get(k, absent) != first.get(k, absent) for own in settings)]


def _picked(settings: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    return {key: settings[key] for key in keys if key in settings}


def _protocol_labels(
    experiments: list[Experiment], data: dict[str, str]
) -> dict[str, dict[str, Any]]:
    protocols = [_protocol(experiment, data[experiment.identity]) for experiment in experiments]
    noise = sorted({key for protocol in protocols for key in protocol if key.startswith("noise.")})
    protocols = [
        {k: v for k, v in p.items() if k not in noise} | {key: p.get(key, 0) for key in noise}
        for p in protocols
    ]
    keys = [key for key in _differing(protocols) if key != "fingerprint"]
    labels = [_picked(protocol, keys) for protocol in protocols]
    if any(
        len({data[e.identity] for e in same}) > 1 for same in grouped(experiments, _origin).values()
    ):
        short = _abbreviations(data.values())
        for label, experiment in zip(labels, experiments, strict=True):
            label["fingerprint"] = short[data[experiment.identity]]
    return {e.identity: label for e, label in zip(experiments, labels, strict=True)}


def _abbreviations(digests: Iterable[str]) -> dict[str, str]:
    short = {digest: digest[:8] for digest in digests}
    return short if len(set(short.values())) == len(short) else {d: d for d in short}


def _variant_labels(
    experiments: list[Experiment], protocols: dict[str, dict[str, Any]]
) -> dict[str, dict[str, Any]]:
    settings = [
        {k: v for k, v in e.flat_settings.items() if not k.startswith(PROTOCOL_SECTIONS)}
        | {"revision": e.revision}
        for e in experiments
    ]
    keys = _differing(settings)
    labels = {e.identity: _picked(s, keys) for e, s in zip(experiments, settings, strict=True)}
    if len({repr(protocols[own] | label) for own, label in labels.items()}) == len(labels):
        return labels
    short = _abbreviations(e.key for e in experiments)
    return {e.identity: labels[e.identity] | {"experiment": short[e.key]} for e in experiments}


def settings_order(settings: dict[str, Any]) -> list[tuple[str, bool, float, str]]:
    """A sort key that puts 2 before 10."""
    return [
        (key, False, value, "") if isinstance(value, int | float) else (key, True, 0, str(value))
        for key, value in settings.items()
    ]


def _row_order(row: Row) -> tuple[Any, ...]:
    return (
        row.view.dataset_order(row.dataset),
        settings_order(row.protocol),
        row.model_order,
        settings_order(row.variant),
        row.device,
    )
