"""Several models and seeds, and training again."""

import gzip
import logging
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.metrics import f1_score

from bench.prediction import candidates, export
from bench.prediction.quality import report_quality
from bench.store.folder import ResultsFolder
from tests.bench.execute.harness import quick_command
from tests.bench.prediction.tables import LABELS, P, fixed_split, made_up, read, trained, write

FOLDER = "results/default"


def flags(cells):
    return np.array([[n in cell.removeprefix("'").split(";") for n in LABELS] for cell in cells])


def test_the_best_on_validation_nodes_is_chosen_and_only_it_needs_weights():
    write("g", made_up())
    options = "--models", "mlp", "gcn", "--seeds", 2, "--set", "train.epochs=6", "split.seed=0"
    quick_command("run", "--datasets", "g", *options)
    folder = ResultsFolder(FOLDER)
    for record in folder.read().records:  # the test scores point the other way
        is_mlp = record.experiment.model == "mlp"
        val = [0.6, 0.8][record.seed] if is_mlp else [0.7, 0.5][record.seed]
        scores = {"val": {"micro_f1": val}, "test": {"micro_f1": 0.1 if is_mlp else 0.9}}
        text = record.model_copy(update={"scores": scores}).model_dump_json()
        folder.record_path(record.experiment, record.seed).write_text(text)

    said = trained("split.seed=0 --models gcn mlp --seeds 2 --output out.csv")
    assert "Chose mlp" in said and "gcn 60.00%, mlp 70.00%" in said
    assert "stored without weights" in said
    assert [path.parent.name[:4] for path in Path(FOLDER).rglob("*.pt")] == ["mlp-"] * 2


def test_seeds_that_could_not_be_used_are_not_trained():
    write("g", made_up())
    said = trained("split.kind=random --models gcn mlp --seeds 10 --output out.csv")
    assert "seed 0 alone" in said
    assert [record.seed for record in ResultsFolder(FOLDER).read().records] == [0, 0]
    assert {*read().split} == {"train", "val", "test", "unlabelled"}


def test_each_fold_blends_by_its_own_validation_loss():
    write("g", made_up())
    said = trained("model.rounds=5 --output out.csv")
    table, folder = read(), ResultsFolder(FOLDER)
    assert list(table.split) == ["test"] * 56 + ["unlabelled"] * 4
    records = folder.read().records
    assert {r.experiment.model for r in records} == {"fusion", "trees", "sage", "ml-gcn"}
    for fold in range(5):
        own = [record for record in records if record.seed == fold]
        weights = np.array([min(r.val_loss for r in own) / r.val_loss for r in own]) ** 8
        stored = [np.load(folder.test_scores_path(r.experiment, fold)) for r in own]
        mean = np.average([expit(s["logits"]) for s in stored], 0, weights * (weights >= 0.1))
        found = table.filter(like="p_").loc[stored[0]["nodes"]]
        np.testing.assert_allclose(found, mean, atol=1e-4)
    score = f1_score(flags(table.true[:56]), flags(table.predicted[:56]), average="micro")
    assert f"Estimated micro-F1: {score:.1%}" in said and "from 56 held-out" in said


def test_a_nodes_own_label_does_not_reach_its_row():
    tables = made_up()
    write("g", tables)
    trained("model.rounds=5 --output before.csv")
    assert "law" not in tables["labels"].labels[30]
    tables["labels"].loc[30, "labels"] = "law"
    write("g", tables)
    trained("model.rounds=5 --output out.csv")
    same = (read()[[*P, "predicted"]] == read("before.csv")[[*P, "predicted"]]).all(axis=1)
    assert same[30] and same.sum() == 11  # its fold


def test_unlabelled_nodes_get_the_mean_of_all_folds_and_repeats():
    write("g", made_up())
    trained("split.folds=3 --models prior --seeds 2 --output out.csv")
    folder = ResultsFolder(FOLDER)
    stored = [np.load(folder.test_scores_path(r.experiment, r.seed)) for r in folder.read().records]
    assert len(stored) == 6
    found = read().filter(like="p_")
    np.testing.assert_allclose(found.loc[59], expit([s["logits"][0] for s in stored]).mean(0), 1e-4)
    own = [s["logits"][0] for s in stored if 7 in s["nodes"]]
    np.testing.assert_allclose(found.loc[7], expit(own).mean(0), 1e-4)


