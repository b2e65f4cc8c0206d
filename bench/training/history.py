"""Curves, early stopping and the best epoch, for each seed of a pack."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

from bench.errors import BenchError
from bench.models.metrics import METRICS
from bench.models.packed.random import aside
from bench.models.settings import TrainSettings
from bench.store.records import Curve

Curves = dict[int, dict[str, Curve]]  # by seed, then by name
Report = Callable[[int, Curves], None]  # the epoch reached, and the points since the last report
REPORT_SECONDS = 2.0


class History(Callback):
    """Follows every seed as if it trained alone. A stopped or failed seed is no longer watched.

    Attributes:
        last_epoch, best_epoch: for each seed, counted from 1.
        failed: for each seed, whether its loss stopped being finite, at `last_epoch`.
    """

    def __init__(
        self,
        seeds: list[int],
        recipe: TrainSettings,
        report: Report | None = None,
        validates: bool = True,
        steps_an_epoch: int = 1,
        stop_at: int | None = None,
    ):
        self.seeds, self.recipe, self.report = seeds, recipe, report
        self.validates, self.steps_an_epoch = validates, steps_an_epoch
        self._stop_at, self._validating = stop_at, ExitStack()
        self._taken = 0  # steps
        self._sums: dict[str, Tensor] = {}  # over this epoch's steps
        self.epoch = 0
        self.active = np.ones(len(seeds), bool)
        self.failed = np.zeros(len(seeds), bool)
        self.last_epoch = np.zeros(len(seeds), int)
        self.best_epoch = np.zeros(len(seeds), int)
        self.best_score = np.full(len(seeds), -np.inf)
        self._best_state: dict[str, Tensor] = {}
        self._steps: list[dict[str, Tensor]] = []  # still on the device
        self._points: dict[str, tuple[list[int], list[np.ndarray]]] = {}
        self._reported = time.monotonic(), 0

    def on_train_start(self, trainer: Trainer, model: LightningModule) -> None:
        self._parameters = set(model.parameters())  # moving to a device may have replaced them

    def on_train_end(self, trainer: Trainer, model: LightningModule) -> None:
        for name, weight in model.named_parameters():
            if weight not in self._parameters:
                raise BenchError(
                    f"The parameter {name} was made after training began, and so was never "
                    "trained. Make it once, in the constructor."
                )

    def on_train_batch_end(self, trainer: Trainer, model: Any, outputs: Any, *_: Any) -> None:
        curves = outputs.get("curves", {}) if outputs else {}
        if outputs and "curves" not in outputs and "loss" in outputs:  # a sum over the seeds
            curves = {"train/loss": outputs["loss"].expand(len(self.seeds)) / len(self.seeds)}
        self._taken += 1
        if self.steps_an_epoch * trainer.world_size > 1:
            self._sums |= {name: self._sums.get(name, 0) + value for name, value in curves.items()}
            if self._taken % self.steps_an_epoch:
                return
            # Over the ranks too, so that all of them stop at the same epoch.
            mean = trainer.strategy.reduce
            curves = {name: mean(total / self.steps_an_epoch) for name, total in self._sums.items()}
            self._sums = {}
        self.epoch += 1
        self._steps.append(curves)
        if self.epoch == self._stop_at:
            trainer.should_stop, trainer.limit_val_batches = True, 0
        is_due = (
            self.epoch % self.recipe.validation_interval == 0 or self.epoch == self.recipe.epochs
        )
        if is_due and not self.validates:
            self._catch_up(trainer, model, {})

    def on_validation_batch_start(self, *_: Any) -> None:
        """Every validation gets the same draws, so that any model can be scored again."""
        self._validating.enter_context(aside(self.seeds[0]))

    def on_exception(self, *_: Any) -> None:
        self._validating.close()

    def on_validation_batch_end(self, trainer: Trainer, model: Any, outputs: Any, *_: Any) -> None:
        self._validating.close()
        self._catch_up(trainer, model, outputs)

    def _catch_up(self, trainer: Trainer, model: Any, outputs: dict[str, Tensor]) -> None:
        """Take in the steps since the last call, and the `outputs` of a validation."""
        steps, self._steps = [*self._steps, outputs], []
        # An epoch for each training step since the last validation, then this validation's own.
        epochs = [*range(self.epoch - len(steps) + 2, self.epoch + 1), self.epoch]
        names = [(epoch, name) for epoch, step in zip(epochs, steps, strict=True) for name in step]
        # The only wait for a GPU: once a validation, for the whole pack.
        points = [value for step in steps for value in step.values()]
        rows = torch.stack(points).cpu().numpy() if points else np.empty((0, len(self.seeds)))
        for (epoch, name), row in zip(names, rows, strict=True):
            known_epochs, values = self._points.setdefault(name, ([], []))
            known_epochs.append(epoch)
            values.append(row)

        self.last_epoch[self.active] = self.epoch
        finite = np.isfinite(rows)
        for seed in np.flatnonzero(self.active & ~finite.all(0)):
            self.failed[seed], self.active[seed] = True, False
            self.last_epoch[seed] = names[finite[:, seed].argmin()][0]
        self._select(model)
        trainer.should_stop = not self.active.any()
        if (
            self.report
            and trainer.is_global_zero
            and time.monotonic() - self._reported[0] > REPORT_SECONDS
        ):
            since = self._reported[1]
            self.report(self.epoch, {s: self.curves(i, since) for i, s in enumerate(self.seeds)})
            self._reported = time.monotonic(), self.epoch

    def _select(self, model: LightningModule) -> None:
        select = self.recipe.select
        if select == "last":
            self.best_epoch[self.active] = self.epoch
            return
        score = self._points[f"val/{select}"][1][-1] * (
            -1 if select == "loss" else METRICS[select].sign
        )
        improved = self.active & (score > self.best_score)
        if improved.any():
            self.best_score[improved] = score[improved]
            self.best_epoch[improved] = self.epoch
            state = model.state_dict()
            if improved.all() or not self._best_state:
                self._best_state = {name: value.clone() for name, value in state.items()}
            else:
                index = torch.from_numpy(np.flatnonzero(improved))
                index = index.to(model.device, non_blocking=True)
                for name, value in state.items():
                    self._best_state[name].index_copy_(0, index, value.index_select(0, index))
        if self.recipe.patience:
            self.active &= self.epoch - self.best_epoch < self.recipe.patience

    def disagreement(self, index: int, curves: Mapping[str, Tensor]) -> str | None:
        """How the `index`th seed's scores differ from its curves at the selected epoch."""
        best = self.best_epoch[index]
        for name in sorted(curves.keys() & self._points.keys()):
            epochs, rows = self._points[name]
            then, now = rows[epochs.index(best)][index], float(curves[name][index])
            if not np.isclose(now, then, rtol=1e-4, atol=1e-4):
                return f"{name} was {then:.4f} at epoch {best}, and is now {now:.4f}"
        return None

    def restore_best(self, model: LightningModule) -> None:
        if self._best_state:
            model.load_state_dict(self._best_state)
            self._best_state = {}

    def curves(self, index: int, after_epoch: int = 0) -> dict[str, Curve]:
        """The curves of the pack's `index`th seed, up to where it stopped."""
        curves = {}
        for name, (epochs, rows) in self._points.items():
            end = self.last_epoch[index] - self.failed[index]
            part = slice(*np.searchsorted(epochs, [after_epoch, end], side="right"))
            values = np.array([row[index] for row in rows[part]], float).round(5)
            curves[name] = Curve(epochs=epochs[part], values=values.tolist())
        return curves
