"""The code and the graph that a saved model runs with. A file never decides what is imported."""

import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.datamodules.catalog import load_unlabelled
from bench.datamodules.graph import Graph
from bench.datamodules.settings import DataSettings, SyntheticSettings
from bench.errors import BenchError
from bench.models.catalog import CATALOG, resolve_model
from bench.models.spec import ModelSpec, without_draws
from bench.plan.overrides import listed
from bench.plan.sources import Source
from bench.prediction.matching import some, with_features_of
from bench.prediction.saved import Description

log = logging.getLogger(__name__)


def is_built_in(source: str) -> bool:
    return all(name in CATALOG for name in source.split("+"))


def code_for(about: Description, models: Any, path: Path) -> dict[str, ModelSpec]:
    """By the models' names. `models` is what the user has named: their own, and only those."""
    members = {member.experiment.model: member for member in about.members}
    own = [name for name, member in members.items() if member.code == "own"]
    if not own and listed(models):
        raise BenchError(f"{path} holds the built-in {about.names()}, so leave --models out.")
    if len(own) != len(listed(models)):
        sources = " and then ".join(members[name].experiment.model_source for name in own)
        raise BenchError(
            f"{path} holds the weights of your model {sources}, but not its code, and nothing is "
            "imported unless you name it. Add --models FILE.py:NAME, wherever that file is now."
        )
    named = [resolve_model(model) for model in listed(models)]
    given, specs = dict(zip(own, named, strict=True)), {}
    if {spec.name for spec in named} == {*own}:  # then their order does not matter
        given = {spec.name: spec for spec in named}
    for name, member in members.items():
        source = member.experiment.model_source
        if name not in given and not is_built_in(source):
            raise BenchError(
                f"{path} holds {source}, which this release lacks. Upgrade mlgcn-bench."
            )
        spec = given.get(name) or resolve_model(source)
        if without_draws(spec.revision) != without_draws(member.revision):
            log.warning(
                "The code of %s has changed since %s was saved (revision %s, now %s), so the same "
                "weights may predict otherwise. To be sure, %s, or train and save it again.",
                *(spec.name, path, member.revision, spec.revision),
                "name the code as it was" if name in given else f"use release {about.code_version}",
            )
        specs[name] = spec.accepting(member.experiment.settings["model"])
    return specs


def graph_for(about: Description, source: Source, data_dir: Path | None) -> Graph:
    """Read as in training, but for the task: this graph's labels reach no model."""
    settings = about.experiment.settings
    data = DataSettings.parse(settings["data"] | {"task": "auto"}, "data")
    synthetic = SyntheticSettings.parse(settings.get("synthetic", {}), "synthetic")
    try:
        graph = load_unlabelled(source.value, data, about.feature_names, data_dir, synthetic)
    except BenchError as error:
        if not re.search(r"data\.(weighted|direction)=", str(error)):
            raise
        raise BenchError(f"{error} A saved model has that setting from its training.") from None
    known = set(about.label_names)
    if unknown := [name for name in graph.label_names if name not in known]:
        log.warning("The model has not learnt these labels, and predicts none: %s.", some(unknown))
    return with_features_of(about, replace(graph, name=source.name))
