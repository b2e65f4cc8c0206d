"""Another graph's features and nodes, matched with those that a saved model knows."""

import difflib
import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from bench.datamodules.assemble import indicator, stored_by_density
from bench.datamodules.graph import Graph, digest
from bench.errors import BenchError
from bench.prediction.export import node_ids
from bench.prediction.saved import Description, SavedModel, hashed, marked

log = logging.getLogger(__name__)
MOST_NAMED = 10


def some(names: Sequence[str]) -> str:
    first, rest = ", ".join(map(repr, names[:MOST_NAMED])), len(names) - MOST_NAMED
    return f"{first} and {rest:,} more" if rest > 0 else first


def with_features_of(about: Description, graph: Graph) -> Graph:
    """The graph with the model's features, in the model's order."""
    wanted, given = about.feature_names, graph.feature_names
    if not about.num_features:
        if graph.features is not None:
            log.warning("The model was trained without features, and ignores %s's.", graph.name)
        return replace(graph, features=None, feature_names=None, gaps=None)
    if graph.features is None:
        raise BenchError(
            f"{graph.name} has no features, and the model needs {about.num_features:,}"
            f"{f': {some(wanted)}' if wanted else ''}. Add them."
        )
    if not wanted or not given or _are_places(wanted) != _are_places(given):
        if (count := graph.features.shape[1]) != about.num_features:
            raise BenchError(
                f"{graph.name} has {count:,} features, and the model needs "
                f"{about.num_features:,}. Without names on both sides they are matched by their "
                "order, so give the same ones as in training."
            )
        if wanted or given:
            log.warning("Only one side names its features, so they are matched by their order.")
        return graph
    if list(given) == wanted:
        return graph
    sources = _sources(wanted, given, graph.name)
    (found,) = np.nonzero(sources >= 0)
    choice = indicator(sources[found], found, (len(given), len(wanted)))
    return replace(
        graph,
        features=stored_by_density(graph.features @ choice),
        feature_names=wanted,
        gaps=None if graph.gaps is None else sp.csr_array(graph.gaps @ choice),
    )


def _are_places(names: Sequence[str]) -> bool:
    """A table without a header has numbers for names."""
    return all(map(str.isdecimal, names))


def _column(name: str) -> str | None:
    """For a category such as `colour=red`, the column that it comes from."""
    return match[1] if (match := re.match(r"(.+?)=", name)) else None


def _sources(wanted: Sequence[str], given: Sequence[str], dataset: str) -> np.ndarray:
    """For each wanted feature its place among the given ones, or -1 for an absent category."""
    repeated = (Counter(wanted) | Counter(given)).items()
    places, known = {name: place for place, name in enumerate(given)}, set(wanted)
    if twice := [name for name, count in repeated if count > 1 and name in known]:
        raise BenchError(
            f"Several features are called {some(twice)}, so they cannot be matched by name. "
            f"Give {dataset} the columns of training, in the same order."
        )
    old, new = ({*map(_column, names)} - {None} for names in (wanted, given))
    absent = [name for name in wanted if name not in places]
    extra = [name for name in given if name not in known]
    missing = [*dict.fromkeys(_column(n) or n for n in absent if _column(n) not in new)]
    unused = [*dict.fromkeys(_column(n) or n for n in extra if _column(n) not in old)]
    if missing:
        raise BenchError(
            f"{dataset} lacks {len(missing):,} of the model's features: {some(missing)}."
            f"{_near_matches(missing, unused)} Add or rename them; their order does not matter."
        )
    if unused:
        log.warning("Ignoring features that the model was not trained with: %s.", some(unused))
    if unseen := [name for name in extra if _column(name) in old]:
        log.warning("Ignoring categories that the model has never seen: %s.", some(unseen))
    return np.array([places.get(name, -1) for name in wanted])


