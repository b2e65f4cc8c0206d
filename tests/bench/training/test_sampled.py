"""Training in mini-batches."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from pytorch_lightning import Callback, Trainer
from torch_geometric.nn import APPNP, ChebConv, GCNConv, LayerNorm, SAGEConv

from bench.datamodules import GraphDataModule
from bench.datamodules.sampling import MiniBatches
from bench.errors import BenchError
from bench.models import GCN, NodeClassifier, Output
from bench.plan.config import Config
from bench.plan.estimates import estimate
from bench.plan.overrides import parse_overrides
from bench.plan.packs import Capacity, make_packs
from bench.plan.request import Request, choose_models
from bench.plan.sources import choose_datasets
from bench.training.fit import build, quiet_lightning
from tests.graphs import random_graph
from tests.jobs import logits_of, plan_jobs, train

SAGE, LABEL_SAGE = "examples/model.py:Sage", "examples/labels.py:LabelSage"


class Layers(torch.nn.Module):
    def __init__(self, *layers):
        super().__init__()
        self.layers = torch.nn.ModuleList(layers)

    def forward(self, x, edge_index):
        for layer in self.layers:
            x = layer(x) if isinstance(layer, LayerNorm) else layer(x, edge_index)
        return x


def cached_gcn(i, o):
    return Layers(GCNConv(i, 8, cached=True), GCNConv(8, o, cached=True))


def cheb(i, o):
    return Layers(ChebConv(i, o, 2))


def appnp(i, o):
    return Layers(SAGEConv(i, o), APPNP(3, 0.1))


class Gated(torch.nn.Module):
    def __init__(self, i, o):
        super().__init__()
        self.convs = torch.nn.ModuleList([SAGEConv(i, o), SAGEConv(o, o), SAGEConv(o, o)])
        self.gate = torch.nn.Parameter(torch.tensor(1e-5))

    def forward(self, x, edge_index):
        x = self.convs[0](x, edge_index)
        for conv in self.convs[1:]:
            x = x + self.gate * conv(x, edge_index)
        return x


class Edgeless(NodeClassifier):
    def build(self):
        self.bias = torch.nn.Parameter(torch.zeros(1, 1, self.out_channels))

    def forward(self, batch):
        return Output(self.bias.expand(-1, len(batch), -1))


def graph_norm(i, o):
    return Layers(SAGEConv(i, o), LayerNorm(o, mode="graph"))


@pytest.mark.parametrize(
    ("model", "features", "task", "settings"),
    [
        ("gcn", "dense", "multiclass", {"train.class_weight": "balanced"}),
        ("gcn", "sparse", "multilabel", {"model.input_dropout": 0.5, "model.layers": 3}),
        ("gcn", None, "multilabel", {"model.norm_layer": "batch", "train.lr": 1e-4}),
        ("partly-ml-gcn", "sparse", "multiclass", {"split.inductive": True}),
        ("ml-gcn", "dense", "multilabel", {"train.pos_weight": "balanced"}),
        ("sage", "dense", "multilabel", {}),
        ("gat", "sparse", "multiclass", {"model.attention_dropout": 0.3}),
        ("mlp", "dense", "multilabel", {}),
        (LABEL_SAGE, "dense", "multilabel", {"train.label_masking": 0.5}),
    ],
)
def test_one_batch_with_all_neighbours_is_full_batch_training(model, features, task, settings):
    graph, settings = random_graph(features=features, task=task), {"train.epochs": 6} | settings
    (full,) = train(graph, model, settings)
    (sampled,) = train(graph, model, settings | {"train.batch_size": 1000})
    assert sampled.record.experiment.key != full.record.experiment.key
    np.testing.assert_allclose(logits_of(sampled), logits_of(full), atol=2e-3)
    for name, curve in full.details.curves.items():
        np.testing.assert_allclose(sampled.details.curves[name].values, curve.values, atol=1e-3)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    "model", ["ml-gcn", "sage", "gat", "cheb", "gcnii", SAGE, LABEL_SAGE, cached_gcn, appnp]
)
def test_chunks_score_exactly_whatever_the_fanout(model, directed):
    graph = random_graph(nodes=150, edges=200, features="dense", directed=directed)
    settings = {"data.direction": "along" if directed else "undirected", "train.fanout": 1}
    (job,) = plan_jobs(graph, model, settings | {"train.batch_size": 40})
    network, data = build(job, [0])
    with torch.no_grad():
        chunked, whole = (network.eval()(data.batch("all").in_chunks(n)) for n in (40, None))
    torch.testing.assert_close(chunked, whole, atol=1e-5, rtol=1e-5)


def test_the_mean_gradient_of_an_epochs_batches_is_the_whole_gradient():
    """So label weights and negatives follow all training nodes, and not one batch's."""
    settings = {"model.dropout": 0, "model.negative_mode": "closed_form", "split.train": 36}
    settings |= {"train.pos_weight": "balanced", "train.batch_size": 12}
    (job,) = plan_jobs(random_graph(features="dense"), "partly-ml-gcn", settings)
    model, data = build(job, [0])

    def gradient(batches):
        loss = sum(model.training_step(batch)["loss"] for batch in batches) / len(batches)
        return torch.autograd.grad(loss, [*model.parameters()])

    epoch = list(data.train_dataloader())[:3]
    torch.testing.assert_close(gradient(epoch), gradient([data.batch("train")]))


