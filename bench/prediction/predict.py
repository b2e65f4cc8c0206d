"""Write what a model says of every node: one that is trained here, or a saved one."""

import logging
from dataclasses import fields
from pathlib import Path
from typing import Any

from bench.errors import BenchError, check_count
from bench.execute.resources import Resources
from bench.models.catalog import MAIN_MODELS
from bench.plan.config import MOST_SEEDS, Config
from bench.plan.overrides import listed
from bench.plan.request import Overrides, Request
from bench.plan.sources import choose_datasets
from bench.prediction.candidates import candidates
from bench.prediction.choice import Chooser
from bench.prediction.choice import TrialFailed as TrialFailed
from bench.prediction.export import TEST
from bench.prediction.loading import code_for, graph_for
from bench.prediction.outputs import Outputs
from bench.prediction.quality import report_quality
from bench.prediction.saved import read_model, write_model
from bench.report.tables import table_paths
from bench.runner import open_folder
from bench.watching import Inputs

log = logging.getLogger(__name__)
ONE_DATASET = "predict takes one dataset (--datasets)."


def predict(
    dataset: Any,
    model: Any = None,
    output: str | Path | None = None,
    *,
    node_embeddings: str | Path | None = None,
    label_embeddings: str | Path | None = None,
    save_model: str | Path | None = None,
    load_model: str | Path | None = None,
    nodes: str | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    config: str | Path | None = None,
    overrides: Overrides = None,
    results: str | Path | None = None,
    data_dir: str | Path | None = None,
    **resources: Any,
) -> None:
    """Do what `python -m bench predict` does. Other arguments are those of `bench.run`.

    Args:
        model: one, or several to choose from; if left out, a blend of the portfolio. Under
            `load_model`, only the code of a model of your own.
        nodes: under `load_model`, whether known ids are the `same` nodes as in training or `new`.
        seed, seeds: the first seed, 0 if left out, and how many there are, 1 if left out.
    """
    where = Resources.parse(resources)  # checked even if saved weights spare the training
    paths = output, node_embeddings, label_embeddings, save_model
    outputs = Outputs(*(Path(path) if path else None for path in paths))
    if nodes not in (None, "same", "new"):
        raise BenchError(f"--nodes takes same or new, not {nodes!r}.")
    if nodes and load_model is None:
        raise BenchError("--nodes is for a saved model. Add --load-model, or leave it out.")
    if load_model is not None:
        given: dict[str, Any] = {"save-model": save_model, "seed": seed, "seeds": seeds}
        given |= {"config": config, "set": overrides or None, "results": results}
        idle = [name for name, value in given.items() if value is not None]
        idle += [own.name for own in fields(where) if getattr(where, own.name) != own.default]
        if idle:
            raise BenchError(
                "--load-model trains nothing and takes every setting from its file. Leave out "
                f"{', '.join('--' + name.replace('_', '-') for name in idle)}."
            )
        cache = Path(data_dir) if data_dir else None
        return _load_and_apply(Path(load_model), dataset, model, outputs, cache, nodes)

    first, count = seed or 0, 1 if seeds is None else seeds
    check_count("--seeds", count, MOST_SEEDS)
    request = Request.read(dataset, model, config or "default", overrides, data_dir)
    is_named = (
        listed(model) or request.config.space or request.config.models not in ((), MAIN_MODELS)
    )
    return _train_and_apply(
        request, not is_named, range(first, first + count), outputs, results, where
    )


def _train_and_apply(
    request: Request,
    is_portfolio: bool,
    seeds: range,
    outputs: Outputs,
    results: str | Path | None,
    resources: Resources,
) -> None:
    if len(request.sources) != 1:
        raise BenchError(ONE_DATASET)
    folder, inputs = open_folder(results, request.config), request.inputs
    with inputs.reading():
        tried = candidates(
            request, is_portfolio, seeds, outputs, folder.read(set_aside_damaged=True)
        )
    graph = tried.jobs[0].graph
    outputs.check(request.sources[0].text, graph.num_nodes, graph.num_labels)
    inputs.protect(outputs.paths)
    inputs.protect(table_paths(folder.path), "Choose another --results")
    chosen, blends = Chooser(folder, resources, tried).choose(is_saved=bool(outputs.model))

    from bench.prediction.applying import apply  # these import torch
    from bench.prediction.saving import saved_model, with_thresholds

    with inputs.reading():  # a model may open files of its own
        saved, shown = saved_model(chosen, blends)
        specs = {own.job.spec.name: own.job.spec for own in chosen}
        said = apply(saved, specs, shown, request.graphs.data_dir, embedded=0)
    saved, late = with_thresholds(saved, said, graph), folder.read().late_files
    for job in (*tried.jobs, *(own.job for own in chosen)):
        for path in late.get(job.experiment.identity, ()):
            inputs.add(path)
    inputs.protect(outputs.paths)
    decisions = outputs.write_tables(saved, graph, said)
    if outputs.model:
        write_model(saved, outputs.model)
        log.info("Saved %s as %s.", saved.about.names(), outputs.model)
    is_tested = said.part == TEST
    report_quality(graph.labels[is_tested], decisions[is_tested], graph.task == "multilabel")


def _load_and_apply(
    path: Path, dataset: Any, models: Any, outputs: Outputs, data_dir: Path | None, ids: str | None
) -> None:
    with (inputs := Inputs()).reading():
        saved = read_model(path)
        about, specs = saved.about, code_for(saved.about, models, path)
        reasons = [outputs.why_unmet_by(specs[own.experiment.model]) for own in about.members]
        if all(reasons):
            raise BenchError(f"{reasons[0]}.")
        sources = choose_datasets(dataset, Config("none")) if listed(dataset) else []
        if len(sources) != 1:
            raise BenchError(ONE_DATASET)
        log.info("Using %s from %s, trained on %s.", about.names(), path, about.experiment.dataset)
        graph = graph_for(about, sources[0], data_dir)
    outputs.check(sources[0].text, graph.num_nodes, len(about.label_names))
    inputs.protect(outputs.paths)

    from bench.prediction.applying import apply

    with inputs.reading():
        said = apply(saved, specs, graph, data_dir, reasons.index(None), ids)
    inputs.protect(outputs.paths)
    outputs.write_tables(saved, graph, said)
