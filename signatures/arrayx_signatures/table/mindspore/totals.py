"""Sums, products and moments over axes. A `dim` or `axis` of None or () means all."""

from __future__ import annotations

import math
from typing import Any

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast, special, squared_magnitude
from ._arrays import Inexact, Matrices, Matrix, Reals, Tensor
from ._dtypes import floating
from ._options import DType, Ints
from ._reducing import accumulated, power, reduced_axes, require_elements, summand
from ._rows import operator
from ._steps import check_shape, distinct_axes

# Sums and products


@operator("sum")
def ReduceSum(
    x: Tensor, axis: Ints = (), keep_dims: bool = False, skip_mode: bool = False
) -> Array:
    """The sum, in the dtype of `x`. `axis=()` means every axis, or with `skip_mode` none."""
    if skip_mode and not axis:
        return x
    return accumulated(ax.sum, x, reduced_axes("axis", axis, x), keepdims=keep_dims)


@operator("sum")
def SumExt(
    input: Tensor, dim: Ints | None = None, keepdim: bool = False, dtype: DType | None = None
) -> Array:
    """The sum. By default booleans, uint8 and signed integers give int64."""
    axes = reduced_axes("dim", dim, input)
    return accumulated(ax.sum, summand(input, dtype), axes, keepdims=keepdim)


@operator("nansum")
def Nansum(
    input: Tensor, dim: Ints | None = None, keepdim: bool = False, dtype: DType | None = None
) -> Array:
    """`SumExt`, with NaN taken as zero."""
    return SumExt(ax.where(ax.isnan(input), input.dtype.type(0), input), dim, keepdim, dtype)


@operator("prod")
def ReduceProd(x: Tensor, axis: Ints = (), keep_dims: bool = False) -> Array:
    """The product, in the dtype of `x`. `axis=()` means every axis."""
    return accumulated(ax.prod, x, reduced_axes("axis", axis, x), keepdims=keep_dims)


@operator("prod")
def ProdExt(
    input: Tensor, dim: int | None = None, keepdim: bool = False, dtype: DType | None = None
) -> Array:
    """The product. By default booleans, uint8 and signed integers give int64."""
    axes = reduced_axes("dim", dim, input)
    return accumulated(ax.prod, summand(input, dtype), axes, keepdims=keepdim)


@operator("special.logsumexp")
def LogSumExp(input: Reals, dim: Ints, keepdim: bool = False) -> Array:
    """log(sum(exp(input))), without overflow. Booleans and integers give float32."""
    x, axes = floating(input), reduced_axes("dim", dim, input)
    if x.ndim == 0:
        return x  # `logsumexp` would give it an axis, as SciPy's does
    return cast(special.logsumexp(at_least_single(x), axes, keepdims=keepdim), x.dtype)


# Traces


@operator("trace")
def TraceV2(
    input: Matrices,
    offset: int = 0,
    axis1: int = 1,
    axis2: int = 0,
    dtype: DType | None = None,
) -> Array:
    """The sum of the elements whose index along `axis2` exceeds that along `axis1` by `offset`.

    By default integers other than uint64 give int64.
    """
    axes = distinct_axes("axis1 with axis2", (axis1, axis2), input.ndim)
    if dtype is None and input.dtype.kind in "iu" and input.dtype != numpy.uint64:
        dtype = numpy.int64
    return accumulated(ax.sum, cast(ax.diagonal(input, offset, *axes), dtype), -1)


@operator("vjp")
def TraceV2Grad(
    dout: Tensor, shape: Ints, offset: int = 0, axis1: int = 1, axis2: int = 0
) -> Array:
    """The gradient of `TraceV2` for an input of this shape."""
    if len(shape) < 2 or min(shape) < 0:
        raise ValueError(f"shape must have at least 2 lengths, none negative, but is {shape}")
    axes = distinct_axes("axis1 with axis2", (axis1, axis2), len(shape))
    check_shape("dout", dout, *[n for axis, n in enumerate(shape) if axis not in axes])
    on_diagonal = ax.eye(shape[axis1], shape[axis2], offset, dtype=bool)
    return ax.moveaxis(
        ax.where(on_diagonal, dout[..., None, None], dout.dtype.type(0)), (-2, -1), axes
    )


