from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from bench.datamodules import GraphDataModule
from bench.models import MLGCN
from bench.models.packed.negatives import Noise, Sampler
from tests.graphs import random_graph


def slow_losses(h, z, y, negatives_of):
    """The equations, term by term. `negatives_of(j)` lists labels with their weights."""

    def term(u, j):
        pushed = sum(weight * F.logsigmoid(-u @ z[n]) for n, weight in negatives_of(j))
        return -F.logsigmoid(u @ z[j]) - pushed

    def mean(values):
        return sum(values) / len(values)

    labels = [np.flatnonzero(row) for row in y]
    node = mean([mean([term(h[i], j) for j in own]) for i, own in enumerate(labels) if len(own)])
    pairs = [[term(z[j], k) for j, k in permutations(own, 2)] for own in labels if len(own) > 1]
    return node, mean([mean(terms) for terms in pairs])


def setting(**settings):
    data = GraphDataModule(random_graph(), seeds=[1, 2], split={"train": 14})
    model = MLGCN.for_data(data, hidden=6, dropout=0, **settings)
    model.label_embeddings.data *= 4
    return model, data.batch("train")


def test_closed_form_equals_the_equations_forward_and_backward():
    model, batch = setting(negative_mode="closed_form", negatives=3)
    output = model(batch)
    ours = model.extra_losses(output, batch)
    y = batch.labels[1].toarray()
    noise = y.sum(0) ** 0.75

    def expected_negatives(j):
        return [(n, 3 * noise[n] / (noise.sum() - noise[j])) for n in range(len(noise)) if n != j]

    slow = slow_losses(output.hidden[1], model.label_embeddings[1], y, expected_negatives)
    for fast, plain in zip((ours["node"].value[1], ours["label"].value[1]), slow, strict=True):
        torch.testing.assert_close(fast, plain)
        inputs = model.label_embeddings, model.convs[0].weight
        options = {"retain_graph": True, "materialize_grads": True}
        gradients = [torch.autograd.grad(loss, inputs, **options) for loss in (fast, plain)]
        torch.testing.assert_close(*gradients)


def test_sampled_losses_equal_the_equations_for_known_draws(monkeypatch):
    def remember(self, noise, positives):
        self.positives = positives.astype(np.int64)

    monkeypatch.setattr(Sampler, "__init__", remember)
    monkeypatch.setattr(Sampler, "draw", lambda self, random: (self.positives + 2) % 5)
    model, batch = setting()
    output = model(batch)
    ours = model.extra_losses(output, batch)
    y, z = batch.labels[1].toarray(), model.label_embeddings[1]
    slow = slow_losses(output.hidden[1], z, y, lambda j: [((j + 2) % 5, 1)] * 5)
    torch.testing.assert_close((ours["node"].value[1], ours["label"].value[1]), slow)


@torch.no_grad()
def test_the_samplers_mean_is_the_closed_form():
    exact, batch = setting(negative_mode="closed_form")
    sampled, _ = setting()
    output = exact(batch)
    draws = [sampled.extra_losses(output, batch) for _ in range(1500)]
    for name in ("node", "label"):
        term = exact.extra_losses(output, batch)[name]
        values = torch.stack([draw[name].value for draw in draws]).double()
        assert (values.std(0) > 0).all()
        assert ((values.mean(0) - term.value).abs() < 4 * values.std(0) / len(values) ** 0.5).all()


def test_the_total_is_cross_entropy_plus_the_weighted_terms():
    model, batch = setting(lambda_node=0.3, lambda_label=0.7)
    step = model.training_step(batch)
    fit, node, label = (step["curves"][f"train/loss_{name}"] for name in ("fit", "node", "label"))
    torch.testing.assert_close(step["loss"], (fit + 0.3 * node + 0.7 * label).sum())


@given(st.lists(st.integers(0, 10_000), min_size=2, max_size=300).map(np.array))
def test_a_negative_is_a_seen_label_and_never_the_positive(counts):
    counts[[0, len(counts) // 2]] += 1
    positives = np.flatnonzero(counts).repeat(50)
    negatives = Sampler(Noise(counts), positives).draw(np.random.default_rng(0))
    assert (negatives != positives).all()
    assert (counts[negatives] > 0).all()


def test_negatives_follow_the_counts_to_the_power_three_quarters():
    counts = np.array([1, 900, 30, 5000, 2, 77])
    drawn = Sampler(Noise(counts), np.full(200_000, 1)).draw(np.random.default_rng(0))
    weights = np.delete(counts, 1) ** 0.75
    observed = np.delete(np.bincount(drawn), 1)
    assert chisquare(observed, weights / weights.sum() * len(drawn)).pvalue > 0.01


@pytest.mark.parametrize("mode", ["sampled", "closed_form"])
@pytest.mark.parametrize("case", ["one label", "no pair", "no label", "no edge"])
@pytest.mark.parametrize("layers", [1, 2])
def test_degenerate_graphs_give_finite_losses_and_gradients(case, mode, layers):
    graph = random_graph(edges=0 if case == "no edge" else 90)
    y = {
        "one label": np.eye(5)[[2] * 60],
        "no pair": np.eye(5)[np.arange(60) % 5],
        "no label": np.zeros((60, 5)),
    }.get(case, graph.labels)
    data = GraphDataModule(replace(graph, labels=sp.csr_array(y, dtype=np.float32)))
    model = MLGCN.for_data(
        data, negative_mode=mode, layers=layers, train={"pos_weight": "balanced"}
    )
    step = model.training_step(data.batch("train"))
    step["loss"].backward()
    assert step["loss"].isfinite()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
    assert (step["curves"]["train/loss_label"] == 0) == (case != "no edge")


@pytest.mark.parametrize(("most", "is_sampled"), [(10**6, True), (10, False)])
def test_under_a_users_trainer_too_many_draws_give_way_to_the_closed_form(
    monkeypatch, most, is_sampled
):
    monkeypatch.setattr("bench.models.settings.MOST_DRAWS", most)
    model, batch = setting()
    first, second = (model.extra_losses(model(batch), batch)["label"].value for _ in range(2))
    assert torch.equal(first, second) != is_sampled
