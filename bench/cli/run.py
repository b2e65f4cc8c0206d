"""`run`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from bench.cli import options, tracking

if TYPE_CHECKING:
    from bench.results import Results


def run(
    datasets: options.Datasets = None,
    models: options.Models = None,
    seeds: Annotated[
        int | None, Option(min=1, metavar="N", help="Seeds 0 to N-1.", show_default="10")
    ] = None,
    config: options.ConfigName = "default",
    overrides: options.Overrides = None,
    results: options.Results = None,
    strict: Annotated[bool, Option("--strict", help="Fail if a dataset is missing.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the plan; train nothing.")] = False,
    save_weights: Annotated[bool, Option("--save-weights", help="Keep them for predict.")] = False,
    data_dir: options.DataDir = None,
    shard: Annotated[str | None, Option(metavar="I/N", help="Run one part of N.")] = None,
    wandb: tracking.Mode = "off",
    wandb_project: tracking.Project = None,
    wandb_entity: tracking.Entity = None,
    wandb_tags: tracking.Tags = None,
    **hardware: Any,
) -> None:
    """Train the seeds that have no record yet, and print the table."""
    raise Exit(
        run_and_show(
            datasets=datasets,
            models=models,
            seeds=seeds,
            config=config,
            overrides=overrides,
            results=results,
            strict=strict,
            dry_run=dry_run,
            save_weights=save_weights,
            data_dir=data_dir,
            shard=shard,
            wandb=wandb,
            wandb_project=wandb_project,
            wandb_entity=wandb_entity,
            wandb_tags=wandb_tags,
            **hardware,
        )
    )


def run_and_show(dry_run: bool, **options: Any) -> int:
    """Gives the exit status."""
    from bench import runner

    try:
        outcome = runner.run(dry_run=dry_run, **options)
    except runner.DatasetsMissing as error:
        if not dry_run:
            _show(error.results)
        raise
    if not dry_run:
        _show(outcome)
    return int(bool(outcome.failures) and not dry_run)


def _show(results: "Results") -> None:
    """The whole folder's table, as `table` prints it."""
    from bench.report.tables import print_table

    if results.records or results.failures:
        print_table(results.whole_folder)
