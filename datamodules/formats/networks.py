"""Files that hold nodes with attributes, and edges: GraphML, GEXF, GML and adjacency lists."""

import io
import re
from pathlib import Path
from typing import Any

from bench.datamodules.formats.part import Part, edge_part, table_part
from bench.errors import BenchError


def network_parts(
    path: Path, nodes: list[tuple[Any, dict[str, Any]]], edges: list[Any], directed: bool
) -> list[Part]:
    """Attributes that are themselves mappings say how a node is drawn."""
    rows = [
        {"id": node} | {k: v for k, v in own.items() if k != "id" and not isinstance(v, dict)}
        for node, own in nodes
    ]
    table = table_part(path, rows, role="nodes", key="nodes", settings={"node": 1})
    return [edge_part(path, edges, directed), table]


def _parts(path: Path, graph: Any) -> list[Part]:
    defaults = graph.graph.get("node_default", {})
    nodes = [(node, defaults | own) for node, own in graph.nodes(data=True)]
    return network_parts(path, nodes, list(graph.edges(data=True)), graph.is_directed())


def read_xml(path: Path, text: str) -> list[Part]:
    import networkx as nx

    if "<!ENTITY" in text:
        raise BenchError(f"{path} defines XML entities, which can fill the memory. Remove them.")
    read = nx.read_gexf if "<gexf" in text[:5000] else nx.read_graphml
    return _parts(path, read(io.StringIO(text)))


def read_gml(path: Path, text: str) -> list[Part]:
    import networkx as nx

    if not re.search(r"\bmultigraph\s+\d", text):  # networkx refuses a repeated edge otherwise
        text = re.sub(r"(?m)^\s*graph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    graph = nx.parse_gml(text, label="id")
    names = {node: str(name) for node, name in nx.get_node_attributes(graph, "label").items()}
    if len(set(names.values())) == len(graph):  # networkx writes a node's place as its id
        graph = nx.relabel_nodes(graph, names)
        for own in graph.nodes.values():
            del own["label"]
    return _parts(path, graph)


def read_adjacency_lists(path: Path, text: str) -> list[Part]:
    import networkx as nx

    return _parts(path, nx.parse_adjlist(filter(str.strip, text.splitlines())))
