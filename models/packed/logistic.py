"""The weighted logistic loss, of which cross-entropy and both skip-gram losses are cases."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def _groups(x: Tensor) -> list[slice]:
    # A CPU rounds the last few values of a tensor differently, so each seed goes alone there.
    return [slice(s, s + 1) for s in range(len(x))] if x.is_cpu else [slice(None)]


def sum_by_seed(x: Tensor) -> Tensor:
    return torch.cat([x[seeds].flatten(1).sum(1) for seeds in _groups(x)])


class _Logistic(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, positive: Tensor, total: Tensor) -> Tensor:
        losses = torch.cat([F.softplus(scores[seeds]) for seeds in _groups(scores)])
        ctx.save_for_backward(scores, positive, total)
        return sum_by_seed(losses.mul_(total).sub_(positive * scores))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        scores, positive, total = ctx.saved_tensors
        slope = torch.empty_like(scores)
        for seeds in _groups(scores):
            torch.sigmoid(scores[seeds], out=slope[seeds])
        return slope.mul_(total).sub_(positive).mul_(grad.view(-1, 1, 1)), None, None


def logistic_loss(scores: Tensor, positive: Tensor, total: Tensor) -> Tensor:
    """For each seed, Σ -positive · log σ(scores) - (total - positive) · log σ(-scores)."""
    return _Logistic.apply(scores, positive, total)
