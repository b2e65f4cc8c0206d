import csv
import io
import random
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from bench.report.names import DATASETS, MODELS
from bench.report.tables import FORMATS, print_table, render_table, write_tables
from bench.results import Results
from bench.store.folder import Contents
from bench.store.records import Failure, Omission
from tests.bench.report.factory import HOSTILE, contents, experiment, record, records, sweep

LOW, HIGH = [0.50, 0.60, 0.40, 0.55], [0.52, 0.621, 0.419, 0.571]
PAIR = contents(records("yeast", "gcn", LOW), records("yeast", "ml-gcn", HIGH))


def parsed(text):
    return list(csv.DictReader(io.StringIO(text)))


def hostile():
    return contents(
        sweep(HOSTILE[:5], ["gcn", *HOSTILE], seeds=3),
        records("yeast", "gcn", LOW, {"model.x": HOSTILE[2]}, warnings=[HOSTILE[2]]),
        records("yeast", "gcn", LOW),
        failures=[Failure(experiment=experiment(name), seed=9, reason=name) for name in HOSTILE],
        omissions=[Omission(dataset=name + "?", reason=name) for name in HOSTILE],
    )


def test_the_markdown_table():
    assert render_table(PAIR, "md") == (
        "Test scores in per cent, mean ± sample sd over seeds. Split (train/validation/test): "
        "random 60%/20%/rest. Decision rule: threshold 0.5. Bold marks the best mean.\n\n"
        "| Dataset | Model | Seeds | Micro-F1 | Macro-F1 |\n"
        "| :-- | :-- | --: | --: | --: |\n"
        "| Yeast | GCN | 4 | 51.2 ± 8.5 | 25.6 ± 4.3 |\n"
        "| Yeast | ML-GCN | 4 | **53.3 ± 8.6** | **26.6 ± 4.3** |\n"
    )


def test_the_csv_agrees_with_numpy_and_scipy():
    baseline, other = parsed(render_table(PAIR, "csv", baseline="gcn"))
    test = stats.ttest_rel(100 * np.array(HIGH), 100 * np.array(LOW))
    expected = {
        "mean": 100 * np.mean(HIGH),
        "sd": 100 * np.std(HIGH, ddof=1),
        "ci_low": test.confidence_interval().low,
        "ci_high": test.confidence_interval().high,
        "p_holm": test.pvalue,
    }
    for field, value in expected.items():
        assert float(other[f"micro_f1_{field}"]) == pytest.approx(value, rel=1e-4)
    assert (baseline["micro_f1_verdict"], other["micro_f1_verdict"]) == ("baseline", "better")
    wide = parsed(render_table(PAIR, "csv", layout="wide"))[0]
    assert (wide["metric"], wide["ml-gcn_mean"]) == ("micro_f1", other["micro_f1_mean"])


@pytest.mark.parametrize("layout", ["long", "wide"])
@pytest.mark.parametrize(
    ("format", "marked"),
    [("text", "53.3 ± 8.6*↑"), ("md", "**53.3 ± 8.6** ↑"), ("tex", r"8.6}\rlap{$\uparrow$}")],
)
def test_significance_is_marked(format, marked, layout):
    text = render_table(PAIR, format, baseline="GCN", layout=layout)
    assert marked in text and "+1.87 to +2.18" in text and "Holm" in text


def test_untestable_differences_are_said_in_words():
    stored = contents(
        *(records("cora", model, LOW) for model in ("gcn", "ml-gcn")),
        records("cora", "mlp", HIGH[:2]),
        records("cora", "gat", HIGH),
    )
    for format in FORMATS:
        text = render_table(stored, format, baseline="gcn")
        assert "identical scores" in text and "too few seeds" in text


def test_bold_stays_within_a_protocol_and_marks_ties():
    text = render_table(
        contents(
            records("yeast", "gcn", [0.5]),
            records("yeast", "mlp", [0.5001]),
            records("yeast", "gat", [0.4]),
            records("yeast", "gat", [0.9], {"decision.rule": "tuned"}),
        ),
        "md",
        metrics=["micro_f1"],
    )
    assert re.findall(r"\*\*(.*?)\*\*", text) == ["50.0", "50.0"]
    assert "| 1 | 90.0 |" in text


