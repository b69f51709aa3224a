"""Activations that work along an axis, and their gradients."""

from __future__ import annotations

from typing import Any

from ...core.hints import Array
from ..decompositions import layers
from ..helpers import at_least_single, cast
from ..nn import activations, softmaxes
from ..nn._layers import softmax_pullback
from ..nn.large import fused_layers
from ._arrays import Features, Floats, Reals, floats
from ._backward import pullback, with_saved
from ._dtypes import promoted
from ._options import FloatDType, Ints
from ._rows import operator
from ._steps import axis_in, distinct_axes


@operator("nn.softmax")
def Softmax(input: Floats, axis: Ints = -1) -> Array:
    """exp(input), scaled to sum to 1 along `axis`, or over several axes together."""
    axes: Any = distinct_axes("axis", axis, input.ndim)
    if not axes:
        raise ValueError("axis must name at least one axis")
    if len(axes) == 1:
        return softmaxes.softmax(input, axes[0])
    return cast(layers.softmax(at_least_single(input), axis=axes, is_log=False), input.dtype)


@operator("nn.log_softmax")
def LogSoftmax(logits: Floats, axis: int = -1) -> Array:
    """The logarithm of `Softmax`, without underflow."""
    return softmaxes.log_softmax(logits, axis_in("axis", axis, logits.ndim))


@operator("nn.log_softmax")
def LogSoftmaxExt(input: Reals, dim: int | None = None, dtype: FloatDType | None = None) -> Array:
    """`LogSoftmax`, after a cast to `dtype`. No `dim` means 0 for ranks 0, 1 and 3, else 1."""
    x = floats("input", cast(input, dtype))
    return softmaxes.log_softmax(x, None if dim is None else axis_in("dim", dim, x.ndim))


def _from_result(g: Any, y: Any, axis: int, is_log: bool) -> Any:
    wide = [at_least_single(x).reshape(x.shape or 1) for x in (g, y)]
    return cast(softmax_pullback(wide[0], wide[1], axis, is_log), g.dtype).reshape(g.shape)


@operator("vjp")
def SoftmaxBackward(dout: Floats, out: Floats, dim: int = -1) -> Array:
    """The gradient of `Softmax`, from its result `out`."""
    g, y = with_saved("dout", dout, out)
    return _from_result(g, y, axis_in("dim", dim, y.ndim), is_log=False)


@operator("vjp")
def LogSoftmaxGrad(logits: Floats, grad: Floats, axis: int = -1) -> Array:
    """The gradient of `LogSoftmax`. Despite its name, `logits` is that operator's result."""
    g, y = with_saved("grad", grad, logits)
    return _from_result(g, y, axis_in("axis", axis, y.ndim), is_log=True)


def _even_axis(name: str, axis: int, array_name: str, x: Any) -> int:
    axis = axis_in(name, axis, x.ndim)
    if x.shape[axis] % 2:
        raise ValueError(f"{array_name} must have an even length along {name}, not {x.shape[axis]}")
    return axis


@operator("nn.glu")
def GLU(x: Features, axis: int = -1) -> Array:
    """The first half along `axis`, times the `Sigmoid` of the second."""
    return activations.glu(x, _even_axis("axis", axis, "x", x))


@operator("vjp")
def GluGrad(grads: Floats, x: Features, axis: int) -> Array:
    """The gradient of `GLU`."""
    return pullback(lambda x: GLU(x, axis), *promoted(grads, x), name="grads")


@operator("nn.swiglu")
def Swiglu(input: Features, dim: int = -1) -> Array:
    """`SiLU` of the first half along `dim`, times the second."""
    return fused_layers.swiglu(input, _even_axis("dim", dim, "input", input))


@operator("vjp")
def SwigluGrad(grad_output: Floats, input: Features, dim: int = -1) -> Array:
    """The gradient of `Swiglu`."""
    return pullback(lambda x: Swiglu(x, dim), *promoted(grad_output, input), name="grad_output")
