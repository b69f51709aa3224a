"""Bessel functions and their kin. These forms of the recurrences do not divide by the argument."""

from __future__ import annotations

import math
from typing import Any

from arrayx_signatures.core.rows import ax
from arrayx_signatures.table import special as sp
from arrayx_signatures.table.primitives import scale

from ...rules.tails import neighbours
from .declare import sf, slopes


def _difference(function: Any, v: Any, x: Any) -> Any:
    return function(v - 1, x) / 2 - function(v + 1, x) / 2


slopes("j0", lambda y, x: -sf.j1(x))
slopes("j1", lambda y, x: _difference(sf.jv, 1, x))
slopes("jv", None, lambda y, v, x: _difference(sf.jv, v, x))
slopes("jve", None, lambda y, v, x: _difference(sf.jve, v, x), is_real=True)

slopes("y0", lambda y, x: -sf.y1(x))
slopes("y1", lambda y, x: sf.y0(x) - y / x)
slopes("yn", None, lambda y, n, x: _difference(sf.yv, ax.trunc(n), x))
slopes("yv", None, lambda y, v, x: _difference(sf.yv, v, x))
slopes("yve", None, lambda y, v, x: _difference(sf.yve, v, x), is_real=True)

slopes("k0", lambda y, x: -sf.k1(x))
slopes("k1", lambda y, x: -sf.k0(x) - y / x)
slopes("kn", None, lambda y, n, x: -neighbours(sf.kv, ax.trunc(n), x))
slopes("kv", None, lambda y, v, x: -neighbours(sf.kv, v, x))
slopes("k0e", lambda y, x: y - sf.k1e(x))
slopes("k1e", lambda y, x: y - sf.k0e(x) - y / x)
slopes("kve", None, lambda y, v, x: y - neighbours(sf.kve, v, x))

slopes("hankel1", None, lambda y, v, x: _difference(sf.hankel1, v, x))
slopes("hankel2", None, lambda y, v, x: _difference(sf.hankel2, v, x))
slopes("hankel1e", None, lambda y, v, x: _difference(sf.hankel1e, v, x) - 1j * y)
slopes("hankel2e", None, lambda y, v, x: _difference(sf.hankel2e, v, x) + 1j * y)

_SIGNS = {"jn": (1, -1), "yn": (1, -1), "in": (1, 1), "kn": (-1, -1)}


def spherical_slope(name: str, n: Any, z: Any) -> Any:
    function, (below, above) = getattr(sf, name), _SIGNS[name.removeprefix("spherical_")]
    n = ax.asarray(n, int)
    lower = scale(below * n, function(abs(n - 1), z))
    return (lower + above * (n + 1) * function(n + 1, z)) / (2 * n + 1)


for _name in (f"spherical_{kind}" for kind in _SIGNS):
    slopes(_name, None, lambda y, n, z, name=_name: spherical_slope(name, n, z))


def _struve_term(v: Any, x: Any) -> Any:
    return (x / 2) ** (1.0 * v) * sp.rgamma(v + 1.5) / (2 * math.sqrt(math.pi))


slopes("struve", None, lambda y, v, x: _difference(sf.struve, v, x) + _struve_term(v, x))
slopes("modstruve", None, lambda y, v, x: neighbours(sf.modstruve, v, x) + _struve_term(v, x))


def _scaled_airy(y: Any, x: Any) -> Any:
    (ai, aip, bi, bip), root = y, ax.where(x < 0, 0, ax.sqrt(abs(x)))
    return aip + root * ai, x * ai + root * aip, bip - root * bi, x * bi - root * bip


slopes("airy", lambda y, x: (y[1], x * y[0], y[3], x * y[2]))
slopes("airye", _scaled_airy, is_real=True)
