"""Settings of the `data`, `synthetic` and `split` sections."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from bench.settings import Settings

Task = Literal["multiclass", "multilabel"]
Direction = Literal["undirected", "along", "against"]


class DataSettings(Settings):
    """How a graph is read and shown to a model."""

    features: Literal["raw", "row", "standard", "none"] = "raw"
    direction: Direction = "undirected"
    weighted: bool = False
    task: Literal["auto", "multiclass", "multilabel"] = "auto"


class SyntheticSettings(Settings):
    """The generated graph `synthetic`."""

    nodes: int = Field(2000, ge=20)
    edges: int | None = Field(None, ge=0, description="ten a node if unset")
    features: int = Field(32, ge=0)
    labels: int = Field(10, ge=2)
    label_correlation: float = Field(0.6, ge=0, le=1)
    homophily: float = Field(0.7, ge=0, le=1)
    seed: int = Field(0, ge=0)


class SplitRule(Settings):
    """How labelled nodes are divided. A whole number is a count, a number below 1 a fraction.

    For `per_class`, `train` is a count for each label. Without `test`, the rest is tested.
    """

    kind: Literal["published", "random", "per_class"] = "random"
    train: int | float | None = None
    val: int | float | None = None
    test: int | float | None = None

    @field_validator("kind", mode="before")
    @classmethod
    def _accept_other_spellings(cls, kind: Any) -> Any:
        return {"public": "published", "per-class": "per_class"}.get(str(kind), kind)

    @field_validator("train", "val", "test")
    @classmethod
    def _check_size(cls, size: float | None) -> float | None:
        if size is not None and not (0 < size < 1 or (isinstance(size, int) and size >= 1)):
            raise ValueError("give a whole count of 1 or more, or a fraction between 0 and 1")
        return size

    @model_validator(mode="after")
    def _check_sizes_fit_kind(self) -> Self:
        sizes = [size for size in (self.train, self.val, self.test) if size is not None]
        if self.kind == "published" and sizes:
            raise ValueError("a published split has fixed sizes; add split.kind=random")
        if self.kind == "per_class" and isinstance(self.train, float):
            raise ValueError("split.train is a whole count for each label under per_class")
        if sum(size for size in sizes if size < 1) > 1 + 1e-9:
            raise ValueError("split.train, split.val and split.test add up to more than 1")
        return self

    def updated(self, changes: dict[str, Any]) -> "SplitRule":
        """This rule with a user's changes. Another kind starts from that kind's usual sizes."""
        kind = SplitRule.parse({"kind": changes.get("kind", self.kind)}, "split").kind
        base = self if kind == self.kind else USUAL_SPLITS[kind]
        return SplitRule.parse(base.model_dump() | changes, "split")


USUAL_SPLITS = {
    "published": SplitRule(kind="published"),
    "random": SplitRule(kind="random", train=0.6, val=0.2),
    "per_class": SplitRule(kind="per_class", train=20, val=500, test=1000),
}
