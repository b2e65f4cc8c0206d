"""Options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

Datasets = Annotated[
    list[str] | None,
    Option("--datasets", metavar="all|GROUP|NAME|PATH ...", help="Datasets; see `list`."),
]
Models = Annotated[
    list[str] | None,
    Option("--models", metavar="all|NAME|MODULE:CALLABLE ...", help="Models; see `list`."),
]
ConfigName = Annotated[str, Option("--config", metavar="NAME|FILE", help="The recipe.")]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE ...", help="Change settings, such as model.hidden=64."),
]
Results = Annotated[
    Path | None,
    Option("--results", metavar="DIR", help="Where records go.", show_default="results/<config>"),
]
Stored = Annotated[
    Path | None,
    Option(
        "--results",
        metavar="DIR",
        help="A results folder. Default: results/default, or the only run under results/.",
    ),
]
DataDir = Annotated[
    Path | None,
    Option("--data-dir", metavar="DIR", envvar="BENCH_DATA_DIR", help="The download cache."),
]


def _option(kind: Any, metavar: str, help: str, default: str | bool = False, **limits: Any) -> Any:
    return Annotated[
        kind | None, Option(metavar=metavar, help=help, show_default=default, **limits)
    ]


_HARDWARE = {  # the fields of `Resources`
    "devices": _option(list[str], "auto|cpu|0,1", "Where to train.", "auto"),
    "workers": _option(int, "N", "Processes.", "1-4 a GPU, 1 a core", min=1),
    "threads": _option(int, "N", "CPU threads a worker.", "1", min=1),
    "ranks": _option(int, "N", "Devices that share each sampled trial.", "1", min=1),
    "memory": _option(float, "GB", "Memory a device may use.", "what is free"),
    "time_limit": _option(float, "SECONDS", "For one pack.", min=0.001),
    "pack_size": _option(int, "N", "Seeds trained together.", "auto", min=1),
    "executor": _option(str, "local|ray", "What runs the packs.", "local"),
    "ray_address": _option(str, "HOST:PORT", "A cluster.", "start Ray here"),
}


def with_hardware(command: Callable[..., None], without: tuple[str, ...] = ()) -> Any:
    """Give a command the options that say where to train, as its `**hardware`."""
    *own, _ = inspect.signature(command).parameters.values()
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, option in _HARDWARE.items()
        if name not in without
    ]
    command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    return command


def with_those_of(other: Callable[..., None], command: Callable[..., None]) -> Any:
    """Give a command the options of another that it lacks, as its `**options`."""
    *own, _ = inspect.signature(command).parameters.values()
    every = {**inspect.signature(other).parameters, **{option.name: option for option in own}}
    named = [option.replace(kind=option.KEYWORD_ONLY) for option in every.values()]
    command.__signature__ = inspect.Signature(sorted(named, key=lambda o: o.name in _HARDWARE))  # type: ignore[attr-defined]
    return command
