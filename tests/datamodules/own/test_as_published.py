"""One made-up graph, written in the layouts in which real ones are published."""

import io
import json
import logging
import os
import random
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch_geometric.data import Data

from bench.datamodules.catalog import load_graph
from bench.datamodules.summary import describe, summarise
from bench.errors import BenchError
from bench.watching import Inputs

N = 30
RNG = np.random.default_rng(0)
EDGES = sorted({(n, (n + 1) % N) for n in range(N)} | {(n, (n + 7) % N) for n in range(0, N, 2)})
PAIRS = np.array(EDGES)
A = sp.csr_array((np.ones(len(EDGES)), PAIRS.T), (N, N))
Y = RNG.permutation(np.arange(N) % 3)
X = RNG.integers(-40, 40, (N, 3)) / 8 + 1 / 16
WORDS = RNG.random((N, 8)) < 0.4
WORDS[:, 7] |= ~WORDS.any(1)
PART = np.array(["train", "val", "test"])[np.arange(N) // 10]
ORDER = RNG.permutation(N).tolist()


def lines(rows, mark=",", header=None):
    return "".join(
        mark.join(map(str, [row] if np.isscalar(row) else row)) + "\n"
        for row in [header] * bool(header) + [*rows]
    )


def saved(save, *values, **named):
    save(file := io.BytesIO(), *values, **named)
    return file.getvalue()


def network(**attributes):
    graph = nx.Graph()
    for node in ORDER:
        graph.add_node(node, **{name: values[node] for name, values in attributes.items()})
    graph.add_edges_from(EDGES)
    return graph


def table(**columns):
    return pd.DataFrame(columns).iloc[ORDER].to_csv(index=False)


def by_node(values):
    return json.dumps({str(node): values[node] for node in ORDER})


IDS, NAMES, CLASSES = range(N), [f"Place {n}" for n in range(N)], [f"kind {c}" for c in Y]
ABC = dict(zip("abc", X.T.tolist(), strict=True))
ONES = [np.flatnonzero(row).tolist() for row in WORDS]
MASKS = {f"{part}_mask": part == PART for part in ("train", "val", "test")}
EDGE_LIST = lines(EDGES, header=("source", "target"))
NETWORK = network(label=NAMES, kind=CLASSES, **ABC)
SAGE = {
    "nodes": [
        {"id": f"n{n}", "val": bool(PART[n] == "val"), "test": bool(PART[n] == "test")}
        for n in ORDER
    ],
    "links": [{"source": ORDER.index(a), "target": ORDER.index(b)} for a, b in EDGES],
}
# Each layout: its files, its features, and whether it has the split.
LAYOUTS = {
    "SNAP": ({"web.txt": lines(EDGES, " "), "web-dept-labels.txt": lines(enumerate(Y), " ")}, None),
    "no names": ({"one.tsv": lines(EDGES, "\t"), "two.tsv": lines(enumerate(CLASSES), "\t")}, None),
    "MUSAE": (
        {
            "git_edges.csv": lines(EDGES, header=("id_1", "id_2")),
            "git_target.csv": table(id=range(900, 900 + N), name=NAMES, ml_target=Y, new_id=IDS),
            "git_features.json": by_node(ONES),
        },
        WORDS,
    ),
    "Geom-GCN": (
        {
            "out1_graph_edges.txt": lines(EDGES, "\t", ("node_id", "node_id")),
            "out1_node_feature_label.txt": "node_id\tfeature\tlabel\n"
            + "".join(f"{n}\t{lines([1 * WORDS[n]])[:-1]}\t{Y[n]}\n" for n in ORDER),
        },
        WORDS,
    ),
    "GraphSAINT": (
        {
            "adj_full.npz": saved(sp.save_npz, A + A.T),
            "adj_train.npz": saved(sp.save_npz, sp.triu(A, 5).tocsr()),
            "feats.npy": saved(np.save, X),
            "class_map.json": by_node(np.eye(3, dtype=int)[Y].tolist()),
            "role.json": json.dumps(
                {k: [*range(n, n + 10)] for k, n in (("tr", 0), ("va", 10), ("te", 20))}
            ),
        },
        X,
        True,
    ),
    "GraphSAGE": (
        {
            "r-G.json": json.dumps(SAGE),
            "r-id_map.json": json.dumps({f"n{n}": N - 1 - n for n in ORDER}),
            "r-class_map.json": json.dumps({f"n{n}": int(Y[n]) for n in ORDER}),
            "r-feats.npy": saved(np.save, X[::-1]),
        },
        X,
        True,
    ),
    "OGB": (
        {
            "raw/edge.csv.gz": lines(EDGES),
            "raw/edge-feat.csv.gz": lines(PAIRS / 7),
            "raw/node-feat.csv.gz": lines(X),
            "raw/node-label.csv.gz": lines(Y),
            "raw/node_year.csv.gz": lines(2000 + Y),
            "raw/num-node-list.csv.gz": lines([N]),
            **{
                f"split/time/{name}.csv.gz": lines(range(n, n + 10))
                for name, n in (("train", 0), ("valid", 10), ("test", 20))
            },
        },
        X,
        True,
    ),
    "DGL": (
        {
            "edges.csv": lines(EDGES, header=("src_id", "dst_id")),
            "nodes.csv": table(
                node_id=IDS, label=Y, **MASKS, feat=[str(r)[1:-1] for r in X.tolist()]
            ),
        },
        X,
        True,
    ),
    "Gephi": (
        {"edges.csv": EDGE_LIST, "nodes.csv": table(Id=IDS, Label=NAMES, team=CLASSES)},
        None,
    ),
    "Gephi, named": (
        {
            "edges.csv": EDGE_LIST,
            "n.csv": table(Id=IDS, Label=NAMES, modularity_class=Y),
            "dataset.yaml": "labels: n.csv",
        },
        None,
    ),
    "Neo4j": (
        {
            "rels.csv": lines(
                [(a, "KNOWS", b) for a, b in EDGES], header=(":START_ID(P)", ":TYPE", ":END_ID(P)")
            ),
            "people.csv": table(**{"key:ID(P)": IDS, "name": NAMES, **ABC, ":LABEL": CLASSES}),
        },
        X,
    ),
    "SIF": (
        {
            "p.sif": "".join(
                f"g{n} pp {' '.join(f'g{b}' for a, b in EDGES if a == n)}\n" for n in IDS
            ),
            "p.csv": table(name=[f"g{n}" for n in IDS], role=CLASSES),
        },
        None,
    ),
    "triples": (
        {
            "edges.txt": lines([(f"g{a}", ("pp", "pd")[a % 2], f"g{b}") for a, b in EDGES], "\t"),
            "labels.csv": table(name=[f"g{n}" for n in IDS], label=CLASSES),
        },
        None,
    ),
    "STRING and GAF": (
        {
            "9.protein.links.txt": lines(
                [(f"9.P{a}", f"9.P{b}", 700) for a, b in EDGES],
                " ",
                ("protein1", "protein2", "combined_score"),
            ),
            "goa.txt": "!gaf-version: 2.2\n"
            + lines(
                [
                    ("U", f"Q{n}", f"P{n}", how, f"GO:{(Y[n] + shift) % 3}", *"-" * 7, "taxon:9")
                    for n in IDS
                    for shift, how in enumerate(("enables", "NOT|enables"))
                ],
                "\t",
            ),
        },
        None,
    ),
    "Matrix Market": ({"m.mtx": saved(scipy.io.mmwrite, A), "m_classes.txt": lines(CLASSES)}, None),
    "TU": (
        {
            "D_A.txt": lines(PAIRS + 1, ", "),
            "D_edge_labels.txt": lines(PAIRS[:, 0] % 2),
            "D_graph_indicator.txt": lines([1] * N),
            "D_graph_labels.txt": "1\n",
            "D_node_labels.txt": lines(Y),
            "D_node_attributes.txt": lines(X, ", "),
        },
        X,
    ),
    "rows in order": (
        {
            "edge_list.csv": lines(
                [(a, b, 0.5) for a, b in EDGES], header=("prot1", "prot2", "score")
            ),
            "features.csv": lines(1 * WORDS),
            "labels.csv": lines(np.eye(3)[Y]),
            "nodes.csv": lines([f"Q{n}" for n in IDS], header=("uniprot",)),
            "split.pt": saved(
                lambda f: torch.save(
                    {k: torch.tensor(m).nonzero()[:, 0] for k, m in MASKS.items()}, f
                )
            ),
        },
        WORDS,
        True,
    ),
    "arrays": (
        {
            f"{k}.npy": saved(np.save, v)
            for k, v in {"edge_index": PAIRS.T, "x": X, "y": Y, **MASKS}.items()
        },
        X,
        True,
    ),
    "LINQS": (
        {
            "a.cites.tab": "DIRECTED\tcites\nNO_FEATURES\n"
            + lines([(0, f"paper:{a}", "|", f"paper:{b}") for a, b in EDGES], "\t"),
            "a.paper.tab": "NODE\tpaper\ncat=0,1,2:label\t"
            + "".join(f"numeric:w{w}:0.0\t" for w in range(8))
            + "string:summary\n"
            + lines(
                [(n, f"label={Y[n]}", *(f"w{w}=1" for w in ONES[n]), "summary=w") for n in ORDER],
                "\t",
            ),
        },
        WORDS,
    ),
    "Pajek": (
        {
            "g.net": f"*Vertices {N}\n"
            + lines([(n + 1, '"Same name"') for n in IDS], " ")
            + "*Arcs\n*Edges\n"
            + lines(PAIRS + 1, " "),
            "g.clu": f"*Vertices {N}\n" + lines(Y),
        },
        None,
    ),
    "GraphML": ({"g.graphml": "\n".join(nx.generate_graphml(NETWORK))}, X),
    "GEXF": ({"g.gexf": "\n".join(nx.generate_gexf(NETWORK))}, X),
    "GML": (
        {
            "g.gml": "graph\n[\n"
            + "".join(f'node [ id {n} label "{NAMES[n]}" value {Y[n]} ]\n' for n in ORDER)
            + "".join(f"edge [ source {a} target {b} ]\n" for a, b in EDGES + EDGES[:1])
            + "]"
        },
        None,
    ),
    "node-link": (
        {"g.json": json.dumps(nx.node_link_data(network(group=Y.tolist(), x=X.tolist())))},
        X,
    ),
    "Parquet": (
        {
            "edges.parquet": pd.DataFrame(EDGES, columns=["src", "dst"]).to_parquet(),
            "nodes.parquet": pd.DataFrame({"y": Y, "vector": [*X], "fold": PART})
            .iloc[ORDER]
            .to_parquet(),
        },
        X,
        True,
    ),
    "PyG": (
        {
            "g.pt": saved(
                lambda f: torch.save(
                    Data(torch.tensor(X), torch.tensor(PAIRS.T), y=torch.tensor(Y)), f
                )
            )
        },
        X,
    ),
    "an unknown array": ({"g.npz": saved(np.savez, edges=PAIRS, y=Y, tfidf=X, year=Y + 2000)}, X),
    "a turned array": (
        {"g.mat": saved(scipy.io.savemat, {"A": A, "label": Y, "node_feat": X.T})},
        X,
    ),
}


@pytest.fixture
def said(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("bench"), "propagate", True)
    return caplog


def assert_is_the_graph(graph, features, has_split=False):
    assert ((graph.adjacency + graph.adjacency.T).toarray() > 0).tolist() == (
        (A + A.T).toarray() > 0
    ).tolist()
    assert graph.labels.toarray().tolist() == np.eye(3)[Y].tolist()
    if features is None:
        assert graph.features is None
    else:
        assert sp.csr_array(graph.features).toarray().tolist() == (1.0 * features).tolist()
    parts = [[own.tolist() for own in (s.train, s.val, s.test)] for s in graph.published_splits]
    assert parts == [np.arange(N).reshape(3, 10).tolist()] * has_split


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_the_graph_and_says_where_it_came_from(write, layout):
    files, *meant = LAYOUTS[layout]
    graph = load_graph(write(files))
    assert_is_the_graph(graph, *meant)
    text = describe(summarise(graph, "", graph.default_split))
    assert re.search(r"Read from\n(.*\n)*  edges: ", text) and "\n  labels: " in text


@pytest.mark.parametrize(
    "layout", [n for n, (files, *_) in LAYOUTS.items() if "dataset.yaml" not in files]
)
def test_packed_and_as_windows_saves_it(write, layout):
    rng, (files, *meant) = random.Random(layout), LAYOUTS[layout]
    changed = {
        name.removesuffix(".gz") + rng.choice([".gz", ".bz2", ".xz"]): text.replace(
            "\n", "\r\n"
        ).encode(rng.choice(["utf-8-sig", "utf-16"]))
        for name, text in files.items()
        if isinstance(text, str)
    }
    kept = {name: content for name, content in files.items() if isinstance(content, bytes)}
    assert_is_the_graph(load_graph(write(kept | changed)), *meant)


COMMUNITIES = [[*range(9)], [*range(5, 20)], [3, 25, 26, 27], [28, 29]]


@pytest.mark.parametrize(
    "files",
    [
        {"g.all.cmty.txt.gz": lines(COMMUNITIES, "\t")},
        {"labels.txt": lines(COMMUNITIES, " ")},
        {"teams.csv": lines([(f"team{n}", *own) for n, own in enumerate(COMMUNITIES)])},
        {"communities.json": json.dumps(dict(enumerate(COMMUNITIES)))},
        {"c.cmty.txt": lines([(n, *own[::-1]) for n, own in enumerate(COMMUNITIES)], "\t")},
        {"sets.gmt": lines([(f"s{n}", "na", *own) for n, own in enumerate(COMMUNITIES)], "\t")},
        *(
            {
                "clusters.csv": "cluster,members\n"
                + lines((n, mark.join(map(str, own))) for n, own in enumerate(COMMUNITIES))
            }
            for mark in " ;,"
        ),
        {"g.json": json.dumps({"communities": COMMUNITIES, "overlap": False})},
        {
            "g_genres.json": by_node(
                [[f"g'{c}" for c, own in enumerate(COMMUNITIES) if n in own] for n in IDS]
            )
        },
    ],
)
def test_lists_of_members(write, files):
    graph = load_graph(write({"edges.csv": EDGE_LIST} | files))
    assert [np.flatnonzero(column).tolist() for column in graph.labels.toarray().T] == COMMUNITIES


PLAIN = {"edges.csv": EDGE_LIST, "labels.csv": table(node=IDS, label=Y)}
DOUBTS = {
    "'mature'; .*'partner'": {
        "edges.csv": EDGE_LIST,
        "t.csv": table(id=IDS, mature=Y > 0, days=X[:, 0], partner=Y > 1),
    },
    "a.cmty.txt; b.cmty.txt": {"edges.csv": EDGE_LIST}
    | {f"{n}.cmty.txt": lines(COMMUNITIES) for n in "ab"},
    "a_edges.csv; b_edges.csv": {
        "a_edges.csv": EDGE_LIST,
        "b_edges.csv": EDGE_LIST,
        "labels.csv": PLAIN["labels.csv"],
    },
    "a_feats.npy; b_feats.npy": PLAIN | {f"{n}_feats.npy": saved(np.save, X) for n in "ab"},
    "survey.csv may hold features": PLAIN | {"survey.csv": table(node=IDS, **ABC)},
    "node 0 or node 1": {"edges.csv": lines([e for e in EDGES if 0 not in e]), "y.txt": lines(Y)},
    "one community": {
        "edges.csv": EDGE_LIST,
        "labels.txt": lines([range(n, n + 3) for n in range(20)]),
    },
    "'class'; .*'group'": {
        "g.graphml": "\n".join(
            nx.generate_graphml(network(**{"class": CLASSES, "group": CLASSES[::-1]}))
        )
    },
    "first columns, or the columns 'rater', 'ratee'": PLAIN
    | {
        "edges.csv": lines(
            [(a, 1 + b % 3, b) for a, b in EDGES], header=("rater", "stars", "ratee")
        )
    },
    "first_id: listed": {
        "links.csv": EDGE_LIST,
        "nodes.csv": table(id=IDS, label=Y),
        "feats.npy": saved(np.save, X[ORDER]),
    },
    "'y'; .*'use'": {
        "links.csv": EDGE_LIST,
        "nodes.csv": table(id=IDS, x=X[:, 0], y=np.arange(N) % 5, use=CLASSES),
    },
    "'Label'; .*'party'": {
        "links.csv": EDGE_LIST,
        "nodes.csv": table(Id=IDS, Label=NAMES[:15] * 2, party=CLASSES),
    },
    "only be among the features": {
        "edges.csv": EDGE_LIST,
        "t_features.csv": table(views=900 + Y, mature=Y > 0, numeric_id=IDS),
    },
    "tfidf, bert": {"g.npz": saved(np.savez, edges=PAIRS, y=Y, tfidf=X, bert=X)},
}


@pytest.mark.parametrize("candidates", DOUBTS)
def test_two_readings_are_refused_with_a_manifest_that_works(write, candidates):
    folder = write(DOUBTS[candidates])
    with pytest.raises(BenchError, match=candidates) as refusal:
        load_graph(folder)
    (folder / "dataset.yaml").write_text(str(refusal.value).partition("\n\n")[2])
    assert load_graph(folder).num_nodes == N


def test_what_loaded_by_its_names_stays_the_same_graph(write, said):
    strays = {
        "nodes.csv": table(node=IDS, **ABC, split=PART),
        "notes.json": "{",
        "attributes.json": '{"year": 2020}',
        "layout.csv": table(node=IDS, x=X[:, 0], y=X[:, 1]),
        "out.csv": table(node=IDS, split=PART, predicted=Y, p=X[:, 0], q=X[:, 1]),
    }
    folder, inputs = write(PLAIN | strays), Inputs()
    with inputs.reading():
        assert load_graph(folder).fingerprint == load_graph(write(PLAIN)).fingerprint
    assert "not read: columns 'a', 'b', 'c'" in said.text
    inputs.protect([folder / "out.csv"])
    declined = {"x_attributes.csv": table(node=IDS, **ABC), "dataset.yaml": "features: none"}
    assert load_graph(write(PLAIN | declined)).features is None


CLASS_TABLE = {"labels.csv": PLAIN["labels.csv"]}
SHUFFLED = network()
OTHER_KINDS = {
    "a time first": (
        CLASS_TABLE
        | {
            "links.csv": lines(
                [(900 + n, *e) for n, e in enumerate(EDGES)], header=("t", "u_a", "u_b")
            )
        },
        None,
    ),
    "counts first": (CLASS_TABLE | {"edges.txt": lines([(N, len(EDGES)), *EDGES], " ")}, None),
    "networkx's GML": (CLASS_TABLE | {"g.gml": "\n".join(nx.generate_gml(SHUFFLED))}, None),
    "networkx's Pajek": (CLASS_TABLE | {"g.net": "\n".join(nx.generate_pajek(SHUFFLED))}, None),
    "pairs as text": (CLASS_TABLE | {"edges.npy": saved(np.save, PAIRS.astype(str))}, None),
    "class, then node": (PLAIN | {"labels.csv": lines(zip(Y, IDS, strict=True))}, None),
    "classes called like parts": (
        PLAIN | {"labels.csv": table(node=IDS, dev=Y == 0, ops=Y == 1, test=Y == 2)},
        None,
    ),
    "a column for each label": (
        {
            "links.csv": EDGE_LIST,
            "nodes.csv": table(id=IDS, **{f"label_{'abc'[c]}": c == Y for c in range(3)}, **ABC),
        },
        X,
    ),
    "features beside arrays": (
        {"g.npz": saved(np.savez, edges=PAIRS, y=Y), "features.csv": table(node=IDS, **ABC)},
        X,
    ),
    "arrays that are no features": (
        {"g.npz": saved(np.savez, edges=PAIRS, y=Y, y_hot=np.eye(3)[Y], coords=X, a2=A.toarray())},
        None,
    ),
    "word2vec": (PLAIN | {"g.emb": lines([(N, 3), *((n, *X[n]) for n in ORDER)], " ")}, X),
    "a feature a row": (
        PLAIN | {"features.csv": lines(np.argwhere(WORDS), header=("node_id", "feature_id"))},
        WORDS,
    ),
    "vectors of whole numbers": (
        PLAIN | {"features.csv": table(node=IDS, v=[[n, 1990, 150, 99] for n in IDS])},
        np.array([[n, 1990, 150, 99] for n in IDS]),
    ),
}


@pytest.mark.parametrize("kind", OTHER_KINDS)
def test_content_wins_over_position(write, kind):
    files, features = OTHER_KINDS[kind]
    assert_is_the_graph(load_graph(write(files)), features)


@pytest.mark.parametrize(("first_id", "rows"), [("listed", ORDER), (0, IDS)])
def test_rows_without_ids_follow_the_order_that_was_asked_for(write, first_id, rows):
    files = {"feats.npy": saved(np.save, X[rows]), "dataset.yaml": f"first_id: {first_id}"}
    assert_is_the_graph(load_graph(write(DOUBTS["first_id: listed"] | files)), X)


def test_a_file_that_was_found_is_never_written_over(write):
    folder, inputs = write(LAYOUTS["MUSAE"][0]), Inputs()
    with inputs.reading():
        load_graph(folder)
    with pytest.raises(BenchError, match="will not write over"):
        inputs.protect([folder / "git_target.csv"])


def test_categories_gaps_and_names_among_the_features(write):
    size, region = (
        np.where(np.arange(N) % 5, X[:, 0], np.nan),
        np.array(["N", "S", ""])[np.arange(N) % 3],
    )
    columns = {"name": NAMES, "size": size, "region": region, "user_id": range(500, 500 + N)}
    graph = load_graph(write(PLAIN | {"features.csv": table(node=IDS, **columns)}))
    meant = np.c_[np.nan_to_num(size, nan=np.nanmean(size)), region == "N", region == "S"]
    np.testing.assert_allclose(graph.features, meant, rtol=1e-6)
    assert graph.feature_names == ["size", "region=N", "region=S"]
    notes = "\n".join(graph.reading)
    for note in (
        "mean: column 'size'",
        "each: column 'region'",
        "text: column 'name'",
        "ids: column 'user_id'",
    ):
        assert note in notes


@pytest.mark.parametrize("row", [0, 4])
@pytest.mark.parametrize(("mark", "gap"), [(",", ""), (",", "NaN"), (";", "")])
def test_features_without_ids_may_have_gaps_and_decimal_commas(write, mark, gap, row):
    cells, meant = X.astype(str), X.copy()
    cells[row, 0], meant[row, 0] = gap, np.delete(X[:, 0], row).mean()
    text = lines(cells, mark).replace(".", "," if mark == ";" else ".")
    graph = load_graph(write(PLAIN | {"features.csv": text}))
    np.testing.assert_allclose(graph.features, meant, rtol=1e-5)


def test_utf_8_whose_only_symbol_is_a_minus_sign(write):
    text = table(node=IDS, a=-abs(X[:, 0]), side=["east", "south"] * 15, b=X[:, 1])
    graph = load_graph(write(PLAIN | {"features.csv": text.replace("-", "−").encode()}))
    assert graph.features[:, :2].tolist() == np.c_[-abs(X[:, 0]), X[:, 1]].tolist()


def test_indices_of_features_may_be_written_with_a_point(write):
    files = {"g_features.json": by_node([[*map(float, own)] for own in ONES])}
    assert_is_the_graph(load_graph(write(PLAIN | files)), WORDS)


@pytest.mark.parametrize(
    "leak", [10 * Y + 3, Y == 1, CLASSES, [f"{c}{n % 2}" for n, c in enumerate(CLASSES)], None]
)
def test_a_feature_that_gives_the_label_away_is_named(write, said, leak):
    columns = ABC | {"side": ["p", "q"] * 15} | ({} if leak is None else {"leak": leak})
    load_graph(write(PLAIN | {"features.csv": table(node=IDS, **columns)}))
    assert re.findall(r"read off the feature (.*?)\. ", said.text) == ["'leak'"] * (
        leak is not None
    )


def test_a_cell_can_be_declared_one_label(write):
    labels = table(node=IDS, labels=np.array(["a|b", "b|c", "a"])[Y])
    files = {"labels.csv": labels, "dataset.yaml": "labels: {separator: none}"}
    assert list(load_graph(write(PLAIN | files)).label_names) == ["a", "a|b", "b|c"]


class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)


