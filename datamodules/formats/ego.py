"""SNAP ego networks: `N.edges`, `N.circles` and `N.feat` (McAuley and Leskovec 2012)."""

import numpy as np

from bench.datamodules.assemble import assemble, indicator
from bench.datamodules.edges import Edges
from bench.datamodules.graph import Graph
from bench.datamodules.ids import in_natural_order


def read_ego(name: str, edges: bytes, circles: bytes, feat: bytes) -> Graph:
    members = {row[0]: row[1:] for row in map(str.split, circles.decode().splitlines())}
    flags = {row[0]: row[1:] for row in map(str.split, feat.decode().splitlines())}
    names = in_natural_order(members)
    ids = in_natural_order(node for row in members.values() for node in row)
    index = {node: place for place, node in enumerate(ids)}
    pairs = np.array([index.get(node, -1) for node in edges.decode().split()]).reshape(-1, 2)
    pairs = pairs[(pairs >= 0).all(axis=1)]
    rows, columns = np.array([(index[n], j) for j, c in enumerate(names) for n in members[c]]).T
    return assemble(
        name,
        Edges(*pairs.T),
        np.array([flags[node] for node in ids], np.float32),
        indicator(rows, columns, (len(ids), len(names))),
        label_names=names,
        node_ids=ids,
    )
