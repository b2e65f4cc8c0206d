"""Models that are fitted in one step, without gradients."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from bench.datamodules.batch import NodeBatch
from bench.datamodules.inputs import GraphInputs
from bench.errors import BenchError
from bench.models.base import NodeClassifier, Output


class SolvedClassifier(NodeClassifier):
    """Works out every node's logits before training, whose steps change nothing."""

    table: Tensor  # seeds × nodes × labels, or one row for all nodes, or none if it is not kept

    def build(self) -> None:
        self.register_buffer("table", torch.zeros(len(self.seeds), 1, self.out_channels))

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
        """Weighting a label's positives by w moves its best logit by log w."""
        counts = y.sum(axis=0)
        if self.recipe.class_weight == "balanced":  # a class without training nodes stays last
            return np.where(counts > 0, np.log(y.shape[0] / np.maximum(counts, 1)), 0)
        if isinstance(self.recipe.pos_weight, str):
            return np.log(np.maximum(y.shape[0] - counts, 1) / np.maximum(counts, 1))
        return np.log(self.recipe.pos_weight)

    def before_training(self, batch: NodeBatch) -> None:
        tables = [
            self.solve(batch.inputs, nodes, y, seed) + self._shift(y)
            for nodes, y, seed in zip(
                batch.train_nodes, batch.train_labels, self.seeds, strict=True
            )
        ]
        self.table = batch.tensor(np.stack(tables, dtype=np.float32))

    def table_elsewhere(self, batch: NodeBatch) -> Tensor:
        """The `table` of a graph that the model was not fitted on."""
        raise BenchError(
            f"{type(self).__name__} keeps a row of logits for each node that it was trained with, "
            "and cannot score another graph. Train it again on this one."
        )

    def forward(self, batch: NodeBatch) -> Output:
        table, inputs = self.table, batch.inputs
        if table.shape[1] == 1:
            return Output(table.repeat(1, len(batch), 1))
        if inputs.known is not None or not table.shape[1]:
            table = self.table_elsewhere(batch)
        elif inputs.num_nodes != table.shape[1]:
            raise BenchError(
                f"{type(self).__name__} was trained on a graph of {table.shape[1]} nodes, and this "
                f"one has {inputs.num_nodes}. Train it again on this one."
            )
        return Output(table.take_along_dim(batch.index.unsqueeze(2), dim=1))

    def backward(self, *_: Any, **__: Any) -> None:
        """Nothing here has a gradient."""

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD([{"params": []}])  # a Trainer counts its steps by the optimiser's
