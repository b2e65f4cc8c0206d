import numpy as np
import pytest
from scipy import stats

from bench.report.figures.ranks import rank_diagram
from bench.report.statistics.comparison import compare
from bench.report.statistics.nemenyi import critical_difference, friedman_p, tied_groups
from tests.bench.report.factory import contents, records


def test_the_critical_difference_is_demsars():
    assert critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)  # his worked example


def test_friedmans_p_is_scipys():
    scores = np.random.default_rng(0).normal(size=(9, 4)) + np.arange(4) / 2
    ranks = stats.rankdata(scores, axis=1).mean(0)
    assert friedman_p(ranks, 9) == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)


def test_only_the_largest_groups_get_a_bar():
    assert tied_groups([1, 1.5, 1.8, 2.6, 5], 1) == [(1, 1.8), (1.8, 2.6)]


def diagram(datasets):
    scores = {"gcn": 0.5, "ml-gcn": 0.6, "mlp": 0.4}
    stored = [records(f"g{n}", model, [scores[model]]) for n in range(datasets) for model in scores]
    return list(rank_diagram(compare(contents(*stored), baseline="gcn"), "micro_f1", 3.3))


def test_bars_join_only_those_that_the_test_does_not_tell_apart():
    [plot] = diagram(10)  # the critical difference is 1.05
    [axes] = plot.figure.axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    assert names == ["ML-GCN (1.00)", "GCN (2.00)", "MLP (3.00)"]
    assert [list(bar.get_xdata()) for bar in axes.lines[3:]] == [[1, 2], [2, 3]]
    assert "Nemenyi" in plot.figure.get_supxlabel() and "too few" not in plot.caption


def test_too_few_datasets_are_called_so():
    [plot] = diagram(2)
    assert "Too few datasets" in plot.figure.get_supxlabel() and "it needs 5" in plot.caption
    assert not diagram(1)
