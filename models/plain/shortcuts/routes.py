"""Which rows of one tensor the rows of another depend on, remembered from call to call."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from bench.models.packed.sparse import SparseOperator

Kept = TypeVar("Kept")
NEARLY_ALL = 0.85  # from this share on, picking rows out costs more than computing the rest


class Rows:
    """Row numbers of a tensor that has `total` rows. Sorted and distinct, unless it is an index."""

    def __init__(self, ids: np.ndarray, total: int) -> None:
        self.ids, self.total = ids, total

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def mask(self) -> np.ndarray:
        mask = np.zeros(self.total, bool)
        mask[self.ids] = True
        return mask

    @cached_property
    def places(self) -> np.ndarray:
        """By row number, the place among these rows."""
        return self.mask.cumsum() - 1


class Routes:
    """An answer is kept for as long as every call asks for it, so random edges pile nothing up."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._known: dict[Hashable, Any] = {}
        self._earlier: dict[Hashable, Any] = {}

    def next_call(self) -> None:
        self._known, self._earlier = {}, self._known

    def kept(self, key: Hashable, build: Callable[[], Kept]) -> Kept:
        if key not in self._known:
            self._known[key] = self._earlier.pop(key) if key in self._earlier else build()
        return self._known[key]

    def every(self, total: int) -> Rows:
        return self.kept(total, lambda: Rows(np.arange(total), total))

    def index(self, tensor: Tensor, total: int) -> Rows | None:
        """One object for all indices of equal content. None if it points outside `total` rows."""
        ids, key = tensor.cpu().numpy(), ("index", len(tensor), total)
        used = self._known.setdefault(key, [])
        candidates = (*used, *self._earlier.get(key, ()))
        found = next((own for own in candidates if _are_equal(own.ids, ids)), None)
        if found is None:
            if not (len(ids) and 0 <= ids.min() <= ids.max() < total):
                return None
            found = Rows(ids.astype(np.int64), total)
        if found not in used:
            used.append(found)
        return found

    def union(self, first: Rows, second: Rows) -> Rows:
        def build() -> Rows:
            ids = np.flatnonzero(first.mask | second.mask)
            return first if len(ids) == len(first) else Rows(ids, first.total)

        rows = first if first is second else self.kept(("union", first, second), build)
        return self.every(rows.total) if len(rows) >= NEARLY_ALL * rows.total else rows

    def read_by(self, index: Rows, edges: Rows) -> Rows:
        """The rows that the index names at these edges. Never none, which few kernels take."""

        def build() -> Rows:
            named = Rows(index.ids[edges.ids] if len(edges) else index.ids[:1], index.total)
            return Rows(np.flatnonzero(named.mask), index.total)

        return self.kept(("read by", index, edges), build)

    def edges_to(self, index: Rows, rows: Rows) -> Rows:
        """The edges at which the index names one of these rows."""
        return self.kept(
            ("edges to", index, rows),
            lambda: Rows(np.flatnonzero(rows.mask[index.ids]), len(index)),
        )

    def places(self, index: Rows, edges: Rows, among: Rows) -> Tensor:
        """The index at these edges, for a tensor that has only the rows `among`."""
        return self.kept(
            ("places", index, edges, among),
            lambda: self.tensor(among.places[index.ids[edges.ids]]),
        )

    def take(self, value: Tensor, have: Rows, want: Rows) -> Tensor:
        if len(have) == len(want):
            return value
        return value.index_select(0, self.places(self.every(have.total), want, have))

    def operator(
        self, senders: Rows, receivers: Rows, rows: Rows, columns: Rows
    ) -> tuple[SparseOperator, Tensor]:
        """A 1 for each edge to these rows, and the edge that each entry stands for."""

        def build() -> tuple[SparseOperator, Tensor]:
            edges = self.edges_to(receivers, rows).ids
            entries = np.ones(len(edges), np.float32), (rows.places[receivers.ids[edges]], edges)
            by_row = sp.csr_array(entries, (len(rows), len(receivers)))  # a counting sort
            parts = by_row.data, columns.places[senders.ids[by_row.indices]], by_row.indptr
            matrix = sp.csr_array(parts, (len(rows), len(columns)))
            return SparseOperator([matrix], self.device), self.tensor(by_row.indices)

        return self.kept(("operator", senders, receivers, rows, columns), build)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)


def _are_equal(first: np.ndarray, second: np.ndarray) -> bool:
    return first[::997].tobytes() == second[::997].tobytes() and bool((first == second).all())
