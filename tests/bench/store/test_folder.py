import json
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from logging.handlers import BufferingHandler

import pytest

from bench.errors import BenchError
from bench.store.folder import ResultsFolder, Trial
from bench.store.records import Failure, Omission
from tests.bench.execute.harness import files
from tests.bench.report import factory

EXPERIMENT = factory.experiment()
RECORD = factory.record(EXPERIMENT, 0, 0.5)


@pytest.fixture
def folder(tmp_path):
    return ResultsFolder(tmp_path / "out")


@contextmanager
def notices():
    handler, log = BufferingHandler(100), logging.getLogger("bench.store")
    log.addHandler(handler)
    yield handler.buffer
    log.removeHandler(handler)


def test_a_stored_trial_never_changes(folder):
    assert folder.add(Trial(RECORD, factory.details(RECORD), b"scores", b"weights"))
    before = files(folder.path)
    assert not folder.add(Trial(factory.record(EXPERIMENT, 0, 0.9), None, b"other", b"other"))
    assert files(folder.path) == before
    assert folder.read().records == [RECORD]
    assert folder.details(RECORD) == factory.details(RECORD)


def test_weights_can_be_added_later(folder):
    folder.add(Trial(RECORD))
    folder.add(Trial(RECORD, weights=b"weights"))
    assert folder.weights_path(EXPERIMENT, 0).read_bytes() == b"weights"


def test_of_many_writers_one_stores_the_record(folder):
    trials = [Trial(factory.record(EXPERIMENT, 0, score / 10)) for score in range(8)]
    with ThreadPoolExecutor(8) as threads:
        stored = list(threads.map(folder.add, trials))
    assert stored.count(True) == 1
    assert folder.read().records == [trials[stored.index(True)].record]


def test_a_record_overtakes_its_failure_and_omission(folder):
    folder.add_omission(Omission(dataset="yeast", reason="offline"))
    for seed in (0, 1):
        folder.add_failure(Failure(experiment=EXPERIMENT, seed=seed, reason="died"))
    assert (len(folder.read().failures), len(folder.read().omissions)) == (2, 1)
    folder.add(Trial(RECORD))
    folder.add_failure(Failure(experiment=EXPERIMENT, seed=0, reason="in another command"))
    assert ([f.seed for f in folder.read().failures], folder.read().omissions) == ([1], [])


@pytest.mark.parametrize(
    "content",
    [b"", b'{"seed": 0', b"\0" * 9, b"\xff\xfe\xfd", b"[]", b"{}", b"null", b"[" * 100_000],
    ids=range(8),
)
def test_a_damaged_record_is_named_and_set_aside_only_when_asked(folder, content):
    path = folder.record_path(EXPERIMENT, 0)
    path.parent.mkdir(parents=True)
    for _ in range(2):
        path.write_bytes(content)
        with notices() as said:
            assert not folder.read().records
            assert path.exists()
            assert not folder.read(set_aside_damaged=True).records
        assert [str(path) in notice.getMessage() for notice in said] == [True, True]
    assert list(files(folder.path / "damaged").values()) == [content, content]
    assert folder.add(Trial(RECORD))


def test_a_newer_format_is_refused_and_untouched(folder):
    folder.add(Trial(RECORD.model_copy(update={"format_version": 3})))
    before = files(folder.path)
    with pytest.raises(BenchError, match=r"seed-0\.json has format version 3.*Upgrade"):
        folder.read(set_aside_damaged=True)
    assert files(folder.path) == before


def test_fields_from_a_later_release_are_kept(folder):
    folder.add(Trial(RECORD))
    path = folder.record_path(EXPERIMENT, 0)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"joules": 3}))
    assert folder.read().records[0].model_dump()["joules"] == 3


@pytest.mark.parametrize("text", [*factory.HOSTILE, "/../../../../../up"])
def test_names_cannot_lead_out_of_the_folder(folder, text):
    record = factory.record(factory.experiment(text, text, key=text), 0, 0.5)
    folder.add(Trial(record))
    assert folder.read().records == [record]
