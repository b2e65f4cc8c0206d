import json
import re
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import typer

import bench
from bench.cli.tune import tune as tune_command
from bench.datamodules.graph import Split
from bench.datamodules.settings import SplitRule
from bench.errors import BenchError
from bench.plan.config import load_config, read_yaml
from bench.plan.request import Request, choose_models
from bench.plan.sources import choose_datasets
from bench.store.folder import Contents, ResultsFolder
from bench.tuning import tuner
from bench.tuning.output import summary
from tests.bench.tuning.threads import use_threads
from tests.graphs import TINY, random_graph

SMALL = TINY | {"train.epochs": 4}


@pytest.fixture(autouse=True)
def packs(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return use_threads(monkeypatch, "bench.tuning.tuner")


def tune(datasets="synthetic", models="gcn", **options):
    return tuner.tune(datasets, models, **{"trials": 2, "seeds": 1, "overrides": SMALL} | options)


def outcomes(studies):
    return [[(t.values, t.score, t.validation) for t in study.trials] for study in studies]


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def planned(path):
    config = load_config(path)
    chosen = choose_datasets(None, config), choose_models(None, config)
    return [job.experiment for job in Request(config, *chosen, {}).plan().jobs]


def test_equal_budgets_on_validation_nodes_and_other_seeds(packs):
    studies = tune(models="gcn,ml-gcn", trials=3, seeds=2, objective="macro_ap")
    assert [(pack.seeds, pack.test) for pack in packs] == [((1000, 1001), False)] * 6
    account = read_yaml(Path("results/tuned/tuned.yaml"))["tuning"]["per_dataset"]["synthetic"]
    assert [account[key] for key in ("trials", "seeds", "objective")] == [
        3,
        [1000, 1001],
        "macro_ap",
    ]
    for study in studies:
        means = [
            statistics.mean(scores["macro_ap"] for scores in trial.validation.values())
            for trial in study.trials
        ]
        assert [trial.score for trial in study.trials] == pytest.approx(means)
        own = account["per_model"][study.setup.spec.name]
        assert own["best_trial"] == np.argmax(means)
        assert own["space"]["train.lr"] == {"low": 1e-3, "high": 5e-2, "log": True}
    assert ResultsFolder("results/tuned").read() == Contents()  # so `table` shows none of it


def test_the_written_config_gives_the_best_trials_experiments(packs):
    base = write(
        "recipes/base.yaml",
        """
        per_dataset:
          synthetic:
            per_model:
              sage, ml-gcn+sage: {train: {lr: 1e-9, epochs: 77}, model: {dropout: 0.3}}
        """,
    )
    space = write(
        "space.yaml",
        """
        train: {lr: {low: 0.05, high: 0.1}, weight_decay: 0.002}
        per_model:
          sage: {model: {hidden: [24, 48]}}
          ml-gcn+sage: {model: {hidden: keep}}
        """,
    )
    options = {"config": base, "space": space, "output": "out/ours.yaml", "objective": "macro_ap"}
    studies = tune(models="ml-gcn+sage,sage", **options)
    assert [study.best.number for study in studies] == [1, 1]
    experiments = planned("out/ours.yaml")
    assert {e.key for e in experiments} == {pack.job.experiment.key for pack in packs[2:]}
    for experiment in experiments:
        settings = experiment.flat_settings
        assert (settings["train.epochs"], settings["synthetic.nodes"]) == (4, 120)
        assert (settings["model.dropout"], settings["train.weight_decay"]) == (0.3, 0.002)
    assert read_yaml(Path("out/ours.yaml"))["extends"] == "../recipes/base.yaml"
    assert Path("results/ours/tuning").is_dir()


def test_run_takes_the_written_config(monkeypatch):
    [study] = tune()
    use_threads(monkeypatch, "bench.runner")
    [record] = bench.run(config="results/tuned/tuned.yaml", seeds=1).records
    assert study.best.values.items() <= record.experiment.flat_settings.items()
    assert ResultsFolder("results/tuned").read().records == [record]


def test_test_labels_change_nothing():
    graph = random_graph(nodes=93)
    split = Split(*np.arange(90).reshape(3, 30))
    graph = replace(graph, published_splits=[split], default_split=SplitRule(kind="published"))

    def tuned(scrambled):
        labels = graph.labels.toarray()
        labels[scrambled] = np.roll(labels[scrambled], 1, axis=1)
        return outcomes(
            tune({"mine": replace(graph, labels=sp.csr_array(labels))}, "ml-gcn", trials=3)
        )

    assert tuned([]) == tuned(split.test) != tuned(split.val)


def test_workers_and_a_real_kill_change_nothing(tmp_path, packs):
    options = {"models": "gcn,ml-gcn", "trials": 11, "seeds": 2}  # beyond the random trials
    command = [sys.executable, "-m", "bench", "tune", "--datasets", "synthetic", "--workers", "1"]
    command += [text for key, value in options.items() for text in (f"--{key}", str(value))]
    command += ["--devices", "cpu", "--set", *(f"{key}={value}" for key, value in SMALL.items())]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            undisturbed = tune(**options, workers=4, results="other")
            while not list(tmp_path.glob("results/tuned/tuning/*/*/trial-2.json")):
                assert process.poll() is None
                time.sleep(0.01)
        finally:
            process.kill()
    assert {len(pack.seeds) for pack in packs} == {1}  # the seeds were spread over the workers
    stored = len(list(tmp_path.glob("results/tuned/tuning/*/*/trial-*.json")))
    assert 0 < stored < 22
    packs.clear()
    assert outcomes(tune(**options)) == outcomes(undisturbed)
    assert len(packs) == 22 - stored
    assert Path("results/tuned/tuned.yaml").read_text() == Path("other/tuned.yaml").read_text()


def test_a_budget_can_grow_and_shrink(packs):
    counts = [(len(tune(trials=trials)[0].trials), len(packs)) for trials in (2, 3, 1)]
    assert counts == [(2, 2), (3, 3), (1, 3)]


def test_another_search_is_another_study():
    changes = [
        {},
        {"space": write("space.yaml", "{extends: default, model.hidden: [8, 16]}")},
        {"config": write("base.yaml", "{extends: default, train.optimizer: adamw}")},
        {"overrides": SMALL | {"synthetic.seed": 1}},
        {"seeds": 2},
        {"objective": "macro_f1"},
    ]
    assert len({tune(trials=1, **change)[0].folder.path for change in changes}) == len(changes)


def test_failed_trials_spend_budget_and_are_reported(packs):
    space = write("space.yaml", "train: {lr: {low: 1e30, high: 1e31}}")
    for _ in range(2):
        [study] = tune(space=space, trials=3)
        assert [trial.number for trial in study.failed] == [1, 2] and len(packs) == 3
    assert "not finite" in study.failed[0].failure
    assert summary([study]).splitlines()[1].split()[5:] == ["3", "2", "lr=0.01"]
    assert planned("results/tuned/tuned.yaml") == [study.base.experiment]


def test_the_command_prints_the_summary_and_tells_of_failures(capsys):
    space = write("space.yaml", "train: {lr: {low: 1e30, high: 1e31}}")
    options = {"space": space, "seeds": 1, "overrides": [f"{k}={v}" for k, v in SMALL.items()]}
    for trials, status in [(1, 0), (2, 1)]:
        with pytest.raises(typer.Exit) as stop:
            tune_command(["synthetic"], ["gcn"], trials, **options)
        assert stop.value.exit_code == status
        assert capsys.readouterr().out.splitlines()[1].startswith("synthetic  gcn")


def test_the_manuals_space_is_valid():
    manual = (Path(__file__).parents[3] / "docs/how-to/tuning.md").read_text(encoding="utf-8")
    [study] = tune(space=write("space.yaml", manual.split("```yaml")[1].split("```")[0]))
    assert study.trials[1].values["model.hidden"] in (64, 256)
    assert "model.layers" not in study.searched


def test_a_study_that_only_failed_writes_nothing_and_is_tried_again(packs):
    for attempt in (1, 2):
        [study] = tune(overrides=SMALL | {"train.lr": 1e30})
        assert study.best is None and len(packs) == 2 * attempt
    assert not Path("results/tuned/tuned.yaml").exists()


def test_single_label_data_ties_ml_gcn_to_partly_ml_gcn():
    graph = {"mine": random_graph(task="multiclass")}
    partly, full = outcomes(tune(graph, "partly-ml-gcn,ml-gcn"))
    assert partly == full
    with pytest.raises(BenchError, match="mine is multiclass, so it has no micro_f1@tuned"):
        tune(graph, objective="micro_f1@tuned")


def test_stored_trials_old_damaged_and_newer(packs):
    [study] = tune()
    path = study.folder.path / "trial-1.json"
    path.write_text(path.read_text()[:40])
    assert outcomes(tune()) == outcomes([study]) and len(packs) == 3

    first_format = {"format_version": 1, "number": 1, "values": study.trials[1].values, "score": 1}
    path.write_text(json.dumps(first_format | {"added later": True}))
    assert tune()[0].best.score == 1

    path.write_text(newer := json.dumps(first_format | {"format_version": 99}))
    with pytest.raises(BenchError, match="format version 99"):
        tune()
    assert path.read_text() == newer


def test_no_file_of_the_users_is_overwritten(packs):
    mine = write("mine.yaml", "seeds: 3")
    tuned = write("tuned.yaml", "tuning: {}")
    for options, message in [
        ({"output": mine}, "did not write it"),
        ({"output": "."}, "did not write it"),
        ({"output": "mine.yaml/out.yaml"}, "lies in a file"),
        ({"output": tuned, "config": write("child.yaml", "extends: tuned.yaml")}, "part of --con"),
    ]:
        with pytest.raises(BenchError, match=message):
            tune(**options)
    assert not packs and Path(mine).read_text() == "seeds: 3"


def test_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(BenchError, match=r"pip install .\.\[tune\]"):
        tune()


@pytest.mark.parametrize("edit", ["none", "line ends", "value", "comment", "dropped setting"])
def test_a_config_is_replaced_only_if_it_is_unedited(edit):
    def tune(trials):
        return tuner.tune("synthetic", "gcn", trials=trials, seeds=1, overrides=TINY)

    tune(2)
    path = Path("results/tuned/tuned.yaml")
    text = path.read_text()
    edited = {
        "none": text,
        "line ends": text.replace("\n", "\r\n"),
        "value": re.sub(r"hidden: \d+", "hidden: 7", text, count=1),
        "comment": f"{text}# mine\n",
        "dropped setting": re.sub(r"hidden: \d+, ", "", text, count=1),
    }[edit].encode()
    path.write_bytes(edited)
    if edit in ("none", "line ends"):
        tune(3)
        assert "trials: 3" in path.read_text()
    else:
        with pytest.raises(BenchError, match="been edited after `tune` wrote it"):
            tune(3)
        assert path.read_bytes() == edited


def test_the_config_finds_a_users_loss_from_any_folder():
    Path("own_loss.py").write_text("def loss(logits, y): return (logits - y).square().mean()")
    overrides = TINY | {"train.loss": "own_loss.py:loss"}
    tuner.tune("synthetic", "gcn", trials=1, seeds=1, overrides=overrides)
    written = read_yaml(Path("results/tuned/tuned.yaml"))["train"]["loss"]
    assert written == f"{Path('own_loss.py').resolve()}:loss"


def test_an_objective_that_is_a_loss_is_lowered():
    (study,) = tune(trials=4, objective="ranking_loss")
    scores = [trial.score for trial in study.trials]
    assert study.best.score == min(scores) < max(scores)
    assert [trial.score for trial in study.merits] == [1 - score for score in scores]


def test_very_unequal_spaces_are_reported(caplog):
    own = f"{Path(bench.__file__).parents[1]}/examples/model.py:Sage"
    tune(models=["gcn", "label-propagation", own], trials=1)
    (warning,) = [text for text in caplog.messages if "unequal" in text]
    assert "model:Sage has 2 settings to search and gcn has 5" in warning
    assert "hidden" in warning


def test_a_search_says_when_it_validates_on_nodes_that_are_tested(caplog):
    caplog.set_level("INFO")
    tune(trials=1)
    assert "On synthetic, splits differ by seed" in caplog.text
    caplog.clear()
    tune(trials=1, overrides=SMALL | {"split.seed": 0}, output="fixed.yaml")
    assert "splits differ" not in caplog.text and "To test the choice" in caplog.text
    assert [experiment.settings["split"]["seed"] for experiment in planned("fixed.yaml")] == [0]
