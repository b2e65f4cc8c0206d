"""Logistic regression on vectors learnt from random walks."""

import numpy as np
import scipy.sparse as sp
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from bench.datamodules.inputs import GraphInputs
from bench.models.baselines.embedding_cache import cached_embedding
from bench.models.baselines.solved import SolvedClassifier
from bench.models.settings import DeepWalkSettings

UNSEEN = -30.0  # the logit of a class without a training node


class DeepWalk(SolvedClassifier):
    """Perozzi, Al-Rfou and Skiena, "DeepWalk: Online Learning of Social Representations", 2014.

    Each seed has its own walks and embedding, which see the edges only. The regression is
    multinomial on single-label data, and one for each label on multi-label data.
    """

    Settings = DeepWalkSettings
    settings: DeepWalkSettings

    def solve(
        self, inputs: GraphInputs, nodes: np.ndarray, y: sp.csr_array, seed: int
    ) -> np.ndarray:
        x = cached_embedding(inputs.adjacency, self.settings, seed, inputs.data_dir).astype(
            np.float64
        )
        known, targets, counts = x[nodes], y.toarray(), y.sum(axis=0)
        regression = LogisticRegression(C=self.settings.inverse_penalty, max_iter=1000)
        logits = np.tile(self.logits_of(self.frequencies(y)), (len(x), 1))
        if self.task.multilabel:
            for label in np.flatnonzero((counts > 0) & (counts < len(nodes))):
                logits[:, label] = regression.fit(known, targets[:, label]).decision_function(x)
        elif np.count_nonzero(counts) > 1:
            scores = regression.fit(known, targets.argmax(1)).decision_function(x)
            if scores.ndim == 1:  # two classes
                scores = np.column_stack([np.zeros(len(x)), scores])
            logits[:] = UNSEEN
            logits[:, regression.classes_] = log_softmax(scores, axis=1)
        return logits
