"""What was run and where, as panels for the report."""

from collections.abc import Iterable

from bench.report import names
from bench.report.statistics.rows import Row, grouped
from bench.report.tables.panels import Cell, Panel
from bench.store.records import Record

_TASKS = {"multiclass": "single-label", "multilabel": "multi-label"}


def _text_panel(title: str, header: list[str], lines: Iterable[list[str]]) -> Panel:
    return Panel(title, header, [[Cell(text) for text in line] for line in lines], len(header))


def _span(numbers: Iterable[int]) -> str:
    low, *_, high = sorted([*numbers] * 2)
    return f"{low:,}" if low == high else f"{low:,}–{high:,}"


def protocol_panel(rows: list[Row]) -> Panel:
    lines = []
    for members in grouped((row for row in rows if row.records), lambda row: row.block).values():
        experiment = members[0].experiment
        records = [record for row in members for record in row.records]
        sizes = (_span(r.split_sizes.get(part, 0) for r in records) for part in names.PARTS)
        lines.append(
            [
                members[0].block_name,
                _TASKS.get(experiment.task, experiment.task),
                names.split_text(experiment),
                " / ".join(sizes),
                str(len({record.split_digest for record in records})),
                names.decision_text(experiment),
                _span(record.labels_left_out.get("test", 0) for record in records),
                experiment.fingerprint[:12],
            ]
        )
    header = ["Dataset", "Task", "Split", "Train / validation / test", "Distinct splits"]
    header += ["Decision rule", "Labels left out of AP and AUROC", "Fingerprint"]
    return _text_panel("Protocol", header, lines)


def settings_panel(rows: list[Row]) -> Panel:
    lines = (
        [
            row.dataset_name,
            row.model_name,
            row.experiment.key,
            row.experiment.revision,
            " ".join(str(record.seed) for record in row.records),
            names.settings_text(row.experiment.flat_settings),
        ]
        for row in rows
    )
    header = ["Dataset", "Model", "Key", "Revision", "Seeds", "Settings"]
    return _text_panel("Every experiment's settings", header, lines)


def provenance_panel(records: list[Record]) -> Panel:
    def environment(record: Record) -> tuple[str, str, str]:
        return (
            f"{record.device}: {record.device_name}, {names.counted(record.threads, 'thread')}",
            record.code_version,
            ", ".join(f"{name} {version}" for name, version in sorted(record.libraries.items())),
        )

    lines = []
    for description, alike in sorted(grouped(records, environment).items()):
        days = sorted(record.created[:10] for record in alike)
        period = " to ".join(dict.fromkeys([days[0], days[-1]]))
        seconds = sum(record.seconds for record in alike)
        lines.append([f"{len(alike):,}", f"{seconds:,.1f}", period, *description])
    header = ["Trials", "Seconds", "Dates", "Device", "Code version", "Libraries"]
    return _text_panel("Provenance", header, lines)
