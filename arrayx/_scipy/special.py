"""Twins of `scipy.special`.

A ufunc reaches its primitive by NumPy's protocol. Its twin is for the manual, and for the Python
function that SciPy may put in its place if SCIPY_ARRAY_API is set.
"""

from __future__ import annotations

from typing import Any

import scipy.special

import arrayx as ax
from arrayx_grad.scipy_rules.special.bessel import spherical_slope
from arrayx_grad.scipy_rules.special.declare import limits, sf
from arrayx_signatures.table import public_functions

from .twins import NoRule, twin

_ONLY_ARGUMENT = limits["jv"]
_ROW_LIMITS = {"iv": _ONLY_ARGUMENT, "ive": limits["jve"], "polygamma": _ONLY_ARGUMENT}
_FUNCTIONS = public_functions("special")
_FUNCTIONS |= {name: op for name, op in vars(sf).items() if type(op) is ax.ufunc}
_FUNCTIONS |= {"jn": sf.jv, "sinc": ax.sinc}

for _name, _op in _FUNCTIONS.items():
    twin(f"special.{_name}", limits=(limits | _ROW_LIMITS).get(_op.__name__, ""))(
        (lambda *args, _op=_op, **kwargs: _op(*args, **kwargs)) if type(_op) is ax.ufunc else _op
    )


def _declare_spherical(name: str) -> None:
    @twin(f"special.{name}", limits=_ONLY_ARGUMENT)
    def spherical(n: Any, z: Any, derivative: bool = False) -> Any:
        n, z = ax.asarray(n), ax.asarray(z)
        return spherical_slope(name, n, z) if derivative else getattr(sf, name)(n, z)


def _declare_derivative(name: str) -> None:
    @twin(f"special.{name}", limits=_ONLY_ARGUMENT)
    def derivative(v: Any, z: Any, n: int) -> Any:
        return getattr(scipy.special, name)(v, ax.asarray(z), n)  # which only adds up ufuncs


for _name in ("spherical_jn", "spherical_yn", "spherical_in", "spherical_kn"):
    _declare_spherical(_name)
for _name in ("jvp", "yvp", "ivp", "kvp", "h1vp", "h2vp"):
    _declare_derivative(_name)


@twin("special.lambertw")
def lambertw(z: Any, k: Any, tol: Any) -> Any:
    return sf.lambertw(ax.asarray(z), ax.asarray(k), tol)


@twin("special.zeta", limits="Only in `q`.")
def zeta(x: Any, q: Any) -> Any:
    if q is None:
        raise NoRule("q=None")
    return sf.zeta(ax.asarray(x), ax.asarray(q))


@twin("special.softplus")
def softplus(x: Any, **options: Any) -> Any:
    return ax.logaddexp(0, x, **options)


@twin("special.factorial")
def factorial(n: Any, extend: str = "zero") -> Any:
    n = ax.asarray(n)
    if extend == "complex":
        return ax.special.gamma(n + 1)
    if extend != "zero" or n.dtype.kind == "c":
        raise ValueError("factorial takes extend='complex', or real numbers and extend='zero'")
    return ax.where(n < 0, 0, ax.special.gamma(ax.where(n < 0, 0, n).astype(float) + 1))[()]


@twin("special.comb")
def comb(n: Any, k: Any, repetition: bool = False) -> Any:
    n, k = ax.asarray(n), ax.asarray(k)
    n = ax.where(k == 0, n, n + k - 1) if repetition else n
    return ax.where((k >= 0) & (k <= n), sf.binom(n, k), 0)[()]


@twin("special.perm")
def perm(n: Any, k: Any) -> Any:
    n, k = ax.asarray(n), ax.asarray(k)
    return ax.where((k >= 0) & (k <= n), sf.poch(n - k + 1, k), 0)[()]
