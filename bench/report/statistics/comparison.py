"""The numbers of a comparison, before any layout."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from bench.errors import BenchError
from bench.report.names import SECONDS, SPLITS, metric_order
from bench.report.sources import PUBLISHED_SETS, read_published
from bench.report.statistics.contrasts import Contrast, Ranking, contrast_rows, rank_rows
from bench.report.statistics.fairness import Unequal, unequal_settings
from bench.report.statistics.measures import Measure, measures_of
from bench.report.statistics.parts import validation_score
from bench.report.statistics.rows import Row, grouped, make_rows
from bench.report.statistics.significance import mean, sample_sd
from bench.report.statistics.view import (
    View,
    choose,
    choose_datasets,
    choose_model,
    choose_models,
    match_titles,
    narrowed,
    stored_datasets,
    stored_models,
)
from bench.report.titles import Names, read_titles
from bench.store.folder import Contents

DEFAULT_METRICS = ("micro_f1", "macro_f1")
LAYOUTS = ("long", "wide", "paper")
GROUPINGS = ("device",)


@dataclass(frozen=True)
class Summary:
    """A row's seeds on one metric. `decimals` is how many are printed."""

    mean: float
    sd: float | None
    seeds: int
    best: bool
    second: bool = False
    decimals: int = 1


@dataclass(frozen=True)
class Comparison:
    """Rows with their figures.

    The dictionaries are by metric. Contrasts need a baseline; rankings, that or `paper`.
    `repeated` holds the keys of the published experiments that the user ran too.
    `winners` are the rows that `best_on_val` kept out of several, with their variants.
    """

    contents: Contents
    rows: list[Row]
    metrics: list[str]
    layout: str
    by_device: bool
    baseline: str | None
    summaries: dict[str, dict[Row, Summary]]
    contrasts: dict[str, dict[Row, Contrast]]
    rankings: dict[str, Ranking]
    view: View = field(default_factory=View)
    published: str | None = None
    repeated: frozenset[str] = frozenset()
    deviations: bool = True
    winners: Sequence[Row] = ()

    def measure(self, metric: str) -> Measure:
        """A metric's title, unit and direction."""
        return self.view.measure(metric)

    @cached_property
    def unequal(self) -> dict[tuple[str, str, str], Unequal]:
        return unequal_settings(self.rows)

    @cached_property
    def models(self) -> list[str]:
        """Every model that ran, failed or declined."""
        return sorted(stored_models(self.contents), key=self.view.model_order)

    @cached_property
    def columns(self) -> dict[str, str]:
        """The name of each `Row.column`, and of each model that has no row, in reading order."""
        ran = {row.model for row in self.rows}
        found = {(row.model_order, row.column, row.model_name) for row in self.rows} | {
            ((not self.view.models, *self.view.model_order(m)), m, self.view.model_name(m))
            for m in self.models
            if m not in ran
        }
        return {column: name for _, column, name in sorted(found)}

    @property
    def baseline_name(self) -> str:
        rows = (row for row in self.rows if row.model == self.baseline)
        return max((row.model_name for row in rows), key=len, default="")  # the published, if any


def stored_metrics(contents: Contents) -> list[str]:
    metrics = {metric for record in contents.records for metric in record.scores.get("test", {})}
    return sorted(metrics, key=metric_order)


def usual_metrics(contents: Contents) -> list[str]:
    """Those that the stored datasets name as their own."""
    metrics = {
        metric
        for record in contents.records
        if (metric := record.experiment.metric) and metric in record.scores.get("test", {})
    }
    return sorted(metrics, key=metric_order)


