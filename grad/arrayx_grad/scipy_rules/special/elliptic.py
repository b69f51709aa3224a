"""Elliptic integrals and functions. In Carlson's form the slopes have no 0 / 0 at m = 0 or 1."""

from __future__ import annotations

import math
from typing import Any

from arrayx_signatures.core.rows import ax

from .declare import slopes


def _carlson(x: Any, y: Any, z: Any) -> Any:
    """R_D(x**2, y**2, z**2) / 6, by duplication. SciPy's would need a rule in its turn."""
    total, diverges = 0, x + y == 0
    for k in range(16):  # enough for any ratio of the arguments
        xy, yz, zx = ax.sqrt(x + y), ax.sqrt(y + z), ax.sqrt(z + x)
        x, y, z, root = xy * zx, xy * yz, yz * zx, z
        total = total + 2.0**k / (root * z * z)
    rest = 2.0**16 * ((x * x + y * y + 3 * z * z) / 5) ** -1.5
    return ax.where(diverges, math.inf, total / 2 + rest / 6)


def _first_kind(cosine: Any, delta: Any) -> Any:
    return _carlson(cosine, 1.0, delta)


def _second_kind(cosine: Any, delta: Any) -> Any:
    return -_carlson(cosine, delta, 1.0)


def _delta(phi: Any, m: Any) -> Any:
    return ax.sqrt(ax.cos(phi) ** 2 + (1 - m) * ax.sin(phi) ** 2)


def _in_m(kind: Any, phi: Any, m: Any) -> Any:
    """Each half turn adds twice the complete integral, which need not exist if there is none."""
    turns = ax.rint(phi / math.pi)
    rest = phi - turns * math.pi
    complete = kind(0.0, ax.sqrt(1 - ax.where(turns == 0, 0, m)))
    return ax.sin(rest) ** 3 * kind(ax.cos(rest), _delta(rest, m)) + 2 * turns * complete


slopes("ellipk", lambda y, m: _first_kind(0.0, ax.sqrt(1 - m)))
slopes("ellipkm1", lambda y, p: -_first_kind(0.0, ax.sqrt(p)))
slopes("ellipe", lambda y, m: _second_kind(0.0, ax.sqrt(1 - m)))
slopes(
    "ellipkinc", lambda y, phi, m: 1 / _delta(phi, m), lambda y, phi, m: _in_m(_first_kind, phi, m)
)
slopes("ellipeinc", lambda y, phi, m: _delta(phi, m), lambda y, phi, m: _in_m(_second_kind, phi, m))


def _jacobi_in_u(y: Any, u: Any, m: Any) -> Any:
    sn, cn, dn, _ = y
    return cn * dn, -sn * dn, -m * sn * cn, dn


def _jacobi_in_m(y: Any, u: Any, m: Any) -> Any:
    sn, cn, dn, phi = y
    turn = -dn * _in_m(_first_kind, phi, m)  # as ellipkinc(phi, m) stays at u
    return cn * turn, -sn * turn, -sn * (sn / 2 + m * cn * turn) / dn, turn


slopes("ellipj", _jacobi_in_u, _jacobi_in_m)
