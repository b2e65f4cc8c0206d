"""Which columns of a table could hold the labels, by their content and their names."""

import re

import numpy as np

from bench.datamodules.ids import canonical_ids
from bench.datamodules.own.label_lists import items_of
from bench.datamodules.own.labels import NO_FLAG, flag_values, mostly_flags
from bench.datamodules.tables import names
from bench.datamodules.tables.delimited import WIDE
from bench.datamodules.tables.table import Table
from bench.datamodules.tables.values import MISSING, is_number

FEWEST_ROWS = 10  # to tell names from classes
_USUAL = names.LABEL | names.LABEL_LIST


def are_all_labels(table: Table, places: list[int], is_given: bool) -> bool:
    """In a file of labels, 0/1 columns called `train` or `dev` are labels like the others."""
    if len(places) == 1:
        return is_given
    titles = [table.title(place) for place in places]
    is_other = any(names.end_key(own) in _USUAL or "mask" in own.lower() for own in titles)
    is_split = {*map(names.split_part, titles)} >= {"train", "val", "test"}
    return not is_other and not is_split and bool(places) and mostly_flags(table, places)


def label_choices(table: Table, places: list[int], is_labels: bool) -> tuple[list[list[int]], bool]:
    """Each set of columns that may be the labels, and whether their names say so.

    `is_labels` is whether the file is called so, or was named in dataset.yaml.
    """
    exact = [p for p in places if names.end_key(table.title(p)) in _USUAL]
    if len(places) > 2 and any(_is_coordinate(table, place, "x") for place in places):
        exact = [place for place in exact if not _is_coordinate(table, place, "y")]
    flags = [p for p in places[:100] + exact if (flag_values(table.column(p)) != NO_FLAG).all()]
    stems = {names.key(table.title(place)).rstrip("0123456789") for place in places}
    if len(places) > 1:
        if len(stems) == 1 and stems <= _USUAL:  # label1, label2 and so on
            return [places], True
        called_so = [p for p in flags if _USUAL & {*names.words(table.title(p))[:1]}]
        if len(called_so) > 1 and not exact and not is_labels:  # label_a, label_b and so on
            return [called_so], True
        if is_labels and (
            not table.header or (mostly_flags(table, places) and {*exact} <= {*flags})
        ):
            return [places], False
        if not exact and all(flag_values(table.column(p)).min() > NO_FLAG for p in places):
            return [places], False
    elif is_labels:
        items = [item for cell in table.column(places[0]) for item in items_of(cell) or [""]]
        are_numbers = all(is_number(item) for item in items if item.lower() not in MISSING)
        if are_numbers or len(set(items)) < max(FEWEST_ROWS, len(items) / 2):
            return [places], bool(exact)  # unlike names

    similar = [p for p in places if (_USUAL - {"y"}) & {*names.words(table.title(p))[-1:]}]
    open_to_any = [*exact, *similar, *(places if is_labels and len(places) == 1 else ())]
    shares = _shares(table, places, open_to_any)
    for named in exact, similar:
        if found := [[place] for place in named if shares.get(place, 1) <= 0.5]:
            nodes = table.nodes(min({*range(table.width)} - {*places, table.graph}, default=0))
            if is_labels and len(set(nodes)) < len(nodes):  # a 0 may deny the label of its row
                found += [[p] for p in flags if [p] not in found and any(table.column(p))]
            if table.title(found[0][0]) == "Label" and (share := shares[found[0][0]]) > 0.2:
                found += [[p] for p in shares if shares[p] < share / 3]  # Gephi's names may repeat
            return found, True
    found = [[place] for place, share in shares.items() if share < 0.9]
    texts = [p for p in places if p not in flags and not any(map(is_number, table.column(p)))]
    if is_labels and len(flags) > 1 and len(flags) + len(texts) == len(places):  # and remarks
        return [flags, *([place] for place in texts if shares.get(place, 1) < 0.5)], False
    return found, False


def _is_coordinate(table: Table, place: int, axis: str) -> bool:
    cells = table.column(place)
    return names.key(table.title(place)) == axis and all(map(is_number, cells))


def _shares(table: Table, places: list[int], named: list[int]) -> dict[int, float]:
    """For each column that may hold classes, its distinct values as a share of its cells."""

    def is_measured(place: int) -> bool:
        numbers = [cell for cell in canonical_ids(table.column(place)) if is_number(cell)]
        if place in named:
            return len(places) > 1 and len({n for n in numbers if "." in n}) > FEWEST_ROWS
        return bool(numbers) and (table.width > WIDE or any("." in cell for cell in numbers))

    places = [place for place in places if not is_measured(place)]
    cells, shares = table.text(places), {}
    for place, codes in zip(places, cells.codes.T, strict=True):
        uses = np.bincount(codes)
        used = {cells.words[code]: uses[code] for code in np.flatnonzero(uses)}
        lists = {w: items_of(w, commas=True) for w in used if w.lower() not in MISSING}
        values = set(canonical_ids([*{item for items in lists.values() for item in items}]))
        if place not in named and (len(values) < 2 or not _may_be_classes(values)):
            continue
        count = sum(used[word] * len(items) for word, items in lists.items())
        if len(values) > 1 or (values and count < FEWEST_ROWS):
            shares[place] = len(values) / count if count >= FEWEST_ROWS else 0
    return shares


def _may_be_classes(values: set[str]) -> bool:
    """Numbers are classes only if they count from about 0, unlike ages or years."""
    if not all(map(is_number, values)):
        return True
    is_whole = all(re.fullmatch(r"-1|\d{1,9}", value) for value in values)
    return is_whole and min(map(int, values)) <= 1 and max(map(int, values)) < 1.5 * len(values)
