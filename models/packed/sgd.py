"""Plain SGD that treats a seed alike in every pack."""

from collections.abc import Callable
from typing import Any

import torch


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
