import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax
from sklearn import metrics as sk
from sklearn.metrics import accuracy_score, average_precision_score, f1_score, roc_auc_score

from bench.datamodules import GraphDataModule
from bench.models.scoring import answers as metrics
from bench.models.scoring import ranking
from bench.models.scoring.answers import Answers
from bench.models.settings import DecisionSettings, TrainSettings
from bench.models.tasks import MultiLabel, SingleLabel
from tests.graphs import random_graph

SHAPES = {
    "plain": lambda x: x,
    "like probabilities": lambda x: 1 / (1 + np.exp(-x)),
    "huge": lambda x: 1e4 * x + 1e5,
    "ties and both zeros": np.round,
    "constant": np.zeros_like,
}
cases = given(st.integers(0, 10**6), st.integers(2, 40), st.sampled_from(list(SHAPES)))


def assert_ranking(result, logits, y):
    usable = [j for j in range(y.shape[1]) if 0 < y[:, j].sum() < len(y)]
    assert result.labels_left_out == y.shape[1] - len(usable)
    for name, score in {"macro_ap": average_precision_score, "macro_auroc": roc_auc_score}.items():
        expected = np.mean([score(y[:, j], logits[:, j]) for j in usable]) if usable else None
        assert result.scores.get(name) == pytest.approx(expected, abs=1e-12)
    expected = {
        "micro_ap": average_precision_score(y, logits, average="micro"),
        "micro_auroc": roc_auc_score(y, logits, average="micro"),
        "lrap": sk.label_ranking_average_precision_score(y, logits),
        "ranking_loss": sk.label_ranking_loss(y, logits),
    }
    assert {name: result.scores[name] for name in expected} == pytest.approx(expected, abs=1e-12)


def assert_decisions(result, true, predicted):
    expected = {
        f"{average}_{name}": score(true, predicted, average=average, zero_division=0)
        for average in ("micro", "macro")
        for name, score in {"precision": sk.precision_score, "recall": sk.recall_score}.items()
    }
    expected["hamming_loss"] = sk.hamming_loss(true, predicted)
    expected["subset_accuracy"] = accuracy_score(true, predicted)
    assert {name: result.scores[name] for name in expected} == pytest.approx(expected, abs=1e-12)


@cases
def test_multi_label_scores_equal_scikit_learns(seed, nodes, shape):
    random = np.random.default_rng(seed)
    y = random.random((nodes, 6)) < [0, 0.1, 0.3, 0.5, 0.8, 1]
    logits = SHAPES[shape](random.normal(size=y.shape) + y).astype(np.float32)
    result = Answers(torch.tensor(logits), torch.tensor(y), "tuned", -0.5)

    top = np.zeros_like(y)
    for node in range(nodes):
        top[node, np.argsort(-logits[node], kind="stable")[: y[node].sum()]] = True
    for rule, decisions in {"@0.5": logits > 0, "@topk": top, "@tuned": logits > -0.5}.items():
        for average in ("micro", "macro"):
            expected = f1_score(y, decisions, average=average, zero_division=0)
            assert result.scores[f"{average}_f1{rule}"] == pytest.approx(expected, abs=1e-6)
    assert result.scores["macro_f1"] == result.scores["macro_f1@tuned"]
    each = f1_score(y, logits > -0.5, average=None, zero_division=0)
    assert result.f1("none").tolist() == pytest.approx(each, abs=1e-6)
    assert_ranking(result, logits, y)
    assert_decisions(result, y, logits > -0.5)


@cases
def test_single_label_scores_equal_scikit_learns(seed, nodes, shape):
    random = np.random.default_rng(seed)
    classes = random.integers(5, size=nodes)
    y = np.eye(6, dtype=bool)[classes]
    logits = SHAPES[shape](random.normal(size=y.shape) + y).astype(np.float32)
    result = Answers(torch.tensor(logits), torch.tensor(y), "argmax")
    predicted = logits.argmax(1)
    assert result.scores["accuracy"] == pytest.approx(accuracy_score(classes, predicted))
    for average in ("micro", "macro"):
        expected = f1_score(classes, predicted, average=average, zero_division=0)
        assert result.scores[f"{average}_f1"] == pytest.approx(expected, abs=1e-6)
    assert_ranking(result, log_softmax(logits.astype(float), 1).astype(np.float32), y)
    assert_decisions(result, classes, predicted)


