"""From layers of settings to validated recipes, before any data is read."""

import difflib
import logging
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from bench.datamodules.catalog import DATASETS, GROUPS, SYNTHETIC, builtin_entry
from bench.datamodules.inputs import SYMMETRIC_NEEDS_UNDIRECTED
from bench.datamodules.settings import (
    STRATIFIABLE,
    DataSettings,
    NoiseSettings,
    SplitRule,
    SyntheticSettings,
    check_split_changes,
)
from bench.errors import BenchError, unknown_name
from bench.models.catalog import CATALOG, MODELS
from bench.models.settings import MOST_LAYERS, DecisionSettings, TrainSettings
from bench.models.spec import ModelSpec
from bench.plan.config import SECTIONS, Layer
from bench.plan.overrides import Changes
from bench.plan.sources import FEATURELESS, Source
from bench.settings import Settings

log = logging.getLogger(__name__)
COMMAND_LINE = "--set"
LARGEST_GRID = 10_000
_FIXED_SECTIONS: dict[str, type[Settings]] = {
    "data": DataSettings,
    "synthetic": SyntheticSettings,
    "split": SplitRule,
    "noise": NoiseSettings,
    "train": TrainSettings,
    "decision": DecisionSettings,
}


@dataclass(frozen=True)
class Recipe:
    """Every setting of one experiment. `split` holds changes to the dataset's own rule."""

    data: DataSettings
    synthetic: SyntheticSettings
    split: dict[str, Any]
    noise: NoiseSettings
    model: Settings
    train: TrainSettings
    decision: DecisionSettings

    @property
    def validates(self) -> bool:
        """Whether there are validation nodes, as under every dataset's own rule."""
        return SplitRule(val=self.split.get("val")).val != 0


def model_names(spec: ModelSpec) -> set[str]:
    """The sections that apply: for `ml-gcn+sage` also `sage`, for `net:make` also `make`.

    A user's class takes a built-in model's recipe by extending it, never by sharing its name.
    """
    names = {encoder := spec.name.lower()}
    for prefix in spec.prefixes:
        names.add(encoder := encoder.removeprefix(f"{prefix}+"))
    names |= {encoder.rpartition(":")[2], *([spec.final_step.name] if spec.final_step else [])}
    if spec.is_built_in:
        return names
    return names.difference(MODELS) | ({spec.parent} if spec.parent else set())


def applies(layer: Layer, source: Source, spec: ModelSpec) -> bool:
    return source.takes(layer) and (not layer.models or _names_model(layer, spec))


def _names_model(layer: Layer, spec: ModelSpec) -> bool:
    return not model_names(spec).isdisjoint(layer.models)


def keys_meant_for(spec: ModelSpec, specs: list[ModelSpec], layers: Sequence[Layer]) -> list[str]:
    """`model` keys in the model's own sections, and general ones that no chosen model knows."""
    known = {name for other in specs for name in other.settings.model_fields}
    return [
        name
        for layer in layers
        for name in layer.changes.get("model", {})
        if (_names_model(layer, spec) if layer.models else name not in known)
    ]


def check_layers(
    layers: Sequence[Layer],
    sources: Sequence[Source],
    specs: list[ModelSpec],
    listed: Sequence[str] = (),
) -> None:
    """Refuse unknown settings and mistyped section names, whether or not this run uses them.

    `listed` is what the config itself would run, for which it may well have sections.
    """
    datasets = [source.name.lower() for source in sources]
    running = [name for spec in specs for name in model_names(spec)]
    groups = [group for group in GROUPS if group != "all"]
    for layer in layers:
        try:
            for kind, names, used, known in (
                ("dataset", layer.datasets, datasets, [*DATASETS, SYNTHETIC, *groups, FEATURELESS]),
                ("model", layer.models, running, list(CATALOG)),
            ):
                unlisted = [n for n in names if not any(_is_named(s, n) for s in listed)]
                _check_names(kind, unlisted, used, known)
            _check_own_models(layer, specs, running)
            _check_keys(layer, specs)
        except BenchError as error:
            raise BenchError(f"{layer.origin}: {error}") from None


def _is_named(source: str, name: str) -> bool:
    """Whether a path or MODULE:CALLABLE goes by `name`, judged without loading it."""
    last = Path(source).name.replace(".py:", ":")
    return name in (last, last.rpartition(":")[2], last.partition(".")[0])


def _check_names(kind: str, names: Sequence[str], used: Collection[str], known: list[str]) -> None:
    for name in names:
        if name in known or name in used or builtin_entry(name) or "+" in name:
            continue
        if difflib.get_close_matches(name, [*known, *used], cutoff=0.7):
            raise unknown_name(kind, name, dict.fromkeys([*known, *used]))
        log.warning("The config's section for %r matches no %s of this run.", name, kind)


def _check_own_models(layer: Layer, specs: list[ModelSpec], running: Collection[str]) -> None:
    for spec in () if layer.is_shipped else specs:
        name = spec.name.lower().rpartition(":")[2]
        if name in MODELS and name in layer.models and name not in running:
            log.warning("%s is for the built-in %s. Yours is %s.", layer.origin, name, spec.name)


