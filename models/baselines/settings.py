"""The baselines' settings, and when they decline a graph. Imports no torch."""

from typing import TYPE_CHECKING

from pydantic import Field

from bench.models.settings import Count, Rate, Weight
from bench.settings import Settings

if TYPE_CHECKING:
    from bench.datamodules.graph import Graph
    from bench.datamodules.settings import DataSettings


class PriorSettings(Settings):
    pass


class LabelPropagationSettings(Settings):
    steps: Count = 50
    alpha: float = Field(0.1, gt=0, lt=1)


class DeepWalkSettings(Settings):
    dimensions: Count = 128
    walks: Count = 10
    walk_length: int = Field(40, ge=2)
    window: Count = 10
    walk_negatives: Count = 5
    inverse_penalty: float = Field(1.0, gt=0)


class LayerSettings(Settings):
    layers: Count = 2
    hidden: Count = 64
    dropout: Rate = 0.5
    input_dropout: Rate = 0.0


class ChebSettings(LayerSettings):
    order: Count = 2


class GATSettings(LayerSettings):
    heads: Count = 8
    output_heads: Count = 1
    attention_dropout: Rate = 0.0
    message_dropout: Rate = 0.0


class APPNPSettings(LayerSettings):
    steps: Count = 10
    alpha: Rate = 0.1
    edge_dropout: Rate = 0.0


class GCNIISettings(LayerSettings):
    layers: Count = 8
    alpha: Rate = 0.1
    theta: Weight = 0.5
    conv_weight_decay: Weight | None = None


def needs_features(graph: "Graph", data: "DataSettings") -> str | None:
    if graph.features is None:
        return "it learns from features alone, and the graph has none"
    if data.features == "none":
        return "it learns from features alone, and data.features is none"
    return None


def needs_edges(graph: "Graph", data: "DataSettings") -> str | None:
    return None if graph.adjacency.nnz else "it learns from edges alone, and the graph has none"
