"""The usual names of columns, files and arrays."""

import re
from collections.abc import Sequence

SOURCE = {
    *("source", "src", "from", "u", "head", "start", "origin", "citing", "node1", "nodea", "id1"),
}
TARGET = {
    *("target", "tgt", "trg", "dst", "dest", "destination", "to", "v", "tail", "end", "cited"),
    *("node2", "nodeb", "id2"),
}
WEIGHT = {"weight", "weights", "w", "edgeweight", "strength"}
# In order of preference, for a table that has both an id and a name.
NODE = ("node", "nodeid", "id", "vertex", "vertexid", "nodes", "ids", "nodename", "name")
LABEL = {"label", "class", "category", "group", "tag", "target", "y", "labelname", "labelid"}
LABEL_LIST = {"labels", "classes", "categories", "groups", "tags", "targets", "genres"}
# Words that call a column of many numbers classes. A `target` or `y` may be a measurement.
CLASSES = (LABEL | LABEL_LIST) - {"target", "y"} | {
    *("id", "code", "type", "kind", "community", "cluster", "block", "topic", "subject", "field"),
    *("genre", "department", "dept", "country", "region", "team", "conference", "venue", "role"),
}
ANSWERS = {"label", "labels", "class", "target"}  # never a feature unless dataset.yaml says so
GRAPH = {"graph", "graphid"}
SPLIT = {"split", "set", "subset", "partition", "part", "phase", "fold"}
# Things of which a graph may have two kinds, each numbered by itself.
KINDS = {
    *("user", "customer", "client", "member", "person", "patient", "student", "author", "actor"),
    *("item", "product", "movie", "film", "book", "song", "track", "artist", "video", "game"),
    *("paper", "article", "post", "page", "doc", "word", "tag", "course", "job", "event", "ad"),
    *("merchant", "business", "shop", "store", "company", "venue", "device", "card", "repo"),
    *("drug", "compound", "disease", "gene", "protein", "mirna", "pathway", "cell"),
    *("club", "school", "study", "project", "provider", "procedure"),
}
PLAINEST = {"source", "target", "weight", "split"}  # these win over another usual name

_ROW_NUMBER = re.compile(r"|unnamed\d+|index|idx|level0|row|rowid|rownames")
_NEO4J_ID = re.compile(r".*:((?:START_|END_)?ID)(\(.*\))?")
PARTS = {
    **dict.fromkeys(("train", "training", "tr"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev", "va"), "val"),
    **dict.fromkeys(("test", "testing", "te"), "test"),
}
# Words in the names of files and arrays. They may be plural, and the last one counts.
_HINTS = {
    "edges": "edge edgelist link relationship relation rel ungraph adj adjacency adjmat "
    "interaction cite citation connection friendship",
    "labels": "label target class classe category categorie group genre tag cmty community "
    "communitie circle membership annotation",
    "features": "feat feature attr attribute embedding emb",
    "split": "split role mask train training val valid validation dev test",
}
_WEAK_HINTS = {"edges": "graph network net", "nodes": "node nodelist vertex vertice"}
_LAST_LETTERS = {"a": "edges", "x": "features", "y": "labels"}


def words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def hint(name: str) -> str | None:
    """The role that the name of a file or an array suggests."""
    stem = words(re.sub(r"(?<=.)(\.(csv|tsv|txt|np[yz]|json|pt|mtx|gz|bz2|xz))+$", "", name))
    if not stem or stem[-1] in ("name", "names"):
        return None
    for hints in _HINTS, _WEAK_HINTS:
        for word in reversed(stem):
            for role, usual in hints.items():
                if {word, word.removesuffix("s")} & {*usual.split()}:
                    return role
        if stem[-1] in _LAST_LETTERS:
            return _LAST_LETTERS[stem[-1]]
    return None


def split_part(name: str) -> str | None:
    """Train, val or test, for such names as `tr`, `val_mask` and `test.csv`."""
    found = [PARTS[word] for word in words(name) if word in PARTS]
    return found[-1] if found else None


def kind_of(cell: str) -> str:
    """`user` for `UserID`, and also for `users`."""
    name = end_key(cell)
    return name.removesuffix("s") if name.removesuffix("s") in KINDS else name


def noun_of(cell: str) -> str:
    """The usual kind of node that a name ends in, as `artist` in `followed_artist_id`, if any."""
    last = [word for word in words(cell) if word not in ("id", "idx")][-1:]
    return next((kind for kind in map(kind_of, [cell, *last]) if kind in KINDS), "")


def names_ids(cell: str) -> bool:
    return key(cell) in NODE or words(cell)[-1:] == ["id"]


def key(cell: str) -> str:
    """A column's name without case, spaces and punctuation."""
    typed = _NEO4J_ID.fullmatch(cell)
    return re.sub(r"[\W_]+", "", (typed[1] if typed else cell).casefold())


def end_key(cell: str) -> str:
    """Like `key`, and `FromNodeId` or `source_id` is also just `from` or `source`."""
    return re.sub(r"(?<=.)(node)?(id|idx|name)?$", "", key(cell), count=1)


def is_row_number(cell: str) -> bool:
    """Whether this is what pandas, R or a spreadsheet call the column that numbers the rows."""
    return bool(_ROW_NUMBER.fullmatch(key(cell)))


def names_edges(cells: Sequence[str]) -> bool:
    keys = set(map(end_key, cells))
    return bool(keys & SOURCE and keys & TARGET)


def names_nodes(cells: Sequence[str]) -> bool:
    return any(key(cell) in NODE for cell in cells)
