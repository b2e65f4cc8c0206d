import logging
import pickle
import shutil
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp

from bench.datamodules.catalog import (
    DATASETS,
    GROUPS,
    cache_dir,
    load_graph,
    resolve_dataset,
)
from bench.datamodules.formats.pickles import load_split_indices
from bench.datamodules.settings import USUAL_SPLITS, DataSettings, SyntheticSettings
from bench.datamodules.splits import make_split
from bench.datamodules.summary import summarise
from bench.errors import BenchError, DataUnavailable

real = cache(load_graph)

# Nodes, edges, features, labels, then the default split's sizes.
COUNTS = {
    "cora": (2708, 5278, 1433, 7, 140, 500, 1000),
    "citeseer": (3327, 4552, 3703, 6, 120, 500, 1000),
    "pubmed": (19717, 44324, 500, 3, 60, 500, 1000),
    "cora-linqs": (2708, 5278, 1433, 7, 140, 500, 1000),
    "facebook": (710, 28057, 480, 46, 100, 100, 150),
    "yeast": (1240, 1613, 831, 13, 200, 300, 500),
    "movie": (7155, 404241, 5297, 20, 500, 500, 2000),
    "humloc": (3106, 15978, 32, 14, 1675, 187, 1244),
    "eukloc": (7766, 11321, 32, 22, 4192, 466, 3108),
    "pcg": (3233, 37351, 32, 15, 1939, 647, 647),
    "blogcatalog": (10312, 333983, 0, 39, 6187, 2062, 2063),
    "com-dblp": (317080, 1049866, 0, 100, 78907, 26302, 26302),
    "ppi-node2vec": (3890, 37845, 0, 50, 2334, 778, 778),
    "wikipedia": (4777, 92295, 0, 40, 2866, 955, 956),
    "tolokers": (11758, 519000, 10, 2, 5879, 2939, 2940),
    "minesweeper": (10000, 39402, 7, 2, 5000, 2500, 2500),
    "actor": (7600, 26659, 932, 5, 3648, 2432, 1520),
    "chameleon": (890, 8854, 2325, 5, 409, 287, 194),
    "squirrel": (2223, 46998, 2089, 5, 1053, 718, 452),
}


def summary_of(name):
    return summarise(real(name), resolve_dataset(name), real(name).default_split)


@pytest.mark.real_data
@pytest.mark.parametrize("name", [n for n, e in DATASETS.items() if not e.counts])
def test_counts_are_the_published_ones(name):
    summary = summary_of(name)
    sizes = [summary[key] for key in ("nodes", "edges", "features", "labels")]
    assert (*sizes, *(summary["split"][part] for part in ("train", "val", "test"))) == COUNTS[name]
    multilabel = resolve_dataset(name) in GROUPS["multilabel"]
    assert summary["task"] == ("multilabel" if multilabel else "multiclass")
    assert summary["name"] == name and summary["citation"] and summary["terms"]
    assert summary["directed"] == (name == "cora-linqs")
    assert real(name).adjacency.has_canonical_format


@pytest.mark.real_data
def test_known_oddities_are_counted():
    assert (summary_of("citeseer")["labelled_nodes"], summary_of("citeseer")["isolated_nodes"]) == (
        3312,
        48,
    )
    assert summary_of("eukloc")["isolated_nodes"] == 4536
    assert real("yeast").cleaning["loops dropped"] == 61
    assert real("cora-linqs").cleaning["edge lines"] == 5429
    assert real("cora-linqs").cleaning["pairs listed in both directions"] == 151
    assert [real(n).cleaning["loops dropped"] for n in ("ppi-node2vec", "wikipedia")] == [894, 222]
    assert all(len(real(name).published_splits) == 10 for name in GROUPS["heterophilous"])


@pytest.mark.real_data
def test_com_dblp_is_labelled_by_its_largest_venues():
    graph = real("com-dblp")
    sizes = graph.labels.sum(axis=0).tolist()
    assert (sizes[0], sizes[-1], graph.labelled.sum()) == (7556, 1389, 131511)
    assert sizes == sorted(sizes, reverse=True) and graph.node_ids[-1] == "425956"


@pytest.mark.real_data
def test_wikipedias_weights_are_used_only_when_asked():
    assert set(real("wikipedia").adjacency.data) == {1}
    assert load_graph("wikipedia", DataSettings(weighted=True)).adjacency.data.min() == 0.5


