"""What produced a record, and what that took: code, libraries, hardware and memory."""

import ctypes
import platform
import re
import subprocess
import threading
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Self

import psutil
import torch
from threadpoolctl import threadpool_info

import bench

SAMPLE_SECONDS = 0.05
LIBRARIES = (
    "torch",
    "pytorch-lightning",
    "torchmetrics",
    "torch_geometric",
    "scikit-learn",
    "numpy",
    "scipy",
)


@cache
def library_versions() -> dict[str, str]:
    found = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    # One build of OpenBLAS picks its kernels by processor, and each kind rounds in its own way.
    kernels = {pool.get("architecture") for pool in threadpool_info()} - {None}
    return found | ({"blas": "+".join(sorted(kernels))} if kernels else {})


@cache
def code_version() -> str:
    """The release, and in a checkout the commit, marked `-dirty` if files differ from it."""
    root = Path(bench.__file__).parent.parent
    if (root / ".git").exists():
        with suppress(OSError, subprocess.SubprocessError):
            command = "git --no-optional-locks describe --always --dirty --exclude=*"
            commit = subprocess.check_output(
                command.split(), cwd=root, text=True, stderr=subprocess.DEVNULL
            )
            return f"{bench.__version__}+{commit.strip()}"
    return bench.__version__


@cache
def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return found[1]
    return platform.processor() or platform.machine()


def release_freed_pages() -> None:
    with suppress(OSError, AttributeError, TypeError):  # glibc only
        ctypes.CDLL(None).malloc_trim(0)


class PeakMemory:
    """The most that has been in use inside this context, beyond what was in use before.

    On CPU it is sampled. A worker keeps the pages of freed tensors, so a short peak still shows.
    """

    def __init__(self, device: torch.device) -> None:
        self.device, self._process = device, psutil.Process()
        self._most, self._done = 0, threading.Event()

    def __enter__(self) -> Self:
        if self.device.type == "cuda":
            torch.cuda.init()
            torch.cuda.reset_peak_memory_stats(self.device)
        else:
            release_freed_pages()  # pages kept from an earlier pack would not count
            threading.Thread(target=self._watch, daemon=True).start()
        self._before = self._peak()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()

    def _watch(self) -> None:
        while not self._done.wait(SAMPLE_SECONDS):
            self._peak()

    def _peak(self) -> int:
        if self.device.type == "cuda":
            return torch.cuda.max_memory_allocated(self.device)
        used = self._process.memory_info()
        self._most = max(used.rss - getattr(used, "shared", 0), self._most)  # less libraries' code
        return self._most

    def in_bytes(self) -> int:
        return self._peak() - self._before
