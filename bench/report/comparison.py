"""Records as one long frame of scores, and the cells that every table and figure is made of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bench.errors import BenchError
from bench.report import names, selection, statistics
from bench.report.rows import Row, grouped, make_rows, method_order
from bench.report.sources import PUBLISHED_SETS, read_published
from bench.report.statistics import ALPHA, CELL, Ranking
from bench.report.view import (
    COSTS,
    Measure,
    Names,
    Variant,
    View,
    choose,
    choose_datasets,
    choose_models,
    match_titles,
    measures_of,
    narrowed,
    read_titles,
    stored_datasets,
)
from bench.store.folder import Contents
from bench.store.records import Record, Search

LAYOUTS = ("long", "wide", "paper")
USUAL = "usual"  # the family of each dataset's own metric
_SCORE = {"row": int, "part": object, "metric": object, "seed": int, "digest": object}
_SCORE |= {"overlap": float, "value": float, "size": float}
_OF_A_ROW = ["dataset", "model", "device", "block", "label", "method"]
_OF_A_ROW += ["dataset_name", "model_name", "block_name"]


def score_line(
    row: int, record: Record, metric: str, value: float, part: str = "", size: float = 0
) -> tuple[Any, ...]:
    is_fold, sizes = record.experiment.settings["split"]["kind"] == "kfold", record.split_sizes
    overlap = sizes["test"] / sizes["train"] if is_fold else 0
    return row, part, metric, record.seed, record.split_digest, overlap, value, size


@dataclass(frozen=True)
class Comparison:
    """Rows, and what is to be shown of them.

    Attributes:
        against: the row that each is tested against, or why there is none. Baselines are absent.
        own_metrics: if each block shows only its dataset's usual metric, that metric.
        by: `device`, or what `parts` divides the test scores by.
        parts: the `score_line`s of such a breakdown, in reading order.
        chosen: the rows that `best_on_val` kept out of several, with their variants.
        hidden: the superseded experiments that are left out.
    """

    contents: Contents
    view: View
    rows: list[Row]
    metrics: list[str]
    layout: str = "long"
    by: str | None = None
    published: str | None = None
    deviations: bool = True
    own_metrics: dict[str, str] = field(default_factory=dict)
    chosen: Sequence[Row] = ()
    hidden: set[str] = field(default_factory=set)
    baseline: str | None = None  # as it is shown
    against: dict[Row, Row | str] = field(default_factory=dict)
    parts: Sequence[tuple[Any, ...]] = ()

    def measure(self, metric: str) -> Measure:
        return self.view.measure(metric)

    @property
    def finished(self) -> list[Row]:
        return [row for row in self.rows if row.records]

    @cached_property
    def methods(self) -> list[str]:
        """In reading order, in which the baseline of an ablation comes first."""
        ablated = {row.model for row in self.against if row.variant}
        first = [r for r in self.finished if r.model in ablated and r not in self.against]
        rows = first + sorted(self.rows, key=lambda row: method_order(row, self.view))
        return list(dict.fromkeys(row.method for row in rows))

    def _described(self, frame: pd.DataFrame) -> pd.DataFrame:
        lines = [[getattr(row, name) for name in _OF_A_ROW] for row in self.rows]
        frame = frame.join(pd.DataFrame(lines, columns=_OF_A_ROW), on="row")
        if not self.own_metrics:
            return frame.assign(family=frame["metric"])
        return frame[frame["metric"] == frame["block"].map(self.own_metrics)].assign(family=USUAL)

    def _whole_scores(self) -> Iterable[tuple[Any, ...]]:
        for place, row in enumerate(self.rows):
            for record in row.records:
                held = record.scores.get(self.view.split, {})
                for metric in self.metrics:
                    value = getattr(record, metric) if metric in COSTS else held.get(metric)
                    if value is not None:
                        yield score_line(place, record, metric, value)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The long frame, in each metric's unit. `row` is a place among `rows`."""
        frame = pd.DataFrame(self.parts or self._whole_scores(), columns=[*_SCORE]).astype(_SCORE)
        frame["value"] *= frame["metric"].map({m: self.measure(m).scale for m in self.metrics})
        return self._described(frame[frame["metric"].isin(self.metrics)])

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A line for each row, part and metric, with its summary and its test."""
        lines = pd.DataFrame({"row": range(len(self.rows)), "part": ""})
        if self.parts:
            lines = self.scores.groupby(["row", "part"], sort=False)["size"].mean().reset_index()
        measures = [vars(self.measure(metric)) | {"metric": metric} for metric in self.metrics]
        cells = self._described(lines.merge(pd.DataFrame(measures), how="cross"))
        scores = self.scores.dropna(subset="value")
        cells = cells.join(statistics.summarise(scores), on=CELL).reset_index(drop=True)
        cells["seeds"] = cells["seeds"].fillna(0).astype(int)
        cells = _with_places(cells)
        return self._with_tests(cells, scores) if self.baseline else cells.assign(verdict="")

    def value(self, record: Record, metric: str, part: str = "") -> float:
        """In the metric's unit. NaN if the record lacks it."""
        held = record.scores.get(self.view.split, {})
        if part:
            held = next((s.scores for s in record.slices if (s.by, s.name) == (self.by, part)), {})
        return held.get(metric, np.nan) * self.measure(metric).scale

    def _luck(self, row: int, part: str, metric: str) -> float:
        tuning = self.rows[row].tuning
        assert tuning
        seeds = [
            {place: self.value(record, metric, part) for place, record in ranked.items()}
            for ranked in tuning.ranked.values()
        ]
        return statistics.luck(seeds, len(tuning.search.candidates))

    def _with_tests(self, cells: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
        places = {row: place for place, row in enumerate(self.rows)}
        others = {places[a]: places[b] for a, b in self.against.items() if isinstance(b, Row)}
        keys = cells[CELL].itertuples(index=False, name=None)
        luck = {key: self._luck(*key) for key in keys if self.rows[key[0]].tuning}
        pairs = statistics.paired(scores, others)
        pairs["luck"] = [
            sum(luck.get((row, part, metric), 0) for row in rows)
            for *rows, part, metric in pairs[["row", "other", "part", "metric"]].values
        ]
        tests = statistics.paired_tests(pairs)
        cells = cells.join(tests, on=CELL)
        unpaired = [self.against.get(row, "baseline") for row in self.rows]
        reasons = [own if isinstance(own, str) else "no paired seeds" for own in unpaired]
        obstacle = cells["obstacle"].fillna(cells["row"].map(dict(enumerate(reasons))))
        cells["p_holm"] = cells.groupby("family")["p"].transform(statistics.holm)
        cases = {
            "": ~cells["is_score"] | (cells["seeds"] == 0),
            "not significant": cells["p_holm"] >= ALPHA,
            "better": cells["p_holm"].notna() & (cells["sign"] * cells["diff"] > 0),
            "worse": cells["p_holm"].notna(),
        }
        cells["verdict"] = np.select(list(cases.values()), list(cases), obstacle.astype(object))
        is_tested = ~cells["verdict"].isin(["", "baseline"])
        return cells.assign(pairs=cells["pairs"].fillna(0).where(is_tested))

    @cached_property
    def rankings(self) -> dict[str, Ranking]:
        """By family of scores, under a baseline or the paper layout."""
        if self.parts or not (self.baseline or self.layout == "paper"):
            return {}
        families = self.cells[self.cells["is_score"]].groupby("family", sort=False)
        return {str(family): statistics.rank(own) for family, own in families}


def _with_places(cells: pd.DataFrame) -> pd.DataFrame:
    """Means that print alike are tied: a reader could not see why one of them had won."""
    rivals = [cells["block"], cells["part"], cells["metric"]]
    smallest = cells["mean"].abs().replace(0, np.nan).groupby(rivals).transform("min")
    three_digits = (2 - np.floor(np.log10(smallest.fillna(10)))).clip(1, 6)
    decimals = cells["decimals"].astype(float).fillna(three_digits).astype(int)
    printed = cells["sign"] * list(map(round, cells["mean"], decimals))
    place = printed.groupby(rivals).rank("dense", ascending=False)
    has_rivals = printed.groupby(rivals).transform("count") > 1
    # Where all tie on a part, as on a label that no model finds, none has won.
    has_rivals &= (cells["part"] == "") | (place.groupby(rivals).transform("max") > 1)
    place = place.where(has_rivals & cells["is_score"])
    return cells.assign(decimals=decimals, best=place == 1, second=place == 2)


def stored_metrics(contents: Contents) -> list[str]:
    metrics = {metric for record in contents.records for metric in record.scores.get("test", {})}
    return sorted(metrics, key=names.metric_order)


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
    superseded: bool = False,
) -> Comparison:
    """The options are those of the `table` command."""
    layout = choose("layout", layout, LAYOUTS)
    hidden = set() if superseded else selection.superseded(contents)
    contents, ours = selection.without(contents, hidden), Contents()
    if published is not None:
        published = choose("published set", published, PUBLISHED_SETS)
        ours = narrowed(read_published(published), [] if datasets else [*stored_datasets(contents)])
        ours = _as_long_as(contents, ours)
        joined = Contents.joined(contents, ours)
        every = contents.records + ours.records
        contents = replace(joined, records=every) if by == "device" else joined

    measures = measures_of(contents.records)
    known = list(dict.fromkeys([*measures, *stored_metrics(contents)]))
    view = View(
        choose("split", split, ("test", "val")),
        choose_datasets(datasets, contents),
        choose_models(models, contents),
        match_titles(read_titles(names), contents, known),
        measures,
    )
    contents = narrowed(contents, view.datasets, view.models)
    rows = make_rows(contents, view, by == "device", {own.trial[0] for own in ours.records})
    chosen = []
    if best_on_val:
        rivals = grouped(rows, lambda row: (row.block, row.model, row.published)).values()
        best = {own[selection.best_on_validation([r.records for r in own])]: own for own in rivals}
        chosen = [row for row, own in best.items() if len(own) > 1 and row.records]
        rows = [replace(row, variant={}) for row in best]

    usual = _usual_metrics(rows)
    asked = [metrics] if isinstance(metrics, str) else metrics
    shown = [choose("metric", metric, known) for metric in asked or _default(usual, layout)]
    shown = list(dict.fromkeys([*shown, "seconds"] if by == "device" else shown))
    own_metrics = usual if layout == "paper" and not (asked or by) else {}
    comparison = Comparison(
        contents, view, rows, shown, layout, by, published, deviations, own_metrics, chosen, hidden
    )
    return comparison if baseline is None else with_baseline(comparison, baseline)


