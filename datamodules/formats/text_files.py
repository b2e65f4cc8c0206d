"""Text formats that are no plain table: Matrix Market, SIF, GAF, Pajek and LINQS's .tab."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.datamodules.formats.part import Part, edge_part, table_part
from bench.datamodules.limits import check_size


def read_matrix_market(path: Path, text: str) -> list[Part]:
    from scipy.io import mminfo, mmread

    rows, columns, entries, *_ = mminfo(io.StringIO(text))
    check_size(path, nodes=max(rows, columns), edges=entries)
    return [Part(path, mmread(io.StringIO(text)), first_id=1)]


def read_sif(path: Path, text: str) -> list[Part]:
    """A line is a node, then perhaps a kind of interaction and any number of other nodes."""
    mark = "\t" if "\t" in text else None
    rows = [line.strip().split(mark) for line in text.splitlines() if line.strip()]
    nodes = table_part(path, [row[0] for row in rows], ["node"], role="nodes", key="nodes")
    return [edge_part(path, [(row[0], other) for row in rows for other in row[2:]]), nodes]


def read_gaf(path: Path, text: str) -> list[Part]:
    """A network may name a protein by id or symbol. STRING puts the taxon before either."""
    rows = []
    for cells in (line.split("\t") for line in text.splitlines() if line.strip()):
        if not cells[0].startswith("!") and "NOT" not in cells[3].split("|"):
            taxon = cells[12].partition("|")[0].rpartition(":")[2]
            rows.append([*cells[1:3], *(f"{taxon}.{name}" for name in cells[1:3]), cells[4]])
    columns = "id", "symbol id", "taxon.id", "taxon.symbol id", "term"
    settings = {"columns": ["term"], "separator": "none"}
    return [table_part(path, rows, columns, role="labels", settings=settings)]


def read_pajek(path: Path, text: str) -> list[Part]:
    """Vertices go by their names if each has its own. networkx merges those that share one."""
    edges: list[list[Any]] = []
    directed = False
    nodes: dict[str, str] = {}
    for kind, size, body in re.findall(r"(?m)^ *\*(\w+) *(\d*).*\n((?:(?! *\*).*\n)*)", text):
        rows = [line.split() for line in body.splitlines() if line.strip()[:1] not in "%"]
        kind = kind.lower()
        directed |= kind.startswith("arcs") and bool(rows)
        if kind in ("edges", "arcs"):
            edges += rows
        elif kind in ("edgeslist", "arcslist"):
            edges += [[row[0], other] for row in rows for other in row[1:]]
        elif kind == "matrix":
            raise ValueError("save its *Matrix as *Edges or *Arcs")
        elif kind == "vertices":
            check_size(path, nodes=int(size))
            if not re.search(r"(?im)^ *\*(edges|arcs)", text):  # a partition or a vector
                role = "features" if ".vec" in path.suffixes else "labels"
                values, settings = {"value": [row[0] for row in rows]}, {"ids": False}
                return [table_part(path, values, role=role, key=role, settings=settings)]
            named = dict(re.findall(r'(?m)^\s*(\d+)[ \t]+"?((?<=")[^"\n]+|[^\s"]+)', body))
            named = named if len(set(named.values())) == int(size) else {}
            nodes = {str(n): named.get(str(n), str(n)) for n in range(1, int(size) + 1)}
    edges = [
        [*(nodes.get(end, end) for end in row[:2]), [("weight", own) for own in row[2:3]]]
        for row in edges
    ]
    lists = [
        table_part(path, {"node": [*nodes.values()]}, role=r, key=r) for r in ("nodes", "order")
    ]
    return [edge_part(path, edges, directed), *lists]


def read_linqs_tab(path: Path, text: str) -> list[Part]:
    """The second line declares the attributes. A node lists those that it has, as NAME=VALUE."""
    (kind, *_), declared, *rows = (line.split("\t") for line in text.splitlines() if line.strip())
    if kind != "NODE":
        pairs = [[cell.partition(":")[2] for cell in row[1:4:2]] for row in rows]
        return [edge_part(path, list(pairs), kind == "DIRECTED")]
    ids = [row[0] for row in rows]
    values = pd.DataFrame([dict(cell.split("=", 1) for cell in row[1:] if cell) for row in rows])
    for name in values.columns.difference([cell.split(":")[1] for cell in declared if cell]):
        raise ValueError(f"its second line does not declare the attribute {name!r}")
    defaults = dict(cell.split(":")[1:] for cell in declared if cell.startswith("numeric:"))
    features = values.reindex(columns=defaults).astype(object).fillna(defaults).to_numpy(np.float32)
    classes = [cell.split(":")[1] for cell in declared if cell.startswith("cat=")]
    labels = table_part(path, {"node": ids, **values[classes]}, role="labels", key="labels")
    return [labels, Part(path, features, "features", "features", ids)]
