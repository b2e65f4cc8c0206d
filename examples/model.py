"""An ordinary PyG model: `--models examples/model.py:Sage`. It imports nothing from the suite."""

import torch
from torch import Tensor
from torch_geometric.nn import SAGEConv


class Sage(torch.nn.Module):
    def __init__(
        self, in_channels: int, out_channels: int, hidden: int = 32, dropout: float = 0.5
    ) -> None:
        super().__init__()
        self.first = SAGEConv(in_channels, hidden)
        self.dropout = torch.nn.Dropout(dropout)
        self.second = SAGEConv(hidden, out_channels)

    def forward(self, x: Tensor, edge_index: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.first(x, edge_index).relu()
        logits = self.second(self.dropout(hidden), edge_index)
        return logits, hidden  # the logits alone would do; `ml-gcn+` needs the hidden vectors
