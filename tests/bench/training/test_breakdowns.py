from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import softmax
from sklearn import metrics as sk

from bench.datamodules.splits import make_split
from bench.training.breakdowns import Slicer
from tests.graphs import random_graph
from tests.jobs import logits_of, train


@pytest.fixture(scope="module", params=["multilabel", "multiclass"])
def case(request):
    graph = random_graph(nodes=200, edges=250, task=request.param)
    (trial,) = train(graph, "gcn", {"train.epochs": 10, "train.lr": 0.1, "train.select": "last"})
    split, logits = make_split(graph, graph.default_split, 0), logits_of(trial)
    y = graph.labels[split.test].toarray().astype(bool)
    single = request.param == "multiclass"
    decided = logits == logits.max(1, keepdims=True) if single else logits > 0
    return graph, split, trial, y, decided


def ranked(graph, trial):
    return softmax(logits_of(trial), 1) if graph.task == "multiclass" else logits_of(trial)


def f1s(task, y, decided):
    used = (y | decided).any(0) if task == "multiclass" else slice(None)
    each = sk.f1_score(y, decided, average=None, zero_division=0)
    return {"micro_f1": sk.f1_score(y.ravel(), decided.ravel()), "macro_f1": each[used].mean()}


def test_degree_slices_divide_the_test_nodes_as_their_names_say(case):
    graph, split, trial, y, decided = case
    degrees = (graph.adjacency.toarray() != 0).sum(1)[split.test]
    slices = [own for own in trial.record.slices if own.by == "degree"]
    assert slices[0].name == "0" and len(slices) > 3
    assert sum(own.size for own in slices) == len(y)
    for own in slices:
        bounds = own.name.replace("+", "–1000").split("–")
        nodes = (degrees >= int(bounds[0])) & (degrees <= int(bounds[-1]))
        assert own.size == nodes.sum()
        assert own.scores == pytest.approx(f1s(graph.task, y[nodes], decided[nodes]), abs=1e-6)


def test_frequency_slices_are_thirds_of_the_labels_by_training_count(case):
    graph, split, trial, y, decided = case
    counts = graph.labels[split.train].toarray().sum(0)
    left = sorted(range(len(counts)), key=lambda label: -counts[label])
    slices = [own for own in trial.record.slices if own.by == "frequency"]
    assert [own.name for own in slices] == ["head", "middle", "tail"]
    for own in slices:
        labels, left = left[: own.size], left[own.size :]
        ap = [sk.average_precision_score(y[:, j], ranked(graph, trial)[:, j]) for j in labels]
        assert abs(own.size - len(counts) / 3) < 1
        assert own.scores["macro_ap"] == pytest.approx(np.mean(ap), abs=1e-6)
        pooled = sk.f1_score(y[:, labels].ravel(), decided[:, labels].ravel())
        assert own.scores["micro_f1"] == pytest.approx(pooled, abs=1e-6)
    assert not left


def test_each_labels_scores_and_the_confusion_equal_scikit_learns(case):
    graph, _, trial, y, decided = case
    ours = trial.details.by_label
    theirs = sk.precision_recall_fscore_support(y, decided, zero_division=0)
    np.testing.assert_allclose(
        [ours.precision, ours.recall, ours.f1, ours.support], theirs, 0, 1e-6
    )
    ap = sk.average_precision_score(y, ranked(graph, trial), average=None)
    np.testing.assert_allclose(ours.ap, ap, atol=1e-6)
    matrix = sk.confusion_matrix(y.argmax(1), decided.argmax(1), labels=range(y.shape[1]))
    cells = [(*place, nodes) for place, nodes in np.ndenumerate(matrix) if nodes]
    assert ours.confusion == (cells if graph.task == "multiclass" else [])


def test_a_degree_counts_neighbours_in_either_direction_and_a_graph_may_have_none():
    graph = random_graph()
    one_way = replace(graph, adjacency=sp.csr_array(sp.triu(graph.adjacency)), directed=True)
    assert Slicer(one_way).names == Slicer(graph).names
    assert Slicer(one_way).classes.tolist() == Slicer(graph).classes.tolist()
    assert not Slicer(replace(graph, adjacency=sp.csr_array(graph.adjacency.shape))).classes.any()
