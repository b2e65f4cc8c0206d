"""Folds, drawn validation nodes and no validation nodes, from the settings to the tables."""

import csv
import io
import shutil
from pathlib import Path

import numpy as np
import pytest
import pytorch_lightning as pl

from bench.datamodules import GraphDataModule
from bench.errors import BenchError
from bench.models.gcn import GCN
from bench.plan.config import load_config
from bench.plan.packs import Capacity, make_packs
from bench.report.comparison import compare
from bench.report.tables import notes
from tests.bench.execute.harness import command, quick_command
from tests.bench.report import factory
from tests.bench.report.factory import rows_of
from tests.graphs import TINY, random_graph
from tests.jobs import logits_of, plan_jobs, train

NO_VAL = {"split.val": 0, "train.select": "last", "train.epochs": 13}


@pytest.mark.parametrize("model", ["ml-gcn", "fusion", "label-propagation"])
@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_training_is_the_same_without_validation_nodes(model, task):
    graph, settings = random_graph(task=task), NO_VAL | {"split.train": 30}
    settings |= {"model.dimensions": 4} if model == "fusion" else {}
    alone, _ = train(graph, model, settings, seeds=[0, 1])
    (usual,) = train(graph, model, settings | {"split.val": 10})
    tested = [np.load(io.BytesIO(trial.test_scores))["nodes"] for trial in (alone, usual)]
    np.testing.assert_allclose(logits_of(alone)[np.isin(*tested)], logits_of(usual), atol=1e-5)
    record, curves = alone.record, alone.details.curves
    assert curves == {n: c for n, c in usual.details.curves.items() if n.startswith("train/")}
    assert (record.selected_epoch, record.threshold, record.split_sizes["val"]) == (13, None, 0)
    assert list(record.scores) == ["test"]
    assert list(record.scores["test"]) == [
        n for n in usual.record.scores["test"] if "tuned" not in n
    ]


def test_a_loss_that_explodes_is_seen_without_validation_nodes():
    (failure,) = train(random_graph(), "gcn", NO_VAL | {"train.lr": 1e30})
    assert "not finite at epoch 2" in failure.reason


class Watchful(GCN):
    def on_validation_epoch_end(self):
        pass


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("gcn", {}, "train.select=micro_f1 and decision.rule=tuned.*last decision.rule=0.5"),
        ("gcn", {"train.patience": 3}, "train.patience=3"),
        ("gcn", {"train.select": "last"}, "nodes for decision.rule=tuned"),
        (Watchful, {"train.select": "last", "decision.rule": 0.5}, "on_validation_epoch_end"),
    ],
)
def test_what_needs_validation_nodes_is_refused_by_name(model, settings, message):
    with pytest.raises(BenchError, match=message):
        plan_jobs(random_graph(), model, {"split.val": 0} | settings, load_config("default"))


def test_a_users_trainer_runs_without_validation_nodes():
    data = GraphDataModule(random_graph(), split={"val": 0})
    trainer = pl.Trainer(max_epochs=2, accelerator="cpu", barebones=True)
    trainer.fit(GCN.for_data(data), datamodule=data)
    assert trainer.global_step == 2
    with pytest.raises(BenchError, match=r"decision.rule=tuned"):
        GCN.for_data(data, decision={"rule": "tuned"})


def test_one_rule_has_one_key(caplog):
    def key(**settings):
        (job,) = plan_jobs("synthetic", "gcn", TINY | NO_VAL | settings)
        return job.experiment.key

    assert key() == key(**{"split.val": 0.0, "split.stratify": False, "train.validate_every": 2})
    assert "train.validate_every does nothing" in caplog.text
    assert key(**{"split.kind": "kfold"}) == key(**{"split.kind": "kfold", "split.folds": 5})
    assert len({key(), key(**{"split.kind": "kfold"}), key(**{"split.stratify": True})}) == 3


def test_folds_of_one_size_train_together():
    (job,) = plan_jobs(random_graph(), "gcn", {"split.kind": "kfold"})  # 57 = 2 × 12 + 3 × 11
    packs = make_packs([(job, range(10))], Capacity("cpu", 1, 2**34), pack_size=10)
    assert {pack.seeds for pack in packs} == {(0, 1, 5, 6), (2, 3, 4, 7, 8, 9)}


def test_records_from_before_these_settings_are_compared_with_new_ones():
    def records(model, changes):
        return factory.records("yeast", model, [0.5], changes)

    new = {"split.folds": None, "split.stratify": False}
    old, same = rows_of(records("gcn", {}) + records("ml-gcn", new))
    assert old.block == same.block and not same.label
    for change in {"split.stratify": True}, {"split.val": 0}:
        old, other = rows_of(records("gcn", {}) + records("ml-gcn", new | change))
        assert old.block != other.block


@pytest.mark.parametrize(
    ("rule", "caption", "note"),
    [
        ({"kind": "kfold", "folds": 5, "stratify": True}, "stratified 5-fold", "overlapping folds"),
        ({"kind": "kfold", "folds": 3}, "3-fold", "do not test every fold equally often"),
        ({"kind": "published"}, "drawn from the training nodes (20% of", "paired t-test,"),
        ({"val": 0}, "random 60%/0/rest", "paired t-test,"),
    ],
)
def test_tables_say_how_the_nodes_were_split(rule, caption, note):
    changes = {f"split.{name}": value for name, value in rule.items()}
    records = factory.sweep(["yeast"], ["gcn", "ml-gcn"], changes=changes)
    comparison = compare(factory.contents(records), ["micro_f1"], baseline="gcn")
    said = " ".join(map(str, [notes.caption(comparison), *notes.notes(comparison)]))
    assert caption in said and note in said
    assert ("equally often" in said) == (rule.get("folds") == 3)


def test_a_folder_with_only_train_and_test_runs(tmp_path):
    graph = shutil.copytree(Path(__file__).parents[2] / "examples/graph", tmp_path / "graph")
    with (graph / "labels.csv").open() as file:
        _, *rows = csv.reader(file)
    parts = {r[0]: "test" if "physics" in ",".join(r) else "train" for r in rows}
    (graph / "split.csv").write_text(
        "node,split\n" + "".join(f"{n},{p}\n" for n, p in parts.items())
    )
    warning = "'physics' is tested but never trained on"

    done = command("inspect", graph)
    assert done.returncode == 0
    assert "drawn from the training nodes" in done.stdout and warning in done.stderr
    common = ["--datasets", graph, "--models", "prior", "--results", tmp_path / "results"]
    done = quick_command("run", *common, "--seeds", 2)
    assert done.returncode == 0
    assert "drawn from the training nodes" in " ".join(done.stdout.split())
    assert warning in done.stderr
