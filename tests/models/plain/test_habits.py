"""Modules as their authors write them are trained as meant, or refused with the cause."""

import io
import logging
import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric.nn import GCNConv

import bench
from bench.check import check_model
from bench.datamodules import GraphDataModule
from bench.errors import BenchError
from bench.models import GCN
from bench.models.catalog import resolve_model
from bench.plan.config import load_config
from bench.plan.recipes import recipes_for
from bench.training.fit import restored
from tests.graphs import random_graph
from tests.jobs import logits_of, named, plan_jobs, train

MULTI = random_graph(nodes=200, edges=300, features="dense")
SINGLE = random_graph(nodes=200, edges=300, features="dense", task="multiclass")
SHORT = {"train.epochs": 10, "train.validate_every": 1}
LAST = SHORT | {"train.select": "last"}


class Plain(nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.first, self.second = GCNConv(in_channels, 16), nn.Linear(16, out_channels)

    def forward(self, x, edge_index):
        return self.second(F.dropout(self.first(x, edge_index).relu(), 0.5, self.training))


def ending_in(function):
    class Net(Plain):
        def forward(self, x, edge_index):
            return function(self, super().forward(x, edge_index))

    return Net


def logits(model, settings=SHORT, seed=0, graph=SINGLE):
    return logits_of(train(graph, model, settings, [seed])[0])


class Spoils(Plain):
    """After six steps it answers backwards, by a counter that no state_dict holds."""

    steps = 0

    def forward(self, x, edge_index):
        self.steps += self.training
        return super().forward(x, edge_index) * (1 if self.training or self.steps <= 6 else -1)


class SpoilsByEpoch(Plain):
    def forward(self, x, edge_index, epoch):
        return super().forward(x, edge_index) * (1 if self.training or epoch <= 6 else -1)


@pytest.mark.parametrize("model", [Spoils, SpoilsByEpoch])
def test_the_tested_model_is_the_selected_one(model):
    (trial,) = train(SINGLE, model, SHORT | {"train.select": "loss"}, keep_weights=True)
    assert trial.record.selected_epoch == 6 and trial.weights
    np.testing.assert_allclose(logits_of(trial), logits(Plain, LAST | {"train.epochs": 6}))


def test_weights_that_lack_some_state_are_not_saved():
    def warm_up(self, z):
        self.steps = getattr(self, "steps", 0) + self.training
        return z * (1 + self.steps)

    (trial,) = train(SINGLE, ending_in(warm_up), SHORT, keep_weights=True)
    assert trial.weights is None and "They lack steps" in " ".join(trial.record.warnings)


def test_state_that_no_seed_brings_back_is_a_failure():
    def drift(self, z):
        type(self).calls = getattr(type(self), "calls", 0) + 1
        return z * (1 + type(self).calls // 8)

    with pytest.raises(BenchError, match=r"not the selected one|keep no state outside"):
        train(SINGLE, ending_in(drift), SHORT)


@pytest.mark.parametrize("draw", [np.random.rand, random.random, lambda: torch.rand(())])
def test_a_seed_decides_every_draw_even_in_testing(draw):
    def make(a, b):
        class Net(nn.Linear):
            def forward(self, x, edge_index):
                return super().forward(x) * (1 + draw())

        nn.init.ones_((net := Net(a, b, bias=False)).weight)
        return net

    first, again, other = (logits(make, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("call", ["torch.manual_seed(42)", "np.random.seed(0)", "random.seed(1)"])
@pytest.mark.parametrize("place", ["built", "called"])
def test_a_module_that_seeds_itself_is_refused_with_the_line(tmp_path, call, place):
    code = "import random, torch, numpy as np\nclass Net(torch.nn.Linear):\n"
    code += (
        "    def forward(self, x, edges):\n        {called}\n        return super().forward(x)\n"
    )
    code += "def make(a, b):\n    {built}\n    return Net(a, b)"
    (tmp_path / "net.py").write_text(code.format(**{"built": "", "called": "", place: call}))
    with pytest.raises(BenchError, match=f"net.py, line {7 if place == 'built' else 4}"):
        plan_jobs(SINGLE, f"{tmp_path}/net.py:make")


def test_a_module_meets_no_other_graph():
    sizes = set()
    model = ending_in(lambda _, z: sizes.add(tuple(z.shape)) or z)
    train(SINGLE, model, SHORT, keep_weights=True)
    assert sizes == {(200, 5)}


class EmbedsLate(Plain):
    vectors = None

    def forward(self, x, edge_index):
        if "late" not in self._parameters:
            self.late = nn.Parameter(torch.zeros(len(x), 5))
        return super().forward(x, edge_index) + self.late


def test_a_parameter_of_the_first_call_is_trained_and_saved():
    (trial,) = train(SINGLE, EmbedsLate, LAST, keep_weights=True)
    (job,) = plan_jobs(SINGLE, EmbedsLate, LAST)
    assert restored(job, 0, io.BytesIO(trial.weights))[0].module.late.abs().max() > 0.05


def test_a_parameter_that_is_made_during_training_is_refused():
    def grow(self, z):
        self.steps = getattr(self, "steps", 0) + self.training
        if self.steps == 3:
            self.late = nn.Parameter(torch.zeros(1))
        return z

    with pytest.raises(BenchError, match=r"module\.late was made after training began"):
        train(SINGLE, ending_in(grow), LAST)


def test_weights_that_no_optimiser_would_find_are_refused():
    class InAList(Plain):
        def __init__(self, a, b):
            super().__init__(a, b)
            self.more = [nn.Linear(b, b)]

        def forward(self, x, edge_index):
            return self.more[0](super().forward(x, edge_index))

    with pytest.raises(BenchError, match=r"nn\.ModuleList"):
        plan_jobs(SINGLE, InAList)


def test_linkx_is_told_the_number_of_nodes():
    settings = {"model.hidden_channels": 8, "model.num_layers": 1}
    findings = check_model("torch_geometric.nn.models:LINKX", overrides=settings)
    assert {finding.status for finding in findings} == {"ok"}


@pytest.mark.parametrize(
    ("graph", "function"),
    [
        (MULTI, torch.sigmoid),
        (SINGLE, torch.sigmoid),
        (SINGLE, lambda z: z.softmax(1)),
        (MULTI, F.logsigmoid),
        (MULTI, lambda z: z.log_softmax(1)),
    ],
)
def test_probabilities_are_refused(graph, function):
    with pytest.raises(BenchError, match="raw logits"):
        plan_jobs(graph, ending_in(lambda _, z: function(z)))


def test_a_module_may_take_a_data_without_labels_and_end_in_log_softmax():
    class TakesData(Plain):
        def forward(self, data):
            assert data.y is None and data.num_nodes == 200
            return super().forward(data.x, data.edge_index).log_softmax(dim=1)

    expected = torch.from_numpy(logits(Plain, LAST)).log_softmax(1)
    np.testing.assert_allclose(logits(TakesData, LAST), expected, atol=1e-4)


class Optimises(Plain):
    def configure_optimizers(self):
        decayed = {"params": self.first.parameters(), "weight_decay": 0.1}
        optimizer = torch.optim.RMSprop([decayed, {"params": self.second.parameters()}], lr=0.02)
        return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 3, 0.5)]


def test_an_own_optimiser_and_scheduler_train_as_in_a_plain_loop():
    data = GraphDataModule(SINGLE, seeds=[0]).data
    torch.manual_seed(0)
    module = Optimises(23, 5)
    (optimizer,), (scheduler,) = module.configure_optimizers()
    for _ in range(10):
        optimizer.zero_grad()
        found = module(data.x, data.edge_index)[data.train_mask]
        F.cross_entropy(found, data.y[data.train_mask]).backward()
        optimizer.step()
        scheduler.step()
    expected = module.eval()(data.x, data.edge_index)[data.test_mask].detach()
    np.testing.assert_allclose(logits(Optimises, LAST | {"train.lr": 9}), expected, atol=1e-4)


def test_a_plateau_is_judged_by_new_validations_only():
    class Patient(Plain):
        def configure_optimizers(self):
            optimizer = torch.optim.Adam(self.parameters(), 0.001)
            return [optimizer], [torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=2)]

    class Steady(Plain):
        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters(), 0.001)

    seldom = LAST | {"train.epochs": 15, "train.validate_every": 5}
    np.testing.assert_array_equal(logits(Patient, seldom), logits(Steady, seldom))


