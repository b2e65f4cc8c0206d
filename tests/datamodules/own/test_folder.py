import gzip
import io
import logging
import pickle
import re
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.datamodules import limits
from bench.datamodules.catalog import load_graph, resolve_dataset, source_name
from bench.datamodules.splits import make_split
from bench.errors import BenchError

EXAMPLE = Path(__file__).parents[3] / "examples/graph"


def test_the_example_is_multilabel_with_unlabelled_nodes():
    graph = load_graph(EXAMPLE)
    assert (graph.name, graph.task, graph.num_nodes) == ("graph", "multilabel", 100)
    assert make_split(graph, graph.default_split, 0).sizes == {"train": 54, "val": 18, "test": 18}


def test_a_folder_and_its_files_are_one_source(monkeypatch):
    monkeypatch.chdir(EXAMPLE.parent)
    sources = {resolve_dataset(path) for path in ("graph", "./graph/", "graph/edges.csv")}
    assert sources == {str(EXAMPLE)}
    assert source_name(str(EXAMPLE)) == "graph"


def test_stray_rows_are_counted_on_screen(read, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("bench"), "propagate", True)
    caplog.set_level(logging.INFO, "bench")
    graph = read(
        {
            "edges.csv": "source,target\na,b\na,b\nb,a\nc,c\nb,c\nc,d\n",
            "labels.csv": "node,label\na,p\na,p\nb,q\ne,q\n",
            "features.csv": "node,f\na,1\na,1\nb,2\nc,3\nf,4\n",
            "split.csv": "node,split\na,train\nb,val\nc,test\ne,test\ng,test\n",
        }
    )
    assert graph.node_ids == list("abcdef")
    assert graph.features.ravel().tolist() == [1, 2, 3, 0, 0, 4]
    assert {what: count for what, count in graph.cleaning.items() if count} == {
        "edge lines": 6,
        "loops dropped": 1,
        "duplicate edges dropped": 1,
        "pairs listed in both directions": 1,
        "ids only in edges": 1,
        "ids only in features": 1,
        "ids only in split (left out)": 1,
        "unlabelled nodes left out of the split": 1,
        "duplicate labels dropped": 1,
        "duplicate feature rows dropped": 1,
        "nodes without features (given zeros)": 2,
    }
    assert "loops dropped: 1; duplicate edges dropped: 1" in caplog.text
    split = make_split(graph, graph.default_split, 3)
    assert [part.tolist() for part in (split.train, split.val, split.test)] == [[0], [1], [4]]


@pytest.mark.parametrize(
    ("files", "warning"),
    [
        ({"labels.csv": "node,label\na,bio\nb,BIO\n"}, "took 'BIO' and 'bio' as two labels"),
        ({"labels.csv": "node,label\na,p|q\nb,r\n"}, "line 2: took 'p|q' as one label"),
        ({"featurs.csv": "node,f\na,1\n"}, "not read: featurs.csv"),
    ],
)
def test_what_may_be_a_slip_is_said(read, caplog, monkeypatch, files, warning):
    monkeypatch.setattr(logging.getLogger("bench"), "propagate", True)
    read(files)
    assert warning in caplog.text


def test_the_task_is_detected_and_can_be_set(read):
    files = {"labels.csv": "node,label\na,p\nb,q\n"}
    assert read(files).task == "multiclass"
    assert read(files, task="multilabel").task == "multilabel"
    assert read(files | {"dataset.yaml": "task: multilabel"}).task == "multilabel"


@pytest.mark.parametrize(
    "edit",
    [
        {"edges.csv": "source,target\na,b\nb,c\nb,d\n"},
        {"labels.csv": "node,labels\na,x1|y1\nb,x1\nc,z1\n"},
        {"features.csv": "node,f\na,1\nb,2.5\n"},
        {"split.csv": "node,split\na,train\nb,test\nc,val\n"},
    ],
)
def test_editing_any_file_changes_the_fingerprint(read, edit):
    files = {"features.csv": "node,f\na,1\nb,2\n", "split.csv": "a,train\nb,val\nc,test\n"}
    assert read(files).fingerprint != read(files | edit).fingerprint


def test_a_manifest_names_files_columns_and_direction(read):
    graph = read(
        {
            "edges.csv": None,
            "labels.csv": None,
            "calls.dat": "callee:caller:n:secs\nж:b:1:1,500\nb:c:1:2\n".encode("cp1251"),
            "people.csv": "age,who,jobs,size\n30,ж,p/q,1\n40,b,q,2\n50,c,?,3\n",
            "dataset.yaml": """
                directed: true
                edges: {file: calls.dat, delimiter: ":", encoding: cp1251, decimal: ".",
                        source: Caller, target: 1, weight: secs}
                labels: {file: people.csv, node: who, columns: jobs, separator: /,
                         unlabelled: ["?"]}
                features: {file: people.csv, node: who, columns: [size, age]}
            """,
        },
        weighted=True,
    )
    assert (graph.directed, graph.node_ids, graph.label_names) == (True, list("bcж"), ["p", "q"])
    assert graph.adjacency.toarray().tolist() == [[0, 0, 1500], [2, 0, 0], [0, 0, 0]]
    assert graph.labels.toarray().tolist() == [[0, 1], [0, 0], [1, 1]]
    assert graph.features.tolist() == [[2, 40], [3, 50], [1, 30]]


