"""Directions and units, and choosing, ordering and naming what a table shows."""

from pathlib import Path

import pytest

from bench.datamodules.catalog import GROUPS
from bench.errors import BenchError
from bench.models.catalog import resolve_model
from bench.report import names
from bench.report.comparison import compare
from bench.report.tables import render_table
from bench.report.view import read_titles
from bench.store.records import OwnMetric
from tests.bench.execute.harness import command, files
from tests.bench.report.factory import contents, experiment, record, records, rows_of, store, sweep

STORED = contents(sweep(["cora", "yeast", "pcg"], ["gcn", "mlp", "net:Net"], seeds=3))


def scored(dataset, model, metric, values, **fields):
    shared = experiment(dataset, model)
    return [
        record(shared, seed, 0.5, scores={"test": {metric: value}}, **fields)
        for seed, value in enumerate(values)
    ]


def test_a_lower_loss_wins_everywhere_and_shows_enough_digits():
    losses = {"gcn": [0.0123, 0.0124, 0.0125], "mlp": [0.0118, 0.01191, 0.012]}
    stored = contents(*(scored(d, m, "hamming_loss", losses[m]) for d in "ab" for m in losses))
    table = render_table(stored, "md", metrics=["hamming_loss"], baseline="gcn")
    assert "| GCN | 3 | 1.24 ± 0.01 |" in table and "| MLP | 3 | **1.19 ± 0.01** ↑ |" in table
    assert "| −0.050 ↑ |" in table and "| MLP | **1.00** |" in table
    assert "Lower is better for Hamming loss. ↑ better" in table


def test_own_metrics_have_their_direction_unit_and_revision():
    def own(model, values, revision="a"):
        about = {"cost": OwnMetric(source="m.py:cost", revision=revision, lower_is_better=True)}
        return scored("yeast", model, "cost", values, own_metrics=about)

    def table(*groups):
        return render_table(contents(*groups), "md", metrics=["cost"])

    shares = table(own("gcn", [0.25]), own("mlp", [0.5]))
    assert "| **25.0** |" in shares and "in per cent" in shares and "revisions" not in shares
    plain = table(own("gcn", [0.25]), own("mlp", [-3.0], "b"), records("yeast", "gat", [0.5]))
    assert "| 0.250 |" in plain and "| **−3.000** |" in plain and "in per cent" not in plain
    assert "2 revisions" in plain and "rescore" in plain


def test_a_missing_metric_names_rescore_only_where_that_helps():
    assert "rescore" in render_table(STORED, metrics=["lrap"])
    assert "rescore" not in render_table(STORED, metrics=["accuracy", "micro_f1@tuned"])
    assert "rescore" not in render_table(STORED, metrics=["lrap"], split="val")


def test_costs_are_readable_and_never_win():
    new = records("yeast", "gcn", [0.5, 0.6], parameters=1234567, peak_memory=412_300_000)
    small = records("yeast", "mlp", [0.5, 0.6], parameters=20, peak_memory=2_500_000)
    stored = contents(new, small, records("yeast", "gat", [0.5, 0.6]))
    table = render_table(stored, "md", metrics=["parameters", "peak_memory"])
    assert "| Parameters | Peak memory (MB) |" in table and "**" not in table
    assert "| 1,234,567 | 412.3 |" in table and "| GAT | 2 | – | – |" in table
    with pytest.raises(BenchError, match="not parameters"):
        compare(stored, ["parameters"], baseline="gcn")


def test_validation_scores():
    table = render_table(contents(records("yeast", "gcn", [0.3])), "md", split="val")
    assert table.startswith("Validation scores") and "| 70.0 | 85.0 |" in table


def test_datasets_and_models_are_chosen_and_ordered():
    def shown(**options):
        rows = compare(STORED, **options).rows
        return [list(dict.fromkeys(getattr(r, key) for r in rows)) for key in ("dataset", "model")]

    chosen = shown(datasets=["PCG", "cora"], models=["some dir/net.py:Net", "GCN"])
    assert chosen == [["pcg", "cora"], ["net:Net", "gcn"]]
    rest = shown(datasets=["multilabel", "all"], models=["all", "gcn"])
    assert rest == [["yeast", "pcg", "cora"], ["mlp", "net:Net", "gcn"]]
    wide = render_table(STORED, "md", layout="wide", models=["mlp", "gcn"], baseline="mlp")
    assert "| Dataset | MLP | GCN |" in wide
    with pytest.raises(BenchError, match="Did you mean 'yeast'"):
        compare(STORED, datasets=["yest"])