def test_no_single_label_score_moves_with_the_level_of_a_nodes_logits():
    random = torch.Generator().manual_seed(0)
    classes, logits = torch.arange(90) % 3, torch.randn(90, 3, generator=random)
    y = F.one_hot(classes).bool()
    scores = Answers(logits + 2 * y, y, "argmax").scores
    shifted = logits + 2 * y + 5 * torch.randn(90, 1, generator=random)
    assert Answers(shifted, y, "argmax").scores == pytest.approx(scores)
    expected = roc_auc_score(classes, shifted.softmax(1), multi_class="ovr")
    assert scores["macro_auroc"] == pytest.approx(expected)


def test_nodes_with_no_label_or_every_label_count_as_in_scikit_learn():
    y = np.array([[0, 0, 0], [1, 1, 1], [1, 0, 0], [0, 1, 1]], bool)
    logits = np.array([[1, 2, 3], [0, 0, 1], [1, 1, 2], [3, 3, 0]], np.float32)
    assert_ranking(Answers(torch.tensor(logits), torch.tensor(y), "0.5"), logits, y)
    nothing = Answers(torch.tensor(logits), torch.zeros(4, 3, dtype=torch.bool), "0.5").scores
    assert not nothing.keys() & {"micro_ap", "micro_auroc", "macro_ap", "micro_f1@tuned"}


def test_two_classes_add_the_roc_auc_of_the_probability():
    random = torch.Generator().manual_seed(0)
    logits, classes = torch.randn(50, 2, generator=random), torch.arange(50) % 2
    scores = Answers(logits, F.one_hot(classes).bool(), "argmax").scores
    assert scores["roc_auc"] == pytest.approx(roc_auc_score(classes, logits.softmax(1)[:, 1]))
    assert "roc_auc" not in Answers(logits, F.one_hot(classes * 0, 2).bool(), "argmax").scores


def test_scoring_in_pieces_changes_nothing(monkeypatch):
    random = torch.Generator().manual_seed(0)
    arguments = torch.randn(50, 7, generator=random), torch.rand(50, 7, generator=random) < 0.3
    whole = Answers(*arguments, "0.5", 0).scores
    monkeypatch.setattr(metrics, "ROWS_AT_ONCE", 8)
    monkeypatch.setattr(ranking, "CELLS_AT_ONCE", 120)
    assert Answers(*arguments, "0.5", 0).scores == whole


SINGLE = SingleLabel(TrainSettings(), DecisionSettings(), 5)


def multi_label_task(rule="tuned", **train):
    return MultiLabel(TrainSettings(**train), DecisionSettings(rule=rule), 5)


def batch_and_logits(task, seed=0):
    batch = GraphDataModule(random_graph(seed, task=task), seeds=[0, 1, 2]).batch("val")
    noise = torch.randn(batch.y.shape, generator=torch.Generator().manual_seed(seed))
    return batch, (noise + 2 * batch.y - 3).requires_grad_()


@given(st.integers(0, 1000))
def test_the_tuned_threshold_is_the_best_on_its_grid(seed):
    batch, logits = batch_and_logits("multilabel", seed)
    thresholds = multi_label_task().tune_threshold(logits.detach(), batch)
    for own, y, threshold in zip(logits, batch.y, thresholds, strict=True):
        grid = torch.cat([threshold[None], torch.arange(-160, 160) / 16])
        decisions = own > grid[:, None, None]
        f1 = (decisions & y).sum((1, 2)) / (decisions.sum((1, 2)) + y.sum())
        assert f1[0] == f1.max()


@pytest.mark.parametrize("task", [SINGLE, multi_label_task(), multi_label_task("0.5")])
def test_scores_of_every_epoch_equal_the_reported_ones(task):
    batch, logits = batch_and_logits("multilabel" if task.multilabel else "multiclass")
    logits = logits.detach()
    thresholds = task.tune_threshold(logits, batch)
    running = task.running_f1(logits, batch, thresholds)
    assert running.keys() == {"micro_f1", "macro_f1"}
    for name, values in running.items():
        reported = task.running_score(name, logits, batch, thresholds)
        assert values.tolist() == pytest.approx(reported.tolist())


@pytest.mark.parametrize("weight", [None, 1.0, 3.0, "balanced"])
def test_losses_equal_torchs_forward_and_backward(weight):
    batch, logits = batch_and_logits("multilabel" if weight else "multiclass")
    task = multi_label_task(pos_weight=weight) if weight else SINGLE
    ours, y = task.loss(logits, batch)[1], batch.y[1].float()
    if weight:
        balance = (len(y) - y.sum(0)) / y.sum(0).clamp(min=1)
        pos_weight = balance if weight == "balanced" else torch.tensor(weight)
        theirs = F.binary_cross_entropy_with_logits(logits[1], y, pos_weight=pos_weight)
    else:
        theirs = F.cross_entropy(logits[1], y.argmax(1))
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in (ours, theirs)))
