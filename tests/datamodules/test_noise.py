"""Noise on labels and edges, against counts made with sets."""

from collections import Counter
from dataclasses import replace
from itertools import combinations, pairwise, permutations

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from scipy.stats import chisquare

from bench.datamodules.datamodule import GraphDataModule
from bench.datamodules.noise import noisy_graph, noisy_training
from bench.datamodules.settings import NoiseSettings
from bench.errors import BenchError
from tests.graphs import random_graph

SHARES = 0, 0.1, 0.35, 0.8
TASKS = "multilabel", "multiclass"
NODES = np.arange(3, 45)


def positives(nodes, labels):
    return {(int(nodes[row]), int(label)) for row, label in np.argwhere(labels.toarray())}


def told(graph, seed, nodes=NODES, **shares):
    training = noisy_training(graph, nodes, NoiseSettings(**shares), seed)
    assert training.labels.has_canonical_format and set(training.labels.data) <= {1}
    return positives(*training)


def with_labels(rows):
    return replace(random_graph(), labels=sp.csr_array(np.array(rows, np.float32)))


def edges_of(graph, directed=False):
    pairs = zip(*graph.adjacency.nonzero(), strict=True)
    return {(int(u), int(v)) if directed or u < v else (int(v), int(u)) for u, v in pairs}


def noisy(graph, seed, direction="undirected", **shares):
    return noisy_graph(graph, direction, NoiseSettings(**shares), seed)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("seed", range(5))
def test_label_noise_changes_its_share_and_contains_smaller_ones(task, seed):
    graph = random_graph(seed, labels=8, task=task)
    true = positives(NODES, graph.labels[NODES])
    wrong, hidden = (
        [told(graph, seed, **{name: share}) for share in SHARES]
        for name in ("wrong_labels", "hidden_labels")
    )
    for share, moved, left in zip(SHARES, wrong, hidden, strict=True):
        assert len(true - moved) == len(true - left) == round(share * len(true))
        assert Counter(node for node, _ in moved) == Counter(node for node, _ in true)
        assert left <= true
    assert all(a - true <= b - true and true - a <= true - b for a, b in pairwise(wrong))
    assert all(b <= a for a, b in pairwise(hidden))

    both = told(graph, seed, wrong_labels=0.35, hidden_labels=0.35)
    assert len(both) == len(hidden[2]) and both <= wrong[2] and both & true == wrong[2] & hidden[2]
    assert true - wrong[2] != true - hidden[2]
    assert wrong[2] != told(graph, seed + 1, wrong_labels=0.35)


def test_a_wrong_label_is_uniform_among_those_that_its_node_lacks():
    graph, nodes = with_labels([[0, 1, 0, 0, 1, 0]] * 3000), np.arange(3000)
    y = noisy_training(graph, nodes, NoiseSettings(wrong_labels=1), 0).labels
    counts = Counter(map(tuple, y.indices.reshape(-1, 2).tolist()))
    assert set(counts) == set(combinations([0, 2, 3, 5], 2))
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_labels_that_cannot_move_leave_their_turn_to_others():
    graph, nodes = with_labels([[1, 1, 1], [1, 1, 0], [1, 0, 0], [0, 0, 0]]), np.arange(4)
    true = positives(nodes, graph.labels)
    for seed in range(8):
        for share in (1 / 3, 1):
            moved = told(graph, seed, nodes, wrong_labels=share)
            assert len(moved) == 6 and sorted(node for node, _ in moved - true) == [1, 2]


def test_only_single_label_nodes_leave_the_training_set():
    several, single = (random_graph(task=task) for task in TASKS)
    everything = NoiseSettings(hidden_labels=1)
    nodes, labels = noisy_training(several, NODES, everything, 0)
    assert len(nodes) == len(NODES) and labels.nnz == 0
    nodes, labels = noisy_training(single, NODES, NoiseSettings(hidden_labels=0.5), 0)
    assert len(nodes) == labels.nnz == 21 and (np.diff(nodes) > 0).all()
    with pytest.raises(BenchError, match="leaves none of the 42 training nodes"):
        noisy_training(single, NODES, NoiseSettings(hidden_labels=0.99), 0)


@pytest.mark.parametrize("direction", [None, "undirected", "along"])
@pytest.mark.parametrize("seed", range(4))
def test_edge_noise_changes_its_share_and_contains_smaller_ones(direction, seed):
    graph, directed = random_graph(seed, 20, 80, directed=bool(direction)), direction == "along"
    true = edges_of(graph, directed)

    def edges(seed=seed, **shares):
        changed = noisy(graph, seed, direction or "undirected", **shares)
        a = changed.adjacency
        assert a.has_canonical_format and set(a.data) == {1} and not a.diagonal().any()
        assert changed.directed or (a != a.T).nnz == 0
        return edges_of(changed, directed)

    fewer = [edges(dropped_edges=share) for share in SHARES]
    more = [edges(added_edges=share) for share in SHARES]
    for share, less, grown in zip(SHARES, fewer, more, strict=True):
        assert len(true - less) == len(grown - true) == round(share * len(true))
    assert all(a < b for a, b in pairwise([*fewer[:0:-1], true, *more[1:]]))
    assert edges(dropped_edges=0.35, added_edges=0.8) == fewer[2] | (more[3] - true)
    assert fewer[2] != edges(seed + 1, dropped_edges=0.35)
    assert more[2] != edges(seed + 1, added_edges=0.35)
    assert edges_of(graph, directed) == true


