"""JSON: a graph as nodes and links, a value for each node, a split, or rows."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from bench.datamodules.formats.networks import network_parts
from bench.datamodules.formats.part import Part, edge_part, table_part
from bench.datamodules.tables.names import hint, split_part
from bench.datamodules.tables.sheet import Row, Sheet


def read_json(path: Path, text: str) -> list[Part]:
    value = json.loads(text)
    if isinstance(value, list):
        return [_rows(path, value)]
    value = value.get("elements", value)  # Cytoscape's
    if "nodes" in value and value.keys() & {"links", "edges"}:
        return _node_link(path, value)
    if isinstance(value.get("communities"), list):
        return [_rows(path, value["communities"], "labels", layout="communities")]
    if all(map(split_part, value)):
        rows = [(node, split_part(part)) for part, nodes in value.items() for node in nodes]
        return [table_part(path, rows, ["node", "split"], role="split")]
    return [_by_node(path, value)]


def _rows(path: Path, rows: list[Any], role: str | None = None, **settings: str) -> Part:
    if not any(isinstance(row, list) for row in rows):
        return table_part(path, rows, None if isinstance(rows[0], dict) else ["value"])
    sheet = Sheet(str(path), [Row(line, [*map(str, row)]) for line, row in enumerate(rows, 1)])
    return Part(path, sheet, role, settings={"header": False, **settings})


def _node_link(path: Path, graph: dict[str, Any]) -> list[Part]:
    nodes, links = (
        [own["data"] if isinstance(own.get("data"), dict) else own for own in items]
        for items in (graph["nodes"], graph.get("links") or graph["edges"])
    )
    ids = [own.get("id", own.get("name", place)) for place, own in enumerate(nodes)]
    ends = {link[end] for link in links for end in ("source", "target")}
    # networkx 1 and D3 3 wrote an end as a place in the list of nodes.
    by_place = not set(map(str, ends)) <= set(map(str, ids)) and ends <= set(range(len(ids)))
    node = ids.__getitem__ if by_place else str
    edges = [(node(link["source"]), node(link["target"]), link) for link in links]
    directed = graph.get("directed") is True
    return network_parts(path, list(zip(ids, nodes, strict=True)), edges, directed)


def _by_node(path: Path, by_node: dict[str, Any]) -> Part:
    values = list(by_node.values())
    kinds = set(map(type, values))
    if kinds == {dict}:
        return table_part(path, [{"node": node} | own for node, own in by_node.items()])
    if kinds == {int} and sorted(values) == list(range(len(values))):  # GraphSAGE's id_map
        return table_part(path, sorted(by_node, key=by_node.__getitem__), ["node"], role="order")
    if kinds == {list} and hint(path.name) == "edges":
        return edge_part(path, [(node, other) for node in by_node for other in by_node[node]])
    if kinds == {list} and len(set(map(len, values))) == 1 and len(values[0]) > 2:
        matrix = np.array(values)
        if matrix.dtype.kind == "f" or np.isin(matrix, (0, 1)).all():
            return Part(path, matrix, ids=list(by_node))
    return table_part(path, list(by_node.items()), ["node", "value"])