def _near_matches(missing: list[str], unused: list[str]) -> str:
    spelt = {name.lower(): name for name in unused}
    pairs = [
        f"{spelt[near]!r} for {name!r}"
        for name in missing[:MOST_NAMED]
        for near in difflib.get_close_matches(name.lower(), spelt, n=1)
    ]
    if pairs:
        return f" Did you mean {', '.join(pairs)}?"
    return f" Those that it has besides are {some(unused)}." if unused else ""


def one_neighbour_each(graph: Graph) -> np.ndarray:
    """Drawn at random, since the first would be the same few hubs in any graph. -1 for none."""
    starts, degrees = graph.adjacency.indptr[:-1], np.diff(graph.adjacency.indptr)
    linked, neighbours = degrees > 0, np.full(graph.num_nodes, -1)
    draws = np.random.default_rng(0).integers(degrees[linked])
    neighbours[linked] = graph.adjacency.indices[starts[linked] + draws]
    return neighbours


def graph_digest(graph: Graph, count: int) -> str:
    """Of its edges, and of the features if the model takes any."""
    return digest(graph.adjacency, graph.features if count else None)


def is_its_own(saved: SavedModel, graph: Graph) -> bool:
    """Whether this is the very graph that the model came from."""
    is_equal = graph_digest(graph, saved.about.num_features) == saved.about.graph_digest
    return is_equal and np.array_equal(hashed(node_ids(graph)), saved.nodes.ids)


def feature_marks(graph: Graph, count: int) -> np.ndarray:
    """A hash for each node that changes with any of its `count` features."""
    if graph.features is None or not count:
        return marked(node_ids(graph), np.zeros(graph.num_nodes))
    return marked(
        node_ids(graph), graph.features @ np.random.default_rng(0).random(count, np.float32)
    )


def _why_other_nodes(saved: SavedModel, graph: Graph, then: np.ndarray) -> str | None:
    nodes, (shared,) = saved.nodes, np.nonzero(then >= 0)
    now = np.full(len(nodes.ids) + 1, -1)  # the last is for those without a neighbour
    now[then[shared]] = shared
    ends = np.stack([shared, now[nodes.neighbours[then[shared]]]])
    u, v = ends[:, ends[1] >= 0]
    if not len(u):
        return "no edge shows that they are the same nodes"
    if 2 * (kept := np.count_nonzero(graph.adjacency[u, v] + graph.adjacency[v, u])) <= len(u):
        return f"only {kept:,} of {len(u):,} sampled edges among them persist"
    if graph.gaps is not None:  # each graph fills them with its own means
        shared = shared[graph.gaps[shared].sum(axis=1) == 0]
    marks = feature_marks(graph, saved.about.num_features)
    alike = np.sum(marks[shared] == nodes.marks[then[shared]])
    is_changed = len(shared) and 2 * alike <= len(shared)
    return f"only {alike:,} of them have the same features" if is_changed else None


def same_nodes(saved: SavedModel, graph: Graph, stated: str | None) -> np.ndarray:
    """For each node of `graph`, its place among the saved ones, or -1 if it is new.

    Unrelated graphs often share ids, such as 0 to n. Unless the user has `stated` otherwise, equal
    ids therefore mean the same nodes only if most of their edges and features are still there.
    """
    places = {} if stated == "new" else {name: i for i, name in enumerate(saved.nodes.ids.tolist())}
    then = np.array([places.get(name, -1) for name in hashed(node_ids(graph)).tolist()])
    if not (shared := np.count_nonzero(then >= 0)):
        log.info(
            "All nodes are new%s.", "" if stated == "new" else ": none has an id from training"
        )
    elif stated is None and (reason := _why_other_nodes(saved, graph, then)):
        log.warning(
            "Taking all nodes for new: %s ids recur, but %s. If they are the same nodes, add "
            "--nodes same.",
            *(f"{shared:,}", reason),
        )
        then[:] = -1
    else:
        log.info(
            "Taking %s nodes for those of the same ids in training; %s are new.",
            *(f"{shared:,}", f"{graph.num_nodes - shared:,}"),
        )
    return then
