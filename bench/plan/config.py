"""YAML configs: what to run, and layers of settings for datasets and models."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from bench.datamodules.catalog import DATASETS, GROUPS, SYNTHETIC
from bench.datamodules.strict_yaml import DEEPEST, LONGEST
from bench.errors import BenchError, check_count, unknown_name
from bench.models.catalog import PREFIXES
from bench.plan.overrides import Changes, Loader, parse_overrides, split_names
from bench.plugins import is_plugin
from bench.store import older

SECTIONS = ("data", "synthetic", "split", "noise", "model", "train", "decision")
MOST_SEEDS = 100_000
_LAYER_KEYS = ("per_dataset", "per_model", "grids")
_TOP_KEYS = ("extends", "datasets", "models", "seeds", "results", "search", *_LAYER_KEYS)
_BUDGET_KEYS = ("trials", "seeds", "objective", "prune")
_SHIPPED = Path(str(files("bench.configs")))
DEFAULT_SPACE = _SHIPPED / "spaces" / "default.yaml"


@dataclass(frozen=True)
class Layer:
    """Settings for the named datasets and models; no names means all.

    Layers with a `grid` number are alternatives: each is run in turn, with all the other layers.
    In a space, `changes` hold the values to search, and `budget` how.
    """

    changes: Changes
    origin: str
    datasets: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    grid: int = 0
    budget: dict[str, Any] = field(default_factory=dict)

    @property
    def flat(self) -> dict[str, Any]:
        return {
            f"{section}.{k}": v for section, own in self.changes.items() for k, v in own.items()
        }

    @property
    def is_shipped(self) -> bool:
        return self.origin.startswith(f"{_SHIPPED}{os.sep}")


@dataclass(frozen=True)
class Config:
    """A config with those it extends. Later layers win. One with a `space` is a search."""

    name: str
    layers: tuple[Layer, ...] = ()
    datasets: tuple[str, ...] = ("all",)
    models: tuple[str, ...] = ()
    seeds: int = 10
    space: tuple[Layer, ...] = ()
    results: Path | None = None

    @property
    def listed(self) -> list[str]:
        return [source.lower() for source in (*self.datasets, *self.models)]

    @property
    def files(self) -> list[Path]:
        """The config's file, after those that it extends."""
        tops = (own for own in self.layers if not (own.datasets or own.models or own.grid))
        return [Path(layer.origin) for layer in tops]


def shipped_configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.yaml"))}


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            document = yaml.load(file.read(LONGEST + 1), Loader)
    except OSError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BenchError(f"{path}, line {line}: {error.problem}. Correct the YAML.") from None
    except (yaml.YAMLError, ValueError):
        raise BenchError(f"{path} is not YAML text. Save it as UTF-8.") from None
    return _mapping(document, str(path))


class _Dumper(yaml.SafeDumper):
    yaml_implicit_resolvers = Loader.yaml_implicit_resolvers  # to quote a name such as 1e5


def dump_yaml(document: dict[str, Any]) -> str:
    return yaml.dump(
        document, None, _Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True
    )


def _check_extends(path: Path, extended_by: tuple[Path, ...]) -> None:
    if path in extended_by:
        raise BenchError(f"{path} extends itself. Remove one `extends` of the circle.")
    if len(extended_by) > DEEPEST:
        raise BenchError(f"{extended_by[0]} extends more than {DEEPEST} files. Join some of them.")


def load_config(source: str | Path, _extended_by: tuple[Path, ...] = ()) -> Config:
    """A shipped config by name, or a file."""
    path = _find(str(source), _extended_by[-1].parent if _extended_by else Path())
    _check_extends(path, _extended_by)
    return config_of(older.config(read_yaml(path)), path, _extended_by)


def config_of(document: dict[str, Any], path: Path, extended_by: tuple[Path, ...] = ()) -> Config:
    """As if the file `path` held this document."""
    parent = document.get("extends")
    base = load_config(parent, (*extended_by, path)) if parent else Config("")
    seeds = document.get("seeds", base.seeds)
    check_count(f"{path}: `seeds`", seeds, MOST_SEEDS)
    inherited = (layer for layer in base.layers if not (layer.grid and "grids" in document))
    results = document.get("results")
    return Config(
        name=path.stem,
        layers=(*inherited, *_layers(document, path, _TOP_KEYS), *_grids(document, path)),
        datasets=_sources(document, "datasets", path) or base.datasets,
        models=_sources(document, "models", path) or base.models,
        seeds=seeds,
        space=_search(document, path, base.space),
        results=Path(os.path.normpath(path.parent / Path(str(results)).expanduser()))
        if results
        else None,
    )


def _search(
    document: dict[str, Any], path: Path, inherited: tuple[Layer, ...]
) -> tuple[Layer, ...]:
    """A config's `search` is laid out like a space file."""
    if "search" not in document and not inherited:
        return ()
    own = _mapping(document.get("search"), f"{path}: `search`")
    if own.get("extends") or not inherited:
        inherited = _space(find_space(own.get("extends") or "default", path.parent))
    seeds = {"seeds": document["seeds"]} if "seeds" in document else {}
    return *inherited, Layer({}, str(path), budget=seeds), *_space_layers(own, path)


