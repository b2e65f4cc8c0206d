"""The spelling and order of node ids and label names, which never depend on the order of rows."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import filterfalse

import numpy as np

log = logging.getLogger(__name__)

_DIGITS = re.compile(r"[0-9]{1,18}")
_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]*))[.,]0+")
_SCIENTIFIC = re.compile(r"-?[0-9](?:\.([0-9]+))?[eE]\+([0-9]{2})")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,](?!000)[0-9]{3}")


def canonical_ids(words: Sequence[str]) -> list[str]:
    """Whole numbers that were saved as floats, such as 12.0 or 1.2e+01, written as 12.

    All else stays as it is, so 007 is not 7, and 1.10 is not 1.1.
    """
    if (joined := "".join(words)).isascii() and joined.isalnum():
        return list(words)
    # Beside 1.001, 1.000 is not the number 1.
    thousands = any(_THOUSANDS.fullmatch(word) for word in filterfalse(str.isalnum, words))
    return [w if w.isalnum() and w.isascii() else _whole_number(w, thousands) for w in words]


def _whole_number(word: str, thousands: bool) -> str:
    if word.isdecimal():
        return unicodedata.normalize("NFKC", word)  # full-width digits
    if match := _WHOLE.fullmatch(word):
        return word if thousands and len(word) == len(match[1]) + 4 else match[1]
    if _SCIENTIFIC.fullmatch(word) and not was_rounded(word):
        value = Decimal(word)
        if value == int(value):
            return str(int(value))
    return word


def was_rounded(word: str) -> bool:
    """Whether this is a long number that lost its last digits, such as 1.23457E+11."""
    match = _SCIENTIFIC.fullmatch(word)
    return bool(match and match[1] and len(match[1]) < int(match[2]))


def natural_order(names: Sequence[str]) -> np.ndarray:
    """The indices that sort distinct `names`, with digits compared as numbers: n2 before n10."""
    joined, sizes = "".join(names), np.fromiter(map(len, names), np.int32, len(names))
    if joined.isascii() and joined.isdigit() and 0 < sizes.min() <= sizes.max() <= 18:
        return np.lexsort((-sizes, np.fromiter(map(int, names), np.int64, len(names))))
    stem = re.split("[0-9]", names[0])[0] if len(names) > 1 else ""
    if stem and min(names).startswith(stem) and max(names).startswith(stem):  # n1, n2 and so on
        return natural_order([name[len(stem) :] for name in names])
    keys = [f"{_DIGITS.sub(_padded, name)}\0{name}" for name in names]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)


def in_natural_order(names: Iterable[str]) -> list[str]:
    distinct = list(set(names))
    return [distinct[place] for place in natural_order(distinct).tolist()]


def _padded(digits: re.Match[str]) -> str:
    return digits[0].zfill(18)


class Index:
    """Names in their natural order, and the place of each."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = in_natural_order(names)
        self._places = {name: place for place, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.names)

    def places(self, names: Sequence[str]) -> np.ndarray:
        """-1 for a name that is not here."""
        return np.fromiter((self._places.get(name, -1) for name in names), np.int32, len(names))


def warn_of_similar_labels(where: str, labels: Iterable[str], what: str = "labels") -> None:
    """Names that differ only in case or a final point stay apart, but may be a slip."""
    seen: dict[str, str] = {}
    for label in labels:
        other = seen.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if other != label:
            log.warning(
                "%s: took %r and %r as two %s. If they are one, spell them alike.",
                *(where, other, label, what),
            )
