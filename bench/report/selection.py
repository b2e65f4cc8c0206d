"""Which experiments count: those of the code and data that were run last, and the best of them."""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from bench.errors import BenchError
from bench.models.metrics import METRICS
from bench.models.spec import without_draws
from bench.store.folder import Contents
from bench.store.records import Asked, Experiment, Failure, Record, Search, TrialId

_READING = ("data.direction", "data.weighted", "synthetic.")  # these change the fingerprint
LOSS = "loss"  # a criterion beside the metrics


def _versions(experiment: Experiment, asked: Asked | None) -> dict[Hashable, str]:
    """Of each thing that an experiment rests on, the version that it has."""
    settings, graph = experiment.flat_settings, (experiment.dataset, experiment.dataset_source)
    reading = {key: value for key, value in settings.items() if key.startswith(_READING)}
    versions: dict[Hashable, str] = {
        (*graph, experiment.task, json.dumps(reading, sort_keys=True)): experiment.fingerprint,
        # A file that the model reads may be another one on each graph.
        (*graph, experiment.model, json.dumps(settings, sort_keys=True)): experiment.identity,
    }
    if asked:
        versions.update(asked.code.items())
    elif ":" not in settings["train.loss"]:  # else the revision covers a user's loss too
        versions[experiment.model] = without_draws(experiment.revision)
    return versions


def superseded(contents: Contents) -> set[str]:
    """The identities of experiments whose code or data has since been run in another version."""
    experiments = {own.trial[0]: own.experiment for own in (*contents.failures, *contents.records)}
    times: dict[str, str] = defaultdict(str)
    for record in contents.records:  # for those that the manifest lacks
        times[record.trial[0]] = max(times[record.trial[0]], record.created)
    asked: dict[str, Asked] = {}
    for command in contents.manifest:
        asked |= command.experiments
        times |= dict.fromkeys(command.experiments, command.time)

    versions = {own: _versions(experiments[own], asked.get(own)) for own in experiments}
    last_run: dict[Hashable, dict[str, str]] = defaultdict(dict)
    for identity in sorted(versions, key=times.__getitem__):
        for thing, version in versions[identity].items():
            last_run[thing][version] = times[identity]
    return {
        identity
        for identity, own in versions.items()
        if any(last_run[thing][v] < max(last_run[thing].values()) for thing, v in own.items())
    }


def without(contents: Contents, identities: set[str]) -> Contents:
    return replace(
        contents,
        records=[record for record in contents.records if record.trial[0] not in identities],
        failures=[failure for failure in contents.failures if failure.trial[0] not in identities],
    )


def usual_metric(records: Sequence[Record], split: str = "test") -> str:
    """The dataset's own, where all of its records have that, or else micro-F1."""
    metric = next(filter(None, (record.experiment.metric for record in records)), "")
    is_held = all(metric in record.scores.get(split, ()) for record in records)
    return metric if metric and is_held else "micro_f1"


def validation_mean(records: Sequence[Record], metric: str) -> float:
    if metric == LOSS:
        return fmean(math.inf if own.val_loss is None else own.val_loss for own in records)
    for record in records:
        if metric not in record.scores.get("val", ()):
            raise BenchError(
                f"{record.experiment.model} on {record.experiment.dataset} has no validation "
                f"{metric} to be chosen by. Run it with split.val above 0."
            )
    return fmean(record.scores["val"][metric] for record in records)


def merit(records: Sequence[Record], metric: str) -> tuple[float, float]:
    """The higher the better: the validation score, and between equals the validation loss."""
    sign = -1 if metric == LOSS else METRICS[metric].sign
    return sign * validation_mean(records, metric), -validation_mean(records, LOSS)


def best_on_validation(candidates: Sequence[Sequence[Record]], metric: str | None = None) -> int:
    """The place of the best, and of equals the first.

    Only those that finished the most seeds take part, and they meet on the seeds that they share.
    """
    most = max(map(len, candidates))
    complete = {place: own for place, own in enumerate(candidates) if len(own) == most}
    shared = set.intersection(*({record.seed for record in own} for own in complete.values()))
    if len(complete) == 1 or not shared:
        return min(complete)
    metric = metric or usual_metric([r for own in complete.values() for r in own], "val")
    return max(complete, key=lambda i: merit([r for r in complete[i] if r.seed in shared], metric))


def _ranked(search: Search, records: Mapping[TrialId, Record], seed: int) -> dict[int, Record]:
    """A seed's finished candidates by their places, the best first.

    Validation nodes with one class have no AUC, and then the loss decides.
    """
    found = {
        i: records[own, seed] for i, own in enumerate(search.candidates) if (own, seed) in records
    }

    def merits(place: int) -> tuple[float, float]:
        record = found[place]
        if search.objective in record.scores["val"]:
            return merit([record], search.objective)
        return -math.inf, merit([record], LOSS)[0]

    return {place: found[place] for place in sorted(found, key=merits, reverse=True)}


def beaten(
    searches: Iterable[Search], records: Mapping[TrialId, Record], seeds: Collection[int]
) -> list[Record]:
    """The trials that none of these searches could choose, however short its list were cut."""
    every, leaders = {}, set()
    for ranked in (_ranked(search, records, seed) for search in searches for seed in seeds):
        earliest = math.inf
        for place, record in ranked.items():
            every[record.trial] = record
            if place < earliest:
                earliest = place
                leaders.add(record.trial)
    return [record for trial, record in every.items() if trial not in leaders]


@dataclass(frozen=True)
class Tuning:
    """A search with its stored trials. A seed counts once each candidate has finished or failed."""

    search: Search
    records: Mapping[TrialId, Record]
    failures: Mapping[TrialId, Failure]

    @property
    def count(self) -> int:
        return len({*self.search.candidates})

    def _lacking(self, seed: int) -> set[TrialId]:
        trials = {(identity, seed) for identity in self.search.candidates}
        return trials - self.records.keys() - self.failures.keys()

    @property
    def untrained(self) -> int:
        return sum(len(self._lacking(seed)) for seed in range(self.search.seeds))

    @cached_property
    def ranked(self) -> dict[int, dict[int, Record]]:
        """For each seed that counts, its finished candidates by place, the best first."""
        seeds = sorted({seed for _, seed in (*self.records, *self.failures)})
        return {s: _ranked(self.search, self.records, s) for s in seeds if not self._lacking(s)}

    def chosen(self, places: Collection[int] | None = None) -> list[Record]:
        """Each seed's best candidate, of all or of those at these places."""
        best = (
            next((r for i, r in own.items() if places is None or i in places), None)
            for own in self.ranked.values()
        )
        return list(filter(None, best))
