"""An ordinary torch module as a classifier."""

import inspect
import weakref
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from bench.datamodules.batch import NodeBatch, Sample
from bench.datamodules.pyg import edge_tensors, feature_tensor
from bench.errors import BenchError
from bench.models.base import NodeClassifier, Output, Term
from bench.models.packed.neighbours import neighbourhood, rows_for
from bench.models.packed.random import aside
from bench.models.plain.factories import size_arguments
from bench.models.plain.hops import find_hops, magnify_weights
from bench.models.plain.optimizer import Schedule, own_optimizer
from bench.models.plain.shortcuts.calls import deferred_features, rows_of_results
from bench.models.plain.shortcuts.deferred import real
from bench.models.spec import Traits
from bench.plugins import describe_error

if TYPE_CHECKING:
    from bench.datamodules.datamodule import GraphDataModule

OPTIONAL = ("edge_weight", "y_train", "train_mask", "epoch")


class ModuleGraph(NamedTuple):
    x: Tensor
    edge_index: Tensor
    edge_weight: Tensor
    scored: Tensor
    nodes: np.ndarray | None = None  # those that the rows stand for, if not all


class ModuleClassifier(NodeClassifier):
    """Trains what `factory` makes, one seed at a time, on the whole graph or a batch's part of it.

    The module takes `(x, edge_index)` or a `Data`, and those of `OPTIONAL` that it names. It
    returns logits, nodes × labels, or a pair of logits and hidden vectors.
    """

    factory: ClassVar[Callable[..., Any]]
    factory_settings: ClassVar[tuple[str, ...]] = ()
    needs_hidden: ClassVar[bool] = False
    label: ClassVar[str] = "The model"
    traits: ClassVar[Traits] = Traits()
    shortcuts: ClassVar[bool] = False
    epoch: Tensor  # in the state, so that the selected one comes back with the weights

    def __init__(self, *arguments: Any, _data: "GraphDataModule", **settings: Any) -> None:
        self.data = _data
        super().__init__(*arguments, **settings)

    @classmethod
    def for_data(cls, data: "GraphDataModule", **settings: Any) -> Self:
        return super().for_data(data, _data=data, **settings)

    def build(self) -> None:
        self.module = self.make()
        parameters = inspect.signature(self.module.forward).parameters
        self.named = [name for name in OPTIONAL if name in parameters]
        first, *others = [name for name in parameters if name not in OPTIONAL] or ["x"]
        needed = [n for n in others if parameters[n].default is inspect.Parameter.empty]
        self.takes_data = first in ("data", "batch", "graph", "g") and not {*needed} - {"kwargs"}
        self.has_losses = callable(getattr(self.module, "extra_losses", None))
        if "epoch" in self.named:
            self.register_buffer("epoch", torch.tensor(1))
        self._all_logits: Tensor | None = None
        self._last_graph: Callable[[], Any] = lambda: None
        self._schedules: list[Schedule] = []
        self._curves: dict[str, Tensor] = {}
        self.hidden_channels = self.traits.hidden_channels
        if self.traits.needs_first_call:
            self._first_call()

    def make(self) -> nn.Module:
        factory, fields = type(self).factory, self.Settings.model_fields
        values = ((name, getattr(self.settings, name)) for name in self.factory_settings)
        changed = {name: value for name, value in values if value != fields[name].default}
        nodes = self.data.graph.num_nodes
        sizes = size_arguments(factory, self.in_channels, self.out_channels, nodes)
        try:
            module = factory(*sizes.args, **sizes.kwargs, **changed)
        except Exception as error:
            raise BenchError(f"{self.label} could not be built: {describe_error(error)}.") from None
        if not isinstance(module, nn.Module):
            raise BenchError(
                f"{self.label} must return a torch.nn.Module, not {type(module).__name__}."
            )
        return module.cpu()

    @torch.no_grad()
    def _first_call(self) -> None:
        """It shows the hidden width, and lets the module make parameters for the optimiser."""
        known = {weight for weight in self.parameters() if not nn.parameter.is_lazy(weight)}
        self.module.train(self.has_losses)  # which may need what only that mode makes
        hidden = ModuleClassifier.forward(self, self.data.first_batch()).hidden
        self.module.train()
        self.hidden_channels = hidden.shape[-1] if isinstance(hidden, Tensor) else 0
        self.makes_parameters = set(self.parameters()) != known
        if not any(weight.requires_grad for weight in self.module.parameters()):
            raise BenchError(f"{self.label} has no parameters to train. Give it at least one.")
        if self.needs_hidden and hidden is None:
            raise BenchError(
                f"ML-GCN's losses need hidden vectors. Make {self.label} return "
                "(logits, hidden), with hidden of shape (nodes, width)."
            )

    def _call(self, module: nn.Module, graph: ModuleGraph, batch: NodeBatch) -> list[Tensor]:
        """The scored nodes' logits, and their hidden vectors if it returns any."""
        given: dict[str, Any] = {"edge_weight": graph.edge_weight}
        if {"y_train", "train_mask"} & {*self.named}:
            given["y_train"], given["train_mask"] = _training_labels(batch, graph.nodes)
        if "epoch" in self.named and self.epoch:
            given["epoch"] = int(self.epoch)
        arguments: tuple[Any, ...] = graph.x, graph.edge_index
        if self.takes_data:
            from torch_geometric.data import Data  # PyG takes seconds to import

            arguments = (Data(*arguments, edge_weight=graph.edge_weight),)

        def forward() -> list[Tensor]:
            result = module(*arguments, **{n: given[n] for n in self.named if n in given})
            is_pair = isinstance(result, tuple | list) and len(result) == 2
            logits, hidden = result if is_pair else (result, None)
            expected = len(graph.x), self.out_channels
            if not isinstance(logits, Tensor) or logits.shape != expected:
                found = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
                raise BenchError(
                    f"{self.label} must return logits of shape (nodes, out_channels), here "
                    f"{expected}, but returned {found}."
                )
            if module.training and self.has_losses:
                logits = self._all_logits = real(logits)
            if isinstance(hidden, Tensor) and hidden.shape[:-1] == expected[:1]:
                return [logits, hidden]
            return [logits]

        return rows_of_results(forward, graph.x, graph.scored)

    @cached_property
    def hops(self) -> int:
        """How far along the edges a batch must reach. Raises `NotLocal` if no distance will do."""
        if self.traits.hops is not None:
            return self.traits.hops
        batch = self.data.batch("train")

        def logits(nodes: np.ndarray, edges: sp.csr_array) -> Tensor:
            forget_graph(module)
            x, scored = feature_tensor(batch.inputs, nodes), torch.arange(len(nodes))
            with aside():
                return self._call(
                    module, ModuleGraph(x, *edge_tensors(edges), scored, nodes), batch
                )[0]

        with aside(), torch.no_grad():
            magnify_weights(module := self.make().eval())
            return find_hops(logits, batch.inputs)

    @torch.no_grad()
    def looks_further(self, batch: NodeBatch) -> bool:
        """Whether one more hop moves some of these nodes' logits, now that it is trained."""
        found = []
        for tried in (self.hops + 1, self.hops):
            self.hops = tried
            with aside():
                found.append(self(batch.part(Sample(np.arange(min(len(batch), 4))))).logits)
        return bool((found[0] - found[1]).abs().max() > 1e-3 * found[0].abs().max())

    def graph_of(self, batch: NodeBatch) -> ModuleGraph:
        return batch.derived(("PyG", self.shortcuts), lambda: self._graph(batch))

    def _graph(self, batch: NodeBatch) -> ModuleGraph:
        inputs, device = batch.inputs, batch.device
        if not batch.is_everything:
            rows_of = rows_for(batch, inputs.adjacency, unbiased=False)
            nodes, edges = neighbourhood(rows_of, batch.nodes[0], self.hops)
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
        graph = self.graph_of(batch)
        if self._last_graph() is not (source := batch.inputs if batch.is_everything else batch):
            self._last_graph = weakref.ref(source)
            forget_graph(self.module)
        self._nodes = graph.nodes
        return Output(*(result.unsqueeze(0) for result in self._call(self.module, graph, batch)))

    def extra_losses(self, output: Output, batch: NodeBatch) -> dict[str, Term]:
        logits, self._all_logits = self._all_logits, None
        if logits is None:
            return {}
        module: Any = self.module
        terms = module.extra_losses(logits, *_training_labels(batch, self._nodes))
        if not (isinstance(terms, Mapping) and all(map(_is_scalar, terms.values()))):
            raise BenchError(
                f"{self.label}'s extra_losses must return {{name: scalar}}, such as "
                '{"size": logits.square().mean()}.'
            )
        ours = {"fit", "node", "label"} if self.needs_hidden else {"fit"}
        for name in sorted(ours & terms.keys()):
            raise BenchError(f"The suite has a loss term {name!r}. Rename that of {self.label}.")
        return {
            name: Term(torch.as_tensor(value, dtype=torch.float32, device=self.device).view(1))
            for name, value in terms.items()
        }

    def configure_optimizers(self) -> torch.optim.Optimizer:
        optimizer, self._schedules = own_optimizer(self.module, self.label)
        self.has_optimizer = optimizer is not None
        if not self.data.validates and any("val" in (s.curve or "") for s in self._schedules):
            raise BenchError(f"{self.label}'s scheduler needs validation nodes. Raise split.val.")
        if optimizer:  # a new group would be unknown to the schedulers
            optimizer.param_groups[0]["params"] += self.parameters(recurse=False)
            return optimizer
        if self.recipe.optimizer not in ("adam", "adamw"):
            return super().configure_optimizers()
        kind = torch.optim.AdamW if self.recipe.optimizer == "adamw" else torch.optim.Adam
        return kind(self.parameter_groups(), lr=self.recipe.lr, fused=True)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        """All of the suite's epochs lie in one of Lightning's."""
        if "epoch" in self.named:
            self.epoch.fill_(batch_idx // self.data.steps_a_pass + 1)
        for schedule in self._schedules:
            schedule.advance(batch_idx, self.data.steps_a_pass, self._curves)

    def on_train_batch_end(self, outputs: Any, *_: Any) -> None:
        self._curves |= outputs["curves"]

    def on_validation_batch_end(self, outputs: Any, *_: Any) -> None:
        self._curves |= outputs


def _is_scalar(value: Any) -> bool:
    return isinstance(value, int | float) or (isinstance(value, Tensor) and value.numel() == 1)


def _training_labels(batch: NodeBatch, nodes: np.ndarray | None) -> tuple[Tensor, Tensor]:
    """`y_train` and `train_mask` of these nodes, or of all. A module may change them in place."""
    if nodes is None:
        return batch.y_train[0].clone(), batch.train_mask[0].clone()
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
