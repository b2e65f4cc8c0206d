"""Ray itself starts only in namespaces that have loopback alone, and ends with them."""

import json
import os
import secrets
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from bench.errors import BenchError
from bench.execute.ray.cluster import divide
from bench.execute.resources import Resources
from bench.plan.packs import GB, Capacity
from bench.store.folder import ResultsFolder
from tests.bench.execute.harness import (
    BENCH,
    PATIENCE,
    TINY_RUN,
    command,
    quick_command,
    scores,
    unshare,
)

USERS_FILES = {
    "ray_net.py": """
import torch
from ray_sizes import WIDTH


class Net(torch.nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.first, self.second = torch.nn.Linear(inputs, WIDTH), torch.nn.Linear(WIDTH, outputs)

    def forward(self, x, edge_index):
        from ray_lab.gate import wait

        if self.training:
            wait()
        return self.second(self.first(x).relu())
""",
    "ray_sizes.py": "WIDTH = 8\n",
    "ray_loss.py": "def squared(logits, y): return (logits.sigmoid() - y).square().mean()\n",
    "ray_lab/__init__.py": "",
    "ray_lab/nets.py": """
from torch_geometric.nn import MessagePassing
from torch import nn
from . import gate


class Mean(MessagePassing):
    def __init__(self, inputs, outputs):
        super().__init__(aggr="mean")
        self.linear = nn.Linear(inputs, outputs)

    def forward(self, x, edge_index):
        if self.training:
            gate.wait()
        return self.propagate(edge_index, x=self.linear(x))
""",
    "ray_lab/gate.py": """
import json, os, time
from pathlib import Path


def wait():
    if "NODE" in os.environ:
        import ray

        folder = Path(os.environ["SCENE"])
        seen = {
            "node": os.environ["NODE"],
            "gpus": ray.get_runtime_context().get_assigned_resources()["GPU"],
            "card": ray.get_gpu_ids()[0],
            "visible": os.environ.get("CUDA_VISIBLE_DEVICES"),
            "files": os.listdir(folder / "user"),
        }
        (folder / f"worker-{os.getpid()}").write_text(json.dumps(seen))
        while not (folder / "go-on").exists():
            time.sleep(0.1)
""",
}


def play(scene, folder, *arguments):
    """The status, standard output and standard error of the scene's run."""
    if os.environ.get("CI") != "true":
        pytest.importorskip("ray")
    namespaces = unshare("--net", "--pid", "--fork", "--kill-child", "--mount-proc")
    variables = {
        "SCENE": str(folder),
        "HOME": str(folder),
        "RAY_TMPDIR": "/dev/shm",  # short, for sockets, and private: see below
        "RAY_AUTH_TOKEN": secrets.token_hex(),
        "RAY_USAGE_STATS_ENABLED": "0",
        "CUDA_VISIBLE_DEVICES": "98,99",
    }
    private = ["sh", "-c", 'mount -t tmpfs tmpfs /dev/shm && exec "$@"', "sh"]
    script = [sys.executable, Path(__file__).with_name("ray_scenes.py"), scene, folder]
    run = [*BENCH, *map(str, arguments), "--executor", "ray", "--results", "out"]
    ended = None
    with suppress(subprocess.TimeoutExpired):
        line = [*namespaces, *private, *script, *run]
        ended = subprocess.run(line, env=os.environ | variables, timeout=2 * PATIENCE).returncode
    logs = "\n".join(f"{log.name}:\n{log.read_text()}" for log in sorted(folder.glob("*.err")))
    assert ended == 0, logs
    status, out, err = ((folder / f"run.{end}").read_text() for end in ("status", "out", "err"))
    return int(status), out, err


def test_two_nodes_without_shared_files_survive_the_loss_of_one(tmp_path, monkeypatch):
    for name, source in USERS_FILES.items():
        (tmp_path / "user" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "user" / name).write_text(source)
    models = ["ray_net.py:Net", "ray_lab.nets:Mean", "ml-gcn"]
    run = [
        *TINY_RUN,
        "train.loss=ray_loss.py:squared",
        "--models",
        *models,
        "--seeds",
        3,
        "--save-weights",
    ]
    status, table, errors = play("two_nodes", tmp_path, *run, "--workers", 4)

    assert status == 0, errors
    assert "not usable through CUDA" in errors
    workers = [json.loads(path.read_text()) for path in tmp_path.glob("worker-*")]
    assert [(worker["gpus"], worker["files"]) for worker in workers] == [(0.5, [])] * 4
    assert {worker["visible"] for worker in workers} == {""}  # they train on the CPU
    assert len({(worker["node"], worker["card"]) for worker in workers}) == 3  # none is idle
    assert errors.count("Trying once more") == sum(w["node"] == "second" for w in workers)
    folder = ResultsFolder(tmp_path / "user/out")
    for record in folder.read().records:
        assert record.device == "cpu"
        assert all(path.exists() for path in folder.side_paths(record.experiment, record.seed)[:3])

    monkeypatch.chdir(tmp_path / "user")
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert quick_command(*run, "--results", "local").stdout == table
    assert scores("out") == scores("local")
    assert len(scores("out")) == 9


