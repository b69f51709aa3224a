"""Choosing, filling and finding by a mask."""

from ._declaring import cases, refuses, torch

cases(
    "Select SelectV2",
    """f(mask, x, y); f(mask[0], x, s); f(mask, v, i); f(mask, i, 1.5); f(mask, 1, 2)
    f(mask, 2, x.astype('f2')); f(edges > 0, edges, -edges)""",
    pytorch=lambda *args: torch.where(*args),
)
refuses("Select", "condition", "f(i, x, y); f(mask.T, x, y)")

cases(
    "MaskedFill", "f(x, mask, s); f(x, mask[0], -np.inf); f(v, mask, s); f(i, mask, j[0, 0, ...])"
)
FILLING = {"pytorch": lambda x, mask, value: x.masked_fill_(mask, value)}
cases("InplaceMaskedFillScalar", "f(x, mask, 7); f(i, mask[0], -1.5)", **FILLING)
cases("InplaceMaskedFillTensor", "f(x, mask, s); f(x, mask[:, :1], i[0, 0, ...])", **FILLING)
refuses("InplaceMaskedFillScalar InplaceMaskedFillTensor", "mask", "f(v, mask, 1); f(x, i, 1)")
refuses("MaskedFill InplaceMaskedFillTensor", "value", "f(x, mask, v)")

cases("MaskedScatter", "f(x, mask, v); f(x, mask[0], y); f(i, mask, j)")
refuses("MaskedScatter", "source", "f(x, mask, v[:2]); f(i, mask, y)")
refuses("MaskedScatter", "mask", "f(v, mask, y)")
cases("MaskedSelect", "f(x, mask); f(x, mask[0]); f(v, mask); f(i, i > 99); f(s, array(1, bool))")
cases(
    "MaskedSelectGrad",
    "f(x, mask, v); f(v, mask, v); f(x, mask[0], y.ravel()[:4])",
    differentiate=False,
)
refuses("MaskedSelectGrad", "grad", "f(x, mask, v[:2])")

FOUND = "f(ties); f(mask); f(edges); f(0 * i); f(s)"
cases("NonZero", FOUND, pytorch=lambda x: x.nonzero())
cases("InnerNonZero", FOUND, pytorch=lambda x: x.nonzero().T)
cases("NonZeroExt", FOUND, pytorch=lambda x: x.nonzero(as_tuple=True))
refuses("MaskedFill", "value", "f(i, mask, -np.inf)")
