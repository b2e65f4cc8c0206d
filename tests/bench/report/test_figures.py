from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from bench.report.figures import details
from bench.report.figures.canvas import PAGE_HEIGHT, fit, looks_of
from bench.report.figures.catalog import Gallery
from bench.report.names import DATASETS, MODELS
from bench.store.records import Curve, Details
from tests.bench.report.factory import contents, records, rows_of, sliced, sweep

LOW, HIGH = [0.50, 0.60, 0.40, 0.55], [0.52, 0.621, 0.419, 0.571]
PAIR = contents(records("yeast", "gcn", LOW), records("yeast", "mlp", HIGH, seconds=5))
INTERVAL = 100 * np.array(stats.ttest_rel(HIGH, LOW).confidence_interval())


def plots(stored, kind, width=6.75):
    return list(Gallery.of(stored, Path(), figure_width=width).plots(kind, ["micro_f1"]))


def panels(stored, kind):
    return [axes for plot in plots(stored, kind) for axes in plot.figure().axes]


def points(line):
    return line.get_xydata().round(6).tolist()


def test_each_seed_is_drawn_with_the_mean():
    [axes] = panels(PAIR, "seeds")
    dots, means = axes.collections
    assert list(dots.get_offsets()[:, 0]) == pytest.approx(100 * np.array(LOW + HIGH))
    assert [bar[0, 0] for bar in means.get_segments()] == pytest.approx([51.25, 53.275])


def test_with_few_models_each_dataset_is_a_line_with_its_interval():
    stored = contents(PAIR.records, records("cora", "gcn", HIGH), records("cora", "mlp", LOW))
    [axes] = panels(stored, "differences")
    datasets = [label.get_text() for label in axes.get_yticklabels()]
    marks = {datasets[line.get_ydata()[0]]: line.get_marker() for line in axes.lines[2::2]}
    assert (axes.get_title(), marks) == ("MLP", {"Cora": "v", "Yeast": "^"})
    assert axes.lines[3].get_xdata() == pytest.approx(INTERVAL)


def test_time_is_drawn_against_score():
    assert points(panels(PAIR, "time")[0].lines[-1]) == [[5, 53.275]]


def test_slices_show_the_tables_numbers():
    stored = contents(
        sliced(records("yeast", "gcn", LOW), "frequency", {"head": LOW, "tail": LOW}),
        sliced(records("yeast", "mlp", LOW), "frequency", {"head": LOW, "tail": HIGH}),
    )
    [scores], [gains] = panels(stored, "frequency"), panels(stored, "frequency-gain")
    assert list(scores.lines[1].get_ydata()) == pytest.approx([51.25, 53.275])
    assert gains.collections[0].get_segments()[1][:, 1] == pytest.approx(INTERVAL)


def test_an_ablation_curve_with_a_model_that_has_no_such_setting():
    grid = [records("yeast", "ml-gcn", [n / 10], {"model.layers": n}) for n in (4, 1, 2)]
    [axes] = panels(contents(*grid, records("yeast", "gcn", [0.3])), "ablation")
    assert points(axes.lines[0]) == [[1, 10], [2, 20], [4, 40]]
    assert list(axes.lines[-1].get_ydata()) == [30, 30] and not plots(PAIR, "ablation")


def test_a_curve_holds_the_other_settings_unless_they_move_with_it():
    def titles(grid):
        stored = contents(*(records("yeast", "gcn", [0.5], point) for point in grid))
        return [(axes.get_title(), axes.get_xlabel()) for axes in panels(stored, "ablation")]

    grid = [{"split.train": a, "model.layers": b} for a, b in product((0.1, 0.2), (1, 2))]
    assert titles(grid)[:2] == [(f"Yeast (layers={n})", "split.train") for n in (1, 2)]
    together = titles({"model.a": x, "model.b": 2 * x} for x in (1, 2, 3))
    assert together[0] == ("Yeast", "model.a (with model.b)")


def test_each_kind_of_noise_has_a_curve_from_the_clean_point():
    wrong = [records("yeast", "gcn", [0.5 - x], {"noise.wrong_labels": x}) for x in (0.1, 0.2)]
    added = records("yeast", "gcn", [0.1], {"noise.added_edges": 0.5})
    drawn = panels(contents(records("yeast", "gcn", [0.5]), *wrong, added), "ablation")
    assert {axes.get_xlabel(): points(axes.lines[0]) for axes in drawn} == {
        "Share of wrong labels": [[0, 50], [0.1, 40], [0.2, 30]],
        "Share of added edges": [[0, 50], [0.5, 10]],
    }


