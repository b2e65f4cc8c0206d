"""The code that a saved model runs with. A file never decides what is imported."""

import logging
from pathlib import Path
from typing import Any

from bench.errors import BenchError
from bench.models.catalog import CATALOG, resolve_model
from bench.models.spec import ModelSpec, without_draws
from bench.plan.overrides import listed
from bench.prediction.saved import Description

log = logging.getLogger(__name__)


def is_built_in(source: str) -> bool:
    return all(name in CATALOG for name in source.split("+"))


def code_for(about: Description, models: Any, path: Path) -> ModelSpec:
    """`models` is what the user has named, which only a model of their own needs."""
    source, named = about.experiment.model_source, listed(models)
    if about.code == "own" and len(named) != 1:
        raise BenchError(
            f"{path} holds the weights of your model {source}, but not its code, and nothing is "
            "imported unless you name it. Add --models FILE.py:NAME, wherever that file is now."
        )
    if about.code == "built-in" and not is_built_in(source):
        raise BenchError(f"{path} holds {source}, which this release lacks. Upgrade mlgcn-bench.")
    if about.code == "built-in" and named:
        raise BenchError(f"{path} holds the built-in {source}, so leave --models out.")
    spec = resolve_model(named[0] if named else source)
    if without_draws(spec.revision) != without_draws(about.revision):
        log.warning(
            "The code of %s has changed since %s was saved (revision %s, now %s), so the same "
            "weights may predict otherwise. To be sure, %s, or train and save it again.",
            *(spec.name, path, about.revision, spec.revision),
            "name the code as it was" if named else f"use release {about.code_version}",
        )
    return spec.accepting(about.experiment.settings["model"])
