"""What a trial takes: its parameters, and its pack's peak memory."""

import ctypes
import threading
from contextlib import suppress
from typing import Self

import psutil
import torch
from torch.nn.parameter import is_lazy

from bench.models.base import NodeClassifier

SAMPLE_SECONDS = 0.05


def count_parameters(model: NodeClassifier) -> int:
    """Those of one seed that the optimiser trains. A lazy layer that never ran has none."""
    trained = (p for p in model.parameters() if p.requires_grad and not is_lazy(p))
    return sum(parameter.numel() for parameter in trained) // len(model.seeds)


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
            with suppress(OSError, AttributeError, TypeError):  # glibc only
                ctypes.CDLL(None).malloc_trim(0)  # pages kept from an earlier pack would not count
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
