import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from bench.cli import tables
from bench.errors import BenchError
from bench.report.tables import write_tables
from tests.bench.report.factory import contents, records, store, sweep

STORED = contents(sweep(["cora", "yeast"], ["gcn", "ml-gcn"], seeds=3))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    app = typer.Typer()
    app.command()(tables.table)
    app.command()(tables.report)
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("tables/*")}


def test_files_follow_the_options_and_plain_table_restores_them():
    write_tables(STORED, store(Path("results/default"), STORED))
    written = files("results/default")
    printed = run("table", "--format", "MD", "--metrics", "Macro_AP,accuracy", "--baseline", "GCN")
    assert "| Macro-AP | Accuracy |" in printed and "Mean rank across datasets" in printed
    assert files("results/default")["comparison.md"].decode() == printed
    run("table")
    assert files("results/default") == written


def test_the_default_folder():
    with pytest.raises(BenchError, match="no run under results/"):
        run("table")
    store(Path("results/published/default"), STORED)
    with pytest.raises(BenchError, match="from: results/published/default"):
        run("table")
    store(Path("results/quick"), contents(records("pcg", "gcn", [0.5])))
    assert "PCG" in run("table")
    store(Path("results/other"), STORED)
    with pytest.raises(BenchError, match=r"results/other, .*results/quick"):
        run("table")
    store(Path("results/default"), contents(records("movie", "gcn", [0.5])))
    assert "Movie" in run("table")


def test_a_run_called_published_is_the_default_only_when_alone():
    store(Path("results/published"), contents(records("movie", "gcn", [0.5])))
    assert "Movie" in run("table")
    store(Path("results/quick"), contents(records("pcg", "gcn", [0.5])))
    assert "PCG" in run("table")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["table", "--metrics", "micro-f1"], "Did you mean 'micro_f1'"),
        (["table", "--format", "html"], "Valid: text, md, csv, tex"),
        (["table", "--layout", "tall"], "Valid: long, wide"),
        (["table", "--by", "seed"], "Valid: device"),
        (["table", "--baseline", "gat"], "Valid: gcn, ml-gcn"),
        (["table", "--baseline", "gcn", "--metrics", "seconds"], "not seconds"),
        (["table", "--results", "nowhere"], "nowhere is not a folder"),
        (["table", "--results", "results"], "holds no results. Choose .* results/default"),
        (["report", "--baseline", "gat"], "Valid: gcn, ml-gcn"),
        (["report", "--metrics", "f1"], "Unknown metric"),
        (["report", "--figure-width", "nan"], "Give 3 to 20 inches"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(arguments, message):
    folder = store(Path("results/default"), STORED)
    with pytest.raises(BenchError, match=message):
        run(*arguments)
    assert [path.name for path in folder.iterdir()] == ["records"]


def test_a_read_only_folder_still_prints(monkeypatch, caplog):
    store(Path("results/default"), STORED)

    def refuse(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(Path, "mkdir", refuse)  # permissions would not stop root
    assert "Yeast" in run("table")
    assert "not saved" in caplog.text


def test_the_same_trials_on_two_devices():
    store(Path("a"), contents(records("yeast", "gcn", [0.5, 0.6], seconds=8)))
    on_gpu = {"seconds": 2, "device": "cuda", "device_name": "Some GPU"}
    store(Path("b"), contents(records("yeast", "gcn", [0.5, 0.62, 0.9], **on_gpu)))
    both = ["table", "--results", "a", "--results", "b", "--format", "md", "--metrics", "micro_f1"]
    assert "| Yeast | GCN | 3 | 66.7 ± 20.8 |" in run(*both)
    printed = run(*both, "--by", "device")
    assert "| Yeast | GCN | cpu | 2 | 55.0 ± 7.1 | 8.00 ± 0.00 |" in printed
    assert "| Yeast | GCN | cuda | 3 | 67.3 ± 20.5 | 2.00 ± 0.00 |" in printed
    assert "| Yeast | GCN | cuda against cpu | 2 | 2.00 | 4.00× |" in printed
    assert "cuda is Some GPU" in printed
    assert files("a") == files("b") == {}


def test_tables_import_nothing_slow():
    store(Path("results/default"), STORED)
    script = (
        "import sys; from bench.cli.tables import table; table(baseline='gcn');"
        "slow = {'torch', 'matplotlib', 'scipy.stats', 'bench.models.base', "
        "'bench.datamodules'}; sys.exit(', '.join(slow & set(sys.modules)) or 0)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
