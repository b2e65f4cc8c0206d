"""A classifier beside an embedding that is trained to predict each node's context."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from bench.datamodules.batch import NodeBatch
from bench.datamodules.graph import Matrix
from bench.models.base import NodeClassifier, Output, Term
from bench.models.baselines.walks import ENDED, random_walks
from bench.models.layers import Linear, Streams, gather_rows, glorot, own_features
from bench.models.settings import PlanetoidSettings

if TYPE_CHECKING:
    from bench.datamodules.datamodule import GraphDataModule

WALK_LENGTH, WINDOW = 11, 3  # nodes in a walk, and the most steps between those of a pair
WALK_EVERY = 10  # epochs between the inductive variant's further batches of walks
VALUES_AT_ONCE, LEAST_ROWS = 2**21, 20  # of the softmax over all nodes
Pairs = tuple[np.ndarray, np.ndarray]  # nodes, and a context for each


class Planetoid(NodeClassifier):
    """Yang, Cohen and Salakhutdinov, "Revisiting Semi-Supervised Learning with Graph Embeddings",
    2016, as the authors' code has it: with a softmax over all nodes, and not negative samples.

    A node's embedding e is free (transductive) or ReLU(x W + b) (inductive). Before training, SGD
    teaches it to predict training nodes of its class, and then nodes near it on random walks.
    With a = softmax(x W_a + b_a) and g = softmax(e W_g + b_g), the logits are [a, g] W + b, and
    the loss is the cross-entropy of all three.

    Departures: validation nodes choose the epoch, and not test nodes. A step takes all training
    nodes. The inductive variant's walks pass over test nodes too, unless `split.inductive` takes
    them away. Multi-label data gets sigmoids, and pairs of nodes that share a label.
    """

    Settings = PlanetoidSettings
    settings: PlanetoidSettings
    contexts: Tensor  # seeds × nodes × (dimensions + 1): the softmax's weights, then its bias
    context_bias: Tensor  # as in the authors' code, the two losses share W, and each has its own b

    def __init__(self, *arguments: Any, nodes: int = 0, **settings: Any) -> None:
        self.nodes = nodes
        super().__init__(*arguments, **settings)
        self.hparams["nodes"] = nodes

    @classmethod
    def for_data(cls, data: "GraphDataModule", **settings: Any) -> Self:
        return super().for_data(data, nodes=data.graph.num_nodes, **settings)

    def build(self) -> None:
        labels, weights = self.out_channels, Streams(self.seeds, "weights")
        width = self.hidden_channels = self.settings.dimensions
        self.is_free = self.settings.variant == "transductive"
        self.from_features = Linear(self.in_channels, labels, weights)
        if self.is_free:
            self.vectors = weights.uniform_parameter(0.01 * 3**0.5, self.nodes, width)
        else:
            self.embedding = Linear(self.in_channels, width, weights)
        self.from_embedding = Linear(width, labels, weights)
        self.join = Linear(2 * labels, labels, weights)
        self.pairs = Streams(self.seeds, "context pairs")

    def before_training(self, batch: NodeBatch) -> None:
        nodes, width = batch.inputs.num_nodes, self.hidden_channels
        start = Streams(self.seeds, "contexts").uniform_parameter(
            glorot(width, nodes), nodes, width
        )
        self.register_buffer(
            "contexts", torch.nn.functional.pad(start.data, (0, 1)).to(batch.device)
        )
        self.register_buffer("context_bias", self.contexts.new_zeros(len(self.seeds), width))
        plan = self.settings.pretraining()
        for seed, random in enumerate(self.pairs.generators):
            known = batch.train_nodes[seed], batch.train_labels[seed]
            self._learn(batch, seed, label_pairs(*known, plan.label_batches, plan.pairs, random))
            walks = walk_pairs(batch.inputs.adjacency, plan.walk_batches, plan.walks, random)
            self._learn(batch, seed, walks)

    def on_train_batch_end(self, outputs: Any, batch: NodeBatch, batch_idx: int) -> None:
        if not self.is_free and self.global_step % WALK_EVERY == 0:
            walks = self.settings.pretraining().walks
            for seed, random in enumerate(self.pairs.generators):
                self._learn(batch, seed, walk_pairs(batch.inputs.adjacency, 1, walks, random))

    def _learn(self, batch: NodeBatch, seed: int, batches: Iterable[Pairs]) -> None:
        """Steps on the context loss, for the pack's `seed`th seed. NumPy takes them on the host."""
        own = [self.vectors] if self.is_free else [self.embedding.weight, self.context_bias]
        tensors = [tensor.detach()[seed] for tensor in (self.contexts, *own)]
        arrays = [tensor.cpu().numpy() for tensor in tensors]
        learner = ContextLearner(None if self.is_free else batch.inputs.features, *arrays)
        with np.errstate(all="ignore"):  # a rate that is too high shows in the training loss
            for pairs in batches:
                learner.step(pairs, self.settings.pretraining().context_lr)
        for tensor, array in zip(tensors, arrays, strict=True):
            tensor.copy_(torch.from_numpy(array))

    def forward(self, batch: NodeBatch) -> Output:
        x = own_features(batch)
        e = gather_rows(self.vectors, batch.index) if self.is_free else self.embedding(x).relu()
        parts = {"features": self.from_features(x), "embedding": self.from_embedding(e)}
        # Seed by seed, since exponentials round by a value's place in its tensor.
        chances = [torch.stack(list(map(self.task.probabilities, own))) for own in parts.values()]
        return Output(self.join(torch.cat(chances, dim=2)), e).carrying(**parts)

    def extra_losses(self, output: Output, batch: NodeBatch) -> dict[str, Term]:
        return {name: Term(self.task.loss(own, batch)) for name, own in output.carried.items()}


