"""A plain module, tried on its graph before it trains."""

import weakref
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from bench.errors import BenchError
from bench.host import is_out_of_memory
from bench.models.packed.random import aside
from bench.models.plain.hops import magnify_weights
from bench.models.plain.shortcuts.comparison import Results, compare, differing
from bench.models.plain.shortcuts.deferred import NoShortcut
from bench.models.plain.wrapper import ModuleClassifier
from bench.models.spec import Traits
from bench.plugins import describe_error

OPERATION = 70_000  # nanoseconds that deferring one costs, against what rules.py reckons it saves
WITHIN_REACH = "only the rows within reach"
Build = Callable[[bool], ModuleClassifier]  # a fresh model, with or without shortcuts


class PeakBytes(TorchDispatchMode):
    """The most that the tensors which are made inside it hold at once."""

    held = peak = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        given = set(map(id, _storages((args, kwargs))))
        result = func(*args, **kwargs or {})
        for storage in {id(own): own for own in _storages(result) if id(own) not in given}.values():
            self._add(storage.nbytes())
            weakref.finalize(storage, self._add, -storage.nbytes())
        return result

    def _add(self, size: int) -> None:
        self.held += size
        self.peak = max(self.peak, self.held)


def _storages(tree: Any) -> list[Any]:
    tensors = (own for own in tree_leaves(tree) if isinstance(own, Tensor))
    return [t.untyped_storage() for t in tensors if t.layout == torch.strided and not t.is_meta]


def examine(build: Build, why_plain: str = "", if_they_pay: bool = True) -> Traits:
    """Its traits, or what is wrong with it. Shortcuts are tried unless there is a `why_plain`.

    This runs in the command's own process, so training mode is left to the workers.
    """
    if not why_plain:
        try:
            return _examined(build, True, if_they_pay)
        except NoShortcut as reason:
            why_plain = str(reason)
        except Exception as error:  # if the fault is the module's own, the plain path will show it
            if is_out_of_memory(error):
                raise
            why_plain = f"trying the shortcuts gave {describe_error(error)}"
    return _examined(build, False)._replace(why_plain=why_plain)


def _examined(build: Build, shortcuts: bool, if_they_pay: bool = False) -> Traits:
    model = build(shortcuts)
    batch = model.data.first_batch()
    graph = model.graph_of(batch)
    with PeakBytes() as memory:
        loss = model.train(model.has_losses).training_step(batch)["loss"]
        _refuse_unregistered(model, loss)
        loss.backward()
    optimizer = model.configure_optimizers()
    traits = Traits(
        reads_labels="y_train" in model.named,
        reads_weights=model.takes_data or "edge_weight" in model.named,
        optimizer=type(optimizer).__name__ if model.has_optimizer else "",
        hidden_channels=model.hidden_channels,
        needs_first_call=model.makes_parameters,
        hops=None if batch.is_everything else model.hops,
    )
    if shortcuts:
        recording = graph.x.recording  # type: ignore[attr-defined]
        names = sorted(recording.savings) + ([WITHIN_REACH] if recording.picks_rows else [])
        if not names:
            raise NoShortcut("it needs the whole of every tensor")
        if if_they_pay and sum(recording.savings.values()) <= OPERATION * recording.operations:
            raise NoShortcut("shortcuts would save it little on this graph")
        traits = traits._replace(shortcuts=tuple(names), plain_bytes=4 * recording.largest)
    # A second module also reads any cache that the first has written, which shows it to be one.
    _refuse_probabilities(build(shortcuts))
    weights = sum(weight.nbytes for weight in model.parameters())
    step = max(memory.peak - weights, 0) * batch.inputs.num_nodes / len(graph.x)
    return traits._replace(step_bytes=step, weight_bytes=weights)


def _leaves(loss: Tensor) -> Iterator[Tensor]:
    seen, waiting = set(), [loss.grad_fn]
    while waiting:
        if (node := waiting.pop()) and node not in seen:
            seen.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
            if hasattr(node, "variable"):
                yield node.variable


def _refuse_unregistered(model: ModuleClassifier, loss: Tensor) -> None:
    attributes = {id(value) for layer in model.modules() for value in vars(layer).values()}
    for leaf in set(_leaves(loss)) - set(model.parameters()):
        if isinstance(leaf, nn.Parameter) or id(leaf) in attributes:
            raise BenchError(
                f"{model.label} uses weights of shape {tuple(leaf.shape)} that are not among its "
                "parameters(), and so would never be trained. Make them once, as an nn.Parameter "
                "or a layer, and keep several in an nn.ModuleList or nn.ModuleDict."
            )


@torch.no_grad()
def _refuse_probabilities(model: ModuleClassifier) -> None:
    """Logits can take any value if the weights are large. A softmax or sigmoid stays in 0 to 1."""
    batch, model.is_choosing_epoch = model.data.first_batch(), True

    def is_bounded() -> bool:
        logits = model.eval()(batch).logits
        # Log-probabilities are harmless on single-label data, where they are valid logits.
        is_log = model.task.multilabel and logits.max() <= 0
        return bool(logits.any() and (is_log or 0 <= logits.min() <= logits.max() <= 1))

    for _ in range(3):
        if not is_bounded():
            return
        for weight in model.parameters():
            weight.add_(3 * torch.randn_like(weight) if weight.requires_grad else 0)
    raise BenchError(
        f"{model.label} returns the output of a softmax or sigmoid, and the suite applies its own "
        "loss. Return the raw logits."
    )


def confirm(build: Build, shortcuts: bool, against_plain: bool) -> None:
    """A seed must repeat a training step and a validation, and the shortcuts must agree.

    Raises `NoShortcut` if only they are at fault.
    """

    def run(shortcuts: bool) -> Results:
        with aside():
            model = build(shortcuts)
            magnify_weights(model)
            batch, model.is_choosing_epoch = model.data.first_batch(), True
            output = model.train()(batch)
            terms = ModuleClassifier.extra_losses(model, output, batch).values()
            results = [own for own in output if own is not None]
            # Uneven weights, since a plain sum hides what a softmax or a normalisation does.
            parts = [(own * torch.arange(own.numel()).cos().view_as(own)).sum() for own in results]
            sum([*parts, *(term.value.sum() for term in terms)], torch.zeros(())).backward()
            with torch.no_grad():
                results.append(model.eval()(batch).logits)
        weights = [own for own in model.parameters() if not nn.parameter.is_lazy(own)]
        gradients = [torch.zeros(()) if w.grad is None else w.grad.to_dense() for w in weights]
        return {"logits": [own.detach() for own in results], "gradients": gradients}

    is_compared = shortcuts and against_plain
    fault = compare(run) if is_compared else None
    if (fault or not is_compared) and differing(run(shortcuts), run(shortcuts)):
        raise BenchError(
            "Two runs with one seed differ. Draw from the global generators of torch, NumPy or "
            "`random`, which the suite seeds, not from an unseeded one such as default_rng(), and "
            "keep no state outside the module."
        )
    if fault:
        raise NoShortcut(f"its {fault} were not the same with the shortcuts")
