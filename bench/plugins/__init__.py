"""Users' code, named as `my.module:name` or `path/to/file.py:name`."""

import hashlib
import importlib
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from bench.errors import BenchError, storable_text
from bench.plugins import sources
from bench.plugins.files import Reading, Sources, edited, read_sources, sources_digest
from bench.watching import files_read


@dataclass(frozen=True)
class _Imported:
    """A user's module, with the modules, search folders and files that importing it brought."""

    module: ModuleType
    modules: dict[str, ModuleType]
    folders: list[str]
    files: Sources


_imported: dict[tuple[str, Path], _Imported] = {}  # by place and working folder
_readings: list[Reading] = []
brought_in: dict[str, ModuleType] = {}  # every module of a user's that came through the suite
_relocated: dict[str, str] = {}
_DOTTED = r"[^\W\d]\w*(\.[^\W\d]\w*)*"


def is_plugin(spec: str) -> bool:
    return re.fullmatch(rf"(.+\.py|{_DOTTED}):{_DOTTED}", spec) is not None


def absolute_spec(spec: str) -> str:
    """`spec` in a form that does not depend on the working folder, if it names a file."""
    place, name = spec.rsplit(":", 1)
    is_local_file = place.endswith(".py") and place not in _relocated
    return storable_text(f"{Path(place).expanduser().resolve()}:{name}" if is_local_file else spec)


def users_line(error: BaseException) -> str:
    """The last line of a user's code that ran before `error`, in brackets, if any did."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if sources.is_users(frame.filename)]
    return f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""


def describe_error(error: BaseException) -> str:
    """One line on an exception from a user's code."""
    return f"{type(error).__name__}: {error}{users_line(error)}"


@contextmanager
def running_users_code() -> Iterator[Reading]:
    """Notes the files that it reads, and leaves `sys.path` as it was.

    A module that is imported already opens no file, so those that came through the suite are
    hidden meanwhile, and load afresh.
    """
    names = [name for name, module in brought_in.items() if sys.modules.get(name) is module]
    hidden, path = {name: sys.modules.pop(name) for name in names}, list(sys.path)
    before = set(sys.modules)
    _readings.append(reading := Reading())
    try:
        with files_read(reading.note):
            yield reading
    finally:
        _readings.remove(reading)
        brought_in.update(_users_modules(besides=before))
        sys.modules.update(hidden | sys.modules)
        sys.path[:] = path


def _users_modules(besides: set[str]) -> dict[str, ModuleType]:
    """With their packages, which may have no file. PyG, even a checkout, can load only once."""
    new = {name: sys.modules[name] for name in sys.modules.keys() - besides}
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in new.items()}
    tops = {name.partition(".")[0] for name, file in files.items() if sources.is_users(file)}
    tops -= {top for top in tops if top == "torch_geometric" or _is_library(top)}
    return {name: module for name, module in new.items() if name.partition(".")[0] in tops}


def _is_library(name: str) -> bool:
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    return bool(file) and not sources.is_users(file)


def _load(spec: str) -> _Imported:
    """The module that `spec` names, as its files are now."""
    place = absolute_spec(spec).rsplit(":", 1)[0]
    place = _relocated.get(place, place)
    if place.partition(".")[0] == "bench" and not place.endswith(".py"):
        return _Imported(importlib.import_module(place), {}, [], {})
    key = place, Path.cwd()
    if (found := _imported.get(key)) is None or edited(found.files):
        try:
            found = _imported[key] = _import_afresh(place)
        except BenchError:
            raise
        except (Exception, SystemExit) as error:
            raise BenchError(
                f"Cannot import {place}: {describe_error(error)}. It must import on its own; "
                "name it as my.module:name or path/to/file.py:name."
            ) from None
    sys.modules.update(found.modules)
    brought_in.update(found.modules)
    if _readings:  # for what it imports later; at the end, where it can shadow no library
        sys.path += [folder for folder in found.folders if folder not in sys.path]
    return found


def _import_afresh(place: str) -> _Imported:
    path = list(sys.path)
    with running_users_code() as reading:
        before = set(sys.modules)
        time.sleep(0.01)  # so that what it writes has a later time stamp than the start
        module = _import_plugin(place)
        files = read_sources(sources.module_files(module.__name__).values()) | reading.sources()
        folders = [folder for folder in sys.path if folder not in path]
        return _Imported(module, _users_modules(besides=before), folders, files)


def _import_plugin(place: str) -> ModuleType:
    file, root = Path(place) if place.endswith(".py") else None, Path.cwd()
    if file and not file.is_file():
        raise BenchError(f"There is no file {file}. Check the path before the colon.")
    dots = max((level for level, _ in sources.import_statements(file)), default=0) if file else 0
    if file:
        root = file.parents[dots]
    if file and dots:  # relative imports need the file's package
        while (root / "__init__.py").exists():
            root = root.parent
        place = ".".join(file.relative_to(root).with_suffix("").parts)
    sys.path[:] = [str(root), *sys.path, str(Path.cwd())]
    importlib.invalidate_caches()
    if not file or dots:
        return importlib.import_module(place)
    source = file.read_bytes()
    name = f"_bench_plugin_{hashlib.sha256(bytes(file) + source).hexdigest()[:12]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = place
    exec(compile(source, file, "exec"), vars(module))
    return module


def forget(spec: str) -> None:
    """Its next load starts afresh, so that what it remembers of a file is read and seen again."""
    place = absolute_spec(spec).rsplit(":", 1)[0]
    _imported.pop((_relocated.get(place, place), Path.cwd()), None)


def load_module(spec: str) -> ModuleType:
    return _load(spec).module


def load_callable(spec: str) -> Callable[..., Any]:
    module, (place, name) = load_module(spec), spec.rsplit(":", 1)
    try:
        found: Any = reduce(getattr, name.split("."), module)
    except AttributeError:
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", 0) == module.__name__]
        raise BenchError(f"{place} has no {name!r}. It defines: {', '.join(own)}.") from None
    if not callable(found):
        raise BenchError(f"{spec} is a {type(found).__name__}. Name a function or a class.")
    return found


def spec_sources(spec: str) -> Sources:
    """The file that `spec` names, and the user's files that it imports or reads as it loads."""
    return _load(spec).files


def spec_digest(spec: str) -> str:
    return sources_digest(*spec_sources(spec).values())


@contextmanager
def relocated(modules: dict[str, str]) -> Iterator[None]:
    """Load these files, which lie on another machine, as the modules named."""
    _relocated.update(modules)
    try:
        yield
    finally:
        _relocated.clear()
