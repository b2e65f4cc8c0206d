"""The LightningModule that every model extends."""

import logging
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
import torch.distributed as dist
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from bench import settings as base_settings
from bench.datamodules.batch import NodeBatch
from bench.errors import BenchError
from bench.models.forward import GuardedForward, Output, accept_prepared_state
from bench.models.packed.optimizers import PackAdam, PackSGD
from bench.models.packed.random import Streams
from bench.models.scoring.answers import Answers
from bench.models.settings import DecisionSettings, TrainSettings
from bench.models.spec import NO_FEATURES
from bench.models.tasks import MultiLabel, SingleLabel

if TYPE_CHECKING:
    from bench.datamodules.datamodule import GraphDataModule

log = logging.getLogger(__name__)


class Term(NamedTuple):
    """An extra loss: its value for each seed, and its weight in the sum."""

    value: Tensor
    weight: float = 1.0


class Scored(NamedTuple):
    """A phase's logits on the CPU, and the scored answers of each seed whose logits are finite.

    `curves` is what the step returned.
    """

    logits: Tensor
    evaluations: dict[int, Answers]
    curves: Mapping[str, Tensor] = {}

    def by_metric(self) -> dict[str, Tensor]:
        """The scores that all those seeds have, with NaN for each other seed."""
        scores = [answers.scores for answers in self.evaluations.values()]
        shared = [n for n in (scores[0] if scores else ()) if all(n in own for own in scores)]
        failed = [torch.nan] * (len(self.logits) - len(scores))
        return {name: torch.tensor([own[name] for own in scores] + failed) for name in shared}


