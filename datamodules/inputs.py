"""What a model may see of a graph: its edges and features, without any label."""

from collections.abc import Callable, Hashable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp

from bench.datamodules.graph import Graph, Matrix, digest
from bench.datamodules.scaling import Scaling, dense, filled, reciprocal
from bench.datamodules.settings import DataSettings
from bench.errors import BenchError

Derived = TypeVar("Derived")
LARGEST_DENSE_IDENTITY = 20_000  # for PyG's layers, most of which need dense features
SYMMETRIC_NEEDS_UNDIRECTED = (
    "Symmetric normalisation comes from the Laplacian of an undirected graph and has no meaning "
    "on a directed one. Use model.normalization=row, or data.direction=undirected."
)


def _scale_rows(matrix: Matrix, factors: np.ndarray) -> Matrix:
    if isinstance(matrix, np.ndarray):
        return matrix * factors[:, None]
    values = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
    return sp.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


class GraphInputs:
    """Features and edges, prepared on first use as the `data` settings say.

    Args:
        scaling: that of the graph which the model is trained on, if not this one's own.
        known: on another graph than that, each node's index there, or -1 for an unseen node.
    """

    def __init__(
        self,
        graph: Graph,
        settings: DataSettings,
        data_dir: Path | None = None,
        scaling: Scaling | None = None,
        known: np.ndarray | None = None,
    ) -> None:
        self.data_dir, self.known, self._scaling = data_dir, known, scaling
        self.num_nodes = graph.num_nodes
        self.directed = settings.direction != "undirected"
        self._settings = settings
        if scaling is None and settings.features == "scaled":
            self._scaling = Scaling.of(graph, settings)
        self._features = None if settings.features == "none" else graph.features
        if scaling and self._features is not None and graph.gaps is not None:
            self._features = filled(self._features, graph.gaps, scaling.mean)
        self._edges = graph.adjacency
        self._edges_have_direction = graph.directed
        self._derived: dict[Hashable, Any] = {}

    def derived(self, key: Hashable, build: Callable[[], Derived]) -> Derived:
        """The result of `build`, computed once for this graph, whatever the batch."""
        if key not in self._derived:
            self._derived[key] = build()
        return self._derived[key]

    @property
    def has_features(self) -> bool:
        return self._features is not None

    @property
    def num_features(self) -> int:
        return self.num_nodes if self._features is None else self._features.shape[1]

    @property
    def has_sparse_features(self) -> bool:
        is_dense = isinstance(self._features, np.ndarray) or self._settings.features == "standard"
        return self._features is None or not is_dense

    @property
    def stored_values(self) -> int:
        """How many values `features` holds, without making it."""
        if self._features is None:
            return self.num_nodes
        return (
            self._features.size if self.has_sparse_features else self.num_nodes * self.num_features
        )

    @cached_property
    def digest(self) -> str:
        """A hash of the edges and features as they were read, the same on every machine."""
        return digest(self._edges, self._features)

    @cached_property
    def features(self) -> Matrix:
        """float32, nodes × features. A graph without features gets a sparse identity."""
        x = self._features
        if x is None:
            return sp.eye_array(self.num_nodes, dtype=np.float32, format="csr")
        if self._settings.features == "row":
            return _scale_rows(x, reciprocal(abs(x).sum(axis=1)))
        if self._settings.features == "scaled" and self._scaling:
            return self._scaling.scaled(x)
        if self._settings.features == "standard":
            if self._scaling:
                return (dense(x) - self._scaling.mean) * self._scaling.factor
            x = dense(x)
            centred = x - x.mean(axis=0, dtype=np.float64).astype(np.float32)
            return centred * reciprocal(centred.std(axis=0, dtype=np.float64))
        return x

    @cached_property
    def adjacency(self) -> sp.csr_array:
        """`[receiver, sender]`, without loops."""
        if not self._edges_have_direction or self._settings.direction == "against":
            return self._edges
        reverse = self._edges.T.tocsr()
        return reverse if self.directed else reverse.maximum(self._edges)

    def propagation(self, normalization: str = "auto") -> sp.csr_array:
        """With Ã = A + I: D̃^-1/2 Ã D̃^-1/2 (`symmetric`), or D̃^-1 Ã (`row`)."""
        if normalization == "auto":
            normalization = "row" if self.directed else "symmetric"
        if normalization == "symmetric" and self.directed:
            raise BenchError(SYMMETRIC_NEEDS_UNDIRECTED)
        return self.derived(("propagation", normalization), lambda: self._looped(normalization))

    def _looped(self, normalization: str) -> sp.csr_array:
        looped = self.adjacency + sp.eye_array(self.num_nodes, dtype=np.float32, format="csr")
        factors = reciprocal(looped.sum(axis=1))
        if normalization == "symmetric":
            factors = np.sqrt(factors)
            looped.data *= factors[looped.indices]
        return _scale_rows(looped, factors)
