"""Figures of single labels: F1 against frequency, and learned against true similarity."""

from collections.abc import Iterator
from string import ascii_lowercase

import numpy as np
from matplotlib import colormaps

from bench.report.figures.canvas import Grid, Plot, PrintFigure, fit, numbered, plain_log_ticks
from bench.report.figures.looks import looks_of
from bench.report.statistics.parts import DetailsByRow, validation_score
from bench.report.statistics.rows import Row, grouped
from bench.store.files import safe_name
from bench.store.records import Details

FREQUENCY_GROUPS = 6
LABELS_SHOWN = 20


def frequency_trend(counts: np.ndarray, f1: np.ndarray) -> tuple[list[float], list[float]]:
    """Mean count and mean F1 in groups of labels, rarest first. Equal counts stay together."""
    edges = np.quantile(counts, np.linspace(0, 1, FREQUENCY_GROUPS + 1)[1:-1])
    group = np.searchsorted(edges, counts)
    members = [group == number for number in np.unique(group)]
    return [counts[m].mean() for m in members], [f1[m].mean() for m in members]


def label_f1(details: DetailsByRow, width: float) -> Iterator[Plot]:
    points = {}
    for row, seeds in details.items():
        counts = np.mean([seed.label_counts for seed in seeds.values()], axis=0)
        f1 = 100 * np.mean([seed.label_f1 for seed in seeds.values()], axis=0)
        if counts.any():
            points[row] = counts[counts > 0], f1[counts > 0]
    grid = Grid(width).under(looks_of(points))
    # Under a split by class, all labels are equally frequent, and there is no trend to show.
    varied = [row for row, (counts, _) in points.items() if np.ptp(counts) > 0] or list(points)
    pages = grid.parts(list(grouped(varied, lambda row: row.block).values()))
    for name, blocks in numbered("label-f1", pages):
        looks = looks_of(row for rows in blocks for row in rows)
        titles = [rows[0].block_name for rows in blocks]
        figure, panels = grid.draw(titles, "Training nodes", "Test F1 of a label (%)", looks)
        for axes, rows in zip(panels, blocks, strict=True):
            axes.set_xscale("log")
            for row in rows:
                look, faint = looks[row.method_name], 0.55 if len(rows) <= 4 else 0.2
                axes.plot(*points[row], ".", color=look["color"], ms=4.5, mew=0, alpha=faint)
                axes.plot(*frequency_trend(*points[row]), ms=3, zorder=3, **look)
            counts = np.concatenate([points[row][0] for row in rows])
            axes.set(xlim=(counts.min() / 1.3, counts.max() * 1.3), ylim=(-4, 104))
            axes.set_yticks([0, 25, 50, 75, 100])
            plain_log_ticks(axes.xaxis)
        caption = (
            "A faint dot is a label, averaged over seeds. Lines join the means of up to "
            f"{FREQUENCY_GROUPS} groups of labels of like frequency. Labels never seen in "
            "training are left out."
        )
        if len(varied) < len(points):
            caption += " So are datasets whose labels all have as many training nodes."
        yield Plot(name, caption, figure)


def similarity_matrices(details: Details) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The most frequent labels, with the cosines of their embeddings and of their node sets."""
    counts = np.array(details.label_counts)[details.compared_labels]
    kept = [i for i in np.argsort(-counts, kind="stable")[:LABELS_SHOWN] if counts[i]]
    learned = np.array(details.label_similarity, dtype=float)[np.ix_(kept, kept)]
    together = np.array(details.label_cooccurrence)[np.ix_(kept, kept)]
    true = together / np.sqrt(np.outer(counts[kept], counts[kept]))
    return [details.label_names[details.compared_labels[i]] for i in kept], learned, true


def label_similarity(details: DetailsByRow, width: float) -> Iterator[Plot]:
    embedded = {
        row: seed
        for row, seeds in details.items()
        if row.experiment.task == "multilabel"
        and seeds[seed := min(seeds)].label_similarity
        and seeds[seed].label_cooccurrence
    }

    def preference(row: Row) -> tuple[bool, float]:
        return row.model == "ml-gcn", validation_score(row)

    for dataset, rows in grouped(embedded, lambda row: row.dataset).items():
        row = max(rows, key=preference)
        labels, learned, true = similarity_matrices(details[row][embedded[row]])
        if len(labels) < 2:
            continue
        caption = (
            f"{row.name}, seed {embedded[row]}, the {len(labels)} most frequent labels. "
            "Co-occurrence is the number of training nodes with both labels, over the geometric "
            "mean of the two labels' counts."
        )
        pairs = [matrix[np.triu_indices(len(labels), 1)] for matrix in (learned, true)]
        if len(labels) > 2 and all(np.ptp(values) > 0 for values in pairs):
            caption += f" Over pairs of labels, Pearson's r is {np.corrcoef(pairs)[0, 1]:.2f}."
        yield Plot(f"similarity-{safe_name(dataset)}", caption, _maps(labels, learned, true, width))


def _maps(labels: list[str], learned: np.ndarray, true: np.ndarray, width: float) -> PrintFigure:
    stacked = width < 5
    size = (width, 2 * min(width, 2.9)) if stacked else (width, min(3.0, 0.45 * width))
    figure = PrintFigure(figsize=size, layout="constrained")
    panels = figure.subplots(*((2, 1) if stacked else (1, 2)))
    diagonal = np.eye(len(labels), dtype=bool)
    ticks = range(len(labels))
    named = [f"{fit(label, 18, lines=1)} ({ascii_lowercase[i]})" for i, label in enumerate(labels)]
    maps = [("Embedding cosine", learned, "RdBu_r"), ("True co-occurrence", true, "Reds")]
    for axes, (title, matrix, colours) in zip(panels, maps, strict=True):
        top = float(np.abs(matrix[~diagonal]).max()) or 1.0
        image = axes.imshow(
            np.ma.masked_array(matrix, diagonal),
            cmap=colormaps[colours].with_extremes(bad="#bbbbbb"),
            vmin=-top if matrix is learned else 0,
            vmax=top,
            interpolation="none",
            aspect="auto",
        )
        axes.set_title(title)
        axes.set_xticks(ticks, list(ascii_lowercase[: len(labels)]))
        axes.set_yticks(*((ticks, named) if stacked or matrix is learned else ([], [])))
        axes.tick_params(length=2)
        axes.spines[:].set_visible(False)
        figure.colorbar(image, ax=axes, pad=0.02)
    return figure