def test_a_module_that_reads_labels_cannot_learn_to_copy_its_own():
    class Copies(Plain):
        def forward(self, x, edge_index, y_train):
            return super().forward(x, edge_index) + 20 * y_train

    graph = random_graph(nodes=600, edges=100, features="dense", task="multiclass")

    def score(model, **settings):
        (trial,) = train(graph, model, {"train.epochs": 60} | settings)
        return trial.record.scores["val"]["micro_f1"]

    assert score(Copies) > score(Plain) - 0.1 > score(Copies, **{"train.label_masking": 0})


def test_on_a_citation_graph_only_the_built_in_gcn_decays_its_first_layer_alone():
    layers = load_config("default").layers
    own, gcn = (recipes_for(layers, named("cora"), resolve_model(m))[0] for m in (Plain, "gcn"))
    assert (own.train.decay_on, gcn.train.decay_on) == ("all", "first_layer")
    assert (own.train.weight_decay, own.data.features) == (5e-4, "row")


def test_a_run_says_how_a_users_model_trains(caplog, tmp_path):
    caplog.set_level(logging.INFO)
    bench.run(SINGLE, [Plain, Optimises], results=tmp_path, dry_run=True)
    plain, own = (line for line in caplog.messages if "trains with" in line)
    assert "train.lr=0.01" in plain and "own RMSprop, so train.lr" in own


def test_a_loaded_subclass_is_not_prepared_again():
    class Prepares(GCN):
        calls = 0

        def before_training(self, batch):
            type(self).calls += 1

    (trial,) = train(SINGLE, Prepares, SHORT, keep_weights=True)
    (job,) = plan_jobs(SINGLE, Prepares, SHORT)
    Prepares.calls = 0
    model, data = restored(job, 0, io.BytesIO(trial.weights), portable=True)
    model.predict_step(data.batch("test"))
    assert Prepares.calls == 0
