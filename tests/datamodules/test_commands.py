"""`inspect` and `fetch`."""

import json
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from bench.cli import data
from bench.datamodules.catalog import GROUPS
from bench.errors import BenchError, DataUnavailable

EXAMPLE = str(Path(__file__).parents[2] / "examples/graph")
app = typer.Typer()
app.command()(data.inspect)
app.command()(data.fetch)


def output(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_inspect_as_json_follows_settings():
    changes = ["--set", "synthetic.nodes=100", "--set", "split.train=10"]
    summary = json.loads(output("inspect", "synthetic", "--json", *changes))
    keys = ("nodes", "edges", "features", "labels", "labelled_nodes", "task")
    assert [summary[key] for key in keys] == [100, 1000, 32, 10, 100, "multilabel"]
    assert summary["split"] == {"kind": "random", "train": 10, "val": 20, "test": 70}


def test_inspect_as_text():
    text = output("inspect", EXAMPLE)
    assert all(
        part in text for part in ("100 (90 labelled", "loops dropped", "54 train", "physics")
    )


@pytest.mark.parametrize(
    ("dataset", "change", "message"),
    [
        ("cora", "model.hidden=3", "Unknown setting of inspect 'model.hidden'"),
        ("cora", "split.train=3", "fixed sizes"),
        (EXAMPLE, "split.train=300", "needs more"),
    ],
)
def test_inspect_refuses_bad_settings_before_any_download(tmp_path, dataset, change, message):
    with pytest.raises(BenchError, match=message):
        output("inspect", dataset, "--set", change, "--data-dir", tmp_path)
    assert not any(tmp_path.iterdir())


@pytest.mark.real_data
def test_fetch_goes_on_under_all_but_not_for_a_named_dataset(tmp_path, monkeypatch):
    output("fetch", "facebook,cora", "--data-dir", tmp_path)
    monkeypatch.delenv("BENCH_MIRROR")
    result = json.loads(output("fetch", "--json", "--data-dir", tmp_path))
    assert (result["ready"], len(result["missing"])) == (
        ["cora", "facebook"],
        len(GROUPS["all"]) - 2,
    )
    for arguments in (["--strict"], ["cora", "--datasets", "yeast"]):
        with pytest.raises(DataUnavailable, match="yeast"):
            output("fetch", *arguments, "--data-dir", tmp_path)


@pytest.mark.real_data
def test_fetch_takes_a_group(tmp_path):
    result = json.loads(
        output("fetch", "heterophilous,wikipedia", "--json", "--data-dir", tmp_path)
    )
    assert result["ready"][-3:] == ["chameleon", "squirrel", "wikipedia"]


def test_fetch_fails_if_nothing_can_be_had(tmp_path, monkeypatch):
    monkeypatch.delenv("BENCH_MIRROR", raising=False)
    with pytest.raises(DataUnavailable, match="Not fetched: cora, "):
        output("fetch", "--data-dir", tmp_path)
