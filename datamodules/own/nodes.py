"""Matching the ids of a graph's files with each other."""

import logging
import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain

import numpy as np
import pandas as pd

from bench.datamodules.ids import natural_order, was_rounded
from bench.datamodules.limits import check_size
from bench.datamodules.tables import names
from bench.datamodules.tables.table import Cells
from bench.errors import BenchError

log = logging.getLogger(__name__)

_HEADERS = ("node", "nodeid", "id", "source", "src")
TOTALS = ("total", "totals", "grandtotal", "sum", "mean", "average")


class Nodes:
    """The ids of every file but the split, in natural order. `counts` are of the stray ones."""

    def __init__(self, files: dict[str, list[Cells]]) -> None:
        every = [cells for own in files.values() for cells in own]
        found, words = pd.factorize(np.array([word for own in every for word in own.words], object))
        check_size(every[0].table.name, nodes=len(words))
        self._codes = dict(
            zip(every, np.split(found, np.cumsum([len(own.words) for own in every])), strict=False)
        )

        def held(members: Iterable[Cells]) -> np.ndarray:
            codes = np.concatenate([self._codes[cells] for cells in members])
            return np.bincount(codes, minlength=len(words)) > 0

        has = {role: held(own) for role, own in files.items()}
        by_name = (
            [c for c in every if c.table.name == name] for name in {c.table.name for c in every}
        )
        uses, in_files = np.sum([*has.values()], axis=0), np.sum([*map(held, by_name)], axis=0)
        for role, own in list(files.items())[1:]:
            _compare(
                every[0], words[has["edges"] & ~has[role]], own, words[has[role] & ~has["edges"]]
            )
        hashtags = cache(lambda: any(word[0] in "#%" for word in words[uses > 1]))
        for word in words[in_files == 1]:
            if cause := _suspicion(word, hashtags):
                raise _fault_at(every, word, cause)
        self.counts = {
            f"ids only in {role}{' (left out)' if role == 'split' else ''}": int(
                (own & (uses == 1)).sum()
            )
            for role, own in has.items()
        }
        kept = np.flatnonzero(uses > has.get("split", 0))
        kept = kept[natural_order(words[kept].tolist())]
        self.ids: list[str] = words[kept].tolist()
        self._places = np.full(len(words), -1, np.int32)
        self._places[kept] = np.arange(len(kept))

    def of(self, cells: Cells) -> np.ndarray:
        """The node of each cell, or -1."""
        return self._places[self._codes[cells]][cells.codes]


def _fault_at(members: list[Cells], word: str, cause: str) -> BenchError:
    return next(cells for cells in members if word in cells.words).fault(word, cause)


def _suspicion(word: str, hashtags: Callable[[], bool]) -> str | None:
    """Why an id that only one file has is probably none."""
    if word.isalnum() and not word.isalpha():
        return None
    commented = word.startswith(("#", "%", "//")) and not hashtags()
    if commented or " # " in word:
        return (
            f"{word!r} may be a comment or an id. A comment has a line of its own and begins "
            "with '# '; list such an id in the nodes file."
        )
    key = names.key(word)
    if key in _HEADERS or key in TOTALS or (word.isascii() and not key):
        return (
            f"{word!r} is in no other file and looks like a header, a total or a note, not a node. "
            "Remove the row, or list the id in the nodes file."
        )
    return None


def _loosely(word: str) -> str:
    """An id without what careless saving changes: case, accents, zeros in front, thousands."""
    if word.isascii() and word.isalnum():
        return word.lower().lstrip("0")
    if re.fullmatch(r"\d{1,3}([.,' \xa0\u202f]\d{3})+", word):
        return re.sub(r"\D", "", word)
    parts = unicodedata.normalize("NFKD", " ".join(word.casefold().split()))
    return "".join(part for part in parts if not unicodedata.combining(part)).lstrip("'0")


def _compare(
    edges: Cells, only_edges: np.ndarray, members: list[Cells], strangers: np.ndarray
) -> None:
    """Refuse what looks like one set of nodes named in two ways, given the ids on one side only."""
    other, there = members[0], edges.table.name
    unmatched = {_loosely(word): word for word in only_edges} if len(strangers) else {}
    for word in strangers:
        if twin := unmatched.get(_loosely(word)):
            raise _fault_at(
                members,
                word,
                f"{word!r} is not in {there}, which has {twin!r} instead. If they are one "
                "node, spell them alike; if they are two, give each a row here.",
            )
    for word in filter(
        was_rounded, chain(*(own.words for own in (edges, *members) if "+" in "".join(own.words)))
    ):
        cause = f"the id {word!r} was rounded when saved. Save the column as text."
        raise _fault_at([edges, *members], word, cause)
    size = len(edges.words) - len(only_edges) + len(strangers)
    if len(strangers) == size:
        raise other.table.fault(
            0,
            f"no id in this file is in {there}: here is {other.at(0)!r}, there "
            f"{edges.at(0)!r}. Each row needs its node's id, first or in a column named node. "
            "If the cells were cut wrongly, give the file's `delimiter` in dataset.yaml.",
        )
    if len(strangers) > size / 2:
        log.warning(
            "%s: %d of its %d ids are in no edge, such as %r.",
            *(other.table.name, len(strangers), size, strangers[0]),
        )
    for low, alone, high in (([edges], only_edges, members), (members, strangers, [edges])):
        if size == len(edges.words) and "0" in alone:
            shifted = {
                str(int(w) + 1) for own in low for w in own.words if w.isdecimal() and len(w) < 19
            }
            if shifted == {word for own in high for word in own.words}:
                raise BenchError(
                    f"{low[0].table.name} counts nodes from 0 and the other file, "
                    f"{high[0].table.name}, from 1. Give each node the same id in both."
                )
