"""What release 0.2.0 stored. If a test here fails, change the code and not the fixture."""

import io
import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.models.catalog import MODELS
from bench.models.settings import GCNSettings
from bench.plan.config import load_config
from bench.plan.sources import choose_datasets
from bench.store.folder import ResultsFolder
from tests.bench.execute.harness import ROOT, command, files, quick_command

FIXTURE = ROOT / "tests/fixtures/release-0.2.0"
SMALL = "--config", "small.yaml"


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURE, tmp_path / "copy"))
    monkeypatch.setattr(sys, "path", list(sys.path))


def succeeds(*arguments, run=quick_command):
    done = run(*arguments)
    assert done.returncode == 0, done.stderr
    return done


def probabilities(path):
    return pd.read_csv(path).filter(like="p_")


def test_a_run_finds_the_built_in_models_finished_and_writes_the_same_tables():
    table = Path("run/tables/comparison.csv").read_bytes()
    before, models = (
        files("run/records"),
        ("--models", "gcn", "ml-gcn", "sage", "label-propagation"),
    )
    done = succeeds("run", *SMALL, *models, "--results", "run", "--save-weights")
    assert "8 of 8 trials are already" in done.stderr
    assert files("run/records") == before
    assert Path("run/tables/comparison.csv").read_bytes() == table


def test_merge_keeps_a_trial_whose_key_another_experiment_shares():
    """Release 0.2.0 gave one key to experiments that differ only in `train.validate_every`."""
    succeeds("merge", "run", "--results", "shared", run=command)
    [path] = Path("shared/records/synthetic").glob("gcn-*/seed-1.json")
    record = json.loads(path.read_text())
    record["experiment"]["settings"]["train"]["validate_every"] = 2
    path.write_text(json.dumps(record))
    assert "1 added" in succeeds("merge", "run", "--results", "shared", run=command).stderr
    assert {r.trial for r in bench.load("shared").records} > {
        r.trial for r in bench.load("run").records
    }


def test_further_seeds_join_the_stored_ones():
    succeeds("run", *SMALL, "--results", "run", "--models", "gcn", "--seeds", 3)
    [folder] = Path("run/records/synthetic").glob("gcn-*")
    assert len(list(folder.glob("*.json"))) == 3


def test_after_a_default_changes_old_and_new_trials_neither_collide_nor_pool(monkeypatch):
    class Later(GCNSettings):
        dropout: float = 0.1

    monkeypatch.setitem(MODELS, "gcn", replace(MODELS["gcn"], settings=Later))
    monkeypatch.setattr("bench.models.gcn.GCN.Settings", Later)
    run, before = ("run", *SMALL, "--results", "run", "--models", "gcn"), files("run/records")
    done = succeeds(*run)
    assert "0 of 2 trials are already" in done.stderr
    assert "dropout=0.1" in done.stdout and "dropout=0.5" in done.stdout
    assert files("run/records").items() > before.items()
    assert len(list(Path("run/records/synthetic").glob("gcn-*"))) == 2
    assert "2 of 2 trials are already" in succeeds(*run, "--set", "model.dropout=0.5").stderr


def test_a_setting_that_a_record_lacks_is_what_its_release_did(monkeypatch):
    class Later(GCNSettings):
        linear_head: bool = True

    monkeypatch.setitem(MODELS, "gcn", replace(MODELS["gcn"], settings=Later))
    old = ROOT / "tests/fixtures/results-v1"
    run = "run", "--config", f"{old}.yaml", "--results", old, "--models", "gcn", "--dry-run"
    assert "0 of 2 trials" in succeeds(*run).stderr
    assert "2 of 2 trials" in succeeds(*run, "--set", "model.linear_head=false").stderr


def test_one_experiment_under_two_keys_is_one_row_and_merges_into_one_folder():
    succeeds("run", *SMALL, "--results", "new", "--models", "gcn", "--seeds", 3)
    keys = [{r.experiment.key for r in bench.load(own).records} for own in ("run", "new")]
    assert keys[0].isdisjoint(keys[1])
    table = succeeds("table", "--results", "run", "new", "--format", "md", run=command).stdout
    assert table.count("| GCN |") == 1 and "| GCN | 3 |" in table
    done = succeeds("merge", "run", "new", "--results", "both", run=command)
    assert "11 added, 2 already there, 0 in disagreement" in done.stderr
    [folder] = Path("both/records/synthetic").glob("gcn-*")
    assert len(list(folder.glob("*.details"))) == 3