@pytest.mark.parametrize("prefix", ["", "ml-gcn+"])
def test_a_model_is_found_by_what_run_was_given(prefix):
    source = f"{prefix}{Path(__file__).parents[3]}/examples/model.py:Sage"
    stored = contents(records("yeast", resolve_model(source).name, [0.5]))
    assert compare(stored, models=[source], baseline=source).baseline == f"{prefix}model:Sage"


def test_the_groups_are_the_catalogs():
    assert {group: tuple(own) for group, own in GROUPS.items() if group != "all"} == names.GROUPS


def test_display_names(tmp_path, caplog):
    file = tmp_path / "names.yaml"
    file.write_text(
        "models:\n  net.py:Net: No\n  gnc: x\nyeast: 2020\nmicro_f1@topk: Top", "utf-16"
    )
    options = {"metrics": ["micro_f1@topk"], "baseline": "gcn", "names": [file, "gcn=A & *B*"]}
    table = render_table(STORED, "md", **options)
    assert "| 2020 | No |" in table and "| Top† |" in table and r"from A &amp; \*B\*" in table
    assert "Yeast" not in table and "GCN" not in table and "Did you mean 'gcn'" in caplog.text
    with pytest.raises(BenchError, match="would call gcn and mlp 'GCN'"):
        compare(STORED, names={"mlp": "GCN"})


@pytest.mark.parametrize(
    ("text", "message"),
    [("a: b\nc:", "line 2"), ("a: b\na: c", "line 2"), ("- a", "line 1"), ("a: [", "line 1")],
)
def test_a_bad_file_of_names(text, message, tmp_path):
    (tmp_path / "names.yaml").write_text(text)
    with pytest.raises(BenchError, match=f"names.yaml, {message}"):
        read_titles(tmp_path / "names.yaml")


def test_a_partial_view_leaves_the_folders_tables_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Fusion‡" in command("table", "--published", "blogcatalog-published").stdout
    folder = store(tmp_path / "results/default", STORED)
    command("table")
    before = files(folder)
    views = ["--datasets cora", "--models gcn,mlp", "--split val", "--format tex --standalone"]
    for view in [*views, "--published blogcatalog-published"]:
        assert command("table", *view.split()).returncode == 0
        assert files(folder) == before
    command("table", "--layout", "paper", "--no-deviations")
    after = files(folder)
    assert b"multicolumn" in after["tables/comparison.tex"]
    assert after["tables/scores.csv"] == before["tables/scores.csv"]


def weighed(weighted, fingerprint, digest="same", **fields):
    changes = {"data.weighted": weighted}
    made = experiment("yeast", "gcn", changes, fingerprint=fingerprint, **fields)
    return record(made, 0, 0.5, split_digest=digest)


def test_edge_weights_make_variants_of_one_dataset():
    plain, weighted = rows_of([weighed(False, "a"), weighed(True, "b")])
    assert plain.block == weighted.block
    assert weighted.name == "GCN (data.weighted=true) on Yeast"


@pytest.mark.parametrize(
    "others",
    [
        [weighed(False, "b")],
        [weighed(True, "b", digest="other")],
        [weighed(True, "b", dataset_source="/elsewhere/yeast")],
        [weighed(True, "b"), weighed(True, "c")],
    ],
)
def test_other_data_is_still_set_apart(others):
    rows = rows_of([weighed(False, "a"), *others])
    assert len({row.block for row in rows}) == len(rows)
    assert all("fingerprint" in row.label for row in rows)


def test_levels_of_noise_are_never_compared_and_read_well():
    def noisy(model, wrong, dropped):
        shares = {"noise.wrong_labels": wrong, "noise.dropped_edges": dropped}
        return records("yeast", model, [0.5], shares)

    groups = records("yeast", "gcn", [0.5]), noisy("mlp", 0.0, 0.0)
    rows = compare(contents(*groups, noisy("gcn", 0.2, 0.0), noisy("gcn", 0.0, 0.1))).rows
    labels = ["no noise", "no noise", "noise.wrong_labels=0.2", "noise.dropped_edges=0.1"]
    assert [row.label for row in rows] == labels
    assert rows[0].block == rows[1].block and len({row.block for row in rows}) == 3
    steady = render_table(contents(noisy("gcn", 0.2, 0.0)))
    assert "Noise was added to Yeast: noise.wrong_labels=0.2." in steady
