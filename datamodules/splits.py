"""Dividing a graph's labelled nodes into train, val and test."""

import logging
import sys
import warnings
from collections.abc import Sequence
from itertools import islice

import numpy as np
import scipy.sparse as sp

from bench.datamodules.graph import Graph, Split
from bench.datamodules.settings import FIXED_SIZES, USUAL_SPLITS, SplitRule
from bench.errors import BenchError

# Keeps the split's random stream apart from every other stream of the same seed.
_STREAM = 0x5B117

log = logging.getLogger(__name__)
_MOST_SEEDS = 100
_LABELS_NAMED = 5


def make_split(graph: Graph, rule: SplitRule, seed: int) -> Split:
    """The split of `graph` for one seed. It depends on nothing else, so models are paired."""
    seed = seed if rule.seed is None else rule.seed
    random = np.random.default_rng([seed, _STREAM])
    if rule.whole_graphs and graph.graph_of is None:
        raise BenchError(f"{graph.name} is one graph. Leave split.whole_graphs out.")
    if rule.kind == "published":
        parts = _published(graph, rule, seed, random)
    elif rule.whole_graphs:
        parts = _whole_graphs(graph, rule, seed, np.flatnonzero(graph.labelled), random)
    elif rule.kind == "kfold":
        parts = _kfold(graph, rule, seed)
    else:
        parts = _by_size(graph, rule, random)
    return Split(*(np.sort(part).astype(np.int64) for part in parts))


def turns(graph: Graph, rule: SplitRule) -> int:
    """After this many seeds, the sizes of the parts repeat."""
    if rule.seed is not None:
        return 1
    if rule.whole_graphs and (rule.kind != "published" or rule.val):
        return sys.maxsize  # never, since graphs differ in size
    return len(_given(graph)) if rule.kind == "published" else rule.folds or 1


def _by_size(graph: Graph, rule: SplitRule, random: np.random.Generator) -> list[np.ndarray]:
    usual = USUAL_SPLITS[rule.kind]
    nodes = random.permutation(np.flatnonzero(graph.labelled))
    total = len(nodes)
    train = _count(rule.train or usual.train, total)
    if rule.kind == "per_class":
        nodes, train = _per_class(graph, nodes, train)
    val = _count(usual.val if rule.val is None else rule.val, total)
    rest = max(total - train - val, 0)
    test = rest if rule.test is None else _count(rule.test, total)
    if isinstance(rule.test, float) and test == rest + 1:
        test = rest  # three fractions that add up to 1 can round to one node too many
    _check_sizes(graph, rule, (train, val, test), total, "split.train, split.val or split.test")
    return _divide(graph, rule, nodes, [train, val, test, rest - test], random)[:3]


