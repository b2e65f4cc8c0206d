"""What `fusion` works out from a graph without any label. Nothing is dense nodes × nodes."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize, scale
from sklearn.utils.extmath import randomized_svd

from bench.datamodules.graph import Matrix
from bench.datamodules.inputs import GraphInputs
from bench.models.settings import FusionSettings

CANDIDATES = 8192  # look-alikes are sought among this many nodes, so the search stays linear
HUB_DISCOUNT = 0.25  # on both sides, so a shared neighbour counts 1 / √degree
SPREAD_STEPS, SPREAD_RESTART = 10, 0.1
CONTEXT_SCALE = 0.5  # of neighbours' features, beside a node's own
PLACING_ROUNDS = 3  # an unseen node gets a position from known ones this many hops away

# What the training graph taught, by name. A function adds what is missing and uses what is there,
# so the same code describes that graph and any other.
Fitted = dict[str, np.ndarray]


class View(NamedTuple):
    """A row for each node, such that alike nodes have a large product, and its ridge penalty."""

    rows: Matrix
    penalty: float


class Description(NamedTuple):
    """The network's label-free inputs, nodes × columns, and the views that labels are read in."""

    columns: np.ndarray
    views: list[View]


def describe(
    inputs: GraphInputs,
    settings: FusionSettings,
    with_features: bool,
    fitted: Fitted,
    position: np.ndarray | None = None,
) -> Description:
    """The position is the first block of columns, and the neighbourhood the first view."""
    degree = inputs.adjacency.sum(axis=1)
    shared = neighbourhoods(inputs.adjacency)
    if position is None:
        place, strengths, _ = leading_directions(shared, settings.dimensions)
        place = normalize(place * np.sqrt(strengths) * (degree > 0)[:, None])
        position = settings.position_scale * unit(place, {}, "position")
    blocks = [position, unit(np.log1p(degree)[:, None], fitted, "degree")]
    views = [View(shared, 3.0)]
    if with_features:
        x = prepared_features(inputs.features, settings.dimensions, fitted)
        short = shortened(x, settings.dimensions, fitted)
        near = inputs.propagation() @ short
        far = normalize(spread(inputs.propagation(), short))
        own = unit(short, fitted, "own")
        blocks += [
            own,
            CONTEXT_SCALE * unit(near, fitted, "near"),
            CONTEXT_SCALE * unit(far, fitted, "far"),
        ]
        alike = lookalikes(own, settings.lookalikes, fitted)
        views += [View(x, 1.0), View(far, 1.0), View(alike, 4.0)]
    return Description(np.hstack(blocks, dtype=np.float32), views)


def placed(inputs: GraphInputs, stored: np.ndarray, length: float) -> np.ndarray:
    """Positions on another graph, from those `stored` for the training graph's nodes.

    An unseen node lies in the mean direction of its placed neighbours, or else at the centre.
    """
    assert inputs.known is not None
    position = np.where(inputs.known[:, None] >= 0, stored[inputs.known], 0)
    for _ in range(PLACING_ROUNDS):
        if (unplaced := (inputs.known < 0) & ~position.any(axis=1)).any():
            position[unplaced] = length * normalize(inputs.adjacency[unplaced] @ position)
    return position


def unit(block: np.ndarray, fitted: Fitted, name: str) -> np.ndarray:
    """Centred, with rows of mean square length 1, so that wide and narrow blocks weigh alike."""
    mean = block.mean(axis=0, dtype=np.float64).astype(np.float32)
    centred = block - fitted.setdefault(f"{name}_mean", mean)
    length = np.sqrt(np.square(centred).sum(dtype=np.float64) / len(block))
    length = fitted.setdefault(f"{name}_length", np.array(length, np.float32))
    return centred / length if length > 1e-6 else np.zeros_like(centred)


def neighbourhoods(adjacency: sp.csr_array) -> sp.csr_array:
    """Each node with its neighbours, as a row of length 1. Hubs say less about who is alike."""
    looped = adjacency + sp.eye_array(adjacency.shape[0], dtype=np.float32, format="csr")
    return normalize(sp.csr_array(looped * looped.sum(axis=0) ** -HUB_DISCOUNT))


def leading_directions(matrix: Matrix, count: int) -> list[np.ndarray]:
    """The SVD's U, s and V, `count` wide. Zeros stand in beyond the matrix's size."""
    found = min(count, *matrix.shape)
    u, s, vt = randomized_svd(matrix, found, n_iter=3, random_state=0)
    columns = (0, 0), (0, count - found)
    return [np.pad(u, columns), np.pad(s, columns[1]), np.pad(vt.T, columns)]


def prepared_features(x: Matrix, dimensions: int, fitted: Fitted) -> Matrix:
    """The features in rows of about length 1, in the way that suited the training graph."""
    if "idf" in fitted:
        return normalize(sp.csr_array(sp.csr_array(x) * fitted["idf"]))
    if "spread" not in fitted and sp.issparse(x) and x.shape[1] > dimensions:  # words or tags
        words = TfidfTransformer().fit(x)
        fitted["idf"] = words.idf_
        return sp.csr_array(words.transform(x), dtype=np.float32)
    dense = (x if isinstance(x, np.ndarray) else x.toarray()).astype(np.float64)
    if "spread" in fitted:
        dense = (dense - fitted["centre"]) / fitted["spread"]
    else:
        deviation = dense.std(axis=0)
        fitted["centre"] = dense.mean(axis=0)
        fitted["spread"] = np.where(deviation > 0, deviation, np.inf)  # a constant taught nothing
        dense = scale(dense)
    return unit(dense.astype(np.float32), fitted, "features")


def shortened(x: Matrix, dimensions: int, fitted: Fitted) -> np.ndarray:
    """The same in at most `dimensions` columns."""
    if x.shape[1] <= dimensions:
        return x
    if "projection" in fitted:
        return x @ fitted["projection"]
    vectors, values, fitted["projection"] = leading_directions(x, dimensions)
    return vectors * values


def spread(p: sp.csr_array, x: np.ndarray) -> np.ndarray:
    """x after personalised PageRank."""
    h = x
    for _ in range(SPREAD_STEPS):
        h = (1 - SPREAD_RESTART) * (p @ h) + SPREAD_RESTART * x
    return h


def lookalikes(x: np.ndarray, count: int, fitted: Fitted) -> sp.csr_array:
    """Each node's `count` nearest by the angle between features, the nearer ones weighing more.

    They are sought in the training graph, and there is a column for each candidate.
    """
    nodes, directions = len(x), normalize(x)
    drawn = np.sort(np.random.default_rng(0).permutation(nodes)[:CANDIDATES])
    candidates = fitted.setdefault("candidates", directions[drawn])
    count = min(count, len(candidates))
    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(candidates)
    nearest = search.kneighbors(directions, return_distance=False)
    weights = np.arange(count, 0, -1, dtype=np.float32)
    values = np.tile(weights / np.linalg.norm(weights), nodes)
    rows = values, nearest.ravel(), np.arange(nodes + 1) * count
    return sp.csr_array(rows, (nodes, len(candidates)))
