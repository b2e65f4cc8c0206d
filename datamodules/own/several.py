"""A `graph` column, which says of each row which of several graphs it is about."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bench.datamodules.assemble import indicator
from bench.datamodules.ids import Index
from bench.datamodules.own.columns import find_column
from bench.datamodules.own.contents import Contents
from bench.datamodules.own.nodes import TOTALS, Nodes
from bench.datamodules.own.roles import Rows
from bench.datamodules.own.split import Listed, split_parts
from bench.datamodules.tables.names import key
from bench.datamodules.tables.table import Cells
from bench.errors import BenchError


class NoGraphId(BenchError):
    """The column has another job, or there is just one graph, so nothing needs saying."""


class Placed(NamedTuple):
    """A table's nodes, and the graph of each of its rows."""

    nodes: Cells
    graphs: Cells

    @property
    def graphs_an_id(self) -> np.ndarray:
        ids, graphs = np.broadcast_arrays(self.nodes.codes, self.graphs.codes)
        shape = len(self.nodes.words), len(self.graphs.words)
        return np.diff(indicator(ids.ravel(), graphs.ravel(), shape).indptr)


def with_ids_apart(
    edges: Cells, found: dict[str, list[Rows]]
) -> tuple[Cells, dict[str, list[Rows]], list[Placed]]:
    """With ids as graph/id if they repeat, and then the tables that place nodes in graphs."""
    used = (rows for own in found.values() for rows in own)
    tables = [*{own.nodes.table.name: own for rows in used if (own := _placed(rows))}.values()]
    repeating = [own for own in tables if own.graphs_an_id.max() > 1]
    if edges.table.graph is None:
        for own in repeating:
            node = own.nodes.words[own.graphs_an_id.argmax()]
            raise BenchError(
                f"{own.nodes.table.name} has node {node!r} in "
                f"several graphs, so {edges.table.name} needs a graph column too. Add it, or give "
                "each node an id of its own."
            )
        return edges, found, tables
    tables.append(Placed(edges, edges.table.graphs()))
    # A few ids that edges use in two graphs are stray edges, and not other nodes.
    if repeating or (tables[-1].graphs_an_id > 1).mean() > 0.5:
        found = {role: [*map(_qualified, own)] for role, own in found.items()}
        tables = [Placed(nodes.within(graphs), graphs) for nodes, graphs in tables]
    return tables[-1].nodes, found, tables


def _placed(rows: Rows) -> Placed | None:
    table = rows.table
    if not table or table.graph is None or rows.lists_graphs:
        return None
    categories = [find_column(table, column) for column in getattr(rows.file, "categories", ())]
    if table.graph in (*rows.places, *categories):
        raise NoGraphId(f"dataset.yaml gives {table.called(table.graph)} two roles. Keep one.")
    return Placed(table.ids(rows.node), table.graphs())


def _qualified(rows: Rows) -> Rows:
    if not rows.table or rows.table.graph is None or rows.ids:
        raise BenchError(
            f"{rows.part} needs columns for the graph and the node, as ids repeat between graphs."
        )
    return replace(rows, table=replace(rows.table, qualifies=not rows.lists_graphs))


def graph_of_nodes(
    edges: Cells, tables: list[Placed], nodes: Nodes
) -> tuple[np.ndarray, list[str]]:
    """Each node's graph, and the graphs' names. A node that no table places follows its edges."""
    if not tables:
        return np.zeros(len(nodes.ids), np.int64), []
    from scipy.sparse.csgraph import connected_components

    graphs = Index(word for own in tables for word in own.graphs.words)
    place_of = {name: place for place, name in enumerate(nodes.ids)}
    size = len(place_of)
    graph_of = np.full(size + 1, -1)  # the last is for ids that are no nodes

    def fault(cells: Cells, row: int, node: int, other: int) -> BenchError:
        one, other_name = graphs.names[graph_of[node]], graphs.names[other]
        cause = f"node {nodes.ids[node]!r} is in graph {one!r} and in graph {other_name!r}."
        if cells.codes.shape[1] == 1:
            return cells.table.fault(row, f"{cause} Keep one.")
        return cells.table.fault(row, f"by this edge, {cause} No edge may join two graphs.")

    def place(cells: Cells, members: np.ndarray, own: np.ndarray) -> None:
        members, own = np.broadcast_arrays(members, own)
        is_new = graph_of[members] < 0
        graph_of[members[is_new][::-1]] = own[is_new][::-1]  # the first mention counts
        for row, column in np.argwhere((graph_of[members] != own) & (members < size))[:1]:
            raise fault(cells, row, members[row, column], own[row, column])

    for cells, own in tables:
        if key(word := own.at(-1)) in TOTALS and own.row_of(word) == len(own.codes) - 1:
            raise own.fault(word, f"{word!r} looks like a total, not a graph. Remove the row.")
        members = np.array([place_of.get(word, size) for word in cells.words])
        place(cells, members[cells.codes], graphs.places(own.words)[own.codes])
    graph_of, ends = graph_of[:-1], nodes.of(edges)
    while True:
        one, other = graph_of[ends.T]
        for row in np.flatnonzero((one != other) & (one >= 0) & (other >= 0))[:1]:
            raise fault(edges, row, ends[row, 0], other[row])
        if graph_of.min() >= 0:
            return graph_of, graphs.names
        links = indicator(ends[:, 0], ends[:, 1], (size, size))
        count, pieces = connected_components(links, directed=False)
        of_piece = np.full(count, -1)
        np.maximum.at(of_piece, pieces, graph_of)
        of_piece[of_piece < 0] = len(graphs)  # what is joined to none of them is one more graph
        graph_of = np.where(graph_of < 0, of_piece[pieces], graph_of)


def check_is_meant(
    contents: Contents, features: list[Rows], tables: list[Placed], graphs: list[str]
) -> None:
    """Refuse a column that could name graphs, but that only dataset.yaml can make do so."""
    if (named := contents.manifest.graph) and not (tables or contents.trained):
        raise BenchError(
            f"{contents.folder}: dataset.yaml has `graph: {named}`, but no table that is read has "
            "that column in its header."
        )
    if named or contents.trained or not tables:
        return
    if len(graphs) == 1:
        raise NoGraphId
    for rows in features if len(tables) == 1 else ():
        is_called_so = rows.part.hint == "features" or contents.is_given("features", rows.part)
        table = rows.table
        if table and table.graph is not None and is_called_so and not rows.file.columns:
            raise BenchError(
                f"only {rows.part} has it, so it is a feature. To make it name graphs, write "
                f"`graph: {table.title(table.graph)}` in dataset.yaml."
            )


def graphs_split(split: list[Listed], graph_of: np.ndarray, names: list[str]) -> list[np.ndarray]:
    """The nodes of train, val and test, from a table with a row for each graph."""
    graphs = Index(names)
    for word in (word for word in split[0].ids.words if word not in graphs.names):
        raise split[0].ids.fault(word, f"no node is in the graph {word!r}. Remove the row.")
    parts = split_parts(split, lambda ids: graphs.places(ids.words)[ids.codes])
    return [np.flatnonzero(np.isin(graph_of, part)) for part in parts]
