"""Rows that repeat a node, or nearly repeat a label's name."""

import logging
import unicodedata
from collections.abc import Iterable

import numpy as np

from bench.datamodules.tables.table import Cells

log = logging.getLogger(__name__)


def distinct_rows(cells: Cells, what: str, *values: np.ndarray) -> np.ndarray:
    """The first row of each node. A later row for it must hold the same `values`."""
    _, first, node = np.unique(cells.ids.codes[:, 0], return_index=True, return_inverse=True)
    repeats = np.flatnonzero(first[node] != np.arange(len(node)))
    for matrix in values:
        differs = (matrix[repeats] != matrix[first[node[repeats]]]).any(axis=1)
        for row in repeats[differs][:1]:
            raise cells.fault(
                row,
                f"a conflicting duplicate: node {cells.node(row)!r} has other {what} on line "
                f"{cells.lines[first[node[row]]]}. Keep one row a node, with its id first.",
            )
    return first


def warn_of_similar_labels(cells: Cells, labels: Iterable[str]) -> None:
    """Names that differ only in case or a final point stay apart, but may be a slip."""
    seen: dict[str, str] = {}
    for label in labels:
        other = seen.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if other != label:
            log.warning(
                "%s: took %r and %r as two labels. If they are one, spell them alike.",
                *(cells.name, other, label),
            )
