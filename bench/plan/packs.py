"""Packs: seeds of one experiment that train together."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from bench.datamodules.splits import make_split, turns
from bench.errors import BenchError
from bench.plan.estimates import Estimate, estimate
from bench.plan.experiments import Job

GB = 2**30
CUDA_ON_HOST = GB  # what CUDA's libraries add to a worker
HOT_BYTES = 72 * 2**20  # beyond this, cache misses cost more than sharing the calls saves
LARGEST_PACK = {"cpu": 20, "cuda": 100}
BATCH_SIZES, USUAL_FANOUT = (16384, 4096, 1024, 256, 64, 16), 10  # for advice


@dataclass(frozen=True)
class Rank:
    """One of the processes that train a trial together on `devices`, and the file they meet by."""

    index: int
    devices: tuple[str, ...]
    meeting: str


@dataclass(frozen=True)
class Pack:
    """A worker's unit of work.

    Attributes:
        keep_weights: whether the selected weights come back with each record.
        refusal: why it cannot be trained here. Its seeds then fail without an attempt.
    """

    job: Job
    seeds: tuple[int, ...]
    estimate: Estimate
    keep_weights: bool = False
    rank: Rank | None = None
    refusal: str = ""

    @property
    def work(self) -> float:
        return 0 if self.refusal else self.estimate.work * len(self.seeds)

    @property
    def memory(self) -> float:
        return self.estimate.memory(len(self.seeds))

    @property
    def host_memory(self) -> float:
        """While it trains on a GPU."""
        return CUDA_ON_HOST + self.estimate.fixed + len(self.seeds) * self.estimate.on_host

    def split(self, parts: int) -> list["Pack"]:
        """As evenly as possible."""
        cuts = [len(self.seeds) * part // parts for part in range(parts + 1)]
        return [replace(self, seeds=self.seeds[a:b]) for a, b in pairwise(cuts)]

    def __str__(self) -> str:
        candidate = f", candidate {self.job.candidate}" if self.job.candidate else ""
        return f"{self.job}{candidate}, {seeds_named(self.seeds)}"


def seeds_named(seeds: Sequence[int]) -> str:
    if len(seeds) == 1:
        return f"seed {seeds[0]}"
    is_a_run = seeds[-1] - seeds[0] == len(seeds) - 1
    return f"seeds {seeds[0]}-{seeds[-1]}" if is_a_run else f"seeds {','.join(map(str, seeds))}"


@dataclass(frozen=True)
class Capacity:
    """The hardware to plan for: `workers` on devices of one `kind` with `memory` bytes each.

    `host` is that of further workers beside GPUs, for the models that compute on the host.
    """

    kind: str
    workers: int
    memory: float
    workers_a_device: int = 1
    host_memory: float = math.inf
    host: "Capacity | None" = None
    ranks: int = 1


def make_packs(
    wanted: Sequence[tuple[Job, Sequence[int]]],
    capacity: Capacity,
    pack_size: int | None = None,
    keep_weights: bool = False,
) -> list[Pack]:
    """Packs for the seeds of each job, longest first, and enough of them for every worker."""
    packs: list[Pack] = []
    if capacity.host:
        for on_host, own in ((False, replace(capacity, host=None)), (True, capacity.host)):
            part = [(job, seeds) for job, seeds in wanted if job.spec.on_host == on_host]
            packs += make_packs(part, own, pack_size, keep_weights)
        return sorted(packs, key=lambda pack: -pack.work)
    for job, seeds in wanted:
        if seeds:
            whole = Pack(job, tuple(seeds), _estimate(job, capacity), keep_weights)
            packs += _divided(whole, capacity, pack_size)
    if pack_size is None:
        share = sum(pack.work for pack in packs) / capacity.workers
        packs = [part for pack in packs for part in pack.split(_parts(pack, share))]
    return sorted(packs, key=lambda pack: -pack.work)


def refuse_if_none_fits(packs: Sequence[Pack]) -> None:
    if packs and all(pack.refusal for pack in packs):
        raise BenchError("\n".join(dict.fromkeys(f"{p.job}: {p.refusal}" for p in packs)))


def _parts(pack: Pack, share: float) -> int:
    """Enough that none has more than one worker's share of all the work."""
    return 1 if pack.refusal else min(math.ceil(pack.work / share - 1e-9), len(pack.seeds))


