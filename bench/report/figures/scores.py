"""Figures of a comparison's scores: each seed, differences, ranks, slices and time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bench.report import names
from bench.report.breakdowns import divided
from bench.report.comparison import Comparison
from bench.report.figures.canvas import (
    CHARACTER,
    COLUMN,
    Facets,
    Look,
    Plot,
    PrintFigure,
    fit,
    plain_log_ticks,
)
from bench.report.statistics import ALPHA, critical_difference, friedman_p
from bench.report.view import PER_CENT
from bench.store.files import safe_name

FEW_MODELS, MOST_RANKED = 4, 25
FEWEST_DATASETS, ENOUGH_DATASETS = 5, 10
_VERDICTS: dict[str, Look] = {
    "better": {"marker": "^", "markersize": 5},
    "worse": {"marker": "v", "markersize": 5},
    "not significant": {"marker": "o", "markerfacecolor": "white"},
    "not tested": {"marker": "x"},
}
_SLICES = {"degree": "Degree (test nodes)", "frequency": "Label frequency (labels)"}


@dataclass(frozen=True)
class Scores:
    """What the figures of one metric are drawn from."""

    comparison: Comparison
    metric: str
    width: float
    looks: dict[str, Look]

    def of(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame[frame["metric"] == self.metric]

    @cached_property
    def cells(self) -> pd.DataFrame:
        return self.of(self.comparison.cells).dropna(subset="mean")

    @property
    def title(self) -> str:
        return self.comparison.measure(self.metric).title

    def name(self, kind: str) -> str:
        return f"{kind}-{safe_name(self.metric)}"

    def label(self, is_difference: bool = False) -> str:
        """That of an axis of scores, or of their differences from the baseline's."""
        measure = self.comparison.measure(self.metric)
        title = f"Δ {self.title} from {self.comparison.baseline}" if is_difference else self.title
        remarks = [
            "points" if is_difference and measure.unit == PER_CENT else measure.unit.strip("s"),
            "lower is better" if measure.is_score and measure.sign < 0 else "",
            "uses test labels" if names.uses_true_labels(self.metric) else "",
        ]
        return f"{title} ({', '.join(filter(None, remarks))})".removesuffix(" ()")


class _Lines:
    """Facets whose panels have a named line for each value of the column `y`."""

    def __init__(self, scores: Scores, frame: pd.DataFrame, y: str, by: str) -> None:
        found = list(frame[y].unique())
        self.names = (
            [own for own in scores.comparison.methods if own in found] if y == "method" else found
        )
        self.labels = {name: fit(name, 26 if scores.width < 5 else 44) for name in self.names}
        wrapped = [label.split("\n") for label in self.labels.values()] or [[""]]
        most = max(frame.groupby(by)[y].nunique(), default=0)
        # One dataset's grid would leave empty lines in every other dataset's panel.
        self.are_shared, self.y = len(found) <= most + 3, y
        count = len(found) if self.are_shared else most
        margin = 0.1 + 0.9 * CHARACTER * max(len(line) for label in wrapped for line in label)
        self.facets = partial(
            Facets,
            scores.width,
            by=by,
            margin=margin,
            panel_height=max(1.0, 0.5 + 0.13 * max(map(len, wrapped)) * count),
            panel_width=1.6 if self.are_shared else 1.6 + margin,
        )

    def places(self, frame: pd.DataFrame) -> pd.Series:
        return frame[self.y].map(self._shown(frame).index)

    def _shown(self, frame: pd.DataFrame) -> list[str]:
        return [name for name in self.names if self.are_shared or name in {*frame[self.y]}]

    def name(self, axes: Axes, frame: pd.DataFrame) -> None:
        is_named = not self.are_shared or axes.get_subplotspec().is_first_col()  # type: ignore[union-attr]
        labels = [self.labels[name] if is_named else "" for name in self._shown(frame)]
        axes.set_yticks(range(len(labels)), labels)
        axes.set_ylim(len(labels) - 0.4, -0.6)
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="y")


def seed_scores(scores: Scores) -> Iterator[Plot]:
    frame = scores.of(scores.comparison.scores)
    lines = _Lines(scores, frame, "method", "block_name")
    colours = {name: look["color"] for name, look in scores.looks.items()}

    def draw(axes: Axes, own: pd.DataFrame) -> None:
        spread = own.groupby("row")["seed"].transform(lambda s: (s.rank() - 0.5) / len(s) - 0.5)
        own = own.assign(line=lines.places(own), y=lines.places(own) + spread / 2)
        dots = {"palette": colours, "s": 9, "linewidth": 0, "alpha": 0.75, "legend": False}
        sns.scatterplot(own, x="value", y="y", hue="method", ax=axes, **dots)
        means = own.groupby("line")["value"].mean()
        axes.vlines(means, means.index - 0.38, means.index + 0.38, color="black")
        lines.name(axes, own)

    caption = f"{scores.title}. A dot is one seed, and a bar is their mean."
    return lines.facets(scores.label()).plots(scores.name("seeds"), caption, frame, draw)


