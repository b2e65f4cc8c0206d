"""Learning curves, a panel for each loss term."""

from collections.abc import Iterable, Iterator

import numpy as np

from bench.report.figures.canvas import Grid, Plot, numbered, plain_log_ticks
from bench.report.figures.looks import looks_of
from bench.report.statistics.parts import DetailsByRow
from bench.report.statistics.rows import Row, grouped
from bench.store.files import safe_name
from bench.store.records import Curve

MOST_CURVES = 13
TERMS = {
    "train/loss": "Training loss",
    "train/loss_fit": "Main term",
    "train/loss_node": "Node–label term",
    "train/loss_label": "Label–label term",
    "val/loss": "Validation loss",
    "val/micro_f1": "Validation micro-F1",
}


def _terms(names: Iterable[str]) -> dict[str, str]:
    """Titles of the curves to draw among `names`. Users' loss terms come before validation."""
    found = set(names)
    own = sorted(name for name in found - TERMS.keys() if name.startswith("train/loss_"))
    titles = {name: title for name, title in TERMS.items() if name in found}
    titles |= {name: f"Term “{name.removeprefix('train/loss_')}”" for name in own}
    return dict(sorted(titles.items(), key=lambda item: item[0].startswith("val/")))


def mean_curve(curves: list[Curve]) -> tuple[list[int], list[float]]:
    """The mean at the epochs that every seed reached. Later, it would follow the survivors."""
    by_epoch = [dict(zip(curve.epochs, curve.values, strict=False)) for curve in curves]
    epochs = sorted(set.intersection(*map(set, by_epoch))) if by_epoch else []
    return epochs, np.mean([[seed[e] for e in epochs] for seed in by_epoch] or [[]], 0).tolist()


def learning_curves(details: DetailsByRow, width: float) -> Iterator[Plot]:
    curves = {
        row: {
            term: curve
            for term in _terms(name for own in seeds.values() for name in own.curves)
            if (curve := mean_curve([d.curves[term] for d in seeds.values() if term in d.curves]))[
                0
            ]
        }
        for row, seeds in details.items()
    }
    trained = [row for row in curves if curves[row]]
    for dataset, siblings in grouped(trained, lambda row: row.dataset).items():
        parts = [
            rows[start : start + MOST_CURVES]
            for rows in grouped(siblings, lambda row: row.block).values()
            for start in range(0, len(rows), MOST_CURVES)
        ]
        for name, rows in numbered(f"curves-{safe_name(dataset)}", parts):
            yield _plot(name, {row: curves[row] for row in rows}, width)


def _plot(
    name: str, curves: dict[Row, dict[str, tuple[list[int], list[float]]]], width: float
) -> Plot:
    terms = _terms(term for found in curves.values() for term in found)
    looks = looks_of(curves)
    grid = Grid(width, panel_height=1.35, margin=0)
    figure, panels = grid.draw(list(terms.values()), "Epoch", legend=looks)
    lengths = [max(epochs[-1] for epochs, _ in found.values()) for found in curves.values()]
    logarithmic = max(lengths) > 4 * min(lengths)
    for axes, term in zip(panels, terms, strict=True):
        for place, (row, found) in enumerate(curves.items()):
            if term in found:
                epochs, values = found[term]
                scale = 100 if term == "val/micro_f1" else 1
                # Staggered, so that the markers of coinciding curves all show.
                step = max(1, len(epochs) // 3)
                marks = (step * place // len(curves), step)
                look = looks[row.method_name]
                axes.plot(epochs, scale * np.array(values), markevery=marks, ms=3, **look)
        if logarithmic:
            axes.set_xscale("log")
            plain_log_ticks(axes.xaxis)
    caption = (
        f"{next(iter(curves)).block_name}. Means over seeds, as far as every seed trained. "
        "Extra terms are shown before their weights, and micro-F1 in per cent."
    )
    return Plot(name, caption, figure)
