"""What a model's `forward` returns, and what the suite does around every call of it."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from bench.datamodules.batch import AnswersHidden, NodeBatch, Sample
from bench.errors import BenchError
from bench.models.packed.blocks import Features, gather_rows
from bench.plugins import users_line

if TYPE_CHECKING:
    from bench.models.base import NodeClassifier


class Output(NamedTuple):
    """For a batch's nodes: logits, seeds × nodes × labels, and the vectors they came from."""

    logits: Tensor
    hidden: Features | None = None

    def carrying(self, **values: Any) -> "Output":
        """This output with further results of `forward`, which the losses find in `carried`."""
        output = _Carrying(*self)
        vars(output).update(values)
        return output

    @property
    def carried(self) -> dict[str, Any]:
        return getattr(self, "__dict__", {})


class _Carrying(Output):
    """Still a pair, as callers unpack it."""


class GuardedForward:
    """Runs `before_training` first, hides the answers, scores in chunks, and refines the logits."""

    def __init__(self, model: "NodeClassifier") -> None:
        self.model, self.is_prepared = model, False

    @property
    def refines(self) -> bool:
        model = self.model
        return model.overrides("refined_logits") and not (model.training or model.is_choosing_epoch)

    def __call__(self, batch: Any, *arguments: Any, **options: Any) -> Any:
        if not isinstance(batch, NodeBatch):
            return self._own(batch, *arguments, **options)
        if len(batch.nodes) != len(self.model.seeds):
            raise BenchError("The model and the data module need the same `seeds`.")
        if not self.is_prepared:  # in any phase: Lightning's sanity check precedes training
            self._prepare(batch)
        batch = batch.without_answers()
        if arguments or options:
            return self._own(batch, *arguments, **options)
        if self.refines and batch.sample is None:  # and so not a chunk
            return self._refined(batch)
        return self._unrefined(batch)

    def checked(self, batch: NodeBatch) -> Output:
        """A call of the model, refused unless its logits have the batch's shape."""
        return self._check(self.model(batch), batch)

    def _check(self, output: Any, batch: NodeBatch) -> Output:
        expected = len(self.model.seeds), len(batch), self.model.out_channels
        logits = getattr(output, "logits", None)
        if not isinstance(logits, Tensor) or logits.shape != expected:
            found = tuple(logits.shape) if isinstance(logits, Tensor) else type(output).__name__
            raise BenchError(
                f"{type(self.model).__name__}.forward must return Output(logits) of shape (seeds, "
                f"the batch's nodes, labels), here {expected}, but returned {found}."
            )
        return output

    def _own(self, batch: Any, *arguments: Any, **options: Any) -> Any:
        kind = type(self.model)
        try:
            return kind.forward(self.model, batch, *arguments, **options)
        except AnswersHidden as error:
            raise BenchError(f"{kind.__name__}{users_line(error)}: {error}") from None

    def _prepare(self, batch: NodeBatch) -> None:
        self.is_prepared, before = True, set(self.model.parameters())
        if self.model.overrides("before_training"):
            with torch.inference_mode(False):
                self.model.before_training(batch.for_training())
        if set(self.model.parameters()) != before:
            raise BenchError(
                "before_training made parameters, which the optimiser would not train. Make them "
                "in build; before_training may then set their values."
            )

    def _refined(self, batch: NodeBatch) -> Output:
        every = batch.other_nodes()
        every.chunk = batch.chunk
        logits, hidden = self._check(self._unrefined(every), every)
        logits = gather_rows(self.model.refined_logits(logits, every), batch.index)
        return Output(logits, gather_rows(hidden, batch.index) if torch.is_tensor(hidden) else None)

    def _unrefined(self, batch: NodeBatch) -> Any:
        return self._in_chunks(batch, batch.chunk) if batch.chunk else self._own(batch)

    def _in_chunks(self, batch: NodeBatch, size: int) -> Output:
        """Ranks take turns, and each gets all the logits but no hidden vectors.

        Rows of other ranks are zero until they are summed, so no node is padded or scored twice.
        """
        spread = self.model.has_other_ranks and not self.model.trainer.predicting
        rank, ranks = (dist.get_rank(), dist.get_world_size()) if spread else (0, 1)
        shape = len(batch.nodes), len(batch)
        logits, hidden = torch.zeros(*shape, self.model.out_channels, device=batch.device), None
        for start in range(0, len(batch), size)[rank::ranks]:
            end = min(start + size, len(batch))
            logits[:, start:end], vectors = self.checked(batch.part(Sample(np.arange(start, end))))
            if isinstance(vectors, Tensor) and not spread:
                if hidden is None:
                    hidden = vectors.new_empty(*shape, vectors.shape[2])
                hidden[:, start:end] = vectors
        if spread:
            dist.all_reduce(logits)
        return Output(logits, hidden)


def accept_prepared_state(
    model: "NodeClassifier", state: dict[str, Tensor], prefix: str, *_: Any
) -> None:
    """A fresh model cannot know the buffers that `before_training` made, or their sizes."""
    model._guard.is_prepared = True
    if not model.overrides("before_training"):
        return
    owners = dict(model.named_modules(prefix=prefix.removesuffix(".")))
    for key, stored in state.items():
        place, _dot, name = key.rpartition(".")
        if (owner := owners.get(place)) is None or (owner is model and name == "threshold"):
            continue
        is_buffer = name in owner._buffers or not hasattr(owner, name)
        if is_buffer and getattr(getattr(owner, name, None), "shape", None) != stored.shape:
            owner.register_buffer(name, torch.empty_like(stored, device=model.device))
