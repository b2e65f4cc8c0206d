"""Tables from stored records, for files and for standard output.

`options` are those of `compare`, and `caption`, `label`, `standalone`, `candidates` and
`folders`.
"""

import logging
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from bench.errors import BenchError
from bench.report import names
from bench.report.breakdowns import confusion, divided, read_details
from bench.report.comparison import Comparison, compare
from bench.report.rows import Row
from bench.report.tables import notes
from bench.report.tables.candidates import appendix, appendix_sheet, searches_of
from bench.report.tables.layouts import PARTS, Layout, confusion_panel
from bench.report.tables.notes import RESCORE, Note
from bench.report.tables.typeset import Table, as_csv, as_latex, as_markdown, as_text, csv_line
from bench.report.view import choose
from bench.store.files import replace_file
from bench.store.folder import Contents
from bench.store.records import Record

log = logging.getLogger(__name__)

FORMATS = ("text", "md", "csv", "tex")
FILES = ("comparison.md", "comparison.csv", "comparison.tex", "scores.csv")
SCORE_COLUMNS = ["dataset", "model", "seed", "split", "metric", "value"]
SCORE_COLUMNS += ["experiment", "variant", "device", "note"]
_ASCII = str.maketrans("±–−─↑↓Δ†‡‘’", "~---^vd!#''")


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
        candidates: bool = False,
        **options: Any,
    ) -> None:
        if label is not None and not re.fullmatch(r"[\w:.-]+", label, re.ASCII):
            raise BenchError(f"--label {label!r} may hold only letters, digits and : . - _")
        self.caption, self.label, self.standalone = caption, label, standalone
        self.matrices: dict[Row, pd.DataFrame] = {}
        by = by and choose("--by value", by, ("device", "confusion", *PARTS))
        if by and by != "device":
            self.comparison = self._breakdown(contents, by, folders, **options)
        else:
            self.comparison = compare(contents, by=by, **options)
        if candidates and (by or options.get("baseline") or options.get("metrics")):
            raise BenchError(
                "--candidates shows no test score. Leave out --by, --baseline and --metrics."
            )
        self.searches = searches_of(self.comparison, folders) if candidates else []
        self.is_paper = self.comparison.layout == "paper" and not candidates
        if self.is_paper and self.comparison.finished:
            for metric in sorted({*self.comparison.metrics} - {*self.comparison.scores["metric"]}):
                log.warning("No record here has %s, so the table cannot show it.", metric)

    def _breakdown(
        self,
        contents: Contents,
        by: str,
        folders: Sequence[Path],
        metrics: Any = None,
        **options: Any,
    ) -> Comparison:
        for option, usual in (("layout", "long"), ("split", "test")):
            if (options.get(option) or usual).lower() != usual:
                raise BenchError(f"--by {by} has no --{option} {options[option]}. Leave one out.")
        whole = compare(contents, **options)
        details = read_details(whole.rows, folders) if by in ("label", "confusion") else {}
        if by == "confusion":
            if metrics or whole.baseline or not whole.deviations:
                raise BenchError(
                    "--by confusion only counts nodes. Leave out --metrics, --baseline and "
                    "--no-deviations."
                )
            if all(row.experiment.task == "multilabel" for row in whole.rows):
                raise BenchError("A confusion matrix is for single-label data. Use --by label.")
            found = {row: confusion(seeds) for row, seeds in details.items()}
            self.matrices = {row: matrix for row, matrix in found.items() if matrix is not None}
            if self.matrices:
                return whole
        elif parts := divided(whole, by, details):
            asked = [metrics] if isinstance(metrics, str) else metrics or parts.metrics
            shown = dict.fromkeys(choose(f"metric by {by}", name, parts.metrics) for name in asked)
            return replace(parts, metrics=list(shown))
        raise BenchError(f"These records hold no scores by {by}. {RESCORE}")

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.comparison)

    @cached_property
    def table(self) -> Table:
        if self.searches:
            own = appendix(self.searches)
            caption = Note(self.caption) if self.caption else own.caption
            return replace(own, caption=caption, label=self.label or "")
        if self.matrices:
            caption = Note(
                "Test nodes by true class (rows) and predicted class, as means over seeds."
            )
            panels = [confusion_panel(row, matrix) for row, matrix in self.matrices.items()]
        else:
            caption, panels = notes.caption(self.comparison), self.layout.panels
        label = self.label or ("tab:results" if self.is_paper else "")
        if not self.caption:
            return Table(caption, panels, notes.notes(self.comparison), label)
        others = notes.notes(self.comparison, notes.MOST_NOTES - 1)  # our caption is still needed
        return Table(Note(self.caption), panels, [caption, *others], label, has_legend=False)

    def _sheet(self) -> pd.DataFrame:
        if self.searches:
            return appendix_sheet(self.searches)
        if not self.matrices:
            return self.layout.sheet
        lines = [
            (
                row.dataset,
                row.model,
                names.settings_text(row.differences),
                *classes,
                round(nodes, 4),
            )
            for row, matrix in self.matrices.items()
            for classes, nodes in matrix.stack().items()
        ]
        columns = ["dataset", "model", "variant", "true", "predicted", "nodes"]
        return pd.DataFrame(lines, columns=columns)

    def render(self, format: str) -> str:
        if format == "csv":
            return as_csv(self._sheet())
        if format == "tex":
            return as_latex(self.table, self.is_paper, self.standalone)
        return (as_text if format == "text" else as_markdown)(self.table)

    def print(self, format: str) -> None:
        """On a terminal, text fits its width."""
        if format == "text" and sys.stdout.isatty():
            is_styled = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
            width = min(max(shutil.get_terminal_size().columns, 60), 140)
            text = as_text(self.table, width, is_styled)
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
        """Those of `tables/` by name, in pieces. The same records always give the same text."""
        texts = [[self.render(format)] for format in ("md", "csv", "tex")]
        return dict(zip(FILES, [*texts, _scores_csv(self.comparison.rows)], strict=True))

    def write(self, folder: Path) -> None:
        files = self.files()
        for path in table_paths(Path(folder)):
            replace_file(path, map(str.encode, files[path.name]))


