"""Real commands that are stopped, share a folder or run out of disk."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager

import psutil
import pytest

from bench.store.documents import read_document
from bench.store.folder import ResultsFolder
from bench.store.records import Record
from tests.bench.execute.harness import (
    BENCH,
    PATIENCE,
    TINY_RUN,
    files,
    is_alive,
    quick_command,
    scores,
    unshare,
    wait_for,
)

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
RUN = [*TINY_RUN, "--models", "gcn", "ml-gcn", "--seeds", "12", "--results"]
SLOWLY = ["--workers", "1", "--pack-size", "1", "--devices", "cpu"]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    done = quick_command(*RUN, folder)
    assert done.returncode == 0
    return done.stdout, scores(folder)


def records(folder):
    return sorted(folder.glob("records/*/*/seed-*.json"))


def assert_whole(folder):
    for path in records(folder):
        record = read_document(path, Record)
        assert ResultsFolder(folder).details(record)
        assert path.with_suffix(".npz").exists()


@contextmanager
def started(folder):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen([*BENCH, *RUN, folder, *SLOWLY], start_new_session=True, **pipes) as runner:
        try:
            yield runner
        finally:
            if runner.poll() is None:
                runner.kill()


def interrupt(folder, number, more_records):
    wanted = len(records(folder)) + more_records
    with started(folder) as runner:
        workers = wait_for(lambda: runner.children(recursive=True), "a worker")
        wait_for(lambda: len(records(folder)) >= wanted, "a record")
        os.killpg(runner.pid, number)  # as a terminal does
        runner.wait(PATIENCE)
        # A worker that is just being started is unknown to the runner, and ends by itself.
        if number != signal.SIGKILL and more_records:
            assert not any(map(is_alive, workers))
        wait_for(lambda: not any(map(is_alive, workers)), "the workers' end")
        errors = runner.stderr.read()
    assert "Traceback" not in errors
    assert_whole(folder)
    return runner.returncode, errors


def test_a_run_that_is_stopped_in_every_way_resumes_to_the_same_table(tmp_path, undisturbed):
    assert interrupt(tmp_path, signal.SIGKILL, more_records=0)[0] == -9  # while a worker starts
    assert interrupt(tmp_path, signal.SIGTERM, more_records=0)[0] == 143
    status, errors = interrupt(tmp_path, signal.SIGINT, more_records=1)
    assert status == 130 and "the same command resumes" in errors
    assert interrupt(tmp_path, signal.SIGKILL, more_records=2)[0] == -9

    truncated, *kept = records(tmp_path)
    assert 2 <= len(kept) < 23
    before = [path.read_bytes() for path in kept]
    truncated.write_bytes(remains := truncated.read_bytes()[:100])
    with started(tmp_path) as first, started(tmp_path) as second:  # two commands, one folder
        outputs = [runner.communicate(timeout=PATIENCE) for runner in (first, second)]

    table, expected = undisturbed
    assert (first.returncode, second.returncode) == (0, 0), outputs
    assert [printed for printed, _ in outputs] == [table, table]
    assert any(f"{truncated} is truncated or damaged" in errors for _, errors in outputs)
    assert set(files(tmp_path / "damaged").values()) == {remains}
    assert [path.read_bytes() for path in kept] == before
    assert scores(tmp_path) == expected
    assert_whole(tmp_path)


def test_a_record_from_a_newer_format_stops_a_run_and_is_untouched(tmp_path):
    path = tmp_path / "records/synthetic/gcn-0/seed-0.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"format_version": 3, "shape": "unknown"}))
    before = files(tmp_path)
    done = subprocess.run([*BENCH, *RUN, tmp_path], capture_output=True, text=True)
    assert done.returncode == 2
    assert f"{path} has format version 3" in done.stderr
    assert files(tmp_path) == before


DISK_STORY = """
step() { name=$1; shift; "$@" >$name.out 2>$name.err; echo $? >$name.status; cp -r disk $name; }
set -e; mkdir disk; mount -t tmpfs -o size=96k tmpfs disk; set +e
step fills "$@"
mount -o remount,size=10m,ro disk
step read-only "$@"
mount -o remount,rw disk
step resumed "$@"
mount -o remount,ro disk
step finished "$@"
"""


def test_a_full_or_read_only_disk_loses_nothing(tmp_path, undisturbed):
    script = ["sh", "-c", DISK_STORY, "sh", *BENCH, *RUN, "disk/out", "--workers", "1"]
    subprocess.run([*unshare("--mount"), *script, "--devices", "cpu"], cwd=tmp_path, check=True)

    def step(name):
        status, out, err = (
            (tmp_path / f"{name}.{e}").read_text() for e in ("status", "out", "err")
        )
        assert "Traceback" not in err
        assert_whole(tmp_path / name / "out")
        return int(status), out, err, scores(tmp_path / name / "out")

    table, expected = undisturbed
    status, _, errors, stored = step("fills")
    assert status == 2
    assert "No space left on device" in errors
    assert 0 < len(stored) < len(expected)
    assert not list((tmp_path / "fills").rglob("*.tmp"))

    status, _, errors, still_stored = step("read-only")
    assert (status, still_stored) == (2, stored)
    assert "Read-only file system" in errors  # found before any training

    for name in ("resumed", "finished"):
        status, printed, errors, stored = step(name)
        assert (status, printed, stored) == (0, table, expected)
    assert "the tables are not saved" in errors
