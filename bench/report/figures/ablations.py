"""Score against each setting that a grid varies, and against the length of a search."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bench.report import names
from bench.report.figures.canvas import Facets, Look, Plot, by_look, fit
from bench.report.figures.scores import Scores
from bench.report.rows import Row, grouped, settings_order
from bench.store.files import safe_name


def _companions(rows: list[Row], key: str) -> list[str]:
    """The settings that change in step with this one."""

    def distinct(*keys: str) -> int:
        return len({repr([row.differences.get(k) for k in keys]) for row in rows})

    others = dict.fromkeys(k for row in rows for k in row.differences if k != key)
    return [k for k in others if distinct(key) == distinct(k) == distinct(key, k)]


def _sweeps(rows: list[Row], key: str) -> Iterator[tuple[str, list[Row], list[Row]]]:
    """Each dataset with its other settings held: the rows that vary, and those that cannot."""
    for siblings in grouped(rows, lambda row: row.dataset).values():
        varied = [row for row in siblings if key in row.differences]
        moving = key, *_companions(varied, key)
        held = {
            row: {k: v for k, v in row.differences.items() if k not in moving} for row in varied
        }
        for members in grouped(varied, lambda row: repr(held[row])).values():  # noqa: B023
            first = members[0]
            if len({(row.model, row.published) for row in members}) < len(members):
                levels = [
                    row
                    for row in siblings
                    if row.block == first.block and key not in row.differences
                    if all(item in held[first].items() for item in row.differences.items())
                ]
                said = {k: v for k, v in held[first].items() if v or not k.startswith("noise.")}
                details = f" ({names.settings_text(said, short=True)})" if said else ""
                yield first.dataset_name + details, members, levels


def _draw(looks: dict[str, Look], axes: Axes, frame: pd.DataFrame) -> None:
    curves = frame[frame["text"] != ""]
    found = dict(zip(curves["text"], curves["setting"], strict=True))
    texts = sorted(found, key=lambda text: settings_order({"": found[text]}))
    x: Any = [found[text] for text in texts]
    # Numbers lie where they belong, unless that would crowd their labels.
    if not all(type(own) in (int, float) for own in x) or 8 * min(np.diff(x)) < x[-1] - x[0]:
        x = range(len(texts))
    curves = curves.assign(x=curves["text"].map(dict(zip(texts, x, strict=True))))
    bars = {"errorbar": "sd", "err_style": "bars", "err_kws": {"elinewidth": 0.6}}
    sns.lineplot(curves, x="x", y="value", ax=axes, **bars, **by_look(looks, "series"))
    for name, mean in frame[frame["text"] == ""].groupby("series")["value"].mean().items():
        axes.axhline(mean, color=looks[str(name)]["color"], dashes=looks[str(name)]["dashes"])
    labels = [fit(text, 12, lines=2) for text in texts]
    axes.set_xticks(x, labels, rotation=90 if len(labels) * (max(map(len, labels)) + 1) > 26 else 0)
    axes.margins(x=0.08)


def ablation_curves(scores: Scores) -> Iterator[Plot]:
    view, places = (
        scores.comparison.view,
        {scores.comparison.rows[i]: i for i in scores.cells["row"]},
    )
    # Only settings have a dot: a fingerprint or a revision is no axis.
    for key in dict.fromkeys(key for row in places for key in row.differences if "." in key):
        points, companions = [], []
        for title, members, levels in _sweeps(list(places), key):
            companions += _companions(members, key)
            for row in members + levels:
                value = row.differences.get(key)
                text = names.value_text(value) if row in members else ""
                points.append(
                    (places[row], title, view.series(row.model, row.published), value, text)
                )
        columns = ["row", "panel", "series", "setting", "text"]
        frame = pd.DataFrame(points, columns=columns, dtype=object).astype({"row": int})
        frame = frame.merge(scores.of(scores.comparison.scores), on="row")
        label = (
            key.replace("noise.", "Share of ").replace("_", " ")
            if key.startswith("noise.")
            else key
        )
        label += f" (with {names.listed(companions)})" if companions else ""
        caption = f"{scores.title} against {label[0].lower()}{label[1:]}, mean ± sd over seeds."
        caption += (
            " A level line is a model that ran at one setting." if "" in {*frame["text"]} else ""
        )
        facets = Facets(scores.width, label, scores.label(), scores.looks, "series", "panel")
        name = scores.name(f"ablation-{safe_name(key.replace('.', '-'))}")
        yield from facets.plots(name, caption, frame, partial(_draw, scores.looks))


def search_curves(scores: Scores) -> Iterator[Plot]:
    """What each search would have scored, had its list been shorter."""
    comparison, metric = scores.comparison, scores.metric
    points = [
        (row.block_name, row.method, count, comparison.value(record, metric))
        for row in comparison.finished
        if row.tuning and row.tuning.count > 1
        for count in range(1, len(row.tuning.search.candidates) + 1)
        for record in row.tuning.chosen(range(count))
    ]
    frame = pd.DataFrame(points, columns=["block_name", "method", "count", "value"]).dropna()

    def draw(axes: Axes, own: pd.DataFrame) -> None:
        sns.lineplot(
            own, x="count", y="value", ax=axes, errorbar=None, markersize=3, **by_look(scores.looks)
        )
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 4, 10]))

    caption = (
        f"Mean {scores.title} against the number of candidates, of which each seed takes the best "
        "on its validation nodes. The first is the starting recipe."
    )
    facets = Facets(scores.width, "Candidates", scores.label(), scores.looks)
    return facets.plots(scores.name("search"), caption, frame, draw)
