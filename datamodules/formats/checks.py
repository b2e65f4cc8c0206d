"""Checks of arrays that come from a user's file or object."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from bench.datamodules.graph import Matrix
from bench.datamodules.limits import check_size
from bench.datamodules.tables import names
from bench.errors import BenchError

NEGATIVE_WEIGHT = (
    "the weight {:g} is negative. To ignore the weights, set data.weighted=false; or else remove "
    "such edges, or make their weights positive."
)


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


def is_flags(matrix: Any) -> bool:
    return bool(np.isin(matrix.data if sp.issparse(matrix) else matrix, (0, 1)).all())


def as_flags(matrix: Matrix, where: str) -> Matrix:
    values = _stored(matrix)
    refuse_values(matrix, (values != 0) & (values != 1), where, "is neither 0 nor 1")
    return matrix


def known_rows(value: Any, where: str, task: str) -> tuple[Matrix, Any]:
    """A matrix of labels as 0 and 1, and its rows that are labelled even if they are all 0.

    A sparse matrix says nothing of what it leaves out, and -1 or NaN all along a row is no label.
    """
    if sp.issparse(value):
        return as_flags(as_matrix(value, where), where), False
    unknown = np.zeros(len(value), bool)
    if value.dtype.kind in "if" and value.ndim == 2:
        unknown = (np.isnan(value) | (value == -1)).all(axis=1)
        value = np.where(unknown[:, None], 0, value) if unknown.any() else value
    flags = as_flags(as_matrix(value, where), where)
    is_multilabel = flags.sum(axis=1).max(initial=0) > 1 if task == "auto" else task == "multilabel"
    return flags, ~unknown & is_multilabel


def is_measurement(values: np.ndarray, uses: np.ndarray, title: str = "") -> bool:
    """Of distinct numbers. Classes are few, or are whole, recur and are not called otherwise."""
    are_whole, called = (values == values.round()).all(), {*names.words(title)}
    count_up = are_whole and -1 <= values.min(initial=2) <= 1 and values.max() < 1.2 * len(values)
    is_called_class = not called or bool(called & names.CLASSES)
    if count_up and (is_called_class or called & names.LABEL or len(values) <= 20):
        are_rare = len(values) > uses.sum() / 2 and (uses == 1).mean() > 1 / 3
        return bool(len(values) > 10 and are_rare)
    fit = (is_called_class and are_whole) if len(values) > 20 else (is_called_class or are_whole)
    return bool(len(values) > 10 and ((uses == 1).mean() > 1 / 3 or not fit))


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
