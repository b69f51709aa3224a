"""Quotients and remainders."""

import numpy

from ._declaring import array, cases, refuses, torch
from ._pointwise import MORE, WRONG_CONJUGATE, in_place

# The quotients of the first two round up to whole numbers.
HARD = {
    "top": array([1, 6, 1, -1, 0, numpy.inf, -1]),
    "bottom": array([0.1, 0.2, 0, 0, 0, 2, numpy.inf]),
}


def div(x, y, mode=None):
    return torch.div(x, y, rounding_mode={1: "trunc", 2: "floor"}.get(mode, mode))


def floor_div(x, y):
    return div(x, y, "floor")


def saturated(x, y, mode):
    limits = numpy.iinfo(x.dtype)
    return numpy.select([x > 0, x < 0], [limits.max, limits.min]).astype(x.dtype)


cases(
    "Div DivMod FloorDiv", "f(x, p); f(x, v); f(i, j); f(i, 2); f(2.5, j); f(h, j); f(s, d)", **MORE
)
cases("Div FloorDiv", "f(top, bottom); f(i, 0 * j); f(z, x)", differentiate=False, **HARD)
cases("Div", "f(mask, True); f(b, b[0])", pytorch=div, **MORE)
cases("Div DivMod", "f(z, z[0])", pytorch=div, fault=WRONG_CONJUGATE)
cases(
    "Div",
    "f(u, 256)",
    pytorch=div,
    fault="It wraps a Python integer around to the array's dtype before it divides.",
    **MORE,
)
cases(
    "Div FloorDiv",
    "f(array([np.nan]), array([0]))",
    formula=numpy.divide,
    differentiate=False,
    fault="On a CPU it gives minus infinity for NaN divided by zero.",
)
cases("FloorDiv", "f(top.astype('f8') / 10, 0.5); f(array(1, 'f8'), array(0.1, 'f8'))", **HARD)
cases("FloorDiv", "f(u, 0 * u)", **MORE)
cases(
    "DivMod",
    """f(x, p, 'trunc'); f(x, p, 'floor'); f(i, j, 'trunc'); f(i, j, 'floor'); f(h, j, 'trunc')
    f(top, bottom, 'trunc'); f(top, bottom, 'floor'); f(i, 0 * j, 'floor'); f(i, j, 1); f(i, j, 2)
    f(array([2**60 + 3, -(2**60) - 3], 'i8'), 2, 'trunc')""",
    pytorch=div,
    **MORE,
    **HARD,
)
cases(
    "DivMod",
    "f(i, 0 * j, 'trunc')",
    formula=saturated,
    fault="On a CPU it casts an infinity to an integer when 'trunc' divides one by zero.",
)

cases("Divs", "f(x, 1.5); f(i, 2); f(mask, 2); f(h * 999, 1e5); f(b, 3)", pytorch=div, **MORE)
cases(
    "DivMods",
    "f(x, 0.3); f(i, 2); f(x, 0.3, 'trunc'); f(i, -2, 'trunc'); f(i, 2, 'floor'); f(i, 1.5, 2)",
    pytorch=div,
)
cases("FloorDivScalar", "f(x, 0.3); f(i, -2); f(i, 1.5); f(b, 0.25)", pytorch=floor_div, **MORE)

cases("InplaceDiv", "f(x, p); f(h, v); f(x, j)", pytorch=in_place(div), **MORE)
cases("InplaceDivs", "f(x, 1.5); f(h, 3)", pytorch=in_place(div), **MORE)
cases("InplaceDivMod", "f(x, p); f(x, v, 'floor'); f(i, j, 'trunc')", pytorch=in_place(div))
cases("InplaceDivMods", "f(x, 2); f(x, 0.3, 'trunc'); f(i, 2, 'floor')", pytorch=in_place(div))
cases("InplaceFloorDivide", "f(x, p); f(i, j[0])", pytorch=in_place(floor_div))
cases("InplaceFloorDivides", "f(x, 0.3); f(i, -2)", pytorch=in_place(floor_div))

for name, oracle in [("Fmod", torch.fmod), ("RemainderTensor", torch.remainder)]:
    cases(f"{name}Tensor", "f(x, y); f(x, v); f(i, j); f(i, p); f(b, b[0])", pytorch=oracle, **MORE)
    cases(f"{name}Scalar", "f(x, 0.3); f(i, -5); f(i, 2.5); f(h, -0.5)", pytorch=oracle, **MORE)
cases(
    "RemainderScalarTensor",
    "f(2.5, x); f(-2.5, h)",
    formula=lambda x, y: x % y.astype(numpy.promote_types(y.dtype, "f4")),
    fault="By its source, it gives gradients of zero.",
    **MORE,
)
cases("RemainderScalarTensor", "f(-7, j)", formula=lambda x, y: numpy.int64(x) % y)
cases("InplaceRemainderTensorTensor", "f(x, y); f(i, j[0])", pytorch=in_place(torch.remainder))
cases("InplaceRemainderTensorScalar", "f(x, 0.3); f(i, -5)", pytorch=in_place(torch.remainder))

refuses("DivMod InplaceDivMod", "rounding_mode", "f(x, y, 'ceil'); f(x, y, 3); f(z, z, 'trunc')")
refuses("InplaceDiv InplaceDivMod", "input", "f(i, j); f(v, x)")
refuses("InplaceDivs InplaceFloorDivides InplaceRemainderTensorScalar", "input", "f(i, 1.5)")
refuses("FmodTensor RemainderTensorTensor", "other", "f(x, z); f(x, t)")
refuses("FloorDiv FloorDivScalar FmodScalar RemainderTensorScalar", "other", "f(u, 258)", **MORE)
refuses("DivMod DivMods", "other", "f(u, 258, 'floor')", **MORE)