BOMB = (
    '<?xml version="1.0"?><!DOCTYPE g [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><graphml>&b;</graphml>'
)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"g.graphml": BOMB}, "XML entities"),
        ({"g.json": "[" * 10**6}, "nested too deeply"),
        ({"g.gml": "graph [" + " a [" * 10**4}, "nested too deeply"),
        (
            {"g.pt": saved(lambda f: torch.save({"x": Payload()}, f))},
            "mkdir, which is never loaded|not a readable",
        ),
        ({"g.net": "*Vertices 99999999999\n*Edges\n1 2\n"}, "past the limit"),
        ({"g.gexf": "<gexf"}, "not a readable XML"),
        ({"g.graphml": "\n".join(nx.generate_graphml(network(label=NAMES)))}, "has no labels"),
        (
            {"edges.csv": EDGE_LIST, "labels.csv": table(Id=IDS, Label=NAMES)},
            "no column holds classes",
        ),
        ({"edges.csv": EDGE_LIST, "nodes.csv": table(id=IDS, age=20 + Y)}, "has no labels"),
        (PLAIN | {"node_feats.npy": saved(np.save, X[:9])}, "9 rows are not one for each node"),
        (
            {
                "links.csv": EDGE_LIST,
                "nodes.csv": table(id=IDS, label=Y, **ABC) + "Total,9,1,1,1\n",
            },
            "'Total' is in no other file",
        ),
        ({"links.csv": EDGE_LIST, "y.txt": lines(Y), "role.json": "{"}, "not a readable JSON"),
        (PLAIN | {"features.pkl": b"\x80"}, "format that is not read.*features: none"),
        (PLAIN | {"features.npy": saved(np.save, np.ones((N, 2, 2)))}, "has the shape"),
        (
            PLAIN
            | {
                "features.csv": table(node=IDS, a=np.where(Y == 0, np.arange(N) + 0.5, "n.d."), b=Y)
                + "30,1.5,0\n31,0.25,0\n"
            },
            "'n.d.' is not a finite number",
        ),
        (PLAIN | {"node_attributes.json": "{"}, "not a readable JSON"),
        (
            PLAIN | {"features.csv": table(node=IDS, debt=[f"({n}.5)" for n in IDS], kind=CLASSES)},
            r"'\(\d+.5\)' is not a finite number",
        ),
        ({"g.NODE.tab": "NODE\tpaper\ncat=a,b:label\n1\tlabel=a\tw=1\n"}, "not declare.*'w'"),
    ],
)
def test_what_is_refused(write, monkeypatch, files, message):
    monkeypatch.chdir(folder := write(files))
    with pytest.raises(BenchError, match=message):
        load_graph(folder)
    assert not Path("ran").exists()


