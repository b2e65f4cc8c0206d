"""Misreads that take more rows than the sample has, or more values than classes have."""

from datetime import date, timedelta

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from bench.datamodules.catalog import load_graph
from bench.errors import BenchError
from tests.datamodules.own.test_as_published import lines, saved

N = 400
IDS = range(N)
RNG = np.random.default_rng(0)
X, SHUFFLED = RNG.normal(size=(N, 40)).round(4), RNG.permutation(N)
WIDE = {f"f{place}": column for place, column in enumerate(X.T)}
RING = [(n, (n + 1) % N) for n in IDS]
CLASSES = ["abc"[n % 3] for n in IDS]
DAYS = [date(2020, 1, 1) + timedelta(n) for n in IDS]


def table(mark=",", **columns):
    return pd.DataFrame(columns).to_csv(index=False, sep=mark)


def ring(ids, **before):
    return table(**before, source=ids, target=[*ids[1:], ids[0]])


@pytest.fixture
def load(write):
    plain = {"edges.csv": ring(IDS), "labels.csv": table(node=IDS, label=CLASSES)}
    return lambda files: load_graph(write({k: v for k, v in (plain | files).items() if v}))


@pytest.mark.parametrize(
    "ids",
    [
        [f"2101.{10000 + 7 * n}" for n in IDS],
        [str(n + 1000) if n < 300 else f"0{n}" for n in IDS],
        [str(n if n < 300 else 10**17 + n) for n in IDS],
        [*map(str, IDS[:-1]), "1e2"],
    ],
)
def test_ids_stay_as_written_in_any_column(load, ids):
    graph = load(
        {
            "edges.csv": ring(ids, index=IDS),
            "labels.csv": table(label=CLASSES, year=2020, id=ids),
            "features.csv": table(**WIDE, node=ids),
        }
    )
    assert sorted(graph.node_ids) == sorted(ids) and graph.labelled.all()


def test_a_late_float_does_not_round_long_ids(load):
    late = f"{10**18 + 1},5\n{10**18 + 2},6\n12.0,300\n"
    assert load({"edges.csv": ring(IDS) + late}).num_nodes == N + 2


