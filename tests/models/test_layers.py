"""The public layers against autograd, where their inputs and outputs are used again."""

import pytest
import torch
import torch.nn.functional as F

from bench.datamodules import GraphDataModule
from bench.errors import BenchError
from bench.models import layers
from bench.models.layers import Streams, receptive_field
from tests.graphs import random_graph

SEEDS, WIDTH = [3, 4], 6
DATA = GraphDataModule(random_graph(edges=70), seeds=SEEDS, split={"train": 9})
BATCH = DATA.batch("train")
P = torch.tensor(DATA.inputs.propagation().toarray())


def random():
    return Streams(SEEDS, "test")


def block(widths=()):
    return receptive_field(BATCH, 2, widths=widths).blocks[0]


def ids(nodes):
    return nodes.gather(torch.arange(60).view(1, -1, 1).repeat(2, 1, 1)).squeeze(2)


def real(nodes):
    """1 on rows that are not padding."""
    return (torch.arange(max(nodes.counts)) < torch.tensor(nodes.counts)[:, None]).unsqueeze(2)


def dense(hop):
    part = P[ids(hop.targets)[:, :, None], ids(hop.sources)[:, None]]
    return part * real(hop.targets) * real(hop.sources).mT


def mask(nodes):
    return layers.Dropout(0.4, random())(torch.ones(2, max(nodes.counts), WIDTH), nodes)


def linear(hop):
    layer = layers.Linear(WIDTH, WIDTH, random())
    return layer, lambda x: layer(x, hop.sources), lambda x: x @ layer.weight + layer.bias[:, None]


def convolution(hop):
    layer = layers.GraphConvolution(WIDTH, WIDTH, random())
    return (
        layer,
        lambda x: layer(x, hop),
        lambda x: dense(hop) @ x @ layer.weight + layer.bias[:, None],
    )


def propagation(hop):
    return torch.nn.Identity(), lambda x: hop @ x, lambda x: dense(hop) @ x


def dropout(hop):
    layer = layers.Dropout(0.4, random())
    return layer, lambda x: layer(x, hop.sources), lambda x: x * mask(hop.sources)


def relu_dropout(hop):
    layer = layers.ReluDropout(0.4, random())

    def joined(dropped, own):
        return dropped + F.pad(own, (0, 0, 0, dropped.shape[1] - len(BATCH)))

    return (
        layer,
        lambda x: joined(*layer(x, hop.sources)),
        lambda x: joined(x.relu() * mask(hop.sources), x.relu()[:, : len(BATCH)]),
    )


def relu(hop):
    layer = layers.ReluDropout(0.4, random()).eval()
    return layer, lambda x: layer(x, hop.sources)[0], torch.relu


def normalization(hop, kind="layer"):
    layer, rows = layers.Normalization(kind, 2, WIDTH), real(hop.sources)

    def plain(x):
        def mean(v):
            return (
                v.mean(2, True) if kind == "layer" else (v * rows).sum(1, True) / rows.sum(1, True)
            )

        centred = x - mean(x)
        return (
            centred / (mean(centred**2) + 1e-5).sqrt() * layer.weight[:, None] + layer.bias[:, None]
        )

    return layer, lambda x: layer(x, hop.sources), plain


def batch_normalization(hop):
    return normalization(hop, "batch")


LAYERS = [linear, convolution, propagation, dropout, relu_dropout, relu]
LAYERS += [normalization, batch_normalization]
GRAPHS = {
    "skip connection": lambda out, x: (out + x[:, : out.shape[1]]).sin(),
    "skip connection, the other way": lambda out, x: (2 * x[:, : out.shape[1]] + out).sin(),
    "used twice": lambda out, x: out.sin() + out * x[:, : out.shape[1]],
    "added to itself": lambda out, x: out + out,
}


@pytest.mark.parametrize("make", LAYERS)
@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("order", [1, 2])
def test_gradients_equal_autograds(make, graph, order):
    hop = block()
    assert len(set(hop.sources.counts)) == len(set(hop.targets.counts)) == 2  # so there is padding
    layer, ours, plain = make(hop)
    leaf = torch.randn(
        2, max(hop.sources.counts), WIDTH, generator=torch.Generator().manual_seed(0)
    )
    inputs, results = [leaf.requires_grad_(), *layer.parameters()], []
    for function in (ours, plain):
        x = leaf * 1
        out = function(x)
        assert torch.equal(x, leaf)
        rows = real(hop.sources if out.shape == x.shape else hop.targets)
        loss = (GRAPHS[graph](out, x) * rows).sum()
        if order == 2:
            (slope,) = torch.autograd.grad(loss, leaf, create_graph=True)
            loss = loss + (slope * real(hop.sources)).square().sum()
        results.append((out * rows, *torch.autograd.grad(loss, inputs)))
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("make", LAYERS)
def test_the_incoming_gradient_is_left_alone(make):
    x = torch.randn(2, max(block().sources.counts), WIDTH, requires_grad=True)
    out = make(block())[1](x * 1)
    gradient = torch.ones_like(out)
    out.backward(gradient)
    assert (gradient == 1).all()


def test_dropping_sparse_features_twice_drops_more():
    x, _ = receptive_field(BATCH, 2)
    identity, drop = torch.eye(23).expand(2, -1, -1), layers.Dropout(0.5, random())
    whole, once = x @ identity, drop(x)
    twice = drop(once) @ identity
    assert torch.equal(twice, 4 * whole * (twice != 0) * (once @ identity != 0))
    kept = [own.count_nonzero() / whole.count_nonzero() for own in (once @ identity, twice)]
    assert kept == pytest.approx([0.5, 0.25], abs=0.1)


def test_misuse_is_explained():
    x, (hop, _) = receptive_field(BATCH, 2)
    with pytest.raises(BenchError, match="Apply a `Linear`"):
        hop @ x
    with pytest.raises(ValueError, match=r"block\.sources before"):
        layers.Dropout(0.5, random())(torch.ones(2, max(hop.sources.counts), 3), hop.targets)
    batch = GraphDataModule(random_graph()).batch("train")
    with pytest.raises(BenchError, match="Define the function once"):
        for _ in range(20):
            receptive_field(batch, 1, lambda inputs: inputs.adjacency)
