"""`fusion`: what reaches its inputs, and its parts against independent answers."""

import copy
import io
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pytorch_lightning import Trainer
from sklearn.linear_model import Ridge
from torch_geometric.nn import APPNP

from bench.datamodules import GraphDataModule
from bench.datamodules.graph import Split
from bench.datamodules.settings import USUAL_SPLITS
from bench.errors import BenchError
from bench.models.fusion import evidence, views
from bench.models.fusion.model import SMOOTHING_STEPS, Fusion
from bench.models.settings import FusionSettings
from bench.training.fit import restored
from tests.graphs import TINY, random_graph
from tests.jobs import logits_of, plan_jobs, train
from tests.models.elsewhere import elsewhere

SPLIT = Split(np.arange(20), np.arange(20, 35), np.arange(35, 57))
both_tasks = pytest.mark.parametrize("task", ["multiclass", "multilabel"])


def split_graph(**shape):
    graph = random_graph(**shape)
    return replace(graph, published_splits=[SPLIT], default_split=USUAL_SPLITS["published"])


def relabelled(graph, nodes):
    y = graph.labels.toarray()
    y[nodes] = np.roll(y[nodes], 1, axis=1) if graph.task == "multiclass" else 1 - y[nodes]
    y[nodes, 0] += y[nodes].sum(1) == 0  # a node without labels would leave the split
    assert (y[nodes] != graph.labels[nodes].toarray()).any(1).all()
    return replace(graph, labels=sp.csr_array(y))


def trainer(**options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    return Trainer(max_epochs=2, accelerator="cpu", enable_checkpointing=False, **quiet | options)


def prepared(graph, **changes):
    data = GraphDataModule(graph)
    model = Fusion.for_data(data, dimensions=8, **changes)
    model(data.batch("train"))
    return model, data


def inputs(model):
    """Everything that the network reads of a node, nodes × values."""
    return torch.cat([model.columns[0], model.odds[0]], 1).numpy()


@both_tasks
def test_validation_and_test_labels_change_no_input(task):
    def after_a_whole_fit(graph):
        data = GraphDataModule(graph)
        model = Fusion.for_data(data, dimensions=8)
        trainer().fit(model, datamodule=data)
        trainer().test(model, datamodule=data, verbose=False)
        return np.append(inputs(model), model.prior)

    graph = split_graph(task=task)
    true = after_a_whole_fit(graph)
    for nodes in SPLIT.val, SPLIT.test:
        np.testing.assert_array_equal(after_a_whole_fit(relabelled(graph, nodes)), true)
    assert not np.array_equal(after_a_whole_fit(relabelled(graph, SPLIT.train)), true)


@pytest.mark.parametrize(
    ("shape", "folds"),
    [
        ({"task": "multilabel"}, 10),
        ({"task": "multiclass", "features": "dense"}, 2),
        ({"task": "multilabel", "features": None, "directed": True}, 50),
    ],
)
def test_a_training_nodes_own_label_never_reaches_its_input(shape, folds):
    """The output's bias is no input: it is the same for every node, as a trained one is."""
    graph = split_graph(**shape)
    true = inputs(prepared(graph, folds=folds)[0])
    for node in SPLIT.train:
        changed = inputs(prepared(relabelled(graph, [node]), folds=folds)[0])
        np.testing.assert_array_equal(changed[node], true[node])
        for others in SPLIT.train, SPLIT.test:  # which do hear of it
            assert not np.array_equal(changed[others], true[others])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(2, 15))
