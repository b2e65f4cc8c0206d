"""A table's columns as numbers: gaps are filled, and categories and lists become columns."""

import logging
import re
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from bench.datamodules.assemble import indicator
from bench.datamodules.ids import Index, canonical_ids, warn_of_similar_labels
from bench.datamodules.limits import check_size
from bench.datamodules.own.columns import find_column
from bench.datamodules.own.label_lists import items_of
from bench.datamodules.own.manifest import FeaturesFile
from bench.datamodules.own.trained import Trained
from bench.datamodules.tables import names
from bench.datamodules.tables.table import BY_ORDER, Cells, Table
from bench.datamodules.tables.values import MISSING, are_dates, as_numbers, is_number, may_be_number

log = logging.getLogger(__name__)


class Features(NamedTuple):
    """`matrix` has a row for each of `nodes`. `notes` say what was done to which columns."""

    nodes: Cells
    matrix: Any
    names: list[str] | None
    notes: list[str]
    gaps: sp.csr_array | None = None


def holds_numbers(table: Table, place: int) -> bool:
    """Mostly, so that one bad cell is reported and does not turn numbers into categories."""
    filled = [cell.strip("()") for cell in table.examples(place) if cell.lower() not in MISSING]
    are_lists = all(re.fullmatch(r"[\d,;| ]+", cell) for cell in filled)
    if are_lists and sum(len(items_of(cell)) > 1 for cell in filled) > max(1, len(filled) / 50):
        return False
    # Large numbers would not all ascend in their groups of three, as 383,392,622 does.
    grouped = [cell.split(",") for cell in filled if re.fullmatch(r"\d+(,\d+)+", cell)]
    if len({tuple(own) for own in grouped if len(own) > 2}) > 10 and _ascend(grouped):
        return False
    fractions = {cell for cell in filled if "." in cell and is_number(cell)}
    return 2 * sum(map(may_be_number, filled)) >= len(filled) > 0 or len(fractions) > 10


def holds_measures(table: Table, place: int) -> bool:
    """Numbers, or lists of them, that are no ids."""
    items = [item for cell in table.column(place)[:20] for item in items_of(cell, commas=True)]
    is_numeric = holds_numbers(table, place) or (bool(items) and all(map(is_number, items)))
    return is_numeric and not _holds_ids(table, place)


def _holds_ids(table: Table, place: int) -> bool:
    cells, title = table.column(place), table.title(place)
    called_so = names.names_ids(title) or (bool(title) and names.is_row_number(title))
    return called_so and all(map(str.isdigit, cells)) and len(set(cells)) > 0.9 * len(cells)


def read_features(
    table: Table, node: int, places: list[int], file: FeaturesFile, is_named: bool, trained: Trained
) -> Features:
    """With `is_named`, the user has called this the features, so numbers alone stay as they are."""
    # A new graph may be too small to tell a column's kind, so it is the one seen in training.
    ends = {place: trained.ends(table, place) for place in places}
    for place in () if file.columns else places:
        if names.key(table.title(place)) in names.ANSWERS and is_named and not ends[place]:
            raise table.top_fault(
                f"the column {table.title(place)!r} would give the labels away as a feature. "
                "Remove it, or list the features' `columns` in dataset.yaml.",
            )
    if not places:
        raise table.top_fault("expected a node's id, then its features.")
    if not any(ends.values()) and _lists_entries(table, node, places, trained.names):
        return _from_entries(table, node, places, file, trained.names)
    check_size(table.name, values=table.sheet.lines * len(places))
    forced = {find_column(table, column) for column in file.categories}
    new = [place for place in places if not ends[place] and place not in forced]
    dates = [place for place in new if are_dates(table.examples(place))]
    numeric = sorted(
        {
            *dates,
            *(p for p in new if holds_numbers(table, p)),
            *(p for p in places if ends[p] == [""]),
        }
    )
    numeric.sort(key={place: order for order, place in enumerate(places)}.__getitem__)
    text = [] if numeric == places else sorted({*places} - {*numeric})
    ids = [] if file.columns else [p for p in numeric if not ends[p] and _holds_ids(table, p)]
    if ids and is_named and not text and not any(ends.values()):
        log.warning(
            "%s: took %s as features, though they look like ids. To leave them out, list the "
            "features' `columns` in dataset.yaml.",
            *(table.name, table.called(*ids)),
        )
        ids = []
    numeric = [place for place in numeric if place not in ids]
    nodes, cells = table.ids(node), table.text(text)

    done: dict[str, list[int]] = {
        "numbers": numeric,
        "dates, as days": dates,
        "left out as ids": ids,
    }
    blocks = [table.numbers(numeric, file.decimal, file.day_first)]
    titles = [trained.title(table, place) for place in numeric]
    done["gaps filled with the mean"] = [*np.compress(np.isnan(blocks[0]).any(0), numeric)]
    for place, codes in zip(text, cells.codes.T, strict=True):
        used, rows = np.unique(codes, return_inverse=True)
        words = [cells.words[code] for code in used]
        how, block, values = _encoded(words, len(rows), place in forced, cells, file, ends[place])
        done.setdefault(how, []).append(place)
        if block is not None:
            blocks.append(block[rows])
            titles += [trained.title(table, place) + value for value in values]
    gaps = sp.hstack([*map(_gaps, blocks)], "csr")
    blocks = list(map(_filled, blocks))
    nodes.distinct_rows("features", blocks[0], cells.codes)
    if not titles and is_named:
        table.numbers(places, file.decimal)  # says which cell is no number
    is_dense = not any(map(sp.issparse, blocks))
    matrix = (
        blocks[0]
        if not text
        else np.hstack(blocks)
        if is_dense
        else sp.hstack([*map(sp.csr_array, blocks)], "csr")
    )
    notes = [f"{how}: {table.called(*own)}" for how, own in done.items() if own]
    return Features(nodes, matrix, titles, notes, gaps if gaps.nnz else None)


