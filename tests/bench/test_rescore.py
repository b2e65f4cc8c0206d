import json
import shutil

import numpy as np
import pytest
from sklearn import metrics as sk

from bench.plan.sources import Graphs
from bench.store.folder import ResultsFolder, Trial
from tests.bench.execute.harness import ROOT, command, files
from tests.graphs import TINY
from tests.jobs import train

OWN = """
from sklearn.metrics import coverage_error

def coverage(y_true, y_score):
    return coverage_error(y_true, y_score)

coverage.lower_is_better = True

def given(y_pred, scale=1):
    return y_pred.mean()

def unnamed(a, b): ...
def lrap(y_true): ...
def broken(logits): return 1 / 0
def many(logits): return logits
def undefined(logits): return float("nan")
"""


@pytest.fixture
def old(tmp_path, monkeypatch):
    """A folder of the first release."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN)
    return shutil.copytree(ROOT / "tests/fixtures/results-v1", tmp_path / "old")


def records(path):
    return ResultsFolder(path).read().records


def rescore(path, *metrics):
    return command("rescore", "--results", path, *(["--metrics", *metrics] if metrics else []))


def test_first_release_records_gain_scores_and_stay_as_they_are(old):
    before, stored = files(old / "records"), records(old)
    done = rescore(old, "own.py:coverage", "lrap")
    assert (done.returncode, done.stdout) == (0, "Added test scores to 4 of 4 records.\n")
    assert files(old / "records") == before
    for was, record in zip(stored, records(old), strict=True):
        with np.load(ResultsFolder(old).test_scores_path(record.experiment, record.seed)) as saved:
            y = Graphs().of(record.experiment).labels[saved["nodes"]].toarray()
            logits, test = saved["logits"], record.scores["test"]
        assert test["ranking_loss"] == pytest.approx(sk.label_ranking_loss(y, logits))
        assert test["coverage"] == pytest.approx(sk.coverage_error(y, logits))
        assert test.items() > was.scores["test"].items()
        assert record.scores["val"] == was.scores["val"]
        assert record.own_metrics["coverage"].lower_is_better
        assert ResultsFolder(old).details(record).by_label.support == y.sum(0).tolist()
    assert ",coverage," in (old / "tables/scores.csv").read_text()
    assert "0 of 4" in rescore(old, "own.py:coverage").stdout


def single_label_graph(folder):
    folder.mkdir()
    edges = "".join(f"{i},{i // 2}\n" for i in range(1, 40))
    (folder / "edges.csv").write_text(f"source,target\n{edges}")
    labels = "".join(f"{i},{'ab'[i % 2]}\n" for i in range(40))
    (folder / "labels.csv").write_text(f"node,label\n{labels}")
    return folder


@pytest.mark.parametrize("was_rescored", [False, True])
def test_single_label_scores_of_raw_logits_stay_beside_the_right_ones(tmp_path, was_rescored):
    (trial,) = train(str(single_label_graph(tmp_path / "graph")), "gcn", {"train.epochs": 5})
    folder, place = ResultsFolder(tmp_path / "results"), (trial.record.experiment, 0)
    folder.add(trial)
    record, details = trial.record.model_dump(), trial.details.model_dump()
    record["format_version"], _ = 1, details.pop("format_version")
    record["scores"]["test"]["macro_ap"], details["by_label"]["ap"] = 0.125, [0.125, 0.125]
    if was_rescored:
        added = {name: record[name] for name in ("format_version", "seed", "created")}
        added |= {
            "key": place[0].key,
            "scores": {"macro_ap": record["scores"]["test"].pop("macro_ap")},
        }
        added |= {"slices": record.pop("slices"), "by_label": details.pop("by_label")}
        path = (
            folder.path
            / "rescored"
            / folder.record_path(*place).relative_to(folder.path / "records")
        )
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(added))
    folder.record_path(*place).write_text(json.dumps(record))
    folder.details_path(*place).write_text(json.dumps(details))

    (before,) = records(folder.path)
    assert "macro_ap" not in before.scores["test"] | before.slices[-1].scores
    assert folder.details(before).by_label.ap == [None, None]
    assert rescore(folder.path).returncode == 0
    assert command("merge", folder.path, "--results", tmp_path / "merged").returncode == 0
    for own in folder, ResultsFolder(tmp_path / "merged"):
        (after,) = records(own.path)
        assert after.scores["test"].items() > trial.record.scores["test"].items()
        assert after.scores["test"]["macro_ap@logits"] == 0.125
        assert (after.slices, own.details(after)) == (trial.record.slices, trial.details)


@pytest.mark.parametrize(
    "settings",
    [
        {"decision.rule": "tuned"},
        {"data.task": "multiclass"},
        {"split.val": 0, "train.select": "last"},
    ],
)
def test_rescoring_gives_what_training_records(tmp_path, settings):
    dataset = "synthetic"
    if "data.task" in settings:
        dataset = single_label_graph(tmp_path / "graph")
    (trial,) = train(
        str(dataset),
        "gcn",
        (TINY if dataset == "synthetic" else {}) | settings | {"train.epochs": 5},
    )
    scores = {
        "test": {name: trial.record.scores["test"][name] for name in ("micro_f1", "macro_ap")}
    }
    bare = trial.record.model_copy(update={"scores": scores, "slices": ()})
    folder = ResultsFolder(tmp_path / "results")
    folder.add(Trial(bare, trial.details.model_copy(update={"by_label": None}), trial.test_scores))
    assert rescore(folder.path).returncode == 0
    (record,) = records(folder.path)
    assert (record.scores["test"], record.slices) == (
        trial.record.scores["test"],
        trial.record.slices,
    )
    assert folder.details(record) == trial.details


def test_merge_and_archive_carry_added_scores(old, tmp_path):
    def stored(path):
        return [ResultsFolder(path).record(own.experiment, own.seed) for own in records(old)]

    behind, other = (shutil.copytree(old, tmp_path / name) for name in ("behind", "other"))
    rescore(old, "own.py:coverage")
    rescore(other, "own.py:given")
    assert command("archive", old, "--output", "archive").returncode == 0
    assert records("archive") == records(old)
    for source, target in [(old, "new"), ("archive", behind), (old, other)]:
        assert command("merge", source, "--results", target).returncode == 0
        assert files(tmp_path / target / "records").keys() == files(old / "records").keys()
        assert stored(tmp_path / target) == stored(old)
    assert records("new") == records(behind) == records(old)
    assert ResultsFolder("new").details(records(old)[0]).by_label
    assert records(other)[0].own_metrics.keys() == {"coverage", "given"}


@pytest.mark.parametrize("then", ["merge", "rescore"])
def test_scores_by_label_reach_records_that_came_through_an_archive(old, tmp_path, then):
    rescored = shutil.copytree(old, tmp_path / "rescored")
    rescore(rescored)
    command("archive", rescored, "--output", "archive")
    command("merge", "archive", old, "--results", "new")
    assert ResultsFolder("new").lacks_by_label(first := records("new")[0])
    command(then, *[rescored] * (then == "merge"), "--results", "new")
    assert ResultsFolder("new").details(first) == ResultsFolder(rescored).details(first)


def test_merge_reports_a_metric_that_other_code_computed(old, tmp_path):
    rescore(old, "own.py:given")
    command("merge", old, "--results", "new")
    (tmp_path / "own.py").write_text("def given(y_true): return 0.25")
    rescore(old, "own.py:given")
    done = command("merge", old, "--results", "new")
    assert done.returncode == 1 and "the code of given" in done.stderr
    assert records("new/conflicts/1") == records(old) != records("new")


def test_an_edited_metric_is_computed_again_and_a_retrained_seed_starts_afresh(old, tmp_path):
    rescore(old, "own.py:given")
    (tmp_path / "own.py").write_text("def given(y_true): return 0.25")
    rescore(old, "own.py:given")
    assert {record.scores["test"]["given"] for record in records(old)} == {0.25}
    folder, first = ResultsFolder(old), records(old)[0]
    again = folder.record(first.experiment, first.seed).model_copy(update={"created": "later"})
    folder.record_path(first.experiment, first.seed).unlink()
    folder.add_record(again)
    assert records(old)[0] == again


def test_it_says_what_it_cannot_do_and_does_the_rest(old):
    gone, damaged, swapped, whole = sorted(old.rglob("*.npz"))
    gone.unlink()
    damaged.write_bytes(damaged.read_bytes()[:100])
    shutil.copy(whole, swapped)
    done = rescore(old)
    assert done.returncode == 1 and "1 of 4" in done.stdout
    for reason in ("no logits are stored", f"{damaged} is damaged", "do not give the record's"):
        assert reason in done.stderr
    command("archive", old, "--output", "archive")
    refused = rescore("archive")
    assert refused.returncode == 2 and "has no logits" in refused.stderr


def test_changed_data_is_not_scored(old):
    fingerprint = records(old)[0].experiment.fingerprint
    for path in old.glob("records/*/*/*.json"):
        path.write_text(path.read_text().replace(fingerprint, "0" * 16))
    done = rescore(old)
    assert (
        done.returncode == 1 and "3 other trials: the data of synthetic has changed" in done.stderr
    )
    assert not (old / "rescored").exists()


@pytest.mark.parametrize(
    ("metric", "status", "message"),
    [
        ("own.py:unnamed", 2, "from y_true, y_pred, y_score, logits"),
        ("own.py:lrap", 2, "is built in"),
        ("lrp", 2, "lrap"),
        ("own.py:broken", 1, "own.py, line"),
        ("own.py:many", 1, "returned ndarray"),
        ("own.py:undefined", 1, "returned nan"),
    ],
)
def test_a_faulty_metric_is_named(old, metric, status, message):
    done = rescore(old, metric)
    assert done.returncode == status and message in done.stderr
    assert not any(record.own_metrics for record in records(old))
