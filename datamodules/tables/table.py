"""The rows under a header, read block by block into arrays."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from bench.datamodules.ids import canonical_ids
from bench.datamodules.tables.delimiter import SPACES
from bench.datamodules.tables.names import names_nodes
from bench.datamodules.tables.numbers import NumberReader
from bench.datamodules.tables.sheet import Row, Sheet, clean, filled_width
from bench.datamodules.tables.words import WordCollector, Words
from bench.errors import BenchError

Block = tuple[np.ndarray, np.ndarray]  # line numbers, and cells as rows × columns


class RaggedRow(BenchError):
    """A row has more or fewer cells than its table."""


@dataclass(frozen=True, eq=False)
class Cells:
    """The chosen columns of every row of a file."""

    name: str
    lines: np.ndarray
    ids: Words
    text: Words
    numbers: np.ndarray

    def fault(self, row: int, cause: str) -> BenchError:
        return BenchError(f"{self.name}, line {self.lines[row]}: {cause}")

    def node(self, row: int, column: int = 0) -> str:
        return self.ids.words[self.ids.codes[row, column]]


@dataclass(frozen=True, eq=False)
class Table:
    """A sheet whose header is known.

    Attributes:
        sample: the first rows of data.
        ragged: whether rows may have fewer than `width` cells.
    """

    sheet: Sheet
    header: Row | None
    sample: list[Row]
    width: int
    ragged: bool = False

    @classmethod
    def below(cls, sheet: Sheet, header: Row | None, sample: list[Row], width: int) -> "Table":
        if not sample:
            raise BenchError(f"{sheet.name} has a header and no rows.")
        if header is None:
            return cls(sheet, None, sample, width)
        named = filled_width(header.cells)
        firsts = [row.cells[0] for row in sample]
        one_longer = {filled_width(row.cells) for row in sample} == {named + 1}
        if one_longer and len(header.cells) == named and len(set(firsts)) == len(firsts):
            numbered = firsts == [str(number + 1) for number in range(len(firsts))]
            if numbered or not names_nodes(header.cells):  # R gives its row names no header
                return cls(sheet, Row(header.line, ["", *header.cells]), sample, width)
        if width > named and len(header.cells) >= width:
            named = width  # columns without a name
        return cls(sheet, header, sample, named)

    def column(self, place: int) -> list[str]:
        """One column of the sample."""
        return [row.cells[place] if place < len(row.cells) else "" for row in self.sample]

    def title(self, place: int) -> str:
        """A column's name in the header; empty if it has none."""
        return self.header.cells[place] if self.header and place < len(self.header.cells) else ""

    def read(
        self,
        ids: Sequence[int],
        text: Sequence[int] = (),
        numbers: Sequence[int] = (),
        decimal: str | None = None,
    ) -> Cells:
        """Every row's cells in the columns given: node ids, other text, and numbers."""
        reader = NumberReader(decimal, self.sheet.delimiter)
        id_words, text_words = WordCollector(), WordCollector()
        lines, values = [], []
        for numbered, cells in self._blocks():
            id_words.add(cells[:, list(ids)].ravel().tolist())
            text_words.add(cells[:, list(text)].ravel().tolist())
            flat = cells[:, list(numbers)].ravel().tolist()
            values.append(reader.read(flat, partial(self._number_fault, numbered, numbers)))
            lines.append(numbered)
        reader.finish()
        rows = sum(map(len, lines))
        if not rows:
            raise BenchError(f"{self.sheet.name} has no rows.")
        nodes, others = id_words.finish((rows, len(ids))), text_words.finish((rows, len(text)))
        result = Cells(
            self.sheet.name,
            np.concatenate(lines),
            nodes.respelled(canonical_ids([clean(word) for word in nodes.words])),
            others.respelled([clean(word) for word in others.words]),
            np.concatenate(values).reshape(rows, len(numbers)),
        )
        if "" in result.ids.words:
            raise result.fault(
                result.ids.first_row(result.ids.words.index("")), "an id is missing."
            )
        for words in (result.ids, result.text):
            for code in (code for code, word in enumerate(words.words) if "\n" in word):
                cause = "a quoted cell runs on into the next line. Is a quote missing?"
                raise result.fault(words.first_row(code), cause)
        return result

    def _number_fault(
        self, lines: np.ndarray, columns: Sequence[int], index: int, cause: str
    ) -> BenchError:
        row, place = divmod(index, len(columns))
        title = self.title(columns[place])
        column = repr(title) if title else columns[place] + 1
        remedy = "" if "dataset.yaml" in cause else " Put a number there, or leave the column out."
        return self.sheet.fault(lines[row], f"in column {column}, {cause}{remedy}")

    def _blocks(self) -> Iterator[Block]:
        line = self.sample[0].line
        start = self.sheet.offset_of(line)
        if self.sheet.text.find('"', start) >= 0:  # a quoted cell may span two blocks
            yield from self._row_by_row(self.sheet.rows(self.sheet.lines(start), line))
            return
        for block in self.sheet.blocks(start):
            lines = block.count("\n")
            if (cells := self._split_at_once(block, lines)) is not None:
                yield np.arange(line, line + lines, dtype=np.int32), cells
            else:
                yield from self._row_by_row(self.sheet.rows(iter(block.split("\n")), line))
            line += lines

    def _split_at_once(self, block: str, lines: int) -> np.ndarray | None:
        """The cells of a block in which every line is a plain row; None for any other block."""
        mark = self.sheet.delimiter
        if re.search(rf"\n[\s#%/{re.escape(mark)}]", f"\n{block}"):
            return None
        if self.header and max(self.header.cells, key=len) in block:
            return None
        # Each line's end becomes a cell, and all of those must fall into one column.
        marked = block.replace("\n", f"{mark}\0{mark}")
        cells = marked.split() if mark == SPACES else marked.split(mark)[:-1]
        stride = self.width + 1
        if len(cells) != lines * stride or cells[self.width :: stride].count("\0") != lines:
            return None
        return np.array(cells, dtype=object).reshape(lines, stride)

    def _row_by_row(self, rows: Iterator[Row]) -> Iterator[Block]:
        rows = filter(None, map(self._fitted, rows))
        while batch := list(islice(rows, max(100_000 // self.width, 1))):
            lines, cells = zip(*batch, strict=True)
            yield np.array(lines, np.int32), np.array(cells, dtype=object)

    def _fitted(self, row: Row) -> Row | None:
        """The row with exactly `width` cells; None for a comment or a repeat of the header."""
        cells, width = row.cells, self.width
        if self.header and cells[0].strip() == self.header.cells[0]:
            repeated = [clean(cell) for cell in cells] == self.header.cells
            if repeated and not all(cell.isdigit() for cell in self.header.cells):
                return None
        if len(cells) == width:
            return row
        if filled_width(cells) <= width and (self.ragged or len(cells) > width):
            return Row(row.line, (cells + [""] * width)[:width])
        if cells[0].lstrip().startswith(("#", "%", "//")):
            return None
        found = max(filled_width(cells), min(len(cells), width))
        model = "the header has" if self.header else "most rows have"
        cause = f"a ragged row: it has {found} cell{'s' * (found > 1)} where {model} {width}."
        raise RaggedRow(*self.sheet.fault(row.line, cause).args)
