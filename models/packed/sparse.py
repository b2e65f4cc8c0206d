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
CACHE_BYTES = 2**20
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

    @cached_property
    def diagonal(self) -> _Csr:
        return _Csr.of(_block_diagonal(self.matrices, *self.shape), self.device)

    @cached_property
    def transposed(self) -> tuple[_Csr, Tensor]:
        """The transpose, and where each of its values stands in `diagonal`."""
        matrix = _block_diagonal(self.matrices, *self.shape)
        places = np.arange(matrix.nnz, dtype=np.int32 if matrix.nnz < 2**31 else np.int64)
        flipped = sp.csr_array((places, matrix.indices, matrix.indptr), matrix.shape).T.tocsr()
        offsets, columns, order = _Csr.of(flipped, self.device)
        return _Csr(offsets, columns, self.diagonal.values.index_select(0, order)), order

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
        self._values: Tensor | None = None

    @property
    def values(self) -> Tensor:
        """The stored values of all seeds, end to end."""
        return self._layouts.diagonal.values if self._values is None else self._values

    def with_values(self, values: Tensor) -> "SparseOperator":
        changed = copy.copy(self)
        changed._values = values
        return changed

    def __matmul__(self, x: Tensor) -> Tensor:
        return _Multiply.apply(x, self)

    def _forward(self, x: Tensor) -> Tensor:
        seeds, columns, width = x.shape
        narrow = width < BLOCK_WIDTH and self._values is None
        if narrow and (common := self._layouts.common) is not None:
            wide = common.times(x.transpose(0, 1).reshape(columns, seeds * width))
            return wide.view(-1, seeds, width).transpose(0, 1).contiguous().detach()
        return _by_column_blocks(self._layouts.diagonal._replace(values=self.values), x)

    def _backward(self, grad: Tensor) -> Tensor:
        matrix, order = self._layouts.transposed
        if self._values is not None:
            matrix = matrix._replace(values=self._values.index_select(0, order))
        return _by_column_blocks(matrix, grad)


def _by_column_blocks(matrix: _Csr, x: Tensor) -> Tensor:
    seeds, columns, width = x.shape
    flat = x.reshape(seeds * columns, width)
    rows = len(matrix.offsets) - 1
    outgrows_cache = x.is_cpu and width > BLOCK_WIDTH and 4 * columns * width > 2 * CACHE_BYTES
    if outgrows_cache and len(matrix.values) > REUSE * (rows + len(flat)):
        result = torch.cat([matrix.times(b.contiguous()) for b in flat.split(BLOCK_WIDTH, 1)], 1)
    else:
        result = matrix.times(flat.contiguous())
    return result.view(seeds, rows // seeds, width).detach()  # no view: callers write in place


class _Multiply(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, operator: SparseOperator) -> Tensor:
        ctx.operator = operator
        return operator._forward(x.detach())

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return ctx.operator._backward(grad), None
