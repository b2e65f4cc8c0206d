"""How much memory and time a job takes: one estimate, from its model's shape and its graph.

The factors count buffers, and are set above the peaks that tests and `make scale` measure.
"""

from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from bench.datamodules.inputs import LARGEST_DENSE_IDENTITY, GraphInputs
from bench.datamodules.noise import noisy_graph
from bench.datamodules.settings import DataSettings, steps_an_epoch
from bench.datamodules.splits import make_split
from bench.models.settings import NodeLossSettings
from bench.models.spec import Shape, Sizes
from bench.plan.experiments import Job, labels_in_a_step

# In bytes:
FLOAT = 4
ENTRY = 24  # of a sparse matrix: a value and a column, in three copies
DRAW = 72  # of a sampled negative
NOISY_ENTRY = 48  # of the adjacency, while a worker draws the noisy one
LIBRARIES = 500 * 2**20
PYG = 100 * 2**20
LARGEST_COMPARED = 2**28  # a tensor of the plain path, for the shortcuts to be compared with it

FRAGMENTATION = 4  # a plain module's freed tensors leave gaps that larger ones do not fit
STEP_WORK = 2.5e7  # what the calls of one step cost however small the graph, in multiply-adds
USUAL_HOPS = 3  # of a plain module, for advice on mini-batches
PHASES = "train", "val", "test"


@dataclass(frozen=True)
class Estimate:
    """Bytes that a pack needs whatever its size, and for each seed; `work` is in multiply-adds.

    Attributes:
        hot: what one seed reads and writes at every step, which should stay in the cache.
        on_host: what one seed leaves on the host while it trains on a GPU.
        graph: the part of `fixed` that mini-batches leave there.
    """

    fixed: float
    per_seed: float
    hot: float
    work: float
    on_host: float
    graph: float

    def with_graph_on_host(self) -> "Estimate":
        return replace(self, fixed=self.fixed - self.graph, on_host=self.on_host + self.graph)

    def memory(self, seeds: int) -> float:
        return self.fixed + seeds * self.per_seed


class _Pass(NamedTuple):
    """One pass over a phase's nodes: the bytes of its parts, and its multiply-adds."""

    field: float  # operators and features, which last
    vectors: float
    passing: float
    work: float


class _Data:
    """A job's graph as its first seed has it."""

    def __init__(self, job: Job) -> None:
        settings = DataSettings(**job.experiment.settings["data"])
        if settings.features == "scaled":  # which changes no size much
            settings = settings.model_copy(update={"features": "raw"})
        self.graph = graph = noisy_graph(job.graph, settings.direction, job.noise, 0)
        self.job, self.split = job, make_split(graph, job.split_rule, 0)
        inputs, nodes = GraphInputs(graph, settings), graph.num_nodes
        self.entries = graph.adjacency.nnz * (2 if graph.directed else 1) + nodes  # of GCN's P
        features = inputs.num_features if inputs.has_features else 0
        self.sizes = Sizes(nodes, graph.num_labels, features, self.entries / nodes)
        is_made_dense = job.spec.is_plain and not job.takes_shortcuts
        fits_densely = inputs.has_features or nodes <= LARGEST_DENSE_IDENTITY
        dense = not inputs.has_sparse_features or (is_made_dense and fits_densely)
        self.row_values = max(inputs.num_features if dense else inputs.stored_values / nodes, 1)
        self.row_bytes = self.row_values * (FLOAT if dense else ENTRY)

    def reach(self, phase: str, hops: int) -> list[tuple[int, int]]:
        """The nodes, and the entries of their rows in P, after no hop, one hop and so on.

        They are traced on the real edges. The largest hub counts as scored: for some seed it is.
        """
        graph, recipe = self.graph, self.job.recipe
        links = [graph.adjacency, graph.adjacency.T] if graph.directed else [graph.adjacency]
        degrees = 1 + np.diff(graph.adjacency.indptr)
        if graph.directed:
            degrees += np.bincount(graph.adjacency.indices, minlength=graph.num_nodes)
        scores_all = phase == "test" and self.job.spec.final_step and not recipe.is_sampled
        reached, nodes = np.full(graph.num_nodes, bool(scores_all)), getattr(self.split, phase)
        reached[nodes[:: steps_an_epoch(len(nodes), recipe.batch_size) or 1]] = True
        reached[degrees.argmax()] = True
        levels = [(int(reached.sum()), int(degrees[reached].sum()))]
        while len(levels) <= hops and (len(levels) < 2 or levels[-1] != levels[-2]):
            reached |= sum(matrix @ reached.astype(np.float32) for matrix in links) > 0
            levels.append((int(reached.sum()), int(degrees[reached].sum())))
        levels += levels[-1:] * (hops + 1 - len(levels))
        if phase == "train" and recipe.fanout:
            most = levels[0][0]
            for hop, (rows, entries) in enumerate(levels):
                rows, most = min(rows, most), min(entries, most * (1 + recipe.fanout))
                levels[hop] = rows, most
        return levels

    def one_pass(self, shape: Shape, phase: str) -> _Pass:
        levels = self.reach(phase, sum(shape.hops))
        if phase == "train" and shape.whole_graph and not self.job.recipe.is_sampled:
            levels[1:] = [(self.sizes.nodes, self.entries)] * sum(shape.hops)
        rows = [levels[hop][0] for hop in accumulate(shape.hops, initial=0)]  # last layer first
        edges, width, reached = sum(count for _, count in levels[:-1]), shape.width, rows[-1]
        logits = (
            sum(rows[:1] if shape.widens_last else rows[1:2]) * shape.outputs * self.sizes.labels
        )
        further = (reached + shape.more_rows) * shape.a_row
        products = shape.copies * (sum(rows[1:-2]) * width + reached * self.row_values)
        return _Pass(
            field=edges * ENTRY + reached * self.row_bytes,
            vectors=(sum(rows[1:-1]) * width * shape.copies + further) * FLOAT,
            passing=(edges * shape.an_edge + 3 * logits + 2 * reached * width) * FLOAT
            + (3 * reached * self.row_bytes if shape.drops_features else 0),
            work=(4 * edges + products) * width + 120 * (edges * shape.an_edge + further),
        )

    def weights(self, shape: Shape) -> float:
        inputs, outputs = self.sizes.features or self.sizes.nodes, shape.outputs * self.sizes.labels
        widths = [inputs, *[shape.width] * (len(shape.hops) - 1), outputs] if shape.hops else []
        return shape.copies * sum(a * b for a, b in pairwise(widths))


