"""Formulas and samples of quantisation."""

import math

import numpy

from ._declaring import integers


def int8s(*shape, seed=0):
    return integers(-128, 128, *shape, seed=seed, dtype="i1")


def wide(x):
    return x.astype("f8")


def statistic(x, model):
    """`x` in the dtype of `model`, or in float32 if that is narrower."""
    return x.astype("f8" if model.dtype == "f8" else "f4")


def rounded(x, dtype="i1", rounding=numpy.rint):
    if numpy.dtype(dtype).kind not in "iu":
        return x.astype(dtype)
    return rounding(x).clip(numpy.iinfo(dtype).min, numpy.iinfo(dtype).max).astype(dtype)


def dynamic(x, smooth, model):
    x = wide(x) if smooth is None else wide(x) * wide(smooth)
    scale = abs(x).max(-1) / 127
    return rounded(x / numpy.where(scale, scale, 1)[..., None]), statistic(scale, model)


def packed(scale, offset=0):
    """A scale and an offset as CANN's `TransQuantParam` joins them."""
    return scale.view("u4").astype("u8") | (offset % 512) << 37 | 1 << 46


def scaled(sums, scale, offset=None, bias=None, token_scale=None):
    """What becomes of a product of int8."""
    shift = 0 if offset is None else wide(offset)
    if scale.dtype.kind in "iu":
        field = (scale >> 37 & 511).astype(int)
        scale, shift = scale.astype("u4").view("f4"), shift + field - 512 * (field > 255)
    if bias is not None:
        sums, shift = (sums + bias, shift) if bias.dtype.kind == "i" else (sums, shift + wide(bias))
    rows = 1 if token_scale is None else wide(token_scale)[:, None]
    return sums * wide(scale) * rows + shift


def antiquantized(weight, scale, offset, rows=0):
    """A matrix of weights, with one row of scales for each `rows` of it, or for equal parts."""
    if scale is None:
        return wide(weight)
    scale = numpy.atleast_2d(wide(scale))
    offset = 0 * scale if offset is None else numpy.atleast_2d(wide(offset))
    rows = rows or len(weight) // len(scale)
    return numpy.array(
        [(row + offset[k // rows]) * scale[k // rows] for k, row in enumerate(weight)]
    )


ACTIVATIONS = {
    "none": lambda x: x,
    "relu": lambda x: x * (x > 0),
    "gelu_tanh": lambda x: x / 2 * (1 + numpy.tanh((2 / numpy.pi) ** 0.5 * (x + 0.044715 * x**3))),
    "gelu": lambda x: x / 2 * (1 + numpy.vectorize(math.erf, "d")(x / 2**0.5)),
    "fastgelu": lambda x: x / (1 + numpy.exp(-1.702 * abs(x))) * numpy.exp(0.851 * (x - abs(x))),
    "silu": lambda x: x / (1 + numpy.exp(-x)),
}
