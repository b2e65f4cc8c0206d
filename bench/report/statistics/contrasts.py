"""Rows set against a baseline model, and ranked across datasets."""

from dataclasses import dataclass, replace

from bench.report.statistics.rows import Row, grouped
from bench.report.statistics.significance import ALPHA, PairedTest, holm, mean, paired_test, ranks


@dataclass(frozen=True)
class Contrast:
    """A row against its baseline on one metric. The difference is row minus baseline."""

    test: PairedTest
    p_holm: float | None = None
    sign: int = 1

    @property
    def verdict(self) -> str:
        """`better`, `worse`, `not significant`, or why there is no test."""
        if self.p_holm is None or self.test.difference is None:
            return self.test.obstacle
        if self.p_holm >= ALPHA:
            return "not significant"
        return "better" if self.sign * self.test.difference > 0 else "worse"

    @property
    def mark(self) -> str:
        return {"better": "↑", "worse": "↓"}.get(self.verdict, "")


def paired_seeds(row: Row, other: Row, metric: str) -> list[int]:
    """The seeds that both rows scored, on the very same nodes."""
    splits = {record.seed: record.split_digest for record in other.records}
    scored = row.values(metric).keys() & other.values(metric).keys()
    return [r.seed for r in row.records if r.seed in scored and splits[r.seed] == r.split_digest]


def paired_differences(row: Row, other: Row, metric: str) -> list[float]:
    ours, theirs = row.values(metric), other.values(metric)
    return [ours[seed] - theirs[seed] for seed in paired_seeds(row, other, metric)]


def _test(row: Row, baselines: list[Row], metric: str) -> PairedTest:
    if not baselines:
        return PairedTest(obstacle="no baseline run")
    if len(baselines) > 1:  # a grid: the baseline at the same point of it
        settings = row.experiment.flat_settings
        baselines = [
            baseline
            for baseline in baselines
            if all(settings.get(key, value) == value for key, value in baseline.variant.items())
        ]
    if len(baselines) != 1:
        return PairedTest(obstacle="no single matching baseline")
    return paired_test(paired_differences(row, baselines[0], metric))


def contrast_rows(rows: list[Row], baseline: str, metric: str) -> dict[Row, Contrast]:
    """Every other model's rows against the baseline's. The tests form one family for Holm."""
    ran = [row for row in rows if row.model == baseline and row.records]
    # Beside a published baseline, the user's own run of that model is one more rival.
    published = {row.block for row in ran if row.published}
    rivals = {row for row in ran if row.block in published and not row.published}
    baselines = grouped((row for row in ran if row not in rivals), lambda row: row.block)
    return corrected(
        {
            row: Contrast(
                _test(row, baselines.get(row.block, []), metric), sign=row.view.measure(metric).sign
            )
            for row in rows
            if (row.model != baseline or row in rivals) and row.values(metric)
        }
    )


def corrected(family: dict[Row, Contrast]) -> dict[Row, Contrast]:
    """The contrasts with Holm's p-values."""
    p_values = {row: c.test.p for row, c in family.items() if c.test.p is not None}
    adjusted = dict(zip(p_values, holm(list(p_values.values())), strict=True))
    return {row: replace(c, p_holm=adjusted.get(row)) for row, c in family.items()}


@dataclass(frozen=True)
class Ranking:
    """Mean ranks by `Row.method_name`, and the datasets behind them."""

    mean_ranks: dict[str, float]
    datasets: list[str]


def rank_rows(rows: list[Row], metric: str) -> Ranking:
    """Rank models by mean score, on a part of the table that has no gaps.

    Its models are those of one block, those that two share or those that all share, with every
    block that has them: whichever holds most cells. A dataset with several protocols counts once.
    """
    scored = [row for row in rows if row.values(metric)]
    blocks = {
        block: {
            row.method_name: row.view.measure(metric).sign * mean(row.values(metric).values())
            for row in members
        }
        for block, members in grouped(scored, lambda row: row.block).items()
        if len(members) > 1
    }
    sets = list(dict.fromkeys(frozenset(scores) for scores in blocks.values()))
    shared = [a & b for a in sets for b in sets] + ([sets[0].intersection(*sets)] if sets else [])
    parts = {
        methods: grouped((b for b in blocks if methods <= blocks[b].keys()), lambda b: b[0])
        for methods in dict.fromkeys(shared)
    }
    usable = [methods for methods in parts if len(methods) > 1 and len(parts[methods]) > 1]
    if not usable:
        return Ranking({}, [])
    largest = max(usable, key=lambda methods: (len(methods) * len(parts[methods]), len(methods)))
    datasets = parts[largest]
    methods = [name for name in dict.fromkeys(r.method_name for r in scored) if name in largest]
    places = {
        block: ranks([blocks[block][name] for name in methods])
        for members in datasets.values()
        for block in members
    }
    mean_ranks = {
        name: mean([mean([places[block][i] for block in members]) for members in datasets.values()])
        for i, name in enumerate(methods)
    }
    return Ranking(mean_ranks, list(datasets))
