"""What every entry of `MODELS` must do, on both tasks."""

import io
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
import torch

import bench
from bench.check import check_model
from bench.datamodules.graph import Split
from bench.datamodules.settings import USUAL_SPLITS
from bench.errors import BenchError
from bench.models.catalog import MODELS, resolve_model
from bench.plan.config import Layer, load_config
from bench.plan.estimates import estimate
from bench.plan.overrides import parse_overrides
from bench.plan.packs import Pack
from bench.plan.recipes import COMMAND_LINE, recipes_for
from bench.plan.request import Request
from bench.plan.sources import choose_datasets
from bench.store.folder import Trial
from bench.training.fit import build, quiet_lightning
from bench.training.trials import train_pack
from tests.graphs import TINY, random_graph
from tests.jobs import named

CONFIG = load_config("default")
# Each goes to the models that have it: every dropout is on, and DeepWalk is small.
SMALL = {"hidden": 12, "walks": 2, "walk_length": 8, "dimensions": 8}
SMALL |= {"label_batches": 5, "walk_batches": 3, "rounds": 10}
DROPOUTS = {n: 0.3 for s in MODELS.values() for n in s.settings.model_fields if "dropout" in n}
SETTINGS = SMALL | DROPOUTS

every_model = pytest.mark.parametrize("name", MODELS)
both_tasks = pytest.mark.parametrize("task", ["multiclass", "multilabel"])
quiet_lightning()


def plan(name, graph, overrides=None):
    spec = resolve_model(name)
    own = {f"model.{n}": value for n, value in SETTINGS.items() if n in spec.settings.model_fields}
    changes = parse_overrides(own | {"train.epochs": 6} | (overrides or {}))
    return Request(CONFIG, choose_datasets({"random": graph}, CONFIG), [spec], changes).plan()


def train(job, seeds=(1,), device="cpu"):
    trials = train_pack(Pack(job, seeds, estimate(job), keep_weights=True), torch.device(device))
    assert all(isinstance(trial, Trial) for trial in trials), trials
    return trials


@cache
def usual(name, task):
    (job,) = plan(name, random_graph(task=task)).jobs
    return job, train(job)[0]


def logits(trial):
    return np.load(io.BytesIO(trial.test_scores))["logits"]


def weights(trial):
    return torch.load(io.BytesIO(trial.weights))


def assert_same(first, second):
    np.testing.assert_array_equal(logits(first), logits(second))
    torch.testing.assert_close(weights(first), weights(second), rtol=0, atol=0)
    assert first.record.scores["val"] == second.record.scores["val"]
    assert first.record.selected_epoch == second.record.selected_epoch


@every_model
@both_tasks
def test_logits_are_finite_and_scores_in_range(name, task):
    job, trial = usual(name, task)
    assert logits(trial).shape == (trial.record.split_sizes["test"], job.graph.num_labels)
    assert logits(trial).dtype == np.float32 and np.isfinite(logits(trial)).all()
    assert trial.record.scores.keys() == {"val", "test"}
    assert all(0 <= v <= 1 for scores in trial.record.scores.values() for v in scores.values())
    assert len(trial.details.curves["train/loss"].values) == 6


@pytest.mark.parametrize("name", ["ml-gcn", "label-propagation", "gat", "multifix", "fusion"])
def test_each_kind_passes_the_check_that_users_run(name):
    own = MODELS[name].settings.model_fields
    findings = list(
        check_model(name, overrides={f"model.{n}": SETTINGS[n] for n in own if n in SETTINGS})
    )
    assert {finding.status for finding in findings} == {"ok"}, findings
    assert len(findings) == 2 * (6 + MODELS[name].packs)


@pytest.mark.parametrize("name", [name for name, spec in MODELS.items() if spec.packs])
@pytest.mark.parametrize(
    ("task", "kind"), [("multiclass", "random"), ("multilabel", "random"), ("multiclass", "fixed")]
)
def test_a_seed_alone_equals_the_seed_in_a_pack(name, task, kind):
    # Few training nodes on few edges, so that each seed's receptive field has its own size.
    graph = random_graph(task=task, features="dense" if task == "multiclass" else "sparse")
    overrides = {"train.epochs": 3} | ({"split.train": 7} if kind == "random" else {})
    (job,) = plan(name, graph if kind == "random" else with_fixed_split(graph), overrides).jobs
    first, packed, _ = train(job, (0, 1, 5))
    assert_same(packed, train(job)[0])
    if name not in ("prior", "label-propagation"):  # which draw nothing
        assert not np.array_equal(logits(first), logits(packed))


def with_fixed_split(graph):
    split = Split(np.arange(20), np.arange(20, 35), np.arange(35, 57))
    return replace(graph, published_splits=[split], default_split=USUAL_SPLITS["published"])


def with_other_labels(graph, nodes):
    y = graph.labels.toarray()
    y[nodes] = np.roll(y[nodes], 1, axis=1)
    return replace(graph, labels=sp.csr_array(y))


