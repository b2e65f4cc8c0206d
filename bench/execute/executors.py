"""Choosing where packs run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from bench.errors import unknown_name
from bench.execute.devices import find_hardware
from bench.execute.pool import Pool


@dataclass(frozen=True)
class Resources:
    """The options that say where to train. None of them changes which experiment is run."""

    devices: str | Sequence[str | int] | int | None = None
    workers: int | None = None
    threads: int = 1
    memory: float | None = None
    time_limit: float | None = None
    executor: str = "local"
    ray_address: str | None = None


@contextmanager
def open_pool(resources: Resources) -> Iterator[Pool]:
    """A pool on the chosen hardware. A device that does not exist is refused here."""
    if resources.executor.lower() != "local":
        raise unknown_name("executor", resources.executor, ["local"])
    hardware = find_hardware(
        resources.devices, resources.workers, resources.threads, resources.memory
    )
    with Pool(hardware, resources.time_limit) as pool:
        yield pool
