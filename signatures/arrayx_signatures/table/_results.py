"""Rules for the shapes and dtypes of the primitives' results, named by their label `gives`.

A rule has its row's signature. Elementwise ufuncs need none, since NumPy resolves their dtypes.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from ..core.layout import reduced_shape, with_length
from ..core.rows import ax
from ..core.specs import DType, Spec, broadcast, dtype_of, loop_of, promoted, shape_of
from ..core.windows import PlainWindows, Windows, overhang

Shape = tuple[int, ...]
INDEX = numpy.dtype(numpy.intp)


def nothing(*operands: Any, **parameters: Any) -> tuple[()]:
    return ()


def like_operand(a: Any, /, **parameters: Any) -> Spec:
    return Spec(shape_of(a), dtype_of(a))


def where(condition: Any, x: Any, y: Any, /) -> Spec:
    return Spec(broadcast("where", (condition, x, y)), promoted(x, y))


def rounded(a: Any, /, *, decimals: int) -> Spec:
    if dtype_of(a).kind != "b":
        return like_operand(a)
    if decimals:
        raise TypeError("round cannot give truth values any decimals but 0")
    return Spec(shape_of(a), loop_of(ax.rint, [a])[-1])


def polygamma(n: Any, x: Any, /) -> Spec:
    """SciPy's formula works in single precision only if both operands allow that."""
    if dtype_of(x).kind == "c":
        raise TypeError(
            "polygamma is for real arguments, so the gamma family has only one complex derivative"
        )
    order, strong = Spec((), numpy.result_type(dtype_of(n), 1.0)), Spec((), dtype_of(x))
    return Spec(broadcast("polygamma", (n, x)), promoted(order, strong, numpy.float32(0)))


# Along axes


def _accumulator(dtype: DType) -> DType:
    """Sums and products of narrow integers are as wide as an index."""
    if dtype.kind in "biu" and dtype.itemsize < INDEX.itemsize:
        return numpy.dtype(numpy.uintp if dtype.kind == "u" else INDEX)
    return dtype


def total(a: Any, /, *, axes: Shape, keepdims: bool) -> Spec:
    return Spec(reduced_shape(shape_of(a), axes, keepdims), _accumulator(dtype_of(a)))


def extreme(a: Any, /, *, axes: Shape, keepdims: bool) -> Spec:
    return Spec(reduced_shape(shape_of(a), axes, keepdims), dtype_of(a))


def running(a: Any, /, *, axis: int) -> Spec:
    return Spec(a.shape, _accumulator(a.dtype))


def position(a: Any, /, *, axis: int, keepdims: bool) -> Spec:
    return Spec(reduced_shape(a.shape, (axis,), keepdims), INDEX)


def order(a: Any, /, **how: Any) -> Spec:
    return Spec(a.shape, INDEX)


def correlation(a: Any, v: Any, /, *, mode: str) -> Spec:
    (length,), (taps,) = a.shape, v.shape
    return Spec((length - taps + 1 + sum(overhang(taps, mode)),), promoted(a, v))


def gathered(a: Any, /, *indices: Any) -> Spec:
    shapes = [shape_of(index) for index in indices]
    try:
        return Spec((*numpy.broadcast_shapes(*shapes), *a.shape[len(indices) :]), a.dtype)
    except ValueError:
        raise IndexError(
            "shape mismatch: indexing arrays could not be broadcast together with shapes "
            + " ".join(map(str, shapes))
        ) from None


def spectrum(a: Any, /, *, axis: int, norm: str) -> Spec:
    return Spec(a.shape, promoted(a, 1j))