@every_model
@both_tasks
def test_only_training_labels_reach_the_logits(name, task):
    graph = with_fixed_split(random_graph(task=task))
    split = graph.published_splits[0]

    def run(changed, overrides=None):
        (job,) = plan(name, with_other_labels(graph, changed), overrides).jobs
        return train(job)[0]

    true = run([])
    assert_same(true, run(split.test))
    # Validation labels may choose the epoch, and nothing else.
    stopped = {"train.select": "last", "train.epochs": true.record.selected_epoch}
    np.testing.assert_array_equal(logits(true), logits(run(split.val, stopped)))
    assert not np.array_equal(logits(true), logits(run(split.train)))


@every_model
@both_tasks
def test_stored_weights_give_the_same_logits_in_a_fresh_model(name, task):
    job, trial = usual(name, task)
    model, data = build(job, [1])
    model.load_state_dict(weights(trial))
    with torch.no_grad():
        tested, everywhere = (model.eval()(data.batch(phase)) for phase in ("test", "all"))
    np.testing.assert_array_equal(tested.logits[0], logits(trial))
    assert everywhere.logits.shape == (1, job.graph.num_nodes, job.graph.num_labels)
    np.testing.assert_allclose(everywhere.logits[0, data.splits[0].test], logits(trial), atol=1e-5)


@every_model
@pytest.mark.parametrize(
    ("shape", "overrides", "declining"),
    [
        ({"features": None}, {}, {"mlp"}),
        ({"task": "multiclass"}, {"data.features": "none"}, {"mlp"}),
        ({"directed": True, "features": "dense"}, {"data.direction": "along"}, set()),
        ({"edges": 0}, {}, {"label-propagation", "deepwalk"}),
    ],
    ids=["featureless", "features off", "directed", "edgeless"],
)
def test_an_unusual_graph_is_trained_or_declined(name, shape, overrides, declining):
    planned = plan(name, random_graph(**shape), overrides | {"train.epochs": 2})
    if name in declining:
        assert not planned.jobs and "alone" in planned.omissions[0].reason
    else:
        assert np.isfinite(logits(train(planned.jobs[0])[0])).all()


@pytest.mark.parametrize("name", [name for name in MODELS if "ml-gcn" not in name])
@both_tasks
def test_ml_gcns_losses_train_it_or_are_refused(name, task):
    if not MODELS[name].has_hidden:
        with pytest.raises(BenchError, match="no hidden vectors"):
            resolve_model(f"ml-gcn+{name}")
        return
    graph, alone = random_graph(task=task), logits(usual(name, task)[1])
    (with_losses,) = train(plan(f"ml-gcn+{name}", graph).jobs[0])
    assert not np.allclose(logits(with_losses), alone)
    (weightless,) = train(plan(f"ml-gcn+{name}", graph, {"model.lambda_node": 0}).jobs[0])
    np.testing.assert_allclose(logits(weightless), alone, atol=1e-5)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "prior"])
@both_tasks
def test_it_learns_labels_that_both_edges_and_features_show(name, task):
    graph = random_graph(nodes=150, labels=3, task=task, features="dense")
    y = graph.labels.toarray()
    alike = (y[:, None] == y).all(2) & (np.random.default_rng(0).random((150, 150)) < 0.2)
    links = np.triu(alike, 1)
    graph = replace(graph, adjacency=sp.csr_array(links | links.T, dtype=np.float32))
    walking = {"model.walk_length": 40, "model.walks": 5} if name == "deepwalk" else {}
    (job,) = plan(name, graph, {"train.epochs": 25, "train.lr": 0.05} | walking).jobs
    assert train(job)[0].record.scores["val"]["macro_auroc"] > 0.75  # chance is 0.5


@pytest.mark.parametrize("dataset", ["cora", "citeseer", "pubmed", "yeast", "mine"])
@pytest.mark.parametrize(
    "change", [("epochs", 5), ("select", "last"), ("select", "macro_f1"), ("select", "loss")]
)
def test_every_recipe_takes_the_users_changes(dataset, change):
    layers = (*CONFIG.layers, Layer({"train": dict([change])}, COMMAND_LINE))
    for spec in MODELS.values():
        (recipe,) = recipes_for(layers, named(dataset), spec)
        assert getattr(recipe.train, change[0]) == change[1]


@pytest.mark.usefixtures("in_threads")
def test_all_models_run_from_one_command(tmp_path):
    overrides = TINY | {"train.epochs": 3, "synthetic.features": 0}
    overrides |= {f"model.{name}": value for name, value in SMALL.items()}
    options = {"seeds": 2, "results": tmp_path, "devices": "cpu", "workers": 1}
    results = bench.run("synthetic", "all", overrides=overrides, **options)
    assert not results.failures
    assert [omission.model for omission in results.omissions] == ["mlp"]
    trained = {(record.experiment.model, record.seed) for record in results.records}
    assert trained == {(name, seed) for name in MODELS.keys() - {"mlp"} for seed in (0, 1)}
