"""A user's model never changes while its key stays."""

import builtins
import os
import subprocess
import sys
from itertools import cycle

import pytest
import torch

from bench.errors import BenchError
from bench.models.catalog import resolve_model
from bench.plugins import load_callable
from bench.store.folder import ResultsFolder
from tests.bench.execute.harness import TINY_RUN, command, quick_command
from tests.graphs import TINY
from tests.jobs import plan_jobs


@pytest.fixture(autouse=True)
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
            os.utime(tmp_path / name, (1e9, 1e9))  # as within one second, which bytecode misses

    yield write
    for name, module in list(sys.modules.items()):
        if name.startswith("own_") or str(tmp_path) in str(
            getattr(module, "__dict__", {}).get("__file__")
        ):
            del sys.modules[name]


@pytest.mark.parametrize(
    ("source", "model", "statement", "helper"),
    [
        ("own_net.py", "own_net.py", "from own_sizes import WIDTH", "own_sizes.py"),
        ("own_net", "own_net.py", "from own_sizes import WIDTH", "own_sizes.py"),
        ("v1/net.py", "v1/net.py", "from own_sizes import WIDTH", "v1/own_sizes.py"),
        ("own_net.py", "own_net.py", "import own_p.s; WIDTH = own_p.s.WIDTH", "own_p/s.py"),
        ("own_p.net", "own_p/net.py", "from .s import WIDTH", "own_p/s.py"),
        ("own_p/net.py", "own_p/net.py", "from . import s; WIDTH = s.WIDTH", "own_p/s.py"),
    ],
)
def test_an_edit_of_an_imported_file_is_seen_and_loaded(write, source, model, statement, helper):
    write({model: f"{statement}\ndef make(a, b): return WIDTH"})
    revisions = []
    for width in (8, 4, 8):
        write({helper: f"WIDTH = {width}"})
        revisions.append(resolve_model(f"{source}:make").revision)
        assert load_callable(f"{source}:make")(1, 1) == width
    assert revisions[0] == revisions[2] != revisions[1]


def test_other_models_do_not_change_a_revision(write):
    make = "\ndef make(a, b): ..."
    write({"own_p/__init__.py": "", "own_p/layers.py": "", "own_p/other.py": make})
    write({"own_p/net.py": f"import own_p.layers{make}"})
    alone = resolve_model("own_p.net:make")
    resolve_model("own_p.other:make")
    alone.check_unchanged()
    assert resolve_model("own_p.net:make").revision == alone.revision


def test_two_folders_keep_their_own_helpers_of_one_name(write):
    for version in ("v1", "v2"):
        write({f"{version}/net.py": "from own_layers import NAME\ndef make(a, b): return NAME"})
        write({f"{version}/own_layers.py": f"NAME = {version!r}"})
    assert [load_callable(f"{v}/net.py:make")(1, 1) for v in ("v1", "v2", "v1")] == [
        "v1",
        "v2",
        "v1",
    ]


SCRIPT = f"""
import bench, torch
from torch_geometric.nn import MessagePassing

class Conv(MessagePassing):
    def __init__(self, a, b):
        super().__init__()
        self.lin = torch.nn.Sequential(torch.nn.Linear(a, WIDTH), torch.nn.Linear(WIDTH, b))
    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=self.lin(x))
    def message(self, x_j):
        return x_j

for WIDTH in (4, 8, 4):
    (record,) = bench.run("synthetic", Conv, seeds=1, overrides={TINY}).records
    print(record.experiment.key, record.created)
"""


def test_a_scripts_model_trains_resumes_and_follows_its_variables(write):
    write({"script.py": SCRIPT})
    first, second = (
        subprocess.check_output([sys.executable, "script.py"], text=True).splitlines()
        for _ in range(2)
    )
    assert first == second
    assert first[0] == first[2]
    assert first[0].split()[0] != first[1].split()[0]


def test_planning_leaves_the_callers_random_stream_alone():
    before = torch.get_rng_state()
    plan_jobs(
        "synthetic",
        "torch_geometric.nn.models:GCN",
        ["model.hidden_channels=4", "model.num_layers=2"],
    )
    assert torch.equal(torch.get_rng_state(), before)


def test_a_dictionary_is_no_model():
    with pytest.raises(BenchError, match="not a dict"):
        plan_jobs("synthetic", {"mine": len})


HIDDEN = "import importlib, os, runpy, sys, torch\nLIB = os.path.dirname(__file__) + '/lib'\n"
NET = """
class Net(torch.nn.Linear):
    def forward(self, x, edge_index):
        return super().forward(x) * {in_forward}
def make(a, b):
    {in_factory}
    net = Net(a, b)
    net.width = WIDTH
    return net
"""
WAYS = {
    "by name": "WIDTH = importlib.import_module('own_' + 'sizes').WIDTH",
    "after a change to the path": "sys.path.insert(0, LIB); from own_lib import WIDTH",
    "and a change back": "sys.path.insert(0, LIB); from own_lib import WIDTH; sys.path.pop(0)",
    "by location": "s = importlib.util.spec_from_file_location('h', LIB + '/own_lib.py'); "
    "m = importlib.util.module_from_spec(s); s.loader.exec_module(m); WIDTH = m.WIDTH",
    "run": "WIDTH = runpy.run_path(LIB + '/own_lib.py')['WIDTH']",
}


