"""The multi-label graphs that are small enough for a CPU."""

import gzip
import json
import logging
import tarfile
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from bench.datamodules.assemble import assemble, indicator
from bench.datamodules.builtin import NO_LICENCE, Dataset
from bench.datamodules.download.files import RemoteFile, pinned
from bench.datamodules.edges import Edges
from bench.datamodules.formats.ego import read_ego
from bench.datamodules.formats.pickles import load_split_indices
from bench.datamodules.graph import Graph
from bench.datamodules.ids import in_natural_order
from bench.datamodules.settings import USUAL_SPLITS, SplitRule
from bench.datamodules.tables.delimited import TextSheet
from bench.datamodules.tables.text import decode
from bench.errors import BenchError

log = logging.getLogger(__name__)


# Facebook ego networks, whose labels are the circles that the ego put friends into.

_EGO_FILES = {
    "facebook.tar.gz": "78594c43169b698e99a77741bc298581af87146e4f3d3e8ad48a48361b5d92b6",
}
PAPER_EGO = "1912"


def _read_facebook(ego: str, cache: Path) -> Graph:
    names = [f"facebook/{ego}.{suffix}" for suffix in ("edges", "circles", "feat")]
    with tarfile.open(cache / "snap/facebook.tar.gz") as archive:
        files = {name: archive.extractfile(name) for name in names}
        sheets = [
            TextSheet(name, decode(name, file.read())) for name, file in files.items() if file
        ]
    return read_ego(ego, *sheets)


def _ego(ego: str) -> Dataset:
    # Most other egos have fewer nodes than the paper's split takes.
    paper_split = SplitRule(train=100, val=100, test=150)
    return Dataset(
        files=pinned("snap", "https://snap.stanford.edu/data", _EGO_FILES),
        read=partial(_read_facebook, ego),
        split=paper_split if ego == PAPER_EGO else USUAL_SPLITS["random"],
        group="multilabel",
        source=f"SNAP ego-Facebook, ego {ego}, https://snap.stanford.edu/data/ego-Facebook.html",
        terms=NO_LICENCE,
        citation="McAuley and Leskovec. Learning to Discover Social Circles in Ego Networks. "
        "NIPS 2012.",
    )


EGOS = {str(ego): _ego(str(ego)) for ego in (0, 107, 348, 414, 686, 698, 1684, 1912, 3437, 3980)}
FACEBOOK = EGOS[PAPER_EGO]


# Yeast genes, their interactions and their functions, from KDD Cup 2001.

_HOPF = "https://raw.githubusercontent.com/PriyeshV/HOPF/af71752b9d049413bbd17f04fa022edd4374d685"
_YEAST = {
    "adjmat.mat": "efccf7a424e3b682b184f2f591f3947fb2664dfd78677a8a04e2e8c48db82313",
    "features.npy": "8ae22e36170668f92d4720532487b2649f5f142900084f0e3b22eca52d956efb",
    "labels.npy": "c1c29912fe968dbb8bc1a78cfd6fb5dd16128ff4663368274086be8b4b875cbf",
}


def _read_yeast(cache: Path) -> Graph:
    from scipy.io import loadmat

    folder = cache / "hopf/mlgene"
    edges = Edges(*loadmat(folder / "adjmat.mat")["adjmat"].nonzero())
    return assemble(
        "yeast", edges, np.load(folder / "features.npy"), np.load(folder / "labels.npy")
    )


YEAST = Dataset(
    files=pinned("hopf/mlgene", f"{_HOPF}/Datasets/mlgene", _YEAST),
    read=_read_yeast,
    split=SplitRule(train=200, val=300, test=500),
    group="multilabel",
    source="KDD Cup 2001, as prepared for HOPF, https://github.com/PriyeshV/HOPF",
    terms=NO_LICENCE,
    citation="Cheng et al. KDD Cup 2001 Report. SIGKDD Explorations 2002. Vijayan et al. HOPF: "
    "Higher Order Propagation Framework for Deep Collective Classification. 2018.",
)


# Tagged MovieLens movies, joined by shared actors and labelled with their genres.

_ARCHIVE = "https://files.grouplens.org/datasets/hetrec2011/hetrec2011-movielens-2k-v2.zip"
# Copies of these files differ in columns that are not read, so counts stand in for a checksum.
_EXPECTED = {"nodes": 7155, "edges": 404241, "features": 5297, "labels": 20}


