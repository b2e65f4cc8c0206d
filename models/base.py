"""The LightningModule that every model extends."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from bench import settings as base_settings
from bench.datamodules.batch import NodeBatch
from bench.errors import BenchError
from bench.models.packed.adam import PackAdam
from bench.models.packed.field import Features
from bench.models.settings import DecisionSettings, TrainSettings
from bench.models.tasks import MultiLabel, SingleLabel

if TYPE_CHECKING:
    from bench.datamodules.datamodule import GraphDataModule


class Output(NamedTuple):
    """For a batch's nodes: logits, seeds × nodes × labels, and the vectors they came from."""

    logits: Tensor
    hidden: Features | None = None


class Term(NamedTuple):
    """An extra loss: its value for each seed, and its weight in the sum."""

    value: Tensor
    weight: float = 1.0


class NodeClassifier(LightningModule):
    """Trains one model for each of `seeds`, side by side along the first axis of every tensor.

    A subclass makes its layers in `build`, returns an `Output` from `forward`, and may add
    `extra_losses`. Further keyword arguments are its `Settings`.
    """

    Settings: ClassVar[type[base_settings.Settings]] = base_settings.Settings
    hidden_channels: int  # the width of `Output.hidden`
    threshold: Tensor  # for each seed, the logit chosen at the latest validation

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        task: str = "multiclass",
        seeds: Sequence[int] = (0,),
        train: dict[str, Any] | None = None,
        decision: dict[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        if task not in ("multiclass", "multilabel"):
            raise BenchError(f"The task is 'multiclass' or 'multilabel', not {task!r}.")
        self.in_channels, self.out_channels, self.seeds = in_channels, out_channels, list(seeds)
        self.settings: Any = self.Settings.parse(settings, "model")
        self.recipe = TrainSettings.parse(dict(train or {}), "train")
        rule = DecisionSettings.parse(dict(decision or {}), "decision")
        self.task = MultiLabel(self.recipe, rule) if task == "multilabel" else SingleLabel()
        # Plain values only, so that a checkpoint loads with `weights_only=True`.
        self.hparams.update(
            in_channels=in_channels,
            out_channels=out_channels,
            task=task,
            seeds=self.seeds,
            train=self.recipe.model_dump(),
            decision=rule.model_dump(),
            **self.settings.model_dump(),
        )
        self.register_buffer("threshold", torch.zeros(len(self.seeds)))
        self.build()

    @classmethod
    def for_data(cls, data: "GraphDataModule", **settings: Any) -> Self:
        """A model with the sizes, task and seeds of `data`."""
        graph = data.graph
        return cls(data.inputs.num_features, graph.num_labels, graph.task, data.seeds, **settings)

    def build(self) -> None:
        """Make the layers."""

    def forward(self, batch: NodeBatch) -> Output:
        raise NotImplementedError

    def extra_losses(self, output: Output, batch: NodeBatch) -> dict[str, Term]:
        """Losses beside cross-entropy, by name. The batch holds training labels only."""
        return {}

    def _run(self, batch: NodeBatch) -> Output:
        if len(batch.nodes) != len(self.seeds):
            raise BenchError("The model and the data module need the same `seeds`.")
        return self(batch)

    def _log(self, values: dict[str, Tensor], batch: NodeBatch) -> None:
        if self._trainer is not None and not self.trainer.barebones:
            means = {name: value.float().mean() for name, value in values.items()}
            self.log_dict(means, batch_size=len(batch), on_step=False, on_epoch=True)

    def training_step(self, batch: NodeBatch, batch_idx: int = 0) -> dict[str, Any]:
        output = self._run(batch)
        total = self.task.loss(output.logits, batch)
        curves = {"train/loss_fit": total.detach()}
        for name, (value, weight) in self.extra_losses(output, batch).items():
            total = total + weight * value
            curves[f"train/loss_{name}"] = value.detach().expand_as(total)
        curves["train/loss"] = total.detach()
        self._log(curves, batch)
        # A sum, not a mean: each seed gets the gradient that it would get alone.
        return {"loss": total.sum(), "curves": curves}

    def validation_step(self, batch: NodeBatch, batch_idx: int = 0) -> dict[str, Tensor]:
        logits = self._run(batch).logits
        if self.task.multilabel:
            self.threshold.copy_(self.task.tune_threshold(logits, batch))
        scores = self.task.running_f1(logits, batch, self.threshold)
        scores["loss"] = self.task.loss(logits, batch, weighted=False)
        curves = {f"val/{name}": value for name, value in scores.items()}
        self._log(curves, batch)
        return curves

    def test_step(self, batch: NodeBatch, batch_idx: int = 0) -> None:
        seeds = zip(self._run(batch).logits.cpu(), batch.y.cpu(), self.threshold, strict=True)
        scores = [self.task.evaluate(*seed).scores for seed in seeds]
        names = [name for name in scores[0] if all(name in own for own in scores)]
        self._log({f"test/{n}": torch.tensor([own[n] for own in scores]) for n in names}, batch)

    def predict_step(self, batch: NodeBatch, batch_idx: int = 0) -> Tensor:
        """Probabilities, seeds × nodes × labels."""
        return self.task.probabilities(self._run(batch).logits)

    def first_layer(self) -> list[nn.Parameter]:
        """What `train.decay_on=first_layer` decays: the first layer that has weights."""
        module: nn.Module = self
        while layers := [child for child in module.children() if list(child.parameters())]:
            module = layers[0]
            if list(module.parameters(recurse=False)) or hasattr(module, "propagate"):  # PyG's
                break
        return list(module.parameters())

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Parameters with their weight decay, as an optimiser takes them."""
        decayed = list(self.parameters()) if self.recipe.decay_on == "all" else self.first_layer()
        known = set(decayed)
        groups = [
            {"params": decayed, "weight_decay": self.recipe.weight_decay},
            {"params": [p for p in self.parameters() if p not in known], "weight_decay": 0.0},
        ]
        return [group for group in groups if group["params"]]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        decoupled = self.recipe.optimizer == "adamw"
        return PackAdam(self.parameter_groups(), len(self.seeds), self.recipe.lr, decoupled)
