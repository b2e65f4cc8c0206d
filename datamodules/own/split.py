"""A split: a column of train, val and test, a 0/1 column for each, or a file for each."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.datamodules.own.labels import NO_FLAG, flag_values
from bench.datamodules.tables import names
from bench.datamodules.tables.table import Cells, Table

_PARTS = ("train", "val", "test")
_NONE, _UNKNOWN = -1, -2
_SPELLINGS = {word: _PARTS.index(part) for word, part in names.PARTS.items()} | dict.fromkeys(
    ("", "none", "unused", "unlabelled", "unlabeled", "na", "nan"), _NONE
)


class Listed(NamedTuple):
    """Rows that put nodes, or whole graphs, into parts: each is a place in `_PARTS`, or `_NONE`."""

    ids: Cells
    parts: np.ndarray


def _names_parts(table: Table, place: int) -> bool:
    parts = {_SPELLINGS.get(cell.lower(), _UNKNOWN) for cell in table.column(place)}
    return _UNKNOWN not in parts and max(parts) >= 0


def split_columns(table: Table, places: Sequence[int]) -> list[int]:
    """Those that name each row's part, or else the 0/1 columns that are named after one."""
    if (len(places) < 100 or table.header) and (
        found := [p for p in places if _names_parts(table, p)]
    ):
        return found
    named = [p for p in places if names.split_part(table.title(p))]
    masks = [p for p in named if (flag_values(table.column(p)) != NO_FLAG).all()]
    return masks if len({names.split_part(table.title(p)) for p in masks}) > 1 else []


def marked(table: Table, node: int, place: int | None, part: str | None) -> Listed:
    """The rows with a 1 in that column, or all without one."""
    ids, cells = table.ids(node), table.text([] if place is None else [place])
    is_marked = (flag_values(cells.words)[cells.codes] == 1).all(axis=1)
    return Listed(ids, np.where(is_marked, _SPELLINGS[str(part)], _NONE))


def read_splits(table: Table, node: int, places: Sequence[int]) -> list[list[Listed]]:
    """One for each column of parts, or for each set of masks, such as train_0 and test_0."""
    masks: dict[str, dict[str | None, Listed]] = {}
    for place in places if len(places) > 1 and not _names_parts(table, places[0]) else ():
        title = table.title(place)
        if part := names.split_part(title):
            masks.setdefault(re.sub(r"\D", "", title), {})[part] = marked(table, node, place, part)
    for own in (own for own in masks.values() if "train" not in own):  # as in GraphSAGE's files
        is_free = np.all([listed.parts == _NONE for listed in own.values()], axis=0)
        own["train"] = Listed(table.ids(node), np.where(is_free, 0, _NONE))
    if masks:
        return [[*own.values()] for own in masks.values()]
    cells = table.text(places)
    meanings = np.array([_SPELLINGS.get(word.lower(), _UNKNOWN) for word in cells.words])
    for word in np.compress(meanings == _UNKNOWN, cells.words)[:1].tolist():
        raise cells.fault(word, f"{word[:60]!r} is not train, val or test.")
    return [[Listed(table.ids(node), meanings[codes])] for codes in cells.codes.T]


def split_parts(split: list[Listed], places: Callable[[Cells], np.ndarray]) -> list[np.ndarray]:
    """Those in train, val and test. `places` gives each row's node or graph, or -1."""
    rows = pd.concat(
        pd.DataFrame(
            {
                "member": number,
                "row": range(len(own.parts)),
                "part": own.parts,
                "place": places(own.ids)[:, 0],
            }
        )
        for number, own in enumerate(split)
    ).query("part >= 0 and place >= 0")
    rows = rows.drop_duplicates(["place", "part"])
    for twice in rows["place"][rows["place"].duplicated()].iloc[:1]:
        first, second, *_ = rows[rows["place"] == twice].itertuples()
        ids, earlier = split[second.member].ids, split[first.member].ids.table
        where = "" if earlier.name == ids.table.name else f" of {earlier.name}"
        raise ids.table.fault(
            second.row,
            f"the split overlaps: node {ids.at(second.row)!r} is in {_PARTS[second.part]} here and "
            f"in {_PARTS[first.part]} on {earlier.place(first.row)}{where}. Keep one.",
        )
    return [rows["place"][rows["part"] == part].to_numpy() for part in range(len(_PARTS))]
