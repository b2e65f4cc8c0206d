"""The weighted logistic loss, of which cross-entropy and both skip-gram losses are cases."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def _with_gaps(like: Tensor) -> Tensor:
    """A CPU rounds the last values of a run differently. With gaps, each seed is its own run."""
    return like.new_empty(len(like), like.shape[1] + 1)[:, :-1]


class _Logistic(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, positive: Tensor, total: Tensor) -> Tensor:
        ctx.shape = scores.shape
        scores, positive, total = (x.flatten(1) for x in (scores, positive, total))
        ctx.save_for_backward(scores, positive, total)
        losses = F.softplus(scores, out=_with_gaps(scores))  # type: ignore[call-arg]
        return losses.mul_(total).addcmul_(positive, scores, value=-1).sum(1)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        scores, positive, total = ctx.saved_tensors
        slope = torch.sigmoid(scores, out=_with_gaps(scores)) * total
        return slope.sub_(positive).mul_(grad.unsqueeze(1)).view(ctx.shape), None, None


def logistic_loss(scores: Tensor, positive: Tensor, total: Tensor) -> Tensor:
    """For each seed, Σ -positive · log σ(scores) - (total - positive) · log σ(-scores)."""
    return _Logistic.apply(scores, positive, total)
