"""A comparison laid out as panels of cells, which any format can set."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from bench.report import names
from bench.report.statistics.comparison import Comparison
from bench.report.statistics.contrasts import Contrast, Ranking, paired_differences
from bench.report.statistics.measures import PER_CENT
from bench.report.statistics.rows import Row, grouped, method_names, settings_order
from bench.report.statistics.significance import mean
from bench.report.tables.notes import caption, notes, usual_seeds

DASH = "–"


@dataclass(frozen=True)
class Cell:
    """Plain text. `tail` holds marks that follow a number without being part of it."""

    text: str
    best: bool = False
    tail: str = ""
    second: bool = False


@dataclass(frozen=True)
class Panel:
    """A grid. Its first `labels` columns name the row, and the others hold figures.

    Attributes:
        groups: for each column the heading above its own, if there are any.
        breaks: the lines at which another kind of row begins.
    """

    title: str
    header: list[str]
    body: list[list[Cell]]
    labels: int
    groups: list[str] = field(default_factory=list)
    breaks: set[int] = field(default_factory=set)

    def columns(self, chosen: list[int]) -> "Panel":
        return Panel(
            self.title,
            [self.header[i] for i in chosen],
            [[line[i] for i in chosen] for line in self.body],
            sum(i < self.labels for i in chosen),
            [self.groups[i] for i in chosen if self.groups],
            self.breaks,
        )

    @property
    def spans(self) -> list[list[int]]:
        """The columns of figures, by group."""
        figures = range(self.labels, len(self.header))
        group = self.groups.__getitem__ if self.groups else None
        return [list(columns) for _, columns in groupby(figures, group)]

    @property
    def group_starts(self) -> set[int]:
        """The lines at which another dataset begins, unless each has one line."""
        first = [line[0].text for line in self.body]
        starts = {i for i in range(1, len(first)) if first[i] != first[i - 1]}
        return starts if len(starts) + 1 < len(first) else self.breaks


@dataclass(frozen=True)
class Table:
    """`footnotes` stand for the `notes` in a paper. `legend` explains the bold."""

    caption: str
    panels: list[Panel]
    notes: list[str]
    footnotes: list[str] = field(default_factory=list)
    label: str = ""
    legend: bool = True

    @property
    def cells(self) -> Iterator[Cell]:
        return (cell for panel in self.panels for line in panel.body for cell in line)


def lay_out(comparison: Comparison) -> Table:
    panels = [*score_panels(comparison), *contrast_panels(comparison), rank_panel(comparison)]
    if comparison.by_device:
        panels.append(_device_panel(comparison))
    return Table(caption(comparison), [p for p in panels if p.body], notes(comparison))


def _panel(title: str, header: list[str], body: list[list[Cell]], labels: int) -> Panel:
    """A panel without the label columns that are empty."""
    used = [i for i in range(len(header)) if i >= labels or any(line[i].text for line in body)]
    return Panel(title, header, body, labels).columns(used)


_LABELS = ["Dataset", "Model", "Settings", "Device"]


def _labels(row: Row) -> list[Cell]:
    texts = row.dataset_name, row.model_name, row.label, row.device
    return [Cell(text) for text in texts]


def score_cell(comparison: Comparison, row: Row | None, metric: str, seeds: int) -> Cell:
    summary = comparison.summaries[metric].get(row) if row else None
    if row is None or summary is None:
        return Cell(DASH)
    form = f"{',' * (metric == 'parameters')}.{summary.decimals}f"
    # Seeds have the same parameters, and share their pack's memory.
    varies = comparison.measure(metric).is_score or metric == names.SECONDS
    figures = summary.mean, summary.sd if varies and comparison.deviations else None
    text = " ± ".join(f"{x:z{form}}" for x in figures if x is not None).replace("-", "−")
    contrast = comparison.contrasts.get(metric, {}).get(row)
    tail = contrast.mark if contrast else ""
    if summary.seeds != seeds:
        tail += f" (n={summary.seeds})"
    return Cell(text, summary.best, tail, summary.second and comparison.layout == "paper")


def score_panels(comparison: Comparison) -> list[Panel]:
    if comparison.layout == "wide":
        return [_wide_panel(comparison, metric) for metric in comparison.metrics]
    body = []
    for rows in grouped(comparison.rows, lambda row: row.dataset).values():
        for row in rows:
            seeds = len(row.records)
            scores = [score_cell(comparison, row, metric, seeds) for metric in comparison.metrics]
            body.append([*_labels(row), Cell(str(seeds)), *scores])
        for column, name in comparison.columns.items():
            if all(column not in (row.column, row.model) for row in rows):
                texts = [rows[0].dataset_name, name, "", "", "0"]
                body.append([Cell(text) for text in texts + [DASH] * len(comparison.metrics)])
    header = [*_LABELS, "Seeds", *(comparison.measure(m).heading for m in comparison.metrics)]
    return [_panel("", header, body, len(_LABELS))]


def wide_lines(comparison: Comparison) -> list[dict[str, Row]]:
    """The lines of the wide layout, each with its rows by `Row.column`."""
    rows = sorted(
        comparison.rows,
        key=lambda r: (r.view.dataset_order(r.dataset), settings_order(r.differences), r.device),
    )
    lines = grouped(rows, lambda row: (row.block, row.label)).values()
    return [{row.column: row for row in line} for line in lines]


def _wide_panel(comparison: Comparison, metric: str) -> Panel:
    seeds, models = usual_seeds(comparison), comparison.columns
    body = []
    for line in wide_lines(comparison):
        dataset, _, *others = _labels(next(iter(line.values())))
        scores = [score_cell(comparison, line.get(model), metric, seeds) for model in models]
        body.append([dataset, *others, *scores])
    header = ["Dataset", "Settings", "Device", *models.values()]
    return _panel(comparison.measure(metric).heading, header, body, 3)


def signed(points: float, decimals: int = 2) -> str:
    return f"{points:+z.{decimals}f}".replace("-", "−")


def _contrast_cells(contrast: Contrast, decimals: int) -> list[Cell]:
    test, p = contrast.test, contrast.p_holm
    # Rounding must not carry a significant p up to the level itself.
    p_text = DASH if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
    if contrast.mark and p_text == "0.050":
        p_text = "<0.050"
    return [
        Cell(str(test.pairs)),
        Cell(
            DASH if test.difference is None else signed(test.difference, decimals),
            tail=contrast.mark,
        ),
        Cell(
            " to ".join(signed(end, decimals) for end in test.interval) if test.interval else DASH
        ),
        Cell(test.obstacle or p_text),
    ]


def contrast_panels(comparison: Comparison) -> Iterator[Panel]:
    header = [*_LABELS, "Pairs", "Δ", "95% interval", "p (Holm)"]
    for metric, contrasts in comparison.contrasts.items():
        measure, summaries = comparison.measure(metric), comparison.summaries[metric]
        body = [
            [*_labels(row), *_contrast_cells(contrast, summaries[row].decimals + 1)]
            for row, contrast in contrasts.items()
        ]
        title = f"{measure.title}: difference from {comparison.baseline_name}"
        title += ", in points" * (measure.unit == PER_CENT)
        title += " (negative is better)" * measure.lower_is_better
        yield _panel(title, header, body, len(_LABELS))


def rank_cell(ranking: Ranking, method: str, with_second: bool = True) -> Cell:
    if (rank := ranking.mean_ranks.get(method)) is None:
        return Cell(DASH)
    place = sorted({round(other, 2) for other in ranking.mean_ranks.values()}).index(round(rank, 2))
    return Cell(f"{rank:.2f}", place == 0, second=with_second and place == 1)


def rank_panel(comparison: Comparison) -> Panel:
    rankings = {m: ranking for m, ranking in comparison.rankings.items() if ranking.mean_ranks}
    body = [
        [Cell(method), *(rank_cell(ranking, method, False) for ranking in rankings.values())]
        for method in (method_names(comparison.rows) if rankings else ())
    ]
    counts = {len(ranking.datasets) for ranking in rankings.values()}
    across = f"{min(counts)} datasets" if len(counts) == 1 else "datasets"
    title = f"Mean rank across {across} (1 is best)"
    return Panel(title, ["Model", *(comparison.measure(m).title for m in rankings)], body, 1)


def _device_panel(comparison: Comparison) -> Panel:
    metrics = [metric for metric in comparison.metrics if comparison.measure(metric).is_score]
    body = []
    for first, *others in grouped(comparison.rows, lambda row: row.experiment.identity).values():
        for row in others:
            gaps = [paired_differences(row, first, metric) for metric in metrics]
            ours, theirs = (mean(r.values(names.SECONDS).values()) for r in (row, first))
            body.append(
                [
                    *_labels(replace(row, device=f"{row.device} against {first.device}")),
                    Cell(str(len(paired_differences(row, first, names.SECONDS)))),
                    *(Cell(f"{max(map(abs, gap)):.2f}" if gap else DASH) for gap in gaps),
                    Cell(f"{theirs / ours:.2f}×" if ours else DASH),
                ]
            )
    header = [*_LABELS, "Pairs", *(comparison.measure(m).title for m in metrics), "Speed-up"]
    title = "Between devices: the largest gap on one seed, in points, and the speed-up"
    return _panel(title, header, body, len(_LABELS))
