"""Which character separates the cells of a file."""

import csv
import re
from collections.abc import Sequence

from bench.datamodules.tables.names import names_edges, names_nodes

SPACES = " "  # any run of spaces and tabs
_BY_PRIORITY = ("\t", ";", ",", "|", SPACES)
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
# What shows that a first cell was cut in the wrong place. "Smith, Ann" and "12,0" are sound.
_MISCUT = re.compile(r"[\t;]|,(?! |0+$)")


def split_line(line: str, delimiter: str) -> list[str]:
    if '"' not in line:
        return line.split() if delimiter == SPACES else line.split(delimiter)
    if delimiter == SPACES:
        return [quoted.replace('""', '"') or plain for quoted, plain in _WORD.findall(line)]
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return [line]


def detect_delimiter(lines: Sequence[str]) -> str:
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
    return mark


def _divides(line: str, mark: str) -> bool:
    cells = split_line(line, mark)
    if len(cells) < 2:
        return False
    first = cells[0].strip()
    if mark != SPACES and re.match(r'\s*"[^"]*"\s+"', line.replace(mark, "\0")):
        return False  # quoted cells with spaces between them
    if line.lstrip().startswith(f'"{cells[0]}"'):
        return True
    return not (first.endswith((",", ";")) if mark == "\t" else _MISCUT.search(first))


def _is_header(line: str, mark: str) -> bool:
    cells = split_line(line, mark)
    return _divides(line, mark) and (names_edges(cells) or names_nodes(cells))


def _has_spaced_decimal_commas(line: str) -> bool:
    cells = line.split()
    return len(cells) > 2 and all(_DECIMAL_COMMA.fullmatch(cell) for cell in cells if "," in cell)
