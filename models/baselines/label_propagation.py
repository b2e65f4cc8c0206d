"""Training labels spread along the edges."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from bench.datamodules.batch import CPU, NodeBatch
from bench.datamodules.inputs import GraphInputs
from bench.models.baselines.solved import SolvedClassifier
from bench.models.packed.sparse import SparseOperator
from bench.models.settings import LabelPropagationSettings

PRIOR_SHARE = 1e-3  # keeps logits finite, and breaks ties by frequency


class LabelPropagation(SolvedClassifier):
    """Zhou et al., "Learning with Local and Global Consistency", 2004, with GCN's P.

    F_k = (1 - α) P F_{k-1} + α Y from F_0 = Y, which is zero outside the training nodes. Divided
    by the same spread of a column of ones, F is a weighted mean of training labels. A node that
    none of them reaches gets the label frequencies. On another graph the labels spread again,
    from the training nodes that it has.
    """

    Settings = LabelPropagationSettings
    inductive = True
    settings: LabelPropagationSettings
    prior: Tensor  # seeds × labels, as is `shift`: another graph may lack the nodes they came from
    shift: Tensor

    def before_training(self, batch: NodeBatch) -> None:
        super().before_training(batch)
        for name, of in ("prior", self.frequencies), ("shift", self._shift):
            rows = [np.broadcast_to(of(y), self.out_channels) for y in batch.train_labels]
            self.register_buffer(name, batch.tensor(np.stack(rows, dtype=np.float32)))

    def solve(
        self, inputs: GraphInputs, nodes: np.ndarray, y: sp.csr_array, seed: int
    ) -> np.ndarray:
        return self._logits(inputs, nodes, y, self.frequencies(y))

    def table_elsewhere(self, batch: NodeBatch) -> Tensor:
        priors = self.prior.cpu().numpy()

        def table() -> Tensor:
            seeds = zip(batch.train_nodes, batch.train_labels, priors, strict=True)
            tables = [self._logits(batch.inputs, *own) for own in seeds]
            return batch.tensor(np.stack(tables, dtype=np.float32))

        key = "label propagation", self.settings.model_dump_json(), priors.tobytes()
        return batch.derived(key, table) + self.shift.unsqueeze(1)

    def _logits(
        self, inputs: GraphInputs, nodes: np.ndarray, y: sp.csr_array, prior: np.ndarray
    ) -> np.ndarray:
        alpha, index = self.settings.alpha, torch.tensor(nodes)
        known = torch.from_numpy(np.column_stack([y.toarray(), np.ones(len(nodes), np.float32)]))
        spread = torch.zeros(1, inputs.num_nodes, known.shape[1]).index_copy_(1, index, known[None])
        operator, restart = SparseOperator([(1 - alpha) * inputs.propagation()], CPU), alpha * known
        for _ in range(self.settings.steps):
            spread = operator @ spread
            spread[0, index] += restart
        sums, mass = np.split(spread[0].double().numpy(), [-1], axis=1)
        means = np.divide(sums, mass, out=np.tile(prior, (len(mass), 1)), where=mass > 0)
        return self.logits_of((1 - PRIOR_SHARE) * means.clip(max=1) + PRIOR_SHARE * prior)
