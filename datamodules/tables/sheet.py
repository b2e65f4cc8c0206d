"""Rows of cells, before anything is known about a header: the first as text, and all as a frame."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bench.datamodules.limits import check_size
from bench.datamodules.tables.names import names_edges, names_nodes
from bench.datamodules.tables.values import counts_up, is_number
from bench.errors import BenchError

SAMPLE_ROWS = 200
_QUOTED = re.compile(r"""="(.*)"|'([^']*)'|"([^"]*)"|“(.*)”""")
_LIST_MARKS = re.compile(r"""[,;|\t"'\[\]]|\.0$""")


class Row(NamedTuple):
    line: int
    cells: list[str]


def clean(cell: str) -> str:
    """A cell without stray spaces and without quotes that the CSV rules leave on."""
    cell = cell.strip()
    if cell.endswith(("'", '"', "”")) and (match := _QUOTED.fullmatch(cell)):
        return match[match.lastindex or 0].strip()
    return cell


def filled_width(cells: list[str]) -> int:
    """The number of cells up to the last one that is not blank."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def distinct_cells(frame: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """A code for each cell, and the texts that they stand for. A gap is empty, and 12.0 is 12."""
    kinds = frame.dtypes.tolist()
    if kinds and all(own is kinds[0] for own in kinds) and kinds[0].name == "category":
        codes, used = _renumbered(np.column_stack([own.cat.codes for _, own in frame.items()]))
        return codes, kinds[0].categories[used].tolist()
    if frame.size and all(own.name in ("int32", "int64") for own in kinds):
        numbers = frame.to_numpy()
        if numbers.min() >= 0 and numbers.max() < 2 * numbers.size:
            codes, used = _renumbered(numbers)
            return codes, [*map(str, used.tolist())]
    codes, words = np.empty(frame.shape, np.int32), list[str]()
    for place, (_, column) in enumerate(frame.items()):
        own, values = pd.factorize(column, use_na_sentinel=False)
        codes[:, place] = own + len(words)
        if column.dtype.kind == "f":
            words += [
                text.removesuffix(".0")
                for text in np.where(values.isna(), "", values.to_numpy().astype(str)).tolist()
            ]
        else:
            words += map(str, np.where(values.isna(), "", values.to_numpy(object)))
    found, distinct = pd.factorize(np.array(words, object))
    return found.astype(np.int32)[codes], distinct.tolist()


def _renumbered(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Small whole numbers need no hashing."""
    is_used = np.zeros(int(numbers.max(initial=0)) + 1, bool)
    is_used[numbers] = True
    return (is_used.cumsum(dtype=np.int32) - 1)[numbers], np.flatnonzero(is_used)


