"""What was run last, the best on validation, and the variants of an ablation."""

import csv
import io
import shutil
import sys
from pathlib import Path

import pytest

import bench
from bench.errors import BenchError
from bench.report.selection import best_on_validation
from bench.store.records import Failure
from tests.bench.execute.harness import ROOT, TINY_RUN, command, quick_command
from tests.bench.report.factory import cells, contents, records

NET = """
import torch
class Net(torch.nn.Module):
    def __init__(self, a, b, residual=True, scale=1):
        super().__init__()
        self.linear, self.scale = torch.nn.Linear(a, b), scale + residual
    def forward(self, x, edge_index):
        return self.linear(x) * self.scale * {}
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def run(code, *arguments):
    Path("net.py").write_text(NET.format(code))
    done = quick_command(*TINY_RUN, "--models", "net.py:Net", "--seeds", 1, *arguments)
    assert done.returncode == 0, done.stderr


def lines(*options):
    done = command("table", "--format", "csv", *options)
    assert done.returncode == 0, done.stderr
    return list(csv.DictReader(io.StringIO(done.stdout)))


def keys(*options):
    return [line["experiment"] for line in lines(*options)]


def test_only_the_code_that_was_run_last_is_shown_also_after_an_undone_edit():
    run(1, "--set", "train.lr=0.01,0.1")
    first = keys()
    run(2)
    [second] = keys()
    assert second not in first and keys("--best-on-val") == [second]
    assert "--superseded" in command("table").stdout and len(keys("--superseded")) == 3
    assert {*bench.load("results/default").to_dataframe()["experiment"]} == {second}
    run(1)
    assert keys() == first

    command("merge", "results/default", "--results", "merged")
    command("archive", "results/default", "--output", "archived")
    assert keys("--results", "merged") == keys("--results", "archived") == first


def test_only_the_data_that_was_run_last_is_shown_and_a_setting_supersedes_nothing():
    graph = shutil.copytree(ROOT / "examples/graph", "graph")
    run_on = "run", "--datasets", graph, "--seeds", 1, "--set", "train.epochs=2", "--models"
    quick_command(*run_on, "gcn", "mlp")
    quick_command(*run_on, "gcn", "--set", "data.direction=along")
    assert len(before := keys()) == 3
    edges = Path("graph/edges.csv")
    edges.write_text("".join(edges.read_text().splitlines(keepends=True)[:-9]))
    quick_command(*run_on, "gcn")
    assert len(keys()) == 2 and len({*keys()} & {*before}) == 1


def test_an_ablation_is_tested_against_the_constructors_own_values():
    run(1, "--seeds", 3, "--set", "model.residual=false,true", "model.scale=3,1")
    named = "--names", "net.py:Net (residual=false, scale=1)=w/o residual"
    first, *others = lines("--baseline", "net.py:Net", *named)
    assert first["variant"] == "model.residual=true, model.scale=1"
    assert first["micro_f1_verdict"] == "baseline"
    assert [line["micro_f1_pairs"] for line in others] == ["3"] * 3
    assert [line["model_name"] for line in others].count("w/o residual") == 1
    for baseline in "net:Net (residual=false, scale=1)", "w/o residual":
        first, *_ = lines("--baseline", baseline, *named, "--layout", "paper")
        assert first["method"] == "w/o residual"
    assert "residual=true, scale=3" in command("table", "--baseline", "net:Net scale=7").stderr


def test_a_lucky_seed_never_beats_ten():
    # The factory's validation score is 1 minus the test score.
    steady, lucky = (
        records("yeast", "gcn", [0.5] * 10),
        records("yeast", "gcn", [0.1], {"model.a": 1}),
    )
    failures = [Failure(experiment=lucky[0].experiment, seed=s, reason="") for s in range(1, 10)]
    [cell] = cells(contents(steady, lucky, failures=failures), best_on_val=True).values()
    assert (cell.seeds, cell.mean) == (10, 50)


def test_candidates_meet_on_the_seeds_that_they_share():
    first, second = records("yeast", "a", [0.1, 0.5, 0.5]), records("yeast", "b", [0, 0.4, 0.9])
    assert best_on_validation([first[:2], second[1:]]) == 1
    assert best_on_validation([first, first]) == 0
    blind = [own.model_copy(update={"scores": {}}) for own in first]
    with pytest.raises(BenchError, match="no validation micro_f1"):
        best_on_validation([first, blind])


def test_an_edit_hides_the_rows_under_a_prefix_and_an_edited_file_those_of_other_settings():
    Path("factor.txt").write_text("1")
    reads = "float(open('factor.txt').read()), x"
    run(reads, "--models", "ml-gcn+net.py:Net")
    Path("factor.txt").write_text("2")
    run(reads, "--set", "model.scale=2")
    assert [line["model"] for line in lines()] == ["ml-gcn+net:Net", "net:Net"]
    run(f"2 * {reads}")
    assert [line["model"] for line in lines()] == ["net:Net"]


def test_a_variant_that_ran_alone_on_a_dataset_keeps_its_name_and_no_two_share_one():
    tried = ("yeast", 2), ("yeast", 3), ("cora", 3)
    stored = contents(*(records(d, "gcn", [0.5], {"model.layers": n}) for d, n in tried))
    assert "GCN (layers=3) on Cora" in cells(stored)
    with pytest.raises(BenchError, match="Give each its own name"):
        cells(stored, names={"gcn (layers=2)": "Ours", "gcn (layers=3)": "Ours"})
