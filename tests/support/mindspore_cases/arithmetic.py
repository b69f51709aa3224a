"""Sums, products and quotients."""

from ._declaring import cases, refuses, torch

cases("Add", "f(x, y); f(x, v); f(i, x); f(i, 1.5); f(mask, 2); f(s, s); f(z, x)")
cases(
    "AddExt",
    "f(x, y); f(x, v, alpha=2.5); f(i, j, 3); f(x.astype(bfloat16), y.astype(bfloat16), 2)",
    pytorch=lambda x, y, alpha: torch.add(x, y, alpha=alpha),
)
cases(
    "InplaceAddExt",
    "f(x, y); f(x, v, 2.5); f(i, j, 3)",
    pytorch=lambda x, y, alpha: x.add_(y, alpha=alpha),
)
refuses("AddExt", "alpha", "f(i, j, 0.5)")
refuses("InplaceAddExt", "input", "f(i, x); f(v, x)")
