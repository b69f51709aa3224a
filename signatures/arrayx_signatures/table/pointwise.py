"""Rows that work element by element but are not ufuncs, and whole-array comparisons."""

from __future__ import annotations

from typing import Any

from ..core.hints import NO_VALUE, Array, ArrayLike, Result
from ..core.rows import (
    primitive,
    routine,
)


@routine()
def clip(
    a: ArrayLike,
    a_min: ArrayLike | None = NO_VALUE,
    a_max: ArrayLike | None = NO_VALUE,
    out: Array | None = None,
    *,
    min: ArrayLike | None = NO_VALUE,
    max: ArrayLike | None = NO_VALUE,
    **kwargs: Any,
) -> Result:
    """The values limited to an interval."""


@primitive(method=True)
def round(a: ArrayLike, decimals: int = 0, out: Array | None = None) -> Result:
    """The values rounded to some decimals, halves to even."""


@routine()
def around(a: ArrayLike, decimals: int = 0, out: Array | None = None) -> Result:
    """The same as `round`."""


@routine()
def fix(x: ArrayLike, out: Array | None = None) -> Result:
    """The values rounded towards zero."""


@routine()
def angle(z: ArrayLike, deg: bool = False) -> Result:
    """The argument of complex numbers."""


@routine()
def sinc(x: ArrayLike) -> Result:
    """sin(pi x) / (pi x), and 1 at zero."""


@primitive()
def i0(x: ArrayLike) -> Array:
    """The modified Bessel function of the first kind and order zero."""


@routine(writes="x")
def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike | None = None,
    neginf: ArrayLike | None = None,
) -> Result:
    """The values with NaN and infinities replaced by finite numbers."""


@routine(view_of="a")
def real_if_close(a: ArrayLike, tol: ArrayLike = 100) -> Array:
    """The real part if every imaginary part is negligible, else `a`."""


@routine()
def isreal(x: ArrayLike) -> Result:
    """Whether each imaginary part is zero."""


@routine()
def iscomplex(x: ArrayLike) -> Result:
    """Whether each imaginary part is non-zero."""


@routine()
def isposinf(x: ArrayLike, out: Array | None = None) -> Result:
    """Whether each value is positive infinity."""


@routine()
def isneginf(x: ArrayLike, out: Array | None = None) -> Result:
    """Whether each value is negative infinity."""


@routine()
def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> Result:
    """Whether each pair of values agrees within a tolerance."""


@routine()
def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> bool:
    """Whether all pairs of values agree within a tolerance."""


@routine()
def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and elements."""


@routine()
def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    """Whether two arrays have the same elements once broadcast."""


@routine()
def packbits(a: ArrayLike, /, axis: int | None = None, bitorder: str = "big") -> Array:
    """Truth values packed eight to a byte."""


@routine()
def unpackbits(
    a: ArrayLike, /, axis: int | None = None, count: int | None = None, bitorder: str = "big"
) -> Array:
    """The bits of bytes, one to an element."""