@settings(max_examples=300)
@given(st.sampled_from([*LAYOUTS]), st.integers(0, 10**6))
def test_no_damage_ends_in_a_traceback(write, layout, seed):
    rng, files = random.Random(seed), dict(LAYOUTS[layout][0])
    name = rng.choice([*files])
    content = files[name] if isinstance(files[name], bytes) else files[name].encode()
    start = rng.randrange(min(len(content), rng.choice([40, 10**6])))
    gap = rng.choice([0, 1, 5, 10**6])
    files[name] = (
        content[:start] + rng.choice([b"", b"\n", b",", b"x", b"-1", b" "]) + content[start + gap :]
    )
    try:
        graph = load_graph(folder := write(files))
    except BenchError as error:
        assert folder.name in str(error)
    else:
        assert graph.adjacency.shape[0] == graph.labels.shape[0]


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("folder", "counts"),
    [("deezer", (47_538, 222_887, 0, 84)), ("mlgnc/HumanGo", (3_106, 15_978, 32, 14))],
)
def test_real_folders(folder, counts):
    path = Path(os.environ["BENCH_MIRROR"], folder)
    if not path.is_dir():
        pytest.skip(f"the mirror has no {folder}")
    summary = summarise(graph := load_graph(path), "", graph.default_split)
    assert tuple(summary[key] for key in ("nodes", "edges", "features", "labels")) == counts
