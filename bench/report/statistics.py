"""Summaries, paired tests and ranks, on the long frame of scores.

That frame has a line for each `row` of a table, `part` of the test nodes, `metric` and `seed`, with
the `digest` of the seed's split and the `value`. A cell is all the seeds of the first three.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

ALPHA = 0.05
MIN_PAIRS = 3
RESAMPLES = 1000
TOLERANCE = 2e-5  # scores in per cent that are closer than this differ by float32 rounding alone
CELL = ["row", "part", "metric"]


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.groupby(CELL)["value"].agg(mean="mean", sd="std", seeds="size")


def paired(scores: pd.DataFrame, against: Mapping[int, int]) -> pd.DataFrame:
    """The `gap` of each row to the one that it is set against, where both had the same split."""
    keys = ["part", "metric", "seed", "digest"]
    theirs = scores[["row", *keys, "value"]].rename(columns={"row": "other", "value": "theirs"})
    ours = scores.assign(other=[against.get(row, -1) for row in scores["row"]])
    pairs = ours.merge(theirs, on=["other", *keys])
    return pairs.assign(gap=pairs["value"] - pairs["theirs"])


def luck(seeds: Sequence[Mapping[int, float]], candidates: int) -> float:
    """The variance of a tuned mean over the lists that might have been drawn, or NaN.

    `seeds` has each seed's scores by candidate, the best on validation nodes first. The lists are
    resampled at half their length: whole ones would understate the variance of a best of several.
    """
    if candidates == 1:
        return 0
    lists = np.random.default_rng(0).integers(candidates, size=(RESAMPLES, (candidates + 1) // 2))
    chosen = []
    for scores in seeds:
        values = np.array([*scores.values(), np.nan])  # the last is for a list in which all failed
        if np.isnan(values).all():
            continue
        if np.isnan(values[:-1]).any():
            return math.nan
        ranks = np.full(candidates, len(scores))
        ranks[list(scores)] = range(len(scores))
        chosen.append(values[ranks[lists].min(axis=1)])
    means = np.ma.masked_invalid(chosen).mean(axis=0) if chosen else np.nan
    return float(np.var(means))


def paired_tests(pairs: pd.DataFrame) -> pd.DataFrame:
    """A two-sided t-test for each cell, or in `obstacle` the reason why there is none.

    Folds train on mostly the same nodes. Their `overlap`, test nodes over training nodes, widens
    the error as in Nadeau and Bengio (2003). It is 0 for other splits. All seeds share the
    `luck` of the two rows' searches, so more seeds do not lessen it.
    """
    from scipy.special import stdtr, stdtrit  # slow to import, and plain tables do without

    cells = pairs.groupby(CELL)
    gaps = cells["gap"].agg(["size", "mean", "std", "min", "max"])
    count, centre, luck = gaps["size"], gaps["mean"], cells["luck"].mean()
    obstacles = {
        "identical scores": (count > 1) & (np.maximum(gaps["max"], -gaps["min"]) < TOLERANCE),
        "too few seeds": count < MIN_PAIRS,
        "same gap on every seed": gaps["max"] - gaps["min"] < TOLERANCE,
        "search's luck unknown": luck.isna(),
    }
    obstacle = np.select(list(obstacles.values()), list(obstacles), "")
    variance = gaps["std"] ** 2 * (1 / count + cells["overlap"].mean()) + luck
    error = np.sqrt(variance).where(obstacle == "")
    margin = stdtrit(count - 1, 1 - ALPHA / 2) * error
    return pd.DataFrame(
        {
            "pairs": count,
            "diff": centre.mask(obstacles["identical scores"], 0),
            "ci_low": centre - margin,
            "ci_high": centre + margin,
            "p": 2 * stdtr(count - 1, -centre.abs() / error),
            "obstacle": obstacle,
        }
    )


def holm(p_values: pd.Series) -> pd.Series:
    """Holm's adjusted p-values. Missing ones do not count."""
    rising = p_values.dropna().sort_values()
    adjusted = (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1)
    return adjusted.reindex(p_values.index)


class Ranking(NamedTuple):
    mean_ranks: dict[str, float]  # by method
    datasets: list[str]


def rank(cells: pd.DataFrame) -> Ranking:
    """Rank methods by their means, on a part of the table that has no gaps.

    Its methods are those of one block, those that two share or those that all share, with every
    block that has them: whichever holds most cells. A dataset with several blocks counts once.
    """
    cells = cells.dropna(subset="mean")
    merits = cells.assign(merit=(cells["sign"] * cells["mean"]).round(4)).pivot_table(
        "merit", ["dataset", "block"], "method", sort=False
    )
    held = merits.notna()
    sets = list(dict.fromkeys(frozenset(held.columns[has]) for has in held.values if has.sum() > 1))
    shared = [a & b for a in sets for b in sets] + [frozenset.intersection(*sets or [frozenset()])]
    largest, found = (0, 0), Ranking({}, [])
    for methods in dict.fromkeys(own for own in shared if len(own) > 1):
        part = merits[[name for name in merits if name in methods]].dropna()
        datasets = list(part.index.unique("dataset"))
        if len(datasets) > 1 and (size := (len(methods) * len(datasets), len(methods))) > largest:
            places = part.rank(axis=1, ascending=False).groupby("dataset").mean()
            largest, found = size, Ranking(places.mean().to_dict(), datasets)
    return found


def critical_difference(models: int, datasets: int) -> float:
    """How far apart two mean ranks must lie in order to differ by Nemenyi's test."""
    from scipy.stats import studentized_range

    spread = math.sqrt(models * (models + 1) / (12 * datasets))
    return float(studentized_range.ppf(1 - ALPHA, models, math.inf)) * spread


def friedman_p(mean_ranks: Sequence[float], datasets: int) -> float:
    """The chi-squared form. It has no correction for ties, which errs towards a higher p."""
    from scipy.special import chdtrc

    models = len(mean_ranks)
    squares = sum((rank - (models + 1) / 2) ** 2 for rank in mean_ranks)
    return float(chdtrc(models - 1, 12 * datasets / (models * (models + 1)) * squares))
