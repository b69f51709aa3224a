"""Rounding."""

from ._declaring import array, cases, refuses, torch
from ._pointwise import MORE, in_place

HALVES = array([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5])

cases("Floor Ceil Trunc Round", "f(3 * x); f(halves); f(edges); f(h); f(s)", halves=HALVES, **MORE)
for name in ("Floor", "Ceil", "Trunc"):
    cases(name, "f(i); f(b)", pytorch=getattr(torch, name.lower()), **MORE)
cases(
    "Round",
    "f(i); f(x, 1); f(100 * x, -1); f(d, 3); f(b, 1); f(500 * h, 3)",
    pytorch=lambda x, decimals: x.round(decimals=decimals),
    **MORE,
)
cases("InplaceFloor", "f(3 * x); f(i)", pytorch=in_place(torch.floor))
cases("Frac", "f(3 * x); f(ties); f(edges); f(b)", pytorch=torch.frac, **MORE)
cases("Frac", "f(i)", pytorch=torch.zeros_like)

refuses("Round", "decimals", "f(i, 1); f(x, 0.5)")
refuses("Floor Ceil Trunc Round Frac", "input", "f(z)")
cases(
    "Round",
    "f(array([1e30]), 10); f(halves, 39)",
    formula=lambda x, _: x,
    halves=HALVES,
    differentiate=False,
)
cases(
    "Trunc",
    "f(array([2**40 + 1], 'i8'))",
    pytorch=torch.trunc,
    fault="It keeps only the low 32 bits of an int64.",
)
