"""Hypergeometric functions, the polynomials among them, and their coefficients."""

from __future__ import annotations

import math
from typing import Any

from arrayx_signatures.core.rows import ax
from arrayx_signatures.table import special as sp
from arrayx_signatures.table.primitives import scale

from .declare import sf, slopes

slopes("hyp0f1", None, lambda y, b, x: sf.hyp0f1(b + 1, x) / b)
slopes("hyp1f1", None, None, lambda y, a, b, x: scale(a / b, sf.hyp1f1(a + 1, b + 1, x)))
slopes("hyperu", None, None, lambda y, a, b, x: scale(-a, sf.hyperu(a + 1, b + 1, x)))
slopes(
    "hyp2f1",
    *[None] * 3,
    lambda y, a, b, c, x: scale(a * b / c, sf.hyp2f1(a + 1, b + 1, c + 1, x)),
)
slopes("zeta", None, lambda y, s, q: -s * sf.zeta(s + 1, q))


def _lower(polynomial: Any, n: Any, *rest: Any) -> Any:
    """That of degree n - 1, and zero in place of degree -1."""
    return ax.where(n == 0, 0, polynomial(ax.where(n == 0, 0, n - 1), *rest))


def _legendre(y: Any, n: Any, x: Any) -> Any:
    return _lower(sf.eval_gegenbauer, ax.maximum(n, -1 - n), 1.5, x)


def _chebyt(y: Any, n: Any, x: Any) -> Any:
    return n * _lower(sf.eval_chebyu, n, x)


def _chebyu(y: Any, n: Any, x: Any) -> Any:
    return 2 * ax.sign(n + 1) * _lower(sf.eval_gegenbauer, abs(n + 1) - (n != -1), 2.0, x)


def _jacobi(y: Any, n: Any, a: Any, b: Any, x: Any) -> Any:
    return (n + a + b + 1) / 2 * _lower(sf.eval_jacobi, n, a + 1, b + 1, x)


slopes("eval_legendre", None, _legendre)
slopes("eval_chebyt", None, _chebyt)
slopes("eval_chebyu", None, _chebyu)
slopes("eval_jacobi", None, None, None, _jacobi)
slopes("eval_chebyc", None, lambda y, n, x: _chebyt(y, n, x / 2))
slopes("eval_chebys", None, lambda y, n, x: _chebyu(y, n, x / 2) / 2)
slopes("eval_sh_legendre", None, lambda y, n, x: 2 * _legendre(y, n, 2 * x - 1))
slopes("eval_sh_chebyt", None, lambda y, n, x: 2 * _chebyt(y, n, 2 * x - 1))
slopes("eval_sh_chebyu", None, lambda y, n, x: 2 * _chebyu(y, n, 2 * x - 1))
slopes(
    "eval_sh_jacobi",
    *[None] * 3,
    lambda y, n, p, q, x: 2 * _jacobi(y, n, p - q, q - 1, 2 * x - 1) / sf.binom(2 * n + p - 1, n),
)
slopes(
    "eval_gegenbauer",
    None,
    None,
    lambda y, n, a, x: 2 * a * _lower(sf.eval_gegenbauer, n, a + 1, x),
)
slopes("eval_hermite", None, lambda y, n, x: 2 * n * _lower(sf.eval_hermite, n, x))
slopes("eval_hermitenorm", None, lambda y, n, x: n * _lower(sf.eval_hermitenorm, n, x))
slopes("eval_laguerre", None, lambda y, n, x: -_lower(sf.eval_genlaguerre, n, 1.0, x))
slopes("eval_genlaguerre", None, None, lambda y, n, a, x: -_lower(sf.eval_genlaguerre, n, a + 1, x))


def _is_pole(z: Any) -> Any:
    return (z <= 0) & (z == ax.floor(z))


def _times_psi(y: Any, z: Any, amplitude: Any) -> Any:
    """y * psi(z), where y = amplitude * sin(pi z) / pi has a zero at each pole of `psi`."""
    is_pole = _is_pole(z)
    reflected = ax.where(is_pole, amplitude, 0) * ax.cos(math.pi * z)
    return y * sp.psi(ax.where(is_pole, 1 - z, z)) - reflected


def _binom_term(y: Any, n: Any, k: Any) -> Any:
    return _times_psi(y, k + 1, sp.beta(n + 1, -k))


def _poch_in_z(y: Any, z: Any, m: Any) -> Any:
    usual = y * sp.psi(z + m) - _times_psi(y, z, sp.gamma(z + m) * sp.gamma(1 - z))
    return ax.where(_is_pole(z + m), y * (sp.psi(1 - z - m) - sp.psi(1 - z)), usual)


slopes(
    "binom",
    lambda y, n, k: y * sp.psi(n + 1) - _binom_term(y, n, n - k),
    lambda y, n, k: _binom_term(y, n, n - k) - _binom_term(y, n, k),
)
slopes("poch", _poch_in_z, lambda y, z, m: y * sp.psi(z + m))