def differences(scores: Scores) -> Iterator[Plot]:
    if not scores.comparison.baseline:
        return
    frame = scores.cells.query("verdict != ''").dropna(subset="diff")
    frame = frame.assign(verdict=frame["verdict"].where(frame["p"].notna(), "not tested"))
    # With few models, datasets share an axis, so that the sizes of the gaps can be compared.
    is_by_model = frame["method"].nunique() < min(FEW_MODELS + 1, frame["block"].nunique())
    y, by = ("block_name", "method") if is_by_model else ("method", "block_name")
    lines, ends = _Lines(scores, frame, y, by), frame[["diff", "ci_low", "ci_high"]].stack()

    def draw(axes: Axes, own: pd.DataFrame) -> None:
        axes.axvline(0, color="black", linewidth=0.6)
        for cell, line in zip(own.itertuples(), lines.places(own), strict=True):
            colour = scores.looks[cell.method]["color"]
            axes.plot([cell.ci_low, cell.ci_high], [line, line], color=colour)
            axes.plot(cell.diff, line, color=colour, **_VERDICTS[cell.verdict])
        axes.update_datalim([(x, 0) for x in (-0.1, 0.1, *(ends.dropna() if is_by_model else ()))])
        lines.name(axes, own)

    legend = {name: look | {"color": "#555555"} for name, look in _VERDICTS.items()}
    caption = (
        f"{scores.title}. The mean difference from {scores.comparison.baseline} on the same seeds, "
        f"with its 95% interval. Triangles have p < {ALPHA} after Holm's correction."
    )
    facets = lines.facets(scores.label(is_difference=True), looks=legend, hue="verdict")
    yield from facets.plots(
        scores.name("differences"), caption, frame, draw, frame["p"].notna().any()
    )


def ranks(scores: Scores) -> Iterator[Plot]:
    """The critical-difference diagram of Demšar (2006)."""
    ranking = scores.comparison.rankings.get(scores.metric)
    if ranking is None or not 1 < len(ranking.mean_ranks) <= MOST_RANKED:
        return
    places = pd.Series(ranking.mean_ranks).sort_values(kind="stable")
    models, datasets = len(places), len(ranking.datasets)
    gap, p = critical_difference(models, datasets), friedman_p(list(places), datasets)
    within = [places[places - low < (gap if p < ALPHA else math.inf)].max() for low in places]
    spans = pd.DataFrame({"low": places, "high": within})
    spans = spans[(spans["low"] < spans["high"]) | places.duplicated(keep=False)]
    bars = spans.drop_duplicates("high").values
    verdict = f"Nemenyi's test, p < {ALPHA}: CD = {gap:.2f}"
    # The second is what a model that always wins needs to differ from one that always loses.
    needed = max(FEWEST_DATASETS, math.floor(datasets * (gap / (models - 1)) ** 2) + 1)
    if datasets < needed:
        verdict = f"Too few datasets for a test, which needs {needed}"
    elif p >= ALPHA:
        verdict = f"No difference by Friedman's test (p = {p:.2f})"

    def draw() -> PrintFigure:
        width, top = min(scores.width, 1.4 * COLUMN), 0.45 * len(bars) + 1
        labels = [f"{fit(str(name), int(8 * width))} ({rank:.2f})" for name, rank in places.items()]
        line_height = 0.15 + 0.12 * max(label.count("\n") for label in labels)
        figure = PrintFigure((width, 0.75 + line_height * (top + models)), layout="constrained")
        axes, left = figure.add_subplot(), 1 - 0.04 * models
        for line, (name, rank) in enumerate(places.items()):
            look: Look = scores.looks[str(name)] | {
                "dashes": (1, 0),
                "linewidth": 0.8,
                "markevery": [1],
            }
            axes.plot([left, rank, rank], [top + line, top + line, 0], **look)
        for line, ends in enumerate(bars, 1):
            axes.plot(ends, [0.45 * line] * 2, color="black", lw=2.2, solid_capstyle="round")
        axes.set(xlim=(left, 1.04 * models), ylim=(top + models - 0.5, 0))
        axes.set_yticks([top + line for line in range(models)], labels)
        axes.tick_params(axis="y", length=0)
        axes.xaxis.set_major_locator(MaxNLocator(13, integer=True))
        axes.xaxis.tick_top()
        axes.spines[["left", "bottom"]].set_visible(False)
        axes.spines["top"].set(visible=True, bounds=(1, models))
        figure.suptitle(
            fit(f"Mean rank by {scores.title} across {datasets} datasets", int(14 * width))
        )
        figure.supxlabel(verdict, fontsize=7.5)
        return figure

    caption = (
        f"Mean rank by {scores.title}; 1 is best. A bar joins models that the tests of Friedman "
        "and Nemenyi do not tell apart, which does not make them equal."
    )
    caption += f" With {datasets} datasets, they miss much." if datasets < ENOUGH_DATASETS else ""
    yield Plot(scores.name("ranks"), caption, draw, datasets >= needed)


