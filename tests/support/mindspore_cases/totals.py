"""Sums, products and moments over axes."""

import numpy

from ._declaring import cases, refuses, torch

cases(
    "ReduceSum ReduceMean ReduceProd",
    """f(t, 1); f(t, (0, -1), True); f(s); f(i, 1); f(ties, 1); f(i.astype('i1'), 0); f(x[:0], 1)
    f(x.astype('f2'), 0); f(v.astype('f8'), 0, keep_dims=True)""",
    pytorch=lambda x, axis, *_: x.mean(axis),  # MindSpore has no gradient for an empty mean
)
cases("ReduceSum ReduceMean", "f(t); f(i)")
cases("ReduceSum", "f(s, skip_mode=True); f(x, 0, skip_mode=True); f(mask, 1); f(z, 0)")
cases(
    "ReduceSum",
    "f(x, skip_mode=True)",
    formula=lambda x, *_: x.copy(),
    fault="It fills the result with the total, and not the input, for `skip_mode` with no axes.",
)
cases(
    "ReduceProd",
    "f(x)",
    pytorch=lambda x, *_: x.prod(),
    fault="It leaves the other factors out of the gradient for `axis=()`.",
)
cases(
    "ReduceProd ProdExt",
    "f(x[:0], 0)",
    pytorch=lambda x, axis, *_: x.prod(axis),
    fault="It returns uninitialised memory over an axis of length 0.",
)
cases(
    "ReduceMean MeanExt",
    "f(array([100, 100, 101], 'i1'))",
    formula=lambda x, *_: x.mean().astype(x.dtype),
    fault="It lets the sum of narrow integers overflow before it divides.",
)
cases("SumExt MeanExt", "f(t, (0, 2)); f(t, ()); f(x, dtype='float64'); f(ties / 2, dtype='int32')")
cases("SumExt MeanExt ProdExt", "f(x); f(t, -2, True); f(i, 1); f(s, 0); f(i, 0, dtype='float32')")
cases("SumExt ProdExt", "f(mask); f(ties, 1); f(j.astype('u1'), 0); f(abs(j).astype('u4'))")
cases(
    "Nansum",
    "f(x, 1); f(array([[1, np.nan], [np.nan, np.nan]]), 0, True); f(i); f(x, dtype='float64')",
    pytorch=lambda x, dim, keepdim, dtype: x.nansum(
        dim, keepdim, dtype=dtype and getattr(torch, dtype)
    ),
)
cases(
    "LogSumExp",
    "f(x, 1); f(t, (0, 2), True); f(1000 * x, 0); f(i, 0); f(x.astype(bfloat16), 1); f(s, 0)",
    pytorch=lambda *args: torch.logsumexp(*args),
)
refuses("ReduceSum ReduceMean ReduceProd", "axis", "f(x, 2); f(x, (1, -1))")
refuses("SumExt MeanExt ProdExt Nansum LogSumExp Var Std", "dim", "f(x, -3)")
refuses("MeanExt", "input", "f(mask); f(i[:0])")

cases(
    "TraceV2",
    """f(x); f(x, 1); f(t, -1, 0, -1); f(t, axis1=2, axis2=1); f(x, 5); f(i); f(mask); f(z)
    f(abs(i).astype('u4')); f(i, dtype='float16')""",
)
cases(
    "TraceV2Grad",
    """f(s, array([2, 3], 'i8')); f(s, array([2, 3], 'i8'), 1)
    f(v, array([2, 3, 2], 'i8'), 1, 0, 2)""",
    differentiate=False,
)
cases("TraceExt", "f(x); f(i)", pytorch=lambda x: x.trace())
cases("TraceExt", "f(mask)", formula=numpy.trace)
refuses("TraceV2", "axis1", "f(x, 0, 1, -1); f(x, 0, 2)")
refuses("TraceV2Grad", "dout", "f(v, (2, 3))")
refuses("TraceV2Grad", "shape", "f(s, (2,)); f(s, (2, -1))")

for name, function in {
    "Var": "var",
    "Std": "std",
    "VarMean": "var_mean",
    "StdMean": "std_mean",
}.items():
    cases(
        name,
        """f(x); f(t, (0, 2), 0, True); f(t, 1, 2); f(x.astype('f2'), 1); f(z, 0)
        f(np.full((2, 7), 0.1, 'f4'), 1)""",
        pytorch=lambda x, dim, correction, keepdim, function=function: getattr(torch, function)(
            x, dim, correction=correction, keepdim=keepdim
        ),
    )
cases("ReduceStd", "f(x); f(t, [1]); f(t, [0, 2], False, True); f(x.astype('f2'), [-1])")
cases(
    "ReduceStd",
    "f(array([2, 2]))",
    pytorch=lambda x, *_: torch.std_mean(x),
    fault="It gives a NaN gradient for equal elements, where `Std` gives zero.",
)
