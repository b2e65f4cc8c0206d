"""The sentences that open a report, computed from the tests."""

from collections.abc import Iterator

from bench.report import names
from bench.report.statistics.comparison import Comparison
from bench.report.statistics.contrasts import Contrast
from bench.report.statistics.measures import PER_CENT, Measure
from bench.report.statistics.rows import Row, grouped
from bench.report.statistics.significance import ALPHA
from bench.report.tables.panels import signed

MOST_NAMED = 4


def findings(comparison: Comparison, metric: str) -> list[str]:
    """Which differences from the baseline are significant on `metric`."""
    contrasts = comparison.contrasts.get(metric, {})
    baseline, measure = comparison.baseline_name, comparison.measure(metric)
    score = measure.title
    if comparison.baseline is None:
        return ["No trial has finished, so there is nothing to compare."]
    if not measure.is_score:
        return [f"{score}: a cost, which is neither tested nor ranked. Lower is better."]
    if not contrasts:
        return [f"No other model has a {score} score to compare with {baseline}."]
    tested = {row: contrast for row, contrast in contrasts.items() if not contrast.test.obstacle}
    significant = sum(bool(contrast.mark) for contrast in tested.values())
    if tested:
        sentences = [
            f"On {score}, {significant or 'none'} of {names.counted(len(tested), 'difference')} "
            f"from {baseline} {'are' if significant > 1 else 'is'} significant "
            f"(paired t-test, Holm's correction, p < {ALPHA})."
        ]
    else:
        sentences = [f"On {score}, no difference from {baseline} could be tested."]
    if names.uses_true_labels(metric):
        sentences.append("† This metric uses test labels, and is no fair estimate of performance.")
    if measure.lower_is_better:
        sentences.append(f"Lower is better for {score}.")
    if significant:
        sentences += _by_model(tested, baseline, measure)
    untested = [row for row in contrasts if row not in tested]
    for obstacle, rows in grouped(untested, lambda row: contrasts[row].verdict).items():
        which = names.counted(len(rows), "comparison")
        if len(rows) <= MOST_NAMED:
            which = names.listed(row.name for row in rows)
        sentences.append(f"Not tested ({obstacle}): {which}.")
    ranking = comparison.rankings[metric]
    if ranking.mean_ranks:
        best = min(ranking.mean_ranks.values())
        leaders = [name for name, rank in ranking.mean_ranks.items() if rank == best]
        sentences.append(
            f"{names.listed(leaders)} {'share' if len(leaders) > 1 else 'has'} the best mean rank "
            f"across {len(ranking.datasets)} datasets ({best:.2f} of {len(ranking.mean_ranks)}); "
            "the critical-difference diagram tests the ranks."
        )
    return sentences


def _by_model(tested: dict[Row, Contrast], baseline: str, measure: Measure) -> Iterator[str]:
    undecided = []
    in_order = sorted(tested, key=lambda row: row.model_order)
    for model, rows in grouped(in_order, lambda row: row.model_name).items():
        verdicts = grouped(rows, lambda row: tested[row].verdict)
        parts = [
            (verdict, _places(verdicts[verdict], len(rows), tested, measure))
            for verdict in ("better", "worse")
            if verdict in verdicts
        ]
        if not parts:
            undecided.append(model)
            continue
        claim = f"{parts[0][0]} than {baseline} {parts[0][1]}"
        claim += "".join(f", and {verdict} {places}" for verdict, places in parts[1:])
        if rest := len(verdicts.get("not significant", [])):
            claim += f"; {names.counted(rest, 'other difference')} "
            claim += f"{'are' if rest > 1 else 'is'} not significant"
        yield f"{model} is {claim}."
    if undecided:
        yield f"No difference is significant for {names.listed(undecided)}."


def _places(rows: list[Row], total: int, tested: dict[Row, Contrast], measure: Measure) -> str:
    gaps = [tested[row].test.difference or 0.0 for row in rows]
    unit, decimals = " points" * (measure.unit == PER_CENT), max(2, measure.decimals_for(gaps))
    if len(rows) > MOST_NAMED:
        span = f"{signed(min(gaps), decimals)} to {signed(max(gaps), decimals)}{unit}"
        if any(row.label for row in rows):
            return f"in {len(rows)} of {total} comparisons ({span})"
        datasets = names.listed(row.block_name for row in rows)
        return f"on {f'all {total} datasets tested' if len(rows) == total else datasets} ({span})"
    return "on " + names.listed(
        f"{row.dataset_name}{row.label and ' with '}{row.label} ({signed(gap, decimals)}{unit})"
        for row, gap in zip(rows, gaps, strict=True)
    )
