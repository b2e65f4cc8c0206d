"""What planning knows of a model. Imports no torch, unless the model is a user's."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pydantic import create_model

from bench.errors import BenchError
from bench.models import costs, factories
from bench.models.settings import LabelLossSettings, NodeLossSettings
from bench.plugins import load_callable, spec_sources
from bench.plugins.digest import (
    Sources,
    code_files,
    defining_module,
    object_digest,
    read_sources,
    sources_digest,
)
from bench.settings import Settings

if TYPE_CHECKING:
    from bench.datamodules.graph import Graph
    from bench.models.base import NodeClassifier

SHORTCUTS = "shortcuts1+"  # the number is raised when a change to them moves a score
NO_FEATURES = "without features it learns a vector for each node, and an unseen node has none"
ADDED_LOSSES: dict[str, tuple[str, type[Settings]]] = {
    "partly-ml-gcn": ("bench.models.ml_gcn:NodeLoss", NodeLossSettings),
    "ml-gcn": ("bench.models.ml_gcn:LabelLoss", LabelLossSettings),
}


@dataclass(frozen=True)
class ModelSpec:
    """What planning needs to know of a model.

    Attributes:
        title: its name in tables.
        target: `module:name` of a `NodeClassifier` subclass or of a factory, or the object itself.
        revision: raised whenever a change to the model's code changes its scores.
        packs: whether several seeds can train in one module.
        has_hidden: whether it returns hidden vectors, as ML-GCN's losses need.
        has_loss: whether it is trained on a loss, rather than worked out in one step.
        on_host: whether NumPy does most of its work, which a GPU would only wait for.
        cost: estimates its memory and time. None for a plain module, which is measured.
        space: what `tune` searches by default, by `model` setting, as a space file gives it.
        declines: gives the reason why the model cannot apply to a graph, if there is one.
        transductive: gives the reason why, with these `model` settings, it cannot score unseen
            nodes, if there is one.
        uses_edges: whether its layers hear from neighbours, which `train.fanout` would sample.
        needs_features: whether it takes a vector for each node where a graph has no features.
        losses: the name in `ADDED_LOSSES` of the losses wrapped around the target.
        final_step: the entry of a step that follows the training of all that.
        parent: the built-in model that a user's class extends, and whose recipes it takes.
        open_settings: whether a user's factory takes `**kwargs`.
        sources: the user's files that `revision` covers, as they were then.
        shortcuts: those that a plain module takes. They move its bits, and so its revision.
        why_plain: the reason why it takes none.
        more_sources: further ones that it runs: a loss, or what it loads when it is built.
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
    cost: costs.Cost | None = costs.network
    space: dict[str, Any] = field(default_factory=dict)
    declines: Callable[["Graph", Any], str | None] = lambda graph, data_settings: None
    transductive: Callable[[dict[str, Any]], str | None] = lambda model: None
    uses_edges: bool = True
    needs_features: bool = True
    losses: str | None = None
    final_step: "ModelSpec | None" = None
    parent: str | None = None
    open_settings: bool = False
    shortcuts: tuple[str, ...] = ()
    why_plain: str = ""
    sources: Sources = field(default_factory=dict, repr=False)
    more_sources: Sources = field(default_factory=dict, repr=False)

    def accepting(self, names: Iterable[str]) -> "ModelSpec":
        """This model with these settings too, if it takes any."""
        if not self.open_settings:
            return self
        return replace(self, settings=factories.with_more(self.settings, names))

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
        path = SHORTCUTS if self.shortcuts else ""
        if not self.more_sources:
            return path + self.revision
        stem = self.revision.removesuffix(sources_digest(self.sources)).removesuffix("+")
        return path + "+".join(
            filter(None, [stem, sources_digest(self.sources | self.more_sources)])
        )

    def check_unchanged(self) -> None:
        """A record must not carry the revision of code that was edited while the run waited."""
        # A script's own model travels by value, so editing the script is harmless.
        by_value = callable(self.target) and defining_module(self.target) == "__main__"
        for file, text in (({} if by_value else self.sources) | self.more_sources).items():
            if not file.is_file() or read_sources([file])[file] != text:
                raise BenchError(f"{file} was edited during the run. Run the command again.")

    def load_class(self) -> "type[NodeClassifier]":
        target: Any = self.load_target()
        members: dict[str, Any] = {"Settings": self.settings}
        mixins = [ADDED_LOSSES[self.losses]] if self.losses else []
        if self.final_step:
            mixins.insert(0, (str(self.final_step.target), self.final_step.settings))
        if not _is_classifier(target):
            added = {name for _, settings in mixins for name in settings.model_fields}
            members |= {
                "factory": staticmethod(target),
                "factory_settings": tuple(n for n in self.settings.model_fields if n not in added),
                "label": self.source,
            }
            target = import_module("bench.models.wrapper").ModuleClassifier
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
            cost=self.cost and partial(costs.of_every_node, self.cost),
            declines=lambda graph, data: self.declines(graph, data) or step.declines(graph, data),
        )


def _is_classifier(target: Any) -> bool:
    base = import_module("bench.models.base").NodeClassifier
    return isinstance(target, type) and issubclass(target, base)


def users_model(
    name: str, target: str | Callable[..., Any], built_in: Iterable[ModelSpec]
) -> ModelSpec:
    """A subclass takes its recipes and its cost from the built-in model that it extends."""
    loaded: Any = load_callable(target) if isinstance(target, str) else target
    if isinstance(target, str):
        revision = sources_digest(sources := spec_sources(target))
    else:
        revision, sources = object_digest(target), read_sources(code_files(defining_module(target)))
    spec = ModelSpec(name, name, "your model", target, revision=revision, sources=sources)
    if not _is_classifier(loaded):
        settings, is_open = factories.settings_of(name, loaded), factories.takes_any_setting(loaded)
        return replace(spec, settings=settings, open_settings=is_open, cost=None)
    by_target = {model.target: model for model in built_in}
    ancestors = (by_target.get(f"{c.__module__}:{c.__name__}") for c in loaded.__mro__)
    spec = replace(spec, settings=loaded.Settings, packs=loaded.packs is True)
    if parent := next(filter(None, ancestors), None):
        inherits = issubclass(loaded.Settings, parent.settings)
        cost = parent.cost if inherits else spec.cost
        taken = {name: getattr(parent, name) for name in ("on_host", "transductive")}
        return replace(spec, parent=parent.name, cost=cost, **taken)
    return spec
