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
from bench.plan.config import Config
from bench.plan.estimates import estimate
from bench.plan.packs import Pack
from bench.plan.request import Request
from bench.plugins import describe_error
from bench.plugins.digest import read_sources
from bench.plugins.loading import running_users_code
from bench.plugins.sources import is_users
from bench.store.folder import Trial
from bench.training.fit import quiet_lightning
from bench.training.trials import train_pack
from bench.watching import files_read

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4
TABLES = (".csv", ".tsv", ".txt", ".gz", ".xlsx")  # such as `predict` could write over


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


def _is_out_of_memory(error: Exception) -> bool:
    """Only torch's CUDA allocator has an exception of its own."""
    signs = "can't allocate memory", "bad_alloc", "out of memory", "_ALLOC_FAILED"
    said = isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    return said or isinstance(error, MemoryError | torch.OutOfMemoryError)


def _with_files(outcome: Outcome, late_code: list[str], tables: list[str]) -> Outcome:
    """Adds what a user's model loaded during training, which planning could not see."""
    if isinstance(outcome, Trial) and late_code:
        warning = (
            f"loaded {', '.join(sorted(late_code))} only while training, so an edit there would "
            "not train it again; import it at the top of the model's file"
        )
        warnings = [*outcome.record.warnings, warning]
        outcome = replace(outcome, record=outcome.record.model_copy(update={"warnings": warnings}))
    if isinstance(outcome, Trial) and outcome.details and tables:
        outcome = replace(
            outcome, details=outcome.details.model_copy(update={"tables_read": tables})
        )
    return outcome


def train(
    task: Task, graph: Graph, device: str, report: Callable[[Progress], None]
) -> list[Outcome] | TaskError:
    opened: set[str] = set()
    try:
        with running_users_code():
            pack = task.load(graph)
            with running_users_code() as loaded, files_read(opened.add):
                outcomes = train_pack(pack, torch.device(device), lambda *p: report(Progress(*p)))
        unknown = [
            f.name for f, text in read_sources(loaded).items() if text not in task.known_code
        ]
        paths = {Path(path).absolute() for path in opened if path.lower().endswith(TABLES)}
        tables = sorted(str(path) for path in paths if is_users(path) and str(path).isprintable())
        return [_with_files(outcome, unknown, tables) for outcome in outcomes]
    except Exception as error:
        return TaskError(
            str(error) if isinstance(error, BenchError) else describe_error(error),
            traceback.format_exc(),
            out_of_memory=_is_out_of_memory(error),
        )
    finally:
        gc.collect()  # a Trainer is a cycle, and holds the pack's tensors
        if device != "cpu":
            with suppress(RuntimeError):
                torch.cuda.empty_cache()
