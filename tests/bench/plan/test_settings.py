import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.datamodules.catalog import GROUPS
from bench.errors import BenchError
from bench.models.catalog import MAIN_MODELS, MODELS
from bench.plan.config import Config, Layer, load_config, shipped_configs
from bench.plan.overrides import parse_overrides, split_names
from bench.plan.recipes import check_layers, recipes_for
from bench.plan.sources import Source, choose_datasets
from tests.jobs import named, plan_jobs

SOURCES = [
    *choose_datasets([*GROUPS, "synthetic", "facebook:348"], Config("test")),
    named("mine"),
    Source("bare", "bare", featureless=True),
]


def config_from(folder, text, name="mine.yaml"):
    (folder / name).write_text(text)
    return load_config(folder / name)


@pytest.mark.parametrize("name", shipped_configs())
def test_every_shipped_config_resolves_for_every_dataset_and_model(name):
    layers = load_config(name).layers
    check_layers(layers, [], list(MODELS.values()))
    for source in SOURCES:
        assert all(recipes_for(layers, source, spec) for spec in MODELS.values())


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.name)
def test_by_default_the_three_models_differ_only_in_their_loss(source):
    layers = load_config("default").layers
    gcn, *others = (recipes_for(layers, source, MODELS[name])[0] for name in MAIN_MODELS)
    for other in others:
        assert vars(other) | {"model": None} == vars(gcn) | {"model": None}
        assert other.model.model_dump().items() > gcn.model.model_dump().items()


def test_later_and_more_particular_layers_win(tmp_path):
    config_from(tmp_path, "per_model: {gcn: {model: {layers: 9, dropout: 0.1}}}", "base.yaml")
    config = config_from(
        tmp_path,
        """
        extends: base.yaml
        model: {layers: 3, hidden: 1}
        train.lr: 1e-3
        per_model: {GCN: {model: {hidden: 3}, train: {epochs: 3}}}
        per_dataset:
          cora, yeast: {model: {hidden: 2}, per_model: {gcn: {train: {epochs: 4}}}}
        """,
    )

    def resolved(dataset, model):
        (recipe,) = recipes_for(config.layers, named(dataset), MODELS[model])
        return recipe.model.layers, recipe.model.dropout, recipe.model.hidden, recipe.train.epochs

    assert resolved("cora", "gcn") == (3, 0.1, 3, 4)
    assert resolved("cora", "ml-gcn") == (3, 0.5, 2, 200)
    assert resolved("movie", "gcn") == (3, 0.1, 3, 3)
    (job,) = plan_jobs("synthetic", "gcn", ["model.hidden=5"], config)
    assert job.experiment.flat_settings.items() >= {"model.hidden": 5, "train.lr": 1e-3}.items()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model.hiden=4", "Did you mean 'model.hidden'"),
        ("epochs=4", "Did you mean 'train.epochs'"),
        ("model.lr=4", "Did you mean 'train.lr'"),
        ("seeds=4", "Use --seeds"),
        ("model.lambda_node=1", "Unknown setting"),
        ("model.hidden", "KEY=VALUE"),
        ("model.hidden=[1", "brackets"),
        ("train.weight_decay=0,001", "with a point"),
        ("foo={}", "Unknown setting 'foo'"),
        ("model.hidden=[]", "empty list"),
        ("model.hidden=true", "model.hidden=True"),
        ("model.dropout=1", "less than 1"),
        ("train.lr=.nan", "finite"),
        ("split.train=1.5", "whole count"),
        ("split.kind=public split.train=10", "split.kind=random"),
        ("train.select=last train.patience=3", "needs a score"),
        ("data.direction=along model.normalization=symmetric", "Laplacian"),
    ],
)
def test_bad_settings_are_refused_before_any_data_is_read(setting, message, monkeypatch):
    monkeypatch.delattr("bench.plan.sources.load_graph")
    with pytest.raises(BenchError, match=message):
        plan_jobs("cora-linqs", "gcn", setting.split())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds: 2\nmodel: {hidden: [}", "line 2"),
        ("seeds: 2\nseeds: 3", "line 2: 'seeds' is given twice"),
        ("- a", "key: value"),
        ("model: 3", "key: value"),
        ("seed: 3", "Did you mean 'seeds'"),
        ("seeds: [1]", "count"),
        ("datasets: {a: b}", "list of names"),
        ("extends: mine.yaml", "extends itself"),
        ("per_dataset: {citseer: {}}", "Did you mean 'citeseer'"),
        ("per_dataset: {movie: {train: {epoch: 3}}}", "Did you mean 'train.epochs'"),
        ("per_model: {gcn: {model: {negatives: 3}}}", "Unknown setting"),
    ],
)
def test_a_bad_config_names_its_file_and_fault(tmp_path, text, message):
    with pytest.raises(BenchError, match=rf"mine\.yaml.*{message}"):
        plan_jobs("synthetic", "gcn", config=config_from(tmp_path, text))


