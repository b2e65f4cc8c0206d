"""However a graph's tables are saved, they give the graph that was meant."""

import csv
import gzip
import io
import random

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.datamodules.tables.delimited import TextSheet
from bench.datamodules.tables.header import find_table

IDS = {
    "from 0": [str(number) for number in range(30)],
    "sparse": [str(number * 37 + 5) for number in range(30)],
    "coded": [f"P{number}" for number in range(30)],
    "awkward": ["007", "7", "NA", "null", "Zoë", "José", "Ann Lee", "O'Neil", "1.10", "1.1", "=1+1"]
    + [f"{letter}ix" for letter in "abcdefghijklmnopqrs"],
}
LABELS = ["R&D", "a_b", "café"]
HEADERS = {
    "edges": [("source", "target", "weight"), ("SRC", "Dst", "W"), ("From", "To", "Weight")],
    "node": ["node", "ID", "Node ID"],
}


def made_up(rng, ids):
    pairs = {frozenset((node, rng.choice(ids))) for node in ids * 2}
    edges = {tuple(sorted(pair)): rng.randint(1, 40) / 4 for pair in pairs if len(pair) == 2}
    labels = {node: rng.sample(LABELS, rng.choice([1, 1, 2])) for node in rng.sample(ids, 24)}
    features = {node: [rng.randint(-99, 99) / 4, rng.randint(0, 1), 0.5] for node in ids}
    return dict(sorted(edges.items())), labels, features


def save(rng, header, rows):
    """A file's suffix and bytes, with a random choice of people's habits."""
    delimiter = rng.choice([",", ";", "\t", " ", "  "])
    comma = delimiter in ";\t" and rng.random() < 0.5
    quote, pad = rng.random() < 0.2, " " * (rng.random() < 0.2)
    rows = rng.sample(rows, len(rows))
    has_header = rng.random() < 0.6 or header[1:] == LABELS
    if has_header and delimiter.strip(" ") and rng.random() < 0.3:
        header, rows = ["", *header], [[place, *row] for place, row in enumerate(rows)]
    rows = [header] * has_header + rows
    if rng.random() < 0.1:
        book, content = openpyxl.Workbook(), io.BytesIO()
        for row in [["My data"], []] * (rng.random() < 0.5) + rows:
            book.active.append(list(row))
        book.save(content)
        return ".xlsx", content.getvalue()

    def cell(value):
        text = str(value).replace(".", ",") if comma and isinstance(value, float) else str(value)
        return f'"{text}"' if quote or delimiter[0] in text else f"{pad}{text}{pad}"

    lines = [delimiter.join(map(cell, row)) for row in rows]
    for _ in range(rng.choice([0, 0, 2])):
        lines.insert(rng.randrange(len(lines) + 1), rng.choice(["", "  ", delimiter, "# note"]))
    top = rng.choice([[], [], ["# made by me, 2024", "%"], ["Export of the survey", ""]])
    text = rng.choice(["\n", "\r\n"]).join(top + lines + [""] * rng.randint(0, 2))
    content = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]))
    return (".txt.gz", gzip.compress(content)) if rng.random() < 0.2 else (".csv", content)


def saved_graph(seed):
    rng = random.Random(seed)
    kind = rng.choice(list(IDS))
    edges, labels, features = made_up(rng, IDS[kind])
    node, layout = rng.choice(HEADERS["node"]), rng.choice(["long", "wide", "|", ";", ","])
    spell = float if kind in ("from 0", "sparse") and rng.random() < 0.3 else str
    tables = {
        "edges": (rng.choice(HEADERS["edges"]), [[*map(spell, e), w] for e, w in edges.items()]),
        "features": ([node, "f1", "f2", "f3"], [[n, *row] for n, row in features.items()]),
        "labels": ([node, "labels"], [[n, layout.join(names)] for n, names in labels.items()]),
    }
    if layout == "long":
        tables["labels"] = [node, "label"], [[n, name] for n in labels for name in labels[n]]
    elif layout == "wide":
        rows = [[n, *(int(name in labels.get(n, ())) for name in LABELS)] for n in IDS[kind]]
        tables["labels"] = [node, *LABELS], rows
    files = {role: save(rng, *table) for role, table in tables.items()}
    return {role + suffix: data for role, (suffix, data) in files.items()}, edges, labels, features


def assert_is(graph, edges, labels, features):
    ids, pairs, marks = graph.node_ids, graph.adjacency.tocoo(), graph.labels.tocoo()
    found = {(ids[a], ids[b]): w for a, b, w in zip(*pairs.coords, pairs.data, strict=True)}
    assert found == edges | {(b, a): weight for (a, b), weight in edges.items()}
    found = {(ids[row], graph.label_names[label]) for row, label in zip(*marks.coords, strict=True)}
    assert found == {(node, name) for node in labels for name in labels[node]}
    assert dict(zip(ids, graph.features.tolist(), strict=True)) == features


