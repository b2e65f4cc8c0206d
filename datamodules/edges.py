"""From a list of edges, as files give them, to a clean adjacency matrix."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

WEIGHTLESS = "edges of weight 0 dropped"


@dataclass(frozen=True, eq=False)
class Edges:
    """Pairs of node indices, with any repeats and loops. An edge of weight 0 is none."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None = None
    directed: bool = False


def clean_adjacency(edges: Edges, nodes: int) -> tuple[sp.csr_array, dict[str, int]]:
    """The adjacency without loops and repeats, and counts of what was read and dropped.

    The weights of repeats add up, but a pair with the same weight in both directions keeps it.
    """
    proper = edges.sources != edges.targets
    counts = {"edge lines": len(proper), "loops dropped": int((~proper).sum())}
    if edges.weights is not None:
        counts[WEIGHTLESS] = int((proper & (edges.weights == 0)).sum())
        proper &= edges.weights != 0
    sources, targets = edges.sources[proper], edges.targets[proper]
    # One sortable key an edge: its unordered pair, then its direction in the lowest bit.
    keys = np.minimum(sources, targets).astype(np.int64)
    keys *= nodes
    keys += np.maximum(sources, targets)
    keys <<= 1
    keys += sources > targets
    del sources, targets
    if edges.weights is None:
        keys.sort()
    else:
        rows = np.argsort(keys, kind="stable")
        keys, rows = keys[rows], np.flatnonzero(proper)[rows]

    new_arc, new_pair = starts_of_runs(keys), starts_of_runs(keys >> 1)
    kept = new_arc if edges.directed else new_pair
    repeats = "dropped" if edges.weights is None else "added up"
    counts |= {
        f"duplicate edges {repeats}": len(keys) - int(new_arc.sum()),
        "pairs listed in both directions": int(new_arc.sum() - new_pair.sum()),
    }
    if edges.weights is None:
        values = np.ones(int(kept.sum()), np.float32)
    else:
        values = np.bincount(np.cumsum(new_arc) - 1, edges.weights[rows]).astype(np.float32)
        is_kept = kept[new_arc]
        values = np.where(is_kept | starts_of_runs(values), values, 0)
        values = np.bincount(np.cumsum(is_kept) - 1, values).astype(np.float32)

    keys = keys[kept]
    low = (keys // (2 * nodes)).astype(np.int32)
    high = (keys % (2 * nodes)).astype(np.int32) >> 1
    if edges.directed:
        backward = (keys & 1).astype(bool)
        low, high = np.where(backward, high, low), np.where(backward, low, high)
    del keys
    adjacency = sp.csr_array((values, (low, high)), shape=(nodes, nodes))
    del values, low, high
    if not edges.directed:
        adjacency = sp.csr_array(adjacency + adjacency.T)
    adjacency.sort_indices()
    return adjacency, counts


def starts_of_runs(values: np.ndarray) -> np.ndarray:
    """True wherever a value differs from the one before it."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts
