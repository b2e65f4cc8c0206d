"""Reads the files of offline runs, which hold protobuf records in LevelDB's log format."""

import json
import struct
from dataclasses import dataclass, field
from pathlib import Path

from wandb.proto.wandb_internal_pb2 import Record

BLOCK, HEADER = 32768, 7
WHOLE, LAST = 1, 4


@dataclass
class OfflineRun:
    folder: Path
    info: object = None
    config: dict = field(default_factory=dict)
    history: list = field(default_factory=list)
    summary: dict = field(default_factory=dict)
    staged: list = field(default_factory=list)
    exit_code: int | None = None

    def table(self, key):
        row = self.history[-1]
        stored = json.loads((self.folder / "files" / row[f"{key}.path"]).read_text())
        return [dict(zip(stored["columns"], line, strict=True)) for line in stored["data"]]


def _records(data):
    assert data.startswith(b":W&B")
    place, message = HEADER, b""
    while place < len(data):
        if (left := BLOCK - place % BLOCK) < HEADER:
            place += left
            continue
        _, size, kind = struct.unpack_from("<IHB", data, place)
        message += data[place + HEADER : place + HEADER + size]
        place += HEADER + size
        if kind in (WHOLE, LAST):
            yield Record.FromString(message)
            message = b""


def _values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def read_runs(results):
    runs = []
    for path in sorted(Path(results).glob("wandb/offline-run-*/run-*.wandb")):
        runs.append(run := OfflineRun(path.parent))
        for record in _records(path.read_bytes()):
            if record.HasField("run"):
                run.info = record.run
            if record.HasField("history"):
                run.history.append(_values(record.history.item))
            if record.HasField("exit"):
                run.exit_code = record.exit.exit_code
            run.config |= _values(record.run.config.update) | _values(record.config.update)
            run.summary |= _values(record.summary.update)
            run.staged += [entry.local_path for entry in record.artifact.manifest.contents]
    return runs
