"""Activations that have a kink or a jump, and their gradients."""

from __future__ import annotations

from typing import Annotated, Any

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast, inexact
from ..nn import activations
from ..nn.activations import SELU_ALPHA, SELU_SCALE
from ._arrays import Floats, FloatTarget, Ordered, Rank, Reals, RealTarget, Target, ordered
from ._backward import pullback, with_saved
from ._dtypes import promoted
from ._options import Real
from ._rows import operator
from ._steps import overwritten


def _zero_where(condition: Any, x: Any) -> Any:
    return ax.where(condition, x.dtype.type(0), x)


def _wide(x: Any) -> Any:
    return at_least_single(inexact(x))


@operator("nn.relu")
def ReLU(input: Reals) -> Array:
    """`input` where it is positive, and zero elsewhere. The slope at zero is zero."""
    return activations.relu(input)


@operator("nn.relu")
def InplaceReLU(input: RealTarget) -> Array:
    """`ReLU`, written to `input`."""
    return overwritten(input, ReLU(input))


@operator("vjp")
def ReluGrad(y_backprop: Reals, x: Reals) -> Array:
    """The gradient of `ReLU`, whose input or result is `x`."""
    g, x = with_saved("y_backprop", y_backprop, x)
    return _zero_where(~(x > 0), g)


@operator("nn.threshold")
def Threshold(input: Reals, threshold: Real, value: Real) -> Array:
    """`input` where it is above `threshold`, and `value` elsewhere."""
    return activations.threshold(input, threshold, value)


@operator("nn.threshold")
def InplaceThreshold(input: RealTarget, threshold: Real, value: Real) -> Array:
    """`Threshold`, written to `input`."""
    return overwritten(input, Threshold(input, threshold, value))


@operator("vjp")
def ThresholdGrad(grad_output: Reals, input: Reals, threshold: Real) -> Array:
    """The gradient of `Threshold`."""
    g, x = with_saved("grad_output", grad_output, input)
    return _zero_where(x <= threshold, g)


@operator("nn.hardtanh")
def Hardtanh(input: Ordered, min_val: Real = -1, max_val: Real = 1) -> Array:
    """`input`, clipped to [min_val, max_val]. The slope at either bound is zero."""
    if input.dtype.kind in "iu":
        limits = numpy.iinfo(input.dtype)
        min_val, max_val = max(min_val, limits.min), min(max_val, limits.max)
    return activations.hardtanh(input, min_val, max_val)


@operator("nn.hardtanh")
def InplaceHardtanh(
    input: Annotated[Target, ordered], min_val: Real = -1, max_val: Real = 1
) -> Array:
    """`Hardtanh`, written to `input`."""
    return overwritten(input, Hardtanh(input, min_val, max_val))


@operator("vjp")
def HardtanhGrad(dout: Floats, input: Floats, min_val: Real = -1, max_val: Real = 1) -> Array:
    """The gradient of `Hardtanh`."""
    return pullback(lambda x: Hardtanh(x, min_val, max_val), *promoted(dout, input), name="dout")


@operator("nn.hardsigmoid")
def HSigmoid(input: Ordered) -> Array:
    """(input + 3) / 6, clipped to [0, 1]. For integers it is rounded down."""
    return cast(activations.hardsigmoid(input), input.dtype)


@operator("vjp")
def HSigmoidGrad(grads: Ordered, input_x: Ordered) -> Array:
    """The gradient of `HSigmoid`, which is zero at -3 and 3."""
    g, x = with_saved("grads", grads, input_x)
    return cast(_zero_where(abs(_wide(x)) >= 3, _wide(g) / 6), g.dtype)


@operator("nn.hardswish")
def HSwish(input: Ordered) -> Array:
    """input * clip(input + 3, 0, 6) / 6. For integers it is rounded towards zero."""
    x = _wide(input)
    inside = _zero_where(abs(x) > 3, x)
    return ax.where(x > 3, input, cast(inside * (inside + 3) / 6, input.dtype))


@operator("vjp")
def HSwishGrad(y_grad: Ordered, x: Ordered) -> Array:
    """The gradient of `HSwish`. At -3 and 3 the slope is the parabola's."""
    g, x = with_saved("y_grad", y_grad, x)
    x = _wide(x)
    inside = _zero_where(abs(x) > 3, x)
    curved = cast(_wide(g) * (2 * inside + 3) / 6, g.dtype)
    return ax.where(x > 3, g, _zero_where(x < -3, curved))


