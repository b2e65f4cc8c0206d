"""What this machine offers: cores, memory and a folder for caches."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
import psutil


def cache_dir(data_dir: Path | None = None) -> Path:
    """`data_dir`, else `BENCH_DATA_DIR`, else the user's cache folder."""
    chosen = data_dir or os.environ.get("BENCH_DATA_DIR")
    return Path(chosen or platformdirs.user_cache_dir("mlgcn-bench")).expanduser().absolute()


def _control_groups() -> list[Path]:
    """This process's cgroup and those above it, where containers and SLURM put their limits."""
    root = Path("/sys/fs/cgroup")
    with suppress(OSError, IndexError):
        own = root / Path("/proc/self/cgroup").read_text().split("0::/")[1].splitlines()[0]
        return [folder for folder in (own, *own.parents) if folder.is_relative_to(root)]
    return []


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for group in _control_groups():
        with suppress(OSError, ValueError):  # "max" is no number
            quota, period = map(int, (group / "cpu.max").read_text().split())
            limits.append(math.ceil(quota / period))
    return min(limits)


def free_memory() -> float:
    limits = [psutil.virtual_memory().available]
    for group in _control_groups():
        with suppress(OSError, ValueError):
            limits.append(int((group / "memory.max").read_text()))
    return min(limits)


@contextmanager
def memory_capped(more: float) -> Iterator[None]:
    """On Linux, taking `more` bytes raises an error here, before the system kills the process."""
    if not psutil.LINUX:
        yield
        return
    process = psutil.Process()
    before = soft, hard = process.rlimit(psutil.RLIMIT_DATA)
    limit = int(process.memory_info().data + more)
    process.rlimit(psutil.RLIMIT_DATA, (limit if soft < 0 else min(limit, soft), hard))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_DATA, before)


def is_out_of_memory(error: BaseException | None) -> bool:
    """Or whether it arose from that. Torch's allocators raise a RuntimeError."""
    signs = "can't allocate memory", "bad_alloc", "out of memory", "_ALLOC_FAILED"
    said = isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    return (
        said
        or isinstance(error, MemoryError)
        or bool(error and is_out_of_memory(error.__context__))
    )