@settings(max_examples=100)
@given(st.integers(0, 10**6))
def test_any_mix_of_habits_gives_the_graph_that_was_meant(read, seed):
    files, *meant = saved_graph(seed)
    assert_is(read(files, weighted=True), *meant)


CELLS = ["1", "01", "2.50", "", "NA", "é", "a b", 'say "hi"', "x,y", "12345678", "long" * 9]


@given(
    st.lists(st.tuples(*[st.sampled_from(CELLS)] * 2), max_size=9),
    st.sampled_from(",\t;|"),
    st.sampled_from(["", "\n# a note\n", "source,target\n", ",\n"]),
)
def test_rows_below_the_sample_are_read_as_they_were_written(later, mark, between):
    rows = [(str(n), str(n + 1)) for n in range(210)] + [row for row in later if any(row)]
    csv.writer(text := io.StringIO(), delimiter=mark, lineterminator="\n").writerows(rows)
    written = "source,target\n".replace(",", mark) + text.getvalue()
    written = written.replace("\n205", "\n" + between.replace(",", mark) + "205", 1)
    table = find_table(TextSheet("edges", written), edges=True)
    cells = table.text([0, 1])
    assert [tuple(cells.words[code] for code in row) for row in cells.codes] == rows
    assert table.place(len(rows) - 1) == f"line {written.count(chr(10))}"


def test_the_order_of_rows_and_the_layout_of_labels_leave_the_fingerprint(read):
    clean = read({})
    for labels in (
        "node,label\nc,z1\na,y1\nb,y1\na,x1\n",
        "id,z1,x1,y1\nb,0,0,1\nc,1,0,0\na,0,1,1",
    ):
        other = read({"edges.csv": "d c\nb a\nc b\n", "labels.csv": labels})
        assert other.fingerprint == clean.fingerprint
        assert (other.node_ids, other.label_names) == (["a", "b", "c", "d"], ["x1", "y1", "z1"])


@pytest.mark.parametrize(
    "edges",
    [
        "target,source\nb,a\nc,b\nd,c\n",
        "id,src,dst,year\n1,a,b,2001\n2,b,c,2002\n3,c,d,2003\n",
        "source,target,start,end\na,b,1,2\nb,c,1,2\nc,d,1,2\n",
        "gene1,gene2,source\na,b,web\nb,c,web\nc,d,lab\n",
        "person,friend\na,b\nb,c\nc,d\n",
        "gene1,gene2,s,t,r\na,b,1,1,1\nb,c,1,1,1\nc,d,1,1,1\n",
        "# Directed graph\n# ToNodeId\tFromNodeId\nb\ta\nc\tb\nd\tc\n",
        "#source,target\na,b\nb,c\nc,d\n",
        "sep=;\nsource;target;;\na;b;;\nb;c;;\nc;d;;\n",
        ",,\n,source,target\n,a,b\n,b,c\n,c,d\n",
        "Made by:,Ann\nYear:,2024\n\nsource,target\na,b\nb,c\nc,d\n",
        "source,target\na,b\nsource,target\nb,c\nc,d\n",
        '"source" "target"\n"1" "a" "b"\n"2" "b" "c"\n"3" "c" "d"\n',
        "0,a,b\n1,b,c\n2,c,d\n",
        ",0,1\n0,a,b\n1,b,c\n2,c,d\n",
        'source,target,note\na,b,"two\nlines"\nb,c,5" disk\nc,d,\n',
        "a\tb\rb c\rc \t d",
        "```csv\nsource,target\n-,-\na,b\nb,c\nc,d\n```\n",
    ],
)
def test_edge_lists_keep_their_direction(read, edges):
    graph = read({"edges.txt": edges}, direction="along")
    assert graph.node_ids == ["a", "b", "c", "d"]
    assert graph.adjacency.toarray().tolist() == np.eye(4, k=1).tolist()


