"""The cache of dataset files."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from bench.datamodules.download.remote import RemoteFile
from bench.errors import DataUnavailable
from bench.host import cache_dir

log = logging.getLogger(__name__)


def ensure_files(dataset: str, files: Sequence[RemoteFile], data_dir: Path | None) -> Path:
    """The cache folder, once it holds a sound copy of each of `files`."""
    cache = cache_dir(data_dir)
    try:
        # A complete cache is only read, so it may be read-only.
        if all(file.is_in(cache) for file in files):
            return cache
        from bench.datamodules.download.sources import obtain  # pooch is slow to import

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
    lines = (f"\n  {file.path}  {'unzipped ' * file.zipped}from {file.url}" for file in missing)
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
