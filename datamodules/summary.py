"""What `inspect` says about a dataset."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from bench.datamodules.catalog import SYNTHETIC, builtin_entry
from bench.datamodules.graph import Graph
from bench.datamodules.settings import SplitRule
from bench.datamodules.splits import make_split
from bench.errors import BenchError

_BLOCK = 1 << 19  # edges compared at a time
_LABELS_SHOWN = 50
_SPLIT_OPTIONS = {
    "graphs": " nodes, in {graphs[0]:,}, {graphs[1]:,} and {graphs[2]:,} graphs",
    "folds": " (the first of {folds} folds)",
    "stratify": ", stratified",
    "val_from_train": " (validation nodes are drawn from the training nodes)",
    "inductive": ", inductive",
}


def summarise(graph: Graph, source: str, rule: SplitRule) -> dict[str, Any]:
    """Plain values, ready for JSON. A split that does not fit is reported, not raised."""
    adjacency = graph.adjacency
    pairs = sp.triu(adjacency + adjacency.T if graph.directed else adjacency, format="coo")
    linked = np.zeros(graph.num_nodes, bool)
    linked[pairs.row] = linked[pairs.col] = True
    labels_a_node = np.diff(graph.labels.indptr)[graph.labelled]
    frequencies = np.bincount(graph.labels.indices, minlength=graph.num_labels)
    try:
        parts = make_split(graph, rule, 0)
        split: dict[str, Any] = parts.sizes
        if (graph_of := graph.graph_of) is not None:
            split["graphs"] = [len(np.unique(graph_of[getattr(parts, part)])) for part in split]
    except BenchError as error:
        split = {"error": str(error)}
    entry = builtin_entry(source)
    return {
        "name": graph.name,
        "task": graph.task,
        "graphs": graph.num_graphs,
        "nodes": graph.num_nodes,
        "edges": pairs.nnz,
        "directed": graph.directed,
        "directed_edges": adjacency.nnz if graph.directed else None,
        "isolated_nodes": int((~linked).sum()),
        "features": 0 if graph.features is None else graph.features.shape[1],
        "labels": graph.num_labels,
        "labelled_nodes": len(labels_a_node),
        "labels_per_node": {"mean": float(labels_a_node.mean()), "max": int(labels_a_node.max())},
        "label_frequencies": dict(zip(graph.label_names, frequencies.tolist(), strict=True)),
        "homophily": _homophily(graph, pairs.row, pairs.col),
        "split": {"kind": rule.kind, **split, **_split_options(rule)},
        "cleaning": graph.cleaning,
        "read_from": list(graph.reading),
        "not_read": list(graph.unread),
        "weighted": graph.weighted,
        "fingerprint": graph.fingerprint,
        "source": entry.source if entry else "generated" if source == SYNTHETIC else source,
        "terms": entry.terms if entry else None,
        "citation": entry.citation if entry else None,
    }


def _split_options(rule: SplitRule) -> dict[str, Any]:
    drawn = rule.kind == "published" and bool(rule.val)
    options = {"folds": rule.folds, "stratify": rule.stratify, "val_from_train": drawn}
    options["inductive"] = rule.inductive
    return {name: value for name, value in options.items() if value}


def _homophily(graph: Graph, sources: np.ndarray, targets: np.ndarray) -> float | None:
    """The mean Jaccard similarity of the label sets at the two labelled ends of an edge."""
    both = graph.labelled[sources] & graph.labelled[targets]
    sources, targets = sources[both], targets[both]
    sizes = np.diff(graph.labels.indptr)
    total = 0.0
    for start in range(0, len(sources), _BLOCK):
        one, other = sources[start : start + _BLOCK], targets[start : start + _BLOCK]
        shared = np.diff((graph.labels[one] * graph.labels[other]).indptr)
        total += float((shared / np.maximum(sizes[one] + sizes[other] - shared, 1)).sum())
    return total / len(sources) if len(sources) else None


def describe(summary: dict[str, Any]) -> str:
    """A summary as text for a terminal."""
    split, a_node, homophily = summary["split"], summary["labels_per_node"], summary["homophily"]
    sizes = split.get("error") or "{train:,} train, {val:,} val, {test:,} test".format(**split)
    sizes += "".join(text.format(**split) for key, text in _SPLIT_OPTIONS.items() if key in split)
    direction = f" ({summary['directed_edges']:,} with direction)" if summary["directed"] else ""
    direction += ", weighted" if summary["weighted"] else ""
    ranked = sorted(summary["label_frequencies"].items(), key=lambda item: -item[1])
    rows = [
        ("task", summary["task"]),
        ("graphs", summary["graphs"] > 1 and f"{summary['graphs']:,}"),
        (
            "nodes",
            "{nodes:,} ({labelled_nodes:,} labelled, {isolated_nodes:,} isolated)".format(
                **summary
            ),
        ),
        ("edges", f"{summary['edges']:,} distinct undirected pairs{direction}"),
        ("features", f"{summary['features']:,}" if summary["features"] else "none"),
        ("labels", f"{summary['labels']:,} ({a_node['mean']:.2f} a node, at most {a_node['max']})"),
        (
            "homophily",
            "no edge joins two labelled nodes" if homophily is None else f"{homophily:.3f}",
        ),
        ("split", f"{split['kind']}: {sizes}"),
        *((key, summary[key]) for key in ("fingerprint", "source", "terms", "citation")),
    ]
    lines = [summary["name"], *(f"  {name:<13}{value}" for name, value in rows if value)]
    if summary["read_from"]:
        lines += ["Read from", *(f"  {line}" for line in summary["read_from"])]
    if summary["not_read"]:
        lines += ["Not read", *(f"  {line}" for line in summary["not_read"])]
    lines += ["Reading", *(f"  {n:>11,}  {what}" for what, n in summary["cleaning"].items())]
    lines += [
        "Nodes with each label",
        *(f"  {n:>11,}  {name}" for name, n in ranked[:_LABELS_SHOWN]),
    ]
    if len(ranked) > _LABELS_SHOWN:
        lines.append(f"  and {len(ranked) - _LABELS_SHOWN:,} rarer labels; --json lists all")
    return "\n".join(lines)
