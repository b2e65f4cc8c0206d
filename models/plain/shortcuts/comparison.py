"""The shortcuts against the plain computation, given the same dropout masks."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from bench.models.plain.shortcuts.rules import draw_seed

# Relative to a tensor's norm. Rounding can flip a ReLU, which moves gradients but not logits.
TOLERANCES = {"logits": 1e-4, "gradients": 1e-2}
Results = dict[str, list[Tensor]]  # by the keys of TOLERANCES


class _SameMasks(TorchFunctionMode):
    """Notes the masks that deferred tensors get, and then gives them to the plain ones in turn."""

    def __init__(self) -> None:
        super().__init__()
        self.masks: list[Callable[[], Tensor] | None] = []
        self.is_replaying = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        drops = func is F.dropout and kwargs["training"] and 0 < kwargs["p"] < 1
        if drops and self.is_replaying and self.masks and (mask := self.masks.pop(0)):
            draw_seed()  # as the shortcut did, so that other random numbers stay the same too
            factors = mask() / (1 - kwargs["p"])
            return args[0].mul_(factors) if kwargs["inplace"] else args[0] * factors
        result = func(*args, **kwargs or {})
        if drops and not self.is_replaying:
            self.masks.append(getattr(getattr(result, "expression", None), "whole_mask", None))
        return result


def compare(run: Callable[[bool], Results]) -> str | None:
    """What `run` gives otherwise with the shortcuts than without them, if anything."""
    with _SameMasks() as masks:
        quick = run(True)
        masks.is_replaying = True
        return differing(quick, run(False))


def differing(first: Results, second: Results) -> str | None:
    for kind, tolerance in TOLERANCES.items():
        given, expected = ([own.nan_to_num(0, 0, 0) for own in r[kind]] for r in (first, second))
        # What should be zero, such as the gradient of a bias before a normalisation, is rounding.
        floor = 1e-3 * max((float(own.norm()) for own in expected), default=0)
        for ours, theirs in zip(given, expected, strict=True):
            if torch.dist(ours, theirs) > tolerance * (theirs.norm() + floor):
                return kind
    return None