def _as_long_as(theirs: Contents, ours: Contents) -> Contents:
    """Our searches, cut to the user's longest list on the same dataset."""
    datasets = {own.trial[0]: own.experiment.dataset for own in (*ours.records, *theirs.records)}
    longest: dict[str | None, int] = {}
    for search in sorted(theirs.searches.values(), key=lambda own: len(own.candidates)):
        longest |= {
            datasets[own]: len(search.candidates) for own in search.candidates if own in datasets
        }

    def cut(search: Search) -> Search:
        length = longest.get(datasets.get(search.candidates[0]))
        return search.model_copy(update={"candidates": search.candidates[:length]})

    manifest = [c.model_copy(update={"searches": [*map(cut, c.searches)]}) for c in ours.manifest]
    return replace(ours, manifest=manifest)


def _usual_metrics(rows: list[Row]) -> dict[str, str]:
    """By block. On single-label data, micro-F1 goes by the name that papers use."""
    found = {}
    for block, own in grouped(rows, lambda row: row.block).items():
        metric = selection.usual_metric([record for row in own for record in row.records])
        is_single = own[0].experiment.task == "multiclass"
        found[block] = "accuracy" if is_single and metric == "micro_f1" else metric
    return found


def _default(usual: dict[str, str], layout: str) -> list[str]:
    metrics = sorted({*usual.values()}, key=names.metric_order)
    if layout == "paper" and metrics:
        return metrics
    others = [metric for metric in metrics if metric not in ("accuracy", "micro_f1")]
    return [*others, "micro_f1", "macro_f1"]


