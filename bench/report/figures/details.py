"""Figures of what lies beside the records: learning curves, labels, confusion and embeddings."""

from collections.abc import Iterator
from functools import partial
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from bench.report.breakdowns import DetailsByRow, confusion
from bench.report.figures.canvas import (
    Facets,
    Look,
    Plot,
    PrintFigure,
    by_look,
    fit,
    plain_log_ticks,
)
from bench.report.rows import Row, grouped
from bench.report.selection import best_on_validation
from bench.store.files import safe_name

FREQUENCY_GROUPS = 6
LABELS_SHOWN = 20
MOST_WITH_FIGURES = 10
TERMS = {
    "train/loss": "Training loss",
    "train/loss_fit": "Main term",
    "train/loss_node": "Node–label term",
    "train/loss_label": "Label–label term",
    "val/loss": "Validation loss",
    "val/micro_f1": "Validation micro-F1",
}


class Beside(NamedTuple):
    """What these figures are drawn from."""

    details: DetailsByRow
    width: float
    looks: dict[str, Look]


def _best(rows: list[Row]) -> Row:
    with_validation = [row for row in rows if "val" in row.records[0].scores] or rows[:1]
    return with_validation[best_on_validation([row.records for row in with_validation])]


def learning_curves(beside: Beside) -> Iterator[Plot]:
    def draw(axes: Axes, own: pd.DataFrame) -> None:
        sns.lineplot(
            own,
            x="epoch",
            y="value",
            ax=axes,
            estimator=None,
            markevery=0.3,
            ms=3,
            **by_look(beside.looks),
        )
        if (lengths := own.groupby("method")["epoch"].max()).max() > 4 * lengths.min():
            axes.set_xscale("log")
            plain_log_ticks(axes.xaxis)

    for rows in grouped(beside.details, lambda row: row.dataset).values():
        means = []
        for row in rows:
            seeds, method = (
                beside.details[row].values(),
                row.method if not row.protocol else row.name,
            )
            for name in dict.fromkeys(name for own in seeds for name in own.curves):
                if name in TERMS or name.startswith("train/loss_"):
                    curves = [
                        pd.Series(c.values, c.epochs, float)
                        for d in seeds
                        if (c := d.curves.get(name))
                    ]
                    # Where every seed still trained. Later, it would follow the survivors.
                    mean = pd.concat(curves, axis=1, join="inner").mean(axis=1).rename_axis("epoch")
                    term = TERMS.get(name, f"Term “{name.removeprefix('train/loss_')}”")
                    scale, is_val = (
                        100 if name.endswith("/micro_f1") else 1,
                        name.startswith("val/"),
                    )
                    means.append(
                        (scale * mean)
                        .reset_index(name="value")
                        .assign(method=method, term=term, is_val=is_val)
                    )
        if means:
            caption = (
                f"{rows[0].dataset_name}. Means over seeds, as far as every seed trained. Extra "
                "terms are shown before their weights, and micro-F1 in per cent."
            )
            frame = pd.concat(means, ignore_index=True).sort_values("is_val", kind="stable")
            facets = Facets(
                beside.width, "Epoch", looks=beside.looks, by="term", panel_height=1.35, margin=0
            )
            has_trouble = any(record.warnings for row in rows for record in row.records)
            yield from facets.plots(
                f"curves-{safe_name(rows[0].dataset)}", caption, frame, draw, has_trouble
            )


def label_f1(beside: Beside) -> Iterator[Plot]:
    lines = [
        (row.block_name, row.method, label, count, 100 * f1)
        for row, seeds in beside.details.items()
        for own in seeds.values()
        for label, (count, f1) in enumerate(zip(own.label_counts, own.label_f1, strict=True))
    ]
    frame = pd.DataFrame(lines, columns=["block_name", "method", "label", "count", "f1"])
    frame = frame.groupby(["block_name", "method", "label"], sort=False).mean().reset_index()
    frame = frame[frame["count"] > 0]
    # Under a split by class, all labels are equally frequent, and there is no trend to show.
    varied = frame[frame.groupby("block_name")["count"].transform("nunique") > 1]

    def draw(axes: Axes, own: pd.DataFrame) -> None:
        edges = np.quantile(own["count"], np.linspace(0, 1, FREQUENCY_GROUPS + 1)[1:-1])
        trend = own.groupby(["method", np.searchsorted(edges, own["count"])])[
            ["count", "f1"]
        ].mean()
        style = by_look(beside.looks)
        dots = {"palette": style["palette"], "s": 8, "linewidth": 0, "alpha": 0.3, "legend": False}
        sns.scatterplot(own, x="count", y="f1", hue="method", ax=axes, **dots)
        sns.lineplot(
            trend.reset_index("method").reset_index(drop=True),
            x="count",
            y="f1",
            ax=axes,
            ms=3,
            errorbar=None,
            **style,
        )
        axes.set(
            xscale="log", xlim=(own["count"].min() / 1.3, own["count"].max() * 1.3), ylim=(-4, 104)
        )
        plain_log_ticks(axes.xaxis)

    caption = "A faint dot is a label. Lines join groups of labels of like frequency."
    facets = Facets(beside.width, "Training nodes", "Test F1 of a label (%)", beside.looks)
    is_telling = any(varied["label"] >= FREQUENCY_GROUPS)
    return facets.plots("label-f1", caption, frame if varied.empty else varied, draw, is_telling)


