"""What planning knows of a model. Imports no torch, unless the model is a user's."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import create_model

from bench.errors import BenchError
from bench.models.settings import LabelLossSettings, NodeLossSettings
from bench.plugins import load_callable
from bench.plugins.digest import defining_module
from bench.plugins.files import Sources, edited, sources_digest
from bench.settings import Settings

if TYPE_CHECKING:
    from bench.datamodules.graph import Graph
    from bench.models.base import NodeClassifier

SHORTCUTS = "shortcuts1+"  # the number is raised when a change to them moves a score
MODULE = "module2+"  # likewise for how any plain module is trained
NO_FEATURES = "without features it learns a vector for each node, and an unseen node has none"
ADDED_LOSSES: dict[str, tuple[str, type[Settings]]] = {
    "partly-ml-gcn": ("bench.models.ml_gcn:NodeLoss", NodeLossSettings),
    "ml-gcn": ("bench.models.ml_gcn:LabelLoss", LabelLossSettings),
}


class Sizes(NamedTuple):
    """Of a graph. `features` is 0 if it has none, and `degree` is the mean."""

    nodes: int
    labels: int
    features: int
    degree: float


class Shape(NamedTuple):
    """What a model holds, counted in floats. `bench.plan.estimates` turns it into bytes and work.

    Attributes:
        hops: how far each layer with weights reaches, the last layer first.
        width: of a hidden layer, with all its terms.
        outputs: the last layer's values for each logit.
        widens_last: whether that layer sums over neighbours before it makes those values.
        copies: of each layer, which a norm or a learned residual doubles.
        drops_features: whether a step makes copies of them.
        whole_graph: whether a full-batch step reaches every node.
        an_edge, a_row: further values of a step, for each edge and each node that it reaches.
        more_rows: the nodes that a step takes besides those.
        a_node: what it keeps for each node of the graph.
        setup: the multiply-adds for each node that are done once.
    """

    hops: Sequence[int] = ()
    width: int = 0
    outputs: int = 1
    widens_last: bool = False
    copies: int = 1
    drops_features: bool = False
    whole_graph: bool = False
    an_edge: float = 0
    a_row: float = 0
    more_rows: int = 0
    a_node: float = 0
    setup: float = 0


def layered(model: Settings, hops: Sequence[int] | None = None, terms: int = 1) -> Shape:
    """Of layers that each add up `terms` products. A user's settings may lack the usual names."""
    own = dict(model)
    layers, hidden = (
        own[name] if type(own.get(name)) is int else usual
        for name, usual in (("layers", 2), ("hidden", 64))
    )
    hops, norm = [1] * layers if hops is None else hops, own.get("norm_layer", "none")
    return Shape(
        hops=[0, *hops] if own.get("linear_head") else hops,
        width=terms * hidden,
        outputs=terms,
        copies=2 if own.get("learned_residual") or norm != "none" else 1,
        drops_features=bool(own.get("input_dropout")),
        whole_graph=norm == "batch",
    )


class Traits(NamedTuple):
    """What building and calling a model on its graph has shown. Most are of plain modules only.

    Attributes:
        reads_labels: whether the training labels reach its logits.
        reads_weights: whether it can use the weights of edges.
        optimizer: the name of its own, if it makes one.
        shortcuts: those that it takes. They move its bits, and so its revision.
        why_plain: the reason why it takes none.
        hidden_channels: the width of its hidden vectors; 0 if it returns none.
        needs_first_call: whether only a call tells that width, or makes all its parameters.
        hops: how far a mini-batch must reach.
        step_bytes, weight_bytes: what a step holds, scaled to the whole graph, and its weights.
        plain_bytes: of its largest tensor, were it to take no shortcuts.
    """

    reads_labels: bool = False
    reads_weights: bool = True
    optimizer: str = ""
    shortcuts: tuple[str, ...] = ()
    why_plain: str = ""
    hidden_channels: int = 0
    needs_first_call: bool = True
    hops: int | None = None
    step_bytes: float = 0
    weight_bytes: float = 0
    plain_bytes: float = 0


def without_draws(revision: str) -> str:
    """What trained weights depend on, which shortcuts and the number after a dot are not."""
    return re.sub(r"\.\d+", "", revision.removeprefix(SHORTCUTS))


