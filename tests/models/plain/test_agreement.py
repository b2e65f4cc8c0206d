"""Deferred tensors against plain PyTorch and PyG, call after call."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_geometric.utils import scatter, softmax

from bench.datamodules import GraphDataModule
from bench.datamodules.batch import CPU
from bench.datamodules.pyg import edge_tensors, feature_tensor
from bench.models.plain.shortcuts import expressions
from bench.models.plain.shortcuts.calls import deferred_features, rows_of_results
from bench.models.plain.shortcuts.comparison import compare
from bench.models.plain.shortcuts.deferred import Deferred, NoShortcut, real
from tests.graphs import random_graph
from tests.models.plain.awkward import DEFERRED, NODES, PLAIN, WithLabels

SCORED = torch.tensor([0, 7, 30, 31, 150, 299])  # the first has no edge


def inputs_of(features="sparse"):
    graph = random_graph(nodes=NODES, edges=500, features=features, directed=True)
    return GraphDataModule(graph, data={"direction": "along"}).inputs


def training(make, inputs):
    """Three steps with a validation after each, for `compare`."""

    def run(shortcuts):
        torch.manual_seed(3)
        module, found = make(inputs.num_features, 5), {"logits": [], "gradients": []}
        x = deferred_features(inputs.features, CPU) if shortcuts else feature_tensor(inputs)
        edges, y = edge_tensors(inputs.adjacency)[0], torch.rand(NODES, 5)

        def forward():
            result = module(x, edges, *[y] * (make is WithLabels))
            return list(result) if isinstance(result, tuple) else [result]

        for _ in range(3):
            module.train().zero_grad()
            results = rows_of_results(forward, x, SCORED)
            loss = sum((own * torch.rand(own.shape)).sum() for own in results)
            if make is WithLabels:
                loss = loss + module.extra_losses(results[0], y, None)["size"]
            loss.backward()
            with torch.no_grad():
                for weight in module.parameters():
                    found["gradients"] += [] if weight.grad is None else [weight.grad.clone()]
                    weight.mul_(0.9)
                module.eval()
                found["logits"] += [own.detach() for own in results]
                found["logits"] += rows_of_results(forward, x, SCORED)
        return found

    return run


@pytest.mark.parametrize("name", DEFERRED)
def test_an_awkward_module_gets_the_plain_logits_and_gradients(name):
    for features in "sparse", "dense", None:
        assert compare(training(DEFERRED[name], inputs_of(features))) is None


@pytest.mark.filterwarnings("ignore:None of the inputs")
@pytest.mark.parametrize("name", PLAIN)
def test_what_cannot_be_deferred_is_noticed_as_it_happens(name):
    with pytest.raises(NoShortcut, match=r"^it "):
        training(PLAIN[name], inputs_of())(True)


@pytest.mark.parametrize(
    ("kind", "fault"),
    [("logits", lambda h: 1.01 * h), ("gradients", lambda h: 0.9 * h + 0.1 * h.detach())],
)
def test_the_comparison_finds_a_planted_fault(monkeypatch, kind, fault):
    sound = expressions.Dropped.compute
    monkeypatch.setattr(expressions.Dropped, "compute", lambda *given: fault(sound(*given)))
    assert compare(training(DEFERRED["cached"], inputs_of())) == kind


def test_dropout_on_stored_values_keeps_the_right_share_and_scales_it():
    inputs = inputs_of()
    x, everyone = deferred_features(inputs.features, CPU), torch.arange(NODES)
    first, second = rows_of_results(lambda: [F.dropout(x, 0.3), F.dropout(x, 0.3)], x, everyone)
    stored = feature_tensor(inputs)
    ratios = (first / stored)[stored != 0]
    assert ratios.unique().tolist()[-1] == pytest.approx(1 / 0.7) and not first[stored == 0].any()
    assert (ratios == 0).float().mean() == pytest.approx(0.3, abs=0.05)
    assert not torch.equal(first, second)


def test_only_rows_within_reach_are_computed_and_no_dense_identity(monkeypatch):
    inputs, sizes = inputs_of(None), []
    monkeypatch.setattr(expressions.SparseFeatures, "compute", None)
    sound = expressions.SparseProduct.compute
    monkeypatch.setattr(
        expressions.SparseProduct,
        "compute",
        lambda self, rows, routes: sizes.append(len(rows)) or sound(self, rows, routes),
    )
    training(DEFERRED["cached"], inputs)(True)
    looped = inputs.adjacency.toarray() + np.eye(NODES)
    assert set(sizes) == {np.count_nonzero((looped @ looped)[SCORED].sum(0))}
    for name in "SAGEConv", "GATConv", "PyG's GIN", "TAGConv", "ChebConv", "x dropped twice":
        training(DEFERRED[name], inputs)(True)  # would fail for want of `compute`


def test_random_edges_pile_nothing_up():
    inputs = inputs_of()
    module = DEFERRED["edge_index thinned"](inputs.num_features, 5)
    x, edges, kept = deferred_features(inputs.features, CPU), edge_tensors(inputs.adjacency)[0], []
    for _ in range(12):
        rows_of_results(lambda: module(x, edges), x, SCORED)
        kept.append(len(x.recording.routes._known) + len(x.recording.routes._earlier))
    assert kept[-1] < 1.5 * kept[1]


STEPS = [
    lambda a, b, edges: a + b,
    lambda a, b, edges: a.sub(b, alpha=0.5),
    lambda a, b, edges: a * b.sum(1, keepdim=True).sigmoid(),
    lambda a, b, edges: a / (1 + torch.rand(NODES, 1)).expand_as(a),
    lambda a, b, edges: 2 / (2 + a.abs()) - b / 2,
    lambda a, b, edges: a * torch.rand(23),
    lambda a, b, edges: F.dropout(a, 0.4),
    lambda a, b, edges: F.dropout(a.clone(), 0.5, inplace=True),
    lambda a, b, edges: a.detach() + b,
    lambda a, b, edges: a.reshape(NODES, 1, 23).flatten(1).contiguous(),
    lambda a, b, edges: a - real(b).mean(0),
    lambda a, b, edges: a[torch.randint(NODES, (NODES,))],
    lambda a, b, edges: a[torch.arange(-NODES, 0)],
    lambda a, b, edges: torch.cat([a, b], -1) @ torch.rand(46, 23) / 20,
    lambda a, b, edges: torch.stack([a, b], 1).mean(1),
    lambda a, b, edges: F.layer_norm(a + torch.rand(23), (23,)).log_softmax(-1),
    lambda a, b, edges: scatter(a[edges[0]], edges[1], 0, NODES, "mean"),
    lambda a, b, edges: scatter(a[edges[0]] * torch.rand(edges.shape[1], 1), edges[1], 0, NODES),
    lambda a, b, edges: scatter(a[edges[0]] - b[edges[1]], edges[0], 0, NODES),
    lambda a, b, edges: scatter(
        softmax(b[edges[0]].mean(1, True), edges[1], num_nodes=NODES) * a[edges[0]],
        edges[1],
        0,
        NODES,
    ),
]
RECENT = st.integers(1, 3)


@settings(max_examples=80)
@given(st.lists(st.tuples(st.sampled_from(STEPS), RECENT, RECENT), min_size=1, max_size=7))
def test_any_program_gives_what_it_gives_on_plain_tensors(program):
    def make(features, labels):
        class Program(torch.nn.Linear):
            def forward(self, x, edges):
                values = [super().forward(x).tanh(), x, x]
                for step, first, second in program:
                    values.append(step(values[-first], values[-second], edges))
                return super().forward(values[-1]) + values[-2]

        return Program(features, features)

    assert compare(training(make, inputs_of())) is None


@pytest.mark.filterwarnings("ignore:The usage of `scatter")
def test_what_pyg_asks_of_a_message_on_cuda_computes_nothing(monkeypatch):
    inputs = inputs_of()
    x, edges = deferred_features(inputs.features, CPU), edge_tensors(inputs.adjacency)[0]
    linear = torch.nn.Linear(inputs.num_features, 4)
    monkeypatch.setattr(Deferred, "is_cuda", True)

    def forward():
        messages = linear(x)[edges[0]]
        assert (messages.requires_grad, x.requires_grad) == (torch.is_grad_enabled(), False)
        result = scatter(messages, edges[1], 0, NODES, "max")
        assert messages.expression is not None
        return [result]

    for is_training in True, False:
        with torch.set_grad_enabled(is_training):
            rows_of_results(forward, x, SCORED)
