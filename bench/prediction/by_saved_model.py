"""Predicting with a saved model, on any graph that has its features."""

import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.datamodules.catalog import load_unlabelled
from bench.datamodules.graph import Graph
from bench.datamodules.settings import DataSettings, SyntheticSettings
from bench.errors import BenchError
from bench.plan.config import Config
from bench.plan.overrides import listed
from bench.plan.packs import seeds_named
from bench.plan.sources import Source, choose_datasets
from bench.prediction.loading import code_for
from bench.prediction.matching import some, with_features_of
from bench.prediction.outputs import Outputs
from bench.prediction.saved import Description, read_model
from bench.store.inputs import Inputs

log = logging.getLogger(__name__)


def predict_by_saved_model(
    path: Path,
    dataset: Any,
    models: Any,
    outputs: Outputs,
    data_dir: Path | None,
    nodes: str | None,
) -> None:
    inputs = Inputs()
    with inputs.reading():
        saved = read_model(path)
        about, spec = saved.about, code_for(saved.about, models, path)
        if reason := outputs.why_unmet_by(spec):
            raise BenchError(f"{reason}.")
        sources = choose_datasets(dataset, Config("none")) if listed(dataset) else []
        if len(sources) != 1:
            raise BenchError("predict takes one dataset (--datasets).")
        log.info(
            "Using %s from %s: %s, trained on %s.",
            *(spec.name, path, seeds_named(about.seeds), about.experiment.dataset),
        )
        graph = with_features_of(about, _read(sources[0], about, data_dir))
    outputs.check(sources[0].text, graph.num_nodes, len(about.label_names))
    inputs.protect(outputs.paths)
    known = set(about.label_names)
    if unknown := [name for name in graph.label_names if name not in known]:
        log.warning("The model has not learnt these labels, and predicts none: %s.", some(unknown))

    from bench.prediction.applying import apply  # imports torch

    with inputs.reading():  # a model may open files of its own
        found, parts = apply(saved, spec, graph, data_dir, nodes)
    inputs.protect(outputs.paths)
    outputs.write_tables(spec.name, graph, parts, about.label_names, found)


def _read(source: Source, about: Description, data_dir: Path | None) -> Graph:
    """As in training, but for the task: this graph's labels reach no model."""
    settings = about.experiment.settings
    data = DataSettings.parse(settings["data"] | {"task": "auto"}, "data")
    synthetic = SyntheticSettings.parse(settings.get("synthetic", {}), "synthetic")
    try:
        graph = load_unlabelled(source.value, data, about.feature_names, data_dir, synthetic)
    except BenchError as error:
        if not re.search(r"data\.(weighted|direction)=", str(error)):
            raise
        raise BenchError(f"{error} A saved model has that setting from its training.") from None
    return replace(graph, name=source.name)
