"""The dtypes that a device has, and conversions between them as compiled kernels do them."""

import warnings

import ml_dtypes
import numpy

BFLOAT16 = numpy.dtype(ml_dtypes.bfloat16)
_SUPPORTED = {*map(numpy.dtype, "?bBhHiIlLqQefdFD"), BFLOAT16}
_TINY = numpy.finfo("f").tiny


def dtype_of(code):
    return BFLOAT16 if code == "E" else numpy.dtype(code)


def supported(dtype):
    dtype = numpy.dtype(dtype)
    if dtype not in _SUPPORTED:
        raise ValueError(f"Unsupported dtype {dtype}")
    return dtype


def widened(x):
    """Kernels do 16-bit floating-point arithmetic in float32."""
    return x.astype("f") if x.dtype.char in "eE" else x


def flushed(x):
    """Float32 subnormals become zeros of the same sign: kernels are built with -ftz=true."""
    if x.dtype.char == "f":
        small = numpy.abs(x) < _TINY
        return numpy.where(small, x * numpy.float32(0), x) if numpy.count_nonzero(small) else x
    if x.dtype.char == "F":
        return from_parts(flushed(x.real), flushed(x.imag), x.dtype)
    return x


def from_parts(real, imag, dtype):
    result = numpy.empty(numpy.shape(real), dtype)
    result.real, result.imag = real, imag
    return result


def _saturated(x, dtype):
    """PTX's `cvt`. Narrow targets saturate at 32 bits, and then keep the low bits."""
    wide = numpy.dtype(f"{dtype.kind}{max(dtype.itemsize, 4)}")
    info = numpy.iinfo(wide)
    # NaN gives 0 only if neither type has 64 bits; otherwise just the top bit is set.
    top_bit = info.min or info.max // 2 + 1
    for_nan = top_bit if 8 in (x.dtype.itemsize, wide.itemsize) else 0
    x = x.astype("d")
    result = x.astype(wide)
    result[x <= info.min] = info.min
    result[x >= float(info.max)] = info.max
    result[x != x] = for_nan
    return result.astype(dtype, copy=False)


def cast(x, dtype, warn=False):
    """`x` in `dtype`; itself if it already is."""
    if x.dtype == dtype:
        return x
    x = numpy.asarray(x)
    if x.dtype.kind == "c" and dtype.kind not in "bc":
        if warn:
            message = "Casting complex values to real discards the imaginary part"
            warnings.warn(message, numpy.exceptions.ComplexWarning, stacklevel=2)
        return cast(x.real, dtype)
    if dtype.kind in "iu" and x.dtype.kind not in "biu":
        return _saturated(x, dtype)
    if x.dtype.char in "fF" and dtype.char in "?dD":
        x = flushed(x)
    result = x.astype(dtype)
    return flushed(result) if x.dtype.char in "dD" else result
