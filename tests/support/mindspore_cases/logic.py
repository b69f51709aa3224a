"""Truth values, bits and common divisors."""

from ._declaring import cases, refuses, torch
from ._pointwise import MORE

cases("LogicalAnd LogicalOr LogicalXor", "f(mask, mask[0]); f(i, ties); f(edges, True); f(z, i)")
cases("LogicalNot", "f(mask); f(i); f(edges); f(z)")

for name in ("And", "Or", "Xor"):
    oracle = getattr(torch, f"bitwise_{name.lower()}")
    cases(f"Bitwise{name}Tensor", "f(i, j); f(mask, mask[0]); f(u, j[0])", pytorch=oracle, **MORE)
    cases(
        f"Bitwise{name}Scalar",
        "f(i, 5); f(mask, True); f(mask, 3); f(u, -2)",
        pytorch=oracle,
        **MORE,
    )
    refuses(f"Bitwise{name}Tensor", "other", "f(i, x)")
    refuses(f"Bitwise{name}Scalar", "other", "f(i, 0.5)")
cases("BitwiseNot", "f(i); f(mask); f(u)", pytorch=torch.bitwise_not, **MORE)
cases("Gcd", "f(i, j); f(i, 0 * j[0]); f(i, j.astype('i8')); f(i, mask)")

refuses("LogicalAnd LogicalOr", "y", "f(mask, t)")
refuses("Gcd", "input", "f(x, i)")
