"""Each network beside the same one made of PyG's layers, on the whole graph."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch_geometric import nn as pyg

from bench.datamodules.datamodule import GraphDataModule
from bench.datamodules.pyg import unlabelled_data
from bench.errors import BenchError
from bench.models.baselines import attention
from bench.models.catalog import MODELS
from bench.models.layers import stack_field
from tests.graphs import random_graph
from tests.jobs import logits_of, train


def call(layer, weights, *arguments):
    return torch.func.functional_call(layer, weights, arguments)


def stack(model, x, apply, activation=F.relu):
    for index, conv in enumerate(model.convs):
        h = activation(x) if index else x
        x = apply(conv, h)
        if getattr(model, "learned_residuals", None):
            x = x + linear(model.learned_residuals[index], h)
        for norm in getattr(model, "norms", [])[index : index + 1]:
            if norm.kind == "none":
                continue
            weights = {"weight": norm.weight[0], "bias": norm.bias[0]}
            kind = torch.nn.BatchNorm1d if norm.kind == "batch" else torch.nn.LayerNorm
            x = call(kind(x.shape[1]), weights, x)
    if getattr(model, "linear_head", None):
        return linear(model.linear_head, activation(x)), activation(x)
    return x, h


def linear(layer, h):
    return F.linear(h, layer.weight[0].T, layer.bias[0])


def propagation(graph, directed):
    """GCN's P as edges and weights."""
    if not directed:
        return pyg.conv.gcn_conv.gcn_norm(graph.edge_index, num_nodes=graph.num_nodes)
    edges = torch.cat([graph.edge_index, torch.arange(graph.num_nodes).expand(2, -1)], 1)
    return edges, 1 / edges[1].bincount()[edges[1]]


def mlp(model, graph, directed):
    return stack(model, graph.x, linear)


def gcn(model, graph, directed):
    def apply(conv, h):
        layer = pyg.GCNConv(*conv.weight.shape[1:], normalize=False)
        weights = {"lin.weight": conv.weight[0].T, "bias": conv.bias[0]}
        return call(layer, weights, h, *propagation(graph, directed))

    return stack(model, graph.x, apply)


def sage(model, graph, directed):
    def apply(conv, h):
        own, others = conv.weight[0].T.chunk(2)
        weights = {"lin_r.weight": own, "lin_l.weight": others, "lin_l.bias": conv.bias[0]}
        return call(pyg.SAGEConv(h.shape[1], len(own)), weights, h, graph.edge_index)

    return stack(model, graph.x, apply)


def cheb(model, graph, directed):
    def apply(conv, h):
        terms = conv.weight[0].T.chunk(model.settings.order + 1)
        weights = {f"lins.{k}.weight": term for k, term in enumerate(terms)}
        # PyG divides by the degree of an edge's first end, so that end must be the receiver.
        options = {"normalization": "rw", "flow": "target_to_source"} if directed else {}
        layer = pyg.ChebConv(h.shape[1], len(terms[0]), len(terms), **options)
        edges = graph.edge_index.flip(0)
        return call(layer, weights | {"bias": conv.bias[0]}, h, edges, None, None, 2.0)

    return stack(model, graph.x, apply)


def gat(model, graph, directed):
    def apply(conv, h):
        _, heads, width = conv.sender.shape
        layer = pyg.GATConv(h.shape[1], width, heads, concat=conv is not model.convs[-1])
        weights = {"lin.weight": conv.weight[0].T, "bias": conv.bias[0]}
        weights |= {"att_src": conv.sender, "att_dst": conv.receiver}
        return call(layer, weights, h, graph.edge_index)

    return stack(model, graph.x, apply, F.elu)


def appnp(model, graph, directed):
    z = graph.x
    for index, layer in enumerate(model.linears):
        h = z.relu() if index else z
        z = linear(layer, h)
    spread = pyg.APPNP(model.settings.steps, model.settings.alpha, normalize=False)
    return spread(z, *propagation(graph, directed)), h


