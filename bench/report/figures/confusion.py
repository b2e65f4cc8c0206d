"""Confusion matrices of single-label data, a panel for each model."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from bench.report.figures.canvas import CHARACTER, Grid, Plot, fit, numbered
from bench.report.statistics.parts import DetailsByRow, confusion, validation_score
from bench.report.statistics.rows import grouped
from bench.store.files import safe_name

MOST_NAMED = 12
MOST_WITH_FIGURES = 10


def confusion_matrices(details: DetailsByRow, width: float) -> Iterator[Plot]:
    found = {row: counts for row, seeds in details.items() if (counts := confusion(seeds))}
    for dataset, siblings in grouped(found, lambda row: row.dataset).items():
        by_model = grouped(siblings, lambda row: row.model_name).values()
        best = [max(rows, key=validation_score) for rows in by_model]
        classes = max((found[row][0] for row in best), key=len)
        margin = 0.3 + CHARACTER * max(map(len, _named(classes)))
        side = min(2.0, 0.4 + 0.17 * len(classes))
        grid = Grid(width, side + 0.3, margin, headroom=0.3, panel_width=max(side, 1.2))
        for name, rows in numbered(f"confusion-{safe_name(dataset)}", grid.parts(best)):
            titles = [
                f"{row.model_name} ({row.label})" if row.label else row.model_name for row in rows
            ]
            figure, panels = grid.draw(titles, "Predicted class (%)", "True class")
            for axes, row in zip(panels, rows, strict=True):
                _draw(axes, *found[row])
            if len(classes) > MOST_WITH_FIGURES:
                figure.colorbar(panels[0].images[0], ax=panels, pad=0.02, aspect=30)
            caption = (
                f"{rows[0].dataset_name}. Of each true class, the per cent of test nodes given "
                "each class, over all seeds, from white (0) to dark blue (100)."
            )
            if len(best) < len(siblings):
                caption += " Of a model's experiments, the best on validation nodes is shown."
            yield Plot(name, caption, figure)


def _named(classes: list[str]) -> list[str]:
    """Columns have no room for names, so classes are numbered, unless they are short already."""
    if len(classes) > MOST_NAMED or all(len(name) <= 2 for name in classes):
        return _short(classes)
    return [f"{fit(name, 15, lines=1)} ({place})" for place, name in enumerate(classes, 1)]


def _short(classes: list[str]) -> list[str]:
    if all(len(name) <= 2 for name in classes):
        return [fit(name, 2) for name in classes]
    return [str(place + 1) for place in range(len(classes))]


def _draw(axes: Axes, classes: list[str], matrix: list[list[float]]) -> None:
    counts = np.array(matrix)
    totals = counts.sum(1, keepdims=True)
    shares = 100 * counts / np.where(totals, totals, np.nan)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="none", aspect="auto")
    if len(classes) <= MOST_WITH_FIGURES:
        for true, predicted in np.argwhere(shares >= 0.5):
            share = shares[true, predicted]
            colour = "white" if share > 55 else "black"
            axes.text(predicted, true, f"{share:.0f}", ha="center", va="center", size=7, c=colour)
    step = 1 if len(classes) <= MOST_NAMED else -(-len(classes) // 8)
    ticks = range(0, len(classes), step)
    first = axes.get_subplotspec().is_first_col()  # type: ignore[union-attr]
    axes.set_xticks(ticks, _short(classes)[::step])
    axes.set_yticks(ticks, (_named if first else _short)(classes)[::step])
    axes.tick_params(length=0)
    axes.spines[:].set(visible=True, color="#bbbbbb")
