"""The report: one HTML page, and its figures as files."""

import base64
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2

from bench.report import names
from bench.report.figures.canvas import PIXELS, house_style
from bench.report.figures.catalog import KINDS, Gallery
from bench.report.page import provenance
from bench.report.page.findings import findings
from bench.report.sources import read_folders
from bench.report.statistics.comparison import Comparison
from bench.report.statistics.parts import divide, part_metrics
from bench.report.tables import notes, panels
from bench.report.tables.breakdowns import by_part
from bench.store.files import replace_file

log = logging.getLogger(__name__)

LONGEST_BREAKDOWN = 3000  # lines; a browser is slow with more
_BREAKDOWNS = {"degree": "degree", "frequency": "frequency", "label": "label-f1"}  # and its figure
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__, "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def as_html(table: panels.Table) -> str:
    """A table as a piece of a page, such as a notebook's."""
    return _TEMPLATES.get_template("table.html.jinja").render(table=table)


def write_report(
    folder: Path,
    baseline: str | None = None,
    metrics: Sequence[str] | None = None,
    figure_width: float = 6.75,
    **options: Any,
) -> Path:
    """Write `folder/report/` and return the page's path.

    The tables cover every stored metric. Figures of scores are drawn for `metrics`, and are at
    most `figure_width` inches wide. `options` choose and name rows, as in a table.
    """
    gallery = Gallery.of(read_folders([folder]), folder, baseline, metrics, figure_width, **options)
    comparison, drawn = gallery.comparison, gallery.metrics
    records = [record for row in comparison.rows for record in row.records]

    page = folder / "report" / "report.html"
    earlier = _figures_named_in(page)
    log.info("Drawing the figures of %s.", names.counted(len(records), "trial"))
    with house_style():
        sections = _draw(gallery, page.parent)
    html = _TEMPLATES.get_template("report.html.jinja").render(
        title=folder.resolve().name,
        extent=_extent(comparison),
        caption=notes.caption(comparison),
        views=[_view(comparison, metric, drawn) for metric in comparison.metrics],
        trouble=list(notes.trouble_notes(comparison)),
        sections=sections,
        breakdowns=dict(_breakdowns(gallery)),
        protocol=provenance.protocol_panel(comparison.rows),
        settings=provenance.settings_panel(comparison.rows),
        provenance=provenance.provenance_panel(records),
    )
    replace_file(page, html.encode(errors="replace"))

    # A figure that an earlier page showed would be out of date. Other files are the user's.
    for name in earlier - _figures_named_in(page):
        for ending in ("png", "pdf"):
            with suppress(OSError):
                (page.parent / f"{name}.{ending}").unlink()
    return page


def _figures_named_in(page: Path) -> set[str]:
    try:
        return set(re.findall(r'<figure id="([\w-]+)"', page.read_text("utf-8", "replace")))
    except OSError:
        return set()


def _extent(comparison: Comparison) -> str:
    finished = [row for row in comparison.rows if row.records]
    counts = {
        "dataset": len({row.dataset for row in finished}),
        "model": len({row.model for row in finished}),
        "trial": sum(len(row.records) for row in finished),
    }
    return ", ".join(names.counted(number, noun) for noun, number in counts.items())


def _view(comparison: Comparison, metric: str, drawn: list[str]) -> dict[str, Any]:
    """What the page shows while the switch is at `metric`."""
    alone = replace(
        comparison,
        metrics=[metric],
        contrasts={m: found for m, found in comparison.contrasts.items() if m == metric},
        rankings={m: found for m, found in comparison.rankings.items() if m == metric},
    )
    return {
        "metric": metric,
        "name": comparison.measure(metric).title,
        "figures": metric if metric in drawn else next(iter(drawn), metric),
        "findings": findings(alone, metric),
        "panels": [*panels.score_panels(alone), panels.rank_panel(alone)],
        "differences": list(panels.contrast_panels(alone)),
        "notes": [*notes.reading_notes(alone), *notes.statistics_notes(alone)],
    }


def _breakdowns(gallery: Gallery) -> Iterator[tuple[str, panels.Table]]:
    """By the heading of the figures that each follows."""
    comparison = gallery.comparison
    for by, kind in _BREAKDOWNS.items():
        blocks = divide(comparison.rows, by, gallery.details)
        if sum(len(part.rows) for parts in blocks for part in parts) > LONGEST_BREAKDOWN:
            hint = f"The table is too long for this page. `python -m bench table --by {by}` has it."
            yield KINDS[kind].heading, panels.Table(hint, [], [])
        elif blocks:
            yield KINDS[kind].heading, by_part(comparison, by, blocks, part_metrics(blocks)).table


def _draw(gallery: Gallery, target: Path) -> dict[str, list[dict[str, Any]]]:
    """Write every figure, and return by heading what the page needs of them."""
    sections: dict[str, list[dict[str, Any]]] = {kind.heading: [] for kind in KINDS.values()}
    for kind in KINDS.values():
        for metric, plot in gallery.plots(kind):
            files = plot.export()
            for ending, content in files.items():
                replace_file(target / f"{plot.name}.{ending}", content)
            sections[kind.heading].append(
                {
                    "name": plot.name,
                    "caption": plot.caption,
                    "metric": metric,
                    "pixels": round(PIXELS * plot.figure.get_figwidth()),
                    "png": base64.b64encode(files["png"]).decode(),
                }
            )
    return sections
