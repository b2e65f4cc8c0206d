from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.datamodules.assemble import assemble
from bench.datamodules.edges import Edges
from bench.datamodules.settings import SplitRule
from bench.datamodules.splits import make_split
from bench.errors import BenchError


def graph_with(labels, **options):
    return assemble("g", Edges(np.array([0]), np.array([1])), None, labels, **options)


SINGLE = graph_with(np.eye(5)[np.arange(125) % 5, :4])  # 25 of each class, and 25 unlabelled
MULTI = graph_with(np.random.default_rng(0).random((200, 5)) < [0.6, 0.3, 0.2, 0.1, 0.015])
RULES = [
    SplitRule(train=10, val=20, test=30),
    SplitRule(train=0.5, val=0.25),
    SplitRule(train=0.335, val=0.335, test=0.33),
    SplitRule(kind="per_class", train=5, val=0.1),
]


@given(st.sampled_from([SINGLE, MULTI]), st.sampled_from(RULES), st.integers(0, 2**40))
def test_parts_are_sorted_disjoint_labelled_and_repeatable(graph, rule, seed):
    split = make_split(graph, rule, seed)
    parts = [split.train, split.val, split.test]
    nodes = np.concatenate(parts)
    assert all(part.dtype == np.int64 and (np.diff(part) > 0).all() for part in parts)
    assert len(set(nodes)) == len(nodes) and graph.labelled[nodes].all()
    assert make_split(replace(graph, name="other"), rule, seed).digest == split.digest
    other = make_split(graph, rule, seed + 1)
    assert other.digest != split.digest and other.sizes == split.sizes


@pytest.mark.parametrize(
    ("rule", "sizes"),
    list(zip(RULES, [(10, 20, 30), (50, 25, 25), (34, 34, 32), (20, 10, 70)], strict=True)),
)
def test_sizes(rule, sizes):
    assert tuple(make_split(SINGLE, rule, 0).sizes.values()) == sizes


def test_every_labelled_node_is_as_likely_to_train():
    picks = np.concatenate([make_split(SINGLE, RULES[1], seed).train for seed in range(400)])
    assert np.abs(np.bincount(picks, minlength=125)[SINGLE.labelled] / 400 - 0.5).max() < 0.1


@given(st.integers(0, 1000))
def test_per_class_gives_each_label_its_nodes(seed):
    assert SINGLE.labels[make_split(SINGLE, RULES[3], seed).train].sum(axis=0).tolist() == [5] * 4
    trained = MULTI.labels[make_split(MULTI, RULES[3], seed).train].sum(axis=0)
    assert (trained >= np.minimum(5, MULTI.labels.sum(axis=0) / 2)).all()


def test_a_published_split_loses_its_unlabelled_nodes():
    parts = [np.array([4, 1, 0]), np.array([2]), np.array([3, 9])]
    graph = graph_with(SINGLE.labels, splits=[parts])
    assert make_split(graph, graph.default_split, 7).train.tolist() == [0, 1]
    graph = graph_with(SINGLE.labels, splits=[[parts[0], np.array([14]), parts[2]]])
    with pytest.raises(BenchError, match="no labelled val node"):
        make_split(graph, graph.default_split, 0)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"train": 60, "val": 30, "test": 11}, "has 100 labelled nodes.*needs more"),
        ({"train": 0.001, "val": 0.2}, "0 train.*leaves a part empty"),
        ({"train": 0.8, "val": 0.2}, "0 test leaves a part empty"),
        ({"kind": "per_class", "train": 26}, "class '0' has 25"),
        ({"kind": "published"}, "no published split"),
    ],
)
def test_a_rule_that_does_not_fit_is_explained(rule, message):
    with pytest.raises(BenchError, match=message):
        make_split(SINGLE, SplitRule(**rule), 0)
