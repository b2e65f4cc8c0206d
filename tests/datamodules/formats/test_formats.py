"""Each published format, on small made-up files that a user might point at."""

import os
import pickle
import re
from collections import defaultdict

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from bench.datamodules.catalog import load_graph, resolve_dataset
from bench.datamodules.settings import DataSettings
from bench.errors import BenchError

PATH = np.eye(4, k=1) + np.eye(4, k=-1)
X = np.arange(1.0, 9).reshape(4, 2)
Y = np.array([[1, 1], [0, 1], [1, 0], [0, 0]])
EDGES = np.array([[0, 1, 2, 1, 2, 3], [1, 2, 3, 0, 1, 2]])


class Payload:
    """Makes a folder when unpickled."""

    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (str(self.folder),)


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)


def test_linqs(tmp_path):
    content = "p10\t1\t0\tML\nbob01\t0\t1\tAI\np2\t1\t1\tML\np2\t1\t1\tML\n"
    write(tmp_path, {"web.content": content, "web.cites": "p2 p10\np2 p2\nghost p2\nbob01 p2\n"})
    paths = (tmp_path, tmp_path / "web", tmp_path / "web.cites")
    assert {resolve_dataset(str(path)) for path in paths} == {str(tmp_path / "web.content")}
    graph = load_graph(tmp_path)
    assert (graph.name, graph.directed, graph.node_ids) == ("web", True, ["bob01", "p2", "p10"])
    assert graph.adjacency.toarray().tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
    assert graph.features.tolist() == [[0, 1], [1, 1], [1, 0]]
    assert graph.labels.toarray().tolist() == [[1, 0], [0, 1], [0, 1]]
    assert (
        graph.cleaning["citations of unknown ids dropped"] == graph.cleaning["loops dropped"] == 1
    )

    write(tmp_path, {"web.content": content + "p10\t1\t0\tAI\n"})
    with pytest.raises(BenchError, match=r"web\.content, line 5: a conflicting duplicate"):
        load_graph(tmp_path)
    (tmp_path / "web.cites").unlink()
    with pytest.raises(BenchError, match=r"Cannot read .*web\.cites"):
        load_graph(tmp_path)


def test_ego_network(tmp_path):
    files = {
        "7.edges": "10 2\n2 10\n2 3\n3 2\n3 4\n",
        "7.circles": "old school\t10\t2\nwork\t3\t2\n",
        "7.feat": "2 1 0\n3 0 1\n4 1 1\n10 1 1\n",
    }
    write(tmp_path, files)
    graph = load_graph(tmp_path)
    assert (graph.node_ids, graph.label_names) == (["2", "3", "10"], ["old school", "work"])
    assert graph.adjacency.toarray().tolist() == [[0, 1, 1], [1, 0, 0], [1, 0, 0]]
    assert graph.labels.toarray().tolist() == [[1, 1], [0, 1], [1, 0]]
    assert graph.features.tolist() == [[1, 0], [0, 1], [1, 1]]

    write(tmp_path, {"8.edges": "1 2\n", "8.circles": "a 1\nb 2\n"})
    with pytest.raises(BenchError, match=r"several graphs: 7\.circles, 8\.circles"):
        load_graph(tmp_path)
    assert load_graph(tmp_path / "8.edges").features is None


def write_planetoid(folder, **changes):
    parts = {
        "y": np.eye(2)[[0]],
        "allx": sp.csr_matrix(X[:2]),
        "ally": np.eye(2),
        "tx": sp.csr_matrix(X[2:]),
        "ty": np.eye(2),
        "graph": defaultdict(list, {0: [1, 1, 0], 3: [4]}),
    }
    for part, value in (parts | changes).items():
        (folder / f"ind.toy.{part}").write_bytes(pickle.dumps(value, protocol=4))
    (folder / "ind.toy.test.index").write_text("4\n2\n")


def test_planetoid(tmp_path):
    write_planetoid(tmp_path)
    graph = load_graph(tmp_path / "ind.toy")
    assert (graph.name, graph.adjacency.nnz) == ("toy", 4)
    assert graph.features.tolist() == [[1, 2], [3, 4], [7, 8], [0, 0], [5, 6]]
    assert graph.labels.toarray().tolist() == [[1, 0], [0, 1], [0, 1], [0, 0], [1, 0]]
    assert graph.published_splits[0].test.tolist() == [2, 4]


def broken_csr():
    matrix = sp.csr_matrix(X[:2])
    matrix.indices[0] = 10**6
    return matrix


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ty": np.eye(2)[:1]}, "differ in rows"),
        ({"ally": np.eye(2) * 2}, r"ally\[0, 0\] = 2 is neither 0 nor 1"),
        ({"allx": broken_csr()}, "allx is not a sound matrix"),
        ({"tx": "text"}, "tx is not a sound matrix"),
        ({"graph": {0: [-1]}}, "graph is not a dictionary"),
        ({"graph": {0: [10**15]}}, "past the limit"),
    ],
)
def test_faulty_planetoid_files(tmp_path, changes, message):
    write_planetoid(tmp_path, **changes)
    with pytest.raises(BenchError, match=message):
        load_graph(tmp_path)


