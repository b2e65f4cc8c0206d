import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.datamodules.settings import SyntheticSettings
from bench.datamodules.splits import make_split
from bench.datamodules.summary import summarise
from bench.datamodules.synthetic import generate
from bench.errors import BenchError


def made(**settings):
    return generate(SyntheticSettings(**settings))


@given(st.integers(20, 60), st.floats(0, 1), st.floats(0, 1), st.integers(2, 80))
def test_sizes_are_exact_up_to_the_complete_graph(nodes, density, homophily, labels):
    edges = round(density * nodes * (nodes - 1) / 2)
    graph = made(nodes=nodes, edges=edges, homophily=homophily, labels=labels, features=3)
    assert (graph.adjacency.nnz, graph.adjacency.diagonal().sum()) == (2 * edges, 0)
    assert (graph.labels.shape, graph.features.shape) == ((nodes, labels), (nodes, 3))
    assert graph.labelled.all()


def test_the_seed_decides_the_graph():
    assert made().fingerprint == made().fingerprint != made(seed=1).fingerprint
    assert (made(features=0).adjacency != made().adjacency).nnz == 0


def test_homophily_and_correlation_have_their_effect():
    low, high = (
        summarise(graph, "synthetic", graph.default_split)["homophily"]
        for graph in (made(homophily=0, labels=30), made(homophily=1, labels=30))
    )
    assert high > 3 * low
    low, high = (
        np.corrcoef(made(label_correlation=share).labels.toarray().T).diagonal(1).mean()
        for share in (0, 1)
    )
    assert abs(low) < 0.05 and high > 0.15


def test_the_default_graph_is_learnable_but_not_trivial():
    graph = made()
    split, labels = make_split(graph, graph.default_split, 0), graph.labels.toarray()
    neighbours = graph.adjacency @ graph.features / graph.adjacency.sum(axis=1)[:, None]
    x = np.c_[graph.features, neighbours, np.ones(graph.num_nodes)]
    predicted = x[split.val] @ np.linalg.lstsq(x[split.train], labels[split.train])[0] > 0.5
    f1 = 2 * (predicted * labels[split.val]).sum() / (predicted.sum() + labels[split.val].sum())
    assert 0.6 < f1 < 0.95
    assert 2 < labels.sum(axis=1).mean() < 3


def test_nothing_is_nodes_by_labels():
    tracemalloc.start()
    made(nodes=20_000, labels=20_000, features=4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 20_000 / 8


@pytest.mark.parametrize("settings", [{"nodes": 20, "edges": 191}, {"nodes": 10**12}])
def test_impossible_sizes_are_refused(settings):
    with pytest.raises(BenchError, match="synthetic"):
        made(**settings)
