"""The one batch of a phase: its nodes for each seed, and their labels only."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from bench.datamodules.inputs import GraphInputs

Derived = TypeVar("Derived")
CPU = torch.device("cpu")


class NodeBatch:
    """Nodes to score, the same number for every seed of a pack.

    Attributes:
        inputs: the whole graph's features and edges.
        nodes: for each seed, the node indices.
        labels: for each seed, a 0/1 matrix of those nodes × labels. Empty when predicting.
        typical_nodes: this phase's nodes for seed 0. Choices between equivalent computations
            are made on these, so that a seed rounds alike in whichever pack it runs.
    """

    def __init__(
        self,
        inputs: GraphInputs,
        nodes: Sequence[np.ndarray],
        labels: Sequence[sp.csr_array],
        typical_nodes: np.ndarray,
        device: torch.device = CPU,
    ) -> None:
        self.inputs = inputs
        self.nodes = nodes
        self.labels = labels
        self.typical_nodes = typical_nodes
        self.device = device
        self._derived: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.nodes[0])

    def derived(self, key: Hashable, build: Callable[[], Derived]) -> Derived:
        """The result of `build`, computed once for this batch and device."""
        if key not in self._derived:
            with torch.inference_mode(False):
                self._derived[key] = build()
        return self._derived[key]

    def to(self, device: torch.device | str, **_: Any) -> "NodeBatch":
        """This batch on a device. Lightning calls it at every step, so the copy is kept."""
        target = torch.device(device)
        if target == self.device:
            return self
        parts = self.inputs, self.nodes, self.labels, self.typical_nodes
        return self.derived(target, lambda: NodeBatch(*parts, target))

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    @property
    def index(self) -> Tensor:
        """int64, seeds × nodes."""
        return self.derived("index", lambda: self.tensor(np.stack(self.nodes)))

    @property
    def y(self) -> Tensor:
        """bool, seeds × nodes × labels."""
        return self.derived(
            "y", lambda: self.tensor(np.stack([y.astype(bool).toarray() for y in self.labels]))
        )
