"""Calling a module on deferred features."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.datamodules.graph import Matrix
from bench.models.plain.shortcuts import expressions as ex
from bench.models.plain.shortcuts.deferred import Deferred, NoShortcut, Recording
from bench.models.plain.shortcuts.routes import Rows
from bench.models.plain.shortcuts.rules import expression_of


def deferred_features(features: Matrix, device: torch.device) -> Deferred:
    content = (
        ex.Known(torch.as_tensor(features, device=device))
        if isinstance(features, np.ndarray)
        else ex.SparseFeatures(features, device)
    )
    return Deferred.of(content, Recording(features, device))


def rows_of_results(forward: Callable[[], Sequence[Any]], x: Tensor, nodes: Tensor) -> list[Tensor]:
    """These nodes' rows of each tensor that `forward` makes from `x`, deferred or plain.

    The nodes are the same in every call with one `x`.
    """
    if not isinstance(x, Deferred):
        return [result[nodes] for result in forward()]
    recording, routes = x.recording, x.recording.routes
    recording.call = object()
    routes.next_call()
    try:
        results = [expression_of(result) for result in forward()]
    finally:
        recording.call = None
        if recording.obstacle:
            raise NoShortcut(recording.obstacle)
    recording.picks_rows = results[0].value is None
    index = routes.kept("scored", lambda: Rows(nodes.cpu().numpy(), recording.nodes))
    wanted = [ex.Gathered(result, index) for result in results]
    return ex.evaluate(wanted, routes.every(len(nodes)), routes)
