"""Ordinary files that have a tempting wrong reading."""

import json
import re
from datetime import date, timedelta

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch_geometric.data import Data

from bench.datamodules.catalog import load_graph
from bench.datamodules.settings import DataSettings
from bench.datamodules.splits import make_split
from bench.errors import BenchError
from tests.datamodules.own.test_as_published import (
    ABC,
    EDGES,
    IDS,
    ORDER,
    PAIRS,
    PLAIN,
    N,
    X,
    Y,
    lines,
    saved,
    table,
)
from tests.jobs import plan_jobs


@pytest.fixture
def load(write):
    return lambda files, **data: load_graph(write(PLAIN | files), DataSettings(**data))


@pytest.fixture
def answered(write):
    """The graph under the dataset.yaml that a question prints, after any change to it."""

    def answered(files, question, *change):
        folder = write(PLAIN | files)
        with pytest.raises(BenchError, match=question) as refusal:
            load_graph(folder)
        printed = (
            str(refusal.value).partition("\n\n")[2] or re.findall("`(.*?)`", str(refusal.value))[-1]
        )
        (folder / "dataset.yaml").write_text(printed.replace(*change or ("", "")))
        return load_graph(folder)

    return answered


FLAGS = np.c_[Y == 1, (Y == 1) & (np.arange(N) % 2 == 0) | (Y == 2)].astype(int)


@pytest.mark.parametrize(
    "files",
    [
        {"labels.csv": table(node=IDS, bot=FLAGS[:, 0], spam=FLAGS[:, 1])},
        {"labels.csv": table(node=IDS, y=FLAGS.tolist())},
        {"labels.csv": "", "y.npy": saved(np.save, FLAGS), "dataset.yaml": "labels: y.npy"},
    ],
)
def test_a_row_of_zeros_is_none_of_these(load, files):
    graph = load(files)
    assert graph.labelled.all() and graph.labels.toarray().tolist() == FLAGS.tolist()
    assert sum(make_split(graph, graph.default_split, 0).sizes.values()) == N
    entry = "file: y.npy, " if "y.npy" in files else ""
    unlabelled = load(files | {"dataset.yaml": f"labels: {{{entry}all_zero: unlabelled}}"})
    assert unlabelled.labelled.tolist() == (Y > 0).tolist()


def test_zeros_in_arrays_are_known_unless_they_are_left_out_or_one_hot(write):
    def labelled(y):
        return load_graph(Data(edge_index=torch.tensor(PAIRS.T), y=y)).labelled.tolist()

    assert labelled(torch.tensor(FLAGS)) == [True] * N
    assert labelled(torch.tensor(np.where(Y[:, None], FLAGS, -1))) == (Y > 0).tolist()
    assert labelled(torch.tensor(FLAGS).to_sparse()) == (Y > 0).tolist()
    assert labelled(torch.eye(3)[Y][:, 1:]) == (Y > 0).tolist()


def test_zeros_among_one_hot_rows_are_a_question(answered):
    files = {"labels.csv": table(node=IDS, spam=1 * (Y == 1), bot=1 * (Y == 2))}
    known, unknown = (
        answered(files, "row of zeros", "known", own) for own in ("known", "unlabelled")
    )
    assert (known.task, known.labelled.sum()) == ("multilabel", N)
    assert (unknown.task, unknown.labelled.sum()) == ("multiclass", 20)


@pytest.mark.parametrize(("cell", "width"), [("", 3), ("?", 3), ("NA", 3), ("-1", 3), ("-1", 40)])
def test_unknown_cells_can_leave_their_nodes_unlabelled(answered, cell, width):
    cells = np.random.default_rng(0).choice(["0", "1"], (N, width)).astype(object)
    cells[np.ix_(Y == 0, range(1, width))] = cell
    files = {"labels.csv": table(node=IDS, **{f"assay {i}": own for i, own in enumerate(cells.T)})}
    graph = answered(files, "To leave the nodes with such a cell unlabelled")
    assert graph.labelled.tolist() == (Y > 0).tolist() and graph.num_labels == width


def test_flags_may_be_minus_one_and_one_and_classes_may_begin_at_minus_one(load):
    signs = 2 * FLAGS - 1
    graph = load({"labels.csv": table(node=IDS, p=signs[:, 0], q=signs[:, 1])})
    assert graph.labels.toarray().tolist() == FLAGS.tolist()
    moods = table(node=IDS, name=[f"n {n}" for n in IDS], mood=Y - 1)
    graph = load({"labels.csv": moods, "dataset.yaml": "labels: {unlabelled: []}"})
    assert sorted(graph.label_names) == ["-1", "0", "1"]


@pytest.mark.parametrize(
    "column", [{"target": X[:, 0]}, {"label": np.arange(N) ** 3}, {"age": 18 + np.arange(N) % 25}]
)
def test_a_measurement_is_no_class(answered, column):
    graph = answered({"labels.csv": table(node=IDS, **column)}, "a measurement, and no class")
    assert graph.num_labels == len({*next(iter(column.values()))})


