"""Large graphs, whose files are not pinned by a hash."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from bench.datamodules.assemble import assemble, indicator, of_graphs
from bench.datamodules.builtin import NO_LICENCE, Dataset
from bench.datamodules.download.files import RemoteFile, unpinned
from bench.datamodules.edges import Edges
from bench.datamodules.graph import Graph
from bench.datamodules.settings import USUAL_SPLITS, SplitRule

# PPI and Yelp, the usual benchmarks of inductive multi-label classification.

_PPI_PARTS = ("train", "valid", "test")
_PPI_FILES = ("feats.npy", "labels.npy", "graph_id.npy", "graph.json")
_DRIVE = "https://drive.usercontent.google.com/download?id={}&confirm=t"
_YELP_IDS = {
    "adj_full.npz": "1Juwx8HtDwSzmVIJ31ooVa1WljI4U5JnA",
    "feats.npy": "1Zy6BZH_zLEjKlEFSduKE5tV9qqA_8VtM",
    "class_map.json": "1VUcBGr0T0-klqerjAjxRmAqFuld_SMWU",
    "role.json": "1NI5pa5Chpd-52eSmLW60OnB3WS5ikxq_",
}


def _read_ppi(cache: Path) -> Graph:
    features, labels, graphs = (
        [np.load(cache / f"ppi/{part}_{name}") for part in _PPI_PARTS] for name in _PPI_FILES[:3]
    )
    starts = np.cumsum([0, *map(len, labels)])
    pairs = []
    for part, start in zip(_PPI_PARTS, starts, strict=False):  # each part counts its nodes from 0
        links = json.loads((cache / f"ppi/{part}_graph.json").read_bytes())["links"]
        pairs.append(start + np.array([(link["source"], link["target"]) for link in links]))
    graph = assemble(
        "ppi",
        Edges(*np.concatenate(pairs).T),
        np.concatenate(features),
        np.concatenate(labels),
        splits=[np.split(np.arange(starts[-1]), starts[1:-1])],
        all_labelled=True,
    )
    return of_graphs(graph, np.concatenate(graphs).ravel())


def _yelp_labels(path: Path) -> np.ndarray:
    by_node = json.loads(path.read_bytes())
    return np.array([by_node[str(node)] for node in range(len(by_node))], np.int8)


def _read_yelp(cache: Path) -> Graph:
    folder = cache / "yelp"
    labels = _yelp_labels(folder / "class_map.json")
    with np.load(folder / "adj_full.npz") as stored:
        arrays = stored["data"], stored["indices"], stored["indptr"]
        edges = Edges(*sp.csr_array(arrays, tuple(stored["shape"])).nonzero())
    roles = json.loads((folder / "role.json").read_bytes())
    return assemble(
        "yelp",
        edges,
        np.array(np.load(folder / "feats.npy", mmap_mode="r"), np.float32),
        labels,
        splits=[[np.array(roles[part], np.int64) for part in ("tr", "va", "te")]],
        all_labelled=True,
    )


PPI = Dataset(
    files=tuple(
        unpinned(f"ppi/{part}_{name}", "https://data.dgl.ai/dataset/ppi.zip")
        for part in _PPI_PARTS
        for name in _PPI_FILES
    ),
    read=_read_ppi,
    split=SplitRule(kind="published", inductive=True, whole_graphs=True),
    group="inductive",
    source="Human tissues' protein graphs, in DGL's copy, https://data.dgl.ai/dataset/ppi.zip",
    terms=NO_LICENCE,
    citation="Zitnik and Leskovec. Predicting Multicellular Function through Multi-layer Tissue "
    "Networks. Bioinformatics 2017. Hamilton, Ying and Leskovec. Inductive Representation Learning "
    "on Large Graphs. NeurIPS 2017.",
    metric="micro_f1@0.5",
    counts={"graphs": 24, "nodes": 56_944, "features": 50, "labels": 121},
)
YELP = Dataset(
    files=tuple(unpinned(f"yelp/{name}", _DRIVE.format(own)) for name, own in _YELP_IDS.items()),
    read=_read_yelp,
    split=SplitRule(kind="published", inductive=True),
    group="inductive",
    source="Yelp's users, as prepared for https://github.com/GraphSAINT/GraphSAINT",
    terms="Made from Yelp's open dataset; check its terms, and credit the makers.",
    citation="Zeng, Zhou, Srivastava, Kannan and Prasanna. GraphSAINT: Graph Sampling Based "
    "Inductive Learning Method. ICLR 2020.",
    metric="micro_f1@0.5",
    counts={"nodes": 716_847, "edge lines": 13_954_819, "features": 300, "labels": 100},
)


# Two graphs of the Open Graph Benchmark (Hu et al., 2020).

CHUNK = 1 << 20  # rows of edge features in memory at a time
_ADDRESS = "http://snap.stanford.edu/ogb/data/nodeproppred"
_PARTS = ("train", "valid", "test")
_CITATION = (
    "Hu, Fey, Zitnik, Dong, Ren, Liu, Catasta and Leskovec. Open Graph Benchmark: Datasets for "
    "Machine Learning on Graphs. NeurIPS 2020."
)


def _files(name: str, features: str, split: str) -> tuple[RemoteFile, ...]:
    stems = ["raw/edge", "raw/node-label", f"raw/{features}"]
    stems += [f"split/{split}/{part}" for part in _PARTS]
    return tuple(unpinned(f"ogb/{name}/{stem}.csv.gz", f"{_ADDRESS}/{name}.zip") for stem in stems)


def _table(folder: Path, stem: str, dtype: type = np.int32, **options: Any) -> Any:
    import pandas as pd

    return pd.read_csv(folder / f"{stem}.csv.gz", header=None, dtype=dtype, **options)


def _split(folder: Path, name: str) -> list[np.ndarray]:
    return [_table(folder, f"split/{name}/{part}")[0].to_numpy() for part in _PARTS]


def _read_arxiv(cache: Path) -> Graph:
    folder = cache / "ogb/arxiv"
    classes = _table(folder, "raw/node-label")[0].to_numpy()
    citing, cited = _table(folder, "raw/edge").to_numpy().T
    return assemble(
        "ogbn-arxiv",
        Edges(citing, cited, directed=True),
        _table(folder, "raw/node-feat", np.float32).to_numpy(),
        indicator(np.arange(len(classes)), classes, (len(classes), classes.max() + 1)),
        splits=[_split(folder, "time")],
    )


def _mean_of_edges(folder: Path, ends: np.ndarray, nodes: int) -> np.ndarray:
    sums: Any = 0
    done = 0
    with _table(folder, "raw/edge-feat", np.float32, chunksize=CHUNK) as chunks:
        for chunk in chunks:
            columns = chunk.to_numpy().T
            for end in ends[:, done : (done := done + len(chunk))]:
                sums += np.stack([np.bincount(end, own, nodes) for own in columns], axis=1)
    if done != ends.shape[1]:
        raise ValueError(f"{done:,} rows of features for {ends.shape[1]:,} edges")
    degrees = sum(np.bincount(end, minlength=nodes) for end in ends)
    return sums / np.maximum(degrees, 1)[:, None]


def _read_proteins(cache: Path) -> Graph:
    folder = cache / "ogb/proteins"
    labels = _table(folder, "raw/node-label", np.int8).to_numpy()
    ends = _table(folder, "raw/edge").to_numpy().T
    return assemble(
        "ogbn-proteins",
        Edges(*ends),
        _mean_of_edges(folder, ends, len(labels)),
        labels,
        splits=[_split(folder, "species")],
        all_labelled=True,
    )


ARXIV = Dataset(
    files=_files("arxiv", "node-feat", "time"),
    read=_read_arxiv,
    split=USUAL_SPLITS["published"],
    group="ogb",
    source=f"The Open Graph Benchmark, {_ADDRESS}/arxiv.zip",
    terms="ODC-BY licence.",
    citation=_CITATION,
    metric="accuracy",
    counts={"nodes": 169_343, "edge lines": 1_166_243, "features": 128, "labels": 40},
)
PROTEINS = Dataset(
    files=_files("proteins", "edge-feat", "species"),
    read=_read_proteins,
    split=USUAL_SPLITS["published"],
    group="ogb",
    source=f"The Open Graph Benchmark, {_ADDRESS}/proteins.zip",
    terms="See the Open Graph Benchmark's page for its licence; credit the makers.",
    citation=_CITATION,
    metric="macro_auroc",
    counts={"nodes": 132_534, "edge lines": 39_561_252, "features": 8, "labels": 112},
)
