"""Negative labels for skip-gram: drawn ∝ (training count)^0.75, never the positive itself."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from bench.models.packed.random import Streams

CELL_BITS = 11
CELLS = 2**CELL_BITS
CIRCLE = 2**40  # whole units that a seed's labels share, so that a device rounds nothing


class Noise:
    """The distribution of negatives, given how many training nodes have each label."""

    def __init__(self, counts: np.ndarray) -> None:
        weights = counts.astype(np.float64) ** 0.75
        self.exists = np.count_nonzero(weights) > 1  # a lone label has no negatives
        self.mass = weights / max(weights.sum(), 1)
        self.ends = self.mass.cumsum()
        self.starts = np.append(0, self.ends[:-1])
        self.ends[self.ends >= self.ends[-1]] = np.inf  # rounding must not draw past the last

    def label_at(self, point: np.ndarray, positive: np.ndarray) -> np.ndarray:
        """Inverts the distribution function, stepping over the positive's own interval."""
        hole = self.mass[positive]
        point = point * (1 - hole)
        return self.ends.searchsorted(point + (point >= self.starts[positive]) * hole, side="right")

    @cached_property
    def table(self) -> tuple[np.ndarray, np.ndarray]:
        """The negative in each cell of [0, 1], or -1, for each positive; and where its cells start.

        Most cells lie within one label's interval, which spares the search.
        """
        seen = self.mass > 0
        edges = self.label_at(np.arange(CELLS + 1) / CELLS, np.flatnonzero(seen)[:, None])
        table = np.where(edges[:, :-1] == edges[:, 1:], edges[:, :-1], -1)
        return table.astype(np.min_scalar_type(-len(seen))).ravel(), (seen.cumsum() - 1) * CELLS

    def expected(self, positive: np.ndarray) -> np.ndarray:
        """The mean weight of one negative on each label, from weights on the positives."""
        if not self.exists:
            return np.zeros_like(positive)
        scaled = positive / (1 - self.mass).astype(positive.dtype)
        return (scaled.sum(1, keepdims=True) - scaled) * self.mass.astype(positive.dtype)


class Sampler:
    """Draws one negative for each of a fixed list of positive labels."""

    def __init__(self, noise: Noise, positives: np.ndarray) -> None:
        self.noise, self.positives = noise, positives
        self.table, starts = noise.table
        self.row_starts = starts[positives]

    def draw(self, random: np.random.Generator) -> np.ndarray:
        count = len(self.positives)
        bits = random.bit_generator.random_raw(-(-count // 4)).view(np.uint16)
        cells = bits[:count] >> (16 - CELL_BITS)
        labels = self.table.take(self.row_starts + cells)
        (unsure,) = (labels < 0).nonzero()
        point = (cells[unsure] + random.random(len(unsure))) / CELLS
        labels[unsure] = self.noise.label_at(point, self.positives[unsure])
        return labels


class HostSampler:
    """Draws a negative for each positive of each seed of a pack, end to end."""

    def __init__(self, noises: Sequence[Noise], positives: Sequence[np.ndarray]) -> None:
        self.samplers = [Sampler(*own) for own in zip(noises, positives, strict=True)]

    def draw(self, random: Streams) -> Tensor:
        draws = zip(self.samplers, random.generators, strict=True)
        return torch.from_numpy(np.concatenate([sampler.draw(own) for sampler, own in draws]))


class DeviceSampler:
    """The same on a device, for all seeds in one search.

    A seed's labels lie on a circle, each as long as its mass. A negative is the label at a random
    point between the positive's end and, going round, its start. Each circle is laid out twice,
    so that no point has to wrap.
    """

    def __init__(
        self, noises: Sequence[Noise], positives: Sequence[np.ndarray], device: torch.device
    ) -> None:
        lengths = np.stack([(noise.mass * CIRCLE).astype(np.int64) for noise in noises])
        ends = np.tile(lengths, 2).cumsum()
        self.counts, self.labels = [len(own) for own in positives], lengths.shape[1]
        places = np.repeat(np.arange(len(noises)), self.counts), np.concatenate(positives)
        starts = ends.reshape(len(noises), -1)[places]
        spans = (lengths.sum(1, keepdims=True) - lengths)[places]
        self.ends, self.starts, self.spans = (
            torch.as_tensor(array, device=device) for array in (ends, starts, spans)
        )

    def draw(self, random: Streams) -> Tensor:
        points = random.words(self.counts, self.ends.device).remainder_(self.spans)
        return torch.searchsorted(self.ends, points.add_(self.starts), right=True) % self.labels
