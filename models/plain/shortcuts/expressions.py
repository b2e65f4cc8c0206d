"""Tensors that are not computed yet, and of which any rows can be computed apart.

An expression never changes, and holds copies of what it was made from. So it has the same value
whenever it is computed, whatever the module has done since.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from bench.models.packed.random import Streams
from bench.models.packed.sparse import SparseOperator
from bench.models.plain.shortcuts.routes import Routes, Rows

_serials = count()
Multiplied = Callable[["Expression"], "Expression"]


class Part(NamedTuple):
    value: Tensor
    rows: Rows


class Expression:
    """A tensor of `total` rows.

    Attributes:
        empty: a tensor of its kind without rows.
        is_sparse: whether it is a linear map of the sparse features, so that `times` applies.
        factors: if it is another expression times a number for each row, those two.
        value: all its rows, once they are known.
    """

    is_sparse = False
    factors: "tuple[Expression, Expression] | None" = None

    def __init__(self, total: int, empty: Tensor, inputs: Sequence["Expression"] = ()) -> None:
        self.total, self.empty, self.inputs = total, empty, inputs
        self.shape = (total, *empty.shape[1:])
        self.serial, self.has_grad = next(_serials), torch.is_grad_enabled()
        self.requires_grad: bool = self.has_grad and (
            empty.requires_grad or any(own.requires_grad for own in inputs)
        )
        self.value: Tensor | None = None

    def needs(self, rows: Rows, routes: Routes) -> Rows:
        """The rows of its inputs that these of its own depend on."""
        return rows

    def compute(self, rows: Rows, routes: Routes, *inputs: Part) -> Tensor:
        raise NotImplementedError

    def times(self, weight: Tensor, multiplied: Multiplied) -> "Expression":
        """This times a matrix, from its inputs times that matrix: (A X) W is A (X W)."""
        raise NotImplementedError

    def settle(self, value: Tensor) -> None:
        self.value, self.inputs, self.factors, self.is_sparse = value, (), None, False


class Known(Expression):
    def __init__(self, value: Tensor) -> None:
        super().__init__(len(value), value.detach()[:0])
        self.requires_grad = value.requires_grad
        self.settle(value)


class Zeros(Expression):
    def compute(self, rows: Rows, routes: Routes, *inputs: Part) -> Tensor:
        return self.empty.new_zeros(len(rows), *self.shape[1:])


class RowWise(Expression):
    """A function that makes each row from the same row of its inputs.

    Attributes:
        linear_in: the inputs that can be multiplied by a matrix in place of the result.
    """

    def __init__(
        self,
        function: Callable[..., Tensor],
        inputs: Sequence[Expression],
        linear_in: Sequence[int] = (),
    ) -> None:
        super().__init__(inputs[0].total, function(*(own.empty for own in inputs)), inputs)
        self.function, self.linear_in = function, linear_in
        self.is_sparse = any(inputs[place].is_sparse for place in linear_in)

    def compute(self, rows: Rows, routes: Routes, *inputs: Part) -> Tensor:
        return self.function(*(routes.take(*part, rows) for part in inputs))

    def times(self, weight: Tensor, multiplied: Multiplied) -> Expression:
        inputs = [multiplied(e) if i in self.linear_in else e for i, e in enumerate(self.inputs)]
        return RowWise(self.function, inputs)


class Joined(RowWise):
    """Matrices side by side."""

    def __init__(self, inputs: Sequence[Expression]) -> None:
        super().__init__(lambda *parts: torch.cat(parts, 1), inputs, range(len(inputs)))

    def times(self, weight: Tensor, multiplied: Multiplied) -> Expression:
        pieces = zip(self.inputs, weight.split([own.shape[1] for own in self.inputs]), strict=True)
        return RowWise(lambda first, *rest: sum(rest, first), [product(*own) for own in pieces])


class Gathered(Expression):
    """A row for each edge: `source[index]`."""

    def __init__(self, source: Expression, index: Rows) -> None:
        super().__init__(len(index), source.empty, [source])
        self.index, self.is_sparse = index, source.is_sparse

    def needs(self, rows: Rows, routes: Routes) -> Rows:
        return routes.read_by(self.index, rows)

    def compute(self, rows: Rows, routes: Routes, *inputs: Part) -> Tensor:
        ((source, among),) = inputs
        return source.index_select(0, routes.places(self.index, rows, among))

    def times(self, weight: Tensor, multiplied: Multiplied) -> Expression:
        return Gathered(multiplied(self.inputs[0]), self.index)


class Scattered(Expression):
    """For each row, `reduce(zeros, index, messages)` over the edges that the index sends there."""

    def __init__(self, messages: Expression, index: Rows, reduce: Callable[..., Tensor]) -> None:
        super().__init__(index.total, messages.empty, [messages])
        self.index, self.reduce = index, reduce

    def needs(self, rows: Rows, routes: Routes) -> Rows:
        return routes.edges_to(self.index, rows)

    def compute(self, rows: Rows, routes: Routes, *inputs: Part) -> Tensor:
        edges = self.needs(rows, routes)
        messages = routes.take(*inputs[0], edges)
        index = routes.places(self.index, edges, rows).view(-1, *[1] * (messages.ndim - 1))
        zeros = messages.new_zeros(len(rows), *self.shape[1:])
        return self.reduce(zeros, index.expand_as(messages), messages)


class Propagated(Expression):
    """The sum of each row's neighbours, weighted by edge, without a vector for each edge."""

    def __init__(
        self, source: Expression, senders: Rows, receivers: Rows, weights: Tensor | None
    ) -> None:
        super().__init__(receivers.total, source.empty, [source])
        self.senders, self.receivers, self.weights = senders, receivers, weights
        self.is_sparse = source.is_sparse

    def needs(self, rows: Rows, routes: Routes) -> Rows:
        return routes.read_by(self.senders, routes.edges_to(self.receivers, rows))

    def compute(self, rows: Rows, routes: Routes, *inputs: Part) -> Tensor:
        ((source, among),) = inputs
        operator, edges = routes.operator(self.senders, self.receivers, rows, among)
        if self.weights is not None:
            weights = self.weights.index_select(0, edges)
            operator = operator.reweighted(
                weights if weights.is_floating_point() else weights.float()
            )
        return (operator @ source.reshape(1, len(source), -1)).view(len(rows), *self.shape[1:])

    def times(self, weight: Tensor, multiplied: Multiplied) -> Expression:
        return Propagated(multiplied(self.inputs[0]), self.senders, self.receivers, self.weights)