@pytest.mark.parametrize("classes", [["1.1", "1.10"], ["1", "2", "3", "NA"]])
def test_classes_stay_as_written_in_a_wide_table(load, classes):
    nodes = table(node=IDS, **WIDE, label=classes * (N // len(classes)))
    files = {"labels.csv": "", "nodes.csv": nodes, "dataset.yaml": "labels: {unlabelled: []}"}
    assert [*load(files).label_names] == classes


def test_a_late_point_between_semicolons_is_a_question(load):
    columns = dict.fromkeys(WIDE, IDS) | {"last": [*IDS[1:], "1.234"]}
    with pytest.raises(BenchError, match="decimals or thousands"):
        load({"features.csv": table(";", node=IDS, **columns)})


MEASURED = {
    "decimal commas": table(";", node=IDS, target=[f"{n // 8},{n % 97:02}" for n in IDS]),
    "one decimal": table(";", node=IDS, price=[f"{n // 10},{n % 10}" for n in IDS]),
    "thousands": table(node=IDS, target=[f"{1000 + 2111 * n:,}" for n in IDS]),
    "one bound": table(node=IDS, target=[*X[1:, 0], "<0.01"]),
    "a node twice": table(node=[*IDS, 3], target=[*X[:, 0], 0.5]),
    "ages": table(node=IDS, age=SHUFFLED % 80),
    "ratings": table(node=IDS, label=1 + SHUFFLED % 41 / 8),
    "no header": lines(zip(IDS, 1 + SHUFFLED % 41 / 8, strict=True)),
    "shares": table(node=IDS, target=[f"{n % 90 / 4}%" for n in IDS]),
    "prices": table(node=IDS, price=[f"${20 + n % 70}" for n in IDS]),
    "dates": table(node=IDS, label=DAYS[:50] * 8),
}


@pytest.mark.parametrize("kind", MEASURED)
def test_a_measurement_is_refused_however_it_is_written(load, kind):
    with pytest.raises(BenchError, match="a measurement, and no class"):
        load({"labels.csv": MEASURED[kind]})


@pytest.mark.parametrize(
    "columns",
    [
        *({title: SHUFFLED % 40} for title in ("label", "y", "department", "topic_id")),
        {"topics": [f"{n % 40},{(n % 40 + 1 + n // 40) % 40}" for n in IDS]},
        {"topics": [f"{100 + n % 40}" + "|100" * (n == 7) for n in IDS]},
        {"node": [*IDS, *IDS], "interest": [100 + (n + n // N) % 40 for n in range(2 * N)]},
    ],
)
def test_many_numbered_labels_are_no_measurement(load, columns):
    assert load({"labels.csv": table(";", **{"node": IDS} | columns)}).num_labels == 40


@pytest.mark.parametrize("settings", ["", "labels: {unlabelled: [NA]}"])
@pytest.mark.parametrize("cells", [("['a']", "['a', 'b']"), ("[1, 0]", "[1, 1]"), ("1 0", "1 1")])
def test_a_gap_among_lists_is_unlabelled(load, cells, settings):
    labels = table(node=IDS, labels=["NA", *(cells[n % 2] for n in IDS[1:])])
    graph = load({"labels.csv": labels, "dataset.yaml": settings})
    assert graph.labels.toarray()[:3].tolist() == [[0, 0], [1, 1], [1, 0]]
    assert graph.labelled.sum() == N - 1


@pytest.mark.parametrize("first", ["", "-"])
def test_a_first_row_with_a_gap_is_data(load, first):
    ids, notes = [f"u{n}" for n in IDS], [first, *["+"] * (N - 1)]
    labels = table(nickname=notes, id=ids, label=CLASSES)
    graph = load({"edges.csv": ring(ids, sign=notes), "labels.csv": labels})
    assert graph.adjacency.nnz == 2 * N and graph.labelled.all()


@pytest.mark.parametrize(
    "top", ["sample,a,b\n,cm,kg", "sample,a,b\nno,cm,kg", "node,a,b\n[-],[cm],[kg]", "a,b\ncm,kg"]
)
def test_units_are_skipped_under_any_header(load, top):
    rows = [(n, *X[n, :2]) if top.count(",") > 2 else X[n, :2] for n in IDS]
    assert load({"features.csv": f"{top}\n{lines(rows)}"}).feature_names == ["a", "b"]


@pytest.mark.parametrize("top", ["paid,a,b", "lipid,a,b", "rank,a,b\n", "rank,a,b\n,cm,kg"])
def test_a_first_column_that_is_not_called_ids_is_a_question(load, top):
    with pytest.raises(BenchError, match="may hold ids"):
        load({"features.csv": f"{top}\n" + lines((SHUFFLED[n], *X[n, :2]) for n in IDS)})


@pytest.mark.parametrize(
    ("top", "others"),
    [
        ("patient_id pathway_id", N),
        ("user_id followed_artist_id", N),
        ("pupil_id choir_id", 330),
        ("% bip unweighted", N),
    ],
)
def test_two_kinds_of_id_are_a_question(load, top, others):
    edges = f"{top}\n" + lines(zip(IDS, SHUFFLED % others, strict=True), " ")
    with pytest.raises(BenchError, match="two sets of nodes"):
        load({"edges.csv": edges})


def test_a_column_that_begins_with_gaps_is_judged_by_its_values(load):
    def late(values):
        return [""] * 210 + [*values[210:]]

    assert load({"edges.csv": ring(IDS, year=late(IDS))}).unread == ["column 'year' of edges.csv"]
    with pytest.raises(BenchError, match="the weight is missing"):
        load({"edges.csv": ring(IDS, weight=late(IDS))})
    graph = load({"features.csv": table(node=IDS, joined=late(DAYS), age=late(IDS), a=X[:, 0])})
    assert graph.feature_names == ["joined", "age", "a"]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["2020-01", "2020-02"], [43_831]),
        (["NaT", "2020-01-01", "2020-01-01", "2020-01-01"], [43_831]),
        (["3.10.12", "3.11.11"], [1, 0]),
    ],
)
def test_months_are_dates_and_versions_are_not(load, cells, first):
    graph = load({"features.csv": table(node=IDS, a=X[:, 0], b=cells * (N // len(cells)))})
    assert [graph.features[0, p] for p in range(1, graph.features.shape[1])] == first


@pytest.mark.parametrize(
    ("form", "settings"),
    [("{},{},{}", ""), ("[{}, {}, {}]", ""), ("{2},{0},{1}", "features: {categories: [words]}")],
)
def test_three_indices_are_flags(load, form, settings):
    words = [form.format(100 + n, 200 + n, 300 + n) for n in IDS]
    graph = load({"features.csv": table(node=IDS, words=words), "dataset.yaml": settings})
    assert (graph.features.sum(axis=1) == 3).all()


@pytest.mark.parametrize("sizes", [(20, 60), (1, 5), (0.1, 0.2)])
def test_splits_that_do_not_count_up_are_pooled_only_by_a_pattern(load, sizes):
    split = table(node=IDS, split=["train", "val", "test", "test"] * (N // 4))
    files = {f"split_{size}.csv": split for size in sizes}
    with pytest.raises(BenchError, match=f"split_{sizes[0]}.csv; split_{sizes[1]}.csv"):
        load(files)
    for name, turns in (f"split_{sizes[1]}.csv", 1), ("split_*.csv", 2):
        assert len(load(files | {"dataset.yaml": f"split: {name}"}).published_splits) == turns


@pytest.mark.parametrize("more", [{}, {"kind": "it's near, by road"}])
def test_the_weights_of_networkx_are_read(load, more):
    network = nx.Graph([(0, 200)])
    network.add_weighted_edges_from(((*pair, 2.5 * (pair[0] % 2)) for pair in RING), **more)
    edges = saved(lambda file: nx.write_edgelist(network, file))
    graph = load({"edges.csv": "", "edges.txt": edges})
    assert (graph.adjacency.nnz, graph.adjacency.sum()) == (N + 2, 2.5 * N + 2)
