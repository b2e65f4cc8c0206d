"""One sheet of an .xlsx workbook as CSV text, a line for each row."""

import csv
import io
import warnings
import zipfile
from itertools import islice
from typing import Any

from bench.datamodules.limits import check_size
from bench.datamodules.tables.names import names_edges, names_nodes
from bench.errors import BenchError


def workbook_text(name: str, content: bytes, sheet: str | None, usual_sheet: str) -> str:
    """The sheet named `sheet`; else the one named `usual_sheet`, or the only one with a table."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_size(name, bytes=sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            rows = _rows(name, content, sheet, usual_sheet)
    except BenchError:
        raise
    except Exception as error:  # openpyxl raises many kinds on a damaged file
        raise BenchError(f"{name} is not a readable .xlsx workbook ({error}).") from None
    width = max(map(len, rows), default=0)
    check_size(name, values=width * len(rows))
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(row + [""] * (width - len(row)) for row in rows)
    return text.getvalue()


def _rows(name: str, content: bytes, sheet: str | None, usual_sheet: str) -> list[list[str]]:
    from openpyxl import load_workbook

    results, formulas = (
        load_workbook(io.BytesIO(content), read_only=True, data_only=only) for only in (True, False)
    )
    for page in (*results.worksheets, *formulas.worksheets):
        page.reset_dimensions()  # some writers state a wrong size
    filled = [page.title for page in formulas.worksheets if any(map(any, page.values))]
    chosen = [title for title in filled if title.lower() == (sheet or usual_sheet).lower()]
    if not chosen and sheet is None:
        tables = [title for title in filled if _has_header(formulas[title])]
        chosen = tables or filled or formulas.sheetnames[:1]
    if len(chosen) != 1:
        raise BenchError(
            f"{name} has the sheets {', '.join(map(repr, filled))}. "
            "Name the one to read with `sheet` in dataset.yaml."
        )
    # A cell that begins with "=" but was never calculated is text, such as a label's name.
    return [
        [_text(typed if result is None else result) for result, typed in zip(*pair, strict=True)]
        for pair in zip(results[chosen[0]].values, formulas[chosen[0]].values, strict=True)
    ]


def _has_header(page: Any) -> bool:
    rows = ([_text(value) for value in row] for row in islice(page.values, 10))
    return any(names_edges(row) or names_nodes(row) for row in rows)


def _text(value: Any) -> str:
    return "" if value is None else " ".join(str(value).splitlines())
