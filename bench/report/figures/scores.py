"""Figures of test scores: each seed, paired differences, and score against time."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from bench.report import names
from bench.report.figures.canvas import (
    CHARACTER,
    Grid,
    Plot,
    fit,
    numbered,
    plain_log_ticks,
    score_label,
)
from bench.report.figures.looks import Look, look, looks_of
from bench.report.statistics.comparison import Comparison
from bench.report.statistics.rows import Row, grouped, method_names
from bench.report.statistics.significance import ALPHA
from bench.store.files import safe_name

# A grid, the labels of its lines by name, and the rows of each panel.
Page = tuple[Grid, dict[str, str], Sequence[list[Row]]]

FEW_MODELS = 4

_VERDICT_LOOKS: dict[str, Look] = {
    "better": {"marker": "^", "markersize": 5},
    "worse": {"marker": "v", "markersize": 5},
    "not significant": {"marker": "o", "markerfacecolor": "white"},
    "not tested": {"marker": "x", "linestyle": "none"},
}


def _blocks(rows: Sequence[Row]) -> list[list[Row]]:
    return list(grouped(rows, lambda row: row.block).values())


def _lined_grid(lines: Iterable[str], width: float) -> tuple[Grid, dict[str, str]]:
    """A grid whose panels have these named lines, and their labels."""
    labels = {name: fit(name, 26 if width < 5 else 52) for name in lines}
    wrapped = [label.split("\n") for label in labels.values()]
    longest = max(len(line) for label in wrapped for line in label)
    height = max(1.0, 0.5 + (0.14 * max(map(len, wrapped)) - 0.01) * len(labels))
    return Grid(width, height, margin=0.1 + longest * 0.9 * CHARACTER, headroom=0.5), labels


def _panel_a_dataset(rows: Sequence[Row], width: float) -> Iterator[Page]:
    def variants(block: list[Row]) -> tuple[str, ...]:
        return tuple(row.method_name for row in block if row.variant)

    # One dataset's grid would leave empty lines in every other dataset's panel.
    for blocks in grouped(_blocks(rows), variants).values():
        grid, labels = _lined_grid(method_names(row for rows in blocks for row in rows), width)
        yield from ((grid, labels, part) for part in grid.parts(blocks))


def _panel_a_model(rows: Sequence[Row], width: float) -> Iterator[Page]:
    grid, labels = _lined_grid((row.block_name for row in rows), width)
    by_name = grouped(rows, lambda row: row.method_name)
    for part in grid.parts([by_name[name] for name in method_names(rows)]):
        yield grid, labels, part


def _name_lines(axes: Axes, labels: dict[str, str]) -> None:
    first = axes.get_subplotspec().is_first_col()  # type: ignore[union-attr]
    axes.set_yticks(range(len(labels)), list(labels.values()) if first else [""] * len(labels))
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y")


def seed_scores(comparison: Comparison, metric: str, width: float) -> Iterator[Plot]:
    summaries, measure = comparison.summaries[metric], comparison.measure(metric)
    pages = _panel_a_dataset(list(summaries), width)
    for name, (grid, labels, blocks) in numbered(f"seeds-{safe_name(metric)}", pages):
        figure, panels = grid.draw(
            [rows[0].block_name for rows in blocks], score_label(comparison, metric)
        )
        for axes, rows in zip(panels, blocks, strict=True):
            for row in rows:
                line, scores = (
                    list(labels).index(row.method_name),
                    list(row.values(metric).values()),
                )
                spread = (np.arange(len(scores)) - (len(scores) - 1) / 2) * 0.5 / len(scores)
                colour = look(row.model)["color"]
                axes.plot(scores, line + spread, "o", color=colour, ms=2.8, mew=0, alpha=0.75)
                axes.plot([summaries[row].mean] * 2, [line - 0.38, line + 0.38], color="black")
            _name_lines(axes, labels)
        score = f"{names.SPLITS[comparison.view.split]} score" if measure.is_score else "figure"
        caption = f"A dot is one seed's {score} and a bar is their mean."
        yield Plot(name, f"{measure.title}. {caption}", figure)


def paired_differences(comparison: Comparison, metric: str, width: float) -> Iterator[Plot]:
    contrasts = comparison.contrasts.get(metric, {})
    contrasts = {row: c for row, c in contrasts.items() if c.test.difference is not None}
    baseline, measure = comparison.baseline_name, comparison.measure(metric)
    verdicts = {r: "not tested" if c.test.obstacle else c.verdict for r, c in contrasts.items()}
    legend = {
        kind: own | {"color": "#555555"}
        for kind, own in _VERDICT_LOOKS.items()
        if kind in verdicts.values()
    }
    # With few models, datasets share an axis, so that the sizes of the gaps can be compared.
    by_model = len(method_names(contrasts)) < min(FEW_MODELS + 1, len(_blocks(list(contrasts))))
    pages = (_panel_a_model if by_model else _panel_a_dataset)(list(contrasts), width)
    x_label = score_label(comparison, metric, difference=True)
    for name, (grid, labels, blocks) in numbered(f"differences-{safe_name(metric)}", pages):
        titles = [rows[0].method_name if by_model else rows[0].block_name for rows in blocks]
        figure, panels = grid.draw(titles, x_label, legend=legend)
        for axes, rows in zip(panels, blocks, strict=True):
            if by_model and axes is not panels[0]:
                axes.sharex(panels[0])
            axes.axvline(0, color="black", linewidth=0.6)
            for row in rows:
                line = list(labels).index(row.block_name if by_model else row.method_name)
                test, colour = contrasts[row].test, look(row.model)["color"]
                if test.interval:
                    axes.plot(test.interval, [line, line], color=colour)
                axes.plot(
                    [test.difference or 0.0], [line], color=colour, **_VERDICT_LOOKS[verdicts[row]]
                )
            if not any(contrasts[row].test.difference for row in rows):
                axes.update_datalim([(-0.1, 0), (0.1, 0)])
            axes.margins(x=0.08)
            _name_lines(axes, labels)
        caption = (
            f"{measure.title}. The mean difference from {baseline} on the same seeds, "
            "with its 95% interval. Triangles have "
            f"p < {ALPHA} after Holm's correction; the intervals are not corrected."
        )
        yield Plot(name, caption, figure)


def time_against_score(comparison: Comparison, metric: str, width: float) -> Iterator[Plot]:
    summaries = comparison.summaries[metric]
    seconds = {row: np.mean(list(row.values(names.SECONDS).values())) for row in summaries}
    timed = [row for row in summaries if seconds[row] > 0 and metric != names.SECONDS]
    legend = looks_of(comparison.rows)
    grid = Grid(width).under(legend)
    for name, blocks in numbered(f"time-{safe_name(metric)}", grid.parts(_blocks(timed))):
        shown = [row for rows in blocks for row in rows]
        looks: dict[str, Look] = {
            name: legend[name] | {"linestyle": "none"} for name in method_names(shown)
        }
        titles = [rows[0].block_name for rows in blocks]
        figure, panels = grid.draw(titles, "Seconds a seed", score_label(comparison, metric), looks)
        for axes, rows in zip(panels, blocks, strict=True):
            axes.set_xscale("log")
            for row in rows:
                own, centre, sd = looks[row.method_name], summaries[row].mean, summaries[row].sd
                if sd:
                    ends = [centre - sd, centre + sd]
                    axes.plot([seconds[row]] * 2, ends, color=own["color"], linewidth=0.7)
                axes.plot([seconds[row]], [centre], **own)
            times = [float(seconds[row]) for row in rows]
            axes.set_xlim(min(times) / 1.4, max(times) * 1.4)
            plain_log_ticks(axes.xaxis)
        title = comparison.measure(metric).title
        caption = f"{title}, mean ± sd, against time on a logarithmic axis."
        if len({(r.device_name, r.threads) for row in shown for r in row.records}) > 1:
            caption += " Devices or thread counts differ between trials, so compare with care."
        yield Plot(name, caption, figure)
