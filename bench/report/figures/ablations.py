"""Score against each setting that a grid varies."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from matplotlib.axes import Axes

from bench.report import names
from bench.report.figures.canvas import Grid, Plot, fit, numbered, score_label
from bench.report.figures.looks import Look, looks_of
from bench.report.statistics.comparison import Comparison, Summary
from bench.report.statistics.rows import Row, grouped, settings_order
from bench.store.files import safe_name


@dataclass(frozen=True)
class Sweep:
    """One setting varied on one dataset, with the others held.

    Attributes:
        lines: by a model's name, its rows.
        levels: rows of the models that were run at one value only.
        companions: settings that change in step with this one.
    """

    title: str
    lines: dict[str, list[Row]]
    levels: list[Row]
    companions: list[str]


def find_sweeps(rows: list[Row], key: str) -> Iterator[Sweep]:
    for siblings in grouped(rows, lambda row: row.dataset).values():
        varied = [row for row in siblings if key in row.differences]
        companions = _companions(varied, key)
        held = [
            (row, {k: v for k, v in row.differences.items() if k != key and k not in companions})
            for row in varied
        ]
        for alike in grouped(held, lambda pair: repr(pair[1])).values():
            members, others = [row for row, _ in alike], alike[0][1]
            lines = grouped(members, lambda row: row.model_name)
            if max(map(len, lines.values())) < 2:
                continue
            levels = [
                row
                for row in siblings
                if row.block == members[0].block
                and key not in row.protocol | row.variant | members[0].protocol
                and all(item in others.items() for item in row.differences.items())
            ]
            said = {k: v for k, v in others.items() if v or not k.startswith("noise.")}
            title = members[0].dataset_name
            title += f" ({names.settings_text(said, short=True)})" if said else ""
            yield Sweep(title, lines, levels, companions)


def _companions(rows: list[Row], key: str) -> list[str]:
    def distinct(*keys: str) -> int:
        return len({repr([row.differences.get(k) for k in keys]) for row in rows})

    others = dict.fromkeys(k for row in rows for k in row.differences if k != key)
    return [k for k in others if distinct(key) == distinct(k) == distinct(key, k)]


def _positions(values: list[Any]) -> list[float]:
    """Numbers lie where they belong, unless that would crowd their labels."""
    if all(type(value) in (int, float) for value in values):
        closest = min(later - earlier for earlier, later in pairwise(values))
        if 8 * closest >= values[-1] - values[0]:
            return values
    return list(range(len(values)))


def _draw(
    axes: Axes, sweep: Sweep, key: str, summaries: dict[Row, Summary], looks: dict[str, Look]
) -> None:
    found = [row.differences[key] for rows in sweep.lines.values() for row in rows]
    found.sort(key=lambda value: settings_order({key: value}))
    values = {names.value_text(value): value for value in found}
    places = dict(zip(values, _positions(list(values.values())), strict=True))
    for model, rows in sweep.lines.items():
        points = sorted(
            (places[names.value_text(r.differences[key])], summaries[r].mean, summaries[r].sd or 0)
            for r in rows
        )
        x, means, sds = zip(*points, strict=True)
        axes.errorbar(x, means, sds, elinewidth=0.6, capsize=1.5, **looks[model])
    for row in sweep.levels:
        look = looks[row.model_name]
        axes.axhline(summaries[row].mean, color=look["color"], linestyle=look["linestyle"])
    labels = [fit(text, 12, lines=2) for text in places]
    axes.set_xticks(list(places.values()), labels)
    if len(labels) * (max(map(len, labels)) + 1) > 26:
        axes.tick_params(axis="x", labelrotation=90)
    axes.margins(x=0.08)


def ablation_curves(comparison: Comparison, metric: str, width: float) -> Iterator[Plot]:
    summaries = comparison.summaries[metric]
    grid = Grid(width, panel_height=1.85)
    # Only settings have a dot: a fingerprint or a revision is no axis.
    for key in dict.fromkeys(key for row in summaries for key in row.differences if "." in key):
        noise = key.startswith("noise.")
        file_name = f"ablation-{safe_name(key.replace('.', '-'))}-{safe_name(metric)}"
        for name, sweeps in numbered(
            file_name, grid.parts(list(find_sweeps(list(summaries), key)))
        ):
            curved = [row for sweep in sweeps for rows in sweep.lines.values() for row in rows]
            level = [row for sweep in sweeps for row in sweep.levels]
            looks = looks_of(curved + level, lambda row: row.model_name)
            for model in looks.keys() - {row.model_name for row in curved}:
                looks[model]["marker"] = "none"
            companions = [companion for sweep in sweeps for companion in sweep.companions]
            x_label = key.replace("noise.", "Share of ").replace("_", " ") if noise else key
            x_label += f" (with {names.listed(companions)})" if companions else ""
            titles = [sweep.title for sweep in sweeps]
            figure, panels = grid.draw(titles, x_label, score_label(comparison, metric), looks)
            for axes, sweep in zip(panels, sweeps, strict=True):
                _draw(axes, sweep, key, summaries, looks)
            title = comparison.measure(metric).title
            caption = f"{title} against {x_label[0].lower()}{x_label[1:]}, mean ± sd over seeds."
            if any(sweep.levels for sweep in sweeps):
                caption += " A level line without markers is a model that ran at one setting."
            yield Plot(name, caption, figure)
