"""Every kind of figure, for the report and for a notebook."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from bench.errors import BenchError, unknown_name
from bench.report import names
from bench.report.figures import ablations, confusion, labels, learning, ranks, scores, slices
from bench.report.figures.canvas import Plot, PrintFigure, house_style
from bench.report.statistics.comparison import Comparison, compare, stored_metrics, usual_metrics
from bench.report.statistics.measures import COSTS
from bench.report.statistics.parts import DetailsByRow, read_details
from bench.store.files import safe_name
from bench.store.folder import Contents


@dataclass(frozen=True)
class Kind:
    """`draw` takes a comparison and a metric, or else the details; and then the width."""

    heading: str
    draw: Callable[..., Iterator[Plot]]
    needs: str
    by_metric: bool = True


_SLICES = (
    "test scores by slice (micro_f1 or macro_f1, and by frequency also macro_ap), which "
    "`python -m bench rescore` adds to a run's older records"
)
_DETAILS = "the .details files of a run, which an archive lacks"
_BY_DEGREE, _BY_FREQUENCY = "By node degree", "By label frequency"
# By how the figures' names begin, in the order of the page.
KINDS = {
    "seeds": Kind("Each seed's score", scores.seed_scores, "a finished trial with that metric"),
    "differences": Kind("Paired differences", scores.paired_differences, "two models' scores"),
    "ranks": Kind(
        "Ranks across datasets",
        ranks.rank_diagram,
        f"two datasets that have the same 2 to {ranks.MOST_MODELS} models",
    ),
    "ablation": Kind("Ablations and robustness", ablations.ablation_curves, "a grid of settings"),
    "degree": Kind(_BY_DEGREE, partial(slices.slice_scores, "degree"), _SLICES),
    "degree-gain": Kind(
        _BY_DEGREE, partial(slices.slice_gains, "degree"), f"two models' {_SLICES}"
    ),
    "frequency": Kind(_BY_FREQUENCY, partial(slices.slice_scores, "frequency"), _SLICES),
    "frequency-gain": Kind(
        _BY_FREQUENCY, partial(slices.slice_gains, "frequency"), f"two models' {_SLICES}"
    ),
    "time": Kind("Time against score", scores.time_against_score, "a score other than seconds"),
    "curves": Kind("Learning curves", learning.learning_curves, _DETAILS, by_metric=False),
    "label-f1": Kind("Per-label F1", labels.label_f1, _DETAILS, by_metric=False),
    "confusion": Kind(
        "Confusion matrices",
        confusion.confusion_matrices,
        f"single-label data and {_DETAILS}; `python -m bench rescore` completes older ones",
        by_metric=False,
    ),
    "similarity": Kind(
        "Label similarity",
        labels.label_similarity,
        f"a model with label embeddings on multi-label data, and {_DETAILS}",
        by_metric=False,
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
        chosen = compare(contents, metrics, **options)
        stored = stored_metrics(chosen.contents)
        drawn = chosen.metrics if metrics else [*usual_metrics(chosen.contents), *stored[:2]]
        for metric in drawn if metrics else ():
            if not chosen.summaries[metric]:
                raise BenchError(f"No record here has {metric}. Choose from: {', '.join(stored)}.")
        if baseline is None:  # GCN comes first in this order
            models = (row.model for row in chosen.rows if row.records)
            baseline = min(models, key=names.model_order, default=None)
        comparison = compare(contents, [*drawn, *stored], "wide", baseline=baseline, **options)
        return Gallery(comparison, list(dict.fromkeys(drawn)), folder, figure_width)

    @cached_property
    def details(self) -> DetailsByRow:
        return read_details(self.comparison.rows, [self.folder])

    def plots(self, kind: Kind) -> Iterator[tuple[str, Plot]]:
        """Each with its metric, if it has one. Draw them inside `house_style`."""
        if not kind.by_metric:
            yield from (("", plot) for plot in kind.draw(self.details, self.width))
            return
        for metric in self.metrics:
            timed = kind is KINDS["time"] or metric in names.HARDWARE_COSTS
            ours = any(row.published for row in self.comparison.rows)
            note = f" {names.HARDWARE_NOTE}" * (timed and ours)
            for plot in kind.draw(self.comparison, metric, self.width):
                yield metric, replace(plot, caption=plot.caption + note)

    def figures(self, kinds: Iterable[Kind]) -> dict[str, PrintFigure]:
        with house_style():
            plots = [plot for kind in kinds for _, plot in self.plots(kind)]
        for plot in plots:
            plot.figure.caption = plot.caption
        return {plot.name: plot.figure for plot in plots}


def figure_named(name: str, contents: Contents, folder: Path, **options: Any) -> PrintFigure:
    """The figure with this name, or the only one whose name begins with it."""
    kind = max((k for k in KINDS if f"{name}-".startswith(f"{k}-")), key=len, default=None)
    if kind is None:
        raise unknown_name("figure", name, KINDS)
    if not options.get("metrics"):
        named = [
            m for m in (*stored_metrics(contents), *COSTS) if f"-{safe_name(m)}-" in f"{name}-"
        ]
        options["metrics"] = named[-1:]
    gallery = Gallery.of(contents, folder, **options)
    # Not every metric has every figure: a dataset's usual one may have no slices.
    drawn = (replace(gallery, metrics=[m]).figures([KINDS[kind]]) for m in gallery.metrics)
    if not (found := next(filter(None, drawn), None)):
        raise BenchError(f"These results have no figure {name}. It needs {KINDS[kind].needs}.")
    meant = [name] if name in found else [n for n in found if n.startswith(f"{name}-")]
    if len(meant) != 1:
        raise BenchError(f"Name one of these figures, not {name}: {', '.join(meant or found)}.")
    return found[meant[0]]