@operator("nn.hardshrink")
def HShrink(input: Floats, lambd: float = 0.5) -> Array:
    """Zero within `lambd` of zero, and `input` elsewhere."""
    return _zero_where(abs(_wide(input)) <= lambd, input)


@operator("vjp")
def HShrinkGrad(gradients: Floats, features: Floats, lambd: float = 0.5) -> Array:
    """The gradient of `HShrink`, whose input is `features`."""
    return pullback(lambda x: HShrink(x, lambd), *promoted(gradients, features), name="gradients")


@operator("nn.softshrink")
def SoftShrink(input: Floats, lambd: float = 0.5) -> Array:
    """`input`, moved towards zero by `lambd` at most."""
    return activations.softshrink(input, lambd)


@operator("vjp")
def SoftShrinkGrad(input_grad: Reals, input_x: Reals, lambd: float = 0.5) -> Array:
    """The gradient of `SoftShrink`, which is zero at -lambd and lambd."""
    g, x = with_saved("input_grad", input_grad, input_x)
    return _zero_where(abs(_wide(x)) <= lambd, g)


@operator("nn.leaky_relu")
def LeakyReLUExt(input: Floats, negative_slope: Real = 0.01) -> Array:
    """`input` where it is positive, and `negative_slope` times it elsewhere."""
    return activations.leaky_relu(input, negative_slope)


def _require_sign_kept(name: str, factor: float) -> None:
    if factor < 0:
        raise ValueError(f"{name} is negative, so is_result leaves the input's sign unknown")


@operator("vjp")
def LeakyReLUGradExt(
    dy: Floats, input: Floats, negative_slope: Real = 0.01, is_result: bool = False
) -> Array:
    """The gradient of `LeakyReLUExt`. With `is_result`, `input` is its result."""
    if is_result:
        _require_sign_kept("negative_slope", negative_slope)
    return pullback(lambda x: LeakyReLUExt(x, negative_slope), *promoted(dy, input), name="dy")


@operator("nn.prelu")
def PReLU(input: Floats, weight: Annotated[Floats, Rank(0, 1)]) -> Array:
    """`LeakyReLUExt` with one learnt slope, or one for each channel on axis 1."""
    return cast(activations.prelu(input, weight), input.dtype)


@operator("vjp")
def PReLUGrad(dy: Floats, x: Floats, weight: Floats) -> tuple[Array, Array]:
    """The gradients of `PReLU` for `x` and `weight`."""
    return tuple(pullback(PReLU, dy, x, weight, name="dy"))


@operator("nn.elu")
def Elu(input_x: Floats, alpha: float = 1.0) -> Array:
    """x where it is positive, and alpha * (exp(x) - 1) elsewhere."""
    return activations.elu(input_x, alpha)


@operator("nn.elu")
def EluExt(input: Floats, alpha: float = 1.0) -> Array:
    """The same as `Elu`."""
    return activations.elu(input, alpha)


@operator("nn.elu")
def InplaceElu(input: FloatTarget, alpha: float = 1.0) -> Array:
    """`Elu`, written to `input`."""
    return overwritten(input, activations.elu(input, alpha))


def _from_elu_result(g: Any, y: Any, alpha: float, scale: float) -> Any:
    slope = ax.where(y > 0, scale, at_least_single(y) + scale * alpha)
    return cast(g * slope, g.dtype)


@operator("vjp")
def EluGradExt(
    dout: Floats, x_or_out: Floats, alpha: float = 1.0, is_result: bool = False
) -> Array:
    """The gradient of `EluExt`, from its input, or with `is_result` from its result."""
    if not is_result:
        return pullback(lambda x: EluExt(x, alpha), *promoted(dout, x_or_out), name="dout")
    _require_sign_kept("alpha", alpha)
    g, y = with_saved("dout", dout, x_or_out)
    return _from_elu_result(g, y, alpha, 1)


@operator("nn.celu")
def CeLU(x: Floats, alpha: float = 1.0) -> Array:
    """x where it is positive, and alpha * (exp(x / alpha) - 1) elsewhere."""
    return activations.celu(x, alpha)


@operator("nn.selu")
def SeLUExt(input: Floats) -> Array:
    """`Elu`, scaled so that it preserves a mean of 0 and a variance of 1."""
    return activations.selu(input)


@operator("vjp")
def SeluGrad(gradient: Floats, result: Floats) -> Array:
    """The gradient of `SeLUExt`, from its result."""
    g, y = with_saved("gradient", gradient, result)
    return _from_elu_result(g, y, SELU_ALPHA, SELU_SCALE)