def _pairs(path: Path) -> list[list[str]]:
    """The first two columns, below the header."""
    pairs = []
    for number, line in enumerate(path.read_bytes().splitlines()[1:], start=2):
        cells = line.decode("latin-1").split("\t")
        if len(cells) >= 2:
            pairs.append(cells[:2])
        elif line.strip():
            raise BenchError(
                f"{path}, line {number} is cut short. Delete the file to fetch it anew."
            )
    return pairs


def _incidence(pairs: list[list[str]], movies: dict[str, int]) -> tuple[sp.csr_array, list[str]]:
    pairs = [pair for pair in pairs if pair[0] in movies]
    names = in_natural_order(name for _, name in pairs)
    index = {name: place for place, name in enumerate(names)}
    rows, columns = [movies[movie] for movie, _ in pairs], [index[name] for _, name in pairs]
    return indicator(rows, columns, (len(movies), len(names))), names


def _read_movie(cache: Path) -> Graph:
    folder = cache / "hetrec"
    tagged = _pairs(folder / "movie_tags.dat")
    ids = in_natural_order(movie for movie, _ in tagged)
    movies = {movie: place for place, movie in enumerate(ids)}
    tags, _ = _incidence(tagged, movies)
    genres, names = _incidence(_pairs(folder / "movie_genres.dat"), movies)
    cast, _ = _incidence(_pairs(folder / "movie_actors.dat"), movies)
    sources, targets = sp.triu(cast @ cast.T, 1).nonzero()
    found = dict(zip(_EXPECTED, (len(ids), len(sources), tags.shape[1], len(names)), strict=True))
    if found != _EXPECTED:
        log.warning(
            "The files in %s give %s, not the usual %s, so scores on movie are not comparable "
            "with others'. Delete that folder to fetch it anew.",
            *(folder, found, _EXPECTED),
        )
    return assemble("movie", Edges(sources, targets), tags, genres, label_names=names, node_ids=ids)


MOVIE = Dataset(
    files=tuple(
        RemoteFile(f"hetrec/movie_{part}.dat", _ARCHIVE, None, first_bytes=b"movieID\t")
        for part in ("actors", "genres", "tags")
    ),
    read=_read_movie,
    split=SplitRule(train=500, val=500, test=2000),
    group="multilabel",
    source="HetRec 2011 MovieLens (GroupLens, IMDb, Rotten Tomatoes), "
    "https://grouplens.org/datasets/hetrec-2011/",
    terms="Non-commercial use only; not to be redistributed.",
    citation="Cantador, Brusilovsky and Kuflik. Second Workshop on Information Heterogeneity and "
    "Fusion in Recommender Systems (HetRec 2011). RecSys 2011.",
)


# HumLoc, EukLoc and PCG: protein graphs of Zhao, Dong, Hanjalic and Khosla (2023).

_MLGNC = (
    "https://raw.githubusercontent.com/Tianqi-py/MLGNC/e7f609fbc226cff5d4ec2a8eed114a4c2177b51f"
)

_HUMLOC = {
    "edge_list.csv": "130a7add7b404f9a062baf1daba96a76f805abc543804be410d36ed3a9723305",
    "features.csv": "5f15a5a3f7d042e6e3eb125f7cfc47d43f36044f22e98d9192529e24c60343f1",
    "labels.csv": "bd1079a042f803784b3155d42cc94e27c3f8b1b80d50269aeb71a83297fdb9ec",
    "nodes.csv": "5f28593993416a4d56532a37a2d83a112432ca25716daac214fa008caefb5bbe",
    "split.pt": "3a6964befd55012e38494adf3407ca8e8fb5a57178068616b366ff39324b2ccd",
}
_EUKLOC = {
    "edge_list.csv": "4222dfa04ef0c0a5a09d76973755cd1cd4dbb819ee1981841f5d1512cc534552",
    "features.csv": "59d8ca8c747ca918d1252f5dc9d813c75c076b7f2b7b515b24622b738b4c8b49",
    "labels.csv": "139026614ad8c2afed62791cf3f1f218426b92d01b2fb6536dbcb4e26286005d",
    "nodes.csv": "b8de7d1d7135fc4e5c9874f0e56549053e3363f9629feaf7d2717c3f8e606fd6",
    "split.pt": "0563cd8c031ae6c949f8a591798cbc6edbf01c0cd0e24eb03a02963de52d07ac",
}
_PCG = {
    "edges_undir.csv": "43bd76942bb327f5bb76172987831915a405c4d68b84918a77b29212d5a725d2",
    "features.csv": "75565f7c8ff4687ee2bcd6e387291a8a69858a9207b789f36ab5eb953c5ce3a3",
    "labels.csv": "6e13687788b68a667fc0c2ef8a28504cfe6dd454f6202d2176a863eb28874005",
}
_PCG_SPLITS = {
    "split_0.pt": "eb9b5d0293b0bde7be6496f441c685c50f8db0fecdbe24c26fe07566fc7faf7e",
    "split_1.pt": "dc29537ea75bf1ce8940755b6bc99fbbb0958117c3fc27036088d8cbd19ba893",
    "split_2.pt": "30dabf588b1361e6fe1847f611c4fbe9423e7c8e8c370f585960bac526dd9f9d",
}


