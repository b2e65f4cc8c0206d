"""A study: the search for one model on one dataset."""

import hashlib
import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.datamodules.splits import make_split
from bench.errors import BenchError
from bench.models.metrics import METRICS
from bench.models.spec import ModelSpec
from bench.plan.config import Layer
from bench.plan.examination import examined
from bench.plan.experiments import OPTIMIZER_SETTINGS, Job, make_job
from bench.plan.overrides import parse_overrides
from bench.plan.recipes import Recipe, recipes_for
from bench.plan.request import Request
from bench.plan.sources import Source
from bench.plugins import is_plugin, spec_digest
from bench.report.names import counted
from bench.store.records import Experiment
from bench.tuning.dimensions import Dimension
from bench.tuning.pruner import CURVES, RULE
from bench.tuning.space import Budget, Space
from bench.tuning.storage import StudyFolder, StudyPlan, StudyTrial, stored_plans

log = logging.getLogger(__name__)
WITHOUT_EFFECT = {
    "multiclass": ("train.pos_weight", "model.lambda_label"),
    "multilabel": ("train.class_weight",),
}


@dataclass(frozen=True)
class StudySetup:
    """A model on a dataset, before the data is read.

    Attributes:
        fixed: the space's settings that have a single value. Every trial gets them.
        searched: the others.
    """

    source: Source
    spec: ModelSpec
    layers: tuple[Layer, ...]
    fixed: dict[str, Any]
    searched: dict[str, Dimension]

    def recipe(self, values: dict[str, Any]) -> Recipe:
        last = Layer(parse_overrides(self.fixed | values), "the space")
        first, *others = recipes_for([*self.layers, last], self.source, self.spec)
        if others:
            raise BenchError(
                f"{self.spec.name} on {self.source.name}: the config or --set lists several values "
                "of a setting. Give `tune` one of each, and put the lists in a --space file."
            )
        return first

    def check(self) -> None:
        """Refuse values that the model cannot take, before any download."""
        if not self.recipe({}).validates:
            raise BenchError(
                "tune compares candidates on validation nodes, and split.val=0 leaves none. "
                "Tune with split.val above 0, and then run the written config with split.val=0."
            )
        corner = {key: dimension.examples[0] for key, dimension in self.searched.items()}
        for key, dimension in self.searched.items():
            for value in dimension.examples:
                try:
                    self.recipe(corner | {key: value})
                except BenchError as error:
                    raise BenchError(f"The search space does not fit {error}") from None


@dataclass(eq=False)
class Study:
    """Trials are asked one after another. The first has the config's own settings."""

    setup: StudySetup
    base: Job
    searched: dict[str, Dimension]
    budget: Budget
    folder: StudyFolder
    trials: list[StudyTrial] = field(default_factory=list)
    refusal: str | None = None  # why its own settings do not fit in memory, so that it never began

    def __str__(self) -> str:
        return str(self.base)

    @property
    def length(self) -> int:
        return self.budget.trials if self.searched else 1

    @property
    def best(self) -> StudyTrial | None:
        """Of equals, the earliest."""
        scored = [trial for trial in self.trials if trial.score is not None]
        sign = METRICS[self.budget.objective].sign
        return max(scored, key=lambda trial: sign * (trial.score or 0.0), default=None)

    @property
    def merits(self) -> list[StudyTrial]:
        """The trials as the sampler and the pruner take them, with higher scores the better."""
        merit = METRICS[self.budget.objective].merit
        return [
            trial.model_copy(
                update={
                    "score": None if trial.score is None else merit(trial.score),
                    "checks": {check: merit(score) for check, score in trial.checks.items()},
                }
            )
            for trial in self.trials
        ]

    @property
    def failed(self) -> list[StudyTrial]:
        return [trial for trial in self.trials if trial.score is None and not trial.pruned]

    @property
    def prunes(self) -> bool:
        return self.folder.plan.pruning is not None

    @property
    def pruned(self) -> list[StudyTrial]:
        return [trial for trial in self.trials if trial.pruned]

    @property
    def sees_test_nodes(self) -> bool:
        """Whether a seed of the search validates on a node that the first seed of `run` tests."""
        split = partial(make_split, self.base.graph, self.base.split_rule)
        tested = split(0).test
        return any(np.isin(split(seed).val, tested).any() for seed in self.budget.seed_numbers)

    def job(self, values: dict[str, Any], to_train: bool = False) -> Job:
        setup, graph = self.setup, self.base.graph
        recipe = setup.recipe(values)
        if reason := setup.spec.declines(graph, recipe.data):
            raise BenchError(reason)
        job_of = partial(make_job, setup.source, graph, recipe=recipe, data_dir=self.base.data_dir)
        job = job_of(setup.spec)
        return job_of(examined(job)) if to_train and values else job

    def catch_up(self) -> None:
        """Take up the stored trials that come next."""
        while len(self.trials) < self.length and (trial := self.folder.read(len(self.trials))):
            self.trials.append(trial)

    def resume(self) -> None:
        """A study that only ever failed starts again, as its cause may have been put right."""
        self.folder.begin()
        self.catch_up()
        if self.best is None and len(self.trials) == self.length:
            while self.trials:
                self.folder.forget(self.trials.pop().number)


