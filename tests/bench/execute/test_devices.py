import os
import re
import warnings
from collections import Counter
from types import SimpleNamespace

import pytest
import torch

from bench import host
from bench.errors import BenchError
from bench.execute import devices, gpus
from bench.execute.devices import find_hardware
from bench.execute.gpus import Gpu, find_gpus, probe
from bench.execute.resources import Resources
from bench.plan.packs import GB, Capacity, make_packs
from tests.bench.execute.harness import TINY_RUN, ThreadWorker, command, tiny_pack
from tests.jobs import plan_jobs


@pytest.fixture
def machine(monkeypatch):
    def pretend(gpus=(), cores=8, memory=64):
        found = [gpu if isinstance(gpu, Gpu) else Gpu(gpu * GB) for gpu in gpus]
        monkeypatch.setattr(devices, "find_gpus", lambda chosen: found or "there is none")
        monkeypatch.setattr(devices, "usable_cores", lambda: cores)
        monkeypatch.setattr(devices, "free_memory", lambda: memory * GB)

    return pretend


@pytest.mark.parametrize(
    ("asked", "workers", "expected"),
    [
        (None, None, [0, 1, 2]),
        ("auto", 5, [0, 1, 2, 0, 1]),
        ("GPU", 1, [0]),
        ("0,2", None, [0, 2]),
        (["cuda:2", "1"], 4, [2, 1, 2, 1]),
        (0, None, [0]),
        ([1], 2, [1, 1]),
    ],
)
def test_workers_take_turns_on_the_chosen_gpus(machine, asked, workers, expected):
    machine(gpus=[80, 40, 80])
    assert find_hardware(asked, workers).devices == tuple(f"cuda:{index}" for index in expected)


def test_packs_are_planned_for_the_smallest_gpu_and_its_share(machine):
    machine(gpus=[80, 40])
    assert find_hardware(workers=3).capacity == Capacity("cuda", 3, 36 * GB, 2, 64 * GB)
    assert find_hardware("0").memory == 72 * GB
    assert find_hardware(memory=2).memory == 2 * GB


@pytest.mark.parametrize(
    ("kind", "options", "on_each_card", "on_cpus"),
    [
        ({}, {}, 4, 8),
        ({"gpus": [80] * 4}, {}, 2, 8),
        ({"gpus": [8]}, {}, 2, 8),
        ({"cores": 1}, {}, 1, 1),
        ({"memory": 7}, {}, 3, 1),
        ({}, {"threads": 4}, 2, 2),
        ({}, {"memory": 2}, 1, 2),
        ({}, {"devices": "gpu"}, 4, 0),
        ({}, {"devices": "0"}, 4, 0),
        ({}, {"devices": "0,0"}, 2, 0),
        ({}, {"workers": 1}, 1, 0),
        ({}, {"workers": 6}, 6, 0),
    ],
)
def test_workers_share_a_card_as_far_as_cores_and_memory_go(
    machine, kind, options, on_each_card, on_cpus
):
    machine(**{"gpus": [80]} | kind)
    places = Counter(find_hardware(**options).places)
    assert (places.pop("cpu", 0), set(places.values())) == (on_cpus, {on_each_card})


def test_models_that_compute_on_the_host_are_packed_for_its_cores(machine):
    machine(gpus=[80], cores=5)
    wanted = [(tiny_pack([0], model).job, range(10)) for model in ("gcn", "fusion")]

    def sizes(**options):
        packs = make_packs(wanted, find_hardware(**options).capacity)
        return sorted((pack.job.experiment.model, len(pack.seeds)) for pack in packs)

    assert sizes() == [("fusion", 2)] * 5 + [("gcn", 10)]
    assert [size for model, size in sizes(devices="gpu") if model == "fusion"] == [10]


def test_a_run_sends_each_model_to_its_kind_of_worker(machine, monkeypatch, tmp_path):
    machine(gpus=[80], cores=1)
    places = {}

    class Noting(ThreadWorker):
        def __init__(self, device, threads):
            self.device = device

        def train(self, pack, report):
            places[pack.job.experiment.model] = self.device
            return super().train(pack, report)

    monkeypatch.setattr("bench.execute.executors.LocalWorker", Noting)
    run = *TINY_RUN, "--seeds", 1, "--results", tmp_path, "--models"
    assert "Workers: 1 on cuda:0." in command(*run, "gcn", "--dry-run").stderr
    assert "Workers: 1 on cuda:0, 1 on cpu." in command(*run, "gcn", "prior").stderr
    assert places == {"gcn": "cuda:0", "prior": "cpu"}


def test_one_experiments_seeds_reach_every_gpu(machine):
    machine(gpus=[80] * 4)
    packs = make_packs([(tiny_pack([0]).job, range(10))], find_hardware().capacity)
    assert [len(pack.seeds) for pack in packs] == [3, 3, 2, 2]


@pytest.mark.parametrize(
    ("kind", "options", "workers"),
    [
        ({}, {}, 8),
        ({}, {"threads": 3}, 2),
        ({}, {"threads": 16}, 1),
        ({"memory": 3}, {}, 3),
        ({"gpus": [80]}, {"devices": "CPU"}, 8),
        ({}, {"workers": 11}, 11),
    ],
)
def test_cpu_workers_fit_the_cores_and_the_memory(machine, kind, options, workers):
    machine(**kind)
    assert find_hardware(**options).devices == ("cpu",) * workers


