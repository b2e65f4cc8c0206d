"""The compiled loops give the bits of the torch operations that they stand in for."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch

from bench.datamodules.batch import CPU
from bench.models.packed import activation, kernels, normalization, random, sparse


def on_both_paths(monkeypatch, module, kernel, compute):
    """`compute()` gives tensors, and must call the kernel once it is allowed to."""
    plain, calls, compiled = compute(), [], getattr(kernels, kernel)
    monkeypatch.setattr(module, "COMPILED_FROM", 0)
    monkeypatch.setattr(kernels, kernel, lambda *given: calls.append(1) or compiled(*given))
    torch.testing.assert_close(compute(), plain, rtol=0, atol=0, equal_nan=True)
    assert calls


@pytest.mark.parametrize("used", [(0,), (0, 1)])
@pytest.mark.parametrize("kernel", ["relu_dropout", "relu_dropout_gradient"])
def test_relu_and_dropout(monkeypatch, kernel, used):
    def compute():
        torch.manual_seed(0)
        x, keep = torch.randn(3, 11, 50).mT, torch.rand(3, 50, 11).lt(0.7).to(torch.uint8)
        x[0, :4, :] = torch.tensor([torch.nan, torch.inf, -torch.inf, 0])[:, None]
        results = activation.relu_dropout(x.requires_grad_(), keep, 1 / 0.7, 20)
        loss = sum((results[i] * torch.randn_like(results[i].contiguous())).sum() for i in used)
        return *results, *torch.autograd.grad(loss, x)

    on_both_paths(monkeypatch, activation, kernel, compute)


@pytest.mark.parametrize("width", [3, 64])
def test_a_sparse_product_under_dropout(monkeypatch, width):
    shapes = (70, 90), (61, 85)  # one seed is padded
    matrices = [
        sp.random_array(s, density=0.3, rng=0, dtype=np.float32, format="csr") for s in shapes
    ]

    def compute():
        torch.manual_seed(0)
        operator, x = sparse.SparseOperator(matrices, CPU), torch.randn(2, 90, width)
        keep = torch.rand(sum(operator.entries)).lt(0.4).to(torch.uint8)
        product = operator.reweighted(keep, 2.5) @ x.requires_grad_()
        return product, *torch.autograd.grad(product, x, torch.randn_like(product))

    on_both_paths(monkeypatch, sparse, "kept_entries", compute)


def test_dropout_flags_leave_each_stream_where_numpy_would(monkeypatch):
    def compute():
        streams = random.Streams([0, 7], "test")
        return [torch.tensor(streams.keep_flags(drop, [101, 40], 101)) for drop in (0.3, 1.0, 0.5)]

    on_both_paths(monkeypatch, random, "sfc64_flags", compute)


def test_dropout_of_features_that_seeds_share(monkeypatch):
    torch.manual_seed(0)
    x, keep = torch.randn(1, 9, 7).expand(3, -1, -1), torch.rand(3, 9, 7).lt(0.7).to(torch.uint8)
    on_both_paths(monkeypatch, activation, "dropout", lambda: activation.dropout(x, keep, 1 / 0.7))


@pytest.mark.parametrize("is_differentiated", [False, True])
@pytest.mark.parametrize("kept", [30, 8])
@pytest.mark.parametrize(("by_column", "training"), [(False, True), (True, True), (True, False)])
def test_normalising_in_one_pass_equals_torch(by_column, training, kept, is_differentiated):
    """Here the kernels round in their own way."""

    def compute(function):
        torch.manual_seed(0)
        rows, real = [30, 21], (torch.arange(30) < torch.tensor([[30], [21]])).unsqueeze(2)
        inputs = x, weight, bias = 5 + 3 * torch.randn(2, 30, 19), *torch.randn(2, 2, 19)
        running = (torch.randn(2, 19), 1 + torch.rand(2, 19)) if by_column else ()
        keep = torch.rand(2, 30, 19).lt(0.7).to(torch.uint8) if training else None
        for own in inputs:
            own.requires_grad_()
        norm = normalization.Norm(rows, weight, bias, running, training)
        out, first = function(x, norm, normalization.Activation(keep, 1 + training, 8, kept))
        loss = (out * real[:, :kept] * torch.randn_like(out)).sum() + first.square().sum()
        grads = torch.autograd.grad(loss, inputs, create_graph=is_differentiated)
        if is_differentiated:
            grads = torch.autograd.grad(grads[0].square().sum(), inputs)
        return out, first, *grads, *running

    apart = compute(lambda x, norm, then: then(norm(x)))
    torch.testing.assert_close(compute(normalization.normalized), apart, rtol=2e-4, atol=2e-4)


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_dropout_of_a_matrix_of_another_type_does_not_depend_on_its_size(monkeypatch, dtype):
    matrix = (9 * sp.random_array((70, 90), density=0.3, rng=0, format="csr")).astype(dtype)
    x, keep = torch.randn(1, 90, 3), torch.rand(matrix.nnz).lt(0.7).to(torch.uint8)
    operator = sparse.SparseOperator([matrix], CPU)
    small = operator.reweighted(keep, 1 / 0.7) @ x
    monkeypatch.setattr(sparse, "COMPILED_FROM", 0)
    assert torch.equal(operator.reweighted(keep, 1 / 0.7) @ x, small)
