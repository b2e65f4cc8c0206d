"""The labels file: a row for each node and label, a list in one cell, or a 0/1 column a label."""

import json
import re
from collections import Counter
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from bench.datamodules.assemble import indicator
from bench.datamodules.formats.checks import is_measurement
from bench.datamodules.ids import Index, canonical_ids, warn_of_similar_labels
from bench.datamodules.limits import check_size
from bench.datamodules.own.label_lists import lists_numbers, split_lists
from bench.datamodules.own.manifest import LabelsFile
from bench.datamodules.tables import names
from bench.datamodules.tables.delimited import SPACES
from bench.datamodules.tables.sheet import Sheet, filled_width
from bench.datamodules.tables.table import Cells, RaggedRow, Table
from bench.datamodules.tables.values import MISSING, are_dates, is_number, may_be_number

_FLAGS = dict.fromkeys(("1", "true", "yes", "x"), 1) | dict.fromkeys(("0", "false", "no"), 0)
_MAYBE_MISSING = {*MISSING, "-1", "unknown", "unlabelled", "unlabeled", "unassigned", "missing"}
_UNKNOWN = _MAYBE_MISSING - {""}
_AROUND_NUMBER = re.compile(r"^[\s\[$€£¥]+|[\s\]$€£¥%]+$")
_EMPTY, NO_FLAG = -1, -2


class Labels(NamedTuple):
    """`by_row` is 0/1, with a row for each of `nodes` and a column for each of `names`.

    `known` marks the rows that are labelled even if they are all 0.
    """

    nodes: Cells
    by_row: sp.csr_array
    names: list[str]
    known: Any = False


def read_labels(table: Table, node: int, columns: list[int], file: LabelsFile, task: str) -> Labels:
    if len(columns) > 1 and mostly_flags(table, columns):
        return _flag_columns(table.ids(node), columns, file, task)
    may_spill = False
    is_the_rest = columns == [*range(node + 1, table.width)]
    if not file.columns and is_the_rest and not (table.header and len(columns) > 1):
        # Without quotes, a list of labels spills over into further cells.
        plural = bool(columns) and names.key(table.title(columns[0])) in names.LABEL_LIST
        may_spill = not table.header or plural or table.sheet.delimiter == SPACES
        # Editors drop a tab at the end of a line.
        table = replace(table, ragged=may_spill or table.sheet.delimiter == "\t")
    try:
        nodes = table.ids(node)
    except RaggedRow:
        if not may_spill:
            raise
        table = _widened(table)
        nodes, columns = table.ids(node), [*range(node + 1, table.width)]
    if not columns:
        raise table.top_fault("expected a node's id, then its labels.")
    return _named_labels(nodes, table.text(columns), file, table.title(columns[0]), task)


def flag_values(words: list[str]) -> np.ndarray:
    flags = {"": _EMPTY, **_FLAGS}
    return np.array([flags.get(word.lower(), NO_FLAG) for word in canonical_ids(words)], np.int8)


def mostly_flags(table: Table, columns: list[int]) -> bool:
    """Mostly, so that one bad cell is reported and does not turn 0 and 1 into labels' names."""
    cells = [canonical_ids(table.column(place)) for place in columns[:100]]
    values = np.array(
        [flag_values(["0" if c.lower() in _UNKNOWN else c for c in own]) for own in cells]
    )
    filled = values != _EMPTY
    if table.header is None:
        full = np.mean([filled_width(row.cells) == table.width for row in table.sample])
        if full < 0.8 and (values == NO_FLAG).any():
            return False
    return (values >= 0).sum() >= 0.8 * filled.sum()


