"""What a search gives: a config for `run`, and a summary."""

import os
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bench.plan.config import Config, Layer, shipped_configs
from bench.plan.overrides import Changes, parse_overrides
from bench.plan.recipes import applies
from bench.plugins import absolute_spec, is_plugin
from bench.report.names import settings_text
from bench.tuning.ownership import write_own_config
from bench.tuning.study import Study


def write_config(path: Path, config: Config, overrides: Changes, studies: Sequence[Study]) -> None:
    # A section for `sage` also reaches `ml-gcn+sage`, so the longer name must come later.
    ordered = sorted(studies, key=lambda s: (":" in s.setup.source.name, _breadth(s)))
    per_dataset: dict[str, Any] = {}
    for study in ordered:
        experiment = study.base.experiment
        section = per_dataset.setdefault(study.setup.source.name, {"per_model": {}})
        section["per_model"][experiment.model] = parse_overrides(_chosen(study, studies))
    experiments = [study.base.experiment for study in studies]
    if is_plugin(loss := str(overrides.get("train", {}).get("loss"))):  # from any folder
        overrides = overrides | {"train": overrides["train"] | {"loss": absolute_spec(loss)}}
    document = {
        "extends": _reference(config.files[-1], path),
        "datasets": list(dict.fromkeys(e.dataset_source for e in experiments if e.dataset_source)),
        "models": list(dict.fromkeys(experiment.model_source for experiment in experiments)),
        **overrides,
        "per_dataset": per_dataset,
        "tuning": _account(studies),
    }
    write_own_config(path, document)


def _breadth(study: Study) -> tuple[int, bool]:
    return study.setup.spec.name.count("+"), ":" in study.setup.spec.name


def _chosen(study: Study, studies: Sequence[Study]) -> dict[str, Any]:
    """The best trial's value of each setting that this section, or one that reaches it, sets."""
    best, setup = study.best, study.setup
    settings = study.job(best.values if best and best.number else {}).experiment.flat_settings
    keys: list[str] = []
    for other in (study, *studies):
        names = (other.setup.source.name.lower(),), (other.setup.spec.name.lower(),)
        if applies(Layer({}, "", *names), setup.source, setup.spec):
            keys += [*other.setup.fixed, *other.searched]
    if "train.select" in keys:  # choosing `last` drops an earlier patience
        keys.append("train.patience")
    return {key: settings[key] for key in keys if key in settings}


def _reference(base: Path, output: Path) -> str:
    shipped = {path: name for name, path in shipped_configs().items()}
    if base in shipped:
        return shipped[base]
    relative = Path(os.path.relpath(base, output.parent.resolve())).as_posix()
    return relative if "/" in relative else f"./{relative}"


def _account(studies: Sequence[Study]) -> dict[str, Any]:
    datasets: dict[str, Any] = {}
    for study in studies:
        plan, best = study.folder.plan, study.best
        budget = {"objective": plan.objective, "trials": study.budget.trials, "seeds": plan.seeds}
        section = datasets.setdefault(plan.base.dataset, budget | {"per_model": {}})
        scores = {"untuned": study.trials[0].score, "tuned": best.score if best else None}
        section["per_model"][plan.base.model] = {
            "study": plan.key,
            "best_trial": best.number if best else None,
            "failed_trials": len(study.failed),
            **({"pruned_trials": len(study.pruned)} if study.prunes else {}),
            "validation": {k: None if v is None else round(v, 4) for k, v in scores.items()},
            "space": plan.space,
        }
    methods = {"sampler": f"TPE of Optuna {version('optuna')}"}
    if any(study.prunes for study in studies):
        methods["pruner"] = f"PercentilePruner of Optuna {version('optuna')}"
    return methods | {"per_dataset": datasets}


def summary(studies: Sequence[Study]) -> str:
    """A line a study, with validation scores in per cent."""
    counted = ["trials", "failed"] + ["pruned"] * any(study.prunes for study in studies)
    rows = [["dataset", "model", "validation", "untuned", "tuned", *counted, "settings"]]
    for study in studies:
        experiment, best = study.base.experiment, study.best
        scores = study.trials[0].score, best.score if best else None
        settings = settings_text(best.values, short=True) if best else "every trial failed"
        rows.append(
            [
                *(experiment.dataset, experiment.model, study.budget.objective),
                *("-" if score is None else f"{100 * score:.1f}" for score in scores),
                *(str(len(getattr(study, kind))) for kind in counted),
                settings or "nothing to search",
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
