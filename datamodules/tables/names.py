"""The usual names of columns."""

import re
from collections.abc import Sequence

SOURCE = {
    *("source", "src", "from", "u", "head", "start", "origin", "citing", "node1", "nodea", "id1"),
}
TARGET = {
    *("target", "tgt", "trg", "dst", "dest", "destination", "to", "v", "tail", "end", "cited"),
    *("node2", "nodeb", "id2"),
}
WEIGHT = {"weight", "weights", "w", "edgeweight", "strength"}
# In order of preference, for a table that has both an id and a name.
NODE = ("node", "nodeid", "id", "vertex", "vertexid", "nodes", "ids", "nodename", "name")
LABEL = {"label", "class", "category", "group", "tag", "target", "y", "labelname", "labelid"}
LABEL_LIST = {"labels", "classes", "categories", "groups", "tags", "targets", "genres"}
SPLIT = {"split", "set", "subset", "partition", "part", "phase", "fold"}
PLAINEST = {"source", "target", "weight", "split"}  # these win over another usual name

_ROW_NUMBER = re.compile(r"|unnamed\d+|index|idx|level0|row|rowid|rownames")


def key(cell: str) -> str:
    """A column's name without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", cell.casefold())


def end_key(cell: str) -> str:
    """Like `key`, and `FromNodeId` or `source_id` is also just `from` or `source`."""
    return re.sub(r"(?<=.)(node)?(id|idx|name)?$", "", key(cell), count=1)


def is_row_number(cell: str) -> bool:
    """Whether this is what pandas, R or a spreadsheet call the column that numbers the rows."""
    return bool(_ROW_NUMBER.fullmatch(key(cell)))


def names_edges(cells: Sequence[str]) -> bool:
    keys = set(map(end_key, cells))
    return bool(keys & SOURCE and keys & TARGET)


def names_nodes(cells: Sequence[str]) -> bool:
    return any(key(cell) in NODE for cell in cells)
