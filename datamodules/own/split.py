"""The split file: a node, then train, val or test."""

import numpy as np

from bench.datamodules.own.columns import find_column, named_column, node_columns, top_fault
from bench.datamodules.own.manifest import ColumnsFile
from bench.datamodules.tables import names
from bench.datamodules.tables.table import Cells, Table

_PARTS = ("train", "val", "test")
_NONE, _UNKNOWN = -1, -2
_SPELLINGS = {
    **dict.fromkeys(("train", "training"), 0),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev"), 1),
    **dict.fromkeys(("test", "testing"), 2),
    **dict.fromkeys(("", "none", "unused", "unlabelled", "unlabeled", "na", "nan"), _NONE),
}


def read_split(table: Table, file: ColumnsFile, known: set[str]) -> Cells:
    node, columns = node_columns(table, file.node, known)
    if file.columns:
        columns = [find_column(table, column) for column in file.columns]
    elif len(columns) > 1 and (column := named_column(table, columns, names.SPLIT)) is not None:
        columns = [column]
    if len(columns) != 1:
        raise top_fault(table, "expected two columns: a node's id, and train, val or test.")
    return table.read([node], columns)


def split_parts(cells: Cells, places: np.ndarray) -> list[np.ndarray]:
    """The nodes of train, val and test, where `places` is each row's node or -1."""
    meanings = np.array([_SPELLINGS.get(word.lower(), _UNKNOWN) for word in cells.text.words])
    part = meanings[cells.text.codes[:, 0]]
    for row in np.flatnonzero(part == _UNKNOWN)[:1]:
        word = cells.text.words[cells.text.codes[row, 0]]
        raise cells.fault(row, f"{word[:60]!r} is not train, val or test.")
    rows = np.flatnonzero(part != _NONE)
    _, first, node = np.unique(cells.ids.codes[rows, 0], return_index=True, return_inverse=True)
    earlier = rows[first[node]]
    for place in np.flatnonzero(part[rows] != part[earlier])[:1]:
        row, other = rows[place], earlier[place]
        raise cells.fault(
            row,
            f"the split overlaps: node {cells.node(row)!r} is in {_PARTS[part[row]]} here and in "
            f"{_PARTS[part[other]]} on line {cells.lines[other]}. Keep one.",
        )
    return [places[(part == index) & (places >= 0)] for index in range(len(_PARTS))]
