"""Which devices there are, and how many workers each gets."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bench.errors import BenchError
from bench.execute.gpus import find_gpus
from bench.host import free_memory, usable_cores
from bench.plan.overrides import split_names
from bench.plan.packs import CUDA_ON_HOST, GB, Capacity, Pack

log = logging.getLogger(__name__)
# A small pack leaves a card idle between its launches, so several share one.
SMALL_PACK, MOST_SHARING = 2 * GB, 4
CUDA_ON_CARD = GB  # a worker's context, and what its allocator holds beyond its tensors
GPU_WORKER = CUDA_ON_HOST + GB  # of the host's memory


@dataclass(frozen=True)
class Hardware:
    """A device (`cpu`, `cuda:0`, ...) for each worker, and the bytes that a device offers.

    On a cluster, `cuda:N` is the Nth of all its GPUs and `cpu:N` its Nth node.
    `host_memory` is what workers on GPUs may use of the host's, all together.

    Attributes:
        sharing: how many workers each of `devices` stands for while its packs are small.
        host: further workers beside GPUs, for the models that compute on the host.
        most_running: how many of all these workers the cores can keep busy.
        ranks: how many processes each worker is. `memory` is then that of one.
    """

    devices: tuple[str, ...]
    threads: int
    memory: float
    host_memory: float = math.inf
    sharing: int = 1
    host: "Hardware | None" = None
    most_running: float = math.inf
    ranks: int = 1

    @property
    def places(self) -> tuple[str, ...]:
        """The device of every worker that may be started."""
        return self.devices * self.sharing + (self.host.devices if self.host else ())

    @property
    def capacity(self) -> Capacity:
        """Packs are not cut smaller for `sharing`, since each part would repeat every launch."""
        most = max(map(self.devices.count, self.devices))
        kind, host = self.devices[0].partition(":")[0], self.host.capacity if self.host else None
        memory = self.memory, most, self.host_memory
        return Capacity(kind, len(self.devices), *memory, host, self.ranks)

    def takes_whole_card(self, pack: Pack, device: str) -> bool:
        return self.sharing > 1 and device != "cpu" and pack.memory > SMALL_PACK

    def admits(self, device: str, running: Sequence[tuple[str, Pack]]) -> Callable[[Pack], bool]:
        """Which packs may start on a device, while these run on theirs."""
        beside = [pack for place, pack in running if place == device]
        own = self.host if self.host and device == "cpu" else self
        room = own.memory - sum(pack.memory for pack in beside)
        on_host = self.host_memory - sum(_on_host(pack, place) for place, pack in running)
        is_full = any(self.takes_whole_card(pack, device) for pack in beside)
        if beside or device == "cpu":  # an idle card does not wait for a core
            is_full |= len(running) >= self.most_running

        def fits(pack: Pack) -> bool:
            if is_full or (self.host and pack.job.spec.on_host != (device == "cpu")):
                return False
            if beside and (pack.memory > room or self.takes_whole_card(pack, device)):
                return False
            return not running or _on_host(pack, device) <= on_host

        return fits


def _on_host(pack: Pack, device: str) -> float:
    return pack.memory if device == "cpu" else pack.host_memory


def card_sharing(cores: float, host_memory: float, card_memory: float) -> int:
    """How many workers one card can have, with this many cores and bytes for it."""
    limits = cores, host_memory / GPU_WORKER, card_memory / (SMALL_PACK + CUDA_ON_CARD)
    return max(1, int(min(MOST_SHARING, *limits)))


def device_names(devices: str | Sequence[str | int] | int | None) -> list[str]:
    """`--devices` as lower-case words, with `cuda:1` as `1`."""
    given = [devices] if isinstance(devices, str | int) else devices or ["auto"]
    return [name.lower().removeprefix("cuda:") for name in split_names(map(str, given))]


def _usable_gpus(names: list[str]) -> dict[int, float]:
    """The free bytes of each. Only `auto` may come away with none."""
    is_any = names in (["auto"], ["cuda"], ["gpu"])
    for name in [] if is_any else names or [""]:
        if not name.isdecimal():
            raise BenchError(f"--devices takes auto, cpu or GPU numbers like 0,1, not {name!r}.")
    asked = [] if is_any else [int(name) for name in names]
    if isinstance(gpus := find_gpus(asked), str):
        if names != ["auto"]:
            raise BenchError(f"--devices asks for a GPU, but {gpus}.")
        log.info("Using the CPU, since %s.", gpus)
        return {}
    usable = {index: gpu.free for index, gpu in enumerate(gpus) if not gpu.fault}
    for index in asked or ([] if usable or names == ["auto"] else [0]):
        if index >= len(gpus):
            raise BenchError(
                f"--devices names GPU {index}, which does not exist (visible GPUs: "
                f"{', '.join(map(str, range(len(gpus))))}). Check CUDA_VISIBLE_DEVICES, or use "
                "--devices auto."
            )
        if gpus[index].fault:
            raise BenchError(f"GPU {index} cannot be used: {gpus[index].fault}.")
    for index, gpu in enumerate(gpus if is_any else ()):
        if gpu.fault:
            log.warning("GPU %d is left out: %s.", index, gpu.fault)
    return usable


def find_hardware(
    devices: str | Sequence[str | int] | int | None = None,
    workers: int | None = None,
    threads: int = 1,
    memory: float | None = None,
) -> Hardware:
    """Resolve `--devices`, `--workers`, `--threads` and `--memory` (in GB) on this machine."""
    names = device_names(devices)
    gpus = {} if names == ["cpu"] else _usable_gpus(names)
    usable = [int(name) for name in names if name.isdecimal()] or list(gpus)
    cores = max(1, usable_cores() // threads)
    on_cpus = memory * GB if memory else free_memory()
    if not usable:
        return Hardware(("cpu",) * (workers or _cpu_workers(cores, on_cpus)), threads, on_cpus)
    host = max(free_memory(), (memory or 0) * GB)
    affordable = max(1, min(len(usable), int(host // GPU_WORKER)))
    chosen = [usable[worker % len(usable)] for worker in range(workers or affordable)]
    limit = memory * GB if memory else 0.9 * min(gpus[index] for index in chosen)
    cards = tuple(f"cuda:{index}" for index in chosen)
    if workers or len(set(cards)) < len(cards):  # the user has said how many
        return Hardware(cards, threads, limit, host)
    sharing = card_sharing(cores / len(cards), host / len(cards), limit)
    cpus = ("cpu",) * _cpu_workers(cores, min(on_cpus, host - sharing * len(cards) * GPU_WORKER))
    beside = Hardware(cpus, threads, on_cpus) if names == ["auto"] else None
    return Hardware(cards, threads, limit, host, sharing, beside, cores)


def _cpu_workers(cores: int, memory: float) -> int:
    return max(1, min(cores, int(memory // GB)))
