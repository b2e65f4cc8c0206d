"""Planetoid's `ind.NAME.*` files (Yang, Cohen and Salakhutdinov 2016)."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from bench.datamodules.assemble import assemble, indicator
from bench.datamodules.edges import Edges
from bench.datamodules.formats.checks import as_flags, as_matrix
from bench.datamodules.formats.pickles import load_planetoid_pickle
from bench.datamodules.graph import Graph
from bench.datamodules.limits import check_size
from bench.datamodules.tables.delimited import TextSheet
from bench.datamodules.tables.sheet import Sheet, clean
from bench.errors import BenchError

VALIDATION_NODES = 500


def read_planetoid(folder: Path, name: str) -> Graph:
    """`y` is the training block of `ally`, the next 500 validate, and `test.index` places `ty`.

    A node in neither `ally` nor `ty` has no label and zero features.
    """
    stem = folder / f"ind.{name}"
    y, allx, ally, tx, ty = (
        sp.csr_array(as_matrix(load_planetoid_pickle(Path(f"{stem}.{part}")), f"{stem}.{part}"))
        for part in ("y", "allx", "ally", "tx", "ty")
    )
    train, others = y.shape[0], ally.shape[0]
    test = _test_nodes(TextSheet.open(Path(f"{stem}.test.index")), others)
    agreements = {
        "allx and ally differ in rows": allx.shape[0] == others,
        "tx, ty and test.index differ in rows": tx.shape[0] == ty.shape[0] == len(test),
        "allx and tx differ in columns": allx.shape[1] == tx.shape[1],
        "ally and ty differ in columns": ally.shape[1] == ty.shape[1],
        "y has more rows than ally": train <= others,
    }
    for fault, holds in agreements.items():
        if not holds:
            raise BenchError(f"{stem}.*: {fault}. Are all files from the same dataset?")
    ends = _edges(load_planetoid_pickle(Path(f"{stem}.graph")), f"{stem}.graph")
    known = np.r_[np.arange(others), test]
    nodes = int(max(known.max(initial=0), ends.max(initial=0))) + 1
    check_size(f"{stem}.*", nodes=nodes)
    place = indicator(known, np.arange(len(known)), (nodes, len(known)))
    val = np.arange(train, min(train + VALIDATION_NODES, others))
    graph = assemble(
        name,
        Edges(*ends),
        place @ sp.vstack([allx, tx]),
        place @ sp.vstack([as_flags(ally, f"{stem}.ally"), as_flags(ty, f"{stem}.ty")]),
        splits=[(np.arange(train), val, test)],
        cleaning={"nodes without features (given zeros)": nodes - len(known)},
    )
    files = {
        "edges": "graph",
        "labels": "ally and .ty",
        "features": "allx and .tx",
        "split": "y and .test.index",
    }
    return replace(graph, reading=[f"{role}: ind.{name}.{own}" for role, own in files.items()])


def _test_nodes(sheet: Sheet, others: int) -> np.ndarray:
    nodes: dict[int, int] = {}
    for line, cells in sheet.rows():
        cell = clean(" ".join(cells))
        if not cell.isdecimal() or len(cell) > 18:
            raise sheet.fault(line, f"{cell[:60]!r} is not a node's index.")
        if int(cell) < others or int(cell) in nodes:
            raise sheet.fault(line, f"node {cell} is listed twice, or is also a row of allx.")
        nodes[int(cell)] = line
    return np.array(list(nodes), np.int64)


def _edges(neighbours: Any, where: str) -> np.ndarray:
    try:
        pairs = np.array([(node, other) for node, row in neighbours.items() for other in row])
        sound = pairs.size == 0 or (pairs.dtype.kind in "iu" and pairs.min() >= 0)
    except (AttributeError, TypeError, ValueError):
        sound = False
    if not sound:
        raise BenchError(f"{where} is not a dictionary from a node's index to its neighbours'.")
    return pairs.astype(np.int64).reshape(-1, 2).T