@pytest.mark.parametrize(
    "labels",
    [
        "a x1 y1\nb y1\nc z1\nd\n",
        "a,x1,y1\nb,y1\nc,z1\n",
        "node,labels\na,x1,y1\nb,y1\nc,z1\nd,\n",
        "node,labels\na,\"['x1', 'y1']\"\nb,['y1']\nc,['z1']\nd,[]\n",
        'node,labels\na,"x1, y1"\nb,y1\nc,z1\n',
        "node,label1,label2\na,x1,y1\nb,y1,\nc,z1,\n",
        "label,name,id\nx1;y1,Ann,a\ny1,Bob,b\nz1,Cy,c\n",
        "gene,function\na,x1\na,y1\nb,y1\nc,z1\nc,z1\n",
        ",x1,y1,z1\na,True,True,False\nb,False,True,False\nc,False,False,True\n",
        "node;x1;y1;z1\na;1,0;1,0;0,0\nb;0,0;1,0;0,0\nc;0,0;0,0;1,0\nd;;;\n",
        "node,x1,y1,z1,note\na,1,1,0,seen\nb,0,1,0,seen\nc,0,0,1,seen\n",
        "node,x1,y1,z1\na,x,x,\nb,,x,\nc,,,x\n",
    ],
)
def test_layouts_of_labels(read, labels):
    graph = read({"labels.csv": labels})
    assert graph.label_names == ["x1", "y1", "z1"]
    assert graph.labels.toarray().tolist() == [[1, 1, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]]
    assert (graph.task, graph.labelled.tolist()) == ("multilabel", [True, True, True, False])


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ("node,label\na,p|q\na,<b>\nb,=1+1\nc,r/s\n", ["<b>", "=1+1", "p|q", "r/s"]),
        ("node,label\na,p|q\nb,r\n", ["p|q", "r"]),
        ("node,labels\na,p|q;r\nb,p|q\nc,r\n", ["p|q", "r"]),
        (
            'node,label\na,"Sport, indoor"\nb,"Sport, outdoor"\n',
            ["Sport, indoor", "Sport, outdoor"],
        ),
        (
            "node,label\na,deep learning\nb,machine learning\n",
            ["deep learning", "machine learning"],
        ),
        ("node,label\na,10.0\nb,2\nc,2.0\n", ["2", "10"]),
        ("node,label\na,3 1\nb,2\n", ["1", "2", "3"]),
        ("node,y\na,[1 0 1]\nb,[0 1 0]\n", ["0", "1", "2"]),
    ],
)
def test_names_of_labels(read, labels, names):
    assert read({"labels.csv": labels}).label_names == names


def test_what_numpy_and_pandas_write(read):
    edges, features = io.BytesIO(), np.arange(8.0).reshape(4, 2) + 0.5
    np.savetxt(edges, [[0, 1], [1, 2], [2, 3]])
    graph = read(
        {
            "edges.txt": edges.getvalue(),
            "labels.csv": pd.Series([1, 0, None, 1]).to_csv(),
            "features.csv": pd.DataFrame(features).to_csv(),
        }
    )
    assert graph.node_ids == ["0", "1", "2", "3"]
    assert graph.labels.toarray().tolist() == [[0, 1], [1, 0], [0, 0], [0, 1]]
    assert graph.features.tolist() == features.tolist()


@pytest.mark.parametrize(
    "features",
    [
        "node,f,g\na,1234.5,1\nb,-2,True\n",
        'node,f,g\na,"1,234.5",1\nb,−2,1\n',
        "node;f;g\na;1.234,5;1\nb;-2;1\n",
        "node;f;g\na;1\xa0234,5;1\nb;-2e0;1\n",
        "a 1234,5 1\nb -2,0 1\n",
        "node,f,g\na,１２３４．５,1\nb,-2,1\n",
    ],
)
def test_spellings_of_numbers(read, features):
    graph = read({"features.csv": features})
    assert graph.features.tolist() == [[1234.5, 1], [-2, 1], [0, 0], [0, 0]]


@pytest.mark.parametrize(
    ("edges", "labels"),
    [
        ("u,v\nv,w\nw,x\n", "w,p\nu,p\nv,q\n"),
        ("Ann,x\nx,7\n7,8\n", "Ann,p\n7,q\n8,q\n"),
        ("be,to\nto,name\nname,id\n", "id,class\nname,label\nto,class\nbe,label\n"),
    ],
)
def test_a_first_row_that_resembles_a_header_is_kept(read, edges, labels):
    graph = read({"edges.csv": edges, "labels.csv": labels})
    assert (graph.adjacency.nnz, graph.labelled.sum()) == (6, labels.count("\n"))


@pytest.mark.parametrize("top", ["", "2024 edge list\n", "%%MatrixMarket matrix\n12 12 12\n"])
def test_numbered_nodes_without_any_header(read, top):
    graph = read(
        {
            "edges.txt": top + "".join(f"{n} {(n + 1) % 12} 1\n" for n in range(12)),
            "labels.txt": "".join(f"{n} {n % 5} {n % 5 + 1}\n" for n in range(12)),
        }
    )
    assert (graph.num_nodes, graph.adjacency.nnz, graph.num_labels) == (12, 24, 6)
    assert graph.labels[[7]].indices.tolist() == [2, 3]


def test_hashtags_are_nodes_not_comments(read):
    graph = read({"edges.csv": "#ai,#ml\n#ml,#db\n", "labels.csv": "#ai,x\n#ml,y\n#db,x\n"})
    assert (graph.node_ids, graph.adjacency.nnz) == (["#ai", "#db", "#ml"], 4)


def test_a_list_of_nodes_may_have_spaces_in_its_ids(read):
    files = {
        "edges.csv": "Ann Lee,Bob Ray\nBob Ray,Cy Fox\n",
        "labels.csv": "Ann Lee,x\nBob Ray,y\n",
        "nodes.txt": "Ann Lee\nBob Ray\nCy Fox\nDi Poe\n",
    }
    assert read(files).node_ids == ["Ann Lee", "Bob Ray", "Cy Fox", "Di Poe"]
