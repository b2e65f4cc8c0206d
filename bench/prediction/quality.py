"""How good the predicted labels are, judged on the nodes that no model was trained or chosen on."""

import logging

import numpy as np
import scipy.sparse as sp

log = logging.getLogger(__name__)
Z = 1.96


def _f1(hits: np.ndarray, sizes: np.ndarray) -> tuple[float, np.ndarray]:
    """Micro-F1, and each node's part in its error; the length of those is the standard error."""
    total = max(sizes.sum(), 1)
    score = 2 * hits.sum() / total
    return score, (2 * hits - score * sizes) / total


def _wilson(score: float, errors: np.ndarray) -> np.ndarray:
    """An interval that does not shrink to nothing where few nodes are all right."""
    pull = Z**2 / len(errors)
    half = np.hypot(Z * np.linalg.norm(errors), pull / 2)
    return ((score + pull / 2 + np.array([-half, half])) / (1 + pull)).clip(0, 1)


def report_quality(y: sp.csr_array, decisions: np.ndarray, is_multilabel: bool) -> None:
    """Beside the best answer that is the same for every node."""
    counts, sizes = y.sum(axis=0), np.diff(y.indptr)
    order, numbers = np.argsort(-counts, kind="stable"), np.arange(1, y.shape[1] + 1)
    scores = counts[order].cumsum() / (y.nnz + len(sizes) * numbers)
    common = order[: 1 + is_multilabel * scores.argmax()]
    score, errors = _f1(y.multiply(decisions).sum(axis=1), sizes + decisions.sum(1))
    guess, its_errors = _f1(y[:, common].sum(axis=1), sizes + len(common))
    log.info(
        "Estimated %s: %.1f%% (95%% interval %.1f to %.1f), from %s held-out labelled nodes. "
        "Always guessing %s gives %.1f%%.",
        *("micro-F1" if is_multilabel else "accuracy", 100 * score),
        *100 * _wilson(score, errors),
        f"{len(sizes):,}",
        "the most common label" if len(common) == 1 else f"the {len(common)} most common labels",
        100 * guess,
    )
    if score - guess <= Z * np.linalg.norm(errors - its_errors):
        log.warning("These labels are no better than that guess, within sampling error.")
