"""The real client against a stand-in server on loopback."""

import json
import os
import pty
import signal
import subprocess
import sys
import time

import psutil
import pytest

import bench
from bench.store.folder import ResultsFolder
from bench.store.records import Curve, Failure
from bench.tracking import session, writer
from bench.tracking.options import Tracking
from bench.tracking.tracker import Tracker
from tests.bench.report import factory
from tests.bench.tracking.threads import ThreadWorker, use_threads
from tests.graphs import TINY

RUN = {"datasets": "synthetic", "models": "gcn", "seeds": 2, "overrides": TINY, "wandb": "online"}
EPOCHS = list(range(1, 201, 10))  # of the factory's curves


@pytest.fixture(autouse=True)
def prompt_uploads(monkeypatch):
    monkeypatch.setitem(writer._SETTINGS, "x_file_stream_transmit_interval", 1.0)  # from 15 s
    monkeypatch.setattr(session, "SHUTDOWN_SECONDS", 1)
    monkeypatch.setattr("bench.tracking.tracker.PAUSES", (0.1,))


@pytest.fixture
def stored(tmp_path):
    contents = factory.contents(factory.records("yeast", "gcn", [0.5, 0.6]))
    factory.store(tmp_path, contents, with_details=True)
    return contents.records


def trials(server):
    return [run for run in server.runs.values() if run.fields["jobType"] == "trial"]


def epochs(run):
    return [row["epoch"] for row in run.history]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def services():
    children = psutil.Process().children()
    return [p for p in children if "wandb" in p.name() and p.status() != psutil.STATUS_ZOMBIE]


def first_points(record, count):
    curves = factory.details(record).curves.items()
    part = {name: Curve(epochs=c.epochs[:count], values=c.values[:count]) for name, c in curves}
    return {record.seed: part}


def test_curves_arrive_before_the_pack_ends(tmp_path, server, monkeypatch, warnings):
    use_threads(monkeypatch, "bench.runner")
    monkeypatch.setattr("bench.training.history.REPORT_SECONDS", 0)
    train = ThreadWorker.train

    def train_then_wait(self, pack, report):
        train(self, pack, report)  # as a pack that is retried does, it reports its epochs twice
        outcomes = train(self, pack, report)
        wait_for(lambda: [len(run.history) for run in trials(server)] == [12, 12])
        assert [run.exit_code for run in trials(server)] == [None, None]
        return outcomes

    monkeypatch.setattr(ThreadWorker, "train", train_then_wait)
    results = bench.run(**RUN, results=tmp_path)
    assert not warnings and not results.failures and len(server.runs) == 3
    assert len(results.records) == 2
    for record in results.records:
        run = server.runs["mlgcn-bench", f"{record.experiment.key}-{record.seed}"]
        assert epochs(run) == list(range(1, 13)) and run.exit_code == 0
        assert run.summary["test/micro_f1"] == record.scores["test"]["micro_f1"]
        assert run.summary["val/micro_f1"] == record.scores["val"]["micro_f1"]


def test_sync_completes_broken_runs_and_never_duplicates(tmp_path, stored, server, command):
    failed = stored[0]
    tracker = Tracker(Tracking("online"), ResultsFolder(tmp_path))
    with pytest.raises(KeyboardInterrupt), tracker:
        tracker.start(factory.contents())
        for record in stored:
            tracker.progress(record.experiment, first_points(record, 5))
        tracker.failed(Failure(experiment=failed.experiment, seed=failed.seed, reason="died"))
        wait_for(lambda: [len(run.history) for run in trials(server)] == [5, 5])
        wait_for(lambda: any(run.exit_code == 1 for run in trials(server)))
        raise KeyboardInterrupt
    assert 0 not in [run.exit_code for run in trials(server)] and not services()

    for options in ([], ["--again"]):
        assert command("wandb", "sync", "--results", tmp_path, *options) == 0
        assert len(server.runs) == 3
        assert [(epochs(run), run.exit_code) for run in trials(server)] == [(EPOCHS, 0)] * 2

    server.runs.clear()
    assert command("wandb", "sync", "--results", tmp_path) == 0
    assert not server.runs


def test_a_run_that_was_deleted_there_is_asked_for_once(
    tmp_path, stored, server, monkeypatch, command
):
    monkeypatch.setitem(writer._SETTINGS, "init_timeout", 3)
    server.deleted.add(f"{stored[0].experiment.key}-{stored[0].seed}")
    assert command("wandb", "sync", "--results", tmp_path) == 0
    assert len(trials(server)) == 1 and server.conflicts
    server.conflicts = 0
    assert command("wandb", "sync", "--results", tmp_path) == 0
    assert not server.conflicts