def _divided(whole: Pack, capacity: Capacity, pack_size: int | None) -> list[Pack]:
    """Into packs that fit, of seeds whose splits have the same sizes."""
    job = whole.job
    if job.refusal:
        return [replace(whole, refusal=job.refusal)]
    if capacity.ranks > 1 and not job.recipe.is_sampled:
        raise BenchError(
            f"{job} trains full-batch, which --ranks cannot divide. Use --workers to train seeds "
            f"side by side{'' if job.spec.on_host else ', or set train.batch_size'}."
        )
    if shortage := _shortage(job, whole.estimate, capacity):
        refusal = (
            f"It needs {shortage}. {_batches_that_fit(job, capacity)} model.hidden, model.layers, "
            "split.train, split.val or split.test, or take a smaller graph; --memory overrides "
            "the limit."
        )
        return [replace(whole, refusal=refusal)]
    period = turns(job.graph, job.split_rule)
    taken = {seed % period for seed in whole.seeds}
    sizes = {turn: make_split(job.graph, job.split_rule, turn).sizes for turn in taken}
    alike: dict[tuple[int, ...], list[int]] = {}
    for seed in whole.seeds:
        alike.setdefault(tuple(sizes[seed % period].values()), []).append(seed)
    size = _pack_size(job, whole.estimate, capacity, pack_size)
    groups = (replace(whole, seeds=tuple(seeds)) for seeds in alike.values())
    return [part for group in groups for part in group.split(math.ceil(len(group.seeds) / size))]


def _estimate(job: Job, capacity: Capacity) -> Estimate:
    cost = estimate(job)
    return cost.with_graph_on_host() if job.recipe.is_sampled and capacity.kind != "cpu" else cost


def _shortage(job: Job, cost: Estimate, capacity: Capacity) -> str | None:
    for need, free, where in (
        (cost.memory(1), capacity.memory, ""),
        (Pack(job, (0,), cost).host_memory, capacity.host_memory, " of the host's memory"),
    ):
        if need > free:
            return f"about {need / GB:.1f} GB{where} for one seed, and {free / GB:.1f} GB are free"
    return None


def _batches_that_fit(job: Job, capacity: Capacity) -> str:
    """Advice on the largest batch that would fit, or that none would."""
    if job.spec.on_host:
        return "Lower"
    recipe = job.recipe
    fanout = recipe.fanout or (USUAL_FANOUT if job.spec.uses_edges else None)
    for size in (size for size in BATCH_SIZES if size <= (recipe.batch_size or size)):
        changes = {"batch_size": size} | ({"fanout": fanout} if fanout else {})
        smaller = job.with_settings("train", **changes)
        if not _shortage(smaller, _estimate(smaller, capacity), capacity):
            words = " ".join(f"train.{name}={value}" for name, value in changes.items())
            return f"It would fit in mini-batches: add --set {words}. Or lower"
    return "No train.batch_size would fit either. Lower"


def _pack_size(job: Job, cost: Estimate, capacity: Capacity, asked: int | None) -> int:
    on_host = Pack(job, (0,), cost).host_memory
    # A user's loss may draw from torch's one random stream.
    if not job.spec.packs or job.own_loss or not job.seeds_share_a_graph:
        return 1
    fitting = (capacity.memory / capacity.workers_a_device - cost.fixed) // cost.per_seed
    fitting = min(fitting, 1 + (capacity.host_memory / capacity.workers - on_host) / cost.on_host)
    # A pack trains on until its last seed has stopped, which only a light seed can afford.
    hot_bytes = HOT_BYTES / 4 if job.recipe.patience else HOT_BYTES
    cached = hot_bytes // cost.hot if capacity.kind == "cpu" else math.inf
    return int(max(1, min(fitting, asked or min(cached, LARGEST_PACK[capacity.kind]))))


@dataclass(frozen=True)
class Shard:
    """One of `count` disjoint parts of a plan. Both 0 to N-1 and 1 to N cover all of it."""

    index: int = 0
    count: int = 1

    @staticmethod
    def parse(text: str) -> "Shard":
        match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)
        if not match or int(match[2]) < max(int(match[1]), 1):
            raise BenchError(f"--shard takes I/N with I at most N, such as 1/4, not {text!r}.")
        return Shard(int(match[1]) % int(match[2]), int(match[2]))

    def seeds(self, identity: str, seeds: int) -> list[int]:
        """This shard's seeds of an experiment. No other experiment, and no hardware, matters."""
        part = (self.index + int(identity, 16)) % self.count
        return [seed for seed in range(seeds) if seed * self.count // seeds == part]
