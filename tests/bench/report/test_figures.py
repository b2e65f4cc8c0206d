from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from bench.report.figures import ablations, labels, learning, scores
from bench.report.figures.canvas import PAGE_HEIGHT, fit, house_style, score_label
from bench.report.names import DATASETS, MODELS
from bench.report.statistics.comparison import compare
from bench.report.statistics.rows import make_rows
from bench.store.records import Curve, Details
from tests.bench.report.factory import contents, records, sweep

LOW, HIGH = [0.50, 0.60, 0.40, 0.55], [0.52, 0.621, 0.419, 0.571]
PAIR = contents(records("yeast", "gcn", LOW), records("yeast", "mlp", HIGH, seconds=5))


@pytest.fixture(autouse=True)
def styled():
    with house_style():
        yield


def drawn(draw, stored):
    """The x and y values of each line in the only panel."""
    [plot] = draw(compare(stored, baseline="gcn"), "micro_f1", 6.75)
    [axes] = plot.figure.axes
    return [(list(line.get_xdata()), list(line.get_ydata())) for line in axes.lines]


def test_each_seed_is_drawn():
    gcn, gcn_mean, mlp, _ = drawn(scores.seed_scores, PAIR)
    assert gcn[0] + mlp[0] == pytest.approx(100 * np.array(LOW + HIGH))
    assert gcn_mean[0] == pytest.approx([51.25] * 2)


def test_the_interval_is_drawn():
    _, interval, _ = drawn(scores.paired_differences, PAIR)
    assert interval[0] == pytest.approx(
        100 * np.array(stats.ttest_rel(HIGH, LOW).confidence_interval())
    )


def test_with_few_models_each_dataset_is_a_line():
    stored = contents(PAIR.records, records("cora", "gcn", HIGH), records("cora", "mlp", LOW))
    [plot] = scores.paired_differences(compare(stored, baseline="gcn"), "micro_f1", 6.75)
    [axes] = plot.figure.axes
    datasets = [label.get_text() for label in axes.get_yticklabels()]
    marks = {datasets[line.get_ydata()[0]]: line.get_marker() for line in axes.lines[2::2]}
    assert (axes.get_title(), marks) == ("MLP", {"Cora": "v", "Yeast": "^"})


def test_time_is_drawn_against_score():
    assert drawn(scores.time_against_score, PAIR)[-1] == ([5], [pytest.approx(53.275)])


def test_an_ablation_curve_with_a_model_that_has_no_such_setting():
    grid = [records("yeast", "ml-gcn", [n / 10], {"model.layers": n}) for n in (4, 1, 2)]
    lines = drawn(ablations.ablation_curves, contents(*grid, records("yeast", "gcn", [0.3])))
    assert lines[0] == ([1, 2, 4], [10, 20, 40])
    assert lines[-1][1] == [30, 30]
    assert not list(ablations.ablation_curves(compare(PAIR), "micro_f1", 6.75))


def sweeps(points, key):
    made = [record for point in points for record in records("yeast", "gcn", [0.5], point)]
    return list(ablations.find_sweeps(make_rows(made), key))


def test_a_curve_holds_the_other_settings():
    grid = [{"split.train": a, "model.layers": b} for a, b in product((0.1, 0.2, 0.4), (1, 2))]
    found = sweeps(grid, "split.train")
    assert [each.title for each in found] == ["Yeast (layers=1)", "Yeast (layers=2)"]
    assert [(len(each.lines["GCN"]), each.levels) for each in found] == [(3, []), (3, [])]


def test_settings_that_move_together_make_one_curve():
    [found] = sweeps([{"model.a": x, "model.b": 2 * x} for x in (1, 2, 3)], "model.a")
    assert (len(found.lines["GCN"]), found.companions) == (3, ["model.b"])


def test_a_mean_curve_ends_with_the_first_seed_to_stop():
    curves = [Curve(epochs=[1, 2, 3], values=[4, 2, 1]), Curve(epochs=[1, 2], values=[2, 2])]
    assert learning.mean_curve(curves) == ([1, 2], [3, 2])
    assert learning.mean_curve([]) == ([], [])


