"""The one assembler: from the tables and matrices of a folder, or of one file, to a graph."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import scipy.sparse as sp
import yaml

from bench.datamodules.assemble import assemble, indicator, of_graphs
from bench.datamodules.edges import Edges
from bench.datamodules.formats.arrays import unread_values
from bench.datamodules.formats.checks import as_matrix, known_rows
from bench.datamodules.formats.part import Part
from bench.datamodules.graph import Graph
from bench.datamodules.limits import check_size
from bench.datamodules.own import several
from bench.datamodules.own.columns import unnumbered
from bench.datamodules.own.contents import Contents
from bench.datamodules.own.edge_list import EdgeList
from bench.datamodules.own.features import Features, read_features
from bench.datamodules.own.labels import Labels, read_labels, with_known_zeros
from bench.datamodules.own.nodes import Nodes
from bench.datamodules.own.roles import Roles, Rows
from bench.datamodules.own.split import Listed, marked, read_splits, split_parts
from bench.datamodules.own.trained import Trained
from bench.datamodules.settings import DataSettings
from bench.datamodules.tables.sheet import Sheet
from bench.datamodules.tables.table import Cells, table_of
from bench.errors import BenchError

log = logging.getLogger(__name__)


def read_contents(name: str, contents: Contents, data: DataSettings) -> Graph:
    """A column that is only called `graph` must fit, or else the folder is read without it."""
    named = contents.manifest.graph
    roles = Roles(contents, bool(named) or "graph" not in contents.manifest.model_fields_set)
    try:
        return _read(name, roles, data)
    except BenchError as fault:
        if named or not roles.graph_column:
            raise
        is_meant = not isinstance(fault, several.NoGraphId)
        try:
            graph = _read(name, Roles(contents, several=False), data)
        except BenchError as other:
            raise (fault if is_meant else other) from None
        if is_meant:
            log.warning(
                "Read %s as one graph, though it has a column %r: %s If it is one graph, write "
                "`graph: none` in dataset.yaml.",
                *(name, roles.graph_column, str(fault).partition("\n")[0]),
            )
        return graph


def _read(name: str, roles: Roles, data: DataSettings) -> Graph:
    contents, manifest = roles.contents, roles.manifest
    task = manifest.task if data.task == "auto" else data.task
    edge_part, edges, found, turns = _find(roles, data.weighted)
    ends, found, placing = several.with_ids_apart(edges.ends, found)
    files, labels, features = {"edges": [ends]}, None, None
    for rows in found["labels"]:
        labels = _read_labels(rows, task, are_only_shown=bool(contents.trained))
        files["labels"] = [labels.nodes]
    for rows in found["features"]:
        features = _read_features(rows, contents)
        files |= {"features": [features.nodes]} if features.matrix.shape[1] else {}
    for rows in found["nodes"]:
        files |= {"nodes": [rows.table.ids(rows.node)]} if rows.table else {}
    members = iter(found["split"])
    listed = [own for turn in turns for own in _read_splits([*islice(members, turn)])]
    lists_graphs = any(rows.lists_graphs for rows in found["split"])
    if listed and not lists_graphs:
        files["split"] = [own.ids for split in listed for own in split]
    nodes = Nodes(files)
    graph_of, graphs = several.graph_of_nodes(ends, placing, nodes)
    several.check_is_meant(contents, found["features"], placing, graphs)
    splits = [
        several.graphs_split(own, graph_of, graphs) if lists_graphs else split_parts(own, nodes.of)
        for own in listed
    ]
    cleaning, known = nodes.counts, np.zeros(len(nodes.ids), bool)
    label_matrix = sp.csr_array((len(nodes.ids), 0), dtype=np.float32)
    if labels:
        label_matrix = _label_matrix(labels, nodes, task == "multiclass", not contents.trained)
        cleaning["duplicate labels dropped"] = labels.by_row.nnz - label_matrix.nnz
        known[nodes.of(labels.nodes)[labels.known]] = True
    matrix = gaps = None
    if features and "features" in files:
        matrix, gaps = _feature_matrix(features, nodes, cleaning)

    # An edge list cannot show whether direction matters, but asking for a direction does.
    stated = "directed" in manifest.model_fields_set
    directed = manifest.directed if stated else edge_part.directed or data.direction != "undirected"
    sources, targets = nodes.of(ends).T
    roles.known.clear()  # to spare memory
    graph = assemble(
        name,
        Edges(sources, targets, edges.weights, directed),
        matrix,
        label_matrix,
        label_names=labels.names if labels else None,
        node_ids=_titles(found["nodes"], files, nodes) or nodes.ids,
        splits=splits,
        cleaning=cleaning,
        all_labelled=known,
    )
    table = ends.table if isinstance(edge_part.content, Sheet) else None
    of_edges = Rows(edge_part, manifest.edges, table, edges.places[0], edges.places[1:])
    reading = [f"edges: {edge_part}, {table.called(*edges.places) if table else 'a matrix'}"]
    reading += [
        f"{r}: {_described(rows, r)}" for r in found if r in (*files, "split") for rows in found[r]
    ]
    reading += [f"features, {note}" for note in (features.notes if features else ())]
    if placing:
        where = ", ".join(dict.fromkeys(own.nodes.table.name for own in placing))
        reading.append(f"graphs: column {roles.graph_column!r} of {where}")
    unread = _unread(contents, found | {"edges": [of_edges]})
    unread += [] if table else unread_values(edge_part.content, str(edge_part), data.weighted)
    return replace(
        of_graphs(graph, graph_of),
        task=graph.task if task == "auto" else task,
        feature_names=features.names if features else None,
        gaps=gaps,
        reading=[line.replace(f"{contents.folder}/", "") for line in reading],
        unread=[line.replace(f"{contents.folder}/", "") for line in unread],
    )


def _find(
    roles: Roles, weighted: bool | str
) -> tuple[Part, EdgeList, dict[str, list[Rows]], list[int]]:
    """The edges, the rows of each other role, and how many of those make each split."""
    try:
        part, edges = roles.edges(weighted)
        labels = roles.labels(part)
        # Who names both plain tables has said what there is, and keeps the graph that they had.
        is_plain = labels and not (labels.ids or labels.part.role or labels.part.settings)
        is_plain = is_plain and not part.settings
        by_content = not (is_plain and {"edges", "labels"} <= roles.contents.given.keys())
        splits = roles.splits(part, labels, by_content)
        split = [rows for own in splits for rows in own]
        features = roles.features(part, by_content, *filter(None, [labels]), *split)
        nodes = roles.nodes(part, by_content)
    except BenchError:
        if not roles.doubts:
            raise
    if roles.doubts:
        chosen = roles.contents.manifest.model_dump(exclude_unset=True)
        for role, entry in roles.chosen.items():
            chosen[role] = chosen.get(role, {}) | entry if isinstance(entry, dict) else entry
        doubts = " ".join(dict.fromkeys(roles.doubts))
        text = yaml.safe_dump(chosen, sort_keys=False, allow_unicode=True, default_flow_style=None)
        raise BenchError(
            f"{roles.contents.folder} can be read in more than one way. {doubts} "
            f"Save the following there as dataset.yaml, and change what is wrong.\n\n{text}"
        )
    found: dict[str, Sequence[Rows | None]]
    found = {"labels": [labels], "features": [features], "split": split, "nodes": [nodes]}
    return (
        part,
        edges,
        {role: [*filter(None, own)] for role, own in found.items()},
        [*map(len, splits)],
    )


def _matrix_nodes(rows: Rows) -> Cells:
    return table_of(str(rows.part), {"node": rows.ids or []}).ids(0)


def _read_labels(rows: Rows, task: str, are_only_shown: bool) -> Labels:
    if are_only_shown:  # beside a saved model's answers, so no question is worth asking
        task = "multilabel" if task == "auto" else task
        rows = replace(rows, file=rows.file.model_copy(update={"unlabelled": rows.file.unlabelled}))
    if rows.table:
        return read_labels(rows.table, rows.node, [*rows.places], rows.file, task)
    matrix, known = known_rows(rows.part.content, str(rows.part), "multilabel")
    check_size(rows.part, labels=matrix.shape[1])
    flags = sp.csr_array(matrix, copy=True)
    flags.eliminate_zeros()
    labels = Labels(_matrix_nodes(rows), flags, [*map(str, range(matrix.shape[1]))], known)
    return with_known_zeros(labels, rows.file, task)


def _read_features(rows: Rows, contents: Contents) -> Features:
    if rows.table:
        is_given, trained = "features" in contents.given, contents.trained or Trained()
        return read_features(rows.table, rows.node, [*rows.places], rows.file, is_given, trained)
    return Features(_matrix_nodes(rows), as_matrix(rows.part.content, str(rows.part)), None, [])


def _read_splits(found: list[Rows]) -> list[list[Listed]]:
    tables = [(rows.table, rows) for rows in found if rows.table]
    if len(tables) == 1:
        return read_splits(tables[0][0], found[0].node, found[0].places)
    return [
        [
            marked(table, rows.node, 0 if rows.ids else None, rows.part.split_part)
            for table, rows in tables
        ]
    ]


def _titles(found: list[Rows], files: dict[str, list[Cells]], nodes: Nodes) -> list[str]:
    """What a list without ids calls the numbered nodes, if each has a name of its own."""
    for rows in found:
        if (
            rows.table
            and rows.ids
            and len(own := rows.table.text(rows.places[:1]).in_order) == len(nodes.ids)
        ):
            return [own[row] for row in nodes.of(files["nodes"][0])[:, 0].argsort()]
    return []


def _described(rows: Rows, role: str) -> str:
    table = rows.table
    if rows.part.settings.get("layout") == "communities":
        return f"{rows.part}, a community a line"
    what = f", {table.called(*rows.places)}" if table and rows.places and role != "nodes" else ""
    if rows.ids:
        order = (
            "by the ids in it" if rows.part.ids else f"a row for each node from {rows.ids[0]!r} on"
        )
        return f"{rows.part}{what}; {order}"
    return f"{rows.part}{what}; ids in {table and table.called(rows.node)}"


def _unread(contents: Contents, found: dict[str, list[Rows]]) -> list[str]:
    used = [rows for own in found.values() for rows in own]
    for path in {rows.part.path for rows in used}:
        path.open("rb").close()  # from now on an input, which no command writes over
    order = [part for part in contents.parts if part.role == "order"]
    files = contents.unread([*(rows.part for rows in used), *order])
    readers = [rows for rows in used if rows not in found["nodes"]]
    readers += [replace(rows, places=rows.places[: bool(rows.ids)]) for rows in found["nodes"]]
    columns = {}
    for rows in readers:
        if table := rows.table:
            rest = replace(rows, places=unnumbered(table)).without(*readers).places
            if rest := [p for p in rest if p != rows.node and any(table.examples(p))]:
                columns[table.name] = f"{table.called(*rest, most=100)} of {table.name}"
    return [*columns.values(), *([some(files)] if files else [])]


def some(names: list[str], most: int = 50) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _feature_matrix(
    features: Features, nodes: Nodes, cleaning: dict[str, int]
) -> tuple[Any, sp.csr_array | None]:
    """The values and the gaps, with a row for each node."""
    cells, matrix = features.nodes, features.matrix
    places, rows = np.unique(nodes.of(cells)[:, 0], return_index=True)
    cleaning["duplicate feature rows dropped"] = len(cells.codes) - len(rows)
    cleaning["nodes without features (given zeros)"] = len(nodes.ids) - len(rows)
    if len(rows) < len(nodes.ids):
        listed = set(cells.words)
        example = next(name for name in nodes.ids if name not in listed)
        log.warning(
            "%s has no row for %d of the nodes, such as %r; their features are zero.",
            *(cells.table.name, len(nodes.ids) - len(rows), example),
        )
    if not sp.issparse(matrix):
        check_size(cells.table.name, values=len(nodes.ids) * matrix.shape[1])
    by_node = indicator(places, rows, (len(nodes.ids), len(cells.codes)))
    gaps = None if features.gaps is None else (by_node @ features.gaps).sorted_indices()
    return by_node @ matrix, gaps


def _label_matrix(labels: Labels, nodes: Nodes, single: bool, needed: bool) -> sp.csr_array:
    cells, pairs = labels.nodes, labels.by_row.tocoo()
    if needed and not pairs.nnz:
        raise BenchError(f"{cells.table.name} has no labelled node. Give some nodes a label.")
    node_of_row = nodes.of(cells)[:, 0]
    matrix = indicator(node_of_row[pairs.row], pairs.col, (len(nodes.ids), len(labels.names)))
    for node in np.flatnonzero(np.diff(matrix.indptr) > 1)[:1] if single else ():
        rows = np.flatnonzero(node_of_row == node)
        also = f" (see also {cells.table.place(rows[0])})" if len(rows) > 1 else ""
        raise cells.table.fault(
            rows[-1],
            f"node {nodes.ids[node]!r} has several labels{also}, which conflicts with the task "
            "multiclass. Keep one, or use data.task=multilabel.",
        )
    return matrix