def test_a_manifest_settles_a_doubtful_header(read):
    files = {"edges.csv": "ann,bob\na,b\ncy,di\nb,c\n"}
    with pytest.raises(BenchError, match="line 1: cannot tell whether"):
        read(files)
    assert read(files | {"dataset.yaml": "edges: {header: false}"}).num_nodes == 7
    assert read(files | {"dataset.yaml": "edges: {header: true}"}).num_nodes == 5


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    book.save(content)
    return content.getvalue()


def test_the_sheet_with_a_table_is_read_and_doubt_is_refused(read):
    table = [["node", "label"], ["a", "=x"], ["b", 2.0]]
    assert read({"labels.xlsx": workbook(Notes=[["Hi"]], Data=table)}).label_names == ["2", "=x"]
    two = {"labels.xlsx": workbook(Old=table[:2], New=table)}
    with pytest.raises(BenchError, match="sheets 'Old', 'New'"):
        read(two)
    assert read(two | {"dataset.yaml": "labels: {sheet: new}"}).num_labels == 2


FAULTS = [
    ("features.csv", "node,f\na,1\n\n# note\nb,abc\n", "line 5: in column 'f', 'abc' is not a"),
    ("features.csv", "a,oops,1\nb,2,3\nc,4,5\n", "line 1: in column 2, 'oops' is not a"),
    ("features.csv", "node,f\na,1\nb,inf\n", "line 3: in column 'f', 'inf' is too large"),
    ("features.csv", "node,f\na,1_0\n", "line 2: in column 'f', '1_0' is not a"),
    ("features.csv", "node,f\na,1e60\n", "line 2: in column 'f', '1e60' is too large"),
    ("features.csv", "node,f,g\na,1,2\nb,3\nc,4,5\n", "line 3: a ragged row"),
    ("features.csv", "node,f\na,1,5\nb,2,5\n", "line 2: a ragged row"),
    ("features.csv", "node,f\na,1\nb,2\na,3\n", "line 4: a conflicting duplicate: node 'a'"),
    ("features.csv", "node\tf\na\t1,234\nb\t12\n", "line 2: in column 'f', '1,234' may have"),
    ("features.csv", "node;f\na;1.234\nb;12\n", "line 2: in column 'f', '1.234' may have"),
    ("features.csv", "node;f\na;1,5\nb;2.5\n", "line 3: in column 'f', '2.5' mixes"),
    ("features.csv", "node,f,label\na,1,0\n", "line 1: the column 'label' would give"),
    ("features.csv", "node,f\na,1\nb,2\nTotal,3\n", "line 4: 'Total' is in no other file"),
    ("features.csv", "0.5,1\n0.7,2\n", "line 1: no id in this file is in"),
    ("features.xlsx", workbook(S=[[], ["id", "f"], ["a", "x"]]), "line 3: in column 'f', 'x'"),
    ("features.xlsx", b"PK\x03\x04junk", "not a readable .xlsx"),
    ("edges.csv", "source,target\na,b\nb\nc,d\n", "line 3: a ragged row"),
    ("edges.csv", "a\na,b\nb,c\n", "line 1: a ragged row"),
    ("edges.csv", "source,target\na,b\nb,c,d\n", "line 3: a ragged row"),
    ("edges.csv", "source,target\na,b\n,c\n", "line 3: an id is missing"),
    ("edges.csv", 'source,target,w\na,b,"1\nb,c,2\n', "line 2: a quote is opened"),
    ("edges.csv", "a,b\nb,c\nsource,target\n", "line 3: 'source' is in no other file"),
    ("edges.csv", "source,target\na,b\n#b,c\n", "line 3: '#b' may be a comment"),
    ("edges.csv", "source,target\na,b\nb,1.23457E+11\n", "line 3: the id '1.23457E+11' was round"),
    ("edges.csv", ",a,b,c,d,e\na,0,1,0,0,0\nb,1,0,1,0,0\n", "columns are not a list of edges"),
    ("edges.csv", "0,5,6\n1,6,7\n2,7,8\n3,8,9\n", "line 1: the first column may be sources or"),
    (
        "edges.csv",
        pickle.dumps([n / 7 for n in range(500)]),
        "is not UTF-8, UTF-16 or Windows-1252 text",
    ),
    ("edges.csv.gz", gzip.compress(b"a,b\nb,c\n")[:-9], "damaged gzip"),
    ("edges.csv", "", "is empty"),
    ("edges.csv", "source,target\n", "has a header and no rows"),
    ("labels.csv", "node,label\na,\nb,\n", "has no labelled node"),
    ("labels.csv", "node,p,q\na,0,0\nb,0,0\n", "no labelled node"),
    ("labels.csv", "node,p,q,r\na,1,0,0\nb,0,2,1\n", "line 3: in the column of label 'q', '2'"),
    ("labels.csv", "node,p,q\na,1,0\nb,,1\n", "line 3: in the column of label 'p', the 0 or 1"),
    ("labels.csv", "node,p,q\na,1,0\na,0,1\n", "line 3: a conflicting duplicate"),
    ("labels.csv", "node,p,p\na,1,0\nb,0,1\n", "line 1: each label's column needs a name"),
    ("labels.csv", "node,labels\na,p|q\nb,p\na,q\n", "line 2: 'p|q' looks like a list"),
    ("labels.csv", "node,label,has\na,p,1\na,q,0\n", "column 'label'; labels.csv, column 'has'"),
    ("labels.csv", "node,label\na,p\nb,q,r\n", "line 3: a ragged row"),
    ("labels.csv", "a,p,0.9\nb,q,0.1\n", "line 1: '0.9' is a score"),
    ("labels.csv", "node,label\nA,p\nb,q\n", "line 2: 'A' is not in"),
    ("split.csv", "node,split\na,train\nb,val\na,test\n", "line 4: the split overlaps: node 'a'"),
    ("split.csv", "node,split\na,train\nb,tset\n", "line 3: 'tset' is not train, val or test"),
    ("dataset.yaml", "direkted: true", "Did you mean 'directed'?"),
    ("dataset.yaml", "edges: {sorce: a}", "Did you mean 'edges.source'?"),
    ("dataset.yaml", "directed: true\ndirected: false", "line 2: 'directed' is given twice"),
    ("dataset.yaml", "edges: !!python/object/apply:os.getcwd []", "line 1: could not determine"),
    ("dataset.yaml", "- edges", "Expected settings"),
    ("dataset.yaml", "edges: {encoding: rot13}", "not a known text encoding"),
]