def test_no_rows_whatever_let_an_own_label_through(seed, known, folds):
    random = np.random.default_rng(seed)
    rows = random.integers(0, 2, (12, 4)).astype(np.float32)  # with equal rows, and empty ones
    nodes, y = random.permutation(12)[:known], random.integers(0, 2, (known, 3)).astype(np.float32)
    both = [views.View(rows, 1.0), views.View(sp.csr_array(rows), 0.1)]

    def of_the_first(y):
        found = evidence.label_evidence(both, nodes, y, folds, 1.0, np.random.default_rng(0), {})
        assert np.isfinite(found).all()
        return np.array(found)[:, nodes[0]]

    np.testing.assert_array_equal(of_the_first(y), of_the_first(np.vstack([1 - y[0], y[1:]])))


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_evidence_is_a_ridge_regression_on_the_other_training_nodes(form):
    random = np.random.default_rng(0)
    rows = random.normal(0, 0.4, (40, 6)).astype(np.float32)
    y, nodes = (random.random((15, 3)) < 0.3).astype(np.float32), np.arange(15)
    found = evidence.label_evidence([views.View(form(rows), 3.0)], nodes, y, 15, 0.5, random, {})
    for node in range(40):
        told = nodes != node
        rate = (y[told].sum(0) + 0.5) / (told.sum() + 1)
        ridge = Ridge(1.5, fit_intercept=False).fit(rows[nodes[told]], y[told] - rate)
        shift = ridge.predict(rows[[node]])[0]
        odds = np.arcsinh(shift / (rate * (1 - rate)))
        np.testing.assert_allclose(found.odds[node, :, 0], odds, atol=1e-4)
        unseen = ridge.predict(rows[np.setdiff1d(np.arange(40), nodes[told])])
        length = np.sqrt(np.square(unseen).sum(1).mean())
        np.testing.assert_allclose(found.shifts[node, :, 0], shift / length, atol=1e-4)


def test_neighbourhoods_count_shared_neighbours():
    adjacency = random_graph().adjacency
    around = [{node, *adjacency[[node]].indices} for node in range(adjacency.shape[0])]
    shared = np.array(
        [[sum(len(around[n]) ** -0.5 for n in a & b) for a in around] for b in around]
    )
    lengths = np.sqrt(shared.diagonal())
    rows = views.neighbourhoods(adjacency)
    np.testing.assert_allclose((rows @ rows.T).toarray(), shared / np.outer(lengths, lengths), 1e-5)


def test_lookalikes_are_ranked_by_cosine():
    x = np.random.default_rng(0).normal(size=(30, 5)).astype(np.float32)
    cosine = x @ x.T / np.linalg.norm(x, axis=1)
    found = views.lookalikes(x, 4, {}).toarray()
    assert (np.count_nonzero(found, axis=1) == 4).all()
    np.testing.assert_array_equal(np.argsort(-found)[:, :4], np.argsort(-cosine)[:, :4])


def test_smoothing_is_appnp_on_the_logits():
    graph = split_graph()
    (plain, data), (smooth, _) = prepared(graph), prepared(graph, smoothing=0.7)
    mean = data.inputs.propagation("row").tocoo()
    edges, weights = torch.tensor(np.stack([mean.col, mean.row])).long(), torch.tensor(mean.data)
    with torch.no_grad():
        logits = plain.eval()(data.batch("all")).logits[0]
        expected = APPNP(SMOOTHING_STEPS, 0.3, normalize=False)(logits, edges, weights)
        torch.testing.assert_close(
            smooth.eval()(data.batch("test")).logits[0], expected[SPLIT.test]
        )


@pytest.mark.parametrize("features", [None, "dense"])
def test_a_checkpoint_predicts_without_any_label(features, tmp_path):
    data = GraphDataModule(split_graph(features=features), seeds=[0, 1])
    model, fitting = Fusion.for_data(data, smoothing=0.5), trainer()
    fitting.fit(model, datamodule=data)
    fitting.save_checkpoint(tmp_path / "fusion.ckpt")
    loaded = Fusion.load_from_checkpoint(tmp_path / "fusion.ckpt")
    first, second = (trainer().predict(m, datamodule=data)[0] for m in (model, loaded))
    assert first.std(1).min() > 0 and torch.equal(first, second)