def diagram(datasets):
    scores = {"gcn": 0.5, "ml-gcn": 0.6, "mlp": 0.4}
    made = [records(f"g{n}", model, [scores[model]]) for n in range(datasets) for model in scores]
    return plots(contents(*made), "ranks")


def test_bars_join_only_those_that_nemenyis_test_does_not_tell_apart():
    [plot] = diagram(10)  # the critical difference is 1.05
    [axes] = plot.figure().axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    assert names == ["ML-GCN (1.00)", "GCN (2.00)", "MLP (3.00)"] and plot.is_telling
    assert [list(bar.get_xdata()) for bar in axes.lines[3:]] == [[1, 2], [2, 3]]
    assert not diagram(2)[0].is_telling and not diagram(1)


def beside(*seeds):
    [row] = rows_of(records("yeast", "net:Mine", [0.5] * len(seeds)))
    empty = {"curves": {}, "label_names": [], "label_counts": [], "label_f1": []}
    by_seed = {seed: Details(**empty | own) for seed, own in enumerate(seeds)}
    return details.Beside({row: by_seed}, 6.75, looks_of([row.method]))


def test_curves_are_means_until_the_first_seed_stops_and_have_a_users_terms():
    def curves(*values):
        curve = Curve(epochs=range(1, len(values) + 1), values=values)
        return {"curves": dict.fromkeys(["val/loss", "train/loss_mine"], curve)}

    [plot] = details.learning_curves(beside(curves(4, 2, 1), curves(2, 2)))
    drawn = {axes.get_title(): points(axes.lines[0]) for axes in plot.figure().axes}
    assert list(drawn.items()) == [
        (t, [[1, 3], [2, 2]]) for t in ("Term “mine”", "Validation loss")
    ]


def test_labels_of_equal_frequency_share_a_point():
    [plot] = details.label_f1(
        beside({"label_counts": [5, 20] * 2, "label_f1": [0.1, 0.6, 0.3, 0.8]})
    )
    assert points(plot.figure().axes[0].lines[0]) == [[5, 20], [20, 70]]


def test_similarity_follows_its_labels():
    own = {
        "label_names": ["unseen", "rare", "left out", "common"],
        "label_counts": [0, 4, 1, 9],
        "compared_labels": [0, 1, 3],
        "label_similarity": [[1, 0.1, 0.2], [0.1, 1, 0.7], [0.2, 0.7, 1]],
        "label_cooccurrence": [[0, 0, 0], [0, 4, 3], [0, 3, 9]],
    }
    [plot] = details.label_similarity(beside(own))
    learned, true, *_ = plot.figure().axes
    assert [label.get_text() for label in learned.get_yticklabels()] == ["common (a)", "rare (b)"]
    assert [axes.collections[0].get_array()[0, 1] for axes in (learned, true)] == [0.7, 0.5]


@pytest.mark.parametrize("width", [3.3, 6.75])
def test_a_full_sweep_fits_the_page_with_no_labels_touching(width):
    stored = contents(sweep(list(DATASETS)[:11], list(MODELS)[:12], seeds=2))
    figure = plots(stored, "seeds", width)[0].figure()
    figure.draw_without_rendering()
    assert figure.get_figwidth() <= width and figure.get_figheight() <= PAGE_HEIGHT
    texts = [text for axes in figure.axes for text in (axes.title, *axes.get_yticklabels())]
    boxes = [text.get_window_extent() for text in texts if text.get_text()]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)


@pytest.mark.parametrize("count", [3, 15, 40])
def test_no_two_models_share_a_colour(count):
    assert len({own["color"] for own in looks_of(map(str, range(count))).values()}) == count


def test_a_long_word_keeps_its_start():
    assert fit("Probabilistic_Methods", 15, lines=1) == "Probabilistic_…"


def test_a_long_legend_leaves_the_figure_on_its_page():
    settings = [{"model.lambda_node": n, "model.lambda_label": n} for n in range(12)]
    grid = [sweep(list(DATASETS)[:4], ["ml-gcn"], 1, changes) for changes in settings]
    assert plots(contents(*grid), "time", 3.3)[0].figure().get_figheight() <= PAGE_HEIGHT
