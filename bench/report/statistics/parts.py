"""Test scores part by part: by label, by node degree and by label frequency."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bench.report import names
from bench.report.statistics.contrasts import Contrast, contrast_rows, corrected
from bench.report.statistics.measures import Measure
from bench.report.statistics.rows import Row, grouped
from bench.report.statistics.significance import mean
from bench.store.folder import ResultsFolder
from bench.store.records import Details, Record, Slice

DetailsByRow = dict[Row, dict[int, Details]]
LABEL_METRICS = {"precision": "Precision", "recall": "Recall", "f1": "F1", "ap": "AP"}
_FREQUENCIES = ("head", "middle", "tail")


@dataclass(frozen=True)
class Part:
    """A label or a slice, in one block of comparable rows.

    Attributes:
        size: its test nodes or labels, as a mean over seeds.
        rows: as if their records had been tested on this part alone.
    """

    name: str
    size: float
    rows: list[Row]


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
            defined = {metric: value for metric, value in own.items() if value is not None}
            yield label, Slice(by=by, name=name, size=size, scores=defined if size else {})
    for piece in record.slices:
        if piece.by == by == "frequency":
            yield _FREQUENCIES.index(piece.name), piece
        elif piece.by == by:
            yield int(next(iter(re.findall(r"\d+", piece.name)), 0)), piece


def divide(rows: Iterable[Row], by: str, details: DetailsByRow | None = None) -> list[list[Part]]:
    """The parts of each block that has any. `by` is `label`, `degree` or `frequency`."""
    blocks = []
    for members in grouped(rows, lambda row: row.block).values():
        records: dict[tuple[int, str], dict[Row, list[Record]]] = defaultdict(dict)
        sizes: dict[tuple[int, str], dict[int, int]] = defaultdict(dict)
        for row in members:
            seeds = (details or {}).get(row, {})
            for record in row.records:
                for place, piece in _slices(record, by, seeds.get(record.seed)):
                    alone = record.model_copy(update={"scores": {"test": piece.scores}})
                    records[place, piece.name].setdefault(row, []).append(alone)
                    sizes[place, piece.name][record.seed] = piece.size
        parts = [
            Part(key[1], mean(sizes[key].values()), _narrowed(records[key], by))
            for key in sorted(records)
        ]
        blocks += [parts] if parts else []
    return blocks


def _narrowed(records: dict[Row, list[Record]], by: str) -> list[Row]:
    view = next(iter(records)).view
    if by == "label":  # a user's own metric may have the name of one of these
        view = replace(view, measures={m: Measure(title) for m, title in LABEL_METRICS.items()})
    return [replace(row, records=own, view=view) for row, own in records.items()]


def part_metrics(blocks: list[list[Part]]) -> list[str]:
    records = (r for parts in blocks for part in parts for row in part.rows for r in row.records)
    found = {metric for record in records for metric in record.scores["test"]}
    known = [metric for metric in LABEL_METRICS if metric in found]
    return known + sorted(found - {*known}, key=names.metric_order)


def part_contrasts(blocks: list[list[Part]], baseline: str, metric: str) -> dict[Row, Contrast]:
    """Paired differences in every part. All of them form one family for Holm."""
    contrasts = {
        row: contrast
        for parts in blocks
        for part in parts
        for row, contrast in contrast_rows(part.rows, baseline, metric).items()
    }
    return corrected(contrasts)


def validation_score(row: Row, metric: str = "micro_f1") -> float:
    """What picks one of several experiments to show, so that no test score does."""
    return mean([record.scores.get("val", {}).get(metric, 0) for record in row.records])


def confusion(seeds: dict[int, Details]) -> tuple[list[str], list[list[float]]] | None:
    """The classes, and by true and predicted class the mean number of test nodes."""
    counted = [d for d in seeds.values() if d.by_label and d.by_label.confusion]
    if not counted:
        return None
    classes = counted[0].label_names
    totals = [[0] * len(classes) for _ in classes]
    for details in counted:
        for true, predicted, nodes in details.by_label.confusion if details.by_label else ():
            totals[true][predicted] += nodes
    return classes, [[total / len(counted) for total in line] for line in totals]
