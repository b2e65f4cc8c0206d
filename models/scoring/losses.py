"""What `train.loss` can name. Imports no torch."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from torch import Tensor

FOCAL_POWER = 2
ASYMMETRIC_POWER, ASYMMETRIC_MARGIN = 4, 0.05


class Loss(NamedTuple):
    """What a label of probability p costs: if true, from log p, and if false, from log(1 - p).

    Single-label data has only the first, for the true class.
    """

    positive: Callable[["Tensor"], "Tensor"]
    negative: Callable[["Tensor"], "Tensor"]
    single_label: bool = True


def _cross_entropy(log_right: "Tensor") -> "Tensor":
    return -log_right


def _focal(log_right: "Tensor") -> "Tensor":
    """Lin et al., "Focal Loss for Dense Object Detection", 2017."""
    return -log_right * (-log_right.expm1()) ** FOCAL_POWER


def _easy_negatives_ignored(log_right: "Tensor") -> "Tensor":
    """Ridnik et al., "Asymmetric Loss for Multi-Label Classification", 2021."""
    shifted = (-log_right.expm1() - ASYMMETRIC_MARGIN).clamp(min=0)
    return -(shifted**ASYMMETRIC_POWER) * (-shifted).log1p()


LOSSES = {
    "cross_entropy": Loss(_cross_entropy, _cross_entropy),
    "focal": Loss(_focal, _focal),
    "asymmetric": Loss(_cross_entropy, _easy_negatives_ignored, single_label=False),
}
