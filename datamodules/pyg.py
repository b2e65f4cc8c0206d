"""A graph as PyTorch Geometric holds it."""

import numpy as np
import scipy.sparse as sp
import torch
from torch_geometric.data import Data

from bench.datamodules.inputs import LARGEST_DENSE_IDENTITY, GraphInputs


def unlabelled_data(inputs: GraphInputs) -> Data:
    """`x`, `edge_index` (sender, receiver) and `edge_weight`.

    `x` is dense, as most layers need, except for the identity of a large featureless graph.
    """
    features = inputs.features
    if not inputs.has_features and inputs.num_nodes > LARGEST_DENSE_IDENTITY:
        diagonal = torch.arange(inputs.num_nodes).expand(2, -1)
        x = torch.sparse_coo_tensor(diagonal, torch.ones(inputs.num_nodes), check_invariants=False)
    else:
        x = torch.tensor(features.toarray() if isinstance(features, sp.csr_array) else features)
    edges = inputs.adjacency.tocoo()
    edge_index = torch.from_numpy(np.stack([edges.col, edges.row])).long()
    return Data(x=x, edge_index=edge_index, edge_weight=torch.tensor(edges.data))
