"""The sizes of a job, from which its model says how much memory and time it will take."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from bench.datamodules.graph import Graph, Split
from bench.datamodules.inputs import LARGEST_DENSE_IDENTITY, GraphInputs
from bench.datamodules.noise import noisy_graph
from bench.datamodules.settings import DataSettings, steps_an_epoch
from bench.datamodules.splits import make_split
from bench.models.costs import Estimate, Sizes, measured, network
from bench.models.settings import TrainSettings
from bench.plan.experiments import Job, built_for_planning

NOISE_BYTES = 48  # for each entry of the adjacency, while a worker draws the noisy one


def _reach(
    graph: Graph, split: Split, recipe: TrainSettings, phase: str, hops: int
) -> list[tuple[int, int]]:
    """Traced on the real edges. The largest hub counts as scored, since for some seed it is."""
    links = [graph.adjacency, graph.adjacency.T] if graph.directed else [graph.adjacency]
    degrees = 1 + np.diff(graph.adjacency.indptr)
    if graph.directed:
        degrees += np.bincount(graph.adjacency.indices, minlength=graph.num_nodes)
    reached = np.zeros(graph.num_nodes, bool)
    nodes = getattr(split, phase)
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
            levels[hop] = min(rows, most), (most := min(entries, most * (1 + recipe.fanout)))
    return levels


def estimate(job: Job) -> Estimate:
    settings, cost = job.experiment.settings, job.spec.cost
    graph = noisy_graph(job.graph, settings["data"]["direction"], job.noise, 0)
    nodes, inputs = graph.num_nodes, GraphInputs(graph, DataSettings(**settings["data"]))
    is_plain = cost is None and not job.takes_shortcuts
    fits_densely = inputs.has_features or nodes <= LARGEST_DENSE_IDENTITY
    dense = not inputs.has_sparse_features or (is_plain and fits_densely)
    recipe, split = job.recipe, make_split(graph, job.split_rule, 0)
    steps = steps_an_epoch(len(split.train), recipe.batch_size)
    sizes = Sizes(
        nodes=nodes,
        entries=graph.adjacency.nnz * (2 if graph.directed else 1) + nodes,
        labels=graph.num_labels,
        features=inputs.num_features if inputs.has_features else 0,
        values=nodes * inputs.num_features if dense else inputs.stored_values,
        dense=dense,
        train=-(-len(split.train) // steps),
        val=len(split.val),
        test=len(split.test),
        reach=cache(partial(_reach, graph, split, recipe)),
        label_pairs=np.square(np.diff(graph.labels.indptr), dtype=float)[graph.labelled].mean(),
        epochs=recipe.epochs * steps,
        validation_interval=recipe.validation_interval,
        is_sampled=recipe.is_sampled,
    )
    found = cost(settings["model"], sizes) if cost else _measure(job, sizes)
    drawing = job.noise.on_edges * NOISE_BYTES * max(job.graph.adjacency.nnz, graph.adjacency.nnz)
    return replace(found, fixed=found.fixed + drawing, graph=found.graph + drawing)


def _measure(job: Job, sizes: Sizes) -> Estimate:
    from bench.models.rehearsal import Rehearsal  # a user's module has loaded torch already

    with built_for_planning(job) as (model, data, _):
        hops = model.hops(data.inputs) if sizes.is_sampled else None
        try:
            held = Rehearsal(model, data.inputs).step_bytes(job.takes_shortcuts and hops is None)
        except Exception:  # training will say what is wrong, if it is not the made-up graph
            return network(job.experiment.settings["model"], sizes)
        return measured(sizes, held, sum(p.nbytes for p in model.parameters()), hops)
