"""Maxima over windows."""

import itertools

import numpy

import arrayx as ax

from ._declaring import F, array, cases, normal, refuses, torch
from ._images import SPATIAL, gradient


def with_indices(x, kernel, stride, padding, dilation, ceil_mode, argmax_type="int64"):
    maxima, indices = F.max_pool2d(x, kernel, stride, padding, dilation, ceil_mode, True)
    return maxima, indices.to(getattr(torch, argmax_type))


def with_mask(x, kernel, stride, padding, dilation, ceil_mode, argmax_type=None):
    maxima, indices = with_indices(x, kernel, stride, padding, dilation, ceil_mode)
    options = kernel, stride or kernel, padding, dilation
    kernel, stride, padding, dilation = (numpy.broadcast_to(each, 2) for each in options)
    rows, columns = maxima.shape[-2:]
    width = ((rows * columns + 15) // 16 + 1) * 32
    mask = torch.zeros(*x.shape[:-2], kernel.prod(), width, dtype=torch.int8)
    for *plane, row, column in itertools.product(*map(range, maxima.shape)):
        chosen = divmod(int(indices[(*plane, row, column)]), x.shape[-1])
        down, across = (chosen + padding - stride * (row, column)) // dilation
        mask[(*plane, down * kernel[1] + across, row * columns + column)] = 1
    return maxima, mask


def pool_gradient(x, grad, saved, *options):
    """It finds the maxima anew, so `saved` must be the pool's own."""
    return gradient(lambda x: with_indices(x, *options)[0], grad, x)


def saved_by(name):
    """A function that gives the second result of a pool, to pass back to its gradient."""
    return lambda *arguments: numpy.asarray(getattr(ax.mindspore, name)(*arguments)[1])


POOLS = """f(image, 2); f(flat, (3, 2), 1, 1); f(image, 3, 2, 1, 1, True)
    f(image[0], 2, 1, 0, (2, 3))
    f(flat, 2, 3, 1, ceil_mode=True); f(image.astype('f2'), 1)"""
TYPED = POOLS + "; f(image, 2, argmax_type='int32')"
cases("MaxPoolWithIndices", TYPED, pytorch=with_indices, **SPATIAL)
cases("MaxPoolWithMask", TYPED, pytorch=with_mask, **SPATIAL)
cases(
    "FuncMaxPool2D",
    POOLS + "; f(flat, 2, 1, return_indices=True)",
    pytorch=lambda *arguments: (with_indices if arguments[-1] else with_mask)(*arguments[:-1]),
    **SPATIAL,
)
for kind in "Indices", "Mask":
    cases(
        f"MaxPoolGradWith{kind}",
        """f(image, normal(1, 2, 2, 2), saved(image, 2), 2)
        f(flat, normal(1, 2, 4, 6), saved(flat, (3, 2), 1, 1), (3, 2), 1, 1)
        f(t, normal(2, 1, 2), saved(t, 2, 2, (0, 1), (2, 1)), 2, 2, (0, 1), (2, 1), False, 'int32')
        f(image, normal(1, 2, 2, 3), saved(image, 2, 2, 0, 1, True), 2, ceil_mode=True)""",
        pytorch=pool_gradient,
        saved=saved_by(f"MaxPoolWith{kind}"),
        **SPATIAL,
    )
refuses("MaxPoolWithIndices MaxPoolWithMask", "pads", "f(image, 2, 2, 2)", **SPATIAL)
refuses("MaxPoolWithIndices MaxPoolWithMask", "kernel_size", "f(image, 5)", **SPATIAL)
refuses("MaxPoolWithIndices", "argmax_type", "f(image, 2, argmax_type='int8')", **SPATIAL)
refuses(
    "MaxPoolGradWithIndices",
    "argmax",
    "f(image, image, np.full(image.shape, 20), 1); f(image, image, np.full(image.shape, -1), 1)",
    **SPATIAL,
)
refuses("MaxPoolGradWithMask", "mask", "f(image, image, image.astype('i1'), 1)", **SPATIAL)

cases(
    "AdaptiveMaxPool1D",
    "f(signal, (3,)); f(flat[0, 0], 2); f(signal, 7)",
    pytorch=lambda x, size: F.adaptive_max_pool1d(x, size, True),
    **SPATIAL,
)
cases(
    "AdaptiveMaxPool2D",
    """f(image, (3, 2)); f(flat, (2, 3)); f(flat, (2, 1)); f(image[0], (-1, 7))
    f(image.astype('f2'), (1, 1)); f(np.full((1, 3, 3), -np.inf), (2, 2))""",
    **SPATIAL,
)
cases(
    "AdaptiveMaxPool2D",
    "f(array([[[1, np.nan, 3]]]), (1, 1))",
    pytorch=lambda x, size: F.adaptive_max_pool2d(x, size, True),
    fault="It skips a NaN, unless that comes first in its window.",
)

MAXIMA = {"maxima": normal(1, 1, 2, 2), "at": array([[[[0, 3], [9, 14]]]], "i8")}
cases(
    "MaxUnpool2DExt",
    """f(maxima, at, 2); f(maxima[0], at[0], 3, 3, 1); f(maxima, at, 2, output_size=(5, 4))
    f(maxima, at, (2, 2), output_size=(1, 1, 3, 5)); f(at.astype('f4') // 9, at // 9, 2, 1)""",
    pytorch=lambda x, at, kernel, *options: F.max_unpool2d(x, at, kernel, *options),
    **MAXIMA,
)
refuses("MaxUnpool2DExt", "indices", "f(maxima, at + 2, 2); f(maxima, at - 1, 2)", **MAXIMA)
refuses("MaxUnpool2DExt", "output_size", "f(maxima, at, 2, output_size=(2, 1, 4, 4))", **MAXIMA)
