"""Which columns of a table are the ends of its edges, and their weight."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from bench.datamodules.formats.arrays import edges_of
from bench.datamodules.formats.checks import NEGATIVE_WEIGHT
from bench.datamodules.limits import check_size
from bench.datamodules.own.columns import (
    find_column,
    is_row_index,
    named_column,
    numbers_rows,
    used_columns,
    whole_numbers,
)
from bench.datamodules.own.manifest import EdgesFile
from bench.datamodules.tables import names
from bench.datamodules.tables.sheet import distinct_cells
from bench.datamodules.tables.table import Cells, Table, table_of
from bench.datamodules.tables.values import as_numbers, is_number, may_be_number

log = logging.getLogger(__name__)

SAMPLED_ROWS = 50_000
_RELATIONS = re.compile("friend|neighbo|parent|child|manager|boss|contact|partner|follow|other")
_SIDE = re.compile(r"(e[red]|or|ing|from|to|source|target|src|dst|start|end|in|out|[abijxy]|\d)$")
_NX_WEIGHT = re.compile(r"'weight': (?:np\.\w+\()?([^,)}]+)")


class EdgeList(NamedTuple):
    """`places` are the columns of `ends` and then of any `weights`."""

    ends: Cells
    weights: np.ndarray | None
    places: list[int]

    @property
    def kinds(self) -> list[str]:
        """What the two ends are called."""
        titles = (self.ends.table.title(place) for place in self.places)
        return [
            names.kind_of(own or usual)
            for own, usual in zip(titles, ("source", "target"), strict=False)
        ]


def read_edges(table: Table, file: EdgesFile, weighted: bool | str) -> EdgeList:
    check_size(table.name, edges=table.sheet.lines)
    places = edge_columns(table, file, weighted)
    ends = table.ids(*places[:2])
    if not table.header and _begins_with_counts(ends):
        log.info("%s: took %s as the counts of nodes and edges.", table.name, table.place(0))
        table = replace(table, start=table.start + 1)
        ends = table.ids(*places[:2])
    if weighted and (weights := _weights_of_networkx(table)) is not None:
        places = [*places[:2], 2]
    elif len(places) == 2:
        return EdgeList(ends, None, places)
    else:
        weights = table.numbers(places[2:], file.decimal)[:, 0]
    for row in np.flatnonzero(~(weights >= 0))[:1]:
        missing = "the weight is missing. Give it, or set data.weighted=false to ignore them all."
        raise table.fault(
            row, NEGATIVE_WEIGHT.format(weights[row]) if weights[row] < 0 else missing
        )
    return EdgeList(ends, weights, places)


def _weights_of_networkx(table: Table) -> np.ndarray | None:
    """It writes `a b {'weight': 2}`, and counts an edge without a weight as 1."""
    if table.header or not table.column(2)[0].startswith("{"):
        return None
    cells = table.text([2])
    if not any(found := [*map(_NX_WEIGHT.search, cells.words)]):
        return None
    cells = cells.respelled([own[1] if own else "1" for own in found])
    return as_numbers(cells.words, ".", "", cells.fault).astype(np.float32)[cells.codes[:, 0]]


def is_edges(matrix: Any) -> bool:
    is_pairs = 2 in matrix.shape and matrix.dtype.kind in "iu" and not sp.issparse(matrix)
    return bool(is_pairs or matrix.shape[0] == matrix.shape[1])


def edges_in_matrix(name: str, matrix: Any, first: int, weighted: bool) -> EdgeList:
    """An adjacency matrix, whose rows count from `first`, or pairs of nodes."""
    is_square = matrix.shape[0] == matrix.shape[1] != 2
    edges = edges_of(matrix, name, is_square, weighted)
    table = table_of(name, {"source": edges.sources, "target": edges.targets})
    if not is_square:
        return EdgeList(table.ids(0, 1), None, [0, 1])
    every = [*map(str, range(first, first + matrix.shape[0]))]  # also those in no edge
    return EdgeList(Cells(table, table.frame.to_numpy(np.int32), every), edges.weights, [0, 1])


def may_join_two_kinds(edges: EdgeList) -> bool:
    """Whether user 7 and item 7 may be two nodes, by the columns' names and their numbers."""
    (one, other), ends = edges.kinds, edges.ends
    titles = [ends.table.title(place) for place in edges.places[:2]]
    if re.match(r"bip\b", " ".join(ends.table.sheet.comments.get(1, ()))):  # KONECT's mark
        return True
    nouns = {names.noun_of(title) for title in titles}
    are_kinds = len(nouns - {""}) == 2
    is_related = (
        (len(nouns) == 1 and "" not in nouns)
        or bool({one, _SIDE.sub("", one)} & {other, _SIDE.sub("", other)})
        or _RELATIONS.search(f"{one} {other}")
        or _are_paired(ends.table, *edges.places[:2])
    )
    if (is_related and not are_kinds) or not all(titles) or names.names_edges(titles):
        return False
    used = [np.bincount(own, minlength=len(ends.words)) > 0 for own in ends.codes.T]
    if not (used[0] & used[1]).any() or not all(map(str.isdecimal, ends.words)):
        return False
    low, high = sorted(np.array(ends.words, float)[own].max() for own in used)
    return are_kinds or bool(high > 20 and low < max(0.7 * high, 0.9 * high - 20))


