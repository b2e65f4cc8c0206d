import math
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.errors import BenchError
from bench.models.catalog import MODELS
from bench.plan.config import config_of
from bench.plan.request import Request
from bench.tuning.search import searching
from bench.tuning.space import draws, usual_space
from tests.bench.execute.harness import command
from tests.graphs import TINY, random_graph


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def planned(models="gcn", search=None, dataset="synthetic", overrides=TINY, **document):
    config = config_of({"extends": "default", "search": search} | document, Path("mine.yaml"))
    return searching(Request.read(dataset, models, config, overrides)).plan()


def tried(plan, key, model=None):
    jobs = (job for job in plan.jobs if model in (None, job.spec.name))
    return [job.experiment.flat_settings[key] for job in jobs]


@given(st.text(max_size=9), st.integers(0, 70), st.integers(0, 70))
def test_a_shorter_list_is_a_prefix(key, few, more):
    values = {"low": 1e-4, "high": 0.1, "log": True}
    assert draws(key, values, few + more)[:few] == draws(key, values, few)


@given(st.text(max_size=9), st.sampled_from([1, 2, 4, 8, 16]))
def test_values_are_spread_evenly(key, rounds):
    counts = Counter(draws(key, [0, 1, 2, 3], 4 * rounds))
    assert counts == dict.fromkeys(range(4), rounds)
    shares = draws(key, {"low": 0, "high": 16 * rounds - 1}, 16 * rounds)
    assert sorted(shares) == list(range(16 * rounds))


def test_the_list_is_the_same_in_every_release():
    assert draws("model.hidden", [32, 64, 128, 256], 6) == [128, 32, 256, 64, 256, 64]


def test_settings_are_drawn_independently():
    flags = [draws(f"model.{name}", [0, 1], 64) for name in "abcdef"]
    agreement = [
        sum(x == y for x, y in zip(a, b, strict=True)) for a in flags for b in flags if a is not b
    ]
    assert 16 < min(agreement) <= max(agreement) < 48


scalars = st.none() | st.booleans() | st.integers(-9, 9) | st.floats() | st.text(max_size=2)


@given(st.dictionaries(st.sampled_from(["low", "high", "log", "step"]), scalars))
def test_any_range_is_refused_or_keeps_its_bounds(changes):
    values = {"low": 1, "high": 7} | changes
    try:
        drawn = draws("x", values, 9)
    except BenchError:
        return
    assert all(float(values["low"]) <= own <= float(values["high"]) for own in drawn)


def test_values_are_rounded_as_a_person_would_write_them():
    assert {*draws("x", {"low": 0.0, "high": 0.4, "step": 0.1}, 16)} == {0, 0.1, 0.2, 0.3, 0.4}
    assert {*map(type, draws("x", {"low": 8, "high": 512, "log": True}, 9))} == {int}
    assert len({*draws("x", {"low": 0.999, "high": 0.9999}, 16)}) == 16
    decades = Counter(
        math.floor(math.log10(v)) for v in draws("x", {"low": 1e-4, "high": 1.0, "log": True}, 8)
    )
    assert decades == dict.fromkeys(range(-4, 0), 2)


@pytest.mark.parametrize("features", ["sparse", None])
def test_the_shipped_space_fits_every_model(features):
    plan = planned(
        [*MODELS, "correct-and-smooth+ml-gcn+sage"], None, random_graph(features=features), None
    )
    assert not [job.refusal for job in plan.jobs if job.refusal]
    assert {len(search.candidates) for search in plan.searches} == {16}
    assert {"model.norm_layer", "model.lambda_node", "model.smoothing_alpha"} < {
        *plan.searches[-1].space
    }
    assert ("data.features" in plan.searches[0].space) == bool(features)


def test_the_first_candidate_is_the_recipe_and_models_share_their_values():
    plan = planned(["gcn", "ml-gcn"])
    recipes = Request.read("synthetic", ["gcn", "ml-gcn"], overrides=TINY).plan().jobs
    assert [own.candidates[0] for own in plan.searches] == [j.experiment.identity for j in recipes]
    for key in plan.searches[0].space:
        assert tried(plan, key, "gcn") == tried(plan, key, "ml-gcn")
    assert planned(search={"trials": 5}).searches[0].candidates == plan.searches[0].candidates[:5]


def test_later_layers_and_set_win(caplog):
    caplog.set_level("INFO", "bench")
    Path("space.yaml").write_text(
        "trials: 9\ntrain: {lr: [0.1, 0.2], epochs: 3}\n"
        "model: {hidden: [4, 8], dropout: [0, 0.1]}\n"
        "per_dataset: {synthetic: {trials: 4, seeds: 2}}\n"
        "per_model: {gcn: {model: {dropout: keep}}}"
    )
    plan = planned(
        search={"extends": "space.yaml"}, overrides={"synthetic.nodes": 50, "model.hidden": 5}
    )
    (search,) = plan.searches
    assert (search.space, len(search.candidates), search.seeds) == ({"train.lr": [0.1, 0.2]}, 4, 2)
    assert {*tried(plan, "train.epochs")} == {3} and {*tried(plan, "model.hidden")} == {5}
    assert "model.hidden keeps the value that it is given" in caplog.text