@operator("trace")
def TraceExt(input: Matrix) -> Array:
    """The sum of a matrix's diagonal. Booleans and integers other than uint64 give int64."""
    return TraceV2(summand(input, None))


# Moments


def _mean(name: str, x: Any, axes: tuple[int, ...], keepdims: bool) -> Any:
    if x.dtype.kind == "b":
        raise TypeError(f"{name} must hold numbers, not booleans")
    count = math.prod(x.shape[axis] for axis in axes)
    total = ax.sum(at_least_single(x), axes, keepdims=keepdims)
    if x.dtype.kind not in "iu":
        return cast(total / count, x.dtype)
    require_elements(name, x, axes)
    return cast((total - ax.fmod(total, count)) // count, x.dtype)


@operator("mean")
def ReduceMean(x: Tensor, axis: Ints = (), keep_dims: bool = False) -> Array:
    """The mean. That of integers is an integer, rounded towards zero."""
    return _mean("x", x, reduced_axes("axis", axis, x), keep_dims)


@operator("mean")
def MeanExt(
    input: Tensor, dim: Ints | None = None, keepdim: bool = False, dtype: DType | None = None
) -> Array:
    """The mean, after a cast to `dtype`. That of integers is an integer, rounded towards zero."""
    name = "input" if dtype is None else "dtype"
    return _mean(name, cast(input, dtype), reduced_axes("dim", dim, input), keepdim)


def _spread(x: Any, axes: tuple[int, ...], correction: int, keepdims: bool, exponent: float) -> Any:
    """A power of the variance."""
    wide, count = at_least_single(x), math.prod(x.shape[axis] for axis in axes)
    # Measured from one of themselves, equal elements have a variance of exactly zero.
    first = tuple(slice(1 if axis in axes else None) for axis in range(x.ndim))
    shifted = wide - ax.snapshot(wide[first])
    deviations = shifted - ax.sum(shifted, axes, keepdims=True) / count
    squares = ax.sum(squared_magnitude(deviations), axes, keepdims=keepdims)
    return cast(power(squares / max(count - correction, 0), exponent), x.real.dtype)


@operator("var mean")
def VarMean(
    input: Inexact, dim: Ints | None = None, correction: int = 1, keepdim: bool = False
) -> tuple[Array, Array]:
    """`Var`, and the mean."""
    return Var(input, dim, correction, keepdim), MeanExt(input, dim, keepdim)


@operator("std mean")
def StdMean(
    input: Inexact, dim: Ints | None = None, correction: int = 1, keepdim: bool = False
) -> tuple[Array, Array]:
    """`Std`, and the mean."""
    return Std(input, dim, correction, keepdim), MeanExt(input, dim, keepdim)


@operator("var")
def Var(
    input: Inexact, dim: Ints | None = None, correction: int = 1, keepdim: bool = False
) -> Array:
    """The sum of the squared deviations from the mean, over their number less `correction`."""
    return _spread(input, reduced_axes("dim", dim, input), correction, keepdim, 1)


@operator("std")
def Std(
    input: Inexact, dim: Ints | None = None, correction: int = 1, keepdim: bool = False
) -> Array:
    """The square root of `Var`. Where it is zero, so is its gradient."""
    return _spread(input, reduced_axes("dim", dim, input), correction, keepdim, 0.5)


@operator("std mean")
def ReduceStd(
    x: Inexact,
    axis: Ints = [],  # noqa: B006 - MindSpore's default, and the body sees a tuple
    unbiased: bool = True,
    keep_dims: bool = False,
) -> tuple[Array, Array]:
    """The standard deviation and the mean. An empty `axis` means every axis."""
    axes = reduced_axes("axis", axis, x)
    return _spread(x, axes, unbiased, keep_dims, 0.5), _mean("x", x, axes, keep_dims)
