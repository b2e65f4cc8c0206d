"""PPI, Yelp and OGB's graphs, on made-up files in their layouts."""

import io
import json
import logging
import zipfile

import numpy as np
import pytest
import scipy.sparse as sp

from bench.datamodules.builtin import large
from bench.datamodules.catalog import DATASETS, group_members, load_graph
from bench.datamodules.download import fetching
from bench.datamodules.splits import make_split
from bench.errors import BenchError

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(12, 3)).astype(np.float32)
Y = np.array([[0, 0, 0], [1, 1, 0], [0, 1, 1]] * 4)
PAIRS = np.array([(n + 1, n) for n in range(11) if n % 3 < 2])  # four paths of three nodes
EDGE_X = RANDOM.random((len(PAIRS), 2))
PARTS = {"train": range(6), "valid": range(6, 9), "test": range(9, 12)}


def write_mirror(root):
    for folder in "ppi", "yelp":
        (root / folder).mkdir(parents=True)
    for part, nodes in PARTS.items():
        for name, values in ("feats", X), ("labels", Y), ("graph_id", 1 + np.arange(12) // 3):
            np.save(root / f"ppi/{part}_{name}.npy", values[nodes])
        pairs = [(0, 0), *(PAIRS[np.isin(PAIRS[:, 0], nodes)] - nodes[0]).tolist()]
        links = [{"source": one, "target": other} for one, other in pairs]
        (root / f"ppi/{part}_graph.json").write_text(json.dumps({"nodes": [], "links": links}))

    one_way = sp.csr_array((np.ones(len(PAIRS), bool), PAIRS.T), (12, 12))
    sp.save_npz(root / "yelp/adj_full.npz", one_way + one_way.T)
    np.save(root / "yelp/feats.npy", X.astype(float))
    by_node = {str(node): Y[node].tolist() for node in reversed(range(12))}
    (root / "yelp/class_map.json").write_text(json.dumps(by_node))
    roles = dict(zip(("tr", "va", "te"), map(list, PARTS.values()), strict=True))
    (root / "yelp/role.json").write_text(json.dumps(roles))

    tables = {"arxiv/raw/node-feat": X, "arxiv/raw/node-label": np.arange(12) % 3}
    tables |= {"proteins/raw/edge-feat": EDGE_X, "proteins/raw/node-label": Y}
    for name, split in ("arxiv", "time"), ("proteins", "species"):
        tables[f"{name}/raw/edge"] = PAIRS
        tables |= {f"{name}/split/{split}/{part}": nodes for part, nodes in PARTS.items()}
    for stem, values in tables.items():
        (path := root / f"ogb/{stem}.csv.gz").parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(path, values, "%.9g", ",")


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    write_mirror(tmp_path / "mirror")
    monkeypatch.setenv("BENCH_MIRROR", str(tmp_path / "mirror"))
    monkeypatch.setattr(logging.getLogger("bench"), "propagate", True)
    monkeypatch.setattr(large, "CHUNK", 3)
    return tmp_path / "mirror"


@pytest.mark.parametrize("name", ["ppi", "yelp", "ogbn-arxiv", "ogbn-proteins"])
def test_each_layout_gives_its_graph_and_split(mirror, tmp_path, caplog, name):
    graph = load_graph(name, data_dir=tmp_path / "cache")
    edges = set(map(tuple, PAIRS.tolist()))
    edges |= set() if name == "ogbn-arxiv" else {(other, one) for one, other in edges}
    assert set(zip(*graph.adjacency.nonzero(), strict=True)) == edges
    means = [EDGE_X[(node == PAIRS).any(axis=1)].mean(axis=0) for node in range(12)]
    assert np.allclose(graph.features, means if name == "ogbn-proteins" else X)
    labels = np.eye(3)[np.arange(12) % 3] if name == "ogbn-arxiv" else Y
    assert np.array_equal(graph.labels.toarray(), labels)
    split = make_split(graph, graph.default_split, 1)
    assert [part.tolist() for part in vars(split).values()] == [*map(list, PARTS.values())]
    assert graph.default_split.inductive == (name in ("ppi", "yelp"))
    assert graph.num_graphs == (4 if name == "ppi" else 1)
    assert "12 nodes, not " in caplog.text


@pytest.mark.parametrize("name", group_members("standard"))
def test_the_standard_graphs_are_read_as_pyg_reads_them(mirror, tmp_path, caplog, name):
    from torch_geometric.io import read_npz

    (file,) = DATASETS[name].files
    (path := mirror / file.path).parent.mkdir()
    classes, masks = np.arange(12) % 3, np.eye(3, dtype=bool).repeat(4, 1)
    if is_shchur := "shchur" in file.url:
        matrices = {
            "adj": sp.csr_array((np.ones(8), PAIRS.T), (12, 12)),
            "attr": sp.csr_array(3.0 * Y),
        }
        pieces = "data", "indices", "indptr", "shape"
        arrays = {f"{key}_{p}": getattr(own, p) for key, own in matrices.items() for p in pieces}
        np.savez(path, **arrays, labels=classes, metadata=np.array({}))
    else:
        arrays = {f"{part}_masks": masks[[i]] for i, part in enumerate(("train", "val", "test"))}
        np.savez(path, node_features=X, node_labels=classes, edges=PAIRS, **arrays)
    graph = load_graph(name, data_dir=tmp_path / "cache")
    assert np.array_equal(graph.features, read_npz(path).x if is_shchur else X)
    assert (graph.adjacency.nnz, graph.labels.indices.tolist()) == (16, classes.tolist())
    assert graph.default_split.kind == ("random" if is_shchur else "published")
    assert "12 nodes, not " in caplog.text


def test_files_come_out_of_the_makers_archive(mirror, tmp_path, monkeypatch):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for path in (mirror / "ogb/arxiv").rglob("*.gz"):
            archive.write(path, path.relative_to(mirror / "ogb"))
    expected, asked = load_graph("ogbn-arxiv", data_dir=mirror), []
    monkeypatch.setattr(
        fetching, "download", lambda *call: asked.append(call) or content.getvalue()
    )
    monkeypatch.delenv("BENCH_MIRROR")
    monkeypatch.delenv("BENCH_OFFLINE")
    assert load_graph("ogbn-arxiv", data_dir=tmp_path).fingerprint == expected.fingerprint
    assert asked == [("http://snap.stanford.edu/ogb/data/nodeproppred/arxiv.zip", True)]


def test_files_of_another_layout_are_refused(mirror):
    (mirror / "yelp/role.json").write_text("{}")
    with pytest.raises(BenchError, match=r"yelp are not those of yelp .*'tr'"):
        load_graph("yelp", data_dir=mirror)


def test_only_their_own_groups_download_them():
    large = {name for name, entry in DATASETS.items() if entry.counts}
    assert large == {
        name for own in ("standard", "inductive", "ogb") for name in group_members(own)
    }
    for group in "all", "citation", "multilabel", "heterophilous":
        assert large.isdisjoint(group_members(group))
