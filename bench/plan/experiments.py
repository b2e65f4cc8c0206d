"""Experiments and jobs: a dataset, a model and the settings that take effect on the two."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bench.datamodules.catalog import SYNTHETIC, builtin_entry
from bench.datamodules.graph import Graph
from bench.datamodules.noise import shortfalls
from bench.datamodules.scaling import numeric_columns
from bench.datamodules.settings import NoiseSettings, SplitRule, steps_an_epoch
from bench.datamodules.splits import make_split
from bench.errors import BenchError
from bench.models.settings import DecisionSettings, NodeLossSettings, TrainSettings
from bench.models.spec import SHORTCUTS, ModelSpec, without_draws
from bench.plan.recipes import Recipe
from bench.plan.sources import Source
from bench.plugins import is_plugin, spec_digest, spec_sources
from bench.plugins.files import sources_digest
from bench.settings import Settings
from bench.store.records import Asked, Experiment

if TYPE_CHECKING:
    from bench.datamodules.datamodule import GraphDataModule

OPTIMIZER_SETTINGS = "optimizer", "lr", "weight_decay", "decay_on"


@dataclass(frozen=True)
class Job:
    """An experiment with what it takes to train it."""

    experiment: Experiment
    spec: ModelSpec
    graph: Graph
    data_dir: Path | None = None  # where a model may cache what it computes
    departures: tuple[str, ...] = ()
    candidate: int = 0  # its number in a search, from 1
    refusal: str = ""  # why that candidate cannot be trained

    def __str__(self) -> str:
        return f"{self.experiment.model} on {self.experiment.dataset}"

    @property
    def split_rule(self) -> SplitRule:
        return SplitRule(**self.experiment.settings["split"])

    @property
    def noise(self) -> NoiseSettings:
        return NoiseSettings(**self.experiment.settings["noise"])

    @property
    def recipe(self) -> TrainSettings:
        return TrainSettings(**self.experiment.settings["train"])

    @property
    def seeds_share_a_graph(self) -> bool:
        """As those of a pack must."""
        return not (self.split_rule.inductive or self.recipe.is_sampled or self.noise.on_edges)

    @property
    def takes_shortcuts(self) -> bool:
        return self.experiment.revision.startswith(SHORTCUTS)

    @property
    def own_loss(self) -> str | None:
        """Where `train.loss` is a user's, its source."""
        loss = self.experiment.settings["train"]["loss"]
        return loss if is_plugin(loss) else None

    @property
    def asked(self) -> Asked:
        spec, revision = self.spec, without_draws(self.spec.revision)
        code = {f"{self}: {file}": sources_digest(own) for file, own in spec.more_sources.items()}
        code[spec.name] = revision
        if spec.prefixes and not spec.is_built_in:  # it shares the code of the model that it wraps
            code[spec.name.split("+", len(spec.prefixes))[-1]] = revision.rpartition("+")[2]
        if loss := self.own_loss:
            code[Path(loss).name] = spec_digest(loss)
        return Asked(code=code, departures=list(self.departures), is_candidate=bool(self.candidate))

    def with_settings(self, section: str, **values: Any) -> Self:
        settings = self.experiment.settings
        changed = {"settings": settings | {section: settings[section] | values}}
        return replace(self, experiment=self.experiment.model_copy(update=changed))

    def filed(self, keys: Mapping[str, str]) -> Self:
        """Under the key that its identity has among `keys`, or else under that identity."""
        identity = self.experiment.identity
        filed = self.experiment.model_copy(update={"key": keys.get(identity, identity)})
        return replace(self, experiment=filed)


def make_job(
    source: Source, graph: Graph, spec: ModelSpec, recipe: Recipe, data_dir: Path | None = None
) -> Job:
    multilabel, rule = graph.task == "multilabel", graph.default_split.updated(recipe.split)
    entry = builtin_entry(source.text)
    metric = entry.metric if entry else None
    train = _effective(recipe, spec, graph)[0].with_objective(metric or "micro_f1")
    decision = recipe.decision if multilabel else DecisionSettings()
    if not recipe.validates:
        _refuse_what_needs_validation(f"{spec.name} on {graph.name}", train, decision)
    spec = with_own_loss(spec, train)
    model = recipe.model
    if isinstance(model, NodeLossSettings):
        model = model.with_negative_mode(labels_in_a_step(graph, rule, train))

    data = recipe.data.model_copy(update={"weighted": graph.weighted})
    # Where there is nothing to scale, both spellings are one experiment.
    if data.features == "scaled" and (
        source.text == SYNTHETIC or not len(numeric_columns(graph.features))
    ):
        data = data.model_copy(update={"features": "raw"})
    sections: dict[str, Settings] = {
        "data": data,
        "split": rule,
        "model": model,
        "train": train,
        "decision": decision,
    }
    if source.text == SYNTHETIC:
        sections["synthetic"] = recipe.synthetic
    sections["noise"] = recipe.noise
    settings = {name: values.model_dump(mode="json") for name, values in sections.items()}
    if not multilabel:
        settings["decision"] = {"rule": "argmax"}
    experiment = Experiment(
        key="",
        dataset=graph.name,
        model=spec.name,
        task=graph.task,
        dataset_source=source.text,
        model_source=spec.source,
        fingerprint=graph.fingerprint,
        revision=spec.full_revision,
        settings=settings,
        metric=metric,
    )
    return Job(experiment, spec, graph, data_dir).filed({})


