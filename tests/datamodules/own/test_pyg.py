import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.datasets import KarateClub

from bench.datamodules.catalog import graph_from_pyg, load_graph, resolve_dataset, source_name
from bench.datamodules.settings import DataSettings
from bench.errors import BenchError


def small():
    return Data(
        x=torch.tensor([[1.0], [2], [3]], requires_grad=True),
        edge_index=torch.tensor([[0, 1], [1, 2]]),
        edge_weight=torch.tensor([2.0, 3]),
        y=torch.tensor([[0], [1], [1]]),
        **{f"{part}_mask": torch.arange(3) == n for n, part in enumerate(["train", "val", "test"])},
    )


def test_a_data_object():
    graph = load_graph(small(), DataSettings(weighted=True, direction="along"))
    assert graph.adjacency.toarray().tolist() == [[0, 2, 0], [0, 0, 3], [0, 0, 0]]
    assert (graph.task, graph.labels.indices.tolist()) == ("multiclass", [0, 1, 1])
    assert (graph.default_split.kind, graph.published_splits[0].test.tolist()) == ("published", [2])
    assert load_graph(graph).fingerprint == graph_from_pyg(small(), "g").fingerprint


def test_sparse_tensors():
    data = small()
    data.x = data.x.detach().to_sparse()
    data.adj_t = torch.tensor([[0.0, 0, 0], [1, 0, 0], [0, 1, 0]]).to_sparse()
    del data.edge_index
    assert (
        load_graph(data).fingerprint
        == load_graph(small(), DataSettings(weighted=False)).fingerprint
    )


def test_a_dataset_with_half_a_split_gets_the_random_one():
    graph = load_graph("torch_geometric.datasets:KarateClub")
    assert (graph.name, graph.adjacency.nnz, graph.directed) == ("KarateClub", 156, False)
    assert graph.fingerprint == load_graph(KarateClub()).fingerprint
    assert graph.default_split.kind == "random"


def test_a_callable_in_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(
        "from torch_geometric.datasets import KarateClub\n"
        "def club(): return KarateClub()[0]\n"
        "def broken(): return 1 / 0\n"
    )
    source = resolve_dataset("mine.py:club")
    assert (source, source_name(source)) == (f"{tmp_path / 'mine.py'}:club", "club")
    assert load_graph(source).num_nodes == 34
    with pytest.raises(BenchError, match=r"ZeroDivisionError.*line 3"):
        load_graph("mine.py:broken")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "empty list"),
        (HeteroData(), "the type HeteroData"),
        (42, "the type int"),
        (Data(edge_index=small().edge_index), "has no labels"),
    ],
)
def test_what_is_not_one_labelled_graph(source, message):
    with pytest.raises(BenchError, match=message):
        load_graph(source)
