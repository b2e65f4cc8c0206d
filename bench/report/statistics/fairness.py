"""The settings in which the models of a comparison were not treated alike."""

from collections import defaultdict
from typing import Any

from bench.models.catalog import MODELS
from bench.report import names
from bench.report.statistics.rows import Row, grouped

Unequal = dict[str, dict[str, list[str]]]  # by setting, then by its values as text: the models
_WEIGHTS = ("train.pos_weight", "train.class_weight")


def _training(row: Row) -> dict[str, Any]:
    """The `train` and `data` settings that had an effect. The others decide who is compared."""
    settings = row.experiment.flat_settings
    settings = {k: v for k, v in settings.items() if k.startswith(("train.", "data."))}
    settings.pop("data.task", None)  # compared rows have one task, however it was arrived at
    settings.pop("train.shortcuts")  # they change the speed, and not the method
    every = settings.pop("train.validate_every")
    if settings["train.select"] != "last":
        settings["train.validate_every"] = every or 1
    if row.model in MODELS and not MODELS[row.model].has_loss:
        return {k: v for k, v in settings.items() if k.startswith("data.") or k in _WEIGHTS}
    return settings


def unequal_settings(rows: list[Row]) -> dict[tuple[str, str, str], Unequal]:
    """By `Row.block`. A grid that every model ran in full is no inequality."""
    found = {}
    for block, members in grouped((r for r in rows if r.records), lambda row: row.block).items():
        values: dict[str, dict[str, set[Any]]] = defaultdict(lambda: defaultdict(set))
        for row in members:
            for key, value in _training(row).items():
                values[key][row.model].add(value)
        by_value = {key: _by_value(of_models) for key, of_models in values.items()}
        if unequal := {key: groups for key, groups in by_value.items() if len(groups) > 1}:
            found[block] = unequal
    return found


def _by_value(values: dict[str, set[Any]]) -> dict[str, list[str]]:
    return grouped(values, lambda model: " or ".join(sorted(map(names.value_text, values[model]))))
