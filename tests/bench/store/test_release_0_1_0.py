"""A folder from the first release. If a test here fails, change the code and not the folder."""

import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest

from bench.plan.config import load_config
from bench.plan.experiments import Job
from bench.plan.request import Request, choose_models
from bench.plan.sources import choose_datasets
from bench.store.folder import ResultsFolder
from tests.bench.execute.harness import ROOT, command, files

FIXTURE = ResultsFolder(ROOT / "tests/fixtures/results-v1")


@pytest.fixture(scope="module")
def stored():
    return FIXTURE.read()


@pytest.fixture(scope="module")
def jobs(stored):
    """The fixture's experiments as this release plans them, at the revisions of that time."""
    config = load_config(FIXTURE.path.with_suffix(".yaml"))
    revisions = {record.experiment.model: record.experiment.revision for record in stored.records}
    specs = [replace(s, revision=revisions[s.name]) for s in choose_models([*revisions], config)]
    plan = Request(config, choose_datasets(None, config), specs, {}).plan()
    return {job.experiment.model: job for job in plan.jobs}


def test_every_document_opens(stored):
    trials = sorted((record.experiment.model, record.seed) for record in stored.records)
    assert trials == [("gcn", 0), ("gcn", 1), ("ml-gcn", 0), ("ml-gcn", 1)]
    assert [(f.experiment.model, f.seed) for f in stored.failures] == [
        ("partly-ml-gcn", 0),
        ("partly-ml-gcn", 1),
    ]
    assert [(o.dataset, o.model) for o in stored.omissions] == [("synthetic", "mlp")]
    for document in (*stored.records, *stored.failures, *stored.omissions):
        assert not document.model_extra  # no field has been renamed or dropped
    for record in stored.records:
        assert FIXTURE.details(record).curves["train/loss"].epochs == list(range(1, 11))


def test_the_same_config_still_gives_the_same_experiments(stored, jobs):
    assert {job.experiment.identity for job in jobs.values()} == {
        record.experiment.identity for record in stored.records
    }


def test_the_weights_still_give_the_stored_logits(stored, jobs):
    import torch

    from bench.training.fit import build

    assert len(stored.records) == 4
    for record in stored.records:
        place, planned = (record.experiment, record.seed), jobs[record.experiment.model]
        model, data = build(Job(record.experiment, planned.spec, planned.graph), [record.seed])
        model.load_state_dict(torch.load(FIXTURE.weights_path(*place), weights_only=True))
        with torch.no_grad(), np.load(FIXTURE.test_scores_path(*place)) as saved:
            assert data.splits[0].digest == record.split_digest
            assert saved["nodes"].tolist() == data.splits[0].test.tolist()
            logits = model.eval()(data.batch("test")).logits[0]
            np.testing.assert_allclose(logits, saved["logits"], atol=1e-4)


def test_merge_table_and_report_take_it(tmp_path):
    def values(folder):
        with (folder / "tables/scores.csv").open() as file:
            names = "dataset", "model", "seed", "split", "metric", "value"
            return {tuple(row[name] for name in names) for row in csv.DictReader(file)}

    copy = shutil.copytree(FIXTURE.path, tmp_path / "copy")
    assert command("merge", copy, "--results", tmp_path / "merged").returncode == 0
    assert files(tmp_path / "merged").keys() >= files(copy).keys()
    assert values(tmp_path / "merged") == values(FIXTURE.path) != set()
    table = command("table", "--results", copy)
    assert table.returncode == 0
    assert "not finite" in " ".join(table.stdout.split())
    assert command("report", "--results", copy, "--metrics", "micro_f1").returncode == 0
    assert "ML-GCN" in (copy / "report/report.html").read_text()
