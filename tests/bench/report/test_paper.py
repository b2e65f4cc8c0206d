"""The paper layout, and a user's rows beside the published ones."""

import csv
import io
import re
import shlex
import shutil
import subprocess
from functools import cache

import pytest

from bench.datamodules.settings import SplitRule
from bench.errors import BenchError
from bench.report.comparison import compare
from bench.report.sources import read_published
from bench.report.tables import render_table
from bench.results import Results
from bench.store.folder import Contents
from tests.bench.report.factory import HOSTILE, cells, contents, records, sliced, sweep
from tests.jobs import plan_jobs

published = cache(read_published)
SMALL = contents(
    *(records("yeast", m, [s, s + 0.02]) for m, s in {"gcn": 0.5, "mlp": 0.6, "gat": 0.4}.items()),
    *(records("cora", m, [s, s + 0.02]) for m, s in {"gcn": 0.8, "mlp": 0.6, "gat": 0.7}.items()),
)


@pytest.fixture(autouse=True)
def read_each_set_once(monkeypatch):
    monkeypatch.setattr("bench.report.comparison.read_published", published)


def as_users(dataset, model="model:Sage", seeds=10, gain=0.05, changes=(), of="default", **fields):
    """A published GCN's records as those of another experiment, better by about `gain`."""
    made = []
    for record in published(of).records:
        old = record.experiment
        if (old.dataset, old.model) == (dataset, "gcn") and record.seed < seeds:
            settings = {section: dict(values) for section, values in old.settings.items()}
            for key in changes:
                settings.setdefault(key.split(".")[0], {})[key.split(".")[1]] = changes[key]
            new = {"model": model, "key": f"own-{dataset}", "settings": settings} | fields
            test = {m: s + gain + record.seed / 1e4 for m, s in record.scores["test"].items()}
            update = {"experiment": old.model_copy(update=new), "scores": {"test": test}}
            made.append(record.model_copy(update=update))
    return made


def paper(stored, format="md", **options):
    return render_table(stored, format, layout="paper", **options)


def test_best_second_and_mean_rank_in_every_format():
    options = {"metrics": ["micro_f1", "accuracy"]}
    assert paper(SMALL, **options).split("\n\n")[1].splitlines() == [
        "| Method | Cora<br>Micro-F1 | Cora<br>Accuracy | Yeast<br>Micro-F1 "
        "| Mean rank<br>Micro-F1 |",
        "| :-- | --: | --: | --: | --: |",
        "| GCN | **81.0 ± 1.4** | **81.0 ± 1.4** | <ins>51.0 ± 1.4</ins> | **1.50** |",
        "| MLP | 61.0 ± 1.4 | 61.0 ± 1.4 | **61.0 ± 1.4** | <ins>2.00</ins> |",
        "| GAT | <ins>71.0 ± 1.4</ins> | <ins>71.0 ± 1.4</ins> | 41.0 ± 1.4 | 2.50 |",
    ]
    text = paper(SMALL, "text", deviations=False, **options)
    assert re.search(r"Cora +Cora +Yeast +Mean rank\n", text) and "±" not in text
    assert re.search(r"GCN +81.0\* +81.0\* +51.0_ +1.50\*", text)
    latex = paper(SMALL, "tex", **options)
    assert r"\multicolumn{2}{c}{Cora}" in latex and r"\cmidrule(lr){2-3}" in latex
    assert r"\underline{51.0 $\pm$ 1.4}" in latex and r"\label{tab:results}" in latex
    gcn, mlp, _ = csv.DictReader(io.StringIO(paper(SMALL, "csv", **options)))
    assert (gcn["yeast_micro_f1_mean"], gcn["yeast_micro_f1_second"]) == ("51.0", "true")
    assert (mlp["yeast_micro_f1_best"], mlp["micro_f1_mean_rank"]) == ("true", "2.0")


def test_by_default_each_dataset_has_one_column_in_its_own_metric():
    header, _, first, *_ = paper(Contents(), published="more-graphs").split("\n\n")[1].splitlines()
    for column in "Actor<br>Accuracy", "Tolokers<br>ROC AUC", "wikipedia<br>Micro-F1":
        assert column in header
    assert header.count("<br>") == 8 and header.endswith("| Mean rank |") and "±" in first
    assert "Accuracy" not in render_table(published("more-graphs"), "md")


