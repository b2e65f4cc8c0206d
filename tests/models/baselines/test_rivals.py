"""Each rival beside its paper's equations, written with dense matrices on the whole graph."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy.sparse.csgraph import shortest_path

from bench.datamodules.datamodule import GraphDataModule
from bench.models.baselines import planetoid
from bench.models.catalog import resolve_model
from bench.plan.config import load_config
from bench.plan.recipes import recipes_for
from bench.training.fit import build, fit
from tests.graphs import random_graph
from tests.jobs import logits_of, named, plan_jobs, train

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
    [
        ("grand", {"model.batch_norm": True}),
        ("multifix", {"model.variant": "mlp3", "model.walks": 1}),
    ],
)
def test_other_forms_give_a_seed_the_same_bits_in_a_pack(name, settings):
    settings = settings | {"model.hidden": 7, "train.epochs": 3, "split.train": 7}
    (alone,), (_, packed) = (train(random_graph(), name, settings, s) for s in ([1], [0, 1]))
    np.testing.assert_array_equal(logits_of(alone), logits_of(packed))


@both_tasks
@pytest.mark.parametrize("variant", ["inductive", "transductive"])
def test_planetoid(task, variant, monkeypatch):
    monkeypatch.setattr(planetoid, "VALUES_AT_ONCE", 1)
    model, batch, x, _ = prepared(
        "planetoid", task, variant=variant, label_batches=2, walk_batches=1
    )
    model(batch)  # which trains the embedding
    is_free, bias = variant == "transductive", model.context_bias.clone().requires_grad_()
    own = [model.vectors] if is_free else [model.embedding.weight, bias]

    nodes, contexts = np.random.default_rng(0).integers(60, size=(2, 90))
    softmax = model.contexts.clone().requires_grad_()
    embeddings = model.vectors[0] if is_free else (x @ own[0][0] + bias).relu()
    scores = F.linear(embeddings[nodes], softmax[0, :, :-1], softmax[0, :, -1])
    loss = F.cross_entropy(scores, torch.tensor(contexts), reduction="sum")
    rate, slopes = (
        model.settings.pretraining().context_lr,
        torch.autograd.grad(loss, [softmax, *own]),
    )
    expected = [value - rate * slope for value, slope in zip([softmax, *own], slopes, strict=True)]
    model._learn(batch, 0, [(nodes, contexts)])
    learnt = [model.contexts, own[0], model.context_bias][: len(expected)]
    torch.testing.assert_close(learnt, expected, atol=1e-6, rtol=1e-5)

    embeddings = model.vectors[0] if is_free else linear(model.embedding, x).relu()
    parts = linear(model.from_features, x), linear(model.from_embedding, embeddings)
    chances = [part.softmax(1) if task == "multiclass" else part.sigmoid() for part in parts]
    every = *parts, linear(model.join, torch.cat(chances, 1))
    assert_same_loss(
        model, batch, sum(cross_entropy(z[batch.nodes[0]], batch, task) for z in every)
    )


def test_planetoids_pairs_share_a_label_or_lie_within_three_steps():
    graph, random = random_graph(), np.random.default_rng(0)
    known = np.arange(40, 60)  # the last three have no label
    y = graph.labels.toarray()
    (pairs,) = planetoid.label_pairs(known, graph.labels[known], 1, 20_000, random)
    alike = {(i, j) for i in known for j in known if y[i] @ y[j]}
    assert set(zip(*pairs, strict=True)) == alike
    (pairs,) = planetoid.walk_pairs(graph.adjacency, 1, 20_000, random)
    steps = shortest_path(graph.adjacency, unweighted=True)
    assert set(steps[pairs]) == {0, 1, 2, 3}


@both_tasks
def test_corgcn(task):
    model, batch, x, p = prepared("corgcn", task, "dense", hidden=6, dropout=0, neighbours=3)
    z = F.normalize(linear(model.label_encoder, model.label_vectors[0]), dim=1)
    h = encoded = linear(model.encoder, x)

    def closeness(u):
        return (1 + F.cosine_similarity(u, z, dim=-1)).unsqueeze(-1) / 2

    def mlp(layers, inputs):
        return linear(layers[1], linear(layers[0], inputs).relu())

    views, graphs = closeness(h[:, None]) * h[:, None], []
    for label in range(5):
        around = F.normalize((p > 0).float() @ views[:, label], dim=1)
        senders = (around @ around.T - 9 * torch.eye(60)).topk(3).indices
        graphs.append(torch.eye(60).scatter(1, senders, 1) / 4)
    for index, conv in enumerate(model.convs):
        h, views = (h.relu(), views.relu()) if index else (h, views)
        h = linear(conv, p @ h)
        views = torch.stack([linear(conv, graphs[c] @ views[:, c]) for c in range(5)], 1)
        queries = linear(model.query, z).expand(60, -1, -1)
        views = F.scaled_dot_product_attention(
            queries, views @ model.key[0], linear(model.value, views)
        )
    pooled = (closeness(views) * views).sum(1) / closeness(views).sum(1)
    nodes, y = batch.nodes[0], batch.y[0].float()
    main = cross_entropy(mlp(model.classifier, torch.cat([pooled, h], 1))[nodes], batch, task)

    contrast = F.cross_entropy(encoded[nodes] @ z.T, y / y.sum(1, keepdim=True))
    focal = 0
    for inputs in encoded[nodes], y @ z / y.sum(1, keepdim=True):
        chance = mlp(model.decoder, inputs).sigmoid()
        right = chance.where(y > 0, 1 - chance)
        focal -= ((1 - right) ** 2 * right.log() / y.sum(0).clamp(min=1).sqrt()).mean()
    terms = sum(term * (main / term / 3).detach() for term in (contrast, focal))
    assert_same_loss(model, batch, main + terms)


def test_corgcn_gives_a_node_the_same_logits_in_any_batch():
    data = GraphDataModule(random_graph(features="dense"))
    model = resolve_model("corgcn").load_class().for_data(data, candidates=16).eval()
    test, everywhere = data.batch("test"), model(data.batch("all")).logits
    for batch in test, test.in_chunks(5):
        torch.testing.assert_close(model(batch).logits, everywhere[:, test.nodes[0]])


def test_corgcn_halves_its_rate_by_epochs_and_not_steps():
    settings = {"train.epochs": 5, "train.batch_size": 9, "model.halve_every": 2, "model.hidden": 4}
    model, data = build(*plan_jobs(random_graph(), "corgcn", settings), [0])
    fit(model, data, torch.device("cpu"))
    assert model.trainer.optimizers[0].param_groups[0]["lr"] == 0.01 / 4


@pytest.mark.parametrize("name", ["planetoid", "grand", "multifix", "corgcn"])
def test_it_trains_in_mini_batches_and_on_unseen_nodes_or_declines(name):
    fields = resolve_model(name).settings.model_fields
    small = {f"model.{key}": 2 for key in fields if key.endswith(("_batches", "walks"))}
    small |= {"train.epochs": 2}
    (trial,) = train(random_graph(), name, small | {"train.batch_size": 9, "train.fanout": 2})
    assert not [warning for warning in trial.record.warnings if "fanout" in warning]
    unseen = small | {"split.inductive": True, "train.label_masking": 0.5}
    if name != "multifix":
        assert np.isfinite(logits_of(train(random_graph(), name, unseen)[0])).all()
    if name in ("multifix", "planetoid"):
        variant = {"model.variant": "transductive"} if name == "planetoid" else {}
        assert not plan_jobs(random_graph(), name, unseen | variant)


@pytest.mark.parametrize("name", ["planetoid", "grand", "multifix", "corgcn"])
def test_a_users_model_of_the_same_name_takes_not_its_recipe(name):
    def own(in_channels, out_channels, hidden=8, steps=1, dimensions=2): ...

    layers, found = load_config("default").layers, []
    for own.__name__ in name, "other":
        spec = resolve_model(own)
        (recipe,) = recipes_for(layers, named("cora"), spec)
        found.append((recipe.train, recipe.model.changed(), spec.space))
    assert found[0] == found[1]


def test_sgd_steps_as_torchs_does():
    recipe = {"optimizer": "sgd", "lr": 0.3, "weight_decay": 0.1}
    (ours, batch, *_), (theirs, *_) = (prepared("gcn", train=recipe) for _ in range(2))
    reference = torch.optim.SGD(theirs.parameters(), 0.3, weight_decay=0.1)
    for model, optimizer in (ours, ours.configure_optimizers()), (theirs, reference):
        model.training_step(batch)["loss"].backward()
        optimizer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
