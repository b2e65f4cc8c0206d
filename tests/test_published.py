"""The committed results are whole, current, and the source of every table that quotes them."""

import shutil
import subprocess
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest

from bench.datamodules.catalog import GROUPS
from bench.models.catalog import MAIN_MODELS
from bench.plan.config import load_config, read_yaml, shipped_configs
from bench.plan.request import Request, choose_models
from bench.plan.sources import choose_datasets
from bench.report.sources import PUBLISHED_SETS
from bench.store.archive import ARCHIVE
from bench.store.folder import ResultsFolder

ROOT = Path(__file__).parents[1]
PUBLISHED = ROOT / "results" / "published"
FEWER_SEEDS = dict.fromkeys(["planetoid", "grand", "gcnii", "corgcn"], 5)
FEWER_SEEDS["classic", "minesweeper"] = 3  # as in the paper
every_set = pytest.mark.parametrize("name", PUBLISHED_SETS)


@cache
def stored(name):
    return ResultsFolder(PUBLISHED / name).read()


def pairs(name):
    return {(record.experiment.dataset, record.experiment.model) for record in stored(name).records}


def regenerate(root, *options):
    command = [sys.executable, root / "docs" / "regenerate.py", *options]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_committed_tables_match_the_records():
    done = regenerate(ROOT, "--check")
    assert done.returncode == 0, f"{done.stdout}{done.stderr}Run `make tables`."


def test_an_edited_table_is_found_and_put_right(tmp_path):
    shutil.copytree(
        PUBLISHED, tmp_path / "results/published", ignore=shutil.ignore_patterns("*.png")
    )
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    shutil.copy(ROOT / "README.md", tmp_path)
    edited = ["README.md", "results/published/tuned/tables/comparison.tex"]
    for name in edited:
        text = (ROOT / name).read_text("utf-8")
        (tmp_path / name).write_text(text.replace("Yeast |", "Beer |").replace("Yeast &", "Beer &"))
    done = regenerate(tmp_path, "--check")
    assert done.returncode == 1 and all(name in done.stdout for name in edited)
    assert regenerate(tmp_path).returncode == 0
    assert all((tmp_path / name).read_bytes() == (ROOT / name).read_bytes() for name in edited)
    drawn = [{p.relative_to(r) for p in r.glob("results/*/*/figures/*")} for r in (tmp_path, ROOT)]
    assert drawn[0] == drawn[1] != set()


def test_only_small_records_tables_and_figures_are_published():
    assert sorted(path.name for path in PUBLISHED.iterdir()) == sorted(PUBLISHED_SETS)
    kept = [p for part in (ARCHIVE, "tables/*", "figures/*") for p in PUBLISHED.glob(f"*/{part}")]
    assert sum(path.stat().st_size for path in kept) < 10**7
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
        assert own == list(range(FEWER_SEEDS.get(model) or FEWER_SEEDS.get((name, dataset), usual)))
    assert seeds and not stored(name).failures


@pytest.mark.parametrize(
    "name",
    ["default", "blogcatalog-published", "citation-rivals", "classic", "more-graphs", "top-k"],
)
def test_no_untuned_model_is_published_where_it_ranks_nodes_at_chance(name):
    scores = defaultdict(list)
    for record in stored(name).records:
        if (experiment := record.experiment).model != "prior":
            scores[experiment.dataset, experiment.model].append(
                record.scores["test"]["macro_auroc"]
            )
    assert not [pair for pair, own in scores.items() if sum(own) / len(own) < 0.52]


def test_no_main_cell_is_missing():
    assert pairs("default") >= {
        (dataset, model) for dataset in GROUPS["all"] for model in MAIN_MODELS
    }
    models = [*MAIN_MODELS, "mlp", "fusion"]
    expected = {
        (dataset, model) for dataset in {*GROUPS["all"]} - {"cora-linqs"} for model in models
    }
    assert pairs("tuned") == expected - {("blogcatalog", "mlp")}
    assert {dataset for dataset, _ in pairs("fair")} == set(load_config("protocol").datasets)


@pytest.mark.parametrize("name", ["tuned", "fair", "fair-one-split"])
def test_every_tuned_model_had_its_datasets_budget(name):
    account = read_yaml(shipped_configs()[name])["tuning"]["per_dataset"]
    assert {(d, m) for d, own in account.items() for m in own["per_model"]} == pairs(name)
    for own in account.values():
        assert own["trials"] >= 24
        assert min(own["seeds"]) >= 10  # none that is reported


@pytest.mark.parametrize("name", ["fair", "fair-one-split"])
def test_a_fair_set_has_one_protocol_and_every_model(name):
    models = load_config("protocol").models
    datasets = {dataset for dataset, _ in pairs(name)}
    assert pairs(name) == {(d, m) for d in datasets for m in models} - {("blogcatalog", "mlp")}
    for record in stored(name).records:
        settings = record.experiment.flat_settings
        assert settings["decision.rule"] == "tuned"
        if record.experiment.model != "label-propagation":  # which is fitted in one step
            keys = "train.epochs", "train.select", "train.validate_every", "train.patience"
            assert [settings[key] for key in keys] == [200, "micro_f1", 5, None]


@pytest.mark.real_data
@every_set
def test_the_shipped_config_still_plans_the_published_experiments(name):
    config, records = load_config(name), stored(name).records
    models = sorted({record.experiment.model for record in records})
    chosen = choose_datasets(None, config), choose_models(models, config)
    planned = [job.experiment for job in Request(config, *chosen, {}).plan().jobs]
    identities = {e.identity for e in planned if (e.dataset, e.model) in pairs(name)}
    assert identities == {record.experiment.identity for record in records}
