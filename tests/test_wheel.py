import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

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
    done = subprocess.run(
        [sys.executable, "-m", "bench", *run],
        cwd=work,
        env=os.environ | {"PYTHONPATH": str(unpacked)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "GCN" in done.stdout
    assert "models.gcn:make" in done.stdout
