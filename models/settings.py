"""Settings of the `model`, `train` and `decision` sections. Imports no torch."""

from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from bench.errors import BenchError, WrongTask
from bench.models.metrics import METRICS, OBJECTIVES
from bench.models.scoring.losses import LOSSES
from bench.plugins import absolute_spec, is_plugin
from bench.settings import Settings

MOST_LAYERS = 1000
MASKED = 0.5  # the share of its training labels that a step hides from a model that reads them
MOST_DRAWS = 2**23  # negatives in one step, which take about 600 MB
Rate = Annotated[float, Field(ge=0, lt=1)]
Count = Annotated[int, Field(ge=1, le=10**9)]
Width = Annotated[int, Field(ge=1, le=10**6)]
Depth = Annotated[int, Field(ge=1, le=MOST_LAYERS)]
Weight = Annotated[float, Field(ge=0)]


class LayerSettings(Settings):
    layers: Depth = 2
    """The number of convolutions."""
    hidden: Width = 64
    """The width of the hidden layers."""
    dropout: Rate = 0.5
    """On the hidden layers."""
    input_dropout: Rate = 0.0
    """On the features."""


class StackSettings(LayerSettings):
    norm_layer: Literal["none", "layer", "batch"] = "none"
    """Before ReLU and dropout. Batch statistics cover all nodes."""
    learned_residual: bool = False
    """Adds a learned linear map of each convolution's input to its output."""
    linear_head: bool = False
    """Makes every convolution a hidden layer, and adds a linear one for the logits."""


class GCNSettings(StackSettings):
    normalization: Literal["auto", "symmetric", "row"] = "auto"
    """Of the adjacency matrix. `auto` is `row` on a directed graph."""
    residual: bool = False
    """Adds a hidden layer's input to its output, from the second on."""


class NodeLossSettings(Settings):
    lambda_node: Weight = 0.25
    """The weight of ML-GCN's node-label loss."""
    negatives: Count = 5
    """The negative labels drawn for each positive one."""
    negative_mode: Literal["auto", "sampled", "closed_form"] = "auto"
    """`closed_form` is their exact mean. `auto` takes it if a step would draw over 8 million."""

    def count_pairs(self, labels: np.ndarray) -> int:
        """How many pairs the losses have, on nodes with this many labels each."""
        return int(labels.sum())

    def with_negative_mode(self, labels: np.ndarray) -> Self:
        """With `auto` decided, for a step on such nodes."""
        if self.negative_mode != "auto":
            return self
        fits = self.negatives * self.count_pairs(labels) <= MOST_DRAWS
        return self.model_copy(update={"negative_mode": "sampled" if fits else "closed_form"})


class LabelLossSettings(NodeLossSettings):
    lambda_label: Weight = 0.25
    """The weight of its label-label loss."""

    def count_pairs(self, labels: np.ndarray) -> int:
        return int(np.square(labels, dtype=np.int64).sum())  # each label with its node and others


class PartlyMLGCNSettings(NodeLossSettings, GCNSettings):
    pass


class MLGCNSettings(LabelLossSettings, GCNSettings):
    pass


class LabelPropagationSettings(Settings):
    steps: Count = 50
    alpha: float = Field(0.1, gt=0, lt=1)


class DeepWalkSettings(Settings):
    dimensions: Width = 128
    walks: Count = 10
    walk_length: int = Field(40, ge=2, le=10_000)
    window: Count = 10
    walk_negatives: Count = 5
    inverse_penalty: float = Field(1.0, gt=0)


class TreesSettings(Settings):
    rounds: int = Field(200, ge=1, le=100_000)
    shrinkage: float = Field(0.1, gt=0, le=1)
    leaves: int = Field(15, ge=2, le=10_000)
    penalty: Weight = 3.0
    column_share: float = Field(0.3, gt=0, le=1)
    label_hops: int = Field(2, ge=0, le=2)
    eigenvectors: int = Field(16, ge=0, le=1000)


class ChebSettings(LayerSettings):
    order: int = Field(2, ge=1, le=100)


class GATSettings(StackSettings):
    heads: Depth = 8
    output_heads: Depth = 1
    attention_dropout: Rate = 0.0
    message_dropout: Rate = 0.0


class APPNPSettings(LayerSettings):
    steps: Depth = 10
    alpha: Rate = 0.1
    edge_dropout: Rate = 0.0


class GPRSettings(APPNPSettings):
    input_dropout: Rate = 0.5
    output_dropout: Rate = 0.5


