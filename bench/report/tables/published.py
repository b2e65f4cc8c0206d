"""The notes on a table that sets a user's rows beside a published set's."""

import shlex
from collections.abc import Iterator
from typing import Any

from bench.report import names
from bench.report.sources import PUBLISHED_SETS, SEARCHED_SETS
from bench.report.statistics.comparison import Comparison
from bench.report.statistics.contrasts import paired_seeds
from bench.report.statistics.rows import Row, grouped
from bench.report.tables.advice import Advised

_ASPECTS = {
    "fingerprint": "data",
    "task": "task",
    "split": "split",
    "decision": "decision rule",
    "noise": "noise",
    "synthetic": "data",
}


def _sides(comparison: Comparison) -> tuple[list[Row], list[Row]]:
    """The published rows and the user's own."""
    rows = [row for row in comparison.rows if row.records]
    return [row for row in rows if row.published], [row for row in rows if not row.published]


def _named(rows: list[Row]) -> str:
    models = names.listed(row.model_name for row in rows)
    return f"{models} on {names.listed(row.dataset_name for row in rows)}"


def origin_notes(comparison: Comparison) -> Iterator[str]:
    """Which rows are published, and which of the user's cannot be compared with them."""
    ours, theirs = _sides(comparison)
    if not ((name := comparison.published) and ours):
        return
    yield (
        f"{names.PUBLISHED_MARK} From mlgcn-bench's published set ‘{name}’, whose "
        f"settings {PUBLISHED_SETS[name]}."
        + " The other rows may not have been tuned."
        * bool(theirs)
    )
    varied = [row for row in ours if len({record.split_digest for record in row.records}) > 1]
    if varied and name in SEARCHED_SETS:
        yield names.shared_nodes_note(row.dataset_name for row in varied)
    if any(metric in names.HARDWARE_COSTS for metric in comparison.metrics):
        yield names.HARDWARE_NOTE
    for (reason, advice), rows in grouped(theirs, lambda row: _why_apart(row, ours, name)).items():
        if reason:
            yield Advised(f"Set apart: {_named(rows)}. {reason}", f"To compare, run {advice}.")


def _why_apart(row: Row, ours: list[Row], config: str) -> tuple[str, str]:
    """The reason, and how to run. Empty if the row meets published ones, or its data has none."""

    def changes(other: Row) -> dict[str, Any]:
        own, wanted = row.conditions, other.conditions
        return {key: wanted.get(key) for key in wanted | own if own.get(key) != wanted.get(key)}

    rivals = [other for other in ours if other.dataset == row.dataset]
    nearest = min(rivals, key=lambda other: len(changes(other)), default=None)
    if nearest is None or not (wanted := changes(nearest)):
        return "", ""
    if "task" in wanted:
        return "The task differs.", f"with --set data.task={wanted['task']} added"
    aspects = list(dict.fromkeys(_ASPECTS[key.partition(".")[0]] for key in wanted))
    reason = (
        f"The {names.listed(aspects)} differ{'s' * (len(aspects) == 1)} from the published rows'."
    )
    if "fingerprint" in wanted:
        source = nearest.experiment.dataset_source
        return reason, f"with --datasets {source} and --config {config}"
    settings = nearest.experiment.flat_settings
    pairs = (
        f"{key}={names.value_text(settings.get(key)).replace('null', 'none')}" for key in wanted
    )
    return reason, (
        f"again with --set {shlex.join(pairs)} added, or with --config {config} and without --set"
    )


def pairing_notes(comparison: Comparison) -> Iterator[str]:
    """Where the user's rows have no published ones beside them, or other seeds."""
    if comparison.published is None:
        return
    ours, theirs = _sides(comparison)
    covered = {row.dataset for row in ours}
    if alone := [row.dataset_name for row in theirs if row.dataset not in covered]:
        yield f"The table has no published row on {names.listed(alone)}."
    if again := [row for row in ours if row.experiment.identity in comparison.repeated]:
        yield (
            f"You ran the very experiments of {_named(again)} too. Each is one row, in which "
            "your record of a seed counts."
        )
    by_block = {
        row.block: row for row in ours if row.experiment.identity not in comparison.repeated
    }
    met = [(row, by_block[row.block]) for row in theirs if row.block in by_block]
    uneven = [
        (row, other)
        for row, other in met
        if len(paired_seeds(row, other, names.SECONDS)) < max(len(row.records), len(other.records))
    ]
    if uneven:
        yield (
            f"The seeds or splits of {_named([row for row, _ in uneven])} are not all those of the "
            f"published rows, which are of `--seeds {len(uneven[0][1].records)}`. Means, bold and "
            "ranks use all of a row's seeds; tests use only those that two rows share."
        )
