"""NumPy .npz and MATLAB .mat files."""

import logging
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from bench.datamodules.formats.arrays import KNOWN_NAMES, NAMES, graph_from_arrays
from bench.datamodules.graph import Graph
from bench.datamodules.limits import check_size
from bench.errors import BenchError

log = logging.getLogger(__name__)

_CSR_PARTS = ("data", "indices", "indptr", "shape")
_ONLY_NAMES = {*NAMES["label_names"], *NAMES["node_ids"]}


def read_npz(path: Path, weighted: bool) -> Graph:
    """A sparse matrix is the four arrays `NAME_data`, `_indices`, `_indptr` and `_shape`."""
    arrays: dict[str, Any] = {}
    used, key = set(), ""
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, bytes=sum(member.file_size for member in archive.infolist()))
        with np.load(path, allow_pickle=False) as stored:
            keys = list(stored)
            for key in keys:
                matrix = key.removesuffix("_indptr")
                if matrix != key and matrix.lower() in KNOWN_NAMES:
                    used |= {f"{matrix}_{part}" for part in _CSR_PARTS}
                    *csr, shape = (stored[f"{matrix}_{part}"] for part in _CSR_PARTS)
                    arrays[matrix] = sp.csr_array(tuple(csr), shape=tuple(shape))
                elif key.lower() in KNOWN_NAMES:
                    try:
                        arrays[key] = np.asarray(stored[key])
                    except ValueError:
                        if key.lower() not in _ONLY_NAMES:
                            raise
    except BenchError:
        raise
    except Exception as error:  # a damaged archive can raise anything
        if "allow_pickle" in str(error):
            raise BenchError(
                f"{path}: {key} is a pickled object, which is never loaded. Save it as a plain "
                "array, or a sparse matrix as NAME_data, NAME_indices, NAME_indptr and NAME_shape."
            ) from None
        raise BenchError(f"{path} is not a readable .npz file ({error}).") from None
    _mention_unread(path, (key for key in keys if key not in used and key not in arrays))
    return graph_from_arrays(path.stem, arrays, str(path), weighted)


def read_mat(path: Path, weighted: bool) -> Graph:
    from scipy.io import loadmat

    try:
        check_size(path, bytes=path.stat().st_size)
        stored = loadmat(path)
    except BenchError:
        raise
    except NotImplementedError:
        raise BenchError(f"{path} is a MATLAB 7.3 file. Save it with save(..., '-v7').") from None
    except Exception as error:  # a damaged file can raise anything
        raise BenchError(f"{path} is not a readable .mat file ({error}).") from None
    arrays = {key: _plain(value) for key, value in stored.items() if key.lower() in KNOWN_NAMES}
    _mention_unread(path, (key for key in stored if key not in arrays and key[:2] != "__"))
    return graph_from_arrays(path.stem, arrays, str(path), weighted)


def _plain(value: Any) -> Any:
    """A cell array of text as an array of text."""
    if value.dtype == object and all(np.size(cell) <= 1 for cell in value.flat):
        return np.array(["".join(map(str, np.ravel(cell))) for cell in value.flat])
    return value


def _mention_unread(path: Path, keys: Iterable[str]) -> None:
    if unread := ", ".join(keys):
        log.info("%s: not read: %s.", path, unread)
