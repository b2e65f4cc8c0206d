"""What runs inside a worker, on this machine or another."""

import ctypes
import gc
import os
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

from bench.datamodules.graph import Graph
from bench.errors import BenchError
from bench.execute.protocol import Outcome, Progress, Task, TaskError
from bench.host import is_out_of_memory
from bench.plan.config import Config
from bench.plan.estimates import estimate
from bench.plan.packs import Pack
from bench.plan.request import Request
from bench.plugins import describe_error, forget, running_users_code
from bench.plugins.files import sources_digest
from bench.store.records import Failure
from bench.training.fit import quiet_lightning
from bench.training.provenance import release_freed_pages
from bench.training.trials import train_pack

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def prepare(device: str, threads: int) -> None:
    """Set up a process that does nothing but train."""
    quiet_lightning()
    torch.set_num_threads(threads)
    threadpool_limits(threads)
    with suppress(OSError, AttributeError, TypeError):  # glibc only
        # Keep the pages of freed tensors, which would be faulted in again at every step.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 2**30)
    if device != "cpu":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    _warm_up(device)
    gc.collect()
    gc.freeze()  # the libraries' objects need not be walked by every collection


def _warm_up(device: str) -> None:
    """Libraries import parts of themselves on first use, which is no part of a seed's time."""
    tiny = {"synthetic": {"nodes": 50, "edges": 100}, "train": {"epochs": 1}}
    (job,) = Request.read("synthetic", "gcn", Config("warm-up"), tiny).plan().jobs
    train_pack(Pack(job, (0,), estimate(job)), torch.device(device))


def _with_files(outcome: Outcome, late: dict[str, str]) -> Outcome:
    if isinstance(outcome, Failure) or not late:
        return outcome
    return replace(outcome, record=outcome.record.model_copy(update={"late_files": late}))


def train(
    task: Task, graph: Graph, device: str, report: Callable[[Progress], None]
) -> list[Outcome] | TaskError:
    try:
        with running_users_code() as reading:
            pack = task.load(graph)
            outcomes = train_pack(pack, torch.device(device), lambda *p: report(Progress(*p)))
        late = {
            str(file): sources_digest(content)
            for file, content in reading.sources().items()
            if content not in task.known_files
            and isinstance(file, Path)
            and str(file).isprintable()
        }
        if late and isinstance(target := pack.job.spec.target, str):
            forget(target)  # or the next task would not be seen to read them
        return [_with_files(outcome, late) for outcome in outcomes]
    except Exception as error:
        return TaskError(
            str(error) if isinstance(error, BenchError) else describe_error(error),
            traceback.format_exc(),
            out_of_memory=is_out_of_memory(error),
        )
    finally:
        gc.collect()  # a Trainer is a cycle, and holds the pack's tensors
        release_freed_pages()  # or a worker with no more to do would keep its peak
        if device != "cpu":
            with suppress(RuntimeError):
                torch.cuda.empty_cache()