def test_codes_are_classes_and_an_array_of_traffic_is_not(load):
    for codes in 110 + 7 * (np.arange(N) % 15), np.arange(N) % 15, np.arange(N) % 4 / 2:
        assert load({"labels.csv": table(node=IDS, label=codes)}).num_labels == len({*codes})
    with pytest.raises(BenchError, match="a measurement"):
        load_graph(Data(edge_index=torch.tensor(PAIRS.T), y=torch.arange(N) ** 2))


@pytest.mark.parametrize(
    "cells",
    [
        ("[1, 0]", "[0, 1]"),
        ("[1. 0.]", "[0. 1.]"),
        ("1 0", "0 1"),
        ("[[1, 0]]", "[[0, 1]]"),
        ("[True, False]", "[False, True]"),
    ],
)
def test_a_one_hot_cell_is_one_class(load, cells):
    graph = load({"labels.csv": table(node=IDS, label=np.array(cells)[1 * (Y > 0)])})
    assert graph.task == "multiclass" and graph.labels.indices.tolist() == (1 * (Y > 0)).tolist()


DAYS = [date(2020, 1, 1) + timedelta(17 * n) for n in IDS]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y-%m-%dT00:00:00Z",
        "%d.%m.%Y",
        "%m/%d/%y",
        "%d/%m/%Y 00:00",
        "%d %b %Y",
        "%B %d, %Y",
        "%d.%m.%y",
        "%d%b%Y",
        "%a, %d %b %Y",
        "%a %b %d 00:00:00 +0000 %Y",
    ],
)
def test_a_date_is_a_number(load, form):
    graph = load(
        {"features.csv": table(node=IDS, joined=[day.strftime(form) for day in DAYS], a=X[:, 0])}
    )
    assert graph.feature_names == ["joined", "a"]
    assert graph.features[:, 0].tolist() == [(day - date(1899, 12, 30)).days for day in DAYS]


def test_a_date_with_two_readings_is_a_question(load):
    files = {"features.csv": table(node=IDS, joined=[f"0{1 + c}/02/1970" for c in Y])}
    with pytest.raises(BenchError, match=r"line 2: .*day or the month first"):
        load(files)
    graph = load(files | {"dataset.yaml": "features: {day_first: true}"})
    assert graph.features[:, 0].tolist() == (25_600 + Y).tolist()


@pytest.mark.parametrize("mark", ", |")
def test_lists_of_indices_are_flags_even_if_most_look_like_numbers(load, mark):
    lists = [[174, 180], [43, 255, 22], [7], [100, 200, 300]] * 8
    graph = load(
        {
            "features.tsv": "node\twords\n"
            + "".join(f"{n}\t{mark.join(map(str, lists[n]))}\n" for n in IDS)
        }
    )
    assert [row.indices.tolist() for row in sp.csr_array(graph.features)] == [
        *map(sorted, lists[:N])
    ]


def edge_file(header, pairs=EDGES):
    return {"edges.csv": lines(pairs, header=header.split())}


BOUGHT = [(n, n % 7) for n in IDS]


@pytest.mark.parametrize("header", ["user_id item_id", "reader magazine", "reader reagent"])
def test_two_kinds_of_id_are_two_sets_of_nodes(answered, header):
    graph = answered(edge_file(header, BOUGHT), "two sets of nodes")
    one, other = (name.removesuffix("_id") for name in header.split())
    assert graph.num_nodes == N + 7 and graph.adjacency.nnz == 2 * N
    assert {*np.array(graph.node_ids)[graph.labelled]} == {f"{one}/{n}" for n in IDS}
    assert f"{other}/6" in graph.node_ids
    assert answered(edge_file(header, BOUGHT), "two sets", "true", "false").num_nodes == N


@pytest.mark.parametrize(
    "header",
    [
        "source target",
        "caller_id callee_id",
        "user_id friend_id",
        "gene1 gene2",
        "user_id reported_user_id",
        "acct_from acct_to",
    ],
)
def test_one_kind_of_id_stays_one_set(load, header):
    assert load(edge_file(header, BOUGHT)).num_nodes == N


def test_a_first_column_is_ids_only_if_something_says_so(load, answered):
    def features(title):
        return {"features.csv": lines(zip(ORDER, X[:, 0], strict=True), header=(title, "height"))}

    assert (
        answered(features("rank"), "may hold ids").features.tolist()
        == np.c_[ORDER, X[:, 0]].tolist()
    )
    for title in "user", "UID", "pmid", "userid", "":
        assert load(features(title)).features[ORDER, 0].tolist() == X[:, 0].tolist()


def test_units_under_the_header_name_nothing(load):
    text = table(node=IDS, **ABC).replace("\n", "\nid,cm,kg,s\n", 1)
    assert load({"features.csv": text}).feature_names == ["a", "b", "c"]