@pytest.mark.parametrize("part", ["adjacency", "features", "nodes"])
def test_a_trained_model_refuses_another_graph(part):
    graph, other = split_graph(), split_graph(seed=1, nodes=80 if part == "nodes" else 60)
    if part != "nodes":
        other = replace(graph, **{part: getattr(other, part)})
    model, _ = prepared(graph)
    model.eval()(GraphDataModule(relabelled(graph, SPLIT.test)).batch("all"))
    with pytest.raises(BenchError, match="trained on other edges or features"):
        model(GraphDataModule(other).batch("all"))


def logits_on(model, batch):
    with torch.no_grad():
        return model.eval()(batch).logits


@pytest.mark.parametrize(
    ("features", "dimensions"), [(None, 8), ("dense", 8), ("dense", 30), ("sparse", 8)]
)
def test_a_permuted_graph_gives_nearly_the_same_logits(features, dimensions):
    data = GraphDataModule(split_graph(features=features))
    model = Fusion.for_data(data, dimensions=dimensions, smoothing=0.5)
    expected, order = logits_on(model, data.batch("all")), np.random.default_rng(0).permutation(60)
    batch = elsewhere(data, order)
    torch.testing.assert_close(logits_on(model, batch), expected[:, order], atol=0.05, rtol=0)
    # Untrained logits say little of the inputs. X V is not quite a randomised SVD's U s.
    for found, stored in zip(model.tables(batch), (model.columns, model.odds), strict=True):
        assert (found - stored[:, order]).norm() < 0.05 * stored.norm()
    assert torch.equal(logits_on(model, elsewhere(data, np.arange(60))), expected)


@pytest.mark.parametrize("features", ["dense", "sparse"])
def test_another_graph_may_store_its_features_the_other_way(features):
    model, data = prepared(split_graph(features=features))
    x, nodes = data.graph.features, np.arange(10, 60)
    other = replace(data.graph, features=x.toarray() if sp.issparse(x) else sp.csr_array(x))
    torch.testing.assert_close(
        logits_on(model, elsewhere(data, nodes, other)), logits_on(model, elsewhere(data, nodes))
    )


@pytest.mark.parametrize("features", [None, "dense", "sparse"])
def test_the_state_alone_scores_a_grown_or_an_unknown_graph(features):
    grown, settings = split_graph(features=features, nodes=80, directed=True), {"dimensions": 8}
    data = GraphDataModule(grown, [0, 1], {"inductive": True})
    model, fresh = Fusion.for_data(data, **settings), Fusion.for_data(data, **settings)
    other = GraphDataModule(split_graph(features=features, seed=1), [0, 1])
    used = Fusion.for_data(other, **settings)
    used(other.batch("train"))
    model(data.batch("train"))
    for batch in data.batch("all"), elsewhere(other, np.arange(60), is_known=False):
        assert logits_on(model, batch).isfinite().all()
        fresh.load_state_dict(model.state_dict())
        assert torch.equal(logits_on(fresh, batch), logits_on(model, batch))
    fresh.load_state_dict(used.state_dict())  # what it kept of the batch is out of date
    assert torch.equal(logits_on(fresh, batch), logits_on(used, batch))


def test_an_unseen_node_lies_among_its_known_neighbours():
    path = sp.csr_array(np.eye(7, k=1) + np.eye(7, k=-1), dtype=np.float32)
    data = GraphDataModule(replace(random_graph(nodes=7), adjacency=path))
    data.inputs.known = np.array([1, -1, 0, -1, -1, -1, -1])
    found = views.placed(data.inputs, np.array([[3.0, 0], [0, 4]]), 5)
    np.testing.assert_allclose(found, [[0, 4], [3, 4], [3, 0], *[[5, 0]] * 3, [0, 0]])


def test_test_nodes_change_nothing_before_an_inductive_test():
    def outcome(graph):
        data = GraphDataModule(graph, split={"inductive": True})
        model = Fusion.for_data(data, dimensions=8)
        trainer().fit(model, datamodule=data)
        return model.state_dict(), *(logits_on(model, data.batch(p)) for p in ("val", "test"))

    graph, other = split_graph(features="dense"), split_graph(features="dense", seed=1)
    is_test = np.isin(np.arange(60), SPLIT.test)[:, None]
    edges = np.where(is_test | is_test.T, other.adjacency.toarray(), graph.adjacency.toarray())
    features = np.where(is_test, other.features, graph.features)
    *before, test = outcome(graph)
    *after, changed = outcome(replace(graph, adjacency=sp.csr_array(edges), features=features))
    torch.testing.assert_close(after, before, atol=0, rtol=0)
    assert not torch.equal(test, changed)


