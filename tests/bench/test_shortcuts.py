"""Which modules take shortcuts, how that shows, and what happens when they stop being possible."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch_geometric.nn import GCNConv

import bench
from bench.check import check_model
from bench.models.plain.shortcuts import expressions
from bench.plan.estimates import estimate
from bench.plan.sources import Graphs
from bench.prediction.predict import predict
from bench.store.folder import ResultsFolder
from bench.training import users_models
from bench.verify import stored_job
from tests.graphs import random_graph
from tests.jobs import logits_of, plan_jobs, train
from tests.models.plain.awkward import Halved

EXAMPLES = Path(__file__).parents[2] / "examples"
SAGE = f"{EXAMPLES}/model.py:Sage"
SHORT = {"train.epochs": 6, "train.select": "last"}
PLAIN = {"train.shortcuts": False}
FEATURELESS = SHORT | {"synthetic.nodes": 9000, "synthetic.edges": 9000, "synthetic.features": 0}


@pytest.fixture(scope="module")
def wide():
    words = sp.random_array((400, 2000), density=0.01, rng=0, dtype=np.float32, format="csr")
    return replace(random_graph(nodes=400, edges=1500), features=words)


class Late(torch.nn.Module):
    """From its fourth step on, it does what cannot be deferred."""

    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.first, self.second, self.steps = GCNConv(in_channels, 64), GCNConv(64, out_channels), 0

    def forward(self, x, edge_index):
        self.steps += self.training
        h = torch.nn.functional.dropout(self.first(x, edge_index), 0.5, self.training)
        return self.second(Halved.apply(h) if self.steps > 3 else h, edge_index)


class Embedded(torch.nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.vectors, self.conv = torch.nn.Embedding(9000, 8), GCNConv(in_channels, 8)
        self.last = GCNConv(8, out_channels)

    def forward(self, x, edge_index):
        return self.last(self.vectors.weight + self.conv(x, edge_index), edge_index)


@pytest.mark.parametrize("model", [SAGE, f"ml-gcn+{SAGE}"])
def test_without_dropout_both_paths_train_alike_under_different_keys(wide, model):
    settings = SHORT | {"model.dropout": 0.0, "train.label_masking": 0.3}
    (quick,), (plain,) = train(wide, model, settings), train(wide, model, settings | PLAIN)
    ours, theirs = quick.record.experiment, plain.record.experiment
    assert ours.revision == f"shortcuts1+{theirs.revision}" and ours.key != theirs.key
    assert not [warning for warning in quick.record.warnings if "plain path" in warning]
    np.testing.assert_allclose(logits_of(quick), logits_of(plain), atol=1e-4)


def test_a_seed_repeats_whether_or_not_the_comparison_came_before_it(wide):
    first, second = (train(wide, SAGE, SHORT, [4])[0] for _ in range(2))
    np.testing.assert_array_equal(logits_of(first), logits_of(second))
    assert not np.array_equal(logits_of(first), logits_of(train(wide, SAGE, SHORT, [5])[0]))


def test_a_small_graph_takes_the_plain_path_under_the_plain_key():
    (default,), (plain,) = (plan_jobs(random_graph(), SAGE, own) for own in ({}, PLAIN))
    assert (
        default.experiment.key == plain.experiment.key and "little" in default.spec.traits.why_plain
    )


def test_the_setting_is_reported_as_idle_for_a_built_in_model(caplog):
    (default,), (plain,) = (plan_jobs(random_graph(), "gcn", own) for own in ({}, PLAIN))
    assert default.experiment == plain.experiment and "train.shortcuts does nothing" in caplog.text


def test_a_module_that_changes_its_ways_starts_again_on_the_plain_path(wide):
    (late,), (plain,) = train(wide, Late, SHORT), train(wide, Late, SHORT | PLAIN)
    assert late.record.experiment.revision.startswith("shortcuts")
    assert any("plain path after all, since it calls" in own for own in late.record.warnings)
    np.testing.assert_array_equal(logits_of(late), logits_of(plain))


def test_shortcuts_that_disagree_on_the_real_graph_are_not_used(wide, monkeypatch):
    sound = expressions.Propagated.compute
    monkeypatch.setattr(expressions.Propagated, "compute", lambda *given: 1.1 * sound(*given))
    monkeypatch.setattr(users_models, "_confirmed", set())
    (doubted,), (plain,) = train(wide, SAGE, SHORT), train(wide, SAGE, SHORT | PLAIN)
    assert any("its logits were not the same" in own for own in doubted.record.warnings)
    np.testing.assert_array_equal(logits_of(doubted), logits_of(plain))


class Largest(TorchDispatchMode):
    values = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        if isinstance(result, torch.Tensor) and result.layout == torch.strided and result.is_cpu:
            self.values = max(self.values, result.untyped_storage().nbytes() // 4)
        return result


@pytest.mark.parametrize("model", [SAGE, f"{EXAMPLES}/labels.py:LabelSage", Embedded])
def test_a_graph_without_features_costs_no_dense_identity(model):
    with Largest() as largest:
        (trial,) = train("synthetic", model, FEATURELESS)
    assert trial.record.experiment.revision.startswith("shortcuts")
    assert not [warning for warning in trial.record.warnings if "plain path" in warning]
    assert 9000 * 8 <= largest.values < 3000**2


def test_the_estimate_follows_the_path():
    (quick,), (plain,) = (plan_jobs("synthetic", SAGE, FEATURELESS | own) for own in ({}, PLAIN))
    assert estimate(quick).per_seed < estimate(plain).per_seed / 2


def test_stored_experiments_of_either_path_are_verified_on_that_path():
    for own, takes in ({}, True), (PLAIN, False):
        (job,) = plan_jobs("synthetic", SAGE, FEATURELESS | {"synthetic.nodes": 1500} | own)
        assert stored_job(job.experiment, Graphs()).takes_shortcuts is takes


def test_predict_uses_weights_that_were_saved_on_the_plain_path(tmp_path, wide, caplog):
    caplog.set_level(logging.INFO)
    folder = ResultsFolder(tmp_path)
    for own in PLAIN, {}:
        settings = SHORT | {"train.weight_decay": 0} | own
        (trial,) = train(wide, SAGE, settings | {"decision.rule": "tuned"}, keep_weights=True)
        folder.add(trial)
        predict(
            wide,
            SAGE,
            tmp_path / "out.csv",
            overrides=SHORT | {"split.kind": "random"},
            results=tmp_path,
        )
        assert (
            f"Using the saved weights {folder.weights_path(trial.record.experiment, 0)}"
            in caplog.text
        )


def test_a_dry_run_and_check_say_which_apply(tmp_path, wide, caplog):
    caplog.set_level(logging.INFO)
    bench.run({"wide": wide, "small": random_graph()}, SAGE, dry_run=True, results=tmp_path)
    every = "sparse features, sparse products along edges, only the rows within reach"
    assert f"takes shortcuts: {every}." in caplog.text
    assert "takes the plain path, since shortcuts would save it little" in caplog.text
    found = [own for own in check_model(SAGE) if "shortcuts" in own.rule]
    assert [(own.status, every in own.advice) for own in found] == [("ok", True)] * 2
