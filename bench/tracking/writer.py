"""Writing trials and comparisons as W&B runs. Any call here may fail or block."""

import glob
import hashlib
import logging
import os
import shutil
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from bench.report import names
from bench.store.files import StorageError, replace_file
from bench.store.folder import Contents, ResultsFolder
from bench.store.records import Curve, Record
from bench.tracking import content
from bench.tracking.content import EPOCH, Identity
from bench.tracking.session import Session, import_wandb

log = logging.getLogger(__name__)
_SETTINGS = {
    "init_timeout": 15,
    "finish_timeout": 30,
    "finish_timeout_raises": True,
    "silent": True,
    "console": "off",
    "symlink": False,
    "stop_fn": lambda: None,  # one run's Stop button would otherwise interrupt the whole command
    # These would describe the runner, not the worker that trained, and are slow to gather.
    "disable_code": True,
    "disable_git": True,
    "disable_job_creation": True,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}

BLOCK, HEADER = 32768, 7  # the file is a LevelDB log of protobuf records
WHOLE, LAST = 1, 4


class Writer:
    """Calls about one run must come from one thread.

    A finished run leaves a receipt in the folder, and is skipped from then on unless `again`.
    Without its receipt, an online run is resumed and gets only the epochs that it lacks.
    A run that another command is sending at this moment is left to that one.
    """

    def __init__(self, session: Session, folder: ResultsFolder, again: bool = False) -> None:
        self.session, self.folder, self.again = session, folder, again
        self.written: list[str] = []
        self._wandb = import_wandb()
        self._open: dict[str, Any] = {}
        self._last_epoch: dict[str, int] = {}
        self._skipped: set[str] = set()
        self._locks: dict[str, BaseFileLock] = {}
        destination = repr((session.server, session.entity, session.tracking.project))
        self._root = folder.path.absolute() / "wandb"
        self._receipts = self._root / "sent" / hashlib.sha256(destination.encode()).hexdigest()[:12]
        replace_file(self._receipts / "destination", destination.encode())

    def extend(self, identity: Identity, curves: Mapping[str, Curve]) -> None:
        """Add points to a trial's curves. A retried pack sends its first epochs again."""
        if run := self._run(identity):
            for row in content.history(curves):
                if row[EPOCH] > self._last_epoch[identity.id]:
                    run.log(row, step=row[EPOCH], commit=True)
                    self._last_epoch[identity.id] = row[EPOCH]

    def complete(self, identity: Identity, record: Record) -> None:
        if run := self._run(identity):
            if details := self.folder.details(record):
                self.extend(identity, details.curves)
            run.summary.update(content.summary(record))
            self._finish(identity)

    def abandon(self, run_id: str) -> None:
        """Mark a run as failed, if it was begun."""
        if run := self._open.pop(run_id, None):
            run.finish(exit_code=1)
            self._release(run_id)

    def compare(self, contents: Contents) -> None:
        identity, table = content.comparison_identity(contents), self._wandb.Table
        if not (run := self._run(identity)):
            return
        rows = content.comparison_rows(contents)
        logged = {content.TABLE: table(list(rows[0]), [list(row.values()) for row in rows])}
        for metric in content.CHARTED:
            bars = [[row["label"], row.get(f"{metric}_mean")] for row in rows]
            if bars := [bar for bar in bars if bar[1] is not None]:
                title = "Seconds a seed" if metric == names.SECONDS else names.metric_name(metric)
                data = table(["label", metric], bars)
                logged[f"chart/{metric}"] = self._wandb.plot.bar(data, "label", metric, title)
        with _staging_in(self._root):
            run.log(logged)
            self._finish(identity)

    def _run(self, identity: Identity) -> Any:
        """The open run of this identity; None if there is nothing to send."""
        if identity.id in self._open:
            return self._open[identity.id]
        if identity.id in self._skipped or not self._claim(identity.id):
            return None
        tracking = self.session.tracking
        for file in self._root.glob(f"offline-run-*-{glob.escape(identity.id)}/*.wandb"):
            if not is_complete(file):  # cut short by a full disk or a kill, and now made again
                shutil.rmtree(file.parent, ignore_errors=True)
        try:
            run = self._wandb.init(
                **vars(identity),
                mode=tracking.mode,
                project=tracking.project,
                entity=self.session.entity,
                tags=tracking.tags or None,
                dir=self._root.parent,
                resume="allow" if tracking.mode == "online" else None,
                allow_val_change=True,
                reinit="create_new",  # else a second run would be the first one again
                settings=self._wandb.Settings(**_SETTINGS),
            )
        except self._wandb.Error as error:
            # Else the service holds on to the id, and refuses another try.
            self._wandb.setup().assert_service().inform_finish(identity.id)
            if "previously created and deleted" not in str(error):
                raise
            log.warning("W&B run %s was deleted there, and is left out.", identity.name)
            self._skipped.add(identity.id)
            # The server's 409 is retried until `init_timeout`, which no later command should pay.
            (self._receipts / identity.id).touch()
            self._release(identity.id)
            return None
        self._open[identity.id] = run
        self._last_epoch[identity.id] = run.step - 1
        if identity.job_type == "trial":
            run.define_metric("*", step_metric=EPOCH)
        return run

    def _finish(self, identity: Identity) -> None:
        run = self._open.pop(identity.id)
        file = Path(run.settings.sync_file)
        run.finish()
        if self.session.tracking.mode == "offline" and not is_complete(file):
            raise StorageError(
                f"W&B could not write its run to {self._root}; there is no space left"
            )
        (self._receipts / identity.id).touch()
        self._release(identity.id)
        self.written.append(identity.id)

    def _claim(self, run_id: str) -> bool:
        """Whether this command is to send the run. The claim holds until it is released."""

        def is_sent() -> bool:
            return not self.again and (self._receipts / run_id).exists()

        if run_id not in self._locks and not is_sent():
            path = self._root / "locks" / f"{self._receipts.name}-{run_id}"
            path.parent.mkdir(exist_ok=True)
            with suppress(Timeout):
                (lock := FileLock(path, timeout=0, thread_local=False)).acquire()
                self._locks[run_id] = lock
        if is_sent():  # perhaps by the command that has just let go of it
            self._release(run_id)
        return run_id in self._locks

    def _release(self, run_id: str) -> None:
        if lock := self._locks.pop(run_id, None):
            lock.release()

    def release_all(self) -> None:
        for run_id in list(self._locks):
            self._release(run_id)


@contextmanager
def _staging_in(folder: Path) -> Iterator[None]:
    """Tables are otherwise staged in the home folder, where an offline run would lose them."""
    ours = "WANDB_DATA_DIR" not in os.environ
    os.environ.setdefault("WANDB_DATA_DIR", str(folder))
    try:
        yield
    finally:
        if ours:
            os.environ.pop("WANDB_DATA_DIR", None)


def is_complete(path: Path) -> bool:
    """Whether its records end where the file does, and include the run's exit."""
    from google.protobuf.message import DecodeError
    from wandb.proto.wandb_internal_pb2 import Record  # type: ignore[attr-defined]

    with suppress(OSError, struct.error, DecodeError):
        data, place, message, exited = path.read_bytes(), HEADER, b"", False
        while place < len(data):
            if (left := BLOCK - place % BLOCK) < HEADER:
                place += left
                continue
            _, size, kind = struct.unpack_from("<IHB", data, place)
            place += HEADER + size
            message += data[place - size : place]
            if kind in (WHOLE, LAST):
                exited, message = exited or Record.FromString(message).HasField("exit"), b""
        return exited and place == len(data)
    return False
