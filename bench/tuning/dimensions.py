"""The values that one setting may take in a search."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from bench.errors import BenchError, unknown_name

_RANGE_KEYS = ("low", "high", "log", "step")


@dataclass(frozen=True)
class Choice:
    values: list[Any]

    @property
    def examples(self) -> list[Any]:
        return self.values

    def describe(self) -> Any:
        """As a space file writes it."""
        return self.values


@dataclass(frozen=True)
class Range:
    """Numbers from `low` to `high`, both included. They are whole if the bounds are."""

    low: float
    high: float
    log: bool = False
    step: float | None = None

    @property
    def is_whole(self) -> bool:
        return all(isinstance(number, int) for number in (self.low, self.high, self.step or 1))

    @property
    def examples(self) -> list[Any]:
        """The ends and a value between them, which shows whether fractions are drawn."""
        inner = self.step or (1 if self.is_whole else (self.high - self.low) / math.pi)
        return [self.low, self.high, self.tidy(self.low + inner)]

    def tidy(self, value: float) -> float:
        """A drawn number, rounded to what a person would write."""
        if self.is_whole:
            return int(value)
        # A narrow range needs more than the usual three digits.
        extra = math.log10(max(abs(self.low), abs(self.high)) / (self.high - self.low))
        digits = 12 if self.step else 3 + max(0, round(extra))
        rounded = round(value, 12) if self.step else value
        return float(min(max(float(f"{rounded:.{digits}g}"), self.low), self.high))

    def describe(self) -> Any:
        return {key: v for key, v in asdict(self).items() if v or key in ("low", "high")}


Dimension = Choice | Range


def parse_dimension(value: Any) -> Dimension:
    """A list, a range, or a single value."""
    if not isinstance(value, dict):
        if value == []:
            raise BenchError("the list is empty. Give one value or several.")
        return Choice(value if isinstance(value, list) else [value])
    for key in value:
        if key not in _RANGE_KEYS:
            raise unknown_name("key of a range", str(key), _RANGE_KEYS)
    low, high, step = (value.get(key) for key in ("low", "high", "step"))
    log = value.get("log", False)
    if (
        not (_is_number(low) and _is_number(high))
        or not 0 < value["high"] - value["low"] < math.inf
    ):
        raise BenchError("a range needs the numbers `low` and `high`, with `low` the smaller.")
    span = Range(value["low"], value["high"], log, step)
    if not isinstance(log, bool) or (log and (span.low <= 0 or step is not None)):
        raise BenchError("`log` is true or false; true needs `low` above 0, and no `step`.")
    if step is not None:
        steps = (span.high - span.low) / step if _is_number(step) and step > 0 else 0
        if not 0.5 < steps < 1e12 or not math.isclose(steps, round(steps)):
            raise BenchError("`step` must lead from `low` to `high` in a whole number of steps.")
    return span


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)
