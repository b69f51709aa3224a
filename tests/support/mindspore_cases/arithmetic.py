"""Sums, differences, products and signs."""

import itertools

import numpy

from ._declaring import cases, refuses, torch
from ._pointwise import DROPS_NAN, MORE, in_place

cases(
    "Add Sub Mul",
    """f(x, y); f(x, v); f(i, j); f(i, h); f(i, 1.5); f(2, h); f(mask, 2); f(s, s); f(2, 2.5)
    f(empty, v); f(u, 300)""",
    **MORE,
)
cases("Add Sub", "f(z, x)")
cases("Mul", "f(mask, mask); f(z, z); f(b, b)", pytorch=torch.mul, **MORE)

# The promotion rules, for every pair that MindSpore takes.
DTYPES = ["'?'", *map(repr, "u1 i1 i2 i4 i8 f2 f4 f8 c8 c16".split()), "bfloat16"]
OPERANDS = [f"array(1, {dtype})" for dtype in DTYPES]
PAIRS = [*itertools.combinations(OPERANDS, 2), *itertools.product(OPERANDS, ["2", "2.5"])]
cases("Add", "\n".join(f"f({first}, {second})" for first, second in PAIRS), differentiate=False)
cases(
    "Add",
    "f(array([0, 1], 'f8'), 1e50)",
    pytorch=torch.add,
    fault="It rounds a Python float to float32, even beside a float64 array.",
)


def add(x, y, alpha):
    return torch.add(x, y, alpha=alpha)


def sub(x, y, alpha):
    return torch.sub(x, y, alpha=alpha)


cases(
    "AddExt SubExt",
    "f(x, y); f(x, v, alpha=2.5); f(i, j, 3); f(i, h, 0.5); f(u, u, -2); f(mask, ~mask[0])",
    **MORE,
)
for name, with_number, oracle in [("Add", "InplaceAddsExt", add), ("Sub", "InplaceSubScalar", sub)]:
    cases(f"{name}Ext", "f(b, b, 2)", pytorch=oracle, **MORE)
    cases(f"{name}Scalar", "f(x, 2); f(i, 2, 3); f(i, 1.5); f(b, 0.5, 2.5)", pytorch=oracle, **MORE)
    cases(
        f"Inplace{name}Ext",
        "f(x, y); f(x, v, 2.5); f(i, j, 3); f(h, y)",
        pytorch=in_place(oracle),
        **MORE,
    )
    cases(with_number, "f(x, 2); f(i, 2, 3); f(s, 0.5, 2.5)", pytorch=in_place(oracle))

cases(
    "Muls", "f(x, 2.5); f(i, 2); f(i, 0.5); f(mask, 3); f(h / 99, 1e5)", pytorch=torch.mul, **MORE
)
cases("InplaceMul", "f(x, y); f(h, v); f(i, j)", pytorch=in_place(torch.mul), **MORE)
cases("InplaceMuls", "f(x, 2.5); f(i, 2)", pytorch=in_place(torch.mul))

TERMS = "f(x, y, p); f(v, x, p, -0.5); f(h, y, p, 2); f(b, b, b, 3)"
cases(
    "AddcmulExt",
    f"{TERMS}; f(i, j, j, 2)",
    pytorch=lambda x, y, z, value: x.addcmul(y, z, value=value).to(x.dtype),
    **MORE,
)
cases(
    "AddcdivExt",
    TERMS,
    pytorch=lambda x, y, z, value: x.addcdiv(y, z, value=value).to(x.dtype),
    **MORE,
)
cases(
    "Lerp",
    "f(x, y, p); f(x, v, s); f(x, y, 1.5); f(h, h[0], h); f(d, d[0], d)",
    pytorch=torch.lerp,
    **MORE,
)
cases("LerpScalar", "f(x, y, 0.25); f(x, v, -1.5); f(b, b[0], 0.75)", pytorch=torch.lerp, **MORE)

cases("Neg Abs Sign", "f(x); f(ties); f(i); f(h); f(s)", **MORE)
cases("Neg", "f(z); f(u)", **MORE)
cases("Abs", "f(z); f(mask); f(edges)", differentiate=False)
cases("Sign", "f(z); f(mask); f(b)", pytorch=torch.sgn, **MORE)
cases("Sign", "f(edges)", formula=numpy.sign, differentiate=False, fault=DROPS_NAN)

refuses("Add Sub Mul AddExt SubExt", "other", "f(x, t)")
refuses("AddExt SubExt InplaceAddExt InplaceSubExt", "alpha", "f(i, j, 0.5); f(x, y, 1j)")
refuses("AddScalar SubScalar Muls", "other", "f(x, y)")
refuses("InplaceAddExt InplaceSubExt InplaceMul", "input", "f(i, x); f(v, x)")
refuses("InplaceAddsExt InplaceSubScalar InplaceMuls", "input", "f(i, 0.5)")
refuses("AddcmulExt AddcdivExt", "input", "f(i, x, y)")
refuses("AddcmulExt", "value", "f(i, j, j, 0.5)")
refuses("Lerp", "weight", "f(x, y, t)")
refuses("Neg", "input", "f(mask)")
