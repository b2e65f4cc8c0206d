"""What a graph says of each feature, without any label, to bring the features to one scale."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from bench.datamodules.assemble import SPARSE_BELOW
from bench.datamodules.graph import Graph, Matrix
from bench.datamodules.settings import DataSettings

HEAVY_TAILS = 6  # a kurtosis; that of the normal distribution is 3
WORDS, LARGEST_COUNT = 20, 10  # so many rare columns are a bag of words, which may hold such counts
COMMONEST_WORD = 0.8  # of the nodes
SAMPLED_ROWS = 100_000


def reciprocal(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros(values.shape, np.float32), where=values != 0)


def dense(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def filled(x: Matrix, gaps: sp.csr_array, values: np.ndarray) -> Matrix:
    rows, columns = gaps.nonzero()
    if isinstance(x, np.ndarray):
        x = x.copy()
        x[rows, columns] = values[columns]
        return x
    rest = x - x.multiply(gaps != 0)
    return sp.csr_array(rest + sp.csr_array((values[columns], (rows, columns)), x.shape))


def numeric_columns(x: Matrix | None) -> np.ndarray:
    """Those that hold neither flags nor the words of a bag."""
    if x is None:
        return np.zeros(0, int)
    if isinstance(x, np.ndarray):
        return np.flatnonzero(((x != 0) & (x != 1)).any(axis=0))
    is_numeric = np.bincount(x.indices[x.data != 1], minlength=x.shape[1]) > 0
    share = np.bincount(x.indices, minlength=x.shape[1]) / x.shape[0]
    if (is_numeric & (share < SPARSE_BELOW)).sum() >= WORDS:
        is_numeric &= share > COMMONEST_WORD
        is_numeric[x.indices[np.abs(x.data) > LARGEST_COUNT]] = True
    return np.flatnonzero(is_numeric)


def _squashed(values: np.ndarray, origin: float, unit: float) -> np.ndarray:
    return np.arcsinh((values.astype(float) - origin) / unit) if unit else values.astype(float)


def _fit(values: np.ndarray, keeps_zeros: bool) -> tuple[float, float, float, float]:
    """A column's factor, origin, unit and centre."""
    values, origin, unit = values.astype(float), 0.0, 0.0
    apart = values - values.mean()
    if keeps_zeros or np.mean(apart**4) > HEAVY_TAILS * np.mean(apart**2) ** 2:
        low, middle = np.quantile(values, [0.01, 0.5])
        origin = 0 if keeps_zeros else low if low >= 0 else middle
        distances = np.abs(values - origin)
        unit = np.quantile(distances[distances > 0], 0.25) if distances.any() else 0
    values = _squashed(values, origin, unit)
    spread = (
        np.sqrt(np.sum(values**2) / max(np.count_nonzero(values), 1))
        if keeps_zeros
        else values.std()
    )
    return (
        1 / spread if spread > 1e-7 * np.abs(values).max() else 0,
        origin,
        unit,
        0 if keeps_zeros else values.mean(),
    )


class Scaling(NamedTuple):
    """A value for each feature, from the training graph, to prepare other graphs alike.

    Under `data.features=scaled`, x becomes (asinh((x - origin) / unit) - centre) · factor. A unit
    of 0 leaves out the asinh, which is for heavy tails.

    Attributes:
        mean: it fills gaps, and `data.features=standard` subtracts it.
        factor: one over the standard deviation under `standard`.
    """

    mean: np.ndarray
    factor: np.ndarray
    origin: np.ndarray
    unit: np.ndarray
    centre: np.ndarray

    @staticmethod
    def of(graph: Graph, settings: DataSettings) -> "Scaling | None":
        if (x := graph.features) is None or settings.features == "none":
            return None
        is_standard = settings.features == "standard"
        x = dense(x) if is_standard else x
        if graph.gaps is None:
            mean = x.mean(axis=0, dtype=np.float64).astype(np.float32)
        else:
            x = filled(x, graph.gaps, np.zeros(x.shape[1], np.float32))
            given = np.maximum(x.shape[0] - (graph.gaps != 0).sum(axis=0), 1)
            mean = (x.sum(axis=0, dtype=np.float64) / given).astype(np.float32)
            x = filled(x, graph.gaps, mean)
        fitted = np.zeros((4, len(mean)), np.float32)
        fitted[0] = reciprocal((x - mean).std(axis=0, dtype=np.float64)) if is_standard else 1
        if settings.features == "scaled":
            sample = x[:: 1 + x.shape[0] // SAMPLED_ROWS]
            sample = np.asfortranarray(sample) if isinstance(sample, np.ndarray) else sample.tocsc()
            for column in numeric_columns(x):
                values = dense(sample[:, [column]])[:, 0]
                is_rare = sp.issparse(x) and np.count_nonzero(values) < SPARSE_BELOW * len(values)
                fitted[:, column] = _fit(values, bool(is_rare))
        return Scaling(mean, *fitted)

    def scaled(self, x: Matrix) -> Matrix:
        """Sparse features stay sparse, but for their columns that are centred."""

        def scaled(values: np.ndarray, columns: np.ndarray | slice) -> np.ndarray:
            origin, unit = self.origin[columns], self.unit[columns]
            values = np.where(unit > 0, np.arcsinh((values - origin) * reciprocal(unit)), values)
            return (values - self.centre[columns]) * self.factor[columns]

        if isinstance(x, np.ndarray):
            return scaled(x, slice(None))
        of_zero = scaled(np.zeros(x.shape[1], np.float32), slice(None))
        moved = sp.csr_array(
            (scaled(x.data, x.indices) - of_zero[x.indices], x.indices, x.indptr), x.shape
        )
        every_row = sp.csr_array(np.ones((x.shape[0], 1), np.float32))
        return sp.csr_array(moved + every_row @ sp.csr_array(of_zero[None])).sorted_indices()
