"""What `bench.run` and `bench.load` return."""

import inspect
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.errors import BenchError, unknown_name
from bench.report.comparison import compare
from bench.report.sources import read_folders
from bench.report.tables import Renderer, render_table, score_frame
from bench.store.folder import Contents

if TYPE_CHECKING:
    import pandas as pd

    from bench.report.figures.canvas import PrintFigure


_COMPARING = list(inspect.signature(compare).parameters)[1:]
_TABLE_OPTIONS = [*_COMPARING, "caption", "label", "standalone", "candidates"]
_FIGURE_OPTIONS = [*(name for name in _COMPARING if name not in ("layout", "by")), "figure_width"]


def _check(kind: str, options: dict[str, Any], valid: list[str]) -> None:
    for name in options:
        if name not in valid:
            raise unknown_name(f"{kind} option", name, valid)


class TableText(str):
    """A string that a notebook shows line by line, and not in quotation marks."""

    __slots__ = ()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


@dataclass(frozen=True, repr=False)
class Results(Contents):
    """The `records`, `failures` and `omissions` of the trials asked for, old and new."""

    folder: Path = Path()
    whole_folder: Contents = field(default_factory=Contents, compare=False)

    def to_dataframe(self, superseded: bool = False) -> "pd.DataFrame":
        """One value a row, with the columns of `scores.csv`."""
        return score_frame(compare(self, superseded=superseded).rows)

    def table(self, format: str = "text", **options: Any) -> str:
        """The comparison as `text`, `md`, `csv` or `tex`, with the options of `table`."""
        _check("table", options, _TABLE_OPTIONS)
        return TableText(render_table(self, format, folders=[self.folder], **options))

    def figures(self, **options: Any) -> dict[str, "PrintFigure"]:
        """Every figure of the report by its name, with the options of `report`."""
        from bench.report.figures.catalog import Gallery

        _check("figure", options, _FIGURE_OPTIONS)
        return Gallery.of(self, self.folder, **options).figures()

    def figure(self, name: str, **options: Any) -> "PrintFigure":
        """One figure, such as `degree-macro_f1`. `degree` alone is that of the first metric."""
        from bench.report.figures.catalog import Gallery

        _check("figure", options, _FIGURE_OPTIONS)
        return Gallery.of(self, self.folder, **options).figure(name)

    def __repr__(self) -> str:
        return str(self.table()) if self.records or self.failures else "Results(no trial)"

    def _repr_html_(self) -> str | None:
        from bench.report.page import as_html

        return as_html(Renderer(self).table) if self.records or self.failures else None


def load(folder: str | os.PathLike[str]) -> Results:
    """The results that a run's folder or an archive holds."""
    path = Path(os.path.expanduser(folder))  # noqa: PTH111 (Path's may raise)
    if not os.path.isdir(path):  # noqa: PTH112 (so may Path.is_dir)
        raise BenchError(
            f"{path} is not a folder. Give bench.load the folder of a run or an archive, such as "
            "results/default."
        )
    try:
        found = read_folders([path])
    except BenchError as error:  # its remedies are worded for the command line
        raise BenchError(str(error).replace("--results", "bench.load")) from None
    # A notebook may change its working folder before it asks for a figure.
    return Results(
        found.records, found.failures, found.omissions, found.manifest, path.absolute(), found
    )
