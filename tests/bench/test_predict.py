import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

import bench
from bench.execute.pool import Pool
from bench.store.folder import ResultsFolder

LABELS = ["=SUM(A1)", "a|b & <c>", "x_1/2", "semi;colon"]
NODES = ["007", "=cmd", "-5", "é", "NA", *(f"n{index}" for index in range(45))]


@pytest.fixture
def graph_folder(tmp_path):
    random = np.random.default_rng(0)
    y = random.random((50, 4)) < 0.3
    y[np.arange(50), np.arange(50) % 4] = True
    x = y + random.normal(scale=0.1, size=y.shape)
    tables = {
        "edges": [("source", "target"), *zip(NODES[:10], NODES[20:30], strict=True)],
        "labels": [
            ("node", *LABELS),
            *((n, *row.astype(int)) for n, row in zip(NODES, y[:44], strict=False)),
        ],
        "features": [("node", *"abcd"), *((n, *row) for n, row in zip(NODES, x, strict=True))],
    }
    (tmp_path / "graph").mkdir()
    for name, rows in tables.items():
        with (tmp_path / "graph" / f"{name}.csv").open("w", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    return tmp_path / "graph"


@pytest.mark.usefixtures("in_threads")
def test_predictions_cover_every_node_and_agree_with_the_record(
    graph_folder, tmp_path, monkeypatch
):
    options = {
        "results": tmp_path / "results",
        "overrides": {"train.epochs": 30, "split.kind": "random"},
        "seed": 2,
    }
    embeddings = {f"{kind}_embeddings": tmp_path / f"{kind}.tsv" for kind in ("node", "label")}
    bench.predict(graph_folder, "ml-gcn", tmp_path / "out.csv", **embeddings, **options)

    table = pd.read_csv(tmp_path / "out.csv", dtype={"node": str}, keep_default_na=False)
    assert sorted(table.node) == sorted(["'=cmd" if n == "=cmd" else n for n in NODES])
    assert sorted(table.node[table.split == "unlabelled"]) == NODES[44:]
    folder = ResultsFolder(tmp_path / "results")
    (record,) = folder.read().records
    names = folder.details(record).label_names
    assert sorted(names) == sorted(LABELS)
    probabilities = table[[f"p_{name}" for name in names]].to_numpy()
    logits = np.load(folder.test_scores_path(record.experiment, 2))["logits"]
    np.testing.assert_allclose(
        probabilities[table.split == "test"], 1 / (1 + np.exp(-logits)), atol=1e-5
    )
    for cell, row in zip(table.predicted, probabilities, strict=True):
        listed = next(csv.reader(io.StringIO(cell.removeprefix("'")), delimiter=";"), [])
        assert listed == [n for n, p in zip(names, row, strict=True) if p > record.threshold]
    shapes = [pd.read_csv(path, sep="\t").shape for path in embeddings.values()]
    assert shapes == [(50, 65), (4, 65)]

    monkeypatch.delattr(Pool, "submit")  # from here on, the saved weights must do
    bench.predict(graph_folder, "ml-gcn", tmp_path / "out.xlsx", **options)
    cells = next(openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_cols())[1:]
    assert sorted((cell.value, cell.data_type) for cell in cells) == sorted((n, "s") for n in NODES)

    with pytest.raises(bench.BenchError, match="Unknown argument 'embeddings'"):
        bench.predict(graph_folder, "ml-gcn", tmp_path / "out.csv", embeddings="e.csv", **options)
    for name in ("labels.csv", "nodes.tsv"):
        with pytest.raises(bench.BenchError, match="part of the dataset"):
            bench.predict(graph_folder, "ml-gcn", graph_folder / name, **options)
    folder.weights_path(record.experiment, 2).write_bytes(b"cut")
    with pytest.raises(bench.BenchError, match="damaged"):
        bench.predict(graph_folder, "ml-gcn", tmp_path / "out.csv", **options)
