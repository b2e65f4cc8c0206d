"""Random walks, and node vectors trained on them by skip-gram with negative sampling."""

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from threadpoolctl import threadpool_limits

from bench.models.settings import DeepWalkSettings

ENDED = -1
STEP_NODES = 1280  # positions of walks in one update
SHARED_NEGATIVES = 8  # drawn for each walk
RATE = 0.1


def random_walks(
    adjacency: sp.csr_array, starts: np.ndarray, length: int, random: np.random.Generator
) -> np.ndarray:
    """starts × length nodes. A step picks from a node's row by weight; an empty row ends a walk."""
    ladder = np.append(0, adjacency.data.cumsum(dtype=np.float64))
    walks = np.full((len(starts), length), ENDED)
    walks[:, 0], going, here = starts, np.arange(len(starts)), starts
    for step in range(1, length):
        first, end = adjacency.indptr[here], adjacency.indptr[here + 1]
        going, first, end = (values[end > first] for values in (going, first, end))
        heights = random.uniform(ladder[first], ladder[end])
        entries = np.minimum(ladder.searchsorted(heights, side="right"), end) - 1
        walks[going, step] = here = adjacency.indices[entries]
    return walks


def window_weights(length: int, window: int) -> np.ndarray:
    """How often two positions form a pair when word2vec draws its reach from 1 to `window`."""
    distance = abs(np.arange(length)[:, None] - np.arange(length))
    return ((window + 1 - distance).clip(0) * (distance > 0) / window).astype(np.float32)


def skip_gram_gradients(
    u: np.ndarray, v: np.ndarray, pairs: np.ndarray, negatives: int
) -> tuple[np.ndarray, np.ndarray]:
    """Gradients of Σ_ij pairs_ij (-log σ(u_i·v_j) - negatives · mean_n log σ(-u_i·v_n)).

    For each walk, `u` holds its nodes' vectors, and `v` their context vectors followed by those
    of the noise nodes n. Sharing these within a walk makes the work three matrix products.
    """
    length = u.shape[1]
    slopes = 0.5 + 0.5 * np.tanh(0.5 * (u @ v.mT))
    slopes[:, :, :length] -= 1
    slopes[:, :, :length] *= pairs
    slopes[:, :, length:] *= pairs.sum(2, keepdims=True) * (negatives / (v.shape[1] - length))
    return slopes @ v, slopes.mT @ u


class _Vectors:
    """Trained by Adagrad with a rate for each row, which a hub's many visits cannot upset."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self._squares = np.full(len(values), 1e-10, np.float32)

    def descend(self, nodes: np.ndarray, gradients: np.ndarray) -> None:
        order = nodes.argsort(axis=None, kind="stable")
        rows, starts = np.unique(nodes.ravel()[order], return_index=True)
        flat = torch.from_numpy(gradients.reshape(nodes.size, -1))
        sums = F.embedding_bag(torch.tensor(order), flat, torch.tensor(starts), mode="sum").numpy()
        self._squares[rows] += np.vecdot(sums, sums) / sums.shape[1]
        sums *= (RATE / np.sqrt(self._squares[rows]))[:, None]
        self.values[rows] -= sums


def embed(adjacency: sp.csr_array, settings: DeepWalkSettings, seed: int) -> np.ndarray:
    """float32 vectors of length 1, nodes × dimensions. A node that is in no pair gets zeros."""
    random = np.random.Generator(np.random.SFC64(seed))
    count, length = adjacency.shape[0], settings.walk_length
    shape = count, settings.dimensions
    centres = _Vectors((random.random(shape, np.float32) - 0.5) / settings.dimensions)
    contexts = _Vectors(np.zeros(shape, np.float32))
    window, visits = window_weights(length, settings.window), np.zeros(count)
    starts = np.flatnonzero(np.diff(adjacency.indptr))
    size = max(1, min(STEP_NODES, count) // length)
    with threadpool_limits(1):  # the cache's key holds no thread count
        for _ in range(settings.walks if len(starts) else 0):
            walks = random_walks(adjacency, random.permutation(starts), length, random)
            visits += np.bincount(walks[walks != ENDED], minlength=count)
            chances = visits**0.75 / (visits**0.75).sum()
            noise = random.choice(count, (len(walks), SHARED_NEGATIVES), p=chances)
            for first in range(0, len(walks), size):
                nodes = walks[first : first + size]
                others = np.hstack([nodes, noise[first : first + size]])
                going = (nodes != ENDED).astype(np.float32)
                pairs = window * going[:, :, None] * going[:, None, :]
                u, v = centres.values.take(nodes, 0), contexts.values.take(others, 0)
                to_u, to_v = skip_gram_gradients(u, v, pairs, settings.walk_negatives)
                # An ended walk's positions have no gradient, so any row may stand for them.
                centres.descend(nodes.clip(0), to_u)
                contexts.descend(others.clip(0), to_v)
    lengths = np.linalg.norm(centres.values, axis=1, keepdims=True)
    return centres.values / lengths * (visits > 0)[:, None]