def test_edges_keep_their_weights_and_new_ones_borrow_some():
    graph = random_graph()
    upper = np.triu(graph.adjacency.toarray()) * np.random.default_rng(0).uniform(2, 9, (60, 60))
    old = (upper + upper.T).astype(np.float32)
    graph = replace(graph, adjacency=sp.csr_array(old))
    little, new = (
        noisy(graph, 0, dropped_edges=0.3, added_edges=share).adjacency.toarray()
        for share in (0.2, 0.5)
    )
    kept, added = (old > 0) & (new > 0), new[(old == 0) & (new > 0)]
    assert (new == new.T).all() and (new[kept] == old[kept]).all()
    assert len(set(added)) > 10 and set(added) <= set(old.ravel())
    assert (new[little > 0] == little[little > 0]).all()


@pytest.mark.parametrize("directed", [False, True])
def test_new_edges_are_uniform_over_the_free_pairs_within_graphs(directed):
    graph_of = np.array([1, 0, 1, 2, 0, 1, 1, 0])
    pairs = (permutations if directed else combinations)(range(8), 2)
    within = [(u, v) for u, v in pairs if graph_of[u] == graph_of[v]]

    def having(edges):
        a = sp.csr_array((np.ones(len(edges), np.float32), np.transpose(edges)), (8, 8))
        graph = random_graph(nodes=8, directed=directed)
        return replace(graph, adjacency=a if directed else a + a.T, graph_of=graph_of)

    def added(edges, seed, share):
        changed = noisy(having(edges), seed, "along", added_edges=share)
        return edges_of(changed, directed) - set(edges)

    counts = Counter(edge for seed in range(100) for edge in added(within[::3], seed, 0.67))
    assert set(counts) == set(within) - set(within[::3])
    assert chisquare(list(counts.values())).pvalue > 0.001
    most = within[2:]
    assert added(most, 0, 2 / len(most)) == set(within[:2])
    with pytest.raises(BenchError, match="asks for 3 new edges, but random has room for 2"):
        added(most, 0, 3 / len(most))


def test_pairs_are_numbered_past_32_bits():
    nodes = 200_000
    a = sp.eye_array(nodes, k=1, dtype=np.float32, format="csr")
    graph = replace(random_graph(), adjacency=a + a.T, labels=sp.csr_array((nodes, 2)))
    new = noisy(graph, 0, added_edges=0.05).adjacency - graph.adjacency
    assert new.nnz == 20_000 and new.min() == 0
    assert np.mean(new.nonzero()) == pytest.approx(nodes / 2, rel=0.02)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("inductive", [False, True])
def test_every_view_of_the_data_module_has_the_same_noise(task, inductive):
    graph, shares = random_graph(task=task), dict.fromkeys(NoiseSettings.model_fields, 0.3)
    clean, data = (
        GraphDataModule(graph, [2], {"inductive": inductive}, batch_size=8, noise=noise)
        for noise in (None, shares)
    )
    assert data.graph.fingerprint == clean.graph.fingerprint
    assert data.splits[0].digest == clean.splits[0].digest
    expected, split = told(graph, 2, clean.splits[0].train, **shares), data.splits[0]
    links = noisy(graph, 2, **shares).adjacency.toarray()
    absent = {"train": [*split.val, *split.test], "val": split.test, "test": [], "all": []}
    for phase, later in absent.items():
        batch, present = data.batch(phase), np.setdiff1d(np.arange(60), later if inductive else [])
        assert positives(present, sp.csr_array(batch.y_train[0].numpy())) == expected
        assert (batch.inputs.adjacency.toarray() == links[present][:, present]).all()
        if phase in ("val", "test"):
            assert torch.equal(batch.index, clean.batch(phase).index)
            assert torch.equal(batch.y, clean.batch(phase).y)

    steps, seen = list(data.train_dataloader()), data.seen_nodes
    assert len(steps) == data.steps_a_pass
    assert set().union(*(positives(seen[s.nodes[0]], s.labels[0]) for s in steps)) == expected
    assert steps[0].label_counts.sum() == len(expected)

    pyg, rest = data.data, ~clean.data.train_mask
    y = pyg.y if task == "multilabel" else pyg.y[:, None] == torch.arange(5)
    assert positives(split.train, sp.csr_array(y[split.train].numpy())) == expected
    assert pyg.train_mask.sum() == len(data.batch("train"))
    assert torch.equal(pyg.y[rest], clean.data.y[rest])
    assert pyg.num_edges == links.sum() and links[tuple(pyg.edge_index)].all()


def test_seeds_with_their_own_graphs_cannot_share_a_data_module():
    with pytest.raises(BenchError, match="each seed its own graph"):
        GraphDataModule(random_graph(), [0, 1], noise={"added_edges": 0.1})
