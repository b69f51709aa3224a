"""Padding with a constant, a reflection or the edge."""

from ._declaring import F, cases, refuses
from ._images import SPATIAL, gradient

cases(
    "ConstantPadND",
    """f(x, (1, 2)); f(t, (1, 0, 0, 2, 1, 1), 2.5); f(x, (-1, 2, 1, -1), -np.inf); f(i, (1, 1), 2.7)
    f(mask, (0, 1), True); f(z, (1, 0), 1); f(s, ()); f(x[:0], (0, 0, 1, 1), 3); f(x, (-3, 0))""",
    pytorch=lambda x, padding, value: F.pad(x, padding, value=value),
)
refuses("ConstantPadND", "padding", "f(x, (1, 1, 1)); f(v, (1, 1, 1, 1)); f(x, (-4, 0))")
refuses("ConstantPadND", "value", "f(x, (1, 1), 1j); f(i, (1, 1), np.nan)")

for family, mode in ("Reflection", "reflect"), ("Replication", "replicate"):
    for rank, x, padding, padded in [
        (1, "signal", (3, 1), (2, 2, 9)),
        (2, "image", (2, -1, 0, 3), (1, 2, 7, 6)),
        (3, "volume", (1, 0, -1, 2, 2, 1), (1, 2, 6, 5, 4)),
    ]:
        name = f"{family}Pad{rank}D"
        cases(
            name,
            f"f({x}, {padding}); f({x}[0], {(1, 2) * rank}); f({x}.astype('i4'), {padding})",
            pytorch=lambda x, padding, mode=mode: F.pad(x, padding, mode),
            **SPATIAL,
        )
        cases(
            f"{name}Grad",
            f"f(normal{padded}, {x}, {padding}); f(normal{padded[1:]}, {x}[0], {padding})",
            pytorch=lambda dy, x, by, mode=mode: gradient(lambda x: F.pad(x, by, mode), dy, x),
            **SPATIAL,
        )
        refuses(name, "padding", f"f({x}, (1, 1, 1)); f({x}, {(-5, 0) * rank})", **SPATIAL)
        refuses(f"{name}Grad", "grad_output", f"f({x}, {x}, {padding})", **SPATIAL)
refuses("ReflectionPad1D", "padding", "f(x, (3, 0))")
