"""Planning a config that has a `search`: every candidate becomes an ordinary job."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pydantic import Field

from bench.errors import BenchError
from bench.models.metrics import METRICS, OBJECTIVES
from bench.models.spec import ModelSpec
from bench.plan.config import DEFAULT_SPACE, MOST_SEEDS, Layer
from bench.plan.experiments import OPTIMIZER_SETTINGS, Job, make_job
from bench.plan.overrides import parse_overrides
from bench.plan.recipes import COMMAND_LINE, Recipe, applies, recipes_for
from bench.plan.request import Plan, Request
from bench.plan.sources import Source
from bench.report.view import choose
from bench.settings import Settings
from bench.store.records import Search
from bench.tuning.space import KEEP, draws, usual_space, value_at

log = logging.getLogger(__name__)
Space = dict[str, Any]  # a range or a list for each dotted key


class Budget(Settings):
    """What every model gets on one dataset."""

    trials: int = Field(16, ge=1, le=10_000)
    seeds: int | None = Field(None, ge=1, le=MOST_SEEDS)
    objective: str | None = None
    prune: bool = False


@dataclass(frozen=True)
class SearchRequest(Request):
    """The first candidate has the config's own settings."""

    @cached_property
    def _said(self) -> set[str]:
        return set()

    def _say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            log.info("%s", message)

    def _budget(self, source: Source) -> Budget:
        given = {
            key: value
            for layer in filter(source.takes, self.config.space)
            for key, value in layer.budget.items()
        }
        if given.get("objective"):
            given["objective"] = choose("objective", str(given["objective"]), OBJECTIVES)
        return Budget.parse(given, "search")

    def _space(self, source: Source, spec: ModelSpec) -> Space:
        layers = [layer for layer in self.config.space if applies(layer, source, spec)]
        fields, space = spec.settings.model_fields, Space()
        if layers[0].origin == str(DEFAULT_SPACE):
            layers.insert(1, self._own_layer(spec, layers))
        for layer in (*layers, Layer(self.changes, COMMAND_LINE)):
            for key, values in layer.flat.items():
                if values == KEEP or layer.origin == COMMAND_LINE:
                    if space.pop(key, None) and not layer.is_shipped:
                        self._say(f"{key} keeps the value that it is given, and is not searched.")
                elif not key.startswith("model.") or key.removeprefix("model.") in fields:
                    space[key] = _checked(key, values, layer.origin)
        return space

    def _own_layer(self, spec: ModelSpec, layers: list[Layer]) -> Layer:
        own, fields = spec.space, spec.settings.model_fields
        given = (layer.changes.get("model", {}) for layer in layers if not layer.is_shipped)
        if not (own or any(n in fields and v != KEEP for of in given for n, v in of.items())):
            defaults = {n: None if f.is_required() else f.default for n, f in fields.items()}
            own = usual_space(
                {n: v for n, v in defaults.items() if v is not None or fields[n].is_required()}
            )
            if not spec.is_built_in:
                found = (
                    f"; by their names, {', '.join(own)} are searched"
                    if own
                    else ", so none of its arguments is searched"
                )
                self._say(f"{spec.name} has no search_space{found}.")
        dotted = {name if "." in name else f"model.{name}": v for name, v in own.items()}
        return Layer(parse_overrides(dotted), f"the search_space of {spec.name}")

    def _recipe(self, source: Source, spec: ModelSpec, space: Space, values: Space) -> Recipe:
        fields, budget = spec.settings.model_fields, self._budget(source)
        required = {f"model.{name}" for name, field in fields.items() if field.is_required()}
        first = {k: value_at(v, 0.5 if isinstance(v, dict) else 0) for k, v in space.items()}
        fixed = {key: first[key] for key, own in space.items() if len(own) == 1}
        layers = _layer({k: first[k] for k in required & {*space}}), *self.layers
        recipe, *others = recipes_for([*layers, _layer(fixed | values)], source, spec)
        if others:
            raise BenchError(
                f"{spec.name} on {source.name}: the config or --set lists several values of a "
                "setting. A search starts from one of each; put the lists into its space."
            )
        if not recipe.validates:
            raise BenchError("A search chooses on validation nodes. Set split.val above 0.")
        train = recipe.train.stopping_early() if budget.prune and spec.has_loss else recipe.train
        return replace(
            recipe, train=train.with_objective(budget.objective) if budget.objective else train
        )

    def _candidates(self, source: Source, spec: ModelSpec, space: Space) -> list[Recipe]:
        count = self._budget(source).trials - 1
        columns = {key: draws(key, values, count) for key, values in space.items()}
        points = [{}, *({key: own[i] for key, own in columns.items()} for i in range(count))]
        return [self._recipe(source, spec, space, point) for point in points]

    def recipes(self, source: Source, spec: ModelSpec) -> list[Recipe]:
        """Only the first, since the graph and the model may yet take settings out of the search."""
        return self._candidates(source, spec, self._space(source, spec))[:1]

    def jobs(self, plan: Plan, source: Source, spec: ModelSpec) -> list[Job]:
        if not (jobs := super().jobs(plan, source, spec)):
            return []
        first, budget = jobs[0], self._budget(source)
        experiment, idle = first.experiment, _idle(first)
        objective = budget.objective or experiment.metric or "micro_f1"
        multilabel, labels = experiment.task == "multilabel", first.graph.num_labels
        if reason := METRICS[objective].why_undefined(multilabel, labels):
            raise BenchError(
                f"{source.name} {reason}, so it has no {objective}. Choose another --objective."
            )
        space = {k: v for k, v in self._space(source, spec).items() if len(v) == 1 or k not in idle}
        for recipe in self._candidates(source, spec, space)[1:]:
            try:
                jobs.append(self.job(plan, source, spec, recipe))
            except BenchError as error:  # a candidate may fail, and the search goes on
                job = make_job(source, first.graph, first.spec, recipe, first.data_dir)
                jobs.append(replace(job, refusal=str(error)))
        identities = [job.experiment.identity for job in jobs]
        searched = {key: values for key, values in space.items() if len(values) > 1}
        seeds = self.seeds or budget.seeds or self.config.seeds
        plan.searches.append(
            Search(candidates=identities, space=searched, objective=objective, seeds=seeds)
        )
        return [
            replace(job, candidate=1 + identities.index(own))
            for job, own in zip(jobs, identities, strict=True)
        ]


