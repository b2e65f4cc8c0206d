"""Attention over edges that never holds a vector for each edge."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from bench.models.packed.sparse import SparseOperator

CHUNK_VALUES = 2**16  # gathered at a time, so that they stay in the cache


class Edges:
    """The stored entries of a matrix, receivers × senders, in which no row is empty.

    The receivers are the first of the senders. Values for edges are edges × heads.
    """

    def __init__(self, matrix: sp.csr_array, heads: int, device: torch.device) -> None:
        (self.rows, columns), count = matrix.shape, matrix.nnz
        receivers = np.repeat(np.arange(self.rows), np.diff(matrix.indptr))
        self.receivers = torch.as_tensor(receivers, device=device)
        self.senders = torch.as_tensor(matrix.indices, device=device)
        ends = np.stack([matrix.indices, columns + receivers], axis=1).ravel()
        ones = np.ones(2 * count, np.float32)
        both = sp.csr_array((ones, ends, 2 * np.arange(count + 1)), (count, columns + self.rows))
        incoming = sp.csr_array((ones[:count], np.arange(count), matrix.indptr), (self.rows, count))
        self._both = SparseOperator([both], device)
        self._incoming = SparseOperator([incoming], device)
        self._by_head = SparseOperator([matrix] * heads, device)

    def add_ends(self, of_senders: Tensor, of_receivers: Tensor) -> Tensor:
        """For each edge, its sender's value plus its receiver's."""
        return (self._both @ torch.cat([of_senders, of_receivers])[None]).squeeze(0)

    def softmax_terms(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """A softmax over each receiver's edges: numerators by edge, denominators by receiver."""
        largest = scores.new_full((self.rows, scores.shape[1]), -torch.inf)
        largest.scatter_reduce_(0, self.receivers[:, None].expand_as(scores), scores.data, "amax")
        numerators = (scores - largest.index_select(0, self.receivers)).exp_()
        return numerators, (self._incoming @ numerators[None]).squeeze(0)

    def weighted_sum(self, weights: Tensor, z: Tensor) -> Tensor:
        """From senders × heads × width to receivers × heads × width."""
        operator = self._by_head.with_values(weights.detach().T.flatten())
        out = (operator @ z.transpose(0, 1)).transpose(0, 1)
        return _ReachWeights.apply(out, weights, z.detach(), self)


class _ReachWeights(torch.autograd.Function):
    """Passes `out` on, and adds the gradient of the weights, which an operator holds constant."""

    @staticmethod
    def forward(ctx: Any, out: Tensor, weights: Tensor, z: Tensor, edges: Edges) -> Tensor:
        ctx.save_for_backward(z)
        ctx.edges = edges
        return out.view_as(out)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None, None]:
        (z,), grad = ctx.saved_tensors, grad.contiguous()
        size = max(1, CHUNK_VALUES * (1 if z.is_cpu else 256) // z[0].numel())
        chunks = zip(ctx.edges.receivers.split(size), ctx.edges.senders.split(size), strict=True)
        dots = [grad.index_select(0, i).mul_(z.index_select(0, j)).sum(2) for i, j in chunks]
        return grad, torch.cat(dots), None, None
