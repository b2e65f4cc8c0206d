"""How far along the edges a plain module looks, found by trying it on chains of real edges."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from bench.datamodules.assemble import indicator
from bench.datamodules.inputs import GraphInputs
from bench.errors import BenchError
from bench.models.packed.neighbours import neighbourhood
from bench.plugins import describe_error

Logits = Callable[[np.ndarray, sp.csr_array], Tensor]  # from some nodes, and edges among them
MOST_HOPS = 12
CHAINS, WALKS = 8, 200  # the longest of so many; several, lest a ReLU cut the one path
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


def _chains(adjacency: sp.csr_array) -> list[list[int]]:
    """Walks from receivers to senders that share no node, the longest first."""
    random, walks = np.random.default_rng(0), []
    for start in random.integers(adjacency.shape[0], size=WALKS):
        walks.append(walk := [start])
        while len(walk) < MOST_HOPS + 3:
            senders = adjacency.indices[adjacency.indptr[walk[-1]] : adjacency.indptr[walk[-1] + 1]]
            if not len(fresh := np.setdiff1d(senders, walk)):
                break
            walk.append(random.choice(fresh))
    chains: list[list[int]] = []
    for walk in sorted(walks, key=len, reverse=True):
        if len(chains) <= CHAINS and not any({*walk} & {*chain} for chain in chains):
            chains.append(walk)
    return chains


def find_hops(logits: Logits, inputs: GraphInputs) -> int:
    """The fewest hops from a chain's start that give it the logits which all the chains do.

    A layer that reads its neighbours' degrees, as GCNConv does, needs one more than it has.
    """
    chains = _chains(inputs.adjacency)
    nodes, links = np.concatenate(chains), [link for chain in chains for link in pairwise(chain)]
    # Each also sends to a node outside, which shows a module that counts outgoing edges.
    leaves, senders = inputs.adjacency[:, nodes].nonzero() if inputs.directed else ([], [])
    outside = {nodes[s]: leaf for leaf, s in zip(leaves, senders, strict=True) if leaf not in nodes}
    links += [(leaf, sender) for sender, leaf in outside.items()]
    nodes = np.union1d(nodes, [*outside.values()]).astype(int)
    ends = nodes.searchsorted(np.reshape(links, (-1, 2)).T)
    rows, columns = ends if inputs.directed else np.hstack([ends, ends[::-1]])
    piece = indicator(rows, columns, (len(nodes), len(nodes)))
    # One chain is left out of every neighbourhood, which shows a mean over the whole graph.
    starts = nodes.searchsorted([chain[0] for chain in chains[:-1] or chains])

    def on(places: np.ndarray, edges: sp.csr_array) -> Tensor:
        try:
            return logits(nodes[places], edges)
        except Exception as error:
            raise NotLocal(f"on a part of the graph it gave {describe_error(error)}") from None

    exact = on(np.arange(len(nodes)), piece)[starts]
    for hops in range(MOST_HOPS + 1):
        try:
            found = on(*neighbourhood(piece.__getitem__, starts, hops))[: len(starts)]
        except NotLocal:
            if hops:
                raise
            continue  # it needs an edge
        if (found - exact).abs().max() <= ROUNDING * exact.abs().max():
            return hops if hops < len(chains[0]) - 1 else MOST_HOPS  # else they were too short
    raise NotLocal(
        f"a node's logits depend on more than what reaches it along {MOST_HOPS} edges, as with a "
        "mean over the whole graph"
    )
