"""Experiments: a dataset, a model and a recipe, named by a hash of what decides their scores."""

import hashlib
import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.datamodules.catalog import SYNTHETIC, builtin_entry, load_graph
from bench.datamodules.graph import Graph
from bench.datamodules.inputs import GraphInputs
from bench.datamodules.noise import noisy_training, shortfalls
from bench.datamodules.settings import DataSettings, NoiseSettings, SplitRule, SyntheticSettings
from bench.datamodules.splits import make_split
from bench.errors import BenchError, DataUnavailable
from bench.models.catalog import MAIN_MODELS, MODELS, resolve_model
from bench.models.settings import DecisionSettings, TrainSettings, settings_in_key
from bench.models.spec import NO_FEATURES, SHORTCUTS, ModelSpec
from bench.plan import validation
from bench.plan.config import Config, Layer
from bench.plan.overrides import Changes, listed
from bench.plan.recipes import COMMAND_LINE, Recipe, check_layers, keys_meant_for, recipes_for
from bench.plan.sources import Source
from bench.plan.sources import choose_datasets as choose_datasets
from bench.plugins import describe_error, is_plugin, spec_digest, spec_sources
from bench.plugins.digest import read_sources
from bench.plugins.loading import running_users_code, with_loaded
from bench.settings import Settings
from bench.store.records import Experiment, Omission

if TYPE_CHECKING:
    from bench.datamodules.datamodule import GraphDataModule

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """An experiment with what it takes to train it."""

    experiment: Experiment
    spec: ModelSpec
    graph: Graph
    data_dir: Path | None = None  # where a model may cache what it computes

    @property
    def split_rule(self) -> SplitRule:
        return SplitRule(**self.experiment.settings["split"])

    @property
    def noise(self) -> NoiseSettings:
        return NoiseSettings(**self.experiment.settings.get("noise", {}))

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
        loss = self.experiment.settings["train"].get("loss", "")
        return loss if is_plugin(loss) else None


@dataclass
class Plan:
    jobs: list[Job] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)


def choose_models(models: Any, config: Config) -> list[ModelSpec]:
    specs: dict[tuple[str, str], ModelSpec] = {}
    for value in listed(models) or config.models or MAIN_MODELS:
        everything = isinstance(value, str) and value.lower() == "all"
        for spec in MODELS.values() if everything else [resolve_model(value)]:
            specs[spec.name, spec.revision] = spec
    return list(specs.values())


class Graphs:
    """Reads each graph once."""

    def __init__(self, data_dir: Path | None = None) -> None:
        self.data_dir = data_dir and data_dir.expanduser().absolute()
        self._loaded: dict[Any, Graph] = {}

    def load(
        self,
        source: Source,
        data: DataSettings,
        synthetic: SyntheticSettings,
        split: dict[str, Any],
    ) -> Graph:
        identity = source.value if isinstance(source.value, str) else id(source.value)
        reading = data.model_copy(update={"features": "raw"})  # all scalings share one graph
        key = identity, source.name, reading, synthetic
        if key not in self._loaded:
            graph = load_graph(source.value, reading, synthetic, self.data_dir)
            self._loaded[key] = replace(graph, name=source.name)
        graph = self._loaded[key]
        if graph.fetch_splits and graph.default_split.updated(split).kind == "published":
            if (key, "published") not in self._loaded:  # fetched here, never by a worker
                whole = replace(graph, published_splits=graph.fetch_splits(), fetch_splits=None)
                self._loaded[key, "published"] = whole
            return self._loaded[key, "published"]
        return graph


def _effective(recipe: Recipe, spec: ModelSpec, graph: Graph) -> tuple[TrainSettings, list[str]]:
    """`train` less the settings that would change nothing here, and a warning for each of those."""
    train = recipe.train
    idle = [] if spec.has_loss else sorted({"loss", "label_masking"} & train.changed().keys())
    warnings = [f"{spec.name} is fitted without a loss, so train.{n} does nothing" for n in idle]
    if spec.cost and not train.shortcuts:
        idle.append("shortcuts")
        warnings.append(f"{spec.name} is no plain module, so train.shortcuts does nothing")
    for name in ("batch_size", "fanout") if spec.on_host else ("fanout",) * (not spec.uses_edges):
        if getattr(train, name):
            idle.append(name)
            reason = "works on the whole graph at once" if spec.on_host else "reads no edges"
            warnings.append(f"{spec.name} {reason}, so train.{name} does nothing")
    if train.validate_every and not recipe.validates:
        idle.append("validate_every")
        warnings.append(
            "split.val=0 leaves nothing to validate, so train.validate_every does nothing"
        )
    try:
        train, warning = train.without(*idle).for_task(graph.task == "multilabel", graph.num_labels)
    except BenchError as error:
        raise type(error)(f"{spec.name} on {graph.name}: {error}") from None
    return train, warnings + ([f"{graph.name}: {warning}"] if warning else [])