def test_no_login_is_one_line_and_no_prompt(tmp_path, stored, server, monkeypatch):
    monkeypatch.delenv("WANDB_API_KEY")
    ours, terminal = pty.openpty()  # wandb asks for a key only on a terminal
    arguments = [sys.executable, "-m", "bench", "wandb", "sync", "--results", tmp_path]
    done = subprocess.run(arguments, stdin=terminal, stdout=terminal, stderr=terminal, timeout=60)
    [line] = os.read(ours, 10_000).decode().splitlines()
    os.close(ours), os.close(terminal)
    assert done.returncode == 2 and "`wandb login`" in line


@pytest.mark.parametrize("fault", ["closed port", "silent server"])
def test_no_network_is_one_line_and_loses_no_trial(tmp_path, server, monkeypatch, warnings, fault):
    use_threads(monkeypatch, "bench.runner")
    monkeypatch.setattr(session, "LOGIN_SECONDS", 1)
    if fault == "closed port":
        monkeypatch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")
    server.answering.clear()
    results = bench.run(**RUN, results=tmp_path, wandb_project="paper")
    assert len(results.records) == 2 and not services()
    [line] = warnings
    assert "cannot be reached" in line
    assert f"wandb sync --results {tmp_path} --wandb-project paper" in line


@pytest.mark.parametrize("fault", ["server falls silent", "service freezes", "service dies"])
def test_a_fault_midway_is_one_line(tmp_path, stored, server, monkeypatch, warnings, fault):
    with Tracker(Tracking("online"), ResultsFolder(tmp_path)) as tracker:
        tracker.start(factory.contents())
        tracker.progress(stored[0].experiment, first_points(stored[0], 5))
        wait_for(lambda: any(run.history for run in trials(server)))
        monkeypatch.setattr("bench.tracking.tracker.PATIENCE_SECONDS", 1)
        [service] = services()
        if fault == "server falls silent":
            server.answering.clear()
        else:
            service.send_signal(signal.SIGSTOP if fault == "service freezes" else signal.SIGKILL)
        for record in stored:
            tracker.stored(record)
    assert tracker.fault and len(warnings) == 1 and not services()
    assert [path.name for path in tmp_path.glob("wandb/sent/*/*")] == ["destination"]


def test_the_dashboard_is_saved(server, command, capsys):
    assert command("wandb", "dashboard", "--wandb-project", "paper", "--name", "Ours") == 0
    [view] = server.views
    assert (view["entityName"], view["projectName"]) == ("team", "paper")
    assert view["displayName"] == "Ours"
    sections = json.loads(view["spec"])["section"]["panelBankConfig"]["sections"]
    assert [s["name"] for s in sections] == ["Models by dataset", "Curves by model", "Time"]
    charts = [p["config"] for s in sections for p in s["panels"] if "groupBy" in p["config"]]
    assert len(charts) == 12 and len({chart["groupBy"] for chart in charts}) == 1
    assert all(chart["groupRunsLimit"] >= 330 for chart in charts)
    assert capsys.readouterr().out.startswith(f"{server.url}/team/paper?")


def test_the_dashboard_names_its_extra(server, command, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb_workspaces", None)
    assert command("wandb", "dashboard") == 2
    assert ".[dashboard]" in capsys.readouterr().err


@pytest.mark.parametrize("call", ["viewer", "upsertBucket", "exitcode"])
def test_a_rate_limit_that_passes_loses_nothing(
    tmp_path, stored, server, monkeypatch, warnings, call
):
    monkeypatch.setattr(session, "LOGIN_SECONDS", 1)
    monkeypatch.setitem(writer._SETTINGS, "init_timeout", 2)
    monkeypatch.setitem(writer._SETTINGS, "finish_timeout", 2)
    monkeypatch.setattr("bench.tracking.tracker.PAUSES", (0.1, 0.1, 0.1))
    pauses = []

    def pause(seconds):  # the limit lasts until a call has failed for good
        pauses.append(seconds)
        server.limited = None

    monkeypatch.setattr("bench.tracking.tracker.sleep", pause)
    server.limited = call
    with Tracker(Tracking("online"), ResultsFolder(tmp_path)) as tracker:
        tracker.start(factory.contents(stored))
    assert server.refused and pauses and not warnings
    assert [(epochs(run), run.exit_code) for run in trials(server)] == [(EPOCHS, 0)] * 2
