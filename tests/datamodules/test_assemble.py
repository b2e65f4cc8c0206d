import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from bench.datamodules.assemble import assemble
from bench.datamodules.edges import Edges, clean_adjacency
from bench.datamodules.ids import canonical_ids, in_natural_order
from bench.datamodules.settings import SplitRule
from bench.datamodules.summary import summarise

PAIRS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=40)


@given(PAIRS, st.booleans(), st.booleans())
def test_cleaning_equals_a_loop_over_the_edges(pairs, directed, weighted):
    sources, targets = np.array(pairs, int).reshape(-1, 2).T
    weights = sources + targets + 0.5 if weighted else None
    adjacency, counts = clean_adjacency(Edges(sources, targets, weights, directed), 6)
    arcs = [(a, b) for a, b in pairs if a != b]
    expected = np.zeros((6, 6))
    for a, b in arcs:
        expected[a, b] = expected[a, b] + a + b + 0.5 if weighted else 1
    if not directed:
        expected = np.where(expected == expected.T, expected, expected + expected.T)
    assert adjacency.toarray().tolist() == expected.tolist()
    assert adjacency.has_canonical_format and adjacency.dtype == np.float32
    assert counts.pop("edges of weight 0 dropped", 0) == 0
    assert counts == {
        "edge lines": len(pairs),
        "loops dropped": len(pairs) - len(arcs),
        f"duplicate edges {'added up' if weighted else 'dropped'}": len(arcs) - len(set(arcs)),
        "pairs listed in both directions": len(set(arcs)) - len(set(map(frozenset, arcs))),
    }


@pytest.mark.parametrize(("share", "kind"), [(0.1, sp.csr_array), (0.5, np.ndarray)])
def test_content_alone_decides_how_features_are_stored(share, kind):
    features = -1.0 * (np.random.default_rng(0).random((30, 30)) < share)  # with -0.0
    edges = Edges(np.array([0]), np.array([1]))
    graphs = [assemble("g", edges, x, np.eye(30)) for x in (features, sp.coo_array(features))]
    assert all(isinstance(graph.features, kind) for graph in graphs)
    assert graphs[0].fingerprint == graphs[1].fingerprint


def test_homophily_is_the_mean_jaccard_similarity_of_labelled_pairs():
    labels = np.array([[1, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 0], [1, 0, 0]])
    edges = Edges(np.array([0, 1, 1, 2]), np.array([1, 0, 2, 3]), directed=True)
    summary = summarise(assemble("g", edges, None, labels), "g", SplitRule(train=9))
    assert summary["homophily"] == (1 / 2 + 0) / 2
    assert (summary["edges"], summary["directed_edges"], summary["isolated_nodes"]) == (3, 4, 1)
    assert "needs more" in summary["split"]["error"]


def test_only_whole_numbers_saved_as_floats_are_respelled():
    same = ["007", "007.0", "1.10", "1e5", "NA", "1.23457E+11", "1.5"]
    assert canonical_ids(same) == same
    assert canonical_ids(["12.0", "12,00", "1.200e+01", "１２", "1e+05"]) == ["12"] * 4 + ["100000"]
    assert canonical_ids(["1.000", "1.001"]) == ["1.000", "1.001"]


@given(st.permutations(["007", "7", "10", "n2", "n02", "n10", "Zoë"]))
def test_the_order_of_ids_does_not_depend_on_the_order_given(ids):
    assert in_natural_order(ids) == ["007", "7", "10", "Zoë", "n02", "n2", "n10"]
