"""A metric of your own, for `python -m bench rescore --metrics examples/metric.py:one_error`."""

import numpy as np


def one_error(y_true: np.ndarray, y_score: np.ndarray) -> float:
    """The share of nodes whose highest-ranked label is not one of theirs."""
    top = y_score.argmax(axis=1)
    return 1 - y_true[np.arange(len(top)), top].mean()


one_error.lower_is_better = True
