"""What a folder's optional dataset.yaml says, and the files that need no mention in it."""

import codecs
import re
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import Field, field_validator

from bench.datamodules.strict_yaml import StrictLoader
from bench.datamodules.tables.names import key
from bench.datamodules.tables.text import decode, read_bytes
from bench.errors import BenchError
from bench.settings import Settings

MANIFESTS = ("dataset.yaml", "dataset.yml")
_TABLE = re.compile(r"(.+?)((\.(csv|tsv|txt))+(\.gz)?|\.gz|\.xlsx)", re.IGNORECASE)
ROLES = {
    "edges": ("edges", "edge", "edgelist", "links"),
    "labels": ("labels", "label", "nodelabels"),
    "features": ("features", "feature", "nodefeatures"),
    "nodes": ("nodes", "node", "nodelist"),
    "split": ("split", "splits"),
}

Column = int | str  # a name in the header, or a position from 1


class TableFile(Settings):
    file: str | None = None
    header: bool = False  # counts only if given
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    @field_validator("delimiter")
    @classmethod
    def _check_delimiter(cls, mark: str | None) -> str | None:
        mark = {"tab": "\t", "\\t": "\t", "space": " "}.get(mark or "", mark)
        if mark is not None and (len(mark) != 1 or mark in '"\n\r\0'):
            raise ValueError("give one character, tab or space")
        return mark

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, encoding: str | None) -> str | None:
        try:
            "".encode(name := codecs.lookup(encoding or "utf-8").name)
        except LookupError:
            raise ValueError("not a known text encoding") from None
        return encoding and name.removesuffix("-sig")

    @property
    def column_names(self) -> list[str]:
        """The names that the header must hold."""
        columns = [getattr(self, role, None) for role in ("source", "target", "node")]
        columns += getattr(self, "columns", None) or []
        return [column for column in columns if isinstance(column, str)]


class EdgesFile(TableFile):
    source: Column | None = None
    target: Column | None = None
    weight: Column | None = None
    bipartite: bool = False  # counts only if given
    decimal: Literal[".", ","] | None = None


class NodesFile(TableFile):
    node: Column | None = None
    ids: bool = True  # counts only if given
    kind: str | None = None


class ColumnsFile(NodesFile):
    columns: list[Column] | None = Field(None, min_length=1)

    @field_validator("columns", mode="before")
    @classmethod
    def _accept_one(cls, columns: Any) -> Any:
        return [columns] if isinstance(columns, int | str) else columns


class FeaturesFile(ColumnsFile):
    categories: list[Column] = Field(default_factory=list)
    day_first: bool | None = None
    decimal: Literal[".", ","] | None = None


class LabelsFile(ColumnsFile):
    layout: Literal["nodes", "communities"] | None = None
    separator: str | None = Field(None, min_length=1)
    all_zero: Literal["known", "unlabelled"] | None = None
    unlabelled: list[int | str] = Field(default_factory=list)

    @field_validator("separator", mode="wrap")
    @classmethod
    def _keep_none(cls, separator: Any, validate: Any) -> Any:
        """Elsewhere the word stands for a setting that is left out."""
        return separator if separator == "none" else validate(separator)


class Manifest(Settings):
    directed: bool = False  # counts only if given
    task: Literal["auto", "multiclass", "multilabel"] = "auto"
    first_id: Literal[0, 1, "listed"] | None = None
    graph: str | None = None  # a column's name; if given as none, no column names graphs
    edges: EdgesFile = EdgesFile()
    labels: LabelsFile = LabelsFile()
    features: FeaturesFile = FeaturesFile()
    nodes: NodesFile = NodesFile()
    split: ColumnsFile = ColumnsFile()


def role_of(file_name: str) -> str | None:
    """What a file of this name holds, such as `edges` for Edges.csv.gz."""
    match = None if file_name.startswith((".", "~$")) else _TABLE.fullmatch(file_name)
    return next((role for role, stems in ROLES.items() if match and key(match[1]) in stems), None)


def read_manifest(folder: Path) -> Manifest:
    for path in (path for path in sorted(folder.iterdir()) if path.name.lower() in MANIFESTS):
        text = decode(str(path), read_bytes(path))
        try:
            return _validated(yaml.load(text, StrictLoader))
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise BenchError(f"{path}, line {line}: {error.problem}.") from None
        except (BenchError, yaml.YAMLError, RecursionError, ValueError, TypeError) as error:
            raise BenchError(f"{path}: {error}") from None
    return Manifest()


def _validated(values: Any) -> Manifest:
    if not isinstance(values, dict | None):
        raise BenchError("Expected settings such as `directed: true`, one a line.")
    values = {str(name): value for name, value in (values or {}).items() if value is not None}
    if values.get("graph") is False:
        values["graph"] = "none"
    for role in ROLES.keys() & values.keys():
        entry = values[role] if isinstance(values[role], dict) else {"file": values[role]}
        kind: Any = Manifest.model_fields[role].annotation
        values[role] = kind.parse({str(k): v for k, v in entry.items() if v is not None}, role)
    try:
        return Manifest.parse(values, "")
    except BenchError as error:  # top-level keys have no section before their dot
        raise BenchError(re.sub(r"(?<=[ '])\.(?=\w)", "", str(error))) from None