class GCNIISettings(LayerSettings):
    layers: Depth = 8
    alpha: Rate = 0.1
    theta: Weight = 0.5
    conv_weight_decay: Weight | None = None


class GRANDSettings(Settings):
    hidden: Width = 32
    dropout: Rate = 0.5
    input_dropout: Rate = 0.0
    node_dropout: Rate = 0.5
    steps: Depth = 2
    samples: int = Field(2, ge=1, le=100)
    lambda_consistency: Weight = 1.0
    temperature: float = Field(0.5, gt=0)
    batch_norm: bool = False


class MultiFixSettings(LayerSettings):
    hidden: Width = 256
    dropout: Rate = 0.0
    variant: Literal["linear", "mlp1", "mlp3"] = "mlp1"
    label_layers: Depth = 5
    dimensions: Width = 64
    position_scale: Weight = 4.0  # at length 1, weight decay all but silences DeepWalk's vectors
    walks: Count = 50
    walk_length: int = Field(10, ge=2, le=10_000)
    window: Count = 5


class CorGCNSettings(Settings):
    layers: Depth = 2
    hidden: Width = 64
    dropout: Rate = 0.3
    neighbours: Depth = 5
    candidates: int = Field(1024, ge=2, le=10**6)
    halve_every: Count = 200


class CorrectAndSmoothSettings(Settings):
    correction_alpha: float = Field(0.8, ge=0, le=1)
    smoothing_alpha: float = Field(0.8, ge=0, le=1)
    correction_matrix: Literal["auto", "symmetric", "row", "column"] = "auto"
    smoothing_matrix: Literal["auto", "symmetric", "row", "column"] = "auto"
    spread_steps: Depth = 50


class FusionSettings(Settings):
    consistency: Weight = 0.0
    hidden: Width = 128
    dropout: Rate = 0.5
    input_dropout: Rate = 0.5
    dimensions: Width = 128
    lookalikes: Count = 50
    folds: int = Field(10, ge=2, le=10**9)
    penalty: float = Field(1.0, gt=0)
    position_scale: Weight = 1.0
    label_scale: Weight = 2.0
    smoothing: Rate = 0.0

    def sizes(self, features: int, labels: int) -> tuple[int, int]:
        """The MLP's input columns and the views, for this many features (0 for none)."""
        views = 4 if features else 1
        return 3 * min(features, self.dimensions) + self.dimensions + 1 + labels * views, views


class Pretraining(NamedTuple):
    context_lr: float
    label_batches: int
    pairs: int  # in each of those
    walk_batches: int
    walks: int


class PlanetoidSettings(Settings):
    variant: Literal["inductive", "transductive"] = "inductive"
    dimensions: Width = 50
    context_lr: Annotated[float, Field(gt=0)] | None = None
    label_batches: Annotated[int, Field(ge=0, le=10**7)] | None = None
    walk_batches: Annotated[int, Field(ge=0, le=10**6)] | None = None

    def pretraining(self) -> Pretraining:
        """What is unset is as the authors have it for the variant."""
        published = {
            "inductive": Pretraining(0.001, 10_000, 20, 400, 20),
            "transductive": Pretraining(0.01, 2000, 100, 70, 200),
        }[self.variant]
        given = self.model_dump(include=set(Pretraining._fields), exclude_none=True)
        return published._replace(**given)


