"""Distribution functions that are incomplete gamma functions, and the inverses of such."""

from __future__ import annotations

import math
from typing import Any

from arrayx_signatures.core.rows import ax
from arrayx_signatures.table import special as sp

from ...rules.incomplete import (
    beta_density,
    beta_rate,
    gamma_rate,
    gammainc_slope,
    student_density,
    student_rate,
)
from ...rules.tails import gamma_density
from .declare import slopes


def _gamma_quantile(x: Any, a: Any, p: Any) -> Any:
    return ax.where((x == 0) | (x == math.inf), 0, -x * gamma_rate(a, x))


def _beta_quantile(a: Any, b: Any, x: Any, y: Any) -> Any:
    return ax.where(x * y == 0, 0, -x * y * beta_rate(a, b, x, y))


for _name, _sign in (("", 1), ("c", -1)):
    slopes(
        f"gammainc{_name}inv",
        _gamma_quantile,
        lambda x, a, p, sign=_sign: sign / gamma_density(a, x),
    )
    slopes(
        f"betainc{_name}inv",
        lambda x, a, b, p: _beta_quantile(a, b, x, 1 - x),
        lambda x, a, b, p: -_beta_quantile(b, a, 1 - x, x),
        lambda x, a, b, p, sign=_sign: sign / beta_density(a, b, x),
    )
    slopes(
        f"chdtr{_name}",
        lambda p, df, x, sign=_sign: sign * gammainc_slope(df / 2, x / 2) / 2,
        lambda p, df, x, sign=_sign: sign * gamma_density(df / 2, x / 2) / 2,
    )
    slopes(
        f"pdtr{_name}", None, lambda p, k, mean, sign=_sign: -sign * gamma_density(k // 1 + 1, mean)
    )

slopes(
    "chdtri",
    lambda x, df, p: _gamma_quantile(x / 2, df / 2, p),
    lambda x, df, p: -2 / gamma_density(df / 2, x / 2),
)
slopes(
    "stdtrit", lambda t, df, p: -student_rate(df, t), lambda t, df, p: 1 / student_density(df, t)
)
slopes("ndtri_exp", lambda x, y: math.sqrt(math.pi / 2) * sp.erfcx(-x / math.sqrt(2)))
