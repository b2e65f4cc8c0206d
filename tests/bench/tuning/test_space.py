import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bench.errors import BenchError
from bench.models.catalog import MODELS, resolve_model
from bench.plan.config import load_config
from bench.plan.request import Request
from bench.plan.sources import choose_datasets
from bench.tuning.dimensions import Choice, Range, parse_dimension
from bench.tuning.space import Budget, load_space, shipped_spaces
from bench.tuning.study import make_setups
from tests.jobs import named


def setups(space, datasets="cora", models=("gcn",), overrides=None):
    config = load_config("default")
    specs = [resolve_model(model) for model in models]
    sources = choose_datasets(datasets, config)
    return make_setups(Request(config, sources, specs, overrides or {}), load_space(space))


@pytest.mark.parametrize("name", shipped_spaces())
def test_shipped_spaces_fit_every_model_on_every_dataset(name):
    found = setups(name, "all,synthetic", [*MODELS, "ml-gcn+sage"])
    assert len(found) == 12 * (len(MODELS) + 1)
    for setup in found:
        assert bool(setup.searched) == (setup.spec.name != "prior")


def test_the_gcn_variants_share_a_space_apart_from_their_weights():
    space = load_space("default")
    for dataset in ("cora", "yeast"):
        gcn, partly, full = (
            space.dimensions(named(dataset), MODELS[name])
            for name in ("gcn", "partly-ml-gcn", "ml-gcn")
        )
        assert partly == gcn | {"model.lambda_node": full["model.lambda_node"]}
        assert full == partly | {"model.lambda_label": full["model.lambda_label"]}


def test_a_users_model_gets_the_optimisers_settings():
    def net(in_channels, out_channels, hidden=8): ...

    dimensions = load_space("default").dimensions(named("cora"), resolve_model(net))
    assert list(dimensions) == ["train.lr", "train.weight_decay"]


def test_layers_budgets_and_set(tmp_path):
    (path := tmp_path / "space.yaml").write_text(
        """
        extends: default
        seeds: 2
        train: {lr: keep, epochs: 50}
        per_dataset:
          movie, facebook: {trials: 5, objective: Macro_AP, model.hidden: [8, 16]}
        """
    )
    space = load_space(path)
    assert space.budget(named("cora"), {}) == Budget(24, 2, "micro_f1")
    assert space.budget(named("facebook:0"), {}) == Budget(5, 2, "macro_ap")
    assert space.budget(named("movie"), {"trials": 9}) == Budget(9, 2, "macro_ap")
    [movie] = setups(path, "movie", overrides={"model": {"dropout": 0.1}})
    assert movie.fixed == {"train.epochs": 50}
    assert movie.searched.keys() == {"train.weight_decay", "model.hidden", "model.layers"}
    assert movie.searched["model.hidden"] == Choice([8, 16])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trails: 3", "Did you mean 'trials'"),
        ("trials: 0", "space.yaml: trials is a count"),
        ("objective: micro_f1@topk", "read the true labels"),
        ("objective: seconds", "Unknown objective"),
        ("per_model: {gcn: {trials: 99}}", "same budget"),
        ("per_dataset: {cora: {per_model: {gcn: {seeds: 9}}}}", "same budget"),
        ("per_dataset: {corra: {trials: 3}}", "Did you mean 'cora'"),
        ("extends: space.yaml", "extends itself"),
        ("extends: other.yaml", "no space file"),
        ("model: {hiden: [1, 2]}", "Did you mean 'model.hidden'"),
        ("model: {hidden: []}", "model.hidden: the list is empty"),
        ("model: {hidden: {low: 8.0, high: 64.0}}", "model.hidden=25.8"),
        ("model: {dropout: [0.5, 1.5]}", "model.dropout=1.5"),
        ("train: {lr: {min: 1, high: 2}}", "Unknown key of a range 'min'"),
        ("train: {lr: {low: 2, high: 1}}", "`low` the smaller"),
        ("train: {lr: {low: 0, high: 1, log: true}}", "above 0"),
        ("train: {lr: {low: 0.1, high: 1, step: 0.4}}", "whole number of steps"),
        ("split: {train: [0.1, 0.6]}", "split.train would change the task"),
    ],
)
def test_bad_spaces_are_refused_before_any_data_is_read(tmp_path, text, message):
    (path := tmp_path / "space.yaml").write_text(text)
    with pytest.raises(BenchError, match=message):
        setups(path)


def test_a_grid_in_the_config_is_refused():
    with pytest.raises(BenchError, match="lists several values"):
        setups("default", overrides={"train": {"epochs": [5, 10]}})


scalars = st.none() | st.booleans() | st.integers(-9, 9) | st.floats() | st.text(max_size=2)


@given(st.dictionaries(st.sampled_from(["low", "high", "log", "step"]), scalars))
def test_any_range_is_refused_or_is_written_back_the_same(value):
    try:
        dimension = parse_dimension({"low": 1, "high": 7} | value)
    except BenchError:
        return
    assert parse_dimension(yaml.safe_load(yaml.safe_dump(dimension.describe()))) == dimension
    assert all(dimension.low <= example <= dimension.high for example in dimension.examples)


def test_rounding_keeps_narrow_ranges_apart():
    assert Range(1e-7, 1e-2, log=True).tidy(3.14159e-6) == 3.14e-6
    assert Range(0.0, 0.8, step=0.1).tidy(0.1 + 0.2) == 0.3
    assert Range(0.999, 0.9999).tidy(0.99951234) == 0.999512
