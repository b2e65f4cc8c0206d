"""`tune`: describe a search as a config, and `run` that."""

import hashlib
import logging
import os
import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from bench.cli.run import run_and_show
from bench.errors import BenchError, check_count

if TYPE_CHECKING:
    from bench.plan.request import Request

log = logging.getLogger(__name__)


def tune(
    trials: Annotated[
        int | None,
        Option(
            min=1, metavar="N", help="Candidates for each model and dataset.", show_default="16"
        ),
    ] = None,
    objective: Annotated[
        str | None,
        Option(metavar="METRIC", help="What to choose by.", show_default="the dataset's usual one"),
    ] = None,
    space: Annotated[str | None, Option(metavar="FILE", help="What to search.")] = None,
    prune: Annotated[
        bool, Option("--prune", help="Stop a trial whose validation score has stalled.")
    ] = False,
    output: Annotated[
        Path | None,
        Option(metavar="FILE", help="The config to write.", show_default="<results>/tuned.yaml"),
    ] = None,
    results: Annotated[
        Path | None, Option(metavar="DIR", help="Where records go.", show_default="results/tuned")
    ] = None,
    **options: Any,
) -> None:
    """Train each model's candidates on every split, and show those that are best on validation."""
    from bench.plan.config import MOST_SEEDS, Config, config_of, dump_yaml, find_space
    from bench.plan.request import Request
    from bench.store.files import replace_file

    folder = results or Path("results") / (output.stem if output else "tuned")
    target = output or folder / "tuned.yaml"
    asked = Request.read(*(options[name] for name in ("datasets", "models", "config", "overrides")))
    # Once they are in the config, a fault of these would be blamed on a file that is not written.
    replace(asked, config=Config("")).checked_specs()
    if options["seeds"]:
        check_count("--seeds", options["seeds"], MOST_SEEDS)
    _refuse_to_lose(target, asked.config.files)
    search = {"extends": space and _reference(find_space(space), target), "trials": trials}
    document = _described(asked, options, target, folder)
    document["search"] |= _given(search | {"objective": objective, "prune": prune})

    options |= {"config": config_of(document, target.resolve()), "results": folder}
    status = run_and_show(**options)
    if not options["dry_run"]:
        _refuse_to_lose(target, asked.config.files)  # again, since a search takes hours
        replace_file(target, _signed(dump_yaml(document)).encode())
        log.info("To repeat it: python -m bench run --config %s", shlex.quote(str(target)))
    raise Exit(status)


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def _described(
    asked: "Request", options: dict[str, Any], target: Path, folder: Path
) -> dict[str, Any]:
    from bench.plan.config import Layer
    from bench.plugins import absolute_spec, is_plugin

    settings = Layer(asked.changes, "").flat
    if is_plugin(loss := str(settings.get("train.loss"))):
        settings["train.loss"] = absolute_spec(loss)
    subject = {
        "extends": _reference(asked.config.files[-1], target),
        "datasets": options["datasets"] and [source.text for source in asked.sources],
        "models": options["models"] and [spec.source for spec in asked.specs],
        "seeds": options["seeds"],
        "results": _reference(folder, target),
    }
    kept = [key for key in settings if key.startswith(("model.", "train.", "data.features"))]
    search = dict.fromkeys(kept, "keep")
    return _given(subject) | settings | {"search": search}


def _reference(path: Path, target: Path) -> str:
    """How the config names a file: a shipped one by its name, and others from beside it."""
    from bench.plan.config import DEFAULT_SPACE, shipped_configs

    if path in (DEFAULT_SPACE, *shipped_configs().values()):
        return path.stem
    relative = Path(os.path.relpath(path.resolve(), target.parent.resolve())).as_posix()
    return relative if relative.startswith(".") else f"./{relative}"


def _signed(body: str) -> str:
    checksum = hashlib.sha256(body.encode()).hexdigest()[:8]
    return f"# A search, which `tune` may replace until it is edited ({checksum}).\n{body}"


def _refuse_to_lose(target: Path, configs: list[Path]) -> None:
    if target.resolve() in configs:
        raise BenchError(f"{target} is part of --config. Name another --output.")
    if not next(p for p in target.absolute().parents if os.path.lexists(p)).is_dir():
        raise BenchError(f"{target} lies in a file. Change --output or --results.")
    if os.path.lexists(target):
        text = target.read_text("utf-8-sig", "replace") if target.is_file() else ""
        if text != _signed(text.partition("\n")[2]):
            raise BenchError(
                f"{target} is not a search as `tune` wrote it, so this command will not write over "
                "it. Name another --output, or move the file. Finished trials are not run again."
            )