def _flag_columns(nodes: Cells, columns: list[int], file: LabelsFile, task: str) -> Labels:
    table, cells = nodes.table, nodes.table.text(columns)
    titles = [table.title(p) if table.header else str(n) for n, p in enumerate(columns)]
    titles = canonical_ids(titles)
    for title in (title for title, uses in Counter(titles).items() if uses > 1 or not title):
        raise table.top_fault(f"each label's column needs a name of its own, unlike {title!r}.")
    words = canonical_ids(cells.words)
    meanings, is_listed = flag_values(words), np.isin(words, [*map(str, file.unlabelled)])
    if not (meanings == 0).any() and "-1" in words and "-1" not in map(str, file.unlabelled):
        meanings[np.equal(words, "-1")] = 0
    meanings[is_listed] = _EMPTY
    values = meanings[cells.codes]
    bad = values == NO_FLAG
    if (meanings == 0).any():  # then an empty cell is not just another way to write 0
        values[is_listed[cells.codes].any(axis=1)] = _EMPTY
        bad = (values < 0) & (values != _EMPTY).any(axis=1, keepdims=True)
    for row, column in np.argwhere(bad)[:1]:
        word = words[cells.codes[row, column]][:60]
        listed = json.dumps([*file.unlabelled, word], ensure_ascii=False)
        found = f"{word!r} is neither 0 nor 1" if word else "the 0 or 1 is missing"
        raise table.fault(
            row,
            f"in the column of label {titles[column]!r}, {found}. To leave the nodes with such a "
            f"cell unlabelled, write `labels: {{unlabelled: {listed}}}` in dataset.yaml.",
        )
    nodes.distinct_rows("labels", values == 1)
    index = Index(titles)
    check_size(table.name, labels=len(index))
    rows, places = np.nonzero(values == 1)
    by_row = indicator(rows, index.places(titles)[places], values.shape)
    return with_known_zeros(
        Labels(nodes, by_row, index.names, (values == 0).any(axis=1)), file, task
    )


def with_known_zeros(labels: Labels, file: LabelsFile, task: str) -> Labels:
    """Of the rows that spell out their zeros. Under one class a node, all 0 is unlabelled."""
    counts = np.diff(labels.by_row.indptr)
    zeros = np.flatnonzero(labels.known & (counts == 0))
    if not (len(zeros) and counts.any()) or task == "multiclass" or file.all_zero == "unlabelled":
        return labels._replace(known=False)
    if task == "auto" and counts.max() == 1 and not file.all_zero:
        raise labels.nodes.table.fault(
            zeros[0],
            "a row of zeros may mean that its node has none of these labels, or that its class is "
            "unknown. Save the following as dataset.yaml, or with `unlabelled` in place of `known`."
            "\n\nlabels: {all_zero: known}\n",
        )
    return labels


def _widened(table: Table) -> Table:
    """With as many columns as its longest row has."""
    rows = list(table.sheet.rows())
    width = max(filled_width(row.cells) for row in rows[table.start :])
    check_size(table.name, values=width * len(rows))
    sheet = Sheet(table.name, rows)
    sheet.width = width
    return replace(table, sheet=sheet, width=width)


