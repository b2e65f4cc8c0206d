"""Real workers, and users' models that misbehave in them."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest

from bench.execute.devices import Hardware
from bench.execute.local.worker import LocalWorker
from bench.execute.pool import Pool
from bench.execute.protocol import WorkerLost
from bench.store.folder import ResultsFolder
from tests.bench.execute.harness import (
    TINY_RUN,
    ThreadWorker,
    command,
    is_alive,
    tiny_pack,
    wait_for,
)

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the models fork and send signals")

MODELS = """
import json, os, signal, time
from pathlib import Path
import torch

HERE = Path(__file__).parent


class Net(torch.nn.Linear):
    def forward(self, x, edge_index):
        self.steps = getattr(self, "steps", 0) + self.training
        if self.training and self.steps == 2:  # a rehearsal takes only one
            with open(HERE / f"{type(self).__name__}.log", "a") as log:
                log.write(f"{os.getpid()}\\n")
            self.misbehave(len(Path(log.name).read_text().split()))
        return super().forward(x)


class Fine(Net):
    def misbehave(self, attempt):
        print("what a model prints")
        os.write(1, b"and what its C code prints")
        seen = {
            "distributed": torch.distributed.is_initialized(),
            "requeues": signal.getsignal(signal.SIGUSR1) != signal.SIG_DFL,
        }
        (HERE / "seen.json").write_text(json.dumps(seen))


class Dies(Net):
    def misbehave(self, attempt):
        if not (child := os.fork()):  # as a DataLoader's workers are made
            time.sleep(600)
        (HERE / f"child-{child}").touch()
        # Lightning turns SIGTERM into an exit with status 0.
        os.kill(os.getpid(), signal.SIGTERM if attempt == 1 else signal.SIGKILL)


class HangsOnce(Net):
    def misbehave(self, attempt):
        while attempt == 1:
            pass


class Raises(Net):
    def misbehave(self, attempt):
        raise ValueError("my own bug")


fine, dies = (lambda a, b: Fine(a, b)), (lambda a, b: Dies(a, b))
hangs_once, raises = (lambda a, b: HangsOnce(a, b)), (lambda a, b: Raises(a, b))
"""
SLURM = {
    "SLURM_JOB_ID": "7",
    "SLURM_JOB_NAME": "sweep",
    "SLURM_NTASKS": "4",
    "SLURM_NTASKS_PER_NODE": "4",
    "SLURM_PROCID": "2",
    "SLURM_LOCALID": "2",
    "SLURM_NODEID": "0",
    "SLURM_NODELIST": "127.0.0.1",
}


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """One run, inside what looks like a SLURM job."""
    folder = tmp_path_factory.mktemp("troubled")
    (folder / "trouble.py").write_text(MODELS)
    models = [f"{folder}/trouble.py:{name}" for name in ("dies", "hangs_once", "raises", "fine")]
    options = ["--seeds", 1, "--workers", 1, "--time-limit", 6, "--results", folder / "out"]
    with pytest.MonkeyPatch.context() as patch:
        for name, value in SLURM.items():
            patch.setenv(name, value)
        done = command(*TINY_RUN, "--models", *models, "gcn", *options, "--devices", "cpu")
    return folder, done, ResultsFolder(folder / "out").read()


def workers_of(folder, model):
    return [int(pid) for pid in (folder / f"{model}.log").read_text().split()]


def test_failed_trials_are_recorded_and_shown_and_spare_the_rest(troubled):
    _, done, stored = troubled
    assert done.returncode == 1
    trained = {record.experiment.model for record in stored.records}
    assert trained == {"gcn", "trouble:fine", "trouble:hangs_once"}
    failures = {failure.experiment.model: failure for failure in stored.failures}
    assert set(failures) == {"trouble:dies", "trouble:raises"}
    assert "ValueError: my own bug" in failures["trouble:raises"].reason
    assert "in misbehave" in failures["trouble:raises"].traceback
    assert failures["trouble:dies"].reason == "The worker died (Killed)."
    assert "my own bug" in done.stderr
    assert "trouble:dies" in done.stdout
    assert "prints" not in done.stdout


@pytest.mark.parametrize("model", ["Dies", "HangsOnce"])
def test_a_lost_worker_is_replaced_and_its_pack_retried_once(troubled, model):
    first, second = workers_of(troubled[0], model)
    assert first != second


def test_a_worker_outlives_an_exception_and_the_time_limit_is_named(troubled):
    folder, done, _ = troubled
    assert workers_of(folder, "Raises") == workers_of(folder, "Fine")
    assert done.stderr.count("past the time limit of 6 s") == 1


def test_no_process_is_left(troubled):
    folder = troubled[0]
    children = [int(path.name.removeprefix("child-")) for path in folder.glob("child-*")]
    assert len(children) == 2
    for pid in [*children, *workers_of(folder, "HangsOnce"), *workers_of(folder, "Fine")]:
        assert not (psutil.pid_exists(pid) and is_alive(psutil.Process(pid)))


def test_slurm_starts_neither_ddp_nor_requeueing(troubled):
    seen = json.loads((troubled[0] / "seen.json").read_text())
    assert seen == {"distributed": False, "requeues": False}


GREEDY = """
import torch
from bench.models.gcn import GCN


