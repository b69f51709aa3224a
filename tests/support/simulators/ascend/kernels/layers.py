"""Softmax and layer normalisation."""

from functools import partial

import numpy as np

from ..dtypes import widen
from ..status import require
from .rules import expect, kernel, normalise_axis


def _softmax(finish, x, dim, out):
    expect(out, x.shape)
    axis = normalise_axis(dim, x)

    def compute():
        scores = np.atleast_1d(widen(x))
        shifted = scores - scores.max(axis, keepdims=True, initial=-np.inf)
        return finish(shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))).reshape(x.shape)

    return compute


kernel("Softmax")(partial(_softmax, np.exp))
kernel("LogSoftmax")(partial(_softmax, np.positive))


@kernel("LayerNorm")
def layer_norm(x, shape, weight, bias, eps, out, mean_out, rstd_out):
    shape, rank = tuple(shape), len(shape)
    require(rank and x.shape[-rank:] == shape, f"the input does not end in {shape}")
    expect(out, x.shape, x.dtype)
    statistics = [each for each in (mean_out, rstd_out) if each is not None]
    for each in statistics:
        expect(each, x.shape[:-rank] + (1,) * rank)
    for each in (weight, bias):
        if each is not None:
            expect(each, shape)

    def compute():
        values, axes = widen(x), tuple(range(-rank, 0))
        mean = values.mean(axes, keepdims=True)
        rstd = (values.var(axes, keepdims=True) + eps) ** -0.5
        result = (values - mean) * rstd * (1 if weight is None else widen(weight))
        wanted = [y for y, each in ((mean, mean_out), (rstd, rstd_out)) if each is not None]
        return result + (0 if bias is None else widen(bias)), *wanted

    return compute
