from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold, train_test_split

from bench.datamodules.assemble import assemble
from bench.datamodules.edges import Edges
from bench.datamodules.settings import SplitRule
from bench.datamodules.splits import make_split, warn_of_untrained_labels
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
    SplitRule(train=0.7, val=0),
    SplitRule(train=10, val=20, test=30, stratify=True),
    SplitRule(train=0.7, val=0, stratify=True),
]
SIZES = [(10, 20, 30), (50, 25, 25), (34, 34, 32), (20, 10, 70), (70, 0, 30)]
SIZES += [SIZES[0], SIZES[4]]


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
    list(zip(RULES, SIZES, strict=True)),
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
    graph = graph_with(SINGLE.labels, splits=[[parts[0], parts[1], np.array([14])]])
    with pytest.raises(BenchError, match="no labelled test node"):
        make_split(graph, graph.default_split, 0)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"train": 60, "val": 30, "test": 11}, "has 100 labelled nodes.*needs more"),
        ({"train": 0.001, "val": 0.2}, "0 train.*leaves a part empty"),
        ({"train": 0.8, "val": 0.2}, "0 test leaves a part empty"),
        ({"kind": "per_class", "train": 26}, "class '0' has 25"),
        ({"kind": "published"}, "no published split"),
        ({"val": 0.001}, "0 val.*leaves a part empty"),
        ({"kind": "kfold", "folds": 101}, "Lower split.folds"),
        ({"kind": "kfold", "folds": 2, "val": 0.5}, "0 train.*Change split.folds or split.val"),
        ({"kind": "kfold", "folds": 26, "stratify": True}, "No class.*split.stratify"),
    ],
)
def test_a_rule_that_does_not_fit_is_explained(rule, message):
    with pytest.raises(BenchError, match=message):
        make_split(SINGLE, SplitRule(**rule), 0)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"folds": 5}, "split.folds does nothing.*split.kind=kfold"),
        ({"kind": "kfold", "folds": 1}, "split.folds=1"),
        ({"kind": "kfold", "train": 0.5}, "leave out split.train"),
        ({"kind": "per_class", "stratify": True}, "split.stratify does not apply"),
        ({"kind": "published", "stratify": True}, "split.stratify does not apply"),
        ({"train": 0}, "split.train=0"),
        ({"val": -1}, "split.val=-1"),
    ],
)
def test_a_setting_without_effect_is_refused(rule, message):
    with pytest.raises(BenchError, match=message):
        SplitRule.parse(rule, "split")


def skewed_graph(seed, multilabel):
    """Labels of very unequal frequency, down to a single node."""
    random = np.random.default_rng(seed)
    nodes, shares = random.integers(60, 300), 0.6 ** np.arange(1, 10)
    y = np.eye(9, dtype=bool)[random.choice(9, nodes, p=shares / shares.sum())]
    return graph_with(y | (random.random(y.shape) < shares / 2) if multilabel else y)


@given(st.integers(0, 999), st.booleans(), st.booleans(), st.integers(2, 7), st.integers(0, 2**40))
def test_k_seeds_test_every_labelled_node_once(data, multilabel, stratify, k, repeat):
    graph, rule = (
        skewed_graph(data, multilabel),
        SplitRule(kind="kfold", folds=k, stratify=stratify),
    )
    labelled = np.flatnonzero(graph.labelled).tolist()
    splits = [make_split(graph, rule, repeat * k + fold) for fold in range(k)]
    assert sorted(np.concatenate([split.test for split in splits])) == labelled
    assert [len(s.test) for s in splits] == [len(test) for _, test in KFold(k).split(labelled)]
    for split in splits:
        assert sorted([*split.train, *split.val, *split.test]) == labelled
        assert len(split.val) == round(0.2 * len(labelled))
    again = make_split(graph, rule, (repeat + 1) * k)
    assert again.sizes == splits[0].sizes and again.test.tolist() != splits[0].test.tolist()
    without_val = make_split(graph, rule.updated({"val": 0}), repeat * k)
    assert without_val.test.tolist() == splits[0].test.tolist() and not len(without_val.val)
    if stratify and not multilabel:
        assert np.ptp([graph.labels[s.test].sum(axis=0) for s in splits], axis=0).max() <= 1


def imbalance(graph, nodes):
    """For each label, how many nodes the part has above or below its share."""
    share = len(nodes) / graph.labelled.sum()
    return np.abs(graph.labels[nodes].sum(axis=0) - share * graph.labels.sum(axis=0))


