"""Cheaper ways to the same P X, for features that no dropout touches.

P X is either computed in advance, or kept as a product P' X' whose X' has a few extra rows that
stand for sums used many times:

- X = S + 1 uᵀ, where the columns are mostly one value (standardised counts, flags that are
  nearly always on), gives P X = [P, P 1] [S; uᵀ].
- P = Q + R U, where R U fills in the graph's near-cliques and Q takes the missing edges out
  again, gives P X = [Q, R] [X; U X].
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from bench.datamodules.graph import Matrix

SAMPLED_ROWS = 128
UNUSUAL_SHARE = 0.1  # of values that may differ from their column's usual one
CLIQUE_TRIES = 8
CLIQUE_SAVING = 0.02  # of P's entries, for a clique to be worth its row
LARGEST_CLIQUE = 1000


def sparse_cost(width: int) -> int:
    """Of a sparse multiply-add, in dense ones. Narrow dense products are slow themselves."""
    return 4 if width >= 64 else 2


def _sample(count: int) -> slice:
    return slice(None, None, max(1, count // SAMPLED_ROWS))


def split_usual_row(x: np.ndarray) -> tuple[sp.csr_array, sp.csr_array] | None:
    """S and uᵀ with X = S + 1 uᵀ, if S is sparse."""
    sample = x[_sample(len(x))]
    usual = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2]
    if (sample != usual).mean() > UNUSUAL_SHARE:
        return None
    rows, columns = np.divmod(np.flatnonzero(x != usual), x.shape[1])
    rest = sp.csr_array((x[rows, columns] - usual[columns], (rows, columns)), x.shape)
    return rest, sp.csr_array(usual[None])


class Cliques(NamedTuple):
    rest: sp.csr_array  # Q
    spread: sp.csr_array  # R
    gather: sp.csr_array  # U


def _near_clique(p: sp.csr_array, candidates: np.ndarray) -> np.ndarray:
    """Those of the candidates that are linked to more than half of one another."""
    links = (p[candidates][:, candidates] != 0).astype(np.float32)
    inside = np.ones(len(candidates), bool)
    while inside.any():
        degree = links @ inside.astype(np.float32)
        if degree[inside].min() > inside.sum() / 2:
            break
        inside &= degree > np.quantile(degree[inside], 0.1)
    return candidates[inside]


def _fill(block: np.ndarray, power: float) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    """How many entries `block - r uᵀ` has, r uᵀ (equal to `block` where it matches), r and u."""
    r, u = block.diagonal() ** power, block.diagonal() ** (1 - power)
    filled = np.outer(r, u)
    matches = np.isclose(filled, block, rtol=5e-7, atol=0)
    return int((~matches).sum()), np.where(matches, block, filled), r, u


def split_cliques(p: sp.csr_array) -> Cliques | None:
    """Q, R and U with P = Q + R U, if that leaves clearly fewer entries."""
    free = np.ones(p.shape[0], bool)
    degree = np.diff(p.indptr)
    rest, spread, gather = p, [], []
    for _ in range(CLIQUE_TRIES):
        hub = int(np.argmax(degree * free * (degree <= LARGEST_CLIQUE)))
        candidates = p.indices[p.indptr[hub] : p.indptr[hub + 1]]
        candidates = np.sort(candidates[free[candidates]])
        if not CLIQUE_SAVING * p.nnz < len(candidates) ** 2 <= LARGEST_CLIQUE**2:
            break
        members = _near_clique(p, candidates)
        free[hub] = False
        block = p[members][:, members].toarray()
        # An edge's value is r_i u_j under either normalisation.
        left, filled, r, u = min((_fill(block, power) for power in (0.5, 1.0)), key=lambda f: f[0])
        if np.count_nonzero(block) - left > CLIQUE_SAVING * p.nnz:
            places = members.repeat(len(members)), np.tile(members, len(members))
            rest = rest - sp.csr_array((filled.ravel(), places), p.shape)
            spread.append(sp.csr_array((r, members, [0, len(members)]), (1, len(free))))
            gather.append(sp.csr_array((u, members, [0, len(members)]), (1, len(free))))
            free[members] = False
    if not spread:
        return None
    return Cliques(rest, sp.vstack(spread).T.tocsr(), sp.vstack(gather, format="csr"))


class FirstLayer:
    """Chooses the form of the first layer's P X on one field, and gives it for any other.

    Attributes:
        dense: whether the features that `operands` gives are best multiplied densely.
    """

    def __init__(
        self,
        p: sp.csr_array,
        x: Matrix,
        width: int,
        constant: bool,
        nodes: np.ndarray,
        part: sp.csr_array,
    ) -> None:
        self._x, self._precompute = x, False
        self._shifted = split_usual_row(x) if constant and isinstance(x, np.ndarray) else None
        self._cliques = None
        if isinstance(x, np.ndarray) and self._shifted is None:
            self.dense, self._precompute = True, constant
            return
        self.dense = False
        if constant:
            self._cliques = split_cliques(p)
            row_cost = float(x.shape[1])
            if not isinstance(x, np.ndarray):
                sample = part[_sample(part.shape[0])] @ x[nodes]
                row_cost = min(row_cost, sparse_cost(width) * sample.nnz / sample.shape[0])
            if self._is_cheaper_in_advance(row_cost / sparse_cost(width), nodes, part):
                self.dense, self._precompute = row_cost == x.shape[1], True

    def _is_cheaper_in_advance(
        self, entries_a_row: float, nodes: np.ndarray, part: sp.csr_array
    ) -> bool:
        apart = sum(matrix.size for matrix in self.operands(nodes, part) if matrix is not None)
        return entries_a_row * part.shape[0] <= apart

    def operands(self, nodes: np.ndarray, part: sp.csr_array) -> tuple[sp.csr_array | None, Matrix]:
        """Two matrices whose product is `part @ x[nodes]`; the first is None if it is done."""
        if self._precompute:
            return None, part @ self._x[nodes]
        features = (self._shifted[0] if self._shifted else self._x)[nodes]
        left, right = [part], [features]
        if self._cliques:
            written = nodes[: part.shape[0]]
            left = [self._cliques.rest[written][:, nodes], self._cliques.spread[written]]
            right.append(self._cliques.gather[:, nodes] @ features)
        if self._shifted:
            left.append(sp.csr_array(part.sum(axis=1)[:, None]))
            right.append(self._shifted[1])
        if len(left) == 1:
            return part, features
        return sp.hstack(left, format="csr"), sp.vstack(right, format="csr")

    def own_operands(self, targets: np.ndarray) -> tuple[sp.csr_array | None, Matrix]:
        """Two matrices whose product is `x[targets]`, for a skip connection."""
        if not self._shifted:
            return None, self._x[targets]
        left = [sp.eye_array(len(targets)), sp.csr_array(np.ones((len(targets), 1)))]
        right = [self._shifted[0][targets], self._shifted[1]]
        return sp.hstack(left, "csr", np.float32), sp.vstack(right, "csr")