def test_missing_cells_and_uneven_seeds():
    partial = records("pcg", "gcn", LOW)
    del partial[0].scores["test"]["macro_ap"]
    stored = contents(PAIR.records, partial)
    long = render_table(stored, "md", metrics=["macro_ap", "accuracy"])
    assert "| PCG | GCN | 4 | 12.9 ± 2.6 (n=3) | – |" in long
    wide = render_table(stored, "md", metrics=["macro_ap"], layout="wide")
    assert "over 4 seeds" in wide and "| PCG | 12.9 ± 2.6 (n=3) | – |" in wide


def test_the_caption_and_notes():
    warned = records("yeast", "gcn", LOW[:2], warnings=["It predicted no label."])
    stored = contents(
        sweep(["cora"], ["partly-ml-gcn", "ml-gcn"]),
        warned,
        failures=[Failure(experiment=experiment(), seed=7, reason="The loss is NaN\nsecret")],
        omissions=[
            Omission(dataset="movie", reason="No host answered.\nsecret"),
            Omission(dataset="yeast", model="mlp", reason="it needs features"),
        ],
    )
    text = render_table(stored, "md")
    for expected in (
        "published for Cora; random 60%/20%/rest for Yeast",
        "Decision rule on multi-label data: threshold 0.5",
        "Not available: Movie. No host answered.",
        "MLP declined Yeast. It needs features.",
        "Failed: GCN on Yeast, seed 7. The loss is NaN.",
        "Warning (GCN on Yeast, 2 of 2 seeds): It predicted no label.",
    ):
        assert expected in text
    assert "secret" not in text


def test_at_most_four_notes_are_printed_and_no_advice_inside_a_float():
    stored = contents(hostile().records, records("pcg", "gcn", LOW, {"noise.added_edges": 0.1}))
    stored = contents(stored.records, failures=hostile().failures, omissions=hostile().omissions)
    options = {"metrics": ["micro_f1", "lrap"], "caption": "Mine."}
    notes = render_table(stored, "md", **options).split("\n\n")[-1].splitlines()
    assert len(notes) == 4 and "The report has" in notes[-1]
    comments, floats = render_table(stored, "tex", **options).split(r"\begin{table}", 1)
    assert "rescore" in comments and "rescore" not in floats and "The report" not in floats


@pytest.mark.parametrize("layout", ["long", "wide"])
@pytest.mark.parametrize("format", FORMATS)
def test_topk_is_marked(format, layout):
    assert "uses test labels" in render_table(
        PAIR, format, metrics=["micro_f1@topk"], layout=layout
    )
    assert "uses test labels" not in render_table(PAIR, format, layout=layout)


def test_score_rows():
    trial = record(experiment(), 3, 0.25, seconds=1.5)
    rows = {
        (row["split"], row["metric"]): row
        for row in Results([trial]).to_dataframe().to_dict("records")
    }
    assert len(rows) == 2 * len(trial.scores["test"]) + 1
    assert rows["val", "micro_f1"]["value"] == 0.75
    assert rows["test", "micro_f1@topk"]["note"] == "uses test labels"
    assert rows["train", "seconds"] == {
        **{"dataset": "yeast", "model": "gcn", "seed": 3, "split": "train", "metric": "seconds"},
        **{"value": 1.5, "experiment": trial.experiment.key, "variant": "", "device": "cpu"},
        "note": "",
    }


def test_files_depend_on_the_contents_alone(tmp_path, monkeypatch):
    stored = hostile()
    write_tables(stored, tmp_path / "a")
    monkeypatch.setenv("COLUMNS", "30")
    shuffled = random.Random(0).sample(stored.records, len(stored.records))
    write_tables(Contents(shuffled, stored.failures, stored.omissions), tmp_path / "b")
    a, b = ({p.name: p.read_bytes() for p in tmp_path.glob(f"{x}/tables/*")} for x in "ab")
    assert a == b
    assert set(a) == {"comparison.md", "comparison.csv", "comparison.tex", "scores.csv"}
    for name in ("scores.csv", "comparison.csv"):
        rows = parsed(a[name].decode())
        assert "'" + HOSTILE[0] in {row["dataset"] for row in rows}
        assert not any(cell.startswith("=") for row in rows for cell in row.values())