@given(st.integers(0, 999), st.sampled_from([0.1, 0.35, 0.6]), st.integers(0, 999))
def test_stratified_classes_are_as_even_as_scikit_learns(data, train, seed):
    graph = skewed_graph(data, False)
    split = make_split(graph, SplitRule(train=train, val=0.2, stratify=True), seed)
    assert max(imbalance(graph, part).max() for part in (split.train, split.val, split.test)) < 1.5
    ours = make_split(SINGLE, SplitRule(train=40, val=0, stratify=True), seed).train
    nodes = np.flatnonzero(SINGLE.labelled)
    theirs, _ = train_test_split(nodes, train_size=40, stratify=nodes % 5, random_state=seed)
    assert sorted(ours % 5) == sorted(theirs % 5)


@pytest.mark.parametrize("kind", ["random", "kfold"])
def test_stratifying_evens_out_multi_label_data(kind):
    def mean_imbalance(stratify):
        graphs, rule = (skewed_graph(s, True) for s in range(20)), {"stratify": stratify}
        tests = ((g, make_split(g, SplitRule(kind=kind, **rule), 1).test) for g in graphs)
        return np.mean([imbalance(graph, test) for graph, test in tests])

    assert mean_imbalance(True) < mean_imbalance(False) / 2


@given(st.integers(0, 999))
def test_a_label_with_a_node_for_each_fold_is_in_every_fold(repeat):
    rule = SplitRule(kind="kfold", folds=int(MULTI.labels.sum(axis=0).min()), stratify=True)
    for fold in range(rule.folds):
        test = make_split(MULTI, rule, repeat * rule.folds + fold).test
        assert MULTI.labels[test].sum(axis=0).min() == 1


TRAIN, TEST = np.arange(60), np.arange(60, 125)
TRAIN_TEST = graph_with(SINGLE.labels, splits=[[TRAIN, TRAIN[:0], TEST]])


@given(st.integers(0, 2**40), st.sampled_from([({}, 10), ({"val": 7}, 7), ({"val": 0}, 0)]))
def test_validation_nodes_are_drawn_from_the_given_training_nodes(seed, case):
    (given_split,), rule = TRAIN_TEST.published_splits, TRAIN_TEST.default_split.updated(case[0])
    split, other = (make_split(TRAIN_TEST, rule, s) for s in (seed, seed + 1))
    assert sorted([*split.train, *split.val]) == given_split.train.tolist()
    assert split.test.tolist() == given_split.test.tolist() and len(split.val) == case[1]
    assert (split.digest == other.digest) == (case[1] == 0)


def test_a_given_split_refuses_a_val_that_it_cannot_give():
    with pytest.raises(BenchError, match=r"48 training nodes, too few.*Lower split.val"):
        make_split(TRAIN_TEST, SplitRule(kind="published", val=48), 0)
    whole = graph_with(SINGLE.labels, splits=[[TRAIN[:30], TRAIN[30:], TEST]])
    with pytest.raises(BenchError, match=r"split.val is set.*its own validation nodes"):
        make_split(whole, SplitRule(kind="published", val=0), 0)


def test_a_label_that_is_tested_but_never_trained_on_is_named(caplog):
    parts = [np.array([0, 1]), np.array([2, 3]), np.array([5, 7])]  # '3' is only validated
    graph = graph_with(SINGLE.labels, splits=[parts])
    warn_of_untrained_labels(graph, graph.default_split, range(3))
    warn_of_untrained_labels(graph, SplitRule(), range(3))
    (message,) = caplog.messages
    assert "the label '2' is tested but never trained on (3 of 3 seeds)" in message


def test_splits_keep_their_nodes_from_release_to_release():
    rules = [RULES[1], RULES[3], RULES[5], SplitRule(kind="kfold")]
    rules.append(SplitRule(kind="kfold", stratify=True))
    found = [make_split(graph, rule, 7).digest[:6] for graph in (SINGLE, MULTI) for rule in rules]
    found.append(make_split(TRAIN_TEST, TRAIN_TEST.default_split, 7).digest[:6])
    pinned = "4868a1 2d46eb 774c6b 38a9eb 6e188f 980835 1de07d d9f025 17ea01 d133c7 f7da7c"
    assert found == pinned.split()


@pytest.mark.parametrize("rule", RULES)
def test_a_split_seed_gives_every_seed_the_split_of_that_one(rule):
    fixed = rule.updated({"seed": 3})
    digests = {make_split(SINGLE, fixed, seed).digest for seed in (0, 1, 1000)}
    assert digests == {make_split(SINGLE, rule, 3).digest} != {make_split(SINGLE, rule, 0).digest}


def test_a_split_seed_is_refused_under_cross_validation():
    with pytest.raises(BenchError, match="one fold only"):
        SplitRule().updated({"kind": "kfold", "seed": 0})