def gpr_gnn(model, graph, directed):
    first, last = model.linears
    h = linear(first, graph.x).relu()
    z, logits, hop = linear(last, h), 0, pyg.APPNP(1, 0, normalize=False)
    for gamma in model.gamma[0]:
        logits, z = logits + gamma * z, hop(z, *propagation(graph, directed))
    return logits, h


def gcnii(model, graph, directed):
    settings = model.settings
    h = initial = F.linear(graph.x, model.first.weight[0].T, model.first.bias[0]).relu()
    for depth, weight in enumerate(model.convs, start=1):
        layer = pyg.GCN2Conv(h.shape[1], settings.alpha, settings.theta, depth, normalize=False)
        h = call(layer, {"weight1": weight[0]}, h, initial, *propagation(graph, directed)).relu()
    return F.linear(h, model.last.weight[0].T, model.last.bias[0]), h


LUO = {"learned_residual": True, "linear_head": True, "norm_layer": "batch", "hidden": 8}
CASES = [
    (gcn, LUO),
    (gcn, {"learned_residual": True, "norm_layer": "layer"}),
    (gcn, {"linear_head": True, "layers": 1}),
    (sage, LUO),
    (gat, LUO | {"heads": 2, "output_heads": 2}),
    (mlp, {"layers": 3}),
    (sage, {"layers": 1}),
    (sage, {"layers": 3}),
    (cheb, {"order": 1}),
    (cheb, {"order": 2}),
    (cheb, {"order": 4, "layers": 1}),
    (gat, {"hidden": 10, "heads": 4, "layers": 3, "output_heads": 2}),
    (gat, {"layers": 1}),
    (appnp, {"alpha": 0.2}),
    (appnp, {"layers": 1, "steps": 1}),
    (gpr_gnn, {"input_dropout": 0, "output_dropout": 0, "steps": 4}),
    (gcnii, {"layers": 1}),
    (gcnii, {"layers": 12, "alpha": 0.3, "theta": 1.5}),
]


def test_sage_on_features_that_are_mostly_one_value_a_column():
    graph = random_graph(directed=True)
    graph = replace(graph, features=(graph.features > 2).toarray() + np.arange(23, dtype="f4") / 9)
    data = GraphDataModule(graph, [0, 1], split={"train": 6}, data={"direction": "along"})
    alone = GraphDataModule(graph, [1], split={"train": 6}, data={"direction": "along"})
    packed, model = make("sage", data).eval(), make("sage", alone).eval()
    batch = alone.batch("train")
    logits, expected = model(batch).logits, sage(model, unlabelled_data(alone.inputs), True)[0]
    field = stack_field(batch, model.settings, False, model.matrix, model.widths, skips=True)
    assert field.blocks[0].own[0] is not None  # the factors were used
    torch.testing.assert_close(logits, expected[batch.index], atol=2e-5, rtol=1e-4)
    assert torch.equal(packed(data.batch("train")).logits[1], logits[0])
    weight, losses = (
        model.convs[0].weight,
        (logits.square().sum(), expected[batch.index].square().sum()),
    )
    torch.testing.assert_close(
        *(torch.autograd.grad(own, weight) for own in losses), atol=1e-3, rtol=1e-4
    )


def test_gpr_gnn_starts_as_appnp_and_its_hop_weights_do_not_decay():
    data = GraphDataModule(random_graph())
    model = make("gpr-gnn", data, alpha=0.2, train={"decay_on": "all"}).eval()
    fixed, batch = make("appnp", data, alpha=0.2).eval(), data.batch("test")
    torch.testing.assert_close(model(batch).logits, fixed(batch).logits)
    groups = model.configure_optimizers().param_groups
    decays = {id(p): group["weight_decay"] for group in groups for p in group["params"]}
    assert decays[id(model.gamma)] == 0 < decays[id(model.linears[0].weight)]


def make(name, data, **settings):
    return MODELS[name].load_class().for_data(data, **settings)


