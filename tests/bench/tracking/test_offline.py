import json
import re
import statistics
import subprocess
import sys

import pytest

import bench
from bench.store.folder import ResultsFolder
from bench.store.records import Failure
from bench.tracking.dashboard import build_workspace
from bench.tracking.options import Tracking
from bench.tracking.tracker import Tracker
from tests.bench.execute.harness import unshare
from tests.bench.report import factory
from tests.bench.tracking.runfiles import read_runs
from tests.bench.tracking.threads import use_threads
from tests.graphs import TINY

RUN = {"datasets": "synthetic", "models": "gcn,ml-gcn", "seeds": 2, "overrides": TINY}


@pytest.fixture(scope="module")
def trained(tmp_path_factory, no_account):
    options = {"wandb_project": "paper", "wandb_entity": "lab", "wandb_tags": ["a", "b"]}
    with pytest.MonkeyPatch.context() as patch:
        use_threads(patch, "bench.runner")
        results = bench.run(
            **RUN, results=tmp_path_factory.mktemp("results"), wandb="offline", **options
        )
    return results, read_runs(results.folder)


def of_type(runs, job_type):
    return [run for run in runs if run.info.job_type == job_type]


def test_each_trial_is_a_run_that_agrees_with_its_record(trained):
    results, runs = trained
    trials = {(run.config["model"], run.config["seed"]): run for run in of_type(runs, "trial")}
    assert len(runs) == 5 and len(trials) == 4
    for record in results.records:
        run = trials[record.experiment.model, record.seed]
        assert (run.info.project, run.info.entity, run.info.tags) == ("paper", "lab", ["a", "b"])
        assert run.exit_code == 0
        assert run.config["dataset"] == "synthetic" and run.config["train/epochs"] == 12
        assert ("model/lambda_node" in run.config) == (record.experiment.model == "ml-gcn")
        assert not [key for key, v in run.config.items() if isinstance(v, dict) and key != "_wandb"]
        for split, scores in record.scores.items():
            assert {metric: run.summary[f"{split}/{metric}"] for metric in scores} == scores
        assert run.summary["test/micro_f1_at_0_5"] == record.scores["test"]["micro_f1@0.5"]
        assert run.summary["seconds"] == record.seconds
        curves = ResultsFolder(results.folder).details(record).curves
        assert {"train/loss", "val/micro_f1", "val/macro_f1"} <= curves.keys()
        for name, curve in curves.items():
            assert [row[name] for row in run.history] == curve.values
        assert [row["epoch"] for row in run.history] == list(range(1, 13))
    groups = {place: run.info.run_group for place, run in trials.items()}
    assert groups["gcn", 0] == groups["gcn", 1] != groups["ml-gcn", 0] == groups["ml-gcn", 1]


def test_one_more_run_holds_the_comparison(trained):
    results, runs = trained
    [run] = of_type(runs, "comparison")
    rows, bars = run.table("comparison"), run.table("chart/micro_f1_table")
    assert [row["model"] for row in rows] == ["gcn", "ml-gcn"]
    for row, bar in zip(rows, bars, strict=True):
        own = [r for r in results.records if r.experiment.model == row["model"]]
        scores = [100 * record.scores["test"]["micro_f1"] for record in own]
        assert row["micro_f1_mean"] == bar["micro_f1"] == pytest.approx(statistics.mean(scores))
        assert row["micro_f1_sd"] == pytest.approx(statistics.stdev(scores))
    assert run.config["_wandb.visualize.chart/micro_f1"]["panel_type"] == "Vega2"
    assert run.staged and all(path.startswith(str(results.folder)) for path in run.staged)


def test_every_key_of_the_dashboard_is_logged(trained):
    trials, [comparison] = (of_type(trained[1], kind) for kind in ("trial", "comparison"))
    curves = {key for run in trials for row in run.history for key in row}
    workspace = build_workspace("lab", "paper", "view")
    panels = [panel for section in workspace.sections for panel in section.panels]
    drawn = set()
    for panel in panels:
        match type(panel).__name__:
            case "LinePlot":
                drawn |= {panel.x, *panel.y}
                if panel.metric_regex:
                    assert re.match(panel.metric_regex, "train/loss_mine")
                assert panel.groupby.name == "Group"  # an experiment, which has one group
            case "BarPlot":
                assert set(panel.metrics) <= trials[0].summary.keys()
            case _:
                assert comparison.table(panel.table_name)
    assert drawn == {key for key in curves if not key.startswith("_")}
    assert {group.name for group in workspace.runset_settings.groupby} <= trials[0].config.keys()


def test_a_repeated_run_adds_what_is_missing_and_no_more(tmp_path, monkeypatch):
    use_threads(monkeypatch, "bench.runner")
    run = RUN | {"models": "gcn", "results": tmp_path}
    bench.run(**run | {"seeds": 1})
    bench.run(**run, wandb="offline", dry_run=True)
    assert not (tmp_path / "wandb").exists()
    for _ in range(2):
        bench.run(**run, wandb="offline")
        runs = read_runs(tmp_path)
        assert len(runs) == 3
        assert sorted(run.config["seed"] for run in of_type(runs, "trial")) == [0, 1]


