import json
import logging
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer

from bench.cli.tune import tune as tune_command
from bench.models.settings import TrainSettings
from bench.plan.config import read_yaml
from bench.tuning import tuner
from bench.tuning.dimensions import Range
from bench.tuning.pruner import LAST, UNPRUNED, plan_checks
from bench.tuning.sampler import suggest
from bench.tuning.storage import StudyTrial
from tests.bench.tuning import threads
from tests.graphs import TINY

OPTIONS = {"trials": 11, "seeds": 3, "overrides": TINY}  # beyond the random trials
EXAMPLE = Path(__file__).parents[3] / "examples" / "model.py"


@pytest.fixture
def packs(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return threads.use_threads(monkeypatch, "bench.tuning.tuner")


def tune(model="gcn", **options):
    [study] = tuner.tune("synthetic", model, **OPTIONS | {"prune": True} | options)
    return study


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """A pruned study, its packs and its results folder."""
    results = tmp_path_factory.mktemp("pruned")
    with pytest.MonkeyPatch.context() as monkeypatch:
        packs = threads.use_threads(monkeypatch, "bench.tuning.tuner")
        return tune(results=results), packs, results


def outcomes(study):
    return [trial.model_dump(exclude={"seconds"}) for trial in study.trials]


def finished(*checks):
    return [StudyTrial(number=0, values={}, score=0.5, checks=dict(enumerate(c))) for c in checks]


def test_a_pruned_candidate_trains_one_seed_and_is_never_chosen(searched):
    study, packs, _ = searched
    assert study.pruned and not study.failed and not study.best.pruned
    assert min(trial.number for trial in study.pruned) >= UNPRUNED
    assert all(list(t.validation) == [1000] and t.score is None for t in study.pruned)
    assert sum(len(pack.seeds) for pack in packs) == 3 * 11 - 2 * len(study.pruned)
    assert not any(pack.test for pack in packs)


def test_other_candidates_score_as_without_pruning_in_another_study(searched, packs):
    study, plain = searched[0], tune(prune=False, trials=9)
    kept = [trial for trial in study.trials[:9] if not trial.pruned]
    assert len(kept) > UNPRUNED and plain.folder.plan.key != study.folder.plan.key
    for trial in kept:
        twin = plain.trials[trial.number]
        assert (trial.score, trial.validation) == (twin.score, twin.validation)


def test_workers_packs_and_a_restart_change_nothing(searched, packs):
    tune(trials=5, workers=3)
    assert outcomes(tune(pack_size=1)) == outcomes(searched[0])
    assert {len(pack.seeds) for pack in packs} == {1}


def test_the_command_counts_the_pruned_and_succeeds(searched, packs, capsys, caplog):
    study, _, results = searched
    shutil.copytree(results, "copy")
    last = study.pruned[-1].number
    next(Path("copy").rglob(f"trial-{last}.json")).unlink()
    overrides = [f"{key}={value}" for key, value in TINY.items()]
    with pytest.raises(typer.Exit) as stop, caplog.at_level(logging.INFO, "bench"):
        tune_command(
            ["synthetic"], ["gcn"], 11, 3, overrides=overrides, results=Path("copy"), prune=True
        )
    assert stop.value.exit_code == 0 and len(packs) == 1
    count = len(study.pruned)
    assert f"{count} pruned" in caplog.text and f"trial {last}: pruned a" in caplog.text
    row = dict(zip(*map(str.split, capsys.readouterr().out.splitlines()), strict=False))
    assert (row["trials"], row["failed"], row["pruned"]) == ("11", "0", str(count))
    account = read_yaml(Path("copy/tuned.yaml"))["tuning"]["per_dataset"]["synthetic"]
    assert account["per_model"]["gcn"]["pruned_trials"] == count
    assert json.loads(next(Path("copy").rglob("study.json")).read_text())["pruning"]


@pytest.mark.parametrize(
    ("model", "changes", "objective", "check", "epochs"),
    [
        ("gcn", {}, "micro_f1", 0, 3),
        ("gcn", {"train.select": "last", "train.epochs": 30}, "macro_f1", 0, 10),
        ("gcn", {"train.patience": 2, "train.epochs": 400, "train.lr": 1e-9}, "micro_f1", 0, 3),
        ("gcn", {}, "macro_ap", LAST, 12),
        ("label-propagation", {}, "micro_f1", LAST, 1),
        (f"{EXAMPLE}:Sage", {}, "micro_f1", 0, 3),
    ],
    ids=["plain", "last", "patience", "no curve", "one step", "a user's"],
)
def test_where_training_stops(packs, monkeypatch, model, changes, objective, check, epochs):
    overrides = TINY | changes | ({"train.epochs": 1} if epochs == 1 else {})
    options = {"overrides": overrides, "objective": objective, "seeds": 2}
    study = tune(model, trials=1, **options)
    assert LAST in study.trials[0].checks
    for number in range(1, UNPRUNED + 1):
        perfect = {"number": number, "checks": dict.fromkeys(range(LAST + 1), 1.0)}
        study.folder.add(study.trials[0].model_copy(update=perfect))
    trained, train = [], threads.train_pack
    monkeypatch.setattr(threads, "train_pack", lambda *a: trained.extend(train(*a)) or trained)
    [pruned] = tune(model, trials=UNPRUNED + 2, **options).pruned
    assert (max(pruned.checks), [trial.record.epochs for trial in trained]) == (check, [epochs])


def test_a_failed_first_seed_is_a_failure(packs):
    Path("space.yaml").write_text("train: {lr: {low: 1e30, high: 1e31}}")
    study = tune(trials=1, space="space.yaml")
    for number in range(1, UNPRUNED):
        study.folder.add(study.trials[0].model_copy(update={"number": number}))
    study = tune(trials=UNPRUNED + 1, space="space.yaml")
    assert [trial.number for trial in study.failed] == [UNPRUNED] and not study.pruned
    assert packs[-1].seeds == (1000,)


def test_the_bars_are_the_upper_quartiles_of_finished_candidates():
    earlier = finished((0.0, 0.25, 0.5), (0.125, 0.75, 1.0), (0.375, 0.1, 0.2))
    stopped = StudyTrial(number=3, values={}, pruned=True, checks={0: 0.0})
    recipe = TrainSettings()
    assert plan_checks([*earlier[:2], stopped], recipe, "micro_f1", 3).bars == {}
    checks = plan_checks([*earlier, stopped], recipe, "accuracy", 3)
    assert checks.bars == {0: 0.25, 1: 0.5, LAST: 0.75}
    assert checks.floors == {"val/micro_f1": {50: 0.25, 100: 0.5}}
    assert LAST not in plan_checks(earlier, recipe, "micro_f1", 1).bars  # nothing is left to save
    rare = plan_checks(earlier, TrainSettings(validate_every=150), "micro_f1", 3)
    assert rare.floors == {"val/micro_f1": {150: 0.5}}


def test_the_sampler_prefers_what_was_pruned_late_to_what_was_pruned_early_or_failed():
    def trial(x):
        checks = {1: 0.1} if x > 0.7 else {0: 0.9}
        return StudyTrial(number=0, values={"x": x}, pruned=x > 0.3, checks=checks)

    earlier = [trial((step + 0.5) / 20) for step in range(20)]
    assert suggest({"x": Range(0.0, 1.0)}, earlier)["x"] > 0.7


def test_pruning_that_can_stop_nothing_is_reported(packs, caplog):
    tune(trials=1, seeds=1, objective="macro_ap")
    assert "--prune can stop nothing of gcn on synthetic" in caplog.text


@pytest.mark.parametrize(("loss", "is_pruned"), [(0.1, False), (0.3, True)])
def test_a_candidate_with_a_high_loss_falls_behind(loss, is_pruned):
    first = SimpleNamespace(
        details=None, record=SimpleNamespace(scores={"val": {"ranking_loss": loss}})
    )
    checks = plan_checks(finished(*[(0.8, 0.8, 0.8)] * 3), TrainSettings(), "ranking_loss", 3)
    assert checks.judge(first) == ({LAST: loss}, is_pruned)