@pytest.mark.parametrize(
    ("features", "direction"), [("sparse", "undirected"), ("dense", "along"), (None, "against")]
)
@pytest.mark.parametrize(("reference", "settings"), CASES)
def test_outputs_and_gradients_match(reference, settings, features, direction, monkeypatch):
    monkeypatch.setattr(attention, "CHUNK_VALUES", 100)
    graph = random_graph(features=features, directed=True)
    data = GraphDataModule(graph, split={"train": 6}, data={"direction": direction})
    model, batch = (
        make(reference.__name__.replace("_", "-"), data, dropout=0, **settings),
        data.batch("train"),
    )
    torch.manual_seed(0)
    with torch.no_grad():
        for parameter in model.parameters():  # biases start at zero, which would hide them
            parameter.add_(0.1 * torch.randn_like(parameter))
    logits, hidden = reference(model, unlabelled_data(data.inputs), data.inputs.directed)
    expected, output = logits[batch.index], model(batch)

    torch.testing.assert_close(output.logits, expected, atol=2e-5, rtol=1e-4)
    identity = torch.eye(model.hidden_channels)[None]
    torch.testing.assert_close(output.hidden @ identity, hidden[batch.index], atol=2e-5, rtol=1e-4)
    slope, parameters = torch.randn_like(expected), list(model.parameters())
    torch.testing.assert_close(
        torch.autograd.grad(output.logits, parameters, slope),
        torch.autograd.grad(expected, parameters, slope),
        atol=1e-4,
        rtol=1e-3,
    )


@pytest.mark.parametrize(
    ("name", "rate"),
    [
        (name, rate)
        for name in ("mlp", "cheb", "sage", "gat", "appnp", "gcnii")
        for rate in MODELS[name].settings.model_fields
        if rate.endswith("dropout")
    ],
)
def test_each_dropout_acts_in_training_only(name, rate):
    data = GraphDataModule(random_graph())
    batch = data.batch("train")
    plain, dropping = make(name, data, dropout=0), make(name, data, **{"dropout": 0, rate: 0.3})
    assert not torch.allclose(dropping(batch).logits, plain(batch).logits)
    assert torch.equal(dropping.eval()(batch).logits, plain(batch).logits)


def test_attention_survives_scores_that_overflow_an_exponential():
    data = GraphDataModule(random_graph())
    model = make("gat", data).eval()
    with torch.no_grad():
        model.convs[0].sender.mul_(1e4)
    expected, _ = gat(model, unlabelled_data(data.inputs), False)
    batch = data.batch("all")
    torch.testing.assert_close(model(batch).logits[0], expected, atol=1e-2, rtol=1e-2)


def test_gat_refuses_a_pack():
    with pytest.raises(BenchError, match="one seed at a time"):
        make("gat", GraphDataModule(random_graph(), seeds=[0, 1]))


@pytest.mark.parametrize(
    ("decay_on", "on_convs", "expected"),
    [("all", 0.01, (2, 0.01, 2)), ("all", None, (2, 2, 2)), ("first_layer", 0.01, (2, 0.01, 0))],
)
def test_gcnii_decays_its_convolutions_apart(decay_on, on_convs, expected):
    train = {"weight_decay": 2, "decay_on": decay_on}
    model = make("gcnii", GraphDataModule(random_graph()), conv_weight_decay=on_convs, train=train)
    groups = model.configure_optimizers().param_groups
    decay = {p: group["weight_decay"] for group in groups for p in group["params"]}
    assert decay.keys() == set(model.parameters())
    assert (decay[model.first.weight], decay[model.convs[3]], decay[model.last.weight]) == expected


@pytest.mark.parametrize("name", ["gcn", "sage"])
def test_luos_options_give_a_seed_the_same_bits_in_a_pack(name):
    settings = {f"model.{key}": value for key, value in LUO.items()}
    settings |= {"train.epochs": 3, "split.train": 7}
    for changes in {}, {"model.norm_layer": "layer", "train.select": "last"}:
        (alone,) = train(random_graph(), name, settings | changes, [1])
        _, packed = train(random_graph(), name, settings | changes, [0, 1])
        np.testing.assert_array_equal(logits_of(alone), logits_of(packed))
