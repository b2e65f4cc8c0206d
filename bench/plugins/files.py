"""The files, of code or data, that a user's code reads while it runs, and what they hold."""

import hashlib
import json
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from types import FrameType

from bench.host import cache_dir
from bench.plugins.sources import is_users
from bench.store.files import StorageError, create_file

# A Python file's text, or another file's name and hash. A key that is no path names no file.
Sources = dict[Path | str, bytes]
_IMPORTING = {"importlib", "runpy", "pathlib", "pkgutil", "_frozen_importlib"}
_IMPORTING |= {"_frozen_importlib_external"}
_SYSTEM = "/proc/", "/sys/", "/etc/"


def read_sources(files: Iterable[Path]) -> Sources:
    def content(path: Path) -> bytes:
        if path.suffix == ".py":
            return path.read_bytes().replace(b"\r\n", b"\n")
        with path.open("rb") as file:
            return f"{path.name!a} {hashlib.file_digest(file, 'sha256').hexdigest()}".encode()

    return {file.resolve(): content(file) for file in files if file.is_file()}


def sources_digest(*contents: bytes) -> str:
    return hashlib.sha256(b"\0".join(sorted(set(contents)))).hexdigest()[:16]


def edited(sources: Sources) -> list[Path]:
    files = [file for file in sources if isinstance(file, Path)]
    now = read_sources(files)
    return [file for file in files if now.get(file) != sources[file]]


class Reading:
    """Listens to `files_read`, from a frame that is outside the user's code."""

    def __init__(self) -> None:
        self.files: set[Path] = set()
        self._start = time.time_ns()
        self._outside = set(_frames())

    def note(self, path: str) -> None:
        is_code = path.endswith((".py", ".pyc"))
        if path.startswith(_SYSTEM) or not (is_users(path) and self._is_for_user(is_code)):
            return
        if "__pycache__" in path:
            # Python then reads the source: bytecode misses an edit that keeps the size and second.
            raise FileNotFoundError(path)
        self.files.add(Path(path).resolve())

    def _is_for_user(self, is_code: bool) -> bool:
        """Libraries also read for themselves: as they are imported, and sources to quote from."""
        for frame in _frames():
            package = frame.f_globals.get("__name__", "").partition(".")[0]
            if frame in self._outside:
                return False
            if frame.f_globals.get("__name__") in (__name__, "bench.watching"):
                continue
            if is_users(frame.f_code.co_filename) or frame.f_code.co_name == "_import_plugin":
                return True
            if package not in _IMPORTING and (
                is_code or package == "bench" or frame.f_code.co_name == "<module>"
            ):
                return False
        return False

    def sources(self) -> Sources:
        """What was read, but for caches of the code's own: those stand for what they were made of.

        A later command knows such a cache by a note, for as long as its content is the same.
        """
        inputs: Sources = {}
        written = []
        for file, content in read_sources(self.files).items():
            note = cache_dir() / "written" / sources_digest(bytes(Path(file)), content)
            if self._start < Path(file).stat().st_mtime_ns <= time.time_ns():
                written.append(note)
            elif note.exists():
                inputs |= {text: text.encode() for text in json.loads(note.read_text())}
            else:
                inputs[file] = content
        data = [text.decode() for file, text in inputs.items() if not str(file).endswith(".py")]
        for note in written:
            with suppress(StorageError):  # at the cost of training once more
                create_file(note, json.dumps(data).encode())
        return inputs


def _frames() -> Iterable[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back
