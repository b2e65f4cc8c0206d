"""The tensor that a module is given, and the record of one call."""

import weakref
from collections.abc import Callable
from operator import attrgetter
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from bench.datamodules.graph import Matrix
from bench.models.plain.shortcuts.expressions import Expression, evaluate
from bench.models.plain.shortcuts.routes import Routes

Rule = Callable[..., Any]
RULES: dict[Callable[..., Any], Rule] = {}  # a rule gives None for a call that it does not cover
_ATTRIBUTES = "shape size ndim dim numel dtype device layout is_sparse is_cuda is_cpu is_nested"
_WITHOUT_VALUES: set[Any] = {Tensor.__len__, Tensor.is_floating_point, torch.numel}
_WITHOUT_VALUES |= {Tensor.new_ones, Tensor.new_full, Tensor.new_empty, Tensor.new_tensor}
_WITHOUT_VALUES |= {torch.ones_like, torch.rand_like, torch.randn_like}
_ABOUT_GRADIENTS = {Tensor.register_hook, Tensor.retain_grad, Tensor.backward}
_ABOUT_GRADIENTS |= {torch.autograd.grad, torch.autograd.backward}


class NoShortcut(Exception):
    """The module must take the plain path. The message completes "since ..."."""


class Recording:
    """The calls of a module on one graph.

    Attributes:
        call: stands for the call under way; None between calls.
        operations: how many the calls have asked of deferred tensors.
        picks_rows: whether the last call left rows to be computed only if they are needed.
        largest: the most values that one of those has stood for.
        savings: by shortcut, the nanoseconds that it is reckoned to have saved.
    """

    def __init__(self, features: Matrix, device: torch.device) -> None:
        self.nodes, self.values, self.routes = features.shape[0], features.size, Routes(device)
        self.call: object = None
        self.operations, self.picks_rows, self.largest = 0, False, 0
        self.savings: dict[str, float] = {}
        self.obstacle: str | None = None  # kept, since the module may catch the exception

    def saves(self, shortcut: str, nanoseconds: float) -> None:
        self.savings[shortcut] = self.savings.get(shortcut, 0) + nanoseconds

    def give_up(self, reason: str) -> NoReturn:
        self.obstacle = self.obstacle or reason
        raise NoShortcut(reason)


class Deferred(Tensor):
    """Stands for an expression, until something needs the real tensor; from then on, for that.

    Attributes:
        call: the call that made it. None for the features, which last from call to call.
        origin: for a view, its base and how to make it from the base's real tensor.
    """

    recording: Recording
    call: object
    expression: Expression | None
    tensor: Tensor  # the real one, or while there is an expression, one of its shape
    origin: "tuple[Deferred, Callable[[Tensor], Tensor]] | None"
    views: "list[weakref.ref[Deferred]]"

    @staticmethod
    def of(content: Expression | Tensor, recording: Recording) -> "Deferred":
        is_real = isinstance(content, Tensor)
        given: Any = content
        tensor = given if is_real else given.empty.new_empty(()).expand(given.shape)
        new: Any = Tensor._make_wrapper_subclass(
            Deferred, tensor.shape, dtype=tensor.dtype, device=tensor.device
        )
        recording.largest = max(recording.largest, tensor.numel())
        new.recording, new.call, new.tensor = recording, recording.call, tensor
        new.expression, new.origin, new.views = None if is_real else content, None, []
        return new

    def viewed(self, expression: Expression, again: Callable[[Tensor], Tensor]) -> "Deferred":
        view = Deferred.of(expression, self.recording)
        view.origin = self, again
        self.views = [*(own for own in self.views if own() is not None), weakref.ref(view)]
        return view

    @property
    def requires_grad(self) -> bool:
        """On CUDA, PyG's scatter asks this of every message."""
        return (self.expression or self.tensor).requires_grad

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        self.realised().requires_grad = value

    @property
    def is_sole_owner(self) -> bool:
        """Whether a change in place would show nowhere else."""
        return self.call is not None and not self.origin and all(v() is None for v in self.views)

    def realised(self) -> Tensor:
        """The real tensor. It may now be changed in place, so its views become real too."""
        if self.origin:
            self.origin[0].realised()
        elif self.expression:
            routes = self.recording.routes
            with torch.enable_grad():  # each expression keeps the mode that it was made in
                (value,) = evaluate([self.expression], routes.every(len(self.tensor)), routes)
                self._become(value.clone())
        return self.tensor

    def _become(self, tensor: Tensor) -> None:
        self.tensor, self.expression, self.origin = tensor, None, None
        for view in (own() for own in self.views):
            if view is not None and view.origin and view.expression:
                with torch.set_grad_enabled(view.expression.has_grad):
                    view._become(view.origin[1](tensor))

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in _WITHOUT_VALUES and args and isinstance(args[0], Deferred):
            return func(args[0].tensor, *args[1:], **kwargs)
        given = [own for own in _leaves(args, kwargs) if isinstance(own, Deferred)]
        recording = next((own.recording for own in given if own.recording.call is not None), None)
        if recording:
            recording.operations += 1
            _check_deferrable(func, args, recording)
            for own in given:  # one kept from an earlier call would grow into an endless chain
                if own.recording is not recording or own.call not in (None, recording.call):
                    own.realised()
            if func in RULES and kwargs.get("out") is None:
                result = RULES[func](recording, func, *args, **kwargs)
                if result is not None:
                    return result
        args, kwargs = tree_map_only(Deferred, Deferred.realised, (args, kwargs))
        result = func(*args, **kwargs)
        if recording and is_ordinary(result) and result.shape[:1] == (recording.nodes,):
            return Deferred.of(result, recording)  # so that the next layer can be deferred again
        return result

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, func: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        own = next(own for own in tree_leaves((args, kwargs)) if isinstance(own, Deferred))
        own.recording.give_up("it hands its tensors to compiled code")


for _name in _ATTRIBUTES.split():  # layers ask for these often, and this way is the quickest
    setattr(Deferred, _name, property(attrgetter(f"tensor.{_name}")))


def real(tensor: Tensor) -> Tensor:
    return tensor.realised() if isinstance(tensor, Deferred) else tensor


def is_ordinary(value: Any) -> bool:
    kind = type(value) in (Tensor, torch.nn.Parameter, Deferred)
    return kind and value.dtype == torch.float32 and value.layout == torch.strided


def _leaves(args: Any, kwargs: Any) -> list[Any]:
    flat = [*args, *kwargs.values()]
    return tree_leaves(flat) if any(isinstance(own, list | tuple) for own in flat) else flat


def _check_deferrable(func: Any, args: Any, recording: Recording) -> None:
    # Forward-mode gradients are off inside an autograd.Function, which ends on a `view_as` if it
    # returns its input. Autograd would see the wrapper, and not the tensor that it stands for.
    inside = not (torch._C._is_fwd_grad_enabled() or torch.is_inference_mode_enabled())
    if inside or (func is Tensor.view_as and args[0] is args[-1]):
        recording.give_up("it calls an autograd.Function of its own")
    if func in _ABOUT_GRADIENTS:
        recording.give_up("it works with the gradients of its hidden vectors")
    if torch.is_autocast_enabled("cpu") or torch.is_autocast_enabled("cuda"):
        recording.give_up("it uses autocast")
