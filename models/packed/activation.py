"""ReLU and dropout in one: each further buffer of that size falls out of the cache."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

_where_positive = torch.ops.aten.threshold_backward
COMPILED_FROM = 2**18  # values, below which the passes stay in the cache


def _flat(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().flatten(1).numpy()


def is_compiled(x: Tensor, least: int) -> bool:
    return x.is_cpu and x.dtype == torch.float32 and x.numel() >= least


def dropout(x: Tensor, keep: Tensor, scale: float) -> Tensor:
    if x.requires_grad or not is_compiled(x, COMPILED_FROM):
        return (x * keep).mul_(scale).contiguous()
    from bench.models.packed import kernels

    out = x.new_empty(x.shape)
    for own in zip(x, keep, out, strict=True):  # seeds may share their x
        values, flags, result = (tensor.contiguous().view(-1).numpy() for tensor in own)
        kernels.dropout(values, flags, np.float32(scale), result)
    return out


class _ReluDropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, keep: Tensor | None, scale: float, rows: int) -> Any:
        ctx.set_materialize_grads(False)
        ctx.scale = scale
        ctx.is_compiled = is_compiled(x, COMPILED_FROM)
        if keep is not None and ctx.is_compiled:
            from bench.models.packed import kernels

            out, first = x.new_empty(x.shape), x.new_empty(x[:, :rows].shape)
            kernels.relu_dropout(_flat(x), _flat(keep), np.float32(scale), _flat(out), _flat(first))
        elif keep is not None:
            out, first = keep.to(x.dtype, copy=True), x[:, :rows].relu()
            torch.addcmul(x.new_zeros(()), x, out, value=scale, out=out).relu_()
        else:
            out, first = x.relu(), x[:, :rows].relu()
        ctx.save_for_backward(out, first)
        return out, first

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, grad_first: Tensor | None) -> Any:
        out, first = ctx.saved_tensors
        if grad is None:
            result = torch.zeros_like(out)
        elif ctx.is_compiled and not torch.is_grad_enabled():
            from bench.models.packed import kernels

            result, extra = (
                out.new_empty(out.shape),
                first[:, :0] if grad_first is None else grad_first,
            )
            scale = np.float32(ctx.scale)
            kernels.relu_dropout_gradient(scale, *map(_flat, (grad, out, extra, first, result)))
            return result, None, None, None
        else:  # a value is positive exactly where it passed both the ReLU and the mask
            result = _where_positive(grad, out, 0).mul_(ctx.scale)
        if grad_first is not None:
            result[:, : first.shape[1]] += _where_positive(grad_first, first, 0)
        return result, None, None, None


def relu_dropout(x: Tensor, keep: Tensor | None, scale: float, rows: int) -> tuple[Tensor, Tensor]:
    """`relu(x) * keep * scale`, and the first `rows` rows of `relu(x)`."""
    return _ReluDropout.apply(x, keep, scale, rows)