def test_the_archive_holds_the_run_and_can_be_made_again():
    assert ResultsFolder("archive").read() == ResultsFolder("run").read()
    succeeds("archive", "run", "--output", "archive", run=command)
    assert files("archive")["records.jsonl.gz"] == files(FIXTURE / "archive")["records.jsonl.gz"]


def test_the_scores_come_back():
    done = succeeds("verify", "--results", "archive", "--tolerance", 0.05)
    assert "5 of 5 trials came back" in done.stdout


def test_the_pruned_study_is_shown_whole():
    appendix = "table", "--results", "study", "--candidates", "--format"
    sheet = pd.read_csv(io.StringIO(succeeds(*appendix, "csv", run=command).stdout))
    stored = [json.loads(own.read_text()) for own in sorted(Path("study").rglob("trial-*.json"))]
    assert list(sheet["value"]) == [own["values"]["train.lr"] for own in stored]
    assert list(sheet["note"].str.startswith("pruned")) == [own["pruned"] for own in stored]
    np.testing.assert_allclose(
        sheet["validation"], np.array([own["score"] for own in stored], float)
    )
    assert list(sheet["chosen"]) == [1, 0, 0, 0, 0, 0, 0]
    assert "lr=0.000212" in succeeds(*appendix, "tex", run=command).stdout


def test_the_config_of_a_study_runs_and_is_not_replaced():
    succeeds("run", "--config", "study/tuned.yaml", "--seeds", 1, "--results", "now")
    assert bench.load("now").records[0].experiment.flat_settings["train.lr"] == 0.1
    assert quick_command("tune", *SMALL, "--results", "study").returncode == 2
    assert files("study") == files(FIXTURE / "study")


@pytest.mark.parametrize("name", ["sage", "label-propagation", "labelled"])
def test_a_saved_model_predicts_what_it_did(name):
    own = ["--models", "nets:Labelled"] if name == "labelled" else []
    load = "--load-model", f"{name}.model", "--output", "now.csv"
    done = succeeds("predict", "--datasets", "synthetic", *own, *load, run=command)
    assert "Warning" not in done.stderr
    np.testing.assert_allclose(probabilities("now.csv"), probabilities(f"{name}.csv"), atol=1e-4)


@pytest.mark.parametrize(("revision", "is_usable"), [("2", True), ("2.1", True), ("3", False)])
def test_weights_outlast_a_change_of_draws_and_no_other(monkeypatch, revision, is_usable):
    monkeypatch.setitem(MODELS, "sage", replace(MODELS["sage"], revision=revision))
    sage = *SMALL, "--datasets", "synthetic", "--models", "sage", "--results", "run"
    sage += "--set", "split.kind=random"
    finished = 2 if revision == "2" else 0
    assert f"{finished} of 2 trials" in succeeds("run", *sage, "--dry-run").stderr
    done = succeeds("predict", *sage, "--output", "now.csv")
    assert ("Using the saved weights" in done.stderr) == is_usable
    close = 1e-4 if is_usable else 0.05  # training again magnifies any change of rounding
    np.testing.assert_allclose(probabilities("now.csv"), probabilities("sage.csv"), atol=close)
    assert (
        "Training" not in succeeds("predict", *sage, "--models", "gcn", "--output", "2.csv").stderr
    )


def test_a_record_and_a_config_with_a_prefixed_dataset_name_the_built_in_one():
    [record] = bench.load("chameleon").records
    config = load_config("chameleon/tuned.yaml")
    [source] = choose_datasets(None, config)
    assert record.experiment.dataset_source == source.text == "chameleon"
    assert source.takes(config.layers[-1]) and config.layers[-1].datasets


def test_single_label_scores_of_raw_logits_keep_their_values_under_other_names():
    [path] = Path("chameleon/records").glob("*/*/*.json")
    [record] = bench.load("chameleon").records
    for split, stored in json.loads(path.read_text())["scores"].items():
        assert {n.removesuffix("@logits"): v for n, v in record.scores[split].items()} == stored
        assert not record.scores[split].keys() & {"macro_ap", "micro_auroc"}
    assert "| 32.5 |" in bench.load("chameleon").table("md", metrics=["macro_ap@logits"])


@pytest.mark.real_data
def test_the_run_of_a_prefixed_dataset_is_finished():
    done = succeeds(
        "run", "--config", "chameleon/tuned.yaml", "--seeds", 1, "--results", "chameleon"
    )
    assert "1 of 1 trials are already" in done.stderr


def test_weights_that_do_not_fit_are_refused_although_the_records_are_there():
    shutil.rmtree("run/weights")
    run = "run", *SMALL, "--results", "run", "--models", "gcn", "--save-weights"
    assert quick_command(*run, "--memory", 0.01).returncode == 2
