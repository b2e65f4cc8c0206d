"""Whether a user's model can score nodes that it was not trained with."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from bench.datamodules.batch import Labelled, NodeBatch
from bench.datamodules.inductive import subgraph
from bench.datamodules.inputs import GraphInputs
from bench.models.base import NodeClassifier
from bench.models.plain.hops import magnify_weights
from bench.plugins import describe_error

if TYPE_CHECKING:
    from bench.datamodules.datamodule import GraphDataModule

SCORED = 20
ROUNDING = 1e-3  # as a share of the largest logit


@torch.no_grad()
def why_tied_to_its_nodes(model: NodeClassifier, data: "GraphDataModule") -> str | None:
    """It must give its graph the same logits however the nodes are numbered."""
    if (declared := getattr(getattr(model, "module", None), "inductive", None)) is not None:
        return None if declared else "its class sets inductive = False"
    training = data.batch("train")
    magnify_weights(model.eval())

    def logits(order: np.ndarray) -> Tensor:
        graph, rows = subgraph(data.shown_graph, order), order.argsort()[training.nodes[0]]
        inputs = GraphInputs(graph, data.settings, scaling=data.scaling, known=order)
        labelled, scored = Labelled([rows], training.labels, rows), rows[:SCORED]
        batch = NodeBatch(inputs, [scored], None, scored, training=labelled, origin=training)
        return model(batch.in_chunks(data.batch_size))[0]

    same = np.arange(data.graph.num_nodes)
    shuffled = np.random.default_rng(0).permutation(same)
    try:
        first, again, renumbered = map(logits, (same, same, shuffled))
    except Exception as error:
        return f"with its nodes renumbered it gave {describe_error(error)}"
    chance = (again - first).abs().max()  # for a model that draws numbers even when it predicts
    if (renumbered - first).abs().max() <= 3 * chance + ROUNDING * first.abs().max():
        return None
    return (
        "its logits change when the nodes are renumbered, as if it kept their edges or a vector "
        "for each. If not, set inductive = True on its class"
    )
