"""The one place where what a reader found becomes a `Graph`, so equal data has one form."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from bench.datamodules.edges import Edges, clean_adjacency
from bench.datamodules.graph import Graph, Matrix, Split
from bench.datamodules.settings import USUAL_SPLITS

SPARSE_BELOW = 0.2


def assemble(
    name: str,
    edges: Edges,
    features: Any,
    labels: Any,
    *,
    label_names: Sequence[str] | None = None,
    node_ids: Sequence[str] | None = None,
    splits: Sequence[Sequence[np.ndarray]] = (),
    cleaning: dict[str, int] | None = None,
    undirected_if_symmetric: bool = False,
    all_labelled: np.ndarray | bool = False,
) -> Graph:
    """A graph from dense or sparse `features` and 0/1 `labels`, one row a node.

    A node is labelled if it has at least one label; the others are taken out of `splits`, each
    of which is the indices of train, val and test. Where `all_labelled`, rows of zeros count too.
    """
    labels = _canonical(labels)
    labels_a_node = np.diff(labels.indptr)
    labelled = (labels_a_node > 0) | all_labelled
    adjacency, counts = clean_adjacency(edges, labels.shape[0])
    symmetric = undirected_if_symmetric and (adjacency != adjacency.T).nnz == 0
    published = [labelled_split(parts, labelled) for parts in splits]
    if splits:
        listed = np.unique(np.concatenate([part for parts in splits for part in parts]))
        counts["unlabelled nodes left out of the split"] = int((~labelled[listed]).sum())
    return Graph(
        name=name,
        adjacency=adjacency,
        directed=edges.directed and not symmetric,
        features=stored_by_density(features),
        labels=labels,
        labelled=labelled,
        task="multilabel"
        if np.any(all_labelled) or labels_a_node.max(initial=0) > 1
        else "multiclass",
        label_names=label_names or [str(index) for index in range(labels.shape[1])],
        node_ids=node_ids,
        published_splits=published,
        default_split=USUAL_SPLITS["published" if splits else "random"],
        cleaning=counts | (cleaning or {}),
    )


def of_graphs(graph: Graph, graph_of: np.ndarray) -> Graph:
    """As a dataset of several graphs, if `graph_of` has more than one number."""
    if not len(graph_of) or graph_of.min() == graph_of.max():
        return graph
    rule = graph.default_split.updated({"inductive": True, "whole_graphs": True})
    numbers = np.unique(graph_of, return_inverse=True)[1]
    return replace(graph, graph_of=numbers, default_split=rule)


def labelled_split(parts: Sequence[np.ndarray], labelled: np.ndarray) -> Split:
    return Split(*(np.unique(part[labelled[part]]).astype(np.int64) for part in parts))


def indicator(rows: Any, columns: Any, shape: tuple[int, int]) -> sp.csr_array:
    """A 0/1 matrix with ones at the given places, however often each is given."""
    matrix = sp.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
    matrix.data[:] = 1
    return matrix


def _canonical(matrix: Any) -> sp.csr_array:
    matrix = sp.csr_array(matrix, dtype=np.float32, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def stored_by_density(features: Any) -> Matrix | None:
    if features is None or features.shape[1] == 0:
        return None
    sparse_limit = SPARSE_BELOW * features.shape[0] * features.shape[1]
    if sp.issparse(features):
        features = _canonical(features)
        return features if features.nnz < sparse_limit else features.toarray()
    features = np.ascontiguousarray(features, dtype=np.float32)
    if np.count_nonzero(features) < sparse_limit:
        return _canonical(features)
    # Adding zero turns -0.0 into 0.0, which would otherwise hash differently.
    return features if features.all() else features + np.float32(0)
