"""The commands of docs/how-to/paper.md give a PDF with the user's row among the published ones."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bench.report.view import read_titles
from tests.bench.execute.harness import command, quick_command
from tests.test_docs import blocks

ROOT = Path(__file__).parents[1]
BLOCKS = dict(blocks("paper"))
RUN, TABLE, COMPILE = map(shlex.split, BLOCKS["bash"].replace("\\\n", "").splitlines())


@pytest.mark.real_data
def test_three_commands_lead_from_a_models_file_to_a_pdf(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert RUN[:3] == TABLE[:3] == ["python", "-m", "bench"] and TABLE[-2] == ">"
    done = quick_command(*RUN[3:], "--seeds", 1, "--trials", 2, "--set", "train.epochs=2")
    assert done.returncode == 0, done.stderr

    done = command(*TABLE[3:-2])
    assert (done.returncode, done.stderr) == (0, "")
    [ours] = [line for line in done.stdout.splitlines() if line.startswith("Ours (n=1) &")]
    assert ours.count("&") == 4 and "--" not in ours  # three graphs, and the rank
    assert "Set apart" not in done.stdout and r"Fusion$\ddagger$ &" in done.stdout
    assert r"\documentclass[twocolumn]" in done.stdout

    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    Path(TABLE[-1]).write_text(done.stdout)
    compiled = subprocess.run(COMPILE, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert compiled.returncode == 0 and "Overfull" not in compiled.stdout, compiled.stdout
    assert "table.pdf (1 page" in compiled.stdout


def test_the_pages_names_are_read(tmp_path):
    (tmp_path / "names.yaml").write_text(BLOCKS["yaml"])
    assert read_titles(tmp_path / "names.yaml")["model:Sage"] == "Ours"
