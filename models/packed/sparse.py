"""Sparse matrices, one for each seed, that multiply dense tensors."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

BLOCK_WIDTH = 64  # columns multiplied at a time where the dense side outgrows the cache
CACHE_BYTES = 2 * 2**20
COMPILED_FROM = 50_000  # entries, from which it pays to take out those that were dropped
REUSE = 16  # entries a row and column from which rearranging the dense side pays


class _Csr(NamedTuple):
    offsets: Tensor
    columns: Tensor
    values: Tensor

    @staticmethod
    def of(matrix: sp.csr_array, device: torch.device) -> "_Csr":
        index = np.int32 if max(matrix.nnz, *matrix.shape) < 2**31 else np.int64
        offsets, columns = np.asarray(matrix.indptr, index), np.asarray(matrix.indices, index)
        return _Csr(*(torch.as_tensor(a, device=device) for a in (offsets, columns, matrix.data)))

    def times(self, x: Tensor) -> Tensor:
        # A weighted bag of rows is a sparse product, several times as fast as a CSR tensor's.
        return torch.embedding_bag(
            x, self.columns, self.offsets, False, 0, False, self.values.to(x.dtype), True
        )[0]


def _block_diagonal(matrices: Sequence[sp.csr_array], rows: int, columns: int) -> sp.csr_array:
    if len(matrices) == 1:
        return matrices[0]
    lengths = np.zeros((len(matrices), rows), np.int64)
    for seed, matrix in enumerate(matrices):
        lengths[seed, : matrix.shape[0]] = np.diff(matrix.indptr)
    indices = [matrix.indices + np.int64(seed * columns) for seed, matrix in enumerate(matrices)]
    values = np.concatenate([matrix.data for matrix in matrices])
    shape = len(matrices) * rows, len(matrices) * columns
    return sp.csr_array((values, np.concatenate(indices), np.append(0, lengths.cumsum())), shape)


class _Layouts:
    """The forms of an operator's matrices on a device, each built when first needed."""

    def __init__(self, matrices: Sequence[sp.csr_array], device: torch.device) -> None:
        self.matrices = matrices
        self.device = device
        self.shape = max(m.shape[0] for m in matrices), max(m.shape[1] for m in matrices)
        self.first_rows: dict[tuple[int, ...], SparseOperator] = {}

    @cached_property
    def diagonal(self) -> _Csr:
        return _Csr.of(_block_diagonal(self.matrices, *self.shape), self.device)

    @cached_property
    def transposed(self) -> _Csr:
        return _Csr.of(_block_diagonal(self.matrices, *self.shape).T.tocsr(), self.device)

    @cached_property
    def transposed_order(self) -> Tensor:
        """Where each value of `transposed` stands in `diagonal`."""
        columns = self.diagonal.columns
        return columns.argsort(stable=True).to(columns.dtype)

    @cached_property
    def entry_rows(self) -> Tensor:
        """The row of each value of `diagonal`."""
        offsets, columns, _ = self.diagonal
        return torch.repeat_interleave(offsets.diff(), output_size=len(columns))

    @cached_property
    def common(self) -> _Csr | None:
        """The matrix of all seeds, if they share one and it is worth one wide product."""
        first = self.matrices[0]
        shared = len(self.matrices) > 1 and all(matrix is first for matrix in self.matrices)
        return _Csr.of(first, self.device) if shared and first.nnz > 4 * sum(first.shape) else None


