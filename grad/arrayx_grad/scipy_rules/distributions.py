"""The derivatives of distribution functions that only SciPy can compute."""

from __future__ import annotations

import math
from typing import Any

import scipy.stats

from arrayx_signatures.core.rows import ax
from arrayx_signatures.table import special as sp
from arrayx_signatures.table.primitives import scale

from ..custom import custom_jvp
from .constants import plain


@custom_jvp
def skewnorm_cdf(x: Any, a: Any) -> Any:
    return ax.asarray(scipy.stats.skewnorm.cdf(plain(x), plain(a)), device=ax.asarray(x * a).device)


skewnorm_cdf.defjvps(
    lambda t, _, x, a: scale(t, math.sqrt(2 / math.pi) * ax.exp(-x * x / 2) * sp.ndtr(a * x)),
    lambda t, _, x, a: scale(t, ax.exp(-x * x * (1 + a * a) / 2) / (-math.pi * (1 + a * a))),
)
