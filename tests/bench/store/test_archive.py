"""Archives: what `archive` writes, who reads it, and that nothing adds to it."""

import gzip
import json
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bench.cli import main
from bench.errors import BenchError
from bench.store.archive import ARCHIVE, read_archive, write_archive
from bench.store.folder import ResultsFolder
from bench.store.records import Failure, Omission
from tests.bench.report.factory import HOSTILE, contents, experiment, records, store, sweep
from tests.graphs import TINY

STORED = contents(
    sweep(["cora", "yeast"], ["gcn", "ml-gcn"], seeds=3),
    records(HOSTILE[5] + "\u2028\x85", HOSTILE[4], [0.1 + 0.2], added_later=[1]),
    failures=[Failure(experiment=experiment("pcg"), seed=4, reason="Out of memory.")],
    omissions=[Omission(dataset="movie", reason="No network.")],
)
KEPT = Path("results/published/default")
TRAINING = ["--datasets", "synthetic", "--models", "prior", "--workers", 1, "--devices", "cpu"]
TRAINING += ["--set", *(f"{key}={value}" for key, value in TINY.items())]


def command(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


def files(folder):
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


@pytest.fixture
def archived(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert (
        command("archive", store(Path("source"), STORED, with_details=True), "--output", KEPT) == 0
    )
    capsys.readouterr()
    return files("results/published")


def test_an_archive_is_one_file_with_the_same_records_and_tables(archived):
    assert ResultsFolder(KEPT).read() == STORED
    assert command("table", "--results", "source") == 0
    assert files(KEPT / "tables") == files("source/tables")
    assert sorted(path.name for path in KEPT.iterdir()) == [ARCHIVE, "tables"]
    assert command("archive", KEPT, "--output", "again") == 0
    assert files("again") == files(KEPT)


def test_merge_unpacks_it_and_report_reads_it(archived):
    assert command("merge", KEPT, "--results", "unpacked") == 0
    assert ResultsFolder("unpacked").read() == STORED and not Path("unpacked", ARCHIVE).exists()
    assert command("report", "--results", KEPT, "--metrics", "micro_f1") == 0
    assert "Yeast" in (KEPT / "report" / "report.html").read_text()


def test_table_regenerates_its_tables_and_options_only_print(archived, capsys):
    for option in ["--metrics", "macro_ap"], ["--layout", "wide"], ["--baseline", "gcn"]:
        assert command("table", "--results", KEPT, *option) == 0
        assert "Yeast" in capsys.readouterr().out and files("results/published") == archived
    (KEPT / "tables" / "scores.csv").unlink()
    assert command("table", "--results", KEPT) == 0
    assert files("results/published") == archived


@pytest.mark.parametrize("folder", [KEPT, KEPT / "more", KEPT.parent, KEPT.parent / "new", "link"])
@pytest.mark.parametrize(
    "writer",
    [
        ["run", *TRAINING],
        ["tune", *TRAINING],
        ["predict", *TRAINING, "--output", "p.csv"],
        ["merge", "source"],
    ],
    ids=lambda writer: writer[0],
)
def test_nothing_is_stored_among_archives(archived, writer, folder, capsys):
    Path("link").symlink_to(KEPT)
    assert command(*writer, "--results", folder) == 2
    assert "archived results" in capsys.readouterr().err
    assert files("results/published") == archived


@pytest.mark.usefixtures("in_threads")
def test_a_users_run_trains_what_is_published_again(archived, capsys):
    assert command("run", *TRAINING, "--seeds", 1, "--results", "first") == 0
    assert command("archive", "first", "--output", KEPT, "--replace") == 0
    before = files("results/published")
    assert command("table") == 2  # the published ones are never taken unasked
    assert f"from: {KEPT}" in capsys.readouterr().err
    assert command("run", *TRAINING, "--seeds", 1) == 0
    assert "0 of 1 trials are already in" in capsys.readouterr().err
    assert files("results/published") == before


def test_a_wildcard_over_results_leaves_the_published_out(archived, capsys):
    store(Path("results/mine"), contents(records("humloc", "gcn", [0.5])))
    assert command("table", "--results", *Path("results").iterdir()) == 0
    printed = capsys.readouterr().out
    assert "HumLoc" in printed and "Yeast" not in printed


@pytest.mark.usefixtures("in_threads")
def test_a_users_file_or_run_with_an_archives_name_is_in_nobodys_way(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run = ["run", *TRAINING, "--results", "results/published", "--seeds"]
    Path(ARCHIVE).write_bytes(gzip.compress(b'{"mine": 1}'))
    assert command(*run, 1) == 0
    Path("results/published", ARCHIVE).write_bytes(gzip.compress(b'{"mine": 2}'))
    write_archive(KEPT, STORED.records)  # as an update of the checkout would
    assert command(*run, 2) == 0
    assert "1 of 2 trials are already in" in capsys.readouterr().err
    assert command("table") == 0
    printed = capsys.readouterr().out
    assert "Synthetic" in printed and "Yeast" not in printed


def test_replacing_counts_the_trials_that_it_drops(archived, capsys):
    assert command("archive", "source", "--output", KEPT, "--replace") == 0
    assert "lacks" not in capsys.readouterr().err
    fewer = store(Path("fewer"), contents(STORED.records[3:]))
    assert command("archive", fewer, "--output", KEPT, "--replace") == 0
    assert "the new one lacks: 3." in capsys.readouterr().err
    (KEPT / ARCHIVE).write_bytes(b"damaged")
    assert command("archive", "source", "--output", KEPT, "--replace") == 0
    assert files("results/published") == archived


def test_archive_overwrites_nothing_unasked(archived, capsys):
    source = files("source")
    Path("a file").touch()
    for arguments, message in [
        ([store(Path("other"), contents(STORED.records[:1])), "--output", KEPT], "add --replace"),
        ([KEPT, "--output", "source", "--replace"], "holds other files"),
        (["source", "--output", KEPT / "more"], "inside a published archive"),
        (["nowhere", "--output", "new"], "holds no results"),
        (["source", "--output", "a file"], "Cannot write"),
    ]:
        assert command("archive", *arguments) == 2
        assert message in capsys.readouterr().err
    assert files("results/published") == archived and files("source") == source


@given(place=st.integers(0, 10**6), cut=st.booleans())
@example(place=0, cut=True)
def test_a_cut_or_changed_archive_is_read_whole_or_refused(tmp_path_factory, place, cut):
    path = write_archive(folder := tmp_path_factory.mktemp("archive"), STORED.records)
    data = path.read_bytes()
    place %= len(data)
    path.write_bytes(data[:place] + (b"" if cut else bytes([data[place] ^ 1]) + data[place + 1 :]))
    try:
        assert read_archive(folder) == STORED.records  # some header bytes mean nothing
    except BenchError as error:
        assert f"{path} is truncated or damaged" in str(error)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"record": {"format_version": 3}}, "format version 3.*Upgrade"),
        ({"novelty": {"format_version": 3}}, "format version 3.*Upgrade"),
        ({"novelty": {}}, "damaged"),
        ({"record": {"seed": 1}}, "damaged"),
        ([], "damaged"),
    ],
)
def test_a_newer_or_foreign_line_is_refused(tmp_path, line, message):
    (tmp_path / ARCHIVE).write_bytes(gzip.compress(json.dumps(line).encode()))
    with pytest.raises(BenchError, match=message):
        ResultsFolder(tmp_path).read()
