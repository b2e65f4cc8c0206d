"""A table set as terminal text, Markdown, LaTeX or CSV."""

import csv
import io
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, zip_longest

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from bench.report.escape import csv_text, latex_text, markdown_text, one_line
from bench.report.tables.layouts import Cell, Panel
from bench.report.tables.notes import Note

LONGEST_LABEL = 28  # characters on one line; longer ones wrap
# In characters and lines of \footnotesize, for the class `article`.
ONE_COLUMN, PAGE, TWO_COLUMNS, LINES = 50, 72, 135, 44
_KEPT = "\N{BRAILLE PATTERN BLANK}"  # for spaces after a figure, which rich would strip
HELD_FLOATS = 12  # LaTeX holds back only so many


@dataclass(frozen=True)
class Table:
    caption: Note
    panels: list[Panel]
    notes: list[Note] = field(default_factory=list)
    label: str = ""
    has_legend: bool = True

    def legend(self, best: str = "Bold", second: str = "underlining") -> str:
        """The caption's fact, with what the marks for the best mean are."""
        cells = [cell for panel in self.panels for line in panel.body for cell in line]
        if not (self.has_legend and any(cell.best for cell in cells)):
            return self.caption.fact
        runner_up = f", and {second} the second" if any(cell.second for cell in cells) else ""
        return f"{self.caption.fact} {best} marks the best mean{runner_up}."


def _widths(panel: Panel) -> list[int]:
    """Of each column in characters, where labels and headings wrap and figures never do."""
    widths = []
    for place, title in enumerate(panel.header):
        words = f"{title} {panel.groups[place] if panel.groups else ''}".split()
        texts = [*words, *(line[place].text + line[place].tail for line in panel.body)]
        widths.append(min(max(map(cell_len, texts)), LONGEST_LABEL))
    return widths


def _side_by_side(panel: Panel, room: int) -> Iterator[Panel]:
    """The panel in parts of at most `room` characters, each with the labels."""
    widths, labels = [width + 3 for width in _widths(panel)], [*range(panel.labels)]
    part: list[int] = []
    for column in range(panel.labels, len(widths)):
        if part and sum(widths[i] for i in (*labels, *part, column)) > room:
            yield panel.columns(labels + part)
            part = []
        part.append(column)
    yield panel.columns(labels + part)


def as_text(table: Table, width: int = 100, is_styled: bool = False) -> str:
    """For a terminal. Without styles, a star marks the best and _ the second."""
    out = io.StringIO()
    console = Console(
        file=out, width=width, height=25, force_terminal=is_styled, force_jupyter=False
    )
    legend = table.legend() if is_styled else table.legend("*", "_")
    console.print(Text(one_line(f"{legend} {table.caption.advice}")))
    for panel in (part for whole in table.panels for part in _side_by_side(whole, width)):
        console.print()
        if panel.title:
            console.print(Text(one_line(panel.title)))
        console.print(_rich(panel, is_styled))
    lines = [line.replace(_KEPT, " ").rstrip() for line in out.getvalue().splitlines()]
    lines += [""] if table.notes else []
    for note in table.notes:
        lines += textwrap.wrap(
            one_line(str(note)),
            width,
            initial_indent="- ",
            subsequent_indent="  ",
            break_on_hyphens=False,
        )
    return "\n".join(lines) + "\n"


def _rich(panel: Panel, is_styled: bool) -> RichTable:
    def tail(cell: Cell) -> str:
        return ("" if is_styled else "*" if cell.best else "_" if cell.second else "") + cell.tail

    grid = RichTable(
        box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False, header_style=""
    )
    tails = [max(len(tail(cell)) for cell in cells) for cells in zip(*panel.body, strict=True)]
    for place, width in enumerate(_widths(panel)):
        titles = [*panel.groups[place : place + 1], panel.header[place]]
        if place < panel.labels:
            grid.add_column(Text(one_line(titles[-1])), overflow="fold")
        else:
            heading = "\n".join(
                textwrap.fill(one_line(own), max(width, 13)) for own in titles if own
            )
            grid.add_column(Text(heading), justify="right", no_wrap=True)
    starts = panel.group_starts
    for number, line in enumerate(panel.body):
        if number in starts:
            grid.add_row()
        grid.add_row(
            *(
                Text.assemble(
                    (
                        one_line(cell.text),
                        "bold" if cell.best else "underline" if cell.second else "",
                    ),
                    tail(cell).ljust(room, _KEPT),
                )
                for cell, room in zip(line, tails, strict=True)
            )
        )
    return grid


def as_markdown(table: Table) -> str:
    blocks = [markdown_text(f"{table.legend()} {table.caption.advice}")]
    for panel in table.panels:
        if panel.title:
            blocks.append(f"**{markdown_text(panel.title)}**")
        blocks.append(markdown_grid(panel))
    if table.notes:
        blocks.append("\n".join(f"- {markdown_text(str(note))}" for note in table.notes))
    return "\n\n".join(blocks) + "\n"


