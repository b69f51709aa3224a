"""Circular, hyperbolic and error functions."""

import numpy

from ._declaring import SAMPLES, cases, refuses, torch
from ._pointwise import MORE, WRONG_CONJUGATE, in_place

ANALYTIC = "Sin Cos Tan Sinc AsinExt AcosExt AtanExt Sinh Cosh Tanh AsinhExt AcoshExt Atanh"


def rounded_once(function):
    """PyTorch's gradients in bfloat16 are rounded at each step."""
    return lambda x: function(x.float()).bfloat16() if x.dtype == torch.bfloat16 else function(x)


for name in f"{ANALYTIC} Erf Erfc Erfinv".split():
    oracle = rounded_once(getattr(torch, name.removesuffix("Ext").lower()))
    q = SAMPLES["p"] + (1 if name == "AcoshExt" else -0.5)
    cases(
        name,
        "f(q); f(q.astype('f2')); f(q.astype(bfloat16)); f(q.astype('f8')); f(i)",
        pytorch=oracle,
        q=q,
    )
    cases(name, "f(edges)" + "; f(z)" * (name in ANALYTIC), pytorch=oracle, differentiate=False)

cases("Sinc Tanh Erf", "f(ties); f(s); f(empty)", **MORE)
cases("Sinh Cosh Tanh", "f(2 * z)")
cases("Sin", "f(2 * z)", pytorch=torch.sin, fault=WRONG_CONJUGATE)
cases("Cos", "f(2 * z)", pytorch=torch.cos, fault=WRONG_CONJUGATE)
cases("Sinc", "f(2 * z)", pytorch=torch.sinc, fault=WRONG_CONJUGATE)
cases("Sinc", "f(mask)", pytorch=torch.sinc, fault="On a CPU it gives NaN for False.")
cases("InplaceTanh", "f(x); f(h)", pytorch=in_place(torch.tanh), **MORE)
cases("InplaceErfinv", "f(p); f(h / 4)", pytorch=in_place(torch.erfinv), **MORE)
cases("TanhGrad", "f(np.tanh(x), y); f(h, h); f(s, s)", **MORE)
cases("TanhGrad", "f(z, 2 * z)", differentiate=False)

cases("Atan2Ext", "f(x, y); f(x, v); f(i, j); f(x, d); f(ties, j)", pytorch=torch.atan2, **MORE)
cases("Polar", "f(p, x); f(abs(ties), x); f(abs(d), d)", **MORE)
cases(
    "Polar",
    "f(-p, x)",
    formula=lambda radius, angle: radius * numpy.exp(1j * angle),
    fault="It gives a negative `abs` a gradient of the wrong sign.",
)

refuses("Erf Erfc Erfinv", "input", "f(z)")
refuses("InplaceTanh InplaceErfinv", "input", "f(i)")
refuses("TanhGrad", "dy", "f(x, v)")
refuses("Polar", "angle", "f(x, i); f(x, t)")
