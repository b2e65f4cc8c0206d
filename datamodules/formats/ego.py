"""SNAP ego networks: `N.edges`, `N.circles` and `N.feat` (McAuley and Leskovec 2012)."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.datamodules.assemble import assemble, indicator
from bench.datamodules.edges import Edges
from bench.datamodules.graph import Graph
from bench.datamodules.ids import Index, canonical_ids
from bench.datamodules.tables.header import find_table
from bench.datamodules.tables.sheet import Sheet, clean
from bench.errors import BenchError


def read_ego(name: str, edges: Sheet, circles: Sheet, feat: Sheet | None) -> Graph:
    """The nodes are those in at least one circle, and the circles are their labels."""
    table = find_table(edges, [feat] if feat else [], edges=True)
    if table.width != 2:
        raise edges.fault(table.sample[0].line, "expected two ids.")
    friends = table.ids(0, 1)
    people, values = None, np.empty((0, 0))
    if feat:
        table = find_table(feat, [edges])
        people, values = table.ids(0), table.numbers(range(1, table.width), gaps=False)
    members = _circles(circles, {*friends.words, *(people.words if people else ())})
    labels, nodes = Index(members), Index(node for circle in members.values() for node in circle)
    places = [nodes.places(members[circle]) for circle in labels.names]
    circle_of = np.repeat(np.arange(len(labels)), [len(circle) for circle in places])

    pairs = nodes.places(friends.words)[friends.codes]
    inside = (pairs >= 0).all(axis=1)
    if not inside.any():
        raise BenchError(f"No line of {edges.name} joins two members of {circles.name}.")
    cleaning = {"edge lines of nodes in no circle dropped": int((~inside).sum())}
    features = None
    if people:
        rows = people.distinct_rows("features", values)
        place = nodes.places(people.words)
        if (place < 0).all() or not values.size:
            raise table.fault(0, f"expected an id of {circles.name}, then its features.")
        features = np.zeros((len(nodes), values.shape[1]), np.float32)
        features[place[place >= 0]] = values[rows[place >= 0]]
        cleaning["nodes in no circle dropped"] = int((place < 0).sum())
        cleaning["nodes without features (given zeros)"] = len(nodes) - int((place >= 0).sum())
    graph = assemble(
        name,
        Edges(*pairs[inside].T),
        features,
        indicator(np.concatenate(places), circle_of, (len(nodes), len(labels))),
        label_names=labels.names,
        node_ids=nodes.names,
        cleaning=cleaning,
    )
    files = {"edges": edges, "labels": circles, "features": feat}
    reading = [f"{role}: {Path(own.name).name}" for role, own in files.items() if own]
    return replace(graph, reading=reading)


def _circles(sheet: Sheet, known: set[str]) -> dict[str, list[str]]:
    """Each line is a circle's name, then its members."""
    members: dict[str, list[str]] = {}
    for line, cells in sheet.rows():
        circle, *rest = map(clean, cells)
        ids = canonical_ids([cell for cell in rest if cell])
        if ids and known.isdisjoint(ids) and not all(map(str.isdigit, ids)):
            raise sheet.fault(line, "expected a circle's name, then the ids of its members.")
        if ids:
            members.setdefault(circle, []).extend(ids)
    if not members:
        raise BenchError(f"{sheet.name} has no circle with a member, so no node is labelled.")
    return members
