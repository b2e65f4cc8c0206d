"""Rows that repeat a node."""

import numpy as np

from bench.datamodules.tables.table import Cells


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
