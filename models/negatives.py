"""Negative labels for skip-gram: drawn ∝ (training count)^0.75, never the positive itself."""

import numpy as np

CELLS = 4096


class Noise:
    """The distribution of negatives, given how many training nodes have each label."""

    def __init__(self, counts: np.ndarray) -> None:
        weights = counts.astype(np.float64) ** 0.75
        self.exists = np.count_nonzero(weights) > 1  # a lone label has no negatives
        self.mass = weights / max(weights.sum(), 1)
        self.ends = self.mass.cumsum()
        self.starts = np.append(0, self.ends[:-1])
        self.ends[self.ends >= self.ends[-1]] = np.inf  # rounding must not draw past the last
        # Most cells of [0, 1] lie within one label's interval, which spares the search.
        edges = self.ends.searchsorted(np.arange(CELLS + 2) / CELLS, side="right")
        self.label_of_cell = np.where(edges[:-1] == edges[1:], edges[:-1], -1)

    def expected(self, positive: np.ndarray) -> np.ndarray:
        """The mean weight of one negative on each label, from weights on the positives."""
        if not self.exists:
            return np.zeros_like(positive)
        scaled = positive / (1 - self.mass).astype(positive.dtype)
        return (scaled.sum(1, keepdims=True) - scaled) * self.mass.astype(positive.dtype)


class Sampler:
    """Draws one negative for each of a fixed list of positive labels."""

    def __init__(self, noise: Noise, positives: np.ndarray) -> None:
        self.noise = noise
        self.hole_start = noise.starts[positives] * CELLS
        self.hole_size = noise.mass[positives] * CELLS
        self.span = CELLS - self.hole_size

    def draw(self, random: np.random.Generator) -> np.ndarray:
        """Inverts the distribution function, stepping over the positive's own interval."""
        point = random.random(len(self.span))
        point *= self.span
        point += (point >= self.hole_start) * self.hole_size
        labels = self.noise.label_of_cell[point.astype(np.intp)]
        unsure = np.flatnonzero(labels < 0)
        labels[unsure] = self.noise.ends.searchsorted(point[unsure] / CELLS, side="right")
        return labels