def _mlgnc_files(folder: str, checksums: dict[str, str]) -> tuple[RemoteFile, ...]:
    return pinned(f"mlgnc/{folder}", f"{_MLGNC}/data/{folder}", checksums)


def _read_proteins(files: tuple[RemoteFile, ...], cache: Path) -> Graph:
    paths = {file.name: cache / file.path for file in files}
    if "edge_list.csv" in paths:  # a header, ids written as floats, and score columns
        pairs = np.loadtxt(paths["edge_list.csv"], delimiter=",", skiprows=1, usecols=(0, 1))
    else:
        pairs = np.loadtxt(paths["edges_undir.csv"], delimiter=",")
    return assemble(
        paths["labels.csv"].parent.name,
        Edges(*pairs.astype(np.int64).T),
        np.loadtxt(paths["features.csv"], delimiter=","),
        np.loadtxt(paths["labels.csv"], delimiter=","),
        node_ids=paths["nodes.csv"].read_text().split()[1:] if "nodes.csv" in paths else None,
        splits=[load_split_indices(path) for path in paths.values() if path.suffix == ".pt"],
    )


def _proteins(files: tuple[RemoteFile, ...]) -> Dataset:
    return Dataset(
        files=files,
        read=partial(_read_proteins, files),
        split=USUAL_SPLITS["published"],
        group="multilabel",
        source="MLGNC, https://github.com/Tianqi-py/MLGNC",
        terms=NO_LICENCE,
        citation="Zhao, Dong, Hanjalic and Khosla. Multi-label Node Classification on "
        "Graph-Structured Data. TMLR 2023.",
    )


HUMLOC = _proteins(_mlgnc_files("HumanGo", _HUMLOC))
EUKLOC = _proteins(_mlgnc_files("EukaryoteGo", _EUKLOC))
PCG = _proteins(
    _mlgnc_files("pcg_removed_isolated_nodes", _PCG)
    + _mlgnc_files("pcg_removed_isolated_nodes_0.6", _PCG_SPLITS)
)


# BlogCatalog: bloggers, their friendships and their interest groups, without features.

_CORGCN = (
    "https://raw.githubusercontent.com/YuanchenBei/CorGCN/"
    "f5fe606e659c1454b70650ed5a3037a218f6b5c4/dataset/blogcatalog/data"
)
_BLOGCATALOG = {
    "edges.csv": "85941eb8e48830f3b8fbc948ea1023b902e92d048d1ce71acd07069776a2f59b",
    "group-edges.csv": "6356302d43807876c7743f83b53e2a6c3cd9589350e4129a1d89e1df0e3efacd",
    "groups.csv": "51cfd743344690c92aa5e7219210935ea6c82cdff92c102418f412b135fa63aa",
    "nodes.csv": "39047aef3f6045bd8a1df6ee3606fa6709a835b79c034ee84fe479599dfae602",
}
_BLOGCATALOG_SPLITS = {
    "split_0.pt": "649bd2e16797af84cad7f64a10b9e289349e55eb6ebc7f36097712de49701428",
    "split_1.pt": "3aff9e3485d154042232dc836eb7dcd6135ea90aac37071351d74aa5c8b3bca8",
    "split_2.pt": "a920acc6f2a93a3e4ea6cc175174869aea6628d007c9014ebfb85cb08cf85bf9",
}


def _read_blogcatalog(cache: Path) -> Graph:
    folder = cache / "blogcatalog"
    ids, groups = ((folder / name).read_text().split() for name in ("nodes.csv", "groups.csv"))
    friends, members = (
        np.loadtxt(folder / name, np.int64, delimiter=",").T - 1  # ids count from 1
        for name in ("edges.csv", "group-edges.csv")
    )
    labels = indicator(members[0], members[1], (len(ids), len(groups)))
    return assemble("blogcatalog", Edges(*friends), None, labels, label_names=groups, node_ids=ids)


