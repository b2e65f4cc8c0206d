"""What a trial takes: its parameters, and its pack's peak memory."""

import ctypes
import re
from contextlib import suppress
from pathlib import Path

import torch
from torch.nn.parameter import is_lazy

from bench.models.base import NodeClassifier


def count_parameters(model: NodeClassifier) -> int:
    """Those of one seed that the optimiser trains. A lazy layer that never ran has none."""
    trained = (p for p in model.parameters() if p.requires_grad and not is_lazy(p))
    return sum(parameter.numel() for parameter in trained) // len(model.seeds)


class PeakMemory:
    """The most that has been in use since this was made, beyond what was in use then."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._before: int | None = None
        if device.type == "cuda":
            torch.cuda.init()
            torch.cuda.reset_peak_memory_stats(device)
            self._before = self._peak()
            return
        with suppress(OSError, AttributeError, TypeError, KeyError):  # Linux with glibc only
            ctypes.CDLL(None).malloc_trim(0)  # pages kept from an earlier pack would not count
            Path("/proc/self/clear_refs").write_text("5")  # resets the peak
            self._before = self._peak()

    def _peak(self) -> int:
        if self.device.type == "cuda":
            return torch.cuda.max_memory_allocated(self.device)
        sizes = dict(re.findall(rb"(\w+):\s*(\d+) kB", Path("/proc/self/status").read_bytes()))
        return 1024 * (int(sizes[b"VmHWM"]) - int(sizes[b"RssFile"]))  # less the libraries' code

    def in_bytes(self) -> int | None:
        return max(0, self._peak() - self._before) if self._before is not None else None
