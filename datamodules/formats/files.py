"""Any file as tables and matrices. A format is one entry here, and its reader."""

import io
import re
from collections.abc import Callable
from pathlib import Path

from bench.datamodules.formats import archives, json_files, networks, text_files
from bench.datamodules.formats.part import Part, table_part
from bench.datamodules.limits import check_size
from bench.datamodules.tables.delimited import TextSheet
from bench.datamodules.tables.names import hint
from bench.datamodules.tables.text import decode, read_bytes
from bench.datamodules.tables.workbook import read_workbook
from bench.errors import BenchError

# By name: the suffixes, how the text begins under any other suffix, and the reader.
TEXT_FORMATS: dict[str, tuple[str, str, Callable[[Path, str], list[Part]]]] = {
    "XML": (".graphml .gexf .xml", r"\s*<(\?xml|graphml|gexf)", networks.read_xml),
    "GML": (".gml", r"(Creator .*\s+)?graph\s*\[", networks.read_gml),
    "adjacency list": (".adjlist", "", networks.read_adjacency_lists),
    "JSON": (".json .cyjs", r'\s*\{\s*"', json_files.read_json),
    "Matrix Market": (".mtx", r"%%MatrixMarket matrix \w", text_files.read_matrix_market),
    "SIF": (".sif", "", text_files.read_sif),
    "GAF": (".gaf", "!gaf-version", text_files.read_gaf),
    "Pajek": (".clu .vec", r"(?i)(%.*\n)*\*(vertices|network) ", text_files.read_pajek),
    "LINQS": (
        "",
        r"(NODE|(UN)?DIRECTED)\t.*\n(NO_FEATURES|cat=|numeric:)",
        text_files.read_linqs_tab,
    ),
}
WHOLE_GRAPHS = {".graphml", ".gexf", ".gml", ".json", ".cyjs", ".net", ".pt", ".mat", ".npz"}
NO_DATA = (".", "~$", "__", "readme", "licen", "release")  # how such names begin
_TABLES = {".csv", ".tsv", ".txt", ".tab", ".dat", ".xlsx", ".el", ".parquet", ".net", ".gmt", ""}
_UNREAD = {".pkl", ".pickle", ".h5", ".hdf5", ".feather", ".rds", ".xls"}
_SUFFIXES = {s for suffixes, _, _ in TEXT_FORMATS.values() for s in suffixes.split()}
_PACKED = re.compile(r"\.(gz|bz2|xz|zst|zip)$", re.IGNORECASE)


def unpacked(path: Path) -> Path:
    return Path(_PACKED.sub("", str(path)))


def suffix(path: Path) -> str:
    return unpacked(path).suffix.lower()


def may_hold_data(path: Path) -> bool:
    if path.name.lower().startswith(NO_DATA) or path.is_dir():
        return False
    if suffix(path) in _UNREAD:
        return hint(path.name) == "features"
    return suffix(path) in {*_TABLES, *_SUFFIXES, *archives.READERS} or bool(hint(suffix(path)))


def read_parts(
    path: Path,
    delimiter: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    role: str = "",
) -> list[Part]:
    """`role` is the one that the user gave the file, if any."""
    kind = ".adjlist" if "adjlist" in path.name.lower() and not role else suffix(path)
    try:
        if kind in _UNREAD:
            raise BenchError(f"{path} is in a format that is not read. Save it as CSV or .npy.")
        if kind in archives.READERS:
            return archives.array_parts(path)
        if kind == ".parquet":
            return _read_parquet(path)
        if (content := read_bytes(path)).startswith(b"PK\x03\x04"):
            page, others = read_workbook(str(path), content, sheet, role)
            return [Part(path, page, others=others)]
        text, content = decode(str(path), content, encoding), b""
        for name, (suffixes, start, read) in TEXT_FORMATS.items():
            if name == "Matrix Market" and role == "edges":
                continue  # as a table it has the same edges, and the fingerprint that it always had
            if kind in suffixes.split() or (start and re.match(start, text[:5000])):
                kind = name
                return read(path, text)
        return [Part(path, TextSheet(str(path), text, delimiter))]
    except BenchError:
        raise
    except RecursionError:
        raise BenchError(f"{path} is nested too deeply to be a graph.") from None
    except Exception as error:  # a damaged file can raise anything
        cause = f"no {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise BenchError(
            f"{path} is not a readable {kind} file ({cause}). Save it again."
        ) from None


def _read_parquet(path: Path) -> list[Part]:
    try:
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise BenchError(f"To read {path}, run `pip install pyarrow`, or save it as CSV.") from None
    file = ParquetFile(io.BytesIO(read_bytes(path)))
    check_size(path, values=file.metadata.num_rows * file.metadata.num_columns)
    frame = file.read(use_pandas_metadata=True).to_pandas()
    is_count = frame.index.name is None and frame.index.tolist() == list(range(len(frame)))
    return [table_part(path, frame.reset_index(drop=is_count))]
