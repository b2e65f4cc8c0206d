"""The options that say where to train."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from bench.errors import BenchError, unknown_name

EXECUTORS = ("local", "ray")
MOST = 10_000  # workers, threads, ranks or seeds of a pack


@dataclass(frozen=True)
class Resources:
    """None of these changes which experiment is run."""

    devices: str | Sequence[str | int] | int | None = None
    workers: int | None = None
    threads: int = 1
    memory: float | None = None
    time_limit: float | None = None
    executor: str = "local"
    ray_address: str | None = None
    ranks: int = 1
    pack_size: int | None = None

    @staticmethod
    def parse(options: dict[str, Any]) -> "Resources":
        """From the keyword arguments that a function has no other use for. None is unset."""
        valid = [field.name for field in fields(Resources)]
        for name in options.keys() - set(valid):
            raise BenchError(f"{unknown_name('argument', name, valid)} Settings go in `overrides`.")
        return Resources(**{name: value for name, value in options.items() if value is not None})

    def __post_init__(self) -> None:
        for name in ("workers", "threads", "ranks", "pack_size"):
            _check_number(name, getattr(self, name), Integral, MOST)
        for name in ("memory", "time_limit"):
            _check_number(name, getattr(self, name), Real, math.inf)
        if self.executor.lower() not in EXECUTORS:
            raise unknown_name("executor", self.executor, EXECUTORS)
        if self.ray_address is not None and self.executor.lower() != "ray":
            raise BenchError("--ray-address is for Ray. Add --executor ray.")
        if self.ranks > 1 and self.executor.lower() == "ray":
            raise BenchError("--ranks divides a trial on one machine. Leave --executor ray out.")


def _check_number(name: str, value: Any, kind: type, most: float) -> None:
    if value is None:
        return
    option = f"--{name.replace('_', '-')}"
    if not isinstance(value, kind) or not 0 < value < math.inf:  # type: ignore[operator]
        number = "a whole number" if kind is Integral else "a number"
        raise BenchError(f"{option} takes {number} above 0, not {value!r}.")
    if value > most:  # type: ignore[operator]
        raise BenchError(f"{option} takes at most {most:,}, not {value:,}.")
