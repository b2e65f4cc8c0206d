"""What a file gives: tables and matrices."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from bench.datamodules.graph import Matrix
from bench.datamodules.tables.names import hint, split_part
from bench.datamodules.tables.sheet import NamedSheet, Sheet


@dataclass(frozen=True, eq=False)
class Part:
    """One table or matrix of a file.

    Attributes:
        role: what the format says that it holds, such as `edges`.
        key: its name, in a file that holds several.
        ids: the node of each row of a matrix, if the file says.
        first_id: the number that the format gives the first row of a matrix.
        settings: what the format settles of the things that dataset.yaml could say.
        others: a workbook's other sheets.
    """

    path: Path
    content: Sheet | Matrix
    role: str | None = None
    key: str = ""
    ids: list[str] | None = None
    first_id: int = 0
    directed: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    others: Sequence[str] = ()

    def __str__(self) -> str:
        return f"{self.path} ({self.key})" if self.key else str(self.path)

    @property
    def hint(self) -> str | None:
        """The role that the format or a name suggests."""
        return self.role or hint(self.key) or hint(self.path.name)

    @property
    def split_part(self) -> str | None:
        return split_part(self.key) or split_part(self.path.name)


def table_part(
    path: Path, rows: Any, columns: Sequence[str] | None = None, **attributes: Any
) -> Part:
    """From whatever `pandas.DataFrame` takes."""
    settings = {"decimal": "."} | attributes.pop("settings", {})
    key = attributes.get("key")
    sheet = NamedSheet(f"{path} ({key})" if key else str(path), rows, columns)
    return Part(path, sheet, settings=settings, **attributes)


def edge_part(path: Path, rows: Sequence[Sequence[Any]], directed: bool = False) -> Part:
    """From rows of source, target and perhaps a dictionary of attributes."""
    table = [dict(*more) | {"source": source, "target": target} for source, target, *more in rows]
    columns = dict.fromkeys(["source", "target", *(name for row in table for name in row)])
    frame = pd.DataFrame(table, columns=[*columns], dtype=object)
    if "weight" in frame:  # these formats leave out a weight of 1
        frame["weight"] = frame["weight"].where(frame["weight"].notna(), 1)
    settings = {"source": 1, "target": 2}
    return table_part(path, frame, role="edges", key="edges", directed=directed, settings=settings)
