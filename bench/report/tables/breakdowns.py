"""Tables of where a model wins: by label, confusion, node degree or label frequency."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench.errors import BenchError
from bench.report import names
from bench.report.statistics.comparison import Comparison, compare, summarise
from bench.report.statistics.contrasts import Contrast
from bench.report.statistics.parts import (
    LABEL_METRICS,
    DetailsByRow,
    Part,
    confusion,
    divide,
    part_contrasts,
    part_metrics,
    read_details,
)
from bench.report.statistics.rows import Row, grouped
from bench.report.statistics.significance import ALPHA, mean, sample_sd
from bench.report.statistics.view import choose
from bench.report.tables.notes import caption, reading_notes, trouble_notes
from bench.report.tables.panels import DASH, Cell, Panel, Table, score_cell, signed
from bench.report.tables.spreadsheets import identity, sheet
from bench.store.folder import Contents

BREAKDOWNS = ("label", "confusion", "degree", "frequency")
MOST_NAMED = 4
LONGEST_HEADING = 8  # classes with longer names are numbered

# The headings of a part and of its size, and a note on how the parts are made.
_WORDS = {
    "label": (
        "Label",
        "Support",
        "Support is the test nodes that have the label. A seed without any gives it no score.",
    ),
    "degree": (
        "Degree",
        "Nodes",
        "Test nodes are divided by degree: isolated nodes, then the quartiles of the graph's "
        "other nodes. A seed without test nodes in a slice is left out of it.",
    ),
    "frequency": (
        "Frequency",
        "Labels",
        "On each seed, labels are divided into thirds by their number of training nodes, from "
        "frequent (head) to rare (tail).",
    ),
}
_REMEDY = (
    "`python -m bench rescore --results DIR` adds them to a run's older records. An archive "
    "keeps the scores by degree and frequency that its records had, and none by label."
)


@dataclass(frozen=True)
class Breakdown:
    """`lines` are the same figures for a spreadsheet."""

    table: Table
    lines: list[dict[str, Any]]

    @property
    def csv(self) -> str:
        return sheet(list(dict.fromkeys(key for line in self.lines for key in line)), self.lines)


def break_down(
    contents: Contents,
    by: str,
    folders: Sequence[Path] = (),
    metrics: Sequence[str] | None = None,
    **options: Any,
) -> Breakdown:
    """The table for one of `BREAKDOWNS`. `folders` hold the records' details."""
    by = choose("--by value", by, BREAKDOWNS)
    for option, usual in (("layout", "long"), ("split", "test")):
        if (options.get(option) or usual).lower() != usual:
            raise BenchError(f"--by {by} has no --{option} {options[option]}. Leave one out.")
    scored = metrics or options.get("baseline") or not options.get("deviations", True)
    if by == "confusion" and scored:
        raise BenchError(
            "--by confusion only counts nodes. Leave out --metrics, --baseline and --no-deviations."
        )
    comparison = compare(contents, **options)
    rows = [row for row in comparison.rows if row.records]
    details = read_details(rows, folders) if by in ("label", "confusion") else {}
    if by == "confusion":
        shown, found = [], _confusions(comparison, rows, details)
    elif blocks := divide(rows, by, details):
        stored = part_metrics(blocks)
        asked = [metrics] if isinstance(metrics, str) else metrics or stored
        shown = list(dict.fromkeys(choose(f"metric by {by}", name, stored) for name in asked))
        found = by_part(comparison, by, blocks, shown)
    else:
        raise BenchError(f"These records hold no scores by {by}. {_remedies(rows)}")
    # Scores by label are not among a record's metrics, whatever they are called.
    reading = reading_notes(replace(comparison, metrics=[] if by == "label" else shown))
    found.table.notes.extend([*reading, *trouble_notes(comparison)])
    return found


def by_part(
    comparison: Comparison, by: str, blocks: list[list[Part]], metrics: list[str]
) -> Breakdown:
    """For each block a panel of scores, and with a baseline one of differences."""
    baseline = comparison.baseline
    contrasts = {m: part_contrasts(blocks, baseline, m) if baseline else {} for m in metrics}
    heading, size, note = _WORDS[by]
    titles = [LABEL_METRICS.get(metric) or comparison.measure(metric).title for metric in metrics]
    panels, lines = [], []
    for parts in blocks:
        scores, gains = [], []
        for part in parts:
            within = _within(comparison, part, metrics)
            for row in part.rows:
                labels = [Cell(part.name), Cell(row.method_name)]
                seeds = max(len(row.values(metric)) for metric in metrics)
                cells = [score_cell(within, row, m, seeds) for m in metrics]
                scores.append([*labels, Cell(str(seeds)), Cell(_count(part.size)), *cells])
                own = {metric: contrasts[metric].get(row) for metric in metrics}
                if any(own.values()):
                    gains.append([*labels, *map(_gain, own.values())])
                line = identity(comparison, row) | {
                    by: part.name,
                    size.lower(): round(part.size, 4),
                }
                lines.append(line | {k: v for m in own for k, v in _figures(row, m, own[m])})
        title = parts[0].rows[0].block_name
        panels.append(Panel(title, [heading, "Model", "Seeds", size, *titles], scores, 2))
        if gains:
            title += f": difference from {comparison.baseline_name}, in points"
            panels.append(Panel(title, [heading, "Model", *titles], gains, 2))
    notes = [f"{note} Counts are means over seeds."]
    if baseline:
        notes += _test_notes(comparison.baseline_name, contrasts)
    covered = {
        (row.experiment.identity, record.seed)
        for parts in blocks
        for part in parts
        for row in part.rows
        for record in row.records
    }
    notes += _lacking(comparison.rows, covered, f"scores by {by}")
    return Breakdown(Table(caption(comparison), panels, notes), lines)


