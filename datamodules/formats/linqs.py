"""LINQS `NAME.content` and `NAME.cites` files (Sen et al. 2008)."""

from dataclasses import replace
from pathlib import Path

from bench.datamodules.assemble import assemble, indicator
from bench.datamodules.edges import Edges
from bench.datamodules.graph import Graph
from bench.datamodules.ids import Index, warn_of_similar_labels
from bench.datamodules.tables.delimited import TextSheet
from bench.datamodules.tables.header import find_table
from bench.errors import BenchError


def read_linqs(content: Path, cites: Path) -> Graph:
    """`content` has an id, features and a class a line; `cites` has cited, then citing.

    The nodes are those of `content`; a citation of any other id is dropped.
    """
    content_sheet, cites_sheet = TextSheet.open(content), TextSheet.open(cites)
    table = find_table(content_sheet, [cites_sheet])
    if table.width < 2:
        raise content_sheet.fault(table.sample[0].line, "expected an id, features and a class.")
    papers, topics = table.ids(0), table.text([table.width - 1])
    values = table.numbers(range(1, table.width - 1), gaps=False)
    rows = papers.distinct_rows("values", values, topics.codes)
    nodes, classes = Index(papers.words), Index(filter(None, topics.words))
    warn_of_similar_labels(table.name, classes.names)
    rows = rows[nodes.places(papers.words).argsort()]
    paper_class = classes.places(topics.words)[topics.codes[rows, 0]]
    labelled = (paper_class >= 0).nonzero()[0]

    table = find_table(cites_sheet, [content_sheet], edges=True)
    if table.width != 2:
        raise cites_sheet.fault(table.sample[0].line, "expected two ids: cited, then citing.")
    citations = table.ids(0, 1)
    pairs = nodes.places(citations.words)[citations.codes]
    known = (pairs >= 0).all(axis=1)
    if not known.any():
        raise BenchError(f"No line of {cites} joins two ids of {content}.")
    cited, citing = pairs[known].T
    graph = assemble(
        content.stem,
        Edges(citing, cited, directed=True),
        values[rows],
        indicator(labelled, paper_class[labelled], (len(nodes), len(classes))),
        label_names=classes.names,
        node_ids=nodes.names,
        cleaning={
            "citations of unknown ids dropped": int((~known).sum()),
            "duplicate rows dropped": len(papers.codes) - len(rows),
        },
    )
    labels = f"labels and features: {content.name}; the id is first and the class last"
    return replace(graph, reading=[f"edges: {cites.name}, cited and then citing", labels])
