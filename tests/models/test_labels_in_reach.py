"""A model gets the training labels in every phase, and no others."""

import gc
from types import FunctionType, ModuleType
from typing import ClassVar

import numpy as np
import pytest
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from pytorch_lightning import Trainer

from bench.datamodules import GraphDataModule, NodeBatch
from bench.datamodules.graph import Graph
from bench.errors import BenchError
from bench.models import GCN, MLGCN, Output
from tests.graphs import random_graph
from tests.jobs import logits_of, plan_jobs, train

pytestmark = pytest.mark.filterwarnings("ignore:::pytorch_lightning")
GRAPH = random_graph(features="dense")
SHORT = {"train.epochs": 6}


def trainer(**options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    options = {"max_epochs": 3, "accelerator": "cpu", "enable_checkpointing": False} | options
    return Trainer(**quiet | options)


class Cheat(GCN):
    def forward(self, batch):
        logits, hidden = super().forward(batch)
        return Output(logits + 5 * (batch.y.float() - 0.5), hidden)


class SparseCheat(GCN):
    def forward(self, batch):
        return Output(super().forward(batch).logits + torch.tensor(batch.labels[0].toarray()))


@pytest.mark.parametrize("kind", [Cheat, SparseCheat])
def test_reading_the_answers_is_an_error_that_names_the_line_and_the_remedy(kind):
    message = r"test_labels_in_reach\.py, line \d+\): batch\.y and.*use batch\.y_train"
    with pytest.raises(BenchError, match=message):
        train(GRAPH, kind, SHORT)
    data = GraphDataModule(GRAPH)
    model = kind.for_data(data)
    assert model(data.batch("train")).logits.isfinite().all()
    for phase in ("val", "test", "all"):
        for call in (model, model.forward):
            with pytest.raises(BenchError, match=message):
                call(data.batch(phase))


def reachable(start):
    found, waiting = {}, [start]
    while waiting:
        item = waiting.pop()
        if id(item) not in found and not isinstance(item, type | ModuleType | FunctionType):
            found[id(item)] = item
            waiting += [*gc.get_referents(item), getattr(item, "base", None)]
    return list(found.values())


def test_nothing_that_a_model_is_handed_leads_to_other_labels():
    handed = []

    class Spy(MLGCN):
        def before_training(self, batch):
            handed.append(batch)

        def forward(self, batch):
            handed.append(batch)
            return super().forward(batch)

    def label_like(batch):
        """Every array with a column for each label, and every object that could hold one."""
        items = reachable(batch)
        assert not any(isinstance(item, Graph | GraphDataModule) for item in items)
        arrays = (a for a in items if isinstance(a, torch.Tensor | np.ndarray | sp.sparray))
        return {a.shape[-2] for a in arrays if a.ndim > 1 and a.shape[-1] == 5}

    data = GraphDataModule(GRAPH, split={"train": 30, "val": 13, "test": 14})
    model, own = Spy.for_data(data), trainer()
    own.fit(model, data), own.test(model, data, verbose=False), own.predict(model, data)
    assert {len(batch) for batch in handed} == {30, 13, 14, 60}
    assert not {13, 14, 60} & set().union(*map(label_like, handed))
    assert 14 in label_like(data.batch("test"))  # which the search would have found


def test_a_step_that_a_user_overrides_has_its_phases_labels():
    seen = {}

    class Steps(GCN):
        def validation_step(self, batch, batch_idx=0):
            seen["val"] = batch.y
            return super().validation_step(batch, batch_idx)

        def test_step(self, batch):
            seen["test"] = batch.y

    ((trial,), (plain,)) = (train(GRAPH, kind, SHORT) for kind in (Steps, "gcn"))
    data = GraphDataModule(GRAPH)
    assert all(torch.equal(seen[phase], data.batch(phase).y) for phase in ("val", "test"))
    assert trial.record.scores == plain.record.scores


@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_a_users_trainer_and_the_runner_agree(task):
    graph = random_graph(task=task)
    (trial,) = train(graph, "ml-gcn", SHORT | {"train.select": "last", "decision.rule": "tuned"})
    data, own = GraphDataModule(graph), trainer(max_epochs=6)
    model = MLGCN.for_data(data, decision={"rule": "tuned"})
    own.fit(model, data)
    for phase, run in {"val": own.validate, "test": own.test}.items():
        (found,), recorded = run(model, data, verbose=False), trial.record.scores[phase]
        assert {name: found[f"{phase}/{name}"] for name in recorded} == pytest.approx(recorded)


@pytest.mark.parametrize("form", [lambda loss: loss, lambda loss: {"loss": loss}])
def test_a_training_step_may_return_a_plain_loss(form):
    class Plain(GCN):
        def training_step(self, batch, batch_idx=0):
            return form(F.binary_cross_entropy_with_logits(self(batch).logits, batch.y.float()))

    ((trial,), (usual,)) = (train(GRAPH, kind, SHORT) for kind in (Plain, "gcn"))
    np.testing.assert_allclose(logits_of(trial), logits_of(usual), atol=1e-4)
    curves = (own.details.curves["train/loss"].values for own in (trial, usual))
    np.testing.assert_allclose(*curves, atol=1e-4)
    (focal,) = train(GRAPH, Plain, SHORT | {"train.loss": "focal"})
    assert any("which train.loss needs" in warning for warning in focal.record.warnings)


class Prepared(GCN):
    calls = 0

    def before_training(self, batch):
        self.calls += 1
        self.register_buffer("known", batch.y_train * 1)
        self.convs[0].register_buffer("inner", batch.train_mask)
        self.convs[-1].bias.data.fill_(-1)

    def forward(self, batch):
        return Output(super().forward(batch).logits + self.known.mean(1, keepdim=True))


def test_the_hook_runs_once_a_fit_and_its_buffers_are_stored(tmp_path):
    data, own = GraphDataModule(GRAPH), trainer()
    model = Prepared.for_data(data)
    own.fit(model, data)
    own.save_checkpoint(tmp_path / "model.ckpt")
    loaded, resumed = (
        Prepared.load_from_checkpoint(tmp_path / "model.ckpt"),
        Prepared.for_data(data),
    )
    assert torch.equal(*(trainer().predict(each, data)[0] for each in (model, loaded)))
    trainer(max_epochs=4).fit(resumed, data, ckpt_path=tmp_path / "model.ckpt")
    assert (model.calls, loaded.calls, resumed.calls) == (1, 0, 0)
    trainer().fit(model, data)
    assert model.calls == 2


def test_the_hook_may_not_make_parameters():
    class Late(GCN):
        def before_training(self, batch):
            self.late = torch.nn.Linear(1, 1)

    with pytest.raises(BenchError, match="Make them in build"):
        train(GRAPH, Late, SHORT)


class Recorder(torch.nn.Linear):
    calls: ClassVar[list] = []

    def forward(self, x, edge_index, train_mask, y_train):
        logits = super().forward(x)
        if len(x) == 60:
            self.calls.append((self.training, y_train.clone(), train_mask.clone(), logits))
            if logits.requires_grad:
                logits.retain_grad()
        y_train.zero_()  # which must spoil no later step
        return logits


@pytest.mark.parametrize("share", [0, 0.25])
def test_a_module_gets_the_training_labels_that_are_not_masked(share):
    Recorder.calls.clear()
    train(GRAPH, lambda a, b: Recorder(a, b), SHORT | {"train.label_masking": share}, [2])
    data, shown = GraphDataModule(GRAPH, seeds=[2]).data, set()
    calls = Recorder.calls[-14:]  # after those that tried it
    assert [call[0] for call in calls] == [True, False] * 6 + [False, False]
    for training, y_train, mask, logits in calls:
        assert (y_train.dtype, mask.dtype) == (torch.float32, torch.bool)
        assert torch.equal(y_train, data.y * mask[:, None])
        if training and share:
            hidden = data.train_mask & ~mask
            assert not (mask & ~data.train_mask).any()
            assert hidden.sum() == round(share * int(data.train_mask.sum()))
            assert torch.equal(logits.grad.any(1), hidden)
            shown.add(mask.numpy().tobytes())
        else:
            assert torch.equal(mask, data.train_mask)
    assert len(shown) == (6 if share else 0)


def test_masked_labels_are_hidden_from_a_subclass_too():
    with pytest.raises(BenchError, match=r"use batch\.y_train"):
        data = GraphDataModule(GRAPH)
        model = Cheat.for_data(data, train={"label_masking": 0.5})
        trainer(limit_val_batches=0).fit(model, data)


def with_terms(terms):
    class Net(torch.nn.Linear):
        def forward(self, x, edge_index):
            return super().forward(x), x

        def extra_losses(self, logits, y_train, train_mask):
            return terms(logits, y_train, train_mask)

    return lambda a, b: Net(a, b)


def test_a_modules_own_losses_train_it_as_in_a_plain_loop():
    def terms(logits, y_train, train_mask):
        gap = logits[~train_mask].sigmoid().mean(0) - y_train[train_mask].mean(0)
        return {"gap": gap.abs().sum(), "size": logits.square().mean()}

    (trial,) = train(GRAPH, with_terms(terms), SHORT | {"train.select": "last"}, [3])
    data = GraphDataModule(GRAPH, seeds=[3]).data
    torch.manual_seed(3)
    module, mask = torch.nn.Linear(23, 5), data.train_mask
    optimizer = torch.optim.Adam(module.parameters(), 0.01, weight_decay=5e-4)
    for _ in range(6):
        optimizer.zero_grad()
        logits = module(data.x)
        found = terms(logits, data.y * mask[:, None], mask)
        (
            F.binary_cross_entropy_with_logits(logits[mask], data.y[mask]) + sum(found.values())
        ).backward()
        optimizer.step()
    np.testing.assert_allclose(logits_of(trial), module(data.x)[data.test_mask].detach(), atol=1e-4)
    for name, value in found.items():
        assert trial.details.curves[f"train/loss_{name}"].values[-1] == pytest.approx(
            value.item(), abs=1e-4
        )


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        (lambda logits, *_: logits.mean(), r"must return \{name: scalar\}"),
        (lambda logits, *_: {"each": logits}, r"must return \{name: scalar\}"),
        (lambda logits, *_: {"fit": logits.mean()}, "Rename"),
        (lambda logits: {}, r"extra_losses\(logits, y_train, train_mask\)"),
    ],
)
def test_wrong_extra_losses_are_explained_before_training(terms, message):
    with pytest.raises(BenchError, match=message):
        plan_jobs(GRAPH, with_terms(terms))


def test_a_graph_that_cannot_be_split_can_be_predicted():
    data = GraphDataModule(GRAPH, split={"train": 1000})
    assert isinstance(data.batch("all"), NodeBatch)
    assert GCN.for_data(data).predict_step(data.batch("all")).shape == (1, 60, 5)
    with pytest.raises(BenchError, match="no split"):
        Prepared.for_data(data).predict_step(data.batch("all"))


def test_final_scoring_fires_no_hook_and_outlives_a_step_that_needs_a_logger():
    class Hooked(GCN):
        validations = 0

        def _prepare(self):
            """A name that users may well have."""

        def on_validation_epoch_end(self):
            self.validations += 1
            assert self.validations <= 6

        def on_test_start(self):
            raise AssertionError

        def test_step(self, batch, batch_idx=0):
            self.logger.experiment.add_text("a", "b")

    ((trial,), (plain,)) = (train(GRAPH, kind, SHORT) for kind in (Hooked, "gcn"))
    assert trial.record.scores == plain.record.scores
    said = " ".join(trial.record.warnings)
    assert "as its own failed: AttributeError" in said and "has on_test_start" in said