def _count(number: float) -> str:
    return f"{number:.1f}".removesuffix(".0")


def _within(comparison: Comparison, part: Part, metrics: list[str]) -> Comparison:
    """The comparison of this part alone."""
    view, summaries = part.rows[0].view, {}
    for metric in metrics:
        found = summarise(part.rows, metric, view.measure(metric))
        # Where all tie, as on a label that no model finds, none has won.
        tied = all(summary.best for summary in found.values())
        summaries[metric] = {r: replace(s, best=s.best and not tied) for r, s in found.items()}
    return replace(comparison, layout="long", summaries=summaries, contrasts={}, view=view)


def _gain(contrast: Contrast | None) -> Cell:
    if contrast is None or (difference := contrast.test.difference) is None:
        return Cell(DASH)
    margin = f" ± {interval[1] - difference:.2f}" if (interval := contrast.test.interval) else ""
    return Cell(signed(difference) + margin, tail=contrast.mark)


def _figures(row: Row, metric: str, contrast: Contrast | None) -> Iterator[tuple[str, Any]]:
    values = row.values(metric).values()
    figures = {"mean": mean(values) if values else None, "sd": sample_sd(values)}
    figures["seeds"] = len(values)
    if contrast:
        test = contrast.test
        low, high = test.interval or (None, None)
        figures |= {"pairs": test.pairs, "diff": test.difference, "ci_low": low, "ci_high": high}
        figures |= {"p": test.p, "p_holm": contrast.p_holm}
    for field, value in figures.items():
        yield f"{metric}_{field}", float(f"{value:.6g}") if isinstance(value, float) else value
    if contrast:
        yield f"{metric}_verdict", contrast.verdict


def _test_notes(baseline: str, contrasts: dict[str, dict[Row, Contrast]]) -> Iterator[str]:
    every = [contrast for by_row in contrasts.values() for contrast in by_row.values()]
    if not every:
        yield f"No other model has a score to compare with {baseline}."
    if any(contrast.p_holm is not None for contrast in every):
        yield (
            "A difference is the mean over paired seeds ± half its 95% interval, which is not "
            f"corrected. ↑ better and ↓ worse than {baseline} at p < {ALPHA}: two-sided t-test, "
            "with Holm's correction over all of a metric's tests in this table."
        )
    if obstacles := [contrast.test.obstacle for contrast in every if contrast.test.obstacle]:
        yield f"Differences without an interval were not tested ({names.listed(obstacles)})."


def _remedies(rows: list[Row]) -> str:
    ours = "A published set has no logits to compute them from; run those models yourself."
    return " ".join(dict.fromkeys(ours if row.published else _REMEDY for row in rows)) or _REMEDY


def _lacking(rows: list[Row], covered: set[tuple[str, int]], what: str) -> Iterator[str]:
    gaps = (
        r for r in rows if any((r.experiment.identity, s.seed) not in covered for s in r.records)
    )
    for published, short in grouped(gaps, lambda row: row.published).items():
        which = names.counted(len(short), "published " * published + "experiment")
        which = names.listed(row.name for row in short) if len(short) <= MOST_NAMED else which
        yield f"Some or all seeds of {which} hold no {what}. {_remedies(short)}"


def _confusions(comparison: Comparison, rows: list[Row], details: DetailsByRow) -> Breakdown:
    single = [row for row in rows if row.experiment.task == "multiclass"]
    if rows and not single:
        raise BenchError(
            "A confusion matrix is for single-label data, and these results are multi-label. "
            "Use --by label."
        )
    panels, lines = [], []
    for row in single:
        if not (found := confusion(details.get(row, {}))):
            continue
        classes, matrix = found
        numbered = max(map(len, classes)) > LONGEST_HEADING
        headings = [str(place + 1) for place in range(len(classes))] if numbered else classes
        body = []
        for heading, true, counts in zip(headings, classes, matrix, strict=True):
            name = f"{true} ({heading})" if numbered else true
            body.append([Cell(name), *(Cell(f"{nodes:.1f}") for nodes in counts)])
            lines += [
                identity(comparison, row)
                | {"true": true, "predicted": predicted, "nodes": round(nodes, 4)}
                for predicted, nodes in zip(classes, counts, strict=True)
            ]
        panels.append(Panel(row.name, ["True class", *headings], body, 1))
    if not panels:
        raise BenchError(f"These records hold no scores by label. {_remedies(single)}")
    covered = {
        (row.experiment.identity, seed)
        for row, seeds in details.items()
        for seed, own in seeds.items()
        if own.by_label
    }
    notes = list(_lacking(single, covered, "scores by label"))
    if others := [row.dataset_name for row in rows if row not in single]:
        notes.append(f"Multi-label data has no confusion matrix: {names.listed(others)}.")
    text = "Test nodes by true class (rows) and predicted class (columns), as means over seeds."
    return Breakdown(Table(text, panels, notes), lines)
