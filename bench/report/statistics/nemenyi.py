"""Friedman's test of mean ranks, and Nemenyi's critical difference, as in Demšar (2006)."""

import math
from collections.abc import Sequence

from bench.report.statistics.significance import ALPHA


def critical_difference(models: int, datasets: int) -> float:
    """How far apart two mean ranks must lie in order to differ."""
    from scipy.stats import studentized_range  # slow to import

    spread = math.sqrt(models * (models + 1) / (12 * datasets))
    return float(studentized_range.ppf(1 - ALPHA, models, math.inf)) * spread


def friedman_p(mean_ranks: Sequence[float], datasets: int) -> float:
    """The chi-squared form. It has no correction for ties, which errs towards a higher p."""
    from scipy.special import chdtrc

    models = len(mean_ranks)
    squares = sum((rank - (models + 1) / 2) ** 2 for rank in mean_ranks)
    return float(chdtrc(models - 1, 12 * datasets / (models * (models + 1)) * squares))


def tied_groups(ranks: Sequence[float], difference: float) -> list[tuple[float, float]]:
    """The first and last rank of each largest group in which no two differ."""
    in_order = sorted(ranks)
    groups: list[tuple[float, float]] = []
    for place, low in enumerate(in_order):
        within = [rank for rank in in_order[place + 1 :] if rank - low < difference]
        if within and (not groups or within[-1] > groups[-1][1]):
            groups.append((low, within[-1]))
    return groups
