"""The pool's decisions, with workers that follow a script."""

import threading
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.errors import BenchError
from bench.execute.devices import Hardware
from bench.execute.pool import Pool
from bench.execute.protocol import Progress, ResourcesUnavailable, TaskError, WorkerLost
from bench.plan.estimates import Estimate
from bench.plan.packs import GB
from bench.store.records import Failure
from tests.bench.execute.harness import PATIENCE, tiny_pack

PACK, ON_HOST = tiny_pack([0]), tiny_pack([0], "prior")
CPUS = Hardware(("cpu",) * 2, 1, 64 * GB)


def pack(*seeds, memory=1, like=PACK):
    return replace(like, seeds=seeds, estimate=Estimate(memory, 0, 1, 1, 1, 0))


class Stage:
    """`act(worker, seeds)` may raise or return a `TaskError`; else each seed is its own outcome."""

    def __init__(self, act=lambda worker, seeds: None, ready=lambda worker: None):
        self.act, self.ready, self.workers, self.attempts = act, ready, [], []

    def start(self, device, threads):
        self.workers.append(Actor(self, device, len(self.workers)))
        return self.workers[-1]

    def pool(self, devices=("cpu",), memory=100, time_limit=None, **more):
        return Pool(Hardware(devices, 1, memory, **more), time_limit, self.start)

    def run(self, *packs, **options):
        with self.pool(**options) as pool:
            pool.submit(packs)
            outcomes = [o for _, news in pool.events() if isinstance(news, list) for o in news]
        assert all(worker.killed.is_set() for worker in self.workers)
        self.failures = {o.seed: o for o in outcomes if isinstance(o, Failure)}
        assert Counter(getattr(o, "seed", o) for o in outcomes) == Counter(
            seed for pack in packs for seed in pack.seeds
        )
        return self


class Actor:
    def __init__(self, stage, device, number):
        self.stage, self.device, self.number = stage, device, number
        self.killed = threading.Event()

    def wait_until_ready(self):
        self.stage.ready(self)

    def train(self, pack, report):
        self.stage.attempts.append(pack.seeds)
        report(Progress(1, {}))
        return self.stage.act(self, pack.seeds) or list(pack.seeds)

    def kill(self):
        self.killed.set()


def die():
    raise WorkerLost("The worker died (Killed).")


def test_one_worker_takes_every_pack_in_order():
    stage = Stage().run(pack(0, 1), pack(2), pack(3))
    assert (stage.attempts, len(stage.workers)) == ([(0, 1), (2,), (3,)], 1)


def test_no_more_workers_start_than_there_are_packs():
    assert len(Stage().run(pack(0), devices=("cpu",) * 8).workers) == 1


def test_each_gpu_has_its_own_worker_and_they_train_at_once():
    together = threading.Barrier(2, timeout=PATIENCE)
    stage = Stage(lambda *_: together.wait() and None)
    stage.run(*map(pack, range(4)), devices=("cuda:0", "cuda:1"))
    assert [worker.device for worker in stage.workers] == ["cuda:0", "cuda:1"]
    assert not stage.failures


def test_packs_that_do_not_fit_together_take_turns():
    stage = Stage().run(pack(0, memory=60), pack(1, memory=60), devices=("cpu", "cpu"))
    assert len(stage.workers) == 1


def started(*packs, **options):
    """The devices that get a pack before any has finished."""
    go_on = threading.Event()
    stage = Stage(lambda *_: go_on.wait(PATIENCE) and None)
    with stage.pool(**{"devices": ("cuda:0",), "memory": 80 * GB, "sharing": 3} | options) as pool:
        pool.submit(packs)
        next(pool.events())
        go_on.set()
        return [worker.device for worker in stage.workers]


def test_small_packs_share_a_card_once_every_card_has_one():
    assert started(*map(pack, range(9))) == ["cuda:0"] * 3
    assert started(*map(pack, range(3)), devices=("cuda:0", "cuda:1")) == [
        f"cuda:{index}" for index in (0, 1, 0)
    ]


def test_a_large_pack_has_its_card_alone_unless_workers_were_asked_for():
    small, large = pack(0), pack(1, memory=3 * GB)
    assert started(small, large) == started(large, small) == ["cuda:0"]
    assert started(large, small, devices=("cuda:0",) * 2, sharing=1) == ["cuda:0"] * 2


def test_idle_workers_leave_the_card_to_a_large_pack():
    alive = {}

    def count(_, seeds):
        alive[seeds] = sum(not worker.killed.is_set() for worker in stage.workers)

    stage = Stage(count)
    stage.run(
        *map(pack, range(3)),
        pack(3, memory=70 * GB),
        devices=("cuda:0",),
        memory=80 * GB,
        sharing=3,
    )
    assert (len(stage.workers), alive[3,]) == (3, 1)


def test_models_that_compute_on_the_host_get_the_cores_that_cards_leave():
    on_host = [pack(seed, like=ON_HOST) for seed in range(5)]
    assert started(*on_host, host=CPUS) == ["cpu"] * 2
    assert started(*on_host) == ["cuda:0"] * 3
    assert started(*map(pack, range(9)), host=CPUS) == ["cuda:0"] * 3
    mixed = *on_host, pack(5), pack(6)
    assert started(*mixed, host=CPUS, most_running=3) == ["cuda:0", "cuda:0", "cpu"]
    assert started(*mixed, host=CPUS, most_running=1) == ["cuda:0"]
    large = [pack(seed, like=ON_HOST, memory=3 * GB) for seed in range(2)]
    assert started(*large, host=CPUS) == ["cpu"] * 2
    assert started(*large, host=CPUS, host_memory=5 * GB) == ["cpu"]


