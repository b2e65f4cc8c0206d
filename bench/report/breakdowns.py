"""Test scores part by part: by label, by node degree and by label frequency; and confusion."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from bench.report import names
from bench.report.comparison import Comparison, score_line
from bench.report.rows import Row
from bench.report.view import Measure
from bench.store.folder import ResultsFolder
from bench.store.records import Details, Record, Slice

DetailsByRow = dict[Row, dict[int, Details]]
LABEL_METRICS = {"precision": "Precision", "recall": "Recall", "f1": "F1", "ap": "AP"}
_FREQUENCIES = ("head", "middle", "tail")


def read_details(rows: Iterable[Row], folders: Sequence[Path]) -> DetailsByRow:
    """By row and seed, what the first of the folders that has them holds beside the records."""
    stores = [ResultsFolder(folder) for folder in folders]

    def first(record: Record) -> Details | None:
        return next(filter(None, (store.details(record) for store in stores)), None)

    found = {row: {r.seed: own for r in row.records if (own := first(r))} for row in rows}
    return {row: seeds for row, seeds in found.items() if seeds}


def _slices(record: Record, by: str, details: Details | None) -> Iterator[tuple[int, Slice]]:
    """Each with its place in reading order: some are absent from some seeds."""
    if by == "label" and details and (scores := details.by_label):
        for label, (name, size) in enumerate(zip(details.label_names, scores.support, strict=True)):
            own = {metric: getattr(scores, metric)[label] for metric in LABEL_METRICS}
            own = {m: value if size and value is not None else math.nan for m, value in own.items()}
            yield label, Slice(by=by, name=name, size=size, scores=own)
    for piece in record.slices:
        if piece.by == by == "frequency":
            yield _FREQUENCIES.index(piece.name), piece
        elif piece.by == by:
            yield int(next(iter(re.findall(r"\d+", piece.name)), 0)), piece


def divided(
    comparison: Comparison, by: str, details: DetailsByRow, only: Sequence[str] = ()
) -> Comparison | None:
    """The comparison within each label or slice, on all their metrics or `only` some, if any."""
    lines, metrics, blocks = [], set[str](), dict[str, int]()
    for number, row in enumerate(comparison.rows):
        block = blocks.setdefault(row.block, len(blocks))
        for record in row.records:
            for place, piece in _slices(record, by, details.get(row, {}).get(record.seed)):
                scores = {m: value for m, value in piece.scores.items() if m in only or not only}
                metrics.update(scores)
                lines += [
                    (block, place, score_line(number, record, *score, piece.name, piece.size))
                    for score in scores.items()
                ]
    parts = [line for *_, line in sorted(lines, key=lambda own: own[:2])]
    view, shown = comparison.view, sorted(metrics, key=names.metric_order)
    if by == "label":  # a user's own metric may have the name of one of these
        view = replace(view, measures={m: Measure(title) for m, title in LABEL_METRICS.items()})
        shown = list(LABEL_METRICS)
    if not parts:
        return None
    return replace(comparison, view=view, metrics=shown, layout="long", by=by, parts=parts)


def confusion(seeds: dict[int, Details]) -> pd.DataFrame | None:
    """By true and predicted class, the mean number of test nodes."""
    counted = [own.by_label.confusion for own in seeds.values() if own.by_label]
    if not any(counted):
        return None
    classes = next(iter(seeds.values())).label_names
    true, predicted, nodes = np.concatenate(counted).T
    totals = np.zeros((len(classes), len(classes)))
    np.add.at(totals, (true, predicted), nodes)
    return pd.DataFrame(totals / len(counted), classes, classes)
