"""Dense products and biases, one for each seed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

Rows = Sequence[int]  # the rows that are not padding, for each seed
SMALL_PRODUCT, SHORTEST_TILE = 10**6, 128  # in multiply-adds, and in rows


def _numpy(tensor: Tensor) -> np.ndarray:
    return tensor.detach().numpy()


def _is_for_numpy(x: Tensor) -> bool:
    """NumPy's OpenBLAS is two to three times as fast as torch's MKL on AMD processors.

    Each seed gets its own calls, without the padding, and while its rows are in the cache. Grad
    mode is on here only for a gradient of a gradient, which NumPy would lose.
    """
    return x.is_cpu and not torch.is_grad_enabled()


def _multiply(x: np.ndarray, weight: np.ndarray, out: np.ndarray) -> None:
    """A narrow product goes in tiles, for which OpenBLAS neither copies x nor clears `out`."""
    if len(weight) == 1:  # nothing is summed, and NumPy would take its slow loop, not BLAS
        np.multiply(x, weight, out=out)
        return
    tile, done = SMALL_PRODUCT // max(weight.size, 1), 0
    if SHORTEST_TILE <= tile < len(x):
        done, weight = len(x) // tile * tile, np.ascontiguousarray(weight)
        tiles, results = (own[:done].reshape(-1, tile, own.shape[1]) for own in (x, out))
        np.matmul(tiles, weight, out=results)
    np.matmul(x[done:], weight, out=out[done:])


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, rows: Rows, bias: Tensor | None, plus: Tensor | None
    ) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.rows = rows
        if not _is_for_numpy(x):
            result = torch.bmm(x[:, : max(rows)], weight)
            result = result if bias is None else result.add_(bias.unsqueeze(1))
            return result if plus is None else result.add_(plus)
        result = x.new_empty(len(x), max(rows), weight.shape[2])
        left, right, out = _numpy(x), _numpy(weight), result.numpy()
        terms = [_numpy(term) for term in (bias, plus) if term is not None]
        with np.errstate(all="ignore"):
            for seed, count in enumerate(rows):
                _multiply(left[seed, :count], right[seed], out[seed, :count])
                out[seed, count:] = 0
                for term in terms:
                    out[seed] += term[seed]
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), grad = ctx.saved_tensors, grad.contiguous()
        for_x, for_weight, _, for_bias, for_plus = ctx.needs_input_grad
        of_plus = grad if for_plus else None
        if not _is_for_numpy(x):
            unused = 0, 0, 0, x.shape[1] - grad.shape[1]
            of_x = F.pad(torch.bmm(grad, weight.mT), unused) if for_x else None
            of_weight = torch.bmm(x[:, : grad.shape[1]].mT, grad) if for_weight else None
            return of_x, of_weight, None, grad.sum(1) if for_bias else None, of_plus
        shapes = x.shape, weight.shape, (len(x), weight.shape[2])
        wanted = zip(shapes, (for_x, for_weight, for_bias), strict=True)
        results = [grad.new_empty(shape) if is_wanted else None for shape, is_wanted in wanted]
        to_x, to_weight, to_bias = (own if own is None else own.numpy() for own in results)
        left, right, above = _numpy(x), _numpy(weight), _numpy(grad)
        ones = np.ones(grad.shape[1], above.dtype)
        with np.errstate(all="ignore"):
            for seed, count in enumerate(ctx.rows):
                own = above[seed, :count]
                if to_bias is not None:
                    np.matmul(ones[:count], own, out=to_bias[seed])
                if to_weight is not None:
                    np.matmul(left[seed, :count].T, own, out=to_weight[seed])
                if to_x is not None:
                    _multiply(own, right[seed].T, to_x[seed, :count])
                    to_x[seed, count:] = 0
        return results[0], results[1], None, results[2], of_plus


def product(
    x: Tensor,
    weight: Tensor,
    rows: Rows | None = None,
    bias: Tensor | None = None,
    plus: Tensor | None = None,
) -> Tensor:
    """`x @ weight + bias + plus` for each seed, of the first `rows` of x."""
    return _Affine.apply(x, weight, rows or [x.shape[1]] * len(x), bias, plus)


class _AddBias(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, bias: Tensor, rows: Rows, plus: Tensor | None) -> Tensor:
        ctx.mark_dirty(x)
        ctx.rows = rows
        if plus is None or not x.is_cpu:
            x.add_(bias.unsqueeze(1))
            return x if plus is None else x.add_(plus)
        for own, own_bias, own_plus in zip(x, bias, plus, strict=True):
            own.add_(own_bias).add_(own_plus)
        return x

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None, Tensor | None]:
        of_plus = grad if ctx.needs_input_grad[3] else None
        if not _is_for_numpy(grad):
            return grad, grad.sum(1), None, of_plus
        above = _numpy(grad.contiguous())
        ones = np.ones(grad.shape[1], above.dtype)
        with np.errstate(all="ignore"):
            sums = [ones[:count] @ own[:count] for own, count in zip(above, ctx.rows, strict=True)]
        return grad, torch.from_numpy(np.stack(sums)), None, of_plus


def add_bias_(x: Tensor, bias: Tensor, rows: Rows, plus: Tensor | None = None) -> Tensor:
    """Add each seed's bias, and `plus`, to its rows, in place."""
    return _AddBias.apply(x, bias, rows, plus)
