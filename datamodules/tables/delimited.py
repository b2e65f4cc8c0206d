"""Delimited text. Its first lines tell the delimiter and the columns' kinds; pandas reads it."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.datamodules.edges import starts_of_runs
from bench.datamodules.limits import LIMITS, check_size
from bench.datamodules.tables.names import names_edges, names_nodes
from bench.datamodules.tables.sheet import SAMPLE_ROWS, Row, Sheet, clean
from bench.datamodules.tables.text import decode, read_bytes

csv.field_size_limit(2**31 - 1)  # a cell may hold a long vector
SPACES = " "  # any run of spaces and tabs
WIDE = 30  # in a table with more columns, numbers are taken for numbers
LONGEST_BYTES = 64
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)  # odd, so no two keys meet; digits alone hash badly
_BY_PRIORITY = ("\t", ";", ",", "|", SPACES)
# "#python" may be a node, so only a mark that stands alone or is doubled begins a comment.
_COMMENT = re.compile(r"\n[^\S\n]*(?:(?:#|%|//)(?![^\s])|##+|%%+|```)(.*)")
_NETWORKX = re.compile(r"\n+[^\s,;]+ [^\s,;]+ \{('.*)?\}\n")
_WHOLE_NUMBER = re.compile(r"[0-9]{1,15}")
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
        text = _COMMENT.sub("\n", text) if any(mark in text for mark in "#%/`") else text
        if _NETWORKX.match(text):  # an edge's attributes are one cell
            text = re.sub(r"\{.*\}", lambda own: '"' + own[0].replace('"', "'") + '"', text)
            delimiter = delimiter or SPACES
        first = (line[0] for line in re.finditer(r"[^\n]+", text) if line[0].strip())
        self.delimiter = delimiter or _detect([own[:5000] for own in islice(first, SAMPLE_ROWS)])
        blank = rf"\t \xa0{re.escape(self.delimiter)}"
        text = re.sub(rf'\n(?=[{blank}"])(?:[{blank}]|"")+(?=\n)', "\n", text)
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
            # Later rows may not fit what the first ones suggest.
            for spare in 0, 24, LONGEST_BYTES:
                kinds = {
                    p: self._kind(own, p, len(columns), spare) for p, own in enumerate(columns)
                }
                with suppress(ValueError, OverflowError):
                    return self._parsed(self.top[start].line, kinds)
        return super()._read(start)

    def _kind(self, cells: Sequence[str], place: int, width: int, spare: int) -> Any:
        """Numbers are read faster than text, and bytes spare a Python object for each cell."""
        are_plain = place > 1 and any(cells) and all(map(_PLAIN_NUMBER.fullmatch, cells))
        has_points = any("." in cell for cell in cells)
        is_measured = width > WIDE or (has_points and len({*cells}) > SAMPLE_ROWS / 2)
        is_measured &= spare < LONGEST_BYTES and not self._points_may_group
        if are_plain and is_measured:
            return float
        if not spare and all(map(_WHOLE_NUMBER.fullmatch, cells)) and self._keeps_whole_numbers:
            return np.int64
        size = 8 * (1 + max(len(cell.encode()) for cell in cells) // 8) + spare
        return f"S{size}" if size <= LONGEST_BYTES and width <= WIDE else object

    @cached_property
    def _points_may_group(self) -> bool:
        return self.delimiter == ";" and bool(re.search(rb"\.\d", self.content))

    @cached_property
    def _keeps_whole_numbers(self) -> bool:
        """Whether nothing like 007 or +7 would be lost by reading it as a number."""
        return b"+" not in self.content and not re.search(rb"0(?<![\w.:/-]0)\d", self.content)

    def as_written(self, start: int, frame: pd.DataFrame) -> pd.DataFrame:
        if not (floats := [place for place, kind in frame.dtypes.items() if kind == "float64"]):
            return frame
        places = [*self.frame(start)]
        again = self._csv(self.top[start].line, names=places, usecols=floats, dtype=object)
        return frame.drop(columns=floats).join(again)[frame.columns]

    def _csv(self, line: int, **options: Any) -> pd.DataFrame:
        file = io.BytesIO(self.content)
        for _ in range(line):
            file.readline()
        with warnings.catch_warnings(action="ignore"):
            return pd.read_csv(
                file,
                sep=r"\s+" if self.delimiter == SPACES else self.delimiter,
                index_col=False,
                skipinitialspace=True,
                keep_default_na=False,
                **options,
            )

    def _parsed(self, line: int, kinds: dict[int, Any]) -> pd.DataFrame:
        frame = self._csv(
            line,
            names=list(kinds),
            # Told to read whole numbers, pandas would get at 1e2 and 12.0 by way of floats.
            dtype={place: kind for place, kind in kinds.items() if kind is not np.int64},
            na_values={p: ["", "NaN", "nan", "NA"] for p in kinds if kinds[p] is float},
        )
        for place in (place for place, kind in kinds.items() if kind is np.int64):
            if frame[place].dtype != np.int64:
                raise ValueError("a cell is no whole number")
            frame[place] = frame[place].astype(
                np.int32 if frame[place].abs().max() < 2**31 else np.int64
            )
        if texts := [place for place, kind in kinds.items() if isinstance(kind, str)]:
            codes, words = _factorized(
                [np.ascontiguousarray(frame.pop(p), kinds[p]) for p in texts]
            )
            for place, own in zip(texts, np.split(codes, len(texts)), strict=True):
                frame[place] = pd.Categorical.from_codes(own, dtype=words, validate=False)
        return frame[list(kinds)]


def _factorized(columns: list[np.ndarray]) -> tuple[np.ndarray, pd.CategoricalDtype]:
    """Of bytes, which pandas groups eight at a time."""
    if any(own.view(np.uint8)[own.itemsize - 1 :: own.itemsize].any() for own in columns):
        raise ValueError("a cell was cut short")
    cells = np.concatenate(columns)
    columns.clear()  # to spare memory
    eights = cells.view(np.uint64).reshape(len(cells), -1).T
    keys = {i: own * _SCRAMBLE for i, own in enumerate(eights) if not i or own.any()}
    if len(keys) == 1:
        codes = pd.factorize(keys.pop(0))[0]
    else:
        codes = pd.DataFrame(keys, copy=False).groupby([*keys], sort=False).ngroup().to_numpy()
    codes = codes.astype(np.int32)
    rows = np.flatnonzero(starts_of_runs(np.maximum.accumulate(codes)))  # each code's first
    words = [cell.decode() for cell in cells[rows].tolist()]
    return codes, pd.CategoricalDtype(pd.Index(words, object))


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