def test_a_large_graph_tries_less_and_says_so(monkeypatch):
    monkeypatch.setattr(candidates, "MOST_WORK", 0)
    monkeypatch.setattr(candidates, "LARGE", 50)
    write("g", made_up())
    assert "trees, sage, ml-gcn will not be tried" in trained("--output out.csv")
    assert [r.experiment.model for r in ResultsFolder(FOLDER).read().records] == ["fusion"] * 3


@pytest.mark.parametrize(
    ("right", "is_no_better"), [(100, False), (90, False), (72, True), (50, True)]
)
def test_the_estimate_stands_beside_the_constant_guess(caplog, right, is_no_better):
    caplog.set_level(logging.INFO)
    y = np.arange(100) < 70
    said = np.where(np.arange(100) < right, y, ~y)
    report_quality(sp.csr_array(np.c_[y, ~y] * 1.0), np.c_[said, ~said], False)
    low, high = binomtest(right, 100).proportion_ci(method="wilson")
    assert f"accuracy: {right}.0% (95% interval {100 * low:.1f} to {100 * high:.1f})" in caplog.text
    assert "gives 70.0%" in caplog.text
    assert ("no better" in caplog.text) == is_no_better


def test_models_that_fail_decline_or_cannot_be_kept_are_left_out():
    write("g", made_up())
    code = "import torch\nclass Net(torch.nn.Linear):\n    def forward(self, x, edge_index):\n"
    code += "        return super().forward(x) * (1 / 0 if self.training else 1)\n"
    Path("bad.py").write_text(f"{code}def make(a, b): return Net(a, b)")
    said = trained("train.shortcuts=false --models bad.py:make deepwalk prior --save-model kept")
    assert "bad:make is left out" in said and "deepwalk could label no other" in said
    assert "Saved prior" in said and not list(Path(FOLDER).glob("*/g/deepwalk*"))
    said = trained("data.features=none --models mlp prior --output out.csv")
    assert "mlp declines" in said
    assert "no validation nodes" in trained("split.val=0 --models gcn mlp --output o.csv", 2)
    assert "grid" in trained("model.hidden=4,8 --models gcn --output o.csv", 2)
    assert "Nothing to write" in trained("", 2)


def test_seeds_of_one_split_are_averaged_under_a_threshold_of_their_own():
    tables = made_up()
    write("g", tables, split=fixed_split())
    said = trained("decision.rule=tuned --models gcn --seed 1 --seeds 3 --output out.csv")
    assert "Averaging the probabilities of seeds 1-3" in said

    table, folder = read(), ResultsFolder(FOLDER)
    assert [*table.columns[:3], table.columns[-1]] == ["node", "split", "predicted", "true"]
    assert (flags(table.true[:56]) == flags(tables["labels"].labels.str.replace("|", ";"))).all()
    assert set(table.true[56:]) == {""}
    records = folder.read().records
    logits = [np.load(folder.test_scores_path(r.experiment, r.seed))["logits"] for r in records]
    assert len(logits) == 3
    np.testing.assert_allclose(table[46:56].filter(like="p_"), expit(logits).mean(0), atol=1e-5)
    val = table[table.split == "val"]
    y, cuts = flags(val.true).ravel(), expit(np.arange(-64, 65) / 16)
    guesses = val[P].to_numpy().ravel() > cuts[:, None]
    best = max(2 * (guesses & y).sum(1) / (guesses.sum(1) + y.sum()))
    assert f1_score(y, flags(val.predicted).ravel()) == pytest.approx(best)


def test_training_again_says_why():
    write("g", made_up())
    assert "gcn again" not in trained("--models gcn --output out.csv")
    said = trained("model.hidden=4 --models gcn --output out.csv")
    assert "model.hidden has changed from 64 to 4" in said and "--load-model" not in said
    said = trained("data.direction=along --models gcn --output out.csv")
    assert "from undirected to along" in said and "--load-model" not in said
    write("g", made_up(70))
    said = trained("model.hidden=4 --models gcn --output out.csv")
    assert "labels of g have changed" in said and "--load-model" in said and "hidden" not in said


def test_a_long_table_is_written_in_pieces(monkeypatch):
    monkeypatch.setattr(export, "PIECE", 20)
    table = export.embedding_table("node", map("é{}".format, range(50)), np.arange(50.0)[:, None])
    export.write(table, Path("out.csv.gz"))
    lines = gzip.decompress(Path("out.csv.gz").read_bytes()).decode().splitlines()
    assert lines == ["node,dim_0", *(f"é{row},{row}" for row in range(50))]