def test_a_card_that_takes_one_process_only_is_left_to_it():
    stage = Stage(ready=lambda worker: worker.number > 0 and die())
    assert not stage.run(*map(pack, range(9)), devices=("cuda:0",), sharing=3).failures


def test_cpu_workers_do_not_keep_a_run_waiting_for_cards_that_never_start():
    stage = Stage(ready=lambda worker: worker.device != "cpu" and die())
    with pytest.raises(BenchError, match="No worker is left"):
        stage.run(pack(0), devices=("cuda:0",), host=CPUS)


def test_progress_comes_first_and_packs_may_be_added_meanwhile():
    with Stage().pool() as pool:
        pool.submit([pack(0)])
        seen = []
        for _, news in pool.events():
            seen.append(news)
            if news == [0]:
                pool.submit([pack(1)])
    assert seen == [Progress(1, {}), [0], Progress(1, {}), [1]]


def test_a_dead_worker_is_replaced_and_its_pack_retried():
    stage = Stage(lambda worker, _: worker.number == 0 and die()).run(pack(0, 1), pack(2))
    assert (stage.attempts, len(stage.workers), stage.failures) == ([(0, 1), (0, 1), (2,)], 2, {})


def test_a_seed_that_keeps_killing_workers_spares_its_pack():
    stage = Stage(lambda _, seeds: 1 in seeds and die()).run(pack(0, 1, 2))
    assert stage.attempts == [(0, 1, 2), (0, 1, 2), (0,), (1,), (2,)]
    assert {seed: f.reason for seed, f in stage.failures.items()} == {
        1: "The worker died (Killed)."
    }


def test_a_pack_past_the_time_limit_is_retried_once():
    stage = Stage(lambda worker, _: worker.killed.wait(PATIENCE) and die())
    stage.run(pack(0), time_limit=0.01)
    assert stage.attempts == [(0,), (0,)]
    assert "time limit of 0.01 s" in stage.failures[0].reason


def test_starting_does_not_count_against_the_time_limit():
    def ready(worker):
        if worker.killed.wait(0.7):
            die()

    stage = Stage(ready=ready).run(pack(0), time_limit=0.3)
    assert len(stage.workers) == 1


def test_out_of_memory_halves_until_the_pack_fits():
    stage = Stage(lambda _, seeds: len(seeds) > 2 and TaskError("full", out_of_memory=True))
    stage.run(pack(*range(6)))
    assert stage.attempts == [(0, 1, 2, 3, 4, 5), (0, 1, 2), (0,), (1, 2), (3, 4, 5), (3,), (4, 5)]
    assert not stage.failures


def test_one_seed_that_does_not_fit_fails_with_a_remedy():
    stage = Stage(lambda *_: TaskError("full", "trace", out_of_memory=True)).run(pack(0))
    assert "lower model.hidden" in stage.failures[0].reason
    assert stage.failures[0].traceback == "trace"


@pytest.mark.parametrize(("device", "workers"), [("cpu", 1), ("cpu:3", 1), ("cuda:0", 2)])
def test_an_exception_costs_only_a_gpu_its_worker(device, workers):
    stage = Stage(lambda _, seeds: seeds == (0,) and TaskError("bug"))
    assert len(stage.run(pack(0), pack(1), devices=(device,)).workers) == workers


def test_a_worker_lost_before_it_had_the_pack_does_not_use_up_the_retry():
    stage = Stage(lambda w, _: w.number == 0 and die(), lambda w: w.number == 1 and die())
    assert not stage.run(pack(0)).failures
    assert (stage.attempts, len(stage.workers)) == ([(0,), (0,)], 3)


def test_workers_that_never_start_end_the_run():
    stage = Stage(ready=lambda _: die())
    with pytest.raises(BenchError, match="No worker is left"):
        stage.run(*map(pack, range(50)), devices=("cpu", "cpu"))
    assert len(stage.workers) == 6


def test_a_process_that_the_system_refuses_ends_the_run():
    def refuse(device, threads):
        raise OSError(24, "Too many open files")

    with Pool(Hardware(("cpu",), 1, 100), None, refuse) as pool:
        pool.submit([pack(0)])
        with pytest.raises(BenchError, match="Too many open files"):
            list(pool.events())


def no_room():
    raise ResourcesUnavailable("No room.")


def test_the_workers_that_are_left_do_the_rest():
    stage = Stage(ready=lambda worker: worker.number > 0 and no_room())
    assert not stage.run(*map(pack, range(9)), devices=("cpu",) * 3).failures
    assert len(stage.workers) <= 4


def test_a_cluster_that_is_gone_is_not_asked_once_for_each_place():
    stage = Stage(ready=lambda _: no_room())
    with pytest.raises(BenchError, match=r"No room\. No worker is left"):
        stage.run(pack(0), devices=("cpu",) * 64)
    assert len(stage.workers) == 1


@given(
    st.lists(st.sampled_from(["dies", "raises", "full", "breaks", "fine", "fine"]), max_size=12),
    st.integers(1, 3),
    st.integers(1, 4),
)
def test_exactly_the_faulty_seeds_fail(faults, workers, size):
    def act(_, seeds):
        found = {faults[seed] for seed in seeds} - {"fine"}
        if "dies" in found:
            die()
        if "breaks" in found:
            raise TypeError("cannot pickle")
        return found and TaskError("fault", out_of_memory="full" in found)

    seeds = range(len(faults))
    packs = [pack(*seeds[start : start + size]) for start in seeds[::size]]
    stage = Stage(act).run(*packs, devices=("cpu",) * workers)
    assert set(stage.failures) == {seed for seed in seeds if faults[seed] != "fine"}
