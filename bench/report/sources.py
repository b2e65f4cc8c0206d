"""Finding and reading the results folders that a table or report is made from."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench.errors import BenchError
from bench.store import older
from bench.store.archive import PUBLISHED, is_archive, is_published, is_run
from bench.store.folder import Contents, ResultsFolder

ROOT = Path("results")
_RECIPES = "are the papers' recipes or, where those give none, were chosen on validation nodes"
_UNSEARCHED = "are the default recipes, with no search for each graph"
# The sets that come with the suite, each with how its settings were arrived at.
PUBLISHED_SETS = {
    "default": f"{_RECIPES} (not for each baseline)",
    "fair": "were tuned within each split, by the same search for every model",
    "citation-rivals": _RECIPES,
    "classic": _RECIPES,
    "more-graphs": _UNSEARCHED,
    "top-k": _UNSEARCHED,
    "robustness": _RECIPES,
    "blogcatalog-published": _RECIPES,
    "ablation-depth": f"{_RECIPES}, apart from the depth",
    "ablation-labelled": _RECIPES,
    "ablation-losses": f"{_RECIPES}, apart from the weights of the losses",
}


def read_published(name: str) -> Contents:
    """One of `PUBLISHED_SETS`, from beside the code and never from the working folder."""
    package = Path(__file__).resolve().parents[1]
    for sets in (package / PUBLISHED, package.parent / ROOT / PUBLISHED):  # a wheel, a checkout
        if is_archive(sets / name):
            return ResultsFolder(sets / name).read()
    raise BenchError(f"This installation lacks the published set {name}. Install it again.")


def _folders_in(parent: Path) -> list[Path]:
    try:
        return sorted(p for p in parent.iterdir() if p.is_dir() and not p.name.startswith("."))
    except OSError:
        return []


def has_runs() -> bool:
    """Whether `results/` holds anything but a checkout's published sets."""
    return any(folder.name != PUBLISHED or is_run(folder) for folder in _folders_in(ROOT))


def find_folders(given: Sequence[Path] | None) -> list[Path]:
    """The distinct folders given, else `results/default`, else the only run under `results/`."""
    if given:
        for folder in given:
            if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises on some bad paths)
                raise BenchError(f"--results {folder} is not a folder.{_hint(ROOT)}")
        own = [folder for folder in given if not is_published(folder)]  # as in `results/*`
        return list({folder.resolve(): folder for folder in own or given}.values())
    runs = [folder for folder in _folders_in(ROOT) if folder.name != PUBLISHED]
    if not runs and is_run(ROOT / PUBLISHED):
        return [ROOT / PUBLISHED]
    if ROOT / "default" in runs:
        return [ROOT / "default"]
    if len(runs) == 1:
        return runs
    if runs:
        raise BenchError(f"There is no {ROOT / 'default'}.{_hint(ROOT)}")
    raise BenchError(
        f"There is no run under {ROOT}/. Start one with `python -m bench run`, or name a folder "
        f"with --results.{_hint(ROOT)}"
    )


def _hint(parent: Path) -> str:
    runs = []
    for folder in _folders_in(parent):
        runs += [folder, *_folders_in(folder)] if folder.name == PUBLISHED else [folder]
    runs = [run for run in runs if (run / "records").is_dir() or is_archive(run)]
    return f" Choose with --results from: {', '.join(map(str, runs))}." if runs else ""


def read_folders(
    folders: Sequence[Path], every_device: bool = False, or_studies: bool = False
) -> Contents:
    """The folders as one. Of a trial stored twice the first counts, or the first on each device."""
    parts = []
    for folder in folders:
        parts.append(ResultsFolder(folder).read())
        if parts[-1] == Contents() and not (or_studies and older.studies(folder)):
            remedy = _hint(folder) or " Give --results a folder that `python -m bench run` wrote."
            if older.studies(folder):
                remedy = " `table --candidates` shows the studies that it holds."
            raise BenchError(f"{folder} holds no results.{remedy}")
    joined = Contents.joined(*parts)
    if not every_device:
        return joined
    records = [record for part in parts for record in part.records]
    return replace(joined, records=records)
