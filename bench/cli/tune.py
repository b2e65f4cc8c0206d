"""`tune`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from bench.cli import options


def tune(
    datasets: options.Datasets = None,
    models: options.Models = None,
    trials: Annotated[
        int | None,
        Option(min=1, metavar="N", help="For each model on each dataset.", show_default="24"),
    ] = None,
    seeds: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Seeds a trial, from 1000 up.", show_default="3"),
    ] = None,
    objective: Annotated[
        str | None,
        Option(metavar="METRIC", help="The validation score to improve.", show_default="micro_f1"),
    ] = None,
    space: Annotated[str, Option(metavar="NAME|FILE", help="What to search.")] = "default",
    output: Annotated[
        Path | None,
        Option(metavar="FILE", help="The config to write.", show_default="<results>/tuned.yaml"),
    ] = None,
    config: options.ConfigName = "default",
    overrides: options.Overrides = None,
    results: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where studies go.", show_default="results/<output's name>"),
    ] = None,
    data_dir: options.DataDir = None,
    devices: options.Devices = None,
    workers: options.Workers = None,
    threads: options.Threads = 1,
    ranks: options.Ranks = 1,
    memory: options.Memory = None,
    time_limit: options.TimeLimit = None,
    pack_size: Annotated[
        int | None, Option(min=1, metavar="N", help="Seeds trained together.", show_default="auto")
    ] = None,
    executor: options.Executor = "local",
    ray_address: options.RayAddress = None,
    prune: Annotated[
        bool, Option("--prune", help="Stop candidates whose first seed falls behind.")
    ] = False,
) -> None:
    """Search settings on validation nodes, equally for each model, and write a config."""
    from bench.tuning import tuner
    from bench.tuning.output import summary

    studies = tuner.tune(
        datasets,
        models,
        trials=trials,
        seeds=seeds,
        objective=objective,
        prune=prune,
        space=space,
        output=output,
        config=config,
        overrides=overrides,
        results=results,
        data_dir=data_dir,
        pack_size=pack_size,
        devices=devices,
        workers=workers,
        threads=threads,
        ranks=ranks,
        memory=memory,
        time_limit=time_limit,
        executor=executor,
        ray_address=ray_address,
    )
    print(summary(studies))
    raise Exit(1 if any(study.failed for study in studies) else 0)