@cache
def _score_order(split: str, metrics: tuple[str, ...]) -> list[tuple[str, str]]:
    """A split's metrics in order, each with its note."""
    return [
        (metric, f"uses {split} labels" if names.uses_true_labels(metric) else "")
        for metric in sorted(metrics, key=names.metric_order)
    ]


def _values(record: Record) -> Iterator[tuple[str, str, float, str]]:
    for split, scores in sorted(record.scores.items(), reverse=True):
        for metric, note in _score_order(split, tuple(scores)):
            yield split, metric, scores[metric], note
    yield "train", "seconds", record.seconds, ""


def score_frame(rows: Sequence[Row]) -> pd.DataFrame:
    """One stored value a line. Scores lie in 0 to 1."""
    lines = [
        (row.dataset, row.model, r.seed, *value, r.experiment.key, variant, r.device, note)
        for row, variant in ((row, names.settings_text(row.differences)) for row in rows)
        for r in row.records
        for *value, note in _values(r)
    ]
    return pd.DataFrame(lines, columns=SCORE_COLUMNS)


def _scores_csv(rows: Sequence[Row]) -> Iterator[str]:
    """`score_frame` with each text quoted once. There may be a million lines."""
    quoted = cache(lambda *texts: csv_line(texts))
    yield f"{quoted(*SCORE_COLUMNS)}\n"
    for row in rows:
        variant = names.settings_text(row.differences)
        for record in row.records:
            before = f"{quoted(row.dataset, row.model)},{record.seed}"
            after = quoted(record.experiment.key, variant, record.device)
            yield "".join(
                [
                    f"{before},{quoted(s, m)},{v!r},{after},{note}\n"
                    for s, m, v, note in _values(record)
                ]
            )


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
    Renderer(contents, **options).print(check_format(format, options))


def write_tables(contents: Contents, folder: Path, **options: Any) -> None:
    Renderer(contents, **options).write(folder)


def table_paths(folder: Path) -> list[Path]:
    return [folder / "tables" / name for name in FILES]
