"""A batch: its nodes for each seed, the training labels, and the answers."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from bench.datamodules.inputs import GraphInputs
from bench.errors import BenchError

Derived = TypeVar("Derived")
CPU = torch.device("cpu")


class AnswersHidden(BenchError):
    """A model asked for the labels that it is to predict."""


class Labelled(NamedTuple):
    """Some nodes with their labels, as a `NodeBatch` takes them."""

    nodes: Sequence[np.ndarray]
    labels: Sequence[sp.csr_array]
    typical_nodes: np.ndarray


class Sample(NamedTuple):
    """What makes a batch a part of its phase's nodes.

    Attributes:
        places: of its nodes among those.
        fanout: how many neighbours a node hears from in a layer; None means all.
        entropy: the seed of that draw.
        weight: of this rank's loss in the mean over all ranks.
    """

    places: np.ndarray
    fanout: int | None = None
    entropy: tuple[int, ...] = ()
    weight: float = 1.0
    is_everything: bool = False


class NodeBatch:
    """Nodes to score, the same number for every seed of a pack.

    A step gets the batch with its answers, `y` and `labels`. `forward` gets it without them,
    unless they are the training labels, which every batch has as `y_train`.

    Attributes:
        inputs: the features and edges of the graph that exists in this phase.
        nodes: for each seed, the node indices.
        typical_nodes: this phase's nodes for seed 0. Choices between equivalent computations
            are made on these, so that a seed rounds alike in whichever pack it runs.
        masked: under label masking, seeds × the places in `nodes` whose labels this step hides.
        origin: the training batch, where that is of another graph.
        sample: set on a mini-batch or a chunk.
        chunk: if set, a model scores this many of the nodes at a time.
    """

    def __init__(
        self,
        inputs: GraphInputs,
        nodes: Sequence[np.ndarray],
        labels: Sequence[sp.csr_array] | None,
        typical_nodes: np.ndarray,
        device: torch.device = CPU,
        training: Labelled | None = None,
        origin: "NodeBatch | None" = None,
    ) -> None:
        self.inputs = inputs
        self.origin = origin
        self.nodes = nodes
        self.typical_nodes = typical_nodes
        self.device = device
        self.masked: np.ndarray | None = None
        self.sample: Sample | None = None
        self.chunk: int | None = None
        self._whole: NodeBatch | None = None
        self._labels = labels
        self._training = training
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
        return self.derived(target, lambda: self._with(self._labels, self._training, target))

    def _with(
        self, labels: Sequence[sp.csr_array] | None, training: Labelled | None, device: torch.device
    ) -> "NodeBatch":
        own = self.inputs, self.nodes, labels, self.typical_nodes
        other = NodeBatch(*own, device, training, self.origin)
        other.sample, other.chunk = self.sample, self.chunk
        other._whole = self._whole if training is self._training else None
        return other

    def in_chunks(self, size: int | None) -> "NodeBatch":
        """This batch, to be scored `size` nodes at a time, with all their neighbours."""
        other = self._with(self._labels, self._training, self.device)
        other.chunk = size
        return other

    def part(self, sample: Sample) -> "NodeBatch":
        """A mini-batch, or a chunk, of these nodes."""
        nodes = [own[sample.places] for own in self.nodes]
        labels = self._labels and [own[sample.places] for own in self._labels]
        part = NodeBatch(
            self.inputs, nodes, labels, nodes[0], self.device, self._training, self.origin
        )
        part.sample, part._whole = sample, self
        return part

    def other_nodes(self, nodes: np.ndarray | None = None) -> "NodeBatch":
        """A batch without answers, of all nodes of this graph, or of some sampled as these are."""
        every = np.arange(self.inputs.num_nodes)
        own = self.inputs, [every] * len(self.nodes), None, every, self.device
        other = NodeBatch(*own, self._training, self.origin)
        other._derived = self.whole.derived("every node", dict)
        if nodes is None:
            return other
        sample = (self.sample or Sample(nodes))._replace(places=nodes, is_everything=False)
        return other.part(sample)

    @property
    def whole(self) -> "NodeBatch":
        """The batch that this one is a part of, or else itself."""
        return self if self._whole is None else self._whole.to(self.device)

    @property
    def is_training(self) -> bool:
        whole = self if self._whole is None or self._labels is None else self._whole
        return whole._training is not None and whole._labels is whole._training.labels

    @property
    def is_everything(self) -> bool:
        """Whether it has all the nodes of its phase, each with all its neighbours."""
        return self.sample is None or self.sample.is_everything

    def for_training(self) -> "NodeBatch":
        """The batch of the training nodes, with none of them masked."""
        source = self if self.origin is None else self.origin
        return NodeBatch(source.inputs, *source._known, self.device, source._known)

    def masking(self, places: np.ndarray) -> "NodeBatch":
        """This training batch for one step, which hides the labels at these places."""
        step = self._with(self._labels, self._training, self.device)
        step.masked, step._derived = places, self._derived
        return step

    def without_answers(self) -> "NodeBatch":
        """What a model may see. It holds no reference to this batch."""
        if self._labels is None or (self.is_training and self.masked is None):
            return self
        blind = self.derived("blind", lambda: self._with(None, self._training, self.device))
        if self.masked is None:
            return blind
        hidden = self.masked if self.sample is None else self.sample.places[self.masked]
        shown = [np.delete(np.arange(len(self.train_nodes[0])), places) for places in hidden]
        nodes, labels = (
            [own[rows] for own, rows in zip(part, shown, strict=True)] for part in self._known[:2]
        )
        step = self._with(None, Labelled(nodes, labels, self.typical_nodes), self.device)
        step._derived = blind._derived
        return step

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    @property
    def index(self) -> Tensor:
        """int64, seeds × nodes."""
        return self.derived("index", lambda: self.tensor(np.stack(self.nodes)))

    @property
    def labels(self) -> Sequence[sp.csr_array]:
        """For each seed, a 0/1 matrix of the batch's nodes × labels. Empty when predicting."""
        if self._labels is None:
            raise AnswersHidden(
                "batch.y and batch.labels are the answers for the nodes being scored, so forward "
                "cannot read them here. For the training labels, use batch.y_train and "
                "batch.train_mask, which are there in every phase."
            )
        return self._labels

    @property
    def y(self) -> Tensor:
        """bool, seeds × nodes × labels."""
        return self.derived(
            "y", lambda: self.tensor(np.stack([y.astype(bool).toarray() for y in self.labels]))
        )

    @property
    def label_counts(self) -> np.ndarray:
        """seeds × labels: how many nodes have each label, in the whole of this phase."""
        whole = self.whole
        return whole.derived("counts", lambda: np.stack([y.sum(axis=0) for y in whole.labels]))

    @property
    def _known(self) -> Labelled:
        if self._training is None:
            raise BenchError(
                "This model reads training labels, and the graph has no split that gives any. "
                "Label more nodes, or change the data module's `split`."
            )
        return self._training

    @property
    def train_nodes(self) -> Sequence[np.ndarray]:
        """For each seed, the indices of the training nodes."""
        return self._known.nodes

    @property
    def train_labels(self) -> Sequence[sp.csr_array]:
        """For each seed, a 0/1 matrix of those nodes × labels."""
        return self._known.labels

    @cached_property
    @torch.inference_mode(False)
    def train_mask(self) -> Tensor:
        """bool, seeds × all nodes of the graph."""
        if self._whole is not None:
            return self.whole.train_mask
        mask = np.zeros((len(self.nodes), self.inputs.num_nodes), bool)
        for row, nodes in zip(mask, self.train_nodes, strict=True):
            row[nodes] = True
        return self.tensor(mask)

    @cached_property
    @torch.inference_mode(False)
    def y_train(self) -> Tensor:
        """float32, seeds × all nodes of the graph × labels; zero outside the training nodes."""
        if self._whole is not None:
            return self.whole.y_train
        shape = len(self.nodes), self.inputs.num_nodes, self.train_labels[0].shape[1]
        y = np.zeros(shape, np.float32)
        for table, nodes, labels in zip(y, self.train_nodes, self.train_labels, strict=True):
            table[nodes] = labels.toarray()
        return self.tensor(y)
