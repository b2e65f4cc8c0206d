"""A trial's test scores for parts of the graph: by node degree, by label frequency, by label."""

from collections.abc import Iterator

import numpy as np

from bench.datamodules.graph import Graph, Split
from bench.models.scoring.answers import Answers, Counts
from bench.store.records import ByLabel, Slice

PLACES = 6


class Slicer:
    """Divides one graph. Its degree classes are the same for every model and seed."""

    def __init__(self, graph: Graph) -> None:
        self.labels, edges = graph.labels, graph.adjacency
        degrees = np.diff((abs(edges) + abs(edges.T) if graph.directed else edges).indptr)
        linked = degrees[degrees > 0] if degrees.any() else degrees
        quartiles = np.quantile(linked, [0.25, 0.5, 0.75], method="lower")
        highest = sorted({0, *map(int, quartiles)})
        lowest = [0, *(degree + 1 for degree in highest)]
        spans = zip(lowest, highest, strict=False)
        self.names = [f"{a}–{b}" if a < b else str(a) for a, b in spans] + [f"{lowest[-1]}+"]
        self.classes = np.searchsorted(highest, degrees)

    def slices(self, test: Answers, split: Split) -> tuple[Slice, ...]:
        return *self._by_degree(test, split), *self._by_frequency(test, split)

    def _by_degree(self, test: Answers, split: Split) -> Iterator[Slice]:
        decisions, classes = test.decisions, self.classes[split.test]
        for index in np.unique(classes):
            nodes = classes == index
            scores = _f1(test, Counts.of(decisions[nodes], test.truth[nodes]))
            yield Slice(by="degree", name=self.names[index], size=nodes.sum(), scores=scores)

    def _by_frequency(self, test: Answers, split: Split) -> Iterator[Slice]:
        order = np.argsort(-self.labels[split.train].sum(axis=0), kind="stable")
        names, ap = ("head", "middle", "tail") if len(order) > 2 else ("head", "tail"), _ap(test)
        for name, labels in zip(names, np.array_split(order, len(names)), strict=True):
            scores = _f1(test, Counts(*(counts[labels] for counts in test.counts)))
            if not np.isnan(ap[labels]).all():
                scores["macro_ap"] = round(np.nanmean(ap[labels]), PLACES)
            if len(labels):
                yield Slice(by="frequency", name=name, size=len(labels), scores=scores)


def _f1(test: Answers, counts: Counts) -> dict[str, float]:
    if (macro := test.macro(counts.f1, counts)) is None:
        return {}
    return {"micro_f1": round(counts.pooled.f1, PLACES), "macro_f1": round(macro, PLACES)}


def _ap(test: Answers) -> np.ndarray:
    ap, ranking = np.full(test.y.shape[1], np.nan), test.ranking_by_label
    ap[ranking.usable] = ranking.ap_and_auroc[:, 0]
    return ap


def by_label(test: Answers) -> ByLabel:
    counts, confusion = test.counts, []
    if not test.multilabel:
        labels = test.y.shape[1]
        pairs = test.truth.argmax(1) * labels + test.decisions.argmax(1)
        found = zip(*np.unique(pairs, return_counts=True), strict=True)
        confusion = [(*divmod(int(pair), labels), int(nodes)) for pair, nodes in found]
    return ByLabel(
        support=counts.true.tolist(),
        precision=counts.precision.round(PLACES).tolist(),
        recall=counts.recall.round(PLACES).tolist(),
        f1=counts.f1.round(PLACES).tolist(),
        ap=[None if np.isnan(ap) else ap for ap in _ap(test).round(PLACES).tolist()],
        confusion=confusion,
    )
