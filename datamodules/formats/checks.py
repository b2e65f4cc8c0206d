"""Checks of arrays that come from a user's file or object."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from bench.datamodules.graph import Matrix
from bench.datamodules.limits import check_size
from bench.errors import BenchError


def as_matrix(value: Any, where: str) -> Matrix:
    """`value` as a float32 matrix of finite numbers; a vector becomes one column."""
    try:
        if sp.issparse(value):
            check_size(where, nodes=max(value.shape))
            if hasattr(value, "check_format"):
                value.check_format(full_check=True)  # SciPy trusts indices, and would crash
            value = sp.csr_array(value)
        numeric = value.dtype.kind in "biuf" and value.ndim in (1, 2)
    except (AttributeError, TypeError, ValueError):
        numeric = False
    if not numeric:
        raise BenchError(f"{where} is not a sound matrix of numbers.")
    with np.errstate(over="ignore"):
        matrix = (value[:, None] if value.ndim == 1 else value).astype(np.float32, copy=False)
    refuse_values(matrix, ~np.isfinite(_stored(matrix)), where, "is not a finite number")
    return matrix


def as_flags(matrix: Matrix, where: str) -> Matrix:
    values = _stored(matrix)
    refuse_values(matrix, (values != 0) & (values != 1), where, "is neither 0 nor 1")
    return matrix


def as_whole_numbers(value: Any, where: str) -> np.ndarray:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" or not (np.abs(array.astype(float)) < 2**53).all():
        raise BenchError(f"{where} must hold whole numbers.")
    whole = array.astype(np.int64)
    if (whole != array).any():
        raise BenchError(f"{where} must hold whole numbers, not {array[whole != array][0]}.")
    return whole


def refuse_values(matrix: Matrix, bad: np.ndarray, where: str, cause: str) -> None:
    """Name the first of the stored values that are `bad`."""
    if not bad.any():
        return
    first = int(bad.argmax())
    if isinstance(matrix, np.ndarray):
        row, column = divmod(first, matrix.shape[1])
    else:
        row, column = int(np.searchsorted(matrix.indptr, first, "right")) - 1, matrix.indices[first]
    raise BenchError(f"{where}[{row}, {column}] = {matrix[row, column]:g} {cause}.")


def _stored(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.data
