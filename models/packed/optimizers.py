"""Optimisers that treat a seed alike in every pack."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

VECTOR = 16  # floats in the widest CPU register


class PackAdam(torch.optim.Optimizer):
    """Adam, or AdamW if `decoupled`, for parameters with a leading axis of `seeds`.

    The fused CPU kernel rounds a tensor's last, partial vector differently. A parameter whose
    seeds do not fill whole vectors is therefore stepped seed by seed.
    """

    def __init__(self, groups: list[dict[str, Any]], seeds: int, lr: float, decoupled: bool):
        super().__init__(groups, {"lr": lr, "weight_decay": 0.0, "decoupled": decoupled})
        self.seeds = seeds

    def _pieces(self, parameter: Tensor) -> list[tuple[Tensor, ...]]:
        assert parameter.grad is not None
        state = self.state[parameter]
        if not state:
            state["exp_avg"] = torch.zeros_like(parameter)
            state["exp_avg_sq"] = torch.zeros_like(parameter)
            state["steps"] = parameter.new_zeros(self.seeds, dtype=torch.float32)
        tensors = parameter, parameter.grad, state["exp_avg"], state["exp_avg_sq"]
        if self.seeds > 1 and parameter.is_cpu and parameter.numel() // self.seeds % VECTOR:
            return list(zip(*(t.unbind() for t in (*tensors, state["steps"])), strict=True))
        return [(*tensors, state["steps"][0])]

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                trained = [p for p in group["params"] if p.grad is not None]
                pieces = [piece for parameter in trained for piece in self._pieces(parameter)]
                if not pieces:
                    continue
                values, grads, means, squares, steps = map(list, zip(*pieces, strict=True))
                adam(
                    *(values, grads, means, squares, [], steps),
                    fused=True,
                    decoupled_weight_decay=group["decoupled"],
                    amsgrad=False,
                    beta1=0.9,
                    beta2=0.999,
                    lr=group["lr"],
                    weight_decay=group["weight_decay"],
                    eps=1e-8,
                    maximize=False,
                )
        return loss


class PackSGD(torch.optim.Optimizer):
    """torch's own fuses a product and a sum, but not for a tensor's last values."""

    def __init__(self, groups: list[dict[str, Any]], lr: float):
        super().__init__(groups, {"lr": lr, "weight_decay": 0.0})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                for parameter in (p for p in group["params"] if p.grad is not None):
                    if decay := group["weight_decay"]:
                        parameter.mul_(1 - group["lr"] * decay)
                    parameter.sub_(group["lr"] * parameter.grad)
        return loss
