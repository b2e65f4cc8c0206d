"""A table set as terminal text, Markdown or LaTeX."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import zip_longest

from bench.report.escape import latex_text, markdown_text, one_line
from bench.report.tables.panels import Cell, Panel, Table

GAP = 2
NARROWEST_LABEL = 18
# What fits the `article` class at \footnotesize, the narrowest common one-column page.
LATEX_COLUMNS = 86
LATEX_POINTS = 345
LATEX_LINES = 52
LATEX_FLOATS = 12
_WIDTHS = {" .,:-()iIljtf": 2.6, "±mw%&#@<>+=": 6.3, "MW": 8.3}
_POINTS = {c: width for characters, width in _WIDTHS.items() for c in characters}


def _width(text: str) -> int:
    """Terminal columns."""
    if text.isascii():
        return len(text)
    visible = [c for c in one_line(text) if not unicodedata.combining(c)]
    return len(visible) + sum(unicodedata.east_asian_width(c) in "WF" for c in visible)


@cache
def points(text: str) -> float:
    """Roughly how wide Computer Modern sets it."""
    spelt = "".join(s if (s := latex_text(c)).startswith("(U+") else c for c in text)
    return sum(_POINTS.get(c, 6.3 if c.isupper() else 4.3) for c in spelt)


def _wrapped(text: str, width: int) -> list[str]:
    if _width(text) <= width:
        return [one_line(text)]
    characters = max(1, width * len(text) // _width(text))
    return textwrap.wrap(one_line(text), characters, break_on_hyphens=False) or [""]


def _tail(cell: Cell, star: bool) -> str:
    return ("*" if cell.best else "_" * cell.second) * star + cell.tail


def _fitted(panel: Panel, width: int, star: bool = False) -> Iterator[tuple[Panel, list[int]]]:
    """The panel in parts that fit, with column widths. Labels wrap and figures never do."""
    widths = [
        max(
            _width(title),
            max(_width(cell.text) for cell in cells) + max(len(_tail(c, star)) for c in cells),
        )
        for title, cells in zip(panel.header, zip(*panel.body, strict=True), strict=True)
    ]
    labels, figures = list(range(panel.labels)), list(range(panel.labels, len(widths)))

    def total(columns: list[int]) -> int:
        return sum(widths[i] + GAP for i in columns) - GAP

    # Wrapping "name=value, name=value" between its pairs reads well, so that comes first.
    for i in labels:
        pieces = [piece for line in panel.body for piece in re.split("(?<=,) ", line[i].text)]
        floor = max(NARROWEST_LABEL, *map(_width, pieces))
        widths[i] = min(widths[i], max(floor, widths[i] - total(labels + figures) + width))
    while total(labels + figures[:3]) > width and max(widths[: panel.labels]) > NARROWEST_LABEL:
        widths[max(labels, key=widths.__getitem__)] -= 1
    parts: list[list[int]] = [[]]
    for span in panel.spans:
        if panel.groups:
            group = panel.groups[span[0]]
            word = min(max(map(_width, group.split()), default=0), width // 2)
            title = _wrapped(group, max(total(span), NARROWEST_LABEL + 6, word))
            widths[span[0]] += max(0, max(map(_width, title)) - total(span))
        for column in span:
            widths[column] = min(widths[column], max(width // 2, 40))  # a very long model name
        for piece in [span] if total(labels + span) <= width else [[column] for column in span]:
            if parts[-1] and total(labels + parts[-1] + piece) > width:
                parts.append([])
            parts[-1] += piece
    for part in parts:
        yield panel.columns(labels + part), [widths[i] for i in labels + part]


def _caption(table: Table, best: str = "Bold", second: str = "underlining") -> str:
    if not (table.legend and any(cell.best for cell in table.cells)):
        return table.caption
    runner_up = f", and {second} the second" * any(cell.second for cell in table.cells)
    return f"{table.caption} {best} marks the best mean{runner_up}."


def as_text(table: Table, width: int = 100, bold: bool = False) -> str:
    """For a terminal. Without `bold`, a star marks the best and _ the second."""
    blocks = [_wrapped(_caption(table) if bold else _caption(table, "*", "_"), width)]
    for panel in table.panels:
        for part, widths in _fitted(panel, width, star=not bold):
            title = _wrapped(part.title, width) if part.title else []
            blocks.append([*title, *_text_grid(part, widths, bold)])
    if table.notes:
        blocks.append(
            [
                ("  " if number else "- ") + line
                for note in table.notes
                for number, line in enumerate(_wrapped(note, width - 2))
            ]
        )
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _text_grid(panel: Panel, widths: list[int], bold: bool) -> Iterator[str]:
    tails = [max(len(_tail(c, not bold)) for c in cells) for cells in zip(*panel.body, strict=True)]

    def cell_lines(cell: Cell, column: int, tail_width: int) -> list[str]:
        if column < panel.labels:
            lines = _wrapped(cell.text, widths[column])
            return [line + " " * (widths[column] - _width(line)) for line in lines]
        room, tail = widths[column] - tail_width, _tail(cell, not bold).ljust(tail_width)
        style = f"\x1b[{1 if cell.best else 4}m{{}}\x1b[0m"
        style = style if bold and (cell.best or cell.second) else "{}"
        lines = _wrapped(cell.text, room)
        return [" " * (room - _width(line)) + style.format(line) + tail for line in lines]

    def set_line(cells: list[Cell], tail_widths: list[int]) -> Iterator[str]:
        stacks = [cell_lines(cell, i, tail_widths[i]) for i, cell in enumerate(cells)]
        for pieces in zip_longest(*stacks):
            filled = (piece or " " * width for piece, width in zip(pieces, widths, strict=True))
            yield (" " * GAP).join(filled).rstrip()

    if panel.groups:
        rooms = [sum(widths[i] + GAP for i in span) - GAP for span in panel.spans]
        titles = [_wrapped(panel.groups[s[0]], r) for s, r in zip(panel.spans, rooms, strict=True)]
        for line in (*zip_longest(*titles, fillvalue=""), ["-" * room for room in rooms]):
            centred = (t.center(r - _width(t) + len(t)) for t, r in zip(line, rooms, strict=True))
            yield (" " * GAP).join([*(" " * w for w in widths[: panel.labels]), *centred]).rstrip()
    spare = [widths[i] - _width(title) for i, title in enumerate(panel.header)]
    header_tails = [max(0, min(pair)) for pair in zip(tails, spare, strict=True)]
    yield from set_line([Cell(title) for title in panel.header], header_tails)
    yield (" " * GAP).join("-" * width for width in widths)
    starts = panel.group_starts
    for number, cells in enumerate(panel.body):
        if number in starts:
            yield ""
        yield from set_line(cells, tails)


def as_markdown(table: Table) -> str:
    blocks = [markdown_text(_caption(table))]
    for panel in table.panels:
        if panel.title:
            blocks.append(f"**{markdown_text(panel.title)}**")
        blocks.append(markdown_grid(panel))
    if table.notes:
        blocks.append("\n".join(f"- {markdown_text(note)}" for note in table.notes))
    return "\n\n".join(blocks) + "\n"


def markdown_grid(panel: Panel) -> str:
    headings = zip_longest(panel.groups, panel.header)  # Markdown has no cells that span columns
    lines = [
        ["<br>".join(markdown_text(text) for text in pair if text) for pair in headings],
        [":--" if i < panel.labels else "--:" for i in range(len(panel.header))],
        *([_markdown_cell(cell) for cell in line] for line in panel.body),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _markdown_cell(cell: Cell) -> str:
    text = markdown_text(cell.text)
    text = f"**{text}**" if cell.best else f"<ins>{text}</ins>" if cell.second else text
    return f"{text} {cell.tail.strip()}".strip()


def latex_caption(table: Table) -> list[str]:
    label = [rf"\label{{{table.label}}}"] if table.label else []
    return [rf"\caption{{{latex_text(_caption(table))}}}", *label, r"\smallskip"]


def latex_document(floats: str, two_columns: bool) -> str:
    """What pdflatex compiles as it is."""
    opening = rf"\documentclass{'[twocolumn]' * two_columns}{{article}}"
    lines = [opening, r"\usepackage{booktabs,graphicx}", r"\begin{document}", floats]
    return "\n".join(lines) + "\\end{document}\n"


def as_latex(table: Table) -> str:
    """Floats for `\\input`, needing booktabs alone. A long table continues in further floats."""
    pages = [latex_caption(table)]
    room = LATEX_LINES - 2 - len(_caption(table)) // 55

    def place(lines: list[str], height: int) -> None:
        nonlocal room
        if height > room:
            pages.append([r"(continued)\par\smallskip"])
            room = LATEX_LINES - 2
        pages[-1] += lines
        room -= height

    for panel in table.panels:
        # Letters and bold are wider than the digits and spaces that LATEX_COLUMNS reckons with.
        letters = sum(max(len(line[i].text) for line in panel.body) for i in range(panel.labels))
        bold = sum(any(cell.best for cell in column) for column in zip(*panel.body, strict=True))
        wider = max(min(8, letters // 6), min(12, 3 * bold) * (bold > 3))
        for columns in range(LATEX_COLUMNS - wider, 40, -2):  # capitals are wider still
            parts = list(_fitted(panel, columns))
            if all(_latex_points(*part) <= LATEX_POINTS for part in parts):
                break
        for part, widths in parts:
            for lines, height in _latex_grids(part, widths, room):
                place(lines, height)
    for note in table.notes:
        place([rf"{{\raggedright {latex_text(note)}\par}}"], 1 + len(note) // LATEX_COLUMNS)

    lines = [r"% Needs \usepackage{booktabs}."]
    for number, page in enumerate(pages, 1):
        lines += [r"\begin{table}[htbp]", r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
        lines += [*page, r"\end{table}"]
        if number % LATEX_FLOATS == 0:  # LaTeX holds back only so many
            lines.append(r"\clearpage")
    return "\n".join(lines) + "\n"


def _latex_points(panel: Panel, widths: list[int]) -> float:
    columns = zip(widths, map(Cell, panel.header), *panel.body, strict=True)
    return sum(
        8 + max(points(line) for cell in cells for line in _wrapped(cell.text, width))
        for width, *cells in columns
    )


def _latex_grids(panel: Panel, widths: list[int], room: int) -> Iterator[tuple[list[str], int]]:
    """Tabulars with their heights in lines, cut between datasets where that is possible."""
    alignment = "l" * panel.labels + "r" * (len(widths) - panel.labels)

    def set_line(cells: list[Cell]) -> tuple[list[str], int]:
        stacks = [_wrapped(cell.text, width) for cell, width in zip(cells, widths, strict=True)]
        for stack, cell in zip(stacks, cells, strict=True):
            stack[:] = map(latex_text, stack)
            if cell.best:
                stack[0] = rf"\textbf{{\boldmath {stack[0]}}}"
            tail = latex_text(cell.tail)
            # A lone arrow hangs in the gap between columns, and so the digits stay aligned.
            stack[0] += rf"\rlap{{{tail}}}" if len(cell.tail) == 1 else tail
        lines = [" & ".join(pieces) + r" \\" for pieces in zip_longest(*stacks, fillvalue="")]
        return lines, len(lines)

    header, frame = set_line([Cell(title) for title in panel.header])
    frame += 4

    def tabular(body: list[str]) -> list[str]:
        title = [rf"{latex_text(panel.title)}\par\smallskip"] if panel.title else []
        top = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", *header, r"\midrule"]
        return [*title, *top, *body, r"\bottomrule", r"\end{tabular}\par\medskip"]

    starts = panel.group_starts
    set_lines = [set_line(cells) for cells in panel.body]
    body: list[str] = []
    for number, (lines, needed) in enumerate(set_lines):
        if number in starts or not number:
            end = min((start for start in starts if start > number), default=len(set_lines))
            group = 1 + sum(height for _, height in set_lines[number:end])
            needed = group if frame + group < LATEX_LINES - 2 else needed
        if frame + len(body) + needed > room:
            if body:
                yield tabular(body), frame + len(body)
            body, room = [], LATEX_LINES - 2
        body += [r"\addlinespace", *lines] if body and number in starts else lines
    yield tabular(body), frame + len(body)
