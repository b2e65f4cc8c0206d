"""What a column of figures is: its title, unit and direction."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from bench.models import metrics as metric_catalog
from bench.store.records import Record

PER_CENT = "%"


@dataclass(frozen=True)
class Measure:
    """A metric, or a cost such as seconds.

    Attributes:
        unit: `%` for scores that are stored in 0 to 1; empty for plain numbers.
        scale: times this, a stored value is in `unit`.
        is_score: false for a cost, which is never bold, tested or ranked.
        decimals: None for as many as give three digits.
    """

    title: str
    unit: str = PER_CENT
    scale: float = 100
    lower_is_better: bool = False
    is_score: bool = True
    decimals: int | None = 1

    @property
    def sign(self) -> int:
        """Times this, a higher figure is better."""
        return -1 if self.lower_is_better else 1

    @property
    def heading(self) -> str:
        """The title in a table, whose caption speaks for per cent and for seconds."""
        return self.title if self.unit in {PER_CENT, "s", ""} else f"{self.title} ({self.unit})"

    def decimals_for(self, means: Iterable[float]) -> int:
        """How many to print of figures that are read side by side."""
        if self.decimals is not None:
            return self.decimals
        smallest = min((abs(mean) for mean in means if mean), default=10)
        return min(max(1, 2 - math.floor(math.log10(smallest))), 6)


# By the attribute of a record that holds each.
COSTS = {
    "seconds": Measure("Seconds", "s", 1, True, is_score=False, decimals=2),
    "parameters": Measure("Parameters", "", 1, True, is_score=False, decimals=0),
    "peak_memory": Measure("Peak memory", "MB", 1e-6, True, is_score=False),
}
_BUILT_IN = COSTS | {
    name: Measure(m.title, lower_is_better=True, decimals=None)  # losses are often near zero
    if m.lower_is_better
    else Measure(m.title)
    for name, m in metric_catalog.METRICS.items()
}


def measures_of(records: Iterable[Record]) -> dict[str, Measure]:
    """The built-in measures, and the user's own that these records were scored by."""
    lower, unbounded = {}, set()
    for record in records:
        for name, own in record.own_metrics.items():
            lower[name] = own.lower_is_better
            if not all(0 <= scores.get(name, 0) <= 1 for scores in record.scores.values()):
                unbounded.add(name)
    return _BUILT_IN | {
        name: Measure(name, "", 1, is_lower, decimals=None)
        if name in unbounded
        else Measure(name, lower_is_better=is_lower, decimals=None)
        for name, is_lower in lower.items()
    }
