"""Boosted trees: their rows, and the arrays that stand for scikit-learn's trees."""

import numpy as np
import pytest
import scipy.sparse as sp

from bench.datamodules.datamodule import GraphDataModule
from bench.models.baselines.trees import Trees, node_rows
from bench.models.settings import TreesSettings
from tests.graphs import random_graph
from tests.models.elsewhere import elsewhere

both_tasks = pytest.mark.parametrize("task", ["multiclass", "multilabel"])


def rows(data, y):
    same = np.eye(data.inputs.num_features)
    return node_rows(data.inputs, data.splits[0].train, y, same, TreesSettings(eigenvectors=0))


def test_a_row_is_what_a_loop_over_the_neighbours_gives():
    data = GraphDataModule(random_graph(features="dense"))
    train, a = data.splits[0].train, data.inputs.adjacency.toarray()
    y, own = data.graph.labels.toarray(), np.c_[data.inputs.features, a.sum(1)]
    for node, row in enumerate(rows(data, data.graph.labels[train])):
        if not len(near := np.flatnonzero(a[node])):
            continue
        told = np.intersect1d(near, train)
        shares = y[told].sum(0) / max(len(told), 1)
        first = [own[node], own[near].mean(0), own[near].max(0), own[near].min(0), shares]
        expected = np.r_[*first, len(told)]
        without_rank = np.delete(row, 2 * own.shape[1])
        np.testing.assert_allclose(without_rank[: len(expected)], expected, atol=1e-5)


@both_tasks
def test_no_row_depends_on_the_nodes_own_labels(task):
    data = GraphDataModule(random_graph(task=task, features="dense"))
    train = data.splits[0].train
    y = data.graph.labels[train].toarray()
    before, others_changed = rows(data, sp.csr_array(y)), False
    for place, node in enumerate(train):
        changed = y.copy()
        changed[place] = np.roll(y[place], 1)
        after = rows(data, sp.csr_array(changed))
        assert np.array_equal(after[node], before[node])
        others_changed |= not np.array_equal(after, before)
    assert others_changed


@pytest.mark.parametrize(
    ("task", "labels"), [("multiclass", 2), ("multiclass", 5), ("multilabel", 3)]
)
def test_the_stored_arrays_give_scikit_learns_logits(task, labels):
    data = GraphDataModule(random_graph(nodes=700, task=task, labels=labels, features="dense"))
    model = Trees.for_data(data, eigenvectors=0, rounds=8)
    model.training_step(data.batch("train"))
    theirs, ours = (
        model(own).logits for own in (data.batch("all"), elsewhere(data, np.arange(700)))
    )
    assert theirs.std(1).max() > 0.01
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
