import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bench.report import statistics
from bench.report.comparison import USUAL, compare
from bench.report.figures.catalog import Gallery
from bench.report.figures.standings import places, standings
from bench.report.tables import render_table
from bench.store.folder import Contents
from tests.bench.report.factory import cells, contents, records, searched

VAL = [[0.5, 0.5, 0.5], [0.6, 0.4, 0.5], [0.7, 0.3, 0.5]]
TEST = [[0.9, 0.1, 0.9], [0.8, 0.9, 0.2], [0.3, 0.9, 0.9]]
LOSSES = [[1, 1, 0.7], [1, 1, 0.6], [1, 1, 0.8]]
GCN = searched("yeast", "gcn", VAL, TEST, LOSSES)


def text(stored, **options):
    return " ".join(render_table(stored, **options).split())


def test_the_choice_is_by_validation_score_and_then_by_loss():
    assert cells(GCN)["GCN on Yeast"].mean == pytest.approx(20)


def test_the_table_says_how_its_rows_were_tuned():
    others = searched("yeast", "mlp", VAL[:2], TEST[:2]), contents(records("yeast", "sage", [0.1]))
    said = text(Contents.joined(GCN, *others))
    assert "3 candidates, chosen on each split's validation nodes; 2 candidates for MLP; " in said
    assert "no search for GraphSAGE" in said and "alike" not in said


def test_tuned_rows_are_compared_on_the_settings_that_they_did_not_search():
    def beside(settings):
        return text(Contents.joined(GCN, searched("yeast", "mlp", VAL, TEST, settings=settings)))

    said = beside({"train.epochs": 7})
    assert "not trained alike" in said and "7 for MLP" in said and "--prune" not in said
    assert "--prune" in beside({"train.select": "loss", "train.patience": 5})
    assert "alike" not in text(
        Contents.joined(GCN, contents(records("yeast", "mlp", [0.1], {"train.lr": 0.5})))
    )


def test_a_list_that_was_given_up_does_not_hide_a_later_and_shorter_one():
    shorter = searched("yeast", "gcn", VAL[:2], TEST[:2], LOSSES[:2])
    manifest = [*GCN.manifest, *shorter.manifest]
    for records_of, mean in (shorter, 110 / 3), (GCN, 20):
        stored = Contents(records_of.records, manifest=manifest)
        assert cells(stored)["GCN on Yeast"].mean == pytest.approx(mean)


def test_a_published_search_is_cut_to_the_users_length(monkeypatch):
    monkeypatch.setattr("bench.report.comparison.read_published", lambda name: GCN)
    mine = searched("yeast", "net:Mine", VAL[:2], TEST[:2])
    assert cells(mine, published="fair")["GCN‡ on Yeast"].mean == pytest.approx(110 / 3)
    assert cells(Contents(), published="fair")["GCN‡ on Yeast"].mean == pytest.approx(20)


def test_the_figure_follows_the_best_of_each_prefix(tmp_path):
    (line,) = Gallery.of(GCN, tmp_path).figure("search").axes[0].lines
    np.testing.assert_allclose(line.get_xydata(), [[1, 190 / 3], [2, 110 / 3], [3, 20]])


def test_the_appendix_has_the_space_the_choices_and_the_seconds():
    for format in "text", "md", "tex":
        said = text(GCN, format=format, candidates=True)
        assert all(part in said for part in ("0.01 to 1", "0.02 (1", "18.0"))
    sheet = pd.read_csv(io.StringIO(render_table(GCN, "csv", candidates=True)))
    assert sheet[["value", "chosen", "seconds"]].values.tolist() == [
        [v, 1, 6] for v in (0.01, 0.02, 0.03)
    ]


def test_a_real_gain_is_marked_and_a_lucky_candidate_is_not():
    random = np.random.default_rng(0)

    def verdict(quality):
        def search(model, level):
            val, test = np.array(level)[:, None] + random.normal(0, 0.002, (2, 8, 10))
            return searched("yeast", model, val, test)

        both = Contents.joined(search("gcn", [0.5] * 8), search("mlp", quality))
        return cells(both, baseline="gcn")["MLP on Yeast"].verdict

    assert verdict([0.52] * 8) == "better"
    assert verdict([0.5] * 7 + [0.52]) == "not significant"


def share_marked(quality, spread, candidates, seeds, counts_luck=True, worlds=200):
    """Of pairs of equal models with independent lists. A seed's noise has sd 1."""
    random, lines = np.random.default_rng(0), []
    for world in range(worlds):
        gaps, luck = np.zeros(seeds), 0
        for sign in 1, -1:
            level = spread * quality(random, candidates)
            val, test = level + random.normal(size=(2, seeds, candidates))
            ranked = [{i: t[i] for i in np.argsort(-v)} for v, t in zip(val, test, strict=True)]
            gaps += sign * test[range(seeds), val.argmax(1)]
            luck += statistics.luck(ranked, candidates) if counts_luck else 0
        lines += [(world, "", "", gap, 0, luck) for gap in gaps]
    pairs = pd.DataFrame(lines, columns=[*statistics.CELL, "gap", "overlap", "luck"])
    return (statistics.paired_tests(pairs)["p"] < statistics.ALPHA).mean()


QUALITIES = {
    "normal": lambda random, size: random.normal(size=size),
    "a few poor": lambda random, size: -random.exponential(size=size),
    "a few good": lambda random, size: random.exponential(size=size),
}


@pytest.mark.parametrize("quality", QUALITIES)
@pytest.mark.parametrize(("candidates", "seeds"), [(8, 5), (16, 10)])
def test_equal_models_with_independent_lists_are_seldom_marked(quality, candidates, seeds):
    assert share_marked(QUALITIES[quality], 3, candidates, seeds) <= 0.06


def test_a_test_of_the_seeds_alone_would_mark_them_often():
    assert share_marked(QUALITIES["normal"], 3, 16, 10, counts_luck=False) > 0.4


def test_standings_place_a_first_candidate_among_the_tuned_and_count_a_searchs_seconds():
    def search(dataset, model, first, second):
        return searched(dataset, model, [[0.1], [0.2]], [[first], [second]])

    stored = Contents.joined(
        *(
            search("yeast", *own)
            for own in [("gcn", 0.3, 0.7), ("mlp", 0.5, 0.6), ("sage", 0.6, 0.4)]
        ),
        *(
            search("movie", *own)
            for own in [("gcn", 0.1, 0.5), ("mlp", 0.9, 0.8), ("sage", 0.1, 0.2)]
        ),
    )
    comparison = compare(stored, layout="paper")
    table = standings(places(comparison, USUAL)).loc[["GCN", "MLP", "GraphSAGE"]]
    assert table["rank"].to_dict() == comparison.rankings[USUAL].mean_ranks
    assert list(table["untuned_rank"]) == [3, 1.5, 2.75]
    assert (list(table["low"]), list(table["high"])) == ([1, 1, 3], [2, 2, 3])
    assert list(table["seconds"]) == pytest.approx(list(2 * table["untuned_seconds"]))
    assert Gallery.of(stored, Path()).figure("standings").caption.startswith("Mean rank by Micro")
