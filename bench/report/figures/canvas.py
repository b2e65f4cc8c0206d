"""What all figures share: print sizes, styles, grids of panels and export."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from bench.report import names
from bench.report.escape import one_line
from bench.report.figures.looks import Look
from bench.report.statistics.comparison import Comparison
from bench.report.statistics.measures import PER_CENT

Item = TypeVar("Item")

# Inches, at the size in which a figure is printed.
COLUMN = 3.3
PAGE_HEIGHT = 9.0
CHARACTER = 0.062
DPI = 200
PIXELS = 125  # an inch on a screen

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


@dataclass(frozen=True)
class Plot:
    """A figure with its file name, less the ending, and its caption."""

    name: str
    caption: str
    figure: PrintFigure

    def export(self) -> dict[str, bytes]:
        """File contents by ending."""
        png, pdf = io.BytesIO(), io.BytesIO()
        self.figure.savefig(png, format="png")
        self.figure.set_layout_engine("none")  # solving the layout again takes as long as drawing
        self.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        return {"png": png.getvalue(), "pdf": pdf.getvalue()}


@contextmanager
def house_style() -> Iterator[None]:
    """Draw and export inside this, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        yield


def score_label(comparison: Comparison, metric: str, difference: bool = False) -> str:
    """The label of an axis of scores, or of their differences from the baseline's."""
    measure = comparison.measure(metric)
    title = f"Δ {measure.title} from {comparison.baseline_name}" if difference else measure.title
    unit = "points" if difference and measure.unit == PER_CENT else measure.unit
    remarks = [
        unit if metric != names.SECONDS else "",
        "lower is better" if measure.is_score and measure.lower_is_better else "",
        "uses test labels" if names.uses_true_labels(metric) else "",
    ]
    return f"{title} ({', '.join(filter(None, remarks))})".removesuffix(" ()")


def fit(text: str, characters: int, lines: int = 3) -> str:
    wrapped = textwrap.wrap(one_line(text), characters, break_on_hyphens=False)
    if len(wrapped) > lines:  # textwrap's own cut would drop a long word whole
        wrapped[lines - 1 :] = [" ".join(wrapped[lines - 1 :])[: characters - 1] + "…"]
    return "\n".join(wrapped)


def numbered(name: str, parts: Iterable[Item]) -> Iterator[tuple[str, Item]]:
    """The parts of a figure, each with its file name."""
    for number, part in enumerate(parts, 1):
        yield name if number == 1 else f"{name}-part{number}", part


def _set_legend(entries: Iterable[str], width: float) -> tuple[list[str], int, float]:
    """The entries' labels, how many fit side by side, and their height."""
    labels = [fit(entry, 40, lines=2) for entry in entries]
    longest = max((len(line) for label in labels for line in label.split("\n")), default=0)
    across = max(1, int(width / (longest * CHARACTER + 0.55)))
    lines = max((label.count("\n") + 1 for label in labels), default=0)
    return labels, across, 0.17 * lines * math.ceil(len(labels) / across)


@dataclass(frozen=True)
class Grid:
    """Panels of one size on pages of one width.

    `margin` is the room for labels at the left, and `headroom` that for a legend.
    """

    width: float
    panel_height: float = 1.65
    margin: float = 0.5
    headroom: float = 1.4
    panel_width: float = 1.6

    def under(self, legend: Iterable[str]) -> "Grid":
        """With headroom for a legend that may be long."""
        return replace(self, headroom=0.6 + _set_legend(legend, self.width)[2])

    def columns(self, panels: int) -> int:
        most = max(1, int((self.width - self.margin) / self.panel_width))
        return math.ceil(panels / math.ceil(panels / most))

    def parts(self, items: Sequence[Item]) -> Iterator[Sequence[Item]]:
        """The items, as many at a time as fit a page."""
        if items:
            down = max(1, int((PAGE_HEIGHT - self.headroom) / self.panel_height))
            size = down * self.columns(len(items))
            yield from (items[start : start + size] for start in range(0, len(items), size))

    def draw(
        self,
        titles: Sequence[str],
        x_label: str,
        y_label: str = "",
        legend: dict[str, Look] | None = None,
    ) -> tuple[PrintFigure, list[Axes]]:
        """A figure with an empty panel for each title."""
        across = self.columns(len(titles))
        down = math.ceil(len(titles) / across)
        width = self.width if across > 1 else min(self.width, max(COLUMN, self.margin + 2))
        characters = int((width - self.margin) / across / (1.3 * CHARACTER))
        titles = [fit(title, characters, lines=4) for title in titles]
        height = down * (self.panel_height + 0.13 * max(t.count("\n") for t in titles)) + 0.25

        labels, entries_across, legend_height = _set_legend(legend or (), width)
        height += legend_height

        figure = PrintFigure(figsize=(width, height), layout="constrained")
        cells = figure.add_gridspec(down, across)
        panels = [figure.add_subplot(cells[i]) for i in range(len(titles))]
        for i, (axes, title) in enumerate(zip(panels, titles, strict=True)):
            axes.set_title(title)
            axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
            axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
            if i + across >= len(panels):
                axes.set_xlabel(fit(x_label, int(1.15 * characters)))
            if i % across == 0:
                axes.set_ylabel(fit(y_label, 24))
        if legend:
            handles = [Line2D([], [], **look) for look in legend.values()]
            figure.legend(
                handles, labels, loc="outside upper center", ncols=entries_across, columnspacing=1.2
            )
        return figure, panels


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
