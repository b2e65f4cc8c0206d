"""What earlier releases stored, brought up to date as it is read. No other file knows of it.

A new setting needs a line here, with the value that gives what the code did without it.
"""

from pathlib import Path
from typing import Any

import numpy as np

_BEFORE_THEY_EXISTED: dict[str, dict[str, Any]] = {
    "split": {
        "folds": None,
        "stratify": False,
        "inductive": False,
        "whole_graphs": False,
        "seed": None,
    },
    "train": {
        "loss": "cross_entropy",
        "class_weight": "none",
        "label_masking": 0.0,
        "shortcuts": True,  # whether any were taken is in the revision
        "batch_size": None,
        "fanout": None,
    },
    "noise": {"wrong_labels": 0.0, "hidden_labels": 0.0, "dropped_edges": 0.0, "added_edges": 0.0},
}
_STACK = {"norm_layer": "none", "learned_residual": False, "linear_head": False}
# A model is known by the settings that it had, since a user's subclass has a name of its own.
_MODELS: list[tuple[set[str], dict[str, Any]]] = [
    ({"layers", "hidden", "input_dropout", "normalization", "residual", "norm_layer"}, _STACK),
    ({"layers", "hidden", "input_dropout", "output_heads", "message_dropout"}, _STACK),
    ({"lookalikes", "position_scale", "label_scale"}, {"consistency": 0.0}),
]
_OF_LOGITS = {
    name: f"{name}@logits" for name in ("micro_ap", "macro_ap", "micro_auroc", "macro_auroc")
}


def dataset_name(name: str) -> str:
    """Records and the configs of `tune` spelt some built-in datasets `bench:actor`."""
    return name.removeprefix("bench:")


def config(document: dict[str, Any]) -> dict[str, Any]:
    """`tune` wrote the settings that it chose, and an account of its search under `tuning`."""
    return {key: value for key, value in document.items() if key != "tuning"}


def studies(folder: Path) -> dict[Path, list[Path]]:
    """`tune` kept a plan for each model and dataset, and a file for each candidate, in order."""
    return {
        plan: sorted(plan.parent.glob("trial-*.json"), key=lambda own: (len(own.name), own.name))
        for plan in sorted(folder.glob("tuning/*/*/study.json"))
    }


def candidate(plan: dict[str, Any], trial: dict[str, Any]) -> dict[str, Any]:
    """One of a study, with its objective on each seed and at each check of the pruner."""
    objective, checks = plan["objective"], trial.get("checks", {})
    scores = {f"seed {seed}": own.get(objective) for seed, own in trial["validation"].items()}
    scores |= {f"check {int(check) + 1}": score for check, score in checks.items()}
    said = ", ".join(f"{name} {100 * v:.1f}" for name, v in scores.items() if v is not None)
    outcome = (
        "pruned" if trial.get("pruned") else trial["failure"] and f"failed: {trial['failure']}"
    )
    return {
        "candidate": trial["number"] + 1,
        "values": trial["values"],
        "validation": trial["score"],
        "seconds": trial["seconds"],
        "failed": int(bool(trial["failure"])),
        "note": "; ".join(filter(None, [outcome, said])),
    }


def experiment(fields: dict[str, Any]) -> dict[str, Any]:
    """An `Experiment` with every setting, and in today's spelling. Its key stays as it is."""
    settings = dict(fields["settings"])
    if "fanout" not in settings.get("train", {}):  # the last setting that 0.2.0 added
        for marks, added in _MODELS:
            if marks <= settings.get("model", {}).keys():
                settings["model"] = _completed(settings["model"], added)
    for section, added in _BEFORE_THEY_EXISTED.items():
        settings[section] = _completed(settings.get(section, {}), added)
    return fields | {
        "settings": settings,
        "dataset_source": dataset_name(fields["dataset_source"]),
    }


def scored(fields: dict[str, Any], task: str | None = None) -> dict[str, Any]:
    """A record, its details or its added scores, from format 1.

    On single-label data, its AP and AUROC ranked raw logits. They stay, under other names.
    """

    def renamed(value: Any) -> Any:
        if isinstance(value, dict):
            return {_OF_LOGITS.get(key, key): renamed(own) for key, own in value.items()}
        return list(map(renamed, value)) if isinstance(value, list | tuple) else value

    fields = fields | {"format_version": 2}
    if task == "multiclass":
        fields |= {name: renamed(fields[name]) for name in ("scores", "slices") if name in fields}
    if (labels := fields.get("by_label")) and labels.get("confusion"):
        fields["by_label"] = labels | {"ap": [None] * len(labels["ap"]), "ap@logits": labels["ap"]}
    return fields


def saved_model(
    fields: dict[str, Any], files: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Format 1 was one fold of one model. Its ids and marks are still to be hashed."""
    seeds, shared = fields["seeds"], {n: fields[n] for n in ("experiment", "code", "revision")}
    is_tuned = fields["experiment"]["settings"]["decision"]["rule"] == "tuned"
    members = [shared | {"seed": seed, "fold": 0, "reads_labels": False} for seed in seeds]
    weights = dict.fromkeys(range(len(seeds)), 1 / max(len(seeds), 1))
    blend = {"fold": 0, "weights": weights, "threshold": fields["threshold"] * is_tuned}
    seen = np.isin(np.arange(len(files["nodes/parts"])), files["nodes/seen"])
    moved = {"nodes/parts": files["nodes/parts"][None], "nodes/seen": seen[None]}
    for place, seed in enumerate(seeds):
        own = (name for name in files if name.startswith(f"seed-{seed}/"))
        moved |= {f"member-{place}/{name.partition('/')[2]}": files[name] for name in own}
        if fields["num_features"]:
            moved[f"scaling-{place}"] = np.pad(files["scaling"], ((0, 3), (0, 0)))
    kept = {name: value for name, value in fields.items() if name not in shared}
    return kept | {"members": members, "blends": [blend]}, files | moved


def _completed(stored: dict[str, Any], added: dict[str, Any]) -> dict[str, Any]:
    return stored | {name: value for name, value in added.items() if name not in stored}
