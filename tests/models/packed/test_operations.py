"""Every fast path against the plain computation."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st

from bench.datamodules import GraphDataModule
from bench.models.layers import Dropout
from bench.models.packed import sparse
from bench.models.packed.activation import relu_dropout
from bench.models.packed.dense import add_bias_, product
from bench.models.packed.factors import FirstLayer, split_cliques, split_usual_row
from bench.models.packed.field import receptive_field
from bench.models.packed.optimizers import PackAdam
from bench.models.packed.random import Streams
from bench.models.packed.sparse import SparseOperator
from tests.models.test_gcn import GRAPHS

CPU = torch.device("cpu")
seeds = st.integers(0, 10**6)


def randn(seed, *shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed)).requires_grad_()


def assert_agree(fast, plain, *inputs):
    torch.testing.assert_close(fast, plain, rtol=1e-4, atol=1e-4)
    gradients = [torch.autograd.grad(out.sin().sum(), inputs) for out in (fast, plain)]
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-3)


def padded(matrices):
    dense = np.zeros((len(matrices), *np.max([m.shape for m in matrices], axis=0)), np.float32)
    for out, matrix in zip(dense, matrices, strict=True):
        out[: matrix.shape[0], : matrix.shape[1]] = matrix.toarray()
    return torch.from_numpy(dense)


@given(seeds, st.booleans(), st.booleans(), st.sampled_from([1, 7, 16, 150]))
def test_sparse_products(seed, shared, masked, width):
    random = np.random.default_rng(seed)
    matrices = [
        sp.random_array(
            random.integers(40, 70, 2), density=0.9, format="csr", dtype="f4", rng=random
        )
        for _ in range(3)
    ]
    matrices = matrices[:1] * 3 if shared else matrices
    operator = SparseOperator(matrices, CPU)
    if masked:
        flags = [random.integers(2, size=matrix.nnz, dtype=np.uint8) for matrix in matrices]
        operator = operator.reweighted(torch.from_numpy(np.concatenate(flags)), 2.0)
        matrices = [matrix.copy() for matrix in matrices]
        for matrix, keep in zip(matrices, flags, strict=True):
            matrix.data *= 2 * keep
    x = randn(seed, 3, max(operator.columns), width)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sparse, "CACHE_BYTES", 1)  # so that wide products go by blocks
        assert_agree(operator @ x, padded(matrices) @ x, x)


@given(seeds, st.lists(st.integers(1, 9), min_size=1, max_size=4))
def test_dense_products_and_bias_ignore_padding(seed, rows):
    shapes = (max(rows), 5), (5, 3), (3,)
    x, weight, bias = (randn(seed, len(rows), *shape) for shape in shapes)
    real = (torch.arange(max(rows)) < torch.tensor(rows)[:, None]).unsqueeze(2)
    fast = add_bias_(product(x, weight, rows), bias, rows)
    assert_agree(fast * real, (x @ weight + bias[:, None]) * real, x, weight, bias)


@given(seeds)
def test_relu_and_dropout_in_one(seed):
    x, keep = randn(seed, 2, 9, 4), (randn(seed + 1, 2, 9, 4) > 0).to(torch.uint8)
    dropped, first = relu_dropout(x, keep, 2.0, 3)
    fast = torch.cat([dropped, first], 1)
    assert_agree(fast, torch.cat([x.relu() * keep * 2, x.relu()[:, :3]], 1), x)


@pytest.mark.parametrize("rate", [0.5, 0.1, 0.85])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_dropout_drops_its_share_afresh_and_keeps_the_mean(rate, is_sparse):
    dropout = Dropout(rate, Streams([0, 1], "test"))
    ones = SparseOperator([sp.csr_array(np.ones((300, 101), np.float32))] * 2, CPU)

    def draw():
        if is_sparse:
            return dropout(ones) @ torch.eye(101).expand(2, -1, -1)
        return dropout(torch.ones(2, 300, 101))

    first, second = draw(), draw()
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    assert (first == 0).float().mean() == pytest.approx(rate, abs=0.01)
    for a, b in ((first, second), first):
        assert ((a == 0) & (b == 0)).float().mean() == pytest.approx(rate**2, abs=0.01)


@pytest.mark.parametrize("normalization", ["symmetric", "row"])
def test_near_cliques_leave_fewer_entries_and_the_same_matrix(normalization):
    p = GraphDataModule(GRAPHS["cliques"]).inputs.propagation(normalization)
    rest, spread, gather = split_cliques(p)
    assert rest.nnz < 0.65 * p.nnz
    np.testing.assert_allclose((rest + spread @ gather).toarray(), p.toarray(), atol=1e-7)


def test_a_usual_row_is_split_off_only_where_there_is_one():
    x = GRAPHS["mostly on"].features
    rest, usual = split_usual_row(x)
    assert rest.nnz < 0.02 * x.size
    np.testing.assert_array_equal(rest.toarray() + usual.toarray(), x)
    assert split_usual_row(GRAPHS["dense"].features) is None


@pytest.mark.parametrize("name", ["cliques", "mostly on", "cliques, mostly on"])
@pytest.mark.parametrize("normalization", ["symmetric", "row"])
def test_the_factored_first_layer_equals_p_x_w(name, normalization, monkeypatch):
    monkeypatch.setattr(FirstLayer, "_is_cheaper_in_advance", lambda *_: False)
    data = GraphDataModule(GRAPHS[name], seeds=[3, 4])
    batch, widths = data.batch("train"), (data.inputs.num_features, 4)
    x, (block,) = receptive_field(batch, 1, normalization, widths=widths, constant_features=True)
    assert (
        block.operator.columns > receptive_field(batch, 1, normalization).blocks[0].sources.counts
    )
    weight = randn(0, 2, *widths)
    plain = torch.tensor(data.inputs.propagation(normalization).toarray()) @ data.data.x
    assert_agree(block @ (x @ weight), plain[batch.index] @ weight, weight)


@pytest.mark.parametrize("reference", [torch.optim.Adam, torch.optim.AdamW])
def test_pack_adam_equals_torchs(reference):
    ours, theirs = ([randn(0, 3, 7), randn(1, 3, 4, 8)] for _ in range(2))
    optimizers = (
        PackAdam([{"params": ours, "weight_decay": 0.1}], 3, 0.01, reference is torch.optim.AdamW),
        reference(theirs, 0.01, weight_decay=0.1),
    )
    for _ in range(20):
        for optimizer, parameters in zip(optimizers, (ours, theirs), strict=True):
            optimizer.zero_grad()
            sum(parameter.sin().sum() for parameter in parameters).backward()
            optimizer.step()
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize(("inner", "width"), [(64, 60), (1, 60), (64, 1), (1, 1)])
def test_a_long_narrow_product_of_the_first_rows(inner, width):
    torch.manual_seed(0)
    shapes = (2, 700, inner), (2, inner, width), (2, width), (2, 650, width)
    inputs = x, weight, bias, plus = [torch.randn(shape).requires_grad_() for shape in shapes]
    results = []
    for out in (
        product(x, weight, [650, 530], bias, plus),
        x[:, :650] @ weight + bias[:, None] + plus,
    ):
        real = torch.cat([out[0], out[1, :530]])
        results.append([real, *torch.autograd.grad(real.sin().sum(), inputs)])
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-3)
