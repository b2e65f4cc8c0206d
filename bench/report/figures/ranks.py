"""The critical-difference diagram of mean ranks across datasets."""

import math
from collections.abc import Iterator

from matplotlib.ticker import MaxNLocator

from bench.report import names
from bench.report.figures.canvas import COLUMN, Plot, PrintFigure, fit
from bench.report.figures.looks import Look, looks_of
from bench.report.statistics.comparison import Comparison
from bench.report.statistics.nemenyi import critical_difference, friedman_p, tied_groups
from bench.report.statistics.significance import ALPHA
from bench.store.files import safe_name

FEWEST_DATASETS, ENOUGH_DATASETS = 5, 10
MOST_MODELS = 25
BAR = 0.45  # the room for a bar, in lines


def rank_diagram(comparison: Comparison, metric: str, width: float) -> Iterator[Plot]:
    ranking = comparison.rankings.get(metric)
    if ranking is None or not 1 < len(ranking.mean_ranks) <= MOST_MODELS:
        return
    ranks = dict(sorted(ranking.mean_ranks.items(), key=lambda item: item[1]))
    models, datasets = len(ranks), len(ranking.datasets)
    gap, p = critical_difference(models, datasets), friedman_p(list(ranks.values()), datasets)
    bars = tied_groups(list(ranks.values()), gap if p < ALPHA else math.inf)
    title = comparison.measure(metric).title

    caption = (
        f"Mean rank by {title}; 1 is best. Friedman's test gives p "
        f"{'< 0.001' if p < 0.001 else f'= {p:.3f}'}. A bar joins models that Nemenyi's test does "
        f"not tell apart at p < {ALPHA}: their ranks differ by less than the critical difference "
        "(CD). That does not make them equal."
    )
    verdict = f"Nemenyi's test, p < {ALPHA}: CD = {gap:.2f}"
    if p >= ALPHA:
        verdict = f"No difference by Friedman's test (p = {p:.2f})"
        caption += " As Friedman's test finds no difference, one bar joins all."
    # The second is what a model that always wins needs to differ from one that always loses.
    needed = max(FEWEST_DATASETS, math.floor(datasets * (gap / (models - 1)) ** 2) + 1)
    if datasets < needed:
        verdict = f"Too few datasets to mean anything (CD = {gap:.2f})"
        caption += f" {datasets} datasets are too few for it to mean anything: it needs {needed}."
    elif datasets < ENOUGH_DATASETS:
        caption += f" With only {datasets} datasets, both tests are rough and miss much."
    scored = comparison.summaries[metric]
    missing = [row.method_name for row in scored if row.method_name not in ranks]
    missing += [row.dataset_name for row in scored if row.dataset not in ranking.datasets]
    if missing:
        caption += f" Left out, as scores are missing: {names.listed(missing)}."

    width = min(width, 1.4 * COLUMN)
    labels = [f"{fit(name, int(8 * width))} ({rank:.2f})" for name, rank in ranks.items()]
    top = BAR * len(bars) + 1
    line_height = 0.15 + 0.12 * max(label.count("\n") for label in labels)
    figure = PrintFigure((width, 0.75 + line_height * (top + models)), layout="constrained")
    axes = figure.add_subplot()
    left = 1 - 0.04 * models
    looks = looks_of(comparison.rows)
    for line, (name, rank) in enumerate(ranks.items()):
        look: Look = looks[name] | {"linestyle": "-", "linewidth": 0.8, "markevery": [1]}
        axes.plot([left, rank, rank], [top + line, top + line, 0], **look)
    for line, ends in enumerate(bars, 1):
        axes.plot(ends, [BAR * line] * 2, color="black", lw=2.2, solid_capstyle="round")
    axes.set(xlim=(left, models + 0.04 * models), ylim=(top + models - 0.5, 0))
    axes.set_yticks([top + line for line in range(models)], labels)
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_locator(MaxNLocator(13, integer=True))
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, bounds=(1, models))
    figure.suptitle(fit(f"Mean rank by {title} across {datasets} datasets", int(14 * width)))
    figure.supxlabel(verdict, fontsize=7.5)
    yield Plot(f"ranks-{safe_name(metric)}", caption, figure)