def as_two_kinds(edges: EdgeList, kinds: list[str]) -> EdgeList:
    return edges._replace(
        ends=edges.ends.within(Cells(edges.ends.table, np.array([[0, 1]]), kinds))
    )


def _begins_with_counts(edges: Cells) -> bool:
    nodes, count, found = edges.at(0), edges.at(0, 1), len(edges.words)
    is_count = count == str(len(edges.codes) - 1) and len(edges.codes) > 10
    return is_count and nodes.isdecimal() and len(nodes) < 18 and int(nodes) >= found - 2


def edge_columns(table: Table, file: EdgesFile, weighted: bool | str = False) -> list[int]:
    """The places of source, target and any weight that is to be used."""
    places = used_columns(table)
    source, target = (
        named_column(table, places, keys) if column is None else find_column(table, column)
        for column, keys in ((file.source, names.SOURCE), (file.target, names.TARGET))
    )
    if table.header:
        places = [p for p in places if p in (source, target) or not is_row_index(table, p, places)]
    # Alone and far to the right, `source` tells where an edge was found, not where it begins.
    if file.source is None and target is None and source not in places[:2]:
        source = None
    if file.target is None and source is None and target not in places[:2]:
        target = None
    weight = None if file.weight is None else find_column(table, file.weight)
    if weight is None and (weighted or source is None or target is None):
        weight = named_column(table, places, names.WEIGHT)
    rest = [place for place in places if place not in (source, target, weight)]
    if source is None and target is None:
        rest = _without_kinds(table, _without_row_numbers(table, rest))
    if len(rest) < (source is None) + (target is None):
        raise table.top_fault("an edge needs two columns, source and target.")
    source = rest.pop(0) if source is None else source
    target = rest.pop(0) if target is None else target
    if source == target:
        raise table.top_fault("source and target are the same column.")
    if weighted is True and weight is None:
        if len(rest) != 1:
            raise table.top_fault(
                "data.weighted=true needs a third column, or one named weight. "
                "Add it, name it as `weight` in dataset.yaml, or leave data.weighted out.",
            )
        weight = rest[0]
        log.info("%s: took column %d as the weight.", table.name, weight + 1)
    if weighted == "auto" and weight is not None and file.weight is None:
        weighted = any(map(may_be_number, table.examples(weight)))  # unlike `strong` and `weak`
    return [source, target, weight] if weighted and weight is not None else [source, target]


def _are_paired(table: Table, *places: int) -> bool:
    """Whether they are called like gene1 and gene2."""
    first, second = (re.sub(r"[123ab]$", "", names.key(table.title(place))) for place in places)
    return bool(first) and first == second


def _without_row_numbers(table: Table, places: list[int]) -> list[int]:
    """The columns of an edge list that has no usual names, beginning with its source."""
    remedy = "Name two columns source and target, in a header or in dataset.yaml."
    pairs = [pair for pair in pairwise(places) if _are_paired(table, *pair)]
    if pairs and not any(_are_paired(table, pairs[0][0], p) for p in places if p > pairs[0][1]):
        is_first = pairs[0][0] == places[0]
        if is_first or {*table.column(pairs[0][0])} & {*table.column(pairs[0][1])}:
            return [*pairs[0], *(place for place in places if place not in pairs[0])]
    if len(places) > 4:
        raise table.top_fault(f"{len(places)} columns are not a list of edges. {remedy}")
    if len(places) > 2 and numbers_rows(table, places[0]):
        second, third = table.column(places[1]), table.column(places[2])
        if not any(map(is_number, second)):
            return places[1:]
        if whole_numbers(third) and len(set(third)) > max(len(third) / 8, 3):
            raise table.top_fault(f"the first column may be sources or row numbers. {remedy}")
    return places


def _without_kinds(table: Table, places: list[int]) -> list[int]:
    """In SIF and in triples, the kind of an edge stands between its ends."""
    if len(places) < 3:
        return places
    firsts, kinds, thirds = (set(table.column(place)) for place in places[:3])
    is_first = partial(table.sheet.mentions, first_cell=True)
    if len(kinds) >= len(thirds) or kinds & (firsts | thirds) or any(map(is_number, kinds)):
        return places
    is_between = any(map(is_first, sorted(thirds)[:50])) and not any(
        map(is_first, sorted(kinds)[:5])
    )
    return [places[0], *places[2:]] if is_between else places


def likelier_ends(table: Table, file: EdgesFile) -> tuple[int, int] | None:
    """Two columns that share far more of their values than those taken by position do."""
    if table.width < 3 or (table.header and names.names_edges(table.header.cells)):
        return None
    taken = edge_columns(table, file)
    if _are_paired(table, *taken):
        return None
    rows = table.frame.iloc[:: 1 + len(table.frame) // SAMPLED_ROWS]  # the file may be sorted
    values = [{*map(str.strip, distinct_cells(rows[[p]])[1])} for p in range(min(table.width, 5))]

    def likeness(pair: Sequence[int]) -> float:
        few, many = sorted((values[place] for place in pair), key=len)
        return len(few & many) / max(len(many), 1)

    def may_be_ends(pair: tuple[int, int]) -> bool:
        few, many = sorted((values[place] for place in pair), key=len)
        return len(few & many) >= 10 and 2 * len(few) > len(many)

    pairs = filter(may_be_ends, combinations(range(len(values)), 2))
    best = max(pairs, key=likeness, default=None)
    return best if best and max(taken) < 5 and likeness(best) > 3 * likeness(taken) else None
