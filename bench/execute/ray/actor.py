"""What runs on a Ray node."""

import os
import pickle
import queue
import sys
import tempfile
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import ray

import bench
from bench.execute.gpus import HIDDEN
from bench.execute.protocol import Outcome, Progress, Task, TaskError
from bench.execute.ray.user_files import UserFiles


class WorkerActor:
    """Trains in a thread of its own, so that the actor's thread can pass progress on."""

    def __init__(self, wants_gpu: bool, threads: int, version: str) -> None:
        self._device = "cuda:0" if wants_gpu else "cpu"  # Ray shows a worker its own GPU alone
        if not wants_gpu:  # Ray leaves all of them in sight of such a worker
            os.environ.update(HIDDEN)
        self._threads, self._version = threads, version
        self._thread = ThreadPoolExecutor(1)
        self._folder = Path(tempfile.gettempdir()).resolve() / f"mlgcn-bench-{uuid.uuid4().hex}"
        self._prepared = False
        self._graph: tuple[Any, Any] = None, None  # its reference, and itself

    def get_ready(self) -> None:
        if bench.__version__ != self._version:
            raise RuntimeError(f"a node has mlgcn-bench {bench.__version__}, not {self._version}")
        if not self._prepared:
            from bench.execute import runtime

            sys.stdout = sys.stderr
            self._thread.submit(runtime.prepare, self._device, self._threads).result()
            self._prepared = True

    def train(
        self, task: Task, stored: dict[str, Any]
    ) -> Iterator[Progress | list[Outcome] | TaskError]:
        """`stored` has references to the pickled `graph` and the user's `code`."""
        from bench.execute import runtime

        if self._graph[0] != stored["graph"]:
            self._graph = stored["graph"], pickle.loads(ray.get(stored["graph"]))
        code: UserFiles = ray.get(stored["code"])
        news: queue.Queue[Progress | None] = queue.Queue()
        with code.unpacked(self._folder):
            arguments = task, self._graph[1], self._device, news.put
            training = self._thread.submit(runtime.train, *arguments)
            training.add_done_callback(lambda _: news.put(None))
            while progress := news.get():
                yield progress
        yield training.result()
