"""From stored weights and their graph to a model that can be kept."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from bench.datamodules.assemble import indicator
from bench.datamodules.datamodule import GraphDataModule
from bench.datamodules.inputs import GraphInputs
from bench.errors import BenchError
from bench.models.base import NodeClassifier
from bench.models.packed.random import aside
from bench.plan.experiments import Job
from bench.plugins import running_users_code
from bench.prediction import export
from bench.prediction.applying import apply
from bench.prediction.inference import Predictions
from bench.prediction.loading import is_built_in
from bench.prediction.matching import feature_marks, one_neighbour_each
from bench.prediction.saved import Description, Nodes, SavedModel, State
from bench.training import provenance
from bench.training.fit import restored


def model_to_keep(job: Job, weights: Mapping[int, Path], found: Predictions) -> SavedModel:
    """`found` is what these weights say of their own graph."""
    graph, spec, states = job.graph, job.spec, []
    with aside(), running_users_code():
        for seed, path in weights.items():
            model, data = restored(job, seed, path, portable=True)
            states.append(_state(model, spec.name))
    inputs, split = GraphInputs(data.shown_graph, data.settings), data.shown_split
    names = graph.feature_names if inputs.has_features else None
    about = Description(
        experiment=job.experiment,
        seeds=list(weights),
        code="built-in" if spec.is_built_in and is_built_in(spec.source) else "own",
        revision=spec.revision,
        threshold=found.threshold,
        label_names=list(graph.label_names),
        num_features=inputs.num_features if inputs.has_features else 0,
        feature_names=list(names) if names else None,
        graph_digest=inputs.digest,
        code_version=provenance.code_version(),
    )
    nodes = Nodes(
        ids=list(export.node_ids(graph)),
        parts=export.parts_of(graph, split),
        neighbours=one_neighbour_each(graph),
        marks=feature_marks(graph, about.num_features),
        seen=data.seen_nodes,
        labels=_training_labels(data),
    )
    saved = SavedModel(about, states, data.scaling, nodes)
    if not spec.is_built_in:
        _check_complete(saved, replace(job, graph=data.shown_graph), found)
    return saved


def _state(model: NodeClassifier, name: str) -> State:
    try:
        return {key: value.numpy() for key, value in model.state_dict().items()}
    except TypeError:
        raise BenchError(
            f"{name} cannot be saved: its state holds a tensor that is sparse, or of a type that "
            "NumPy lacks. Keep it dense and in float32, or register it with persistent=False."
        ) from None


def _training_labels(data: GraphDataModule) -> sp.csr_array:
    """Of all nodes, as the model was given them."""
    rows, labels = data.batch("all").train_labels[0].nonzero()
    return indicator(data.shown_split.train[rows], labels, data.graph.labels.shape)


def _check_complete(saved: SavedModel, job: Job, found: Predictions) -> None:
    """Found out now, while the graph is at hand, and not on the day that the file is needed."""
    try:
        again = apply(saved, job.spec, job.graph, job.data_dir)[0].probabilities
        if np.allclose(again, found.probabilities, atol=1e-3):
            return
        fault = "It gives other probabilities."
    except BenchError as error:
        fault = str(error)
    raise BenchError(
        f"{job.spec.name} cannot be saved, as its state_dict alone does not restore it. {fault} "
        "Keep what before_training works out in buffers."
    )