@pytest.mark.parametrize("format", FORMATS)
def test_nothing_finished(format):
    failed = contents(failures=[Failure(experiment=experiment(), seed=0, reason="")])
    assert "gcn" in render_table(failed, format).lower()
    assert "gcn" not in render_table(Contents(), format).lower()


@pytest.mark.parametrize("layout", ["long", "wide"])
def test_a_narrow_terminal_loses_no_number(layout, monkeypatch, capsys):
    changes = {"model.lambda_node": 0.125, "model.lambda_label": 0.125, "train.lr": 0.001}
    stored = contents(sweep(["blogcatalog"], MODELS), sweep(["blogcatalog"], MODELS, 9, changes))
    options = {"metrics": ["micro_f1", "macro_f1", "macro_ap", "macro_auroc"], "layout": layout}
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    print_table(stored, baseline="gcn", **options)
    shown = capsys.readouterr().out
    assert "\x1b[1m" in shown and "*" not in shown
    assert max(map(len, re.sub(r"\x1b\[\dm", "", shown).splitlines())) <= 80
    whole = render_table(stored, "md", baseline="gcn", **options)
    number = r"[\d.]+ ± [\d.]+|\S+\d to \S+\d"
    assert sorted(re.findall(number, shown)) == sorted(re.findall(number, whole)) != []


def test_a_pipe_gets_no_terminal_codes_in_any_encoding(monkeypatch):
    pipe = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr(sys, "stdout", pipe)
    print_table(
        contents(hostile().records, records("pcg", "mlp", [0.1]), records("pcg", "gcn", LOW))
    )
    assert b"51.2 ~ 8.5*" in pipe.buffer.getvalue() and b"\x1b" not in pipe.buffer.getvalue()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("case", ["long", "wide", "grid", "hostile"])
def test_latex_compiles_and_fits_its_pages(case, tmp_path):
    if case == "hostile":
        stored = hostile()
    elif case == "grid":
        grid = [{"model.lambda_node": a, "model.lambda_label": 0.25 - a} for a in (0, 0.125)]
        stored = contents(*(sweep(["facebook"], list(MODELS)[:3], 3, point) for point in grid))
    else:
        stored = contents(sweep(list(DATASETS)[:11], list(MODELS)[:12], seeds=3))
    write_tables(stored, tmp_path, baseline="gcn", layout="wide" if case == "wide" else "long")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}"
        r"\begin{document}\input{tables/comparison}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "-no-shell-escape", "paper"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout
    assert "Float too large" not in result.stdout
    assert case == "hostile" or "Overfull" not in result.stdout


def test_unequal_training_is_named_with_its_values():
    def table(*groups, format="md"):
        return render_table(contents(*groups), format)

    def rows(model, dataset="yeast", **train):
        return records(dataset, model, [0.5], {f"train.{k}": v for k, v in train.items()})

    unfair = rows("gcn", epochs=2), rows("ml-gcn"), rows("mlp")
    assert "On Yeast, train.epochs is 2 for GCN, and 200 for ML-GCN and MLP." in table(*unfair)
    assert "models differ in train.epochs" in table(*unfair, format="csv")
    scaled = records("yeast", "prior", [0.5], {"data.features": "row"})
    assert "data.features is raw for GCN, and row for Prior" in table(rows("gcn"), scaled)
    grid = [rows(model, lr=lr) for model in ("gcn", "mlp") for lr in (0.1, 0.2)]
    assert "train.lr is 0.1 or 0.2 for GCN, and 0.1 for MLP" in table(*grid[:3])
    without_effect = rows("gcn"), rows("prior", epochs=1), rows("mlp", validate_every=5)
    for fair in grid, without_effect, [rows("gcn"), rows("mlp", "cora", lr=1)]:
        assert "not trained alike" not in table(*fair)
    tuned = [
        rows(model, dataset, lr=place, epochs=place)
        for place, (dataset, model) in enumerate(
            [(d, m) for d in ("cora", "yeast") for m in ("gcn", "mlp")]
        )
    ]
    assert "alike on Cora and Yeast. They differ in train.epochs and train.lr." in table(*tuned)