def estimate(job: Job) -> Estimate:
    data, recipe = _Data(job), job.recipe
    (nodes, labels, _, _), split = data.sizes, data.split
    model = job.spec.settings.model_construct(**job.experiment.settings["model"])
    measured = _measured(job, data) if job.spec.is_plain else 0
    shape = Shape(a_node=12 * labels) if measured else job.spec.shape(model, data.sizes)
    train, val, test = (data.one_pass(shape, phase) for phase in PHASES)
    batch, weights = labels_in_a_step(job.graph, job.split_rule, recipe), data.weights(shape)
    draws = 0
    if isinstance(model, NodeLossSettings) and model.negative_mode == "sampled":
        draws = model.negatives * model.count_pairs(batch)

    stepping = 1.3 * max(4 * train.vectors + train.passing, 2 * val.vectors + val.passing)  # gaps
    compared = job.spec.traits.plain_bytes * (job.spec.traits.plain_bytes <= LARGEST_COMPARED)
    stepping += FRAGMENTATION * max(measured, compared) + DRAW * draws
    training = train.field + val.field + stepping + (48 * len(batch) + 40 * len(split.val)) * labels
    testing = test.field + 2 * test.vectors + test.passing + 10 * len(split.test) * labels
    kept = nodes * (shape.a_node + (10 * labels if job.spec.final_step else 0)) * FLOAT
    scores, fields = 8 * len(split.test) * labels, train.field + val.field + test.field
    graph = data.entries * ENTRY + 2 * nodes * data.row_bytes + scores
    if job.noise.on_edges:
        graph += NOISY_ENTRY * max(job.graph.adjacency.nnz, data.graph.adjacency.nnz)

    step = train.work + 10 * measured + 40 * weights + 100 * (len(batch) * labels + draws)
    steps = recipe.epochs * steps_an_epoch(len(split.train), recipe.batch_size)
    return Estimate(
        fixed=LIBRARIES + graph + (PYG if job.spec.is_plain else 0),
        per_seed=max(training, testing) + kept + (6 * weights + 8 * labels**2) * FLOAT,
        hot=4 * (train.vectors + weights * FLOAT) + train.field / 2,
        work=steps * (STEP_WORK + step * (1 + 0.5 / recipe.validation_interval))
        + nodes * shape.setup,
        on_host=fields + 2 / 3 * DRAW * draws + 2 * weights * FLOAT + scores + kept,
        graph=graph,
    )


def _measured(job: Job, data: _Data) -> float:
    """The bytes that a step of a plain module holds, from its examination."""
    traits, nodes = job.spec.traits, data.sizes.nodes
    held = traits.step_bytes + data.entries * ENTRY  # with the edges as PyG takes them
    held += 2 * nodes * data.row_values * FLOAT  # dropout on the features, which was not measured
    if job.recipe.is_sampled:
        hops = USUAL_HOPS if traits.hops is None else traits.hops
        reached = [data.reach(phase, hops) for phase in PHASES]
        held *= max(max(own[-1][0] / nodes, own[hops - 1][1] / data.entries) for own in reached)
    return held + 2 * traits.weight_bytes