class ContextLearner(NamedTuple):
    """Without `features`, `weight` holds the embeddings themselves."""

    features: Matrix | None
    contexts: np.ndarray
    weight: np.ndarray
    bias: np.ndarray | None = None

    def step(self, pairs: Pairs, rate: float) -> None:
        """One of SGD, in place, on -Σ_(i, c) log softmax([e_i, 1] contextsᵀ)_c."""
        features, contexts, weight, bias = self
        nodes, rows, counts = np.unique(pairs[0], return_inverse=True, return_counts=True)
        x = None if features is None else features[nodes]
        e = np.ones((len(nodes), contexts.shape[1]), np.float32)
        e[:, :-1] = weight[nodes] if x is None else np.maximum(x @ weight + bias, 0)
        to_e, size = np.empty_like(e), max(LEAST_ROWS, VALUES_AT_ONCE // len(contexts))
        before = contexts.copy() if len(nodes) > size else contexts
        for start in range(0, len(nodes), size):
            part = slice(start, start + size)
            slopes = e[part] @ before.T
            slopes -= slopes.max(1, keepdims=True)
            np.exp(slopes, out=slopes)
            slopes *= (rate * counts[part] / slopes.sum(1)).astype(np.float32)[:, None]
            inside = rows // size == start // size
            np.subtract.at(slopes, (rows[inside] - start, pairs[1][inside]), np.float32(rate))
            to_e[part] = slopes @ before
            contexts -= slopes.T @ e[part]
        if x is None or bias is None:
            weight[nodes] -= to_e[:, :-1]
        else:
            to_sums = (to_e * (e > 0))[:, :-1]
            weight -= x.T @ to_sums
            bias -= to_sums.sum(0)


def label_pairs(
    nodes: np.ndarray, y: sp.csr_array, batches: int, size: int, random: np.random.Generator
) -> Iterator[Pairs]:
    """Batches of a training node, and any that has one of its labels."""

    def one_of_each(matrix: sp.csr_array, rows: np.ndarray) -> np.ndarray:
        return matrix.indices[random.integers(matrix.indptr[rows], matrix.indptr[rows + 1])]

    labelled, members = np.flatnonzero(np.diff(y.indptr)), y.T.tocsr()
    for _ in range(batches if len(labelled) else 0):
        first = random.choice(labelled, size)
        yield nodes[first], nodes[one_of_each(members, one_of_each(y, first))]


def walk_pairs(
    adjacency: sp.csr_array, batches: int, walks: int, random: np.random.Generator
) -> Iterator[Pairs]:
    """Batches of the pairs within a window of this many walks. A node is its own context too."""
    places = np.arange(WALK_LENGTH)
    first, second = np.nonzero(abs(places[:, None] - places) <= WINDOW)
    if not len(starts := np.flatnonzero(np.diff(adjacency.indptr))):
        return
    for own in np.resize(random.permutation(starts), (batches, walks)):
        paths = random_walks(adjacency, own, WALK_LENGTH, random)
        exists = (paths[:, first] != ENDED) & (paths[:, second] != ENDED)
        yield paths[:, first][exists], paths[:, second][exists]
