"""Tables of predictions and embeddings, as .csv, .tsv or .xlsx."""

import csv
import io
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from bench.datamodules.graph import Graph, Split
from bench.errors import BenchError
from bench.report.escape import csv_text
from bench.store.files import replace_file

ENDINGS = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".xlsx")
SHEET_ROWS, SHEET_COLUMNS = 2**20, 2**14
PIECE = 2**20  # characters
PARTS = ("train", "val", "test", "unused", "unlabelled", "new")  # saved models hold places in it
TRAIN, VAL, TEST, UNUSED, UNLABELLED, NEW = range(len(PARTS))
# What a workbook spells as _xHHHH_, and text that would be taken for that.
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


@dataclass(frozen=True)
class Export:
    """Columns of text, then of numbers, then of text again. Texts may be made as they are read."""

    text: dict[str, Iterable[str]]
    number_names: list[str]
    numbers: np.ndarray
    last: dict[str, Iterable[str]] = field(default_factory=dict)

    @property
    def header(self) -> list[str]:
        return [*self.text, *self.number_names, *self.last]

    def rows(self) -> Iterator[tuple[list[str], list[float], list[str]]]:
        columns, first = [*self.text.values(), *self.last.values()], len(self.text)
        for *cells, numbers in zip(*columns, self.numbers, strict=True):
            yield cells[:first], numbers.tolist(), cells[first:]


def node_ids(graph: Graph) -> Iterable[str]:
    return graph.node_ids or map(str, range(graph.num_nodes))


def parts_of(graph: Graph, split: Split) -> np.ndarray:
    """For each node, its place in `PARTS`."""
    parts = np.where(graph.labelled, UNUSED, UNLABELLED)
    for part in split.sizes:
        parts[getattr(split, part)] = PARTS.index(part)
    return parts.astype(np.uint8)


def prediction_table(
    graph: Graph,
    parts: np.ndarray,
    label_names: Sequence[str],
    probabilities: np.ndarray,
    decisions: np.ndarray,
) -> Export:
    """`label_names` are the model's, which need not be the graph's."""
    text = {
        "node": node_ids(graph),
        "split": map(PARTS.__getitem__, parts),
        "predicted": _listed(label_names, sp.csr_array(decisions)),
    }
    # In the model's order, so that the two cells of a right prediction are equal.
    places = {name: place for place, name in enumerate(label_names)}
    order = np.argsort([places.get(n, len(places)) for n in graph.label_names], kind="stable")
    true = _listed([graph.label_names[i] for i in order], graph.labels[:, order].sorted_indices())
    return Export(text, [f"p_{name}" for name in label_names], probabilities, {"true": true})


def _listed(names: Sequence[str], flags: sp.csr_array) -> Iterator[str]:
    names = [_listable(name) for name in names]
    for start, end in pairwise(flags.indptr):
        yield ";".join([names[label] for label in flags.indices[start:end].tolist()])


def _listable(name: str) -> str:
    """Quoted as in CSV if it holds the separator."""
    return '"{}"'.format(name.replace('"', '""')) if ";" in name or name[:1] == '"' else name


def embedding_table(column: str, names: Iterable[str], vectors: np.ndarray) -> Export:
    return Export({column: names}, [f"dim_{i}" for i in range(vectors.shape[1])], vectors)


def check_destination(path: Path, rows: int, columns: int) -> None:
    """Refuse, before any training, a file that could not be written."""
    if not path.name.lower().endswith(ENDINGS) or path.is_dir():
        raise BenchError(f"Cannot write {path}. Name a file that ends in {', '.join(ENDINGS)}.")
    if path.suffix.lower() == ".xlsx" and (rows >= SHEET_ROWS or columns > SHEET_COLUMNS):
        raise BenchError(f"{rows:,} rows of {columns:,} columns do not fit {path}. Use .csv.")


def write(table: Export, path: Path) -> None:
    name = path.name.lower()
    if name.endswith(".xlsx"):
        replace_file(path, _workbook(table))
    else:
        pieces = _delimited(table, "," if ".csv" in name[-7:] else "\t")
        replace_file(path, _gzipped(pieces) if name.endswith(".gz") else pieces)


def _cell(text: str) -> str:
    return text if re.fullmatch(r"-\d+(\.\d+)?", text) else csv_text(text)


def _delimited(table: Export, delimiter: str) -> Iterator[bytes]:
    """In pieces, since the text is several times the size of its numbers."""
    piece = io.StringIO()
    writer = csv.writer(piece, delimiter=delimiter, lineterminator="\n")
    writer.writerow(map(_cell, table.header))
    for cells, numbers, last in table.rows():
        writer.writerow(chain(map(_cell, cells), map("{:.6g}".format, numbers), map(_cell, last)))
        if piece.tell() > PIECE:
            yield piece.getvalue().encode()
            piece.seek(0)
            piece.truncate()
    yield piece.getvalue().encode()


def _gzipped(pieces: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(1, wbits=31)  # 31 asks for gzip's header
    yield from map(compressor.compress, pieces)
    yield compressor.flush()


def _workbook(table: Export) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import Cell, WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def as_text(values: Iterable[str]) -> Iterator[Cell]:
        for value in values:
            cell = WriteOnlyCell(
                sheet, _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
            )
            cell.data_type = "s"  # never a formula
            yield cell

    sheet.append(list(as_text(table.header)))
    for cells, numbers, last in table.rows():
        sheet.append([*as_text(cells), *numbers, *as_text(last)])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
