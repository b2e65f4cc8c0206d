"""What a reader chose to see: which scores, in what order, and under which names."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from bench.errors import BenchError, unknown_name
from bench.models.metrics import METRICS
from bench.report import names
from bench.store.folder import Contents
from bench.store.records import Record

log = logging.getLogger(__name__)


PER_CENT = "%"

Names = Mapping[str, str] | str | Path | Sequence[str | Path]
_SECTIONS = ("datasets", "models", "metrics")
_FORM = "Write one `name: Display name` on each line."


@dataclass(frozen=True)
class Measure:
    """A metric, or a cost such as seconds, which is never bold, tested or ranked.

    Attributes:
        scale: times this, a stored value is in `unit`.
        sign: times this, a higher figure is better.
        decimals: None for as many as give three digits.
    """

    title: str
    unit: str = PER_CENT
    scale: float = 100
    sign: int = 1
    is_score: bool = True
    decimals: int | None = 1

    @property
    def heading(self) -> str:
        return f"{self.title} (MB)" if self.unit == "MB" else self.title


COSTS = {  # by the attribute of a record that holds each
    "seconds": Measure("Seconds", "s", 1, -1, is_score=False, decimals=2),
    "parameters": Measure("Parameters", "", 1, -1, is_score=False, decimals=0),
    "peak_memory": Measure("Peak memory", "MB", 1e-6, -1, is_score=False),
}


def measures_of(records: Iterable[Record]) -> dict[str, Measure]:
    """The built-in measures, and the user's own that these records were scored by."""
    found = COSTS | {
        name: Measure(metric.title, sign=metric.sign, decimals=1 if metric.sign > 0 else None)
        for name, metric in METRICS.items()
    }
    for record in records:
        for name, own in record.own_metrics.items():
            found.setdefault(name, Measure(name, sign=1 - 2 * own.lower_is_better, decimals=None))
            if not all(0 <= scores.get(name, 0) <= 1 for scores in record.scores.values()):
                found[name] = replace(found[name], unit="", scale=1)
    return found


class Variant(NamedTuple):
    """A model at some settings, as in `gcn (layers=3, residual=true)`."""

    model: str
    settings: tuple[tuple[str, str], ...] = ()

    @staticmethod
    def read(kind: str, text: str, stored: Sequence[str]) -> "Variant":
        parts = re.fullmatch(r"(.+?)[\s(,]+([\w.]+=.*?)\)?", text.strip())
        if text in stored or not parts:
            return Variant(choose_model(kind, text, stored))
        pairs = re.findall(r"([\w.]+)=(.*?)(?=[\s,]+[\w.]+=|$)", parts[2])
        return Variant(choose_model(kind, parts[1], stored), tuple(pairs))

    def keys_in(self, model: str, held: Mapping[str, Any]) -> list[str] | None:
        """Its settings' full names, if a model with the `held` settings is of this variant."""
        keys = []
        for name, text in self.settings:
            key = next((k for k in (name, f"model.{name}", f"train.{name}") if k in held), None)
            if key is None or not _spells(text, held[key]):
                return None
            keys.append(key)
        return keys if model == self.model else None


def _spells(text: str, value: Any) -> bool:
    with suppress(ValueError):
        return float(text) == value
    return text.lower() in (names.value_text(value).lower(), str(value).lower())


@dataclass(frozen=True)
class View:
    """How records are read and called. `datasets` and `models` are empty unless chosen."""

    split: str = "test"
    datasets: Sequence[str] = ()
    models: Sequence[str] = ()
    titles: Mapping[Variant, str] = field(default_factory=dict)  # also of datasets and metrics
    measures: Mapping[str, Measure] = field(default_factory=dict)

    def measure(self, metric: str) -> Measure:
        measure = self.measures.get(metric) or Measure(metric)
        if not (title := self.titles.get(Variant(metric))):
            return measure
        mark = "†" if names.uses_true_labels(metric) else ""  # no name may hide it
        return replace(measure, title=title.removesuffix(mark) + mark)

    def dataset_name(self, dataset: str) -> str:
        return self.titles.get(Variant(dataset)) or names.dataset_name(dataset)

    def model_name(self, model: str) -> str:
        return self.titles.get(Variant(model)) or names.model_name(model)

    def series(self, model: str, is_published: bool) -> str:
        return self.model_name(model) + (names.PUBLISHED_MARK if is_published else "")

    def dataset_order(self, dataset: str) -> tuple[Any, ...]:
        return _place(dataset, self.datasets), *names.dataset_order(dataset)

    def model_order(self, model: str) -> tuple[Any, ...]:
        return _place(model, self.models), *names.model_order(model)


