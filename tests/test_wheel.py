import os
import platform
import runpy
import shutil
import subprocess
import sys
import zipfile
from contextlib import nullcontext
from pathlib import Path

import pytest

from bench.report.sources import PUBLISHED_SETS
from tests.graphs import TINY

ROOT = Path(__file__).parents[1]
SOURCES = ("bench", "configs", "datamodules", "models")
OWN_MODEL = """
import torch
class Net(torch.nn.Linear):
    def forward(self, x, edge_index):
        import bench
        assert "unpacked" in bench.__file__
        print("a model may print")
        return super().forward(x)
def make(a, b):
    return Net(a, b)
"""


def test_the_wheel_is_whole_and_runs_beside_a_users_models_folder(tmp_path):
    source, unpacked, work = (tmp_path / name for name in ("source", "unpacked", "work"))

    def skipped(folder, names):  # as git checks it out where there are no links
        return [n for n in names if n == "__pycache__" or Path(folder, n).is_symlink()]

    for name in SOURCES:
        shutil.copytree(ROOT / name, source / name, ignore=skipped)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    files = [p.relative_to(source) for n in SOURCES for p in (source / n).rglob("*") if p.is_file()]
    shutil.copytree(ROOT / "results" / "published", source / "results" / "published")
    (source / "results" / "mine").mkdir()
    (source / "results" / "mine" / "records.jsonl.gz").touch()
    files += [Path("published", name, "records.jsonl.gz") for name in PUBLISHED_SETS]
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    subprocess.run(build, cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(unpacked)
        shipped = {name for name in wheel.namelist() if ".dist-info" not in name}
    assert shipped == {f"bench/{file.as_posix().removeprefix('bench/')}" for file in files}

    (work / "models").mkdir(parents=True)
    (work / "models" / "gcn.py").write_text(OWN_MODEL)
    run = ["run", "--datasets", "synthetic", "--models", "gcn", "models.gcn:make", "--seeds", "1"]
    run += ["--workers", "1", "--set", *(f"{key}={value}" for key, value in TINY.items())]

    def bench(*words):
        line, env = [sys.executable, "-m", "bench", *words], {"PYTHONPATH": str(unpacked)}
        done = subprocess.run(line, cwd=work, env=os.environ | env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    printed = bench(*run)
    assert "GCN" in printed and "models.gcn:make" in printed

    (work / "results" / "published" / "fair").mkdir(parents=True)
    (work / "results" / "published" / "fair" / "records.jsonl.gz").write_text("the user's own")
    printed = bench("table", "--published", "fair", "--datasets", "yeast", "synthetic")
    assert "Fusion‡" in printed and "models.gcn:make" in printed


def test_a_clone_without_links_runs_beside_a_users_bench_py(tmp_path):
    clone, work = tmp_path / "clone", tmp_path / "work"
    for name in SOURCES:
        shutil.copytree(ROOT / name, clone / name, symlinks=True)
    for link in filter(Path.is_symlink, (clone / "bench").iterdir()):
        target = link.readlink()
        link.unlink()
        link.write_text(str(target))  # as git checks it out where there are no links
    shutil.copytree(ROOT / "examples", work)
    (work / "bench.py").touch()
    # As the console script starts: the working folder is not on the path, and nor is the suite.
    start = f"import sys; sys.path.insert(0, {str(clone)!r}); import bench; del sys.path[0]; "
    start += "from bench.models import catalog; assert 'clone' in catalog.__file__; "
    start += "from bench.cli import main; main()"
    run = ["run", "--datasets", "graph", "--models", "model.py:Sage", "--seeds", "1"]
    line = [sys.executable, "-P", "-c", start, *run, "--workers", "1", "--set", "train.epochs=3"]
    done = subprocess.run(line, cwd=work, capture_output=True, text=True)
    assert done.returncode == 0 and "model:Sage" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("python", "system", "machine", "libc", "message"),
    [
        ((3, 10), "Linux", "x86_64", "2.36", "3.11 to 3.14"),
        ((3, 15), "Linux", "x86_64", "2.36", "3.11 to 3.14"),
        ((3, 12), "Linux", "x86_64", "2.17", "no wheel"),
        ((3, 12), "Darwin", "x86_64", "", "no wheel"),
        ((3, 14), "Linux", "aarch64", "2.28", None),
    ],
)
def test_make_says_where_torch_has_no_wheel(monkeypatch, python, system, machine, libc, message):
    for name, answer in {"system": system, "machine": machine, "libc_ver": ("glibc", libc)}.items():
        monkeypatch.setattr(platform, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(sys, "version_info", python)
    with pytest.raises(SystemExit, match=message) if message else nullcontext():
        runpy.run_path(ROOT / ".ci/supported.py")
    assert "torch==2.13." in (ROOT / "constraints.txt").read_text()  # which the script describes
