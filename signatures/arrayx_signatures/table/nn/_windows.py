"""The primitives behind convolution and pooling, on (batch, channel, *spatial) arrays of one dtype.

Each has its transposes beside it, so that the set is closed under differentiation.
"""

from __future__ import annotations

from ...core.hints import Array, ArrayLike
from ...core.rows import Family
from ...core.windows import PlainWindows
from .. import _results
from ._rows import rows


@rows.primitive(Family.WINDOW, gives=_results.filtered, public=False)
def correlation(x: ArrayLike, weight: ArrayLike, /, *, windows: PlainWindows, groups: int) -> Array:
    """The product of each window with each filter of its group."""


@rows.primitive(Family.WINDOW, gives=_results.images, public=False)
def correlation_to_input(
    y: ArrayLike, weight: ArrayLike, /, *, windows: PlainWindows, groups: int
) -> Array:
    """The transpose of `correlation` as a function of `x`."""


@rows.primitive(Family.WINDOW, gives=_results.filters, public=False)
def correlation_to_weight(
    y: ArrayLike, x: ArrayLike, /, *, windows: PlainWindows, groups: int
) -> Array:
    """The transpose of `correlation` as a function of `weight`."""


@rows.primitive(Family.WINDOW, gives=_results.pooled, public=False)
def window_sum(x: ArrayLike, /, *, windows: PlainWindows) -> Array:
    """The sum of each window."""


@rows.primitive(Family.WINDOW, gives=_results.unpooled, public=False)
def window_sum_to_input(y: ArrayLike, /, *, windows: PlainWindows) -> Array:
    """The transpose of `window_sum`."""


@rows.primitive(Family.WINDOW, gives=_results.pooled_with_indices, public=False)
def window_max(x: ArrayLike, /, *, windows: PlainWindows) -> tuple[Array, Array]:
    """The maximum of each window, and its index in the flattened plane."""


@rows.primitive(Family.WINDOW, gives=_results.unpooled, public=False)
def window_max_to_input(y: ArrayLike, index: ArrayLike, /, *, windows: PlainWindows) -> Array:
    """Planes of zeros, with `y` added at the indices that `window_max` gave."""
