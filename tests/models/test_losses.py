"""`train.loss`, class weights and label masking."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from sklearn.utils.class_weight import compute_class_weight

from bench.datamodules import GraphDataModule
from bench.errors import BenchError
from bench.models import GCN
from bench.plan.config import load_config
from bench.plan.packs import GB, Capacity, make_packs
from bench.plan.sources import Graphs
from bench.verify import stored_job
from tests.graphs import TINY, random_graph
from tests.jobs import logits_of, plan_jobs, train

SINGLE, MULTI = random_graph(task="multiclass"), random_graph()
SHORT = {"train.epochs": 6}
OWN = "import torch\ndef loss(logits, y):\n    return {}\n"
BCE = "torch.nn.functional.binary_cross_entropy_with_logits(logits, y)"


def from_the_equations(name, logits, y, weights, multilabel):
    logits = logits.double()
    if not multilabel:
        each = F.cross_entropy(logits, y.argmax(1), weights, reduction="none")
        right = logits.softmax(1)[y == 1]
        return (each * (1 - right) ** (2 * (name == "focal"))).sum() / weights[y.argmax(1)].sum()
    p, total = logits.sigmoid(), 0
    for (node, label), truth in np.ndenumerate(y):
        own = p[node, label]
        right, weight = (own, weights[label]) if truth else (1 - own, 1)
        if name == "asymmetric" and not truth:
            shifted = (own - 0.05).clamp(min=0)
            total -= shifted**4 * (1 - shifted).log()
        else:
            total -= weight * right.log() * (1 - right) ** (2 * (name == "focal"))
    return total / y.numel()


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize(
    ("name", "graph"),
    [(n, g) for n in ("cross_entropy", "focal") for g in (SINGLE, MULTI)] + [("asymmetric", MULTI)],
)
def test_a_named_loss_equals_its_equation(name, graph, balanced, masked):
    data, multilabel = GraphDataModule(graph, seeds=[0, 1]), graph is MULTI
    weighting = {"pos_weight" if multilabel else "class_weight": "balanced"} if balanced else {}
    task, batch = GCN.for_data(data, train={"loss": name} | weighting).task, data.batch("train")
    y, rows = batch.y[1].double(), np.arange(3, 20, 2) if masked else np.arange(len(batch))
    weights = torch.ones(5).double()
    if balanced and multilabel:
        weights = (len(y) - y.sum(0)) / y.sum(0)
    elif balanced:
        found = compute_class_weight("balanced", classes=np.arange(5), y=y.argmax(1).numpy())
        weights = torch.tensor(found)
    logits = (
        3 * torch.randn(batch.y.shape, generator=torch.Generator().manual_seed(0))
    ).requires_grad_()
    ours = task.loss(logits, batch.masking(np.stack([rows - 1, rows])) if masked else batch)[1]
    theirs = from_the_equations(name, logits[1, rows], y[rows], weights, multilabel).float()
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in (ours, theirs)))


@pytest.mark.parametrize("name", ["focal", "asymmetric"])
def test_huge_logits_give_finite_losses_and_gradients(name):
    data = GraphDataModule(MULTI)
    logits = (1e4 * torch.randn(data.batch("train").y.shape)).requires_grad_()
    loss = GCN.for_data(data, train={"loss": name}).task.loss(logits, data.batch("train"))
    assert loss.isfinite() and torch.autograd.grad(loss, logits)[0].isfinite().all()


@pytest.mark.parametrize(
    ("graph", "setting"),
    [
        (SINGLE, {"train.loss": "focal", "train.class_weight": "balanced"}),
        (MULTI, {"train.loss": "asymmetric"}),
        (MULTI, {"train.loss": "focal", "train.label_masking": 0.4}),
    ],
)
def test_a_seed_is_the_same_in_a_pack(graph, setting):
    alone = logits_of(train(graph, "ml-gcn", SHORT | setting, [1])[0])
    np.testing.assert_array_equal(
        logits_of(train(graph, "ml-gcn", SHORT | setting, [0, 1])[1]), alone
    )
    assert not np.allclose(logits_of(train(graph, "ml-gcn", SHORT, [1])[0]), alone)


def own_loss(folder, value=BCE):
    folder.mkdir(exist_ok=True)
    (folder / "mine.py").write_text(OWN.format(value))
    return {"train.loss": f"{folder}/mine.py:loss"}


def test_a_users_loss_trains_as_the_same_named_one(tmp_path):
    usual = logits_of(train(MULTI, "gcn", SHORT)[0])
    for setting in own_loss(tmp_path), {"train.loss": "torch.nn:BCEWithLogitsLoss"}:
        np.testing.assert_allclose(
            logits_of(train(MULTI, "gcn", SHORT | setting)[0]), usual, atol=1e-4
        )
    one_hot = own_loss(tmp_path, "torch.nn.functional.cross_entropy(logits, y)")
    found = (logits_of(train(SINGLE, "gcn", SHORT | own)[0]) for own in ({}, one_hot))
    np.testing.assert_allclose(*found, atol=1e-4)


def test_a_users_loss_is_in_the_key_by_its_source_and_not_its_place(tmp_path):
    def job(folder, value=BCE):
        return plan_jobs("synthetic", "gcn", TINY | own_loss(tmp_path / folder, value))[0]

    first = job("a")
    assert [pack.seeds for pack in make_packs([(first, [0, 1])], Capacity("cpu", 1, GB))] == [
        (0,),
        (1,),
    ]
    assert stored_job(first.experiment, Graphs()).experiment == first.experiment
    assert job("b").experiment.key == first.experiment.key != job("a", f"2 * {BCE}").experiment.key
    with pytest.raises(BenchError, match=r"mine\.py:loss has changed since"):
        stored_job(first.experiment, Graphs())


def test_a_loss_beside_a_config_is_found(tmp_path):
    setting = own_loss(tmp_path)
    (tmp_path / "mine.yaml").write_text("train: {loss: [focal, 'mine.py:loss']}")
    jobs = plan_jobs(MULTI, "gcn", config=load_config(tmp_path / "mine.yaml"))
    assert [job.own_loss for job in jobs] == [None, setting["train.loss"]]


@pytest.mark.parametrize(
    ("value", "settings", "message"),
    [
        ("logits - y", {}, "must return one number"),
        (f"{BCE}.detach()", {}, "must return one number"),
        ("logits @ y", {}, r"loss\(logits, y\).*mine\.py, line 3"),
        (BCE, {"train.class_weight": "balanced"}, "cannot reach into your own loss"),
        (BCE, {"train.loss": "asymmetric"}, "gcn on random.*multi-label data.*train.loss=focal"),
        (BCE, {"train.loss": "focul"}, "cross_entropy, focal, asymmetric, or your own"),
        (BCE, {"train.loss": "nowhere.py:loss"}, "no file"),
    ],
)
def test_a_wrong_loss_is_explained_before_training(tmp_path, value, settings, message):
    with pytest.raises(BenchError, match=message):
        plan_jobs(SINGLE, "gcn", own_loss(tmp_path, value) | settings)


@pytest.mark.parametrize(
    ("graph", "model", "setting", "message"),
    [
        (SINGLE, "gcn", "train.pos_weight=balanced", "train.class_weight=balanced weights"),
        (MULTI, "gcn", "train.class_weight=balanced", "train.pos_weight=balanced weights"),
        (MULTI, "prior", "train.loss=focal", "train.loss does nothing"),
        (MULTI, "label-propagation", "train.label_masking=0.5", "label_masking does nothing"),
    ],
)
def test_a_setting_without_effect_is_reported_and_makes_no_new_key(
    graph, model, setting, message, caplog
):
    (plain,), (changed,) = (plan_jobs(graph, model, own) for own in (None, [setting]))
    assert plain.experiment == changed.experiment
    assert caplog.text.count(message) == 1


def test_balanced_classes_make_the_prior_nearly_flat():
    (trial,) = train(SINGLE, "prior", {"train.epochs": 1, "train.class_weight": "balanced"})
    (plain,) = train(SINGLE, "prior", {"train.epochs": 1})
    assert np.ptp(logits_of(trial)) < np.ptp(logits_of(plain)) / 5


def test_a_loss_with_parameters_is_refused(tmp_path):
    code = "import torch\nclass Loss(torch.nn.PReLU):\n    def forward(self, logits, y):\n"
    (tmp_path / "mine.py").write_text(f"{code}        return super().forward(logits - y).mean()")
    with pytest.raises(BenchError, match="which nothing would train"):
        plan_jobs(MULTI, "gcn", {"train.loss": f"{tmp_path}/mine.py:Loss"})
