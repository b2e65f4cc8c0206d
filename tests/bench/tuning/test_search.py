import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.metrics import log_loss

import bench
from bench.datamodules.splits import make_split
from bench.report.comparison import compare
from bench.store.folder import ResultsFolder
from tests.bench.execute.harness import TINY_RUN, command, files, quick_command
from tests.graphs import random_graph

TUNE = ["tune", *TINY_RUN[1:], "train.epochs=6", "--models", "gcn", "--seeds", 3, "--trials", 6]


def succeeds(*arguments):
    done = quick_command(*arguments)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def first_search(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patched:
        patched.chdir(folder := tmp_path_factory.mktemp("search"))
        return folder, succeeds(*TUNE)


@pytest.fixture(autouse=True)
def in_a_copy(first_search, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(first_search[0], tmp_path / "copy"))


def chosen(folder="results/tuned"):
    frame = bench.load(folder).to_dataframe()
    return sorted({*zip(frame["seed"], frame["experiment"], strict=True)})


def winners(count, folder="results/tuned"):
    """From the records alone."""
    stored = bench.load(folder)
    listed = max((own.candidates for c in stored.manifest for own in c.searches), key=len)[:count]
    seeds = ([r for r in stored.records if r.seed == s and r.trial[0] in listed] for s in range(3))
    best = (max(own, key=lambda r: (r.scores["val"]["micro_f1"], -r.val_loss)) for own in seeds)
    return [(record.seed, record.experiment.key) for record in best]


def test_each_seed_shows_the_best_on_its_own_validation_nodes(first_search):
    assert len(bench.load("results/tuned").records) == 18
    assert chosen() == winners(6) and len({key for _, key in chosen()}) > 1
    assert {*pd.read_csv("results/tuned/tables/scores.csv")["experiment"]} == {
        k for _, k in chosen()
    }
    printed = " ".join(first_search[1].stdout.split())
    assert "Test scores" in printed and "6 candidates, chosen on each split's validation" in printed


def test_the_config_is_short_and_finds_all_done_from_any_folder(first_search, monkeypatch):
    Path("results/tuned").rename("moved")
    assert len(Path("moved/tuned.yaml").read_text().splitlines()) < 12
    Path("other").mkdir()
    monkeypatch.chdir("other")
    before = files("../moved")
    done = succeeds("run", "--config", "../moved/tuned.yaml")
    assert "18 of 18 trials" in done.stderr and done.stdout == first_search[1].stdout
    assert files("../moved") == before


def test_a_list_can_grow_with_the_files_of_whatever_can_be_chosen():
    folder = ResultsFolder("results/tuned")
    kept = {(r.seed, r.experiment.key) for r in folder.read().records if folder.details(r)}
    assert kept == {winner for count in range(1, 7) for winner in winners(count)}
    assert len(kept) == len(list(folder.path.rglob("*.npz"))) < 18
    assert "6 of 6 trials" in succeeds(*TUNE, "--trials", 2).stderr
    assert chosen() == winners(6)
    assert "18 of 21 trials" in succeeds(*TUNE, "--trials", 7).stderr
    assert chosen() == winners(7)


def test_a_smaller_search_returns_its_own_part_and_leaves_the_tables(first_search):
    before = files("results/tuned/tables")
    assert succeeds(*TUNE, "--trials", 2, "--seeds", 1).stdout == first_search[1].stdout
    assert files("results/tuned/tables") == before
    results = bench.run(config="results/tuned/tuned.yaml", workers=1)
    assert {*results.to_dataframe()["experiment"]} == {winners(2)[0][1]}
    assert "left" not in results.table()


def test_a_longer_list_on_fewer_seeds_counts_what_the_others_lack():
    said = " ".join(succeeds(*TUNE, "--trials", 7, "--seeds", 1).stdout.split())
    assert "2 trials are left. Run the search with --trials 7 --seeds 3" in said


def test_another_objective_gets_back_the_files_of_its_winners():
    succeeds(*TUNE, "--objective", "hamming_loss")
    succeeds(*TUNE, "--objective", "macro_recall")
    rows = compare(bench.load("results/tuned")).rows
    assert len({row.name for row in rows}) == 3
    assert all(ResultsFolder("results/tuned").details(r) for row in rows for r in row.records)
    Path("own.py").write_text("def share(y_pred):\n    return y_pred.mean()")
    assert command("rescore", "--metrics", "own.py:share").returncode == 0


def test_another_search_deletes_no_file_of_an_earlier_one():
    out = "--results", "out"
    succeeds(*TUNE, *out, "--trials", 5, "--objective", "macro_recall", "--save-weights")
    succeeds(*TINY_RUN, *out, "--models", "gcn", "--seeds", 3)
    held = [path for kind in ("npz", "details", "pt") for path in Path("out").rglob(f"*.{kind}")]
    succeeds(*TUNE, *out)
    assert [path for path in held if not path.exists()] == []


def test_shards_show_nothing_until_they_are_merged():
    for part in 0, 1:
        done = succeeds(*TUNE, "--shard", f"{part}/2", "--results", f"part{part}")
        assert "trials are left" in " ".join(done.stdout.split())
    assert command("merge", "part0", "part1", "--results", "whole").returncode == 0
    assert command("archive", "whole", "--output", "kept").returncode == 0
    assert chosen("whole") == chosen("kept") == chosen()
    succeeds("verify", "--results", "kept")


def test_an_ordinary_run_keeps_its_row_beside_the_search():
    run = [*TINY_RUN, "train.epochs=6", "--models", "gcn", "--seeds", 3, "--results"]
    succeeds(*run, "before")
    shutil.rmtree("before/manifest")  # as an earlier release left it
    succeeds(*TUNE, "--results", "before")
    assert "3 of 3 trials" in succeeds(*run, "results/tuned").stderr
    for folder in "before", "results/tuned":
        rows = compare(bench.load(folder), baseline="gcn").rows
        assert [row.method for row in rows] == ["GCN (candidates=1)", "GCN (candidates=6)"]


def test_failed_candidates_are_counted_and_never_chosen():
    Path("space.yaml").write_text("train: {lr: [1e30, 0.02], optimizer: sgd}")
    done = quick_command(*TUNE, "--space", "space.yaml", "--results", "out")
    assert done.returncode == 1 and Path("out/tuned.yaml").exists()
    assert "never chosen: 1 of GCN on Synthetic (3 trials)" in " ".join(done.stdout.split())
    assert len(chosen("out")) == 3


def test_prune_stops_a_trial_that_has_stalled():
    succeeds(*TUNE, "--prune", "--set", "train.epochs=40", "train.select=last", "--results", "out")
    records = bench.load("out").records
    assert all(r.epochs == min(r.selected_epoch + 10, 40) for r in records)
    assert min(r.epochs for r in records) < 40


@pytest.mark.parametrize("edit", [lambda text: text + "# mine\n", lambda text: "seeds: 2"])
def test_an_edited_config_is_not_replaced(edit):
    path = Path("results/tuned/tuned.yaml")
    path.write_text(text := edit(path.read_text()))
    done = quick_command(*TUNE)
    assert done.returncode == 2 and "--output" in done.stderr and path.read_text() == text


def test_predict_takes_the_winner_of_its_split():
    config = "--config", "results/tuned/tuned.yaml", "--datasets", "synthetic"
    succeeds("predict", *config, "--seed", 2, "--output", "labels.csv")
    (weights,) = Path("results/tuned/weights").rglob("*.pt")
    assert (weights.name, weights.parent.name) == ("seed-2.pt", f"gcn-{winners(6)[2][1]}")
    assert chosen() == winners(6)


@pytest.mark.usefixtures("in_threads")
def test_a_splits_test_labels_reach_neither_its_choice_nor_its_predictions():
    graph = random_graph(nodes=123, edges=300)
    split = make_split(graph, graph.default_split, 0)
    Path("search.yaml").write_text("extends: protocol\ntrain.epochs: 20\nsearch: {trials: 5}")

    def searched(name, nodes):
        labels = graph.labels.toarray()
        labels[nodes] = np.roll(labels[nodes], 1, axis=1)
        mine = {"mine": replace(graph, labels=sp.csr_array(labels))}
        results = bench.run(mine, "ml-gcn", seeds=2, config="search.yaml", results=name, workers=1)
        first, second = compare(results).rows[0].records
        logits = np.load(ResultsFolder(name).test_scores_path(first.experiment, 0))["logits"]
        return (first.experiment.settings, first.val_loss, logits.tolist()), second.val_loss

    (before, other_seed), (after, moved) = searched("before", []), searched("after", split.test)
    assert before == after and other_seed != moved


@pytest.mark.parametrize("rule", ["0.5", "argmax"])
def test_the_validation_loss_is_scikit_learns(rule):
    import torch

    from bench.models.scoring.answers import Answers

    logits = torch.randn(30, 4, generator=torch.Generator().manual_seed(0)).double()
    y = torch.eye(4, dtype=bool)[torch.arange(30) % 4]
    pair = (y, logits.softmax(1)) if rule == "argmax" else (y.ravel(), logits.sigmoid().ravel())
    assert Answers(logits, y, rule).cross_entropy == pytest.approx(
        log_loss(*(own.numpy() for own in pair))
    )
