"""Negative labels for skip-gram: drawn ∝ (training count)^0.75, never the positive itself."""

import numpy as np

CELL_BITS = 11
CELLS = 2**CELL_BITS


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
        distinct, rows = np.unique(positives, return_inverse=True)
        # Most cells of [0, 1] lie within one label's interval, which spares the search.
        edges = noise.label_at(np.arange(CELLS + 1) / CELLS, distinct[:, None])
        table = np.where(edges[:, :-1] == edges[:, 1:], edges[:, :-1], -1)
        self.table = table.astype(np.min_scalar_type(-len(noise.mass))).ravel()
        self.row_starts = rows * CELLS

    def draw(self, random: np.random.Generator) -> np.ndarray:
        count = len(self.positives)
        bits = random.bit_generator.random_raw(-(-count // 4)).view(np.uint16)
        cells = bits[:count] >> (16 - CELL_BITS)
        labels = self.table.take(self.row_starts + cells)
        (unsure,) = (labels < 0).nonzero()
        point = (cells[unsure] + random.random(len(unsure))) / CELLS
        labels[unsure] = self.noise.label_at(point, self.positives[unsure])
        return labels
