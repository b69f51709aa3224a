"""Matrix products, contractions and convolution."""

import numpy
from cupy_control import events

from cupy._api import public
from cupy._array import deliver, launched, local, ndarray, view_of
from cupy._casts import cast, widened


def _product(function, a, b, *args):
    dtype = numpy.promote_types(local(a).dtype, local(b).dtype)
    x, y = widened(cast(a._a, dtype)), widened(cast(b._a, dtype))
    return numpy.asarray(function(x, y, *args)).astype(dtype, copy=False)


@public()
def matmul(x1, x2, /, out=None):
    result = _product(numpy.matmul, x1, x2)
    if max(x1._a.ndim, x2._a.ndim) > 2:
        if result.dtype.char == "E":
            raise TypeError("a stack of bfloat16 takes the path for integers, and fails there")
        widens = result.dtype.char == "e"
        events["launches"] += widens + sum(widens or not x._a.flags.c_contiguous for x in (x1, x2))
    else:
        events["launches"] += sum(not x._a.flags.forc for x in (x1, x2))
    if out is not None and not numpy.can_cast(result.dtype, local(out).dtype, "same_kind"):
        raise TypeError(f"Cannot cast {result.dtype} to {out._a.dtype}")
    return deliver(result, out)


@public()
def dot(a, b, out=None):
    if out is not None and not local(out).flags.c_contiguous:
        raise ValueError("Output array must be C-contiguous")
    return deliver(_product(numpy.dot, a, b), out)


@public()
def tensordot(a, b, axes=2):
    return launched(_product(numpy.tensordot, a, b, axes))


@public()
def einsum(*operands, dtype=None, optimize=False):
    named = isinstance(operands[0], str)
    places = range(1, len(operands)) if named else range(0, len(operands) - 1, 2)
    arguments = list(operands)
    for i in places:
        arguments[i] = operands[i] if numpy.isscalar(operands[i]) else local(operands[i])
    common = numpy.result_type(*(arguments[i] for i in places)) if dtype is None else dtype
    first = operands[places[0]]
    if len(places) == 1 and isinstance(first, ndarray):
        result = numpy.einsum(*arguments)
        if numpy.may_share_memory(result, first._a):
            return view_of(first, result)  # whatever `dtype` says
    for i in places:
        arguments[i] = widened(cast(numpy.asarray(arguments[i]), numpy.dtype(common)))
    result = numpy.einsum(*arguments, optimize=optimize)
    # The real result is a transposed product, in no particular order.
    return launched(numpy.asarray(result).astype(common, copy=False), "F")


@public()
def convolve(a, v, mode="full"):
    x, y = local(a), local(v)
    if not x.size or not y.size or y.ndim > 1:
        raise ValueError("a and v cannot be empty, and v cannot be multidimensional")
    if mode not in ("full", "same", "valid"):
        raise ValueError("acceptable mode flags are `valid`, `same`, or `full`.")
    x, y = x.ravel(), y.ravel()
    if x.dtype.kind in "biu" or y.dtype.kind in "biu":
        return launched(numpy.convolve(x, y, mode))
    # Floats go through an FFT, so rounding error and any NaN reach every element.
    dtype, size = numpy.result_type(x, y), x.size + y.size - 1
    full = numpy.fft.ifft(numpy.fft.fft(x, size) * numpy.fft.fft(y, size))
    short, long = sorted((x.size, y.size))
    start = {"full": 0, "same": (short - 1) // 2, "valid": short - 1}[mode]
    stop = {"full": size, "same": start + long, "valid": long}[mode]
    return launched(cast(full[start:stop], dtype))