@pytest.mark.parametrize(
    ("module", "hops"), [(cached_gcn, 3), (cheb, 3), (appnp, 4), (SAGE, 2), (Gated, 3)]
)
def test_a_modules_reach_is_found(module, hops):
    (job,) = plan_jobs(random_graph(), module, {"train.batch_size": 8})
    assert job.spec.traits.hops == hops


def test_a_module_that_needs_the_whole_graph_declines(caplog):
    config, changes = Config("test"), parse_overrides({"train.batch_size": 8, "train.fanout": 2})
    models = choose_models([graph_norm, "mlp", "prior"], config)
    plan = Request(config, choose_datasets(random_graph(), config), models, changes).plan()
    (omission,) = plan.omissions
    assert omission.model == "graph_norm" and "mean over the whole graph" in omission.reason
    assert [(job.recipe.batch_size, job.recipe.fanout) for job in plan.jobs] == [
        (8, None),
        (None, None),
    ]
    assert "mlp reads no edges, so train.fanout does nothing" in caplog.text


def test_a_module_that_counts_outgoing_edges_declines_a_directed_graph():
    def outgoing(i, o):
        class Net(torch.nn.Linear):
            def forward(self, x, edge_index):
                sent = torch.bincount(edge_index[0], minlength=len(x))
                return super().forward(x) * (1 + sent[:, None])

        return Net(i, o)

    def plan(direction):
        settings = {"train.batch_size": 8, "data.direction": direction}
        models = [outgoing, SAGE]
        return Request.read(random_graph(directed=True), models, Config("test"), settings).plan()

    assert len(plan("undirected").jobs) == 2
    (omission,) = plan("along").omissions
    assert omission.model == "outgoing" and "more than what reaches it" in omission.reason


def test_a_modules_seeds_leave_the_gpus_generator_alone(monkeypatch):
    """Else finding its reach, at the first step, would give every seed one dropout stream there."""
    seeded = []
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeded.append)
    torch.manual_seed(5)
    assert seeded == [5]
    for settings in {"train.batch_size": 20}, {}:
        train(random_graph(edges=200), SAGE, settings | {"train.epochs": 2}, seeds=[3])
    assert seeded == [5]


def test_a_record_warns_where_sampling_was_not_what_it_seemed(monkeypatch):
    def warnings(model):
        settings = {"train.batch_size": 20, "train.fanout": 2, "train.epochs": 2}
        return " ".join(train(random_graph(edges=200), model, settings)[0].record.warnings)

    assert "train.fanout did nothing" in warnings(Edgeless)
    assert "fanout" not in warnings(SAGE)
    monkeypatch.setattr("bench.models.plain.wrapper.find_hops", lambda *_: 1)
    assert "looks further" in warnings(SAGE)


