"""Powers, roots, exponentials and logarithms."""

import scipy.special

from ._declaring import cases, refuses, torch
from ._pointwise import MORE, WRONG_CONJUGATE, in_place

cases(
    "Pow",
    """f(p, y); f(p, v); f(x, 2); f(x, j); f(ties + 0.5, ties); f(2, x); f(j, i % 5); f(j, 0.5)
    f(array([1, -1, -1, 2], 'i4'), array([-2, -3, -2, -1], 'i4')); f(abs(h), h); f(ties, 1)""",
    **MORE,
)
cases("Pow", "f(z, z); f(b, 2)", pytorch=torch.pow, **MORE)
cases(
    "Pow",
    "f(array([0, 0, 0]), array([0, 1, 2]))",
    pytorch=torch.pow,
    fault="It gives NaN or infinite gradients at an input of 0, even where the power is flat.",
)
cases("PowScalarTensor", "f(1.5, x); f(2, j); f(2.5, i); f(0, p); f(2, mask)", pytorch=torch.pow)
cases(
    "PowTensorScalar",
    "f(x, 3); f(p, -0.5); f(ties, 0); f(ties, 2); f(i, 2); f(j, -1.0); f(h, 2); f(mask, 2)",
    pytorch=torch.pow,
    **MORE,
)
cases("Square", "f(x); f(i); f(u); f(h); f(b)", pytorch=torch.square, **MORE)

for name in "Sqrt Rsqrt Reciprocal Exp Exp2 Expm1 Log Log2 Log10 Log1p".split():
    oracle = getattr(torch, name.lower())
    cases(name, "f(p); f(abs(h)); f(abs(b)); f(d); f(abs(j)); f(mask)", pytorch=oracle, **MORE)
    cases(name, "f(edges); f(z)", pytorch=oracle, differentiate=False)
cases("Sqrt Rsqrt Log", "f(array([0, 4]))")
cases("Square", "f(z)", pytorch=torch.square, fault=WRONG_CONJUGATE)
cases("Log", "f(2 * z)", pytorch=torch.log, fault=WRONG_CONJUGATE)
cases("InplaceExp", "f(x); f(h)", pytorch=in_place(torch.exp), **MORE)
cases("InplaceLog", "f(p); f(abs(b))", pytorch=in_place(torch.log), **MORE)

SUMS = "f(x, y); f(x, v); f(x, x); f(500 * x, 500 * y); f(b, b[0])"
cases("LogAddExp", f"{SUMS}; f(h, y)", pytorch=torch.logaddexp, **MORE)
cases("LogAddExp2", f"{SUMS}; f(h, y)", pytorch=lambda x, y: x.logaddexp2(y).to(x.dtype), **MORE)

cases(
    "Xlogy",
    "f(x, p); f(ties, p[0]); f(2, p); f(h, 3); f(i, abs(j))",
    pytorch=torch.xlogy,
    **MORE,
)
cases(
    "Xlogy",
    "f(array(0), edges)",
    formula=scipy.special.xlogy,
    differentiate=False,
    fault="On a CPU it gives NaN where the input is 0 and the logarithm is not finite.",
)
cases("Xlogy", "f(z, z[0])", differentiate=False)
cases("XLogYScalarOther", "f(x, 1.5); f(i, 2); f(b, 3)", pytorch=torch.xlogy, **MORE)
cases(
    "XLogYScalarOther",
    "f(ties, 1.5)",
    pytorch=torch.xlogy,
    fault="By its source, it gives a gradient of 0, and not log(other), where the input is 0.",
)
cases("XLogYScalarSelf", "f(1.5, p); f(0, x); f(2, abs(j))", pytorch=torch.xlogy)

refuses("Pow", "exponent", "f(x, t)")
refuses("PowTensorScalar", "exponent", "f(i, -1); f(x, y)")
refuses("InplaceExp InplaceLog", "input", "f(i)")
refuses("LogAddExp LogAddExp2", "other", "f(x, z)")