class SparseOperator:
    """A constant sparse matrix for each seed: `operator @ x`, with x seeds × columns × width.

    Attributes:
        rows, columns, entries: each seed's own counts, without padding.
    """

    def __init__(self, matrices: Sequence[sp.csr_array], device: torch.device) -> None:
        self.rows = [matrix.shape[0] for matrix in matrices]
        self.columns = [matrix.shape[1] for matrix in matrices]
        self.entries = [matrix.nnz for matrix in matrices]
        self._layouts = _Layouts(matrices, device)
        self._weights: Tensor | None = None
        self._scale = 1.0
        self._weighted: dict[bool, _Csr] = {}  # by whether it is transposed

    @property
    def device(self) -> torch.device:
        return self._layouts.device

    @property
    def matrices(self) -> Sequence[sp.csr_array]:
        return self._layouts.matrices

    def reweighted(self, weights: Tensor, scale: float = 1.0) -> "SparseOperator":
        """Each entry times `scale` and its own weight or 0/1 flag, given for all seeds in turn."""
        changed = copy.copy(self)
        changed._weights = weights if self._weights is None else self._weights * weights
        changed._scale, changed._weighted = self._scale * scale, {}
        return changed

    def first_rows(self, rows: Sequence[int]) -> "SparseOperator":
        """That many of each seed's."""
        if list(rows) == self.rows:
            return self
        key, known = tuple(rows), self._layouts.first_rows
        if key not in known:
            parts = [matrix[:count] for matrix, count in zip(self.matrices, rows, strict=True)]
            known[key] = SparseOperator(parts, self.device)
        if self._weights is None:
            return known[key]
        seeds = zip(self._weights.split(self.entries), known[key].entries, strict=True)
        return known[key].reweighted(torch.cat([own[:count] for own, count in seeds]), self._scale)

    def dense(self) -> Tensor:
        """The matrix of an operator that has one seed."""
        _, columns, values = self._layouts.diagonal
        if self._weights is not None:
            values = values * self._weights * self._scale
        places = self._layouts.entry_rows, columns
        return values.new_zeros(self._layouts.shape).index_put_(places, values)

    def __matmul__(self, x: Tensor) -> Tensor:
        return _Multiply.apply(x, self, False)

    def _forward(self, x: Tensor) -> Tensor:
        seeds, columns, width = x.shape
        narrow = width < BLOCK_WIDTH and self._weights is None
        if narrow and (common := self._layouts.common) is not None:
            wide = common.times(x.transpose(0, 1).reshape(columns, seeds * width))
            return wide.view(-1, seeds, width).transpose(0, 1).contiguous().detach()
        return _by_column_blocks(self._matrix(transposed=False), x)

    def _backward(self, grad: Tensor) -> Tensor:
        return _by_column_blocks(self._matrix(transposed=True), grad)

    def _matrix(self, transposed: bool) -> _Csr:
        layouts, weights = self._layouts, self._weights
        matrix = layouts.transposed if transposed else layouts.diagonal
        if weights is None or transposed in self._weighted:
            return self._weighted.get(transposed, matrix)
        if transposed:
            weights = weights.index_select(0, layouts.transposed_order)
        if not matrix.values.is_floating_point():
            matrix = matrix._replace(values=matrix.values.float())
        is_dropout = (weights.dtype, matrix.values.dtype) == (torch.uint8, torch.float32)
        if is_dropout and weights.is_cpu and len(weights) >= COMPILED_FROM:
            from bench.models.packed.kernels import kept_entries

            arrays = (own.numpy() for own in (*matrix, weights))
            matrix = _Csr(*map(torch.from_numpy, kept_entries(*arrays, np.float32(self._scale))))
        else:
            values = weights.to(matrix.values.dtype, copy=True).mul_(matrix.values)
            matrix = matrix._replace(values=values.mul_(self._scale))
        return self._weighted.setdefault(transposed, matrix)


def _by_column_blocks(matrix: _Csr, x: Tensor) -> Tensor:
    seeds, columns, width = x.shape
    flat = x.reshape(seeds * columns, width)
    rows = len(matrix.offsets) - 1
    outgrows_cache = x.is_cpu and width > BLOCK_WIDTH and 4 * columns * width > CACHE_BYTES
    if outgrows_cache and len(matrix.values) > REUSE * (rows + len(flat)):
        result = torch.cat([matrix.times(b.contiguous()) for b in flat.split(BLOCK_WIDTH, 1)], 1)
    else:
        result = matrix.times(flat.contiguous())
    return result.view(seeds, rows // seeds, width).detach()  # no view: callers write in place


class _Multiply(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, operator: SparseOperator, transposed: bool) -> Tensor:
        ctx.operator, ctx.transposed = operator, transposed
        return (operator._backward if transposed else operator._forward)(x.detach())

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        if torch.is_grad_enabled() or ctx.transposed:  # for a gradient of this gradient
            return _Multiply.apply(grad, ctx.operator, not ctx.transposed), None, None
        return ctx.operator._backward(grad.detach()), None, None
