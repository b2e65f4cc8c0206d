"""`data.features=scaled`."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.preprocessing import scale

from bench.datamodules.inputs import GraphInputs
from bench.datamodules.scaling import Scaling, dense
from bench.datamodules.settings import DataSettings
from tests.graphs import random_graph

GRAPH = random_graph(nodes=500, features="dense")


def scaled(x, **options):
    return GraphInputs(
        replace(GRAPH, features=x.astype(np.float32)), DataSettings(), **options
    ).features


def test_plain_columns_are_standardised_and_flags_stay():
    random = np.random.default_rng(0)
    x = np.c_[random.normal(2000, 5, 500), random.random(500) / 1e6, random.random(500) < 0.3]
    np.testing.assert_allclose(scaled(x), np.c_[scale(x[:, :2]), x[:, 2]], atol=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_a_heavy_tail_keeps_its_order_and_its_bulk_whatever_the_unit(seed):
    x = np.random.default_rng(seed).lognormal(0, 3, (500, 1))
    found = scaled(x)[:, 0]
    assert (np.diff(found[x[:, 0].argsort()]) >= 0).all()
    assert np.subtract(*np.quantile(found, [0.75, 0.25])) > 1 and abs(found).max() < 6
    np.testing.assert_allclose(scaled(x * 1e6)[:, 0], found, atol=1e-3)


@pytest.mark.parametrize("size", [5e4, 0.01])
def test_words_stay_sparse_beside_a_numeric_column(size):
    random = np.random.default_rng(0)
    words, wage = random.poisson(0.05, (500, 200)), random.normal(size, size / 5, (500, 1))
    found = scaled(sp.csr_array(np.c_[words, wage]))
    assert found.nnz == np.count_nonzero(words) + 500
    np.testing.assert_allclose(dense(found), np.c_[words, scale(wage)], atol=1e-4)


def test_another_graph_takes_the_statistics_of_training():
    x = np.random.default_rng(0).normal(50, 10, (500, 1)).astype(np.float32)
    scaling = Scaling.of(replace(GRAPH, features=x), DataSettings())
    np.testing.assert_allclose(scaled(x + 10, scaling=scaling), scale(x) + 10 / x.std(), atol=1e-4)
