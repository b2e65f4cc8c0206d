"""Planetoid's `ind.NAME.*` files (Yang, Cohen and Salakhutdinov 2016)."""

from pathlib import Path

import numpy as np
import scipy.sparse as sp

from bench.datamodules.assemble import assemble, indicator
from bench.datamodules.edges import Edges
from bench.datamodules.formats.pickles import load_planetoid_pickle
from bench.datamodules.graph import Graph

VALIDATION_NODES = 500


def read_planetoid(folder: Path, name: str) -> Graph:
    y, allx, ally, tx, ty, neighbours = (
        load_planetoid_pickle(folder / f"ind.{name}.{part}")
        for part in ("y", "allx", "ally", "tx", "ty", "graph")
    )
    test = np.array((folder / f"ind.{name}.test.index").read_text().split(), np.int64)
    sources = np.repeat(list(neighbours), [len(row) for row in neighbours.values()])
    targets = np.concatenate([np.array(row, np.int64) for row in neighbours.values()])
    known = np.r_[np.arange(len(ally)), test]
    nodes = int(max(known.max(), sources.max(), targets.max())) + 1
    place = indicator(known, np.arange(len(known)), (nodes, len(known)))
    val = np.arange(len(y), min(len(y) + VALIDATION_NODES, len(ally)))
    return assemble(
        name,
        Edges(sources, targets),
        place @ sp.vstack([allx, tx]),
        place @ np.vstack([ally, ty]),
        splits=[(np.arange(len(y)), val, test)],
    )