def _kfold(graph: Graph, rule: SplitRule, seed: int) -> list[np.ndarray]:
    assert rule.folds
    repeat, fold = divmod(seed, rule.folds)
    random = np.random.default_rng([repeat, _STREAM, rule.folds])  # the same for all its folds
    nodes = random.permutation(np.flatnonzero(graph.labelled))
    total, val = len(nodes), _count(rule.val, len(nodes))
    if rule.folds > total:
        raise BenchError(
            f"split.folds={rule.folds} is more than the {total:,} labelled nodes of {graph.name}. "
            "Lower split.folds."
        )
    sizes = [total // rule.folds + (i < total % rule.folds) for i in range(rule.folds)]
    tightest = max(total - sizes[0] - val, 0), val, sizes[0]  # so all folds fit, or none
    _check_sizes(graph, rule, tightest, total, "split.folds or split.val")
    if rule.stratify and graph.task == "multiclass":
        test = _fold_by_class(graph, nodes, rule.folds, fold)
    else:
        test = _divide(graph, rule, nodes, sizes, random)[fold]
    random = np.random.default_rng([repeat, _STREAM, rule.folds, 1 + fold])
    rest = random.permutation(np.setdiff1d(nodes, test))
    return [*_divide(graph, rule, rest, [len(rest) - val, val], random), test]


def _whole_graphs(
    graph: Graph, rule: SplitRule, seed: int, nodes: np.ndarray, random: np.random.Generator
) -> list[np.ndarray]:
    """`nodes` in three parts that share no graph. A fraction comes to at least one graph."""
    assert graph.graph_of is not None
    remedy = "set split.whole_graphs=false to divide nodes"
    if rule.stratify or rule.kind == "per_class":
        option = "split.stratify" if rule.stratify else "split.kind=per_class"
        raise BenchError(
            f"{option} does not apply to {graph.name}'s whole graphs. Leave it out, or {remedy}."
        )
    graphs, usual = np.unique(graph.graph_of[nodes]), USUAL_SPLITS[rule.kind]
    total = len(graphs)

    def count(size: float | None) -> int:
        return max(_count(size, total), 1) if size else 0

    val, test = count(usual.val if rule.val is None else rule.val), count(rule.test)
    if rule.folds:
        repeat, fold = divmod(seed, rule.folds)
        order = np.random.default_rng([repeat, _STREAM, rule.folds]).permutation(graphs)
        test = -(-total // rule.folds)  # the largest, so all folds fit, or none
    train, fits = total - val - test, total >= (rule.folds or 0)
    if rule.kind == "random":
        size, room = rule.train or usual.train, train - (not test)
        train = size if isinstance(size, int) else min(count(size), room)
        fits, test = train <= room, test or total - train - val
    if train < 1 or not fits:
        options = {"random": "train, split.val or split.test", "kfold": "folds or split.val"}
        raise BenchError(
            f"{graph.name} has {total:,} graph{'' if total == 1 else 's'} with "
            f"{'training' if rule.kind == 'published' else 'labelled'} nodes, too few for this "
            f"split, whose sizes count graphs. Change split.{options.get(rule.kind, 'val')}, or "
            f"{remedy}."
        )
    if rule.folds:
        tested = np.array_split(order, rule.folds)[fold]
        rest = random.permutation(np.setdiff1d(graphs, tested))
        parts = [rest[val:], rest[:val], tested]
    else:
        parts = np.split(random.permutation(graphs), np.cumsum([train, val, test]))[:3]
    return [nodes[np.isin(graph.graph_of[nodes], part)] for part in parts]


def _fold_by_class(graph: Graph, nodes: np.ndarray, folds: int, fold: int) -> np.ndarray:
    from sklearn.model_selection import StratifiedKFold  # slow to import

    classes = graph.labels[nodes].argmax(axis=1)
    if np.bincount(classes).max() < folds:
        raise BenchError(
            f"No class of {graph.name} has a node for each of split.folds={folds}, so "
            "split.stratify cannot apply. Lower split.folds, or leave split.stratify out."
        )
    with warnings.catch_warnings(action="ignore"):  # of classes with fewer nodes than folds
        tests = (test for _, test in StratifiedKFold(folds).split(nodes, classes))
        return nodes[next(islice(tests, fold, None))]


def _published(
    graph: Graph, rule: SplitRule, seed: int, random: np.random.Generator
) -> list[np.ndarray]:
    splits = _given(graph)
    split = splits[seed % len(splits)]
    for part, size in split.sizes.items():
        if size == 0 and (part != "val" or rule.val is None):
            raise BenchError(
                f"The split given with {graph.name} has no labelled {part} node. "
                f"Mark some nodes as {part}, or use split.kind=random."
            )
    if rule.val is None:
        return [split.train, split.val, split.test]
    if any(len(other.val) for other in splits):
        raise BenchError(
            f"split.val is set, but {graph.name} has its own validation nodes, and {FIXED_SIZES}."
        )
    if rule.whole_graphs:
        return [*_whole_graphs(graph, rule, seed, split.train, random)[:2], split.test]
    total = len(split.train)
    val = max(_count(rule.val, total), 1 if rule.val else 0)
    if val >= total:
        raise BenchError(
            f"The split given with {graph.name} has {total:,} training nodes, too few to draw "
            f"{val:,} for validation. Lower split.val, or mark more nodes as train."
        )
    nodes = random.permutation(split.train)
    return [nodes[val:], nodes[:val], split.test]


def _given(graph: Graph) -> Sequence[Split]:
    splits = graph.fetch_splits() if graph.fetch_splits else graph.published_splits
    if not splits:
        raise BenchError(
            f"{graph.name} has no published split. Use split.kind=random or split.kind=per_class."
        )
    return splits


def _count(size: float | None, total: int) -> int:
    assert size is not None
    return size if isinstance(size, int) else round(size * total)


def _check_sizes(
    graph: Graph, rule: SplitRule, sizes: tuple[int, int, int], total: int, options: str
) -> None:
    train, val, test = sizes
    if 0 in (train, test) or (val == 0 and rule.val != 0) or sum(sizes) > total:
        fault = "leaves a part empty" if sum(sizes) <= total else "needs more"
        raise BenchError(
            f"{graph.name} has {total:,} labelled nodes, and a split into {train:,} train, "
            f"{val:,} val and {test:,} test {fault}. Change {options}."
        )


def _divide(
    graph: Graph, rule: SplitRule, nodes: np.ndarray, sizes: list[int], random: np.random.Generator
) -> list[np.ndarray]:
    """The shuffled `nodes` in parts of these sizes, which add up to their number."""
    if rule.stratify:
        nodes = nodes[np.argsort(stratified_parts(graph.labels[nodes], sizes, random))]
    return np.split(nodes, np.cumsum(sizes[:-1]))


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


def stratified_parts(
    labels: sp.csr_array, sizes: list[int], random: np.random.Generator
) -> np.ndarray:
    """The part of each row of `labels`. The rows are shuffled, and `sizes` add up to their number.

    Iterative stratification (Sechidis, Tsoumakas and Vlahavas 2011), with exact sizes: the label
    with the fewest nodes left gives them to the parts that lack it most. scikit-learn has none for
    multi-label data, and its splitter by size refuses a class of one node.
    """
    labels = labels[:, random.permutation(labels.shape[1])]  # decides between equally rare labels
    by_label, room = labels.tocsc(), np.array(sizes)
    shares, left = room / room.sum(), np.diff(by_label.indptr).astype(np.int64)
    parts = np.full(labels.shape[0], -1)
    while left.any():
        label = np.where(left > 0, left, np.inf).argmin()
        members = by_label.indices[by_label.indptr[label] : by_label.indptr[label + 1]]
        free, placed = members[parts[members] < 0], parts[members][parts[members] >= 0]
        lack = shares * len(members) - np.bincount(placed, minlength=len(sizes))
        # Near ties go to the parts that are behind in size, so that rounding does not add up.
        behind = room - shares * room.sum()
        lack += 0.999 * behind / max(1, np.ptp(behind))
        # Each part bids for one node after another, by what it would still lack.
        offers = np.minimum(room, len(free))
        bids = np.concatenate([own - np.arange(n) for own, n in zip(lack, offers, strict=True)])
        winners = np.argsort(-bids, kind="stable")[: len(free)]
        parts[free] = random.permutation(np.repeat(np.arange(len(sizes)), offers)[winners])
        room -= np.bincount(parts[free], minlength=len(sizes))
        left -= np.bincount(labels[free].indices, minlength=len(left))
    parts[parts < 0] = np.repeat(np.arange(len(sizes)), room)  # rows without a label
    return parts


def warn_of_untrained_labels(graph: Graph, rule: SplitRule, seeds: Sequence[int]) -> None:
    """One warning for all `seeds`, if any has a label on test nodes and on no training node."""
    checked = seeds[:_MOST_SEEDS]
    untrained = np.zeros((len(checked), graph.num_labels), bool)
    for row, seed in zip(untrained, checked, strict=True):
        split = make_split(graph, rule, seed)
        row[graph.labels[split.test].indices] = True
        row[graph.labels[split.train].indices] = False
    if not (
        names := [repr(graph.label_names[i]) for i in np.flatnonzero(untrained.any(0)).tolist()]
    ):
        return
    listed = ", ".join(names[:_LABELS_NAMED])
    if len(names) > _LABELS_NAMED:
        listed += f" and {len(names) - _LABELS_NAMED:,} more"
    subject = f"the labels {listed} are" if len(names) > 1 else f"the label {listed} is"
    which = f"seed {checked[0]}"
    if len(checked) > 1:
        first = "the first " if len(seeds) > len(checked) else ""
        which = f"{untrained.any(1).sum()} of {first}{len(checked)} seeds"
    remedy = "Train on more nodes, or merge rare labels"
    if rule.kind == "published":
        remedy = "Mark such nodes as train, or use split.kind=random"
    elif rule.whole_graphs:
        remedy = "Train on more graphs, or merge rare labels"
    elif rule.kind != "per_class" and not rule.stratify:
        remedy = "Try split.stratify=true, or train on more nodes"
    log.warning(
        "%s: %s tested but never trained on (%s), which lowers every model's scores. %s.",
        *(graph.name, subject, which, remedy),
    )