def _check_keys(layer: Layer, specs: list[ModelSpec]) -> None:
    candidates = specs if layer.origin == COMMAND_LINE else [*specs, *CATALOG.values()]
    if layer.models:
        candidates = [spec for spec in candidates if _names_model(layer, spec)]
    valid = [f"model.{name}" for spec in candidates for name in spec.settings.model_fields]
    valid += [f"{s}.{name}" for s, kind in _FIXED_SECTIONS.items() for name in kind.model_fields]
    for section, values in layer.changes.items():
        for name in values:
            key = f"{section}.{name}" if section else name
            if key in valid or (section == "model" and not candidates):
                continue
            if key in ("seeds", "datasets", "models"):
                raise BenchError(f"{key} is not a setting. Use --{key}.")
            if elsewhere := [other for other in valid if other.endswith(f".{name}")]:
                raise BenchError(f"Unknown setting {key!r}. Did you mean {elsewhere[0]!r}?")
            nearby = [other for other in valid if other.startswith(f"{section}.")]
            raise unknown_name("setting", key, dict.fromkeys(nearby or valid))


def recipes_for(layers: Sequence[Layer], source: Source, spec: ModelSpec) -> list[Recipe]:
    """The recipe of a model on a dataset: one for each combination of listed values."""
    layers = [layer for layer in layers if applies(layer, source, spec)]
    recipes: list[Recipe] = []
    known = spec.settings.model_fields
    for grid in [layer.grid for layer in layers if layer.grid] or [0]:
        merged: Changes = {section: {} for section in SECTIONS}
        for layer in layers:
            if layer.grid in (0, grid):
                _merge(merged, layer.changes)
        merged["model"] = {name: v for name, v in merged["model"].items() if name in known}
        try:
            recipes += [_validated(v, source, spec) for v in _grid(merged, spec, len(recipes))]
        except BenchError as error:
            raise BenchError(f"{spec.name} on {source.name}: {error}") from None
    # Where --set leaves the grids nothing to vary, commands that take no grid can run.
    return recipes[:1] if all(recipe == recipes[0] for recipe in recipes) else recipes


def departures(
    config: Sequence[Layer], source: Source, spec: ModelSpec, recipe: Recipe
) -> list[str]:
    """The settings that `--set` or a grid has moved from the config's value, or the default."""
    own = {
        (section, name): value
        for layer in config
        if applies(layer, source, spec) and not layer.grid
        for section, values in layer.changes.items()
        for name, value in values.items()
        if not isinstance(value, list)
    }
    sections: dict[str, Settings] = {
        "data": recipe.data,
        "model": recipe.model,
        "train": recipe.train,
    }
    return [
        f"{section}.{name}"
        for section, settings in sections.items()
        for name, field in type(settings).model_fields.items()
        if getattr(settings, name) != own.get((section, name), field.default)
    ]


def _merge(merged: Changes, changes: Changes) -> None:
    kind, new_kind = (
        str(layer.get("split", {}).get("kind") or "").replace("-", "_")
        for layer in (merged, changes)
    )
    if new_kind in ("published", "public") or (kind and new_kind and new_kind != kind):
        # Sizes belong to the kind they were given for.
        kept = ["inductive", "whole_graphs", *["stratify"] * (new_kind in STRATIFIABLE)]
        kept += ["seed"] * (new_kind != "kfold")
        merged["split"] = {k: v for k, v in merged["split"].items() if k in kept}
    select = changes.get("train", {}).get("select")
    if "last" in (select if isinstance(select, list) else [select]):
        merged["train"].pop("patience", None)
    for section in merged:
        merged[section] |= changes.get(section, {})


def _grid(merged: Changes, spec: ModelSpec, earlier: int) -> Iterator[Changes]:
    def choices(section: str, name: str, value: Any) -> list[Any]:
        if not isinstance(value, list):
            return [value]
        default = spec.settings.model_fields[name].default if section == "model" else None
        if isinstance(default, list | tuple) and not (value and isinstance(value[0], list)):
            return [value]  # this setting's own value is a list
        if not value:
            raise BenchError(f"{section}.{name} is an empty list. Give one value or several.")
        return value

    keys = [(section, name) for section, values in merged.items() for name in values]
    lists = [choices(section, name, merged[section][name]) for section, name in keys]
    if (size := earlier + math.prod(map(len, lists))) > LARGEST_GRID:
        raise BenchError(
            f"a grid of {size:,} combinations is past the limit of {LARGEST_GRID:,}. List fewer "
            "values, or search them with `tune`."
        )
    for combination in product(*lists):
        point: Changes = {section: {} for section in merged}
        for (section, name), value in zip(keys, combination, strict=True):
            point[section][name] = value
        yield point


def _validated(values: Changes, source: Source, spec: ModelSpec) -> Recipe:
    entry = builtin_entry(source.text)
    check_split_changes(entry.split if entry else None, values["split"])
    recipe = Recipe(
        data=DataSettings.parse(values["data"], "data"),
        synthetic=SyntheticSettings.parse(values["synthetic"], "synthetic"),
        split=values["split"],
        noise=NoiseSettings.parse(values["noise"], "noise"),
        model=spec.settings.parse(values["model"], "model"),
        train=TrainSettings.parse(values["train"], "train"),
        decision=DecisionSettings.parse(values["decision"], "decision"),
    )
    for name, value in values["model"].items():  # a user's settings have no bounds of their own
        if "layers" in name and type(value) is int and value > MOST_LAYERS:
            raise BenchError(f"model.{name}={value} is past the limit of {MOST_LAYERS:,} layers.")
    symmetric = getattr(recipe.model, "normalization", None) == "symmetric"
    if symmetric and recipe.data.direction != "undirected":
        raise BenchError(SYMMETRIC_NEEDS_UNDIRECTED)
    return recipe
