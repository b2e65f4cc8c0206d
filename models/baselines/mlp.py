"""A network that ignores the edges."""

from bench.models.baselines.polynomial import PolynomialNetwork


class MLP(PolynomialNetwork):
    """H' = ReLU(H W + b). The last layer has no ReLU and gives the logits."""

    order = 0