def _with_loss(spec: ModelSpec, train: TrainSettings) -> ModelSpec:
    return spec.including(spec_sources(train.loss)) if train.has_own_loss else spec


def make_job(source: Source, graph: Graph, spec: ModelSpec, recipe: Recipe) -> Job:
    multilabel = graph.task == "multilabel"
    train, _ = _effective(recipe, spec, graph)
    decision = recipe.decision if multilabel else DecisionSettings()
    if not recipe.validates:
        validation.check_settings(f"{spec.name} on {graph.name}", train, decision)
    spec = _with_loss(spec, train)
    if not train.shortcuts:
        spec = replace(spec, shortcuts=(), why_plain="train.shortcuts is false")
    elif train.is_sampled and spec.cost is None:
        spec = replace(spec, why_plain="each mini-batch is another graph")
    revision = spec.full_revision
    sections: dict[str, Settings] = {
        "data": recipe.data,
        "split": graph.default_split.updated(recipe.split),
        "model": recipe.model,
        "train": train,
        "decision": decision,
    }
    if source.text == SYNTHETIC:
        sections["synthetic"] = recipe.synthetic
    if recipe.noise.changed():
        sections["noise"] = recipe.noise

    # Defaults are left out, so that an option added later changes no key.
    deciding = {name: settings.changed() for name, settings in sections.items()}
    deciding["data"].pop("task", None)  # the fingerprint holds the task
    if not spec.is_built_in:  # a user's defaults can change
        deciding["model"] = settings_in_key(recipe.model)
    deciding["train"].pop("shortcuts", None)  # the revision says whether any are taken
    if train.select == "last":
        deciding["train"].pop("validate_every", None)
    if train.has_own_loss:  # by its source, wherever the file lies
        deciding["train"]["loss"] = [train.loss.rpartition(":")[2], spec_digest(train.loss)]
    identity = [graph.name, graph.fingerprint, spec.name, revision]
    content = json.dumps([identity, {k: v for k, v in deciding.items() if v}], sort_keys=True)

    settings = {name: values.model_dump(mode="json") for name, values in sections.items()}
    if not multilabel:
        settings["decision"] = {"rule": "argmax"}
    entry = builtin_entry(source.text)
    experiment = Experiment(
        key=hashlib.sha256(content.encode()).hexdigest()[:16],
        dataset=graph.name,
        model=spec.name,
        task=graph.task,
        dataset_source=source.text,
        model_source=spec.source,
        fingerprint=graph.fingerprint,
        revision=revision,
        settings=settings,
        metric=entry.metric if entry else None,
    )
    return Job(experiment, spec, graph)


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


@contextmanager
def built_for_planning(job: Job) -> Iterator[tuple[Any, "GraphDataModule", set[Path]]]:
    """A job's model in this process, its data module, and the user's files that it loads."""
    import torch  # a user's code has loaded it already

    data = data_module(job, [0])
    # The caller's random stream is theirs.
    with torch.random.fork_rng(devices=[]), running_users_code() as loaded:
        try:
            model = job.spec.load_class().for_data(data, **model_arguments(job.experiment))
        except BenchError:
            raise
        except Exception as error:
            reason = describe_error(error)
            raise BenchError(f"{job.spec.name} could not be built: {reason}.") from None
        yield model, data, loaded


def why_transductive(job: Job) -> str | None:
    """The reason why a job's model cannot score nodes that it was not trained with, if any."""
    spec, settings = job.spec, job.experiment.settings
    if reason := spec.transductive(settings["model"]):
        return reason
    declared = None if spec.is_built_in else spec.load_class().inductive
    if declared is not None:
        return None if declared else "its class sets inductive = False"
    is_featureless = job.graph.features is None or settings["data"]["features"] == "none"
    if spec.needs_features and is_featureless:
        return NO_FEATURES
    if spec.is_built_in:
        return None
    from bench.models.unseen import why_tied_to_its_nodes  # it needs torch

    with built_for_planning(job) as (model, data, _):
        return why_tied_to_its_nodes(model, data)


def _with_shortcuts(spec: ModelSpec, model: Any, inputs: GraphInputs) -> ModelSpec:
    from bench.models.rehearsal import NoShortcut, Rehearsal  # they need torch

    try:
        return replace(spec, shortcuts=Rehearsal(model, inputs).shortcuts())
    except NoShortcut as reason:
        return replace(spec, why_plain=str(reason))


def _examined(job: Job) -> ModelSpec:
    """The job's model, once it is known to build: what would fail in every worker fails here."""
    spec = job.spec
    noisy_training(job.graph, make_split(job.graph, job.split_rule, 0).train, job.noise, 0)
    if spec.is_built_in and not job.own_loss:
        return spec
    with built_for_planning(job) as (model, data, loaded):
        if job.split_rule.val == 0:
            validation.check_hooks(spec.name, model)
        reads_labels = spec.cost is None and model.reads_labels
        may_skip = job.experiment.settings["train"].get("shortcuts") and not job.recipe.is_sampled
        if spec.cost is None and may_skip:
            spec = _with_shortcuts(spec, model, data.inputs)
    spec = spec.including(read_sources(with_loaded(loaded)))
    # The same source once ran without its labels and losses, and records of that must stay apart.
    return replace(spec, revision=f"labels+{spec.revision}") if reads_labels else spec