def _lists_entries(table: Table, node: int, places: list[int], seen: list[str]) -> bool:
    """Whether nodes recur, each time with another value in a column that is called a feature."""
    if node == BY_ORDER or len(places) > 2 or names.hint(table.title(places[0])) != "features":
        return False
    nodes = table.nodes(node)
    entries = set(zip(nodes, table.column(places[0]), strict=True))
    recur = len(set(nodes)) < 0.9 * len(nodes)
    return (recur or {*seen} >= {*table.column(places[0])}) and len(entries) == len(nodes)


def _from_entries(
    table: Table, node: int, places: list[int], file: FeaturesFile, seen: list[str]
) -> Features:
    """A row is a node, one of its features and perhaps a value."""
    nodes, cells = table.ids(node), table.text(places[:1])
    index, rows = Index([*cells.words, *seen]), nodes.codes[:, 0]
    columns = index.places(cells.words)[cells.codes[:, 0]]
    values = table.numbers(places[1:], file.decimal, gaps=False).prod(axis=1)
    matrix = sp.csr_array((values, (rows, columns)), (len(nodes.words), len(index)))
    if matrix.nnz < len(rows):
        raise table.top_fault("a node has two rows for one feature. Keep one.")
    nodes = replace(nodes, codes=np.arange(len(nodes.words))[:, None])
    return Features(nodes, matrix, index.names, [f"a feature a row: {table.called(*places)}"])


def _ascend(lists: list[list[str]]) -> bool:
    return all(int(low) < int(high) for own in lists for low, high in pairwise(own))


def _gaps(block: Any) -> sp.csr_array:
    return sp.csr_array(block.shape if sp.issparse(block) else np.isnan(block), dtype=np.float32)


def _filled(block: Any) -> Any:
    if sp.issparse(block) or not np.isnan(block).any():
        return block
    from sklearn.impute import SimpleImputer

    return SimpleImputer(keep_empty_features=True).fit_transform(block)


def _encoded(
    words: list[str],
    rows: int,
    is_category: bool,
    cells: Cells,
    file: FeaturesFile,
    seen: list[str],
) -> tuple[str, Any, list[str]]:
    """How a column's distinct cells are encoded, a row for each, and the ends of their names.

    `seen` are those ends as they were in training, if known.
    """
    from sklearn.preprocessing import MultiLabelBinarizer

    lists = [[] if word.lower() in MISSING else items_of(word) for word in words]
    if any(
        (len(own) > 1 or word.count(",") > 1) and word.replace(",", "").isdecimal()
        for word, own in zip(words, lists, strict=True)
    ):
        lists = [
            word.split(",") if own else [] for word, own in zip(words, lists, strict=True)
        ]  # 174,180 too
    items = [item for own in lists for item in own]
    lengths = set(map(len, lists)) - {0}
    categories = [end[1:] for end in seen if end[0] == "="]
    is_category = bool(categories) if seen else is_category
    if not is_category and (seen or (items and all(map(may_be_number, items)))):
        width = max(lengths, default=len(seen))
        # Lists of the features that are 1 are shorter than a vector would be.
        vary = len(lengths) > 1 or width < len(seen) or (bool(seen) and not items and "[]" in words)
        items = canonical_ids(items) if vary else items
        if all(map(str.isdecimal, items)) and (vary or (not seen and width > 2 and _ascend(lists))):
            width = max([len(seen), *(int(item) + 1 for item in items)])
            check_size(cells.table.name, columns=width)
            word_of = np.repeat(np.arange(len(lists)), [*map(len, lists)])
            block = indicator(word_of, [*map(int, items)], (len(lists), width))
            if width > 2:
                return "lists of the features that are 1", block, [f"[{i}]" for i in range(width)]
        if len(lengths) > 1:
            raise cells.table.fault(
                0, "the vectors of a column differ in length. Give each as many values."
            )
        flat = [item for own in lists for item in own or [""] * width]
        mark = file.decimal if width == 1 else "."
        block = as_numbers(flat, mark, "", lambda _, cause: cells.table.fault(0, cause))
        if (np.abs(block) > np.finfo(np.float32).max).any():
            raise cells.table.fault(0, "a vector holds a number that is too large.")
        block = block.astype(np.float32).reshape(-1, width)
        return "vectors", block, [f"[{i}]" for i in range(width)]
    if categories:  # beside an empty cell, pandas writes 10 as 10.0
        known = dict(zip(canonical_ids(categories), categories, strict=True))
        new = [*{*items} - {*categories}]
        spelling = {w: known.get(p, w) for w, p in zip(new, canonical_ids(new), strict=True)}
        lists = [[spelling.get(item, item) for item in own] for own in lists]
    distinct = len(classes := sorted({*categories}.union(*lists)))
    if not distinct or (distinct > max(rows, len(items)) / 2 and not is_category):
        return f"left out as {'names or free text' if distinct else 'empty'}", None, []
    warn_of_similar_labels(cells.table.name, classes, "categories")
    encoder = MultiLabelBinarizer(classes=classes, sparse_output=True)
    block = sp.csr_array(encoder.fit_transform(lists), dtype=np.float32)
    return "categories, a 0/1 column each", block, [f"={name}" for name in encoder.classes_]
