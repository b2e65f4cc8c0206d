"""Models that are fitted in one step, without gradients."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from bench.datamodules.batch import NodeBatch
from bench.datamodules.inputs import GraphInputs
from bench.models.base import NodeClassifier, Output


class SolvedClassifier(NodeClassifier):
    """Works out every node's logits at the first training step. Later steps change nothing."""

    table: Tensor  # seeds × nodes × labels, or one row for all nodes

    def build(self) -> None:
        self.register_buffer("table", torch.zeros(len(self.seeds), 1, self.out_channels))
        self.register_load_state_dict_pre_hook(_make_room)
        self._solved = False

    def solve(
        self, inputs: GraphInputs, nodes: np.ndarray, y: sp.csr_array, seed: int
    ) -> np.ndarray:
        """Logits, nodes × labels, from one seed's training nodes and their labels."""
        raise NotImplementedError

    def frequencies(self, y: sp.csr_array) -> np.ndarray:
        """Each label's share of these nodes. Half a node is added to every count, so none is 0."""
        outcomes = 2 if self.task.multilabel else self.out_channels
        return (y.sum(axis=0) + 0.5) / (y.shape[0] + outcomes / 2)

    def logits_of(self, probabilities: np.ndarray) -> np.ndarray:
        logs = np.log(probabilities)
        return logs - np.log1p(-probabilities) if self.task.multilabel else logs

    def _shift(self, y: sp.csr_array) -> np.ndarray | float:
        """Weighting the positives by w moves the best logit by log w."""
        weight = self.recipe.pos_weight if self.task.multilabel else 1.0
        if isinstance(weight, str):
            counts = y.sum(axis=0)
            return np.log(np.maximum(y.shape[0] - counts, 1) / np.maximum(counts, 1))
        return np.log(weight)

    def on_train_start(self) -> None:
        self._solved = False

    def training_step(self, batch: NodeBatch, batch_idx: int = 0) -> dict[str, Any]:
        if not self._solved:
            tables = [
                self.solve(batch.inputs, nodes, y, seed) + self._shift(y)
                for nodes, y, seed in zip(batch.nodes, batch.labels, self.seeds, strict=False)
            ]
            self.table = batch.tensor(np.stack(tables, dtype=np.float32))
            self._solved = True
        return super().training_step(batch, batch_idx)

    def forward(self, batch: NodeBatch) -> Output:
        if self.table.shape[1] == 1:
            return Output(self.table.repeat(1, len(batch), 1))
        return Output(self.table.take_along_dim(batch.index.unsqueeze(2), dim=1))

    def backward(self, *_: Any, **__: Any) -> None:
        """Nothing here has a gradient."""

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD([{"params": []}])  # a Trainer counts its steps by the optimiser's


def _make_room(model: SolvedClassifier, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """A fresh model does not know how many nodes a stored table has."""
    if (stored := state.get(f"{prefix}table")) is not None:
        model.table = model.table.new_zeros(len(model.seeds), stored.shape[1], model.out_channels)
