"""Functions made of powers and logarithms, their inverses, and losses."""

from __future__ import annotations

import math
from typing import Any

from arrayx_signatures.core.rows import ax
from arrayx_signatures.table import special as sp
from arrayx_signatures.table.primitives import scale

from .declare import sf, slopes

DEGREE = math.pi / 180

slopes("cbrt", lambda y, x: 1 / (3 * y * y))
slopes("exp2", lambda y, x: math.log(2) * y)
slopes("exp10", lambda y, x: math.log(10) * y)
slopes("expm1", lambda y, x: ax.exp(x))
slopes("log1p", lambda y, x: 1 / (1 + x))
slopes("cosm1", lambda y, x: -ax.sin(x))
slopes("powm1", lambda y, x, p: scale(p, x ** (p - 1)), lambda y, x, p: sp.xlogy(x**p, x))
slopes("sindg", lambda y, x: DEGREE * sf.cosdg(x))
slopes("cosdg", lambda y, x: -DEGREE * sf.sindg(x))
slopes("tandg", lambda y, x: DEGREE * (1 + y * y))
slopes("cotdg", lambda y, x: -DEGREE * (1 + y * y))

slopes("lambertw", lambda w, z, k, tol: ax.exp(-w) / (1 + w), None, None)
slopes("wrightomega", lambda w, z: w / (1 + w))


def _exprel(y: Any, x: Any) -> Any:
    is_near = abs(x) < 1
    near, far = ax.where(is_near, x, 0), ax.where(is_near, 1, x)
    return ax.where(is_near, sf.hyp1f1(2, 3, near) / 2, (ax.exp(far) - sf.exprel(far)) / far)


def _boxcox_in_power(log: Any, power: Any) -> Any:
    """That of log * exprel(power * log)."""
    return ax.where(ax.isinf(log), power**-2, log * log * _exprel(None, power * log))


slopes("exprel", _exprel)
for _name, _shift, _log in (("boxcox", 0, ax.log), ("boxcox1p", 1, ax.log1p)):
    slopes(
        _name,
        lambda y, x, power, shift=_shift: (shift + x) ** (power - 1),
        lambda y, x, power, log=_log: _boxcox_in_power(log(x), power),
    )
    slopes(
        f"inv_{_name}",
        lambda x, y, power, shift=_shift: (shift + x) ** (1 - power),
        lambda x, y, power, shift=_shift, log=_log: (
            -((shift + x) ** (1 - power)) * _boxcox_in_power(log(x), power)
        ),
    )

slopes(
    "huber",
    lambda y, delta, r: ax.where(abs(r) <= delta, 0, abs(r) - delta),
    lambda y, delta, r: ax.where(abs(r) <= delta, r, delta * ax.sign(r)),
)
slopes(
    "pseudo_huber",
    lambda y, delta, r: (r * r / (ax.hypot(delta, r) + delta)) ** 2 / ax.hypot(delta, r),
    lambda y, delta, r: delta * r / ax.hypot(delta, r),
)