BLOGCATALOG = Dataset(
    files=pinned("blogcatalog", _CORGCN, _BLOGCATALOG, "pgl/data/BlogCatalog"),
    read=_read_blogcatalog,
    split=USUAL_SPLITS["random"],
    split_files=_mlgnc_files("blogcatalog_0.6", _BLOGCATALOG_SPLITS),
    group="multilabel",
    source="BlogCatalog, as kept in https://github.com/YuanchenBei/CorGCN; published splits from "
    "https://github.com/Tianqi-py/MLGNC",
    terms=NO_LICENCE,
    citation="Tang and Liu. Relational Learning via Latent Social Dimensions. KDD 2009.",
)


# com-DBLP: co-authors, labelled by the 100 largest venues, without features.

_LARGEST_VENUES = 100
_CDLIB = (
    "https://raw.githubusercontent.com/GiulioRossetti/cdlib_datasets/"
    "ab0c4710a2303ba39dae278cb452fe10c4e75f64"
)
_EDGES = {"dblp.csv.gz": "6b64a23e60083fa52d64320a2cd4366ff1b33d8a89ac4fa1b30f159e88c1730c"}
_VENUES = {"dblp.json.gz": "ca7dba98bd3bdc76999fd2991d1667b7b531e8bac777986247a8dcac302c085d"}


def _read_dblp(cache: Path) -> Graph:
    folder = cache / "com-dblp"
    pairs = np.loadtxt(folder / "dblp.csv.gz", np.int64)
    ids, ends = np.unique(pairs.T, return_inverse=True)  # ids have gaps
    venues = json.loads(gzip.decompress((folder / "dblp.json.gz").read_bytes()))["communities"]
    largest = sorted(range(len(venues)), key=lambda place: -len(venues[place]))[:_LARGEST_VENUES]
    members = [np.array(venues[place], np.int64) for place in largest]
    columns = np.repeat(np.arange(len(largest)), list(map(len, members)))
    return assemble(
        "com-dblp",
        Edges(*ends.reshape(2, -1)),
        None,
        indicator(ids.searchsorted(np.concatenate(members)), columns, (len(ids), len(largest))),
        label_names=list(map(str, largest)),
        node_ids=ids.astype(str).tolist(),
    )


COM_DBLP = Dataset(
    files=pinned("com-dblp", f"{_CDLIB}/networks", _EDGES)
    + pinned("com-dblp", f"{_CDLIB}/ground_truth", _VENUES),
    read=_read_dblp,
    split=USUAL_SPLITS["random"],
    group="multilabel",
    source="SNAP's com-DBLP, as kept in https://github.com/GiulioRossetti/cdlib_datasets",
    terms=f"CDlib calls its copy public domain. {NO_LICENCE}",
    citation="Yang and Leskovec. Defining and Evaluating Network Communities based on "
    "Ground-truth. ICDM 2012.",
)


# The protein and word graphs of the node2vec paper, without features.

_NODESKETCH = (
    "https://raw.githubusercontent.com/eXascaleInfolab/NodeSketch/"
    "48dca4c136fd925137183757fa7a8527f030955d/graphs"
)


def _read_node2vec(file: str, cache: Path) -> Graph:
    from scipy.io import loadmat

    arrays = loadmat(cache / "node2vec" / file)
    network = arrays["network"].tocoo()
    return assemble(file, Edges(network.row, network.col, network.data), None, arrays["group"])


def _node2vec(file: str, checksum: str, origin: str) -> Dataset:
    return Dataset(
        files=pinned("node2vec", _NODESKETCH, {file: checksum}),
        read=partial(_read_node2vec, file),
        split=USUAL_SPLITS["random"],
        group="multilabel",
        source=f"{origin}, as prepared for node2vec and kept in "
        "https://github.com/eXascaleInfolab/NodeSketch",
        terms=NO_LICENCE,
        citation="Grover and Leskovec. node2vec: Scalable Feature Learning for Networks. KDD 2016.",
    )


PPI = _node2vec(
    "Homo_sapiens.mat",
    "8a32b88b0576276f02d7aaa3fd282e8617a3e6db8d39abb6212a283363bf1183",
    "BioGRID's human proteins",
)
WIKIPEDIA = _node2vec(
    "wiki.mat",
    "b40977b48dec1d5016af0f6d5d2bce6f1c1037ccab948c2bbe324cea16754835",
    "Words of Mahoney's Wikipedia text",
)
