"""No command writes over what it read, and what is shown follows the user's files."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from openpyxl.utils.escape import unescape

from bench.prediction import export
from bench.store.folder import ResultsFolder
from tests.bench.execute.harness import ROOT, command, files, quick_command

SHORT = ["--models", "ml-gcn", "--set", "train.epochs=3", "--results", "out"]


@pytest.fixture(autouse=True)
def graph(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    shutil.copytree(ROOT / "examples/graph", "g")


def moved_behind_a_link():
    Path("g/labels.csv").rename("real.csv")
    Path("g/labels.csv").symlink_to("../real.csv")
    return "g", "real.csv"


def through_a_linked_folder():
    Path("other").symlink_to("g")
    return "other", "g/labels.csv"


def hard_link():
    os.link("g/edges.csv", "real.csv")
    return "g", "real.csv"


def named_in_the_manifest():
    Path("g/labels.csv").rename("real.csv")
    Path("g/dataset.yaml").write_text("labels: ../real.csv")
    return "g", "g/../real.csv"


def read_by_the_users_code():
    Path("real.csv").write_text("size\n50\n")
    Path("own_data.py").write_text(
        "import pandas\nfrom tests.graphs import random_graph\n"
        "def make(): return random_graph(nodes=int(pandas.read_csv('real.csv')['size'][0]))"
    )
    return "own_data.py:make", "real.csv"


@pytest.mark.parametrize("option", ["--output", "--node-embeddings", "--label-embeddings"])
@pytest.mark.parametrize(
    "arrange",
    [
        moved_behind_a_link,
        through_a_linked_folder,
        hard_link,
        named_in_the_manifest,
        read_by_the_users_code,
    ],
)
def test_predict_spares_its_input_by_whatever_path(arrange, option):
    dataset, output = arrange()
    before, outputs = Path(output).read_bytes(), {"--output": "new.csv", option: output}
    done = quick_command("predict", "--datasets", dataset, *SHORT, *sum(outputs.items(), ()))
    assert done.returncode == 2 and output in done.stderr
    assert Path(output).read_bytes() == before and not Path("out").exists()


def test_run_and_tune_spare_their_input():
    Path("out/tables").mkdir(parents=True)
    Path("g/features.csv").rename("out/tables/scores.csv")
    Path("g/dataset.yaml").write_text("features: ../out/tables/scores.csv")
    Path("space.yaml").write_text("trials: 1")
    before = files(".")
    for arguments in (["run"], ["tune", "--space", "space.yaml", "--output", "space.yaml"]):
        done = quick_command(*arguments, "--datasets", "g", *SHORT)
        assert done.returncode == 2 and "will not write over it" in done.stderr
    assert files(".") == before


@pytest.mark.parametrize(
    "then", [["run", "--datasets", "g", *SHORT, "--seeds", 1], ["report", "--results", "out"]]
)
def test_a_renamed_label_shows_under_its_new_name(then):
    def names(folder="out"):
        (record,) = ResultsFolder(folder).read().records
        return ResultsFolder(folder).details(record).label_names

    quick_command("run", "--datasets", "g", *SHORT, "--seeds", 1)
    old, *others = names()
    Path("g/labels.csv").write_text(Path("g/labels.csv").read_text().replace(old, f"{old}2"))
    assert (quick_command if then[0] == "run" else command)(*then).returncode == 0
    command("merge", "out", "--results", "merged")
    assert names() == names("merged") == [f"{old}2", *others]
    quick_command(
        "predict", "--datasets", "g", *SHORT, "--output", "p.csv", "--label-embeddings", "z.csv"
    )
    assert f"p_{old}2," in Path("p.csv").read_text() and f"\n{old}2," in Path("z.csv").read_text()


def test_a_failure_goes_when_its_model_is_mended_and_not_before():
    def run(fault, *options):
        code = "import torch\nclass Net(torch.nn.Linear):\n    def forward(self, x, edge_index):\n"
        code += f"        return super().forward(x) * ({fault} if self.training else 1)\n"
        Path("own_net.py").write_text(f"{code}def make(a, b): return Net(a, b)")
        arguments = "--datasets", "g", *SHORT[2:], "--seeds", 1, *options
        table = quick_command("run", *arguments, "--models", "own_net.py:make").stdout
        assert "own_net:make" in table
        return table

    assert "Failed" in run("1 / 0")
    assert "Failed" in quick_command("run", "--datasets", "g", *SHORT, "--seeds", 1).stdout
    assert "Failed" not in run("1")
    assert "Failed" in run("1 / 0")
    assert "Failed" not in run("1")  # which trains nothing
    assert command("table", "--results", "out").stdout == run("1")


def test_an_archive_that_was_cut_short_can_be_made_again():
    arguments = "archive", ROOT / "tests/fixtures/results-v1", "--output", "kept"
    assert command(*arguments).returncode == 0
    whole = files("kept")
    shutil.rmtree("kept/tables")
    assert command(*arguments).returncode == 0 and files("kept") == whole


def test_a_workbook_keeps_every_id():
    plain = ["a\tb", "a\xa0b", " a ", "a\nb", "=1", "a\u200bb", "007"]
    escaped = ["a\x01b", "a\rb", "_x0041_"]
    export.write(
        export.embedding_table("node", plain + escaped, np.zeros((10, 1))), Path("ids.xlsx")
    )
    found = [row[0] for row in openpyxl.load_workbook("ids.xlsx").active.values][1:]
    assert found[:7] == plain and list(map(unescape, found[7:])) == escaped


def test_predict_spares_a_file_that_only_training_reads():
    Path("weight.csv").write_text("0.1")
    code = "import torch\nclass Net(torch.nn.Linear):\n    def forward(self, x, edge_index):\n"
    code += "        weight = float(open('weight.csv').read()) if self.training else 1\n"
    code += "        return weight * super().forward(x)\ndef make(a, b): return Net(a, b)"
    Path("own_net.py").write_text(code)
    for _ in range(2):  # the second time, with saved weights
        options = "--models", "own_net.py:make", *SHORT[2:], "--output", "weight.csv"
        done = quick_command("predict", "--datasets", "g", *options)
        assert "will not write over it" in done.stderr and Path("weight.csv").read_text() == "0.1"
