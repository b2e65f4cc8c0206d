from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch_geometric.nn import GCNConv

from bench.datamodules import GraphDataModule
from bench.errors import BenchError
from bench.models import GCN, MLGCN, PartlyMLGCN
from bench.models.layers import Normalization
from tests.graphs import random_graph

CLOSE = {"rtol": 1e-4, "atol": 1e-5}


def with_cliques(graph):
    links = graph.adjacency.toarray() > 0
    random = np.random.default_rng(0)
    for members in (slice(5, 30), slice(35, 50)):
        links[members, members] |= random.random(links[members, members].shape) < 0.8
    links = (links | links.T) & ~np.eye(len(links), dtype=bool)
    return replace(graph, adjacency=sp.csr_array(links, dtype=np.float32))


def mostly_on(graph):
    flags = np.random.default_rng(0).random((graph.num_nodes, 300)) < 0.01
    return replace(graph, features=(flags ^ (np.arange(300) % 2 == 0)).astype(np.float32))


GRAPHS = {
    "sparse": random_graph(),
    "dense": random_graph(1, features="dense"),
    "featureless": random_graph(2, features=None),
    "many edges": random_graph(3, edges=900),
    "cliques": with_cliques(random_graph(4)),
    "mostly on": mostly_on(random_graph(5)),
    "cliques, mostly on": mostly_on(with_cliques(random_graph(6))),
}


def pyg_layers(model, seed_index):
    layers = [GCNConv(*conv.weight.shape[1:]) for conv in model.convs]
    for layer, conv in zip(layers, model.convs, strict=True):
        layer.lin.weight.data = conv.weight[seed_index].detach().T.clone()
        layer.bias.data = conv.bias[seed_index].detach().clone()
    return layers


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize(("layers", "hidden"), [(1, 8), (2, 8), (2, 96), (5, 8)])
def test_equals_pyg_forward_and_backward(name, layers, hidden):
    data = GraphDataModule(GRAPHS[name], seeds=[3, 4], split={"train": 9})
    model = GCN.for_data(data, layers=layers, hidden=hidden, dropout=0)
    for conv in model.convs:
        torch.nn.init.normal_(conv.bias, std=0.1, generator=torch.Generator().manual_seed(0))
    logits = model(data.batch("train")).logits
    logits.sin().sum().backward()

    for index, split in enumerate(data.splits):
        theirs, h = pyg_layers(model, index), data.data.x
        for depth, layer in enumerate(theirs):
            h = layer(h.relu() if depth else h, data.data.edge_index)
        h[split.train].sin().sum().backward()
        torch.testing.assert_close(logits[index], h[split.train], **CLOSE)
        for conv, layer in zip(model.convs, theirs, strict=True):
            torch.testing.assert_close(conv.weight.grad[index], layer.lin.weight.grad.T, **CLOSE)
            torch.testing.assert_close(conv.bias.grad[index], layer.bias.grad, **CLOSE)


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("input_dropout", [0, 0.5])
def test_a_learned_residual_reads_the_features_that_the_convolution_does(name, input_dropout):
    data = GraphDataModule(GRAPHS[name], seeds=[3, 4], split={"train": 9})
    model = GCN.for_data(data, layers=1, learned_residual=True, input_dropout=input_dropout)
    batch, dropped = data.batch("train"), []
    model.input_dropout.register_forward_hook(lambda _, given, x: dropped.append((given[1], x)))
    logits = model(batch).logits
    logits.sin().sum().backward()

    x, (conv,), residual = data.data.x.clone(), pyg_layers(model, 1), model.learned_residuals[0]
    if input_dropout:
        ((nodes, h),) = dropped
        h = h if torch.is_tensor(h) else h @ torch.eye(x.shape[1]).expand(2, -1, -1)
        x[nodes.ids[1]] = h[1, : nodes.counts[1]]
    weight = residual.weight[1].detach().requires_grad_()
    expected = (conv(x, data.data.edge_index) + x @ weight)[data.splits[1].train]
    expected.sin().sum().backward()
    torch.testing.assert_close(logits[1], expected, **CLOSE)
    torch.testing.assert_close(residual.weight.grad[1], weight.grad, **CLOSE)
    torch.testing.assert_close(residual.bias.grad[1], conv.bias.grad, **CLOSE)


