"""The rivals' costs: that of a network of their depth, and what each adds. Imports no torch."""

from typing import Any

from bench.models.costs import ENTRY, FLOAT, Estimate, Sizes, network
from bench.models.settings import PlanetoidSettings


def grand_cost(model: dict[str, Any], sizes: Sizes) -> Estimate:
    steps, samples = model["steps"], model["samples"]
    rows, entries = sizes.nodes, sizes.entries
    if sizes.is_sampled:
        nodes, edges = sizes.reach("train", steps)[-1]
        rows, entries = min(2 * nodes, rows), min(2 * edges, entries)
    is_wide = model["batch_norm"] or model["input_dropout"]
    features = (sizes.features or sizes.nodes) if is_wide else 0
    width = model["hidden"] + features
    floats = rows * ((3 * samples + 4) * width + 8 * samples * sizes.labels)
    step = samples * (8 * steps * entries * width + 3 * rows * features * model["hidden"])
    fields = steps * entries * 3 * ENTRY / FLOAT
    base = network(model, sizes, hops=[steps, 0])
    return base.plus(floats + fields, sizes.epochs * (step + 20 * floats))


def multifix_cost(model: dict[str, Any], sizes: Sizes) -> Estimate:
    depth, walked = model["label_layers"], model["walk_length"] * model["walks"]
    phases = (sizes.reach(phase, depth) for phase in ("train", "val", "test"))
    rows, entries = max(levels[-1] for levels in phases)
    spreading = (3 * depth * rows + 2 * sizes.nodes) * sizes.labels
    fields = 3 * (depth * entries * 3 * ENTRY / FLOAT + rows * sizes.values / sizes.nodes)
    embedding = 6 * sizes.nodes * (model["walk_length"] + model["dimensions"])
    work = 500 * sizes.nodes * walked * model["dimensions"]
    work += sizes.epochs * 6 * depth * entries * sizes.labels
    base = network(model | {"linear_head": True}, sizes)
    return base.plus(spreading + fields + embedding, work)


def planetoid_cost(model: dict[str, Any], sizes: Sizes) -> Estimate:
    width, plan = model["dimensions"], PlanetoidSettings.model_construct(**model).pretraining()
    later = sizes.epochs / 10 * (model["variant"] == "inductive")
    rows = plan.label_batches * plan.pairs + 10 * plan.walks * (plan.walk_batches + later)
    base = network({"hidden": width}, sizes, hops=[0, 0])
    return base.plus(sizes.nodes * (8 * width + 20) + 2**22, rows * sizes.nodes * (3 * width + 100))


def corgcn_cost(model: dict[str, Any], sizes: Sizes) -> Estimate:
    labels, width, layers = sizes.labels, model["hidden"], model["layers"]
    candidates = min(model["candidates"], sizes.nodes)
    trained = max(sizes.train, candidates)
    scored = sizes.reach("test", 0)[0][0] + candidates
    a_view = 8 * width + 3 * labels + 6 * model["neighbours"]
    floats = max(2 * layers * trained, scored) * labels * a_view + 2**23
    floats += sizes.nodes * (4 * width + 3 * labels) + sizes.values + 6 * sizes.entries
    step = (
        trained * labels * (candidates * (width + 100) + 3 * layers * width * (3 * width + labels))
    )
    work = sizes.epochs * step * (1 + 0.5 / sizes.validation_interval)
    return network(model | {"linear_head": True}, sizes).plus(floats, work)
