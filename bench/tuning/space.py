"""Spaces: the values that each setting may take, and a fixed quasi-random list of them."""

import math
import random
import re
from typing import Any, Self

from pydantic import StrictInt, model_validator

from bench.settings import Settings

KEEP = "keep"  # takes a setting out of the search
DROPOUT = {"low": 0.0, "high": 0.8, "step": 0.1}
_WIDTH = r"(n|num)?_?hid(den)?(_?(channels|dim|size|units|feat(ure)?s))?|h_dim|dim|width|channels"
_DEPTH = r"(n|num)?_?layers?|depth"


class Range(Settings):
    """Numbers from `low` to `high`. They are whole if the bounds are."""

    low: StrictInt | float
    high: StrictInt | float
    log: bool = False
    step: StrictInt | float | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 0 < self.high - self.low < math.inf:
            raise ValueError("`low` must be below `high`")
        if self.log and (self.low <= 0 or self.step is not None):
            raise ValueError("`log` needs `low` above 0, and no `step`")
        if self.step is not None:
            steps = (self.high - self.low) / self.step if self.step > 0 else 0
            if not 0.5 < steps < 1e12 or not math.isclose(steps, round(steps)):
                raise ValueError("`step` must lead from `low` to `high` in whole steps")
        return self

    def at(self, share: float) -> float:
        """Rounded to what a person would write."""
        low, high = self.low, self.high
        is_whole = all(isinstance(number, int) for number in (low, high, self.step or 1))
        if step := self.step or (is_whole and not self.log):
            return round(low + step * int(share * (round((high - low) / step) + 1)), 12)
        value = low * (high / low) ** share if self.log else low + share * (high - low)
        digits = 3 + max(0, round(math.log10(max(-low, high) / (high - low))))
        return min(max(round(value) if is_whole else float(f"{value:.{digits}g}"), low), high)


def value_at(values: Any, share: float) -> Any:
    """Of a range or a list, the value that lies this far along."""
    if isinstance(values, dict):
        return Range.parse(values, "range").at(share)
    return values[int(share * len(values))]


def draws(key: str, values: Any, count: int) -> list[Any]:
    """A Latin hypercube's column that can grow: each doubling fills the strata that are empty.

    It is seeded by the setting's name, so models that share a setting try the same values.
    """
    draw = random.Random(key).random
    shares = [draw()]
    while len(shares) < count:
        strata = 2 * len(shares)
        empty = sorted({*range(strata)} - {int(share * strata) for share in shares})
        shares += [(stratum + draw()) / strata for stratum in sorted(empty, key=lambda _: draw())]
    return [value_at(values, share) for share in shares[:count]]


def usual_space(defaults: dict[str, Any]) -> dict[str, Any]:
    """For arguments that are named like a width, a depth or a dropout rate. None is no default."""
    space: dict[str, Any] = {}
    for name, default in defaults.items():
        is_count = default is None or (type(default) is int and default > 0)
        if is_count and re.fullmatch(_WIDTH, name):
            width = default or 64
            space[name] = [width, math.ceil(width / 2), 2 * width, 4 * width]
        elif is_count and re.fullmatch(_DEPTH, name):
            depth = default or 2
            space[name] = [depth, depth + 1, depth - 1 if depth > 2 else depth + 2]
        elif "drop" in name and (default is None or type(default) in (int, float)):
            space |= {name: DROPOUT} if 0 <= (default or 0) < 1 else {}
    return space
