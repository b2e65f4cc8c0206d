"""Each revision's scores. If one moves, mend the code or raise the revision.

`python -m tests.test_released_scores` adds what is missing: a new model, or a new revision.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from bench.models.catalog import MODELS, resolve_model
from bench.plan.config import load_config
from tests.graphs import random_graph
from tests.jobs import logits_of, train

ROOT = Path(__file__).parents[1]
PINNED = ROOT / "tests/fixtures/scores.json"
EXAMPLES = ["{}/model.py:Sage", "ml-gcn+{}/model.py:Sage", "{}/extra_loss.py:CalmGCN"]
CASES = [(model, task) for model in (*MODELS, *EXAMPLES) for task in ("multiclass", "multilabel")]


def measure(model, task):
    source = model.format(ROOT / "examples")
    fields = resolve_model(source).settings.model_fields
    settings = {f"model.{name}": 0.3 for name in fields if "dropout" in name}  # all streams draw
    if task == "multilabel" and "dropout" in fields:
        settings["model.dropout"] = 0.5  # which is drawn in another way
    settings |= {
        "train.epochs": 8,
        "train.select": "last",
        "split.train": 20,
        "data.features": "raw",
    }
    graph = random_graph(task=task, features="dense" if task == "multiclass" else "sparse")
    if "dimensions" in fields:
        settings["model.dimensions"] = 4
    settings |= {f"model.{name}": 3 for name in fields if name.endswith("_batches")}
    settings |= {"model.walks": 2} if model == "multifix" else {}
    if model == "trees":  # rounding orders the equal entries of an eigenvector, and so moves splits
        settings["model.eigenvectors"] = 0
    (trial,) = train(graph, source, settings, seeds=[1], config=load_config("default"))
    experiment = trial.record.experiment
    return f"{experiment.model}, revision {experiment.revision}, {task}", {
        "scores": {name: round(value, 4) for name, value in trial.record.scores["test"].items()},
        "logits": logits_of(trial)[:3].astype(float).round(5).ravel().tolist(),
        "losses": {
            name: curve.values[-1] for name, curve in trial.details.curves.items() if "loss" in name
        },
    }


@pytest.mark.parametrize(("model", "task"), CASES)
def test_a_revision_keeps_its_scores(model, task):
    name, found = measure(model, task)
    pinned = json.loads(PINNED.read_text())
    if name not in pinned and not any(old.startswith(name.split()[0]) for old in pinned):
        pytest.skip(f"not pinned yet: run `python -m {__name__}`")
    # Another random stream moves these by 1e-2 or more. Fusion's solver magnifies rounding.
    close = 5e-3 if model == "fusion" else 2e-4
    np.testing.assert_allclose(found["logits"], pinned[name]["logits"], atol=close)
    assert found["losses"] == pytest.approx(pinned[name]["losses"], abs=close)
    scores = pinned[name]["scores"]
    if task == "multiclass":  # whose pinned AP and AUROC are of raw logits
        scores = {metric: scores[metric] for metric in ("accuracy", "macro_f1")}
    # Rounding may turn one near tie, and the graph is small.
    assert {own: found["scores"][own] for own in scores} == pytest.approx(scores, abs=0.02)


if __name__ == "__main__":
    known = json.loads(PINNED.read_text()) if PINNED.exists() else {}
    cases = dict(measure(*case) for case in CASES) | known
    lines = (f"{json.dumps(name)}: {json.dumps(case)}" for name, case in cases.items())
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
