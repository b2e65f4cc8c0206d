"""From the chosen trials' weights and their graph to a saved model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from bench.datamodules.assemble import indicator
from bench.datamodules.graph import Graph
from bench.models.tasks import best_threshold
from bench.plan.experiments import data_module
from bench.prediction import export
from bench.prediction.applying import Said
from bench.prediction.candidates import reads_labels
from bench.prediction.choice import Chosen
from bench.prediction.loading import is_built_in
from bench.prediction.matching import feature_marks, graph_digest, one_neighbour_each
from bench.prediction.saved import Blend, Description, Member, Nodes, SavedModel, State, hashed
from bench.training import provenance
from bench.training.fit import read_weights, restored


def saved_model(chosen: Sequence[Chosen], blends: list[Blend]) -> tuple[SavedModel, Graph]:
    """Also the graph with the edges that it was trained on, which noise may have changed."""
    jobs = [own.job for own in chosen]
    # Only these need labels elsewhere. What a user's subclass reads cannot be told for sure.
    keeps_labels = any(reads_labels(j) or not (j.spec.is_built_in or j.spec.is_plain) for j in jobs)
    graph = data_module(jobs[0], [chosen[0].record.seed]).shown_graph
    parts: list[np.ndarray] = []
    fitted = {}
    seen, scalings, labels = [], [], indicator([], [], graph.labels.shape)
    for own in chosen:
        data = data_module(own.job, [own.record.seed])
        if (basis := (data.settings, data.seen_nodes.tobytes())) not in fitted:
            fitted[basis] = data.scaling  # most members share one
        scalings.append(fitted[basis])
        if own.fold == len(parts):
            parts.append(export.parts_of(graph, data.shown_split))
            seen.append(np.isin(np.arange(graph.num_nodes), data.seen_nodes))
            if keeps_labels:
                rows, columns = data.batch("all").train_labels[0].nonzero()
                labels = labels.maximum(
                    indicator(data.shown_split.train[rows], columns, labels.shape)
                )
    count = max((len(scaling.mean) for scaling in scalings if scaling), default=0)
    about = Description(
        members=[_member(own) for own in chosen],
        blends=blends,
        label_names=list(graph.label_names),
        num_features=count,
        feature_names=list(graph.feature_names) if count and graph.feature_names else None,
        graph_digest=graph_digest(graph, count),
        code_version=provenance.code_version(),
    )
    nodes = Nodes(
        ids=hashed(export.node_ids(graph)),
        marks=feature_marks(graph, count),
        neighbours=one_neighbour_each(graph),
        parts=np.stack(parts),
        seen=np.stack(seen),
        labels=labels,
    )
    return SavedModel(about, [partial(_state, own) for own in chosen], scalings, nodes), graph


def _member(chosen: Chosen) -> Member:
    job, spec = chosen.job, chosen.job.spec
    return Member(
        experiment=job.experiment.model_copy(update={"dataset_source": ""}),
        seed=chosen.record.seed,
        fold=chosen.fold,
        code="built-in" if spec.is_built_in and is_built_in(spec.source) else "own",
        revision=spec.revision,
        reads_labels=reads_labels(job),
    )


def _state(chosen: Chosen) -> State:
    job, record = chosen.job, chosen.record
    if job.spec.is_built_in and record.code_version.startswith("0.1."):  # fit for one graph only
        return dict(restored(job, record.seed, chosen.weights, portable=True)[0].state_dict())
    return read_weights(chosen.weights)


def with_thresholds(saved: SavedModel, said: Said, graph: Graph) -> SavedModel:
    """Each blend's own, since a mean is less extreme than its terms."""
    about, blends = saved.about, []
    for blend, probabilities in zip(about.blends, said.by_blend, strict=True):
        settings, threshold = about.members[next(iter(blend.weights))].experiment.settings, 0.0
        if settings["decision"]["rule"] == "tuned":
            (val,) = np.nonzero(said.parts[blend.fold] == export.VAL)
            logits = torch.tensor(probabilities[None, val]).clamp(0, 1).logit()
            y = torch.tensor(graph.labels[val].toarray()[None] > 0)
            threshold = best_threshold(logits, y).item()
        blends.append(blend.model_copy(update={"threshold": threshold}))
    return replace(saved, about=about.model_copy(update={"blends": blends}))