def test_a_local_instance_trains_and_sigterm_ends_all_of_it(tmp_path):
    run = [*TINY_RUN, "--models", "gcn", "--seeds", 500, "--pack-size", 1, "--workers", 1]
    status, _, errors = play("own_instance", tmp_path, *run, "--devices", "cpu")
    assert status == 143, errors
    assert "Traceback" not in errors
    stored = scores(tmp_path / "out")
    quick_command(*TINY_RUN, "--models", "gcn", "--seeds", 1, "--results", tmp_path / "local")
    ((trial, expected),) = scores(tmp_path / "local").items()
    assert stored[trial] == expected


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """The message of a command that must end before it imports Ray."""
    monkeypatch.setitem(sys.modules, "ray", None)

    def run(*options):
        done = command(*TINY_RUN, "--executor", "ray", "--results", tmp_path / "out", *options)
        assert done.returncode == 2
        assert not (tmp_path / "out").exists()
        return done.stderr

    return run


def test_without_the_extra_the_remedy_is_named(refusal):
    assert "pip install '.[ray]'" in refusal()


def test_an_address_where_nothing_answers_is_refused(refusal):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert f"Nothing answers at --ray-address {address}" in refusal("--ray-address", address)


@pytest.mark.parametrize("address", ["", "127.0.0.1", "127.0.0.1:99999", "ray://127.0.0.1:10001"])
def test_a_malformed_address_is_refused(refusal, address):
    assert "--ray-address takes the HOST:PORT" in refusal("--ray-address", address)


def test_gpu_numbers_are_refused(refusal):
    assert "Ray assigns the GPUs" in refusal("--devices", "0,1")


NODES = [{"CPU": 8, "GPU": 2, "memory": 32 * GB}, {"CPU": 3, "memory": 8 * GB}, {"GPU": 1}]


@pytest.mark.parametrize(
    ("options", "gpu_memory", "capacity", "share"),
    [
        ({}, 10 * GB, Capacity("cuda", 3, 9 * GB, 1, 48 * GB), {"GPU": 1}),
        ({"workers": 4}, 10 * GB, Capacity("cuda", 4, 9 * GB, 2, 48 * GB), {"GPU": 0.5}),
        ({"workers": 9, "memory": 2}, GB, Capacity("cuda", 9, 2 * GB, 3, 48 * GB), {"GPU": 0.3333}),
        ({}, 0, Capacity("cpu", 11, 8 * GB, 8), {"CPU": 1}),  # as with Apple's GPU
        ({}, None, Capacity("cpu", 11, 8 * GB, 8), {"CPU": 1}),
        ({"workers": 2}, None, Capacity("cpu", 2, 8 * GB, 1), {"CPU": 1}),
        ({"threads": 4}, None, Capacity("cpu", 2, 32 * GB, 2), {"CPU": 4}),
        ({"threads": 3, "workers": 6}, None, Capacity("cpu", 6, 8 * GB, 4), {"CPU": 1}),
        ({"workers": 22}, None, Capacity("cpu", 22, 8 * GB, 16), {"CPU": 0.5}),
    ],
)
def test_a_cluster_is_divided_among_its_workers(options, gpu_memory, capacity, share):
    hardware, reserved = divide(NODES, Resources(**options), gpu_memory)
    assert (hardware.capacity, reserved) == (capacity, pytest.approx(share))


@pytest.mark.parametrize(
    ("options", "workers", "share"),
    [({}, 8, 0.25), ({"threads": 2}, 4, 0.5), ({"workers": 2}, 2, 1)],
)
def test_workers_share_a_clusters_cards_unless_their_number_is_given(options, workers, share):
    hardware, reserved = divide(NODES[:2], Resources(**options), 40 * GB)
    assert (len(hardware.places), reserved) == (workers, {"GPU": share})


def test_more_threads_than_any_node_has_are_refused():
    with pytest.raises(BenchError, match="No Ray node has 9 CPU"):
        divide(NODES, Resources(threads=9), None)


def test_a_bench_py_that_rays_workers_would_import_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bench.execute.ray.cluster._connected", None)  # Ray must not start here
    Path("bench.py").touch()
    done = command(*TINY_RUN, "--executor", "ray")
    assert done.returncode == 2 and "bench.py for the suite. Rename it" in done.stderr
