"""LINQS `NAME.content` and `NAME.cites` files (Sen et al. 2008)."""

from pathlib import Path

import numpy as np

from bench.datamodules.assemble import assemble, indicator
from bench.datamodules.edges import Edges
from bench.datamodules.graph import Graph
from bench.datamodules.ids import in_natural_order


def read_linqs(content: Path, cites: Path) -> Graph:
    rows = {row[0]: row[1:] for row in map(str.split, content.read_text().splitlines())}
    ids = in_natural_order(rows)
    index = {name: place for place, name in enumerate(ids)}
    names = in_natural_order(row[-1] for row in rows.values())
    cited, citing = np.array([index[name] for name in cites.read_text().split()]).reshape(-1, 2).T
    classes = [names.index(rows[name][-1]) for name in ids]
    return assemble(
        content.stem,
        Edges(citing, cited, directed=True),
        np.array([rows[name][:-1] for name in ids], np.float32),
        indicator(np.arange(len(ids)), classes, (len(ids), len(names))),
        label_names=names,
        node_ids=ids,
    )
