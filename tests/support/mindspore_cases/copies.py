"""Casts, copies, and overwriting a whole tensor."""

from ._declaring import cases, refuses, torch

cases(
    "Cast",
    """f(x, 'float32'); f(x, 'float16'); f(3 * x, 'int8'); f(i, 'uint8'); f(i, 'float64')
    f(edges, 'bool'); f(mask, 'float32'); f(0.1, 'float64')""",
)
cases("Cast", "f(z, 'float32'); f(x, 'complex64')", differentiate=False)
cases(
    "Cast",
    "f(array([2j, 0, 1], 'c8'), 'bool')",
    formula=lambda x, dtype: x != 0,
    fault="It casts a complex number to bool by its real part alone.",
)
cases("TypeAs", "f(x, v); f(i, x); f(3 * x, i)", pytorch=lambda x, other: x.type_as(other))
cases("Clone Copy Identity", "f(x); f(s); f(i.T); f(x[:0])", pytorch=lambda x: torch.clone(x))
cases("Contiguous", "f(x); f(s); f(x.T)")

cases("InplaceCopy", "f(x, y); f(x, v); f(i, 3 * x); f(s, array(2)); f(mask, i)")
refuses("InplaceCopy", "src", "f(v, x); f(x, x[None])")
cases("InplaceFillScalar", "f(x, 2); f(i, -1.5); f(mask, 3)", pytorch=lambda x, k: x.fill_(k))
cases("InplaceFillTensor", "f(x, s); f(i, array(-2.5))", pytorch=lambda x, value: x.fill_(value))
refuses("InplaceFillTensor", "value", "f(x, v); f(x, z[0, 0])")
cases("InplaceZero", "f(x); f(edges); f(mask)", pytorch=lambda x: x.zero_())
cases(
    "InplaceFillDiagonal",
    "f(x, 7); f(normal(7, 3), 7); f(normal(7, 3), 7, True); f(normal(2, 2, 2), 7); f(i, 1.5)",
    pytorch=lambda x, value, wrap: x.fill_diagonal_(value, wrap),
)
refuses("InplaceFillDiagonal", "input", "f(v, 1); f(t, 1)")
cases("InplaceStopGradient", "f(x); f(i)", pytorch=lambda x: x.detach_())
refuses("InplaceFillScalar", "value", "f(i, np.inf); f(i, np.nan); f(i, 2**31)")
