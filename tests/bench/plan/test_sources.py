"""Groups, built-in names beside a user's, and the recipe of featureless graphs."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from bench.datamodules import catalog
from bench.plan.config import load_config
from bench.plan.recipes import recipes_for
from bench.plan.request import choose_models
from bench.plan.sources import choose_datasets
from bench.report.tables import render_table
from tests.bench.report import factory
from tests.graphs import random_graph
from tests.jobs import plan_jobs

EXAMPLE = Path(__file__).parents[3] / "examples/graph"
DEFAULT = load_config("default")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def made_up_actor(monkeypatch):
    entry = replace(
        catalog.DATASETS["actor"],
        files=(),
        read=lambda cache: random_graph(task="multiclass"),
        split=random_graph().default_split,
    )
    monkeypatch.setitem(catalog.DATASETS, "actor", entry)


def config_from(text):
    Path("mine.yaml").write_text(text)
    return load_config("mine.yaml")


def values(datasets, config=DEFAULT):
    return [source.value for source in choose_datasets(datasets, config)]


def epochs(datasets, config):
    [gcn] = choose_models("gcn", config)
    sources = choose_datasets(datasets, config)
    return [recipes_for(config.layers, source, gcn)[0].train.epochs for source in sources]


def test_groups_have_their_members_and_all_keeps_its_eleven():
    assert values("Citation") == ["cora", "citeseer", "pubmed", "cora-linqs"]
    assert [len(values(group)) for group in ("all", "multilabel", "heterophilous")] == [11, 10, 5]
    sources = choose_datasets("heterophilous,actor", DEFAULT)
    assert [source.name for source in sources if source.required] == ["actor"]


@pytest.mark.parametrize("name", ["cora", "actor", "citation"])
def test_a_built_in_name_wins_over_a_folder_that_is_not_written_as_a_path(name, tmp_path):
    ours = values(name)
    folder = shutil.copytree(EXAMPLE, tmp_path / name)
    assert values(name) == values(None, config_from(f"datasets: [{name}]")) == ours
    assert values(f"./{name}") == [str(folder)]
    assert Path(values(None, config_from(f"datasets: [./{name}]"))[0]) == folder


def test_a_folder_that_is_passed_over_is_named(made_up_actor, caplog):
    for name in "actor", "citation":
        shutil.copytree(EXAMPLE, name)
    plan_jobs("actor", "gcn"), values("citation")
    assert "write ./actor" in caplog.text and "write ./citation" in caplog.text


def test_a_users_section_reaches_a_group_and_any_graph_of_its_name():
    config = config_from("per_dataset: {'citation, actor': {train: {epochs: 7}}}")
    assert epochs("cora,actor,yeast", config) == [7, 7, 200]
    assert epochs({"Actor": random_graph(), "other": random_graph()}, config) == [7, 200]


@pytest.mark.parametrize("name", ["cora", "facebook", "yelp", "ogb"])
def test_no_shipped_recipe_reaches_a_users_graph_by_its_name(name):
    named, unnamed = plan_jobs({name: random_graph(), "mine": random_graph()}, "gcn", None, DEFAULT)
    assert named.experiment.settings == unnamed.experiment.settings


def test_the_recipe_of_ogbn_arxiv_has_the_batch_normalisation_of_its_example():
    [source] = choose_datasets("ogbn-arxiv", DEFAULT)
    for spec in choose_models("gcn,sage", DEFAULT):
        (recipe,) = recipes_for(DEFAULT.layers, source, spec)
        assert (recipe.model.layers, recipe.model.hidden, recipe.model.norm_layer) == (
            3,
            256,
            "batch",
        )


def test_tables_show_a_datasets_usual_metric_once(made_up_actor):
    def header(dataset, **options):
        (job,) = plan_jobs(dataset, "gcn")
        return render_table(
            factory.contents([factory.record(job.experiment, 0, 0.5)]), "md", **options
        )

    assert "| Seeds | Micro-F1 |" in header("actor")
    assert "| Method | Actor<br>Accuracy |" in header("actor", layout="paper")


def test_the_graphs_scored_by_roc_auc_choose_their_epoch_by_loss():
    [gcn] = choose_models("gcn", DEFAULT)
    for source in choose_datasets("heterophilous", DEFAULT):
        (recipe,) = recipes_for(DEFAULT.layers, source, gcn)
        assert (recipe.train.select == "loss") == (source.name in ("tolokers", "minesweeper"))


def test_every_graph_without_features_gets_the_featureless_recipe():
    def normalization(dataset, settings=""):
        (job,) = plan_jobs(dataset, "ml-gcn", settings.split(), DEFAULT)
        return job.experiment.settings["model"]["normalization"]

    assert normalization(random_graph(features=None)) == "row"
    assert normalization("synthetic", "synthetic.features=0 synthetic.nodes=50") == "row"
    assert normalization(random_graph()) == normalization(random_graph(), "data.features=none")
    assert normalization(random_graph()) == "auto"
