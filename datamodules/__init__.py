"""Datasets, splits and the LightningDataModule."""

from bench.lazy import lazy_exports

_EXPORTS = {
    "Graph": "graph",
    "GraphDataModule": "datamodule",
    "NodeBatch": "batch",
    "load_graph": "catalog",
}
__all__ = list(_EXPORTS)
__getattr__ = lazy_exports(__name__, _EXPORTS)
