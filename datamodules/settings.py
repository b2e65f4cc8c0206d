"""Settings of the `data`, `synthetic`, `split` and `noise` sections."""

from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from bench.errors import BenchError
from bench.settings import Settings

Task = Literal["multiclass", "multilabel"]
Direction = Literal["undirected", "along", "against"]
STRATIFIABLE = ("random", "kfold")
FIXED_SIZES = "a published split has fixed sizes; add split.kind=random"


class DataSettings(Settings):
    """How a graph is read and shown to a model."""

    features: Literal["scaled", "raw", "row", "standard", "none"] = "scaled"
    """How the features are scaled. `none` ignores them."""
    direction: Direction = "undirected"
    """Which way messages pass on a directed graph."""
    weighted: bool | Literal["auto"] = "auto"
    """`auto` uses a column of your graph that is named as a weight."""
    task: Literal["auto", "multiclass", "multilabel"] = "auto"
    """`auto` is multi-label if some node has two labels."""


class SyntheticSettings(Settings):
    """The generated graph `synthetic`."""

    nodes: int = Field(2000, ge=20)
    edges: int | None = Field(None, ge=0)
    """Distinct pairs; ten a node if unset."""
    features: int = Field(32, ge=0)
    """0 gives none."""
    labels: int = Field(10, ge=2)
    label_correlation: float = Field(0.6, ge=0, le=1)
    """The chance that a node's further label is one of its first label's three companions."""
    homophily: float = Field(0.7, ge=0, le=1)
    """The chance that an edge is drawn between nodes that share a label."""
    seed: int = Field(0, ge=0)
    """Decides the graph, which a trial's seed does not."""


class NoiseSettings(Settings):
    """Shares of the training (node, label) positives, and of the edges, that each seed changes."""

    wrong_labels: float = Field(0.0, ge=0, le=1)
    """The share of training labels that are replaced by one that their node lacks."""
    hidden_labels: float = Field(0.0, ge=0, le=1)
    """The share that are removed."""
    dropped_edges: float = Field(0.0, ge=0, le=1)
    """The share of edges that are removed."""
    added_edges: float = Field(0.0, ge=0, le=1)
    """Random pairs that are joined, as a share of the edges."""

    @property
    def on_edges(self) -> bool:
        return bool(self.dropped_edges or self.added_edges)


class SplitRule(Settings):
    """How labelled nodes are divided. A whole number is a count, a number below 1 a fraction."""

    kind: Literal["published", "random", "per_class", "kfold"] = "random"
    """Each dataset has its own default rule and sizes."""
    train: int | float | None = None
    """A count, or a fraction of the labelled nodes. Under `per_class`, a count for each label."""
    val: int | float | None = None
    """Likewise. 0 means no validation nodes."""
    test: int | float | None = None
    """Likewise. If unset, all the rest."""
    folds: int | None = Field(None, ge=2, le=10**9)
    """Under `kfold`, 5 if unset."""
    stratify: bool = False
    """Gives each part its share of every label."""
    inductive: bool = False
    """Hides validation and test nodes until they are scored."""
    whole_graphs: bool = False
    """Keeps each of several graphs in one part. Sizes then count graphs."""
    seed: int | None = Field(None, ge=0, le=10**9)
    """Gives every trial the split of this seed."""

    @model_validator(mode="before")
    @classmethod
    def _complete_kfold(cls, values: Any) -> Any:
        """So that one rule has one key, and a record names its folds."""
        if isinstance(values, dict) and values.get("kind") == "kfold":
            given = {name: v for name, v in values.items() if str(v).lower() != "none"}
            return {"folds": 5, "val": 0.2} | given
        return values

    @field_validator("kind", mode="before")
    @classmethod
    def _accept_other_spellings(cls, kind: Any) -> Any:
        return {"public": "published", "per-class": "per_class"}.get(str(kind), kind)

    @field_validator("train", "val", "test")
    @classmethod
    def _check_size(cls, size: float | None, info: ValidationInfo) -> float | None:
        least = 0 if info.field_name == "val" else 1
        if size == least == 0:
            return 0  # not 0.0, which would give another key
        if size is not None and not (0 < size < 1 or (isinstance(size, int) and size >= 1)):
            raise ValueError(
                f"give a whole count of {least} or more, or a fraction between 0 and 1"
            )
        return size

    @model_validator(mode="after")
    def _check_sizes_fit_kind(self) -> Self:
        sizes = [size for size in (self.train, self.val, self.test) if size is not None]
        if self.kind == "published" and (self.train or self.test):
            raise ValueError(FIXED_SIZES)
        if self.kind == "kfold" and (self.train or self.test):
            raise ValueError(
                "under kfold, one fold is tested and the others train; set split.folds and "
                "split.val, and leave out split.train and split.test (or set them to none)"
            )
        if self.folds and self.kind != "kfold":
            raise ValueError(
                f"split.folds does nothing to a {self.kind} split; add split.kind=kfold"
            )
        if self.seed is not None and self.kind == "kfold":
            raise ValueError(
                "split.seed would test one fold only; leave it out, or use split.kind=random"
            )
        if self.stratify and self.kind not in STRATIFIABLE:
            raise ValueError(
                f"split.stratify does not apply to a {self.kind} split; add split.kind=random or "
                "split.kind=kfold"
            )
        if self.kind == "per_class" and isinstance(self.train, float):
            raise ValueError("split.train is a whole count for each label under per_class")
        if sum(size for size in sizes if size < 1) > 1 + 1e-9:
            raise ValueError("split.train, split.val and split.test add up to more than 1")
        return self

    def updated(self, changes: dict[str, Any]) -> "SplitRule":
        """This rule with a user's changes. Another kind starts from that kind's usual sizes."""
        kind = SplitRule.parse({"kind": changes.get("kind", self.kind)}, "split").kind
        base = self if kind == self.kind else USUAL_SPLITS[kind]
        kept = self.model_dump(include={"inductive", "whole_graphs"})
        return SplitRule.parse(base.model_dump() | kept | changes, "split")


USUAL_SPLITS = {
    "published": SplitRule(kind="published"),
    "random": SplitRule(kind="random", train=0.6, val=0.2),
    "per_class": SplitRule(kind="per_class", train=20, val=500, test=1000),
    "kfold": SplitRule(kind="kfold"),
}
TRAIN_TEST_SPLIT = SplitRule(kind="published", val=0.2)  # for one given without validation nodes


def check_split_changes(built_in: SplitRule | None, changes: dict[str, Any]) -> None:
    """Refuse what cannot fit, before any download. Only a built-in dataset's rule is known yet."""
    rule = built_in.updated(changes) if built_in else SplitRule.parse(changes, "split")
    if built_in and rule.kind == "published" and rule.val is not None:
        raise BenchError(f"Bad split settings: split.val is set, but {FIXED_SIZES}.")


def steps_an_epoch(training_nodes: int, batch_size: int | None) -> int:
    return -(-training_nodes // batch_size) if batch_size else 1
