from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

from bench.plan.config import load_config
from bench.training.diagnosis import NO_HELP
from tests.graphs import random_graph
from tests.jobs import train

LEARNABLE = {
    task: random_graph(nodes=400, edges=50, features="dense", task=task)
    for task in ("multiclass", "multilabel")
}


def warnings(graph, model="gcn", **settings):
    settings = {"train.epochs": 40} | {key.replace("_", ".", 1): v for key, v in settings.items()}
    return train(graph, model, settings, config=load_config("default"))[0].record.warnings


@pytest.mark.parametrize("task", LEARNABLE)
@pytest.mark.parametrize("select", ["micro_f1", "loss", "last"])
def test_training_that_did_not_help_is_told_from_training_that_did(task, select):
    assert warnings(LEARNABLE[task], train_select=select) == []
    assert NO_HELP in warnings(LEARNABLE[task], train_select=select, train_lr=1e-9)
    assert NO_HELP in warnings(LEARNABLE[task], train_select=select, train_lr=1e-9, train_epochs=10)


def ring(nodes=300):
    links = sp.eye_array(nodes, k=1, dtype=np.float32) + sp.eye_array(
        nodes, k=1 - nodes, dtype=np.float32
    )
    y = np.eye(2, dtype=np.float32)[(np.arange(nodes) % 10 == 0).astype(int)]
    graph = random_graph(nodes=nodes, labels=2, task="multiclass", features=None)
    return replace(
        graph, adjacency=sp.csr_array(links + links.T), labels=sp.csr_array(y), labelled=y.any(1)
    )


@pytest.mark.parametrize("model", ["gcn", "label-propagation", "prior"])
def test_a_model_no_better_than_the_frequencies_is_told_unless_it_is_them(model):
    assert any("label frequencies" in said for said in warnings(ring(), model)) == (
        model != "prior"
    )


@pytest.mark.parametrize("size", [1e30, 1e-20])
def test_features_of_an_extreme_size_are_learnt_from(size):
    graph = LEARNABLE["multiclass"]
    graph = replace(graph, features=graph.features * np.float32(size))
    assert warnings(graph) == warnings(graph, data_features="standard") == []