def _noise_warnings(job: Job) -> list[str]:
    """Idle noise stays in the experiment, since it is part of the task that models share."""
    if not job.noise.changed():
        return []
    nodes = make_split(job.graph, job.split_rule, 0).train
    warnings = shortfalls(job.graph, nodes, job.experiment.settings["data"]["direction"], job.noise)
    if job.noise.on_edges and not job.spec.uses_edges:
        warnings.append(f"{job.spec.name} reads no edges, so noise on them leaves it as it is")
    return warnings


def _why_unfit(job: Job) -> str | None:
    """The reason why a job's model cannot take its split or its mini-batches, if any."""
    if job.split_rule.inductive and (reason := why_transductive(job)):
        return f"the split is inductive, but {reason}"
    if job.spec.cost is None and job.recipe.is_sampled:
        from bench.models.hops import NotLocal  # it needs torch

        with built_for_planning(job) as (model, data, _):
            try:
                model.hops(data.inputs)
            except NotLocal as reason:
                return f"it cannot train in mini-batches, since {reason}"
    return None


def make_plan(
    config: Config,
    sources: Sequence[Source],
    specs: list[ModelSpec],
    overrides: Changes,
    graphs: Graphs,
) -> Plan:
    """Validate every setting, then read the data."""
    layers = (*config.layers, Layer(overrides, COMMAND_LINE))
    specs = [spec.accepting(keys_meant_for(spec, specs, layers)) for spec in specs]
    check_layers(layers, sources, specs, config.listed)

    def recipes(source: Source) -> list[tuple[ModelSpec, Recipe]]:
        return [(spec, recipe) for spec in specs for recipe in recipes_for(layers, source, spec)]

    checked = [recipes(source) for source in sources]  # before any download
    plan, jobs = Plan(), {}
    warnings: dict[str, None] = {}
    for source, pairs in zip(sources, checked, strict=True):
        try:
            _, first = pairs[0]
            read = source.having(graphs.load(source, first.data, first.synthetic, first.split))
            for spec, recipe in pairs if read.featureless == source.featureless else recipes(read):
                graph = graphs.load(source, recipe.data, recipe.synthetic, recipe.split)
                if not (reason := spec.declines(graph, recipe.data)):
                    job = make_job(source, graph, spec, recipe)
                    reason = _why_unfit(job)
                if reason:
                    log.warning("%s declines %s: %s", spec.name, graph.name, reason)
                    omission = Omission(dataset=graph.name, model=spec.name, reason=reason)
                    plan.omissions.append(omission)
                    continue
                job = make_job(source, graph, _examined(job), recipe)
                warnings |= dict.fromkeys(_effective(recipe, spec, graph)[1] + _noise_warnings(job))
                jobs[job.experiment.key] = replace(job, data_dir=graphs.data_dir)
        except DataUnavailable as error:
            if source.required:
                raise
            log.warning("%s", error)
            plan.omissions.append(Omission(dataset=source.name, reason=str(error)))
    for warning in warnings:
        log.warning("%s.", warning)
    plan.jobs = list(jobs.values())
    return plan


def stored_graph(experiment: Experiment, graphs: Graphs) -> Graph:
    """The graph of a stored experiment, if its data is still the same."""
    if not experiment.dataset_source:
        raise BenchError("its graph was passed from Python, so it cannot be read again")
    settings = experiment.settings
    graph = graphs.load(
        Source(experiment.dataset, experiment.dataset_source),
        DataSettings.parse(settings["data"], "data"),
        SyntheticSettings.parse(settings.get("synthetic", {}), "synthetic"),
        settings["split"],
    )
    if graph.fingerprint != experiment.fingerprint:
        raise BenchError(f"the data of {experiment.dataset_source} has changed since")
    return graph


def stored_job(experiment: Experiment, graphs: Graphs) -> Job:
    """The job that a stored experiment came from, if its data and model are still the same."""
    graph, settings = stored_graph(experiment, graphs), experiment.settings
    spec = resolve_model(experiment.model_source).accepting(settings["model"])
    spec = _with_loss(spec, TrainSettings.parse(settings["train"], "train"))
    job = Job(experiment, spec, graph, graphs.data_dir)
    with suppress(BenchError):  # code that no longer builds has changed, or fails when it is run
        job = replace(job, spec=_examined(job))
    if job.spec.full_revision.removeprefix(SHORTCUTS) != experiment.revision.removeprefix(
        SHORTCUTS
    ):
        code = " or ".join(filter(None, [experiment.model_source, job.own_loss]))
        raise BenchError(f"the code of {code} has changed since")
    return job
