"""Correct and Smooth beside PyG's, and as a step that follows any model."""

import io
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score
from torch_geometric import nn as pyg

from bench.check import check_model
from bench.datamodules.pyg import unlabelled_data
from bench.errors import BenchError
from bench.models.catalog import resolve_model
from bench.plan.config import load_config
from bench.plan.recipes import recipes_for
from bench.training.fit import restored
from tests.graphs import random_graph
from tests.jobs import logits_of, named, plan_jobs, train

OWN = f"{Path(__file__).parents[3]}/examples/model.py:Sage"
SHORT = {"train.epochs": 7, "train.validate_every": 3}  # the last is validated after the fit
ALPHAS = {"model.correction_alpha": 0.9, "model.smoothing_alpha": 0.6}


def with_and_without(graph, name, settings, added):
    """The trial with the step; and without it, the logits of all nodes and the data."""
    (trial,) = train(graph, f"correct-and-smooth+{name}", settings | added)
    (plain,) = train(graph, name, settings, keep_weights=True)
    assert trial.details.curves == plain.details.curves
    assert trial.record.selected_epoch == plain.record.selected_epoch
    model, data = restored(*plan_jobs(graph, name, settings), 0, io.BytesIO(plain.weights))
    return trial, model(data.batch("all")).logits[0].detach(), data


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("mlp", {}),
        (OWN, {}),
        ("ml-gcn+sage", {"train.batch_size": 9}),
        ("gcn", {"split.inductive": True}),
    ],
)
def test_it_equals_pygs_on_single_label_data(name, settings):
    graph = random_graph(task="multiclass")
    trial, logits, data = with_and_without(graph, name, SHORT | settings, ALPHAS)
    split, edges = data.splits[0], unlabelled_data(data.inputs).edge_index
    known = torch.tensor(graph.labels[split.train].toarray()), torch.tensor(split.train)
    expected = pyg.CorrectAndSmooth(50, 0.9, 50, 0.6)(logits.softmax(1), *known, edges)
    np.testing.assert_allclose(np.exp(logits_of(trial)), expected[split.test], atol=1e-5)


def test_multi_label_scores_follow_the_equations_and_then_choose_the_threshold():
    graph = random_graph(directed=True, features="dense")
    added = ALPHAS | {"model.correction_matrix": "column"}
    settings = SHORT | {"decision.rule": "tuned", "data.direction": "along", "train.lr": 0.1}
    trial, logits, data = with_and_without(graph, "mlp", settings, added)
    split, a, y = data.splits[0], data.inputs.adjacency.toarray(), graph.labels.toarray()

    def spread(start, alpha, matrix, lowest):
        h = start
        for _ in range(50):
            h = (alpha * matrix @ h + (1 - alpha) * start).clip(lowest, 1)
        return h

    z, errors = logits.sigmoid().numpy(), np.zeros(y.shape)
    errors[split.train] = (y - z)[split.train]
    usual = abs(errors[split.train]).sum(1).mean()
    for node, row in enumerate(spread(errors, 0.9, a / a.sum(0).clip(1), -1)):
        size = abs(row).sum()
        z[node] += row * (usual / size if 1000 * size >= usual else 1)
    z[split.train] = y[split.train]
    scores = spread(z, 0.6, a / a.sum(1, keepdims=True).clip(1), 0)
    np.testing.assert_allclose(
        torch.tensor(logits_of(trial)).sigmoid(), scores[split.test], atol=1e-5
    )
    tried = torch.arange(-3, 3, 0.25).sigmoid().tolist()
    found, *others = (
        f1_score(y[split.val], scores[split.val] > threshold, average="micro")
        for threshold in (trial.record.threshold, *tried)
    )
    assert found >= max(others)
    assert found == pytest.approx(trial.record.scores["val"]["micro_f1"])


def test_it_passes_the_check_that_users_run():
    findings = check_model("correct-and-smooth+mlp", overrides={"model.spread_steps": 3})
    assert {finding.status for finding in findings} == {"ok"}


def test_it_takes_the_recipe_of_the_model_that_it_follows():
    layers = load_config("default").layers
    (alone,), (followed,) = (
        recipes_for(layers, named("cora"), resolve_model(name))
        for name in ("ml-gcn+gat", "correct-and-smooth+ml-gcn+gat")
    )
    assert alone.train.changed() and followed.train == alone.train
    assert followed.model.changed() == alone.model.changed()


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("correct-and-smooth", "follows another model"),
        ("ml-gcn+correct-and-smooth+sage", "goes first"),
        ("correct-and-smooth+correct-and-smooth+sage", "already has"),
    ],
)
def test_a_misplaced_prefix_is_refused(name, advice):
    with pytest.raises(BenchError, match=advice):
        resolve_model(name)


def test_it_declines_a_graph_without_edges():
    assert not plan_jobs(random_graph(edges=0), "correct-and-smooth+mlp")
