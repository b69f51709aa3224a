"""Running sums, products and extremes."""

import numpy

from ._declaring import cases, refuses, torch

cases(
    "CumSum CumProd",
    """f(t, 1); f(t, -1, True); f(t, 1, reverse=True); f(t, 1, True, True); f(i.astype('i1'), 1)
    f(i, 0, True, True); f(x.astype('f2'), 1)""",
)
cases(
    "CumProd",
    "f(x[:1], 0, True)",
    formula=lambda x, *_: numpy.ones_like(x),
    fault="It gives a nonzero gradient with `exclusive` on an axis of length 1.",
)
cases(
    "CumProd",
    "f(ties, 1); f(array([2, 0, 3, 0]), 0)",
    pytorch=lambda x, axis, *_: x.cumprod(axis),
    fault="It gives a NaN gradient at a zero.",
)
cases(
    "CumProd",
    "f(z, 1)",
    pytorch=lambda x, axis, *_: x.cumprod(axis),
    fault="It gives a wrong gradient for complex numbers.",
)


def running_sums(x, dim, dtype):
    """PyTorch would widen integers, but MindSpore infers their own dtype."""
    usual = None if x.dtype == torch.bool else x.dtype
    return x.cumsum(dim, dtype=getattr(torch, dtype) if dtype else usual)


cases(
    "CumsumExt",
    "f(t, 1); f(i, -1); f(mask, 0); f(s, 0); f(x[:0], 0); f(x, 1, 'float64'); f(i, 0, 'int8')",
    pytorch=running_sums,
)
for name, function in {"Cummax": "cummax", "CumminExt": "cummin"}.items():
    cases(
        name,
        "f(t, 1); f(ties, -1); f(i, 0); f(s, 0); f(array([1, np.nan, 2, np.nan]), 0)",
        pytorch=lambda x, axis, function=function: tuple(getattr(x, function)(axis)),
    )
refuses("CumSum CumProd Cummax", "axis", "f(x, 2)")
refuses("CumsumExt CumminExt", "dim", "f(x, -3)")
cases(
    "CumSum",
    "f(array([2048] + [1] * 64, 'f2'), 0)",
    formula=lambda x, *_: x.cumsum(dtype="f8").astype(x.dtype),
    fault="It adds float16 in float16, so that small terms are lost.",
    differentiate=False,
)
