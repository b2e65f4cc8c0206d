import errno
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.store.files import StorageError, create_file, replace_file, safe_name
from bench.store.folder import ResultsFolder
from tests.bench.execute.harness import ROOT


@given(st.text(), st.text())
def test_names_are_one_component_and_stay_apart_where_case_is_ignored(first, second):
    name = safe_name(first)
    assert name and set(name) <= set("abcdefghijklmnopqrstuvwxyz0123456789_-")
    assert len(name) < 70
    assert (name == safe_name(second)) == (first == second)
    assert (name == safe_name(first.swapcase())) == (first == first.swapcase())


@pytest.mark.parametrize("has_links", [True, False])
def test_the_first_writer_wins(tmp_path, monkeypatch, has_links):
    def refuse(*_):
        raise OSError(errno.EPERM, "no links here")

    if not has_links:
        monkeypatch.setattr(os, "link", refuse)
    path = tmp_path / "a" / "b"
    assert [create_file(path, b"first"), create_file(path, b"second")] == [True, False]
    assert {p.name: p.read_bytes() for p in path.parent.iterdir()} == {"b": b"first"}


def test_a_failed_sync_keeps_the_old_file(tmp_path, monkeypatch):
    def refuse(_):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    replace_file(tmp_path / "a", b"old")
    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(StorageError, match="Disk quota exceeded"):
        replace_file(tmp_path / "a", b"new")
    assert {p.name: p.read_bytes() for p in tmp_path.iterdir()} == {"a": b"old"}


KILLED_AT_EVERY_LINE = """
import itertools, os, signal, sys
from bench.store.folder import ResultsFolder, Trial
from tests.bench.report import factory

record = factory.record(factory.experiment(), 0, 0.5)
trial = Trial(record, factory.details(record), b"scores", b"weights")
for last_line in itertools.count():
    if not os.fork():
        lines = itertools.count()

        def trace(frame, event, _):
            if frame.f_code.co_name in ("add", "add_record", "_staged", "create_file"):
                if event == "line" and next(lines) == last_line:
                    os.kill(os.getpid(), signal.SIGKILL)
                return trace

        sys.settrace(trace)
        ResultsFolder(f"{sys.argv[1]}/{last_line}").add(trial)
        os._exit(0)
    if not os.WIFSIGNALED(os.wait()[1]):
        break
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks")
def test_a_kill_at_any_line_leaves_a_whole_trial_or_none(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED_AT_EVERY_LINE, tmp_path], cwd=ROOT, check=True)
    stored = []
    for folder in map(ResultsFolder, tmp_path.iterdir()):
        records = folder.read(set_aside_damaged=True).records
        assert not (folder.path / "damaged").exists()
        stored.append(len(records))
        for record in records:
            _, scores, weights, _ = folder.side_paths(record.experiment, record.seed)
            assert folder.details(record)
            assert (scores.read_bytes(), weights.read_bytes()) == (b"scores", b"weights")
    assert stored.count(0) > 20
    assert stored.count(1) > 1
