"""Scores by node degree and by label frequency, and their gains over the baseline."""

from collections.abc import Iterator

from bench.report.figures.canvas import CHARACTER, Grid, Plot, numbered, score_label
from bench.report.figures.looks import looks_of
from bench.report.statistics.comparison import Comparison
from bench.report.statistics.parts import Part, divide, part_contrasts
from bench.report.statistics.rows import Row, grouped
from bench.report.statistics.significance import mean, sample_sd
from bench.store.files import safe_name

# By a part's row, the centre of its point and half its bar.
Points = dict[Row, tuple[float, float]]

_AXES = {"degree": "Degree (test nodes)", "frequency": "Label frequency (labels)"}


def slice_scores(by: str, comparison: Comparison, metric: str, width: float) -> Iterator[Plot]:
    blocks = divide(comparison.rows, by) if comparison.measure(metric).is_score else []
    points = {
        row: (mean(values), sample_sd(values) or 0.0)
        for parts in blocks
        for part in parts
        for row in part.rows
        if (values := row.values(metric).values())
    }
    caption = f"{comparison.measure(metric).title} in each slice, mean ± sd over seeds."
    label = score_label(comparison, metric)
    yield from _plots(f"{by}-{safe_name(metric)}", blocks, points, by, label, caption, width)


def slice_gains(by: str, comparison: Comparison, metric: str, width: float) -> Iterator[Plot]:
    if comparison.baseline is None or not comparison.measure(metric).is_score:
        return
    blocks = divide(comparison.rows, by)
    points = {
        row: (gap, contrast.test.interval[1] - gap if contrast.test.interval else 0.0)
        for row, contrast in part_contrasts(blocks, comparison.baseline, metric).items()
        if (gap := contrast.test.difference) is not None
    }
    title, baseline = comparison.measure(metric).title, comparison.baseline_name
    caption = (
        f"{title} in each slice. The mean difference from {baseline} on the same seeds, with its "
        "95% interval, which is not corrected for the number of slices."
    )
    name = f"{by}-gain-{safe_name(metric)}"
    label = score_label(comparison, metric, difference=True)
    for plot in _plots(name, blocks, points, by, label, caption, width):
        for axes in plot.figure.axes:
            axes.axhline(0, color="black", linewidth=0.6, zorder=1)
        yield plot


def _plots(
    file_name: str,
    blocks: list[list[Part]],
    points: Points,
    by: str,
    label: str,
    caption: str,
    width: float,
) -> Iterator[Plot]:
    def drawn(parts: list[Part]) -> list[tuple[int, Row]]:
        return [(x, row) for x, part in enumerate(parts) for row in part.rows if row in points]

    ticks = max((len(parts) * max(len(p.name) for p in parts) for parts in blocks), default=0)
    grid = Grid(width, 1.85, panel_width=max(2.0, 0.5 + CHARACTER * ticks)).under(looks_of(points))
    for name, page in numbered(file_name, grid.parts([p for p in blocks if drawn(p)])):
        looks = looks_of(row for parts in page for _, row in drawn(parts))
        titles = [parts[0].rows[0].block_name for parts in page]
        figure, panels = grid.draw(titles, _AXES[by], label, looks)
        for axes, parts in zip(panels, page, strict=True):
            lines = grouped(drawn(parts), lambda point: point[1].method_name)
            for place, (method, own) in enumerate(lines.items()):
                shift = (place - (len(lines) - 1) / 2) * min(0.08, 0.55 / len(lines))
                centres, bars = zip(*(points[row] for _, row in own), strict=True)
                places = [x + shift for x, _ in own]
                axes.errorbar(places, centres, bars, elinewidth=0.6, ms=3.5, **looks[method])
            axes.set_xticks(range(len(parts)), [f"{p.name}\n({p.size:.0f})" for p in parts])
            axes.set_xlim(-0.5, len(parts) - 0.5)
        yield Plot(name, f"{caption} A slice's mean size is in brackets.", figure)