def compare(
    contents: Contents,
    metrics: Sequence[str] | None = None,
    layout: str = "long",
    by: str | None = None,
    baseline: str | None = None,
    *,
    datasets: Sequence[str] | None = None,
    models: Sequence[str] | None = None,
    split: str = "test",
    names: Names | None = None,
    published: str | None = None,
    deviations: bool = True,
    best_on_val: bool = False,
) -> Comparison:
    """Summarise `contents`. The options are those of the `table` command."""
    by_device = by is not None and choose("--by value", by, GROUPINGS) == "device"
    layout = choose("layout", layout, LAYOUTS)
    keys, repeated = set[str](), frozenset[str]()
    if published is not None:
        published = choose("published set", published, PUBLISHED_SETS)
        ours = read_published(published)
        ours = narrowed(ours, () if datasets else list(stored_datasets(contents)), ())
        keys = {record.experiment.identity for record in ours.records}
        repeated = frozenset(keys & {record.experiment.identity for record in contents.records})
        joined = Contents.joined(contents, ours)
        contents = replace(joined, records=contents.records + ours.records) if by_device else joined

    measures = measures_of(contents.records)
    known = sorted({*measures, *stored_metrics(contents)}, key=metric_order)
    view = View(
        choose("split", split, SPLITS),
        choose_datasets(datasets, contents),
        choose_models(models, contents),
        match_titles(read_titles(names), contents, known),
        measures,
    )
    contents = narrowed(contents, view.datasets, view.models)
    metrics = [metrics] if isinstance(metrics, str) else metrics
    metrics = metrics or [*usual_metrics(contents), *DEFAULT_METRICS]
    shown = [choose("metric", metric, known) for metric in metrics]
    shown = list(dict.fromkeys([*shown, SECONDS] if by_device else shown))
    failed = (failure.experiment for failure in contents.failures)
    rows = make_rows(contents.records, failed, by_device, view, keys)
    winners = []
    if best_on_val:
        rivals = grouped(rows, lambda row: (row.block, row.column)).values()
        kept = {_best_on_validation(own): len(own) for own in rivals}
        winners = [row for row, count in kept.items() if count > 1 and row.records]
        rows = [replace(row, variant={}) for row in kept]

    scores = [metric for metric in shown if view.measure(metric).is_score]
    contrasts = {}
    if baseline is not None:
        finished = sorted({row.model for row in rows if row.records}, key=view.model_order)
        baseline = choose_model("baseline", baseline, finished)
        if not scores:
            raise BenchError(f"--baseline compares scores, not {shown[0]}. Add one to --metrics.")
        contrasts = {metric: contrast_rows(rows, baseline, metric) for metric in scores}
    ranked = scores if baseline or layout == "paper" else []
    return Comparison(
        contents,
        rows,
        shown,
        layout,
        by_device,
        baseline,
        {metric: summarise(rows, metric, view.measure(metric)) for metric in shown},
        contrasts,
        {metric: rank_rows(rows, metric) for metric in ranked},
        view,
        published,
        repeated,
        deviations,
        winners,
    )


def _best_on_validation(rows: list[Row]) -> Row:
    """By the dataset's usual metric, or else micro-F1."""
    ran = [row for row in rows if row.records]
    if len(ran) < 2:
        return (ran or rows)[0]
    metric = ran[0].experiment.metric or "micro_f1"
    for row in ran:
        if not all(metric in record.scores.get("val", {}) for record in row.records):
            raise BenchError(
                f"--best-on-val cannot choose: {row.name} has no validation {metric}. Leave the "
                "option out, or run the settings that you want into a --results of their own."
            )
    return max(ran, key=lambda row: row.view.measure(metric).sign * validation_score(row, metric))


def summarise(rows: list[Row], metric: str, measure: Measure) -> dict[Row, Summary]:
    values = {row: scores.values() for row in rows if (scores := row.values(metric))}
    means = {row: mean(scores) for row, scores in values.items()}
    summaries = {}
    for rivals in grouped(values, lambda row: row.block).values():
        decimals = measure.decimals_for(means[row] for row in rivals)
        # Means that print alike are tied: a reader could not see why one of them had won.
        printed = {row: measure.sign * round(means[row], decimals) for row in rivals}
        places = sorted(set(printed.values()), reverse=True)
        for row in rivals:
            place = places.index(printed[row]) if measure.is_score and len(rivals) > 1 else None
            spread, seeds = sample_sd(values[row]), len(values[row])
            summaries[row] = Summary(means[row], spread, seeds, place == 0, place == 1, decimals)
    return {row: summaries[row] for row in values}
