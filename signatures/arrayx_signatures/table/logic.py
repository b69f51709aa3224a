"""Ufuncs for comparisons, truth values and bits."""

from __future__ import annotations

from typing import Any

from ..core.hints import ArrayLike, Out, Result
from ..core.rows import (
    elementwise,
)


@elementwise(operator="eq")
def equal(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """x1 == x2."""


@elementwise(operator="ne")
def not_equal(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """x1 != x2."""


@elementwise(operator="lt")
def less(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """x1 < x2."""


@elementwise(operator="le")
def less_equal(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """x1 <= x2."""


@elementwise(operator="gt")
def greater(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """x1 > x2."""


@elementwise(operator="ge")
def greater_equal(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """x1 >= x2."""


@elementwise()
def isfinite(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """Whether the value is neither infinite nor NaN."""


@elementwise()
def isinf(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """Whether the value is infinite."""


@elementwise()
def isnan(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """Whether the value is NaN."""


@elementwise()
def isnat(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """Whether the date or duration is NaT."""


@elementwise()
def signbit(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """Whether the sign bit is set."""


@elementwise(is_associative=True)
def logical_and(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """Whether both are true."""


@elementwise(is_associative=True)
def logical_or(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """Whether either is true."""


@elementwise(is_associative=True)
def logical_xor(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """Whether exactly one is true."""


@elementwise()
def logical_not(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """Whether the value is false."""


@elementwise(operator="and", is_associative=True)
def bitwise_and(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The bits that are set in both."""


@elementwise(operator="or", is_associative=True)
def bitwise_or(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The bits that are set in either."""


@elementwise(operator="xor", is_associative=True)
def bitwise_xor(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The bits that are set in exactly one."""


@elementwise(operator="invert", aliases=("bitwise_invert", "bitwise_not"))
def invert(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """Every bit flipped."""


@elementwise(operator="lshift", aliases=("bitwise_left_shift",))
def left_shift(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The bits moved towards the high end."""


@elementwise(operator="rshift", aliases=("bitwise_right_shift",))
def right_shift(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The bits moved towards the low end."""


@elementwise()
def bitwise_count(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """How many bits of the magnitude are set."""
