"""`wandb sync` and `wandb dashboard`, and the options that they share with `run`."""

from typing import Annotated

from typer import Exit, Option, Typer

from bench.cli.options import Stored

Mode = Annotated[
    str, Option("--wandb", metavar="off|offline|online", help="Copy trials to Weights & Biases.")
]
Project = Annotated[
    str | None,
    Option("--wandb-project", metavar="NAME", help="The W&B project.", show_default="mlgcn-bench"),
]
Entity = Annotated[
    str | None,
    Option("--wandb-entity", metavar="NAME", help="The W&B team.", show_default="your default"),
]
Tags = Annotated[
    list[str] | None, Option("--wandb-tags", metavar="TAG ...", help="Tags for the W&B runs.")
]

app = Typer(no_args_is_help=True, help="Send stored results to Weights & Biases, and chart them.")


@app.command()
def sync(
    results: Stored = None,
    mode: Annotated[
        str, Option("--wandb", metavar="online|offline", help="Upload, or write run files.")
    ] = "online",
    project: Project = None,
    entity: Entity = None,
    tags: Tags = None,
    again: Annotated[
        bool, Option("--again", help="Also send the runs that this folder has sent before.")
    ] = False,
) -> None:
    """Send the stored trials that W&B lacks, and their comparison."""
    from bench.report.sources import find_folders, read_folders
    from bench.report.view import choose
    from bench.store.folder import ResultsFolder
    from bench.tracking.options import Tracking
    from bench.tracking.tracker import Tracker

    mode = choose("--wandb mode", mode, ["online", "offline"])
    tracking = Tracking.parse(mode, project, entity, tags)
    [folder] = find_folders([results] if results else None)
    contents = read_folders([folder])
    with Tracker(tracking, ResultsFolder(folder), again) as tracker:
        tracker.start(contents)
        tracker.compare(contents)
    raise Exit(2 if tracker.fault else 0)


@app.command()
def dashboard(
    project: Project = None,
    entity: Entity = None,
    name: Annotated[str, Option(metavar="TEXT", help="The view's name.")] = "mlgcn-bench",
) -> None:
    """Save a workspace that compares the project's models, and print its address."""
    from bench.tracking.dashboard import save_dashboard
    from bench.tracking.options import Tracking

    print(save_dashboard(Tracking.parse("online", project, entity), name))
