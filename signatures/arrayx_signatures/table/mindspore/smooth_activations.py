"""Activations without a kink, and their gradients."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast, special
from ..nn import activations
from ..nn._layers import activation_pullback
from ._arrays import Floats, Inexact, Reals, Target, Tensor, inexact
from ._backward import pullback, with_saved
from ._dtypes import floating, promoted
from ._options import Real
from ._rows import operator
from ._steps import check_shape, common_shape, overwritten

Approximation = Literal["none", "tanh"]


def _times_slope(kind: str, **pair: Any) -> Any:
    """A cotangent times the slope of one of the layers' activations at an input. They broadcast."""
    shape = common_shape(**pair)
    g, x = (ax.broadcast_to(each, shape) for each in promoted(*pair.values()))
    return cast(activation_pullback(at_least_single(g), at_least_single(x), kind, ()), x.dtype)


@operator("nn.sigmoid")
def Sigmoid(input: Tensor) -> Array:
    """1 / (1 + exp(-input)). Integers give float32."""
    if input.dtype.kind != "c":
        return activations.sigmoid(floating(input))
    is_left = input.real < 0
    small = ax.exp(ax.where(is_left, input, -input))  # so that it cannot overflow
    return ax.where(is_left, small, 1) / (1 + small)


@operator("vjp")
def SigmoidGrad(y: Inexact, dy: Inexact) -> Array:
    """The gradient of `Sigmoid`, from its result `y`."""
    g, y = with_saved("dy", dy, y)
    y = at_least_single(y)
    return cast(g * ax.conjugate(y * (1 - y)), g.dtype)


@operator("special.logit")
def Logit(input: Reals, eps: float = -1.0) -> Array:
    """The inverse of `Sigmoid`. Unless `eps` is negative, `input` is clipped to [eps, 1 - eps]."""
    input = floating(input)
    x = at_least_single(input)
    if eps >= 0:
        low = x.dtype.type(numpy.float32(eps))  # MindSpore keeps it in single precision
        clipped = ax.where(x < low, low, ax.where(x > 1 - low, 1 - low, x))
        return cast(special.logit(clipped), input.dtype)
    # Where there is no value, there is no slope either.
    defined = ax.where((x < 0) | (x > 1), x.dtype.type(numpy.nan), 1)
    return cast(special.logit(x) * defined, input.dtype)


@operator("vjp")
def LogitGrad(grad: Floats, input: Floats, eps: float = -1.0) -> Array:
    """The gradient of `Logit`, which is zero where it clips."""
    return pullback(lambda x: Logit(x, eps), *promoted(grad, input), name="grad")


@operator("nn.logsigmoid")
def LogSigmoid(input: Floats) -> tuple[Array, Array]:
    """The logarithm of `Sigmoid`, and a buffer for `LogSigmoidGrad`, which has no gradient.

    Inferred: the second output, a buffer whose values MindSpore leaves open, is exp(-|input|), as
    in PyTorch.
    """
    return activations.logsigmoid(input), ax.exp(-abs(ax.snapshot(input)))


@operator("vjp")
def LogSigmoidGrad(dy: Floats, input: Floats, buffer: Tensor) -> Array:
    """The gradient of `LogSigmoid`. It follows from `input` alone, so `buffer` is not read."""
    return pullback(activations.logsigmoid, *promoted(dy, input), name="dy")


@operator("nn.silu")
def SiLU(input: Inexact) -> Array:
    """input * Sigmoid(input)."""
    return input * Sigmoid(input) if input.dtype.kind == "c" else activations.silu(input)


@operator("nn.silu")
def InplaceSiLU(input: Annotated[Target, inexact]) -> Array:
    """`SiLU`, written to `input`."""
    return overwritten(input, SiLU(input))


@operator("vjp")
def SiLUGrad(dout: Inexact, x: Inexact) -> Array:
    """The gradient of `SiLU`. The arrays broadcast."""
    common_shape(dout=dout, x=x)
    return pullback(SiLU, *ax.broadcast_arrays(*promoted(dout, x)), name="dout")


@operator("nn.gelu")
def GeLU(input: Floats) -> Array:
    """`GeluExt` with the tanh approximation."""
    return activations.gelu(input, "tanh")


@operator("vjp")
def GeLUGrad(dy: Floats, x: Floats, y: Floats) -> Array:
    """The gradient of `GeLU`. It follows from `x` alone, so the result `y` is not read."""
    check_shape("y", y, *x.shape)
    check_shape("dy", dy, *x.shape)
    return _times_slope("tanh_gelu", dy=dy, x=x)


@operator("nn.gelu")
def GeluExt(input: Floats, approximate: Approximation = "none") -> Array:
    """`input` times the normal distribution function of it, or an approximation by tanh."""
    return activations.gelu(input, approximate)


@operator("vjp")
def GeluGradExt(grad: Floats, input: Floats, approximate: Approximation = "none") -> Array:
    """The gradient of `GeluExt`. The arrays broadcast."""
    return _times_slope("gelu" if approximate == "none" else "tanh_gelu", grad=grad, input=input)


@operator("nn.softplus")
def SoftplusExt(input: Floats, beta: Real = 1, threshold: Real = 20) -> Array:
    """log(1 + exp(beta * input)) / beta, or `input` where beta * input is above `threshold`."""
    return activations.softplus(input, beta, threshold)


@operator("vjp")
def SoftplusGradExt(dout: Floats, x: Floats, beta: Real = 1, threshold: Real = 20) -> Array:
    """The gradient of `SoftplusExt`."""
    return pullback(lambda x: SoftplusExt(x, beta, threshold), *promoted(dout, x), name="dout")


@operator("nn.mish")
def MishExt(input: Floats) -> Array:
    """input * tanh(SoftplusExt(input))."""
    return activations.mish(input)


@operator("vjp")
def MishGradExt(dout: Floats, x: Floats) -> Array:
    """The gradient of `MishExt`. The arrays broadcast."""
    return _times_slope("mish", dout=dout, x=x)
