"""Every kind of figure, for the report and for a notebook."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from bench.errors import BenchError, unknown_name
from bench.report import names
from bench.report.breakdowns import DetailsByRow, read_details
from bench.report.comparison import Comparison, compare, stored_metrics, with_baseline
from bench.report.figures import ablations, details, scores, standings
from bench.report.figures.canvas import Look, Plot, PrintFigure, looks_of
from bench.report.rows import grouped
from bench.report.selection import usual_metric
from bench.report.view import COSTS
from bench.store.files import safe_name
from bench.store.folder import Contents

_SLICES = "test scores by slice, which `python -m bench rescore` adds to a run's older records"
_DETAILS = "the .details files of a run, which an archive lacks"


class Kind(NamedTuple):
    heading: str
    plots: Callable[[Any], Iterator[Plot]]  # from `Beside` if it needs the details, else `Scores`
    needs: str


# By how the figures' names begin, in the order of the page.
KINDS = {
    "seeds": Kind("Each seed's score", scores.seed_scores, "a finished trial with that metric"),
    "differences": Kind("Paired differences", scores.differences, "two models' scores"),
    "ranks": Kind("Ranks across datasets", scores.ranks, "two datasets with the same models"),
    "standings": Kind("Rank and cost", standings.standings_plot, "a search on two datasets"),
    "ablation": Kind("Ablations and robustness", ablations.ablation_curves, "a grid of settings"),
    "search": Kind("Score against candidates", ablations.search_curves, "a search"),
    "degree": Kind("By node degree", partial(scores.slices, "degree", False), _SLICES),
    "degree-gain": Kind("By node degree", partial(scores.slices, "degree", True), _SLICES),
    "frequency": Kind("By label frequency", partial(scores.slices, "frequency", False), _SLICES),
    "frequency-gain": Kind(
        "By label frequency", partial(scores.slices, "frequency", True), _SLICES
    ),
    "time": Kind("Time against score", scores.time_against_score, "a score other than seconds"),
    "curves": Kind("Learning curves", details.learning_curves, _DETAILS),
    "label-f1": Kind("By label", details.label_f1, _DETAILS),
    "confusion": Kind("Confusion", details.confusion_matrices, f"single-label data and {_DETAILS}"),
    "similarity": Kind(
        "Label similarity", details.label_similarity, f"label embeddings and {_DETAILS}"
    ),
}


@dataclass(frozen=True)
class Gallery:
    """The figures of some results. The comparison has every stored metric, `metrics` first."""

    comparison: Comparison
    metrics: list[str]
    folder: Path
    width: float

    @staticmethod
    def of(
        contents: Contents,
        folder: Path,
        baseline: str | None = None,
        metrics: Sequence[str] | None = None,
        figure_width: float = 6.75,
        **options: Any,
    ) -> "Gallery":
        """The options are those of the `report` command."""
        if not 3 <= figure_width <= 20:
            raise BenchError(f"--figure-width is {figure_width}. Give 3 to 20 inches.")
        chosen = compare(contents, metrics, "wide", **options)
        stored, rows = stored_metrics(chosen.contents), chosen.finished
        for metric in {*chosen.metrics} - {*chosen.scores["metric"]} if metrics else ():
            raise BenchError(f"No record here has {metric}. Choose from: {', '.join(stored)}.")
        comparison = replace(chosen, metrics=list(dict.fromkeys([*chosen.metrics, *stored])))
        if rows:  # GCN comes first in this order
            baseline = baseline or min((row.model for row in rows), key=names.model_order)
            comparison = with_baseline(comparison, baseline)
        return Gallery(comparison, chosen.metrics, folder, figure_width)

    @property
    def usual_metrics(self) -> list[str]:
        """The datasets' own, the most common first."""
        datasets = grouped(self.comparison.finished, lambda row: row.dataset).values()
        usual = [usual_metric([r for row in own for r in row.records]) for own in datasets]
        usual = ["micro_f1" if metric == "accuracy" else metric for metric in usual]
        return sorted(dict.fromkeys(usual), key=usual.count, reverse=True)

    @cached_property
    def details(self) -> DetailsByRow:
        return read_details(self.comparison.rows, [self.folder])

    @cached_property
    def looks(self) -> dict[str, Look]:
        """A model's first variant also stands for the model, in a figure that varies a setting."""
        rows, comparison = self.comparison.finished, self.comparison
        looks = looks_of(
            [
                *comparison.methods,
                *(row.name for row in rows if row.protocol and row in self.details),
            ]
        )
        for row in reversed(rows):
            looks.setdefault(comparison.view.series(row.model, row.published), looks[row.method])
        return looks

    def plots(self, name: str, metrics: Sequence[str] = ()) -> Iterator[Plot]:
        """Those of one kind."""
        kind = KINDS[name]
        if kind.needs.endswith(_DETAILS):
            yield from kind.plots(details.Beside(self.details, self.width, self.looks))
            return
        for metric in metrics or self.metrics:
            comparison = self.comparison
            if metric not in comparison.metrics:
                comparison = replace(comparison, metrics=[metric])
            yield from kind.plots(scores.Scores(comparison, metric, self.width, self.looks))

    def named(self, name: str) -> list[tuple[str, Plot]]:
        """The kind and plot of the figure with this name, or of those that begin with it."""
        kind = max((k for k in KINDS if f"{name}-".startswith(f"{k}-")), key=len, default=None)
        if kind is None:
            raise unknown_name("figure", name, KINDS)
        metrics = [
            m for m in (*self.comparison.metrics, *COSTS) if f"-{safe_name(m)}-" in f"{name}-"
        ]
        # Not every metric has every figure: a dataset's usual one may have no slices.
        drawn = (list(self.plots(kind, [metric])) for metric in metrics[-1:] or self.metrics)
        if not (found := next(filter(None, drawn), None)):
            raise BenchError(f"These results have no figure {name}. It needs {KINDS[kind].needs}.")
        if not (meant := [own for own in found if f"{own.name}-".startswith(f"{name}-")]):
            raise unknown_name("figure", name, [plot.name for plot in found])
        return [(kind, own) for own in meant]

    def figure(self, name: str) -> PrintFigure:
        found = {plot.name: plot for _, plot in self.named(name)}
        if name not in found and len(found) > 1:
            raise BenchError(f"Name one of these figures, not {name}: {', '.join(found)}.")
        return found.get(name, next(iter(found.values()))).figure()

    def figures(self) -> dict[str, PrintFigure]:
        return {plot.name: plot.figure() for kind in KINDS for plot in self.plots(kind)}
