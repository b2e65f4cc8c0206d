"""The memory that a user's module needs for a step, measured and not guessed.

The step runs on three small graphs with the real one's features and edges a node. The shape of each
tensor that it makes is then extended to the real size, and the step is replayed on those sizes.
"""

import math
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

STEP = 16  # nodes: the graphs have one, two and three times as many
Event = tuple[int, int, tuple[int, ...]]  # a tensor's number, bytes an element (0: freed), shape


class _Allocations(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.events: list[Event] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        given = {id(t.untyped_storage()) for t in _dense((args, kwargs))}
        result = func(*args, **kwargs or {})
        for tensor in _dense(result):
            if id(storage := tensor.untyped_storage()) not in given:
                given.add(id(storage))
                number = len(self.events)
                self.events.append((number, tensor.element_size(), tuple(tensor.shape)))
                weakref.finalize(storage, self.events.append, (number, 0, ()))
        return result


def _dense(tree: Any) -> list[Tensor]:
    tensors = (t for t in tree_leaves(tree) if isinstance(t, Tensor))
    return [t for t in tensors if t.layout == torch.strided and not t.is_meta]


def _record(step: Callable[[int], Any], nodes: int) -> list[Event]:
    with _Allocations() as allocations:
        step(nodes)
    return list(allocations.events)


def _peak(events: list[Event]) -> float:
    held: dict[int, int] = {}
    total = peak = 0
    for number, size, shape in events:
        if size:
            held[number] = size * math.prod(shape)
        total += held[number] if size else -held[number]
        peak = max(peak, total)
    return peak


def peak_bytes(step: Callable[[int], Any], nodes: int, on_any_graph: bool = True) -> float:
    """The most that `step(nodes)` would hold at once, of the tensors that it makes."""
    if nodes <= 3 * STEP or not on_any_graph:
        return _peak(_record(step, nodes))
    runs, beyond = [_record(step, n * STEP) for n in (1, 2, 3)], nodes / STEP - 3

    def extended(small: float, middle: float, large: float) -> int:
        bend = large - 2 * middle + small
        if bend < 0 or bend % (2 * STEP**2):  # no multiple of nodes², as a flat matrix's length is
            bend = 0
        return round(large + max(large - middle, 0) * beyond + bend * beyond * (beyond + 1) / 2)

    if len({tuple((n, size, len(shape)) for n, size, shape in run) for run in runs}) > 1:
        return extended(*map(_peak, runs))  # it takes another course on each graph
    alike = zip(*runs, strict=True)
    return _peak([(a[0], a[1], tuple(map(extended, a[2], b[2], c[2]))) for a, b, c in alike])