def test_odd_names_missing_numbers_and_missing_curves(tmp_path, command):
    names = ["cora", "facebook:0", "x" * 300, *factory.HOSTILE[-3:]]
    groups = [factory.records(name, "net/a.py:make", [0.5]) for name in names]
    failure = Failure(experiment=factory.experiment("cora", "gat"), seed=0, reason="died")
    factory.store(tmp_path, factory.contents(*groups, failures=[failure]))
    assert command("wandb", "sync", "--results", tmp_path, "--wandb", "offline") == 0
    runs = read_runs(tmp_path)
    assert {run.config["dataset"] for run in of_type(runs, "trial")} == set(names)
    assert max(len(run.info.run_group) for run in runs) <= 128
    rows = of_type(runs, "comparison")[0].table("comparison")
    assert [row["accuracy_mean"] for row in rows if row["accuracy_mean"] is not None] == [50]
    assert [(row["model"], row["seeds"]) for row in rows if row["failed"]] == [("gat", 0)]
    assert "NaN" not in json.dumps(rows)


def test_the_environment_can_forbid_uploads(tmp_path, server, monkeypatch, command, warnings):
    monkeypatch.setenv("WANDB_MODE", "offline")
    factory.store(tmp_path, factory.contents(factory.records("cora", "gcn", [0.5])))
    assert command("wandb", "sync", "--results", tmp_path) == 0
    assert command("wandb", "dashboard") == 2
    assert len(read_runs(tmp_path)) == 2 and not server.runs and not server.views
    assert "WANDB_MODE=offline" in warnings[0]


def test_the_callers_own_run_is_left_alone(tmp_path):
    import wandb

    own = wandb.init(dir=tmp_path / "own", config={"model": "mine"})
    try:
        with Tracker(Tracking("offline"), ResultsFolder(tmp_path)) as tracker:
            tracker.start(factory.contents(factory.records("cora", "gcn", [0.5])))
        assert wandb.run is own
        own.log({"later": 1})
        own.finish()
    finally:
        wandb.teardown()
    [theirs], [ours] = read_runs(tmp_path / "own"), read_runs(tmp_path)
    assert (theirs.config["model"], ours.config["model"]) == ("mine", "gcn")
    assert theirs.history[0]["later"] == 1


def test_two_syncs_at_once_make_no_duplicates(tmp_path):
    records = factory.records("cora", "gcn", [0.5] * 12)
    first, second = (Tracker(Tracking("offline"), ResultsFolder(tmp_path)) for _ in range(2))
    with first, second:
        for tracker in first, second:
            tracker.start(factory.contents(records))
        for tracker in first, second:
            tracker._wait()  # they share this process's wandb service
    assert sorted(run.config["seed"] for run in read_runs(tmp_path)) == list(range(12))


def test_a_run_that_did_not_fit_the_disk_gets_no_receipt(tmp_path):
    factory.store(
        tmp_path / "out", factory.contents(factory.records("cora", "gcn", [0.5] * 6)), True
    )
    (tmp_path / "out/wandb").mkdir()
    sync = f"{sys.executable} -m bench wandb sync --results out --wandb offline"
    script = f"""
        mount -t tmpfs -o size=100k tmpfs out/wandb
        {sync}; echo $?
        mount -o remount,size=50m out/wandb
        {sync}; echo $?
        mkdir kept && cp -r out/wandb kept
    """
    line = [*unshare("--mount"), "sh", "-c", script]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["2", "0"] and "space left" in done.stderr, done.stderr
    assert "Traceback" not in done.stderr
    trials = of_type(read_runs(tmp_path / "kept"), "trial")
    assert [(len(run.history), run.exit_code) for run in trials] == [(20, 0)] * 6


def test_a_search_sends_only_its_chosen_trials_as_one_group(tmp_path, monkeypatch):
    use_threads(monkeypatch, "bench.runner")
    (config := tmp_path / "search.yaml").write_text("extends: default\nsearch: {trials: 3}")
    results = bench.run(
        **RUN | {"models": "gcn"}, config=config, results=tmp_path / "out", wandb="offline"
    )
    trials, frame = of_type(read_runs(results.folder), "trial"), results.to_dataframe()
    shown = frame.query("split == 'test' and metric == 'micro_f1'")["value"]
    assert sorted(run.summary["test/micro_f1"] for run in trials) == sorted(shown)
    assert (len(trials), len({run.info.run_group for run in trials})) == (2, 1)


def test_a_longer_list_has_a_whole_group_of_its_own(tmp_path, monkeypatch):
    use_threads(monkeypatch, "bench.runner")
    for count in 2, 3:
        config = tmp_path / "search.yaml"
        config.write_text(f"extends: default\nsearch: {{trials: {count}}}")
        bench.run(**RUN | {"models": "gcn"}, config=config, results=tmp_path, wandb="offline")
    trials = of_type(read_runs(tmp_path), "trial")
    sent = [(r.info.run_group[-4:], r.config["candidates"], r.config["seed"]) for r in trials]
    assert sorted(sent) == [(f"of-{count}", count, seed) for count in (2, 3) for seed in (0, 1)]
