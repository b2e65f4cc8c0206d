"""Reaching a Ray cluster, and dividing it among workers."""

import logging
import math
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import bench
from bench.errors import BenchError
from bench.execute.devices import Hardware, card_sharing, device_names
from bench.execute.gpus import Gpu, probe
from bench.execute.pool import Pool
from bench.execute.resources import Resources
from bench.host import usable_cores
from bench.plan.packs import GB

log = logging.getLogger(__name__)
CONNECT_SECONDS, PROBE_SECONDS = 5, 120
SMALLEST_SHARE = 0.0001  # Ray's unit
Node = dict[str, float]  # resources by Ray's names


@contextmanager
def open_ray_pool(resources: Resources) -> Iterator[Pool]:
    kind = _device_kind(resources)
    if resources.ray_address not in (None, "auto"):
        _check_reachable(str(resources.ray_address))
    if not find_spec("ray"):
        raise BenchError("--executor ray needs Ray. Install it: pip install '.[ray]' in the clone.")
    own = {Path(bench.__file__).resolve()}
    for file in {path.resolve() for path in (Path("bench.py"), Path("bench/__init__.py"))} - own:
        if file.is_file():
            raise BenchError(f"Ray's workers would take {file} for the suite. Rename it.")
    # Ray prints news of its nodes, and standard output is for tables.
    with redirect_stdout(sys.stderr), _connected(resources.ray_address):
        import ray

        from bench.execute.ray.worker import ObjectCache, RayWorker, Reservations

        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        has_gpus = any(node.get("GPU") for node in nodes)
        if kind == "gpu" and not has_gpus:
            raise BenchError("--devices asks for GPUs, and Ray has none. Use --devices auto.")
        gpu = _one_gpu() if has_gpus and kind != "cpu" else None
        if gpu and gpu.fault:
            if kind == "gpu":
                raise BenchError(f"Ray's GPUs are not usable through CUDA: {gpu.fault}.")
            log.warning(
                "Ray's GPUs are not usable through CUDA, so workers train on CPUs: %s.", gpu.fault
            )
        hardware, share = divide(nodes, resources, gpu.free if gpu else None)
        with Pool(
            hardware, resources.time_limit, partial(RayWorker, Reservations(share), ObjectCache())
        ) as pool:
            yield pool


def divide(
    nodes: Sequence[Node], resources: Resources, gpu_memory: float | None
) -> tuple[Hardware, dict[str, float]]:
    """The hardware, and what each worker reserves.

    Args:
        gpu_memory: None to reserve CPUs; 0 if the GPUs have no CUDA behind them, as Apple's.
    """
    has_cpus = any(node.get("CPU", 0) >= resources.threads for node in nodes)
    on_cpus = gpu_memory is None or (not gpu_memory and has_cpus)
    resource, whole = ("CPU", resources.threads) if on_cpus else ("GPU", 1)
    nodes = [node for node in nodes if node.get(resource, 0) >= whole]
    if not nodes:
        raise BenchError(f"No Ray node has {whole} {resource}. Add a node, or lower --threads.")
    counts = [int(node[resource] // whole) for node in nodes]
    # Nodes take turns, so that few workers are not all counted against one node's memory.
    places = [n for turn in range(max(counts)) for n, count in enumerate(counts) if turn < count]
    workers = resources.workers or len(places)
    host = min(node.get("memory", math.inf) / n for node, n in zip(nodes, counts, strict=True))
    if on_cpus:
        devices = tuple(f"cpu:{places[worker % len(places)]}" for worker in range(workers))
        memory = min(node.get("memory", math.inf) for node in nodes)
    else:
        kind = "cuda" if gpu_memory else "cpu"
        devices = tuple(f"{kind}:{worker % len(places)}" for worker in range(workers))
        memory = 0.9 * gpu_memory if gpu_memory else host
    limit = resources.memory * GB if resources.memory else memory
    hosts = max(host * len(places), (resources.memory or 0) * GB) if gpu_memory else math.inf
    sharing = 1
    if gpu_memory and not resources.workers:
        cpus = min(node.get("CPU", 0) / n for node, n in zip(nodes, counts, strict=True))
        sharing = card_sharing(cpus / resources.threads, host, limit)
    share = whole / math.ceil(sharing * workers / len(places))
    share = math.floor(share) or math.floor(share / SMALLEST_SHARE) * SMALLEST_SHARE
    return Hardware(devices, resources.threads, limit, hosts, sharing), {resource: share}


def _device_kind(resources: Resources) -> str:
    names = device_names(resources.devices)
    if names not in (["auto"], ["cpu"], ["gpu"], ["cuda"]):
        raise BenchError(
            "Ray assigns the GPUs, so --devices takes auto, cpu or gpu with --executor ray. "
            "To keep it off a GPU, set CUDA_VISIBLE_DEVICES where Ray starts."
        )
    return names[0].replace("cuda", "gpu")


def _check_reachable(address: str) -> None:
    """Ray itself would try again for minutes."""
    host, _, port = address.rpartition(":")
    if "://" in address or not host or not port.isdecimal() or int(port) > 65535:
        raise BenchError(
            f"--ray-address takes the HOST:PORT that `ray start --head` prints, or auto, not "
            f"{address!r}. Run the command on one of the cluster's nodes."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise BenchError(
            f"Nothing answers at --ray-address {address} ({error}). Check the address with "
            "`ray status`, or leave it out to start Ray here."
        ) from None


@contextmanager
def _connected(address: str | None) -> Iterator[None]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address:  # something that listens and is not Ray would be tried for minutes
        os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "2")
    import ray

    if ray.is_initialized():  # by the caller, whose connection it stays
        yield
        return
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        try:
            ray.init(
                address or "local",
                num_cpus=None if address else usable_cores(),
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.ERROR,
            )
        except Exception as error:
            what = f"join the Ray cluster at {address}" if address else "start Ray"
            raise BenchError(
                f"Cannot {what}: {str(error).strip().rstrip('.')}. Check `ray status`; the command "
                "must run on one of its nodes, with the same versions of Ray and Python."
            ) from None
        finally:
            if on_sigterm is not None and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_sigterm)  # Ray's handler exits with status 15
        yield
    finally:
        ray.shutdown()


def _one_gpu() -> Gpu:
    """One of the cluster's GPUs, as torch sees it there."""
    import ray
    from ray.exceptions import GetTimeoutError, RayError

    from bench.execute.ray.worker import describe_ray_error

    answer = ray.remote(num_cpus=0, num_gpus=SMALLEST_SHARE, max_calls=1)(probe).remote()
    try:
        gpus = ray.get(answer, timeout=PROBE_SECONDS)
        return Gpu(0, gpus) if isinstance(gpus, str) else min(gpus)
    except GetTimeoutError:
        raise BenchError(
            f"None of Ray's GPUs was free for {PROBE_SECONDS} s. Try later, or use --devices cpu."
        ) from None
    except RayError as error:
        raise BenchError(
            f"A Ray node cannot run mlgcn-bench ({describe_ray_error(error)}). Install the same "
            "version on every node."
        ) from None