def test_no_pickle_runs_code(tmp_path):
    payload = Payload(tmp_path / "ran")
    write_planetoid(tmp_path, graph=payload)
    with pytest.raises(BenchError, match=r"ind\.toy\.graph .*mkdir, which is not allowed"):
        load_graph(tmp_path)
    np.savez(tmp_path / "g.npz", edge_index=EDGES, y=np.array([payload]))
    with pytest.raises(BenchError, match="y is a pickled object"):
        load_graph(tmp_path / "g.npz")
    np.savez(tmp_path / "g.npz", edge_index=EDGES, y=Y, class_names=np.array([payload]))
    assert load_graph(tmp_path / "g.npz").label_names == ["0", "1"]
    (tmp_path / "g.npz").write_bytes(pickle.dumps(payload))
    with pytest.raises(BenchError, match="not a readable"):
        load_graph(tmp_path / "g.npz")
    assert not payload.folder.exists()


def csr_parts(name, matrix):
    matrix = sp.csr_array(matrix)
    return {
        f"{name}_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")
    }


@pytest.mark.parametrize(
    ("suffix", "arrays"),
    [
        (".npz", {"edge_index": EDGES, "x": X, "y": Y}),
        (".npz", {"edges": EDGES.T.astype(float), "node_features": X, "node_labels": Y > 0}),
        (".npz", csr_parts("adj", PATH) | csr_parts("attr", X) | csr_parts("labels", Y)),
        (".mat", {"network": sp.csc_array(PATH), "group": sp.csc_array(Y), "features": X}),
        (".mat", {"Network": PATH * 3, "Label": Y, "Attributes": sp.csc_array(X)}),
    ],
)
def test_layouts_of_arrays(tmp_path, suffix, arrays):
    path = tmp_path / f"Toy{suffix}"
    np.savez(path, **arrays) if suffix == ".npz" else scipy.io.savemat(path, arrays)
    graph = load_graph(path)
    assert (graph.name, graph.directed, graph.task) == ("Toy", False, "multilabel")
    assert graph.adjacency.toarray().tolist() == PATH.tolist()
    assert (graph.features.tolist(), graph.labels.toarray().tolist()) == (X.tolist(), Y.tolist())


def test_classes_names_weights_and_splits(tmp_path):
    np.savez(
        tmp_path / "g.npz",
        edge_index=EDGES[:, :3],
        edge_weight=[1, 2, 3],
        y=[2, 0, -1, 2],
        class_names=["a", "b", "c"],
        node_ids=list("wxyz"),
        train_masks=np.eye(4, dtype=bool)[:2],
        val_idx=[3],
        test_mask=[0, 0, 1, 0],
    )
    graph = load_graph(tmp_path, DataSettings(weighted=True))
    assert (graph.directed, graph.adjacency.data.tolist()) == (True, [1, 2, 3])
    assert (graph.label_names, graph.node_ids) == (list("abc"), list("wxyz"))
    assert (graph.labels.indices.tolist(), graph.labelled.sum()) == ([2, 0, 2], 3)
    assert [(s.train.tolist(), s.val.tolist()) for s in graph.published_splits] == [
        ([0], [3]),
        ([1], [3]),
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": None}, "has no labels"),
        ({"edge_index": None}, "has no edges"),
        ({"edge_index": EDGES + 1}, "edge_index names node 4"),
        ({"edge_index": EDGES + 0.5}, "must hold whole numbers"),
        ({"edge_index": EDGES[0]}, "edge_index has shape (6,)"),
        ({"x": X[:3]}, "x has 3 rows and y has 4"),
        ({"x": np.where(X == 4, np.nan, X)}, "x[1, 1] = nan is not a finite"),
        ({"y": Y * 0.5}, "y[0, 0] = 0.5 is neither 0 nor 1"),
        ({"y": [0.2, 1, 0, 1]}, "whole numbers, not 0.2"),
        ({"y": [-1, 1, 1, -1]}, "-1 means unlabelled"),
        ({"y": [-1] * 4}, "no labelled node"),
        ({"train_idx": [0, 1], "test_idx": [1]}, "the split overlaps: node 1"),
        ({"train_idx": [4], "test_idx": [1]}, "neither a mask"),
    ],
)
def test_faulty_arrays(tmp_path, changes, message):
    arrays = {"edge_index": EDGES, "x": X, "y": Y} | changes
    np.savez(tmp_path / "g.npz", **{k: v for k, v in arrays.items() if v is not None})
    with pytest.raises(BenchError, match=rf"g\.npz.*{re.escape(message)}"):
        load_graph(tmp_path)


@pytest.mark.parametrize("name", ["g.mat", "g.npz"])
def test_a_damaged_archive(tmp_path, name):
    write(tmp_path, {name: "not an archive"})
    with pytest.raises(BenchError, match="not a readable"):
        load_graph(tmp_path)
