"""A worker process on this machine, spoken to through its standard input and output."""

import os
import pickle
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cloudpickle

from bench.datamodules.graph import Graph
from bench.execute.gpus import HIDDEN
from bench.execute.interpreter import python_command
from bench.execute.protocol import Outcome, Progress, Task, TaskError, WorkerLost
from bench.plan.packs import Pack

_SERVE = "from bench.execute.local.process import serve; serve(*sys.argv[1:])"


class LocalWorker:
    def __init__(self, device: str, threads: int, **environment: str) -> None:
        limits = {f"{name}_NUM_THREADS": str(threads) for name in ("OMP", "MKL", "OPENBLAS")}
        if device == "cpu":
            limits |= HIDDEN
        self._process = subprocess.Popen(
            python_command(_SERVE, device, str(threads), str(os.getpid())),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment | os.environ | limits,
            start_new_session=True,  # Ctrl-C reaches the runner alone, which then ends its workers
        )
        self._graph: Graph | None = None
        self._ready = self._killed = False

    def wait_until_ready(self) -> None:
        if not self._ready:
            self._ready = self._receive()
        elif self._process.poll() is not None:
            raise self._lost()

    def train(self, pack: Pack, report: Callable[[Progress], None]) -> list[Outcome] | TaskError:
        assert self._process.stdin is not None
        graph = pack.job.graph
        request = Task.of(pack), None if graph is self._graph else graph
        try:
            cloudpickle.dump(request, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()
        except (OSError, ValueError):
            raise self._lost() from None
        self._graph = graph
        while isinstance(answer := self._receive(), Progress):
            report(answer)
        return answer

    def _receive(self) -> Any:
        assert self._process.stdout is not None
        try:
            return pickle.load(self._process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            raise self._lost() from None

    def _lost(self) -> WorkerLost:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=2)
        self.kill()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()
        status = self._process.returncode
        cause = signal.strsignal(-status) if status < 0 else f"status {status}"
        return WorkerLost(f"The worker died ({cause}).")

    def kill(self) -> None:
        if hasattr(os, "killpg") and not self._killed:
            self._killed = True
            with suppress(OSError):  # with whatever a user's model has started
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()
