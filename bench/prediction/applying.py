"""A saved model, applied to a graph that need not be the one it was trained on."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor

from bench.datamodules.assemble import indicator
from bench.datamodules.datamodule import GraphDataModule
from bench.datamodules.graph import Graph, Split
from bench.datamodules.inputs import GraphInputs
from bench.datamodules.settings import DataSettings, SplitRule, Task
from bench.errors import BenchError
from bench.models.base import NodeClassifier, Output
from bench.models.packed.random import aside, seed_globals
from bench.models.plain import NoShortcut
from bench.models.scoring.losses import LOSSES
from bench.models.spec import SHORTCUTS, ModelSpec, Traits
from bench.plan.experiments import model_arguments
from bench.plugins import describe_error, running_users_code
from bench.prediction.export import NEW, TEST, TRAIN
from bench.prediction.matching import is_its_own, same_nodes
from bench.prediction.saved import Member, SavedModel, State

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Said:
    """What a saved model says of a graph.

    Attributes:
        by_blend: probabilities, blends × nodes × labels.
        parts: folds × nodes, a place in `export.PARTS`.
        falls_back: the nodes that the fallbacks label.
        node_embeddings, label_embeddings: those of the member `embedded`, since each has a space
            of its own.
    """

    by_blend: np.ndarray
    parts: np.ndarray
    falls_back: np.ndarray
    embedded: Member
    node_embeddings: np.ndarray | None
    label_embeddings: np.ndarray | None

    @property
    def part(self) -> np.ndarray:
        """Each node's, in the folds that label it."""
        return np.where((self.parts == TEST).any(0), TEST, self.parts[0])

    def decided(self, saved: SavedModel) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities and labels. A node is labelled by the folds that test it, or by all."""
        blends, part = saved.about.blends, self.part
        speaks = np.array(
            [
                ((self.parts[own.fold] == TEST) | (part != TEST))
                & (self.falls_back == own.is_fallback)
                for own in blends
            ],
            np.float32,
        )
        speaks /= speaks.sum(0)
        probabilities = np.einsum("bn,bnl->nl", speaks, self.by_blend).clip(0, 1)
        if saved.about.experiment.task == "multilabel":
            thresholds = np.array([own.threshold for own in blends]) @ speaks
            return probabilities, logit(probabilities) > thresholds[:, None]
        return probabilities, probabilities.argmax(1)[:, None] == np.arange(probabilities.shape[1])


class _NewData(GraphDataModule):
    """A graph whose only labels, and whole split, are the saved training nodes that it has."""

    def __init__(self, graph: Graph, inputs: GraphInputs, member: Member) -> None:
        settings = member.experiment.settings
        size, fanout = (settings["train"][name] for name in ("batch_size", "fanout"))
        super().__init__(
            graph, [member.seed], SplitRule(), settings["data"], batch_size=size, fanout=fanout
        )
        self.graph, self.inputs = graph, inputs
        nobody = np.zeros(0, np.int64)
        self._first_split = Split(np.flatnonzero(graph.labelled), nobody, nobody)
        self.splits = [self._first_split]


@torch.no_grad()
def apply(
    saved: SavedModel,
    specs: Mapping[str, ModelSpec],
    graph: Graph,
    data_dir: Path | None,
    embedded: int,
    ids: str | None = None,
) -> Said:
    """For a graph that has the model's features. `specs` are by the models' names.

    `ids` says whether the nodes of known ids are the `same` as in training, or `new`.
    """
    about = saved.about
    is_the_same = ids != "new" and is_its_own(saved, graph)
    then = np.arange(graph.num_nodes) if is_the_same else same_nodes(saved, graph, ids)
    parts = np.pad(saved.nodes.parts, ((0, 0), (0, 1)), constant_values=NEW)[:, then]
    falls_back = _falling_back(saved, specs, graph, then >= 0)
    by_blend = np.zeros((len(about.blends), len(then), len(about.label_names)), np.float32)
    for place, data in enumerate(_members_data(saved, graph, then, is_the_same, data_dir)):
        member = about.members[place]
        spec = specs[member.experiment.model]
        model, (logits, hidden) = _run(member, spec, saved.states[place](), data)
        probabilities = model.task.probabilities(logits)[0].numpy()
        for total, blend in zip(by_blend, about.blends, strict=True):
            if place in blend.weights:
                total += blend.weights[place] * probabilities
        if place == embedded:
            vectors = hidden, dict(model.named_parameters()).get("label_embeddings")
            embeddings = [v.detach()[0].numpy() if isinstance(v, Tensor) else None for v in vectors]
    return Said(by_blend, parts, falls_back, about.members[embedded], *embeddings)


def _falling_back(
    saved: SavedModel, specs: Mapping[str, ModelSpec], graph: Graph, is_old: np.ndarray
) -> np.ndarray:
    """A model that reads the labels around a node has little to go on far from all old nodes."""
    about, old = saved.about, is_old.astype(np.float32)
    is_far = old + graph.adjacency @ old + old @ graph.adjacency == 0
    has_fallback = any(blend.is_fallback for blend in about.blends)
    far = f"{is_far.sum():,} new nodes have no edge to an old one"
    if is_far.any() and has_fallback:
        log.info("%s, and are labelled by %s alone.", far, about.names(is_fallback=True))
    elif is_far.any() and any(
        own.reads_labels
        or specs[own.experiment.model].needs_labels(own.experiment.settings["model"])
        for own in about.members
    ):
        log.warning(
            "%s. %s relies on the known labels around a node, so theirs may be worse than "
            "guesses. Train on this graph, or save a model that reads no labels.",
            *(far, about.names()),
        )
    return is_far & has_fallback


def _members_data(
    saved: SavedModel, graph: Graph, then: np.ndarray, is_the_same: bool, data_dir: Path | None
) -> Iterator[_NewData]:
    about, nodes, last = saved.about, saved.nodes, None
    task = cast(Task, about.experiment.task)
    graph = replace(graph, task=task, label_names=about.label_names, published_splits=())
    for member, scaling in zip(about.members, saved.scalings, strict=True):
        settings = DataSettings.parse(member.experiment.settings["data"], "data")
        seen = nodes.seen[member.fold]
        if last != (last := (settings, seen.tobytes())):
            known = np.append(np.where(seen, seen.cumsum() - 1, -1), -1)[then]
            elsewhere = () if is_the_same and seen.all() else (scaling, known)
            inputs = GraphInputs(graph, settings, data_dir, *elsewhere)
        is_told = (nodes.parts[member.fold] == TRAIN) & (nodes.labels.nnz > 0)
        (told,) = np.nonzero(labelled := np.append(is_told, False)[then])
        labels = indicator(told, then[told], (len(then), len(nodes.ids))) @ nodes.labels
        shown = replace(graph, labels=labels.sorted_indices(), labelled=labelled)
        yield (data := _NewData(shown, inputs, member))
        data.release("all")


def _run(
    member: Member, spec: ModelSpec, state: State, data: GraphDataModule
) -> tuple[NodeClassifier, Output]:
    def run(shortcuts: bool) -> tuple[NodeClassifier, Output]:
        model = _restored(_built(member, spec, data, shortcuts), state, spec)
        return model, model(data.batch("all"))

    with aside(), running_users_code():
        try:
            if member.experiment.revision.startswith(SHORTCUTS):
                with suppress(NoShortcut):
                    return run(True)
            return run(False)
        except Exception as error:
            if spec.is_built_in or isinstance(error, BenchError):
                raise
            reason = describe_error(error)
            raise BenchError(f"{spec.name} failed on {data.graph.name}: {reason}.") from None


def _built(
    member: Member, spec: ModelSpec, data: GraphDataModule, shortcuts: bool
) -> NodeClassifier:
    arguments = model_arguments(member.experiment)
    # A user's loss is code that the file names, and predicting does without it.
    train = {k: v for k, v in arguments["train"].items() if k != "loss" or v in LOSSES}
    if "num_nodes" not in spec.settings.model_fields:  # a constructor is given the graph's
        arguments.pop("num_nodes", None)
    kind = replace(spec, traits=Traits()).load_class(shortcuts)
    seed_globals(member.seed)
    return kind.for_data(data, **arguments | {"train": train})


def _restored(model: NodeClassifier, state: State, spec: ModelSpec) -> NodeClassifier:
    if spec.is_plain and "epoch" in model.state_dict():  # 0: it was trained without being told
        state = {"epoch": 0} | state
    try:
        model.load_state_dict({name: torch.as_tensor(array) for name, array in state.items()})
    except RuntimeError as error:
        raise BenchError(
            f"The saved weights do not fit {spec.name} as it is now: "
            f"{str(error).splitlines()[1].strip()} Use the code that they were trained with."
        ) from None
    return model.eval()
