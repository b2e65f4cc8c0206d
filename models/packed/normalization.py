"""Layer and batch normalisation, alone or in one pass with the ReLU and dropout after them."""

from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from bench.models.packed.activation import is_compiled, relu_dropout
from bench.models.packed.dense import Rows

MOMENTUM = 0.1


class Norm(NamedTuple):
    """Normalises each seed's `rows`: each row, or each column if there are `running` moments."""

    rows: Rows
    weight: Tensor
    bias: Tensor
    running: tuple[Tensor, ...]  # the mean and the variance, or nothing
    training: bool

    def __call__(self, h: Tensor) -> Tensor:
        results = []
        for seed, (x, weight, bias) in enumerate(zip(h, self.weight, self.bias, strict=True)):
            x = x[: self.rows[seed]]
            if self.running:
                mean, variance = (own[seed] for own in self.running)
                x = F.batch_norm(x, mean, variance, weight, bias, self.training, MOMENTUM)
            else:
                x = F.layer_norm(x, weight.shape, weight, bias)
            results.append(F.pad(x, (0, 0, 0, missing)) if (missing := h.shape[1] - len(x)) else x)
        return torch.stack(results)

    def moments(self, seed: int, x: np.ndarray) -> list[np.ndarray]:
        """For the kernels. A training step also moves the running ones."""
        from bench.models.packed import kernels

        running = [own.numpy()[seed] for own in self.running]
        if running and not self.training:
            return [own.astype(float) for own in running]
        mean, variance = kernels.moments(x, not running)
        if running:
            running[0] += MOMENTUM * (mean - running[0])
            running[1] += MOMENTUM * (variance * len(x) / max(len(x) - 1, 1) - running[1])
        return [mean, variance]


class Activation(NamedTuple):
    """The first `kept` rows of `relu(x) * keep * scale`, and the first `scored` of `relu(x)`."""

    keep: Tensor | None
    scale: float
    scored: int
    kept: int

    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]:
        out, first = relu_dropout(x, self.keep, self.scale, self.scored)
        return out[:, : self.kept], first


class _InOnePass(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, norm: Norm, then: Activation
    ) -> tuple[Tensor, Tensor]:
        from bench.models.packed import kernels

        out, first = (x.new_empty(len(x), rows, x.shape[2]) for rows in (then.kept, then.scored))
        flags = np.empty((len(x), 0, 0), np.uint8) if then.keep is None else then.keep.numpy()
        arrays = [own.detach().contiguous().numpy() for own in (x, weight, bias, out, first)]
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(x, weight, bias)
        ctx.norm, ctx.then, ctx.layers = norm, then, []
        with np.errstate(all="ignore"):
            for seed, count in enumerate(norm.rows):
                own, *affine, own_out, own_first = (array[seed] for array in arrays)
                moments, scale = norm.moments(seed, own[:count]), np.float32(then.scale)
                layer = own[:count], *moments, not norm.running, *affine, flags[seed], scale
                kernels.norm_relu_dropout(layer, own_out[:count], own_first)
                own_out[count:] = 0
                ctx.layers.append(layer)
        return out, first

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, grad_first: Tensor | None) -> Any:
        from bench.models.packed import kernels

        inputs, norm, then = ctx.saved_tensors, ctx.norm, ctx.then
        seeds, _, width = inputs[0].shape
        grad = torch.zeros(seeds, then.kept, width) if grad is None else grad
        if torch.is_grad_enabled() or (norm.running and not norm.training):
            return *_by_autograd(inputs, norm, then, grad, grad_first), None, None
        results = [own.new_empty(own.shape) for own in inputs]
        of_x, of_weight, of_bias = (own.numpy() for own in results)
        above = grad.contiguous().numpy()
        extra = (grad[:, :0] if grad_first is None else grad_first).contiguous().numpy()
        for seed, count in enumerate(norm.rows):
            of_weight[seed], of_bias[seed] = kernels.norm_relu_dropout_gradient(
                ctx.layers[seed], above[seed, :count], extra[seed], of_x[seed, :count]
            )
            of_x[seed, count:] = 0
        return *results, None, None


def _by_autograd(
    inputs: tuple[Tensor, ...], norm: Norm, then: Activation, grad: Tensor, of_first: Tensor | None
) -> tuple[Tensor, ...]:
    """A gradient that is itself differentiated, or one with the running moments held fixed."""
    is_differentiated = torch.is_grad_enabled()
    x, weight, bias = (t if t.requires_grad else t.detach().requires_grad_() for t in inputs)
    running = tuple(own.clone() for own in norm.running)
    with torch.enable_grad():
        out, first = then(Norm(norm.rows, weight, bias, running, norm.training)(x))
    outputs, grads = ([out], [grad]) if of_first is None else ([out, first], [grad, of_first])
    return torch.autograd.grad(outputs, (x, weight, bias), grads, create_graph=is_differentiated)


def normalized(x: Tensor, norm: Norm, then: Activation) -> tuple[Tensor, Tensor]:
    """`then(norm(x))`."""
    if is_compiled(x, least=1) and norm.weight.shape == (len(x), x.shape[2]):
        return _InOnePass.apply(x, norm.weight, norm.bias, norm, then)
    return then(norm(x))