def _place(name: str, chosen: Sequence[str]) -> int:
    return chosen.index(name) if name in chosen else len(chosen)


def choose(kind: str, name: str, valid: Iterable[str]) -> str:
    """The valid name that `name` means, whatever its letter case."""
    valid = list(valid)
    matches = [choice for choice in valid if choice.casefold() == name.strip().casefold()]
    if not matches:
        raise unknown_name(kind, name, valid)
    return name if name in matches else matches[0]


def stored_datasets(contents: Contents) -> dict[str, str]:
    """In reading order, each with what `run` read it from."""
    found = {omission.dataset: "" for omission in contents.omissions} | {
        trial.experiment.dataset: trial.experiment.dataset_source
        for trial in contents.failures + contents.records
    }
    return {name: found[name] for name in sorted(found, key=names.dataset_order)}


def stored_models(contents: Contents) -> list[str]:
    """Every model that ran, failed or declined."""
    found = {omission.model for omission in contents.omissions if omission.model}
    found |= {record.experiment.model for record in contents.records}
    found |= {failure.experiment.model for failure in contents.failures}
    return sorted(found, key=names.model_order)


def _as_stored(model: str) -> str:
    """`my/model.py:Net` as `model:Net`, also after a prefix such as `ml-gcn+`."""
    return re.sub(r"^((?:[\w-]*gcn\+|correct-and-smooth\+)*)(?:.*[/\\])?(.+)\.py:", r"\1\2:", model)


def choose_model(kind: str, text: str, stored: Sequence[str]) -> str:
    """The stored model that a name means, or the FILE:CALLABLE that `run` was given."""
    spelling = _as_stored(text) if ":" in text else text.replace("_", "-")
    return choose(kind, spelling if spelling.lower() in map(str.lower, stored) else text, stored)


def choose_models(given: str | Sequence[str] | None, contents: Contents) -> list[str]:
    stored = stored_models(contents)
    return _chosen(given, stored, lambda text: [choose_model("model", text, stored)])


def choose_datasets(given: str | Sequence[str] | None, contents: Contents) -> list[str]:
    stored = stored_datasets(contents)

    def meant(text: str) -> list[str]:
        name = text.lower()
        if name in map(str.lower, stored):
            return [choose("dataset", text if text in stored else name, stored)]
        path = os.path.realpath(os.path.expanduser(text))  # noqa: PTH111 (Path's may raise)
        group = [member for member in names.GROUPS.get(name, ()) if member in stored]
        from_path = [dataset for dataset, source in stored.items() if source in (text, path)]
        if name in names.GROUPS and not (group or from_path):
            raise BenchError(
                f"No dataset of the group {name} has results. Stored: {', '.join(stored)}."
            )
        return group or from_path or [choose("dataset", text, stored)]

    return _chosen(given, list(stored), meant)


def _chosen(
    given: str | Sequence[str] | None, stored: list[str], meant: Callable[[str], list[str]]
) -> list[str]:
    """`all` stands for those that are not named before or after it."""
    texts = [given] if isinstance(given, str) else [str(text) for text in given or ()]
    parts = [None if text.lower() == "all" else meant(text) for text in texts]
    rest = [name for name in stored if not any(name in part for part in parts if part)]
    return list(dict.fromkeys(name for part in parts for name in part or rest))


