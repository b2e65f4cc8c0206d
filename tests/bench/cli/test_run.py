"""The commands. `bench.run` has real workers here."""

import csv
import os
import subprocess
import sys
from unittest.mock import patch

import pytest
import typer

import bench
from bench.cli import app, main, repeat_list_options
from tests.bench.execute import harness
from tests.graphs import TINY

SET = ["--set", *(f"{key}={value}" for key, value in TINY.items())]


def command(*arguments):
    on_a_thread = patch("bench.execute.executors.LocalWorker", harness.ThreadWorker)
    with on_a_thread, pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


def tables(folder):
    return {path.name: path.read_bytes() for path in (folder / "tables").iterdir()}


def scores(folder):
    with (folder / "tables" / "scores.csv").open() as file:
        return [row for row in csv.DictReader(file) if row["metric"] != "seconds"]


def test_a_run_is_repeatable_resumable_and_regenerable(tmp_path, capsys):
    run = ["run", "--datasets", "Synthetic", *SET, "--workers", 1, "--devices", "cpu", "--results"]
    first, second = tmp_path / "first", tmp_path / "second"
    assert command(*run, first, "--dry-run") == 0
    assert not first.exists()
    assert command(*run, first, "--seeds", 2) == 0
    early = {path: path.read_bytes() for path in first.glob("records/*/*/*")}
    capsys.readouterr()

    assert command(*run, first, "--seeds", 3) == 0
    printed, progress = capsys.readouterr()
    assert "6 of 9 trials are already" in progress
    assert "left]" in progress
    assert len(early) == 6 * 3  # a record and two side files
    assert all(path.read_bytes() == content for path, content in early.items())

    written = tables(first)
    for path in (first / "tables").iterdir():
        path.unlink()
    assert command("table", "--results", first) == 0
    assert capsys.readouterr().out == printed
    assert tables(first) == written

    results = bench.run("synthetic", seeds=3, overrides=TINY, results=second, devices="cpu")
    assert scores(first) == scores(second)
    assert results.table("md").encode() == written["comparison.md"]
    frame = results.to_dataframe()
    assert len(frame[frame.metric == "seconds"]) == 9

    assert command(*run, first, "--seeds", 3, "--set", "model.hidden=3", "--dry-run") == 0
    assert "0 of 9 trials are already" in capsys.readouterr().err


def test_missing_datasets(tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("BENCH_MIRROR", raising=False)
    (tmp_path / "mine.yaml").write_text("datasets: [yeast, synthetic]\nmodels: gcn\nseeds: 1")
    run = ["run", *SET, "--results", tmp_path / "results", "--data-dir", tmp_path / "empty"]
    run += ["--workers", 1]

    assert command(*run, "--datasets", "yeast", "synthetic") == 2
    error = capsys.readouterr().err
    assert all(part in error for part in ("adjmat.mat", "https://", str(tmp_path / "empty")))
    assert not (tmp_path / "results").exists()

    for options, status in (([], 0), (["--strict"], 2)):
        assert command(*run, "--config", tmp_path / "mine.yaml", *options) == status
        table, screen = capsys.readouterr()
        assert "Yeast" in table.split("GCN")[1]
        assert "yeast" in screen
    assert command(*run, "--datasets", "all") == 2


@pytest.mark.parametrize(
    "arguments",
    [
        "run --datasets coar",
        "run --config nope",
        "run --seeds 0",
        "run --devices 99",
        "run --shard 5/4",
        "run --datasets synthetic --results /dev/null/x",
        "run --datasets synthetic --set split.train=5000",
        "predict --datasets synthetic --models gcn ml-gcn --set split.val=0 --output x.csv",
        "predict --datasets synthetic --output x.pdf",
        "predict --datasets synthetic --models gcn --output x.csv --label-embeddings z.csv",
    ],
)
def test_bad_input_is_status_2_and_leaves_nothing(arguments, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert command(*arguments.split()) == 2
    assert "Error" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_lists_take_spaces():
    typed = "run --models a b --seeds 2 --set x=1 y=2 --datasets=c d"
    expanded = repeat_list_options(typed.split(), typer.main.get_command(app))
    assert " ".join(expanded) == (
        "run --models a --models b --seeds 2 --set x=1 --set y=2 --datasets=c --datasets d"
    )


@pytest.mark.parametrize("arguments", [["--help"], ["list"], ["run", "--help"]])
def test_quick_commands_import_no_torch(arguments):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(
        [sys.executable, "-m", "bench", *arguments], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0
    assert "bench.cli" in done.stderr
    assert " torch\n" not in done.stderr


@pytest.mark.real_data
def test_gcn_reaches_its_published_accuracy_on_cora(tmp_path):
    harness.quick_command("run", "--datasets", "cora", "--models", "gcn", "--results", tmp_path)
    accuracies = [record.scores["test"]["accuracy"] for record in bench.load(tmp_path).records]
    assert len(accuracies) == 10
    assert sum(accuracies) / 10 > 0.805


@pytest.mark.parametrize("words", [[], ["run"], ["wandb", "sync"]])
def test_help_shows_no_value_after_a_flag(words):
    shown = harness.command(*words, "--help").stdout
    assert "--help" in shown and "bool" not in shown