def searching(request: Request) -> Request:
    """The same request, for a search if its config describes one."""
    return SearchRequest(**vars(request)) if request.config.space else request


def _layer(values: Space) -> Layer:
    """A list is wrapped, or it would be taken for a grid."""
    wrapped = {key: [value] if isinstance(value, list) else value for key, value in values.items()}
    return Layer(parse_overrides(wrapped), "the space")


def _checked(key: str, values: Any, origin: str) -> Any:
    if not key.startswith(("model.", "train.", "data.features")):
        raise BenchError(
            f"{origin}: {key} would change the task, so it cannot be searched. Search model.*, "
            "train.* and data.features, and give the rest with --set."
        )
    values = values if isinstance(values, list | dict) else [values]
    try:
        if not values or (isinstance(values, dict) and not {"low", "high"} <= {*values}):
            raise BenchError("give a value, a list of them, or a range with `low` and `high`.")
        value_at(values, 0)
    except BenchError as error:
        raise BenchError(f"{origin}, {key}: {error}") from None
    return values


def _idle(job: Job) -> list[str]:
    """The settings that change nothing for this model on this graph."""
    spec, is_multilabel = job.spec, job.experiment.task == "multilabel"
    idle = ["train.class_weight"] if is_multilabel else ["train.pos_weight", "model.lambda_label"]
    if spec.traits.optimizer or not spec.has_loss:
        idle += [f"train.{name}" for name in OPTIMIZER_SETTINGS]
    if not spec.has_loss:
        idle += ["train.loss", "train.label_masking", "data.features"]
    if job.graph.features is None or job.experiment.settings["data"]["features"] == "none":
        idle.append("data.features")
    return idle
