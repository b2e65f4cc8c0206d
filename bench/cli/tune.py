"""`tune`."""

from pathlib import Path
from typing import Annotated, Any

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
    prune: Annotated[
        bool, Option("--prune", help="Stop candidates whose first seed falls behind.")
    ] = False,
    **hardware: Any,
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
        **hardware,
    )
    print(summary(studies))
    raise Exit(1 if any(study.failed or study.refusal for study in studies) else 0)
