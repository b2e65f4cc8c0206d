"""A hash that changes whenever a callable that is passed from Python may have."""

import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from bench.plugins import brought_in
from bench.plugins.files import Sources, read_sources, sources_digest
from bench.plugins.sources import is_users, module_files


def defining_module(function: Callable[..., Any]) -> str:
    return str(getattr(getattr(function, "func", function), "__module__", ""))


def object_sources(function: Callable[..., Any]) -> tuple[str, Sources]:
    """A hash of a callable that is passed from Python, and the files among what it covers.

    It covers the callable's files, its code and the values that it refers to.
    """
    seen: dict[int, Any] = {}
    parts = list(_parts(function, seen))
    modules = module_files(defining_module(function))
    for name in modules:  # the caller uses these, so they must never be hidden
        brought_in.pop(name, None)
    held = (getattr(own, "__file__", "") for own in seen.values() if isinstance(own, ModuleType))
    sources = read_sources(modules.values())
    files = sources | read_sources(map(Path, filter(is_users, held)))
    hasher = hashlib.sha256(sources_digest(*files.values()).encode())
    for part in parts:
        hasher.update(part if isinstance(part, bytes) else f"{part}\0".encode())
    return hasher.hexdigest()[:16], sources


def _is_library(module: str | None) -> bool:
    if module == "__main__" or module not in sys.modules:
        return False
    return not is_users(getattr(sys.modules[module], "__file__", None))


def _names(code: CodeType) -> set[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*map(_names, inner))


def _contents(value: Any) -> list[Any] | None:
    """What decides the behaviour of `value`; None if it cannot be taken apart."""
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, FunctionType):
        used = sorted(_names(value.__code__) & value.__globals__.keys())
        held = [cell.cell_contents for cell in value.__closure__ or () if "empty" not in repr(cell)]
        defaults = value.__defaults__, value.__kwdefaults__
        return [value.__code__, defaults, held, [value.__globals__[name] for name in used]]
    if isinstance(value, type):
        members = [(name, item) for name, item in vars(value).items() if _is_written(value, name)]
        return [value.__bases__, members]
    return None


def _is_written(owner: type, name: str) -> bool:
    """Whether the class's author wrote this member. Python and PyG add some on first use."""
    member = vars(owner)[name]
    if isinstance(member, FunctionType):
        return member.__module__ == owner.__module__
    return not name.startswith("_")


def _parts(value: Any, seen: dict[int, Any]) -> Iterator[str | bytes]:
    if isinstance(value, str | bytes | int | float | None):
        yield repr(value)
    elif isinstance(value, ModuleType):
        seen[id(value)] = value
        yield value.__name__
    elif isinstance(value, type | FunctionType) and _is_library(value.__module__):
        yield f"{value.__module__}.{value.__qualname__}"
    elif isinstance(value, tuple) or id(value) not in seen:
        seen[id(value)] = value  # kept alive, so that no other object takes its id
        yield type(value).__name__
        if (contents := _contents(value)) is not None:
            for item in contents:
                yield from _parts(item, seen)
        elif hasattr(value, "detach"):  # a tensor's pickle holds its address
            yield pickle.dumps(value.detach().cpu().to_dense().double().numpy())
        elif isinstance(getattr(value, "__dict__", None), dict) and vars(value):
            yield from _parts([type(value), vars(value)], seen)
        else:
            try:
                yield pickle.dumps(value)
            except Exception:  # a lock, a file: nothing that a model's scores depend on
                return
