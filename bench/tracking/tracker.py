"""Keeps W&B from ever holding up a run: calls return at once, and threads do the sending."""

import logging
import queue
import random
import shlex
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from time import sleep
from typing import Self

from bench.errors import BenchError
from bench.report.names import counted
from bench.report.rows import make_rows
from bench.report.view import View
from bench.store.folder import Contents, ResultsFolder
from bench.store.records import Curve, Experiment, Failure, Record, Search
from bench.tracking.content import comparison_identity, trial_identity
from bench.tracking.options import Tracking, upload_ban
from bench.tracking.session import SHUTDOWN_SECONDS, Session, Unreachable, error_text
from bench.tracking.writer import Writer

log = logging.getLogger(__name__)
Task = Callable[[Writer], None]
LANES = {"off": 0, "offline": 1, "online": 8}  # a server takes seconds to open and close a run
PAUSES = (1, 4, 16)  # in seconds, before a call to a server is tried again
PATIENCE_SECONDS = 60  # for one attempt; wandb's own time limits are shorter, where they work


class Tracker:
    """Copies trials to W&B inside a `with` block, which waits for the last of them.

    A fault that outlasts its retries ends all sending, with one warning. It is kept in `fault`.
    """

    def __init__(self, tracking: Tracking, folder: ResultsFolder, again: bool = False) -> None:
        if tracking.mode == "online" and (ban := upload_ban()):
            log.warning("%s forbids uploads, so the W&B runs are written offline.", ban)
            tracking = replace(tracking, mode="offline")
        self.tracking, self.folder, self._again = tracking, folder, again
        self.fault: str | None = None
        self._session = Session(tracking)
        self._writer: Writer | None = None
        self._connecting, self._failing = threading.Lock(), threading.Lock()
        self._stopped = False
        self._lanes: list[queue.Queue[Task | None]] = []
        self._threads: list[threading.Thread] = []
        self._busy_since: dict[object, float] = {}

    def __enter__(self) -> Self:
        return self

    def start(self, stored: Contents) -> None:
        """Connect, and send those of the trials stored earlier that W&B lacks."""
        for _ in range(LANES[self.tracking.mode]):
            lane: queue.Queue[Task | None] = queue.Queue()
            self._lanes.append(lane)
            self._threads.append(threading.Thread(target=self._work, args=[lane], daemon=True))
            self._threads[-1].start()
        self._put("", lambda writer: None)  # so that a fault is told before any trial ends
        self.send(stored)

    def send(self, contents: Contents) -> None:
        """Of a search, only the chosen trials, and those in one group."""
        for row in make_rows(contents, View()) if self._lanes else ():
            for record in row.records:
                self.stored(record, row.tuning.search if row.tuning else None)

    def progress(self, experiment: Experiment, curves: Mapping[int, Mapping[str, Curve]]) -> None:
        """New points by seed. Nobody can watch an offline run, so it waits for its record."""
        for seed in curves if self.tracking.mode == "online" else ():
            self._extend(experiment, seed, curves[seed])

    def _extend(self, experiment: Experiment, seed: int, curves: Mapping[str, Curve]) -> None:
        identity = trial_identity(experiment, seed)
        self._put(identity.id, lambda writer: writer.extend(identity, curves))

    def stored(self, record: Record, search: Search | None = None) -> None:
        identity = trial_identity(record.experiment, record.seed, search)
        self._put(identity.id, lambda writer: writer.complete(identity, record))

    def failed(self, failure: Failure) -> None:
        run_id = trial_identity(failure.experiment, failure.seed).id
        self._put(run_id, lambda writer: writer.abandon(run_id))

    def compare(self, contents: Contents) -> None:
        if self._lanes and any(row.records for row in make_rows(contents, View())):
            self._put(comparison_identity(contents).id, lambda writer: writer.compare(contents))

    def _put(self, run_id: str, task: Task) -> None:
        if self._lanes and not self._stopped:
            self._lanes[hash(run_id) % len(self._lanes)].put(task)

    def _work(self, lane: "queue.Queue[Task | None]") -> None:
        while (task := lane.get()) and not self._stopped:
            with self._connecting:  # a fault is told before the next lane can try
                if self._writer is None:
                    self._persist(lane, self._connect)
            if self._writer:
                self._persist(lane, partial(task, self._writer))

    def _persist(self, lane: object, call: Callable[[], None]) -> None:
        for pause in (*(PAUSES if self.tracking.mode == "online" else ()), None):
            if self._stopped:
                return
            self._busy_since[lane] = time.monotonic()
            try:
                call()
                return
            except (Exception, SystemExit) as error:
                is_final = isinstance(error, BenchError) and not isinstance(error, Unreachable)
                if pause is None or is_final:
                    self._give_up(error)
                    return
            finally:
                del self._busy_since[lane]
            sleep(
                pause * random.SystemRandom().uniform(1, 1.5)
            )  # so that the lanes do not return at once

    def _connect(self) -> None:
        self._session.open()
        self._writer = Writer(self._session, self.folder, self._again)

    def _give_up(self, error: BaseException) -> None:
        with self._failing:
            if self._stopped:
                return
            self._stopped = True
        self.fault = ("" if isinstance(error, BenchError) else "W&B failed: ") + error_text(error)
        command = ["python", "-m", "bench", "wandb", "sync", "--results", str(self.folder.path)]
        log.warning(
            "%s. Results are kept locally; send them later with `%s`.",
            self.fault,
            shlex.join(command + self.tracking.arguments()),
        )

    def __exit__(self, interruption: type[BaseException] | None, *_: object) -> None:
        if not self._lanes:
            return
        try:
            if interruption is None:
                self._wait()
        finally:
            self._stopped = True
            for lane in self._lanes:
                lane.put(None)
            self._session.close()
            if self._writer:
                self._writer.release_all()
        if interruption is None and self.fault is None:
            self._say_where()

    def _wait(self) -> None:
        for lane in self._lanes:
            lane.put(None)
        notice = time.monotonic() + SHUTDOWN_SECONDS
        while not self._stopped and (alive := [t for t in self._threads if t.is_alive()]):
            alive[0].join(0.1)
            now = time.monotonic()
            if now - min(self._busy_since.copy().values(), default=now) > PATIENCE_SECONDS:
                self._give_up(BenchError(f"W&B did not answer for {PATIENCE_SECONDS} s"))
            elif now > notice and self._writer:
                log.info("Sending to W&B: %d runs so far.", len(self._writer.written))
                notice = now + 30

    def _say_where(self) -> None:
        session, written = self._session, self._writer.written if self._writer else []
        place = f"{session.app_url}/{session.entity}/{self.tracking.project}"
        place = place if session.server else str(self.folder.path / "wandb")
        log.info("W&B: %s in %s", counted(len(written), "new run"), place)
