from bench.report.figures import scores
from bench.report.figures.looks import LISTED, look, looks_of
from bench.report.statistics.comparison import compare
from bench.report.statistics.rows import make_rows
from tests.bench.report.factory import contents, sweep


def points(present, **options):
    """By legend entry, the colour and marker of the points in a figure."""
    comparison = compare(contents(sweep(["yeast"], present, seeds=1)), **options)
    [plot] = scores.time_against_score(comparison, "micro_f1", 3.3)
    drawn = [(line.get_color(), line.get_marker()) for line in plot.figure.axes[0].lines]
    return dict(zip((text.get_text() for text in plot.figure.legends[0].texts), drawn, strict=True))


def test_a_look_depends_on_neither_company_nor_order_nor_display_name():
    few = points(["ml-gcn", "net:Mine"], models=["net:Mine", "ml-gcn"], names={"net:Mine": "Ours"})
    many = points([*LISTED, "a:First", "net:Mine", "correct-and-smooth+gcn"])
    assert few == {"Ours": many["net:Mine"], "ML-GCN": many["ML-GCN"]}


def test_listed_models_share_no_colour_or_marker_and_others_are_hollow():
    for part in ("color", "marker"):
        assert len({look(model)[part] for model in LISTED}) == len(LISTED)
    others = [look(f"net:M{number}") for number in range(100)]
    assert not {own["color"] for own in others} & {look(model)["color"] for model in LISTED}
    assert {own["markerfacecolor"] for own in others} == {"white"}


def test_variants_share_their_models_colour_but_no_marker():
    grid = [r for n in (1, 2, 3) for r in sweep(["yeast"], ["ml-gcn"], 1, {"model.layers": n})]
    looks = looks_of(make_rows(grid)).values()
    assert {own["color"] for own in looks} == {look("ml-gcn")["color"]}
    assert len({own["marker"] for own in looks}) == 3