class Mask(NamedTuple):
    """Dropout's flags, drawn for the whole tensor, so that they are the same for any rows."""

    seed: int
    drop: float

    def flags(self, like: Tensor, *shape: int) -> Tensor:
        whole = like.new_empty(()).expand(1, 1, math.prod(shape))
        return Streams([self.seed], "dropout").dropout_flags(self.drop, [1], whole).view(shape)


class Dropped(Expression):
    def __init__(self, source: Expression, mask: Mask) -> None:
        super().__init__(source.total, source.empty, [source])
        self.mask = mask

    def whole_mask(self) -> Tensor:
        return self.mask.flags(self.empty, *self.shape)

    def compute(self, rows: Rows, routes: Routes, *inputs: Part) -> Tensor:
        keep = routes.take(self.whole_mask(), routes.every(self.total), rows)
        factors = keep.to(self.empty.dtype).mul_(1 / (1 - self.mask.drop))
        return routes.take(*inputs[0], rows) * factors


class SparseFeatures(Expression):
    """Dropout takes stored values only, as a zero stays zero whether it is dropped or not."""

    is_sparse = True

    def __init__(self, matrix: sp.csr_array, device: torch.device, masks: Sequence[Mask] = ()):
        super().__init__(matrix.shape[0], torch.empty(0, matrix.shape[1], device=device))
        self.matrix, self.masks = matrix, masks

    def dropped(self, mask: Mask) -> "SparseFeatures":
        return SparseFeatures(self.matrix, self.empty.device, [*self.masks, mask])

    @cached_property
    def _flags(self) -> list[Tensor]:
        return [mask.flags(self.empty, self.matrix.nnz) for mask in self.masks]

    def whole_mask(self) -> Tensor:
        parts = self._flags[-1].cpu().numpy(), self.matrix.indices, self.matrix.indptr
        return torch.as_tensor(sp.csr_array(parts, self.shape).toarray(), device=self.empty.device)

    def _part(self, rows: Rows, routes: Routes) -> tuple[SparseOperator, Tensor]:
        def build() -> tuple[SparseOperator, Tensor]:
            entries = np.flatnonzero(rows.mask.repeat(np.diff(self.matrix.indptr)))
            return SparseOperator([self.matrix[rows.ids]], routes.device), routes.tensor(entries)

        return routes.kept(("features", rows), build)

    def operator(self, rows: Rows, routes: Routes) -> SparseOperator:
        operator, entries = self._part(rows, routes)
        for flags, mask in zip(self._flags, self.masks, strict=True):
            operator = operator.reweighted(flags.index_select(0, entries), 1 / (1 - mask.drop))
        return operator

    def compute(self, rows: Rows, routes: Routes, *inputs: Part) -> Tensor:
        operator = self.operator(rows, routes)
        return operator.dense() if self.masks else routes.kept(("dense", rows), operator.dense)

    def times(self, weight: Tensor, multiplied: Multiplied) -> Expression:
        return SparseProduct(self, weight)

    def settle(self, value: Tensor) -> None:
        """It stays sparse for other uses."""


