from dataclasses import replace

import pytest

from bench.errors import BenchError
from bench.models.catalog import MODELS
from bench.models.settings import GCNSettings
from bench.plan.config import load_config
from bench.plan.packs import GB, Capacity, make_packs, refuse_if_none_fits
from bench.store.folder import ResultsFolder
from tests.bench.execute.harness import TINY_RUN, quick_command
from tests.graphs import random_graph
from tests.jobs import plan_jobs
from tests.speed.memory import many_labels

GRAPH = random_graph()


def key(settings=None, graph=GRAPH, model="gcn"):
    return plan_jobs(graph, model, settings)[0].experiment.key


def test_whatever_decides_a_score_changes_the_key(monkeypatch):
    settings = ["model.hidden=3", "train.lr=1", "split.val=5", "data.features=row"]
    settings += ["decision.rule=tuned", "train.validate_every=2"]
    keys = [key(), key(model="ml-gcn"), key(graph=random_graph(1)), *(key([s]) for s in settings)]
    monkeypatch.setitem(MODELS, "gcn", replace(MODELS["gcn"], revision="next"))
    assert len({*keys, key()}) == len(keys) + 1


def test_nothing_else_changes_the_key():
    assert key() == key(["model.hidden=64", "train.pos_weight=1", "synthetic.nodes=99"])
    assert key() == key(["data.task=multilabel", "train.shortcuts=false"])
    single = random_graph(task="multiclass")
    assert key(graph=single) == key(["decision.rule=tuned", "train.pos_weight=3"], single)


def test_a_key_follows_the_values_and_not_their_defaults(monkeypatch):
    class Later(GCNSettings):
        hidden: int = 32

    wide, narrow = key(), key(["model.hidden=32"])
    monkeypatch.setitem(MODELS, "gcn", replace(MODELS["gcn"], settings=Later))
    assert (key(["model.hidden=64"]), key()) == (wide, narrow)


def test_many_labels_a_node_fit_by_default():
    graph, machine = many_labels(45_000, 37), Capacity("cpu", 1, 8 * GB)
    jobs = plan_jobs(graph, "partly-ml-gcn,ml-gcn", config=load_config("default"))
    modes = [job.experiment.settings["model"]["negative_mode"] for job in jobs]
    assert modes == ["sampled", "closed_form"]
    assert not any(pack.refusal for pack in make_packs([(job, [0]) for job in jobs], machine))
    (sampled,) = plan_jobs(graph, "ml-gcn", ["model.negative_mode=sampled"])
    assert make_packs([(sampled, [0])], machine)[0].refusal


def test_few_labels_a_node_are_sampled():
    assert key(model="ml-gcn") == key(["model.negative_mode=sampled"], model="ml-gcn")


def sizes(capacity, settings=None, **options):
    (job,) = plan_jobs("synthetic", "ml-gcn", settings)
    packs = make_packs([(job, range(10))], capacity, **options)
    assert sorted(seed for pack in packs for seed in pack.seeds) == list(range(10))
    assert all(pack.memory <= capacity.memory for pack in packs)
    return [len(pack.seeds) for pack in packs]


def test_pack_size_follows_workers_cache_and_memory():
    wide = {"model.hidden": 2048}
    assert sizes(Capacity("cpu", 1, 16 * GB)) == [10]
    assert sizes(Capacity("cpu", 3, 16 * GB)) == [4, 3, 3]
    assert sizes(Capacity("cpu", 1, 16 * GB), pack_size=5) == [5, 5]
    assert sizes(Capacity("cpu", 1, 16 * GB), wide) == [1] * 10
    assert sizes(Capacity("cuda", 1, 16 * GB), wide) == [10]
    assert 1 < len(sizes(Capacity("cuda", 1, 1 * GB), wide)) < 10


def test_a_job_that_cannot_fit_is_refused_with_its_estimate_and_what_to_lower():
    (job,) = plan_jobs("synthetic", "ml-gcn", {"model.hidden": 10**6})
    packs = make_packs([(job, range(10))], Capacity("cpu", 1, 8 * GB))
    with pytest.raises(BenchError, match=r"needs about \d+\.\d GB.*8\.0 GB.*model\.hidden"):
        refuse_if_none_fits(packs)


def test_a_job_that_cannot_fit_fails_and_the_others_finish(tmp_path):
    run = *TINY_RUN, "model.hidden=8,1000000", "--models", "gcn", "--seeds", 2, "--memory", 1
    done = quick_command(*run, "--results", tmp_path)
    assert done.returncode == 1 and done.stderr.count("GB for one seed") == 1
    stored = ResultsFolder(tmp_path).read()
    widths = [
        [d.experiment.settings["model"]["hidden"] for d in own]
        for own in (stored.records, stored.failures)
    ]
    assert widths == [[8, 8], [10**6] * 2]