def test_ranks_divide_the_same_batches_and_an_epoch_has_each_node_once():
    whole = GraphDataModule(random_graph(), split={"train": 35}).batch("train")
    alone, *ranks = (
        list(MiniBatches(whole, 0, 16, None, lambda: range(2), *share))
        for share in [(0, 1), (0, 2), (1, 2)]
    )
    nodes = [batch.nodes[0].tolist() for batch in alone]
    assert [*map(len, nodes)] == [12, 12, 11] * 2 and nodes[:3] != nodes[3:]
    assert sorted(node for own in nodes[:3] for node in own) == whole.nodes[0].tolist()
    for own, *shares in zip(nodes, *ranks, strict=True):
        assert sorted(np.concatenate([share.nodes[0] for share in shares])) == own
        assert [share.sample.weight for share in shares] == [2 * len(s) / len(own) for s in shares]
    with pytest.raises(BenchError, match=r"Raise train\.batch_size"):
        MiniBatches(whole, 0, 2, None, lambda: range(1), 0, 2)


def test_a_masked_mini_batch_shows_every_training_label_but_its_hidden_ones():
    data = GraphDataModule(random_graph(), batch_size=9)
    batch = next(iter(data.train_dataloader()))
    shown = batch.masking(np.array([[1, 4]])).without_answers()
    expected = np.setdiff1d(data.splits[0].train, batch.nodes[0][[1, 4]])
    for seen in shown, shown.whole:
        assert seen.y_train[0].any(1).nonzero().ravel().tolist() == expected.tolist()


def test_a_seed_repeats_and_counts_epochs_as_passes():
    settings = {"train.batch_size": 10, "train.fanout": 2, "train.epochs": 5}
    graph = random_graph(edges=400)
    first, again = (train(graph, "ml-gcn", settings | {"train.validate_every": 2})[0] for _ in "ab")
    assert (logits_of(first) == logits_of(again)).all() and first.record.epochs == 5
    curves = first.details.curves
    assert (curves["train/loss"].epochs, curves["val/loss"].epochs) == ([1, 2, 3, 4, 5], [2, 4, 5])
    (unsampled,) = train(graph, "ml-gcn", settings | {"train.fanout": None})
    assert unsampled.details.curves["train/loss"].values != curves["train/loss"].values


def test_under_ones_own_trainer_each_epoch_is_shuffled_anew():
    quiet_lightning()
    seen = []

    class Watch(Callback):
        def on_train_batch_start(self, trainer, model, batch, index):
            seen.append(tuple(batch.nodes[0]))

    data = GraphDataModule(random_graph(), batch_size=12, fanout=3)
    trainer = Trainer(max_epochs=2, accelerator="cpu", barebones=True, callbacks=[Watch()])
    trainer.fit(GCN.for_data(data), data)
    assert len(set(seen)) == len(seen) == 6
    with pytest.raises(BenchError, match="same batch_size"):
        NodeClassifier.for_data(data, train={"batch_size": 5})


@pytest.mark.parametrize("model", ["ml-gcn", SAGE])
def test_a_job_that_does_not_fit_is_told_a_batch_size_that_does(model):
    settings = {"synthetic.nodes": 20_000, "synthetic.edges": 40_000, "model.hidden": 2048}
    (job,) = plan_jobs("synthetic", model, settings | {"train.shortcuts": model != SAGE})
    card = Capacity("cuda", 1, 0.6 * estimate(job).memory(1))
    (whole,) = make_packs([(job, [0, 1])], card)
    assert "would fit in mini-batches" in whole.refusal
    advice = whole.refusal.split("--set ")[1].split(". ")[0].split()
    (job,) = plan_jobs("synthetic", model, settings | dict(word.split("=") for word in advice))
    assert [pack.seeds for pack in make_packs([(job, [0, 1])], card)] == [(0,), (1,)]
    (whole,) = make_packs([(job, [0])], replace(card, memory=1))
    assert "No train.batch_size would fit" in whole.refusal
