"""Reading pickles that may name only the few types of their format, and so can run no code."""

import collections
import io
import pickle
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy._core.multiarray import _reconstruct

from bench.errors import BenchError

# The published files come from Python 2; the second spelling of each is today's.
_PLANETOID: dict[str, Any] = {
    "numpy.ndarray": np.ndarray,
    "numpy.dtype": np.dtype,
    "numpy.core.multiarray._reconstruct": _reconstruct,
    "numpy._core.multiarray._reconstruct": _reconstruct,
    "scipy.sparse.csr.csr_matrix": sp.csr_matrix,
    "scipy.sparse._csr.csr_matrix": sp.csr_matrix,
    "collections.defaultdict": collections.defaultdict,
    "__builtin__.list": list,
    "builtins.list": list,
}


class _AllowListUnpickler(pickle.Unpickler):
    def __init__(
        self, content: bytes, allowed: dict[str, Any], stored: Callable[[Any], Any] | None = None
    ) -> None:
        super().__init__(io.BytesIO(content), encoding="latin1")
        self.allowed, self.stored = allowed, stored

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in self.allowed:
            raise pickle.UnpicklingError(f"it names {module}.{name}, which is not allowed")
        return self.allowed[f"{module}.{name}"]

    def persistent_load(self, reference: Any) -> Any:
        if self.stored is None:
            raise pickle.UnpicklingError("it refers to data outside itself")
        return self.stored(reference)


def load_planetoid_pickle(path: Path) -> Any:
    try:
        return _AllowListUnpickler(path.read_bytes(), _PLANETOID).load()
    except OSError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}.") from None
    except Exception as error:  # a damaged pickle can raise anything
        raise BenchError(
            f"{path} is not a Planetoid file: {error}. Only NumPy arrays, SciPy CSR matrices, "
            "dictionaries and lists are read from pickles."
        ) from None


def load_split_indices(path: Path) -> list[np.ndarray]:
    """Train, val and test from a file of `torch.save`, without the seconds of importing torch."""

    def vector(values: np.ndarray, offset: int, shape: Any, stride: Any, *_: Any) -> np.ndarray:
        return values[offset :: stride[0]][: shape[0]]

    allowed = {
        "torch._utils._rebuild_tensor_v2": vector,
        "torch.LongStorage": "<i8",
        "collections.OrderedDict": collections.OrderedDict,
    }
    with zipfile.ZipFile(path) as archive:
        root = archive.namelist()[0].split("/")[0]

        def stored(reference: Any) -> np.ndarray:
            _, kind, key, *_ = reference
            return np.frombuffer(archive.read(f"{root}/data/{key}"), kind)

        parts = _AllowListUnpickler(archive.read(f"{root}/data.pkl"), allowed, stored).load()
    return [parts[f"{part}_mask"] for part in ("train", "val", "test")]  # indices, not masks
