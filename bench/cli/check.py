"""`check`."""

from typing import Annotated

from typer import Argument, Exit, echo

from bench.cli import options


def check(
    model: Annotated[str, Argument(metavar="MODEL", help="FILE.py:CALLABLE, or a name.")],
    datasets: options.Datasets = None,
    config: options.ConfigName = "default",
    overrides: options.Overrides = None,
    data_dir: options.DataDir = None,
) -> None:
    """Try a model on --datasets, or on made-up graphs, for faults and leaks. Stores nothing."""
    from bench.check import check_model

    statuses = set()
    for finding in check_model(model, config, overrides, datasets, data_dir):
        statuses.add(finding.status)
        advice = f"\n{'':9}{finding.advice}" if finding.advice else ""
        echo(f"{finding.status:9}{finding.task}: {finding.rule}{advice}")
    raise Exit(1 if "FAILED" in statuses or "ok" not in statuses else 0)