def half_spectrum(a: Any, /, *, axis: int, norm: str) -> Spec:
    if a.dtype.kind == "c":
        raise TypeError(f"a real transform cannot take dtype {a.dtype}")
    return Spec(with_length(a.shape, axis, a.shape[axis] // 2 + 1), promoted(a, 1j))


def real_signal(a: Any, /, *, n: int, axis: int, norm: str) -> Spec:
    return Spec(with_length(a.shape, axis, n), numpy.result_type(_real(a.dtype), 1.0))


# Matrices


def product(a: Any, b: Any, /) -> Spec:
    dtype, (left, right) = loop_of(ax.matmul, (a, b))[-1], map(shape_of, (a, b))
    if not (left and right) or left[-1] != right[max(len(right) - 2, 0)]:
        raise ValueError(f"matmul: shapes {left} and {right} do not match")
    stack = numpy.broadcast_shapes(left[:-2], right[:-2])
    return Spec((*stack, *left[-2:-1], *(right[-1:] if len(right) > 1 else ())), dtype)


def cast_product(a: Any, b: Any, /, *, dtype: Any) -> Spec:
    return Spec(product(a, b).shape, numpy.dtype(dtype))


def _real(dtype: DType) -> DType:
    return numpy.finfo(dtype).dtype if dtype.kind == "c" else dtype


def _in_lapack(*matrices: Any) -> DType:
    """Single precision stays single, and whatever is not floating point becomes double."""
    dtypes = [x.dtype if x.dtype.kind in "fc" else numpy.dtype(float) for x in matrices]
    for dtype in dtypes:
        if dtype.char not in "fdFD":
            raise TypeError(f"array type {dtype.name} is unsupported in linalg")
    return numpy.result_type(*dtypes)


def _stack_of(*matrices: Any) -> Shape:
    return numpy.broadcast_shapes(*[x.shape[:-2] for x in matrices])


def solution(a: Any, b: Any, /) -> Spec:
    return Spec(_stack_of(a, b) + b.shape[-2:], _in_lapack(a, b))


def substitution(a: Any, b: Any, /, *, lower: bool) -> Spec:
    return Spec(_stack_of(a, b) + b.shape[-2:], promoted(a, b, numpy.float32(0)))


def square(a: Any, /) -> Spec:
    return Spec(a.shape, _in_lapack(a))


def exponential(a: Any, /) -> Spec:
    is_inexact = a.dtype.kind in "fc"
    return Spec(a.shape, promoted(a, numpy.float32(0)) if is_inexact else numpy.dtype(float))


def determinant(a: Any, /) -> Spec:
    return Spec(a.shape[:-2], _in_lapack(a))


def log_determinant(a: Any, /) -> tuple[Spec, Spec]:
    sign = determinant(a)
    return sign, Spec(sign.shape, _real(sign.dtype))


def qr(a: Any, /, *, mode: str) -> tuple[Spec, Spec]:
    (*stack, rows, columns), dtype = a.shape, _in_lapack(a)
    inner = rows if mode == "complete" else min(rows, columns)
    return Spec((*stack, rows, inner), dtype), Spec((*stack, inner, columns), dtype)


def svd(a: Any, /, *, full: bool) -> tuple[Spec, Spec, Spec]:
    (*stack, rows, columns), dtype = a.shape, _in_lapack(a)
    rank = min(rows, columns)
    u, vh = (rows, rows if full else rank), (columns if full else rank, columns)
    return Spec((*stack, *u), dtype), Spec((*stack, rank), _real(dtype)), Spec((*stack, *vh), dtype)


def hermitian_eigen(a: Any, /) -> tuple[Spec, Spec]:
    return Spec(a.shape[:-1], _real(_in_lapack(a))), square(a)


def eigen(a: Any, /) -> tuple[Spec, Spec]:
    dtype = numpy.result_type(_in_lapack(a), 1j)
    return Spec(a.shape[:-1], dtype), Spec(a.shape, dtype)


def pseudo_inverse(a: Any, cutoff: Any, /) -> Spec:
    return Spec((*_stack_of(a, cutoff), a.shape[-1], a.shape[-2]), _in_lapack(a))


# Layers


def attention(query: Any, key: Any, value: Any, mask: Any, /, *, options: Any) -> tuple[Spec, ...]:
    rows = *_stack_of(*[x for x in (query, key, value, mask) if x is not None]), query.shape[-2]
    column = Spec((*rows, 1), numpy.promote_types(query.dtype, numpy.float32))
    return Spec((*rows, value.shape[-1]), query.dtype), column, column


def _over_windows(shape: Callable[..., Shape]) -> Callable[..., Spec]:
    """`shape` takes the first and last operands' shapes, the windows and any `groups`."""

    def rule(*operands: Any, windows: PlainWindows, **groups: int) -> Spec:
        first, last = operands[0], operands[-1]
        return Spec(shape(first.shape, last.shape, Windows(*windows), **groups), first.dtype)

    return rule


filtered = _over_windows(lambda x, weight, windows, groups: (x[0], weight[0], *windows.counts))
images = _over_windows(lambda y, weight, windows, groups: (y[0], weight[1] * groups, *windows.size))
filters = _over_windows(lambda y, x, windows, groups: (y[1], x[1] // groups, *windows.kernel))
pooled = _over_windows(lambda x, _, windows: (*x[:2], *windows.counts))
unpooled = _over_windows(lambda y, _, windows: (*y[:2], *windows.size))


def pooled_with_indices(x: Any, /, *, windows: PlainWindows) -> tuple[Spec, Spec]:
    values = pooled(x, windows=windows)
    return values, Spec(values.shape, numpy.dtype(numpy.int64))


def transferred(x: Any, /, *, route: Any) -> Spec:
    return Spec((route.length,), x.dtype)
