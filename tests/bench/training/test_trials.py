from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import torch

from bench.datamodules.settings import SplitRule
from bench.datamodules.splits import make_split
from bench.errors import BenchError
from bench.models import GCN
from bench.store.records import Failure
from bench.training.provenance import PeakMemory
from tests.graphs import random_graph
from tests.jobs import logits_of, plan_jobs, train
from tests.models.test_gcn import GRAPHS

SHORT = {"train.epochs": 15, "model.hidden": 7}
RECIPES = {
    "citation": {"model.input_dropout": 0.5, "train.decay_on": "first_layer"},
    "last epoch": {"train.select": "last", "model.hidden": 80},
    "patience": {"train.select": "loss", "train.patience": 2, "train.lr": 0.2},
    "deep": {"model.layers": 4, "model.residual": True, "model.norm_layer": "layer"},
    "batch norm": {"model.norm_layer": "batch", "model.dropout": 0.3, "decision.rule": "tuned"},
    "stack": {
        "model.learned_residual": True,
        "model.linear_head": True,
        "model.norm_layer": "batch",
    },
    "dropped residual": {"model.learned_residual": True, "model.input_dropout": 0.3},
    "closed form": {"model.negative_mode": "closed_form", "model.layers": 1},
}


def one_split(graph):
    split = make_split(graph, graph.default_split, 0)
    return replace(graph, published_splits=[split], default_split=SplitRule(kind="published"))


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize(
    "graph",
    [
        one_split(random_graph(edges=700, task="multiclass")),
        random_graph(nodes=300, edges=250, features="dense"),
        GRAPHS["cliques, mostly on"],
    ],
    ids=["one split", "dense", "factored"],
)
def test_a_seed_alone_equals_that_seed_in_a_pack_bit_for_bit(graph, recipe):
    settings = SHORT | RECIPES[recipe]
    packed = train(graph, "ml-gcn", settings, seeds=[4, 0, 7])
    for trial in packed[::2]:
        (alone,) = train(graph, "ml-gcn", settings, seeds=[trial.record.seed])
        np.testing.assert_array_equal(logits_of(alone), logits_of(trial))
        same = {"scores", "epochs", "selected_epoch", "threshold", "split_digest"}
        assert alone.record.model_dump(include=same) == trial.record.model_dump(include=same)
        assert alone.details == trial.details
    assert not np.array_equal(logits_of(packed[0]), logits_of(packed[1]))


@pytest.mark.parametrize("model", ["gcn", "partly-ml-gcn", "ml-gcn"])
def test_scrambling_test_labels_changes_no_logit(model):
    graph = one_split(random_graph())
    y, test = graph.labels.toarray(), graph.published_splits[0].test
    y[test] = 1 - y[test]
    settings = SHORT | {"decision.rule": "tuned", "train.pos_weight": "balanced"}
    (honest,) = train(graph, model, settings)
    (scrambled,) = train(replace(graph, labels=sp.csr_array(y)), model, settings)
    np.testing.assert_array_equal(logits_of(honest), logits_of(scrambled))
    assert honest.record.threshold == scrambled.record.threshold
    assert honest.record.scores["test"] != scrambled.record.scores["test"]


def test_the_three_models_differ_only_in_their_loss():
    def logits(model, graph=GRAPHS["sparse"], **weights):
        settings = {f"model.lambda_{name}": value for name, value in weights.items()}
        return logits_of(train(graph, model, SHORT | settings)[0]).tolist()

    assert logits("gcn") == logits("ml-gcn", node=0, label=0) != logits("partly-ml-gcn")
    assert logits("partly-ml-gcn") == logits("ml-gcn", label=0) != logits("ml-gcn")
    single = random_graph(task="multiclass")
    assert logits("partly-ml-gcn", single) == logits("ml-gcn", single)


def test_the_best_validation_epoch_is_the_one_tested():
    settings = SHORT | {"train.select": "loss", "train.lr": 0.2, "train.patience": 4}
    trials = train(random_graph(), "gcn", settings, seeds=range(4))
    assert len({trial.record.epochs for trial in trials}) > 1
    for trial in trials:
        record, curve = trial.record, trial.details.curves["val/loss"]
        assert record.selected_epoch == curve.epochs[np.argmin(curve.values)]
        assert record.epochs == curve.epochs[-1] == min(record.selected_epoch + 4, 25)
        stopped = {"train.select": "last", "train.epochs": record.selected_epoch}
        (again,) = train(
            random_graph(), "gcn", settings | stopped | {"train.patience": None}, [record.seed]
        )
        np.testing.assert_array_equal(logits_of(again), logits_of(trial))


