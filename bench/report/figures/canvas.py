"""What all figures share: print sizes, styles, the models' looks, facets and export."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import matplotlib.style
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from bench.report.escape import one_line

Look = dict[str, Any]

# Inches, at the size in which a figure is printed.
COLUMN = 3.3
PAGE_HEIGHT = 9.0
CHARACTER = 0.062
DPI = 200
PIXELS = 125  # an inch on a screen

# Okabe and Ito's colours for colour-blind readers, less yellow, and then mostly Paul Tol's.
_COLOURS = [
    *("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#999933"),
    *("#8C510A", "#888888", "#332288", "#882255", "#44AA99", "#EE8866", "#225522"),
]
_MARKERS = "os^DvP<X>p*hd"
_DASHES = (1, 0), (4, 1.5), (1, 1), (5, 1, 1, 1)
_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "figure.labelsize": 8,
    "figure.titlesize": 8,
    "figure.titleweight": "bold",
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.5,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 4,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "savefig.dpi": DPI,
    "text.parse_math": False,  # a $ in a user's name is a dollar sign
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}


class PrintFigure(Figure):
    """A figure that keeps the house style when it is saved, and shows in Jupyter without pyplot."""

    caption = ""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with house_style():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        self.savefig(png := io.BytesIO(), format="png")
        return png.getvalue(), {"width": round(PIXELS * self.get_figwidth())}


class Plot(NamedTuple):
    """A figure that is yet to be drawn. The report leaves out one that is not `is_telling`."""

    name: str
    caption: str
    draw: Callable[[], PrintFigure]
    is_telling: bool = True

    def figure(self) -> PrintFigure:
        with house_style():
            figure = self.draw()
        figure.caption = self.caption
        return figure


def export(figure: PrintFigure) -> dict[str, bytes]:
    """File contents by ending."""
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png")
    figure.set_layout_engine("none")  # solving the layout again takes as long as drawing
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}


@contextmanager
def house_style() -> Iterator[None]:
    """Draw and export inside this, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        yield


def looks_of(names: Iterable[str]) -> dict[str, Look]:
    """No two share a colour, and each also differs from its neighbours in marker and dashes."""
    names = list(dict.fromkeys(names))
    colours = _COLOURS if len(names) <= len(_COLOURS) else sns.color_palette("husl", len(names))
    return {
        name: {
            "color": colours[i],
            "marker": _MARKERS[i % len(_MARKERS)],
            "dashes": _DASHES[i % len(_DASHES)],
        }
        for i, name in enumerate(names)
    }


def by_look(looks: Mapping[str, Look], column: str = "method") -> dict[str, Any]:
    """Seaborn's arguments for lines that have these looks."""
    parts = {"palette": "color", "markers": "marker", "dashes": "dashes"}
    styles = {
        option: {name: own[part] for name, own in looks.items()} for option, part in parts.items()
    }
    return {"hue": column, "style": column, "legend": False, "markeredgewidth": 0, **styles}


def fit(text: str, characters: int, lines: int = 3) -> str:
    wrapped = textwrap.wrap(one_line(text), characters, break_on_hyphens=False)
    if len(wrapped) > lines:  # textwrap's own cut would drop a long word whole
        wrapped[lines - 1 :] = [" ".join(wrapped[lines - 1 :])[: characters - 1] + "…"]
    return "\n".join(wrapped)


@dataclass(frozen=True)
class Facets:
    """A panel for each value of a frame's column `by`, on as many pages as that takes.

    Seaborn's own grid would need pyplot, and has no pages. `margin` is the room for labels at the
    left, and the legend has those `looks` that the column `hue` names.
    """

    width: float
    x_label: str
    y_label: str = ""
    looks: Mapping[str, Look] = field(default_factory=dict)
    hue: str = "method"
    by: str = "block_name"
    panel_height: float = 1.75
    panel_width: float = 1.6
    margin: float = 0.5

    def plots(
        self,
        name: str,
        caption: str,
        frame: pd.DataFrame,
        draw: Callable[[Axes, pd.DataFrame], Any],
        is_telling: bool = True,
    ) -> Iterator[Plot]:
        if titles := list(frame[self.by].unique()):
            room = PAGE_HEIGHT - 0.6 - self._legend(frame, self.width)[2]
            size = max(1, int(room / self.panel_height)) * self._across(len(titles))
            for number, start in enumerate(range(0, len(titles), size), 1):
                page = frame[frame[self.by].isin(titles[start : start + size])]
                part = name if number == 1 else f"{name}-part{number}"
                yield Plot(part, caption, partial(self._figure, page, draw), is_telling)

    def _across(self, panels: int) -> int:
        most = max(1, int((self.width - self.margin) / self.panel_width))
        return math.ceil(panels / math.ceil(panels / most))

    def _legend(self, frame: pd.DataFrame, width: float) -> tuple[list[Line2D], int, float]:
        """Its entries, how many fit side by side, and their height."""
        shown = [name for name in self.looks if (frame[self.hue] == name).any()]
        labels = [fit(name, 40, lines=2) for name in shown]
        lines = [line for label in labels for line in label.split("\n")]
        across = max(1, int(width / (max(map(len, lines), default=0) * CHARACTER + 0.55)))
        entries = [
            Line2D([], [], label=own, **self.looks[name])
            for name, own in zip(shown, labels, strict=True)
        ]
        return entries, across, 0.17 * math.ceil(len(lines) / across)

    def _figure(
        self, frame: pd.DataFrame, draw: Callable[[Axes, pd.DataFrame], Any]
    ) -> PrintFigure:
        panels = list(frame.groupby(self.by, sort=False))
        across = self._across(len(panels))
        down = math.ceil(len(panels) / across)
        width = (
            self.width
            if across > 1
            else min(self.width, max(COLUMN, self.margin + self.panel_width + 0.4))
        )
        characters = int((width - self.margin) / across / (1.3 * CHARACTER))
        titles = [fit(str(title), characters, lines=4) for title, _ in panels]
        entries, entries_across, legend_height = self._legend(frame, width)
        height = down * (self.panel_height + 0.13 * max(title.count("\n") for title in titles))
        figure = PrintFigure(figsize=(width, height + 0.25 + legend_height), layout="constrained")
        grid = figure.add_gridspec(down, across)
        for place, (_, own) in enumerate(panels):
            axes = figure.add_subplot(grid[place], title=titles[place])
            axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
            axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
            draw(axes, own)
            is_last = place + across >= len(panels)
            axes.set_xlabel(
                fit(self.x_label, int(1.15 * characters)) if is_last else "", visible=True
            )
            axes.set_ylabel("" if place % across else fit(self.y_label, 24), visible=True)
        if entries:
            labels = [str(entry.get_label()) for entry in entries]  # matplotlib hides a leading _
            figure.legend(
                entries, labels, loc="outside upper center", ncols=entries_across, columnspacing=1.2
            )
        return figure


def plain_log_ticks(axis: Axis) -> None:
    """A few round numbers on a logarithmic axis, without mathtext. Call it after plotting."""
    low, high = axis.get_view_interval()
    ratio = high / low
    if ratio < 6:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    elif ratio < 200:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if ratio < 30 else (1, 3), numticks=9))
    else:
        axis.set_major_locator(LogLocator(numticks=4))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