@pytest.mark.parametrize("norm", ["none", "layer", "batch"])
def test_residual_and_normalisation_equal_the_whole_graph_computation(norm):
    data = GraphDataModule(random_graph(), seeds=[0, 1], split={"train": 4})
    model = GCN.for_data(data, layers=3, hidden=8, dropout=0, residual=True, norm_layer=norm)
    output = model(data.batch("train"))
    (output.logits.sin().sum() + output.hidden.square().sum()).backward()
    normalise = {
        "none": lambda x: x,
        "layer": lambda x: F.layer_norm(x, [8]),
        "batch": lambda x: F.batch_norm(x, None, None, training=True),
    }[norm]

    first, second, last = pyg_layers(model, 1)
    edges, nodes = data.data.edge_index, data.splits[1].train
    h = normalise(first(data.data.x, edges)).relu()
    h = normalise(second(h, edges) + h).relu()
    logits = last(h, edges)[nodes]
    (logits.sin().sum() + h[nodes].square().sum()).backward()
    torch.testing.assert_close(output.logits[1], logits, **CLOSE)
    torch.testing.assert_close(output.hidden[1], h[nodes], **CLOSE)
    gradients = model.convs[0].weight.grad[1], first.lin.weight.grad.T
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("direction", ["along", "against"])
def test_a_directed_graph_takes_the_mean_over_its_senders(direction):
    graph = random_graph(directed=True, features="dense")
    data = GraphDataModule(graph, data={"direction": direction, "features": "raw"})
    model = GCN.for_data(data, layers=1)
    cites = graph.adjacency.toarray()
    receives = (cites.T if direction == "along" else cites) + np.eye(len(cites))
    expected = receives / receives.sum(1, keepdims=True) @ graph.features
    expected = expected @ model.convs[0].weight[0].detach().numpy()
    np.testing.assert_allclose(model(data.batch("all")).logits[0].detach(), expected, **CLOSE)
    with pytest.raises(BenchError, match="Laplacian"):
        GCN.for_data(data, normalization="symmetric")(data.batch("all"))


def test_edge_weights_equal_pygs():
    graph = random_graph(features="dense")
    scale = sp.diags_array(np.linspace(0.5, 2, graph.num_nodes, dtype=np.float32))
    graph = replace(graph, adjacency=sp.csr_array(scale @ graph.adjacency @ scale))
    data = GraphDataModule(graph, data={"weighted": True})
    model = GCN.for_data(data, layers=1)
    expected = pyg_layers(model, 0)[0](data.data.x, data.data.edge_index, data.data.edge_weight)
    torch.testing.assert_close(model(data.batch("all")).logits[0], expected, **CLOSE)


@pytest.mark.parametrize("kind", [GCN, PartlyMLGCN, MLGCN])
@pytest.mark.parametrize("name", ["sparse", "dense", "cliques, mostly on"])
@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_every_tensor_follows_the_module_to_another_device(kind, name, task, monkeypatch):
    def bag(weight, indices, offsets, *rest):
        assert {t.device.type for t in (weight, indices, offsets, rest[3])} == {"meta"}
        return (weight.new_empty(len(offsets) - 1, weight.shape[1]),)

    monkeypatch.setattr(torch, "embedding_bag", bag)
    graph = replace(GRAPHS[name], labels=random_graph(task=task).labels, task=task)
    data = GraphDataModule(graph, seeds=[0, 1])
    model = kind.for_data(data, input_dropout=0.3, train={"pos_weight": "balanced"}).to("meta")
    # Meta tensors hold no values, so this also shows that a step never waits for its device.
    model.training_step(data.batch("train").to("meta"))["loss"].backward()
    scores = model.eval().validation_step(data.batch("val").to("meta"))
    assert [value.is_meta for value in scores.values()] == [True] * 3
    assert all(parameter.grad.is_meta for parameter in model.parameters())


def test_a_norm_of_the_users_is_called_and_one_of_another_width_is_refused():
    class Silent(Normalization):
        def forward(self, h, nodes=None):
            return 0 * h

    data = GraphDataModule(random_graph())
    model = GCN.for_data(data, hidden=8, norm_layer="layer")
    model.norms[0] = Silent("layer", 1, 8)
    assert not model(data.batch("train")).hidden.any()
    model.norms[0] = Normalization("layer", 1, 5)
    with pytest.raises(RuntimeError, match="normalized_shape"):
        model(data.batch("train"))
