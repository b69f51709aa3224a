"""The primitives behind convolution and pooling, on (batch, channel, *spatial) arrays of one dtype.

Each has its transposes beside it, so that the set is closed under differentiation.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy

from ...core._native import Op
from ...core.hints import Array, ArrayLike
from ...core.windows import PlainWindows, by_slices
from ._rows import rows

P = ParamSpec("P")
R = TypeVar("R")


def _primitive(declaration: Callable[P, R]) -> Op[P, R]:
    def reference(*operands: Any, **parameters: Any) -> Any:
        with numpy.errstate(all="ignore"):  # as quiet as the kernels
            return by_slices(f"nn.{declaration.__name__}", numpy, *operands, **parameters)

    return rows.primitive(reference=reference, public=False)(declaration)


@_primitive
def correlation(x: ArrayLike, weight: ArrayLike, /, *, windows: PlainWindows, groups: int) -> Array:
    """The product of each window with each filter of its group."""


@_primitive
def correlation_to_input(
    y: ArrayLike, weight: ArrayLike, /, *, windows: PlainWindows, groups: int
) -> Array:
    """The transpose of `correlation` as a function of `x`."""


@_primitive
def correlation_to_weight(
    y: ArrayLike, x: ArrayLike, /, *, windows: PlainWindows, groups: int
) -> Array:
    """The transpose of `correlation` as a function of `weight`."""


@_primitive
def window_sum(x: ArrayLike, /, *, windows: PlainWindows) -> Array:
    """The sum of each window."""


@_primitive
def window_sum_to_input(y: ArrayLike, /, *, windows: PlainWindows) -> Array:
    """The transpose of `window_sum`."""


@_primitive
def window_max(x: ArrayLike, /, *, windows: PlainWindows) -> tuple[Array, Array]:
    """The maximum of each window, and its index in the flattened plane."""


@_primitive
def window_max_to_input(y: ArrayLike, index: ArrayLike, /, *, windows: PlainWindows) -> Array:
    """Planes of zeros, with `y` added at the indices that `window_max` gave."""
