"""`check` finds each fault that is planted for it, and no other."""

from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch_geometric.nn import SimpleConv

from bench.check import check_model
from bench.models import GCN, Output, Term
from tests.bench.execute.harness import command

EXAMPLES = Path(__file__).parents[2] / "examples"


def module(function):
    class Net(torch.nn.Linear):
        def forward(self, x, edge_index, y_train):
            return function(super().forward(x), edge_index, y_train)

    return lambda a, b: Net(a, b)


def subclass(change, **members):
    def forward(self, batch):
        return Output(change(self, GCN.forward(self, batch).logits, batch))

    return type("Mine", (GCN,), {"forward": forward} | members)


def peeking(phase):
    def before_training(self, batch):
        if self._trainer:
            self.convs[-1].bias.data += self.trainer.datamodule.batch(phase).y.float().mean(1)

    return subclass(lambda self, logits, batch: logits, before_training=before_training)


def keep_labels(self, batch):
    self.register_buffer("known", batch.y_train)


def keep_frequencies(self, batch):
    self.register_buffer("known", batch.y_train.mean(1, True).expand_as(batch.y_train).clone())


def add_known(self, logits, batch):
    return logits + self.known[:, batch.nodes[0]]


def mean_over_seeds(self, output, batch):
    return {"size": Term(output.logits.square().mean())}


def two_hops(logits, edges, y):
    return logits + SimpleConv()(SimpleConv()(y, edges), edges)


def peek_while_validating(self, logits, batch):
    if self._trainer and not self.training and len(batch) == 20:
        return logits + self.trainer.datamodule.batch("val").y
    return logits


CASES = {
    "validation peek": (subclass(peek_while_validating), "FAILED", "reads validation labels"),
    "copy in training": (
        subclass(lambda self, logits, batch: logits + batch.y if self.training else logits),
        "warning",
        "Read labels from y_train",
    ),
    "shape": (subclass(lambda self, logits, batch: logits[0]), "FAILED", "must return Output"),
    "answers": (subclass(lambda self, logits, batch: logits + batch.y), "FAILED", "batch.y_train"),
    "crash": (subclass(lambda self, logits, batch: 1 / 0), "FAILED", "test_check.py, line"),
    "unseeded": (module(lambda z, *_: z * np.random.default_rng().random()), "FAILED", "rng()"),
    "test leak": (peeking("test"), "FAILED", "reads test labels"),
    "validation leak": (peeking("val"), "FAILED", "reads validation labels"),
    "always dropout": (module(lambda z, *_: F.dropout(z)), "FAILED", "training=self.training"),
    "pack": (
        subclass(lambda self, logits, batch: logits, packs=True, extra_losses=mean_over_seeds),
        "FAILED",
        "remove `packs = True`",
    ),
    "copy by hook": (
        subclass(add_known, before_training=keep_labels),
        "warning",
        "other nodes' labels",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_fault_is_found_on_both_tasks(case):
    model, status, advice = CASES[case]
    found = [finding for finding in check_model(model) if finding.status != "ok"]
    faults = [f for f in found if "has no weights saved" not in f.advice]  # a peek needs a Trainer
    assert [(f.task, f.status) for f in faults] == [
        ("single-label", status),
        ("multi-label", status),
    ]
    assert all(advice in fault.advice for fault in faults)


@pytest.mark.parametrize("model", [module(lambda z, edges, y: z + y), module(two_hops)])
def test_copying_is_a_fault_only_where_masking_is_switched_off(model):
    for settings, statuses in ({}, {"ok"}), ({"train.label_masking": 0}, {"ok", "warning"}):
        assert {finding.status for finding in check_model(model, overrides=settings)} == statuses


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        (module(lambda z, edges, y: z + SimpleConv()(y, edges)), {}),
        (subclass(add_known, before_training=keep_frequencies), {}),
        (f"{EXAMPLES}/labels.py:LabelSage", {"train.label_masking": 0.5}),
        (f"{EXAMPLES}/packed.py:SkipNet", {"model.input_dropout": 0.3}),
        (f"ml-gcn+{EXAMPLES}/model.py:Sage", {}),
        (f"{EXAMPLES}/extra_loss.py:CalmGCN", {"train.loss": f"{EXAMPLES}/labels.py:soft_f1"}),
    ],
    ids=["neighbours' labels", "frequencies", "masked", "packed", "wrapped", "own loss"],
)
def test_a_sound_model_passes(model, settings):
    assert {finding.status for finding in check_model(model, overrides=settings)} == {"ok"}


def test_the_command_tells_by_its_status(tmp_path):
    (tmp_path / "net.py").write_text("import torch\ndef make(a, b): return torch.nn.Linear(a, b)")
    failed = command("check", f"{tmp_path}/net.py:make")
    assert failed.returncode == 1 and "module(x, edge_index)" in failed.stdout
    one_task = command("check", "gcn", "--set", "train.loss=asymmetric")
    assert one_task.returncode == 0 and "skipped  single-label" in one_task.stdout
    assert command("check", "gcn", "--set", "model.hiden=3").returncode == 2
    assert command("check", "gcn", "--set", "model.hidden=3,4").returncode == 2


def cached_labels(self, logits, batch):
    return logits + batch.derived("mine", lambda: batch.y_train)[:, batch.nodes[0]]


def own_step(self, batch, batch_idx=0):
    return (self(batch).logits - batch.y.float()).square().mean()


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        (subclass(cached_labels), "from one step to the next"),
        (subclass(lambda self, logits, batch: logits, training_step=own_step), "self.task.loss"),
    ],
)
def test_masking_that_a_model_undoes_is_found(model, advice):
    findings = check_model(model, overrides={"train.label_masking": 0.5})
    assert [advice in f.advice for f in findings if f.status != "ok"] == [True, True]
