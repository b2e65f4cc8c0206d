"""A saved model, applied to a graph that need not be the one it was trained on."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import torch

from bench.datamodules.assemble import indicator
from bench.datamodules.batch import NodeBatch
from bench.datamodules.datamodule import GraphDataModule
from bench.datamodules.graph import Graph, Split
from bench.datamodules.inputs import GraphInputs
from bench.datamodules.settings import DataSettings, SplitRule, Task
from bench.errors import BenchError
from bench.models.base import NodeClassifier
from bench.models.packed.random import aside, seed_globals
from bench.models.plain import NoShortcut
from bench.models.scoring.losses import LOSSES
from bench.models.spec import SHORTCUTS, ModelSpec, Traits
from bench.plan.experiments import model_arguments
from bench.plugins import describe_error, running_users_code
from bench.prediction.export import PARTS
from bench.prediction.inference import Predictions, predictions
from bench.prediction.matching import same_nodes
from bench.prediction.saved import SavedModel, State


class _NewData(GraphDataModule):
    """A graph whose only labels, and whole split, are the saved training nodes that it has."""

    def __init__(self, graph: Graph, inputs: GraphInputs, saved: SavedModel, seed: int) -> None:
        settings = saved.about.experiment.settings
        size, fanout = (settings["train"][name] for name in ("batch_size", "fanout"))
        super().__init__(
            graph, [seed], SplitRule(), settings["data"], batch_size=size, fanout=fanout
        )
        self.graph, self.inputs, self.scaling = graph, inputs, saved.scaling
        nobody = np.zeros(0, np.int64)
        self._first_split = Split(np.flatnonzero(graph.labelled), nobody, nobody)
        self.splits = [self._first_split]


def apply(
    saved: SavedModel, spec: ModelSpec, graph: Graph, data_dir: Path | None, ids: str | None = None
) -> tuple[Predictions, np.ndarray]:
    """For a graph that has the model's features: the predictions, and each node's part.

    `ids` says whether the nodes of known ids are the `same` as in training, or `new`.
    """
    about, nodes = saved.about, saved.nodes
    settings = DataSettings.parse(about.experiment.settings["data"], "data")
    inputs = GraphInputs(graph, settings, data_dir)
    is_the_same = inputs.digest == about.graph_digest and ids != "new"
    then = np.arange(graph.num_nodes) if is_the_same else same_nodes(saved, graph, ids)
    if not is_the_same or len(nodes.seen) < len(then):
        known = np.full(len(nodes.ids) + 1, -1)  # the last is for new nodes
        known[nodes.seen] = np.arange(len(nodes.seen))
        inputs = GraphInputs(graph, settings, data_dir, saved.scaling, known[then])
    parts = np.append(nodes.parts, PARTS.index("new"))[then]

    (training,) = np.nonzero(is_training := parts == PARTS.index("train"))
    rows = indicator(training, then[training], (len(then), len(nodes.ids)))
    labels = (rows @ nodes.labels).sorted_indices()
    shown = replace(graph, labels=labels, labelled=is_training, label_names=about.label_names)
    shown = replace(shown, task=cast(Task, about.experiment.task), published_splits=())

    def members(shortcuts: bool) -> Iterator[tuple[NodeClassifier, NodeBatch]]:
        for seed, state in zip(about.seeds, saved.states, strict=True):
            data = _NewData(shown, inputs, saved, seed)
            yield _restored(_built(saved, spec, data, shortcuts), state, spec), data.batch("all")

    with aside(), running_users_code():
        try:
            if about.experiment.revision.startswith(SHORTCUTS):
                with suppress(NoShortcut):
                    return predictions(members(True), about.threshold), parts
            return predictions(members(False), about.threshold), parts
        except Exception as error:
            if spec.is_built_in or isinstance(error, BenchError):
                raise
            reason = describe_error(error)
            raise BenchError(f"{spec.name} failed on {graph.name}: {reason}.") from None


def _built(
    saved: SavedModel, spec: ModelSpec, data: GraphDataModule, shortcuts: bool
) -> NodeClassifier:
    arguments = model_arguments(saved.about.experiment)
    # A user's loss is code that the file names, and predicting does without it.
    train = {k: v for k, v in arguments["train"].items() if k != "loss" or v in LOSSES}
    if "num_nodes" not in spec.settings.model_fields:  # a constructor is given the graph's
        arguments.pop("num_nodes", None)
    kind = replace(spec, traits=Traits()).load_class(shortcuts)
    seed_globals(data.seeds[0])
    return kind.for_data(data, **arguments | {"train": train})


def _restored(model: NodeClassifier, state: State, spec: ModelSpec) -> NodeClassifier:
    if spec.is_plain and "epoch" in model.state_dict():  # 0: it was trained without being told
        state = {"epoch": np.array(0)} | state
    try:
        model.load_state_dict({name: torch.from_numpy(array) for name, array in state.items()})
    except RuntimeError as error:
        raise BenchError(
            f"The saved weights do not fit {spec.name} as it is now: "
            f"{str(error).splitlines()[1].strip()} Use the code that they were trained with."
        ) from None
    return model.eval()
