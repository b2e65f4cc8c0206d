"""Where a table begins, and whether its first row names the columns."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

from bench.datamodules.tables.names import LABEL, LABEL_LIST, SPLIT, key, names_edges, names_nodes
from bench.datamodules.tables.sheet import NamedSheet, Row, Sheet, filled_width
from bench.datamodules.tables.table import Absent, Table
from bench.datamodules.tables.values import MISSING, counts_up, is_number, may_be_number

TITLE_ROWS = 30
_BLANK = ("", "-")
_UNIT = re.compile(
    r"(?i)[\[(].*[\])]|[-%$€£]|°.?|([kcmµun]?[mgsl]|h|min|days|years|usd|eur|k?hz|k?pa|1)[23²³]?(/.+)?"
)
_FRACTION = re.compile(r"-?\d*[.,]0*[1-9]\d*")


def find_table(
    sheet: Sheet,
    others: Sequence[Sheet] = (),
    *,
    edges: bool = False,
    header: bool | None = None,
    named: Sequence[str] = (),
) -> Table:
    """The table in `sheet`.

    Args:
        others: the graph's other files, edges first. A cell that they mention is a node.
        edges: whether the table lists edges rather than nodes.
        header: whether there is a header, if known.
        named: column names that the header is known to hold.
    """
    if isinstance(sheet, NamedSheet):
        return Table.below(sheet, sheet.top[0], 1, len(sheet.top[0].cells))
    rows = sheet.top[_begins_with_its_size(sheet) :]
    if not rows:
        raise Absent(f"{sheet.name} is empty.")
    evidence = _Evidence(sheet, others, edges)

    def names_columns(cells: list[str]) -> bool:
        if named:
            return {name.casefold() for name in named} <= {cell.casefold() for cell in cells}
        return names_edges(cells) if edges else names_nodes(cells)

    title: Row | None = None
    if header is not False:
        title = _named_header(rows, names_columns, evidence)
    if title:
        start = rows.index(title) + 1
    else:
        start = next((i for i, row in enumerate(rows[:TITLE_ROWS]) if evidence.is_data(row)), 0)
        title, start = _unnamed_header(rows, start, evidence, True if named else header)
        if title is None and header is not False:
            above = sheet.comments.get(rows[start].line - 1, [])  # as NumPy and SNAP write it
            if len(above) == evidence.width and names_columns(above):
                title = Row(rows[start].line - 1, above)
    if title and title in rows:
        upper = rows[start - 2] if start > 1 else None
        if upper and _has_units_below(upper, title, names_columns, evidence):
            title = upper
        elif rows[start:]:
            needs_first = names_columns(title.cells) and not names_columns(title.cells[1:])
            start += evidence.are_units(rows[start], needs_first)
    if skipped := [row.line for row in rows[:start] if row is not title]:
        evidence.guesses.append(f"skipped a title or units above line {skipped[-1] + 1}")
    table = Table.below(sheet, title, start + len(sheet.top) - len(rows), evidence.width)
    return replace(table, guesses=evidence.guesses)


def _begins_with_its_size(sheet: Sheet) -> bool:
    """As Matrix Market does, and word2vec's format for embeddings."""
    first = sheet.top[0].cells if sheet.top else []
    if len(first) == 2 < sheet.width and first[1] == str(sheet.width - 1):
        return first[0] == str(sheet.lines - 1)
    return "".join(sheet.comments.get(1, ())).startswith("MatrixMarket")