class SparseProduct(Expression):
    def __init__(self, features: SparseFeatures, weight: Tensor) -> None:
        super().__init__(features.total, weight.new_empty(0, weight.shape[1]))
        self.features, self.weight = features, weight
        self.requires_grad = self.has_grad and weight.requires_grad

    def compute(self, rows: Rows, routes: Routes, *inputs: Part) -> Tensor:
        return (self.features.operator(rows, routes) @ self.weight.unsqueeze(0)).squeeze(0)


def product(
    matrix: Expression, weight: Tensor, done: dict[int, Expression] | None = None
) -> Expression:
    """`matrix @ weight`, with the weight applied to sparse features before anything else is."""
    done = {} if done is None else done
    if matrix.serial not in done:
        same_mode = matrix.has_grad == torch.is_grad_enabled() or not matrix.inputs
        done[matrix.serial] = (
            matrix.times(weight, lambda source: product(source, weight, done))
            if matrix.is_sparse and same_mode
            else RowWise(lambda h: h @ weight, [matrix])
        )
    return done[matrix.serial]


def evaluate(wanted: Sequence[Expression], rows: Rows, routes: Routes) -> list[Tensor]:
    """These rows of each expression: first backwards for what is needed, then forwards."""
    reached, waiting = set(), list(wanted)
    while waiting:
        if (own := waiting.pop()) not in reached:
            reached.add(own)
            waiting += own.inputs
    order = sorted(reached, key=lambda own: -own.serial)
    reached.clear()
    needed = {own.serial: routes.union(rows, rows) for own in wanted}
    for own in order:
        for source in own.inputs:
            more = own.needs(needed[own.serial], routes)
            needed[source.serial] = routes.union(needed.get(source.serial, more), more)

    partial: dict[int, Part] = {}

    def part(own: Expression) -> Part:
        return (
            partial[own.serial] if own.value is None else Part(own.value, routes.every(own.total))
        )

    while order:  # a whole value is freed once the last expression that uses it is settled
        if (own := order.pop()).value is None:
            own_rows = needed[own.serial]
            with torch.set_grad_enabled(own.has_grad):
                value = own.compute(own_rows, routes, *map(part, own.inputs))
            if len(own_rows) == own.total:
                own.settle(value)
            if own.value is None:
                partial[own.serial] = Part(value, own_rows)
    return [routes.take(*part(own), rows) for own in wanted]
