"""What W&B runs hold, as plain values. Users' dashboards depend on these keys."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bench.report import names
from bench.report.comparison import compare, stored_metrics
from bench.store.folder import Contents
from bench.store.records import Curve, Experiment, Record, Search

EPOCH = "epoch"
TABLE = "comparison"
CHARTED = ("micro_f1", "macro_f1", "macro_ap", names.SECONDS)


@dataclass(frozen=True)
class Identity:
    """A run's id follows from what it holds, so that sending it again makes no second run."""

    id: str
    name: str
    group: str
    job_type: str
    config: dict[str, Any]


def trial_identity(experiment: Experiment, seed: int, search: Search | None = None) -> Identity:
    """`search` chose this trial. A longer list has other winners, and so a group of its own."""
    key = search.key if search else experiment.key
    group = f"{key[:8]}-of-{len(search.candidates)}" if search else key[:8]
    subject = f"{experiment.dataset[-50:]}/{experiment.model[-50:]}"  # W&B takes 128 characters
    config = {
        "dataset": experiment.dataset,
        "model": experiment.model,
        "seed": seed,
        "task": experiment.task,
        "experiment": key,
        "fingerprint": experiment.fingerprint,
        "revision": experiment.revision,
    }
    config |= {"candidates": len(search.candidates)} if search else {}
    # W&B reads a dot as nesting, and `model.hidden` would then clash with `model`.
    config |= {key.replace(".", "/"): value for key, value in experiment.flat_settings.items()}
    return Identity(
        id=f"{experiment.key}-{seed}" + (f"-{group}" if search else ""),
        name=f"{subject}/seed-{seed}",
        group=f"{subject}/{group}",
        job_type="trial",
        config=config,
    )


def _with_valid_names(values: dict[str, Any]) -> dict[str, Any]:
    """W&B cannot sort or filter by a name like `micro_f1@0.5`, so each also gets a plain one."""
    valid = {
        re.sub(r"[^\w/]", "_", k.replace("@", "_at_"), flags=re.ASCII): v for k, v in values.items()
    }
    return valid | values


def history(curves: Mapping[str, Curve]) -> list[dict[str, Any]]:
    """One row an epoch, in order."""
    rows: dict[int, dict[str, Any]] = {}
    for name, curve in curves.items():
        for epoch, value in zip(curve.epochs, curve.values, strict=True):
            rows.setdefault(epoch, {EPOCH: epoch})[name] = value
    return [_with_valid_names(rows[epoch]) for epoch in sorted(rows)]


def summary(record: Record) -> dict[str, Any]:
    """Its `val/` scores are the selected epoch's, and replace the curves' last points."""
    scores = {
        f"{split}/{metric}": value
        for split, values in record.scores.items()
        for metric, value in values.items()
    }
    facts = {
        "seconds",
        "parameters",
        "peak_memory",
        "epochs",
        "selected_epoch",
        "threshold",
        "split_digest",
    }
    facts |= {"device", "device_name", "code_version"}
    return _with_valid_names(scores) | record.model_dump(include=facts, exclude_none=True)


def comparison_identity(contents: Contents) -> Identity:
    trials = sorted((record.experiment.key, record.seed) for record in contents.records)
    failed = sorted((failure.experiment.key, failure.seed) for failure in contents.failures)
    searches = sorted((key, len(own.candidates)) for key, own in contents.searches.items())
    digest = hashlib.sha256(repr((trials, failed, *searches)).encode()).hexdigest()[:16]
    name = f"comparison of {names.counted(len(trials), 'trial')}"
    return Identity(f"comparison-{digest}", name, TABLE, TABLE, {"trials": len(trials)})


def comparison_rows(contents: Contents) -> list[dict[str, Any]]:
    """A row an experiment, in per cent. A missing number is None: a column holds one type."""
    comparison = compare(contents, [*stored_metrics(contents), names.SECONDS])
    figures = comparison.cells.set_index(["row", "metric"])[["mean", "sd"]]
    figures = figures.astype(object).where(figures.notna(), None).to_dict()
    lines = []
    for place, row in enumerate(comparison.rows):
        line: dict[str, Any] = {
            "dataset": row.dataset,
            "model": row.model,
            "variant": row.label,
            "seeds": len(row.records),
            "failed": len(row.failures),
        }
        for metric in comparison.metrics:
            line |= {f"{metric}_{name}": own[place, metric] for name, own in figures.items()}
        line["experiment"] = row.key
        line["label"] = f"{row.block_name}: {row.method}"
        lines.append(line)
    return lines
