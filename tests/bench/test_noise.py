"""The `noise` settings and `grids`, from a config to records and predictions."""

import json
from dataclasses import replace

import numpy as np
import pytest

from bench.datamodules.splits import make_split
from bench.errors import BenchError
from bench.plan.config import load_config
from bench.plan.estimates import estimate
from bench.plan.packs import Capacity, make_packs
from bench.plan.sources import Graphs
from bench.training.fit import build
from bench.verify import stored_job
from tests.bench.prediction.tables import loaded, made_up, read, trained, write
from tests.graphs import TINY, random_graph
from tests.jobs import logits_of, plan_jobs, train

LABELS = {"noise.wrong_labels": 0.3, "noise.hidden_labels": 0.3}
EDGES = {"noise.dropped_edges": 0.3, "noise.added_edges": 0.3}
SHORT = {"train.epochs": 3}


def test_noise_makes_another_experiment_on_the_same_data():
    (clean,) = plan_jobs("synthetic", "gcn", TINY)
    zero, noisy = plan_jobs("synthetic", "gcn", TINY | {"noise.added_edges": [0, 0.0, 1, 1.0]})
    assert zero.experiment == clean.experiment
    assert noisy.experiment.key != clean.experiment.key
    assert noisy.experiment.fingerprint == clean.experiment.fingerprint
    assert stored_job(noisy.experiment, Graphs()).noise.added_edges == 1
    assert estimate(noisy).memory(1) > estimate(clean).memory(1)


@pytest.mark.parametrize("task", ["multilabel", "multiclass"])
def test_label_noise_gives_the_same_bits_in_a_pack(task):
    graph = random_graph(task=task)
    (alone,) = train(graph, "ml-gcn", SHORT | LABELS, [2])
    packed = train(graph, "ml-gcn", SHORT | LABELS, [1, 2])
    assert np.array_equal(logits_of(alone), logits_of(packed[1]))
    assert alone.record.split_digest == make_split(graph, graph.default_split, 2).digest


def test_seeds_with_their_own_graphs_train_alone():
    for noise, sizes in (LABELS, [3]), (EDGES, [1, 1, 1]):
        (job,) = plan_jobs("synthetic", "gcn", TINY | noise)
        packs = make_packs([(job, range(3))], Capacity("cpu", 1, 2**40), pack_size=3)
        assert [len(pack.seeds) for pack in packs] == sizes


@pytest.mark.parametrize("model", ["ml-gcn", "label-propagation", "deepwalk", "fusion"])
def test_noise_is_all_that_a_model_sees(model, tmp_path, monkeypatch):
    """It scores as on a dataset that came with these faults, whatever was cached before."""
    monkeypatch.setattr("bench.models.baselines.embedding_cache.cache_dir", lambda _: tmp_path)
    graph, settings = random_graph(), {"train.epochs": 1}
    settings |= {"model.walks": 2, "model.walk_length": 8} if model == "deepwalk" else {}
    (job,) = plan_jobs(graph, model, settings | LABELS | EDGES)
    data = build(job, [0])[1]
    faulty = replace(data.shown_graph, labels=type(graph.labels)(data.data.y.numpy()))
    (clean,) = train(graph, model, settings)
    (noisy,) = train(graph, model, settings | LABELS | EDGES)
    assert np.array_equal(logits_of(noisy), logits_of(train(faulty, model, settings)[0]))
    assert not np.array_equal(logits_of(noisy), logits_of(clean))


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"noise.dropped_edges": 0.001}, "edges is none, so it does nothing"),
        ({"noise.hidden_labels": 0.001}, "training labels is none, so it does nothing"),
        ({"noise.wrong_labels": 1}, "moves only"),
        ({"noise.added_edges": 0.5}, "mlp reads no edges"),
    ],
)
def test_noise_that_cannot_do_what_it_says_is_reported(settings, warning, caplog):
    plan_jobs(random_graph(), "mlp", settings)
    assert warning in caplog.text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"noise.wrong_labels": 20}, "less than or equal to 1"),
        ({"noise.added_edges": -0.1}, "greater than or equal to 0"),
        ({"noise.wrong_label": 0.1}, "noise.wrong_labels"),
        ({"noise.hidden_labels": 1}, "leaves none of the 34 training nodes"),
    ],
)
def test_bad_noise_is_refused_before_training(settings, message):
    with pytest.raises(BenchError, match=message):
        plan_jobs(random_graph(task="multiclass"), "gcn", settings)


def test_the_shipped_config_sweeps_each_noise_from_one_clean_point():
    jobs = plan_jobs("synthetic", "gcn", TINY, load_config("robustness"))
    kinds = [list(job.noise.changed()) for job in jobs]
    assert kinds == [[], *([kind] for kind in jobs[0].noise.model_dump() for _ in range(3))]


def test_grids_run_in_turn_and_yield_to_later_layers(tmp_path):
    def points(text, settings=None):
        (path := tmp_path / "child.yaml").write_text(text)
        config = load_config(path)
        assert config.files[-1] == path
        jobs = plan_jobs("synthetic", "gcn", TINY | (settings or {}), config)
        return [
            tuple(j.experiment.settings["model"][n] for n in ("layers", "hidden")) for j in jobs
        ]

    grids = "model: {hidden: 8}\ngrids: [{model.layers: [1, 2]}, {model: {hidden: [4, 8]}}]"
    (tmp_path / "base.yaml").write_text(grids)
    assert points(grids) == points("extends: base.yaml") == [(1, 8), (2, 8), (2, 4)]
    assert points(grids, {"model.hidden": 5}) == [(1, 5), (2, 5)]
    assert points("extends: base.yaml\ngrids: [{model.layers: 3}]") == [(3, 8)]
    assert points("extends: base.yaml\ngrids: []") == [(2, 8)]
    for text, message in {
        "grids: {model.layers: 1}": "`grids` is a list",
        "grids: [model.layers]": "grid 1 must hold",
        "grids: [{}, {model.layer: 1}]": "grid 2: Unknown setting",
    }.items():
        with pytest.raises(BenchError, match=message):
            points(text)


def test_a_model_saved_under_noise_keeps_the_labels_it_was_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("g", made_up())
    outputs = "--save-model kept --output out.csv"
    said = trained(f"noise.wrong_labels=0.4 --models fusion --seeds 2 {outputs}")
    assert "each seed has other noise" in said
    then = read()
    loaded("g")
    np.testing.assert_allclose(read().filter(like="p_"), then.filter(like="p_"), atol=1e-5)
    true = then.true[then.split == "train"].str.lstrip("'").str.split(";")
    nodes, labels = (arrays := np.load("kept"))["nodes/labels"]
    names = json.loads(arrays["model.json"])["label_names"]
    wrong = sum(names[label] not in true[node] for node, label in zip(nodes, labels, strict=True))
    assert wrong == round(0.4 * true.map(len).sum()) > 0
