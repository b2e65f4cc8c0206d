"""The report: one HTML page, and its figures as files."""

import base64
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from bench.report import names
from bench.report.breakdowns import divided
from bench.report.comparison import Comparison
from bench.report.figures.canvas import PIXELS, Plot, export
from bench.report.figures.catalog import KINDS, Gallery
from bench.report.rows import Row, grouped
from bench.report.sources import read_folders
from bench.report.tables import notes
from bench.report.tables.layouts import Layout, Panel
from bench.report.tables.typeset import Table
from bench.store.files import replace_file

log = logging.getLogger(__name__)

LONGEST_BREAKDOWN = 3000  # lines; a browser is slow with more
MOST_NAMED = 3
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__, "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def as_html(table: Table) -> str:
    """A table as a piece of a page, such as a notebook's."""
    return _TEMPLATES.get_template("table.html.jinja").render(table=table)


def write_report(
    folder: Path,
    baseline: str | None = None,
    metrics: Sequence[str] | None = None,
    figure_width: float = 6.75,
    figures: Sequence[str] = (),
    **options: Any,
) -> Path:
    """Write `folder/report/` and return the page's path. The options are the command's."""
    gallery = Gallery.of(read_folders([folder]), folder, baseline, metrics, figure_width, **options)
    if not metrics and "all" not in figures:
        gallery = replace(gallery, metrics=gallery.usual_metrics or gallery.metrics)
    every = [(kind, plot) for kind in KINDS for plot in gallery.plots(kind)]
    plots = [own for own in every if own[1].is_telling or "all" in figures]
    if figures and "all" not in figures:
        plots = list({own[1].name: own for name in figures for own in gallery.named(name)}.values())
    comparison, page = gallery.comparison, folder / "report" / "report.html"
    earlier, rows = _figures_named_in(page), comparison.finished
    log.info("Drawing %s.", names.counted(len(plots), "figure"))
    drawn = [_draw(*own, page.parent) for own in plots]
    counts = {
        "dataset": len({row.dataset for row in rows}),
        "model": len({row.model for row in rows}),
        "trial": sum(len(row.records) for row in rows),
    }
    shown = replace(comparison, metrics=gallery.metrics)
    html = _TEMPLATES.get_template("report.html.jinja").render(
        title=folder.resolve().name,
        extent=", ".join(names.counted(number, noun) for noun, number in counts.items()),
        findings=list(findings(comparison, gallery.metrics[0])),
        notes=[note for kind in notes.every_note(shown) for note in kind],
        views=list(_views(comparison, gallery.metrics)),
        figures=drawn,
        others=list(
            dict.fromkeys(own[0] for own in every if own[0] not in {kind for kind, *_ in plots})
        ),
        breakdowns=list(_breakdowns(gallery)),
        provenance=[own for own in _provenance(comparison.rows) if own.body],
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


def _draw(kind: str, plot: Plot, target: Path) -> dict[str, Any]:
    """Write a figure, and give what the page needs of it."""
    files = export(figure := plot.figure())
    for ending, content in files.items():
        replace_file(target / f"{plot.name}.{ending}", content)
    png, pixels = base64.b64encode(files["png"]).decode(), round(PIXELS * figure.get_figwidth())
    return plot._asdict() | {"heading": KINDS[kind].heading, "pixels": pixels, "png": png}


def findings(comparison: Comparison, metric: str) -> Iterator[str]:
    """The few sentences that open the page."""
    if not comparison.baseline:
        yield "No trial has finished."
        return
    cells, title = comparison.cells.query("metric == @metric"), comparison.measure(metric).title
    ranking, best = comparison.rankings.get(metric), cells[cells["best"]]
    if ranking and (ranks := ranking.mean_ranks):
        leaders = names.listed(name for name, rank in ranks.items() if rank == min(ranks.values()))
        yield f"Over {len(ranking.datasets)} datasets, the best {title} rank goes to {leaders}."
    elif 0 < len(best) <= MOST_NAMED:
        winners = names.listed(best["method"] + " on " + best["block_name"])
        yield f"The best mean {title} goes to {winners}."
    if (tested := cells[cells["verdict"] != ""].dropna(subset="p")).empty:
        yield f"No difference from {comparison.baseline} in {title} could be tested."
        return
    marked = tested[tested["verdict"] != "not significant"]
    found = f"{len(marked) or 'none'} {'are' if len(marked) > 1 else 'is'} significant"
    yield f"Of {names.counted(len(tested), 'difference')} from {comparison.baseline}, {found}."
    for verdict, own in marked.groupby("verdict"):
        models = own.groupby("method", sort=False)["block_name"].agg(list)
        cases = [
            f"{method} on {names.listed(places)}"
            if len(places) <= MOST_NAMED
            else f"{method} on {len(places)} datasets"
            for method, places in sorted(models.items(), key=lambda pair: -len(pair[1]))
        ]
        if len(cases) > MOST_NAMED:
            cases[MOST_NAMED:] = [names.counted(len(cases) - MOST_NAMED, "other model")]
        yield f"{str(verdict).title()}: {'; '.join(cases)}."


def _views(comparison: Comparison, first: list[str]) -> Iterator[dict[str, Any]]:
    """The tables that the page's switch shows for each metric."""
    layout, metrics = Layout(comparison), list(dict.fromkeys([*first, *comparison.metrics]))
    scores = dict(zip(layout.lines["metric"].unique(), layout.scores, strict=True))
    tests = dict(zip(layout.tested["family"].unique(), layout.differences, strict=True))
    for metric in (metric for metric in metrics if metric in scores):
        table = Table(notes.caption(comparison, metric), [scores[metric]])
        yield {"metric": metric, "table": table, "differences": tests.get(metric)}


def _breakdowns(gallery: Gallery) -> Iterator[tuple[str, list[Panel]]]:
    for by in "degree", "frequency", "label":
        if parts := divided(gallery.comparison, by, gallery.details):
            is_short = len(parts.cells) <= LONGEST_BREAKDOWN * len(parts.metrics)
            yield by, Layout(parts).panels if is_short else []


def _span(numbers: Iterable[int]) -> str:
    rising = sorted(numbers)
    return "–".join(f"{end:,}" for end in dict.fromkeys([rising[0], rising[-1]]))


def _provenance(rows: list[Row]) -> Iterator[Panel]:
    protocols = [
        {
            "Dataset": own[0].block_name,
            "Split": names.split_text(own[0].experiment),
            "Train / validation / test": " / ".join(
                _span(r.split_sizes.get(part, 0) for r in records) for part in names.PARTS
            ),
            "Distinct splits": len({record.split_digest for record in records}),
            "Decision rule": names.decision_text(own[0].experiment),
            "Labels left out of AP and AUROC": _span(
                r.labels_left_out.get("test", 0) for r in records
            ),
            "Fingerprint": own[0].experiment.fingerprint[:12],
        }
        for own in grouped(rows, lambda row: row.block).values()
        if (records := [record for row in own for record in row.records])
    ]
    yield Panel.of("Protocol", pd.DataFrame(protocols))
    machines = grouped(
        (record for row in rows for record in row.records),
        lambda r: (
            f"{r.device}: {r.device_name}",
            r.threads,
            r.code_version,
            tuple(sorted(r.libraries.items())),
        ),
    )
    origins = [
        {
            "Trials": len(own),
            "Seconds": f"{sum(record.seconds for record in own):,.1f}",
            "Dates": " to ".join(
                dict.fromkeys(end(r.created for r in own)[:10] for end in (min, max))
            ),
            "Device": device,
            "Threads": threads,
            "Code version": version,
            "Libraries": ", ".join(f"{name} {number}" for name, number in libraries),
        }
        for (device, threads, version, libraries), own in machines.items()
    ]
    yield Panel.of("Machines and software", pd.DataFrame(origins))
    settings = [
        {
            "Row": row.name,
            "Key": own[0].experiment.key,
            "Revision": own[0].experiment.revision,
            "Seeds": " ".join(str(record.seed) for record in own),
            "Settings": names.settings_text(own[0].experiment.flat_settings),
        }
        for row in rows
        for own in grouped(row.records, lambda record: record.trial[0]).values()
    ]
    yield Panel.of("Every experiment's settings", pd.DataFrame(settings))