def test_how_often_one_validates_changes_no_weight():
    settings = SHORT | {"train.select": "last", "decision.rule": "tuned"}
    (rarely,) = train(random_graph(), "ml-gcn", settings)
    (always,) = train(random_graph(), "ml-gcn", settings | {"train.validate_every": 1})
    assert rarely.details.curves["val/loss"].epochs == [10, 15]
    assert rarely.details.curves["train/loss_label"].epochs == list(range(1, 16))
    assert rarely.record.scores == always.record.scores


def test_a_loss_that_is_not_finite_fails_that_seed_alone(monkeypatch):
    healthy = train(random_graph(), "ml-gcn", SHORT, seeds=range(3))

    def poison(self, batch, index):
        if index == 5:
            self.convs[1].bias.data[1] = torch.nan

    monkeypatch.setattr(GCN, "on_train_batch_start", poison)
    first, failed, last = train(random_graph(), "ml-gcn", SHORT, seeds=range(3))
    assert isinstance(failed, Failure)
    assert failed.seed == 1
    assert "not finite at epoch 6" in failed.reason
    assert [first.record.scores, last.record.scores] == [t.record.scores for t in healthy[::2]]


def test_predicting_no_label_is_a_warning(monkeypatch):
    def lower(self):
        self.convs[1].bias.data -= 100

    assert not train(random_graph(), "gcn", SHORT)[0].record.warnings
    monkeypatch.setattr(GCN, "on_train_start", lower)
    assert "predicted no label" in train(random_graph(), "gcn", SHORT)[0].record.warnings[0]


def test_training_learns():
    graph = random_graph(nodes=400, edges=50, features="dense")
    (trial,) = train(graph, "ml-gcn", {"train.epochs": 60})
    assert trial.record.scores["test"]["macro_auroc"] > 0.8


@pytest.mark.parametrize(
    ("select", "task"),
    [("ranking_loss", "multilabel"), ("macro_ap", "multilabel"), ("hamming_loss", "multiclass")],
)
def test_any_metric_chooses_the_epoch_in_its_own_direction(select, task):
    settings = {"train.epochs": 8, "train.lr": 0.2, "train.select": select}
    for trial in train(random_graph(task=task), "gcn", settings, seeds=[0, 1]):
        values = trial.details.curves[f"val/{select}"].values
        best = min(values) if select.endswith("loss") else max(values)
        assert len(set(values)) > 1
        assert trial.record.selected_epoch == 1 + values.index(best)
        assert trial.record.scores["val"][select] == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize(
    ("select", "task", "reason"),
    [
        ("micro_f1@topk", "multilabel", "read the true labels"),
        ("accuracy", "multilabel", "is multilabel, so it has no accuracy"),
        ("roc_auc", "multiclass", "classes, so it has no roc_auc"),
        ("seconds", "multiclass", "give one of micro_f1"),
    ],
)
def test_a_metric_that_cannot_choose_the_epoch_is_refused_before_training(select, task, reason):
    with pytest.raises(BenchError, match=reason):
        plan_jobs(random_graph(task=task), "gcn", {"train.select": select})


def test_a_record_counts_one_seeds_parameters():
    graph = random_graph(features="dense")
    trial, _ = train(graph, "gcn", {"train.epochs": 1, "model.hidden": 7}, seeds=[0, 1])
    columns, labels = graph.features.shape[1], graph.num_labels
    assert trial.record.parameters == (columns + 1) * 7 + (7 + 1) * labels


def test_peak_memory_holds_what_was_freed_and_forgets_earlier_packs():
    with PeakMemory(torch.device("cpu")) as first:
        held = torch.ones(2**24)
        assert first.in_bytes() > 2**25
        del held
        assert first.in_bytes() > 2**25
    with PeakMemory(torch.device("cpu")) as second:
        assert second.in_bytes() < 2**25
