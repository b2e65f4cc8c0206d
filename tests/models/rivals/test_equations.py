"""Each rival beside its paper's equations, written with dense matrices on the whole graph."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from bench.datamodules.datamodule import GraphDataModule
from bench.models.catalog import resolve_model
from tests.graphs import random_graph
from tests.jobs import logits_of, train

both_tasks = pytest.mark.parametrize("task", ["multiclass", "multilabel"])


def prepared(name, task="multilabel", features="sparse", **settings):
    """A model whose biases are not zero, its training batch, and dense X and P."""
    data = GraphDataModule(random_graph(task=task, features=features), split={"train": 12})
    model = resolve_model(name).load_class().for_data(data, **settings)
    torch.manual_seed(0)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    x, p = data.inputs.features, data.inputs.propagation().toarray()
    x = x.toarray() if features != "dense" else x
    return model, data.batch("train"), torch.tensor(x), torch.tensor(p)


def linear(layer, h):
    return h @ layer.weight[0] + layer.bias[0]


def cross_entropy(logits, batch, task):
    loss = F.cross_entropy if task == "multiclass" else F.binary_cross_entropy_with_logits
    return loss(logits, batch.y[0].float())


def assert_same_loss(model, batch, expected):
    found, parameters = model.training_step(batch)["loss"], list(model.parameters())
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-4)
    gradients = [
        torch.autograd.grad(loss, parameters, materialize_grads=True) for loss in (found, expected)
    ]
    torch.testing.assert_close(*gradients, atol=2e-5, rtol=1e-3)


@pytest.mark.parametrize(
    ("variant", "layers", "features"),
    [("linear", 2, "dense"), ("mlp1", 3, "sparse"), ("mlp3", 1, None)],
)
def test_multifix(variant, layers, features):
    small = {"hidden": 7, "dimensions": 4, "walks": 1, "label_layers": 3}
    model, batch, x, p = prepared(
        "multifix", features=features, variant=variant, layers=layers, **small
    )
    model(batch)  # which makes the embedding

    def branch(h, convs):
        for index, conv in enumerate(convs):
            h = linear(conv, p @ (h.relu() if index and variant != "linear" else h))
        return h

    y = torch.full((60, 5), 1 / 5)
    y[batch.nodes[0]] = batch.y[0].float()
    h = torch.cat([branch(x, model.convs), branch(y, model.label_convs), model.position[0]], 1)
    for index, layer in enumerate(model.readout):
        h = linear(layer, h.relu() if index else h)
    assert len(model.readout) == (3 if variant == "mlp3" else 1)
    assert_same_loss(model, batch, cross_entropy(h[batch.nodes[0]], batch, "multilabel"))


@both_tasks
@pytest.mark.parametrize("batch_norm", [False, True])
def test_grand(task, batch_norm, monkeypatch):
    settings = {"steps": 3, "samples": 3, "temperature": 0.4, "lambda_consistency": 0.7}
    model, batch, x, p = prepared("grand", task, dropout=0, batch_norm=batch_norm, **settings)
    kept = torch.rand(3, 1, 60, 1) < 0.5
    draws = iter(kept)
    monkeypatch.setattr(model.node_dropout.random, "dropout_flags", lambda *_: next(draws))
    mean_power = sum(torch.linalg.matrix_power(p, k) for k in range(4)) / 4

    def normalised(name, h):
        if not batch_norm:
            return h
        norm = getattr(model, name)
        statistics = [None] * 2 if model.training else [norm.running_mean[0], norm.running_var[0]]
        return F.batch_norm(h, *statistics, norm.weight[0], norm.bias[0], model.training)

    def mlp(features):
        h = linear(model.first, normalised("input_norm", mean_power @ features)).relu()
        return linear(model.last, normalised("hidden_norm", h))

    logits = torch.stack([mlp(x * own[0]) for own in kept])
    chances = logits.softmax(2) if task == "multiclass" else logits.sigmoid()
    mean = chances.detach().mean(0)
    sharp = mean**2.5
    sharp /= sharp.sum(1, keepdim=True) if task == "multiclass" else sharp + (1 - mean) ** 2.5
    distance = (chances - sharp).square().sum(2).mean() / (1 if task == "multiclass" else 5)
    fit = sum(cross_entropy(own[batch.nodes[0]], batch, task) for own in logits) / 3
    assert_same_loss(model, batch, fit + 0.7 * distance)
    torch.testing.assert_close(model.eval()(batch).logits[0], mlp(x / 2)[batch.nodes[0]])


@pytest.mark.parametrize(
    ("name", "settings"),
    [("grand", {"model.batch_norm": True}), ("multifix", {"model.variant": "mlp3"})],
)
def test_other_forms_give_a_seed_the_same_bits_in_a_pack(name, settings):
    settings = settings | {"model.hidden": 7, "train.epochs": 3, "split.train": 7}
    (alone,), (_, packed) = (train(random_graph(), name, settings, s) for s in ([1], [0, 1]))
    np.testing.assert_array_equal(logits_of(alone), logits_of(packed))
