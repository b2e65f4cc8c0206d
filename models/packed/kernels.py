"""Loops that torch would spread over several passes through memory.

Importing numba takes half a second, so most are used only for tensors that are large enough, and
must round exactly as torch does. Those that normalise do not, and are used at any size.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

ZERO, EPSILON = np.float32(0), 1e-5


def _compiled(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # no folder can be written to
        return numba.njit(function, **options)


def _in_any_order(function: Callable[..., Any]) -> Callable[..., Any]:
    """Sums along a row may then use vector instructions."""
    return _compiled(function, fastmath={"reassoc", "contract"}, error_model="numpy")


@_compiled
def dropout(x: Any, keep: Any, scale: Any, out: Any) -> None:
    for i in range(len(x)):
        out[i] = x[i] * np.float32(keep[i]) * scale


@_compiled
def sfc64_flags(state: Any, least: Any, out: Any) -> None:
    """Whether each half of NumPy's next SFC64 words reaches `least`. It moves `state` on."""
    a, b, c, counter = state
    for i in range(0, len(out), 2):
        word = a + b + counter
        counter += np.uint64(1)
        a, b = b ^ (b >> np.uint64(11)), c + (c << np.uint64(3))
        c = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
        out[i] = np.uint32(word) >= least
        if i + 1 < len(out):
            out[i + 1] = np.uint32(word >> np.uint64(32)) >= least
    state[0], state[1], state[2], state[3] = a, b, c, counter


def load() -> None:
    """The first call of any kernel starts the compiler."""
    dropout(np.ones(1, np.float32), np.ones(1, np.uint8), ZERO, np.ones(1, np.float32))


@_compiled
def relu_dropout(x: Any, keep: Any, scale: Any, out: Any, first: Any) -> None:
    """Each array is seeds × values, and `first` has the first of them only."""
    for seed in range(len(x)):
        for i in range(x.shape[1]):
            value = scale * x[seed, i] * np.float32(keep[seed, i])
            out[seed, i] = ZERO if value <= 0 else value
        for i in range(first.shape[1]):
            first[seed, i] = ZERO if x[seed, i] <= 0 else x[seed, i]


@_compiled
def relu_dropout_gradient(
    scale: Any, grad: Any, out: Any, grad_first: Any, first: Any, result: Any
) -> None:
    for seed in range(len(grad)):
        shared = grad_first.shape[1]
        for i in range(shared):
            dropped, plain = grad[seed, i] * scale, grad_first[seed, i]
            dropped = ZERO if out[seed, i] <= 0 else dropped
            result[seed, i] = dropped + (ZERO if first[seed, i] <= 0 else plain)
        for i in range(np.uint64(shared), np.uint64(grad.shape[1])):
            dropped = grad[seed, i] * scale
            result[seed, i] = ZERO if out[seed, i] <= 0 else dropped


@_compiled
def kept_entries(offsets: Any, columns: Any, values: Any, keep: Any, scale: Any) -> Any:
    """A CSR matrix without the entries that dropout took, and with the others scaled."""
    ends, count = np.zeros_like(offsets), np.uint64(0)
    kept_columns, kept_values = np.empty_like(columns), np.empty_like(values)
    for row in range(len(offsets) - 1):
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            kept_columns[count], kept_values[count] = columns[entry], values[entry] * scale
            count += np.uint64(keep[entry] != 0)  # a branch would often be guessed wrong
        ends[row + 1] = count
    return ends, kept_columns[:count], kept_values[:count]


@_in_any_order
def moments(x: Any, by_row: bool) -> Any:
    """The mean and the variance of each row, or else of each column."""
    rows, width = x.shape
    mean, variance = np.zeros(rows if by_row else width), np.zeros(rows if by_row else width)
    for i in range(rows):
        if by_row:
            total = squares = 0.0
            for j in range(width):
                value = np.float64(x[i, j])
                total, squares = total + value, squares + value * value
            mean[i], variance[i] = total, squares
        else:
            for j in range(width):
                value = np.float64(x[i, j])
                mean[j] += value
                variance[j] += value * value
    mean /= width if by_row else rows
    return mean, np.maximum(variance / (width if by_row else rows) - mean * mean, 0)