def with_own_loss(spec: ModelSpec, train: TrainSettings) -> ModelSpec:
    return spec.including(spec_sources(train.loss)) if train.has_own_loss else spec


def labels_in_a_step(graph: Graph, rule: SplitRule, train: TrainSettings) -> np.ndarray:
    """How many labels each node of a typical training step has."""
    nodes = make_split(graph, rule, 0).train
    return np.diff(graph.labels.indptr)[nodes[:: steps_an_epoch(len(nodes), train.batch_size)]]


def _effective(recipe: Recipe, spec: ModelSpec, graph: Graph) -> tuple[TrainSettings, list[str]]:
    """`train` less the settings that would change nothing here, and a warning for each of those."""
    causes = {}
    if not spec.has_loss:
        causes["label_masking"] = causes["loss"] = f"{spec.name} is fitted without a loss"
    if not spec.is_plain:
        causes["shortcuts"] = f"{spec.name} is no plain module"
    if spec.on_host:
        causes["batch_size"] = causes["fanout"] = f"{spec.name} works on the whole graph at once"
    elif not spec.uses_edges:
        causes["fanout"] = f"{spec.name} reads no edges"
    if not recipe.validates:
        causes["validate_every"] = "split.val=0 leaves nothing to validate"
    idle = [name for name in causes if name in recipe.train.changed()]
    warnings = [f"{causes[name]}, so train.{name} does nothing" for name in idle]
    try:
        train = recipe.train.without(*idle)
        train, warning = train.for_task(graph.task == "multilabel", graph.num_labels)
    except BenchError as error:
        raise type(error)(f"{spec.name} on {graph.name}: {error}") from None
    if spec.traits.optimizer:
        train = train.without(*OPTIMIZER_SETTINGS).model_copy(update={"optimizer": "own"})
    train = train.with_masking(spec.traits.reads_labels)
    return train, warnings + ([f"{graph.name}: {warning}"] if warning else [])


def idle_settings(job: Job, recipe: Recipe) -> list[str]:
    """A warning for each. Idle noise stays in the experiment: it is part of the shared task."""
    warnings = _effective(recipe, job.spec, job.graph)[1]
    if job.noise.changed():
        nodes = make_split(job.graph, job.split_rule, 0).train
        warnings += shortfalls(job.graph, nodes, recipe.data.direction, job.noise)
    if job.graph.weighted and job.spec.uses_edges and not job.spec.traits.reads_weights:
        remedy = " Give its forward an argument edge_weight" if job.spec.is_plain else ""
        warnings.append(f"{job} ignores the weights of the edges.{remedy}".removesuffix("."))
    if job.noise.on_edges and not job.spec.uses_edges:
        warnings.append(f"{job.spec.name} reads no edges, so noise on them leaves it as it is")
    return warnings


def _refuse_what_needs_validation(
    subject: str, train: TrainSettings, decision: DecisionSettings
) -> None:
    """All faults at once, since a config's defaults usually bring several."""
    needs, remedies = [], []
    if train.select != "last":
        needs.append(f"train.select={train.select}")
        remedies.append("train.select=last")
    if train.patience:
        needs.append(f"train.patience={train.patience}")
        remedies.append("train.patience=none")
    if decision.rule == "tuned":
        needs.append("decision.rule=tuned")
        remedies.append("decision.rule=0.5")
    if needs:
        raise BenchError(
            f"{subject}: split.val=0 leaves no validation nodes for {' and '.join(needs)}. "
            f"Add --set {' '.join(remedies)}, or raise split.val."
        )


def model_arguments(experiment: Experiment) -> dict[str, Any]:
    """An experiment's settings as `NodeClassifier` takes them."""
    settings = experiment.settings
    decision = settings["decision"] if experiment.task == "multilabel" else {}
    return {**settings["model"], "train": settings["train"], "decision": decision}


def data_module(job: Job, seeds: list[int]) -> "GraphDataModule":
    from bench.datamodules.datamodule import GraphDataModule  # it needs torch

    settings, recipe = job.experiment.settings, job.recipe
    return GraphDataModule(
        job.graph,
        seeds,
        job.split_rule,
        settings["data"],
        data_dir=job.data_dir,
        steps_per_epoch=recipe.epochs,
        batch_size=recipe.batch_size,
        fanout=recipe.fanout,
        noise=job.noise,
    )