@pytest.mark.parametrize(
    ("name", "added"), [("fusion", "fitted."), ("label-propagation", ("prior", "shift"))]
)
def test_earlier_weights_predict_and_can_be_made_portable(name, added):
    (job,) = plan_jobs("synthetic", name, TINY)
    (trial,) = train("synthetic", name, TINY, keep_weights=True)
    state = torch.load(io.BytesIO(trial.weights))
    file = io.BytesIO()
    torch.save({key: value for key, value in state.items() if not key.startswith(added)}, file)
    old, data = restored(job, 0, io.BytesIO(file.getvalue()))
    portable, _ = restored(job, 0, io.BytesIO(file.getvalue()), portable=True)
    torch.testing.assert_close(dict(portable.state_dict()), state)
    assert torch.equal(logits_on(old, data.batch("all")), logits_on(portable, data.batch("all")))


def test_memory_grows_with_the_nodes_and_not_their_square(monkeypatch):
    monkeypatch.setattr(views, "CANDIDATES", 256)
    data = GraphDataModule("synthetic", synthetic={"nodes": 12_000, "edges": 24_000, "labels": 3})
    model, batch = Fusion.for_data(data, dimensions=8, lookalikes=5, folds=2), data.batch("train")
    tracemalloc.start()
    model.before_training(batch)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.columns.numel() * 4 < peak < 12_000**2 / 4


@pytest.mark.parametrize("features", [None, "dense", "sparse"])
@pytest.mark.parametrize("dimensions", [1, 5, 200])
def test_the_announced_sizes_are_those_made(features, dimensions):
    data, chosen = GraphDataModule(random_graph(features=features)), {"dimensions": dimensions}
    described = views.describe(data.inputs, FusionSettings(**chosen), bool(features), {})
    sizes = FusionSettings(**chosen).sizes(data.inputs.num_features if features else 0, 0)
    assert (described.columns.shape[1], len(described.views)) == sizes
    assert np.isfinite(described.columns).all()


@both_tasks
def test_the_consistency_loss_is_the_cross_entropy_with_sharpened_smoothed_predictions(task):
    model, data = prepared(split_graph(task=task), consistency=2, smoothing=0.5)
    everywhere, batch = data.batch("all"), data.batch("train")
    z = model.eval()(everywhere).logits[0].detach() / 0.7
    drawn = copy.deepcopy(model.unlabelled.generators[0]).integers(60, size=512)
    own = model._network(model.columns, model.odds).logits[0]  # which has no dropout in `eval`
    if task == "multiclass":
        losses = -(z.softmax(1) * own.log_softmax(1)).sum(1)
    else:
        losses = -(z.sigmoid() * own.sigmoid().log() + (-z).sigmoid() * (-own).sigmoid().log())
    value, weight = model.extra_losses(model(batch), batch)["consistency"]
    torch.testing.assert_close(value[0], losses[drawn].mean())
    assert weight == 0  # until the targets are worth something


@both_tasks
def test_consistency_changes_training_alike_in_any_pack_and_reads_no_test_label(task):
    graph = split_graph(task=task)
    base = {"model.dimensions": 8, "train.epochs": 27, "train.select": "last"}

    def logits(graph, weight, seeds=(1,)):
        return logits_of(train(graph, "fusion", base | {"model.consistency": weight}, seeds)[-1])

    alone = logits(graph, 1)
    assert not np.allclose(alone, logits(graph, 3), atol=1e-4)
    np.testing.assert_array_equal(logits(relabelled(graph, SPLIT.test), 1, (0, 1)), alone)
