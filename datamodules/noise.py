"""Noise on a graph's edges and on its training labels.

Each kind has its own random stream, and draws in an order that its share does not change. So a
larger share makes all the changes of a smaller one, whatever other noise is set.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from bench.datamodules.assemble import indicator
from bench.datamodules.edges import Edges, clean_adjacency
from bench.datamodules.graph import Graph
from bench.datamodules.settings import Direction, NoiseSettings
from bench.errors import BenchError

# Keeps these random streams apart from every other stream of the same seed.
_STREAM = 0x9015E
_WRONG, _HIDDEN, _DROPPED, _ADDED, _WEIGHTS = range(1, 6)


class Training(NamedTuple):
    """The nodes that a model trains on, and the labels that it is told they have."""

    nodes: np.ndarray
    labels: sp.csr_array


def _random(seed: int, kind: int) -> np.random.Generator:
    return np.random.default_rng([seed, _STREAM, kind])


def _kept(count: int, lost: float, random: np.random.Generator) -> np.ndarray:
    return np.sort(random.permutation(count)[round(lost * count) :])


def noisy_training(graph: Graph, nodes: np.ndarray, noise: NoiseSettings, seed: int) -> Training:
    """What is left of the training `nodes`. Both shares count their true positives."""
    y = graph.labels[nodes]
    if not (noise.wrong_labels or noise.hidden_labels):
        return Training(nodes, y)
    rows, labels = y.nonzero()
    if wrong := round(noise.wrong_labels * len(rows)):
        moved, destinations = _moves(y, rows, _random(seed, _WRONG))
        labels[moved[:wrong]] = destinations[:wrong]
    if graph.task == "multilabel":
        kept = _kept(len(rows), noise.hidden_labels, _random(seed, _HIDDEN))
        return Training(nodes, indicator(rows[kept], labels[kept], y.shape))
    kept = _kept(len(nodes), noise.hidden_labels, _random(seed, _HIDDEN))
    if not len(kept):
        raise BenchError(
            f"noise.hidden_labels={noise.hidden_labels:g} leaves none of the {len(nodes):,} "
            f"training nodes of {graph.name}. Lower it."
        )
    return Training(nodes[kept], indicator(rows, labels, y.shape)[kept])


def _moves(
    y: sp.csr_array, rows: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The positives that can move, shuffled, and the label that each would move to.

    A node's positives take its lacking labels in turn, so no two meet, until none is left.
    """
    order = random.permutation(len(rows))
    rows, turn = rows[order], np.empty(len(rows), int)
    turn[np.argsort(rows, kind="stable")] = np.arange(len(rows))
    turn -= y.indptr[rows]
    every = np.broadcast_to(np.arange(y.shape[1], dtype=np.int32), y.shape)
    shuffled = random.permuted(every, axis=1)
    lacking = shuffled[~np.take_along_axis(y.astype(bool).toarray(), shuffled, axis=1)]
    room = y.shape[1] - np.diff(y.indptr)
    fits = turn < room[rows]
    return order[fits], lacking[((np.cumsum(room) - room)[rows] + turn)[fits]]


def _edges(graph: Graph, direction: Direction) -> tuple[sp.coo_array, bool]:
    """Each edge once, as a model meets it, and whether its direction counts."""
    if graph.directed and direction != "undirected":
        return graph.adjacency.tocoo(), True
    links = graph.adjacency.maximum(graph.adjacency.T) if graph.directed else graph.adjacency
    return sp.triu(links, format="coo"), False


def noisy_graph(graph: Graph, direction: Direction, noise: NoiseSettings, seed: int) -> Graph:
    """`graph` with edges dropped and added. Both shares count its true edges."""
    if not noise.on_edges:
        return graph
    edges, directed = _edges(graph, direction)
    kept = _kept(edges.nnz, noise.dropped_edges, _random(seed, _DROPPED))
    parts = [(edges.row[kept], edges.col[kept], edges.data[kept])]
    if added := round(noise.added_edges * edges.nnz):
        ends = _new_edges(graph, edges, directed, added, seed)
        parts.append((*ends, _random(seed, _WEIGHTS).choice(edges.data, added)))
    sources, targets, weights = map(np.concatenate, zip(*parts, strict=True))
    adjacency, _ = clean_adjacency(Edges(sources, targets, weights, directed), graph.num_nodes)
    return replace(graph, adjacency=adjacency, directed=directed)


def _new_edges(
    graph: Graph, edges: sp.coo_array, directed: bool, count: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs drawn uniformly from those of one graph that no edge joins.

    All pairs are numbered, source by source, with the nodes sorted by graph. Only the numbers
    that are taken or drawn are ever held.
    """
    graph_of = np.zeros(graph.num_nodes, int) if graph.graph_of is None else graph.graph_of
    nodes = np.argsort(graph_of, kind="stable")
    place, sizes = np.argsort(nodes), np.bincount(graph_of)
    end = np.cumsum(sizes)[graph_of]
    targets = sizes[graph_of] if directed else end - place - 1
    last = np.cumsum(targets)
    offset = last - end  # a pair's number is its source's offset plus its target's place
    within = graph_of[edges.row] == graph_of[edges.col]
    taken = (offset[edges.row] + place[edges.col])[within]
    taken = np.sort(np.concatenate([taken, offset + place]) if directed else taken)
    if count > (free := int(last[-1]) - len(taken)):
        raise BenchError(
            f"noise.added_edges asks for {count:,} new edges, but {graph.name} has room for "
            f"{free:,} beside its {edges.nnz:,}. Lower it."
        )
    numbers = _distinct(free, count, seed)
    numbers += np.searchsorted(taken - np.arange(len(taken)), numbers, side="right")
    sources = np.searchsorted(last, numbers, side="right")
    return sources, nodes[numbers - offset[sources]]


def _distinct(below: int, count: int, seed: int) -> np.ndarray:
    """The first `count` distinct draws. `Generator.choice` would draw anew for another count."""
    size = count + count // 8 + 8
    while True:
        draws = _random(seed, _ADDED).integers(below, size=size)
        if len(firsts := np.unique(draws, return_index=True)[1]) >= count:
            return draws[np.sort(firsts)[:count]]
        size *= 2


def shortfalls(
    graph: Graph, nodes: np.ndarray, direction: Direction, noise: NoiseSettings
) -> list[str]:
    """A warning for each share that cannot do what it says, with these training `nodes`."""
    held = np.diff(graph.labels.indptr)[nodes]
    positives, movable = int(held.sum()), int(np.minimum(held, graph.num_labels - held).sum())
    totals = {"labels": positives, "edges": noise.on_edges and _edges(graph, direction)[0].nnz}
    warnings = []
    for name, share in noise.changed().items():
        unit, subject = name.partition("_")[2], f"{graph.name}: noise.{name}={share:g}"
        if not (count := round(share * totals[unit])):
            kind = "training labels" if unit == "labels" else unit
            warnings.append(f"{subject} of {totals[unit]:,} {kind} is none, so it does nothing")
        elif name == "wrong_labels" and count > movable:
            warnings.append(
                f"{subject} moves only {movable:,} of {positives:,} training labels (seed 0), "
                "since the others' nodes lack no further label"
            )
    return warnings