class TrainSettings(Settings):
    epochs: Count = 200
    optimizer: Literal["adam", "adamw", "sgd", "own"] = "adam"
    """`own` stands for that of a module with `configure_optimizers`."""
    lr: float = Field(0.01, gt=0)
    """The learning rate."""
    weight_decay: Weight = 5e-4
    decay_on: Literal["all", "first_layer"] = "all"
    """Which weights decay."""
    pos_weight: Annotated[float, Field(gt=0)] | Literal["balanced"] = 1.0
    """On multi-label data, the weight of true labels. `balanced` is negatives ÷ positives."""
    select: str = "micro_f1"
    """The tested epoch: the best by a validation metric, `loss` or `objective`, or the `last`."""
    patience: Count | None = None
    """Stops a trial after this many epochs without a better one."""
    validate_every: Count | None = None
    """In epochs. If unset, 1, or 10 under `select=last`."""
    loss: str = "cross_entropy"
    """Or `focal`, `asymmetric` or your `FILE.py:CALLABLE`."""
    class_weight: Literal["none", "balanced"] = "none"
    """On single-label data, `balanced` weights a class by one over its training nodes."""
    label_masking: Rate | Literal["auto"] = "auto"
    """The share of labels that a step hides. `auto` is 0.5 for a model that reads them."""
    shortcuts: bool = True
    """Lets a plain module of yours skip work that cannot affect the result."""
    batch_size: Count | None = None
    """The most training nodes in a step. If unset, all."""
    fanout: Count | None = None
    """The neighbours drawn for each node and layer in training. If unset, all."""

    @field_validator("loss", mode="before")
    @classmethod
    def _find_loss(cls, loss: Any) -> str:
        if isinstance(loss, str) and is_plugin(loss):
            return absolute_spec(loss)
        if (name := str(loss).lower().replace("-", "_")) not in LOSSES:
            raise ValueError(f"give {', '.join(LOSSES)}, or your own as FILE.py:CALLABLE")
        return name

    @field_validator("select", mode="before")
    @classmethod
    def _find_metric(cls, select: Any) -> str:
        if (name := str(select).lower()) not in (
            valid := [*OBJECTIVES, "objective", "loss", "last"]
        ):
            reason = "its decisions read the true labels; " if name in METRICS else ""
            raise ValueError(f"{reason}give one of {', '.join(valid)}")
        return name

    @model_validator(mode="after")
    def _check_patience(self) -> Self:
        if self.patience and self.select == "last":
            raise ValueError("train.patience needs a score to watch; add train.select=loss")
        return self

    @property
    def has_own_loss(self) -> bool:
        return self.loss not in LOSSES

    @property
    def is_sampled(self) -> bool:
        return bool(self.batch_size or self.fanout)

    def without(self, *names: str) -> Self:
        """These settings with the named ones back at their defaults."""
        return self.model_copy(update={n: type(self).model_fields[n].default for n in names})

    def with_masking(self, reads_labels: bool) -> Self:
        """With `auto` decided."""
        if self.label_masking != "auto":
            return self
        return self.model_copy(update={"label_masking": MASKED if reads_labels else 0.0})

    def with_objective(self, metric: str) -> Self:
        """With `select=objective` decided. Accuracy is micro-F1, which every validation has."""
        if self.select != "objective":
            return self
        return self.model_copy(update={"select": "micro_f1" if metric == "accuracy" else metric})

    def stopping_early(self) -> Self:
        """Once the validation score has not risen for a quarter of the epochs."""
        patience = min(self.patience or self.epochs, max(self.epochs // 4, 1))
        select = "objective" if self.select == "last" else self.select
        return self.model_copy(update={"select": select, "patience": patience})

    def for_task(self, multilabel: bool, labels: int = 2) -> tuple[Self, str | None]:
        """These settings without the other task's weights, and a warning if there were any."""
        weights = ["pos_weight", "class_weight"]
        used, unused = weights if multilabel else reversed(weights)
        if not (multilabel or self.has_own_loss or LOSSES[self.loss].single_label):
            raise WrongTask(
                f"train.loss={self.loss} is for multi-label data, and this graph is single-label. "
                "Use train.loss=focal here; a config's per_dataset can tell the two apart."
            )
        metric = METRICS.get(self.select)
        if reason := metric and metric.why_undefined(multilabel, labels):
            raise WrongTask(
                f"this graph {reason}, so it has no {self.select}. Choose another train.select; "
                "a config's per_dataset can give each graph its own."
            )
        if self.has_own_loss and used in self.changed():
            raise BenchError(f"train.{used} cannot reach into your own loss. Weight it there.")
        if unused not in self.changed():
            return self, None
        warning = f"train.{unused} does nothing on {'multi' if multilabel else 'single'}-label data"
        if used not in self.changed():
            warning += f"; train.{used}=balanced weights the rare labels there"
        return self.without(unused), warning

    @property
    def validation_interval(self) -> int:
        """Where the last epoch is tested, validation only draws the curves."""
        return min(self.validate_every or (10 if self.select == "last" else 1), self.epochs)


class DecisionSettings(Settings):
    """How logits become labels on multi-label data. Single-label data takes the largest."""

    rule: Literal["0.5", "tuned"] = "0.5"
    """The threshold of a probability. `tuned` chooses it on validation nodes."""

    @field_validator("rule", mode="before")
    @classmethod
    def _accept_a_number(cls, rule: Any) -> Any:
        return "0.5" if rule == 0.5 else rule
