"""Whether a user's model can score nodes that it was not trained with."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from bench.datamodules.batch import Labelled, NodeBatch
from bench.datamodules.inductive import subgraph
from bench.datamodules.inputs import GraphInputs
from bench.models.base import NodeClassifier
from bench.models.packed.neighbours import neighbourhood
from bench.models.plain.hops import magnify_weights
from bench.models.plain.wrapper import ONE_SIZE, ModuleClassifier
from bench.plugins import describe_error

if TYPE_CHECKING:
    from bench.datamodules.datamodule import GraphDataModule

CENTRES, MOST_NODES = 20, 200  # of the piece of the training graph that it is tried on
ROUNDING = 1e-3  # as a share of the largest logit


@torch.no_grad()
def why_tied_to_its_nodes(model: NodeClassifier, data: "GraphDataModule") -> str | None:
    """It must give a piece of its graph the same logits however the nodes are numbered."""
    if isinstance(model, ModuleClassifier):
        if (declared := getattr(model.module, "inductive", None)) is not None:
            return None if declared else "its class sets inductive = False"
        if not model.takes_any_graph:
            return ONE_SIZE
    training = data.batch("train")
    centres = training.nodes[0][:CENTRES]
    piece = neighbourhood(training.inputs.adjacency.__getitem__, centres, 1)[0][:MOST_NODES]
    magnify_weights(model.eval())

    def logits(order: np.ndarray) -> Tensor:
        known, rows = piece[order], order.argsort()[: len(centres)]
        graph = subgraph(data.graph, data.seen_nodes[known])
        inputs = GraphInputs(graph, data.settings, scaling=data.scaling, known=known)
        labelled = Labelled([rows], [training.labels[0][:CENTRES]], rows)
        return model(NodeBatch(inputs, [rows], None, rows, training=labelled, origin=training))[0]

    same, shuffled = np.arange(len(piece)), np.random.default_rng(0).permutation(len(piece))
    try:
        first, again, renumbered = map(logits, (same, same, shuffled))
    except Exception as error:
        return f"on another graph it gave {describe_error(error)}"
    chance = (again - first).abs().max()  # for a model that draws numbers even when it predicts
    if (renumbered - first).abs().max() <= 3 * chance + ROUNDING * first.abs().max():
        return None
    return (
        "its logits change when the nodes are renumbered, as if it kept their edges or a vector "
        "for each. If not, set inductive = True on its class"
    )
