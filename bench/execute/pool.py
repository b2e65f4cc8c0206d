"""Workers that take packs from one queue, and what happens when a pack goes wrong."""

import logging
import math
import queue
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from bench.errors import BenchError
from bench.execute.devices import Hardware
from bench.execute.protocol import (
    Outcome,
    Progress,
    ResourcesUnavailable,
    TaskError,
    Worker,
    WorkerLost,
)
from bench.plan.packs import Pack
from bench.store.records import Failure

log = logging.getLogger(__name__)
Event = tuple[Pack, Progress | list[Outcome]]
START_ATTEMPTS = 3  # in a row, after which a worker's place is given up


@dataclass(frozen=True, eq=False)
class _Attempt:
    pack: Pack
    is_retry: bool = False


@dataclass(frozen=True)
class _NotReady:
    """The worker was lost before it had the pack."""

    cause: Exception


class _Slot:
    """A place for one worker. A thread does its blocking calls; only the pool decides."""

    def __init__(self, device: str, start: Callable[[], Worker], inbox: "queue.Queue[Any]") -> None:
        self.device, self._start, self._inbox = device, start, inbox
        self.is_on_card = device.startswith("cuda")
        self.worker: Worker | None = None
        self.thread: threading.Thread | None = None
        self.attempt: _Attempt | None = None
        self.training_since: float | None = None
        self.timed_out = False
        self.failed_starts = 0

    def begin(self, attempt: _Attempt) -> None:
        self.attempt, self.training_since, self.timed_out = attempt, None, False
        try:
            self.worker = self.worker or self._start()
        except OSError as error:
            self._inbox.put((self, _NotReady(WorkerLost(f"No worker starts ({error})."))))
        else:
            thread = threading.Thread(target=self._work, args=(self.worker, attempt), daemon=True)
            thread.start()
            self.thread = thread

    def _work(self, worker: Worker, attempt: _Attempt) -> None:
        answer: Any
        try:
            worker.wait_until_ready()
        except Exception as error:
            self._inbox.put((self, _NotReady(error)))
            return
        self.failed_starts, self.training_since = 0, time.monotonic()
        try:
            answer = worker.train(attempt.pack, lambda progress: self._inbox.put((self, progress)))
        except Exception as error:
            answer = error
        self.training_since = None
        self._inbox.put((self, answer))

    def discard_worker(self) -> None:
        if self.worker:
            self.worker.kill()
        self.worker = None


def _turn(busy: Counter[str], slot: _Slot) -> tuple[float, bool]:
    """The emptiest card comes first, and among equals a worker that has been started."""
    return busy[slot.device] if slot.is_on_card else math.inf, slot.worker is None


def _failures(pack: Pack, reason: str, traceback: str = "") -> list[Outcome]:
    return [
        Failure(experiment=pack.job.experiment, seed=seed, reason=reason, traceback=traceback)
        for seed in pack.seeds
    ]


