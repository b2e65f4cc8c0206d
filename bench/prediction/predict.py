"""Write what a model says of every node: one that is trained here, or a saved one."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from bench.errors import BenchError, check_count
from bench.execute.resources import Resources
from bench.plan.config import MOST_SEEDS
from bench.plan.request import Overrides, Request
from bench.prediction.by_saved_model import predict_by_saved_model
from bench.prediction.by_training import predict_by_training
from bench.prediction.choice import TrialFailed as TrialFailed
from bench.prediction.outputs import Outputs
from bench.tuning.search import searching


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
        model: one, or several to choose from; if left out, the config's. Under `load_model`,
            only the code of a model of your own.
        nodes: under `load_model`, whether known ids are the `same` nodes as in training or `new`.
        seed, seeds: the first seed, 0 if left out, and how many there are, 1 if left out.
    """
    where = Resources.parse(resources)  # checked even if saved weights spare the training
    paths = output, node_embeddings, label_embeddings, save_model
    outputs = Outputs(*(Path(path) if path else None for path in paths))
    cache = Path(data_dir) if data_dir else None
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
        return predict_by_saved_model(Path(load_model), dataset, model, outputs, cache, nodes)

    first, count = seed or 0, 1 if seeds is None else seeds
    check_count("--seeds", count, MOST_SEEDS)
    if not 0 <= first <= 2**63 - count:
        raise BenchError(f"--seed takes a whole number from 0 to {2**63 - count:,}, not {first:,}.")
    every = range(first, first + count)
    request = Request.read(dataset, model, config or "default", overrides, data_dir)
    return predict_by_training(searching(request), every, outputs, results, where)
