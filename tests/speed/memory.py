"""Peak memory against the estimate, on graphs of awkward shapes. Prints a line of JSON a case.

It takes the names of cases, or `all`. Without any, it measures those that the tests do.
"""

import json
import os
import resource
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from bench.datamodules.settings import SyntheticSettings
from bench.datamodules.synthetic import generate
from bench.execute import runtime
from bench.plan.estimates import estimate
from tests.jobs import plan_jobs, train

SAGE = f"{Path(__file__).parents[2]}/examples/model.py:Sage"
PYG = "torch_geometric.nn.models"


def graph(nodes, edges, features, labels=10):
    return generate(SyntheticSettings(nodes=nodes, edges=edges, features=features, labels=labels))


def star(nodes):
    spokes = sp.csr_array(
        (np.ones(nodes - 1, "f4"), ([0] * (nodes - 1), range(1, nodes))), (nodes,) * 2
    )
    return replace(graph(nodes, 0, 32), adjacency=sp.csr_array(spokes + spokes.T))


def many_labels(nodes, each, labels=121):
    order = np.random.default_rng(0).random((nodes, labels)).argsort(1)
    y = sp.csr_array((order < each).astype(np.float32))
    return replace(graph(nodes, 14 * nodes, 50, labels), labels=y)


def everyone_attends(in_channels, out_channels):
    import torch

    class Net(torch.nn.Linear):
        def forward(self, x, edge_index):
            h = super().forward(x)
            return (h @ h.T).softmax(1) @ h

    return Net(in_channels, out_channels)


PRETRAINING = "model.label_batches=3 model.walk_batches=3"
DEEP, FEW = "model.layers=3 model.hidden=256", "split.train=20 split.val=20 split.test=20"
CASES = {  # a graph, a model, its settings and the seeds of a pack
    "wide features on each edge": (lambda: graph(500, 8000, 5000), SAGE, "", 1),
    "nodes x nodes": (lambda: graph(7000, 100, 8), everyone_attends, "", 1),
    "no features": (
        lambda: graph(8000, 20_000, 0),
        f"{PYG}:GCN",
        "model.hidden_channels=16 model.num_layers=2",
        1,
    ),
    "star": (lambda: star(15_000), "gcn", f"{DEEP} {FEW}", 10),
    "batch normalisation": (
        lambda: graph(20_000, 20_000, 32),
        "gcn",
        f"{DEEP} {FEW} model.norm_layer=batch",
        4,
    ),
    "many labels": (lambda: graph(10_000, 50_000, 32, 500), "ml-gcn", "", 3),
}
MORE_CASES = {  # too slow for the tests
    "PyG's GAT": (
        lambda: graph(3000, 60_000, 32),
        f"{PYG}:GAT",
        "model.hidden_channels=256 model.num_layers=3 model.heads=8",
        1,
    ),
    "star, GraphSAGE": (lambda: star(15_000), "sage", f"{DEEP} {FEW}", 4),
    "output heads": (lambda: graph(4000, 60_000, 32, 100), "gat", "model.output_heads=48", 1),
    "dense input dropout": (
        lambda: graph(5000, 20_000, 2000),
        "appnp",
        "model.input_dropout=0.3",
        5,
    ),
    "deep": (lambda: graph(8000, 40_000, 32), "gcnii", "model.layers=32 model.hidden=128", 2),
    "high order": (lambda: graph(8000, 40_000, 32), "cheb", "model.order=6 model.hidden=256", 3),
    "many labels a node": (lambda: many_labels(45_000, 37), "ml-gcn", "", 1),
    "sampled negatives": (lambda: many_labels(45_000, 37), "partly-ml-gcn", "", 1),
    "prior": (lambda: graph(50_000, 100_000, 8, 200), "prior", "", 3),
    "label propagation": (lambda: graph(50_000, 500_000, 8, 200), "label-propagation", "", 1),
    "DeepWalk": (lambda: graph(50_000, 200_000, 0), "deepwalk", "model.walks=1", 1),
    "Planetoid": (lambda: graph(50_000, 200_000, 100), "planetoid", PRETRAINING, 2),
    "GRAND": (lambda: graph(50_000, 300_000, 100, 40), "grand", "model.samples=4", 2),
    "GRAND, wide": (lambda: graph(20_000, 90_000, 500), "grand", "model.input_dropout=0.5", 2),
    "MultiFix": (lambda: graph(30_000, 200_000, 100, 100), "multifix", "model.walks=1", 2),
    "CorGCN": (lambda: graph(4000, 30_000, 100, 30), "corgcn", "", 1),
    "CorGCN, mini-batches": (
        lambda: graph(9000, 60_000, 100, 30),
        "corgcn",
        "train.batch_size=650",
        1,
    ),
    "Fusion": (lambda: graph(20_000, 100_000, 200, 50), "fusion", "model.smoothing=0.5", 3),
    "Fusion, no features": (lambda: graph(30_000, 200_000, 0, 100), "fusion", "", 2),
    "Correct and Smooth": (
        lambda: graph(50_000, 300_000, 32, 200),
        "correct-and-smooth+gcn",
        FEW,
        2,
    ),
}


def measure(name):
    make, model, settings, seeds = (CASES | MORE_CASES)[name]
    data, settings = make(), [*settings.split(), "train.epochs=2"]
    expected = estimate(plan_jobs(data, model, settings)[0]).memory(seeds)
    train(data, model, settings, range(seeds))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return {"case": name, "peak": round(peak / 2**30, 2), "estimate": round(expected / 2**30, 2)}


if __name__ == "__main__":
    runtime.prepare("cpu", 1)
    import torch_geometric  # noqa: F401 (once, for every child)

    for case in (CASES | MORE_CASES) if sys.argv[1:] == ["all"] else sys.argv[1:] or CASES:
        if os.fork() == 0:  # so that each case has a peak of its own
            print(json.dumps(measure(case)), flush=True)
            os._exit(0)
        os.wait()
