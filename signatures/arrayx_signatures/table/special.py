"""Rows of `arrayx.special`, under SciPy's names. Importing this module imports SciPy."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy
import scipy.special

from ..core.hints import Array, ArrayLike, Axes, Out, Result
from ..core.interop.foreign import bare_ufunc
from ..core.rows import Family, Namespace, ax
from . import _results
from ._layouts import in_order
from .helpers import axes_of, inexact, scalar_if_0d, weak

_scipys = SimpleNamespace(**{name: bare_ufunc(each) for name, each in vars(scipy.special).items()})
rows = Namespace("special.", _scipys, labels={"has_own_errstate": True})


@rows.elementwise()
def erf(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The error function."""


@rows.elementwise()
def erfc(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """1 - erf(x)."""


@rows.elementwise()
def erfcx(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """exp(x**2) * erfc(x), without overflow."""


@rows.elementwise()
def erfinv(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The inverse of `erf`."""


@rows.elementwise()
def erfcinv(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The inverse of `erfc`."""


@rows.elementwise()
def gamma(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The gamma function."""


@rows.elementwise()
def gammaln(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The logarithm of the magnitude of the gamma function."""


@rows.elementwise()
def loggamma(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The principal branch of the logarithm of the gamma function."""


@rows.elementwise()
def rgamma(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """1 / gamma(x)."""


@rows.elementwise()
def gammasgn(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The sign of the gamma function."""


@rows.elementwise(aliases=("digamma",))
def psi(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The derivative of `gammaln`."""


@rows.elementwise()
def expit(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The logistic function, 1 / (1 + exp(-x))."""


@rows.elementwise()
def logit(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The inverse of `expit`."""


@rows.elementwise()
def log_expit(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The logarithm of `expit`, without underflow."""


@rows.elementwise()
def entr(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """-x * log(x), and 0 at zero."""


@rows.elementwise()
def ndtr(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The standard normal distribution function."""


@rows.elementwise()
def log_ndtr(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The logarithm of `ndtr`, without underflow."""


@rows.elementwise()
def ndtri(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The inverse of `ndtr`."""


@rows.elementwise()
def i0(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The modified Bessel function of order 0."""


@rows.elementwise()
def i1(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The modified Bessel function of order 1."""


@rows.elementwise()
def i0e(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """i0(x) * exp(-abs(x))."""


@rows.elementwise()
def i1e(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """i1(x) * exp(-abs(x))."""


@rows.elementwise()
def beta(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The beta function."""


@rows.elementwise()
def betaln(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The logarithm of the magnitude of the beta function."""


@rows.elementwise()
def gammainc(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The regularised lower incomplete gamma function of order `x1`."""


@rows.elementwise()
def gammaincc(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """1 - gammainc(x1, x2)."""


@rows.elementwise()
def betainc(
    x1: ArrayLike, x2: ArrayLike, x3: ArrayLike, /, out: Out = None, **options: Any
) -> Result:
    """The regularised incomplete beta function of orders `x1` and `x2`."""


@rows.elementwise()
def betaincc(
    x1: ArrayLike, x2: ArrayLike, x3: ArrayLike, /, out: Out = None, **options: Any
) -> Result:
    """1 - betainc(x1, x2, x3)."""


@rows.elementwise()
def stdtr(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """Student's t distribution function, with `x1` degrees of freedom."""


@rows.elementwise()
def xlogy(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """x1 * log(x2), and 0 where `x1` is."""


@rows.elementwise()
def xlog1py(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """x1 * log1p(x2), and 0 where `x1` is."""


@rows.elementwise()
def rel_entr(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """x1 * log(x1 / x2), and 0 where `x1` is."""


@rows.elementwise()
def kl_div(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """rel_entr(x1, x2) - x1 + x2."""


@rows.elementwise()
def iv(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The modified Bessel function of order `x1`."""


@rows.elementwise()
def ive(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """iv(x1, x2) * exp(-abs(x2))."""


@rows.primitive(Family.ELEMENTWISE, public=False, reference=None, gives=_results.polygamma)
def psi_derivative(n: ArrayLike, x: ArrayLike, /) -> Result:
    """The `n`th derivative of `psi`."""


@rows.composite()
def polygamma(n: ArrayLike, x: ArrayLike) -> Array:
    """The `n`th derivative of `psi`."""
    return ax.asarray(psi_derivative(weak(n), weak(x)))


@rows.composite()
def multigammaln(a: ArrayLike, d: int) -> Result:
    """The logarithm of the multivariate gamma function of dimension `d`."""
    a = inexact(a)
    if ax.any(a <= 0.5 * (d - 1)):
        raise ValueError("multigammaln needs a > (d - 1) / 2")
    total = gammaln(a[..., None] - ax.arange(d) / 2).sum(-1)
    return in_order(d * (d - 1) / 4 * numpy.log(numpy.pi) + total, "C")


def _peak(x: Any, axis: Any) -> Any:
    """A constant near the largest element: `floor` has derivative zero."""
    return ax.floor(ax.max(x.real, axis, keepdims=True, initial=-numpy.inf))


def _shifted(x: Any, axis: Any) -> tuple[Any, Any]:
    """`x` less a constant that keeps `exp` from overflowing, and that constant."""
    peak = _peak(x, axis)
    shift = ax.where(ax.isfinite(peak), peak, 0)
    return x - shift, shift


@rows.composite(fuses=True)
def logsumexp(
    a: ArrayLike,
    axis: Axes | None = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Result:
    """log(sum(b * exp(a))), without overflow."""
    a = inexact(a)
    if b is not None:
        a, b = ax.broadcast_arrays(a, b)
    shift = _shifted(a if b is None else ax.where(b == 0, -numpy.inf, a), axis)[1]
    with numpy.errstate(divide="ignore", invalid="ignore", over="ignore"):
        terms = ax.exp(a - shift)
        total = ax.sum(terms if b is None else ax.scale(b, terms), axis, keepdims=True)
        results = [ax.log(abs(total) if return_sign else total) + shift, ax.sign(total)]
    if not keepdims:
        results = [scalar_if_0d(ax.squeeze(part, axes_of(axis, a.ndim))) for part in results]
    return tuple(results) if return_sign else results[0]


@rows.composite(fuses=True)
def softmax(x: ArrayLike, axis: Axes | None = None) -> Array:
    """exp(x), scaled to sum to 1."""
    x = inexact(x)
    weights = ax.exp(x - _peak(x, axis))
    return weights / weights.sum(axis, keepdims=True)


@rows.composite(fuses=True)
def log_softmax(x: ArrayLike, axis: Axes | None = None) -> Array:
    """The logarithm of `softmax`, without underflow."""
    shifted = _shifted(inexact(x), axis)[0]
    return shifted - ax.log(ax.exp(shifted).sum(axis, keepdims=True))