def confusion_matrices(beside: Beside) -> Iterator[Plot]:
    found = {
        row: own for row, seeds in beside.details.items() if (own := confusion(seeds)) is not None
    }

    def draw(axes: Axes, own: pd.DataFrame) -> None:
        matrix = found[own["row"].item()]
        is_few, short = len(matrix) <= MOST_WITH_FIGURES, all(len(name) <= 2 for name in matrix)
        columns = list(matrix) if short else [str(place + 1) for place in range(len(matrix))]
        is_named = is_few and not short and axes.get_subplotspec().is_first_col()  # type: ignore[union-attr]
        lines = (
            [f"{fit(a, 15, 1)} ({b})" for a, b in zip(matrix, columns, strict=True)]
            if is_named
            else columns
        )
        shares = pd.DataFrame(100 * matrix.div(matrix.sum(axis=1), axis=0).values, lines, columns)
        step = -(-len(matrix) // MOST_WITH_FIGURES)
        figures = {"annot": is_few, "fmt": ".0f", "annot_kws": {"size": 7}, "cbar": not is_few}
        sns.heatmap(
            shares,
            ax=axes,
            cmap="Blues",
            vmin=0,
            vmax=100,
            xticklabels=step,
            yticklabels=step,
            **figures,
        )
        axes.tick_params(length=0, labelrotation=0)

    for dataset, siblings in grouped(found, lambda row: row.dataset).items():
        rows = [_best(own) for own in grouped(siblings, lambda row: row.model_name).values()]
        side = min(2.0, 0.4 + 0.2 * len(found[rows[0]]))
        facets = Facets(
            beside.width,
            "Predicted class (%)",
            "True class",
            by="method",
            panel_height=side + 0.3,
            panel_width=max(side, 1.2),
            margin=1.3,
        )
        frame = pd.DataFrame({"row": rows, "method": [row.method for row in rows]})
        caption = f"{rows[0].dataset_name}. Test nodes by class, in per cent of each row."
        yield from facets.plots(f"confusion-{safe_name(dataset)}", caption, frame, draw, False)


def label_similarity(beside: Beside) -> Iterator[Plot]:
    first = {row: min(seeds.items()) for row, seeds in beside.details.items()}
    embedded = [
        r
        for r, (_, own) in first.items()
        if own.label_similarity and r.experiment.task == "multilabel"
    ]
    for dataset, rows in grouped(embedded, lambda row: row.dataset).items():
        row = _best([row for row in rows if row.model == "ml-gcn"] or rows)
        seed, own = first[row]
        counts = np.array(own.label_counts)[own.compared_labels]
        kept = [i for i in np.argsort(-counts, kind="stable")[:LABELS_SHOWN] if counts[i]]
        if len(kept) < 2:
            continue
        learned = np.array(own.label_similarity, float)[np.ix_(kept, kept)]
        true = np.array(own.label_cooccurrence)[np.ix_(kept, kept)] / np.sqrt(
            np.outer(counts[kept], counts[kept])
        )
        caption = (
            f"{row.name}, seed {seed}, the {len(kept)} most frequent labels. Co-occurrence is the "
            "number of training nodes with both labels, over the geometric mean of their counts."
        )
        pairs = [matrix[np.triu_indices(len(kept), 1)] for matrix in (learned, true)]
        if len(kept) > 2 and all(map(np.ptp, pairs)):
            caption += f" Over pairs of labels, Pearson's r is {np.corrcoef(pairs)[0, 1]:.2f}."
        labels = [own.label_names[own.compared_labels[i]] for i in kept]
        yield Plot(
            f"similarity-{safe_name(dataset)}",
            caption,
            partial(_maps, labels, learned, true, beside.width),
            False,
        )


def _maps(labels: list[str], learned: np.ndarray, true: np.ndarray, width: float) -> PrintFigure:
    is_stacked, diagonal = width < 5, np.eye(len(labels), dtype=bool)
    figure = PrintFigure(
        (width, 5.8 if is_stacked else min(3.0, 0.45 * width)), layout="constrained"
    )
    panels = figure.subplots(*((2, 1) if is_stacked else (1, 2)))
    letters = list(ascii_lowercase[: len(labels)])
    named = [
        f"{fit(label, 18, 1)} ({letter})" for label, letter in zip(labels, letters, strict=True)
    ]
    top = np.abs(learned[~diagonal]).max() or 1.0
    shared = {"mask": diagonal, "xticklabels": letters}
    sns.heatmap(
        learned, ax=panels[0], cmap="RdBu_r", vmin=-top, vmax=top, yticklabels=named, **shared
    )
    sns.heatmap(
        true,
        ax=panels[1],
        cmap="Reds",
        vmin=0,
        yticklabels=named if is_stacked else letters,
        **shared,
    )
    for axes, title in zip(panels, ["Embedding cosine", "True co-occurrence"], strict=True):
        axes.set(title=title, facecolor="#bbbbbb")
        axes.tick_params(length=2, labelrotation=0)
    return figure
