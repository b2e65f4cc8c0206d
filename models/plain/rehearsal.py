"""A user's module, tried before it trains: its memory, and whether shortcuts pay and agree."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from bench.datamodules.batch import CPU
from bench.datamodules.graph import Matrix
from bench.datamodules.inputs import LARGEST_DENSE_IDENTITY, GraphInputs
from bench.datamodules.pyg import edge_tensors, sparse_identity
from bench.models.packed.random import aside
from bench.models.plain.contract import made_up_labels
from bench.models.plain.memory import STEP, peak_bytes
from bench.models.plain.shortcuts.calls import deferred_features
from bench.models.plain.shortcuts.comparison import Results, compare
from bench.models.plain.shortcuts.deferred import NoShortcut
from bench.models.plain.wrapper import ModuleClassifier, ModuleGraph
from bench.plugins import describe_error

OPERATION = 70_000  # nanoseconds that deferring one costs, against what rules.py reckons it saves
WITHIN_REACH = "only the rows within reach"
COMPARISON_BYTES = 2**29  # for the plain computation, which a part of the graph must fit
IDENTITY_VALUES = 2**22  # the most that it gets of the identity, on a graph without features


class Rehearsal:
    """Planning runs in the command's own process, so only `compare` uses training mode."""

    def __init__(self, model: ModuleClassifier, inputs: GraphInputs) -> None:
        self.model, self.inputs, self.nodes = model, inputs, inputs.num_nodes

    def _made_up(self, nodes: int, shortcuts: bool) -> ModuleGraph:
        """A graph with the real one's features and edges a node."""
        inputs, width = self.inputs, self.model.in_channels
        a_step = round(STEP * inputs.adjacency.nnz / self.nodes)
        edges = torch.arange(a_step * nodes // STEP)  # in exact proportion
        ends = edges % nodes, (edges + 1 + edges // nodes % (nodes - 1)) % nodes
        x: Tensor
        if shortcuts and inputs.has_sparse_features:
            count = max(1, round(inputs.stored_values / self.nodes))
            columns, starts = np.tile(np.arange(count), nodes), count * np.arange(nodes + 1)
            parts = np.ones(len(columns), np.float32), columns, starts
            x = deferred_features(sp.csr_array(parts, (nodes, width)), CPU)
        elif shortcuts:
            x = deferred_features(np.ones((nodes, width), np.float32), CPU)
        elif not inputs.has_features and self.nodes > LARGEST_DENSE_IDENTITY:
            x = sparse_identity(nodes, width)
        else:
            x = torch.ones(nodes, width)
        return ModuleGraph(x, torch.stack(ends), torch.ones(len(edges)), torch.arange(nodes))

    def _step(self, module: Any, graph: ModuleGraph) -> list[Tensor]:
        """Its results, after a backward pass from them where gradients are on."""
        labels = made_up_labels(len(graph.x), self.model.out_channels, graph.scored)
        *results, every_logit = self.model.call(module, graph, labels)
        found = [result for result in results if result is not None]
        if torch.is_grad_enabled():
            terms = (
                [] if every_logit is None else module.extra_losses(every_logit, *labels).values()
            )
            # Uneven weights, since a plain sum hides what a softmax or a normalisation does.
            weighted = ((own * torch.arange(own.numel()).cos().view_as(own)).sum() for own in found)
            sum(terms, sum(weighted, torch.zeros(()))).backward()
        return [own.detach() for own in found]

    def _made_up_step(self, nodes: int, shortcuts: bool) -> ModuleGraph:
        graph = self._made_up(nodes, shortcuts)
        self._step(self.model.make().train(self.model.has_losses), graph)
        return graph

    def step_bytes(self, shortcuts: bool) -> float:
        """The most that a step on the real graph holds, or the comparison before the first."""
        if not shortcuts:
            return self._peak(False)
        is_whole = not (self.model.takes_any_graph or self.inputs.has_features)
        return max(self._peak(True), 0 if is_whole else self._compared_share * self._peak(False))

    def _peak(self, shortcuts: bool) -> float:
        step = partial(self._made_up_step, shortcuts=shortcuts)
        return peak_bytes(step, self.nodes, self.model.takes_any_graph)

    def shortcuts(self, if_they_pay: bool = True) -> tuple[str, ...]:
        """The names of those that apply. Raises `NoShortcut` if none does."""
        nodes = min(self.nodes, 2 * STEP) if self.model.takes_any_graph else self.nodes
        x: Any = _or_no_shortcut(lambda: self._made_up_step(nodes, True)).x
        savings = x.recording.savings
        saved = sum(savings.values()) * self.nodes / nodes
        if not (savings or x.recording.picks_rows):
            raise NoShortcut("it needs the whole of every tensor")
        if if_they_pay and saved <= OPERATION * x.recording.operations:
            raise NoShortcut("shortcuts would save it little on this graph")
        return (*sorted(savings), *([WITHIN_REACH] if x.recording.picks_rows else []))

    @cached_property
    def _compared_share(self) -> float:
        if not self.model.takes_any_graph:
            return 1.0
        share, room = 1.0, COMPARISON_BYTES
        if not self.inputs.has_features and self.nodes**2 > IDENTITY_VALUES:
            share, room = IDENTITY_VALUES / self.nodes**2, min(room, 2 * self.nodes**2)
        with suppress(Exception):  # most layers refuse the sparse identity of a large graph
            share = min(share, room / max(self._peak(False), 1))
        return min(max(share, STEP / self.nodes), 1.0)

    def _compared_graph(self, scored: np.ndarray) -> tuple[Matrix, sp.csr_array, np.ndarray]:
        """The real graph; or the share of its nodes with the most edges, and as many of those."""
        features, adjacency, share = (
            self.inputs.features,
            self.inputs.adjacency,
            self._compared_share,
        )
        if share == 1:
            return features, adjacency, scored
        busiest = np.argsort(-np.diff(adjacency.indptr), kind="stable")
        nodes = np.sort(busiest[: round(share * self.nodes)])
        part = adjacency[nodes][:, nodes]
        part.data[np.arange(part.nnz) % (1 + int(part.nnz / (share * adjacency.nnz + 1))) > 0] = 0
        part.eliminate_zeros()
        return features[nodes], part, np.arange(0, len(nodes), max(2, self.nodes // len(scored)))

    def compare(self, scored: np.ndarray) -> None:
        """Raises `NoShortcut` unless a training step and a validation agree with the plain ones."""
        features, adjacency, scored = self._compared_graph(scored)

        def run(shortcuts: bool) -> Results:
            x: Tensor
            if shortcuts:
                x = deferred_features(features, CPU)
            elif not self.inputs.has_features and features.shape[0] ** 2 > IDENTITY_VALUES:
                x = sparse_identity(self.nodes, self.nodes)
            else:
                x = torch.tensor(
                    features if isinstance(features, np.ndarray) else features.toarray()
                )
            graph = ModuleGraph(x, *edge_tensors(adjacency), torch.tensor(scored))
            torch.default_generator.manual_seed(0)
            module = self.model.make()
            for weight in module.parameters():  # a weight that starts at zero would hide an error
                if not torch.nn.parameter.is_lazy(weight) and not weight.any():
                    weight.detach().add_(
                        0.01 * torch.rand(weight.shape) if weight.requires_grad else 0
                    )
            results = self._step(module.train(), graph)
            with torch.no_grad():
                results += self._step(module.eval(), graph)
            weights = [own for own in module.parameters() if not torch.nn.parameter.is_lazy(own)]
            gradients = [torch.zeros(()) if w.grad is None else w.grad.to_dense() for w in weights]
            return {"logits": results, "gradients": gradients}

        with aside(), torch.enable_grad():
            _or_no_shortcut(lambda: compare(run))


def _or_no_shortcut(attempt: Callable[[], Any]) -> Any:
    try:
        return attempt()
    except NoShortcut:
        raise
    except Exception as error:  # if the fault is the module's own, the plain path will show it
        raise NoShortcut(f"trying the shortcuts gave {describe_error(error)}") from None