def test_labels_of_equal_frequency_share_a_point():
    trend = labels.frequency_trend(np.array([5, 20, 5, 20]), np.array([10, 60, 30, 80]))
    assert trend == ([5, 20], [20, 70])


def test_similarity_follows_its_labels():
    details = Details(
        curves={},
        label_names=["unseen", "rare", "left out", "common"],
        label_counts=[0, 4, 1, 9],
        label_f1=[0] * 4,
        compared_labels=[0, 1, 3],
        label_similarity=[[1, 0.1, 0.2], [0.1, 1, 0.7], [0.2, 0.7, 1]],
        label_cooccurrence=[[0, 0, 0], [0, 4, 3], [0, 3, 9]],
    )
    names, learned, true = labels.similarity_matrices(details)
    assert (names, learned[0, 1], true[0, 1]) == (["common", "rare"], 0.7, 0.5)


@pytest.mark.parametrize("width", [3.3, 6.75])
def test_a_full_sweep_fits_the_page_with_no_labels_touching(width):
    comparison = compare(contents(sweep(list(DATASETS)[:11], list(MODELS)[:12], seeds=2)))
    plots = list(scores.seed_scores(comparison, "micro_f1", width))
    assert sum(len(plot.figure.axes) for plot in plots) == 11
    figure = plots[0].figure
    figure.draw_without_rendering()
    assert figure.get_figwidth() <= width and figure.get_figheight() <= PAGE_HEIGHT
    texts = [text for axes in figure.axes for text in (axes.title, *axes.get_yticklabels())]
    boxes = [text.get_window_extent() for text in texts if text.get_text()]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)


def test_a_users_loss_term_gets_a_panel_before_validation():
    [row] = make_rows(records("yeast", "net:Mine", [0.5]))
    names = "val/loss", "train/loss_macro_f1", "train/loss"
    curves = {name: Curve(epochs=[1, 2], values=[3, place]) for place, name in enumerate(names)}
    details = Details(curves=curves, label_names=[], label_counts=[], label_f1=[])
    [plot] = learning.learning_curves({row: {0: details}}, 6.75)
    panels = [
        (axes.get_title("left") or axes.get_title(), list(axes.lines[0].get_ydata()))
        for axes in plot.figure.axes
    ]
    assert panels == [
        ("Training loss", [3, 2]),
        ("Term “macro_f1”", [3, 1]),
        ("Validation loss", [3, 0]),
    ]


def test_each_kind_of_noise_has_a_curve_from_the_clean_point():
    wrong = [records("yeast", "gcn", [0.5 - x], {"noise.wrong_labels": x}) for x in (0.1, 0.2)]
    added = records("yeast", "gcn", [0.1], {"noise.added_edges": 0.5})
    comparison = compare(contents(records("yeast", "gcn", [0.5]), *wrong, added))
    curves = {
        (axes.get_title(), axes.get_xlabel()): axes.lines[0].get_xydata().round(6).tolist()
        for plot in ablations.ablation_curves(comparison, "micro_f1", 3.3)
        for axes in plot.figure.axes
    }
    assert curves == {
        ("Yeast", "Share of wrong labels"): [[0, 50], [0.1, 40], [0.2, 30]],
        ("Yeast", "Share of added edges"): [[0, 50], [0.5, 10]],
    }


def test_an_axis_names_the_unit_and_the_direction():
    comparison = compare(PAIR)
    labels = [score_label(comparison, m) for m in ("hamming_loss", "peak_memory", "seconds")]
    assert labels == ["Hamming loss (%, lower is better)", "Peak memory (MB)", "Seconds"]


def test_a_long_word_keeps_its_start():
    assert fit("Probabilistic_Methods", 15, lines=1) == "Probabilistic_…"


def test_a_long_legend_leaves_the_figure_on_its_page():
    settings = [{"model.lambda_node": n, "model.lambda_label": n} for n in range(12)]
    grid = [sweep(list(DATASETS)[:4], ["ml-gcn"], 1, changes) for changes in settings]
    plot = next(scores.time_against_score(compare(contents(*grid)), "micro_f1", 3.3))
    assert plot.figure.get_figheight() <= PAGE_HEIGHT
