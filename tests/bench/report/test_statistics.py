"""Tests and ranks against SciPy, and the rate of false marks by simulation."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.model_selection import RepeatedKFold

from bench.report.comparison import compare
from bench.report.statistics import critical_difference, friedman_p, holm, paired_tests
from tests.bench.report.factory import cells, contents, records

LOW, HIGH = [0.50, 0.60, 0.40, 0.55], [0.52, 0.621, 0.419, 0.571]


def against_gcn(*groups):
    return cells(contents(*groups), baseline="gcn")


@pytest.mark.parametrize("seeds", [3, 5, 100])
def test_the_paired_test_equals_scipys(seeds):
    ours, theirs = np.random.default_rng(seeds).normal([[0.71], [0.70]], 0.01, (2, seeds))
    found = against_gcn(records("yeast", "gcn", theirs), records("yeast", "mlp", ours)[::-1])
    test, expected = found["MLP on Yeast"], stats.ttest_rel(100 * ours, 100 * theirs)
    assert test.p == pytest.approx(expected.pvalue)
    assert (test.ci_low, test.ci_high) == pytest.approx(tuple(expected.confidence_interval()))


def test_folds_get_the_corrected_test_of_nadeau_and_bengio():
    folds = {"split.kind": "kfold", "split.folds": 4}
    found = against_gcn(records("yeast", "gcn", LOW, folds), records("yeast", "mlp", HIGH, folds))
    gaps = np.subtract(HIGH, LOW)
    t = gaps.mean() / np.sqrt((1 / 4 + 20 / 60) * gaps.var(ddof=1))
    assert found["MLP on Yeast"].p == pytest.approx(2 * stats.t.sf(t, 3))


@pytest.mark.parametrize(
    ("scores", "changes", "verdict"),
    [
        (HIGH, {}, "better"),
        ([2 * low - high for low, high in zip(LOW, HIGH, strict=True)], {}, "worse"),
        ([0.53, 0.58, 0.41, 0.54], {}, "not significant"),
        (HIGH[:2], {}, "too few seeds"),
        (LOW, {}, "identical scores"),
        ([low + 0.1 for low in LOW], {}, "same gap on every seed"),
        (HIGH, {"decision.rule": "tuned"}, "no baseline run"),
        (HIGH, {"split.val": 0.1}, "no baseline run"),
    ],
)
def test_verdicts(scores, changes, verdict):
    found = against_gcn(records("yeast", "gcn", LOW), records("yeast", "mlp", scores, changes))
    assert {own.model: own.verdict for own in found.values()} == {"gcn": "baseline", "mlp": verdict}


def test_only_shared_seeds_on_the_same_split_are_paired():
    other = records("yeast", "mlp", [*HIGH, 0.9])
    other[0] = other[0].model_copy(update={"split_digest": "another"})
    test = against_gcn(records("yeast", "gcn", LOW), other)["MLP on Yeast"]
    assert (test.pairs, test.p) == (3, pytest.approx(stats.ttest_rel(HIGH[1:], LOW[1:]).pvalue))
    alone = against_gcn(records("yeast", "gcn", LOW), other[:1])["MLP on Yeast"]
    assert alone.verdict == "no paired seeds"


def test_a_grid_is_compared_point_by_point():
    found = against_gcn(
        records("yeast", "gcn", LOW, {"model.layers": 1}),
        records("yeast", "gcn", HIGH, {"model.layers": 2}),
        *(records("yeast", "mlp", HIGH, {"model.layers": layers}) for layers in (1, 2, 3)),
    )
    verdicts = [own.verdict for own in found.values() if own.model == "mlp"]
    assert verdicts == ["better", "identical scores", "no single matching baseline"]


def test_the_family_spans_datasets_and_holds_real_tests_only():
    test = against_gcn(
        *(records(dataset, "gcn", LOW) for dataset in ("cora", "yeast", "pcg")),
        *(records(dataset, "mlp", HIGH) for dataset in ("yeast", "pcg")),
        records("cora", "mlp", LOW),
    )["MLP on PCG"]
    assert test.p_holm == pytest.approx(2 * test.p)


@given(st.lists(st.floats(0, 1), max_size=8))
def test_holm_rejects_what_the_step_down_procedure_does(p_values):
    rejected = []
    for done, p in enumerate(sorted(p_values)):
        if p * (len(p_values) - done) >= 0.05:
            break
        rejected.append(p)
    adjusted = holm(pd.Series(p_values, dtype=float))
    assert sorted(p for p, q in zip(p_values, adjusted, strict=True) if q < 0.05) == rejected


def share_of_tables_marked(gaps, overlap=0.0):
    """From an array of tables × comparisons × seeds."""
    index = pd.MultiIndex.from_product(map(range, gaps.shape), names=["metric", "row", "seed"])
    pairs = pd.DataFrame({"gap": gaps.ravel(), "part": "", "overlap": overlap, "luck": 0.0}, index)
    tables = paired_tests(pairs.reset_index())["p"].groupby("metric")
    return tables.agg(lambda p: holm(p).min() < 0.05).mean()


@pytest.mark.parametrize(("datasets", "models", "seeds"), [(1, 2, 3), (1, 2, 10), (4, 3, 5)])
def test_equal_models_are_rarely_called_different(datasets, models, seeds):
    """Accuracies on 500 test nodes, with an effect of the split that all models share."""
    random, tables = np.random.default_rng(0), 1500
    difficulty = random.uniform(0.6, 0.8, (tables, datasets, 1, seeds))
    scores = random.binomial(500, difficulty, (tables, datasets, models, seeds)) / 5
    share = share_of_tables_marked((scores[:, :, 1:] - scores[:, :, :1]).reshape(tables, -1, seeds))
    print(f"{datasets} datasets, {models} models, {seeds} seeds: {share:.1%} of tables")
    assert 0.02 < share < 0.05 + 2.5 * np.sqrt(0.05 * 0.95 / tables)


def naive_bayes(x, y, unseen):
    """scikit-learn's would spend most of this test on checking its input."""

    def log_joint(own):
        squares = (unseen - own.mean(0)) ** 2 / own.var(0) + np.log(own.var(0))
        return np.log(len(own)) - squares.sum(1) / 2

    return log_joint(x[y == 1]) > log_joint(x[y == 0])