class Sheet:
    """Blank rows are left out. A row's `start` is its place among the others."""

    delimiter, unit = "", "line"

    def __init__(self, name: str, rows: Sequence[Row] = ()) -> None:
        self.name, self._rows = name, [row for row in rows if filled_width(row.cells)]
        self.comments: dict[int, list[str]] = {}  # the first ones, by line
        self.lines = len(self._rows)  # no fewer than its rows
        self._frames: dict[int, pd.DataFrame] = {}
        self._listed: dict[int, set[str]] = {}  # by column, the words below the first rows

    def fault(self, line: int, cause: str) -> BenchError:
        return BenchError(f"{self.name}, {self.unit} {line}: {cause}")

    def rows(self, start: int = 0) -> Iterator[Row]:
        return islice(self._rows, start, None)

    def frame(self, start: int) -> pd.DataFrame:
        """The rows from `start` on. Short ones are filled with blanks."""
        if not (held := [first for first in self._frames if first <= start]):
            self._frames[start], held = self._read(start), [start]
        return self._frames[held[0]].iloc[start - held[0] :].reset_index(drop=True)

    def as_written(self, start: int, frame: pd.DataFrame) -> pd.DataFrame:
        """A part of `frame(start)`, with text for any floats, which would make 1.10 into 1.1."""
        return frame

    def _read(self, start: int) -> pd.DataFrame:
        """A row's surplus cells go into one, so that a long row does not widen them all."""
        width = max(self.width, *(filled_width(row.cells) for row in self.top[: start + 1]))
        rows = [[*row.cells[:width], "".join(row.cells[width:])] for row in self.rows(start)]
        return pd.DataFrame(rows, dtype=object).fillna("")

    @cached_property
    def top(self) -> list[Row]:
        """The first rows, cleaned."""
        rows: list[Row] = []
        cells = 0
        for row in islice(self.rows(), SAMPLE_ROWS):
            check_size(self.name, columns=len(row.cells))
            rows.append(Row(row.line, [clean(cell) for cell in row.cells]))
            cells += len(row.cells)
            if cells > 100_000 and len(rows) > 20:
                break
        return rows

    @property
    def body(self) -> list[Row]:
        """First rows that are far enough down to be data."""
        return self.top[min(10, len(self.top) // 2) :]

    @cached_property
    def width(self) -> int:
        """The number of cells in most rows."""
        widths = Counter(filled_width(row.cells) for row in self.body)
        return max(widths, key=lambda width: (widths[width], width))

    def mentions(self, word: str, below: int = 0, first_cell: bool = False) -> bool:
        """Whether `word` is a cell, or an item of a list in one, below the header and `below`."""
        if not (word and self.top):
            return False
        return self._has(word, max(self._body_line, below + 1), first_cell)

    def _has(self, word: str, line: int, first_cell: bool) -> bool:
        """Among the first rows, and only then in the frame of the others."""
        rows = (row.cells[: 1 if first_cell else None] for row in self.top if row.line >= line)
        if any(word in _words(cells) for cells in rows):
            return True
        places = range(1 if first_cell else self._later.shape[1]) if len(self._later) else ()
        return any(self._has_later(word, place) for place in places)

    def _has_later(self, word: str, place: int) -> bool:
        if (column := self._later[place]).dtype.kind in "if":
            return word.isdecimal() and bool((column == float(word)).any())
        if isinstance(column.dtype, pd.CategoricalDtype) and all(
            row.cells[place].isalnum() for row in self.body if row.cells[place:]
        ):
            return bool((column == word).any())
        if place not in self._listed:
            self._listed[place] = _words(distinct_cells(column.to_frame())[1])
        return word in self._listed[place]

    @cached_property
    def _later(self) -> pd.DataFrame:
        if not next(self.rows(len(self.top)), None):
            return pd.DataFrame()
        return self.frame(self._likely_start).iloc[len(self.top) - self._likely_start :]

    @cached_property
    def _likely_start(self) -> int:
        for start, row in enumerate(self.top[:10], 1):
            if names_edges(row.cells) or names_nodes(row.cells):
                return start
        return next(i for i, row in enumerate(self.top) if filled_width(row.cells) == self.width)

    @cached_property
    def _body_line(self) -> int:
        """The first line that cannot be the header."""
        start = self._likely_start
        if start and (names_edges(above := self.top[start - 1].cells) or names_nodes(above)):
            return self.top[start - 1].line + 1
        for row in self.top[start : start + 3]:
            rest = row.cells[1:]
            measured = any(map(is_number, rest)) and not counts_up(rest)
            if measured or any(
                own and self._has(own, row.line + 1, False) for own in row.cells[:3]
            ):
                return row.line
        return self.top[start].line + 1


def _words(cells: list[str]) -> set[str]:
    lists = (_LIST_MARKS.split(cell) for cell in cells if not cell.isalnum())
    return {*cells, *(item.strip() for own in lists for item in own)}


class NamedSheet(Sheet):
    """What a library has read. Its first row holds the names of its columns."""

    unit = "row"

    def __init__(self, name: str, table: Any, columns: Sequence[str] | None = None) -> None:
        super().__init__(name)
        frame = pd.DataFrame(table, columns=columns and list(columns))
        check_size(name, values=frame.size)
        self._titles, self.lines = [*map(str, frame.columns)], len(frame) + 1
        self._frames[1] = frame = frame.set_axis(range(frame.shape[1]), axis=1)
        for place in frame.columns[[dtype.kind == "O" for dtype in frame.dtypes]]:
            has_lists = any(isinstance(value, list | tuple | np.ndarray) for value in frame[place])
            frame[place] = (
                frame[place].astype(object).map(partial(_cell, has_lists), na_action="ignore")
            )

    def rows(self, start: int = 0) -> Iterator[Row]:
        yield from [Row(0, self._titles)][start:]
        for first in range(max(start - 1, 0), self.lines - 1, SAMPLE_ROWS):
            codes, words = distinct_cells(self._frames[1].iloc[first : first + SAMPLE_ROWS])
            for line, own in enumerate(codes.tolist(), first + 1):
                yield Row(line, [words[code] for code in own])

    _likely_start = _body_line = 1


def _cell(as_list: bool, value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    if as_list:
        items = value if isinstance(value, list | tuple) else [value]
        value = json.dumps(items, ensure_ascii=False, default=str)
    return unicodedata.normalize("NFC", " ".join(str(value).splitlines()))
