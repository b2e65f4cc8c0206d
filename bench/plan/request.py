"""What `run`, `predict`, `tune` or `check` is asked for, and the jobs that follow from it."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from bench.datamodules.graph import Graph
from bench.errors import DataUnavailable
from bench.models.catalog import MAIN_MODELS, MODELS, resolve_model
from bench.models.spec import ModelSpec
from bench.plan.config import Config, Layer, load_config
from bench.plan.examination import Declined, examined
from bench.plan.experiments import Job, idle_settings, make_job
from bench.plan.overrides import Changes, listed, parse_overrides
from bench.plan.recipes import (
    COMMAND_LINE,
    Recipe,
    check_layers,
    departures,
    keys_meant_for,
    recipes_for,
)
from bench.plan.sources import Graphs, Source, choose_datasets
from bench.plugins.files import Sources, read_sources, sources_digest
from bench.store.folder import Contents, LateFiles
from bench.store.records import Omission, Search
from bench.watching import Inputs

log = logging.getLogger(__name__)
Overrides = Mapping[str, Any] | Iterable[str] | None


@dataclass
class Plan:
    jobs: list[Job] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)
    searches: list[Search] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    late_files: LateFiles = field(default_factory=dict)  # of the trials that are stored


def choose_models(models: Any, config: Config) -> list[ModelSpec]:
    specs: dict[tuple[str, str], ModelSpec] = {}
    for value in listed(models) or config.models or MAIN_MODELS:
        everything = isinstance(value, str) and value.lower() == "all"
        for spec in MODELS.values() if everything else [resolve_model(value)]:
            specs[spec.name, spec.revision] = spec
    return list(specs.values())


@dataclass(frozen=True)
class Request:
    """`changes` are those of `--set`, and `inputs` the files that have been read for it."""

    config: Config
    sources: Sequence[Source]
    specs: list[ModelSpec]
    changes: Changes = field(default_factory=dict)
    graphs: Graphs = field(default_factory=Graphs)
    inputs: Inputs = field(default_factory=Inputs)
    seeds: int | None = None  # those of `--seeds`

    @staticmethod
    def read(
        datasets: Any,
        models: Any,
        config: str | Path | Config = "default",
        overrides: Overrides = None,
        data_dir: str | Path | None = None,
    ) -> "Request":
        """From the arguments of `bench.run`. No graph is loaded yet."""
        inputs = Inputs()
        with inputs.reading():
            config = config if isinstance(config, Config) else load_config(config)
            sources, specs = choose_datasets(datasets, config), choose_models(models, config)
        graphs = Graphs(Path(data_dir) if data_dir else None)
        return Request(config, sources, specs, parse_overrides(overrides), graphs, inputs)

    @property
    def layers(self) -> tuple[Layer, ...]:
        return *self.config.layers, Layer(self.changes, COMMAND_LINE)

    def checked_specs(self) -> list[ModelSpec]:
        """The models, with the settings that are meant for them, once every name is valid."""
        layers = (*self.layers, *self.config.space)
        specs = [spec.accepting(keys_meant_for(spec, self.specs, layers)) for spec in self.specs]
        check_layers(layers, self.sources, specs, self.config.listed)
        return specs

    def plan(self, stored: Contents | None = None) -> Plan:
        """Validate every setting, then read the data. `stored` is what the results folder holds."""
        stored = stored or Contents()
        specs = self.checked_specs()
        for source in self.sources:  # before any download
            for spec in specs:
                self.recipes(source, spec)
        plan, keys, jobs = Plan(late_files=stored.late_files), stored.keys, dict[str, Job]()
        for source in self.sources:
            try:
                with self.inputs.reading():
                    read = source.having(self.graph(source, self.recipes(source, specs[0])[0]))
                    for job in (job for spec in specs for job in self.jobs(plan, read, spec)):
                        jobs[job.experiment.identity] = job.filed(keys)
            except DataUnavailable as error:
                if source.required:
                    raise
                log.warning("%s", error)
                plan.omissions.append(Omission(dataset=source.name, reason=str(error)))
        for warning in dict.fromkeys(plan.warnings):
            log.warning("%s.", warning)
        return replace(plan, jobs=list(jobs.values()))

    def recipes(self, source: Source, spec: ModelSpec) -> list[Recipe]:
        return recipes_for(self.layers, source, spec)

    def graph(self, source: Source, recipe: Recipe) -> Graph:
        return self.graphs.load(source, recipe.data, recipe.synthetic, recipe.split)

    def jobs(self, plan: Plan, source: Source, spec: ModelSpec) -> list[Job]:
        """Those of a model on a dataset. Where it declines, the plan gets the reason."""
        jobs = []
        for recipe in self.recipes(source, spec):
            try:
                jobs.append(self.job(plan, source, spec, recipe))
            except Declined as reason:
                log.warning("%s declines %s: %s", spec.name, source.name, reason)
                plan.omissions.append(
                    Omission(dataset=source.name, model=spec.name, reason=str(reason))
                )
        return jobs

    def job(self, plan: Plan, source: Source, spec: ModelSpec, recipe: Recipe) -> Job:
        graph = self.graph(source, recipe)
        if reason := spec.declines(graph, recipe.data):
            raise Declined(reason)
        job_of = partial(make_job, source, graph, recipe=recipe, data_dir=self.graphs.data_dir)
        job = job_of(examined(job_of(spec)))
        while changed := _changed_since(plan.late_files.get(job.experiment.identity, {}), job.spec):
            job = job_of(job.spec.including(changed))
        plan.warnings += idle_settings(job, recipe)
        return replace(job, departures=tuple(departures(self.config.layers, source, spec, recipe)))


def _changed_since(read: dict[str, str], spec: ModelSpec) -> Sources:
    """Of the files that stored trials read while they trained, those that are different now."""
    now = read_sources(map(Path, read))
    return {
        file: content
        for file, content in now.items()
        if sources_digest(content) != read.get(str(file)) and file not in spec.more_sources
    }
