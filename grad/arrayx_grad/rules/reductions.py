"""Derivatives of reductions and scans."""

from __future__ import annotations

from typing import Any

import numpy

from arrayx_signatures.core.rows import ax
from arrayx_signatures.core.specs import is_narrow
from arrayx_signatures.table.helpers import at_least_single, cast
from arrayx_signatures.table.primitives import scale

from .declare import forward_only, linear, rule

Axes = tuple[int, ...]


def _kept(reduced: Any, axes: Axes, keepdims: bool) -> Any:
    """A result, ready to broadcast against the array that it came from."""
    if keepdims or reduced.ndim == 0:
        return reduced
    return reduced[
        tuple([None if axis in axes else slice(None) for axis in range(reduced.ndim + len(axes))])
    ]


linear(ax.reduce_sum, a=lambda g, axes, keepdims: _kept(g, axes, keepdims))
linear(ax.scan_sum, a=lambda g, axis: ax.flip(ax.scan_sum(ax.flip(g, axis), axis=axis), axis))


def _winners(a: Any, out: Any, axes: Axes, keepdims: bool) -> tuple[Any, Any]:
    """Where the extreme is, and among how many elements it is shared."""
    mask = ax.equal(a, _kept(out, axes, keepdims)) | ax.isnan(a)
    count = ax.reduce_sum(mask, axes=axes, keepdims=keepdims)
    return mask, count.astype(numpy.float32 if is_narrow(out.dtype) else out.dtype)


def _push_extreme(t: Any, a: Any, out: Any, axes: Axes, keepdims: bool) -> Any:
    mask, count = _winners(a, out, axes, keepdims)
    return (
        ax.reduce_sum(ax.prims.where(mask, at_least_single(t), 0), axes=axes, keepdims=keepdims)
        / count
    )


def _pull_extreme(g: Any, a: Any, out: Any, axes: Axes, keepdims: bool) -> Any:
    mask, count = _winners(a, out, axes, keepdims)
    return ax.prims.where(mask, _kept(cast(g / count, g.dtype), axes, keepdims), 0)


for extreme in (ax.reduce_max, ax.reduce_min):
    rule(extreme, push={"a": _push_extreme}, pull={"a": _pull_extreme})


def _product_of_others(a: Any, axes: Axes) -> Any:
    """Found without dividing, so that zeros are no special case."""
    last = range(a.ndim - len(axes), a.ndim)
    moved = ax.moveaxis(a, axes, last)
    rows = moved.reshape(
        (*moved.shape[: last.start], numpy.prod(moved.shape[last.start :], dtype=int))
    )
    before = ax.cumulative_prod(rows, axis=-1, include_initial=True)[..., :-1]
    after = ax.cumulative_prod(rows[..., ::-1], axis=-1, include_initial=True)[..., :-1]
    return ax.moveaxis(scale(before, after[..., ::-1]).reshape(moved.shape), last, axes)


rule(
    ax.reduce_prod,
    push={
        "a": lambda t, a, axes, keepdims: ax.reduce_sum(
            scale(t, _product_of_others(a, axes)), axes=axes, keepdims=keepdims
        )
    },
    pull={
        "a": lambda g, a, axes, keepdims: scale(
            _kept(g, axes, keepdims), _product_of_others(a, axes).conj()
        )
    },
)


@forward_only(ax.scan_prod)
def _(t: Any, a: Any, axis: int) -> Any:
    # The product rule over spans that double in length, again without dividing.
    products, slopes, span = ax.moveaxis(a, axis, 0), ax.moveaxis(t, axis, 0), 1
    while span < len(products):
        joined = scale(slopes[span:], products[:-span]) + scale(products[span:], slopes[:-span])
        slopes = ax.concatenate([slopes[:span], joined])
        products = ax.concatenate([products[:span], products[span:] * products[:-span]])
        span *= 2
    return ax.moveaxis(slopes, 0, axis)
