"""The operators that optimisers use."""

from functools import partial

import numpy as np

from ..dtypes import F32, convert, widen
from ..status import require
from .rules import expect, expect_broadcast, kernel, normalise_axis


@kernel("ApplyAdamWV2")
def adamw(param, mean, square, peak, grad, step, *options):
    *numbers, amsgrad, maximize = options
    lr, beta1, beta2, decay, eps = np.float32(numbers)  # all its arithmetic is in float32
    require(step.size == 1, "step must have one element")
    require(peak is not None or not amsgrad, "amsgrad needs maxGradNorm")
    for each in (mean, square, grad, *[peak] * (peak is not None)):
        expect(each, param.shape)

    def compute():
        p, m, v, g, number = (convert(x, F32) for x in (param, mean, square, grad, step))
        g = -g if maximize else g
        first, second = (1 - beta ** (number.flat[0] + 1) for beta in (beta1, beta2))
        m, v = m + (g - m) * (1 - beta1), v * beta2 + g * g * (1 - beta2)
        highest = np.maximum(convert(peak, F32), v) if amsgrad else None
        root = np.sqrt(highest if amsgrad else v) / np.sqrt(second) + eps
        return p * (1 - lr * decay) - m / root * (lr / first), m, v, *[highest] * (peak is not None)

    return compute


@kernel("Cat")
def concatenate(tensors, dim, out):
    axis = normalise_axis(dim, out)
    for each in tensors:
        expect(each, (*out.shape[:axis], *each.shape[axis : axis + 1], *out.shape[axis + 1 :]))
    require(sum(each.shape[axis] for each in tensors) == out.shape[axis], "out has another length")
    return lambda: np.concatenate(tensors, axis)


@kernel("SplitWithSize")
def split(x, sizes, dim, outs):
    axis = normalise_axis(dim, x)
    require(len(sizes) == len(outs) and sum(sizes) == x.shape[axis], "splitSize does not fit")
    require(len(outs) <= 32 or x.dtype != np.float64, "float64 has at most 32 outputs")
    return lambda: tuple(np.split(x, np.cumsum(sizes)[:-1], axis))


def _add_combined(combine, x, y, z, value, out):
    expect_broadcast(out, x.dtype, x, y, z)
    return lambda: widen(x) + widen(convert(value, x.dtype)) * combine(widen(y), widen(z))


kernel("Addcmul", is_elementwise=True)(partial(_add_combined, np.multiply))
kernel("Addcdiv", is_elementwise=True)(partial(_add_combined, np.divide))
