"""A user's factory: how it takes the graph's sizes, and the settings that its arguments make."""

import inspect
import json
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import create_model

from bench.errors import BenchError
from bench.settings import Settings

_OUTPUT_NAMES = ("out_channels", "num_classes", "n_classes", "nclass", "out_dim", "out_features")
_RESERVED = {"in_channels", "out_channels", "task", "seeds", "train", "decision", *dir(Settings)}
# `dropout=0` must still take 0.5, so a whole number's own type is not enforced.
_TYPES: dict[type, Any] = {bool: bool, int: int | float, float: float, str: str}


def size_arguments(
    factory: Callable[..., Any], in_channels: int, out_channels: int, nodes: int
) -> inspect.BoundArguments:
    """The widths are the first two arguments, unless others are plainly named for them."""
    signature = inspect.signature(factory)
    names = [
        n
        for n, p in signature.parameters.items()
        if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
    ]
    output = next((name for name in _OUTPUT_NAMES if name in names), "")
    sizes = {"in_channels": in_channels, output: out_channels, "num_nodes": nodes}
    named = {name: size for name, size in sizes.items() if name in names}
    rest = [in_channels] if "in_channels" not in named else []
    rest += [] if output else [out_channels]
    free = [name for name in signature.parameters if name not in named]
    if named and len(free) >= len(rest) and set(free[: len(rest)]) <= set(names):
        return signature.bind_partial(**named, **dict(zip(free[: len(rest)], rest, strict=True)))
    return signature.bind_partial(*rest, **named)


def takes_any_setting(factory: Callable[..., Any]) -> bool:
    return any(p.kind is p.VAR_KEYWORD for p in inspect.signature(factory).parameters.values())


def _storable(default: Any) -> Any:
    """The default as a record holds it; None, which leaves the argument alone, if it cannot."""
    try:
        stored = json.loads(json.dumps(default, allow_nan=False))
    except (TypeError, ValueError):
        return None
    return stored if stored == (list(default) if isinstance(default, tuple) else default) else None


def settings_of(name: str, factory: Callable[..., Any]) -> type[Settings]:
    """Settings for the factory's arguments other than its sizes."""
    rule = "must take in_channels and out_channels as its first two arguments"
    try:
        sizes = size_arguments(factory, 1, 1, 1)
    except (TypeError, ValueError):
        raise BenchError(f"{name} {rule}, then its own settings.") from None
    fields: dict[str, Any] = {}
    for argument, parameter in sizes.signature.parameters.items():
        named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        required = parameter.default is parameter.empty
        if argument in sizes.arguments or not named:
            continue
        if not _is_usable(argument):
            if required:
                raise BenchError(
                    f"{name} {rule}, and no setting can be called {argument!r}. Wrap it in a "
                    "function that does."
                )
        elif required:
            fields[argument] = (Any, ...)
        else:
            default = _storable(parameter.default)
            fields[argument] = (_TYPES.get(type(default), Any), default)
    return create_model("FactorySettings", __base__=Settings, **fields)


def _is_usable(name: str) -> bool:
    return name.isidentifier() and name not in _RESERVED and not name.startswith("_")


def with_more(settings: type[Settings], names: Iterable[str]) -> type[Settings]:
    """`settings` with further names, for a factory that takes `**kwargs`."""
    new = (name for name in names if _is_usable(name) and name not in settings.model_fields)
    fields: dict[str, Any] = dict.fromkeys(new, (Any, None))
    return create_model(settings.__name__, __base__=settings, **fields)
