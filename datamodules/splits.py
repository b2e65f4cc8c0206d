"""Dividing a graph's labelled nodes into train, val and test."""

import numpy as np

from bench.datamodules.graph import Graph, Split
from bench.datamodules.settings import USUAL_SPLITS, SplitRule
from bench.errors import BenchError

# Keeps the split's random stream apart from every other stream of the same seed.
_STREAM = 0x5B117


def make_split(graph: Graph, rule: SplitRule, seed: int) -> Split:
    """The split of `graph` for one seed. It depends on nothing else, so models are paired."""
    if rule.kind == "published":
        return _published(graph, seed)
    usual = USUAL_SPLITS[rule.kind]
    nodes = np.random.default_rng([seed, _STREAM]).permutation(np.flatnonzero(graph.labelled))
    total = len(nodes)
    train = _count(rule.train or usual.train, total)
    if rule.kind == "per_class":
        nodes, train = _per_class(graph, nodes, train)
    val = _count(rule.val or usual.val, total)
    rest = max(total - train - val, 0)
    test = rest if rule.test is None else _count(rule.test, total)
    if isinstance(rule.test, float) and test == rest + 1:
        test = rest  # three fractions that add up to 1 can round to one node too many
    if min(train, val, test) == 0 or train + val + test > total:
        fault = "leaves a part empty" if train + val + test <= total else "needs more"
        raise BenchError(
            f"{graph.name} has {total:,} labelled nodes, and a split into {train:,} train, "
            f"{val:,} val and {test:,} test {fault}. Change split.train, split.val or split.test."
        )
    parts = np.split(nodes[: train + val + test].astype(np.int64), [train, train + val])
    return Split(*(np.sort(part) for part in parts))


def _count(size: float | None, total: int) -> int:
    assert size is not None
    return size if isinstance(size, int) else round(size * total)


def _published(graph: Graph, seed: int) -> Split:
    splits = graph.fetch_splits() if graph.fetch_splits else graph.published_splits
    if not splits:
        raise BenchError(
            f"{graph.name} has no published split. Use split.kind=random or split.kind=per_class."
        )
    split = splits[seed % len(splits)]
    for part, size in split.sizes.items():
        if size == 0:
            raise BenchError(
                f"The split given with {graph.name} has no labelled {part} node. "
                f"Mark some nodes as {part}, or use split.kind=random."
            )
    return split


def _per_class(graph: Graph, nodes: np.ndarray, wanted: int) -> tuple[np.ndarray, int]:
    """The shuffled `nodes` with the training nodes first, and their number.

    Each label, the rarest first, draws `wanted` of its nodes that are still free. On multi-label
    data a label with no more than that draws half of its nodes, and one that finds too few free
    is made up for by random nodes, so that every seed trains on the same number.
    """
    by_label = graph.labels[nodes].tocsc()
    chosen = np.zeros(len(nodes), bool)
    total = 0
    for label in np.argsort(np.diff(by_label.indptr), kind="stable"):
        members = by_label.indices[by_label.indptr[label] : by_label.indptr[label + 1]]
        share = min(wanted, len(members))
        if graph.task == "multilabel" and len(members) <= wanted:
            share = (len(members) + 1) // 2
        elif 0 < len(members) < wanted:
            raise BenchError(
                f"split.train={wanted} nodes a class does not fit {graph.name}: class "
                f"{graph.label_names[label]!r} has {len(members)}. Lower split.train."
            )
        chosen[members[~chosen[members]][:share]] = True
        total += share
    return np.concatenate([nodes[chosen], nodes[~chosen]]), total
