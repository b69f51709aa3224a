"""Ufuncs for exponentials, logarithms and angles."""

from __future__ import annotations

from typing import Any

from ..core.hints import ArrayLike, Out, Result
from ..core.rows import (
    elementwise,
)


@elementwise()
def exp(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """e**x."""


@elementwise()
def exp2(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """2**x."""


@elementwise()
def expm1(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """e**x - 1, accurate near zero."""


@elementwise()
def log(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The natural logarithm."""


@elementwise()
def log2(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The logarithm to base 2."""


@elementwise()
def log10(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The logarithm to base 10."""


@elementwise()
def log1p(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """log(1 + x), accurate near zero."""


@elementwise(is_associative=True)
def logaddexp(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """log(e**x1 + e**x2), without overflow."""


@elementwise(is_associative=True)
def logaddexp2(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """log2(2**x1 + 2**x2), without overflow."""


@elementwise()
def sin(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The sine."""


@elementwise()
def cos(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The cosine."""


@elementwise()
def tan(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The tangent."""


@elementwise(aliases=("asin",))
def arcsin(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The inverse sine."""


@elementwise(aliases=("acos",))
def arccos(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The inverse cosine."""


@elementwise(aliases=("atan",))
def arctan(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The inverse tangent."""


@elementwise(aliases=("atan2",))
def arctan2(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The angle of the point whose ordinate is `x1` and abscissa `x2`."""


@elementwise()
def sinh(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The hyperbolic sine."""


@elementwise()
def cosh(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The hyperbolic cosine."""


@elementwise()
def tanh(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The hyperbolic tangent."""


@elementwise(aliases=("asinh",))
def arcsinh(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The inverse hyperbolic sine."""


@elementwise(aliases=("acosh",))
def arccosh(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The inverse hyperbolic cosine."""


@elementwise(aliases=("atanh",))
def arctanh(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The inverse hyperbolic tangent."""


@elementwise()
def deg2rad(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """Radians from degrees."""


@elementwise()
def radians(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The same as `deg2rad`."""


@elementwise()
def rad2deg(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """Degrees from radians."""


@elementwise()
def degrees(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The same as `rad2deg`."""
