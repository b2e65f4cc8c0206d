"""The cache of dataset files, filled from a mirror, else the makers' address, else a wheel."""

import io
import logging
import os
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import platformdirs

from bench.datamodules.download import wheel
from bench.datamodules.download.remote import NotObtained, RemoteFile, sha256
from bench.errors import DataUnavailable

log = logging.getLogger(__name__)


def cache_dir(data_dir: Path | None = None) -> Path:
    """`data_dir`, else `BENCH_DATA_DIR`, else the user's cache folder."""
    chosen = data_dir or os.environ.get("BENCH_DATA_DIR")
    return Path(chosen or platformdirs.user_cache_dir("mlgcn-bench")).expanduser().absolute()


def ensure_files(dataset: str, files: Sequence[RemoteFile], data_dir: Path | None) -> Path:
    """The cache folder, once it holds a sound copy of each of `files`."""
    cache = cache_dir(data_dir)
    try:
        # A complete cache is only read, so it may be read-only.
        if all(_is_cached(file, cache) for file in files):
            return cache
        with _locked(cache):
            archives: dict[str, bytes | NotObtained] = {}
            failures = {file: _obtain(file, cache, archives) for file in files}
    except OSError as error:
        raise DataUnavailable(
            f"Cannot keep the files of {dataset} in {cache}: {error.strerror or error}. Free some "
            "space, or choose another folder with --data-dir or BENCH_DATA_DIR."
        ) from None
    if missing := {file: reasons for file, reasons in failures.items() if reasons}:
        raise DataUnavailable(_explain(dataset, missing, cache))
    return cache


@contextmanager
def _locked(cache: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    cache.mkdir(parents=True, exist_ok=True)
    lock = FileLock(cache / ".lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        log.info("Waiting for another process that is downloading into %s", cache)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _receipt(path: Path) -> Path:
    """Where the hash of an unpinned file is noted on arrival, so that later damage shows."""
    return path.with_name(f"{path.name}.sha256")


def _is_cached(file: RemoteFile, cache: Path) -> bool:
    path = cache / file.path
    if not path.is_file():
        return False
    content = path.read_bytes()
    if _receipt(path).is_file() and _receipt(path).read_bytes() != sha256(content).encode():
        return False
    return file.fault(content) is None


def _obtain(file: RemoteFile, cache: Path, archives: dict[str, bytes | NotObtained]) -> list[str]:
    """Put `file` into the cache. Returns nothing, or why each source failed."""
    if _is_cached(file, cache):
        return []
    path, reasons = cache / file.path, []
    set_aside = path.with_name(f"{path.name}.damaged")
    if path.is_file():
        log.warning("%s is damaged; fetching it again.", path)
        reasons.append("cache: the copy there is damaged")
        path.replace(set_aside)
    _receipt(path).unlink(missing_ok=True)

    sources: dict[str, Callable[[], bytes]] = {}
    if mirror := os.environ.get("BENCH_MIRROR"):
        sources["mirror"] = lambda: _from_mirror(file, mirror)
    if os.environ.get("BENCH_OFFLINE", "").lower() in ("", "0", "false", "no"):
        sources["upstream"] = lambda: _from_upstream(file, archives)
        if file.in_wheel:
            sources["wheel"] = lambda: _from_wheel(file, cache)
    for source, read in sources.items():
        try:
            _store(file, read(), cache)
        except NotObtained as error:
            reasons.append(f"{source}: {error}")
        else:
            set_aside.unlink(missing_ok=True)
            return []
    return reasons if "upstream" in sources else [*reasons, "upstream: BENCH_OFFLINE is set"]


def _store(file: RemoteFile, content: bytes, cache: Path) -> None:
    if fault := file.fault(content):
        raise NotObtained(fault)
    path = cache / file.path
    path.parent.mkdir(parents=True, exist_ok=True)
    if file.sha256 is None:
        _receipt(path).write_text(sha256(content))
    partial = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _download(url: str) -> bytes:
    from bench.datamodules.download.web import download  # requests is slow to import

    return download(url)


def _from_mirror(file: RemoteFile, mirror: str) -> bytes:
    if mirror.lower().startswith(("http://", "https://")):
        return _download(f"{mirror.rstrip('/')}/{file.path}")
    folder = url2pathname(urlsplit(mirror).path) if mirror.startswith("file://") else mirror
    try:
        return (Path(folder).expanduser() / file.path).read_bytes()
    except OSError as error:
        raise NotObtained(f"{error.strerror} in {folder}") from None


def _from_upstream(file: RemoteFile, archives: dict[str, bytes | NotObtained]) -> bytes:
    if not file.zipped:
        return _download(file.url)
    if file.url not in archives:
        try:
            archives[file.url] = _download(file.url)
        except NotObtained as error:
            archives[file.url] = error
    archive = archives[file.url]
    if isinstance(archive, NotObtained):
        raise archive
    return _unzip(archive, file.name)


def _from_wheel(file: RemoteFile, cache: Path) -> bytes:
    if not _is_cached(wheel.WHEEL, cache):
        _store(wheel.WHEEL, wheel.download_wheel(), cache)
    content = _unzip((cache / wheel.WHEEL.path).read_bytes(), str(file.in_wheel))
    # Some of the wheel's text files differ from their makers' in line ends alone.
    return content.replace(b"\r\n", b"\n") if file.fault(content) else content


def _unzip(archive: bytes, member: str) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as opened:
            for name in opened.namelist():
                if f"/{name}".endswith(f"/{member}"):
                    return opened.read(name)
    except (zipfile.BadZipFile, zlib.error):
        raise NotObtained("not a sound zip archive") from None
    raise NotObtained(f"the archive holds no {member}")


def _explain(dataset: str, missing: dict[RemoteFile, list[str]], cache: Path) -> str:
    reasons = dict.fromkeys(reason for reasons in missing.values() for reason in reasons)
    lines = [
        f"The files of {dataset} could not be had ({'; '.join(reasons)}).",
        f"Download them and put them under {cache}, or under a folder named by BENCH_MIRROR:",
    ]
    for file in missing:
        lines.append(f"  {file.path}  {'unzipped from' if file.zipped else 'from'} {file.url}")
    return "\n".join(lines)