def markdown_grid(panel: Panel) -> str:
    def set_cell(cell: Cell) -> str:
        text = markdown_text(cell.text)
        text = f"**{text}**" if cell.best else f"<ins>{text}</ins>" if cell.second else text
        return f"{text} {cell.tail.strip()}".strip()

    headings = zip_longest(panel.groups, panel.header)  # Markdown has no cells that span columns
    lines = [
        ["<br>".join(markdown_text(text) for text in pair if text) for pair in headings],
        [":--" if i < panel.labels else "--:" for i in range(len(panel.header))],
        *(map(set_cell, line) for line in panel.body),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def csv_line(values: Iterable[object]) -> str:
    # Python 3.11 does not quote a lone carriage return, which would then end the line.
    cells = [csv_text(v.replace("\r", " ")) if isinstance(v, str) else v for v in values]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerow(cells)
    return text.getvalue()[:-1]


def as_csv(frame: pd.DataFrame) -> str:
    lines = frame.columns, *frame.astype(object).where(frame.notna(), None).values
    return "".join(f"{csv_line(line)}\n" for line in lines)


def _tabular(panel: Panel, shrinks: bool) -> list[str]:
    def set_cell(cell: Cell) -> str:
        text = latex_text(cell.text)
        style = (
            r"\textbf{\boldmath %s}" if cell.best else r"\underline{%s}" if cell.second else "%s"
        )
        # A lone arrow hangs in the gap between columns, and so the digits stay aligned.
        tail = r"\rlap{%s}" if len(cell.tail) == 1 else "%s"
        return style % text + tail % latex_text(cell.tail)

    def line(cells: Iterator[str]) -> str:
        return " & ".join(cells) + r" \\"

    columns = "".join(
        "r" if place >= panel.labels else "l" if shrinks or width < LONGEST_LABEL else "p{13em}"
        for place, width in enumerate(_widths(panel))
    )
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    if panel.groups:
        spans = [
            (title, [i + 1 for i, _ in own])
            for title, own in groupby(enumerate(panel.groups), lambda pair: pair[1])
        ]
        lines.append(
            line(rf"\multicolumn{{{len(own)}}}{{c}}{{{latex_text(t)}}}" for t, own in spans)
        )
        lines.append(" ".join(rf"\cmidrule(lr){{{own[0]}-{own[-1]}}}" for t, own in spans if t))
    lines += [line(map(latex_text, panel.header)), r"\midrule"]
    starts = panel.group_starts
    for number, cells in enumerate(panel.body):
        lines += [r"\addlinespace"] if number in starts else []
        lines.append(line(map(set_cell, cells)))
    lines += [r"\bottomrule", r"\end{tabular}"]
    if shrinks:
        lines = [
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *lines[:-1],
            lines[-1] + "}",
        ]
    title = [rf"{latex_text(panel.title)}\par\smallskip"] if panel.title else []
    return [*title, *lines, r"\par\medskip"]


def _pieces(panel: Panel, width: int, lines: int) -> Iterator[tuple[Panel, int]]:
    """Parts that fit a page, each with its height in lines."""
    for part in _side_by_side(panel, width):
        longest = max(len(cell.text) for line in part.body for cell in line[: part.labels])
        each = 1.2 + longest // LONGEST_LABEL
        count = max(int(lines / each), 1)
        for start in range(0, len(part.body), count):
            body = part.body[start : start + count]
            yield replace(part, body=body), int(each * len(body)) + 5


def as_latex(table: Table, is_paper: bool, standalone: bool = False) -> str:
    """Floats for `\\input`, with advice in comments before them. What is too large continues."""
    facts = [note.fact for note in table.notes if note.fact]
    room = max(LINES - sum(1 + len(text) // PAGE for text in (table.legend(), *facts)), LINES // 2)
    is_wide = is_paper and any(sum(_widths(p)) + len(p.header) > ONE_COLUMN for p in table.panels)
    label = [rf"\label{{{table.label}}}"] if table.label else []
    floats, left = [[rf"\caption{{{latex_text(table.legend())}}}", *label, r"\smallskip"]], room
    for panel in table.panels:
        for piece, height in _pieces(panel, TWO_COLUMNS if is_paper else PAGE, room - 5):
            if height > left:
                floats.append([r"(continued)\par\smallskip"])
                left = room
            floats[-1] += _tabular(piece, shrinks=is_paper)
            left -= height

    packages, kind = (
        "booktabs,graphicx" if is_paper else "booktabs",
        "table*" if is_wide else "table",
    )
    lines = [rf"% Needs \usepackage{{{packages}}}."]
    advice = [table.caption.advice, *(str(note) for note in table.notes if note.advice)]
    lines += [f"% {latex_text(text)}" for text in advice if text]
    for number, content in enumerate(floats, 1):
        lines += [rf"\begin{{{kind}}}[tp]", r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
        lines += [*content, *(rf"{{\scriptsize\raggedright {latex_text(f)}\par}}" for f in facts)]
        lines += [rf"\end{{{kind}}}", *([] if number % HELD_FLOATS else [r"\clearpage"])]
    if standalone:
        opening = rf"\documentclass{'[twocolumn]' if is_paper else ''}{{article}}"
        lines = [
            opening,
            rf"\usepackage{{{packages}}}",
            r"\begin{document}",
            *lines,
            r"\end{document}",
        ]
    return "\n".join(lines) + "\n"
