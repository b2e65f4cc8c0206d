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
    keys <<= 32
    keys += np.maximum(sources, targets) << 1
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

    # As two halves, keys are a column and then a row. Sorting them is far quicker than SciPy is.
    arcs = keys[kept].view("<i4").reshape(-1, 2)
    del keys, kept, new_arc, new_pair, proper
    is_backward = (arcs[:, 0] & 1).astype(bool)
    arcs[:, 0] >>= 1
    if edges.directed:
        arcs[is_backward] = arcs[is_backward, ::-1]
    else:
        arcs, values = np.concatenate([arcs, arcs[:, ::-1]]), np.tile(values, 2)
    keys = arcs.view("<i8")[:, 0]
    values = values if edges.weights is None else values[keys.argsort()]
    keys.sort()
    starts = keys.searchsorted(np.arange(nodes + 1, dtype=np.int64) << 32).astype(np.int32)
    return sp.csr_array((values, arcs[:, 0].copy(), starts), (nodes, nodes)), counts


def starts_of_runs(values: np.ndarray) -> np.ndarray:
    """True wherever a value differs from the one before it."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts
