"""Every built-in model, in the order of the tables, with its settings, cost and search space.

They stand here and not in the model's file, so that planning and tables need no torch.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from bench.errors import BenchError, unknown_name
from bench.models.costs import FLOAT, network, solved
from bench.models.fusion.cost import fusion_cost
from bench.models.rivals.costs import corgcn_cost, grand_cost, multifix_cost, planetoid_cost
from bench.models.settings import (
    Count,
    Depth,
    FusionSettings,
    GCNSettings,
    LayerSettings,
    MLGCNSettings,
    PartlyMLGCNSettings,
    PlanetoidSettings,
    Rate,
    StackSettings,
    Weight,
    Width,
)
from bench.models.spec import ADDED_LOSSES, ModelSpec, users_model
from bench.plugins import absolute_spec, is_plugin
from bench.settings import Settings

if TYPE_CHECKING:
    from bench.datamodules.graph import Graph
    from bench.datamodules.settings import DataSettings

MODELS: dict[str, ModelSpec] = {}
MAIN_MODELS = ("gcn", "partly-ml-gcn", "ml-gcn")
# Never extended: any later name may already mean a user's own model in their config.
RESERVED_NAMES = {*MAIN_MODELS, "prior", "mlp", "label-propagation", "deepwalk"}
RESERVED_NAMES |= {"cheb", "sage", "gat", "appnp", "gcnii"}

_VECTOR_A_NODE = "it learns a vector for each node, and an unseen node has none"
_DROPOUT = {"low": 0.0, "high": 0.8, "step": 0.1}
_RESTART = {"low": 0.05, "high": 0.8, "log": True}
_WIDTH = {"hidden": [32, 64, 128, 256], "dropout": _DROPOUT}
_LAYERS = _WIDTH | {"layers": [2, 3]}


def _add(name: str, title: str, summary: str, target: str, **details: Any) -> None:
    MODELS[name] = ModelSpec(name, title, summary, f"bench.models.{target}", **details)


def _needs_features(graph: "Graph", data: "DataSettings") -> str | None:
    if graph.features is None:
        return "it learns from features alone, and the graph has none"
    if data.features == "none":
        return "it learns from features alone, and data.features is none"
    return None


def _needs_edges(graph: "Graph", data: "DataSettings") -> str | None:
    return None if graph.adjacency.nnz else "it learns from edges alone, and the graph has none"


_add(
    "gcn",
    "GCN",
    "graph convolutional network",
    "gcn:GCN",
    settings=GCNSettings,
    packs=True,
    space=_LAYERS,
)
_add(
    "partly-ml-gcn",
    "Partly ML-GCN",
    "GCN with the node-label loss",
    "ml_gcn:PartlyMLGCN",
    settings=PartlyMLGCNSettings,
    packs=True,
    space=_LAYERS,
)
_add(
    "ml-gcn",
    "ML-GCN",
    "GCN with the node-label and label-label losses",
    "ml_gcn:MLGCN",
    settings=MLGCNSettings,
    packs=True,
    space=_LAYERS,
)
_add(
    "prior",
    "Prior",
    "label frequencies of the training nodes",
    "baselines.prior:Prior",
    packs=True,
    has_hidden=False,
    has_loss=False,
    on_host=True,
    needs_features=False,
    cost=lambda model, sizes: solved(sizes),
)
_add(
    "mlp",
    "MLP",
    "features alone, without the edges",
    "baselines.mlp:MLP",
    settings=LayerSettings,
    packs=True,
    declines=_needs_features,
    uses_edges=False,
    cost=lambda model, sizes: network(model, sizes, hops=[0] * model["layers"]),
    space=_LAYERS,
)


class LabelPropagationSettings(Settings):
    steps: Count = 50
    alpha: float = Field(0.1, gt=0, lt=1)


_add(
    "label-propagation",
    "Label propagation",
    "training labels spread along the edges",
    "baselines.label_propagation:LabelPropagation",
    settings=LabelPropagationSettings,
    packs=True,
    has_hidden=False,
    has_loss=False,
    on_host=True,
    declines=_needs_edges,
    needs_features=False,
    cost=lambda model, sizes: solved(sizes, work=4 * model["steps"] * sizes.entries * sizes.labels),
    space={"alpha": {"low": 0.01, "high": 0.9, "log": True}, "steps": [1, 2, 5, 10, 50]},
)


class DeepWalkSettings(Settings):
    dimensions: Width = 128
    walks: Count = 10
    walk_length: int = Field(40, ge=2, le=10_000)
    window: Count = 10
    walk_negatives: Count = 5
    inverse_penalty: float = Field(1.0, gt=0)


_add(
    "deepwalk",
    "DeepWalk",
    "logistic regression on a random-walk embedding",
    "baselines.deepwalk:DeepWalk",
    settings=DeepWalkSettings,
    has_hidden=False,
    has_loss=False,
    on_host=True,
    declines=_needs_edges,
    transductive=lambda model: _VECTOR_A_NODE,
    cost=lambda model, sizes: solved(
        sizes,
        memory=24 * sizes.nodes * (model["walk_length"] + model["dimensions"]),
        work=500 * sizes.nodes * model["walk_length"] * model["walks"] * model["dimensions"],
    ),
    space={"window": [5, 10], "inverse_penalty": {"low": 0.01, "high": 100.0, "log": True}},
)


class ChebSettings(LayerSettings):
    order: int = Field(2, ge=1, le=100)


_add(
    "cheb",
    "ChebNet",
    "Chebyshev filters",
    "baselines.cheb:Cheb",
    settings=ChebSettings,
    packs=True,
    cost=lambda model, sizes: network(
        model, sizes, hops=[model["order"]] * model["layers"], terms=model["order"] + 1
    ),
    space=_LAYERS | {"order": [1, 2, 3]},
)
_add(
    "sage",
    "GraphSAGE",
    "GraphSAGE with the mean of all neighbours",
    "baselines.sage:SAGE",
    revision="2",
    settings=StackSettings,
    packs=True,
    cost=lambda model, sizes: network(model, sizes, terms=2),
    space=_LAYERS,
)


class GATSettings(StackSettings):
    heads: Depth = 8
    output_heads: Depth = 1
    attention_dropout: Rate = 0.0
    message_dropout: Rate = 0.0


_add(
    "gat",
    "GAT",
    "graph attention network",
    "baselines.gat:GAT",
    settings=GATSettings,
    cost=lambda model, sizes: network(
        model,
        sizes,
        edge_bytes=128 + 8 * max(model["heads"], model["output_heads"]) * FLOAT,
        last_terms=7 * model["output_heads"],
    ),
    space=_LAYERS | {"attention_dropout": [0.0, 0.3, 0.6]},
)


class APPNPSettings(LayerSettings):
    steps: Depth = 10
    alpha: Rate = 0.1
    edge_dropout: Rate = 0.0


_add(
    "appnp",
    "APPNP",
    "an MLP's predictions spread by personalised PageRank",
    "baselines.appnp:APPNP",
    settings=APPNPSettings,
    packs=True,
    cost=lambda model, sizes: network(
        model, sizes, hops=[model["steps"], *[0] * (model["layers"] - 1)]
    ),
    space=_WIDTH | {"alpha": _RESTART, "steps": [2, 5, 10]},
)


class GCNIISettings(LayerSettings):
    layers: Depth = 8
    alpha: Rate = 0.1
    theta: Weight = 0.5
    conv_weight_decay: Weight | None = None


_add(
    "gcnii",
    "GCNII",
    "deep GCN with initial residuals and identity mappings",
    "baselines.gcnii:GCNII",
    settings=GCNIISettings,
    packs=True,
    cost=lambda model, sizes: network(model, sizes, hops=[0, *[1] * model["layers"], 0]),
    space=_WIDTH
    | {
        "layers": [4, 8, 16, 32],
        "alpha": _RESTART,
        "theta": {"low": 0.25, "high": 1.5, "step": 0.25},
    },
)
_add(
    "planetoid",
    "Planetoid",
    "a classifier beside an embedding that predicts each node's context",
    "rivals.planetoid:Planetoid",
    settings=PlanetoidSettings,
    packs=True,
    on_host=True,
    transductive=lambda model: _VECTOR_A_NODE if model.get("variant") == "transductive" else None,
    cost=planetoid_cost,
    space={"dimensions": [32, 50, 128], "context_lr": {"low": 1e-4, "high": 1e-2, "log": True}},
)


class GRANDSettings(Settings):
    hidden: Width = 32
    dropout: Rate = 0.5
    input_dropout: Rate = 0.0
    node_dropout: Rate = 0.5
    steps: Depth = 2
    samples: int = Field(2, ge=1, le=100)
    lambda_consistency: Weight = 1.0
    temperature: float = Field(0.5, gt=0)
    batch_norm: bool = False


_add(
    "grand",
    "GRAND",
    "an MLP on randomly propagated features, with a consistency loss",
    "rivals.grand:GRAND",
    settings=GRANDSettings,
    packs=True,
    cost=grand_cost,
    space=_WIDTH
    | {
        "steps": [1, 2, 4, 8],
        "node_dropout": _DROPOUT,
        "lambda_consistency": {"low": 0.03, "high": 3.0, "log": True},
        "temperature": {"low": 0.2, "high": 1.0, "step": 0.1},
    },
)


class MultiFixSettings(LayerSettings):
    hidden: Width = 256
    dropout: Rate = 0.0
    variant: Literal["linear", "mlp1", "mlp3"] = "mlp1"
    label_layers: Depth = 5
    dimensions: Width = 64
    position_scale: Weight = 4.0  # at length 1, weight decay all but silences DeepWalk's vectors
    walks: Count = 50
    walk_length: int = Field(10, ge=2, le=10_000)
    window: Count = 5


_add(
    "multifix",
    "MultiFix",
    "GCNs on features and on training labels, joined with DeepWalk",
    "rivals.multifix:MultiFix",
    settings=MultiFixSettings,
    packs=True,
    transductive=lambda model: _VECTOR_A_NODE,
    cost=multifix_cost,
    space=_WIDTH
    | {
        "variant": ["linear", "mlp1", "mlp3"],
        "label_layers": [1, 2, 3, 5],
        "position_scale": {"low": 0.3, "high": 10.0, "log": True},
    },
)


class CorGCNSettings(Settings):
    layers: Depth = 2
    hidden: Width = 64
    dropout: Rate = 0.3
    neighbours: Depth = 5
    candidates: int = Field(1024, ge=2, le=10**6)
    halve_every: Count = 200


_add(
    "corgcn",
    "CorGCN",
    "a graph for each label, mixed by the labels' correlations",
    "rivals.corgcn:CorGCN",
    settings=CorGCNSettings,
    cost=corgcn_cost,
    space={"hidden": [32, 64, 128], "dropout": _DROPOUT, "neighbours": [3, 5, 7, 11, 19]},
)
_add(
    "fusion",
    "Fusion",
    "features, position and training labels together",
    "fusion.model:Fusion",
    settings=FusionSettings,
    packs=True,
    on_host=True,
    needs_features=False,
    cost=fusion_cost,
    space={
        **_WIDTH,
        "input_dropout": _DROPOUT,
        "penalty": {"low": 0.1, "high": 10.0, "log": True},
        "label_scale": {"low": 0.1, "high": 3.0, "log": True},
        "position_scale": {"low": 0.1, "high": 3.0, "log": True},
        "smoothing": [0.0, 0.3, 0.8],
    },
)


class CorrectAndSmoothSettings(Settings):
    correction_alpha: float = Field(0.8, ge=0, le=1)
    smoothing_alpha: float = Field(0.8, ge=0, le=1)
    correction_matrix: Literal["auto", "symmetric", "row", "column"] = "auto"
    smoothing_matrix: Literal["auto", "symmetric", "row", "column"] = "auto"
    spread_steps: Depth = 50


# No model by itself: it follows another, as in `correct-and-smooth+mlp`.
CORRECT_AND_SMOOTH = ModelSpec(
    "correct-and-smooth",
    "Correct and Smooth",
    "a model's errors, and then the labels, spread along the edges",
    "bench.models.rivals.correct_and_smooth:CorrectAndSmooth",
    settings=CorrectAndSmoothSettings,
    declines=lambda graph, data: (
        None if graph.adjacency.nnz else "it spreads labels along edges, and the graph has none"
    ),
    space={
        "correction_alpha": [0.0, 0.3, 0.6, 0.8, 0.9, 1.0],
        "smoothing_alpha": {"low": 0.0, "high": 0.9, "step": 0.1},
        "correction_matrix": ["auto", "row", "column"],
        "smoothing_matrix": ["auto", "row", "column"],
    },
)
CATALOG = MODELS | {CORRECT_AND_SMOOTH.name: CORRECT_AND_SMOOTH}  # what a `per_model` can name
PREFIXES = (*ADDED_LOSSES, CORRECT_AND_SMOOTH.name)


def resolve_model(source: str | Callable[..., Any]) -> ModelSpec:
    """The model for a name, `MODULE:CALLABLE`, either after a prefix and +, or a callable."""
    if not isinstance(source, str):
        if not callable(source):
            raise BenchError(f"A model is a name or a callable, not a {type(source).__name__}.")
        named = getattr(source, "func", source)
        return users_model(
            getattr(named, "__name__", type(named).__name__), source, MODELS.values()
        )
    prefix, plus, rest = source.partition("+")
    if plus and prefix.lower() in ADDED_LOSSES:
        return resolve_model(rest).with_losses(MODELS[prefix.lower()])
    if prefix.lower() == CORRECT_AND_SMOOTH.name:
        if not rest:
            raise BenchError(f"{prefix} follows another model. Name it, as in {prefix}+mlp.")
        return resolve_model(rest).followed_by(CORRECT_AND_SMOOTH)
    if is_plugin(source):
        place, name = source.rsplit(":", 1)
        module = place.removesuffix(".py").replace("\\", "/").rsplit("/", 1)[-1]
        return users_model(f"{module}:{name}", absolute_spec(source), MODELS.values())
    if source.endswith(".py"):
        raise BenchError(f"Name the function in {source} too, as in {source}:factory.")
    name = source.lower().replace("_", "-")
    if name not in MODELS:
        raise unknown_name("model", source, [*MODELS, "MODULE:CALLABLE"])
    return MODELS[name]
