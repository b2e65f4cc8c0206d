import pytest

from bench.store.agreement import disagreement
from bench.store.folder import ResultsFolder, Trial
from bench.store.records import Failure, Omission
from tests.bench.execute.harness import command, files
from tests.bench.report import factory

EXPERIMENT = factory.experiment()


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def store(name, scores, weights=True, **fields):
    """`scores` by seed. The side files hold the folder's name."""
    folder, mark = ResultsFolder(name), name.encode()
    for seed, score in scores.items():
        record = factory.record(EXPERIMENT, seed, score, **fields)
        folder.add(Trial(record, factory.details(record), mark, mark if weights else None))
    return folder


def held(name):
    """Each seed's score, and where its test scores and weights came from."""
    folder = ResultsFolder(name)
    return {
        r.seed: (
            r.scores["test"]["micro_f1"],
            *(path.read_text() for path in folder.side_paths(r.experiment, r.seed)[1:3]),
        )
        for r in folder.read().records
    }


def test_every_file_arrives_and_the_sources_stay(tmp_path):
    store("a", {0: 0.5}, joules=3).add_omission(Omission(dataset="movie", reason="offline"))
    store("b", {1: 0.7}).add_failure(Failure(experiment=EXPERIMENT, seed=2, reason="died"))
    before = files("a"), files("b")
    done = command("merge", "a", "b", "--results", "all")
    assert done.returncode == 0
    assert (files("a"), files("b")) == before
    assert (before[0] | before[1]).items() < files("all").items()
    assert "60.0 ± 14.1" in done.stdout
    assert "60.0" in (tmp_path / "all/tables/comparison.md").read_text()


def test_what_another_folder_finished_is_no_longer_a_failure():
    ResultsFolder("a").add_failure(Failure(experiment=EXPERIMENT, seed=0, reason="died"))
    store("b", {0: 0.5})
    assert command("merge", "a", "b", "--results", "all").returncode == 0
    assert not any(name.startswith("failures") for name in files("all"))


def test_a_duplicate_that_agrees_adds_only_what_is_missing():
    store("a", {0: 0.5}, weights=False)
    store("b", {0: 0.5 + 1e-9}, seconds=99)
    done = command("merge", "a", "b", "--results", "all")
    assert "1 added, 1 already there, 0 in disagreement" in done.stderr
    assert (done.returncode, held("all")) == (0, {0: (0.5, "a", "b")})


def test_records_that_disagree_are_reported_and_all_kept():
    store("a", {0: 0.5, 1: 0.5})
    store("b", {0: 0.6, 2: 0.6}, device_name="Some GPU")
    store("c", {0: 0.7})
    done = command("merge", "a", "b", "c", "--results", "all")
    assert done.returncode == 1
    assert "gcn on yeast, seed 0" in done.stderr
    assert "device Some CPU against Some GPU). The second, from b, is kept in" in done.stderr
    merged = files("all")
    assert command("merge", "a", "b", "c", "all", "--results", "all").returncode == 1
    assert files("all") == merged

    assert command("merge", "all", "--results", "again").returncode == 1
    for name in ("all", "again"):
        assert held(name) == {0: (0.5, "a", "a"), 1: (0.5, "a", "a"), 2: (0.6, "b", "b")}
        assert held(f"{name}/conflicts/1") == {0: (0.6, "b", "b")}
        assert held(f"{name}/conflicts/2") == {0: (0.7, "c", "c")}


def test_the_destinations_own_record_stays():
    store("all", {0: 0.5})
    store("b", {0: 0.6})
    assert command("merge", "b", "--results", "all").returncode == 1
    assert held("all") == {0: (0.5, "all", "all")}


def test_damaged_records_are_named_and_never_spread():
    store("all", {0: 0.1}).record_path(EXPERIMENT, 0).write_text("{")
    (damaged := store("a", {0: 0.5, 1: 0.5}).record_path(EXPERIMENT, 1)).write_text("{")
    done = command("merge", "a", "--results", "all")
    assert f"{damaged} is truncated" in done.stderr
    assert held("all") == {0: (0.5, "a", "a")}
    assert damaged.read_text() == "{"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a", "missing", "--results", "all"], "missing is not a folder"),
        (["a", "newer", "--results", "all"], "has format version 3"),
        (["a", "--results", "newer"], "has format version 3"),
        (["empty", "--results", "all"], "Nothing to merge"),
        (["a", "--results", "a"], "Nothing to merge"),
        (["a", "--results", "file"], "Cannot write file"),
    ],
)
def test_bad_input_changes_nothing(tmp_path, arguments, message):
    store("a", {0: 0.5})
    store("newer", {1: 0.5}, format_version=3)
    (tmp_path / "empty").mkdir()
    (tmp_path / "file").touch()
    before = files(tmp_path)
    done = command("merge", *arguments)
    assert (done.returncode, files(tmp_path)) == (2, before)
    assert message in done.stderr


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"seconds": 9.0, "created": "later", "pack_size": 1}, None),
        ({"scores": {"test": {"micro_f1": 0.5, "added_later": 0.1}}}, None),
        ({"scores": {"val": {"micro_f1": 0.6}}}, "val micro_f1 is 0.5000000 against 0.6000000"),
        ({"scores": {"val": {"micro_f1": float("nan")}}}, "val micro_f1 is 0.5000000 against nan"),
        ({"scores": {}}, "they have no score in common"),
        ({"split_digest": "other", "threads": 2}, "the splits differ (threads 1 against 2)"),
    ],
)
def test_what_counts_as_disagreement(changes, expected):
    record = factory.record(EXPERIMENT, 0, 0.5)
    assert disagreement(record, record.model_copy(update=changes)) == expected
