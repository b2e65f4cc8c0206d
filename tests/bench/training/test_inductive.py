"""Under `split.inductive`, a node does not exist before its own phase."""

import io
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch_geometric.nn import GCNConv

from bench.datamodules import GraphDataModule
from bench.datamodules.graph import Split
from bench.datamodules.settings import SplitRule
from bench.errors import BenchError
from bench.models import GCN, Output
from bench.plan.config import Config
from bench.plan.overrides import parse_overrides
from bench.plan.request import Request, choose_models
from bench.plan.sources import choose_datasets
from bench.report.comparison import compare
from bench.report.tables import notes
from bench.store.folder import Contents
from tests.graphs import random_graph
from tests.jobs import logits_of, train

SPLIT = Split(np.arange(0, 56, 2), np.arange(1, 56, 4), np.arange(3, 56, 4))
INDUCTIVE = {"split.inductive": True, "data.features": "standard", "train.epochs": 4}


def given_split(**options):
    graph = random_graph(edges=200, **{"features": "dense"} | options)
    gaps = sp.csr_array(np.random.default_rng(0).random((60, 23)) < 0.1)
    rule = SplitRule(kind="published")
    return replace(graph, published_splits=[SPLIT], default_split=rule, gaps=gaps)


def with_other(nodes, graph):
    """Other features and edges for these nodes, and so another mean in every gap."""
    other, changed = random_graph(1, edges=500, features="dense"), np.isin(range(60), nodes)
    touched = changed | changed[:, None]
    edges = np.where(touched, other.adjacency.toarray(), graph.adjacency.toarray())
    x = np.where(changed[:, None], 9 * other.features + 5, graph.features)
    x = np.where(graph.gaps.toarray(), x.mean(0), x)
    return replace(graph, adjacency=sp.csr_array(edges), features=x)


def weights_of(trial):
    return torch.load(io.BytesIO(trial.weights))


def cached_gcn(in_channels, out_channels):
    return GCNConv(in_channels, out_channels, cached=True)


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("ml-gcn", {"model.norm_layer": "batch"}),
        ("gcn", {"train.batch_size": 9, "train.fanout": 2, "data.features": "raw"}),
        ("sage", {}),
        ("gat", {}),
        ("examples/labels.py:LabelSage", {}),
        ("examples/packed.py:SkipNet", {}),
        (cached_gcn, {}),
    ],
)
def test_later_nodes_move_no_weight_and_no_earlier_score(model, settings):
    graph, settings = given_split(), INDUCTIVE | settings | {"train.select": "last"}
    usual, other_test, other_val = (
        train(own, model, settings, keep_weights=True)[0]
        for own in (graph, with_other(SPLIT.test, graph), with_other(SPLIT.val, graph))
    )
    torch.testing.assert_close(weights_of(other_test), weights_of(usual), rtol=0, atol=0)
    assert other_test.record.scores["val"] == usual.record.scores["val"]
    assert other_test.details.curves == usual.details.curves
    assert not np.allclose(logits_of(other_test), logits_of(usual))

    learnt = [weights_of(trial) | {"threshold": 0} for trial in (usual, other_val)]
    torch.testing.assert_close(*learnt, rtol=0, atol=0)
    assert other_val.record.scores["val"] != usual.record.scores["val"]


def test_without_it_they_do():
    graph, settings = given_split(), INDUCTIVE | {"split.inductive": False}
    first, second = (train(g, "gcn", settings)[0] for g in (graph, with_other(SPLIT.test, graph)))
    assert first.details.curves["train/loss"] != second.details.curves["train/loss"]