def test_equal_learners_on_folds_are_rarely_called_different():
    """Naive Bayes on either half of ten features that are all equally telling."""
    random, gaps = np.random.default_rng(0), []
    for table in range(300):
        y = random.integers(2, size=200)
        halves = random.normal(size=(2, 200, 5)) + 0.5 * y[:, None]
        for train, test in RepeatedKFold(n_splits=5, n_repeats=2, random_state=table).split(y):
            a, b = (naive_bayes(x[train], y[train], x[test]) for x in halves)
            gaps.append(100 * (np.mean(a == y[test]) - np.mean(b == y[test])))
    plain, corrected = (share_of_tables_marked(np.reshape(gaps, (-1, 1, 10)), o) for o in (0, 0.25))
    print(f"folds: {plain:.1%} of tables uncorrected, {corrected:.1%} corrected")
    assert plain > 0.15 and corrected < 0.05 + 2.5 * np.sqrt(0.05 * 0.95 / 300)


def ranking(scores):
    made = [records(d, model, [x]) for d, own in scores.items() for model, x in own.items()]
    return compare(contents(*made), ["micro_f1"], "paper").rankings["micro_f1"]


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=2, max_size=4))
def test_mean_ranks_are_scipys(scores):
    found = ranking({f"d{i}": dict(zip("abc", own, strict=True)) for i, own in enumerate(scores)})
    expected = stats.rankdata(-np.array(scores), axis=1).mean(0)
    assert [found.mean_ranks[name] for name in "abc"] == pytest.approx(expected)


def test_ranks_use_a_part_without_gaps():
    two, three = {"a": 0.2, "b": 0.1}, {"a": 0.2, "b": 0.1, "c": 0.9}
    assert ranking({"x": two, "y": two, "z": three}).mean_ranks == {"a": 1, "b": 2}
    assert ranking({"w": three, "x": two, "y": three, "z": three}).datasets == ["w", "y", "z"]
    assert ranking({"x": three}).mean_ranks == {}


def test_the_critical_difference_is_demsars():
    assert critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)  # his worked example


def test_friedmans_p_is_scipys():
    scores = np.random.default_rng(0).normal(size=(9, 4)) + np.arange(4) / 2
    ranks = stats.rankdata(scores, axis=1).mean(0)
    assert friedman_p(ranks, 9) == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)
