"""The report: one HTML page, and its figures as files."""

import base64
import logging
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2

from bench.errors import BenchError
from bench.report import names
from bench.report.figures import ablations, labels, learning, scores
from bench.report.figures.canvas import Plot, house_style
from bench.report.page import provenance
from bench.report.page.findings import findings
from bench.report.sources import read_folders
from bench.report.statistics.comparison import (
    Comparison,
    choose,
    compare,
    stored_metrics,
    usual_metrics,
)
from bench.report.statistics.rows import method_names
from bench.report.tables import notes, panels
from bench.store.files import replace_file
from bench.store.folder import ResultsFolder

log = logging.getLogger(__name__)

_FIGURES_BY_METRIC = {
    "Each seed's score": scores.seed_scores,
    "Paired differences": scores.paired_differences,
    "Ablations": ablations.ablation_curves,
    "Time against score": scores.time_against_score,
}


def write_report(
    folder: Path,
    baseline: str | None = None,
    metrics: Sequence[str] | None = None,
    figure_width: float = 6.75,
    **options: Any,
) -> Path:
    """Write `folder/report/` and return the page's path.

    The tables cover every stored metric. Figures of scores are drawn for `metrics`, and are at
    most `figure_width` inches wide.
    """
    if not 3 <= figure_width <= 20:
        raise BenchError(f"--figure-width is {figure_width}. Give 3 to 20 inches.")
    contents = read_folders([folder])
    stored = stored_metrics(contents)
    drawn = [choose("metric", metric, stored) for metric in metrics or ()]
    drawn = list(dict.fromkeys(drawn or [*usual_metrics(contents), *stored[:2]]))
    if baseline is None:  # GCN comes first in this order
        models = (record.experiment.model for record in contents.records)
        baseline = min(models, key=names.model_order, default=None)
    comparison = compare(contents, [*drawn, *stored], layout="wide", baseline=baseline, **options)

    page = folder / "report" / "report.html"
    earlier = _figures_named_in(page)
    log.info("Drawing the figures of %s.", names.counted(len(contents.records), "trial"))
    with house_style():
        sections = _draw(comparison, drawn, figure_width, ResultsFolder(folder), page.parent)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = environment.get_template("report.html.jinja").render(
        title=folder.resolve().name,
        extent=_extent(comparison),
        caption=notes.caption(comparison),
        views=[_view(comparison, metric, drawn) for metric in comparison.metrics],
        trouble=list(notes.trouble_notes(comparison)),
        sections=sections,
        protocol=provenance.protocol_panel(comparison.rows),
        settings=provenance.settings_panel(comparison.rows),
        provenance=provenance.provenance_panel(contents.records),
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
        "trial": len(comparison.contents.records),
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
        "name": names.metric_name(metric),
        "figures": metric if metric in drawn else next(iter(drawn), metric),
        "findings": findings(alone, metric),
        "panels": [*panels.score_panels(alone), panels.rank_panel(alone)],
        "differences": list(panels.contrast_panels(alone)),
        "notes": [*notes.reading_notes(alone), *notes.statistics_notes(alone)],
    }


def _draw(
    comparison: Comparison, metrics: list[str], width: float, results: ResultsFolder, target: Path
) -> dict[str, list[dict[str, Any]]]:
    """Write every figure, and return by heading what the page needs of them."""

    def saved(plots: Iterable[Plot], metric: str = "") -> list[dict[str, Any]]:
        figures = []
        for plot in plots:
            files = plot.export()
            for ending, content in files.items():
                replace_file(target / f"{plot.name}.{ending}", content)
            figures.append(
                {
                    "name": plot.name,
                    "caption": plot.caption,
                    "metric": metric,
                    "pixels": round(125 * plot.figure.get_figwidth()),
                    "png": base64.b64encode(files["png"]).decode(),
                }
            )
        return figures

    sections = {
        heading: [figure for m in metrics for figure in saved(draw(comparison, m, width), m)]
        for heading, draw in _FIGURES_BY_METRIC.items()
    }
    details = {
        row: seeds
        for row in comparison.rows
        if (seeds := {r.seed: found for r in row.records if (found := results.details(r))})
    }
    everyone = method_names(comparison.rows)
    return sections | {
        "Learning curves": saved(learning.learning_curves(details, everyone, width)),
        "Per-label F1": saved(labels.label_f1(details, everyone, width)),
        "Label similarity": saved(labels.label_similarity(details, width)),
    }
