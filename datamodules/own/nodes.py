"""Matching the ids of a graph's files with each other."""

import logging
import re
import unicodedata
from collections import Counter

from bench.datamodules.ids import Index, was_rounded
from bench.datamodules.limits import check_size
from bench.datamodules.tables import names
from bench.datamodules.tables.table import Cells
from bench.errors import BenchError

log = logging.getLogger(__name__)


def match_nodes(files: dict[str, Cells]) -> tuple[Index, dict[str, int]]:
    """The nodes, which are the ids of every file but the split, and counts of the stray ones."""
    ids = {role: set(cells.ids.words) for role, cells in files.items()}
    uses = Counter(word for words in ids.values() for word in words)
    check_size(files["edges"].name, nodes=len(uses))
    hashtags = any(word[0] in "#%" and count > 1 for word, count in uses.items())
    counts = {}
    for role, cells in files.items():
        if role != "edges":
            _compare(files["edges"], ids["edges"], cells, ids[role])
        alone = [word for word in cells.ids.words if uses[word] == 1]
        for word in alone:
            if cause := _suspicion(word, uses, hashtags):
                raise _fault_at(cells, word, cause)
        counts[f"ids only in {role}" + " (left out)" * (role == "split")] = len(alone)
    return Index(word for role in ids if role != "split" for word in ids[role]), counts


def _fault_at(cells: Cells, word: str, cause: str) -> BenchError:
    return cells.fault(cells.ids.first_row(cells.ids.words.index(word)), cause)


def _suspicion(word: str, known: Counter[str], hashtags: bool) -> str | None:
    """Why an id that only one file has is probably none."""
    if word.isalnum() and not word.isalpha():
        return None
    commented = word.startswith(("#", "%", "//")) and not hashtags
    if commented or (" #" in word and word.partition(" #")[0].strip() in known):
        return (
            f"{word!r} may be a comment or an id. A comment has a line of its own and begins "
            "with '# '; list such an id in the nodes file."
        )
    if names.key(word) in ("node", "nodeid", "id", "source", "src"):
        return (
            f"{word!r} looks like a header among the rows. Move it to the top, or list the id in "
            "the nodes file."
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


def _compare(edges: Cells, in_edges: set[str], other: Cells, in_other: set[str]) -> None:
    strangers = [word for word in other.ids.words if word not in in_edges]
    if strangers:
        unmatched = {_loosely(word): word for word in edges.ids.words if word not in in_other}
        for word in strangers:
            if twin := unmatched.get(_loosely(word)):
                raise _fault_at(
                    other,
                    word,
                    f"{word!r} is not in {edges.name}, which has {twin!r} instead. If they are one "
                    "node, spell them alike; if they are two, give each a row here.",
                )
    for cells in (edges, other):
        for word in (word for word in cells.ids.words if "+" in word and was_rounded(word)):
            cause = f"the id {word!r} was rounded when saved. Save the column as text."
            raise _fault_at(cells, word, cause)
    if len(strangers) == len(in_other):
        raise other.fault(
            0,
            f"no id in this file is in {edges.name}: here is {other.node(0)!r}, there "
            f"{edges.node(0)!r}. Each row needs its node's id, first or in a column named node.",
        )
    if len(strangers) > len(in_other) / 2:
        log.warning(
            "%s: %d of its %d ids are in no edge, such as %r.",
            *(other.name, len(strangers), len(in_other), strangers[0]),
        )
    if "0" in in_edges ^ in_other and all(map(str.isdecimal, in_edges | in_other)):
        low, high = (in_edges, in_other) if "0" in in_edges else (in_other, in_edges)
        if {str(int(word) + 1) for word in low if len(word) < 19} == high:
            raise BenchError(
                f"Of {edges.name} and {other.name}, one counts nodes from 0 and the other from 1. "
                "Give each node the same id in both."
            )
