"""A step after any model's training: its errors, and then the labels, spread along the edges."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from bench.datamodules.batch import NodeBatch
from bench.datamodules.inputs import GraphInputs
from bench.models.base import NodeClassifier
from bench.models.baselines.polynomial import normalized_adjacency
from bench.models.layers import SparseOperator
from bench.models.settings import CorrectAndSmoothSettings

LARGEST_FACTOR = 1000
LEAST = 1e-6  # keeps the logit of a score of 0 or 1 finite


class CorrectAndSmooth(NodeClassifier):
    """Huang, He, Singh, Lim and Benson, "Combining Label Propagation and Simple Models
    Out-performs Graph Neural Networks", 2021, in the variant that scales the errors by itself.

    With the model's probabilities Z, and E = Y - Z on the training nodes and 0 elsewhere:
    R = spread(E), Z'_i = Z_i + σ R_i / ‖R_i‖₁ with σ the training nodes' mean ‖E_i‖₁, and the
    scores are spread(Z' with the training nodes' rows set to Y).

    Departures: validation labels are never spread, and the model gets no spectral or diffusion
    inputs. The paper has no multi-label form: here Z holds sigmoids, and the threshold is chosen
    on the final scores.
    """

    settings: CorrectAndSmoothSettings

    def refined_logits(self, logits: Tensor, batch: NodeBatch) -> Tensor:
        seeds = zip(logits, batch.y_train, batch.train_mask.unsqueeze(2), strict=True)
        return torch.stack([self._correct_and_smooth(*own, batch) for own in seeds])

    def _correct_and_smooth(
        self, logits: Tensor, y: Tensor, is_known: Tensor, batch: NodeBatch
    ) -> Tensor:
        settings, z = self.settings, self.task.probabilities(logits)

        def spread(start: Tensor, alpha: float, kind: str, lowest: float) -> Tensor:
            operator = batch.derived(
                (CorrectAndSmooth, kind),
                lambda: SparseOperator([_matrix(batch.inputs, kind)], batch.device),
            )
            h, restart = start[None], (1 - alpha) * start
            for _ in range(settings.spread_steps if alpha else 1):
                h = (operator @ h).mul_(alpha).add_(restart).clamp_(lowest, 1)
            return h[0]

        errors = (y - z) * is_known
        residuals = spread(errors, settings.correction_alpha, settings.correction_matrix, -1)
        usual = errors.abs().sum() / is_known.sum().clamp(min=1)
        factors = usual / residuals.abs().sum(1, keepdim=True)
        corrected = z + factors.where(factors <= LARGEST_FACTOR, 1) * residuals
        known = y.where(is_known, corrected)
        scores = spread(known, settings.smoothing_alpha, settings.smoothing_matrix, 0)
        return scores.logit(LEAST) if self.task.multilabel else scores.clamp(min=LEAST).log()


def _matrix(inputs: GraphInputs, kind: str) -> sp.csr_array:
    if kind != "column":
        is_symmetric = kind == "symmetric" or (kind == "auto" and not inputs.directed)
        return normalized_adjacency(inputs, is_symmetric)
    sent = inputs.adjacency.sum(axis=0)
    return sp.csr_array(inputs.adjacency @ sp.diags_array(1 / np.where(sent > 0, sent, 1)))
