"""The rules for the two kinds of filter: a correlation and a recurrence.

Each pullback is written in these two, so it runs in compiled code and can be differentiated.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy

from arrayx_signatures import lazy
from arrayx_signatures.core._native import innermost_level
from arrayx_signatures.core.rows import ax

from ..custom import custom_vjp
from .constants import plain

_LARGE_KERNEL = 1000
"""ndimage keeps a table that grows as the square of the kernel's size."""


def _beside(like: Any, values: Any) -> Any:
    return ax.asarray(values, device=like.device)


def _followed(*arrays: Any) -> tuple[bool, ...]:
    """Which of these may need a cotangent. A batch may hide a derivative, so it counts."""
    return tuple(innermost_level([each]) is not None for each in arrays)


def correlation(x: Any, weights: Any, skips_zeros: bool = False) -> Any:
    """The sum of `x[i + k] * conj(weights[k])` over `k`, at each `i` where all of them fit.

    With `skips_zeros`, a NaN does not spread through a weight that is zero.
    """
    dtype = ax.result_type(x, weights)
    wanted = _followed(x, weights)
    return _correlation(skips_zeros, wanted, ax.asarray(x, dtype), ax.asarray(weights, dtype))


@functools.partial(custom_vjp, nondiff_argnums=(0, 1))
def _correlation(skips_zeros: bool, wanted: Any, x: Any, weights: Any) -> Any:
    return _beside(x, _correlate(plain(x), plain(weights), skips_zeros))


def _correlate(x: Any, weights: Any, skips_zeros: bool) -> Any:
    windows = numpy.lib.stride_tricks.sliding_window_view(x, weights.shape)
    shape, largest = windows.shape[: x.ndim], abs(weights).max(initial=0)
    is_line = weights.size in weights.shape
    suits_ndimage = (
        x.dtype.char in "fdFD"
        and weights.size <= min(numpy.prod(shape), _LARGE_KERNEL)
        and 2.0**-10 < largest < numpy.inf  # it takes a tiny weight, or a NaN, for zero
        and (is_line or skips_zeros or weights.all() or numpy.isfinite(x).all())
    )
    if not suits_ndimage:
        axes = list(range(2 * x.ndim))
        if skips_zeros and not is_line and not weights.all() and not numpy.isfinite(x).all():
            return windows[..., weights != 0] @ weights[weights != 0].conj()
        return numpy.einsum(windows, axes, weights.conj(), axes[x.ndim :], order="C")
    ndimage = lazy.load("scipy.ndimage")
    if is_line:
        whole = ndimage.correlate1d(x, weights.ravel(), weights.shape.index(weights.size))
    else:
        whole = ndimage.correlate(x, weights, mode="constant")
    return whole[
        tuple(slice(k // 2, k // 2 + n) for k, n in zip(weights.shape, shape, strict=True))
    ]


def _correlation_forward(skips_zeros: bool, wanted: Any, x: Any, weights: Any) -> Any:
    kept = weights if wanted[0] else (), x if wanted[1] else ()
    return _correlation(skips_zeros, wanted, x, weights), kept


def _correlation_backward(skips_zeros: bool, wanted: Any, kept: Any, g: Any) -> Any:
    weights, x = kept
    by_x = None
    if wanted[0]:
        small, large = sorted((weights, g), key=ax.size)
        padded = ax.pad(large, [(k - 1, k - 1) for k in small.shape])
        by_x = correlation(padded, ax.flip(small).conj())
    return by_x, correlation(x, g) if wanted[1] else None


_correlation.defvjp(_correlation_forward, _correlation_backward)


def recurrence(b: Any, a: Any, x: Any, state: Any) -> Any:
    """`lfilter` along the last axis, and its final state. All have one dtype, and `a[0]` is 1."""
    return _recurrence(_followed(b, a, x), b, a, x, state)


@functools.partial(custom_vjp, nondiff_argnums=(0,))
def _recurrence(wanted: Any, b: Any, a: Any, x: Any, state: Any) -> Any:
    results = lazy.load("scipy.signal").lfilter(plain(b), plain(a), plain(x), zi=plain(state))
    return tuple(_beside(x, each) for each in results)


def _recurrence_forward(wanted: Any, b: Any, a: Any, x: Any, state: Any) -> Any:
    y, final = _recurrence(wanted, b, a, x, state)
    return (y, final), (b, a, x if wanted[0] else (), y if wanted[1] else ())


def _recurrence_backward(wanted: Any, kept: Any, cotangents: Any) -> Any:
    """As polynomials in the delay, `b x + state - a y` is n zeros and then the final state.

    The multipliers of those equations obey the recurrence of `a`, backward in time.
    """
    (b, a, x, y), (by_y, by_final) = kept, cotangents
    n, order, row = by_y.shape[-1], by_final.shape[-1], (None,) * (by_y.ndim - 1)
    multipliers = by_y
    if len(a) > 1:
        # The last multipliers are given, and reach the others through the recurrence's state.
        given = ax.concatenate([ax.zeros_like(by_final[..., : len(a) - 2]), by_final], -1)
        start = -correlation(given, a[1:][row])[..., len(a) - 2 :: -1]
        backward, _ = recurrence(ax.ones_like(a[:1]), a.conj(), by_y[..., ::-1], start)
        multipliers = backward[..., ::-1]
    multipliers = ax.concatenate([multipliers, by_final], -1)

    def lagged(signal: Any, count: int) -> Any:
        return correlation(multipliers[..., : n + count - 1], signal).ravel()

    return (
        lagged(x, len(b)) if wanted[0] else None,
        -lagged(y, len(a)) if wanted[1] else None,
        correlation(multipliers[..., : n + len(b) - 1], b[row]) if wanted[2] else None,
        multipliers[..., :order],
    )


_recurrence.defvjp(_recurrence_forward, _recurrence_backward)
