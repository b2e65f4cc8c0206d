"""An ordinary torch module, called as `(x, edge_index)`, as a classifier."""

import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch, Sample
from bench.datamodules.inputs import GraphInputs
from bench.datamodules.pyg import edge_tensors, feature_tensor
from bench.errors import BenchError
from bench.models.base import NodeClassifier, Output, Term
from bench.models.packed.neighbours import neighbourhood, rows_for
from bench.models.packed.random import aside
from bench.models.plain.contract import OPTIONAL, Contract, optional_arguments, unpack
from bench.models.plain.factories import size_arguments
from bench.models.plain.hops import Logits, NotLocal, find_hops, magnify_weights
from bench.models.plain.shortcuts.calls import deferred_features, rows_of_results
from bench.models.plain.shortcuts.deferred import real
from bench.plugins import describe_error

if TYPE_CHECKING:
    from bench.datamodules.datamodule import GraphDataModule

ONE_SIZE = "it runs only on a graph of one size, as if it had a vector for each node"


class ModuleGraph(NamedTuple):
    x: Tensor
    edge_index: Tensor
    edge_weight: Tensor
    scored: Tensor
    nodes: np.ndarray | None = None  # those that the rows stand for, if not all


class ModuleClassifier(NodeClassifier):
    """Trains what `factory` makes, one seed at a time, on the whole graph or a batch's part of it.

    The module returns logits, nodes × labels, or a pair of logits and hidden vectors. It is also
    given those of `OPTIONAL` that its `forward` names, and may have `extra_losses` of its own.
    """

    factory: ClassVar[Callable[..., Any]]
    factory_settings: ClassVar[tuple[str, ...]] = ()
    needs_hidden: ClassVar[bool] = False
    label: ClassVar[str] = "The model"
    graph_nodes: ClassVar[int] = 0
    shortcuts = False  # for those who have seen them agree with the plain path

    @classmethod
    def for_data(cls, data: "GraphDataModule", **settings: Any) -> Self:
        sized: Any = type(cls.__name__, (cls,), {"graph_nodes": data.graph.num_nodes})
        model: Any = super(ModuleClassifier, sized).for_data(data, **settings)
        return model

    def build(self) -> None:
        if len(self.seeds) != 1:
            raise BenchError(f"{self.label} trains one seed at a time.")
        multilabel = self.task.multilabel
        self.contract = Contract(self.label, self.out_channels, multilabel, self.needs_hidden)
        # On copies, since layers may cache the graph that they first see.
        traits = self.contract.try_out(self.make, self.graph_nodes, self.in_channels)
        self.takes_any_graph = traits.takes_any_graph
        self.returns_hidden = traits.hidden_channels is not None
        self.hidden_channels = traits.hidden_channels or 0
        torch.default_generator.manual_seed(self.seeds[0])
        self.module = self.make()
        self.named = optional_arguments(self.module)
        self.has_losses = callable(getattr(self.module, "extra_losses", None))
        self.reads_labels = self.has_losses or bool({"y_train", "train_mask"} & set(self.named))
        self._all_logits: Tensor | None = None
        self._hops: int | None = None
        self._last_graph: Callable[[], Any] = lambda: None

    def make(self) -> nn.Module:
        factory, fields = type(self).factory, self.Settings.model_fields
        values = ((name, getattr(self.settings, name)) for name in self.factory_settings)
        changed = {name: value for name, value in values if value != fields[name].default}
        sizes = size_arguments(factory, self.in_channels, self.out_channels)
        try:
            module = factory(*sizes.args, **sizes.kwargs, **changed)
        except Exception as error:
            raise BenchError(f"{self.label} could not be built: {describe_error(error)}.") from None
        if not isinstance(module, nn.Module):
            raise BenchError(
                f"{self.label} must return a torch.nn.Module, not {type(module).__name__}."
            )
        if not list(module.parameters()):
            raise BenchError(f"{self.label} has no parameters to train. Give it at least one.")
        return module.cpu()

    def call(
        self, module: nn.Module, graph: ModuleGraph, labels: Sequence[Tensor]
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """The scored nodes' logits and hidden vectors, and all logits for `extra_losses`."""
        given = dict(zip(OPTIONAL, (graph.edge_weight, *labels), strict=False))
        # Labels are copied, since a module that masks them itself may do so in place.
        named = {n: given[n] if n == "edge_weight" else given[n].clone() for n in self.named}
        every_logit = None

        def forward() -> list[Tensor]:
            nonlocal every_logit
            logits, hidden = unpack(module(graph.x, graph.edge_index, **named))
            if module.training and self.has_losses:
                logits = every_logit = real(logits)
            return [logits, hidden] if self.returns_hidden else [logits]

        logits, *hidden = rows_of_results(forward, graph.x, graph.scored)
        return logits, hidden[0] if hidden else None, every_logit

    def hops(self, inputs: GraphInputs) -> int:
        """How far along the edges a batch must reach. Raises `NotLocal` if no distance will do."""
        if self._hops is None:
            if not self.takes_any_graph:
                raise NotLocal(ONE_SIZE)
            with aside(0), torch.inference_mode(False):
                self._hops = find_hops(self._for_trying(), inputs)
        return self._hops

    @torch.no_grad()
    def looks_further(self, batch: NodeBatch) -> bool:
        """Whether one more hop moves some of these nodes' logits, now that it is trained."""
        hops, found = self.hops(batch.inputs), []
        for tried in (hops + 1, hops):
            self._hops = tried
            with aside(0):
                found.append(self(batch.part(Sample(np.arange(min(len(batch), 4))))).logits)
        return bool((found[0] - found[1]).abs().max() > 1e-3 * found[0].abs().max())

    def _for_trying(self) -> Logits:
        """A fresh copy of the module, to call on made-up graphs."""
        module = self.make().eval()
        magnify_weights(module)

        @torch.no_grad()
        def logits(x: Tensor, adjacency: sp.csr_array, nodes: Tensor) -> Tensor:
            torch.default_generator.manual_seed(0)
            forget_graph(module)
            y = F.one_hot(nodes % self.out_channels, self.out_channels) * (nodes % 2.0)[:, None]
            graph = ModuleGraph(x, *edge_tensors(adjacency), torch.arange(len(x)))
            return self.call(module, graph, (y, y.any(1)))[0]

        return logits

    def _graph(self, batch: NodeBatch) -> ModuleGraph:
        inputs, device = batch.inputs, batch.device
        if not batch.is_everything:
            rows_of = rows_for(batch, inputs.adjacency, unbiased=False)
            nodes, edges = neighbourhood(rows_of, batch.nodes[0], self.hops(inputs))
            edge_index, edge_weight = (own.to(device) for own in edge_tensors(edges))
            x, scored = feature_tensor(inputs, nodes), torch.arange(len(batch), device=device)
            return ModuleGraph(x.to(device), edge_index, edge_weight, scored, nodes)
        features = (
            deferred_features(inputs.features, device)
            if self.shortcuts
            else feature_tensor(inputs).to(device)
        )
        edge_index, edge_weight = (own.to(device) for own in edge_tensors(inputs.adjacency))
        return ModuleGraph(features, edge_index, edge_weight, batch.index[0])

    def forward(self, batch: NodeBatch) -> Output:
        graph = batch.derived(("PyG", self.shortcuts), lambda: self._graph(batch))
        if self._last_graph() is not (source := batch.inputs if batch.is_everything else batch):
            self._last_graph = weakref.ref(source)
            forget_graph(self.module)
        labels = _training_labels(batch, graph.nodes) if set(self.named) - {"edge_weight"} else ()
        self._nodes = graph.nodes
        logits, hidden, self._all_logits = self.call(self.module, graph, labels)
        return Output(logits.unsqueeze(0), None if hidden is None else hidden.unsqueeze(0))

    def extra_losses(self, output: Output, batch: NodeBatch) -> dict[str, Term]:
        logits, self._all_logits = self._all_logits, None
        if logits is None:
            return {}
        module: Any = self.module
        labels = (own.clone() for own in _training_labels(batch, self._nodes))
        terms = module.extra_losses(logits, *labels)
        self.contract.check_terms(terms)
        return {
            name: Term(torch.as_tensor(value, dtype=torch.float32, device=self.device).view(1))
            for name, value in terms.items()
        }

    def configure_optimizers(self) -> torch.optim.Optimizer:
        if self.recipe.optimizer == "sgd":
            return super().configure_optimizers()
        kind = torch.optim.AdamW if self.recipe.optimizer == "adamw" else torch.optim.Adam
        return kind(self.parameter_groups(), lr=self.recipe.lr, fused=True)


def _training_labels(batch: NodeBatch, nodes: np.ndarray | None) -> tuple[Tensor, Tensor]:
    """`y_train` and `train_mask` of these nodes, or of all."""
    if nodes is None:
        return batch.y_train[0], batch.train_mask[0]
    _, rows, places = np.intersect1d(nodes, batch.train_nodes[0], True, return_indices=True)
    known = batch.train_labels[0][places].toarray()
    y, mask = np.zeros((len(nodes), known.shape[1]), np.float32), np.zeros(len(nodes), bool)
    y[rows], mask[rows] = known, True
    return batch.tensor(y), batch.tensor(mask)


def forget_graph(module: nn.Module) -> None:
    """PyG's layers with `cached=True` would go on using the graph that they first saw."""
    for layer in module.modules():
        if getattr(layer, "cached", False) is True:
            for name in [name for name in vars(layer) if name.startswith("_cached")]:
                setattr(layer, name, None)
