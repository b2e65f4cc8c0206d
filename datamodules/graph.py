"""A labelled graph, as NumPy and SciPy arrays."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from bench.datamodules.edges import WEIGHTLESS
from bench.datamodules.settings import TRAIN_TEST_SPLIT, USUAL_SPLITS, SplitRule, Task

Matrix: TypeAlias = np.ndarray | sp.csr_array


def digest(*parts: Matrix | str | None) -> str:
    """A hash of arrays and text that is the same on every machine."""
    hasher = hashlib.sha256()

    def add(array: np.ndarray) -> None:
        kind = "<f4" if array.dtype.kind == "f" else "<i8"
        hasher.update(f"{kind}{array.shape}".encode())
        hasher.update(np.ascontiguousarray(array, dtype=kind).data)

    for part in parts:
        if isinstance(part, np.ndarray):
            add(part)
        elif isinstance(part, sp.csr_array):
            for array in (np.array(part.shape), part.indptr, part.indices, part.data):
                add(array)
        else:
            hasher.update(repr(part).encode())
    return hasher.hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class Split:
    """Sorted, disjoint int64 node indices."""

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray

    @property
    def sizes(self) -> dict[str, int]:
        return {"train": len(self.train), "val": len(self.val), "test": len(self.test)}

    @property
    def digest(self) -> str:
        return digest(self.train, self.val, self.test)


@dataclass(frozen=True, eq=False)
class Graph:
    """One graph with everything known about it. Sparse matrices have sorted, distinct entries.

    Attributes:
        adjacency: float32, `[source, target]`, without loops. Values are edge weights (1 if
            none). Symmetric unless `directed`.
        directed: whether the direction of an edge carries meaning, as a citation's does.
        features: float32, nodes × features, sparse where few are non-zero; None if there are none.
        labels: float32 0/1, nodes × labels. A single-label graph has at most one a row.
        labelled: bool for each node. Only labelled nodes enter a split.
        node_ids: the original id of each node; None means its index.
        published_splits: taken in turn by seed.
        cleaning: what reading counted, such as `{"duplicate edges dropped": 3}`.
        fetch_splits: gets published splits that are downloaded only when asked for. Their
            files are pinned by hash, so the fingerprint need not cover them.
        reading: which of a user's files and columns was taken for what.
        graph_of: in a dataset of several graphs, the number of each node's graph.
        gaps: the places in `features` that were empty, and hold their column's mean.
        unread: the user's files and columns that were not read.
    """

    name: str
    adjacency: sp.csr_array
    directed: bool
    features: Matrix | None
    labels: sp.csr_array
    labelled: np.ndarray
    task: Task
    label_names: Sequence[str]
    node_ids: Sequence[str] | None = None
    published_splits: Sequence[Split] = ()
    default_split: SplitRule = USUAL_SPLITS["random"]
    cleaning: dict[str, int] = field(default_factory=dict)
    fetch_splits: Callable[[], Sequence[Split]] | None = None
    feature_names: Sequence[str] | None = None
    reading: Sequence[str] = ()
    graph_of: np.ndarray | None = None
    gaps: sp.csr_array | None = None
    unread: Sequence[str] = ()

    def __post_init__(self) -> None:
        # In the rule, the drawing of validation nodes reaches keys, records and captions.
        lacks_val = self.published_splits and not any(len(s.val) for s in self.published_splits)
        if lacks_val and self.default_split == USUAL_SPLITS["published"]:
            object.__setattr__(self, "default_split", TRAIN_TEST_SPLIT)

    @property
    def num_nodes(self) -> int:
        return self.labels.shape[0]

    @property
    def num_labels(self) -> int:
        return self.labels.shape[1]

    @property
    def num_graphs(self) -> int:
        return 1 if self.graph_of is None else int(self.graph_of.max()) + 1

    @cached_property
    def weighted(self) -> bool:
        """Whether reading the weights has made any difference."""
        return bool(self.cleaning.get(WEIGHTLESS) or (self.adjacency.data != 1).any())

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything in the data that can change a score."""
        splits = (split.digest for split in self.published_splits)
        graphs = () if self.graph_of is None else (self.graph_of,)
        content = self.adjacency, self.features, self.labels, self.labelled, self.task
        return digest(*content, *splits, *graphs)
