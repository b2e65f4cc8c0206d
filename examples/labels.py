"""A PyG model that reads the training labels and has a loss of its own.

`--models examples/labels.py:LabelSage`
"""

import torch
from torch import Tensor
from torch_geometric.nn import GraphSAGE


class LabelSage(torch.nn.Module):
    def __init__(self, in_channels: int, out_channels: int, hidden: int = 32) -> None:
        super().__init__()
        self.sage = GraphSAGE(in_channels + out_channels, hidden, 2, out_channels, dropout=0.5)

    def forward(self, x: Tensor, edge_index: Tensor, y_train: Tensor) -> Tensor:
        return self.sage(torch.cat([x, y_train], dim=1), edge_index)

    def extra_losses(
        self, logits: Tensor, y_train: Tensor, train_mask: Tensor
    ) -> dict[str, Tensor]:
        """Over the whole graph, each label should be as frequent as on the training nodes."""
        gap = logits.sigmoid().mean(dim=0) - y_train[train_mask].mean(dim=0)
        return {"frequency": gap.square().sum()}


def soft_f1(logits: Tensor, y: Tensor) -> Tensor:
    """One minus a smooth macro-F1: `--set train.loss=examples/labels.py:soft_f1`."""
    p = logits.sigmoid()
    return 1 - (2 * (p * y).sum(dim=0) / (p + y).sum(dim=0)).mean()
