"""The committed results are whole, current, and the source of every table that quotes them."""

import shutil
import subprocess
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest

from bench.datamodules.catalog import GROUPS
from bench.models.catalog import MAIN_MODELS, MODELS
from bench.plan.config import load_config
from bench.plan.request import Request
from bench.report.sources import PUBLISHED_SETS
from bench.store.archive import ARCHIVE
from bench.store.folder import ResultsFolder
from bench.tuning.search import searching

ROOT = Path(__file__).parents[1]
PUBLISHED = ROOT / "results" / "published"
OTHER_SEEDS = {("citation-rivals", model): 5 for model in ("planetoid", "grand", "gcnii")}
OTHER_SEEDS |= {("fair", dataset): 10 for dataset in ("cora", "citeseer", "facebook")}
OTHER_SEEDS["default", "corgcn"] = 5
OTHER_SEEDS["classic", "minesweeper"] = 3  # as in the paper
every_set = pytest.mark.parametrize("name", PUBLISHED_SETS)


@cache
def stored(name):
    return ResultsFolder(PUBLISHED / name).read()


@cache
def pairs(name):
    return {(record.experiment.dataset, record.experiment.model) for record in stored(name).records}


def test_the_committed_tables_match_the_records_and_an_edited_one_is_found(tmp_path):
    for name in "results/published", "docs":
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "README.md", tmp_path)
    edited = ["results/published/fair/tables/comparison.tex", "docs/results/scores.md"]
    for name in edited:
        text = (ROOT / name).read_text("utf-8")
        (tmp_path / name).write_text(text.replace("Yeast |", "Beer |").replace("Yeast &", "Beer &"))
    command = [sys.executable, tmp_path / "docs/regenerate.py", "--check"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert done.stdout.splitlines() == [f"Out of date: {n}" for n in edited], "Run `make tables`."


def test_only_small_records_tables_and_figures_are_published():
    assert sorted(path.name for path in PUBLISHED.iterdir()) == sorted(PUBLISHED_SETS)
    kept = [p for part in (ARCHIVE, "tables/*", "figures/*") for p in PUBLISHED.glob(f"*/{part}")]
    assert sum(path.stat().st_size for path in kept) < 2 * 10**7
    assert not [p for ending in ("npz", "pt") for p in PUBLISHED.rglob(f"*.{ending}")]


@every_set
def test_every_experiment_has_its_configs_seeds_of_committed_code(name):
    seeds = defaultdict(list)
    for record in stored(name).records:
        experiment = record.experiment
        seeds[experiment.key, experiment.dataset, experiment.model].append(record.seed)
        assert not record.code_version.endswith("dirty")
    usual = load_config(name).seeds
    for (_, dataset, model), own in seeds.items():
        assert own == list(
            range(OTHER_SEEDS.get((name, model)) or OTHER_SEEDS.get((name, dataset), usual))
        )
    assert seeds and not stored(name).failures


def test_no_main_cell_is_missing():
    assert pairs("default") >= {
        (dataset, model) for dataset in GROUPS["all"] for model in MAIN_MODELS
    }


@pytest.mark.parametrize("name", ["more-graphs", "fair"])
def test_no_model_is_left_out_on_a_graph(name):
    declined = {(own.dataset, own.model) for own in stored(name).omissions}
    datasets = {dataset for dataset, _ in pairs(name)}
    assert pairs(name) | declined >= {(d, m) for d in datasets for m in load_config(name).models}


def test_the_leaderboard_has_every_graph_and_multifix_on_the_multi_label_ones():
    datasets = set(load_config("fair").datasets)
    assert {dataset for dataset, _ in pairs("fair")} == datasets
    assert pairs("fair") >= {(d, "multifix") for d in datasets & set(GROUPS["multilabel"])}


def test_the_leaderboard_has_one_search_and_protocol():
    assert {len(search.candidates) for search in stored("fair").searches.values()} == {16}
    for record in stored("fair").records:
        experiment, settings = record.experiment, record.experiment.flat_settings
        assert settings["decision.rule"] == "tuned" or experiment.task == "multiclass"
        if MODELS[experiment.model].has_loss:
            keys = "train.epochs", "train.select", "train.validate_every", "train.patience"
            select = "roc_auc" if experiment.metric == "roc_auc" else "micro_f1"
            assert [settings[key] for key in keys] == [200, select, 5, None]


@pytest.mark.real_data
@every_set
def test_the_shipped_config_still_plans_the_published_experiments(name):
    records = stored(name).records
    models = sorted({record.experiment.model for record in records})
    datasets = sorted({record.experiment.dataset for record in records})
    plan = searching(Request.read(datasets, models, name)).plan()
    planned = [job.experiment for job in plan.jobs]
    identities = {e.identity for e in planned if (e.dataset, e.model) in pairs(name)}
    assert identities == {record.experiment.identity for record in records}
    seeds = {tuple(search.candidates): search.seeds for search in plan.searches}
    for search in stored(name).searches.values():
        assert search.seeds == seeds[tuple(search.candidates)]