def narrowed(contents: Contents, datasets: Sequence[str], models: Sequence[str] = ()) -> Contents:
    """What concerns these datasets and models. Naming none keeps all."""

    def kept(dataset: str, model: str | None) -> bool:
        return (not datasets or dataset in datasets) and (not models or model in (None, *models))

    return Contents(
        [r for r in contents.records if kept(r.experiment.dataset, r.experiment.model)],
        [f for f in contents.failures if kept(f.experiment.dataset, f.experiment.model)],
        [o for o in contents.omissions if kept(o.dataset, o.model)],
        contents.manifest,
    )


def match_titles(
    given: Mapping[str, str], contents: Contents, metrics: list[str]
) -> dict[Variant, str]:
    """Display names by stored name. One file may serve many runs, so a stray name only warns."""
    datasets, models = list(stored_datasets(contents)), stored_models(contents)
    known = list(dict.fromkeys([*datasets, *models, *metrics, *names.DATASETS, *names.MODELS]))
    experiments, titles = {own.trial[0]: own.experiment for own in contents.records}, {}
    lengths = {1, *(len(search.candidates) for search in contents.searches.values())}
    for text, title in given.items():
        try:
            variant = Variant.read("name", text, known)
            rows = (
                (e.model, e.flat_settings | {"candidates": n})
                for e in experiments.values()
                for n in lengths
            )
            if variant.settings and not any(variant.keys_in(*row) for row in rows):
                raise BenchError(f"No experiment here is {text}.")
            titles[variant] = title
        except BenchError as error:
            log.warning("--names: %s It was not used.", str(error).partition(" Valid:")[0])
    view = View(titles=titles)
    for members, called in ((datasets, view.dataset_name), (models, view.model_name)):
        for title in titles.values():
            if len(alike := [name for name in members if called(name) == title]) > 1:
                raise BenchError(
                    f"--names would call {names.listed(alike)} {title!r}. Give each its own name."
                )
    return titles


def read_titles(given: Names | None) -> dict[str, str]:
    """From a mapping, or from YAML files and `NAME=TITLE` pairs, of which the later wins."""
    if isinstance(given, Mapping):
        return {str(name): str(title) for name, title in given.items()}
    titles: dict[str, str] = {}
    for item in [given] if isinstance(given, str | Path) else given or ():
        # The settings of a variant, in brackets, have equals signs too.
        parts = re.match(r"((?:\([^()]*\)|[^=])*)(=?)(.*)", str(item), re.DOTALL)
        name, equals, title = parts.groups() if parts else ("", "", "")
        if not equals or os.path.isfile(item):  # noqa: PTH113 (Path's raises on a long name)
            titles.update(_read_file(Path(item)))
        elif name.strip() and title.strip():
            titles[name.strip()] = title.strip()
        else:
            raise BenchError(f"--names {item} lacks one side. Write it as NAME=TITLE.")
    return titles


def _read_file(path: Path) -> dict[str, str]:
    def pairs(node: yaml.Node) -> Iterator[tuple[str, str, int]]:
        if not isinstance(node, yaml.MappingNode):
            raise BenchError(f"{path}, line {node.start_mark.line + 1}: no names here. {_FORM}")
        for key, value in node.value:
            line = key.start_mark.line + 1
            if node is document and key.value in _SECTIONS:
                yield from pairs(value)
            elif all(isinstance(n.value, str) and n.value.strip() for n in (key, value)):
                yield key.value.strip(), value.value.strip(), line
            else:
                raise BenchError(f"{path}, line {line}: this is not a name and a text. {_FORM}")

    try:  # as nodes, whose values stay text: 2020 and No are names too
        document = yaml.compose(path.read_bytes(), yaml.BaseLoader)
    except OSError as error:
        raise BenchError(
            f"Cannot read {path}: {error.strerror}. Give --names a YAML file, or NAME=TITLE."
        ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BenchError(f"{path}, line {line}: {error.problem}. {_FORM}") from None
    except (yaml.YAMLError, RecursionError):
        raise BenchError(f"{path} is not YAML text. Save it as UTF-8.") from None
    if document is None:
        raise BenchError(f"{path} holds no names. {_FORM}")
    titles: dict[str, str] = {}
    for name, title, line in pairs(document):
        if titles.setdefault(name, title) != title:
            raise BenchError(f"{path}, line {line}: {name} has a name already. Keep one.")
    return titles
