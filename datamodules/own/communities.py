"""A file of labels in which each line lists the members of one community."""

import re
from collections.abc import Iterable
from itertools import chain, starmap

from bench.datamodules.ids import canonical_ids
from bench.datamodules.own.label_lists import items_of
from bench.datamodules.tables.names import names_nodes
from bench.datamodules.tables.sheet import NamedSheet, Row, Sheet, clean, filled_width
from bench.datamodules.tables.values import counts_up, is_number

_CALLED_SO = re.compile(r"cmty|communit|circle|cluster|complex", re.IGNORECASE)


def _lines(rows: Iterable[Row], known: set[str]) -> list[list[str]]:
    """Without a header. Members may also be a list in one cell."""

    def items(place: int, cell: str) -> list[str]:
        is_whole = cell in known or (place == 0 and not is_number(cell))
        return [cell] if is_whole else items_of(cell.replace(",", ", "), commas=True)

    cells = (filter(None, map(clean, row.cells)) for row in rows)
    lines = [canonical_ids([*chain(*starmap(items, enumerate(own)))]) for own in cells]
    lines = [*filter(None, lines[bool(lines) and known.isdisjoint(lines[0]) :])]
    is_described = known.isdisjoint(cell for line in lines for cell in line[:2])  # as in GMT
    return [line[:1] + line[2:] for line in lines] if is_described else lines


def lists_communities(sheet: Sheet, known: set[str], file_name: str, is_json: bool) -> bool | None:
    """None if a line may as well be a node and its labels, which are numbers too."""
    if not sheet.top or (names_nodes(sheet.top[0].cells[:1]) and not is_json):
        return False
    top = _lines(sheet.top, known)
    later = [cell for line in top for cell in line[1:]]
    if len(later) <= len(top) or sum(cell in known for cell in later) < 0.9 * len(later):
        return False
    lines = _lines(sheet.rows(), known)
    firsts, members = {line[0] for line in lines}, {*chain(*(line[1:] for line in lines))}
    repeats = len(firsts) < len(lines) and len(set(map(len, lines))) > 1
    if len(members) < 5 or (len(firsts & known) >= 0.9 * len(known) and not repeats):
        return False
    if _CALLED_SO.search(file_name):
        return True
    if _has_lists(sheet) and not known.isdisjoint(firsts):  # as a node's labels are written
        return None if is_json and len(members) > len(lines) else False
    if len(members) >= 2 * len(lines):
        return True
    are_many = len(members) > len(lines) or (repeats and len(members) > len(known) / 2)
    return None if are_many else False


def _has_lists(sheet: Sheet) -> bool:
    return all(filled_width(row.cells) <= 2 for row in sheet.top)


def memberships(sheet: Sheet, known: set[str]) -> Sheet:
    """A row for each node and community."""
    lines = _lines(sheet.rows(), known)
    if not _begin_with_names(sheet, lines, known):
        lines = [[str(number), *line] for number, line in enumerate(lines)]
    pairs = [(node, name) for name, *members in lines for node in members]
    return NamedSheet(sheet.name, pairs, ["node", "community"])


def _begin_with_names(sheet: Sheet, lines: list[list[str]], known: set[str]) -> bool:
    firsts = [line[0] for line in lines]
    if known.isdisjoint(firsts) or (_has_lists(sheet) and max(map(len, lines)) > 2):
        return True
    if not (counts_up(firsts) or counts_up(firsts, 1)):
        return False
    if len(lines) > 7 or len(lines) < len(sheet.top):  # the latter, below a header
        return True
    # Sorted members may also begin with 0, 1 and 2, but then no lower number follows.
    return any({*line[1:]} & {*firsts[: n + 1]} for n, line in enumerate(lines))