def test_a_list_is_a_grid_and_a_setting_reaches_only_models_that_have_it():
    grid = ["model.layers=1,2", "model.lambda_label=[0, 0.5, 1]"]
    models = [job.experiment.model for job in plan_jobs("synthetic", "gcn, ML-GCN", grid)]
    assert models == ["gcn"] * 2 + ["ml-gcn"] * 6


@given(st.floats(allow_nan=False, allow_infinity=False) | st.integers() | st.booleans())
def test_a_value_survives_the_command_line(value):
    assert parse_overrides([f"model.x={value!r}"]) == {"model": {"x": value}}


@given(st.text())
def test_any_text_after_set_parses_or_is_refused_cleanly(text):
    try:
        assert list(parse_overrides([f"model.x={text}"])) == ["model"]
    except BenchError as error:
        assert "--set" in str(error)


def test_names_take_spaces_or_commas():
    assert split_names(["a,b", "c,", " d"]) == ["a", "b", "c", "d"]


def test_values_are_read_as_people_mean_them():
    (job,) = plan_jobs("synthetic", "gcn", ["model.hidden=064", "train.patience=none"])
    settings = job.experiment.flat_settings
    assert (settings["model.hidden"], settings["train.patience"]) == (64, None)


def test_split_sizes_outlive_a_later_kind_unless_given_for_another(tmp_path):
    def split(text, kind):
        layers = (*config_from(tmp_path, text).layers, Layer({"split": {"kind": kind}}, "test"))
        return recipes_for(layers, named("cora"), MODELS["gcn"])[0].split

    assert split("split: {train: 0.1}", "random") == {"kind": "random", "train": 0.1}
    assert split("split: {train: 0.1}", "published") == {"kind": "published"}
    assert split("split: {kind: per_class, train: 5}", "random") == {"kind": "random"}
    assert split("split: {kind: per_class, train: 5}", "per-class")["train"] == 5


@pytest.mark.parametrize("losses", ["", "ml-gcn+"])
def test_a_model_beside_the_config_is_found_with_a_plus_in_its_path(tmp_path, losses):
    (tmp_path / "gcn+norm.py").touch()
    config = config_from(tmp_path, f"models: ['{losses}gcn+norm.py:Net']")
    assert config.models == (f"{losses}{tmp_path / 'gcn+norm.py'}:Net",)


def test_a_users_model_called_fusion_takes_only_the_section_of_its_whole_name(tmp_path, caplog):
    code = "from torch_geometric.nn import GCNConv\n"
    code += "def Fusion(a, b, width=1):\n    return GCNConv(a, b)\n"
    (tmp_path / "net.py").write_text(code)
    sections = "{net:Fusion: {model: {width: 7}}, Fusion: {train: {epochs: 3}}}"
    config = config_from(tmp_path, f"extends: default\nper_model: {sections}")
    (job,) = plan_jobs("synthetic", f"{tmp_path}/net.py:Fusion", config=config)
    settings = job.experiment.flat_settings
    assert (settings["model.width"], settings["train.epochs"]) == (7, 200)
    assert "is for the built-in fusion. Yours is net:Fusion" in caplog.text


def test_a_config_runs_on_a_subset_and_beside_folders_with_built_in_names(tmp_path):
    for name in ("gcn", "cora", "mine"):
        (tmp_path / name).mkdir()
    text = (
        "datasets: [cora, mine]\nmodels: [gcn, net.py:MyGCN]\nper_model: {MyGCN: {model: {a: 1}}}"
    )
    config = config_from(tmp_path, text)
    assert (config.datasets, config.models[0]) == (("cora", str(tmp_path / "mine")), "gcn")
    assert len(plan_jobs("synthetic", "gcn", config=config)) == 1
