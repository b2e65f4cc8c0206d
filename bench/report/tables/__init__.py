"""Tables from stored records, for files and for standard output.

`options` are those of `compare`, and `caption`, `label`, `standalone` and `folders`.
"""

import logging
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from bench.errors import BenchError
from bench.report.statistics.comparison import GROUPINGS, compare
from bench.report.statistics.view import choose
from bench.report.tables.breakdowns import BREAKDOWNS, break_down
from bench.report.tables.panels import Table, lay_out
from bench.report.tables.paper import paper_table
from bench.report.tables.paper_latex import as_paper_latex
from bench.report.tables.spreadsheets import comparison_csv, score_rows, scores_csv
from bench.report.tables.typeset import as_latex, as_markdown, as_text, latex_document
from bench.store.files import replace_file
from bench.store.folder import Contents

__all__ = ["FORMATS", "print_table", "render_table", "score_rows", "table_files", "write_tables"]

log = logging.getLogger(__name__)

FORMATS = ("text", "md", "csv", "tex")
FILES = ("comparison.md", "comparison.csv", "comparison.tex", "scores.csv")
_ASCII = str.maketrans("±–−↑↓Δ†‡‘’", "~--^vd!#''")


class Renderer:
    """One comparison, in any format."""

    def __init__(
        self,
        contents: Contents,
        folders: Sequence[Path] = (),
        caption: str | None = None,
        label: str | None = None,
        standalone: bool = False,
        by: str | None = None,
        **options: Any,
    ) -> None:
        if label is not None and not re.fullmatch(r"[\w:.-]+", label, re.ASCII):
            raise BenchError(f"--label {label!r} may hold only letters, digits and : . - _")
        self.caption, self.label, self.standalone = caption, label, standalone
        self.contents, self.is_paper = contents, False
        self._table: Callable[[], Table]
        self.csv: Callable[[], str]
        if by is not None and choose("--by value", by, (*GROUPINGS, *BREAKDOWNS)) in BREAKDOWNS:
            found = break_down(contents, by, folders, **options)
            self._table, self.csv = lambda: found.table, lambda: found.csv
        else:
            comparison = compare(contents, by=by, **options)
            self.is_paper = comparison.layout == "paper"
            for metric in comparison.metrics if self.is_paper and comparison.rows else ():
                if not comparison.summaries[metric]:
                    log.warning("No record here has %s, so the table cannot show it.", metric)
            self._table = cache(partial(paper_table if self.is_paper else lay_out, comparison))
            self.csv = partial(comparison_csv, comparison)

    def table(self) -> Table:
        table = replace(self._table(), label=self.label or "tab:results" * self.is_paper)
        if not self.caption:
            return table
        # The units and directions that our caption gave are still needed.
        notes, footnotes = [table.caption, *table.notes], [table.caption, *table.footnotes]
        return replace(table, caption=self.caption, notes=notes, footnotes=footnotes, legend=False)

    def render(self, format: str) -> str:
        if format == "csv":
            return self.csv()
        if format != "tex":
            return (as_text if format == "text" else as_markdown)(self.table())
        floats = (as_paper_latex if self.is_paper else as_latex)(self.table())
        return latex_document(floats, two_columns=self.is_paper) if self.standalone else floats

    def print(self, format: str) -> None:
        """On a terminal, text fits its width."""
        if format == "text" and sys.stdout.isatty():
            bold = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
            width = min(max(shutil.get_terminal_size().columns, 60), 140)
            text = as_text(self.table(), width, bold)
        else:
            text = self.render(format)
        encoding = sys.stdout.encoding or "utf-8"
        try:
            text.encode(encoding)
        except UnicodeEncodeError:
            text = text.translate(_ASCII).encode(encoding, "replace").decode(encoding)
        sys.stdout.write(text)
        sys.stdout.flush()

    def files(self) -> dict[str, Iterable[str]]:
        texts = [[self.render(format)] for format in ("md", "csv", "tex")]
        return dict(zip(FILES, [*texts, scores_csv(self.contents.records)], strict=True))

    def write(self, folder: Path) -> None:
        files = self.files()
        for path in table_paths(Path(folder)):
            replace_file(path, map(str.encode, files[path.name]))


def check_format(format: str, options: dict[str, Any]) -> str:
    """One of `FORMATS`, if it can show what the options ask for."""
    format = choose("format", format, FORMATS)
    for option in ("label", "standalone"):
        if options.get(option) and format != "tex":
            raise BenchError(f"--{option} is for LaTeX. Add --format tex.")
    if options.get("caption") and format == "csv":
        raise BenchError("CSV has no caption. Leave out --caption, or choose another --format.")
    return format


def render_table(contents: Contents, format: str = "text", **options: Any) -> str:
    """The comparison in one of `FORMATS`."""
    return Renderer(contents, **options).render(check_format(format, options))


def print_table(contents: Contents, format: str = "text", **options: Any) -> None:
    """Write the comparison to standard output."""
    Renderer(contents, **options).print(check_format(format, options))


def table_files(contents: Contents, **options: Any) -> dict[str, Iterable[str]]:
    """The files of `tables/` by name, in pieces. The same arguments always give the same text."""
    return Renderer(contents, **options).files()


def write_tables(contents: Contents, folder: Path, **options: Any) -> None:
    """Write `folder/tables/`."""
    Renderer(contents, **options).write(folder)


def table_paths(folder: Path) -> list[Path]:
    return [folder / "tables" / name for name in FILES]
