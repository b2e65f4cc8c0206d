"""Which column of a table holds what, and which has the nodes."""

from collections.abc import Container, Sequence

from bench.datamodules.ids import canonical_ids
from bench.datamodules.own.manifest import Column
from bench.datamodules.tables import names
from bench.datamodules.tables.table import Absent, Table
from bench.datamodules.tables.values import MISSING, counts_up, is_number


def find_column(table: Table, column: Column) -> int:
    """The place of a column that dataset.yaml names or numbers."""
    if isinstance(column, int):
        found = [column - 1] if 1 <= column <= table.width else []
    else:
        found = [p for p in range(table.width) if table.title(p).casefold() == column.casefold()]
    if len(found) != 1:
        titles = ", ".join(table.title(p) or str(p + 1) for p in range(min(table.width, 20)))
        fault = table.top_fault(f"dataset.yaml asks for column {column!r}; there are {titles}.")
        raise fault if found else Absent(*fault.args)
    return found[0]


def named_column(table: Table, places: Sequence[int], keys: Container[str]) -> int | None:
    """The one column among `places` that has a usual name."""
    found = [place for place in places if names.end_key(table.title(place)) in keys]
    if "label" not in keys:  # of `label` and `target`, either may be meant
        found = [p for p in found if names.key(table.title(p)) in names.PLAINEST] or found
    if len(found) > 1:
        first, second = (table.title(place) for place in found[:2])
        raise table.top_fault(
            f"cannot choose between the columns {first!r} and {second!r}. Remove one, or "
            "name the columns in dataset.yaml.",
        )
    return found[0] if found else None


def used_columns(table: Table) -> list[int]:
    """All columns but the graph's, and the empty ones to the left of the table."""
    places = [place for place in range(table.width) if place != table.graph]
    while len(places) > 1 and not table.title(places[0]) and not any(table.column(places[0])):
        del places[0]
    return places


def numbers_rows(table: Table, place: int) -> bool:
    """Whether a column is called, or counts, like the row numbers that pandas and R add."""
    cells = table.column(place)
    if table.header and names.is_row_number(table.title(place)):
        return all(map(str.isdigit, cells))
    return len(cells) > 2 and (counts_up(cells) or counts_up(cells, 1))


def whole_numbers(cells: list[str]) -> bool:
    return all(map(str.isdigit, canonical_ids(cells)))


def is_row_index(table: Table, place: int, places: list[int]) -> bool:
    return (
        len(places) > 2 and names.is_row_number(table.title(place)) and numbers_rows(table, place)
    )


def unnumbered(table: Table) -> list[int]:
    """The columns of a table without ids, less any that numbers its rows."""
    places = [place for place in range(table.width) if place != table.graph]
    return [p for p in places if not (table.header and is_row_index(table, p, places))]


def lacks_ids(table: Table, node: int, known: set[str], once: bool) -> bool:
    """Whether the column that was taken for ids holds values, so that rows go by their order.

    `once` is whether a node should have one row.
    """
    cells = canonical_ids(table.column(node))
    distinct, filled = set(cells), [cell for cell in cells if cell.lower() not in MISSING]
    if names.names_ids(table.title(node)) and (table.width > 1 or distinct & known):
        return False
    if table.width == 1:
        return not distinct & known or len(distinct) < 0.9 * len(cells)
    if all(map(is_number, filled)) and not all(cell.isdigit() or cell in known for cell in filled):
        return True
    if once and table.graph is None and len(cells) >= 10 and len(distinct) < 0.9 * len(cells):
        return True
    if len(cells) < 10 or len(distinct) > len(cells) / 2:
        return False
    only_numbers = not table.header and all(map(is_number, table.sample[-1].cells[: table.width]))
    return not distinct & known or distinct <= {"0", "1"} or (table.width > 2 and only_numbers)


def node_columns(table: Table, node: Column | None, known: set[str]) -> tuple[int, list[int]]:
    """The place of the node's id, and of every other column that is not a row number."""
    places = used_columns(table)
    if node is not None:
        place = find_column(table, node)
    elif names.names_nodes([table.title(place) for place in places]):
        place = _named_node_column(table, places, known)
    else:
        place = _unnamed_node_column(table, places, known)

    def is_index(other: int) -> bool:
        title = table.title(other)
        called_so = names.is_row_number(title) or names.key(title) in ("x", "no")  # R's is X
        return other < place and called_so and numbers_rows(table, other)

    return place, [other for other in places if other != place and not is_index(other)]


def _named_node_column(table: Table, places: list[int], known: set[str]) -> int:
    """Of an id, a name and a first column under any name, the one that the edges use."""
    keys = {place: names.key(table.title(place)) for place in places}
    candidates = [place for name in names.NODE for place in places if keys[place] == name]
    if list(keys.values()).count(keys[candidates[0]]) > 1:
        raise table.top_fault(f"two columns are named {table.title(candidates[0])!r}.")
    # `node` settles it: a column of small whole numbers can resemble ids by chance.
    if keys[candidates[0]] in ("node", "nodeid") and _share_known(table, candidates[0], known):
        return candidates[0]
    if not numbers_rows(table, places[0]):
        candidates.append(places[0])
    others = [p for p in places if p not in candidates and names.names_ids(table.title(p))]
    best = max(candidates + others, key=lambda place: _share_known(table, place, known))
    for other in others if len(table.sample) >= 10 else ():
        is_rival = _share_known(table, other, known) == _share_known(table, best, known) > 0.9
        if is_rival and table.column(other) != table.column(best):
            raise table.top_fault(
                f"the edges may use either of the {table.called(best, other)}. Name one as "
                "`node` in dataset.yaml.",
            )
    return best


def _share_known(table: Table, place: int, known: set[str]) -> float:
    """The share of the sample's rows that bring up a node of the edges for the first time."""
    cells = canonical_ids(table.column(place))
    return sum(cell in known for cell in set(cells)) / len(cells)


def _is_class_then_node(table: Table, places: list[int], known: set[str]) -> bool:
    recurs = len(set(table.column(places[0]))) < len(table.sample) / 4
    is_each_once = recurs and _share_known(table, places[1], known) > 0.9
    return is_each_once and 0.9 * len(known) <= len(table.frame) <= 1.1 * len(known)


def _unnamed_node_column(table: Table, places: list[int], known: set[str]) -> int:
    first = places[0]
    if _share_known(table, first, known) < 0.5 and not names.names_ids(table.title(first)):
        for place in places:
            if names.names_ids(table.title(place)) and _share_known(table, place, known) > 0.9:
                return place
    if len(places) > 1 and not _share_known(table, first, known):
        best = max(places[:3], key=lambda place: _share_known(table, place, known))
        if _share_known(table, best, known) and not any(map(is_number, table.column(best))):
            return best
    if len(places) == 2 and _is_class_then_node(table, places, known):
        return places[1]
    if len(places) < 3 or not numbers_rows(table, first):
        return first
    second = table.column(places[1])
    as_first, as_second = (_share_known(table, place, known) for place in places[:2])
    if len(set(second)) <= 3 or as_second <= 0.3:
        return first
    called_id = names.key(table.title(places[1])).endswith("id")
    if not whole_numbers(second) or called_id or as_second > as_first:
        return places[1]
    # Ids repeat only in a table with more rows than there are nodes.
    if as_second < 0.9 and len(table.frame) - 1 < 1.05 * len(known):
        return first
    raise table.top_fault(
        "the first column may be node ids or row numbers. Name the column of ids node, in a "
        "header or as `node` in dataset.yaml.",
    )