@dataclass(frozen=True)
class ModelSpec:
    """What planning needs to know of a model.

    Attributes:
        title: its name in tables.
        target: `module:name` of a `NodeClassifier` subclass or of a factory, or the object itself.
        revision: raised whenever a change to its code moves its scores: from 1 to 2, or to 1.1 if
            only its random draws change.
        packs: whether several seeds can train in one module.
        has_hidden: whether it returns hidden vectors, as ML-GCN's losses need.
        has_loss: whether it is trained on a loss, rather than worked out in one step.
        on_host: whether NumPy does most of its work, which a GPU would only wait for.
        shape: from its settings, what its memory and time are estimated by.
        is_plain: whether it is a user's ordinary torch module, which is measured instead.
        space: what a search tries by default, by `model` setting or dotted key.
        declines: gives the reason why the model cannot apply to a graph, if there is one.
        transductive: gives the reason why, with these `model` settings, it cannot score unseen
            nodes, if there is one.
        needs_labels: whether, with these `model` settings, it predicts from the training labels.
        uses_edges: whether its layers hear from neighbours, which `train.fanout` would sample.
        needs_features: whether it takes a vector for each node where a graph has no features.
        losses: the name in `ADDED_LOSSES` of the losses wrapped around the target.
        final_step: the entry of a step that follows the training of all that.
        parent: the built-in model that a user's class extends, and whose recipes it takes.
        open_settings: whether a user's factory takes `**kwargs`.
        sources: the user's files that `revision` covers, as they were then.
        more_sources: further ones: a loss, or what it reads when it is built and called.
    """

    name: str
    title: str
    summary: str
    target: str | Callable[..., Any]
    settings: type[Settings] = Settings
    revision: str = "1"
    packs: bool = False
    has_hidden: bool = True
    has_loss: bool = True
    on_host: bool = False
    shape: Callable[[Any, Sizes], Shape] = lambda model, sizes: layered(model)
    is_plain: bool = False
    space: dict[str, Any] = field(default_factory=dict)
    declines: Callable[["Graph", Any], str | None] = lambda graph, data_settings: None
    transductive: Callable[[dict[str, Any]], str | None] = lambda model: None
    needs_labels: Callable[[dict[str, Any]], bool] = lambda model: False
    uses_edges: bool = True
    needs_features: bool = True
    losses: str | None = None
    final_step: "ModelSpec | None" = None
    parent: str | None = None
    open_settings: bool = False
    traits: Traits = field(default_factory=Traits)
    sources: Sources = field(default_factory=dict, repr=False)
    more_sources: Sources = field(default_factory=dict, repr=False)

    def accepting(self, names: Iterable[str]) -> "ModelSpec":
        """This model with these settings too, if it takes any."""
        if not self.open_settings:
            return self
        from bench.models.plain import with_more

        return replace(self, settings=with_more(self.settings, names))

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.target, str) and self.target.startswith("bench.models.")

    @property
    def source(self) -> str:
        """What `--models` takes to find this model again."""
        if self.is_built_in or not isinstance(self.target, str):
            return self.name
        return "+".join([*self.prefixes, self.target])

    @property
    def prefixes(self) -> list[str]:
        """What stands before the model's own name, as in `correct-and-smooth+ml-gcn+sage`."""
        return [name for name in (self.final_step and self.final_step.name, self.losses) if name]

    def load_target(self) -> Callable[..., Any]:
        return load_callable(self.target) if isinstance(self.target, str) else self.target

    def including(self, sources: Sources) -> "ModelSpec":
        new = {file: text for file, text in sources.items() if file not in self.sources}
        return replace(self, more_sources=new | self.more_sources)

    @property
    def full_revision(self) -> str:
        """Of all its code, and the same whichever way a file came to be known."""
        prefix = (SHORTCUTS if self.traits.shortcuts else "") + (MODULE if self.is_plain else "")
        if not self.more_sources:
            return prefix + self.revision
        stem = self.revision.removesuffix(sources_digest(*self.sources.values())).removesuffix("+")
        digest = sources_digest(*(self.sources | self.more_sources).values())
        return prefix + (f"{stem}+{digest}" if stem else digest)

    def check_unchanged(self) -> None:
        """A record must not carry the revision of code that was edited while the run waited."""
        # A script's own model travels by value, so editing the script is harmless.
        by_value = callable(self.target) and defining_module(self.target) == "__main__"
        for file in edited(({} if by_value else self.sources) | self.more_sources):
            raise BenchError(f"{file} was edited during the run. Run the command again.")

    def load_class(self, shortcuts: bool = False) -> "type[NodeClassifier]":
        target: Any = self.load_target()
        members: dict[str, Any] = {"Settings": self.settings}
        mixins = [ADDED_LOSSES[self.losses]] if self.losses else []
        if self.final_step:
            mixins.insert(0, (str(self.final_step.target), self.final_step.settings))
        if not is_classifier(target):
            added = {name for _, settings in mixins for name in settings.model_fields}
            members |= {
                "factory": staticmethod(target),
                "factory_settings": tuple(n for n in self.settings.model_fields if n not in added),
                "label": self.source,
                "traits": self.traits,
                "shortcuts": shortcuts,
            }
            target = import_module("bench.models.plain").ModuleClassifier
        elif not mixins:
            return target
        if self.losses:
            members["needs_hidden"] = True
        bases: Any = (*(load_callable(source) for source, _ in mixins), target)
        return type(target.__name__, bases, members)

    def _under(self, owner: "ModelSpec", added: type[Settings]) -> "ModelSpec":
        if clash := sorted(added.model_fields.keys() & self.settings.model_fields.keys()):
            raise BenchError(f"{self.name} already has the setting {clash[0]!r} of {owner.name}+.")
        bases = (added,) if self.settings is Settings else (added, self.settings)
        return replace(
            self,
            name=f"{owner.name}+{self.name}",
            settings=create_model("WrappedSettings", __base__=bases),
            revision=f"{owner.revision}+{self.revision}",
        )

    def with_losses(self, owner: "ModelSpec") -> "ModelSpec":
        """This model under the losses of `owner`, one of `ADDED_LOSSES`."""
        if step := self.final_step:
            raise BenchError(f"{step.name}+ goes first, as in {step.name}+{owner.name}+sage.")
        wrapped = self._under(owner, ADDED_LOSSES[owner.name][1])
        if not self.has_hidden:
            raise BenchError(f"{self.name} has no hidden vectors for {owner.name}+ to train.")
        return replace(wrapped, losses=owner.name)

    def followed_by(self, step: "ModelSpec") -> "ModelSpec":
        """This model with the `refined_logits` of another."""
        return replace(
            self._under(step, step.settings),
            final_step=step,
            needs_labels=lambda model: True,
            space=self.space | step.space,
            declines=lambda graph, data: self.declines(graph, data) or step.declines(graph, data),
        )


def is_classifier(target: Any) -> bool:
    base = import_module("bench.models.base").NodeClassifier
    return isinstance(target, type) and issubclass(target, base)
