"""Files of named arrays: NumPy's .npz and .npy, MATLAB's .mat and torch's .pt."""

import logging
import pickle
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from bench.datamodules.formats.arrays import KNOWN_NAMES, NAMES
from bench.datamodules.formats.part import Part, edge_part, table_part
from bench.datamodules.limits import check_size
from bench.datamodules.tables.names import hint
from bench.errors import BenchError

log = logging.getLogger(__name__)

_CSR_PARTS = ("data", "indices", "indptr", "shape")
_ONLY_NAMES = {*NAMES["label_names"], *NAMES["node_ids"]}


def _check_unpacked(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_size(path, bytes=sum(member.file_size for member in archive.infolist()))


def _read_npz(path: Path) -> dict[str, Any]:
    """A sparse matrix is the four arrays `NAME_data`, `_indices`, `_indptr` and `_shape`."""
    _check_unpacked(path)
    arrays: dict[str, Any] = {}
    with np.load(path, allow_pickle=False) as stored:
        if "format" in stored:
            return {"": sp.load_npz(path)}
        for key in stored:
            try:
                arrays[key] = np.asarray(stored[key])
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
                if key.lower() in KNOWN_NAMES - _ONLY_NAMES or hint(key) == "features":
                    raise BenchError(
                        f"{path}: {key} is a pickled object, which is never loaded. Save it as a "
                        "plain array, or a sparse matrix as NAME_data, NAME_indices, NAME_indptr "
                        "and NAME_shape."
                    ) from None
                log.info("%s: not read: %s.", path, key)
    for start in [key.removesuffix("indptr") for key in arrays if key.endswith("indptr")]:
        *csr, shape = (arrays.pop(start + part) for part in _CSR_PARTS)
        arrays[start[:-1]] = sp.csr_array(tuple(csr), shape=tuple(shape))
    return arrays


def _read_mat(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    try:
        stored = loadmat(path)
    except NotImplementedError:
        raise BenchError(f"{path} is a MATLAB 7.3 file. Save it with save(..., '-v7').") from None
    return {key: _cells_as_text(value) for key, value in stored.items() if key[:2] != "__"}


def _cells_as_text(value: Any) -> Any:
    if value.dtype == object and all(np.size(cell) <= 1 for cell in value.flat):
        return np.array(["".join(map(str, np.ravel(cell))) for cell in value.flat])
    return value


def _read_pt(path: Path) -> dict[str, Any]:
    import torch
    from torch_geometric.data import data, storage

    if zipfile.is_zipfile(path):
        _check_unpacked(path)
    allowed: list[Any] = [data.Data, data.DataEdgeAttr, data.DataTensorAttr, storage.GlobalStorage]
    try:
        with (
            torch.serialization.safe_globals(allowed),
            torch.sparse.check_sparse_tensor_invariants(),
        ):
            stored = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        found = re.search(r"GLOBAL (\S+)", str(error))
        raise BenchError(
            f"{path} holds {found[1] if found else 'an object'}, which is never loaded. "
            "Save one PyG Data, or a dictionary, with only tensors in it."
        ) from None
    if isinstance(stored, tuple | list):  # a PyG dataset: its graphs, and where each begins
        if len(stored) > 1 and stored[1] is not None:
            raise BenchError(f"{path} holds several graphs. Save exactly one.")
        stored = stored[0]
    stored = {"": stored} if isinstance(stored, torch.Tensor) else stored
    return tensor_arrays(str(path), stored.items() if isinstance(stored, dict) else stored)


def tensor_arrays(where: str, items: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """The attributes of a PyG `Data` that are arrays, or have the name of one."""
    import torch

    arrays = {}
    for key, value in items:
        if isinstance(value, torch.Tensor):
            value = value.detach().cpu()
            value = value.float() if value.dtype in (torch.bfloat16, torch.float16) else value
            if value.layout == torch.strided:
                check_size(where, values=value.numel())
                arrays[key] = value.numpy().copy()  # later changes must not reach the graph
            else:
                value = value.to_sparse_coo().coalesce()
                parts = value.values().numpy(), value.indices().numpy()
                arrays[key] = sp.coo_array(parts, shape=value.shape)
        elif key in KNOWN_NAMES or key == "num_nodes" or hasattr(value, "shape"):
            arrays[key] = value if sp.issparse(value) else np.asarray(value)
    if "edge_index" not in arrays and "adj_t" in arrays:
        arrays["adj"] = arrays.pop("adj_t").T
    return arrays


READERS = {
    ".npz": _read_npz,
    ".npy": lambda path: {"": np.load(path, allow_pickle=False)},
    ".mat": _read_mat,
    ".pt": _read_pt,
}


def read_arrays(path: Path) -> dict[str, Any]:
    kind = path.suffix.lower()
    try:
        check_size(path, bytes=path.stat().st_size)
        return READERS[kind](path)
    except BenchError:
        raise
    except Exception as error:  # a damaged file can raise anything
        raise BenchError(f"{path} is not a readable {kind} file ({error}).") from None


def has_labels(path: Path) -> bool:
    """Whether an .npz or a .mat may be a whole graph, and not just one matrix of it."""
    from scipy.io import whosmat

    try:
        is_mat = path.suffix.lower() == ".mat"
        keys = [key for key, *_ in whosmat(path)] if is_mat else zipfile.ZipFile(path).namelist()
    except Exception:  # reading will say what is wrong
        return True
    return len(keys) > 1 and any(hint(key) == "labels" for key in keys)


def array_parts(path: Path) -> list[Part]:
    """A vector becomes a table of one column, in which -1 is no class."""
    parts = []
    for key, array in read_arrays(path).items():
        if array.ndim > 2 and hint(key or path.name) == "features":
            raise BenchError(f"{path} has the shape {array.shape}. Give each node one row.")
        if array.ndim == 2 and array.dtype.kind == "U" and 2 in array.shape:
            parts.append(edge_part(path, (array.T if len(array) == 2 else array).tolist()))
        elif array.ndim == 2 and min(array.shape) > 1 and "mask" in (key or path.name).lower():
            masks = enumerate(array if len(array) < array.shape[1] else array.T)
            parts += [table_part(path, own, ["value"], key=f"{key} {i}") for i, own in masks]
        elif array.ndim == 2 and (sp.issparse(array) or min(array.shape) > 1):
            parts.append(Part(path, array, key=key))
        elif array.ndim in (1, 2) and array.size > 1:
            settings = {"unlabelled": [-1]}
            parts.append(table_part(path, array.ravel(), ["value"], key=key, settings=settings))
    return parts
