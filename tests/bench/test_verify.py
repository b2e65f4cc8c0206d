import json
import shutil

import pytest
from threadpoolctl import threadpool_info

from bench.errors import BenchError
from bench.verify import choose_records
from tests.bench.execute.harness import TINY_RUN, ThreadWorker, command, files, quick_command
from tests.bench.report import factory

DATASETS, MODELS = ["cora", "movie", "yeast"], ["gcn", "ml-gcn", "mlp", "sage"]
STORED = factory.sweep(DATASETS, MODELS, seeds=3)


def chosen(records=STORED, **choice):
    found = choose_records(records, **choice)
    return [(record.experiment.dataset, record.experiment.model, record.seed) for record in found]


def test_the_default_sample_is_small_and_has_every_dataset_and_model():
    datasets, models, seeds = zip(*chosen(), strict=True)
    assert (set(datasets), sorted(models), set(seeds)) == (set(DATASETS), MODELS, {0})


def test_a_choice_takes_every_experiment_that_matches():
    assert chosen(datasets=["Cora,yeast"], models=["GCN"]) == [(d, "gcn", 0) for d in DATASETS[::2]]
    assert len(chosen(datasets=["all"])) == 12
    assert len(chosen(seeds=2)) == 24
    assert len(chosen(models=["mlp"], everything=True)) == 9
    assert {seed for *_, seed in chosen([r for r in STORED if r.seed])} == {1}


def test_a_group_takes_its_stored_members_unless_a_stored_graph_has_its_name():
    assert {dataset for dataset, *_ in chosen(datasets=["multilabel"])} == {"movie", "yeast"}
    own = factory.records("citation", "gcn", [0.5])
    assert chosen([*STORED, *own], datasets=["citation"]) == [("citation", "gcn", 0)]


@pytest.mark.parametrize(
    ("choice", "message"),
    [({"datasets": ["yeest"]}, "Did you mean 'yeast'"), ({"seeds": 1}, "No stored record matches")],
)
def test_a_choice_of_nothing_is_refused(choice, message):
    with pytest.raises(BenchError, match=message):
        chosen([record for record in STORED if record.seed], **choice)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    changes = ["--set", "model.hidden=7", "split.train=0.3", "train.lr=0.05"]
    run = [*TINY_RUN, *changes, "--models", "gcn", "ml-gcn", "--seeds", 3, "--results", folder]
    assert quick_command(*run).returncode == 0
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "out")


def edit(folder, change):
    (path,) = folder.glob("records/*/gcn-*/seed-0.json")
    change(fields := json.loads(path.read_text()))
    path.write_text(json.dumps(fields))


def test_scores_come_back_on_a_real_worker_and_nothing_is_stored(folder):
    before = files(folder)
    done = command("verify", "--results", folder, "--seeds", 2, "--tolerance", 0, "--workers", 1)
    assert done.returncode == 0
    assert [line.split()[0] for line in done.stdout.splitlines()] == [*["same"] * 4, "The"]
    assert "4 of 4 trials came back" in done.stdout
    assert files(folder) == before


def test_a_changed_score_is_found_unless_it_is_tolerated(folder):
    def improve(fields):
        fields["scores"]["test"]["macro_f1"] += 0.001

    edit(folder, improve)
    done = quick_command("verify", "--results", folder)
    assert done.returncode == 1
    assert done.stdout.startswith("differs  gcn on synthetic, seed 0")
    assert "test macro_f1 is" in done.stdout
    assert "1 of 2 trials came back" in done.stdout
    assert quick_command("verify", "--results", folder, "--tolerance", 0.002).returncode == 0


def test_other_blas_kernels_are_named_as_a_cause(folder):
    kernels = {pool.get("architecture") for pool in threadpool_info()} - {None}
    if len(kernels) != 1:
        pytest.skip("this BLAS does not name its kernels")

    def from_elsewhere(fields):
        fields["scores"]["test"]["macro_f1"] += 0.001
        fields["libraries"]["blas"] = "Abacus"

    edit(folder, from_elsewhere)
    done = quick_command("verify", "--results", folder)
    assert f"blas Abacus against {kernels.pop()})" in done.stdout
    assert "OPENBLAS_CORETYPE" in done.stderr


@pytest.mark.parametrize(
    ("change", "status", "reason"),
    [
        (lambda e: e["settings"]["model"].update(hidden=8), "differs", "against"),
        (lambda e: e["settings"]["split"].update(train=0.4), "differs", "the splits differ"),
        (lambda e: e["settings"]["train"].update(lr=1e30), "failed", "not finite"),
        (lambda e: e.update(fingerprint="0"), "not run", "the data of synthetic has changed"),
        (lambda e: e.update(revision="0"), "not run", "the code of gcn has changed"),
        (lambda e: e.update(model_source="gone.py:make"), "not run", "There is no file"),
        (lambda e: e.update(dataset_source=""), "not run", "passed from Python"),
    ],
)
def test_what_does_not_come_back_is_explained_and_spares_the_rest(folder, change, status, reason):
    edit(folder, lambda fields: change(fields["experiment"]))
    done = quick_command("verify", "--results", folder)
    first, second, _ = done.stdout.splitlines()
    assert done.returncode == 1
    assert first.startswith(status)
    assert reason in first
    assert second.startswith("same")


@pytest.mark.parametrize("tolerance", ["1", "nan"])
def test_a_tolerance_that_passes_everything_is_refused(folder, tolerance):
    assert command("verify", "--results", folder, "--tolerance", tolerance).returncode == 2


def test_a_trial_from_a_gpu_trains_again_in_the_pack_that_it_had(folder, monkeypatch):
    edit(folder, lambda fields: fields.update(device="cuda", pack_size=3, seconds=1.5))
    (second,) = folder.glob("records/*/gcn-*/seed-1.json")
    changes = {"device": "cuda", "pack_size": 3, "seconds": 1.5}
    second.write_text(json.dumps(json.loads(second.read_text()) | changes))
    packs, train = [], ThreadWorker.train
    monkeypatch.setattr(
        ThreadWorker,
        "train",
        lambda self, pack, report: packs.append(pack.seeds) or train(self, pack, report),
    )
    done = quick_command("verify", "--results", folder, "--models", "gcn")
    assert packs == [(0, 1, 3)]  # the last stands in for a seed that left no record
    assert "1 of 1 trials came back" in done.stdout
