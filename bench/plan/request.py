"""What `run`, `predict`, `tune` or `check` is asked for, and the jobs that follow from it."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from bench.store.inputs import Inputs
from bench.store.records import Omission

log = logging.getLogger(__name__)
Overrides = Mapping[str, Any] | Iterable[str] | None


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


@dataclass(frozen=True)
class Request:
    """`changes` are those of `--set`, and `inputs` the files that have been read for it."""

    config: Config
    sources: Sequence[Source]
    specs: list[ModelSpec]
    changes: Changes = field(default_factory=dict)
    graphs: Graphs = field(default_factory=Graphs)
    inputs: Inputs = field(default_factory=Inputs)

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

    def checked_specs(self, more_layers: Sequence[Layer] = ()) -> list[ModelSpec]:
        """The models, with the settings that are meant for them, once every name is valid."""
        layers = (*self.layers, *more_layers)
        specs = [spec.accepting(keys_meant_for(spec, self.specs, layers)) for spec in self.specs]
        check_layers(layers, self.sources, specs, self.config.listed)
        return specs

    def plan(self, stored: Contents | None = None) -> Plan:
        """Validate every setting, then read the data. `stored` is what the results folder holds."""
        stored = stored or Contents()
        specs = self.checked_specs()
        for source in self.sources:  # before any download
            for spec in specs:
                recipes_for(self.layers, source, spec)
        plan, warnings, late, keys = Plan(), [], stored.late_files, stored.keys
        for source in self.sources:
            try:
                with self.inputs.reading():
                    for spec, recipe, graph in self._experiments(source, specs):
                        warnings += self._add(plan, source, spec, recipe, graph, late)
            except DataUnavailable as error:
                if source.required:
                    raise
                log.warning("%s", error)
                plan.omissions.append(Omission(dataset=source.name, reason=str(error)))
        for warning in dict.fromkeys(warnings):
            log.warning("%s.", warning)
        distinct = {job.experiment.identity: job.filed(keys) for job in plan.jobs}
        return Plan(list(distinct.values()), plan.omissions)

    def _experiments(
        self, source: Source, specs: list[ModelSpec]
    ) -> Iterator[tuple[ModelSpec, Recipe, Graph]]:
        def graph(recipe: Recipe) -> Graph:
            return self.graphs.load(source, recipe.data, recipe.synthetic, recipe.split)

        read = source.having(graph(recipes_for(self.layers, source, specs[0])[0]))
        for spec in specs:
            for recipe in recipes_for(self.layers, read, spec):
                yield spec, recipe, graph(recipe)

    def _add(
        self,
        plan: Plan,
        source: Source,
        spec: ModelSpec,
        recipe: Recipe,
        graph: Graph,
        late: LateFiles,
    ) -> list[str]:
        """Add a job and give its warnings, or add the reason why its model declines."""
        job_of = partial(make_job, source, graph, recipe=recipe, data_dir=self.graphs.data_dir)
        try:
            if reason := spec.declines(graph, recipe.data):
                raise Declined(reason)
            job = job_of(examined(job_of(spec)))
        except Declined as reason:
            log.warning("%s declines %s: %s", spec.name, graph.name, reason)
            plan.omissions.append(Omission(dataset=graph.name, model=spec.name, reason=str(reason)))
            return []
        while changed := _changed_since(late.get(job.experiment.identity, {}), job.spec):
            job = job_of(job.spec.including(changed))
        moved = departures(self.config.layers, source, spec, recipe)
        plan.jobs.append(replace(job, departures=tuple(moved)))
        return idle_settings(job, recipe)


def _changed_since(read: dict[str, str], spec: ModelSpec) -> Sources:
    """Of the files that stored trials read while they trained, those that are different now."""
    now = read_sources(map(Path, read))
    return {
        file: content
        for file, content in now.items()
        if sources_digest(content) != read.get(str(file)) and file not in spec.more_sources
    }
