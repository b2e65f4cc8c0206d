"""A file as numbered rows of cells, before anything is known about a header."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bench.datamodules.limits import check_size
from bench.datamodules.tables.delimiter import SPACES, detect_delimiter, split_line
from bench.datamodules.tables.names import names_edges, names_nodes
from bench.datamodules.tables.numbers import counts_up, is_number
from bench.datamodules.tables.text import decode, read_bytes
from bench.datamodules.tables.workbook import workbook_text
from bench.errors import BenchError

# "#python" may be a node, so only a mark that stands alone or is doubled begins a comment.
COMMENT = re.compile(r"\s*(?:(?:#|%|//)(?:\s|$)|##+|%%+)")
BLOCK = 1 << 20  # characters handled at a time
SAMPLE_ROWS = 200
_QUOTED = re.compile(r"""="(.*)"|'([^']*)'|"([^"]*)"|“(.*)”""")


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


class Sheet:
    def __init__(self, name: str, text: str, delimiter: str | None = None) -> None:
        if hint := re.match(r'"?sep=([^\n"])"?\n', text):  # Excel's own note of the delimiter
            delimiter, text = delimiter or hint[1], text[hint.end() - 1 :]
        self.name, self.text = name, text
        if delimiter is None:
            lines = (line for line in self.lines() if line.strip() and not COMMENT.match(line))
            delimiter = detect_delimiter([line[:5000] for line in islice(lines, SAMPLE_ROWS)])
        self.delimiter = delimiter

    @classmethod
    def open(
        cls,
        path: Path,
        delimiter: str | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        usual_sheet: str = "",
    ) -> "Sheet":
        content = read_bytes(path)
        if content.startswith(b"PK\x03\x04"):
            content = workbook_text(str(path), content, sheet, usual_sheet).encode()
            delimiter, encoding = ",", "utf-8"
        return cls(str(path), decode(str(path), content, encoding), delimiter)

    def fault(self, line: int, cause: str) -> BenchError:
        return BenchError(f"{self.name}, line {line}: {cause}")

    def offset_of(self, line: int) -> int:
        offset = 0
        for _ in range(line - 1):
            offset = self.text.find("\n", offset) + 1 or len(self.text)
        return offset

    def blocks(self, start: int = 0) -> Iterator[str]:
        """The text from offset `start`, in pieces that end with a line."""
        while start < len(self.text):
            end = self.text.find("\n", start + BLOCK) + 1 or len(self.text)
            check_size(self.name, **{"characters in a line": end - start - BLOCK})
            yield self.text[start:end]
            start = end

    def lines(self, start: int = 0) -> Iterator[str]:
        for block in self.blocks(start):
            yield from block.removesuffix("\n").split("\n")

    def rows(self, lines: Iterator[str] | None = None, number: int = 1) -> Iterator[Row]:
        """The rows of `lines`, the first of which is line `number`, less blanks and comments."""
        lines = self.lines() if lines is None else lines
        for line in lines:
            first, number = number, number + 1
            if COMMENT.match(line):
                continue
            if self.delimiter != SPACES and line.count('"') % 2 and self._opens_a_cell(line):
                cells, further = self._spanning_row(first, line, lines)
                number += further
            else:
                cells = split_line(line, self.delimiter)
            if any(map(str.strip, cells)):
                yield Row(first, cells)

    def _opens_a_cell(self, line: str) -> bool:
        return split_line(line + "\n", self.delimiter)[-1].endswith("\n") and (
            f'{self.delimiter}"' in f"{self.delimiter}{line}".replace(" ", "")
        )

    def _spanning_row(self, number: int, line: str, rest: Iterator[str]) -> tuple[list[str], int]:
        """A row with a line break inside quotes, and how many further lines it takes."""
        lines = (f"{part}\n" for parts in ([line], rest) for part in parts)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        try:
            return next(reader), reader.line_num - 1
        except csv.Error:
            raise self.fault(number, "a quote is opened and not closed.") from None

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

    @cached_property
    def _body_line(self) -> int:
        """The first line that cannot be the header."""
        if not self.top:
            return 1
        for row in self.top[:10]:
            if names_edges(row.cells) or names_nodes(row.cells):
                return row.line + 1
        full = [row for row in self.top if filled_width(row.cells) == self.width]
        for row in full[:3]:
            rest = row.cells[1:]
            measured = any(map(is_number, rest)) and not counts_up(rest)
            if measured or any(self._has(cell, row.line + 1, False) for cell in row.cells[:3]):
                return row.line
        return full[0].line + 1

    def mentions(self, word: str, below: int = 0, first_cell: bool = False) -> bool:
        """Whether `word` is a cell, or an item of a list in one, below the header and `below`."""
        return self._has(word, max(self._body_line, below + 1), first_cell)

    def _has(self, word: str, line: int, first_cell: bool) -> bool:
        marks = ",;|\t\"'[]\n" + (" " if self.delimiter == SPACES else self.delimiter)
        start = self.offset_of(line)
        pattern = re.compile(rf"{re.escape(word)}(?=(?:\.0)? *[{re.escape(marks)}])")
        for match in pattern.finditer(self.text, start) if word else ():
            before = "\n" + self.text[max(match.start() - 40, start) : match.start()]
            if first_cell and before.rstrip(' "').endswith("\n"):
                return True
            if not first_cell and (before[-1] in marks or before.rstrip(" ")[-1] in marks):
                return True
        return False