def test_the_objective_chooses_the_epoch_under_protocol():
    assert {*tried(planned(extends="protocol"), "train.select")} == {"micro_f1"}
    plan = planned(search={"objective": "Macro_AP"}, extends="protocol")
    assert {*tried(plan, "train.select"), plan.searches[0].objective} == {"macro_ap"}


@pytest.mark.real_data
def test_a_graph_that_is_judged_by_auc_is_tuned_by_it():
    plan = planned("mlp", {"trials": 2}, "minesweeper", None, extends="protocol")
    assert {*tried(plan, "train.select"), plan.searches[0].objective} == {"roc_auc"}


def test_a_users_model_carries_its_space_and_needs_no_defaults():
    from torch_geometric.nn import MLP, Sequential

    def make(in_channels, out_channels, widths, rate, act="relu"):
        mlp = MLP([in_channels, *widths, out_channels], dropout=rate, act=act)
        return Sequential("x, edge_index", [(mlp, "x -> x")])

    make.search_space = {
        "widths": [[4, 4], [8]],
        "rate": {"low": 0.1, "high": 0.3},
        "train.lr": "keep",
    }
    plan = planned(make, {"trials": 3, "model": {"act": ["elu", "no such thing"]}})
    assert tried(plan, "model.widths")[0] == [4, 4] and [8] in tried(plan, "model.widths")
    assert tried(plan, "model.rate")[0] == 0.2 and {*tried(plan, "train.lr")} == {0.01}
    refused = [job.experiment.settings["model"]["act"] for job in plan.jobs if job.refusal]
    assert refused == ["no such thing"]


def test_arguments_with_usual_names_are_searched_around_their_defaults():
    arguments = {"hidden_channels": 16, "num_layers": 3, "p_drop": 0.2, "heads": 4, "nhid": None}
    space = usual_space(arguments | {"drop_last": True, "hidden_act": "relu", "layers": [8, 8]})
    assert space.pop("p_drop")["high"] < 1
    assert space == {
        "hidden_channels": [16, 8, 32, 64],
        "num_layers": [3, 4, 2],
        "nhid": [64, 32, 128, 256],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trails: 3", "Did you mean 'trials'"),
        ("trials: 0", "trials=0"),
        ("objective: micro_f1@topk", "Unknown objective"),
        ("per_model: {gcn: {trials: 99}}", "Unknown key 'trials'"),
        ("per_dataset: {corra: {trials: 3}}", "Did you mean 'cora'"),
        ("extends: space.yaml", "extends itself"),
        ("extends: fair", "no space file"),
        ("model: {hiden: [1, 2]}", "Did you mean 'model.hidden'"),
        ("model: {hidden: []}", "space.yaml, model.hidden: give a value"),
        ("model: {hidden: {low: 8.0, high: 64.0}}", "model.hidden="),
        ("model: {dropout: [0.5, 1.5]}", "model.dropout=1.5"),
        ("train: {lr: {min: 1, high: 2}}", "a range with `low` and `high`"),
        ("train: {lr: {low: 2, high: 1}}", "`low` must be below"),
        ("train: {lr: {low: 0, high: 1, log: true}}", "above 0"),
        ("train: {lr: {low: 0.1, high: 1, step: 0.4}}", "whole steps"),
        ("split: {train: [0.1, 0.6]}", "split.train would change the task"),
    ],
)
def test_bad_spaces_are_refused_before_any_data_is_read(text, message, monkeypatch):
    monkeypatch.delattr("bench.plan.sources.load_graph")
    Path("space.yaml").write_text(text)
    done = command("tune", "--datasets", "cora", "--models", "gcn", "--space", "space.yaml")
    assert done.returncode == 2 and message in done.stderr
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--set", "model.hiden=3", "--set: "),
        ("--set", "modle.hidden=3", "--set: "),
        ("--set", "hidden=3", "--set: "),
        ("--set", "model.heads=3", "--set: "),
        ("--set", "model.hidden=-3", "model.hidden=-3"),
        ("--seeds", 10**9, "--seeds"),
        ("--trials", 10**9, "trials"),
    ],
)
def test_a_bad_option_is_not_blamed_on_the_config_to_be_written(option, value, message):
    done = command("tune", "--datasets", "synthetic", "--models", "gcn", option, value, "--dry-run")
    assert done.returncode == 2 and message in done.stderr and "tuned.yaml" not in done.stderr


@pytest.mark.parametrize(
    ("setting", "message"),
    [("train.epochs=5,10", "lists several values"), ("split.val=0", "split.val above 0")],
)
def test_a_search_starts_from_one_recipe_with_validation_nodes(setting, message):
    with pytest.raises(BenchError, match=message):
        planned(overrides=[setting])
