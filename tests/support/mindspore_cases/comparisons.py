"""Comparisons, and tests of values."""

import numpy

from ._declaring import cases, refuses, torch
from ._pointwise import MORE

cases(
    "Equal NotEqual Less LessEqual Greater GreaterEqual",
    """f(ties, ties[:, ::-1]); f(i, j[0]); f(edges, edges[:, None]); f(ties, 3); f(0.5, i); f(u, i)
    f(mask, mask[0]); f(array([0.1], 'f2'), 0.1); f(array([2049], 'i4'), array([2048], 'f2'))""",
    **MORE,
)
cases("Equal NotEqual", "f(z, z[0])")
cases("Less", "f(b, b[0])", pytorch=torch.less, **MORE)

WITH_NUMBERS = "f(ties, 3); f(i, 3); f(i, 3.5); f(edges, 0); f(array([0.1], 'f2'), 0.1)"
cases("NeScalar", WITH_NUMBERS, pytorch=torch.ne)
cases("GreaterEqualScalar", WITH_NUMBERS, pytorch=torch.ge)
cases(
    "EqualExt",
    "f(x, x); f(x, y); f(x, x[None]); f(i, i.astype('f4')); f(edges, edges); f(empty, empty)",
    pytorch=lambda x, y: torch.tensor([x.equal(y)]),
    **MORE,
)
cases(
    "IsClose",
    """f(x, x + 1e-6 * y); f(x, y, rtol=1.5); f(x, v, atol=1.0); f(i, j, 1.5); f(u, u[0], 0.9)
    f(edges, edges[::-1]); f(edges, edges); f(edges, edges, equal_nan=True); f(h, h[0], 1.0)""",
    **MORE,
)
for name in ("IsFinite", "IsInf", "IsNegInf"):
    cases(
        name, "f(edges); f(edges[:-1].astype(bfloat16)); f(i)", pytorch=getattr(torch, name.lower())
    )

refuses("Less LessEqual Greater GreaterEqual", "other", "f(x, z)")
refuses("Equal IsClose", "other", "f(x, t)")

for name, function in {"Less": numpy.less, "Equal": numpy.equal}.items():
    cases(
        name,
        "f(array([1, 200], 'u1'), 257); f(-56, array([1, 200], 'u1'))",
        formula=function,
        fault="It wraps a Python integer around to the array's dtype before it compares.",
    )
cases(
    "IsClose",
    "f(array([2**40 + 1], 'i8'), array([2**40], 'i8'), 0.0, 0.0)",
    formula=lambda x, y, *_: x == y,
    fault="It loses the low bits of large integers.",
)
