"""The files of built-in datasets, and their cache."""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from bench.errors import DataUnavailable
from bench.host import cache_dir

log = logging.getLogger(__name__)


_FIRST_BYTES = {"npy": b"\x93NUMPY", "npz": b"PK", "gz": b"\x1f\x8b", "json": b"{"}


@dataclass(frozen=True)
class RemoteFile:
    """One file of the cache.

    Attributes:
        path: its place under the cache or a mirror.
        url: its makers' copy, or a zip archive that holds it.
        sha256: None if copies differ, in which case only `first_bytes` is checked.
        in_wheel: its place in the wheel that is the last resort, if it has one.
        is_large: whether it, or its archive, may run to gigabytes.
    """

    path: str
    url: str
    sha256: str | None
    in_wheel: str | None = None
    first_bytes: bytes = b""
    is_large: bool = False

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def zipped(self) -> bool:
        return self.url.endswith(".zip")

    def fault(self, content: bytes) -> str | None:
        """Why `content` is not this file, or None if it is."""
        if self.sha256 in (None, sha256(content)) and content.startswith(self.first_bytes):
            return None
        if content[:200].lstrip().lower().startswith((b"<!doctype html", b"<html")):
            return "a web page in place of the data"
        return "wrong checksum" if self.sha256 else "not the expected content"

    def receipt(self, cache: Path) -> Path:
        """Where the hash of an unpinned file is noted on arrival, so that later damage shows."""
        return cache / f"{self.path}.sha256"

    def is_in(self, cache: Path) -> bool:
        path, receipt = cache / self.path, self.receipt(cache)
        if not path.is_file():
            return False
        with path.open("rb") as file:
            if file.read(len(self.first_bytes)) != self.first_bytes:
                return False
            file.seek(0)
            found = hashlib.file_digest(file, "sha256").hexdigest()
        is_as_noted = not receipt.is_file() or receipt.read_bytes() == found.encode()
        return self.sha256 in (None, found) and is_as_noted


class NotObtained(Exception):
    """One source could not give a file. The message is the reason, in a few words."""


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def unpinned(path: str, url: str) -> RemoteFile:
    """A large file whose checksum is not known, so that only its format can be checked."""
    return RemoteFile(path, url, None, None, _FIRST_BYTES[path.rpartition(".")[2]], is_large=True)


def pinned(
    folder: str, address: str, checksums: dict[str, str], in_wheel: str | None = None
) -> tuple[RemoteFile, ...]:
    """The files that lie side by side in `folder`, at `address` and in the wheel."""
    return tuple(
        RemoteFile(f"{folder}/{name}", f"{address}/{name}", sha, in_wheel and f"{in_wheel}/{name}")
        for name, sha in checksums.items()
    )


def ensure_files(dataset: str, files: Sequence[RemoteFile], data_dir: Path | None) -> Path:
    """The cache folder, once it holds a sound copy of each of `files`."""
    cache = cache_dir(data_dir)
    try:
        # A complete cache is only read, so it may be read-only.
        if all(file.is_in(cache) for file in files):
            return cache
        from bench.datamodules.download.fetching import obtain  # pooch is slow to import

        with _locked(cache):
            missing = obtain([file for file in files if not file.is_in(cache)], cache)
    except OSError as error:
        raise DataUnavailable(
            f"Cannot keep the files of {dataset} in {cache}: {error.strerror or error}. Free some "
            "space, or choose another folder with --data-dir or BENCH_DATA_DIR."
        ) from None
    if not missing:
        return cache
    reasons = dict.fromkeys(reason for reasons in missing.values() for reason in reasons)
    lines = (
        f"\n  {file.path}  {'unzipped ' if file.zipped else ''}from {file.url}" for file in missing
    )
    raise DataUnavailable(
        f"The files of {dataset} could not be had ({'; '.join(reasons)}).\nDownload them and put "
        f"them under {cache}, or under a folder named by BENCH_MIRROR:{''.join(lines)}"
    )


def _locked(cache: Path) -> AbstractContextManager[object]:
    from filelock import FileLock, Timeout

    cache.mkdir(parents=True, exist_ok=True)
    lock = FileLock(cache / ".lock")
    try:
        return lock.acquire(timeout=1)
    except Timeout:
        log.info("Waiting for another process that is downloading into %s", cache)
        return lock.acquire()