@pytest.mark.real_data
def test_linqs_edges_point_from_citing_to_cited():
    graph = real("cora-linqs")
    cited, citing = (graph.node_ids.index(node) for node in ("35", "1033"))  # the first line
    assert (graph.adjacency[citing, cited], graph.adjacency[cited, citing]) == (1, 0)


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["cora", "citeseer", "pubmed"])
def test_planetoid_equals_pyg(name, tmp_path):
    from torch_geometric.datasets import Planetoid

    graph = real(name)
    shutil.copytree(cache_dir() / "planetoid", tmp_path / name / "raw")
    theirs = Planetoid(tmp_path, name)[0]
    assert np.array_equal(graph.features.toarray(), theirs.x.numpy())
    assert np.array_equal(graph.labels.toarray().argmax(axis=1), theirs.y.numpy())
    assert set(zip(*graph.adjacency.nonzero(), strict=True)) == set(
        map(tuple, theirs.edge_index.T.tolist())
    )
    for part in ("train", "val", "test"):
        ours = getattr(graph.published_splits[0], part)
        assert ours.tolist() == theirs[f"{part}_mask"].nonzero().ravel().tolist()


@pytest.mark.real_data
def test_published_splits_are_what_torch_reads_and_take_turns():
    import torch

    graph = real("pcg")
    for seed, file in enumerate(DATASETS["pcg"].files[-3:]):
        theirs = torch.load(cache_dir() / file.path, weights_only=True)
        ours = load_split_indices(cache_dir() / file.path)
        assert [part.tolist() for part in ours] == [part.tolist() for part in theirs.values()]
        assert make_split(graph, graph.default_split, seed + 3).val.tolist() == sorted(ours[1])


@pytest.mark.real_data
def test_blogcatalog_needs_its_published_splits_only_when_asked(tmp_path, monkeypatch):
    graph = pickle.loads(pickle.dumps(real("blogcatalog")))
    assert len({make_split(graph, USUAL_SPLITS["published"], s).digest for s in range(6)}) == 3
    shutil.copytree(cache_dir() / "blogcatalog", tmp_path / "blogcatalog")
    monkeypatch.delenv("BENCH_MIRROR")
    without = load_graph("blogcatalog", data_dir=tmp_path)
    assert without.fingerprint == graph.fingerprint
    with pytest.raises(DataUnavailable, match=r"split_0\.pt"):
        make_split(without, USUAL_SPLITS["published"], 0)


@pytest.mark.real_data
@pytest.mark.parametrize("ego", [0, 348, 698, 3980])
def test_other_egos_fit_their_default_split(ego):
    graph = load_graph(f"Facebook:{ego}")
    assert graph.name == f"facebook:{ego}"
    assert sum(make_split(graph, graph.default_split, 0).sizes.values()) == graph.num_nodes


@pytest.mark.parametrize(
    ("typed", "source"),
    [
        ("CORA", "cora"),
        ("facebook:1912", "facebook"),
        (" Synthetic", "synthetic"),
        ("Actor", "actor"),
    ],
)
def test_names_have_one_spelling(typed, source):
    assert resolve_dataset(typed) == source


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("citeser", "Did you mean 'citeseer'"),
        ("facebook:349", "Did you mean 'facebook:348'"),
        ("no/such/folder", "no file or folder no/such/folder"),
        ("", "Unknown dataset"),
        ("x" * 5000, "Unknown dataset"),
        (__file__, "no known format"),
        ("citation", "Name one of cora, citeseer"),
    ],
    ids=range(7),
)
def test_unknown_sources_are_refused(typed, message):
    with pytest.raises(BenchError, match=message):
        resolve_dataset(typed)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"weighted": True}, "no edge weights"),
        ({"direction": "along"}, "needs a directed graph"),
        ({"task": "multiclass"}, "have several labels"),
    ],
)
def test_settings_that_do_not_fit_are_refused(data, message):
    with pytest.raises(BenchError, match=message):
        load_graph("synthetic", DataSettings(**data), SyntheticSettings(nodes=50))


def test_movie_is_built_from_its_first_two_columns(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("bench"), "propagate", True)
    (tmp_path / "hetrec").mkdir()
    tables = {
        "tags": ["10\t7\t3", "2\t7\t1", "2\t8\t1", "3\t8\t1"],
        "genres": ["2\tDrama", "2\tWar", "10\tDrama", "3\tWar", "99\tNoir"],
        "actors": [
            "2\tren\xe9\tRen\xe9\t1",
            "10\tren\xe9\tRen\xe9\t2",
            "3\tbo\tBo\t1",
            "99\tbo\tBo\t1",
        ],
    }
    for name, rows in tables.items():
        text = "\r\n".join(["movieID\tother", *rows, ""])
        (tmp_path / f"hetrec/movie_{name}.dat").write_bytes(text.encode("latin-1"))
    graph = load_graph("movie", data_dir=tmp_path)
    assert (graph.node_ids, graph.label_names) == (["2", "3", "10"], ["Drama", "War"])
    assert sp.triu(graph.adjacency).toarray().tolist() == [[0, 0, 1], [0, 0, 0], [0, 0, 0]]
    assert graph.features.tolist() == [[1, 1], [0, 1], [1, 0]]
    assert "not the usual" in caplog.text


def test_the_catalog_imports_nothing_slow():
    code = "import sys, bench.datamodules.catalog\n"
    code += "print({'torch', 'requests'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
