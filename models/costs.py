"""How much memory and time a model takes, from the sizes of a job. Imports no torch.

The factors count buffers, and are set above the peaks that tests and `make scale` measure.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

FLOAT = 4
ENTRY = 8  # a sparse matrix's value and column
LIBRARIES = 500 * 2**20
PYG = 100 * 2**20
FRAGMENTATION = 3  # freed tensors leave gaps that larger ones do not fit
STEP_WORK = 2.5e7  # what the calls of one step cost however small the graph, in multiply-adds


@dataclass(frozen=True)
class Sizes:
    """What decides a job's cost, apart from the model.

    Attributes:
        entries: of GCN's P.
        features: 0 for a graph without any.
        values: the feature values that are stored.
        reach: for `train`, `val` or `test` and a number of hops, the nodes and the entries of
            their rows in P after none, one and so on.
        train, epochs: in mini-batches, the nodes of one, and the steps of all epochs.
        label_pairs: the mean square of a node's number of labels.
    """

    nodes: int
    entries: int
    labels: int
    features: int
    values: int
    dense: bool
    train: int
    val: int
    test: int
    reach: Callable[[str, int], list[tuple[int, int]]]
    label_pairs: float
    epochs: int
    validation_interval: int
    is_sampled: bool = False


@dataclass(frozen=True)
class Estimate:
    """Bytes that a pack needs whatever its size, and for each seed; `work` is in multiply-adds.

    `hot` is what one seed reads and writes at every step, which should stay in the cache.
    `off_device` is the part of `per_seed` that stays on the host beside a GPU, if not all of it.
    `graph` is the part of `fixed` that mini-batches leave there.
    """

    fixed: float
    per_seed: float
    hot: float
    work: float
    off_device: float | None = None
    graph: float = 0

    def with_graph_on_host(self) -> "Estimate":
        return replace(self, fixed=self.fixed - self.graph, off_device=self.on_host + self.graph)

    @property
    def on_host(self) -> float:
        return max(self.per_seed if self.off_device is None else self.off_device, 1)

    def plus(self, floats: float, work: float) -> "Estimate":
        """With this many more values for each seed to step through, and this much more work."""
        more = floats * FLOAT
        return replace(
            self, per_seed=self.per_seed + more, hot=self.hot + more / 2, work=self.work + work
        )

    def memory(self, seeds: int) -> float:
        return self.fixed + seeds * self.per_seed


Cost = Callable[[dict[str, Any], Sizes], Estimate]  # from the `model` settings


def solved(sizes: Sizes, memory: float = 0, work: float = 0) -> Estimate:
    """Of a table of logits that is worked out in one step, at this further cost."""
    cells = sizes.nodes * sizes.labels
    fixed = LIBRARIES + 4 * sizes.entries * ENTRY + 48 * cells + memory
    return Estimate(fixed, per_seed=36 * cells, hot=1, work=STEP_WORK + work)


def of_every_node(cost: Cost, model: dict[str, Any], sizes: Sizes) -> Estimate:
    """Of a model that ends by scoring all nodes, and spreading their logits along the edges."""

    def reach(phase: str, hops: int) -> list[tuple[int, int]]:
        is_whole = phase == "test" and not sizes.is_sampled
        return [(sizes.nodes, sizes.entries)] * (hops + 1) if is_whole else sizes.reach(phase, hops)

    own = cost(model, replace(sizes, test=sizes.nodes, reach=reach))
    spreading = 10 * sizes.nodes * sizes.labels * FLOAT + 4 * sizes.entries * ENTRY
    work = own.work + 1000 * sizes.entries * sizes.labels
    return replace(own, fixed=own.fixed + spreading, work=work)


def _number(model: dict[str, Any], setting: str, default: int) -> int:
    value = model.get(setting)
    return value if type(value) is int else default


def network(
    model: dict[str, Any],
    sizes: Sizes,
    hops: Sequence[int] | None = None,
    terms: int = 1,
    edge_bytes: float = 0,
    last_terms: int | None = None,
) -> Estimate:
    """Of layers on a receptive field.

    Args:
        hops: how far each layer with weights reaches, the last layer first. By default, 1.
        terms: how many products a layer adds up.
        edge_bytes: what the model holds for each edge.
        last_terms: the same as `terms` for the last layer, if that differs.
    """
    nodes, labels, entries = sizes.nodes, sizes.labels, sizes.entries
    layers, hidden = _number(model, "layers", 2), terms * _number(model, "hidden", 64)
    reach = [1] * layers if hops is None else hops
    if model.get("linear_head") is True:
        layers, reach = layers + 1, [0, *reach]
    copies = 2 if model.get("learned_residual") is True else 1  # of each layer's product
    columns = sizes.features or nodes
    values_a_row = max(sizes.values / nodes, 1)
    row_bytes = values_a_row * (FLOAT if sizes.dense else 3 * ENTRY)
    outputs = (last_terms or terms) * labels
    weights = copies * (
        (columns + max(layers - 2, 0) * hidden + outputs) * hidden
        if layers > 1
        else columns * outputs
    )
    is_normalised = model.get("norm_layer", "none") != "none"

    def field(phase: str) -> tuple[list[int], int]:
        """The rows of each layer, the last first, and the entries of all hops."""
        levels = sizes.reach(phase, sum(reach))
        if phase == "train" and model.get("norm_layer") == "batch" and not sizes.is_sampled:
            levels = [levels[0], *[(nodes, entries)] * sum(reach)]
        rows = [levels[hop][0] for hop in accumulate(reach, initial=0)]
        return rows, sum(count for _, count in levels[:-1])

    def bytes_of(phase: str) -> tuple[float, float, float]:
        """Of its operators and features, its hidden vectors, and what else one pass makes."""
        rows, edges = field(phase)
        passing = edges * edge_bytes + (3 * rows[1] * outputs + 2 * rows[-1] * hidden) * FLOAT
        if model.get("input_dropout"):
            passing += 3 * rows[-1] * row_bytes
        vectors = sum(rows[1:-1]) * hidden * FLOAT * (1 + is_normalised)
        return edges * 3 * ENTRY + rows[-1] * row_bytes, vectors, passing

    train, val, test = sizes.train, sizes.val, sizes.test
    (fields, vectors, passing) = zip(*map(bytes_of, ("train", "val", "test")), strict=True)
    negatives = 0.0
    if model.get("negative_mode") == "sampled":
        negatives = train * sizes.label_pairs * _number(model, "negatives", 5)
    stepping = 1.3 * max(4 * vectors[0] + passing[0], 2 * vectors[1] + passing[1])  # with gaps
    training = fields[0] + fields[1] + stepping + 72 * negatives + (48 * train + 40 * val) * labels
    testing = fields[2] + 2 * vectors[2] + passing[2] + 10 * test * labels
    held = 6 * weights * FLOAT + 8 * labels**2 * FLOAT

    rows, edges = field("train")
    step = (4 * edges + copies * (sum(rows[1:-2]) * hidden + rows[-1] * values_a_row)) * hidden
    step += 40 * weights + 100 * (train * labels + negatives) + 30 * edges * edge_bytes
    graph = 3 * entries * ENTRY + 2 * nodes * row_bytes + 8 * test * labels
    return Estimate(
        fixed=LIBRARIES + graph,
        graph=graph,
        per_seed=max(training, testing) + held,
        hot=4 * (vectors[0] + weights * FLOAT) + fields[0] / 2,
        work=sizes.epochs * (STEP_WORK + step * (1 + 0.5 / sizes.validation_interval)),
        off_device=sum(fields) + 48 * negatives + 2 * weights * FLOAT + 8 * test * labels,
    )


def measured(sizes: Sizes, step_bytes: float, weight_bytes: float, hops: int | None) -> Estimate:
    """Of a module, from what a step on the whole graph holds. Mini-batches reach `hops` far."""
    graph = 2 * sizes.values * FLOAT + 8 * sizes.entries * ENTRY
    step_bytes += 2 * sizes.values * FLOAT  # dropout on the features, which was not measured
    if hops is not None:
        reached = [sizes.reach(phase, hops) for phase in ("train", "val", "test")]
        shares = (
            max(own[-1][0] / sizes.nodes, own[hops - 1][1] / sizes.entries) for own in reached
        )
        step_bytes *= max(shares)
    scoring = 48 * sizes.nodes * sizes.labels
    return Estimate(
        fixed=LIBRARIES + PYG + graph,
        graph=graph,
        per_seed=FRAGMENTATION * step_bytes + 6 * weight_bytes + scoring,
        hot=1,
        work=sizes.epochs * (STEP_WORK + 10 * step_bytes * (1 + 0.5 / sizes.validation_interval)),
        off_device=2 * weight_bytes + scoring,
    )
