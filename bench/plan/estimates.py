"""How much memory and time a job will take, from the sizes of its graph and model."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.datamodules.splits import make_split
from bench.plan.experiments import Job

FLOAT = 4
ENTRY = 8  # a sparse matrix's value and column
LIBRARIES = 500 * 2**20
STEP_WORK = 1e7  # what the calls of one step cost however small the graph, in multiply-adds


@dataclass(frozen=True)
class Estimate:
    """Bytes that a pack needs whatever its size, and for each seed; `work` is in multiply-adds.

    `hot` is what one seed reads and writes at every step, which should stay in the cache.
    """

    fixed: float
    per_seed: float
    hot: float
    work: float

    def memory(self, seeds: int) -> float:
        return self.fixed + seeds * self.per_seed


def _hops(name: str, model: dict[str, Any], layers: int) -> list[int]:
    """How far each layer with weights reaches, the last layer first."""
    if name == "appnp":
        return [model["steps"], *[0] * (layers - 1)]
    if name == "gcnii":
        return [0, *[1] * layers, 0]
    return [model["order"] if name == "cheb" else int(name != "mlp")] * layers


def _solved(job: Job, entries: int) -> Estimate:
    """Of the models that work out a table of logits in one step."""
    model, nodes = job.experiment.settings["model"], job.graph.num_nodes
    cells = nodes * job.graph.num_labels
    positions = nodes * model.get("walk_length", 0)
    dimensions = model.get("dimensions", 0)
    spreading = 4 * model.get("steps", 0) * entries * job.graph.num_labels
    return Estimate(
        fixed=LIBRARIES + 4 * entries * ENTRY + 48 * cells + 24 * (positions + nodes * dimensions),
        per_seed=36 * cells,
        hot=1,
        work=STEP_WORK + spreading + 500 * positions * model.get("walks", 0) * dimensions,
    )


def estimate(job: Job) -> Estimate:
    graph, settings = job.graph, job.experiment.settings
    model, train = settings["model"], settings["train"]
    nodes, labels = graph.num_nodes, graph.num_labels
    sizes = make_split(graph, job.split_rule, 0).sizes
    entries = graph.adjacency.nnz * (2 if graph.directed else 1) + nodes
    name = job.spec.name.rpartition("+")[2] if job.spec.is_built_in else ""
    if name in ("prior", "label-propagation", "deepwalk"):
        return _solved(job, entries)
    whole_graph = not job.spec.packs and not name  # a user's module

    def number(name: str, default: int) -> int:
        value = model.get(name)
        return value if type(value) is int else default

    layers, hidden = number("layers", 2), number("hidden", 64)
    hops = _hops(name, model, layers)
    if name in ("cheb", "sage"):
        hidden *= hops[0] + 1  # a term for each hop, and one for the node itself
    x = None if settings["data"]["features"] == "none" else graph.features
    columns = nodes if x is None else x.shape[1]
    dense = isinstance(x, np.ndarray) or (
        x is not None and settings["data"]["features"] == "standard"
    )
    stored_a_row = columns if dense else 1 if x is None else x.size / nodes
    row_bytes = stored_a_row * (FLOAT if dense else 3 * ENTRY)
    weights = columns * hidden + max(layers - 2, 0) * hidden**2 + hidden * labels

    def reach(count: float) -> list[float]:
        """Rows of each layer, the last first, if edges fell at random."""
        rows = [count]
        for own in hops:
            for _ in range(own):
                count = nodes * -math.expm1(-count * entries / nodes**2)
            rows.append(count)
        return [nodes] * len(rows) if whole_graph else rows

    def edges(rows: list[float]) -> float:
        spans = zip(hops, rows, rows[1:], strict=False)
        return sum(near + (own - 1) * far for own, near, far in spans if own) * entries / nodes

    def field(count: float) -> float:
        rows = reach(count)
        return edges(rows) * 3 * ENTRY + rows[-1] * row_bytes

    rows = reach(sizes["train"])
    activations = sum(rows[1:-1]) * hidden * FLOAT
    cells = {phase: count * labels for phase, count in sizes.items()}
    pairs = 0.0
    if model.get("negative_mode") == "sampled":
        squares = np.square(np.diff(graph.labels.indptr), dtype=float)[graph.labelled].mean()
        pairs = sizes["train"] * squares * number("negatives", 5)
    # Layers that pass messages hold a vector for every edge.
    messages = 3.0 * entries * hidden * FLOAT * min(layers, 2) if whole_graph else 0
    if name == "gat":  # a few numbers for every edge and head instead
        messages = edges(reach(max(sizes.values()))) * (64 + 6 * model["heads"] * FLOAT)
    training = 6 * activations + 40 * cells["train"] + 32 * cells["val"] + 72 * pairs + messages
    training += field(sizes["train"]) + field(sizes["val"])
    testing = field(sizes["test"]) + 2 * sum(reach(sizes["test"])[1:-1]) * hidden * FLOAT
    testing += 14 * cells["test"]

    fixed = LIBRARIES + 4 * entries * ENTRY + 2 * nodes * row_bytes + 12 * cells["test"]
    if whole_graph and (x is not None or nodes <= 20_000):
        fixed += 2 * nodes * columns * FLOAT
    step = (4 * edges(rows) + sum(rows[1:-2]) * hidden + rows[-1] * stored_a_row) * hidden
    step += rows[1] * hidden * labels + 40 * weights + 100 * (cells["train"] + pairs)
    step += 30 * messages if name == "gat" else 0
    checks = 0.5 if train["select"] != "last" else 0.05
    return Estimate(
        fixed=fixed,
        per_seed=max(training, testing) + 6 * weights * FLOAT + 8 * labels**2 * FLOAT,
        hot=4 * activations + 4 * weights * FLOAT + field(sizes["train"]) / 2,
        work=train["epochs"] * (STEP_WORK + step * (1 + checks) + messages),
    )
