"""Delimited text. Its first lines tell the delimiter and the columns' kinds; pandas reads it."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.datamodules.limits import LIMITS, check_size
from bench.datamodules.tables.names import names_edges, names_nodes
from bench.datamodules.tables.sheet import SAMPLE_ROWS, Row, Sheet, clean
from bench.datamodules.tables.text import decode, read_bytes

csv.field_size_limit(2**31 - 1)  # a cell may hold a long vector
SPACES = " "  # any run of spaces and tabs
WIDE = 30  # in a table with more columns, numbers are taken for numbers
_BY_PRIORITY = ("\t", ";", ",", "|", SPACES)
# "#python" may be a node, so only a mark that stands alone or is doubled begins a comment.
_COMMENT = re.compile(r"\n[^\S\n]*(?:(?:#|%|//)(?![^\s])|##+|%%+)(.*)")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?|NaN|nan|NA|")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
# What shows that a first cell was cut in the wrong place. "Smith, Ann" and "12,0" are sound.
_MISCUT = re.compile(r"[\t;]|,(?! |0+$)")


class TextSheet(Sheet):
    def __init__(self, name: str, text: str, delimiter: str | None = None) -> None:
        super().__init__(name)
        if hint := re.match(r'"?sep=([^\n"])"?\n', text):  # Excel's own note of the delimiter
            delimiter, text = delimiter or hint[1], text[hint.end() - 1 :]
        for start in range(0, len(text), LIMITS["characters in a line"] // 4 + 1):
            length = text.find("\n", start) - text.rfind("\n", 0, start) - 1
            check_size(name, **{"characters in a line": length})
        text = f"\n{text}"  # a pattern finds a line end far sooner than a line's start
        comments = {
            text.count("\n", 0, own.end()): own[1] for own in _COMMENT.finditer(text, 0, 20_000)
        }
        text = _COMMENT.sub("\n", text) if any(mark in text for mark in "#%/") else text
        first = (line[0] for line in re.finditer(r"[^\n]+", text) if line[0].strip())
        self.delimiter = delimiter or _detect([own[:5000] for own in islice(first, SAMPLE_ROWS)])
        text = re.sub(rf'\n(?:[^\S\n]|{re.escape(self.delimiter)}|"")+(?=\n)', "\n", text)
        self.content, self.lines = text.encode(), text.count("\n") - 1
        for line, comment in comments.items():
            self.comments[line] = [*map(clean, _split(comment, self.delimiter))]

    @classmethod
    def open(cls, path: Path) -> "TextSheet":
        return cls(str(path), decode(str(path), read_bytes(path)))

    def rows(self, start: int = 0) -> Iterator[Row]:
        """Unlike pandas, this tells a short row from an empty cell, and counts lines."""
        return islice(self._scan(), start, None)

    def _scan(self) -> Iterator[Row]:
        # A last, empty line ends up inside a cell only if a quote is still open.
        lines = chain(io.TextIOWrapper(io.BytesIO(self.content), "utf-8"), ["\n"])
        reader, line = _reader(lines, self.delimiter), 0
        for cells in reader:
            if cells and reader.line_num > self.lines + 1:
                raise self.fault(line, "a quote is opened and not closed.")
            if cells:
                yield Row(line, cells)
            line = reader.line_num

    def _read(self, start: int) -> pd.DataFrame:
        sample = [row.cells for row in self.top[start:]]
        columns = list(zip_longest(*sample, fillvalue=""))
        if Counter(map(len, sample))[len(columns)] > len(sample) / 2:
            kinds = {
                place: self._kind(own, place, len(columns)) for place, own in enumerate(columns)
            }
            for guess in kinds, dict.fromkeys(kinds, object):  # later rows may not fit the kinds
                with suppress(ValueError):
                    return self._parsed(self.top[start].line, guess)
        return super()._read(start)

    def _kind(self, cells: Sequence[str], place: int, width: int) -> Any:
        """Whatever may be ids or classes stays text. Bytes spare a Python object for each cell."""
        are_plain = place > 1 and any(cells) and all(map(_PLAIN_NUMBER.fullmatch, cells))
        has_points = any("." in cell for cell in cells)
        is_measured = width > WIDE or (has_points and len({*cells}) > SAMPLE_ROWS / 2)
        if are_plain and is_measured and not (has_points and self.delimiter == ";"):
            return float
        longest = max(len(cell.encode()) for cell in cells)
        return f"S{8 * (2 + longest // 6)}" if longest < 40 and width <= WIDE else object

    def _parsed(self, line: int, kinds: dict[int, Any]) -> pd.DataFrame:
        file = io.BytesIO(self.content)
        for _ in range(line):
            file.readline()
        with warnings.catch_warnings(action="ignore"):
            frame = pd.read_csv(
                file,
                sep=r"\s+" if self.delimiter == SPACES else self.delimiter,
                names=list(kinds),
                index_col=False,
                dtype=kinds,
                skipinitialspace=True,
                keep_default_na=False,
                na_values={p: ["", "NaN", "nan", "NA"] for p in kinds if kinds[p] is float},
            )
        for place in (place for place, kind in kinds.items() if isinstance(kind, str)):
            frame[place] = _as_categories(np.ascontiguousarray(frame[place], kinds[place]))
        return frame


def _as_categories(cells: np.ndarray) -> pd.Categorical:
    """Of bytes, which pandas groups eight at a time."""
    if cells.view(np.uint8)[cells.itemsize - 1 :: cells.itemsize].any():
        raise ValueError("a cell was cut short")
    eights = [own for own in cells.view(np.uint64).reshape(len(cells), -1).T if own.any()]
    keys = pd.DataFrame({i: pd.util.hash_array(own) for i, own in enumerate(eights)}, copy=False)
    codes = (
        keys.groupby([*keys], sort=False).ngroup().to_numpy()
        if eights
        else np.zeros(len(cells), int)
    )
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    words = pd.Index([cell.decode() for cell in cells[firsts].tolist()], object)
    return pd.Categorical.from_codes(codes, words)


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == SPACES:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _split(line: str, delimiter: str) -> list[str]:
    return next(_reader([line], delimiter)) or [""]


def _detect(lines: Sequence[str]) -> str:
    """The delimiter of a file's first lines, which are neither blank nor comments."""
    body = lines[min(10, len(lines) // 2) :]  # below any title
    scores = {mark: sum(_divides(line, mark) for line in body) for mark in _BY_PRIORITY}
    for mark in _BY_PRIORITY:
        if (scores[mark] or mark != SPACES) and any(_is_header(line, mark) for line in lines[:10]):
            spaces_within_cells = mark == SPACES and len(body) in list(scores.values())[:-1]
            if scores[mark] >= len(body) / 2 and not spaces_within_cells:
                return mark
    best = max(scores.values())
    mark = next(mark for mark in _BY_PRIORITY if scores[mark] >= 0.9 * best)
    if mark == "," and all(map(_has_spaced_decimal_commas, body)):
        return SPACES
    if mark == "," and _are_decimals_between_semicolons(body):
        return ";"
    return mark


def _divides(line: str, mark: str) -> bool:
    cells = _split(line, mark)
    if len(cells) < 2:
        return False
    first = cells[0].strip()
    if mark != SPACES and re.match(r'\s*"[^"]*"\s+"', line.replace(mark, "\0")):
        return False  # quoted cells with spaces between them
    if line.lstrip().startswith(f'"{cells[0]}"'):
        return True
    return not (first.endswith((",", ";")) if mark == "\t" else _MISCUT.search(first))


def _is_header(line: str, mark: str) -> bool:
    cells = _split(line, mark)
    return _divides(line, mark) and (names_edges(cells) or names_nodes(cells))


def _are_decimals_between_semicolons(lines: Sequence[str]) -> bool:
    """Unlike a node and its list of labels, `1,3;5`, these have a comma in a later cell too."""
    rows = [line.strip().split(";") for line in lines]
    cells = (cell for row in rows for cell in row if "," in cell)
    is_later = any("," in cell for row in rows for cell in row[1:])
    return is_later and len({*map(len, rows)}) == 1 and all(map(_DECIMAL_COMMA.fullmatch, cells))


def _has_spaced_decimal_commas(line: str) -> bool:
    cells = line.split()
    return len(cells) > 2 and all(_DECIMAL_COMMA.fullmatch(cell) for cell in cells if "," in cell)
