"""The standings of tuned models: each one's mean rank with and without its search, and its cost."""

from collections.abc import Iterator
from statistics import fmean

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bench.report.comparison import Comparison
from bench.report.figures.canvas import Plot, PrintFigure, fit, plain_log_ticks
from bench.report.figures.scores import MOST_RANKED, Scores
from bench.report.statistics import ALPHA, RESAMPLES


def with_untuned(comparison: Comparison, cells: pd.DataFrame) -> pd.DataFrame:
    """A row without a search is its own first candidate."""
    lines = []
    for cell in cells.itertuples():
        row = comparison.rows[cell.row]
        first = row.tuning.chosen([0]) if row.tuning else row.records
        trained = row.tuning.records.values() if row.tuning else row.records
        seeds = {record.seed for record in row.records}
        lines.append(
            {
                "untuned": fmean([comparison.value(r, cell.metric) for r in first] or [np.nan]),
                "untuned_seconds": fmean([record.seconds for record in first] or [np.nan]),
                "seconds": sum(r.seconds for r in trained if r.seed in seeds) / len(seeds),
            }
        )
    return cells.join(pd.DataFrame(lines, cells.index))


def places(comparison: Comparison, family: str) -> pd.DataFrame:
    """A line for each ranked cell. An untuned model is placed among the others' tuned scores."""
    ranking, cells = comparison.rankings[family], comparison.cells.dropna(subset="mean")
    cells = cells[(cells["family"] == family) & cells["method"].isin(list(ranking.mean_ranks))]
    is_whole = cells.groupby("block")["method"].transform("size") == len(ranking.mean_ranks)
    cells = with_untuned(comparison, cells[is_whole])
    pairs = cells.reset_index().merge(cells[["block", "row", "mean"]], on="block")
    pairs = pairs[pairs["row_x"] != pairs["row_y"]]
    for place, score in ("rank", "mean_x"), ("untuned_rank", "untuned"):
        behind = np.sign(pairs["sign"] * (pairs["mean_y"].round(4) - pairs[score].round(4)))
        cells[place] = 1 + ((1 + behind.fillna(1)) / 2).groupby(pairs["index"]).sum()
    return cells


def standings(cells: pd.DataFrame) -> pd.DataFrame:
    """Of `places`, by method, the best first. The interval resamples the datasets."""
    by_dataset = cells.groupby(["method", "dataset"])
    ranks = by_dataset[["rank", "untuned_rank"]].mean()
    seconds = np.log(by_dataset[["seconds", "untuned_seconds"]].mean().clip(lower=1e-3))
    table = ranks.groupby("method").mean().join(np.exp(seconds.groupby("method").mean()))
    grid = ranks["rank"].unstack().to_numpy()
    drawn = np.random.default_rng(0).integers(grid.shape[1], size=(RESAMPLES, grid.shape[1]))
    table["low"], table["high"] = np.quantile(grid[:, drawn].mean(2), [ALPHA / 2, 1 - ALPHA / 2], 1)
    return table.sort_values("rank", kind="stable")


def standings_plot(scores: Scores) -> Iterator[Plot]:
    comparison = scores.comparison
    ranking = comparison.rankings.get(scores.metric)
    is_tuned = any(row.tuning for row in comparison.finished)
    if not (ranking and is_tuned and 1 < len(ranking.mean_ranks) <= MOST_RANKED):
        return

    def draw() -> PrintFigure:
        table = standings(places(comparison, scores.metric))
        figure = PrintFigure((scores.width, 0.9 + 0.21 * len(table)), layout="constrained")
        ranks, costs = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
        for line, own in enumerate(table.itertuples()):
            colour = scores.looks[own.Index]["color"]
            ranks.plot([own.low, own.high], [line, line], color=colour, linewidth=1.6)
            pairs = (own.untuned_rank, own.rank), (own.untuned_seconds, own.seconds)
            for axes, (untuned, tuned) in zip((ranks, costs), pairs, strict=True):
                axes.plot(untuned, line, "o", color=colour, markerfacecolor="white", markersize=6.5)
                axes.plot(tuned, line, "o", color=colour, markersize=5)
                axes.grid(True, axis="y")
                axes.tick_params(axis="y", length=0)
        ranks.set_yticks(range(len(table)), [fit(name, 24, lines=1) for name in table.index])
        ranks.set(xlim=(0.6, len(table) + 0.4), ylim=(len(table) - 0.4, -0.6))
        ranks.set_xlabel(f"Mean rank on {len(ranking.datasets)} datasets (1 is best)")
        ranks.xaxis.set_major_locator(MaxNLocator(10, integer=True))
        costs.set(xscale="log", xlabel="Seconds a seed")
        plain_log_ticks(costs.xaxis)
        entries = [
            Line2D([], [], color="#555555", marker="o", linestyle="", markerfacecolor="white"),
            Line2D([], [], color="#555555", marker="o"),
        ]
        labels = "Untuned", "Tuned, with 95% interval"
        figure.legend(entries, labels, loc="outside upper center", ncols=2)
        return figure

    caption = (
        f"Mean rank by {scores.title}, with an interval over datasets. An untuned model is its "
        "first candidate, placed among the others' tuned scores. A tuned one costs all its "
        "candidates, and the seconds are geometric means over datasets."
    )
    yield Plot(scores.name("standings"), caption, draw)
