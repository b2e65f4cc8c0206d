"""A plain module's `configure_optimizers`, in the forms that Lightning takes."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import ReduceLROnPlateau

from bench.errors import BenchError


class Schedule(NamedTuple):
    scheduler: Any
    interval: str = "epoch"
    frequency: int = 1
    monitor: str = "val/loss"

    @property
    def curve(self) -> str | None:
        """The one that it watches, if any: a loss if it minimises, and else a score."""
        if not isinstance(self.scheduler, ReduceLROnPlateau):
            return None
        if self.scheduler.mode == "min":
            return "train/loss" if "train" in self.monitor else "val/loss"
        return "val/macro_f1" if "macro" in self.monitor else "val/micro_f1"

    def advance(self, steps: int, steps_an_epoch: int, curves: dict[str, Tensor]) -> None:
        """After so many steps. `curves` has the values that are new since they were last read."""
        period = self.frequency * (1 if self.interval == "step" else steps_an_epoch)
        if not steps or steps % period:
            return
        if self.curve is None:
            self.scheduler.step()
        elif self.curve in curves:
            self.scheduler.step(float(curves.pop(self.curve)))


def _parts(returned: Any, **options: Any) -> Iterator[Optimizer | Schedule]:
    if isinstance(returned, Mapping):
        options |= {name: returned[name] for name in Schedule._fields[1:] if name in returned}
        returned = [returned.get(name) for name in ("optimizer", "lr_scheduler", "scheduler")]
    if isinstance(returned, list | tuple):
        for part in returned:
            yield from _parts(part, **options)
    elif returned is not None:
        yield returned if isinstance(returned, Optimizer) else Schedule(returned, **options)


def own_optimizer(module: nn.Module, label: str) -> tuple[Optimizer | None, list[Schedule]]:
    """What the module makes, if it has such a method. A LightningModule's own is no such."""
    configure = getattr(module, "configure_optimizers", None)
    if not configure or configure.__module__.endswith("lightning.core.module"):
        return None, []
    parts = list(_parts(configure()))
    optimizers = [part for part in parts if isinstance(part, Optimizer)]
    if len(optimizers) != 1:
        raise BenchError(
            f"{label}'s configure_optimizers must return one optimiser, not {len(optimizers)}. "
            "Give it a parameter group for each rate or decay."
        )
    trained = {weight for group in optimizers[0].param_groups for weight in group["params"]}
    for name, weight in module.named_parameters():
        if weight.requires_grad and weight not in trained:
            raise BenchError(
                f"{label}'s optimiser leaves out {name}, which would never be trained. Add it, or "
                "freeze it with requires_grad_(False)."
            )
    return optimizers[0], [part for part in parts if isinstance(part, Schedule)]
