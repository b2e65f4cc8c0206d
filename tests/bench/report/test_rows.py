from hypothesis import given
from hypothesis import strategies as st

from tests.bench.report import factory
from tests.bench.report.factory import experiment, record


def rows_of(*experiments):
    return factory.rows_of(record(each, 0, 0.5) for each in experiments)


def labels(*experiments):
    return [row.label for row in rows_of(*experiments)]


def test_known_names_come_first_in_their_order():
    datasets = ["zeta", "facebook:1684", "Alpha", "yeast", "facebook:348", "cora"]
    assert [row.block_name for row in rows_of(*map(experiment, datasets))] == [
        *("Cora", "Yeast", "Facebook 348", "Facebook 1684", "Alpha", "zeta")
    ]
    models = [experiment(model=model) for model in ("a", "mlp", "ml-gcn", "partly-ml-gcn", "gcn")]
    assert [row.method for row in rows_of(*models)] == [
        *("GCN", "Partly ML-GCN", "ML-GCN", "MLP", "a")
    ]


def test_a_grid_is_labelled_by_what_differs_in_numeric_order():
    grid = [experiment(changes={"model.layers": layers}) for layers in (10, 2, 1)]
    other = experiment(model="mlp", changes={"model.hidden": 64})
    assert labels(*grid, other) == ["layers=1", "layers=2", "layers=10", ""]


def test_another_split_is_labelled_even_between_models():
    rows = rows_of(experiment(), experiment(model="mlp", changes={"split.train": 0.1}))
    assert [row.label for row in rows] == ["split.train=0.1", "split.train=0.6"]
    assert rows[0].block != rows[1].block


def test_changed_data_and_changed_code_are_told_apart():
    assert labels(experiment(fingerprint="a" * 16), experiment(fingerprint="b" * 16)) == [
        *("fingerprint=aaaaaaaa", "fingerprint=bbbbbbbb")
    ]
    assert labels(experiment(), experiment(revision="2")) == ["revision=1", "revision=2"]


def test_rows_follow_the_settings_and_not_the_keys():
    [row] = factory.rows_of([record(experiment(key=k), seed, 0.5) for seed, k in enumerate("ab")])
    assert len(row.records) == 2
    other = experiment(key="a", changes={"model.layers": 3})
    assert labels(experiment(key="a"), other) == ["layers=2", "layers=3"]


CHANGES = st.dictionaries(
    st.sampled_from(["model.layers", "model.new", "split.train", "split.test", "data.features"]),
    st.sampled_from([1, 2, 0.5, None]),
    max_size=3,
)


@given(st.lists(st.tuples(CHANGES, st.sampled_from("ab"), st.sampled_from("12")), max_size=6))
def test_every_key_has_its_own_row_and_label(variants):
    made = [experiment(changes=c, fingerprint=f, revision=r) for c, f, r in variants]
    assert len(set(labels(*made))) == len({each.key for each in made})
    assert labels(*made) == labels(*reversed(made))
