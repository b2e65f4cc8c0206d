"""Which experiments count: those of the code and data that were run last, and the best of them."""

import json
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from statistics import fmean

from bench.errors import BenchError
from bench.models.metrics import METRICS
from bench.models.spec import without_draws
from bench.store.folder import Contents
from bench.store.records import Asked, Experiment, Record

_READING = ("data.direction", "data.weighted", "synthetic.")  # these change the fingerprint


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
    for record in records:
        if metric not in record.scores.get("val", ()):
            raise BenchError(
                f"{record.experiment.model} on {record.experiment.dataset} has no validation "
                f"{metric} to be chosen by. Run it with split.val above 0."
            )
    return fmean(record.scores["val"][metric] for record in records)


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

    def merit(place: int) -> float:
        records = [record for record in complete[place] if record.seed in shared]
        return METRICS[metric].sign * validation_mean(records, metric)

    return max(complete, key=merit)
