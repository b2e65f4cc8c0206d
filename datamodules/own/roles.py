"""Which file and column of a folder holds what, from content and names together."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from bench.datamodules.formats.checks import is_flags
from bench.datamodules.formats.part import Part
from bench.datamodules.ids import canonical_ids
from bench.datamodules.own import columns
from bench.datamodules.own.communities import lists_communities, memberships
from bench.datamodules.own.contents import Contents
from bench.datamodules.own.edge_list import (
    EdgeList,
    as_two_kinds,
    edge_columns,
    edges_in_matrix,
    is_edges,
    likelier_ends,
    may_join_two_kinds,
    read_edges,
)
from bench.datamodules.own.features import holds_measures
from bench.datamodules.own.label_columns import are_all_labels, label_choices
from bench.datamodules.own.split import split_columns
from bench.datamodules.tables import names
from bench.datamodules.tables.delimited import SPACES, TextSheet
from bench.datamodules.tables.header import find_table
from bench.datamodules.tables.sheet import Sheet
from bench.datamodules.tables.table import BY_ORDER, Absent, Table
from bench.datamodules.tables.values import MISSING, is_number
from bench.errors import BenchError

log = logging.getLogger(__name__)

Option = TypeVar("Option")
# Unlike `paid` and `lipid`. Any kind of node may come before `id` too.
_RUN_TOGETHER_ID = re.compile(r"([^ab]|pm|[gu]u|object|record|sample|subject|account|entity)id")
_NOT_OF_NODES = re.compile(r"(edge|link|graph)s?[\W_]*(label|feat|attr|weight|indic)|^num[\W_]")


@dataclass(frozen=True, eq=False)
class Rows:
    """A part whose rows are nodes: `table`, or else a matrix with a row for each of `ids`.

    Attributes:
        file: what dataset.yaml and the format say of it.
        places: the columns that are meant, apart from the node's.
    """

    part: Part
    file: Any
    table: Table | None = None
    node: int = BY_ORDER
    places: Sequence[int] = ()
    ids: list[str] | None = None

    def __str__(self) -> str:
        is_short = 0 < len(self.places) < 4 and "layout" not in self.part.settings
        return (
            f"{self.part}, {self.table.called(*self.places)}"
            if self.table and is_short
            else str(self.part)
        )

    @property
    def lists_graphs(self) -> bool:
        return self.table is not None and self.node == self.table.graph

    def without(self, *others: "Rows | None") -> "Rows":
        """Less the columns that these have taken."""
        taken = {p for o in others if o and self.is_in_the_table_of(o) for p in o.places}
        return replace(self, places=[place for place in self.places if place not in taken])

    def is_in_the_table_of(self, other: "Rows") -> bool:
        return str(self.part) == str(other.part) and self.file.sheet == other.file.sheet


def _hardly_labelled(table: Table, places: list[int]) -> list[list[int]]:
    """Columns that are called labels, but show too few to tell them by their content."""
    named = (place for place in places if names.key(table.title(place)) in names.ANSWERS)
    return [[p] for p in named if len({cell.lower() for cell in table.column(p)} - MISSING) < 2]


def _are_turns(files: list[str]) -> bool:
    """Whether their last numbers count from 0 or 1, unlike the sizes in split_20 and split_60."""
    numbers = [float(own) for name in files for own in re.findall(r"\d+(?:\.\d+)?", name)[-1:]]
    return len(files) == 1 or numbers in ([*range(len(files))], [*range(1, len(files) + 1)])


class Roles:
    """Where there are two readings it notes a doubt and goes on with the first.

    Attributes:
        chosen: by role, as dataset.yaml would say it.
        doubts: what only dataset.yaml can settle.
        graph_column: the one that was set aside as naming graphs, if `several` allows that.
    """

    def __init__(self, contents: Contents, several: bool) -> None:
        self._several, self.graph_column = several, ""
        self.contents, self.manifest = contents, contents.manifest
        self.chosen: dict[str, Any] = {}
        self.doubts: list[str] = []
        self.known: set[str] = set()
        self._faults: dict[Part, BenchError] = {}
        self._edge_sheets: list[Sheet] = []
        self._edge_lines = 0
        self._kinds: list[str] = []  # of node, if there are two
        self._id_names = set(names.KINDS)
        self._seen: dict[Any, Rows | None] = {}

    def _one_of(self, role: str, options: Sequence[Option], shown: Any = str) -> Option:
        if len(options) > 1:
            listed = "; ".join(map(shown, options[:8])).replace(f"{self.contents.folder}/", "")
            self.doubts.append(f"The {role} may be any of these: {listed}.")
        return options[0]

    def _table(
        self, part: Part, sheet: Sheet, file: Any, others: list[Sheet], edges: bool
    ) -> Table:
        others = [o for o in others if o.name != sheet.name]
        header = file.header if "header" in file.model_fields_set else None
        table = find_table(sheet, others, edges=edges, header=header, named=file.column_names)
        is_spare = table.width > (2 if edges or part.hint == "labels" else 1)
        usual = {names.key(self.manifest.graph)} if self.manifest.graph else names.GRAPH
        for place in range(table.width) if self._several and is_spare and table.header else ():
            trained = self.contents.trained
            if names.key(table.title(place)) in usual and not (
                trained and trained.ends(table, place)
            ):
                self.graph_column = table.title(place)
                return replace(table, graph=place)
        return table

    def edges(self, weighted: bool | str) -> tuple[Part, EdgeList]:
        parts, is_given = self.contents.candidates("edges")
        ranks = {part: (1,) if is_given else self._rank_as_edges(part) for part in parts}
        if not (best := max(filter(None, ranks.values()), default=None)):
            raise self.contents.missing("edges")
        part = self._one_of("edges", [part for part in parts if ranks[part] == best])
        self.chosen["edges"] = self.contents.entry(part)
        if isinstance(part.content, Sheet):
            file, self._edge_sheets = self.contents.file("edges", part), [part.content]
            table = self._table(part, part.content, file, self.contents.sheets(is_given), True)
            if not (file.source or file.target) and (ends := likelier_ends(table, file)):
                self.doubts.append(
                    f"The ends of an edge may be the first columns, or the {table.called(*ends)}."
                )
                source, target = (table.title(place) or place + 1 for place in ends)
                self.chosen["edges"] |= {"source": source, "target": target}
                file = file.model_copy(update={"source": source, "target": target})
            edges = read_edges(table, file, weighted)
        else:
            stated = self.manifest.first_id
            first = stated if isinstance(stated, int) else part.first_id
            edges = edges_in_matrix(str(part), part.content, first, weighted is True)
        self.known, self._edge_lines = set(edges.ends.words), len(edges.ends.codes)
        self._id_names |= {kind.rstrip("12") for kind in edges.kinds}
        if "bipartite" not in self.manifest.edges.model_fields_set and may_join_two_kinds(edges):
            self.chosen["edges"]["bipartite"] = True
            one, other = edges.kinds
            self.doubts.append(
                f"The ids of {one} and {other} may be two sets of nodes (`bipartite: true`) or "
                "one (`bipartite: false`)."
            )
        elif not self.manifest.edges.bipartite:
            return part, edges
        self._kinds = edges.kinds if len({*edges.kinds}) == 2 else ["source", "target"]
        return part, as_two_kinds(edges, self._kinds)

    def _rank_as_edges(self, part: Part) -> tuple[bool, ...] | None:
        """A header that says so counts most, then the file's name, then nodes that recur."""
        is_called_so, may_be = part.hint == "edges", part.hint in ("edges", "nodes", None)
        if not isinstance(part.content, Sheet):
            fits = is_edges(part.content) or (is_called_so and 2 in part.content.shape)
            return (False, is_called_so, True) if may_be and fits else None
        with suppress(BenchError):
            file = self.contents.file("edges", part)
            table = self._table(part, part.content, file, self.contents.sheets(False), True)
            ends = [canonical_ids(table.column(p)) for p in edge_columns(table, file)]
            has_header = bool(table.header and names.names_edges(table.header.cells))
            recurs = len(set(ends[0])) < len(ends[0])
            is_shared = any(part.content.mentions(end, first_cell=True) for end in ends[1][:50])
            are_ids = not any(is_number(end) and "." in end for end in (*ends[0], *ends[1]))
            if has_header or (are_ids and (is_called_so or (part.hint is None and is_shared))):
                return has_header, is_called_so, recurs
        return None

    def rows(self, role: str, part: Part) -> Rows | None:
        """None if the part's rows are not the nodes, unless the user says that they are."""
        file, is_given = self.contents.file(role, part), self.contents.is_given(role, part)
        key = part, role if is_given or role in self.manifest.model_fields_set else ""
        if key not in self._seen:
            try:
                self._seen[key] = self._rows(part, file, is_given)
            except BenchError as fault:
                if is_given:
                    raise
                self._seen[key], self._faults[part] = None, fault
        rows = self._seen[key]
        return rows and replace(rows, file=file)

    def _rows(self, part: Part, file: Any, is_given: bool) -> Rows | None:
        sheet = part.content
        if not isinstance(sheet, Sheet):
            return Rows(part, file, ids=part.ids or self._order(part, sheet.shape[0]))
        may_be_labels = part.hint in ("labels", None) or (hasattr(file, "layout") and is_given)
        if may_be_labels and self._lists_communities(part, sheet, file):
            table = find_table(memberships(sheet, self.known), header=True)
            settings = {"separator": "none", "layout": "communities"}
            return Rows(replace(part, role="labels", settings=settings), file, table, 0, [1])
        if isinstance(sheet, TextSheet) and file.delimiter is None and self._is_one_column(sheet):
            sheet = TextSheet(sheet.name, sheet.content[1:].decode(), "\t")
        others = self._edge_sheets and [*self._edge_sheets, *self.contents.sheets(True)]
        if sheet.top and sheet.width == 1 and "header" not in file.model_fields_set and self._span:
            file = self._with_header_by_count(sheet, file, self._span[1] - self._span[0] + 1)
        table = self._table(part, sheet, file, others, False)
        if table.header and {"predicted", "dim_0"} & {*table.header.cells} and not is_given:
            return None  # `predict` wrote it
        if table.graph is not None and table.width == 2 and split_columns(table, [1 - table.graph]):
            return Rows(part, file, table, table.graph, [1 - table.graph])  # a row is a graph
        has_ids = file.ids if "ids" in file.model_fields_set else None
        if has_ids is not False:
            node, places = columns.node_columns(table, file.node, self.known)
            once = part.hint == "features" and not is_given
            if has_ids or file.node or not columns.lacks_ids(table, node, self.known, once):
                if is_given or not self.known.isdisjoint(canonical_ids(table.column(node))):
                    return Rows(part, file, table, node, places)
                raise sheet.fault(table.sample[0].line, "no id in this file is in the edges.")
        try:
            ids = self._order(part, len(table.frame))
        except BenchError:
            if has_ids is False or not is_given or table.width == 1:
                raise
            return Rows(part, file, table, node, places)  # matching the ids will say more
        return Rows(
            part, file, replace(table, row_ids=ids), BY_ORDER, columns.unnumbered(table), ids
        )

    def _with_header_by_count(self, sheet: Sheet, file: Any, nodes: int) -> Any:
        """Names or classes of numbered nodes are in no other file, so only their count can tell."""
        extra = sum(1 for _ in sheet.rows()) - nodes
        first, *rest = (bool(re.search(r"\d", row.cells[0])) for row in sheet.top)
        is_told = not extra or (extra == 1 and not first and all(rest))
        if is_told and not is_number(sheet.top[-1].cells[0]):
            return file.model_copy(update={"header": bool(extra)})
        return file

    def _is_one_column(self, sheet: Sheet) -> bool:
        """Whether each line is an id or a class, with spaces in it."""
        if sheet.delimiter != SPACES:
            return False
        lines = [row.cells for row in sheet.top[:50]]
        if any(" ".join(cells) in self.known for cells in lines if len(cells) > 1):
            return True
        firsts = [cells[0] for cells in lines]
        recur = len({*map(tuple, lines)}) < len(lines) / 2
        return recur and self.known.isdisjoint(firsts) and not is_number(firsts[-1])

    def _lists_communities(self, part: Part, sheet: Sheet, file: Any) -> bool:
        stated = self.contents.is_given("labels", part) and self.manifest.labels.layout
        if layout := stated or getattr(file, "layout", None) or part.settings.get("layout"):
            return bool(layout == "communities")
        verdict = lists_communities(sheet, self.known, part.path.name, bool(part.settings))
        if verdict is None and part.hint == "labels":
            self.doubts.append(
                f"A line of {part.path.name} may list one community (`layout: communities`), or "
                "a node and its labels (`layout: nodes`)."
            )
            return True
        return bool(verdict)

    @cached_property
    def _span(self) -> tuple[int, int] | None:
        if all(word.isdecimal() and len(word) < 18 for word in self.known):
            return min(map(int, self.known)), max(map(int, self.known))
        return None

    def _order(self, part: Part, rows: int) -> list[str]:
        """The node of each row of a part that has no ids."""
        if not _NOT_OF_NODES.search(part.path.name.lower()):
            stated, (lister, listed) = self.manifest.first_id, self._listed(part, rows)
            if lister and (lister.hint == "order" or stated == "listed"):
                return listed
            numbered = self._numbered(part, rows)
            if lister and numbered and numbered != listed and stated is None:
                self.chosen["first_id"] = "listed"
                self.doubts.append(
                    f"The rows of {part.path.name} may follow {lister.path.name} (`first_id: "
                    f"listed`) or the nodes' numbers (`first_id: {numbered[0]}`)."
                )
            if numbered or listed:
                return numbered or listed
        raise BenchError(
            f"{part} has no column with the ids of the edges, and its {rows:,} rows are not one "
            "for each node. Give each row its node's id, first or in a column named node."
        )

    def _listed(self, part: Part, rows: int) -> tuple[Part | None, list[str]]:
        """Another part that lists so many nodes, and those."""
        others = [p for p in self.contents.parts if p.hint in ("order", "nodes") and p is not part]
        self._seen.setdefault((part, ""), None)  # two lists without ids must not ask each other
        for other in sorted(others, key=lambda own: own.hint != "order"):
            own = self.rows("nodes", other)
            ids = own.table.ids(own.node).in_order if own and own.table and not own.ids else []
            if len(ids) == rows:
                return other, ids
        return None, []

    def _numbered(self, part: Part, rows: int) -> list[str]:
        if not self._span:
            return []
        (low, high), stated = self._span, self.manifest.first_id
        firsts = (stated,) if isinstance(stated, int) else (0, 1)
        fitting = [first for first in firsts if first <= low and high < first + rows]
        if not fitting or high + 1 < rows == self._edge_lines:
            return []
        if len(fitting) > 1 and "first_id" not in self.chosen:
            self.chosen["first_id"] = 0
            self.doubts.append(f"The first row of {part.path.name} may be node 0 or node 1.")
        return [str(fitting[0] + row) for row in range(rows)]

    def _node_parts(self, role: str, edges: Part) -> tuple[list[Rows], bool]:
        parts, is_given = self.contents.candidates(role)
        others = (p for p in parts if is_given or (p is not edges and p.hint != "order"))
        found = [rows for part in others if (rows := self.rows(role, part))]
        for index, rows in enumerate(found):
            if rows.table and getattr(rows.file, "columns", None):
                places = [columns.find_column(rows.table, column) for column in rows.file.columns]
                found[index] = replace(rows, places=places)
        return found, is_given

    def _choose(self, role: str, options: Sequence[Rows]) -> Rows:
        rows = self._one_of(role, options)
        self.chosen[role] = entry = self.contents.entry(rows.part)
        if layout := rows.part.settings.get("layout"):
            entry["layout"] = layout
        elif table := rows.table:
            entry |= (
                {"ids": False} if rows.ids else {"node": table.title(rows.node) or rows.node + 1}
            )
            if table.header and 0 < len(rows.places) <= 20:
                entry["columns"] = [table.title(place) or place + 1 for place in rows.places]
        rows = replace(rows, file=self.contents.file(role, rows.part))
        self._question_ids(role, rows)
        return self._of_a_kind(role, rows)

    def _question_ids(self, role: str, rows: Rows) -> None:
        """A first column of whole numbers may be a feature, unless its name or order says ids."""
        table = rows.table
        if not table or rows.ids or {"node", "ids"} & rows.file.model_fields_set:
            return
        title, cells = table.title(rows.node), table.column(rows.node)
        if not table.header:
            return
        is_phrase = " " in title + table.title(1) or table.sheet.delimiter == SPACES
        if is_phrase and table.header.line + 1 < table.sample[0].line:
            return  # a phrase above a blank line may be a title
        is_told = names.names_ids(title) or names.is_row_number(title)
        is_told |= bool(_RUN_TOGETHER_ID.fullmatch(names.key(title)))
        is_told |= names.kind_of(title) in self._id_names or (
            role != "features" and table.width < 3
        )
        self._id_names.add(names.kind_of(title))
        with suppress(BenchError):
            if (
                not is_told
                and columns.whole_numbers(cells)
                and self._order(rows.part, len(table.frame))[: len(cells)] != canonical_ids(cells)
            ):
                self.doubts.append(
                    f"The column {title!r} of {rows.part.path.name} may hold ids "
                    f"(`node: {title}`), or values, in rows that follow the nodes (`ids: false`)."
                )
                self.chosen[role] = self.contents.entry(rows.part) | {"ids": False}

    def _of_a_kind(self, role: str, rows: Rows) -> Rows:
        """In a graph of two kinds of node, a table is about one. A split is about the labels'."""
        if not self._kinds:
            return rows
        title = rows.table.title(rows.node) if rows.table and not rows.ids else ""
        if (kind := names.kind_of(rows.file.kind or title)) not in self._kinds:
            kind = self._kinds[0]
            if role != "split":
                either = " or ".join(self._kinds)
                self.chosen.setdefault(role, self.contents.entry(rows.part))["kind"] = kind
                self.doubts.append(f"The `kind` of node in {rows.part.path.name} may be {either}.")
        if role == "labels":
            self._kinds.sort(key=kind.__ne__)
        table = rows.table and replace(rows.table, kind=kind)
        return replace(rows, table=table, ids=rows.ids and [f"{kind}/{own}" for own in rows.ids])

    def labels(self, edges: Part) -> Rows | None:
        """None only for a saved model, which takes nothing for labels that is not called so."""
        try:
            return self._labels(edges)
        except Absent as fault:
            if not self.contents.trained:
                raise
            log.info("No labels are read: %s", fault)
            return None

    def _may_be_labels(self, rows: Rows, table: Table, place: int) -> bool:
        if not (trained := self.contents.trained) or self.contents.is_given("labels", rows.part):
            return True
        if rows.part.hint == "features" and not trained.names:
            return names.key(table.title(place)) in names.ANSWERS
        return rows.part.hint == "labels" or not trained.ends(table, place)

    def _labels(self, edges: Part) -> Rows | None:
        found, is_given = self._node_parts("labels", edges)
        trained = self.contents.trained
        ranked: dict[tuple[bool, bool], list[Rows]] = {}
        among_features: list[Rows] = []
        for rows in sorted(found, key=lambda rows: rows.part.hint != "labels"):
            is_called_so = is_given or rows.part.hint == "labels"
            if ranked and max(ranked)[0] > is_called_so:
                break
            choices, is_named = [[*rows.places]], False
            if not rows.table:
                choices *= is_given or is_flags(rows.part.content)
            elif not rows.file.columns and (rows.places or not is_given):
                are_labels = is_called_so and are_all_labels(rows.table, [*rows.places], is_given)
                masks = [] if are_labels else split_columns(rows.table, [*rows.places])
                places = [place for place in rows.places if place not in masks]
                places = [p for p in places if self._may_be_labels(rows, rows.table, p)]
                choices, is_named = (
                    label_choices(rows.table, places, is_called_so) if places else ([], False)
                )
                if trained and not is_named and (blank := _hardly_labelled(rows.table, places)):
                    choices, is_named = blank, True
            is_other = rows.part.hint == "features" or rows.part.split_part
            own = [replace(rows, places=places) for places in choices]
            if own and (is_called_so or is_named or not (is_other or trained)):
                ranked.setdefault((is_called_so, is_named and not is_called_so), []).extend(own)
            elif rows.table and rows.table.header and rows.part.hint == "features":
                among_features += own
        if not ranked:
            self._raise_fault_of("labels")
            if trained:
                return None
            if among_features:
                self.doubts.append("The labels can only be among the features.")
                return self._choose("labels", among_features)
            if is_given and found[0].table:
                raise found[0].table.top_fault(
                    "no column holds classes: each holds names, measurements or one value. Add a "
                    "column of labels, or list the labels' `columns` in dataset.yaml.",
                )
            raise self.contents.missing("labels")
        return self._choose("labels", ranked[max(ranked)])

    def _raise_fault_of(self, role: str, unless_notes: bool = False) -> None:
        for part, fault in self._faults.items():
            is_meant = part.hint == role and not _NOT_OF_NODES.search(part.path.name.lower())
            if is_meant and not (unless_notes and self._is_notes(part)):
                raise fault
        self.contents.raise_fault_of(role)

    def _is_notes(self, part: Part) -> bool:
        if not isinstance(part.content, Sheet):
            return False
        numbers = sum(is_number(cell) for row in part.content.top for cell in row.cells)
        return numbers < min(len(self.known) / 2, 100)

    def splits(self, edges: Part, labels: Rows | None, by_content: bool) -> list[list[Rows]]:
        """Those that seeds take in turn. Each is a table, or a list or a mask for each part."""
        found, is_given = self._node_parts("split", edges)
        if not (by_content or self.contents.is_wanted("split")):
            found = [rows for rows in found if rows.part.hint == "split"]
        families = self._families([rows.without(labels) for rows in found], is_given)
        if not families and "split" not in self.contents.given:
            self.contents.raise_fault_of("split")
            below = (self.rows("split", part) for part in self.contents.parts_below())
            families = self._families([*filter(None, below)], False)
        if is_given and not families:
            raise BenchError(f"{found[0].part}: expected a node's id, and train, val or test.")
        if not families:
            return []
        pattern = self._one_of("split", [*families])
        if len(families) > 1:
            self.doubts.append("Files that match a pattern with `*` serve the seeds in turn.")
        self.chosen["split"] = {"file": pattern}
        return [[self._of_a_kind("split", rows) for rows in own] for own in families[pattern]]

    def _families(self, found: list[Rows], is_given: bool) -> dict[str, list[list[Rows]]]:
        """Splits by the pattern of their files' names, which differ only in their last number."""
        splits: dict[tuple[str, str], list[Rows]] = {}
        for rows in found:
            table, part = rows.table, rows.part
            path = Path(self.contents.entry(part)["file"])
            if table and table.width == 1 and part.split_part:
                name = path.name if names.split_part(part.key) else re.sub(r"\D+", "*", path.name)
                splits.setdefault(
                    (str(path.with_name(name)), re.sub(r"\D", "", part.key)), []
                ).append(rows)
            elif table and (places := self._split_places(rows, table, is_given)):
                splits[str(path), f"table {part.key}"] = [replace(rows, places=places)]
        families: dict[str, list[tuple[str, list[Rows]]]] = {}
        for (name, kind), own in sorted(
            splits.items(), key=lambda item: [*map(int, re.findall(r"\d+", str(item[0])))]
        ):
            if kind.startswith("table") or 1 < len({rows.part.split_part for rows in own}) == len(
                own
            ):
                families.setdefault(re.sub(r"\d+(?=\D*$)", "*", name), []).append((name, own))
        turns: dict[str, list[list[Rows]]] = {}
        for pattern, members in families.items():
            is_pooled = "*" in (self.manifest.split.file or "") or _are_turns([*dict(members)])
            for name, own in members:
                turns.setdefault(pattern if is_pooled else name, []).append(own)
        return turns

    def _split_places(self, rows: Rows, table: Table, is_given: bool) -> Sequence[int]:
        if is_given and (len(rows.places) == 1 or rows.file.columns):
            return rows.places
        named = columns.named_column(table, rows.places, names.SPLIT) if is_given else None
        return split_columns(table, rows.places) if named is None else [named]

    def features(self, edges: Part, by_content: bool, *taken: Rows) -> Rows | None:
        found, is_given = self._node_parts("features", edges)
        found = [rows if rows.file.columns else rows.without(*taken) for rows in found]
        if is_given:
            return self._choose("features", found)
        matrices = [rows.part for rows in taken if not rows.table]
        found = [r for r in found if r.places or not (r.table or r.part in matrices)]
        if trained := self.contents.trained:  # however few its rows, the model knows the table
            known = [r for r in found if r.table and r.table.header]
            known = [r for r in known if any(trained.ends(r.table, p) for p in r.places if r.table)]
            if len(known) == 1:
                return self._choose("features", known)
        if called_so := [rows for rows in found if rows.part.hint == "features"]:
            return self._choose("features", called_so)
        is_plain = not (by_content or self.contents.is_wanted("features"))
        try:
            self._raise_fault_of("features", unless_notes=is_plain)
        except BenchError as fault:
            remedy = "To go on without features, write `features: none` in dataset.yaml."
            raise BenchError(f"{fault} {remedy}") from None
        beside = [
            r for r in found if r.part.hint == "nodes" or any(map(r.is_in_the_table_of, taken[:1]))
        ]
        alike = [rows for rows in found if self._looks_like_features(rows, rows in beside)]
        if is_plain:  # a score or a place for each node is only reported
            alike = [r for r in alike if r not in beside and (not r.table or len(r.places) > 2)]
            if alike:
                self.doubts.append(
                    f"{alike[0].part.path.name} may hold features. If not, write `features: none`."
                )
        if not alike:
            return None
        return self._choose("features", alike)

    def _looks_like_features(self, rows: Rows, is_beside: bool) -> bool:
        table = rows.table
        if not table:
            return rows.part.hint not in ("edges", "labels", "split")
        if rows.part.hint in ("edges", "split") or (rows.ids and table.width == 1):
            return False
        nodes = range(len(table.sample)) if rows.ids else table.nodes(rows.node)
        if len(set(nodes)) < 0.9 * len(nodes) or len(table.frame) < len(self.known) / 2:
            return False
        if table.header and (is_beside or (rows.part.hint is None and len(rows.places) > 1)):
            return True  # the encoding leaves out what is no feature
        return rows.part.hint != "labels" and any(holds_measures(table, p) for p in rows.places)

    def nodes(self, edges: Part, by_content: bool) -> Rows | None:
        """A list of the nodes, or of the names of numbered ones."""
        if not (by_content or self.contents.is_wanted("nodes")):
            return None
        found, is_given = self._node_parts("nodes", edges)
        lists = (r for r in found if r.table and (is_given or r.part.hint == "nodes"))
        rows = next((r for r in lists if not _NOT_OF_NODES.search(r.part.path.name.lower())), None)
        return rows and self._of_a_kind("nodes", rows)
