"""The paper layout in LaTeX, cut to fit one column or the whole width of a two-column page."""

import re
import textwrap
from collections.abc import Iterator

from bench.report.escape import latex_text, one_line
from bench.report.tables.panels import Cell, Panel, Table
from bench.report.tables.typeset import LATEX_FLOATS, latex_caption, points

# In points and lines of \footnotesize, for `article` with `twocolumn`. Most styles have more room.
# `PAGE` counts on shrinking by up to 3%.
COLUMN, PAGE, LINES = 229, 485, 50
GAP = 8
LONGEST_LABEL = 48
# Widths are only estimated, and fonts differ.
_SHRINK = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def _lines(text: str, width: int = LONGEST_LABEL) -> list[str]:
    return textwrap.wrap(one_line(text), width, break_long_words=width == LONGEST_LABEL) or [""]


def _heading(text: str, narrow: bool) -> list[str]:
    """A narrow one is `Micro-` above `F1`."""
    halves = re.split(r"(?<=\w-)| ", one_line(text), maxsplit=1) if narrow else [text]
    return [line for half in halves for line in _lines(half)]


def _stack(lines: list[str], is_label: bool = False) -> str:
    text = (r" \\ \quad " if is_label else r" \\ ").join(map(latex_text, lines))
    form = "[t]{@{}l@{}}" if is_label else "[b]{@{}c@{}}"
    return rf"\begin{{tabular}}{form}{text}\end{{tabular}}" if lines[1:] else text


class _Grid:
    """Some columns of the panel. If `narrow`, their headings take two lines."""

    def __init__(self, panel: Panel, narrow: bool) -> None:
        self.panel = panel
        self.labels = [_lines(line[0].text) for line in panel.body]
        self.headings = [_heading(heading, narrow) for heading in panel.header]
        columns = [
            [c.text.replace(" ± ", "±") + c.tail for c in cells]
            for cells in zip(*panel.body, strict=True)
        ]
        columns[0] = [line for label in self.labels for line in label]
        widths = [
            GAP + max(map(points, texts + heading))
            for texts, heading in zip(columns, self.headings, strict=True)
        ]
        self.width = widths[0]
        self.titles = []
        for span in panel.spans:
            room = sum(widths[i] for i in span)
            title = _lines(panel.groups[span[0]], max(14, int((room - GAP) / 4.3)))
            self.titles.append(title)
            self.width += max(room, max(map(points, title)) + GAP)
        self.frame = max(map(len, self.titles)) + max(map(len, self.headings)) + 3

    def tabulars(self, room: int) -> Iterator[tuple[list[str], int]]:
        """Each with its height, which is at most `room` lines."""
        panel, spans = self.panel, self.panel.spans
        titles = (
            rf"\multicolumn{{{len(span)}}}{{c}}{{{_stack(title)}}}"
            for span, title in zip(spans, self.titles, strict=True)
        )
        top = [
            _SHRINK,
            rf"\begin{{tabular}}{{l{'c' * (len(panel.header) - 1)}}}",
            r"\toprule",
            " & ".join(["", *titles]) + r" \\",
            " ".join(rf"\cmidrule(lr){{{span[0] + 1}-{span[-1] + 1}}}" for span in spans),
            " & ".join(map(_stack, self.headings)) + r" \\",
            r"\midrule",
        ]
        bottom = [r"\bottomrule", r"\end{tabular}}\par\medskip"]
        _, *columns = zip(*panel.body, strict=True)
        body: list[str] = []
        height = self.frame
        for number, cells in enumerate(zip(*map(_figures, columns), strict=True)):
            label = self.labels[number]
            if body and height + len(label) > room:
                yield top + body + bottom, height
                body, height = [], self.frame
            body += [r"\midrule"] if body and number in panel.breaks else []
            body.append(" & ".join([_stack(label, is_label=True), *cells]) + r" \\")
            height += len(label)
        yield top + body + bottom, height


def _figures(cells: tuple[Cell, ...]) -> Iterator[str]:
    """A column's cells, padded so that their decimal points line up."""
    pairs = [cell.text.partition(" ± ")[::2] for cell in cells]
    longest = [
        max(sum(map(str.isdigit, text)) for text in side) for side in zip(*pairs, strict=True)
    ]

    def padding(text: str, side: int) -> str:
        digits = sum(map(str.isdigit, text))
        return rf"\phantom{{{'0' * (longest[side] - digits)}}}" * (0 < digits < longest[side])

    for cell, (mean, sd) in zip(cells, pairs, strict=True):
        style = r"\textbf{%s}" if cell.best else r"\underline{%s}" if cell.second else "%s"
        text = padding(mean, 0) + style % latex_text(mean)
        text += rf"{{\scriptsize$\pm${sd}{padding(sd, 1)}}}" if sd else ""
        tail = rf"{{\scriptsize{latex_text(cell.tail)}}}" if cell.tail else ""
        yield text + (rf"\rlap{tail}" if len(cell.tail) == 1 else tail)


def _cut(panel: Panel, width: float, narrow: bool) -> list[_Grid]:
    """The panel in parts of at most `width`, with each dataset whole if it can be."""

    def grid(columns: list[int]) -> _Grid:
        return _Grid(panel.columns([0, *columns]), narrow)

    parts: list[list[int]] = [[]]
    for span in panel.spans:
        for piece in [span] if grid(span).width <= PAGE else [[column] for column in span]:
            if parts[-1] and grid(parts[-1] + piece).width > width:
                parts.append([])
            parts[-1] += piece
    return [grid(part) for part in parts]


def _grids(panel: Panel) -> list[_Grid]:
    """In one column if that fits. Else in as few parts as possible, and of even width."""
    for narrow in (False, True):
        if (whole := _Grid(panel, narrow)).width <= COLUMN:
            return [whole]
    narrow = len(_cut(panel, PAGE, True)) < len(_cut(panel, PAGE, False))
    fewest = _cut(panel, PAGE, narrow)
    evener = (_cut(panel, PAGE * share / 10, narrow) for share in range(5, 10))
    return next((grids for grids in evener if len(grids) == len(fewest)), fewest)


def as_paper_latex(table: Table) -> str:
    """A float for `\\input`. Each float has the footnotes, and the other notes are comments."""
    grids = [grid for panel in table.panels for grid in _grids(panel)]
    is_wide = len(grids) > 1 or any(grid.width > COLUMN for grid in grids)
    kind, characters = ("table*", 110) if is_wide else ("table", 50)
    first = LINES - 2 - len(table.caption) // characters
    beneath = sum(1 + len(note) // characters for note in table.footnotes)

    pieces = [piece for grid in grids for piece in grid.tabulars(max(first - beneath, LINES // 2))]
    footnotes = [rf"{{\scriptsize\raggedright {latex_text(n)}\par}}" for n in table.footnotes]
    pages, room = [latex_caption(table)], first - beneath
    for number, (piece, height) in enumerate(pieces):
        if number and height > room:
            pages.append([r"(continued)\par\smallskip"])
            room = LINES - beneath
        pages[-1] += piece
        room -= height

    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    lines += [f"% {latex_text(note)}" for note in table.notes if note not in table.footnotes]
    for number, page in enumerate(pages, 1):
        lines += [rf"\begin{{{kind}}}[tp]", r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
        lines += [*page, *footnotes, rf"\end{{{kind}}}"]
        lines += [r"\clearpage"] * (number % LATEX_FLOATS == 0)
    return "\n".join(lines) + "\n"
