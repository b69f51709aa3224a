"""The steps of a batch norm over several processes. PyTorch has them only on a GPU."""

import numpy

from ._declaring import array, cases, normal, refuses, uniform

SAMPLES = {
    "g": normal(2, 3, 2, seed=1),
    "w": normal(3, seed=1),
    "b": normal(3, seed=2),
    "r": uniform(3),
    "counts": array([2, 5]),
}


def stats(x, eps):
    rows = x.swapaxes(0, 1).reshape(x.shape[1], -1).astype(numpy.promote_types(x.dtype, "f4"))
    return rows.mean(1), (rows.var(1) + eps) ** -0.5


def gathered(x, means, inverses, running_mean, running_var, momentum, eps, counts):
    mean = counts @ means / counts.sum()
    variance = counts @ (inverses**-2 - eps + means**2) / counts.sum() - mean**2
    if running_mean is not None:
        running_mean += momentum * (mean - running_mean)
        running_var += momentum * (variance / (1 - 1 / counts.sum()) - running_var)
    return mean, (variance + eps) ** -0.5


def normalized(x, weight, bias, mean, invstd, eps):
    y = (x.mT - mean) * invstd
    return (y if weight is None else y * weight + bias).mT


def sums(g, x, mean, invstd, weight, input_g, weight_g, bias_g):
    plain, centred = g.sum((0, 2)), (g.mT * (x.mT - mean)).sum((0, 1))
    return plain * input_g, centred * input_g, centred * invstd * weight_g, plain * bias_g


def input_gradient(g, x, mean, invstd, weight, plain, centred, counts):
    shift = (plain + (x.mT - mean) * invstd**2 * centred) / counts.sum()
    return ((g.mT - shift) * invstd * weight).mT


cases("BatchNormStats", "f(t, 1e-5); f(x, 0.1); f(t.astype('f2'), 0.1)", formula=stats)
cases(
    "BatchNormGatherStatsWithCounts",
    "f(t, x, p, counts=counts); f(t, x, p, b, r, 0.7, 0.1, counts)",
    formula=gathered,
    **SAMPLES,
)
refuses("BatchNormGatherStatsWithCounts", "counts", "f(t, x, p); f(t, x, p, v, v, counts=v)")
cases(
    "BatchNormElemt", "f(t, w, b, v, r); f(t, None, None, v, r, 0.1)", formula=normalized, **SAMPLES
)
refuses("BatchNormElemt", "mean", "f(t)")
cases(
    "BatchNormReduceGrad",
    "f(g, t, v, r, w, True, True, True); f(g, t, v, r, w, False, True, False)",
    formula=sums,
    **SAMPLES,
)
cases("BatchNormElemtGrad", "f(g, t, v, r, w, b, -w, counts)", formula=input_gradient, **SAMPLES)
