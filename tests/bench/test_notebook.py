import matplotlib
import pytest

import bench
import bench.models
from bench.models.catalog import MODELS
from bench.store.archive import write_archive
from tests.bench.report.factory import HOSTILE, contents, records, sliced, store

SCORES = [0.5, 0.6, 0.4]
STORED = contents(
    *(
        sliced(records(dataset, model, SCORES), "degree", {"1": SCORES, "2+": SCORES})
        for dataset in ("yeast", "movie")
        for model in ("gcn", HOSTILE[1])
    )
)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return bench.load(str(store(tmp_path_factory.mktemp("run"), STORED, with_details=True)))


def test_results_show_as_a_table_in_which_names_stay_text(results):
    shown = results._repr_html_()
    assert results.records == STORED.records
    assert shown.count("50.0 ± 10.0") == 4 and "<table>" in shown
    assert "&lt;script&gt;" in shown and "<script>" not in shown


def test_an_archive_keeps_slices_but_not_details(results, tmp_path):
    write_archive(tmp_path, results.records)
    archived = bench.load(tmp_path)
    assert archived.table(by="degree") == results.table(by="degree")
    with pytest.raises(bench.BenchError, match="which an archive lacks"):
        archived.figure("label-f1")


def test_a_folder_without_results_is_explained(tmp_path):
    with pytest.raises(bench.BenchError, match="absent is not a folder"):
        bench.load(tmp_path / "absent")
    with pytest.raises(bench.BenchError, match=r"holds no results\. Give bench\.load a folder"):
        bench.load(tmp_path)


def test_a_figure_is_found_by_name_and_takes_the_reports_options(results, tmp_path):
    options = {"datasets": ["yeast"], "names": {"yeast": "Ours"}, "figure_width": 3}
    figure = results.figure("degree-macro_f1", **options)
    [axes] = figure.axes
    assert (axes.get_title(), axes.get_ylabel()) == ("Ours", "Macro-F1 (%)")
    assert figure.get_figwidth() == 3 and "mean ± sd" in figure.caption
    with matplotlib.rc_context({"pdf.fonttype": 3}):
        figure.savefig(tmp_path / "figure.pdf")
    assert b"/Type3" not in (tmp_path / "figure.pdf").read_bytes()
    assert figure._repr_png_()[0].startswith(b"\x89PNG")
    assert "Δ Micro-F1 from GCN" in results.figure("degree-gain").axes[0].get_ylabel()


def test_all_figures_come_by_name(results):
    assert list(results.figures(metrics=["macro_ap"], datasets=["movie"], models=["gcn"])) == [
        *("seeds-macro_ap", "time-macro_ap", "curves-movie", "label-f1")
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("degre", "Did you mean 'degree'"),
        ("curves", "curves-yeast, curves-movie"),
        ("frequency", "rescore"),
    ],
)
def test_a_figure_that_is_not_there_is_explained(results, name, message):
    with pytest.raises(bench.BenchError, match=message):
        results.figure(name)


def test_every_built_in_model_imports_from_the_package():
    for spec in MODELS.values():
        kind = spec.load_target()
        assert getattr(bench.models, kind.__name__) is kind
        assert kind.__name__ in bench.models.__all__
    assert not hasattr(bench.models, "Absent")