def slices(by: str, are_gains: bool, scores: Scores) -> Iterator[Plot]:
    parts, baseline = (
        divided(scores.comparison, by, {}, [scores.metric]),
        scores.comparison.baseline,
    )
    if not parts or (are_gains and not baseline):
        return
    frame = scores.of(parts.cells).assign(centre=lambda own: own["mean"], bar=lambda own: own["sd"])
    caption = f"{scores.title} in each slice, mean ± sd over seeds."
    if are_gains:
        frame = frame.assign(centre=frame["diff"], bar=frame["ci_high"] - frame["diff"])
        caption = (
            f"{scores.title} in each slice: the difference from {baseline}, with its 95% interval."
        )

    def draw(axes: Axes, own: pd.DataFrame) -> None:
        sizes, lines = (
            own.groupby("part", sort=False)["size"].mean(),
            own.groupby("method", sort=False),
        )
        for place, (method, line) in enumerate(lines):
            shift = (place - (len(lines) - 1) / 2) * min(0.08, 0.55 / len(lines))
            x, look = sizes.index.get_indexer(line["part"]) + shift, scores.looks[str(method)]
            axes.errorbar(x, line["centre"], line["bar"].fillna(0), elinewidth=0.6, ms=3.5, **look)
        if are_gains:
            axes.axhline(0, color="black", linewidth=0.6, zorder=1)
        axes.set_xticks(
            range(len(sizes)), [f"{part}\n({size:.0f})" for part, size in sizes.items()]
        )
        axes.set_xlim(-0.5, len(sizes) - 0.5)

    # It says something where a model is better in one slice, and worse in another.
    verdicts = frame[frame["verdict"].isin(["better", "worse"])].groupby("row")["verdict"].nunique()
    is_telling = are_gains and any(verdicts > 1) and frame["method"].nunique() <= FEW_MODELS + 1
    room = max(2, 0.5 + CHARACTER * 5 * frame["part"].str.len().max())
    label = scores.label(are_gains)
    facets = Facets(scores.width, _SLICES[by], label, scores.looks, panel_width=room)
    name, caption = (
        scores.name(f"{by}-gain" if are_gains else by),
        f"{caption} A slice's size is in brackets.",
    )
    yield from facets.plots(name, caption, frame.dropna(subset="centre"), draw, is_telling)


def time_against_score(scores: Scores) -> Iterator[Plot]:
    rows = [scores.comparison.rows[place] for place in scores.cells["row"]]
    frame = scores.cells.assign(
        seconds=[sum(r.seconds for r in row.records) / len(row.records) for row in rows]
    )
    frame = frame.query("seconds > 0 and metric != 'seconds'")

    def draw(axes: Axes, own: pd.DataFrame) -> None:
        for cell in own.fillna({"sd": 0}).itertuples():
            axes.errorbar(
                cell.seconds, cell.mean, cell.sd, elinewidth=0.7, **scores.looks[cell.method]
            )
        axes.set(xscale="log", xlim=(own["seconds"].min() / 1.4, own["seconds"].max() * 1.4))
        plain_log_ticks(axes.xaxis)

    caption = f"{scores.title}, mean ± sd, against time on a logarithmic axis."
    is_one_machine = len({(r.device_name, r.threads) for row in rows for r in row.records}) == 1
    caption += "" if is_one_machine else " The trials ran on different hardware."
    seconds = frame.groupby("block")["seconds"]
    is_telling = is_one_machine and any(seconds.max() > 10 * seconds.min())
    facets = Facets(scores.width, "Seconds a seed", scores.label(), scores.looks)
    return facets.plots(scores.name("time"), caption, frame, draw, is_telling)
