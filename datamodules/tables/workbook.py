"""One sheet of an .xlsx workbook."""

import io
import unicodedata
import warnings
import zipfile
from itertools import islice
from typing import Any

from bench.datamodules.limits import check_size
from bench.datamodules.tables.names import names_edges, names_nodes
from bench.datamodules.tables.sheet import Row, Sheet
from bench.errors import BenchError


def read_workbook(
    name: str, content: bytes, sheet: str | None, usual_sheet: str
) -> tuple[Sheet, list[str]]:
    """The sheet named `sheet`; else the one named `usual_sheet`, or the only one with a table.

    Also gives the titles of the other sheets.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_size(name, bytes=sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            rows, [title, *others] = _rows(name, content, sheet, usual_sheet)
    except BenchError:
        raise
    except Exception as error:  # openpyxl raises many kinds on a damaged file
        raise BenchError(f"{name} is not a readable .xlsx workbook ({error}).") from None
    width = max(map(len, rows), default=0)
    check_size(name, values=width * len(rows))
    filled = [Row(line, row + [""] * (width - len(row))) for line, row in enumerate(rows, 1)]
    return Sheet(f"{name} ({title})" if others else name, filled), others


def _rows(
    name: str, content: bytes, sheet: str | None, usual_sheet: str
) -> tuple[list[list[str]], list[str]]:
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
    ], list(dict.fromkeys(chosen + filled))


def _has_header(page: Any) -> bool:
    rows = ([_text(value) for value in row] for row in islice(page.values, 10))
    return any(names_edges(row) or names_nodes(row) for row in rows)


def _text(value: Any) -> str:
    return "" if value is None else unicodedata.normalize("NFC", " ".join(str(value).splitlines()))