@pytest.mark.parametrize("phase", ["train", "val", "test"])
def test_each_phase_is_pygs_gcn_on_its_subgraph_scaled_as_scikit_learn_does(phase):
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from torch_geometric.utils import subgraph

    graph = given_split()
    data = GraphDataModule(graph, split={"inductive": True}, data={"features": "standard"})
    model, conv = GCN.for_data(data, layers=1).eval(), GCNConv(23, 5)
    conv.lin.weight.data = model.convs[0].weight[0].T
    x = np.where(graph.gaps.toarray(), np.nan, graph.features)
    later = {"train": [*SPLIT.val, *SPLIT.test], "val": SPLIT.test, "test": []}
    scaler = make_pipeline(SimpleImputer(), StandardScaler()).fit(np.delete(x, later["train"], 0))
    present = torch.from_numpy(~np.isin(range(60), later[phase]))
    edges, _ = subgraph(present, torch.from_numpy(np.stack(graph.adjacency.nonzero())).long())
    expected = conv(torch.from_numpy(scaler.transform(x)), edges)[getattr(SPLIT, phase)]
    torch.testing.assert_close(model(data.batch(phase)).logits[0], expected, atol=1e-5, rtol=1e-5)


def test_the_unlabelled_nodes_of_a_later_graph_are_absent_too():
    split = Split(np.arange(20), np.arange(20, 30), np.arange(40, 57))
    graph = replace(given_split(), published_splits=[split], graph_of=np.arange(60) // 20)
    data = GraphDataModule(graph, split={"inductive": True})
    assert [data.batch(phase).inputs.num_nodes for phase in split.sizes] == [20, 40, 60]


class Tabled(GCN):
    def before_training(self, batch):
        self.register_buffer("degrees", batch.tensor(batch.inputs.adjacency.sum(axis=1)))

    def forward(self, batch):
        return Output(super().forward(batch).logits + self.degrees[batch.index][..., None])


class Numbered(torch.nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.rows = torch.nn.Parameter(torch.zeros(1000, out_channels))

    def forward(self, x, edge_index):
        return self.rows[: len(x)] + x[:, :1]


class Declared(GCN):
    inductive = False


class Remembering(GCNConv):
    def __init__(self, in_channels, out_channels):
        super().__init__(in_channels, out_channels)

    def forward(self, x, edge_index):
        return super().forward(x, vars(self).setdefault("first_edges", edge_index))


class Embedded(torch.nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.rows = torch.nn.Parameter(torch.randn(60, out_channels))

    def forward(self, x, edge_index):
        return self.rows + x[:, :1]


@pytest.mark.parametrize(
    ("model", "features", "reason"),
    [
        ("deepwalk", "dense", "a vector for each node"),
        ("gcn", None, "without features"),
        (Tabled, "dense", "when the nodes are renumbered"),
        (Numbered, "dense", "when the nodes are renumbered"),
        (Remembering, "dense", "when the nodes are renumbered"),
        (Declared, "dense", "inductive = False"),
        (Embedded, "dense", "renumbered"),
    ],
)
def test_a_model_that_cannot_score_unseen_nodes_declines(model, features, reason):
    config, graph = Config("test"), random_graph(features=features)
    chosen = choose_datasets(graph, config), choose_models([model, "prior"], config)
    plan = Request(config, *chosen, parse_overrides({"split.inductive": True})).plan()
    assert [job.spec.name for job in plan.jobs] == ["prior"]
    assert reason in plan.omissions[0].reason


def test_under_ones_own_trainer_a_graph_without_features_is_refused():
    with pytest.raises(BenchError, match="without features"):
        GCN.for_data(GraphDataModule(random_graph(features=None), split={"inductive": True}))


def test_tables_say_so_and_compare_only_like_with_like():
    settings = ({"train.epochs": 1, "split.inductive": own} for own in (True, False))
    records = [train(random_graph(), "prior", own)[0].record for own in settings]
    assert "inductive, random" in notes.caption(compare(Contents(records[:1]))).fact
    assert "inductive" not in notes.caption(compare(Contents(records[1:]))).fact
    both = compare(Contents(records))
    assert len({row.block for row in both.rows}) == 2
