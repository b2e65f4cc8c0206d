"""Cells as numbers, with a decimal point or a decimal comma, and as dates."""

import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from itertools import dropwhile
from unicodedata import normalize

import numpy as np
import pandas as pd

from bench.errors import BenchError

_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[\xa0\u202f](?=\d{3}(?!\d))")
_BOTH_MARKS = re.compile(r"\d(?:,\d{3}(\.)|\.\d{3}(,))\d")  # the second is the decimal mark
_GROUPED = {
    mark: re.compile(rf"\s*[-+−]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([^\d\{mark}]\d*)?\s*")
    for mark in ".,"
}
# With points, a short year needs a padded day and month, unlike the version 3.10.12.
_SHORT_DATE = (
    r"(?P<one>\d\d?)(?P<mark>[/-]|(?<=\d\d)\.(?=\d\d\.)|\.(?=\d\d?\.\d{4}))"
    r"(?P<two>\d\d?)[/.-](\d\d){1,2}"
)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    r"(?i)((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(\d{{4}}[/.-]\d\d?[/.-]\d\d?|{_SHORT_DATE}|\d\d?[ .-]*{_MONTH}[ .-]*(\d\d){{1,2}}"
    rf"|{_MONTH}\.? +\d\d?,?( \d\d:\d\d.*)? \d{{4}}|(19|20)\d\d-(0[1-9]|1[0-2]))"
    r"([T, ]+\d\d?:\d\d.*)?"
)

MISSING = {"", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "?", "-"}

_NO_DATE = {*MISSING, "nat"}
_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(MISSING, np.nan)
Fault = Callable[[str, str], BenchError]  # from a cell and the cause


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def may_be_number(cell: str) -> bool:
    """In any of the ways that `as_numbers` knows."""
    cell = normalize("NFKC", _SPACED_THOUSANDS.sub("", cell))
    return (
        is_number(cell)
        or cell.lower() in ("true", "false")
        or any(f.fullmatch(cell) for f in _GROUPED.values())
    )


def counts_up(cells: list[str], start: int = 0) -> bool:
    """Whether these are 0, 1, 2 and so on, as pandas names columns that have no names."""
    return cells == [str(start + number) for number in range(len(cells))]


def as_numbers(cells: list[str], decimal: str | None, delimiter: str, fault: Fault) -> np.ndarray:
    """NaN for a gap. Unless told, it finds out the decimal mark from all the cells together."""
    decimal = decimal or _decimal_mark(cells, delimiter, fault)
    grouping = "." if decimal == "," else ","
    if decimal == "." and "_" not in "".join(cells):  # Python would read 1_0
        with suppress(ValueError):
            return np.array(cells, float)

    def number(cell: str) -> float:
        text = normalize("NFKC", _SPACED_THOUSANDS.sub("", cell))
        if grouping in text:
            text = text.replace(grouping, "") if _GROUPED[grouping].fullmatch(text) else ""
        if is_number(text):
            return float(text.replace(",", ".").replace("−", "-"))
        if cell.lower() not in _WORDS:
            raise fault(cell, f"{cell[:60]!r} is not a finite number.")
        return _WORDS[cell.lower()]

    return np.fromiter(map(number, cells), float, len(cells))


def _decimal_mark(cells: list[str], delimiter: str, fault: Fault) -> str:
    remedy = 'Set `decimal` to "." or "," in dataset.yaml, or save the numbers plainly.'
    points, commas = (
        [*dropwhile(lambda c: not may_be_number(c), (c for c in cells if mark in c))]
        for mark in ".,"
    )
    if both := next(filter(None, map(_BOTH_MARKS.search, commas)), None):
        return both[1] or both[2]
    if points and commas:
        groups = (
            all(map(_GROUPED["."].fullmatch, points)),
            all(map(_GROUPED[","].fullmatch, commas)),
        )
        if groups[0] != groups[1]:
            return "," if groups[0] else "."
        later = max(points[0], commas[0], key=cells.index)
        raise fault(later, f"{later!r} mixes points and commas in one file. {remedy}")
    mark, marked = (",", commas) if commas else (".", points)
    # Where a mark is always followed by three digits, it may be grouping thousands.
    if marked and all(map(_GROUPED[mark].fullmatch, marked)):
        has_whole = any(mark not in cell and is_number(cell) for cell in cells)
        if (mark == "." and has_whole) if delimiter == ";" else mark == ",":
            if any(cell.count(",") > 1 for cell in marked):
                remedy += " If the cells are lists, name the column under `categories`."
            raise fault(marked[0], f"{marked[0]!r} may have decimals or thousands. {remedy}")
    return mark


def are_dates(cells: list[str]) -> bool:
    """Mostly, so that one bad cell is reported."""
    filled = [cell for cell in cells if cell.lower() not in _NO_DATE]
    return sum(bool(_DATE.fullmatch(cell)) for cell in filled) > 0.8 * len(filled)


def as_days(cells: list[str], day_first: bool | None, fault: Fault) -> np.ndarray:
    """As a spreadsheet counts them, and NaN for a gap."""
    short = [own for own in map(_DATE.fullmatch, cells) if own and own["mark"]]
    if not short:
        day_first = False
    elif day_first is None:
        day_first = any(own["mark"] == "." or int(own["one"]) > 12 for own in short)
        if not day_first and all(int(own["two"]) <= 12 for own in short):
            cause = "may have the day or the month first. Set `day_first` in dataset.yaml."
            raise fault(short[0][0], f"{short[0][0]!r} {cause}")
    with warnings.catch_warnings(action="ignore"):
        dated = [cell if _DATE.fullmatch(cell) else None for cell in cells]
        dates = pd.to_datetime(dated, errors="coerce", dayfirst=day_first, utc=True, format="mixed")
    days = ((dates - pd.Timestamp("1899-12-30", tz="UTC")) / pd.Timedelta(days=1)).to_numpy()
    for cell in (cells[place] for place in np.flatnonzero(np.isnan(days))):
        if cell.lower() not in _NO_DATE:
            raise fault(cell, f"{cell[:60]!r} is not a date.")
    return days
