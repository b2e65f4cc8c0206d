import pytest
import torch
from torch_geometric.utils import to_dense_adj

from bench.models.plain import memory

STEPS = {
    "rows": lambda n: torch.ones(n, 50).sin().cos(),
    "nodes x nodes": lambda n: (torch.ones(n, 3) @ torch.ones(3, n)).softmax(1),
    "flat nodes x nodes": lambda n: to_dense_adj(torch.arange(n).expand(2, -1)) @ torch.ones(n, 4),
    "backward": lambda n: torch.ones(n, 9, requires_grad=True).exp().repeat(3, 1).sum().backward(),
}


@pytest.mark.parametrize("name", STEPS)
def test_small_graphs_foretell_the_peak_on_a_large_one(name):
    whole = memory.peak_bytes(STEPS[name], 1000, on_any_graph=False)
    assert memory.peak_bytes(STEPS[name], 1000) == pytest.approx(whole, rel=0.01)
    assert whole >= (4 * 1000**2 if "nodes" in name else 4 * 27_000)
