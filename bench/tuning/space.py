"""Space files: what to search for each dataset and model, and the budget of each dataset."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from bench.errors import BenchError, check_count, unknown_name
from bench.models.catalog import CATALOG
from bench.models.metrics import METRICS, OBJECTIVES
from bench.models.spec import ModelSpec
from bench.plan.config import MOST_SEEDS, Layer, check_extends, layers_of, named_sections, read_yaml
from bench.plan.recipes import applies
from bench.plan.sources import Source
from bench.report.view import choose
from bench.tuning.dimensions import Dimension, parse_dimension

KEEP = "keep"  # takes a setting out of the search, so that it keeps the config's value
FIRST_SEED = 1000  # `run` counts its seeds from 0
_BUDGET_KEYS = ("trials", "seeds", "objective")
_TOP_KEYS = ("extends", *_BUDGET_KEYS, "model", "train", "data", "per_dataset", "per_model")


@dataclass(frozen=True)
class Budget:
    """What every model gets on one dataset."""

    trials: int = 24
    seeds: int = 3
    objective: str = "micro_f1"

    @property
    def seed_numbers(self) -> list[int]:
        return list(range(FIRST_SEED, FIRST_SEED + self.seeds))


@dataclass(frozen=True)
class Space:
    """A space file with those it extends. As in a config, later layers win."""

    layers: tuple[Layer, ...] = ()
    budgets: tuple[tuple[Layer, dict[str, Any]], ...] = ()

    def budget(self, source: Source, given: dict[str, Any]) -> Budget:
        """`given` comes from the command line, and wins."""
        values: dict[str, Any] = {}
        for layer, own in self.budgets:
            values |= own if source.takes(layer) else {}
        return Budget(**values | given)

    def dimensions(self, source: Source, spec: ModelSpec) -> dict[str, Dimension]:
        """By dotted key, in the file's order. Settings that the model lacks are left out."""
        merged = {
            f"{section}.{name}": value
            for layer in self.layers
            if applies(layer, source, spec)
            for section, values in layer.changes.items()
            for name, value in values.items()
            if section != "model" or name in spec.settings.model_fields
        }
        return {key: parse_dimension(value) for key, value in merged.items() if value != KEEP}


def parse_budget(values: dict[str, Any], prefix: str) -> dict[str, Any]:
    """The checked budget keys among `values`. `prefix` goes before a key in a message."""
    given = {key: values[key] for key in _BUDGET_KEYS if values.get(key) is not None}
    for key, value in given.items():
        if key != "objective":
            check_count(f"{prefix}{key}", value, MOST_SEEDS)
    if "objective" in given:
        objective = str(given["objective"])
        if objective.lower() in METRICS.keys() - OBJECTIVES:
            raise BenchError(
                f"{prefix}objective cannot be {objective}, whose decisions read the true labels. "
                f"Valid: {', '.join(OBJECTIVES)}."
            )
        try:
            given["objective"] = choose("objective", objective, OBJECTIVES)
        except BenchError as error:
            raise BenchError(f"{prefix}objective: {error}") from None
    return given


def shipped_spaces() -> dict[str, Path]:
    paths = Path(str(files("bench.configs.spaces"))).glob("*.yaml")
    return {path.stem: path for path in sorted(paths)}


def load_space(source: str | Path, _extended_by: tuple[Path, ...] = ()) -> Space:
    """A shipped space by name, or a file."""
    shipped = shipped_spaces()
    folder = _extended_by[-1].parent if _extended_by else Path()
    path = shipped.get(str(source).lower()) or (folder / Path(str(source)).expanduser()).resolve()
    if not path.is_file():
        raise BenchError(f"There is no space file {path}. Shipped: {', '.join(shipped)}.")
    check_extends(path, _extended_by)
    document = read_yaml(path)
    for key in document:
        if key.partition(".")[0] not in (*_TOP_KEYS, "split", "noise", "decision", "synthetic"):
            raise BenchError(f"{path}: {unknown_name('key', key, _TOP_KEYS)}")
    if path == shipped["default"]:
        document["per_model"] = {name: _own_space(spec) for name, spec in CATALOG.items()}
    parent = document.get("extends")
    base = load_space(parent, (*_extended_by, path)) if parent else Space()

    budgets = [(Layer({}, str(path)), parse_budget(document, f"{path}: "))]
    sections = list(named_sections(document, "per_dataset", str(path)))
    budgets += [
        (Layer({}, where, datasets), parse_budget(own, f"{where}: "))
        for datasets, own, where in sections
    ]
    for _, section, where in [((), document, str(path)), *sections]:
        for _, own, place in named_sections(section, "per_model", where):
            if own != _without_budget(own):
                raise BenchError(f"{place}: every model gets the same budget. Set it by dataset.")
    settings = _without_budget(document)
    settings["per_dataset"] = {",".join(own): _without_budget(rest) for own, rest, _ in sections}
    return Space((*base.layers, *_checked(layers_of(settings, path))), (*base.budgets, *budgets))


def _own_space(spec: ModelSpec) -> dict[str, Any]:
    unused = {} if spec.has_loss else {"lr": KEEP, "weight_decay": KEEP}
    return {"model": spec.space, "train": unused}


def _without_budget(section: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in section.items() if key not in _BUDGET_KEYS}


def _checked(layers: Iterator[Layer]) -> Iterator[Layer]:
    for layer in layers:
        for section, values in layer.changes.items():
            for name, value in values.items():
                key = f"{section}.{name}"
                if section not in ("model", "train") and key != "data.features":
                    raise BenchError(
                        f"{layer.origin}: {key} would change the task, so it cannot be searched. "
                        "Search model.*, train.* and data.features, and give the rest with --set."
                    )
                try:
                    parse_dimension(value)
                except BenchError as error:
                    raise BenchError(f"{layer.origin}, {key}: {error}") from None
        yield layer
