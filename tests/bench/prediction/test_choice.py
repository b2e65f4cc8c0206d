"""Several models and seeds, and training again."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import f1_score

from bench.prediction import export
from bench.store.folder import ResultsFolder
from tests.bench.execute.harness import quick_command
from tests.bench.prediction.tables import LABELS, P, fixed_split, made_up, read, trained, write

FOLDER = "results/default"


def flags(cells):
    return np.array([[n in cell.removeprefix("'").split(";") for n in LABELS] for cell in cells])


def test_the_best_on_validation_nodes_is_chosen_and_only_it_needs_weights():
    write("g", made_up())
    options = "--models", "mlp", "gcn", "--seeds", 2, "--set", "train.epochs=6"
    quick_command("run", "--datasets", "g", *options)
    folder = ResultsFolder(FOLDER)
    for record in folder.read().records:  # the test scores point the other way
        is_mlp = record.experiment.model == "mlp"
        val = [0.6, 0.8][record.seed] if is_mlp else [0.7, 0.5][record.seed]
        scores = {"val": {"micro_f1": val}, "test": {"micro_f1": 0.1 if is_mlp else 0.9}}
        text = record.model_copy(update={"scores": scores}).model_dump_json()
        folder.record_path(record.experiment, record.seed).write_text(text)

    said = trained("--models gcn mlp --seeds 2 --output out.csv")
    assert "Chose mlp" in said and "gcn 60.00, mlp 70.00" in said
    assert "seed 0 alone" in said and "stored without weights" in said
    (weights,) = Path(FOLDER).rglob("*.pt")
    assert weights.match("mlp-*/seed-0.pt")


def test_models_that_fail_decline_or_cannot_be_kept_are_left_out():
    write("g", made_up())
    code = "import torch\nclass Net(torch.nn.Linear):\n    def forward(self, x, edge_index):\n"
    code += "        return super().forward(x) * (1 / 0 if self.training else 1)\n"
    Path("bad.py").write_text(f"{code}def make(a, b): return Net(a, b)")
    said = trained("train.shortcuts=false --models bad.py:make deepwalk prior --save-model kept")
    assert "bad:make is left out" in said and "deepwalk could label no other" in said
    assert "Chose prior" in said and not list(Path(FOLDER).glob("*/g/deepwalk*"))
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
