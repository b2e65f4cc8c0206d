"""Small random graphs for tests."""

import numpy as np
import scipy.sparse as sp

from bench.datamodules.graph import Graph

TINY = {"synthetic.nodes": 120, "synthetic.edges": 300, "synthetic.labels": 5, "train.epochs": 12}


def random_graph(
    seed=0, nodes=60, edges=90, features="sparse", labels=5, task="multilabel", directed=False
):
    """Some nodes are isolated, and the last three are unlabelled."""
    random = np.random.default_rng(seed)
    links = np.zeros((nodes, nodes), bool)
    links[tuple(random.integers(2, nodes, (2, edges)))] = True
    np.fill_diagonal(links, False)
    y = np.eye(labels, dtype=bool)[random.integers(labels, size=nodes)]
    if task == "multilabel":
        y |= random.random(y.shape) < 0.25
    y[-3:] = False
    x = random.normal(size=(nodes, 23)).astype(np.float32)
    x[:, :labels] += 2 * y
    return Graph(
        name="random",
        adjacency=sp.csr_array(links if directed else links | links.T, dtype=np.float32),
        directed=directed,
        features={"dense": x, "sparse": sp.csr_array(x * (abs(x) > 1.7)), None: None}[features],
        labels=sp.csr_array(y, dtype=np.float32),
        labelled=y.any(1),
        task=task,
        label_names=[f"label {index}" for index in range(labels)],
    )
