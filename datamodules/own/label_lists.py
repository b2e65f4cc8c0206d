"""Whether a cell holds one label or a list of them, and what separates a list."""

import logging
import re

from bench.datamodules.tables import names
from bench.datamodules.tables.sheet import clean
from bench.datamodules.tables.table import Cells
from bench.datamodules.tables.values import MISSING, is_number, may_be_number

log = logging.getLogger(__name__)

_SEPARATORS = ("|", ";", ",")
_MARKS = {"none": None, "space": " "}
_BRACKETED = re.compile(r"\[(.*)\]|\{(.*)\}|\((.*)\)")
_REMEDY = "Set the labels' `separator` in dataset.yaml, to none if a cell is one label."


def split_lists(
    cells: Cells, separator: str | None, *, several_rows: bool, title: str
) -> list[list[str]]:
    """The labels in each of `cells.words`.

    Args:
        several_rows: whether some node has rows with different cells.
        title: the column's name, which may speak for lists (`labels`) or against (`label`).
    """
    words = cells.words
    if separator is None:
        named = [word for word in words if word.lower() not in MISSING]
        if sum(bool(_BRACKETED.fullmatch(word)) for word in named) > len(named) / 2:
            return [[] if word.lower() in MISSING else _unbracketed(word) for word in words]
        separator = _detect(cells, several_rows, title)
    if separator not in (None, "none"):
        log.info("%s: cells are lists of labels, divided at %r.", cells.table.name, separator)
    return [_pieces(word, _MARKS.get(str(separator), separator)) for word in words]


def lists_numbers(words: list[str], separator: str | None, title: str) -> bool:
    """Whether some cells are lists of numbers. `3,12` may be one, or have a decimal comma."""
    if separator:
        return any(len(_pieces(word, _MARKS.get(separator, separator))) > 1 for word in words)
    if any(len(own) > 1 and all(map(is_number, own)) for own in map(items_of, words)):
        return True
    if not (lists := [word.split(",") for word in words if "," in word]):
        return False
    # A list does not name a label twice, or pad only some. Its last labels stand first elsewhere.
    firsts = {word.partition(",")[0] for word in words}
    is_odd = any(re.fullmatch(r"(\d+),\1|[1-9]\d*,0\d+", word) for word in words)
    recur = sum(own[1] in firsts for own in lists) > len(lists) / 2
    return names.key(title) in names.LABEL_LIST or (recur and not is_odd)


def items_of(cell: str, commas: bool = False) -> list[str]:
    """A cell as a list, whatever divides it. Unless told, a comma divides only numbers."""
    if _BRACKETED.fullmatch(cell) or may_be_number(cell):
        return _unbracketed(cell)
    pieces = re.split(r"[\s,;|]+", cell)
    if all(map(is_number, pieces)):
        return pieces
    return [*filter(None, map(str.strip, re.split("[|;,]" if commas else "[|;]", cell)))]


def _pieces(word: str, separator: str | None) -> list[str]:
    return [piece for piece in map(clean, word.split(separator) if separator else [word]) if piece]


def _unbracketed(cell: str) -> list[str]:
    """The items of a list as Python, JSON or NumPy print it. Any other cell is one item."""
    if not _BRACKETED.fullmatch(cell):
        return [cell]
    inner = cell[1:-1]
    if re.fullmatch(r"\[[^][]*\]", inner):  # a matrix of one row
        return _unbracketed(inner)
    if quoted := re.findall(r"""'([^']*)'|"([^"]*)\"""", inner):
        return [(single or double).strip() for single, double in quoted if single or double]
    numbers = re.fullmatch(r"[-+\d.e\s]*", inner)
    return [piece.rstrip(".") for piece in inner.split()] if numbers else _pieces(inner, ",")


def _detect(cells: Cells, several_rows: bool, title: str) -> str | None:
    """The separator that explains the cells with the fewest labels."""
    words = {word for word in cells.words if word.lower() not in MISSING}
    if all(re.fullmatch(r"\d+,0+", word) for word in words):
        return None  # whole numbers with a decimal comma
    labels = {
        mark: {piece for word in words for piece in _pieces(word, mark)}
        for mark in (*_SEPARATORS, " ")
        if any(mark in word for word in words)
    }
    marks = [mark for mark in _SEPARATORS if mark in labels]
    mark = min(marks, key=lambda mark: len(labels[mark])) if marks else " "
    if mark not in labels:
        return None
    lists = [word for word in cells.words if mark in word]
    stand_alone = [word for word in lists if not words.isdisjoint(_pieces(word, mark))]

    plural, singular = (names.key(title) in keys for keys in (names.LABEL_LIST, names.LABEL))

    if mark == " ":
        fewer = len(labels[mark]) < len(words)
        if all(map(str.isdigit, labels[mark])) or (plural and fewer and not several_rows):
            return mark
        if fewer and stand_alone and not several_rows:
            cause = f"{stand_alone[0]!r} may be one label or several. {_REMEDY}"
            raise cells.fault(stand_alone[0], cause)
        return None
    if several_rows:
        for word in stand_alone[:1]:
            raise cells.fault(
                word,
                f"{word!r} looks like a list of labels, but some nodes have several rows, which "
                f"would be conflicting duplicates. Keep one row a node. Or: {_REMEDY}",
            )
        return None
    may_be_a_name = (mark == "|" and singular) or (mark == "," and ", " in lists[0] and not plural)
    if may_be_a_name and not stand_alone and len(labels[mark]) > len(words):
        log.warning("%s", cells.fault(lists[0], f"took {lists[0]!r} as one label. {_REMEDY}"))
        return None
    for word in cells.words:
        for other in marks:
            for piece in _pieces(word, mark):
                if other in piece and labels[mark].issuperset(_pieces(piece, other)):
                    cause = f"{word!r} is divided by {other!r}, other lists by {mark!r}. {_REMEDY}"
                    raise cells.fault(word, cause)
    return mark