def test_a_caption_and_a_label_of_ones_own():
    latex = paper(SMALL, "tex", caption="50% & more", label="tab:main")
    assert "\\caption{50\\% \\& more}\n\\label{tab:main}" in latex
    for format, options in (("tex", {"label": "a}b"}), ("md", {"standalone": True})):
        with pytest.raises(BenchError, match=f"--{next(iter(options))}"):
            paper(SMALL, format, **options)
    assert "No finished trials" in paper(Contents(), "tex")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_few_and_many_datasets_fit_a_two_column_page(tmp_path):
    many = contents(sweep([f"graph {n}" for n in range(12)], [f"m{n}" for n in range(14)], 2))
    tall = contents(sweep(["cora"], [f"a model with a long name {n}" * 2 for n in range(40)], 2))
    hostile = contents(sweep(HOSTILE[:4], HOSTILE, 2))
    floats = [paper(SMALL, "tex", metrics=["micro_f1"])]
    floats += [
        paper(stored, "tex", label=f"t{n}") for n, stored in enumerate([many, tall, hostile])
    ]
    assert r"\begin{table}" in floats[0] and floats[1].count(r"\begin{tabular}") > 1
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
        + "".join(floats)
        + r"\end{document}"
    )
    line = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "-no-shell-escape", "paper"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and not re.search("Overfull|too large", done.stdout), done.stdout


def test_an_unusual_number_of_seeds_is_said_once_for_a_dataset_or_a_method():
    seeds = {"cora": (4, 4, 2, 3), "yeast": (2, 2, 2, 2), "pcg": (2, 2, 2, 2)}
    models = "gcn", "mlp", "gat", "sage"
    stored = contents(
        *(
            records(dataset, model, [0.5] * count)
            for dataset, counts in seeds.items()
            for model, count in zip(models, counts, strict=True)
        )
    )
    table, wide = paper(stored), render_table(stored, "md", metrics=["micro_f1"], layout="wide")
    assert "over 2 seeds" in table and "over 2 seeds" in wide
    assert re.findall(r"(\w+)\W* \(n=(\d)\)", table) == [("Cora", "4"), ("0", "3"), ("GAT", "2")]
    assert re.findall(r"(\w+)\W* \(n=(\d)\)", wide) == [("Cora", "4"), ("0", "3"), ("0", "2")]


def test_a_users_model_is_paired_with_the_published_rows_on_its_datasets():
    mine = contents(as_users("yeast", seeds=4))
    comparison = compare(mine, baseline="gcn", published="Default")
    assert [row.name for row in comparison.rows[-2:]] == ["Fusion‡ on Yeast", "model:Sage on Yeast"]
    assert {row.dataset for row in comparison.rows} == {"yeast"}
    test = cells(mine, baseline="gcn", published="default")["model:Sage on Yeast"]
    assert (test.pairs, test.diff) == (4, pytest.approx(5.015))
    table = paper(mine, published="default")
    assert "| model:Sage (n=4) |" in table
    assert "tune --" not in table and "tune --config fair" in paper(mine, published="fair")
    lines = csv.DictReader(io.StringIO(render_table(mine, "csv", published="default")))
    *ours, own = (line["published"] for line in lines)
    assert ({*ours}, own) == ({"default"}, "")


def test_the_published_set_alone_and_beside_other_datasets():
    alone = paper(Contents(), published="default")
    assert "BlogCatalog" in alone
    assert "On mine, the published set has no row" in paper(
        contents(sweep(["mine"], ["gcn"])), published="default"
    )
    with pytest.raises(BenchError, match="Did you mean 'fair'"):
        paper(Contents(), published="fare")


def test_a_users_own_gcn():
    other = contents(as_users("yeast", "gcn", gain=-0.05, changes={"train.lr": 0.5}))
    comparison = compare(other, baseline="gcn", published="default")
    verdicts = comparison.cells.query("metric == 'micro_f1'").set_index("method")["verdict"]
    assert (verdicts["GCN"], verdicts["GCN‡"]) == ("worse", "baseline")
    wide = render_table(other, "md", layout="wide", published="default")
    assert "| GCN‡ |" in wide and "| Fusion‡ | GCN |" in wide

    [key] = {r.experiment.key for r in comparison.rows[0].records}
    same = contents(as_users("yeast", "gcn", seeds=2, key=key))
    [row] = compare(same, models=["gcn"], published="default").rows
    assert row.records[:2] == same.records and len(row.records) == 10


def test_a_set_that_lacks_the_gcns_on_a_dataset_says_so(monkeypatch):
    thin = contents(records("yeast", "prior", [0.1]), records("cora", "gcn", [0.5]))
    monkeypatch.setattr("bench.report.comparison.read_published", lambda _: thin)
    latex = paper(contents(records("yeast", "net:Net", [0.5])), "tex", published="default")
    assert "On Yeast, the published set has only Prior" in printed(latex)


@pytest.mark.parametrize(
    ("changes", "fields", "reason"),
    [
        ({"decision.rule": "tuned"}, {}, "decision rule.*--set decision.rule=0.5 "),
        ({"noise.wrong_labels": 0.1}, {}, "noise.*--set noise.wrong_labels=0.0 "),
        ({"split.inductive": True}, {}, "split.*--set split.inductive=false "),
        ({}, {"fingerprint": "other"}, "data.*--datasets yeast --config default"),
    ],
)
def test_another_protocol_is_set_apart_with_its_reason(changes, fields, reason):
    mine = contents(as_users("yeast", gain=0.2, changes=changes, **fields))
    found = cells(mine, baseline="gcn", published="default")
    [own] = [own for own in found.values() if own.model == "model:Sage"]
    assert not own.best and own.verdict == "no baseline run"
    notes = " ".join(render_table(mine, published="default").split())
    assert re.search(f"Set apart: model:Sage on Yeast.*, for its {reason}", notes)


