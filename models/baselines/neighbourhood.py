"""Receptive fields under matrices other than GCN's P."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from bench.datamodules.batch import NodeBatch
from bench.datamodules.inputs import GraphInputs
from bench.models.packed.field import Features, pack_rows


class Neighbourhood(NamedTuple):
    """What a batch's nodes depend on. Every hop's rows begin with those of the next.

    Attributes:
        features: of the nodes reached, of which each seed has `rows`.
        parts: for each hop, the outermost first, each seed's part of the matrix.
    """

    features: Features
    rows: list[int]
    parts: list[list[sp.csr_array]]


def neighbourhood(
    batch: NodeBatch, matrix_of: Callable[[GraphInputs], sp.csr_array], hops: int
) -> Neighbourhood:
    matrix, x = matrix_of(batch.inputs), batch.inputs.features
    traced = {}
    for key, nodes in {nodes.tobytes(): nodes for nodes in batch.nodes}.items():
        parts: list[sp.csr_array] = []
        for _ in range(hops):
            part = matrix[nodes]
            nodes = np.concatenate([nodes, np.setdiff1d(part.indices, nodes)])
            parts.insert(0, part[:, nodes])
        traced[key] = x[nodes], parts
    features, by_seed = zip(*(traced[nodes.tobytes()] for nodes in batch.nodes), strict=True)
    return Neighbourhood(
        pack_rows(features, isinstance(x, np.ndarray), batch.device),
        [own.shape[0] for own in features],
        [list(hop) for hop in zip(*by_seed, strict=True)],
    )


def normalized_adjacency(inputs: GraphInputs, symmetric: bool) -> sp.csr_array:
    """D^-1/2 A D^-1/2 or D^-1 A, without loops. A node without neighbours gets zeros."""
    degrees = inputs.adjacency.sum(axis=1)
    factors = np.divide(1, degrees, out=np.zeros_like(degrees), where=degrees > 0)
    scale = sp.diags_array(np.sqrt(factors) if symmetric else factors)
    scaled = scale @ inputs.adjacency
    return sp.csr_array(scaled @ scale if symmetric else scaled)
