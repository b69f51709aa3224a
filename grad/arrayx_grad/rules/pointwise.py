"""Derivatives of the elementwise primitives.

They multiply and divide with `scale` and `unscale`, so that a zero stays zero against any slope.
A constant factor goes with `g`, which is often smaller, as when it comes from a sum.
"""

from __future__ import annotations

import math
from typing import Any

from arrayx_signatures.core._native import carries_derivative, is_arrayx
from arrayx_signatures.core.rows import ax
from arrayx_signatures.core.specs import is_half
from arrayx_signatures.table.primitives import rounded_scale, scale, share, unscale

from .declare import pointwise, rule, step

LN2, LN10 = math.log(2), math.log(10)


def same(g: Any) -> Any:
    return g


def times(g: Any, factor: Any) -> Any:
    """`scale`, which would widen a half, unless no product can leave the half's range."""
    if not is_half(g.dtype):
        return scale(g, factor)
    is_number = type(factor) in (int, float, g.dtype.type)
    if is_number and 2**-14 <= abs(factor) <= 2**15:
        return g * factor  # such a number needs no guard
    is_bfloat16 = g.dtype.kind == "V" and is_arrayx(factor) and factor.dtype == g.dtype
    return rounded_scale(g, factor) if is_bfloat16 else scale(g, factor)


def widened(operand: Any, g: Any) -> Any:
    """An operand with at least the derivative's precision, for a step that uses it alone."""
    dtype = getattr(operand, "dtype", None)
    if dtype is None or dtype == g.dtype:
        return operand
    return operand.astype(ax.result_type(dtype, g.dtype))


step(
    ax.floor,
    ax.ceil,
    ax.trunc,
    ax.rint,
    ax.prims.round,
    ax.floor_divide,
    ax.spacing,
    share,
    ax.low_share,
    ax.snapshot,
)

# Arithmetic

pointwise(ax.add, x1=same, x2=same)
pointwise(ax.subtract, x1=same, x2=lambda g: ax.negative(g))
pointwise(ax.positive, x=same)
pointwise(ax.negative, x=lambda g: ax.negative(g))
pointwise(ax.multiply, one_step=True, x1=lambda g, x2: times(g, x2), x2=lambda g, x1: times(g, x1))
pointwise(scale, one_step=True, x1=lambda g, x2: scale(g, x2), x2=lambda g, x1: scale(g, x1))
for quotient in (ax.divide, unscale):
    pointwise(
        quotient,
        x1=lambda g, x2: unscale(g, x2),
        x2=lambda g, x2, out: unscale(scale(g, out), -1.0 * x2),
    )
pointwise(ax.reciprocal, x=lambda g, out: scale(scale(-g, out), out))
pointwise(ax.square, x=lambda g, x: scale(g + g, x))
pointwise(ax.sqrt, x=lambda g, out: unscale(0.5 * g, out))
pointwise(ax.cbrt, x=lambda g, out: unscale(g, 3 * ax.square(out)))
pointwise(
    ax.hypot,
    x1=lambda g, x1, out: scale(g, unscale(x1, out)),
    x2=lambda g, x2, out: scale(g, unscale(x2, out)),
)

for power in (ax.power, ax.float_power):
    pointwise(
        power,
        x1=lambda g, x1, x2: scale(g, scale(x2, widened(x1, g) ** (widened(x2, g) - 1.0))),
        # Taking away a zero like the output makes a negative base complex, if the power is.
        x2=lambda g, x1, out: scale(g, scale(out, ax.log(x1 - out.dtype.type(0)))),
    )

pointwise(ax.remainder, x1=same, x2=lambda g, x1, x2: scale(g, -ax.floor_divide(x1, x2)))
pointwise(ax.fmod, x1=same, x2=lambda g, x1, x2, out: scale(g, ax.rint((out - x1) / x2)))
rule(
    ax.divmod,
    push={"x1": lambda t: (None, t), "x2": lambda t, out: (None, scale(t, -out[0]))},
    pull={
        "x1": lambda g: g[1],
        "x2": lambda g, out: None if g[1] is None else scale(g[1], -out[0]),
    },
)
rule(ax.modf, push={"x": lambda t: (t, None)}, pull={"x": lambda g: g[0]})
rule(
    ax.frexp,
    push={"x": lambda t, out: (ax.ldexp(t, -out[1]), None)},
    pull={"x": lambda g, out: ax.ldexp(g[0], -out[1])},
)
pointwise(ax.ldexp, one_step=True, x1=lambda g, x2: ax.ldexp(g, x2))
pointwise(ax.nextafter, x1=same)

# Signs and choices

rule(ax.conjugate, push={"x": lambda t: ax.conjugate(t)}, pull={"x": lambda g: ax.conjugate(g)})
for magnitude in (ax.absolute, ax.fabs):
    rule(
        magnitude,
        push={"x": lambda t, x: scale(t, ax.sign(x).conj()).real},
        pull={"x": lambda g, x: scale(g, ax.sign(x))},
    )


def _turn(g: Any, x: Any, out: Any) -> Any:
    """A complex sign moves only along the unit circle."""
    return (
        unscale(g - scale(out, scale(out.conj(), g).real), abs(x)) if x.dtype.kind == "c" else None
    )


rule(ax.sign, push={"x": _turn}, pull={"x": _turn})
pointwise(ax.copysign, x1=lambda g, x1, out: scale(g, ax.sign(x1) * ax.sign(out)))
pointwise(ax.heaviside, x2=lambda g, x1: ax.prims.where(ax.equal(x1, 0), g, 0))
pointwise(
    ax.prims.where,
    one_step=True,
    x=lambda g, condition: ax.prims.where(condition, g, 0),
    y=lambda g, condition: ax.prims.where(condition, 0, g),
)
pointwise(
    ax.maximum,
    one_step=True,
    x1=lambda g, x1, x2: scale(g, share(x1, x2)),
    x2=lambda g, x1, x2: scale(g, share(x2, x1)),
)
pointwise(
    ax.minimum,
    one_step=True,
    x1=lambda g, x1, x2: scale(g, ax.low_share(x1, x2)),
    x2=lambda g, x1, x2: scale(g, ax.low_share(x2, x1)),
)