class _Evidence:
    """What tells a row of data from a title or header that has no usual name in it."""

    def __init__(self, sheet: Sheet, others: Sequence[Sheet], edges: bool) -> None:
        self.sheet, self.others, self.edges = sheet, others, edges
        self.body, self.width = sheet.body, sheet.width
        self.guesses: list[str] = []

    def fits(self, row: Row) -> bool:
        return filled_width(row.cells) == self.width

    def is_node(self, word: str) -> bool:
        return any(other.mentions(word, first_cell=self.edges) for other in self.others)

    def in_edges(self, word: str) -> bool:
        return not self.edges and any(other.mentions(word) for other in self.others[:1])

    def is_data(self, row: Row) -> bool:
        place = min(filled_width(row.cells) - 1, *(_first_filled(r) for r in self.body))
        first, rest = row.cells[max(place, 0)], [cell for cell in row.cells[place + 1 :] if cell]
        if first.lower() in MISSING and self.fits(row) and self._are_measurements(row):
            return True
        if not first:
            # A header over row numbers, unless it is a row of data that lost its id.
            return self.fits(row) and not counts_up(rest) and self._recurs(row, rest)
        if is_number(first) and self.edges:  # a title may begin with a year
            seconds = (cell for other in self.body for cell in other.cells[place + 1 : place + 2])
            worded = not all(map(is_number, rest[:1])) and all(map(is_number, seconds))
            return not worded or self.is_node(first) or self._recurs(row, [first, *rest[:1]])
        if is_number(first):
            return len(rest) < 3 or not counts_up([first, *rest])
        if (self._names_numbers(row) or self._names_values(row)) and not self.in_edges(first):
            return False
        if self.is_node(first) or (self.edges and any(map(self.is_node, rest[:1]))):
            return True
        below = [other.cells[place] for other in self.body if len(other.cells) > place]
        if all(map(is_number, below)):
            return self._recurs(row, [cell for cell in [first, *rest] if not is_number(cell)])
        if re.search(r"\d", first) and _pattern(first) in {
            _pattern(cell) for cell in below if cell != first
        }:
            return True
        if self.fits(row) and any(map(is_number, rest)):
            return len(rest) < 2 or not counts_up(rest) or rest == ["0", "1"]
        return self._recurs(row, [first, *rest])

    def are_units(self, row: Row, ids_are_first: bool = False) -> bool:
        """Whether a row has no number and no node, and stands out from those below."""
        if any(map(is_number, row.cells)):
            return False
        body = [own.cells for own in self.body if self.fits(own) and own.line > row.line]
        words = {p: cell for p, cell in enumerate(row.cells[: self.width]) if cell not in _BLANK}
        units = [words.pop(p) for p in [*words] if _holds_numbers(body, p)]
        units = [cell for cell in units if cell.lower() not in MISSING]
        lacks_first = row.cells[0] in _BLANK and all(cells[0] not in _BLANK for cells in body)
        are_usual = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in units) > len(units)
        stands_out = are_usual or (lacks_first and (ids_are_first or bool(units)))
        return stands_out and not any(map(self.is_node, words.values()))

    def _are_measurements(self, row: Row) -> bool:
        """Whether the row has fractions, and the first column, which then holds no ids, too."""
        across, down = row.cells[1:], [other.cells[0] for other in self.body]
        return all(any(map(_FRACTION.fullmatch, cells)) for cells in (across, down))

    def _names_numbers(self, row: Row) -> bool:
        """Whether the row has text above every column of numbers, and there is one."""
        body = [other.cells for other in self.body if self.fits(other) and other is not row]
        places = range(min(self.width, 10)) if body and self.fits(row) else ()
        tops = [row.cells[p] for p in places if all(is_number(cells[p]) for cells in body)]
        return bool(tops) and not self.edges and not any(map(is_number, tops))

    def _names_values(self, row: Row) -> bool:
        usual = [cell for cell in row.cells[1:] if key(cell) in LABEL | LABEL_LIST | SPLIT]
        return bool(usual) and not self.edges and not self._recurs(row, usual)

    def _recurs(self, row: Row, cells: list[str]) -> bool:
        words = (word.strip(" '[]") for cell in cells[:3] for word in re.split("[|;,]", cell))
        return any(self.sheet.mentions(word, below=row.line) for word in islice(words, 6))


def _holds_numbers(rows: list[list[str]], place: int) -> bool:
    return 2 * sum(may_be_number(cells[place]) for cells in rows) > len(rows)


def _first_filled(row: Row) -> int:
    return next((place for place, cell in enumerate(row.cells) if cell), 0)


def _pattern(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _named_header(
    rows: list[Row], names_columns: Callable[[list[str]], bool], evidence: _Evidence
) -> Row | None:
    """The last row with usual column names above the first node; a title may hold one too."""
    found = None
    for row in rows[:TITLE_ROWS]:
        first = row.cells[_first_filled(row)]
        if names_columns(row.cells) and not is_number(first):
            both_nodes = evidence.edges and all(map(evidence.is_node, row.cells[:2]))
            if both_nodes or evidence.in_edges(first):
                break
            if found is None or (names_columns(row.cells[:2]) and not evidence.is_data(row)):
                found = row
        elif (
            evidence.fits(row) and is_number(first) and evidence.is_data(row)
        ) or evidence.is_node(first):
            break
    return found


def _has_units_below(
    row: Row, below: Row, names_columns: Callable[[list[str]], bool], evidence: _Evidence
) -> bool:
    """Whether the first of two rows that both look like the header is the header."""
    is_whole = evidence.fits(row) and len({*row.cells[: evidence.width]} - {""}) == evidence.width
    return (
        is_whole
        and below.line == row.line + 1
        and (names_columns(row.cells) if names_columns(below.cells) else evidence.are_units(below))
        and ":" not in row.cells[0][-1:]
    )


def _unnamed_header(
    rows: list[Row], start: int, evidence: _Evidence, header: bool | None
) -> tuple[Row | None, int]:
    """The header, if any, and the index of the first row of data, which seemed to be `start`."""
    above = rows[start - 1] if start else None
    # R leaves out the name of the first column; a list of labels is wider than its header.
    if above and (evidence.fits(above) or filled_width(above.cells) > 1):
        if header is False:
            while start and evidence.fits(rows[start - 1]):
                start -= 1
            return None, start
        sample = rows[start : start + 10]
        unexplained = sum(map(evidence.fits, rows[:start])) > 2 or not all(
            map(evidence.is_data, sample)
        )
        if header is None and evidence.fits(above) and unexplained:
            raise evidence.sheet.fault(
                above.line,
                f"cannot tell whether {above.cells[:4]} is a header or data. Name the columns "
                f"{'source, target' if evidence.edges else 'node, ...'} or set `header` to true "
                "or false in dataset.yaml.",
            )
        one_short = filled_width(above.cells) == evidence.width - 1
        if evidence.fits(above) or (one_short and evidence.sheet.delimiter != " "):
            if header is None:
                evidence.guesses.append(f"took line {above.line} as the header")
            return above, start
    return (rows[start], start + 1) if header else (None, start)
