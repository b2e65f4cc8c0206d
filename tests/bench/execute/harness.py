"""Running commands, in this process or as real ones, and looking at what they leave."""

import io
import logging
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from unittest.mock import patch

import psutil
import pytest

from bench.cli import main
from bench.execute.protocol import Task
from bench.plan.config import Config
from bench.plan.estimates import estimate
from bench.plan.packs import Pack
from bench.plan.request import Request
from bench.store.folder import ResultsFolder
from tests.graphs import TINY

ROOT = Path(__file__).parents[3]
BENCH = [sys.executable, "-m", "bench"]
TINY_RUN = ["run", "--datasets", "synthetic", "--set", *(f"{k}={v}" for k, v in TINY.items())]
PATIENCE = 300  # seconds, for what should never happen


def tiny_pack(seeds, model="gcn"):
    (job,) = Request.read("synthetic", model, Config("test"), TINY).plan().jobs
    return Pack(job, tuple(seeds), estimate(job))


class ThreadWorker:
    """Trains for real, without the seconds that a process takes to start."""

    def __init__(self, device, threads):
        pass

    def wait_until_ready(self):
        pass

    def train(self, pack, report):
        from bench.execute import runtime

        return runtime.train(Task.of(pack), pack.job.graph, "cpu", report)

    def kill(self):
        pass


@contextmanager
def _logging_restored():
    log = logging.getLogger("bench")
    before = log.handlers, log.propagate, log.level
    yield
    log.handlers, log.propagate = before[:2]
    log.setLevel(before[2])


def command(*arguments):
    """A command run in this process."""
    out, err = io.StringIO(), io.StringIO()
    with _logging_restored(), redirect_stdout(out), redirect_stderr(err):  # noqa: SIM117
        with pytest.raises(SystemExit) as exit:
            main([str(argument) for argument in arguments])
    return subprocess.CompletedProcess(arguments, exit.value.code, out.getvalue(), err.getvalue())


def quick_command(*arguments):
    """As `command`, with one `ThreadWorker`."""
    with patch("bench.execute.executors.LocalWorker", ThreadWorker):
        return command(*arguments, "--workers", 1, "--devices", "cpu")


def scores(folder):
    return {
        (r.experiment.key, r.seed): (r.split_digest, r.selected_epoch, r.scores)
        for r in ResultsFolder(folder).read().records
    }


def files(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return found


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def unshare(*options):
    """The start of a command line that runs in new namespaces. Skips where that is refused."""
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    prefix = ["unshare", *([] if is_root else ["--map-root-user"]), *options]
    if not shutil.which("unshare"):
        refusal = "it is not installed"
    elif (tried := subprocess.run([*prefix, "true"], capture_output=True, text=True)).returncode:
        refusal = tried.stderr.strip()
    else:
        return prefix
    stop = pytest.fail if is_root and os.environ.get("CI") == "true" else pytest.skip
    return stop(f"needs `{' '.join(prefix)}`: {refusal}")
