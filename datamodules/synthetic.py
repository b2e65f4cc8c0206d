"""A seeded multi-label graph of any size, whose labels show in its edges and its features."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from bench.datamodules.assemble import assemble, indicator
from bench.datamodules.edges import Edges, starts_of_runs
from bench.datamodules.graph import Graph
from bench.datamodules.limits import check_size
from bench.datamodules.settings import SyntheticSettings
from bench.errors import BenchError

EXTRA_LABELS = 2.0  # drawn a node, on average; repeats leave about 2.4 labels a node in all
COMPANIONS = 3  # labels that tend to come with each first label
SIGNAL = 2.0  # length of a label's feature vector, against noise of 1 in each feature
_BLOCK = 1 << 20  # values drawn at a time, which bounds the memory beside the result
_HOMOPHILOUS_ROUNDS = 8


def generate(settings: SyntheticSettings) -> Graph:
    nodes, pairs = settings.nodes, settings.nodes * (settings.nodes - 1) // 2
    edges = min(10 * nodes, pairs) if settings.edges is None else settings.edges
    if edges > pairs:
        raise BenchError(
            f"synthetic.edges={edges} is more than the {pairs:,} pairs of {nodes:,} nodes. "
            "Lower it, or raise synthetic.nodes."
        )
    check_size("synthetic", nodes=nodes, edges=edges, labels=settings.labels)
    check_size("synthetic", values=max(nodes, settings.labels) * settings.features)
    # A stream for each part, so that asking for more features leaves the edges as they were.
    for_labels, for_edges, for_features = np.random.default_rng(settings.seed).spawn(3)
    labels = _labels(settings, for_labels)
    sources, targets = np.divmod(_pairs(labels, edges, settings.homophily, for_edges), nodes)
    graph = assemble(
        "synthetic",
        Edges(sources.astype(np.int32), targets.astype(np.int32)),
        _features(labels, settings.features, for_features),
        labels,
    )
    return replace(graph, task="multilabel")


def _labels(settings: SyntheticSettings, rng: np.random.Generator) -> sp.csr_array:
    """A first label for each node, then others that are its companions or independent."""
    nodes, labels = settings.nodes, settings.labels
    prior = 1 / np.sqrt(np.arange(1, labels + 1))
    prior /= prior.sum()
    first = rng.choice(labels, nodes, p=prior)
    owners = np.repeat(np.arange(nodes), rng.poisson(EXTRA_LABELS, nodes))
    companion = (first[owners] + rng.integers(1, COMPANIONS + 1, len(owners))) % labels
    independent = rng.choice(labels, len(owners), p=prior)
    extra = np.where(rng.random(len(owners)) < settings.label_correlation, companion, independent)
    return indicator(np.r_[np.arange(nodes), owners], np.r_[first, extra], (nodes, labels))


def _pairs(
    labels: sp.csr_array, count: int, homophily: float, rng: np.random.Generator
) -> np.ndarray:
    """`count` distinct pairs, each as `low * nodes + high`."""
    nodes = labels.shape[0]
    members = sp.csr_array(labels.T)
    keys = np.empty(0, np.int64)
    rounds = 0
    while missing := count - len(keys):
        rounds += 1
        if rounds > _HOMOPHILOUS_ROUNDS and nodes * nodes < 8 * count:
            # Nearly every pair is taken, so random draws would seldom find a free one.
            low, high = np.triu_indices(nodes, 1)
            return np.r_[keys, rng.permutation(np.setdiff1d(low * nodes + high, keys))[:missing]]
        share = homophily if rounds <= _HOMOPHILOUS_ROUNDS else 0.0
        blocks = [keys]
        for start in range(0, missing, _BLOCK):
            source, target = rng.integers(nodes, size=(2, min(_BLOCK, missing - start)))
            alike = rng.random(len(source)) < share
            target[alike] = _pick(members, _pick(labels, source[alike], rng), rng)
            pair = np.minimum(source, target) * nodes + np.maximum(source, target)
            blocks.append(pair[source != target])
        keys = np.sort(np.concatenate(blocks))
        keys = keys[starts_of_runs(keys)]
    return keys


def _pick(matrix: sp.csr_array, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One stored column of each of `rows`, at random."""
    return matrix.indices[rng.integers(matrix.indptr[rows], matrix.indptr[rows + 1])]


def _features(labels: sp.csr_array, width: int, rng: np.random.Generator) -> np.ndarray | None:
    """The sum of the vectors of a node's labels, plus noise."""
    if width == 0:
        return None
    vectors = rng.standard_normal((labels.shape[1], width), np.float32)
    vectors *= np.float32(SIGNAL / np.sqrt(width))
    features = rng.standard_normal((labels.shape[0], width), np.float32)
    step = max(_BLOCK // width, 1)
    for start in range(0, len(features), step):
        features[start : start + step] += labels[start : start + step] @ vectors
    return features
