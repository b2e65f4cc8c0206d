"""Boosted trees on a row of figures for each node."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from bench.datamodules.batch import NodeBatch
from bench.datamodules.inputs import GraphInputs
from bench.datamodules.scaling import dense
from bench.models.baselines.solved import SolvedClassifier
from bench.models.settings import TreesSettings

KEPT_COLUMNS, COMPONENTS = 64, 32  # of features that are more than both together
HELD_OUT, FEWEST_HELD_OUT = 0.1, 30  # of the training nodes, to stop the boosting
ROUNDS_UNWATCHED = 60  # where they are too few for that
ABSENT = -10  # the logit of a class without a training node
_FIELDS = "feature_idx", "num_threshold", "left", "right", "value"


class Trees(SolvedClassifier):
    """After Bazhenov, Platonov and Prokhorenkova, "GraphLand", 2025, with scikit-learn's boosting.

    A node's row has its features and degree, their mean, maximum and minimum over its neighbours,
    its PageRank, some leading eigenvectors, and each label's share of the other training nodes
    one and two hops away. Multi-label data gets a booster for each label.
    """

    Settings = TreesSettings
    inductive = True
    settings: TreesSettings
    projection: Tensor  # of the features
    start: Tensor  # each label's logit before any tree
    trees: Tensor  # a row for each tree: its label, and its number of splits and leaves
    splits: Tensor  # a row of `_FIELDS` for each split and leaf

    def build(self) -> None:
        # The table gives the training labels away, so it is stored only if the trees need it.
        table = torch.zeros(len(self.seeds), 0, self.out_channels)
        self.register_buffer("table", table, persistent=bool(self.settings.eigenvectors))

    def solve(
        self, inputs: GraphInputs, nodes: np.ndarray, y: sp.csr_array, seed: int
    ) -> np.ndarray:
        projection = _projection(inputs)
        x, flags = node_rows(inputs, nodes, y, projection, self.settings), y.toarray().astype(int)
        start = self.logits_of(self.frequencies(y))
        logits, trees, splits = np.tile(start, (len(x), 1)), [], [np.zeros((0, len(_FIELDS)))]
        for label, target in enumerate(flags.T) if self.task.multilabel else [(0, flags.argmax(1))]:
            if not (booster := self._boosted(x[nodes], target, seed)):
                continue
            outputs = (
                [label] if self.task.multilabel else booster.classes_[len(booster.classes_) == 2 :]
            )
            if not self.task.multilabel:
                start[:], start[booster.classes_] = ABSENT, 0
                logits[:] = start
            start[outputs] = booster._baseline_prediction.ravel()
            logits[:, outputs] = booster.decision_function(x).reshape(len(x), -1)
            for round_ in booster._predictors:
                for output, tree in zip(outputs, round_, strict=True):
                    trees.append((output, len(tree.nodes)))
                    splits.append(np.column_stack([tree.nodes[name] for name in _FIELDS]))
        state = {
            "projection": projection,
            "start": start + self._shift(y),
            "splits": np.vstack(splits),
        }
        for name, array in (state | {"trees": np.array(trees, int).reshape(-1, 2)}).items():
            self.register_buffer(name, torch.tensor(array[None], device=self.device))
        return logits

    def _boosted(self, x: np.ndarray, target: np.ndarray, seed: int) -> Any:
        settings, random = self.settings, np.random.default_rng(seed)
        is_held_out = random.random(len(x)) < HELD_OUT
        is_held_out &= np.isin(target, target[~is_held_out])
        is_watched = is_held_out.sum() >= FEWEST_HELD_OUT
        if len({*target}) < 2:
            return None
        booster = HistGradientBoostingClassifier(
            learning_rate=settings.shrinkage,
            max_iter=settings.rounds if is_watched else min(settings.rounds, ROUNDS_UNWATCHED),
            max_leaf_nodes=settings.leaves,
            min_samples_leaf=int(np.clip(len(x) // 25, 2, 20)),
            l2_regularization=settings.penalty,
            max_features=settings.column_share,
            max_bins=63,
            early_stopping=bool(is_watched),
            random_state=int(random.integers(2**31)),
        )
        if not is_watched:
            return booster.fit(x, target)
        held_out = {"X_val": x[is_held_out], "y_val": target[is_held_out]}
        return booster.fit(x[~is_held_out], target[~is_held_out], **held_out)

    def table_elsewhere(self, batch: NodeBatch) -> Tensor:
        if self.settings.eigenvectors:
            return super().table_elsewhere(batch)
        projection, start, trees, splits = (
            own[0].cpu().numpy() for own in (self.projection, self.start, self.trees, self.splits)
        )

        def table() -> Tensor:
            known = batch.train_nodes[0], batch.train_labels[0]
            x = node_rows(batch.inputs, *known, projection, self.settings)
            logits, every = np.tile(start, (len(x), 1)), np.arange(len(x))
            for label, tree in zip(
                trees[:, 0], np.split(splits, trees[:, 1].cumsum()), strict=False
            ):
                (column, left, right), at = tree[:, [0, 2, 3]].astype(int).T, np.zeros(len(x), int)
                for _ in tree:  # a leaf has no left child
                    if not (is_inner := left[at] > 0).any():
                        break
                    below = np.where(x[every, column[at]] <= tree[at, 1], left[at], right[at])
                    at = np.where(is_inner, below, at)
                logits[:, label] += tree[at, 4]
            return batch.tensor(logits[None].astype(np.float32))

        return batch.derived(("trees", splits.tobytes()), table)


def _projection(inputs: GraphInputs) -> np.ndarray:
    """Trees are slow on many columns, so those of most variance and an SVD stand for them."""
    width = inputs.num_features if inputs.has_features else 0
    if width <= KEPT_COLUMNS + COMPONENTS:
        return np.eye(width, dtype=np.float32)
    x, kept = inputs.features, np.zeros((width, KEPT_COLUMNS), np.float32)
    variances = (x * x).mean(axis=0) - x.mean(axis=0) ** 2
    kept[np.argsort(-variances, kind="stable")[:KEPT_COLUMNS], range(KEPT_COLUMNS)] = 1
    return np.hstack([kept, randomized_svd(x, COMPONENTS, random_state=0)[2].T])


def node_rows(
    inputs: GraphInputs,
    nodes: np.ndarray,
    y: sp.csr_array,
    projection: np.ndarray,
    settings: TreesSettings,
) -> np.ndarray:
    """No node's row depends on its own labels."""
    a, size = inputs.adjacency, inputs.num_nodes
    mean, degree = sp.csr_array(normalize(a.astype(float), "l1")), a.sum(axis=1)[:, None]
    own = np.hstack([dense(inputs.features @ projection), degree]) if len(projection) else degree
    rank = np.ones(size)
    for _ in range(20):
        rank = 0.15 + 0.85 * (mean.T @ rank)
    columns = [own, mean @ own, rank[:, None]]
    linked = np.flatnonzero(np.diff(a.indptr))
    for extreme in np.maximum, np.minimum:
        few = own[:, -1:] if len(projection) > KEPT_COLUMNS + COMPONENTS else own
        columns.append(np.zeros_like(few))
        for place, values in enumerate(few.T) if a.nnz else ():
            columns[-1][linked, place] = extreme.reduceat(values[a.indices], a.indptr[linked])
    if settings.eigenvectors:
        count = min(settings.eigenvectors, size)
        columns.append(randomized_svd(inputs.propagation(), count, random_state=0)[0])
    known = np.zeros((size, y.shape[1] + 1))
    known[nodes] = np.column_stack([y.toarray(), np.ones(len(nodes))])
    near = mean @ known
    # Rounded, or what is left of a node's own labels would tell them.
    far = (mean @ near - (mean * mean.T).sum(axis=1)[:, None] * known).round(9)
    for sums in (near, far)[: settings.label_hops]:
        columns += [sums[:, :-1] / np.maximum(sums[:, -1:], 1e-6), sums[:, -1:] * degree]
    return np.hstack(columns, dtype=np.float32)