class NodeClassifier(LightningModule):
    """Trains one model for each of `seeds`, side by side along the first axis of every tensor.

    A subclass makes its layers in `build`, returns an `Output` from `forward`, and may add
    `before_training` and `extra_losses`. Further keyword arguments are its `Settings`.
    """

    Settings: ClassVar[type[base_settings.Settings]] = base_settings.Settings
    packs: ClassVar[bool] = False  # whether `run` may give a user's subclass several seeds
    # Whether it can score nodes that it was not trained with. If None, it is tried.
    inductive: ClassVar[bool | None] = None
    reads_labels: ClassVar[bool] = False  # for masking under a user's Trainer; `run` finds out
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
        multilabel = task == "multilabel"
        recipe = TrainSettings.parse(dict(train or {}), "train").with_masking(self.reads_labels)
        self.recipe, warning = recipe.with_objective("micro_f1").for_task(multilabel, out_channels)
        if warning:
            log.warning("%s.", warning)
        rule = DecisionSettings.parse(dict(decision or {}), "decision")
        self.task = (MultiLabel if multilabel else SingleLabel)(self.recipe, rule, out_channels)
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
        self.is_selected = False  # whether an epoch has been chosen, with the threshold that it had
        self.is_choosing_epoch = False
        self.last_scored: Scored | None = None  # by `Trainer.validate` or `Trainer.test`
        self._label_masking_streams = Streams(self.seeds, "label masking")
        self._rank_weight = 1.0  # DDP takes a plain mean, and ranks may differ by a node
        self.register_load_state_dict_pre_hook(accept_prepared_state)
        # On the instance, so that it stands before any subclass's `forward`, however called.
        self.forward = self._guard = GuardedForward(self)  # type: ignore[method-assign]
        self.build()

    @classmethod
    def for_data(cls, data: "GraphDataModule", **settings: Any) -> Self:
        """A model with the sizes, task and seeds of `data`."""
        graph = data.graph
        model = cls(data.inputs.num_features, graph.num_labels, graph.task, data.seeds, **settings)
        if model.task.multilabel and model.task.rule == "tuned" and not data.validates:
            raise BenchError(
                "split.val=0 leaves no validation nodes for decision.rule=tuned. Use "
                "decision.rule=0.5, or raise split.val."
            )
        if data.split_rule.inductive and not (data.inputs.has_features or cls.inductive):
            raise BenchError(f"The split is inductive, but {NO_FEATURES}. Give the graph features.")
        for name in ("batch_size", "fanout"):
            if getattr(model.recipe, name) not in (None, getattr(data, name)):
                raise BenchError(f"The data module makes the batches. Give it the same {name}.")
        return model

    def build(self) -> None:
        """Make the layers."""

    def before_training(self, batch: NodeBatch) -> None:
        """Work that is done once, on the training batch. Keep what it makes in buffers."""

    def forward(self, batch: NodeBatch) -> Output:
        """Logits for the batch's nodes. Its only labels are the training nodes', `y_train`."""
        raise NotImplementedError

    def fit_loss(self, output: Output, batch: NodeBatch) -> Tensor:
        """The main loss of each seed."""
        return self.task.loss(output.logits, batch)

    def extra_losses(self, output: Output, batch: NodeBatch) -> dict[str, Term]:
        """Losses beside the main one, by name. `batch.y` holds the training labels."""
        return {}

    def refined_logits(self, logits: Tensor, batch: NodeBatch) -> Tensor:
        """A step after training: better logits for all nodes of the graph, from those of `forward`.

        The epoch is chosen without it. The threshold, scores and predictions come with it.
        """
        return logits

    def overrides(self, name: str) -> bool:
        """Whether a subclass has its own version of one of these methods."""
        ours = getattr(NodeClassifier, name, None)
        return ours is not None and getattr(type(self), name) is not ours

    @property
    def has_other_ranks(self) -> bool:
        return self._trainer is not None and self.trainer.world_size > 1 and dist.is_initialized()

    def on_fit_start(self) -> None:
        by_norm = self.trainer.gradient_clip_val and self.trainer.gradient_clip_algorithm != "value"
        if by_norm and len(self.seeds) > 1:
            raise BenchError("Clipping by the norm would couple the seeds. Give one of them.")
        self.is_selected, self.is_choosing_epoch = False, True
        self._guard.is_prepared &= self.trainer.ckpt_path is not None

    def on_fit_end(self) -> None:
        self.is_choosing_epoch = False

    def backward(self, loss: Tensor, *arguments: Any, **options: Any) -> None:
        weighted = loss if self._rank_weight == 1 else self._rank_weight * loss
        super().backward(weighted, *arguments, **options)

    def on_after_batch_transfer(self, batch: Any, dataloader_idx: int) -> Any:
        self._rank_weight = sample.weight if (sample := getattr(batch, "sample", None)) else 1.0
        if not (self.recipe.label_masking and self.trainer.training):
            return batch
        count = max(1, round(float(self.recipe.label_masking) * len(batch)))
        places = [
            random.permutation(len(batch))[:count]
            for random in self._label_masking_streams.generators
        ]
        return batch.masking(np.sort(places))

    def _log(self, values: dict[str, Tensor], batch: NodeBatch) -> None:
        if self._trainer is not None and not self.trainer.barebones:
            means = {name: value.float().mean() for name, value in values.items()}
            self.log_dict(means, batch_size=len(batch), on_step=False, on_epoch=True)

    def training_step(self, batch: NodeBatch, batch_idx: int = 0) -> Any:
        """The loss and its curves. An override may return the loss alone."""
        output = self._guard.checked(batch)
        total = self.fit_loss(output, batch)
        curves = {"train/loss_fit": total.detach()}
        for name, term in self.extra_losses(output, batch).items():
            value, weight = Term(term) if isinstance(term, Tensor) else term
            total = total + weight * value
            curves[f"train/loss_{name}"] = value.detach().expand_as(total)
        curves["train/loss"] = total.detach()
        self._log(curves, batch)
        # A sum, not a mean: each seed gets the gradient that it would get alone.
        return {"loss": total.sum(), "curves": curves}

    def validation_step(self, batch: NodeBatch, batch_idx: int = 0) -> dict[str, Tensor]:
        """While fitting, the scores that are cheap enough for every epoch; else all of them."""
        logits = self._guard.checked(batch).logits
        if self.task.multilabel and (self._guard.refines or not self.is_selected):
            self.threshold.copy_(self.task.tune_threshold(logits, batch))
        scores = self.task.running_f1(logits, batch, self.threshold)
        scores["loss"] = self.task.loss(logits, batch, weighted=False)
        if (select := self.recipe.select) not in (*scores, "last"):
            scores[select] = self.task.running_score(select, logits, batch, self.threshold)
        curves = {f"val/{name}": value for name, value in scores.items()}
        is_final = self.is_selected or (self._trainer and self.trainer.state.fn == "validate")
        self._log(curves | (self._every_score("val", logits, batch) if is_final else {}), batch)
        return curves

    def test_step(self, batch: NodeBatch, batch_idx: int = 0) -> None:
        self._log(self._every_score("test", self._guard.checked(batch).logits, batch), batch)

    def _every_score(self, phase: str, logits: Tensor, batch: NodeBatch) -> dict[str, Tensor]:
        logits = logits.detach().cpu()
        is_first = not (self.has_other_ranks and self.global_rank)  # all have the same logits
        answers = self.task.answers(logits, batch, self.threshold) if is_first else {}
        self.last_scored = Scored(logits, answers)
        return {f"{phase}/{name}": values for name, values in self.last_scored.by_metric().items()}

    def predict_step(self, batch: NodeBatch, batch_idx: int = 0) -> Tensor:
        """Probabilities, seeds × nodes × labels."""
        return self.task.probabilities(self._guard.checked(batch).logits)

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Parameters with their weight decay, as an optimiser takes them."""
        decayed = list(self.parameters()) if self.recipe.decay_on == "all" else _first_layer(self)
        known = set(decayed)
        groups = [
            {"params": decayed, "weight_decay": self.recipe.weight_decay},
            {"params": [p for p in self.parameters() if p not in known], "weight_decay": 0.0},
        ]
        return [group for group in groups if group["params"]]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        if self.recipe.optimizer == "own":
            raise BenchError("train.optimizer=own needs a model with a configure_optimizers.")
        if self.recipe.optimizer == "sgd":
            return PackSGD(self.parameter_groups(), self.recipe.lr)
        decoupled = self.recipe.optimizer == "adamw"
        return PackAdam(self.parameter_groups(), len(self.seeds), self.recipe.lr, decoupled)


def _first_layer(module: nn.Module) -> list[nn.Parameter]:
    """What `train.decay_on=first_layer` decays: the first layer that has weights."""
    while layers := [child for child in module.children() if list(child.parameters())]:
        module = layers[0]
        if list(module.parameters(recurse=False)) or hasattr(module, "propagate"):  # PyG's
            break
    return list(module.parameters())
