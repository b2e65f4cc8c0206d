"""How datasets, models, metrics and rules are ordered and spelled for a reader."""

import json
from collections.abc import Iterable
from typing import Any

from bench.models import catalog, metrics
from bench.store.records import Experiment

DATASETS = {
    "cora": "Cora",
    "citeseer": "Citeseer",
    "pubmed": "Pubmed",
    "cora-linqs": "Cora (LINQS)",
    "facebook": "Facebook",
    "yeast": "Yeast",
    "movie": "Movie",
    "humloc": "HumLoc",
    "eukloc": "EukLoc",
    "pcg": "PCG",
    "blogcatalog": "BlogCatalog",
    "chameleon": "Chameleon",
    "squirrel": "Squirrel",
    "actor": "Actor",
    "minesweeper": "Minesweeper",
    "tolokers": "Tolokers",
    "ppi": "PPI",
    "yelp": "Yelp",
    "synthetic": "Synthetic",
}
# As in the datasets' catalog, which is too slow to import for a table.
GROUPS = {
    "citation": ("cora", "citeseer", "pubmed", "cora-linqs"),
    "multilabel": (
        "facebook",
        "yeast",
        "movie",
        "humloc",
        "eukloc",
        "pcg",
        "blogcatalog",
        "com-dblp",
        "ppi-node2vec",
        "wikipedia",
    ),
    "heterophilous": ("tolokers", "minesweeper", "actor", "chameleon", "squirrel"),
    "standard": (
        "roman-empire",
        "amazon-ratings",
        "questions",
        "amazon-photo",
        "amazon-computers",
        "coauthor-cs",
    ),
    "inductive": ("ppi", "yelp"),
    "ogb": ("ogbn-arxiv", "ogbn-proteins"),
}
MODELS = {name: spec.title for name, spec in catalog.MODELS.items()}
SPLITS = {"test": "test", "val": "validation"}
PUBLISHED_MARK = "‡"
PARTS = ("train", "val", "test")
SECONDS = "seconds"
METRICS = {name: metric.title for name, metric in metrics.METRICS.items()}
METRICS[SECONDS] = "Seconds"
DECISIONS = {"0.5": "threshold 0.5", "tuned": "threshold tuned on validation nodes"}


def _position(name: str, known: dict[str, str]) -> tuple[int, str, str]:
    return list(known).index(name) if name in known else len(known), name.casefold(), name


def _ego(dataset: str) -> int | None:
    family, _, number = dataset.partition(":")
    return int(number) if family == "facebook" and number.isdecimal() else None


def dataset_order(dataset: str) -> tuple[Any, ...]:
    place, *spelling = _position(dataset, DATASETS)
    return place, _ego(dataset) is None, _ego(dataset) or 0, *spelling


def model_order(model: str) -> tuple[Any, ...]:
    return _position(model, MODELS)


def metric_order(metric: str) -> tuple[Any, ...]:
    return _position(metric, METRICS)


def dataset_name(dataset: str) -> str:
    return DATASETS.get(dataset, dataset) if _ego(dataset) is None else f"Facebook {_ego(dataset)}"


def model_name(model: str) -> str:
    return MODELS.get(model, model)


def metric_name(metric: str) -> str:
    return METRICS.get(metric, metric)


def uses_true_labels(metric: str) -> bool:
    """Whether the metric's decisions look at the labels of the nodes being scored."""
    return metric in metrics.METRICS and metrics.METRICS[metric].uses_true_labels


def value_text(value: Any) -> str:
    """A setting's value as `--set` takes it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def settings_text(settings: dict[str, Any], short: bool = False) -> str:
    """`key=value` pairs. Short ones lose the sections that go without saying."""
    return ", ".join(
        f"{key.removeprefix('model.').removeprefix('train.') if short else key}={value_text(value)}"
        for key, value in settings.items()
    )


def split_text(experiment: Experiment) -> str:
    """The split rule, with sizes in the order training/validation/test."""
    rule = experiment.settings.get("split", {})
    fixed = "" if rule.get("seed") is None else f", always that of seed {rule['seed']}"
    return f"{'inductive, ' if rule.get('inductive') else ''}{_division_text(rule)}{fixed}"


def _division_text(rule: dict[str, Any]) -> str:
    kind = rule.get("kind", "unknown")
    train, val, test = (_size_text(rule.get(part)) for part in PARTS)
    stratified = "stratified " if rule.get("stratify") else ""
    unit = "graphs" if rule.get("whole_graphs") else "nodes"
    if kind in {"random", "per_class"}:
        sizes = f"{train}{' a class' if kind == 'per_class' else ''}/{val}/{test}"
        return f"{stratified}random {sizes}{' of the graphs' if unit == 'graphs' else ''}"
    text = (
        f"{stratified}{rule.get('folds')}-fold cross-validation" if kind == "kfold" else str(kind)
    )
    if kind == "kfold" and unit == "graphs":
        text += " over graphs"
    if rule.get("val") is None:
        return text
    if rule["val"] == 0:
        return f"{text} without validation nodes"
    if kind == "kfold":
        return f"{text} with {val} of the labelled {unit} for validation"
    return f"{text}, with validation {unit} drawn from the training {unit} ({val} of them)"


def _size_text(size: float | None) -> str:
    if size is None:
        return "rest"
    return f"{100 * size:.4g}%" if 0 < size < 1 else str(size)


def decision_text(experiment: Experiment) -> str:
    rule = str(experiment.settings.get("decision", {}).get("rule", "unknown"))
    return DECISIONS.get(rule, rule)


def listed(items: Iterable[str]) -> str:
    """The distinct items in their order, as `a, b and c`."""
    *first, last = dict.fromkeys(items)
    return f"{', '.join(first)} and {last}" if first else last


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
