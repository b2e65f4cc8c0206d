"""The order of nodes and labels, which never depends on the order of rows in a file."""

import re
from collections.abc import Iterable

_DIGITS = re.compile(r"([0-9]{1,18})")


def in_natural_order(names: Iterable[str]) -> list[str]:
    """The distinct names, sorted with digits compared as numbers: n2 comes before n10."""
    ordered = sorted(set(names))
    if all(name.isascii() and name.isdigit() and len(name) <= 18 for name in ordered):
        return sorted(ordered, key=int)
    return sorted(ordered, key=lambda name: _DIGITS.sub(_padded, name))


def _padded(digits: re.Match[str]) -> str:
    return digits[0].zfill(18)