class Pool:
    """Persistent workers, started when first needed and ended with the `with` block.

    Args:
        time_limit: seconds that one pack may take.
        start_worker: makes a worker for a device and a number of threads.
    """

    def __init__(
        self,
        hardware: Hardware,
        time_limit: float | None,
        start_worker: Callable[[str, int], Worker],
    ) -> None:
        self.hardware, self.time_limit = hardware, time_limit
        self._inbox: queue.Queue[tuple[_Slot, Any]] = queue.Queue()
        self._slots = [
            _Slot(device, partial(start_worker, device, hardware.threads), self._inbox)
            for device in hardware.places
        ]
        self._waiting: list[_Attempt] = []
        self._refused: list[Pack] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for slot in self._slots:
            slot.discard_worker()
        deadline = time.monotonic() + 5  # Ray must not be shut down under a waiting call
        for thread in filter(None, (slot.thread for slot in self._slots)):
            thread.join(max(0, deadline - time.monotonic()))

    def submit(self, packs: Iterable[Pack]) -> None:
        """Queue packs, in order. It may be called while `events` is being read."""
        for pack in packs:
            if pack.refusal:
                self._refused.append(pack)
            else:
                self._waiting.append(_Attempt(pack))

    def events(self) -> Iterator[Event]:
        """Progress and outcomes until nothing is left. Every seed gets exactly one outcome.

        Raises `BenchError` if packs are left and no worker can be had.
        """
        while self._refused or self._waiting or any(slot.attempt for slot in self._slots):
            if self._refused:
                pack = self._refused.pop(0)
                yield pack, _failures(pack, pack.refusal)
                continue
            self._dispatch()
            self._enforce_time_limit()
            try:
                slot, answer = self._inbox.get(timeout=0.2)
            except queue.Empty:
                continue
            assert slot.attempt is not None
            attempt = slot.attempt
            if not isinstance(answer, Progress):
                slot.attempt = None
                answer = self._settle(slot, attempt, answer)
                self._dispatch()  # the worker goes on while the outcomes are stored
            if answer:
                yield attempt.pack, answer

    def _dispatch(self) -> None:
        idle = [slot for slot in self._slots if slot.attempt is None]
        while idle and self._waiting:
            running = [(slot.device, slot.attempt.pack) for slot in self._slots if slot.attempt]
            slot = min(idle, key=partial(_turn, Counter(device for device, _ in running)))
            idle.remove(slot)
            fits = self.hardware.admits(slot.device, running)
            attempt = next((attempt for attempt in self._waiting if fits(attempt.pack)), None)
            if attempt is None:
                idle = [other for other in idle if other.device != slot.device]
                continue
            if self.hardware.takes_whole_card(attempt.pack, slot.device):
                for other in (other for other in idle if other.device == slot.device):
                    other.discard_worker()  # its context holds some of the card's memory
            self._waiting.remove(attempt)
            slot.begin(attempt)

    def _enforce_time_limit(self) -> None:
        for slot in self._slots:
            since = slot.training_since
            if self.time_limit and since and time.monotonic() - since > self.time_limit:
                slot.timed_out = True
                slot.discard_worker()

    def _replace_or_give_up(self, slot: _Slot, cause: Exception) -> None:
        slot.discard_worker()
        slot.failed_starts += 1
        if isinstance(cause, ResourcesUnavailable):  # nor can the others start
            self._slots = [other for other in self._slots if other.worker or other.attempt]
        elif slot.failed_starts >= START_ATTEMPTS:
            self._slots.remove(slot)
        else:
            log.warning("%s Starting another.", cause)
            return
        if not any(other.is_on_card == slot.is_on_card for other in self._slots):
            raise BenchError(
                f"{cause} No worker is left. What has finished is stored. Mend any error above, "
                "or else check the installation, and run the same command again."
            )
        log.warning("%s Going on with %d of the workers.", cause, len(self._slots))

    def _settle(self, slot: _Slot, attempt: _Attempt, answer: Any) -> list[Outcome]:
        """The outcomes of an attempt; none if it goes back into the queue."""
        if isinstance(answer, list):
            return answer
        if isinstance(answer, _NotReady):
            self._waiting.insert(0, attempt)
            self._replace_or_give_up(slot, answer.cause)
            return []
        pack = attempt.pack
        lost = isinstance(answer, WorkerLost)
        if slot.timed_out:
            answer = TaskError(
                f"It ran past the time limit of {self.time_limit:g} s (--time-limit)."
            )
        elif isinstance(answer, Exception):
            answer = TaskError(str(answer) or type(answer).__name__)
        if lost or answer.ends_worker or slot.is_on_card:  # a CUDA error can poison its process
            slot.discard_worker()

        if answer.out_of_memory and len(pack.seeds) > 1:
            remedy, retries = "Halving the pack", [replace(attempt, pack=p) for p in pack.split(2)]
        elif lost and not attempt.is_retry:
            remedy, retries = "Trying once more", [_Attempt(pack, is_retry=True)]
        elif len(pack.seeds) > 1:
            alone = pack.split(len(pack.seeds))
            remedy, retries = "Trying each seed alone", [_Attempt(p, is_retry=True) for p in alone]
        else:
            reason = answer.reason
            if answer.out_of_memory:
                reason = (
                    f"Out of memory; lower model.hidden, --workers or train.batch_size. {reason}"
                )
            return _failures(pack, reason, answer.traceback)
        log.warning("%s: %s %s.", pack, answer.reason, remedy)
        self._waiting[:0] = retries
        return []