@pytest.mark.parametrize(("way", "when"), [*zip(WAYS, cycle(["built", "imported"]))])
def test_a_helper_that_no_import_statement_finds_is_in_the_key(write, way, when):
    top, inner = (WAYS[way], "pass") if when == "imported" else ("", WAYS[way])
    write({"own_net.py": HIDDEN + top + NET.format(in_factory=inner, in_forward="self.width")})
    for width, experiments in (2, 1), (3, 2), (2, 2):
        write({"own_sizes.py": f"WIDTH = {width}", "lib/own_lib.py": f"WIDTH = {width}"})
        assert experiments_after_a_run() == experiments
    first, second = ResultsFolder("results/default").read().records
    assert first.val_loss != second.val_loss  # the new code has run


def experiments_after_a_run():
    done = quick_command(*TINY_RUN, "--models", "own_net.py:make", "--seeds", 1)
    assert done.returncode == 0, done.stderr
    return len(ResultsFolder("results/default").read().records)


@pytest.mark.parametrize(
    ("top", "inner", "late"),
    [
        ("WIDTH = float(open('width.txt').read())", "pass", "self.width"),
        ("import numpy", "WIDTH = float(numpy.loadtxt('width.txt'))", "self.width"),
        ("WIDTH = 1", "pass", "float(open('width.txt').read())"),
        ("WIDTH = 1", "pass", "(float(open('width.txt').read()) if self.training else 1)"),
        ("WIDTH = 1", "pass", "(__import__('own_' + 'sizes').WIDTH if self.training else 1)"),
    ],
    ids=["imported", "built", "called", "data in training", "code in training"],
)
def test_a_changed_file_that_the_model_reads_makes_a_new_experiment(write, top, inner, late):
    write({"own_net.py": HIDDEN + top + NET.format(in_factory=inner, in_forward=late)})
    for width, experiments in (2, 1), (3, 2), (2, 2):
        write({"width.txt": str(width), "own_sizes.py": f"WIDTH = {width}"})
        assert experiments_after_a_run() == experiments


CACHED = """
def width():
    if not os.path.exists('cache.pt'):
        torch.save(torch.tensor(float(open('width.txt').read())), 'cache.pt')
    return torch.load('cache.pt')
WIDTH = 1
"""


def test_a_cache_that_the_model_wrote_stands_for_what_it_was_made_of(write, tmp_path):
    write({"own_net.py": HIDDEN + CACHED + NET.format(in_factory="pass", in_forward="width()")})
    write({"width.txt": "2"})
    assert [experiments_after_a_run() for _ in range(2)] == [1, 1]
    (tmp_path / "cache.pt").unlink()
    assert experiments_after_a_run() == 1
    torch.save(torch.tensor(3.0), "cache.pt")
    assert experiments_after_a_run() == 2


def test_nothing_stays_patched_in_the_callers_process(write, monkeypatch):
    original = builtins.__import__
    monkeypatch.setattr(builtins, "__import__", hook := lambda *a, **k: original(*a, **k))
    top = WAYS["after a change to the path"]
    write({"own_net.py": HIDDEN + top + NET.format(in_factory="pass", in_forward="1")})
    write({"lib/own_lib.py": "WIDTH = 1"})
    before = list(sys.path), list(sys.meta_path), builtins.open
    plan_jobs("synthetic", "own_net.py:make", TINY)
    assert builtins.__import__ is hook and (sys.path, sys.meta_path, builtins.open) == before


def test_two_folders_keep_the_helpers_of_one_name_that_they_load(write):
    code = "import importlib\nNAME = importlib.import_module('own_' + 'x').NAME\n"
    code += "def make(a, b): return NAME"
    for version in ("v1", "v2"):
        write({f"{version}/net.py": code, f"{version}/own_x.py": f"NAME = {version!r}"})
    assert [load_callable(f"{v}/net.py:make")(1, 1) for v in ("v1", "v2", "v1")] == [
        "v1",
        "v2",
        "v1",
    ]


def test_a_library_that_pip_put_into_any_folder_is_no_code_of_the_users(write, tmp_path):
    net = "import torch, own_library\n\ndef make(a, b):\n    return torch.nn.Linear(a, b)\n"
    write({"libs/own_library/__init__.py": "A = 1", "libs/net.py": net})
    write({"libs/own_library-1.0.dist-info/RECORD": "own_library/__init__.py,,\n"})
    spec, library = resolve_model("libs/net.py:make"), sys.modules["own_library"]
    assert list(spec.sources) == [tmp_path / "libs/net.py"]
    write({"libs/net.py": f"{net}# edited"})
    assert resolve_model("libs/net.py:make").revision != spec.revision
    assert sys.modules["own_library"] is library


def test_a_worker_trains_several_models_that_bring_pyg_in(write):
    code = "from torch_geometric.nn import GCNConv\ndef make(a, b): return GCNConv(a, b)"
    write({"own_a.py": code, "own_b.py": f"{code}  # another"})
    models = "--models", "own_a.py:make", "own_b.py:make"
    done = command(*TINY_RUN, *models, "--seeds", 1, "--workers", 1)
    assert done.returncode == 0, done.stderr


def test_a_file_that_the_model_remembers_counts_for_every_job(write):
    top = (
        "import functools\nWIDTH = 1\nwidth = functools.cache(lambda: float(open('w.txt').read()))"
    )
    write({"own_net.py": HIDDEN + top + NET.format(in_factory="pass", in_forward="width()")})
    write({"w.txt": "2"})
    jobs = plan_jobs("synthetic", "own_net.py:make", TINY | {"train.lr": [0.1, 0.2]})
    assert [[file.name for file in job.spec.more_sources] for job in jobs] == [["w.txt"]] * 2