def test_weights_are_used_and_add_up(load):
    rows = [(0, 1, 2), (1, 0, 2), (1, 2, 0.5), (1, 2, 0.25), (2, 3, 1), (3, 2, 3), (3, 4, 0)]
    graph = load(edge_file("source target weight", rows))
    assert dict(sp.triu(graph.adjacency).todok()) == {(0, 1): 2, (1, 2): 0.75, (2, 3): 4}
    plain = load(edge_file("source target weight", rows), weighted=False)
    assert plain.adjacency.data.tolist() == [1] * 8
    assert load(edge_file("source target year", rows)).fingerprint == plain.fingerprint
    with pytest.raises(BenchError, match=r"line 2: the weight -2 is negative.*data.weighted=false"):
        load(edge_file("source target weight", [(0, 1, -2)]))


def test_an_experiment_says_whether_it_had_weights_and_a_model_that_ignores_them_is_named(
    write, caplog
):
    def weighted(weights, model):
        rows = [(*pair, weights[i % 2]) for i, pair in enumerate(EDGES)]
        (job,) = plan_jobs(str(write(PLAIN | edge_file("source target weight", rows))), model)
        return job.experiment.settings["data"]["weighted"]

    assert (weighted([1, 1], "gat"), weighted([0, 1], "gcn")) == (False, True)
    assert "ignores" not in caplog.text
    assert weighted([1, 2], "gat") and "ignores the weights" in caplog.text
    assert weighted([1, 2], "examples/model.py:Sage") and "edge_weight" in caplog.text


def test_all_that_is_not_read_is_named(load):
    files = edge_file("source target type", [(*pair, "friend") for pair in EDGES])
    files |= {
        "labels.csv": table(node=IDS, label=Y, remark=["fine"] * N),
        "model.h5": "",
        "old/a.csv": "",
    }
    assert sorted(load(files | {"README.md": ""}).unread) == [
        "column 'remark' of labels.csv",
        "column 'type' of edges.csv",
        "model.h5, old/",
    ]


def parts(turn):
    return dict(
        zip(("train", "val", "test"), np.roll(np.arange(N), 10 * turn).reshape(3, 10), strict=True)
    )


def as_pt(own):
    return saved(
        lambda file: torch.save({f"{p}_mask": torch.tensor(v) for p, v in own.items()}, file)
    )


def as_text(turn):
    return np.repeat([*parts(0)], 10)[np.roll(np.arange(N), -10 * turn)]


SPLITS = {
    "a sub-folder": {f"g_0.6/split_{turn}.pt": as_pt(parts(turn)) for turn in range(3)},
    "a folder each": {
        f"labels_random/10/{turn + 1}/{part}_ids.npy": saved(np.save, np.isin(IDS, nodes))
        for turn in range(3)
        for part, nodes in parts(turn).items()
    },
    "tables": {f"split_{turn}.csv": table(node=IDS, split=as_text(turn)) for turn in range(3)},
    "columns": {"split.csv": table(node=IDS, **{f"run{turn}": as_text(turn) for turn in range(3)})},
    "masks": {
        f"{p}_mask.npy": saved(np.save, np.c_[*(as_text(t) == p for t in range(3))])
        for p in parts(0)
    },
}


@pytest.mark.parametrize("layout", SPLITS)
def test_several_splits_serve_the_seeds_in_turn(load, layout):
    graph = load(SPLITS[layout])
    assert not graph.unread
    for seed in range(4):
        assert make_split(graph, graph.default_split, seed).val.tolist() == sorted(
            parts(seed)["val"]
        )


def test_splits_of_two_sizes_are_a_question(load, answered):
    files = SPLITS["a sub-folder"] | {"g_0.2/split_0.pt": as_pt(parts(1))}
    graph = answered(files, r"g_0.2/split_\*.pt; g_0.6/split_\*.pt", "g_0.2", "g_0.6")
    assert (len(graph.published_splits), graph.unread) == (3, ["g_0.2/"])
    assert len(load(files | {"dataset.yaml": "split: g_0.6"}).published_splits) == 3
    assert not load(files | {"dataset.yaml": "split: none"}).published_splits


def test_an_overlapping_split_names_its_file(load):
    with pytest.raises(
        BenchError, match=r"split.pt \(test_mask\), row 2: .* node '3' .*train_mask"
    ):
        load({"split.pt": as_pt(parts(0) | {"test": np.array([25, 3])})})


def test_an_unpacked_zip_is_read(write):
    files = {f"data/{name}": text for name, text in PLAIN.items()}
    graph = load_graph(write(files | {"__MACOSX/._data": "", "README": ""}))
    assert (graph.name, graph.num_nodes) == ("data", N)


@pytest.mark.parametrize("gap", ["NA", "nan", "Unknown", "?", "-1", "-1.0"])
def test_a_label_that_may_be_a_gap_is_asked_about(answered, gap):
    files = {"labels.csv": table(node=IDS, label=np.array(["0", "1", gap])[Y])}
    without = answered(files, "label is unknown")
    assert [*without.label_names] == ["0", "1"] and (without.labelled == (Y < 2)).all()
    kept = answered(files, "label is unknown", json.dumps([gap.removesuffix(".0")]), "[]")
    assert kept.num_labels == 3 and kept.labelled.all()


def test_minus_one_beside_one_is_a_class(load):
    graph = load({"labels.csv": table(node=IDS, label=np.where(Y, 1, -1))})
    assert graph.num_labels == 2 and graph.labelled.all()
