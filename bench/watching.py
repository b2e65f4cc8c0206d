"""Which files a piece of code opens, whatever library it reads them with."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from bench.errors import BenchError

_listeners: list[tuple[int, Callable[[str], None]]] = []


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if _listeners and event == "open":
        path, _, flags = arguments
        if not isinstance(path, int) and not flags & os.O_WRONLY:
            for thread, listen in list(_listeners):
                if thread == threading.get_ident():
                    listen(os.fsdecode(path))


@cache
def _install() -> None:
    sys.addaudithook(_audit)  # Python has no way to remove one


@contextmanager
def files_read(listen: Callable[[str], None]) -> Iterator[None]:
    """Tell `listen` of each path that this thread tries to open for reading."""
    _install()
    _listeners.append(entry := (threading.get_ident(), listen))
    try:
        yield
    finally:
        _listeners.remove(entry)


@contextmanager
def unwatched() -> Iterator[None]:
    """What this thread opens inside is told to nobody."""
    own = [entry for entry in _listeners if entry[0] == threading.get_ident()]
    for entry in own:
        _listeners.remove(entry)
    try:
        yield
    finally:
        _listeners.extend(own)


def _identity(path: str | Path) -> tuple[int, int] | None:
    """The same for every path to one file, through links of either kind."""
    with suppress(OSError, ValueError):
        status = os.stat(path)  # noqa: PTH116 (making a Path for every import is slow)
        return status.st_dev, status.st_ino
    return None


class Inputs:
    def __init__(self) -> None:
        self._paths: dict[tuple[int, int] | None, str] = {}

    def reading(self) -> AbstractContextManager[None]:
        """Whatever is read inside this is an input, also by a user's own code."""
        return files_read(self.add)

    def add(self, path: str) -> None:
        if identity := _identity(path):
            self._paths.setdefault(identity, path)

    def protect(self, outputs: Iterable[Path], remedy: str = "Choose another name") -> None:
        for output in outputs:
            if read := self._paths.get(_identity(output)):
                alias = "" if Path(read).absolute() == output.absolute() else f" as {read}"
                raise BenchError(
                    f"This command reads {output}{alias}, and will not write over it. {remedy}."
                )
