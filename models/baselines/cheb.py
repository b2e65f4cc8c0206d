"""Chebyshev filters."""

import scipy.sparse as sp

from bench.datamodules.inputs import GraphInputs
from bench.models.baselines.polynomial import PolynomialNetwork, normalized_adjacency
from bench.models.settings import ChebSettings


class Cheb(PolynomialNetwork):
    """Defferrard, Bresson and Vandergheynst, "Convolutional Neural Networks on Graphs with Fast
    Localized Spectral Filtering", 2016.

    H' = ReLU(Σ_k T_k(L - I) H W_k + b) for k from 0 to `order`. L is the normalised Laplacian,
    or the random-walk one on a directed graph; its largest eigenvalue is taken as 2.
    """

    Settings = ChebSettings
    settings: ChebSettings

    def build(self) -> None:
        self.order = self.settings.order
        super().build()

    @staticmethod
    def matrix(inputs: GraphInputs) -> sp.csr_array:
        return -normalized_adjacency(inputs, symmetric=not inputs.directed)
