"""How far along the edges a plain module looks, found by trying it on chains of nodes."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from bench.datamodules.inputs import GraphInputs
from bench.datamodules.pyg import feature_tensor
from bench.errors import BenchError
from bench.models.packed.neighbours import neighbourhood
from bench.plugins import describe_error

Logits = Callable[[Tensor, sp.csr_array, Tensor], Tensor]  # from features, edges and node numbers
MOST_HOPS = 12
CHAINS, LENGTH = 4, 2 * MOST_HOPS + 7  # several, lest a ReLU cut the one path
SMALL = 0.02
ROUNDING = 2e-6  # as a share of the largest logit


class NotLocal(BenchError):
    """No neighbourhood of a batch gives it the logits that the whole graph would."""


def magnify_weights(module: nn.Module) -> None:
    """A gate that starts near zero would hide its layer from a trial of the module."""
    for weight in module.parameters():
        if nn.parameter.is_lazy(weight) or not (weight.requires_grad and weight.numel()):
            continue
        if weight.abs().max() < SMALL:
            weight.detach().add_(
                torch.randn(weight.shape) / max(weight.shape[1:], default=1) ** 0.5
            )


def find_hops(logits: Logits, inputs: GraphInputs) -> int:
    """The fewest hops around a chain's middle that give it the logits which all the chains do.

    A layer that reads its neighbours' degrees, as GCNConv does, needs one more than it has.
    """
    # Each node of a chain also sends to a leaf, which shows a module that counts outgoing edges.
    comb = sp.kron([[1, 0], [0, 0]], sp.eye_array(LENGTH, k=1)) + sp.eye_array(
        2 * LENGTH, k=-LENGTH
    )
    combs = sp.block_diag([comb if inputs.directed else comb + comb.T] * CHAINS)
    adjacency = sp.csr_array(combs.toarray(), dtype=np.float32)
    middles, every = LENGTH // 2 + 2 * LENGTH * np.arange(CHAINS), np.arange(combs.shape[0])
    made_up = torch.rand(len(every), inputs.num_features) if inputs.has_features else None

    def on(nodes: np.ndarray, edges: sp.csr_array) -> Tensor:
        x = feature_tensor(inputs, nodes % inputs.num_nodes) if made_up is None else made_up[nodes]
        try:
            return logits(x, edges, torch.from_numpy(nodes))
        except Exception as error:
            raise NotLocal(f"on a part of a graph it gave {describe_error(error)}") from None

    exact = on(every, adjacency)[middles]
    for hops in range(MOST_HOPS + 1):
        try:
            found = on(*neighbourhood(adjacency.__getitem__, middles, hops))[:CHAINS]
        except NotLocal:
            if hops:
                raise
            continue  # it needs an edge
        if (found - exact).abs().max() <= ROUNDING * exact.abs().max():
            return hops
    raise NotLocal(
        f"a node's logits depend on more than what reaches it along {MOST_HOPS} edges, as with a "
        "mean over the whole graph"
    )