def make_setups(request: Request, space: Space) -> list[StudySetup]:
    """A setting given with `--set` is not searched."""
    datasets = [source.name.lower() for source in request.sources]
    for names in datasets, [spec.name.lower() for spec in request.specs]:
        if bad := [name for name in names if "," in name or names.count(name) > 1]:
            raise BenchError(
                f"A config cannot have a section for {bad[0]!r}, which holds a comma or is the "
                "name of two datasets or models. Rename it."
            )
    specs = request.checked_specs(space.layers)
    return [
        _setup(source, spec, request.layers, space) for source in request.sources for spec in specs
    ]


def _setup(source: Source, spec: ModelSpec, layers: tuple[Layer, ...], space: Space) -> StudySetup:
    given = {f"{section}.{name}" for section, own in layers[-1].changes.items() for name in own}
    free = {key: own for key, own in space.dimensions(source, spec).items() if key not in given}
    fixed = {key: own.examples[0] for key, own in free.items() if len(own.examples) == 1}
    searched = {key: own for key, own in free.items() if key not in fixed}
    setup = StudySetup(source, spec, layers, fixed, searched)
    setup.check()
    return setup


def make_studies(
    request: Request,
    space: Space,
    budget: dict[str, Any],
    results: Path,
    prune: bool = False,
) -> list[Study]:
    """A study for each model on each dataset that can be had and that it does not decline."""
    setups = make_setups(request, space)
    by_name = {(setup.source.name, setup.spec.name): setup for setup in setups}
    studies = []
    for job in request.plan().jobs:
        unread = by_name[job.experiment.dataset, job.experiment.model]
        setup = _setup(unread.source.having(job.graph), job.spec, unread.layers, space)
        own_budget = space.budget(setup.source, budget)
        base = make_job(setup.source, job.graph, setup.spec, setup.recipe({}), job.data_dir)
        study = _study(setup, base, own_budget, results, prune)
        if prune and own_budget.seeds == 1 and own_budget.objective not in CURVES:
            log.warning(
                "--prune can stop nothing of %s: %s is known only after training, and there is "
                "one seed. Give more --seeds, or an --objective among %s.",
                *(study, own_budget.objective, ", ".join(CURVES)),
            )
        studies.append(study)
    for warning in dict.fromkeys(_unequal_spaces(studies)):
        log.warning("%s", warning)
    return studies


def _unequal_spaces(studies: Sequence[Study]) -> Iterator[str]:
    """A model that is fitted in one step has few settings by nature, and is not compared."""
    for study in studies:
        rivals = (other for other in studies if other.setup.source.name == study.setup.source.name)
        widest, spec = max(rivals, key=lambda other: len(other.searched)), study.setup.spec
        few, many = len(study.searched), len(widest.searched)
        if spec.has_loss and many >= max(2 * few, few + 2):
            left = [n for n in spec.settings.model_fields if f"model.{n}" not in study.searched]
            remedy = f"such as {', '.join(left[:4])}" if left else "once it takes some as arguments"
            yield (
                f"The search spaces are unequal: {spec.name} has {counted(few, 'setting')} to "
                f"search and {widest.setup.spec.name} has {many}, which may favour it. In a "
                f"--space file, give {spec.name} ranges for its own settings, {remedy}."
            )


def _study(setup: StudySetup, base: Job, budget: Budget, results: Path, prune: bool) -> Study:
    experiment, objective = base.experiment, budget.objective
    multilabel = experiment.task == "multilabel"
    if reason := METRICS[objective].why_undefined(multilabel, base.graph.num_labels):
        raise BenchError(
            f"{experiment.dataset} {reason}, so it has no {objective}. Choose another "
            "--objective, or one for each dataset in a --space file."
        )
    idle = [*WITHOUT_EFFECT[experiment.task]]
    idle += [] if setup.spec.has_loss else ["train.loss", "train.label_masking"]
    if setup.spec.traits.optimizer:
        idle += [f"train.{name}" for name in OPTIMIZER_SETTINGS]
        log.info(
            "%s has its own optimiser, so train.lr and train.weight_decay are not searched.", base
        )
    searched = {key: dimension for key, dimension in setup.searched.items() if key not in idle}
    space = {key: dimension.describe() for key, dimension in searched.items()}
    # The number of trials is left out, so that a larger budget goes on from a smaller one.
    deciding: list[Any] = [space, budget.seed_numbers, objective]
    if "train.select" in space:
        deciding.append(experiment.settings["train"]["validate_every"])
    losses = searched["train.loss"].examples if "train.loss" in searched else ()
    deciding += [spec_digest(loss) for loss in losses if is_plugin(loss)]
    deciding += [RULE] if prune else []

    def key_of(start: Experiment) -> str:
        text = json.dumps([start.key, *deciding], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    stored = (plan.base for plan in stored_plans(results) if plan.key == key_of(plan.base))
    experiment = next((own for own in stored if own.identity == experiment.identity), experiment)
    plan = StudyPlan(
        key=key_of(experiment),
        base=experiment,
        space=space,
        seeds=budget.seed_numbers,
        objective=objective,
        pruning=RULE if prune else None,
    )
    return Study(setup, base, searched, budget, StudyFolder(results, plan))
