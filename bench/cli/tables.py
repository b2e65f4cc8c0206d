"""The `table` and `report` commands."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from bench.cli.options import Stored

log = logging.getLogger(__name__)
_DEFAULT_METRICS = "a dataset's usual one, micro_f1, macro_f1"


def _names(items: list[str] | None) -> list[str]:
    return [name for item in items or [] for name in item.replace(",", " ").split()]


def _listed(items: list[str] | None) -> list[str]:
    """Not split at spaces, which a user's path may hold."""
    return [name.strip() for item in items or [] for name in item.split(",") if name.strip()]


Datasets = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME ...", help="Show these, in this order. A group, or all, will do."),
]
Models = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME ...", help="Show these, in this order. all stands for the rest."),
]
Names = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE|NAME=TITLE ...", help="What to call models, datasets and metrics."),
]
Published = Annotated[
    str | None,
    typer.Option(metavar="SET", help="Add the rows of a published set, such as fair or default."),
]
Superseded = Annotated[
    bool, typer.Option("--superseded", help="Also show the results of earlier code and data.")
]


def table(
    results: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR ...",
            help="Results folders. Default: results/default, or the only run under results/.",
        ),
    ] = None,
    format: Annotated[str, typer.Option(metavar="text|md|csv|tex", help="What to print.")] = "text",
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME ...",
            help=f"Scores, seconds, parameters or peak_memory. Default: {_DEFAULT_METRICS}.",
        ),
    ] = None,
    layout: Annotated[
        str,
        typer.Option(
            metavar="long|wide|paper",
            help="A row for each dataset and model, a column a model, or a row a model.",
        ),
    ] = "long",
    by: Annotated[
        str | None,
        typer.Option(
            metavar="WHAT",
            help="Break the scores down by device, label, confusion, degree or frequency.",
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Test the others against this, as in 'gcn (layers=2)'."),
    ] = None,
    datasets: Datasets = None,
    models: Models = None,
    split: Annotated[str, typer.Option(metavar="test|val", help="Whose scores to show.")] = "test",
    names: Names = None,
    published: Published = None,
    best_on_val: Annotated[
        bool,
        typer.Option("--best-on-val", help="Of a model's settings, show the best on validation."),
    ] = False,
    candidates: Annotated[
        bool, typer.Option("--candidates", help="Show each search's space, choices and seconds.")
    ] = False,
    superseded: Superseded = False,
    no_deviations: Annotated[
        bool, typer.Option("--no-deviations", help="Show means alone.")
    ] = False,
    caption: Annotated[str | None, typer.Option(metavar="TEXT", help="Your own caption.")] = None,
    label: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="LaTeX's label. Default for a paper: tab:results."),
    ] = None,
    standalone: Annotated[
        bool, typer.Option("--standalone", help="Print a whole LaTeX document, for pdflatex.")
    ] = False,
) -> None:
    """Print the comparison of stored results. If it is of one whole folder, rewrite its tables/."""
    from bench.report.sources import find_folders, has_runs, read_folders
    from bench.report.tables import Renderer, check_format
    from bench.store.archive import is_archive
    from bench.store.files import StorageError

    by_device = by is not None and by.strip().lower() == "device"
    options: dict[str, Any] = {
        "metrics": _names(metrics),
        "layout": layout,
        "by": by,
        "baseline": baseline,
        "datasets": _listed(datasets),
        "models": _listed(models),
        "split": split,
        "names": names,
        "published": published,
        "deviations": not no_deviations,
        "best_on_val": best_on_val,
        "superseded": superseded,
        "candidates": candidates,
        "caption": caption,
        "label": label,
        "standalone": standalone,
    }
    format = check_format(format, options)
    folders = find_folders(results) if results or published is None or has_runs() else []
    renderer = Renderer(read_folders(folders, by_device, candidates), folders, **options)

    # tables/ always holds all of a folder's test scores and no others, ready for \input.
    partial = any([datasets, models, published, best_on_val, superseded, standalone, candidates])
    partial |= split.lower() != "test"
    restyled = any(
        [metrics, by, baseline, names, no_deviations, caption, label, layout.lower() != "long"]
    )
    whole = len(folders) == 1 and not partial and (by_device or not by)
    if whole and not (restyled and is_archive(folders[0])):  # an archive's tables stay put
        try:
            renderer.write(folders[0])
        except StorageError as error:
            log.warning("The table is printed but not saved. %s", error)
    renderer.print(format)


def report(
    results: Stored = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="What to test against. Default: gcn, if it ran."),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME ...", help="What to draw. Default: each dataset's usual one."),
    ] = None,
    figures: Annotated[
        list[str] | None,
        typer.Option(metavar="all|NAME ...", help="Default: those that say something here."),
    ] = None,
    figure_width: Annotated[
        float, typer.Option(metavar="INCHES", help="3.3 fits one column of two.")
    ] = 6.75,
    datasets: Datasets = None,
    models: Models = None,
    names: Names = None,
    published: Published = None,
    superseded: Superseded = False,
) -> None:
    """Write DIR/report/: one HTML page, and each figure as PNG and PDF."""
    from bench.renaming import update_label_names
    from bench.report.page import write_report
    from bench.report.sources import find_folders

    [folder] = find_folders([results] if results else None)
    update_label_names(folder)
    chosen = {"datasets": _listed(datasets), "models": _listed(models)}
    options: dict[str, Any] = chosen | {"names": names, "published": published}
    options |= {"superseded": superseded, "figures": _names(figures)}
    typer.echo(write_report(folder, baseline, _names(metrics), figure_width, **options))