@_compiled
def _standardizers(mean: Any, variance: Any, by_row: bool, shape: Any) -> Any:
    """What to subtract from and multiply each row by, and then each column."""
    rows, columns = np.zeros((2, shape[0]), np.float32), np.zeros((2, shape[1]), np.float32)
    rows[1], columns[1] = 1, 1
    own = rows if by_row else columns
    for i in range(len(mean)):
        own[0, i], own[1, i] = mean[i], 1 / np.sqrt(variance[i] + EPSILON)
    return rows[0], rows[1], columns[0], columns[1]


@_compiled
def norm_relu_dropout(layer: Any, out: Any, first: Any) -> None:
    """Of one seed. `out` and `first` may lack the last rows, and an empty `keep` keeps all."""
    x, mean, variance, by_row, weight, bias, keep, scale = layer
    row_shift, row_factor, shift, factor = _standardizers(mean, variance, by_row, x.shape)
    for i in range(len(out)):
        own_shift, own_factor = row_shift[i], row_factor[i]
        for j in range(x.shape[1]):
            value = (x[i, j] - own_shift - shift[j]) * own_factor * factor[j] * weight[j] + bias[j]
            out[i, j] = ZERO if value <= 0 else value
        if i < len(first):
            for j in range(x.shape[1]):
                first[i, j] = out[i, j]
        if len(keep):
            for j in range(x.shape[1]):
                out[i, j] *= scale * np.float32(keep[i, j])


@_in_any_order
def _row_means(a: Any, i: int, b: Any) -> Any:
    """Of a row of a, and of its product with b."""
    plain = along = ZERO
    for j in range(len(b)):
        plain, along = plain + a[i, j], along + a[i, j] * b[j]
    return plain / np.float32(len(b)), along / np.float32(len(b))


@_compiled
def norm_relu_dropout_gradient(layer: Any, grad: Any, grad_first: Any, result: Any) -> Any:
    """Writes that of x to `result`, and returns those of `weight` and `bias`."""
    x, mean, variance, by_row, weight, bias, keep, scale = layer
    row_shift, row_factor, shift, factor = _standardizers(mean, variance, by_row, x.shape)
    rows, width = x.shape
    of_weight, of_bias = np.zeros(width), np.zeros(width)
    z, above = np.empty(width, np.float32), np.empty(width, np.float32)
    for i in range(len(grad)):
        own_shift, own_factor = row_shift[i], row_factor[i]
        if len(keep):
            for j in range(width):
                above[j] = grad[i, j] * scale * np.float32(keep[i, j])
        else:
            for j in range(width):
                above[j] = grad[i, j]
        if i < len(grad_first):
            for j in range(width):
                above[j] += grad_first[i, j]
        for j in range(width):
            z[j] = (x[i, j] - own_shift - shift[j]) * own_factor * factor[j]
        for j in range(width):
            passed = above[j] * np.float32(z[j] * weight[j] + bias[j] > 0)
            of_weight[j] += passed * z[j]
            of_bias[j] += passed
            result[i, j] = passed * weight[j]
        if by_row:
            plain, along = _row_means(result, i, z)
            for j in range(width):
                result[i, j] = (result[i, j] - plain - z[j] * along) * own_factor
    result[len(grad) :] = 0
    if not by_row:
        plains = (of_bias * weight / rows).astype(np.float32)
        alongs = (of_weight * weight * factor / rows).astype(np.float32)
        for i in range(rows):
            for j in range(width):
                result[i, j] -= plains[j] + (x[i, j] - shift[j]) * alongs[j]
                result[i, j] *= factor[j]
    return of_weight, of_bias