def test_the_settings_that_a_note_advises_give_the_published_split():
    used = {"split.kind": "kfold", "split.folds": 4, "split.train": None, "split.val": 0.1}
    used |= {"split.test": None, "split.stratify": True}
    table = paper(contents(as_users("yeast", changes=used)), published="default")
    advised = shlex.split(re.search("with --set (.*) added", table)[1])
    settings = used | dict(pair.split("=") for pair in advised)
    [job] = plan_jobs("synthetic", "gcn", settings)
    assert job.split_rule == SplitRule(**as_users("yeast")[0].experiment.settings["split"])


def printed(latex):
    return "\n".join(line for line in latex.splitlines() if not line.startswith("%"))


def test_one_line_a_model_is_chosen_on_validation_scores():
    # The factory's validation score is 1 minus the test score.
    tried = [("cora", 0.1, 0.5), ("cora", 0.2, 0.9), ("yeast", 0.3, 0.9), ("yeast", 0.4, 0.3)]
    runs = [records(d, "sage", [score] * 2, {"train.lr": lr}) for d, lr, score in tried]
    stored = contents(SMALL.records, *runs)
    table = paper(stored, best_on_val=True, metrics="micro_f1", deviations=False)
    assert "| GraphSAGE | 50.0 | 30.0 | 4.00 |" in table
    assert "(lr=0.4) on Yeast" in table
    blind = contents(as_users("yeast"), as_users("yeast", changes={"train.lr": 9}, key="other"))
    with pytest.raises(BenchError, match="no validation micro_f1"):
        paper(blind, best_on_val=True)


def test_a_paper_prints_reasons_and_keeps_advice_in_comments():
    mine = as_users("yeast", changes={"decision.rule": "tuned"})
    for record in mine:
        record.scores["test"]["only_mine"] = 0.1
    metrics = ["micro_f1", "hamming_loss", "only_mine", "seconds"]
    latex = paper(contents(mine), "tex", published="default", metrics=metrics, caption="Mine.")
    for words in ("Decision rule:", "in per cent", "Lower is better", r"($\downarrow$)"):
        assert words in printed(latex)
    assert "Set apart" in printed(latex) and "hardware" in printed(latex)
    assert "lack" in printed(latex)
    assert "To compare" in latex and "To compare" not in printed(latex)


def test_a_metric_that_no_row_has_is_reported(caplog):
    latex = paper(SMALL, "tex", metrics=["micro_f1", "hamming_loss"])
    assert "& Hamming" not in latex and "No record here has hamming_loss" in caplog.text


def test_rows_that_are_set_apart_leave_the_others_ranked():
    apart = sweep(["yeast"], ["a", "b"], 2, {"decision.rule": "tuned"})
    ranking = compare(contents(SMALL.records, apart), layout="paper").rankings["usual"]
    assert ranking.mean_ranks == {"GCN": 1.5, "MLP": 2, "GAT": 2.5}


def test_a_breakdown_tells_published_rows_apart(monkeypatch):
    bare = contents([r.model_copy(update={"slices": ()}) for r in published("default").records])
    monkeypatch.setattr("bench.report.comparison.read_published", lambda _: bare)
    mine = contents(sliced(as_users("yeast", seeds=1), "degree", {"0": [0.5]}))
    options = {"by": "degree", "published": "default", "names": {"model:Sage": "Ours"}}
    lines = csv.DictReader(io.StringIO(render_table(mine, "csv", **options)))
    assert ("Ours", "") in {(line["model_name"], line["published"]) for line in lines}
    table = render_table(mine, "md", **options)
    assert "No scores by degree are stored for GCN‡" in table


def test_a_long_setting_in_a_heading_stays_whole():
    noisy = sweep(["cora"], ["gcn"], 1, {"noise.dropped_edges": 0.5})
    assert "(noise.dropped_edges=0.5)" in paper(contents(SMALL.records, noisy), "text")


def test_a_notebook_gets_costs_and_the_valid_options():
    results = Results(records("cora", "gcn", [0.5], parameters=7))
    costs = list(results.to_dataframe()[["metric", "value"]].itertuples(index=False, name=None))
    assert costs[-1] == ("seconds", 2) and "parameters" not in dict(costs)
    assert "| 7 " in str(results.table(metrics=["parameters"], format="md"))
    with pytest.raises(BenchError, match="Did you mean 'datasets'"):
        results.table(dataset="cora")
    with pytest.raises(BenchError, match="figure option 'layout'"):
        results.figure("seeds", layout="paper")
