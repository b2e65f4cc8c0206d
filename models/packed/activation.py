"""ReLU and dropout in one, in place: each further buffer of that size falls out of the cache."""

from typing import Any

import torch
from torch import Tensor

_where_positive = torch.ops.aten.threshold_backward


class _ReluDropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, keep: Tensor | None, scale: float, rows: int) -> Any:
        ctx.mark_dirty(x)
        ctx.set_materialize_grads(False)
        first = x.relu_()[:, :rows].clone()
        if keep is not None:
            x.mul_(keep).mul_(scale)
        ctx.save_for_backward(x, first)
        ctx.scale = scale
        return x, first

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, grad_first: Tensor | None) -> Any:
        x, first = ctx.saved_tensors
        if grad is None:
            grad = torch.zeros_like(x)
        # A value is positive exactly where it passed both the ReLU and the mask.
        _where_positive.grad_input(grad, x, 0, grad_input=grad).mul_(ctx.scale)
        if grad_first is not None:
            grad[:, : first.shape[1]] += _where_positive(grad_first, first, 0)
        return grad, None, None, None


def relu_dropout_(x: Tensor, keep: Tensor | None, scale: float, rows: int) -> tuple[Tensor, Tensor]:
    """`relu(x) * keep * scale`, written over x, and the first `rows` rows of `relu(x)`.

    The first result's gradient is overwritten too, so it should feed a product, which makes a
    new one, and not a sum, which shares its own.
    """
    return _ReluDropout.apply(x, keep, scale, rows)