@pytest.mark.parametrize(("name", "content", "message"), FAULTS, ids=[f[2] for f in FAULTS])
def test_a_fault_is_named_with_its_file_and_line(read, name, content, message):
    with pytest.raises(BenchError, match=f"{re.escape(name)}.*{re.escape(message)}"):
        read({name: content})


@pytest.mark.parametrize(
    ("files", "data", "message"),
    [
        ({"labels.csv": None}, {}, "has no labels file"),
        ({"edges.csv": None}, {}, "has no edges file"),
        ({"edges.csv": "a,b", "Edges.tsv": "a\tb"}, {}, "has both Edges.tsv and edges.csv"),
        ({"dataset.yaml": "features: f.csv"}, {}, "Cannot read .*f.csv"),
        ({"dataset.yaml": "edges: {source: s}"}, {}, "asks for column 's'"),
        ({"dataset.yaml": "directed: false"}, {"direction": "along"}, "needs a directed graph"),
        ({"labels.csv": "a,p\nb,p\n"}, {}, "'p' is the only label"),
        ({"labels.csv": "a,p\nb,p\na,q\n"}, {"task": "multiclass"}, "line 3: node 'a' has several"),
        ({}, {"weighted": True}, "line 1: data.weighted=true needs a third column"),
        (
            {"edges.csv": "a,b,1\nb,c,-1\n"},
            {"weighted": True},
            "line 2: the weight -1 is negative.*data.weighted=false",
        ),
        ({"edges.csv": "7,8\n8,9\n", "labels.csv": "007,p\n8,q\n"}, {}, "which has '7' instead"),
        ({"edges.csv": "1,2\n2,3\n", "labels.csv": "0,p\n1,q\n2,p\n"}, {}, "from 0 and the other"),
    ],
)
def test_faults_between_files_and_settings(read, files, data, message):
    with pytest.raises(BenchError, match=message):
        read(files, **data)


@pytest.mark.parametrize("kind", ["bytes", "edges", "nodes", "labels", "columns", "values"])
def test_limits_are_enforced(read, monkeypatch, kind):
    monkeypatch.setitem(limits.LIMITS, kind, 1)
    with pytest.raises(BenchError, match=f"{kind} is past the limit of 1"):
        read({"features.csv": "node,f\na,1\n"})


def test_a_gzip_file_is_limited_by_its_unpacked_size(read, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "bytes", 1000)
    with pytest.raises(BenchError, match=r"edges\.csv\.gz: .* bytes is past the limit"):
        read({"edges.csv.gz": gzip.compress(b"a,b\n" * 1000)})


PIECES = ["a", "b", "node", "source", "target", "1", "0", "2.5", "é", *',;\t \n\n\n"#|[]']


@settings(max_examples=200)
@given(
    st.sampled_from(["edges", "labels", "features", "nodes", "split"]),
    st.lists(st.sampled_from(PIECES), max_size=30).map("".join),
)
def test_no_text_ends_in_a_traceback(read, role, text):
    try:
        graph = read({f"{role}.csv": text})
    except BenchError as error:
        assert "mine" in str(error)
    else:
        assert graph.adjacency.shape == (len(graph.node_ids),) * 2
