"""One random stream for each seed, and the care of the global generators."""

import random
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.random.mtrand import get_bit_generator, set_bit_generator
from torch import Tensor, nn

from bench.models.packed.splitmix import SplitMix

COMPILED_FROM = 2**16  # flags


def seed_globals(seed: int) -> None:
    """Seed the generators that any code can draw from: torch's on the CPU, NumPy's and Python's.

    `torch.manual_seed` would seed every GPU too, even one that is not in use yet.
    """
    torch.default_generator.manual_seed(seed)
    set_bit_generator(np.random.MT19937(seed))
    random.seed(seed)
    random.gauss()  # it draws two, and keeps one until it is seeded again


def were_reseeded(seed: int) -> tuple[bool, bool]:
    """Since `seed_globals`: whether torch's or NumPy's was, and whether Python's may have been."""
    numpy = get_bit_generator().seed_seq
    return torch.initial_seed() != seed or numpy is None, random.getstate()[2] is None


@contextmanager
def aside(seed: int = 0) -> Iterator[None]:
    """Work with draws of its own, which leaves those generators and the GPU's as they were."""
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    numpy, python = get_bit_generator(), random.getstate()
    try:
        with torch.random.fork_rng(gpus):
            seed_globals(seed)
            if gpus:
                torch.cuda.manual_seed(seed)
            yield
    finally:
        set_bit_generator(numpy)
        random.setstate(python)


def _joined(rows: Tensor, counts: Sequence[int]) -> Tensor:
    return torch.cat([row[:count] for row, count in zip(rows, counts, strict=True)])


def _draw_flags(bits: np.random.BitGenerator, least: np.uint64, out: np.ndarray) -> None:
    if len(out) < COMPILED_FROM:
        draws = bits.random_raw(-(-len(out) // 2)).view(np.uint32)
        np.greater_equal(draws[: len(out)], int(least), out=out)
        return
    from bench.models.packed.kernels import sfc64_flags

    state: Any = bits.state
    sfc64_flags(state["state"]["state"], least, out)
    bits.state = state


class Streams:
    """Generators for one purpose, so that adding a loss leaves weights and dropout as they were.

    `generators` are NumPy's, on the host. For any other device, masks and `words` come from a
    second stream of each seed, which that device computes. The text of `purpose` is part of their
    seed, so rewording it changes scores.
    """

    def __init__(self, seeds: Sequence[int], purpose: str) -> None:
        tag = zlib.crc32(purpose.encode())
        self.generators = [np.random.Generator(np.random.SFC64([seed, tag])) for seed in seeds]
        states = (
            np.random.SeedSequence([seed, tag]).generate_state(4, np.uint64) for seed in seeds
        )
        # SFC64 has taken the first three words.
        self._on_device = SplitMix([int(state.view(np.int64)[3]) for state in states])

    @staticmethod
    def draws_on_host(device: torch.device) -> bool:
        return device.type == "cpu"

    def __len__(self) -> int:
        return len(self.generators)

    def uniform_parameter(self, bound: float, *shape: int) -> nn.Parameter:
        values = np.stack([own.random(shape, np.float32) for own in self.generators])
        return nn.Parameter(torch.from_numpy(values).sub_(0.5).mul_(2 * bound))

    def keep_flags(self, drop: float, counts: Sequence[int], width: int) -> np.ndarray:
        """uint8, seeds × width. Each of a seed's first `count` is 0 with probability `drop`."""
        if drop == 0.5:  # one random bit a value
            words = np.zeros((len(self), -(-width // 64)), np.uint64)
            for row, own, count in zip(words, self.generators, counts, strict=True):
                needed = -(-count // 64)
                row[:needed] = own.bit_generator.random_raw(needed)
            return np.unpackbits(words.view(np.uint8), axis=1, count=width)
        flags = np.zeros((len(self), width), bool)
        for row, own, count in zip(flags, self.generators, counts, strict=True):
            _draw_flags(own.bit_generator, np.uint64(drop * 2**32), row[:count])
        return flags.view(np.uint8)

    def dropout_flags(self, drop: float, rows: Sequence[int], like: Tensor) -> Tensor:
        """Such flags for the given rows of a dense tensor, in its shape and on its device."""
        width = like.shape[2]
        counts = [count * width for count in rows]
        return self._flags(drop, counts, like.shape[1] * width, like.device).view(like.shape)

    def entry_flags(self, drop: float, counts: Sequence[int], device: torch.device) -> Tensor:
        """Such flags for the entries of a sparse matrix: `count` for each seed, end to end."""
        return _joined(self._flags(drop, counts, max(counts), device), counts)

    def words(self, counts: Sequence[int], device: torch.device) -> Tensor:
        """Random int64 that `device` computes: `count` for each seed, end to end."""
        return _joined(self._on_device.draw(max(counts), device), counts)

    def _flags(
        self, drop: float, counts: Sequence[int], width: int, device: torch.device
    ) -> Tensor:
        if self.draws_on_host(device):
            return torch.from_numpy(self.keep_flags(drop, counts, width))
        draws = self._on_device.draw(width // 4 + 1, device).view(torch.int16)  # 16 bits a value
        return (draws[:, :width] >= int(drop * 2**16) - 2**15).view(torch.uint8)
