"""A sheet whose header is known, and its columns as text, ids or numbers."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from bench.datamodules.ids import canonical_ids
from bench.datamodules.tables.names import names_nodes
from bench.datamodules.tables.sheet import (
    SAMPLE_ROWS,
    NamedSheet,
    Row,
    Sheet,
    clean,
    distinct_cells,
    filled_width,
)
from bench.datamodules.tables.values import MISSING, are_dates, as_days, as_numbers
from bench.errors import BenchError

log = logging.getLogger(__name__)

BY_ORDER = -1  # the place of the ids, in a table that has none


class Absent(BenchError):
    """A table has no rows, or lacks a column that was asked for."""


class RaggedRow(BenchError):
    """A row has more or fewer cells than its table."""


@dataclass(frozen=True, eq=False)
class Cells:
    """Some columns of a table as text. A cell is `words[codes[row, column]]`."""

    table: "Table"
    codes: np.ndarray
    words: list[str]

    def at(self, row: int, column: int = 0) -> str:
        return self.words[self.codes[row, column]]

    @property
    def in_order(self) -> list[str]:
        """The words by where they first stand."""
        return [self.words[code] for code in pd.unique(self.codes.ravel())]

    def row_of(self, word: str) -> int:
        return int(np.argmax((self.codes == self.words.index(word)).any(axis=1)))

    def fault(self, word: str, cause: str) -> BenchError:
        """On the first line that has this word."""
        return self.table.fault(self.row_of(word), cause)

    def respelled(self, words: list[str]) -> "Cells":
        """With these in place of its words; those that have become equal share a code."""
        if words == self.words:
            return self
        codes, distinct = pd.factorize(np.array(words, object))
        return Cells(self.table, codes.astype(np.int32)[self.codes], distinct.tolist())

    def within(self, groups: "Cells") -> "Cells":
        """Each cell as group/cell."""
        size = len(self.words)
        codes, pairs = pd.factorize((groups.codes.astype(np.int64) * size + self.codes).ravel())
        words = [f"{groups.words[p // size]}/{self.words[p % size]}" for p in pairs.tolist()]
        return Cells(self.table, codes.astype(np.int32).reshape(self.codes.shape), words)

    def distinct_rows(self, what: str, *values: np.ndarray) -> np.ndarray:
        """The first row of each id. A later row for it must hold the same `values`."""
        _, first, node = np.unique(self.codes[:, 0], return_index=True, return_inverse=True)
        repeats = np.flatnonzero(first[node] != np.arange(len(node)))
        for matrix in values:
            differs = (matrix[repeats] != matrix[first[node[repeats]]]).any(axis=1)
            for row in repeats[differs][:1]:
                raise self.table.fault(
                    row,
                    f"a conflicting duplicate: node {self.at(row)!r} has other {what} on "
                    f"{self.table.place(first[node[row]])}. Keep one row a node, its id first.",
                )
        return first


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of a sheet from `start` on.

    Attributes:
        ragged: whether rows may have fewer than `width` cells.
        row_ids: for a table without ids, the node of each row.
        guesses: how the header was found, which is told when the nodes are first read.
        graph: the column that says which graph a row is about, and has no other role.
        qualifies: whether ids are read as graph/id.
        kind: the kind of its nodes in a graph of two kinds, whose ids are read as kind/id.
    """

    sheet: Sheet
    header: Row | None
    start: int
    width: int
    ragged: bool = False
    row_ids: list[str] | None = None
    guesses: list[str] = field(default_factory=list)
    graph: int | None = None
    qualifies: bool = False
    kind: str = ""

    @classmethod
    def below(cls, sheet: Sheet, header: Row | None, start: int, width: int) -> "Table":
        if not (sample := sheet.top[start:]):
            raise Absent(f"{sheet.name} has a header and no rows.")
        if header is None or isinstance(sheet, NamedSheet):
            return cls(sheet, header, start, width)
        named = filled_width(header.cells)
        firsts = [row.cells[0] for row in sample]
        one_longer = {filled_width(row.cells) for row in sample} == {named + 1}
        if one_longer and len(header.cells) == named and len(set(firsts)) == len(firsts):
            numbered = firsts == [str(number + 1) for number in range(len(firsts))]
            if numbered or not names_nodes(header.cells):  # R gives its row names no header
                return cls(sheet, Row(header.line, ["", *header.cells]), start, width)
        if width > named and len(header.cells) >= width:
            named = width  # columns without a name
        return cls(sheet, header, start, named)

    @property
    def name(self) -> str:
        return self.sheet.name

    @property
    def sample(self) -> list[Row]:
        return self.sheet.top[self.start :]

    def column(self, place: int) -> list[str]:
        """One column of the sample."""
        return [row.cells[place] if place < len(row.cells) else "" for row in self.sample]

    def examples(self, place: int) -> list[str]:
        """One column of the sample or, if that is all gaps, the first of its later values."""
        cells = self.column(place)
        if any(cell.lower() not in MISSING for cell in cells):
            return cells
        words = distinct_cells(self._unchecked.iloc[:, place : place + 1])[1]
        return [*map(clean, words[:SAMPLE_ROWS])]

    @cached_property
    def _unchecked(self) -> pd.DataFrame:
        return self.sheet.frame(self.start)

    def nodes(self, place: int) -> list[str]:
        """A column of ids in the sample, distinct between graphs."""
        if self.graph is None:
            return self.column(place)
        return [*map("/".join, zip(self.column(self.graph), self.column(place), strict=True))]

    def title(self, place: int) -> str:
        """A column's name in the header; empty if it has none."""
        return self.header.cells[place] if self.header and place < len(self.header.cells) else ""

    def called(self, *places: int, most: int = 8) -> str:
        """Columns as a message names them."""
        names = [repr(self.title(p)) if self.title(p) else str(p + 1) for p in places]
        listed = (
            ", ".join(names)
            if len(names) <= most
            else f"{names[0]} to {names[-1]} ({len(names):,})"
        )
        return f"column{'s' if len(names) > 1 else ''} {listed}"

    def place(self, row: int) -> str:
        """Where a row of the frame is in the file, which takes a scan."""
        found = next(self.sheet.rows(self.start + int(self.frame.index[row])))
        return f"{self.sheet.unit} {found.line}"

    def fault(self, row: int, cause: str) -> BenchError:
        return BenchError(f"{self.name}, {self.place(row)}: {cause}")

    def top_fault(self, cause: str) -> BenchError:
        if isinstance(self.sheet, NamedSheet):
            return BenchError(f"{self.name}: {cause}")
        return self.sheet.fault((self.header or self.sample[0]).line, cause)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The sheet's rows are scanned only if a cell hints at a ragged row or another header."""
        frame, last = self._unchecked, self.width - 1
        if isinstance(self.sheet, NamedSheet):
            return frame
        if frame.shape[1] < self.width:
            frame = frame.reindex(columns=range(self.width), fill_value="")
        longest = max(range(self.width), key=lambda place: len(self.title(place)))
        own, *surplus = (_holds(column, "") for _, column in frame.iloc[:, last:].items())
        is_repeated = self.header and _holds(frame[longest], self.title(longest)).any()
        if own.any() or not np.all(surplus) or is_repeated:
            is_data = [self._is_data(row) for row in self.sheet.rows(self.start)]
            if len(is_data) != len(frame):
                raise self.top_fault("its quotes do not pair up. Save it again as CSV.")
            frame = frame.loc[is_data]
        if frame.empty:
            raise BenchError(f"{self.name} has no rows.")
        return frame

    def _is_data(self, row: Row) -> bool:
        """Not a comment, nor a repeat of the header."""
        cells, width = row.cells, self.width
        if self.header and cells[0].strip() == self.header.cells[0]:
            repeated = [clean(cell) for cell in cells] == self.header.cells
            if repeated and not all(cell.isdigit() for cell in self.header.cells):
                return False
        if filled_width(cells) <= width and (self.ragged or len(cells) >= width):
            return True
        if cells[0].lstrip().startswith(("#", "%", "//")):
            return False
        found = max(filled_width(cells), min(len(cells), width))
        plural = "s" if found > 1 else ""
        model = "the header has" if self.header else "most rows have"
        cause = f"a ragged row: it has {found} cell{plural} where {model} {width}."
        raise RaggedRow(*self.sheet.fault(row.line, cause).args)

    def text(self, places: Sequence[int]) -> Cells:
        codes, words = distinct_cells(self.sheet.as_written(self.start, self.frame[list(places)]))
        cells = Cells(self, codes, words)
        if "".join(words).isalnum():
            return cells
        cells = cells.respelled([*map(clean, words)])
        for word in (word for word in cells.words if "\n" in word):
            raise cells.fault(word, "a quoted cell runs on into the next line. Is a quote missing?")
        return cells

    def ids(self, *places: int) -> Cells:
        while self.guesses:
            log.info("%s: %s.", self.name, self.guesses.pop(0))
        if self.row_ids is None:
            cells = self.text(places)
        elif len(self.row_ids) == len(self.frame):
            cells = Cells(self, np.arange(len(self.frame), dtype=np.int32)[:, None], self.row_ids)
        else:
            raise BenchError(
                f"{self.name} has no ids and {len(self.frame):,} rows, for {len(self.row_ids):,} "
                "nodes. Give each node a row."
            )
        cells = cells.respelled(canonical_ids(cells.words))
        if "" in cells.words:
            raise cells.fault(
                "", f"{'the graph' if places == (self.graph,) else 'an id'} is missing."
            )
        if self.kind:
            return replace(cells, words=[f"{self.kind}/{word}" for word in cells.words])
        return cells.within(self.graphs()) if self.qualifies else cells

    def graphs(self) -> Cells:
        assert self.graph is not None
        return replace(self, row_ids=None, qualifies=False, kind="").ids(self.graph)

    def numbers(
        self,
        places: Sequence[int],
        decimal: str | None = None,
        day_first: bool | None = None,
        gaps: bool = True,
    ) -> np.ndarray:
        """float32, with NaN for a gap. A date is a number of days."""
        values = np.empty((len(self.frame), len(places)), np.float32)
        kinds, are_read = self.frame.dtypes.tolist(), decimal != "," or not self.sheet.delimiter
        texts = [p for p in places if not (are_read and kinds[p].kind in "biuf")]
        dates = [place for place in texts if are_dates(self.examples(place))]
        plain = [place for place in texts if place not in dates]
        cells = self.text(plain)
        whole = ["0"] if len(texts) < len(places) else []  # those that pandas has read
        fault = partial(self._bad_cell, cells, plain)
        numbers = as_numbers(cells.words + whole, decimal, self.sheet.delimiter, fault)
        columns = dict(zip(plain, cells.codes.T, strict=True))
        for index, place in enumerate(places):
            if place in columns:
                column = numbers[columns[place]]
            elif place in dates:
                own = self.text([place])
                column = as_days(own.words, day_first, partial(self._bad_cell, own, [place]))[
                    own.codes[:, 0]
                ]
            else:
                column = self.frame[place].to_numpy(float, na_value=np.nan)
            for row in np.flatnonzero(np.abs(column) > np.finfo(np.float32).max)[:1]:
                word = self.text([place]).at(row)
                raise self.fault(row, f"in {self.called(place)}, {word!r} is too large.")
            for row in () if gaps else np.flatnonzero(np.isnan(column))[:1]:
                raise self.fault(row, f"in {self.called(place)}, the value is missing.")
            values[:, index] = column
        return values

    def _bad_cell(self, cells: Cells, places: list[int], word: str, cause: str) -> BenchError:
        place = places[int(np.argmax(cells.codes[cells.row_of(word)] == cells.words.index(word)))]
        remedy = "" if "dataset.yaml" in cause else " Correct it, or leave the column out."
        return cells.fault(word, f"in {self.called(place)}, {cause}{remedy}")


def _holds(column: pd.Series, word: str) -> np.ndarray:
    if column.dtype.kind in "if":
        return column.isna().to_numpy() & (not word)
    return column.isin([word, f"{word} "]).to_numpy()


def table_of(name: str, columns: dict[str, Sequence[object] | np.ndarray]) -> Table:
    sheet = NamedSheet(name, columns)
    return Table.below(sheet, sheet.top[0], 1, len(columns))
