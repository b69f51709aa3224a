"""Circular, hyperbolic and error functions. Integers and booleans give float32."""

from __future__ import annotations

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, special
from ._arrays import Floats, Inexact, RealOperand, Reals, Target, Tensor
from ._dtypes import promoted
from ._pointwise import evaluated, float_dtype, in_floats, paired
from ._rows import operator
from ._steps import check_shape, common_shape, overwritten


@operator("sin")
def Sin(input: Tensor) -> Array:
    """The sine."""
    return in_floats(ax.sin, input)


@operator("cos")
def Cos(input: Tensor) -> Array:
    """The cosine."""
    return in_floats(ax.cos, input)


@operator("tan")
def Tan(input: Tensor) -> Array:
    """The tangent."""
    return in_floats(ax.tan, input)


@operator("sinc")
def Sinc(input: Tensor) -> Array:
    """sin(pi * input) / (pi * input), and 1 at 0."""
    return in_floats(ax.sinc, input)


@operator("asin")
def AsinExt(input: Tensor) -> Array:
    """The inverse sine."""
    return in_floats(ax.asin, input)


@operator("acos")
def AcosExt(input: Tensor) -> Array:
    """The inverse cosine."""
    return in_floats(ax.acos, input)


@operator("atan")
def AtanExt(input: Tensor) -> Array:
    """The inverse tangent."""
    return in_floats(ax.atan, input)


@operator("atan2")
def Atan2Ext(input: RealOperand, other: RealOperand) -> Array:
    """The angle of the point (other, input), from -pi to pi."""
    return evaluated(ax.atan2, *paired(input, other, float_dtype))


@operator("exp")
def Polar(abs: Floats, angle: Floats) -> Array:
    """The complex number abs * e ** (1j * angle). Where `abs` is 0, so are the gradients."""
    common_shape(abs=abs, angle=angle)
    radius, turn = map(at_least_single, promoted(abs, angle))
    return ax.where(radius == 0, 0, radius) * ax.exp(1j * turn)


@operator("sinh")
def Sinh(input: Tensor) -> Array:
    """The hyperbolic sine."""
    return in_floats(ax.sinh, input)


@operator("cosh")
def Cosh(input: Tensor) -> Array:
    """The hyperbolic cosine."""
    return in_floats(ax.cosh, input)


@operator("tanh")
def Tanh(input: Tensor) -> Array:
    """The hyperbolic tangent."""
    return in_floats(ax.tanh, input)


@operator("tanh")
def InplaceTanh(input: Target) -> Array:
    """`Tanh`, written to `input`."""
    return overwritten(input, Tanh(input))


@operator("vjp")
def TanhGrad(y: Inexact, dy: Inexact) -> Array:
    """dy * (1 - y * y), the gradient of `Tanh` from its result `y`. Nothing is conjugated."""
    check_shape("dy", dy, *y.shape)
    return evaluated(lambda y, dy: dy * (1 - y * y), y, dy)


@operator("asinh")
def AsinhExt(input: Tensor) -> Array:
    """The inverse hyperbolic sine."""
    return in_floats(ax.asinh, input)


@operator("acosh")
def AcoshExt(input: Tensor) -> Array:
    """The inverse hyperbolic cosine."""
    return in_floats(ax.acosh, input)


@operator("atanh")
def Atanh(input: Tensor) -> Array:
    """The inverse hyperbolic tangent."""
    return in_floats(ax.atanh, input)


@operator("special.erf")
def Erf(input: Reals) -> Array:
    """The error function."""
    return in_floats(special.erf, input)


@operator("special.erfc")
def Erfc(input: Reals) -> Array:
    """1 - erf(input), accurate for large inputs."""
    return in_floats(special.erfc, input)


@operator("special.erfinv")
def Erfinv(input: Reals) -> Array:
    """The inverse of the error function."""
    return in_floats(special.erfinv, input)


@operator("special.erfinv")
def InplaceErfinv(input: Target) -> Array:
    """`Erfinv`, written to `input`."""
    return overwritten(input, Erfinv(input))
