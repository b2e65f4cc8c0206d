"""Scores that stored records lack, computed from their test logits without training."""

import inspect
import math
import zipfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
import torch

from bench.datamodules.graph import Graph, Split
from bench.datamodules.settings import SplitRule
from bench.datamodules.splits import make_split
from bench.errors import BenchError, unknown_name
from bench.models.metrics import METRICS
from bench.models.scoring.answers import Answers
from bench.models.tasks import STEPS_A_UNIT
from bench.plan.sources import Graphs
from bench.plugins import (
    absolute_spec,
    describe_error,
    is_plugin,
    load_callable,
    running_users_code,
    spec_digest,
)
from bench.report import names
from bench.store.agreement import TOLERANCE
from bench.store.archive import is_archive, refuse_archived
from bench.store.folder import ResultsFolder
from bench.store.records import OwnMetric, Record
from bench.training.breakdowns import Slicer, by_label

# What a user's metric may ask for, by the names of its arguments. Each is nodes × labels.
ARGUMENTS: dict[str, Callable[[Answers], np.ndarray]] = {
    "y_true": lambda a: a.truth.astype(int),
    "y_pred": lambda a: a.decisions.astype(int),
    "y_score": lambda a: (
        a.logits.double().sigmoid() if a.multilabel else a.logits.double().softmax(1)
    ).numpy(),
    "logits": lambda a: a.logits.numpy().copy(),
}


class CannotRescore(BenchError):
    """The reason why a trial is left as it is."""


@dataclass(frozen=True)
class UsersMetric:
    name: str
    arguments: list[str]
    stored: OwnMetric

    @classmethod
    def load(cls, source: str) -> "UsersMetric":
        function, name = load_callable(source), source.rpartition(":")[2]
        if name.lower() in names.METRICS:
            raise BenchError(f"--metrics {source}: {name} is built in. Give yours another name.")
        parameters = inspect.signature(function).parameters.values()
        needed = [p for p in parameters if p.default is p.empty or p.name in ARGUMENTS]
        arguments = [p.name for p in needed if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        if not arguments or set(arguments) - ARGUMENTS.keys():
            raise BenchError(
                f"--metrics {source} takes ({', '.join(arguments)}). Name its arguments for what "
                f"it needs, from {', '.join(ARGUMENTS)}, as in def {name}(y_true, y_score)."
            )
        lower = bool(getattr(function, "lower_is_better", False))
        revision = spec_digest(source)
        stored = OwnMetric(source=absolute_spec(source), revision=revision, lower_is_better=lower)
        return cls(name, arguments, stored)

    def is_in(self, record: Record) -> bool:
        held = record.own_metrics.get(self.name)
        return held is not None and held.revision == self.stored.revision

    def score(self, answers: Answers) -> float:
        try:
            with running_users_code():
                function = load_callable(self.stored.source)
                value = function(**{name: ARGUMENTS[name](answers) for name in self.arguments})
        except Exception as error:
            raise CannotRescore(f"{self.name} failed with {describe_error(error)}") from None
        try:
            if math.isfinite(value):
                return float(value)
        except (TypeError, ValueError, RuntimeError):
            value = type(value).__name__
        raise CannotRescore(f"{self.name} returned {value}, and must return one finite number")


@dataclass
class Rescored:
    """How many records gained scores, and by reason those that lack some still."""

    added: int = 0
    left: dict[str, list[Record]] = field(default_factory=lambda: defaultdict(list))


def users_metrics(given: Sequence[str]) -> list[UsersMetric]:
    """A built-in name may be among `given`, but those are computed anyway."""
    for name in given:
        if not is_plugin(name) and name.lower() not in METRICS:
            raise unknown_name("metric", name, [*METRICS, "FILE.py:CALLABLE"])
    sources = dict.fromkeys(absolute_spec(source) for source in given if is_plugin(source))
    metrics = [UsersMetric.load(source) for source in sources]
    if len({metric.name.lower() for metric in metrics}) < len(metrics):
        raise BenchError("Two of --metrics would give their columns one name. Rename one.")
    return metrics


def rescore(path: Path, own: Sequence[UsersMetric], graphs: Graphs) -> Rescored:
    """Add to each record of a folder the scores and breakdowns that it lacks."""
    if is_archive(path):
        raise BenchError(
            f"{path} is an archive, which has no logits to score. Rescore the folder that it was "
            "made from and archive that again, or train its experiments again with `run`."
        )
    refuse_archived(path)
    folder, outcome, slicer = ResultsFolder(path), Rescored(), cache(Slicer)
    wanting = [
        record
        for record in folder.read().records
        if not folder.is_dropped(record)
        if _lacks_any(record)
        or folder.lacks_by_label(record)
        or not all(m.is_in(record) for m in own)
    ]
    for _, group in groupby(wanting, lambda record: record.experiment.identity):
        records = list(group)
        try:
            graph = graphs.of(records[0].experiment)
        except BenchError as error:
            outcome.left[str(error)] += records
            continue
        for record in records:
            try:
                answers, split = _answers(folder, record, graph)
            except CannotRescore as reason:
                outcome.left[str(reason)].append(record)
                continue
            scores, described = dict(answers.scores), {}
            for metric in (metric for metric in own if not metric.is_in(record)):
                try:
                    scores[metric.name], described[metric.name] = (
                        metric.score(answers),
                        metric.stored,
                    )
                except CannotRescore as reason:
                    outcome.left[str(reason)].append(record)
            slices = slicer(graph).slices(answers, split)
            outcome.added += folder.add_scores(
                record, scores, described, slices, by_label(answers), replace=True
            )
    return outcome


def _lacks_any(record: Record) -> bool:
    """A metric that is undefined on its test nodes is looked for each time, to no harm."""
    multilabel, stored = record.experiment.task == "multilabel", record.scores.get("test", {})
    labels = sum(own.size for own in record.slices if own.by == "frequency")
    return not record.slices or any(
        name not in stored and not metric.why_undefined(multilabel, labels)
        for name, metric in METRICS.items()
        if record.threshold is not None or not metric.needs_validation
    )


def _answers(folder: ResultsFolder, record: Record, graph: Graph) -> tuple[Answers, Split]:
    """A record's stored logits, once they are known to give its stored scores."""
    settings = record.experiment.settings
    split = make_split(graph, SplitRule(**settings["split"]), record.seed)
    if split.digest != record.split_digest:
        raise CannotRescore("the split is no longer the one that was tested")
    if not (path := folder.test_scores_path(record.experiment, record.seed)).exists():
        raise CannotRescore("no logits are stored, as for any record that came from an archive")
    try:
        with np.load(path) as stored:
            nodes, logits = stored["nodes"], torch.from_numpy(stored["logits"])
    except (OSError, ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile):
        raise CannotRescore(f"{path} is damaged") from None
    y = torch.from_numpy(graph.labels[split.test].astype(bool).toarray())
    threshold = None
    if record.threshold is not None:  # the probability of a logit on the grid
        logit = math.log(record.threshold / (1 - record.threshold))
        threshold = round(logit * STEPS_A_UNIT) / STEPS_A_UNIT
    answers = Answers(logits, y, settings["decision"]["rule"], threshold)
    fits = np.array_equal(nodes, split.test) and logits.shape == y.shape and logits.isfinite().all()
    held = record.scores["test"]
    if not fits or any(abs(held.get(n, v) - v) > TOLERANCE for n, v in answers.scores.items()):
        raise CannotRescore(f"the logits in {path} do not give the record's scores")
    return answers, split