def test_a_containers_limits_count(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(host, "_control_groups", lambda: [tmp_path / "job", tmp_path])
    (tmp_path / "job").mkdir()
    (tmp_path / "job/cpu.max").write_text("max 100000\n")
    (tmp_path / "job/memory.max").write_text("max\n")
    assert host.usable_cores() == 64
    (tmp_path / "cpu.max").write_text("250000 100000\n")
    (tmp_path / "memory.max").write_text("1000000\n")
    assert (host.usable_cores(), host.free_memory()) == (3, 1000000)


@pytest.mark.parametrize(
    ("gpus", "options", "message"),
    [
        ([], ["--devices", "0"], "asks for a GPU, but there is none"),
        ([], ["--devices", "cuda"], "asks for a GPU, but there is none"),
        ([8, 8], ["--devices", "0,2"], "GPU 2, which does not exist (visible GPUs: 0, 1)"),
        ([8], ["--devices", "tpu"], "not 'tpu'"),
        ([8], ["--devices", "cpu,0"], "not 'cpu'"),
        ([8], ["--devices", ","], "--devices takes"),
        ([], ["--memory", "nan"], "--memory takes a number above 0"),
        ([], ["--executor", "rey"], "Did you mean 'ray'?"),
        ([], ["--ray-address", "127.0.0.1:1"], "Add --executor ray"),
    ],
)
def test_bad_hardware_is_refused_before_any_work(machine, tmp_path, gpus, options, message):
    machine(gpus=gpus)
    done = command(*TINY_RUN, *options, "--results", tmp_path / "out")
    assert done.returncode == 2
    assert message in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "options",
    [{"workers": 0}, {"workers": 1.5}, {"threads": 0}, {"pack_size": 0}, {"time_limit": -1}],
)
def test_bad_numbers_from_python_are_refused(options):
    with pytest.raises(BenchError, match="above 0"):
        Resources(**options)


def test_the_hosts_memory_limits_workers_and_packs_on_gpus(machine):
    machine(gpus=[80] * 4, memory=5)
    assert len(find_hardware().devices) == 2
    (job,) = plan_jobs("synthetic", "ml-gcn", {"model.hidden": 2048})

    def largest(host):
        packs = make_packs([(job, range(100))], Capacity("cuda", 1, 80 * GB, 1, host * GB))
        assert all(pack.host_memory <= host * GB for pack in packs)
        return max(len(pack.seeds) for pack in packs)

    assert largest(1.6) < largest(64) == 100
    (pack,) = make_packs([(job, [0])], Capacity("cuda", 1, 80 * GB, 1, GB))
    assert "of the host's memory" in pack.refusal


def test_a_gpu_that_torch_cannot_use_is_left_out_or_refused(machine, caplog):
    old = Gpu(0, "too old")
    machine(gpus=[old, 8])
    assert find_hardware().devices == find_hardware("gpu").devices == ("cuda:1",)
    assert "GPU 0 is left out: too old." in caplog.text
    machine(gpus=[old])
    assert set(find_hardware().devices) == {"cpu"}
    for asked in ("0", "gpu"):
        with pytest.raises(BenchError, match="GPU 0 cannot be used: too old"):
            find_hardware(asked)


@pytest.fixture
def cuda(monkeypatch):
    """torch as built for CUDA 13, on a V100 and on a card that is mostly in use."""
    touched = []

    def ones(size, device):
        touched.append(device)
        if device == "cuda:0":
            raise RuntimeError("CUDA error: no kernel image is available for execution\nMore text")
        return torch.zeros(size)

    answers = {"is_available": True, "device_count": 2, "mem_get_info": (3 * GB, 80 * GB)}
    answers |= {"get_device_name": "Tesla V100", "get_device_capability": (7, 0)}
    pretended = SimpleNamespace(
        **{name: lambda *_, a=answer: a for name, answer in answers.items()}
    )
    monkeypatch.setattr(torch, "cuda", pretended)
    monkeypatch.setattr(torch, "ones", ones)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    return touched


def test_the_probe_gives_free_memory_and_names_the_build_for_an_old_card(cuda):
    old, busy = probe()
    assert "Tesla V100" in old.fault and "built for CUDA 12.6 (cu126)" in old.fault
    assert busy == Gpu(3 * GB)
    cuda.clear()
    assert probe([1])[1] == busy and cuda == ["cuda:1"]


@pytest.mark.parametrize(
    ("is_built", "warning", "visible", "reason"),
    [
        (False, None, None, "built without CUDA"),
        (True, "The NVIDIA driver is too old", None, "driver is too old.*cu126"),
        (True, "Error 803: unsupported display driver\nMore", None, r"\(Error 803: .* driver\)"),
        (True, None, "7", "CUDA_VISIBLE_DEVICES='7'"),
        (True, None, None, "no GPU or no driver"),
    ],
)
def test_the_cause_is_named_where_torch_sees_no_gpu(
    cuda, monkeypatch, caplog, is_built, warning, visible, reason
):
    torch.cuda.is_available = lambda: warning and warnings.warn(warning, stacklevel=1)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: is_built)
    monkeypatch.setattr(gpus.os, "environ", {"CUDA_VISIBLE_DEVICES": visible} if visible else {})
    monkeypatch.setattr(devices, "find_gpus", probe)
    with pytest.raises(BenchError, match=reason):
        find_hardware("0")
    with caplog.at_level("INFO", "bench"):
        assert set(find_hardware().devices) == {"cpu"}
    assert re.search(f"Using the CPU, since .*{reason}", caplog.text)


def test_the_probe_runs_in_a_process_of_its_own(monkeypatch, tmp_path):
    """That process imports another torch, whose one card has its process id for free bytes."""
    (tmp_path / "torch.py").write_text(
        "import os\nfrom unittest.mock import Mock\nones, cuda = Mock(), Mock()\n"
        "cuda.device_count = lambda: 1\ncuda.mem_get_info = lambda index: [os.getpid()]\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(gpus, "version", lambda name: "2.13.0")
    [gpu] = find_gpus()
    assert not gpu.fault and gpu.free not in (0, os.getpid())