def find_space(source: Any, folder: Path = Path()) -> Path:
    is_ours = str(source).lower() == "default"
    path = (
        DEFAULT_SPACE
        if is_ours
        else Path(os.path.normpath(folder / Path(str(source)).expanduser()))
    )
    if not path.is_file():
        raise BenchError(f"There is no space file {path}. Name a file, or the shipped `default`.")
    return path


def _space(path: Path, extended_by: tuple[Path, ...] = ()) -> tuple[Layer, ...]:
    _check_extends(path, extended_by)
    document = read_yaml(path)
    parent = document.get("extends")
    base = _space(find_space(parent, path.parent), (*extended_by, path)) if parent else ()
    return *base, *_space_layers(document, path)


def _space_layers(document: dict[str, Any], path: Path) -> Iterator[Layer]:
    return _layers(document, path, ("extends", "per_dataset", "per_model"), _BUDGET_KEYS)


def _find(source: str, folder: Path) -> Path:
    shipped = shipped_configs()
    if source.lower() in shipped:
        return shipped[source.lower()]
    path = Path(os.path.normpath(folder / Path(source).expanduser()))  # `folder` may not exist yet
    if path.is_file():
        return path.resolve()
    if path.suffix or "/" in source:
        raise BenchError(f"There is no config file {path}. Shipped: {', '.join(shipped)}.")
    raise unknown_name("config", source, shipped)


def _mapping(value: Any, where: str) -> dict[str, Any]:
    if value is not None and not isinstance(value, dict):
        raise BenchError(f"{where} must hold `key: value` lines, not {value!r}.")
    return {str(key): item for key, item in (value or {}).items()}


def _sources(document: dict[str, Any], key: str, path: Path) -> tuple[str, ...]:
    """Datasets or models. A relative path is looked for beside the config first."""
    value = document.get(key) or []
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise BenchError(f"{path}: `{key}` is a list of names, not {value!r}.")

    def anchored(name: str) -> str:
        prefix, plus, rest = name.partition("+")
        if key == "models" and plus and prefix.lower() in PREFIXES:
            return f"{prefix}+{anchored(rest)}"
        file = name.rsplit(":", 1)[0] if is_plugin(name) else name
        built_in = name.lower() in (SYNTHETIC, *DATASETS, *GROUPS)
        is_path = file.endswith(".py") if key == "models" else not built_in
        if is_path and (path.parent / file).exists():
            return str(path.parent / name)
        return name

    return tuple(anchored(older.dataset_name(name)) for name in split_names(names))


def _beside(path: Path, loss: Any) -> Any:
    """A loss's file is looked for beside the config first, as a model's is."""
    if isinstance(loss, list):
        return [_beside(path, item) for item in loss]
    file = loss.rpartition(":")[0] if isinstance(loss, str) else ""
    return (
        str(path.parent / loss) if file.endswith(".py") and (path.parent / file).exists() else loss
    )


def _changes(
    document: dict[str, Any], other_keys: Iterable[str], where: str, path: Path
) -> Changes:
    settings = {key: value for key, value in document.items() if key not in other_keys}
    for key, value in settings.items():
        if key.partition(".")[0] not in SECTIONS:
            raise BenchError(f"{where}: {unknown_name('key', key, [*other_keys, *SECTIONS])}")
        if key in SECTIONS:
            settings[key] = _mapping(value, f"{where}: `{key}`")
    changes = parse_overrides({key: value for key, value in settings.items() if value != {}})
    if "loss" in changes.get("train", {}):
        changes["train"]["loss"] = _beside(path, changes["train"]["loss"])
    return changes


def _grids(document: dict[str, Any], path: Path) -> Iterator[Layer]:
    grids = document.get("grids") or []
    if not isinstance(grids, list):
        raise BenchError(f"{path}: `grids` is a list. Start each grid's settings with a dash.")
    for number, grid in enumerate(grids, 1):
        where = f"{path}, grid {number}"
        yield Layer(_changes(_mapping(grid, where), [], where, path), where, grid=number)


def _named_sections(
    document: dict[str, Any], key: str, where: str
) -> Iterator[tuple[Any, Any, str]]:
    for names, section in _mapping(document.get(key), f"{where}: `{key}`").items():
        place = f"{where}, {key} `{names}`"
        keys = tuple(older.dataset_name(name.strip().lower()) for name in names.split(","))
        yield keys, _mapping(section, place), place


def _layers(
    document: dict[str, Any], path: Path, top_keys: Sequence[str], budget_keys: Sequence[str] = ()
) -> Iterator[Layer]:
    """From the general to the particular: top level, dataset, model, dataset and model."""
    datasets = list(_named_sections(document, "per_dataset", str(path)))
    for names, section, where in [((), document, str(path)), *datasets]:
        others = [*(["per_model"] if names else top_keys), *budget_keys]
        budget = {key: section[key] for key in budget_keys if key in section}
        yield Layer(_changes(section, others, where, path), where, names, budget=budget)
    for names, section, where in [((), document, str(path)), *datasets]:
        for models, inner, place in _named_sections(section, "per_model", where):
            yield Layer(_changes(inner, [], place, path), place, names, models)
