"""What a layer needs to know of the graph: which nodes its rows are, and who sends to whom."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from bench.errors import BenchError
from bench.models.packed.sparse import SparseOperator

Features = Tensor | SparseOperator


def gather_rows(table: Tensor, index: Tensor) -> Tensor:
    """Each seed's rows of its own table, which is seeds × rows × width."""
    seeds, rows, width = table.shape
    offsets = torch.arange(seeds, device=index.device).unsqueeze(1) * rows
    flat = table.reshape(-1, width).index_select(0, (index + offsets).ravel())
    return flat.view(seeds, -1, width)


class Nodes:
    """The nodes that a tensor's rows stand for. A seed that has fewer than another is padded.

    Attributes:
        ids: for each seed, the nodes.
        counts: the rows that are not padding, for each seed.
        scored: how many of them, the first, are the batch's own nodes.
    """

    def __init__(self, ids: Sequence[np.ndarray], scored: int, device: torch.device) -> None:
        self.counts, self.scored = [len(own) for own in ids], scored
        self.ids, self._device = ids, device

    @cached_property
    def _index(self) -> Tensor:
        padded = [np.pad(own, (0, max(self.counts) - len(own))) for own in self.ids]
        with torch.inference_mode(False):
            return torch.as_tensor(np.stack(padded), device=self._device)

    def gather(self, table: Tensor) -> Tensor:
        """These nodes' rows of a tensor that has a row for every node of the graph."""
        return gather_rows(table, self._index)

    def select(self, h: Tensor) -> Tensor:
        """These nodes' rows of an earlier layer's output, as a skip connection needs them."""
        return h[:, : max(self.counts)]


@dataclass(frozen=True)
class Block:
    """One hop: `block @ h` carries messages from `sources` to `targets`, their first rows.

    Attributes:
        operator: None where it is already multiplied into the features.
        propagate_first: whether (P H) W is cheaper than P (H W).
        own: where the features are prepared for P, factors of the targets' own.
    """

    operator: SparseOperator | None
    sources: Nodes
    targets: Nodes
    propagate_first: bool = False
    own: tuple[SparseOperator | None, Features] | None = None

    def __matmul__(self, h: Tensor) -> Tensor:
        if not isinstance(h, Tensor):
            raise BenchError("These features are sparse. Apply a `Linear` before `block @`.")
        return h if self.operator is None else self.operator @ h
