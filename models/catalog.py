"""Every built-in model, in the order of the tables, and the model that any name stands for.

Shapes and search spaces stand here and not in a model's file, so that planning needs no torch.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bench.errors import BenchError, unknown_name
from bench.models import settings
from bench.models.settings import DeepWalkSettings
from bench.models.spec import ADDED_LOSSES, ModelSpec, Shape, Sizes, Traits, is_classifier, layered
from bench.plugins import absolute_spec, is_plugin, load_callable, spec_sources
from bench.plugins.digest import object_sources
from bench.plugins.files import sources_digest

if TYPE_CHECKING:
    from bench.datamodules.graph import Graph
    from bench.datamodules.settings import DataSettings

MODELS: dict[str, ModelSpec] = {}
MAIN_MODELS = ("gcn", "partly-ml-gcn", "ml-gcn")

_VECTOR_A_NODE = "it learns a vector for each node, and an unseen node has none"
_EIGENVECTORS = "an unseen node has no place in its eigenvectors; set model.eigenvectors=0"
_TABLES = 8  # floats for each logit, of a model that is solved in one step
_DROPOUT = {"low": 0.0, "high": 0.8, "step": 0.1}
_RESTART = {"low": 0.05, "high": 0.8, "log": True}
_WIDTH = {"hidden": [32, 64, 128, 256], "dropout": _DROPOUT}
_LAYERS = _WIDTH | {"layers": [2, 3], "input_dropout": [0.0, 0.0, 0.25, 0.5]}
_STACK = _LAYERS | {  # with the options of Luo, Shi and Wu
    "layers": [1, 2, 2, 3, 3, 4],
    "norm_layer": ["none", "layer", "batch"],
    "learned_residual": [False, True],
    "linear_head": [False, True],
}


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


def _gcn(model: Any, sizes: Sizes) -> Shape:
    shape = layered(model)
    return shape._replace(widens_last=len(shape.hops) > 1 and shape.width <= sizes.labels)


def _with_walks(model: Any, shape: Shape) -> Shape:
    return shape._replace(
        a_node=shape.a_node + 6 * (model.walk_length + model.dimensions),
        setup=500 * model.walks * model.walk_length * model.dimensions,
    )


def _planetoid(model: Any, sizes: Sizes) -> Shape:
    plan, width = model.pretraining(), model.dimensions
    contexts = plan.label_batches * plan.pairs + 10 * plan.walks * plan.walk_batches
    return Shape([0, 0], width, a_node=8 * width + 20, setup=contexts * (3 * width + 100))


def _trees(model: Any, sizes: Sizes) -> Shape:
    columns = 4 * min(sizes.features, 96) + model.eigenvectors + model.label_hops * sizes.labels + 6
    fits = model.rounds * (sizes.labels if sizes.labels > 2 else 1)
    return Shape(
        a_node=5 * columns + _TABLES * sizes.labels, setup=fits * columns * (10 + 3e4 / sizes.nodes)
    )


def _grand(model: Any, sizes: Sizes) -> Shape:
    spreads_features = model.batch_norm or model.input_dropout
    width = model.hidden + (sizes.features or sizes.nodes if spreads_features else 0)
    a_row = model.samples * (width + 2 * sizes.labels)
    return layered(model, [model.steps, 0])._replace(a_row=a_row, whole_graph=True)


def _multifix(model: Any, sizes: Sizes) -> Shape:
    further = max(model.label_layers - model.layers, 0)  # than the features come from
    shape = layered(model, [0, *[1] * (model.layers - 1), 1 + further])
    return _with_walks(model, shape._replace(a_row=model.label_layers * sizes.labels))


def _corgcn(model: Any, sizes: Sizes) -> Shape:
    a_label = model.layers * (2 * model.hidden + sizes.labels + 2 * model.neighbours)
    rows = min(model.candidates, sizes.nodes)
    a_node = 4 * model.hidden + 3 * sizes.labels + 6 * sizes.degree
    return Shape([0, 0], model.hidden, a_row=sizes.labels * a_label, more_rows=rows, a_node=a_node)


def _fusion(model: Any, sizes: Sizes) -> Shape:
    columns, views = model.sizes(sizes.features, sizes.labels)
    width = columns + views * sizes.labels
    setup = 2000 * columns + 50 * model.folds * sizes.labels * (sizes.degree + model.lookalikes)
    return Shape([0, 0], model.hidden, a_row=width / 4, a_node=7 * width, setup=setup)


_add(
    "gcn",
    "GCN",
    "graph convolutional network",
    "gcn:GCN",
    settings=settings.GCNSettings,
    packs=True,
    shape=_gcn,
    space=_STACK,
)
_add(
    "partly-ml-gcn",
    "Partly ML-GCN",
    "GCN with the node-label loss",
    "ml_gcn:PartlyMLGCN",
    settings=settings.PartlyMLGCNSettings,
    packs=True,
    shape=_gcn,
    space=_STACK,
)
_add(
    "ml-gcn",
    "ML-GCN",
    "GCN with the node-label and label-label losses",
    "ml_gcn:MLGCN",
    settings=settings.MLGCNSettings,
    packs=True,
    shape=_gcn,
    space=_STACK,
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
    shape=lambda model, sizes: Shape(a_node=_TABLES * sizes.labels),
)
_add(
    "mlp",
    "MLP",
    "features alone, without the edges",
    "baselines.mlp:MLP",
    settings=settings.LayerSettings,
    packs=True,
    declines=_needs_features,
    uses_edges=False,
    shape=lambda model, sizes: layered(model, hops=[0] * model.layers),
    space=_LAYERS,
)
_add(
    "label-propagation",
    "Label propagation",
    "training labels spread along the edges",
    "baselines.label_propagation:LabelPropagation",
    settings=settings.LabelPropagationSettings,
    packs=True,
    has_hidden=False,
    has_loss=False,
    on_host=True,
    declines=_needs_edges,
    needs_features=False,
    needs_labels=lambda model: True,
    shape=lambda model, sizes: Shape(
        a_node=_TABLES * sizes.labels, setup=4 * model.steps * sizes.degree * sizes.labels
    ),
    space={"alpha": {"low": 0.01, "high": 0.9, "log": True}, "steps": [1, 2, 5, 10, 50]},
)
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
    shape=lambda model, sizes: _with_walks(model, Shape(a_node=_TABLES * sizes.labels)),
    space={"window": [5, 10], "inverse_penalty": {"low": 0.01, "high": 100.0, "log": True}},
)
_add(
    "trees",
    "Trees",
    "boosted trees on a node's features, neighbourhood and neighbours' labels",
    "baselines.trees:Trees",
    settings=settings.TreesSettings,
    has_hidden=False,
    has_loss=False,
    on_host=True,
    needs_features=False,
    needs_labels=lambda model: bool(model["label_hops"]),
    transductive=lambda model: _EIGENVECTORS if model["eigenvectors"] else None,
    shape=_trees,
    space={
        "shrinkage": {"low": 0.03, "high": 0.2, "log": True},
        "leaves": [4, 8, 15, 31],
        "penalty": {"low": 0.3, "high": 30.0, "log": True},
        "column_share": [0.1, 0.3, 0.6],
        "label_hops": [0, 1, 2, 2],
        "eigenvectors": [0, 16],
    },
)
_add(
    "cheb",
    "ChebNet",
    "Chebyshev filters",
    "baselines.cheb:Cheb",
    settings=settings.ChebSettings,
    packs=True,
    shape=lambda model, sizes: layered(model, [model.order] * model.layers, terms=model.order + 1),
    space=_LAYERS | {"order": [1, 2, 3]},
)
_add(
    "sage",
    "GraphSAGE",
    "GraphSAGE with the mean of all neighbours",
    "baselines.sage:SAGE",
    revision="2",
    settings=settings.StackSettings,
    packs=True,
    shape=lambda model, sizes: layered(model, terms=2),
    space=_STACK,
)
_add(
    "gat",
    "GAT",
    "graph attention network",
    "baselines.gat:GAT",
    settings=settings.GATSettings,
    traits=Traits(reads_weights=False),
    shape=lambda model, sizes: layered(model)._replace(
        an_edge=32 + 8 * max(model.heads, model.output_heads), outputs=7 * model.output_heads
    ),
    space=_STACK | {"attention_dropout": [0.0, 0.3, 0.6]},
)
_add(
    "appnp",
    "APPNP",
    "an MLP's predictions spread by personalised PageRank",
    "baselines.appnp:APPNP",
    settings=settings.APPNPSettings,
    packs=True,
    shape=lambda model, sizes: layered(model, [model.steps, *[0] * (model.layers - 1)]),
    space=_WIDTH | {"alpha": _RESTART, "steps": [2, 5, 10]},
)
_add(
    "gpr-gnn",
    "GPR-GNN",
    "APPNP with a learnt weight for each hop",
    "baselines.appnp:GPRGNN",
    settings=settings.GPRSettings,
    packs=True,
    shape=lambda model, sizes: layered(model, [model.steps, *[0] * (model.layers - 1)])._replace(
        a_row=(model.steps + 2) * sizes.labels
    ),
    space=_WIDTH
    | {"alpha": [0.1, 0.2, 0.5, 0.9], "input_dropout": [0.0, 0.5], "output_dropout": [0.0, 0.5]},
)
_add(
    "gcnii",
    "GCNII",
    "deep GCN with initial residuals and identity mappings",
    "baselines.gcnii:GCNII",
    settings=settings.GCNIISettings,
    packs=True,
    shape=lambda model, sizes: layered(model, [0, *[1] * model.layers, 0]),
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
    "baselines.planetoid:Planetoid",
    settings=settings.PlanetoidSettings,
    packs=True,
    on_host=True,
    transductive=lambda model: _VECTOR_A_NODE if model.get("variant") == "transductive" else None,
    shape=_planetoid,
    space={"dimensions": [32, 50, 128], "context_lr": {"low": 1e-4, "high": 1e-2, "log": True}},
)
_add(
    "grand",
    "GRAND",
    "an MLP on randomly propagated features, with a consistency loss",
    "baselines.grand:GRAND",
    settings=settings.GRANDSettings,
    packs=True,
    shape=_grand,
    space=_WIDTH
    | {
        "steps": [1, 2, 4, 8],
        "node_dropout": _DROPOUT,
        "lambda_consistency": {"low": 0.03, "high": 3.0, "log": True},
        "temperature": {"low": 0.2, "high": 1.0, "step": 0.1},
    },
)
_add(
    "multifix",
    "MultiFix",
    "GCNs on features and on training labels, joined with DeepWalk",
    "baselines.multifix:MultiFix",
    settings=settings.MultiFixSettings,
    packs=True,
    transductive=lambda model: _VECTOR_A_NODE,
    shape=_multifix,
    traits=Traits(reads_labels=True),
    space=_WIDTH
    | {
        "variant": ["linear", "mlp1", "mlp3"],
        "label_layers": [1, 2, 3, 5],
        "position_scale": {"low": 0.3, "high": 10.0, "log": True},
    },
)
_add(
    "corgcn",
    "CorGCN",
    "a graph for each label, mixed by the labels' correlations",
    "baselines.corgcn:CorGCN",
    settings=settings.CorGCNSettings,
    shape=_corgcn,
    space={"hidden": [32, 64, 128], "dropout": _DROPOUT, "neighbours": [3, 5, 7, 11, 19]},
)
_add(
    "fusion",
    "Fusion",
    "features, position and training labels together",
    "fusion.model:Fusion",
    settings=settings.FusionSettings,
    packs=True,
    on_host=True,
    needs_features=False,
    needs_labels=lambda model: True,
    shape=_fusion,
    space={
        **_WIDTH,
        "input_dropout": _DROPOUT,
        "penalty": {"low": 0.1, "high": 10.0, "log": True},
        "label_scale": {"low": 0.1, "high": 3.0, "log": True},
        "position_scale": {"low": 0.1, "high": 3.0, "log": True},
        "smoothing": [0.0, 0.3, 0.8],
    },
)
# No model by itself: it follows another, as in `correct-and-smooth+mlp`.
CORRECT_AND_SMOOTH = ModelSpec(
    "correct-and-smooth",
    "Correct and Smooth",
    "a model's errors, and then the labels, spread along the edges",
    "bench.models.baselines.correct_and_smooth:CorrectAndSmooth",
    settings=settings.CorrectAndSmoothSettings,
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
        return _users_model(getattr(named, "__name__", type(named).__name__), source)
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
        return _users_model(f"{module}:{name}", absolute_spec(source))
    if source.endswith(".py"):
        raise BenchError(f"Name the function in {source} too, as in {source}:factory.")
    name = source.lower().replace("_", "-")
    if name not in MODELS:
        raise unknown_name("model", source, [*MODELS, "MODULE:CALLABLE"])
    return MODELS[name]


def _users_model(name: str, target: str | Callable[..., Any]) -> ModelSpec:
    """A subclass takes its recipes and its shape from the built-in model that it extends."""
    loaded: Any = load_callable(target) if isinstance(target, str) else target
    if isinstance(target, str):
        sources = spec_sources(target)
        revision = sources_digest(*sources.values())
    else:
        revision, sources = object_sources(target)
    space = getattr(loaded, "search_space", {})
    if not isinstance(space, dict) or not all(isinstance(key, str) for key in space):
        raise BenchError(f'The search_space of {name} is a dict, such as {{"hidden": [32, 64]}}.')
    spec = ModelSpec(
        name, name, "your model", target, revision=revision, sources=sources, space=space
    )
    if not is_classifier(loaded):
        from bench.models.plain import settings_of, takes_any_setting

        own, is_open = settings_of(name, loaded), takes_any_setting(loaded)
        return replace(spec, settings=own, open_settings=is_open, is_plain=True)
    spec = replace(spec, settings=loaded.Settings, packs=loaded.packs is True)
    by_target = {model.target: model for model in MODELS.values()}
    ancestors = (by_target.get(f"{c.__module__}:{c.__name__}") for c in loaded.__mro__)
    if not (parent := next(filter(None, ancestors), None)):
        return spec
    return replace(
        spec,
        parent=parent.name,
        space={n: v for n, v in parent.space.items() if n in loaded.Settings.model_fields} | space,
        shape=parent.shape if issubclass(loaded.Settings, parent.settings) else spec.shape,
        on_host=parent.on_host,
        traits=parent.traits,
        transductive=parent.transductive,
        needs_labels=parent.needs_labels,
    )