def _if_chosen(g: Any, mine: Any, other: Any, out: Any) -> Any:
    return scale(g, ax.equal(mine, out) / (1.0 + ax.equal(other, out) * ax.equal(mine, out)))


for extreme in (ax.fmax, ax.fmin):
    pointwise(
        extreme,
        x1=lambda g, x1, x2, out: _if_chosen(g, x1, x2, out),
        x2=lambda g, x1, x2, out: _if_chosen(g, x2, x1, out),
    )

rule(
    ax.transfer,
    push={"a": lambda t, device_name: ax.asarray(t, device=device_name)},
    pull={"a": lambda g, a: ax.asarray(g, device=a.device)},
)

# Exponentials and logarithms

pointwise(ax.exp, one_step=True, x=lambda g, out: scale(g, out))
pointwise(ax.exp2, x=lambda g, out: scale(g, out * LN2))
pointwise(ax.expm1, x=lambda g, x: scale(g, ax.exp(x)))
pointwise(ax.log, one_step=True, x=lambda g, x: unscale(g, x))
pointwise(ax.log2, x=lambda g, x: unscale(g, x * LN2))
pointwise(ax.log10, x=lambda g, x: unscale(g * (1 / LN10), x))
pointwise(ax.log1p, x=lambda g, x: unscale(g, x + 1))


def _weight(mine: Any, other: Any, rate: float) -> Any:
    """One term's part in a sum of two exponentials. Equal infinities have half each."""
    gap = ax.prims.where(ax.equal(mine, other) & ax.isinf(mine), 0, ax.subtract(other, mine))
    if carries_derivative(gap):  # the form below fuses, but its slope underflows too soon
        return ax.exp(-ax.logaddexp(0, gap * rate))
    decay = ax.exp(-abs(gap * rate))
    return ax.prims.where(gap > 0, decay, 1) / (1 + decay)


for op, rate in ((ax.logaddexp, 1.0), (ax.logaddexp2, LN2)):
    pointwise(
        op,
        x1=lambda g, x1, x2, *, rate=rate: scale(g, _weight(x1, x2, rate)),
        x2=lambda g, x1, x2, *, rate=rate: scale(g, _weight(x2, x1, rate)),
    )

# Angles

pointwise(ax.sin, x=lambda g, x: scale(g, ax.cos(x)))
pointwise(ax.cos, x=lambda g, x: scale(-g, ax.sin(x)))
pointwise(ax.tan, x=lambda g, out: scale(g, 1 + ax.square(out)))


def _other_leg(x: Any) -> Any:
    """sqrt(1 - x**2). Only subtraction keeps the sign of zero, which picks the side of a cut."""
    if x.dtype.kind == "c":
        return ax.sqrt(-(x - 1)) * ax.sqrt(x - -1)
    return ax.sqrt((1 - x) * (1 + x))


pointwise(ax.arcsin, x=lambda g, x: unscale(g, _other_leg(x)))
pointwise(ax.arccos, x=lambda g, x: unscale(g, -_other_leg(x)))
pointwise(ax.arctan, x=lambda g, x: unscale(g, 1 + ax.square(x)))


def _over_square(g: Any, leg: Any, x1: Any, x2: Any) -> Any:
    radius = ax.hypot(x1, x2)
    return scale(g, unscale(unscale(leg, radius), radius))


pointwise(
    ax.arctan2,
    x1=lambda g, x1, x2: _over_square(g, x2, x1, x2),
    x2=lambda g, x1, x2: -_over_square(g, x1, x1, x2),
)
pointwise(ax.sinh, x=lambda g, x: scale(g, ax.cosh(x)))
pointwise(ax.cosh, x=lambda g, x: scale(g, ax.sinh(x)))


def _over_cosh_squared(g: Any, x: Any) -> Any:
    """The slope of tanh. As 1 - tanh(x)**2 it would cancel to nothing in the tails."""
    if x.dtype.kind == "c":
        decay = ax.exp(-2 * ax.where(x.real < 0, -x, x))
        return scale(4 * g, decay / ax.square(1 + decay))
    if carries_derivative(x):  # the faster form below has a slope that cancels near zero
        return unscale(g, 1 + ax.square(ax.sinh(x)))
    return ax.tanh_slope(g, ax.exp(x))  # unlike sinh, exp has vector loops, and fuses


pointwise(ax.tanh, x=_over_cosh_squared)
pointwise(
    ax.tanh_slope,
    x1=lambda g, x2: ax.tanh_slope(g, x2),
    x2=lambda g, x2, out: scale(g, -2 * out * ax.tanh(ax.log(x2)) / x2),
)
pointwise(
    ax.arcsinh,
    x=lambda g, x, out: unscale(g, ax.cosh(out) if x.dtype.kind == "c" else ax.hypot(1, x)),
)
pointwise(ax.arccosh, x=lambda g, x: unscale(g, ax.sqrt(x - 1) * ax.sqrt(x - -1)))
pointwise(ax.arctanh, x=lambda g, x: unscale(g, (1 - x) * (1 + x)))
for to_radians in (ax.deg2rad, ax.radians):
    pointwise(to_radians, x=lambda g: ax.deg2rad(g))
for to_degrees in (ax.rad2deg, ax.degrees):
    pointwise(to_degrees, x=lambda g: ax.rad2deg(g))
