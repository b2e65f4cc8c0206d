"""The operations that can be deferred. A rule gives None for a call that it does not cover."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.models.plain.shortcuts import expressions as ex
from bench.models.plain.shortcuts.deferred import (
    RULES,
    Deferred,
    Recording,
    Rule,
    is_ordinary,
    real,
)

SPARSE_FEATURES, SPARSE_PRODUCTS = "sparse features", "sparse products along edges"
# Nanoseconds on one core. Fixed, and not timed, since an experiment's key depends on them.
DENSE_PRODUCT, SPARSE_PRODUCT, EDGE_VALUE, DROPOUT = 0.04, 0.15, 0.55, 3.0
NARROWEST = 16  # a narrower product takes as long as one of this width

_ADDING = "add sub subtract __add__ __radd__ __sub__ __rsub__"
_MULTIPLYING = "mul multiply __mul__ __rmul__"
_DIVIDING = "div divide true_divide __truediv__"
_OTHERS = (
    "neg __neg__ pow __pow__ square sqrt rsqrt exp log log1p abs clamp clip maximum minimum clone "
    "relu relu6 leaky_relu elu selu celu gelu silu mish softplus sigmoid logsigmoid tanh hardtanh"
)


def _functions(names: str) -> list[Callable[..., Any]]:
    found = (getattr(owner, name, None) for name in names.split() for owner in (torch, Tensor, F))
    return [function for function in found if callable(function)]


def _rule(names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(_functions(names), rule))
        return rule

    return register


ADDING, MULTIPLYING, DIVIDING = (set(_functions(n)) for n in (_ADDING, _MULTIPLYING, _DIVIDING))


def _pending(value: Any) -> ex.Expression | None:
    return value.expression if isinstance(value, Deferred) else None


def _copy(tensor: Tensor) -> Tensor:
    """A copy, as the module may change the tensor later. A repeated value is copied once."""
    tensor = real(tensor)
    if tensor.requires_grad or 0 not in tensor.stride():
        return tensor.clone()
    once = tuple(slice(None if step else 1) for step in tensor.stride())
    return tensor[once].clone().expand_as(tensor)


def expression_of(tensor: Tensor) -> ex.Expression:
    return _pending(tensor) or ex.Known(_copy(tensor))


def _wrapped(expression: ex.Expression, recording: Recording) -> Deferred | None:
    return Deferred.of(expression, recording) if is_ordinary(expression.empty) else None


def _column(factor: ex.Expression) -> ex.Expression | None:
    """The factor with one value a row, if it has or repeats only one."""
    if math.prod(factor.shape[1:]) == 1:
        return factor
    if factor.value is not None and not factor.value.requires_grad:
        value = factor.value
        if value.ndim == 2 and not value.stride(1):
            return ex.Known(value[:, :1])
    return None


@_rule(f"{_ADDING} {_MULTIPLYING} {_DIVIDING} {_OTHERS}")
def _elementwise(recording: Recording, func: Any, *args: Any, **kwargs: Any) -> Any:
    if kwargs.pop("inplace", False):
        return _in_place(recording, func, *args, **kwargs)
    places = [place for place, own in enumerate(args) if isinstance(own, Tensor)]
    pending = [expression for own in args if (expression := _pending(own))]
    if not pending or any(isinstance(own, Tensor) for own in kwargs.values()):
        return None
    total, ndim = pending[0].total, len(pending[0].shape)
    arguments, by_row = list(args), []
    for place in places:
        shape = (own := args[place]).shape
        if not is_ordinary(own) or len(shape) > ndim:
            return None
        if len(shape) == ndim and shape[0] == total:
            by_row.append(place)
        elif len(shape) == ndim and shape[0] != 1:
            return None
    inputs = [expression_of(args[place]) for place in by_row]
    for place in places:
        arguments[place] = None if place in by_row else _copy(args[place])

    def function(*rows: Tensor) -> Tensor:
        given = dict(zip(by_row, rows, strict=True))
        return func(*(given.get(place, own) for place, own in enumerate(arguments)), **kwargs)

    linear_in: Sequence[int] = ()
    if func in ADDING and len(inputs) == 2 and inputs[0].shape == inputs[1].shape:
        linear_in = 0, 1
    elif (func in MULTIPLYING or func in DIVIDING) and not kwargs:
        linear_in = _scaled(inputs, arguments, 0 in by_row or func in MULTIPLYING, func in DIVIDING)
    result = ex.RowWise(function, inputs, linear_in)
    if func in MULTIPLYING and linear_in and len(inputs) == 2:
        result.factors = inputs[linear_in[0]], inputs[1 - linear_in[0]]
    return _wrapped(result, recording)


def _scaled(
    inputs: list[ex.Expression], constants: list[Any], may_be: bool, is_division: bool
) -> Sequence[int]:
    """Which input the other operand only scales, by one number or by one for each row."""
    if len(inputs) == 1:
        is_number = all(own.numel() == 1 for own in constants if isinstance(own, Tensor))
        return (0,) if is_number and may_be else ()
    for place in (0,) if is_division else (0, 1):
        scaled, factor = inputs[place], inputs[1 - place]
        if (column := _column(factor)) and factor.shape[1:] <= scaled.shape[1:]:
            inputs[1 - place] = column
            return (place,)
    return ()


def _in_place(recording: Recording, func: Any, target: Any, *args: Any, **kwargs: Any) -> Any:
    old = _pending(target)
    if not (old and target.is_sole_owner and old.has_grad == torch.is_grad_enabled()):
        return None
    new = _pending(RULES[func](recording, func, target, *args, **kwargs))
    if not new or new.shape != old.shape:
        return None
    target.expression = new
    return target


def _as_in_place(func: Any) -> Rule:
    return lambda recording, _, *args, **kwargs: _in_place(recording, func, *args, **kwargs)


for _name in ["add", "sub", "mul", "div", "relu", "exp", "clamp", "sigmoid", "tanh"]:
    _variants = _functions(f"{_name}_ __i{_name.replace('div', 'truediv')}__")
    RULES.update(dict.fromkeys(_variants, _as_in_place(getattr(torch, _name))))


@_rule("softmax log_softmax sum mean amax")
def _along(recording: Recording, func: Any, x: Any = None, *args: Any, **kwargs: Any) -> Any:
    dim, source = kwargs.get("dim", args[0] if args else None), _pending(x)
    if not source or type(dim) is not int or dim in (0, -x.ndim):
        return None
    return _wrapped(ex.RowWise(lambda h: func(h, *args, **kwargs), [source]), recording)


@_rule("normalize")
def _normalize(recording: Recording, func: Any, x: Any, **kwargs: Any) -> Any:
    return _along(recording, func, x, **kwargs)


@_rule("layer_norm prelu")
def _by_channel(recording: Recording, func: Any, x: Any = None, *args: Any, **kwargs: Any) -> Any:
    over = args[0] if args and func in (F.layer_norm, torch.layer_norm) else (1,)
    if not (args and _pending(x)) or isinstance(over, int) or len(over) >= x.ndim:
        return None
    rest = [_copy(own) if isinstance(own, Tensor) else own for own in args]
    named = {k: _copy(own) if isinstance(own, Tensor) else own for k, own in kwargs.items()}
    return _wrapped(ex.RowWise(lambda h: func(h, *rest, **named), [x.expression]), recording)


@_rule("cat concat stack")
def _join(recording: Recording, func: Any, tensors: Any = (), dim: Any = 0, **others: Any) -> Any:
    if others or not any(map(_pending, tensors)) or not all(map(is_ordinary, tensors)):
        return None
    ndim = tensors[0].ndim + (func is torch.stack)
    if dim in (0, -ndim) or len({(own.ndim, *own.shape[:1]) for own in tensors}) > 1:
        return None
    inputs = [expression_of(own) for own in tensors]
    if ndim == 2 and func is not torch.stack and dim in (1, -1):
        return _wrapped(ex.Joined(inputs), recording)
    return _wrapped(ex.RowWise(lambda *parts: func(parts, dim), inputs), recording)


@_rule("view reshape flatten unflatten squeeze unsqueeze detach")
def _view(recording: Recording, func: Any, x: Any = None, *args: Any, **kwargs: Any) -> Any:
    if not (source := _pending(x)):
        return None
    seen = func(torch.empty(x.shape, device="meta"), *args, **kwargs)
    if seen.shape[:1] != x.shape[:1] or seen.dtype != x.dtype:
        return None
    rest, detaches = seen.shape[1:], func in (torch.detach, Tensor.detach)
    view = ex.RowWise(torch.detach if detaches else lambda h: h.reshape(len(h), *rest), [source])
    if seen.shape == x.shape and not detaches and source.has_grad == view.has_grad:
        return x
    return x.viewed(view, lambda real: func(real, *args, **kwargs))


@_rule("contiguous float to cpu")
def _conversion(recording: Recording, func: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
    if not (source := _pending(x)) or any(isinstance(own, Deferred) for own in args):
        return None
    return x if func(source.empty, *args, **kwargs) is source.empty else None


@_rule("expand_as type_as")
def _like(recording: Recording, func: Any, x: Any, other: Any) -> Any:
    if _pending(x):
        return x if func is Tensor.type_as and is_ordinary(other) else None
    return func(real(x), other.tensor if isinstance(other, Deferred) else other)


@_rule("dropout")
def _dropout(recording: Recording, func: Any, x: Any = None, *args: Any, **kwargs: Any) -> Any:
    if func is not F.dropout or not (source := _pending(x)) or not 0 <= kwargs["p"] < 1:
        return None
    if isinstance(source, ex.SparseFeatures) and kwargs["p"]:  # in training, if not now
        recording.saves(SPARSE_FEATURES, DROPOUT * (x.numel() - recording.values))
    if not kwargs["training"] or not kwargs["p"]:
        return x
    if kwargs.pop("inplace", False):
        return _in_place(recording, func, x, **kwargs)
    mask = ex.Mask(draw_seed(), kwargs["p"])
    if isinstance(source, ex.SparseFeatures):
        return Deferred.of(source.dropped(mask), recording)
    return Deferred.of(ex.Dropped(source, mask), recording)


def draw_seed() -> int:
    return int(torch.randint(2**62, ()))


@_rule("linear")
def _linear(recording: Recording, func: Any, *args: Any, bias: Any = None, **others: Any) -> Any:
    if others or not is_ordinary(args[1]) or args[1].ndim != 2:
        return None
    bias = args[2] if len(args) > 2 else bias
    result = _matmul(recording, func, args[0], real(args[1]).T)
    return result if result is None or bias is None else result + bias


@_rule("matmul mm __matmul__")
def _matmul(
    recording: Recording, func: Any, x: Any = None, weight: Any = None, **others: Any
) -> Any:
    if others or not is_ordinary(weight) or weight.ndim != 2:
        return None
    weight = real(weight)
    if not (source := _pending(x)) or x.ndim < 2 or x.shape[-1] != len(weight):
        return None
    if source.is_sparse:
        cost = DENSE_PRODUCT * x.numel() - SPARSE_PRODUCT * recording.values
        recording.saves(SPARSE_FEATURES, cost * max(weight.shape[1], NARROWEST))
    copy = weight.clone(memory_format=torch.contiguous_format if source.is_sparse else None)
    return _wrapped(ex.product(source, copy), recording)


@_rule("new_zeros zeros_like")
def _zeros(recording: Recording, func: Any, x: Any = None, *args: Any, **kwargs: Any) -> Any:
    if not isinstance(x, Deferred):
        return None
    meta = torch.empty(x.shape, dtype=x.dtype, device="meta")
    if kwargs or (seen := func(meta, *args)).ndim < 2 or not seen.numel() or not is_ordinary(seen):
        return func(x.tensor, *args, **kwargs)
    return Deferred.of(ex.Zeros(len(seen), x.tensor.new_empty(0, *seen.shape[1:])), recording)


def _is_index(index: Any) -> bool:
    return type(index) is Tensor and index.dtype == torch.int64 and index.ndim == 1


@_rule("index_select __getitem__")
def _gather(recording: Recording, func: Any, *args: Any, **kwargs: Any) -> Any:
    if kwargs or not (is_ordinary(x := args[0]) and _is_index(args[-1]) and x.ndim):
        return None
    if len(args) == 3 and args[1] not in (0, -x.ndim):
        return None
    index = recording.routes.index(args[-1], len(x))
    return index and _wrapped(ex.Gathered(expression_of(x), index), recording)


@_rule("scatter_add_ scatter_reduce_ index_add_")
def _scatter(recording: Recording, func: Any, *args: Any, **kwargs: Any) -> Any:
    if len(args) < 4 or not isinstance(_pending(target := args[0]), ex.Zeros):
        return None
    _, dim, index, messages, *rest = args
    source = _pending(messages)
    if not (source and target.is_sole_owner and dim in (0, -target.ndim)):
        return None
    if func is Tensor.index_add_:
        if rest or kwargs or not _is_index(index):
            return None
        func = Tensor.scatter_add_
    elif index.shape == source.shape and not any(
        step and size > 1 for step, size in zip(index.stride()[1:], index.shape[1:], strict=True)
    ):
        index = index[:, *[0] * (index.ndim - 1)]
    if not _is_index(index) or (len(index), *target.shape[1:]) != source.shape:
        return None
    if not (receivers := recording.routes.index(index, len(target))):
        return None
    gathered, weights = _weighted(source)
    if func is Tensor.scatter_add_ and gathered:
        target.expression = ex.Propagated(gathered.inputs[0], gathered.index, receivers, weights)
        recording.saves(SPARSE_PRODUCTS, (EDGE_VALUE - SPARSE_PRODUCT) * math.prod(source.shape))
    else:
        reduce = lambda zeros, *edges: func(zeros, 0, *edges, *rest, **kwargs)  # noqa: E731
        target.expression = ex.Scattered(source, receivers, reduce)
    return target


def _weighted(messages: ex.Expression) -> tuple[ex.Gathered | None, Tensor | None]:
    """If the messages are the senders' rows, perhaps times a constant for each edge, those two."""
    rows, factor = messages.factors or (messages, None)
    same_mode = rows.has_grad == messages.has_grad == torch.is_grad_enabled()
    if not (isinstance(rows, ex.Gathered) and rows.inputs and same_mode):
        return None, None
    if factor is None:
        return rows, None
    if factor.value is None or factor.value.requires_grad:
        return None, None
    return rows, factor.value.reshape(-1)
