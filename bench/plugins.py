"""Users' code, named as `my.module:name` or `path/to/file.py:name`."""

import hashlib
import importlib
import importlib.util
import re
import sys
import traceback
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from bench.errors import BenchError

_DOTTED = r"[^\W\d]\w*(\.[^\W\d]\w*)*"


def is_plugin(spec: str) -> bool:
    return re.fullmatch(rf"(.+\.py|{_DOTTED}):{_DOTTED}", spec) is not None


def absolute_spec(spec: str) -> str:
    """`spec` in a form that does not depend on the working folder, if it names a file."""
    place, name = spec.rsplit(":", 1)
    return f"{Path(place).expanduser().resolve()}:{name}" if place.endswith(".py") else spec


def describe_error(error: BaseException) -> str:
    """One line on an exception from a user's code, with the last line of theirs that ran."""
    libraries = (sys.prefix, sys.base_prefix, "<", *map(str, _own_folders()))
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith(libraries)]
    place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{place}"


def _own_folders() -> set[Path]:
    package = Path(__file__).parent
    return {package, (package / "models").resolve(), (package / "datamodules").resolve()}


def load_callable(spec: str) -> Callable[..., Any]:
    place, name = absolute_spec(spec).rsplit(":", 1)
    try:
        module = _import_file(Path(place)) if place.endswith(".py") else _import_module(place)
    except BenchError:
        raise
    except (Exception, SystemExit) as error:
        raise BenchError(
            f"Cannot import {place}: {describe_error(error)}. It must import on its own; "
            "name it as my.module:name or path/to/file.py:name."
        ) from None
    try:
        found: Any = reduce(getattr, name.split("."), module)
    except AttributeError:
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", 0) == module.__name__]
        raise BenchError(f"{place} has no {name!r}. It defines: {', '.join(own)}.") from None
    if not callable(found):
        raise BenchError(f"{spec} is a {type(found).__name__}. Name a function or a class.")
    return found


def _search_also(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _import_module(name: str) -> ModuleType:
    _search_also(Path.cwd())  # the console script, unlike `python -m`, leaves it out
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise BenchError(f"There is no file {path}. Check the path before the colon.")
    source = path.read_bytes()
    name = f"_bench_plugin_{hashlib.sha256(bytes(path) + source).hexdigest()[:12]}"
    if name not in sys.modules:
        _search_also(path.parent)
        _search_also(Path.cwd())
        module = ModuleType(name)
        module.__file__ = str(path)
        sys.modules[name] = module
        try:
            # Compiled here, because cached bytecode can miss an edit made within a second.
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _defining_module(value: Any) -> ModuleType | None:
    if isinstance(value, ModuleType):
        return value
    name = getattr(getattr(value, "func", value), "__module__", None)
    return sys.modules.get(name) if isinstance(name, str) else None


def local_modules(function: Callable[..., Any]) -> list[ModuleType]:
    """The module of `function`, and those it uses that are the user's own, not installed."""
    found = [module] if (module := _defining_module(function)) else []
    libraries = {Path(sys.prefix), Path(sys.base_prefix), *_own_folders()}
    for module in found:  # grows as it is walked
        for used in filter(None, map(_defining_module, list(vars(module).values()))):
            file = getattr(used, "__file__", None)
            if used not in found and file and Path(file).is_file():
                path = Path(file)
                installed = {"site-packages", "dist-packages"} & set(path.parts)
                if not installed and not libraries & set(path.parents):
                    found.append(used)
    return found


def code_digest(function: Callable[..., Any]) -> str:
    """A hash that changes when the file of `function`, or a local file it imports, is edited."""
    files = (getattr(module, "__file__", None) for module in local_modules(function))
    sources = sorted(Path(file).read_bytes() for file in files if file and Path(file).is_file())
    if not sources or not _is_named(function):
        import cloudpickle  # a notebook's function, a closure or a partial: hash what it holds

        sources.append(cloudpickle.dumps(function))
    return hashlib.sha256(b"\0".join(s.replace(b"\r\n", b"\n") for s in sources)).hexdigest()[:16]


def _is_named(function: Callable[..., Any]) -> bool:
    return "<" not in getattr(function, "__qualname__", "<")
