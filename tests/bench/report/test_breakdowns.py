import csv
import io

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

import bench
from bench.errors import BenchError
from bench.report.tables import Renderer, render_table
from bench.store.folder import ResultsFolder, Trial
from bench.store.records import ByLabel, Details, OwnMetric
from tests.bench.report.factory import HOSTILE, contents, records, sliced

LOW, HIGH = [0.50, 0.60, 0.40, 0.55], [0.52, 0.621, 0.419, 0.571]
NOISY = [0.53, 0.58, 0.41, 0.54]
SLICED = contents(
    sliced(records("yeast", "gcn", LOW), "frequency", {"head": LOW, "tail": LOW}),
    sliced(records("yeast", "ml-gcn", LOW), "frequency", {"head": NOISY, "tail": HIGH}),
)
# By seed, the true and the predicted classes. No test node has the last class.
ANSWERS = [([0, 0, 1, 1, 1], [0, 1, 1, 1, 2]), ([0, 0, 0, 0, 0], [0, 0, 0, 1, 1])]
CLASSES = [HOSTILE[0], HOSTILE[2], "never tested"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    results = ResultsFolder(tmp_path_factory.mktemp("run"))
    for record, (true, guess) in zip(records("cora", "gcn", LOW[:2]), ANSWERS, strict=True):
        scores = metrics.precision_recall_fscore_support(
            true, guess, labels=[0, 1, 2], zero_division=0
        )
        counts = metrics.confusion_matrix(true, guess, labels=[0, 1, 2])
        by_label = ByLabel(
            **dict(zip(("precision", "recall", "f1", "support"), scores, strict=True)),
            ap=[0.5 if record.seed == 0 else None, None, None],
            confusion=[(a, b, counts[a, b]) for a, b in np.argwhere(counts)],
        )
        labels = {"label_names": CLASSES, "label_counts": [1] * 3, "label_f1": by_label.f1}
        results.add(Trial(record, Details(curves={}, by_label=by_label, **labels)))
    return results


def break_down(stored, by, folders=(), **options):
    return Renderer(stored, folders, by=by, **options)


def texts(panel):
    return [[cell.text + cell.tail for cell in line] for line in panel.body]


def lines(stored, **options):
    return list(csv.DictReader(io.StringIO(render_table(stored, "csv", **options))))


def test_a_gain_is_paired_and_corrected_over_all_slices():
    _, head, _, tail = lines(SLICED, by="frequency", baseline="gcn")
    test = stats.ttest_rel(HIGH, LOW)
    assert (tail["frequency"], tail["model"], tail["labels"]) == ("tail", "ml-gcn", "11.5")
    figures = [float(tail[f"micro_f1_{field}"]) for field in ("ci_low", "ci_high", "p_holm")]
    expected = [*100 * np.array(test.confidence_interval()), 2 * test.pvalue]
    assert figures == pytest.approx(expected, rel=1e-4)
    assert (head["micro_f1_verdict"], tail["micro_f1_verdict"]) == ("not significant", "better")
    _, gains = break_down(SLICED, "frequency", metrics=["micro_f1"], baseline="gcn").table.panels
    assert texts(gains)[1] == ["tail", "ML-GCN", "+2.02 ± 0.15↑"]


def test_degrees_keep_their_order_when_a_seed_lacks_one():
    parts = {"0": [None, 0.2], "2–9": [0.3, 0.5], "10+": [0.6, 0.6]}
    stored = contents(sliced(records("yeast", "gcn", LOW[:2]), "degree", parts))
    [panel] = break_down(stored, "degree", metrics=["micro_f1"]).table.panels
    assert texts(panel) == [
        ["0", "GCN", "1", "11", "20.0"],
        ["2–9", "GCN", "2", "10.5", "40.0 ± 14.1"],
        ["10+", "GCN", "2", "10.5", "60.0 ± 0.0"],
    ]
    assert "±" not in render_table(stored, by="degree", deviations=False)


def test_a_label_is_scored_on_the_seeds_that_test_it(folder):
    [panel] = break_down(folder.read(), "label", [folder.path]).table.panels
    assert panel.header[3:] == ["Support", "Precision", "Recall", "F1", "AP"]
    assert [line[2:] for line in texts(panel)] == [
        ["2", "3.5", "100.0 ± 0.0", "55.0 ± 7.1", "70.8 ± 5.9", "50.0 (n=1)"],
        ["1", "1.5", "66.7", "66.7", "66.7", "–"],
        ["0", "0", "–", "–", "–", "–"],
    ]


def test_confusion_has_true_classes_in_rows(folder):
    pooled = metrics.confusion_matrix(*np.concatenate(ANSWERS, axis=1))
    found = lines(folder.read(), by="confusion", folders=[folder.path])
    assert [float(line["nodes"]) for line in found] == list(pooled.ravel() / 2)
    shares = bench.load(folder.path).figure("confusion").axes[0].collections[0].get_array()
    assert np.allclose(shares[:2], 100 * pooled[:2] / pooled[:2].sum(1, keepdims=True))
    assert shares.mask[2].all()


@pytest.mark.parametrize("by", ["label", "confusion"])
def test_names_stay_text(folder, by):
    made = {format: bench.load(folder.path).table(format, by=by) for format in ("csv", "md", "tex")}
    assert ",'=cmd" in made["csv"] and r"=cmd\|" in made["md"] and r"\frac" not in made["tex"]


def test_rows_without_slices_are_named():
    stored = contents(SLICED.records, records("yeast", "mlp", LOW))
    assert "by frequency are stored for MLP on Yeast" in " ".join(
        render_table(stored, by="frequency").split()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "degree"}, "no scores by degree.*rescore"),
        ({"by": "label"}, "no scores by label.*archive"),
        ({"by": "confusion"}, "single-label data.*--by label"),
        ({"by": "confusion", "baseline": "gcn"}, "Leave out --metrics, --baseline"),
        ({"by": "frequency", "metrics": ["lrap"]}, "Valid: micro_f1, macro_f1"),
        ({"by": "frequency", "split": "val"}, "no --split val"),
        ({"by": "frequency", "layout": "paper"}, "no --layout paper"),
    ],
)
def test_what_cannot_be_shown_is_refused(options, message):
    with pytest.raises(BenchError, match=message):
        render_table(SLICED, **options)


def test_a_users_metric_leaves_the_columns_by_label_alone(folder):
    def table(stored):
        return break_down(stored, "label", [folder.path]).table

    own = {"own_metrics": {"ap": OwnMetric(source="m.py:ap", revision="1", lower_is_better=True)}}
    own["scores"] = {"test": {"ap": 7.0}}
    renamed = contents([record.model_copy(update=own) for record in folder.read().records])
    assert table(renamed).panels == table(folder.read()).panels
    assert not any(" lack " in str(note) for note in table(renamed).notes)