class GreedySettings(GCN.Settings):
    most_seeds: int = 2


class Greedy(GCN):
    Settings = GreedySettings

    def on_fit_start(self):
        if len(self.seeds) > self.settings.most_seeds:
            torch.empty(2**60, dtype=torch.uint8)
"""


def test_out_of_memory_halves_the_pack_and_changes_no_score(tmp_path):
    (source := tmp_path / "greedy.py").write_text(GREEDY)
    pack = tiny_pack(range(4), f"{source}:Greedy")
    worker = LocalWorker("cpu", 1)
    with Pool(Hardware(("cpu",), 1, 2**40), None, lambda *_: worker) as pool:

        def outcomes(pack):
            pool.submit([pack])
            return [o for _, news in pool.events() if isinstance(news, list) for o in news]

        records = [trial.record for trial in outcomes(pack)]
        source.write_text(GREEDY + "# edited\n")
        (refused,) = outcomes(replace(pack, seeds=(0,)))

        worker._process.kill()  # while it is idle
        wait_for(worker._process.poll, "the worker's end")
        with pytest.raises(WorkerLost):
            worker.wait_until_ready()

    assert [(record.seed, record.pack_size) for record in records] == [(s, 2) for s in range(4)]
    whole = ThreadWorker("cpu", 1).train(tiny_pack(range(4)), lambda _: None)
    assert [record.scores for record in records] == [trial.record.scores for trial in whole]
    assert "was edited during the run" in refused.reason


def test_what_a_model_started_ends_when_the_runner_is_killed():
    worker = (
        "import subprocess, sys; from bench.execute.local.process import _die_with; "
        "print(subprocess.Popen(['sleep', '600']).pid, flush=True); _die_with(int(sys.argv[1]))"
    )
    with subprocess.Popen(["sleep", "600"]) as runner:
        line = [sys.executable, "-c", worker, str(runner.pid)]
        with subprocess.Popen(line, stdout=subprocess.PIPE, start_new_session=True) as watcher:
            try:
                child = psutil.Process(int(watcher.stdout.readline()))
                assert is_alive(child)
            finally:
                runner.kill()
            wait_for(lambda: not is_alive(child), "the child's end")


@pytest.mark.parametrize(("device", "seen"), [("cpu", ""), ("cuda:1", "4,5")])
def test_only_a_worker_on_a_gpu_sees_the_gpus(monkeypatch, device, seen):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5")
    monkeypatch.setattr(subprocess, "Popen", lambda command, env, **_: env)
    assert LocalWorker(device, 1)._process["CUDA_VISIBLE_DEVICES"] == seen
