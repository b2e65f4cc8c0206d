"""How a plain module is called and what it must return, tried on a small graph before training."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from bench.datamodules.inputs import LARGEST_DENSE_IDENTITY
from bench.datamodules.pyg import sparse_identity
from bench.errors import BenchError
from bench.plugins import describe_error

FEW_NODES = 11  # one more if there are as many labels, so that transposed logits show
OPTIONAL = ("edge_weight", "y_train", "train_mask")


class Traits(NamedTuple):
    """`hidden_channels` is None for a module that returns logits alone."""

    takes_any_graph: bool
    hidden_channels: int | None


def optional_arguments(module: nn.Module) -> list[str]:
    parameters = inspect.signature(module.forward).parameters
    return [name for name in OPTIONAL if name in parameters]


def unpack(result: Any) -> tuple[Any, Any]:
    """The logits, and the hidden vectors or None."""
    is_pair = isinstance(result, tuple | list) and len(result) == 2
    return tuple(result) if is_pair else (result, None)


def made_up_labels(nodes: int, labels: int, training: Tensor) -> tuple[Tensor, Tensor]:
    """A `y_train` and its `train_mask`."""
    y = torch.zeros(nodes, labels)
    y[training, training % labels] = 1
    return y, y.any(1)


@dataclass(frozen=True)
class Contract:
    """What is asked of the module that messages call `label`."""

    label: str
    labels: int
    multilabel: bool
    needs_hidden: bool

    def try_out(self, make: Callable[[], nn.Module], nodes: int, width: int) -> Traits:
        """On a few nodes, or else on as many as the real graph has. Raises the first fault."""
        few = FEW_NODES + (self.labels == FEW_NODES)
        try:
            return Traits(True, self._try(make(), torch.ones(few, width)))
        except BenchError as error:
            first_error = error
        attempts: list[Callable[[int, int], Tensor]] = [sparse_identity] if nodes == width else []
        if 0 < nodes * width <= LARGEST_DENSE_IDENTITY**2:
            attempts.append(torch.ones)
        for features in attempts:  # it may hold a vector for each node
            with suppress(BenchError):
                return Traits(False, self._try(make(), features(nodes, width)))
        raise first_error

    def _try(self, module: nn.Module, x: Tensor) -> int | None:
        nodes = len(x)
        ring = torch.stack([torch.arange(nodes), torch.arange(nodes).roll(1)])
        edge_index = torch.cat([ring, ring.flip(0)], 1)
        y, mask = made_up_labels(nodes, self.labels, torch.arange(2 * nodes // 3))
        given = dict(zip(OPTIONAL, (torch.ones(2 * nodes), y, mask), strict=True))
        named = {name: given[name] for name in optional_arguments(module)}
        call = ", ".join(["x", "edge_index", *named])
        try:
            with torch.no_grad():
                logits, hidden = unpack(module.eval()(x, edge_index, **named))
        except Exception as error:
            raise BenchError(
                f"{self.label} failed when called as module({call}) "
                f"on a graph of {nodes} nodes with {x.shape[1]} features: {describe_error(error)}."
            ) from None
        self._check_logits(logits, nodes)
        has_hidden = isinstance(hidden, Tensor) and hidden.shape[:-1] == (nodes,)
        if self.needs_hidden and not has_hidden:
            raise BenchError(
                f"ML-GCN's losses need hidden vectors. Make {self.label} return "
                "(logits, hidden), with hidden of shape (nodes, width)."
            )
        if callable(extra_losses := getattr(module, "extra_losses", None)):
            try:  # in training mode, since the losses may need what only that keeps
                terms = extra_losses(unpack(module.train()(x, edge_index, **named))[0], y, mask)
            except Exception as error:
                raise BenchError(
                    f"{self.label} failed in extra_losses(logits, y_train, train_mask) on a graph "
                    f"of {nodes} nodes: {describe_error(error)}."
                ) from None
            self.check_terms(terms)
        return hidden.shape[1] if has_hidden else None

    def _check_logits(self, logits: Any, nodes: int) -> None:
        if not isinstance(logits, Tensor) or logits.shape != (nodes, self.labels):
            found = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise BenchError(
                f"{self.label} must return logits of shape (nodes, out_channels), here "
                f"{nodes, self.labels}, but returned {found}."
            )
        is_softmax = logits.min() >= 0 and (logits.sum(1) - 1).abs().max() < 1e-5
        # Log-probabilities are harmless on single-label data, where they are valid logits.
        is_log_softmax = self.multilabel and logits.logsumexp(1).abs().max() < 1e-5
        if self.labels > 1 and (is_softmax or is_log_softmax):
            raise BenchError(
                f"{self.label} returns the output of a softmax, and the suite applies its own "
                "loss. Return the raw logits."
            )

    def check_terms(self, terms: Any) -> None:
        """Of the module's `extra_losses`."""
        scalars = isinstance(terms, Mapping) and all(
            isinstance(value, int | float) or (isinstance(value, Tensor) and value.numel() == 1)
            for value in terms.values()
        )
        if not scalars:
            raise BenchError(
                f"{self.label}'s extra_losses must return {{name: scalar}}, such as "
                '{"size": logits.square().mean()}.'
            )
        ours = {"fit", "node", "label"} if self.needs_hidden else {"fit"}
        for name in sorted(ours & terms.keys()):
            raise BenchError(f"The suite has a loss term {name!r}. Rename that of {self.label}.")
