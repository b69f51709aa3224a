"""Reductions, scans and sorting along axes."""

from functools import partial

import numpy as np

from ..dtypes import BF16, CATEGORY, COMPLEX, F16, F32, I32, I64, UNDEFINED_CODE, from_code, widen
from ..status import AI_CPU_TIMEOUT, Violation, require
from .rules import expect, expect_castable, expect_dtype, kernel, normalise_axes, normalise_axis


def _reduced_axes(x, dims, keep, out):
    """Checks the output's shape. No dims at all means every axis."""
    axes = normalise_axes(dims, x)
    if not axes or not x.ndim:
        axes = tuple(range(x.ndim))
    kept = [1 if axis in axes else n for axis, n in enumerate(x.shape) if keep or axis not in axes]
    expect(out, kept)
    return axes


def _require_elements(x, axes):
    require(all(x.shape[axis] for axis in axes), "a reduced axis is empty")


def _test_truth(function, x, dims, keep, out):
    axes = _reduced_axes(x, dims, keep, out)
    return lambda: function(widen(x), axes, keepdims=bool(keep))


def _extreme(function, x, dims, keep, out):
    expect_dtype(out, x.dtype)
    axes = _reduced_axes(x, dims, keep, out)
    _require_elements(x, axes)
    return lambda: function(widen(x), axes, keepdims=bool(keep))


def _extreme_position(function, x, dim, keep, out):
    _require_elements(x, _reduced_axes(x, (dim,), keep, out))
    return lambda: function(np.atleast_1d(widen(x)), dim).reshape(out.shape)


def _fold(ufunc, x, dims, keep, dtype_code, out):
    expect_dtype(out, from_code(dtype_code))
    axes = _reduced_axes(x, dims, keep, out)
    is_complex = COMPLEX in (CATEGORY[x.dtype], CATEGORY[out.dtype])
    require(x.size or not is_complex, "an empty complex tensor is not supported")

    def compute():
        values = widen(x, out.dtype)
        return ufunc.reduce(values, axes, values.dtype, keepdims=bool(keep))

    return compute


kernel("All")(partial(_test_truth, np.all))
kernel("Any")(partial(_test_truth, np.any))
kernel("Amax")(partial(_extreme, np.max))
kernel("Amin")(partial(_extreme, np.min))
kernel("ArgMax")(partial(_extreme_position, np.argmax))
kernel("ArgMin")(partial(_extreme_position, np.argmin))
kernel("ReduceSum")(partial(_fold, np.add))


@kernel("Mean")
def mean(x, dims, keep, dtype_code, out):
    dtype, axes = from_code(dtype_code), _reduced_axes(x, dims, keep, out)
    expect_castable(x.dtype, dtype)
    expect_castable(dtype, out.dtype)
    return lambda: widen(x, dtype).mean(axes, keepdims=bool(keep))


@kernel("ProdDim")
def product(x, dim, keep, dtype_code, out):
    expect_castable(x.dtype, out.dtype)
    return _fold(np.multiply, x, (dim,), keep, dtype_code, out)


def _scan(ufunc, x, dim, dtype, out):
    expect(out, x.shape, dtype)
    axis = normalise_axis(dim, x)

    def compute():
        values = np.atleast_1d(widen(x, dtype))
        return ufunc.accumulate(values, axis, values.dtype).reshape(x.shape)

    return compute


@kernel("Cumsum")
def cumulative_sum(x, dim, dtype_code, out):
    expect_castable(x.dtype, out.dtype)
    scan = _scan(np.add, x, dim, from_code(dtype_code), out)
    is_wide = dim in (-1, x.ndim - 1) and x.ndim and 512 <= x.shape[-1] <= x.size // 12800
    if is_wide and out.dtype in (F16, BF16, F32):
        # The cube unit multiplies by a triangle of ones, whose zeros turn an infinity into NaN.
        return lambda: scan() + (0 * widen(x)).sum(-1, keepdims=True)
    return scan


@kernel("Cumprod")
def cumulative_product(x, dim, dtype_code, out):
    require(dim.dtype in (I32, I64), "dim must be int32 or int64")
    dtype = x.dtype if dtype_code == UNDEFINED_CODE else from_code(dtype_code)
    return _scan(np.multiply, x, int(dim), dtype, out)


@kernel("Sort")
def sort(x, stable, dim, descending, values_out, indices_out):
    expect(values_out, x.shape)
    expect_castable(x.dtype, values_out.dtype)
    expect(indices_out, x.shape)
    axis = normalise_axis(dim, x)
    if x.dtype.kind in "iu" and x.size > (150_000_000 if x.dtype == I64 else 725_000_000):
        raise Violation("the AI CPU may take too long", AI_CPU_TIMEOUT)

    def compute():
        keys = widen(x)
        # Without `stable`, ties come out reversed, so that relying on their order shows.
        if bool(stable) != bool(descending):
            order = np.argsort(keys, axis, kind="stable")
        else:
            order = x.shape[axis] - 1 - np.argsort(np.flip(keys, axis), axis, kind="stable")
        if descending:
            order = np.flip(order, axis)
        return np.take_along_axis(x, order, axis), order

    return compute