def _named_labels(nodes: Cells, cells: Cells, file: LabelsFile, title: str, task: str) -> Labels:
    unlabelled = set(map(str, file.unlabelled))
    cells = cells.respelled(["" if word in unlabelled else word for word in cells.words])
    codes, words = cells.codes, cells.words
    filled = np.array([bool(word) for word in words])[codes[:, 0]]
    cells_of_node = indicator(
        nodes.codes[filled, 0], codes[filled, 0], (len(nodes.words), len(words))
    )
    has_several = np.diff(cells_of_node.indptr) > 1
    if task == "auto" and not lists_numbers(words, file.separator, title):
        spills = np.array([bool(word) for word in words])[codes[:, 1:]].any()
        _refuse_measurement(cells, title, spills or has_several.mean() > 0.05)
    lists = split_lists(cells, file.separator, several_rows=has_several.any(), title=title)
    found = list({name for items in lists for name in items})
    spelling = dict(zip(found, canonical_ids(found), strict=True))
    lists = [[spelling[name] for name in items] for items in lists]
    is_gap = np.array([word.lower() in _MAYBE_MISSING for word in words])
    sizes = {len(items) for items in compress(lists, ~is_gap) if items}
    flags = {*flag_values([*{name for items in compress(lists, ~is_gap) for name in items}])}
    are_vectors = len(sizes) == 1 and max(sizes) > 1 and flags == {0, 1}
    if are_vectors:  # each cell is a whole row of 0 and 1
        lists = [[*map(str, np.flatnonzero(flag_values(items) == 1))] for items in lists]
    lists = [[name for name in items if name not in unlabelled] for items in lists]
    _question_names(cells, lists, file)

    index = Index(name for items in lists for name in items)
    word_of = np.repeat(np.arange(len(words)), [len(items) for items in lists])
    label_of = index.places([name for items in lists for name in items])
    by_word = indicator(word_of, label_of, (len(words), len(index)))
    rows = np.repeat(np.arange(len(codes)), codes.shape[1])
    by_row = indicator(rows, codes.ravel(), (len(codes), len(words))) @ by_word
    labels = Labels(nodes, by_row, index.names, ~is_gap[codes[:, 0]] & are_vectors)
    check_size(cells.table.name, labels=len(index))
    warn_of_similar_labels(cells.table.name, index.names)
    return with_known_zeros(labels, file, task)


def _refuse_measurement(cells: Cells, title: str, is_multilabel: bool) -> None:
    """By most of the cells, so that one `<0.01` does not turn numbers into classes."""
    cells = cells.respelled(canonical_ids([_AROUND_NUMBER.sub("", word) for word in cells.words]))
    uses = pd.Series(np.bincount(cells.codes.ravel(), minlength=len(cells.words)), cells.words)
    uses = uses[[word.lower() not in _MAYBE_MISSING for word in cells.words]]
    numbers = uses[[*map(may_be_number, uses.index)]]
    if numbers.sum() > 0.8 * uses.sum():
        spelled = [word.replace(",", ".").replace("−", "-") for word in numbers.index]
        values = pd.to_numeric(spelled, errors="coerce").astype(float)
        is_measured = is_measurement(values, numbers.to_numpy(), title)
        if is_multilabel:  # then they are codes, unless they are fractions that hardly recur
            is_measured &= len(values) > uses.sum() / 2 and bool((values % 1).any())
    else:
        is_measured = len(uses) > 20 and not is_multilabel and are_dates([*uses.index])
    if is_measured:
        raise cells.table.top_fault(
            f"the labels are {len(uses):,} different values such as {uses.index[0]!r}. That is a "
            "measurement, and no class. Divide it into classes. If they are lists, write `task: "
            "multilabel` in dataset.yaml, and if they are classes, `task: multiclass`."
        )


def _question_names(cells: Cells, lists: list[list[str]], file: LabelsFile) -> None:
    gaps = {}
    for word, items in zip(cells.words, lists, strict=True):
        for name in items:
            if cells.codes.shape[1] > 1 and is_number(name) and "." in name:
                raise cells.fault(
                    word,
                    f"{name!r} is a score, not a label. Use 0 and 1, or list the labels' `columns` "
                    "in dataset.yaml.",
                )
        if len(items) == 1 and items[0].lower() in _MAYBE_MISSING:
            gaps[items[0]] = word
    # Beside one other label, as -1 is beside 1, it can only be a class.
    others = {name for items in lists for name in items} - gaps.keys()
    if gaps and len(others) > 1 and "unlabelled" not in file.model_fields_set:
        first, listed = min(gaps), json.dumps(sorted(gaps))
        raise cells.fault(
            gaps[first],
            f"{first!r} may be a label, or mean that the label is unknown. Save the following as "
            f"dataset.yaml, or if it is a label, with an empty list.\n\n"
            f"labels: {{unlabelled: {listed}}}\n",
        )