def with_baseline(comparison: Comparison, text: str) -> Comparison:
    if not any(comparison.measure(metric).is_score for metric in comparison.metrics):
        raise BenchError(
            f"--baseline compares scores, not {comparison.metrics[0]}. Add one to --metrics."
        )
    rows, view = comparison.finished, comparison.view
    models = sorted({row.model for row in rows}, key=view.model_order)
    called = {title: own for own, title in view.titles.items() if own.model in models}
    variant = called.get(text) or Variant.read("baseline", text, models)
    named = [row for row in rows if variant.keys_in(row.model, row.settings) is not None]
    if not named:
        valid = "; ".join(dict.fromkeys(row.method for row in rows if row.model == variant.model))
        raise BenchError(f"No row is {text}. Name the --baseline by its settings: {valid}.")
    asked = {i: own for c in comparison.contents.manifest for i, own in c.experiments.items()}

    def is_at_own_values(row: Row) -> bool:
        own = asked.get(row.experiment.identity)
        is_plain = row.variant.get("candidates", 1) == 1
        return own is not None and is_plain and row.variant.keys().isdisjoint(own.departures)

    against: dict[Row, Row | str] = dict.fromkeys(rows, "no baseline run")
    baselines, firsts = grouped(named, lambda row: row.block), []
    for block, members in grouped(rows, lambda row: row.block).items():
        if not (grid := baselines.get(block)):
            continue
        grid = [row for row in grid if row.published] or grid  # the user's own is then a rival
        own = [row for row in grid if is_at_own_values(row)] if len(grid) > 1 else grid
        first = own[0] if len(own) == 1 else None
        firsts += [first] if first else []
        for row in members:
            if row is first or (row in grid and not first):
                del against[row]
                continue
            settings = row.settings  # in a grid, it meets the same point
            alike = [b for b in grid if all(settings.get(k, v) == v for k, v in b.variant.items())]
            is_matched = len(alike) == 1 and row not in grid
            against[row] = alike[0] if is_matched else first or "no single matching baseline"

    methods = {own.method for own in against.values() if isinstance(own, Row)}
    name = methods.pop() if len(methods) == 1 else max(row.model_name for row in named)
    lead = {row.block for row in firsts if row.variant}
    order = {block: place for place, block in enumerate(dict.fromkeys(r.block for r in rows))}
    in_order = sorted(comparison.rows, key=lambda row: not (row.block in lead and row in firsts))
    if lead:
        in_order.sort(key=lambda row: order.get(row.block, len(order)))
    return replace(comparison, rows=in_order, baseline=name, against=against)
