"""The appendix on searches: each one's space, the values that it chose, and what it cost."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import pandas as pd

from bench.errors import BenchError
from bench.models.metrics import METRICS
from bench.report import names
from bench.report.comparison import Comparison
from bench.report.rows import Row, grouped, settings_order
from bench.report.selection import Tuning
from bench.report.tables.layouts import DASH, Panel
from bench.report.tables.notes import Note
from bench.report.tables.typeset import Table
from bench.report.view import View
from bench.store import older
from bench.store.documents import parsing, read_document
from bench.store.records import Stored

_FACTS = ["candidate", "validation", "chosen", "failed", "seconds", "note"]


class Searched(NamedTuple):
    """`candidates` has a line for each, with `_FACTS` and its `values`."""

    dataset: str
    model: str
    key: str
    names: dict[str, str]  # as they are shown
    objective: str
    space: dict[str, Any]
    candidates: pd.DataFrame
    is_study: bool = False


def _of_row(row: Row, tuning: Tuning) -> Searched:
    search, lines = tuning.search, []
    finished = grouped(tuning.records.values(), lambda record: record.trial[0])
    failed = grouped(tuning.failures.values(), lambda failure: failure.trial[0])
    chosen = Counter(record.trial[0] for record in row.records)
    for identity in dict.fromkeys(search.candidates):
        records, failures = finished.get(identity, []), failed.get(identity, [])
        if records or failures:
            settings = (records or failures)[0].experiment.flat_settings
            scores = [
                r.scores["val"][search.objective]
                for r in records
                if search.objective in r.scores["val"]
            ]
            lines.append(
                {
                    "candidate": search.candidates.index(identity) + 1,
                    "values": {key: settings[key] for key in search.space},
                    "validation": fmean(scores) if scores else None,
                    "chosen": chosen[identity],
                    "failed": len(failures),
                    "seconds": sum(record.seconds for record in records),
                    "note": failures[0].reason if failures else "",
                }
            )
    shown = {"Dataset": row.block_name, "Model": row.method}
    return Searched(
        row.dataset, row.model, row.key, shown, search.objective, search.space, pd.DataFrame(lines)
    )


def _of_study(path: Path, trials: list[Path], view: View) -> Searched:
    plan, lines = read_document(path, Stored).model_dump(), []
    for trial in trials:
        with parsing(trial):
            lines.append(older.candidate(plan, read_document(trial, Stored).model_dump()))
    with parsing(path):
        dataset, model, objective = (
            plan["base"]["dataset"],
            plan["base"]["model"],
            plan["objective"],
        )
        frame = pd.DataFrame(lines, columns=["values", *_FACTS]).astype({"validation": float})
        merits = METRICS[objective].sign * frame["validation"]
        frame["chosen"] = (merits.rank(method="first", ascending=False) == 1).astype(int)
        method = f"{view.model_name(model)} (study {plan['key'][:8]})"
        shown = {"Dataset": view.dataset_name(dataset), "Model": method}
        return Searched(dataset, model, plan["key"], shown, objective, plan["space"], frame, True)


def searches_of(comparison: Comparison, folders: Sequence[Path]) -> list[Searched]:
    view = comparison.view
    studies = [_of_study(*own, view) for folder in folders for own in older.studies(folder).items()]
    found = [_of_row(row, row.tuning) for row in comparison.rows if row.tuning] + [
        own
        for own in studies
        if own.dataset in (view.datasets or [own.dataset])
        and own.model in (view.models or [own.model])
    ]
    if not found:
        raise BenchError("These results hold no search. Run one with `python -m bench tune`.")
    return found


def _space_text(values: Any) -> str:
    if isinstance(values, list):
        return ", ".join(dict.fromkeys(map(names.value_text, values)))
    step = f" by {values['step']}" if values.get("step") else ""
    return f"{values['low']} to {values['high']}{step}{', log' if values.get('log') else ''}"


def _chosen_text(search: Searched, key: str) -> str:
    winners = search.candidates.query("chosen > 0")
    values = [
        own[key]
        for own, n in zip(winners["values"], winners["chosen"], strict=True)
        for _ in range(n)
    ]
    counts = Counter(map(names.value_text, sorted(values, key=lambda v: settings_order({"": v}))))
    return ", ".join(f"{value} ({count}×)" for value, count in counts.most_common()) or DASH


def _panels(search: Searched) -> Iterator[Panel]:
    title, frame = "{Model} on {Dataset}".format(**search.names), search.candidates
    lines = [
        (key, _space_text(own), _chosen_text(search, key)) for key, own in search.space.items()
    ]
    if lines:
        yield Panel.of(title, pd.DataFrame(lines, columns=["Setting", "Space", "Chosen"]))
    if search.is_study and len(frame):
        labels = {
            "Candidate": frame["candidate"],
            "Values": [names.settings_text(own, short=True) for own in frame["values"]],
            "Scores": frame["note"],
        }
        figures = {
            "Validation": (100 * frame["validation"]).map("{:.1f}".format, na_action="ignore"),
            "Seconds": frame["seconds"].map("{:.2f}".format),
        }
        yield Panel.of(f"{title}: every candidate", pd.DataFrame(labels), pd.DataFrame(figures))


def appendix(searches: list[Searched]) -> Table:
    labels = [own.names | {"Objective": names.metric_name(own.objective)} for own in searches]
    figures = [
        {
            "Candidates": len(frame),
            "Failed": (frame["failed"] > 0).sum(),
            "Seconds": f"{frame['seconds'].sum():,.1f}",
        }
        for frame in (own.candidates for own in searches)
    ]
    summary = Panel.of("", pd.DataFrame(labels), pd.DataFrame(figures))
    caption = Note(
        "Each search with the seconds of all its trials, its space, and the values that were "
        "chosen on validation nodes, with the number of splits that chose them."
    )
    study = Note("A study chose once for all splits, by its mean validation score on other seeds.")
    panels = [summary, *(panel for own in searches for panel in _panels(own))]
    return Table(caption, panels, [study] if any(own.is_study for own in searches) else [])


def appendix_sheet(searches: list[Searched]) -> pd.DataFrame:
    """A line for each setting of each candidate. Validation scores are means, in 0 to 1."""
    lines = [
        {"dataset": own.dataset, "model": own.model, "search": own.key, "objective": own.objective}
        | {fact: line[fact] for fact in _FACTS}
        | {
            "setting": key,
            "space": key and _space_text(own.space[key]),
            "value": key and names.value_text(line["values"][key]),
        }
        for own in searches
        for line in own.candidates.to_dict("records")
        for key in own.space or [""]
    ]
    return pd.DataFrame(lines)
