"""Checks and small steps that the rows on images share. Each takes the row's name, for errors."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy

from ...core.windows import Lengths, Windows
from ..helpers import at_least_single, inexact, operand

Sizes = int | Sequence[int]
LONGEST = 1 << 40
"""Beyond any real length, and far from overflowing the kernels' 64-bit positions."""


def per_axis(name: str, argument: str, value: Any, ndim: int, least: int = 1) -> Lengths:
    """An integer for each spatial axis, from one for all or a sequence."""
    items = list(value) if numpy.ndim(value) else [value]
    try:
        lengths = tuple(map(operator.index, items))
    except TypeError:
        raise TypeError(f"{name}: {argument} must hold integers, not {value!r}") from None
    if len(lengths) not in (1, ndim):
        raise ValueError(f"{name}: {argument} needs a value for each of {ndim} axes, not {value!r}")
    if min(lengths) < least:
        raise ValueError(f"{name}: {argument} must be at least {least}, not {value!r}")
    if max(lengths) > LONGEST:
        raise ValueError(f"{name}: {argument} must be at most {LONGEST}, not {value!r}")
    return lengths * (ndim // len(lengths))


def positive(name: str, argument: str, value: Any) -> int:
    return per_axis(name, argument, value, 1)[0]


def images(name: str, input: Any, ndim: int) -> tuple[Any, bool]:
    """`input` as (batch, channel, *spatial), and whether it came with the batch axis."""
    x = operand(input)
    if x.ndim not in (ndim + 1, ndim + 2):
        raise ValueError(
            f"{name}: input must have {ndim + 2} dimensions, or {ndim + 1} without a batch, "
            f"but has shape {x.shape}"
        )
    if 0 in x.shape[-ndim:]:
        raise ValueError(f"{name}: input has an empty spatial axis, in shape {x.shape}")
    return (x, True) if x.ndim == ndim + 2 else (x[None], False)


def require_ordered(name: str, x: Any) -> None:
    if x.dtype.kind not in "iufV":
        raise TypeError(f"{name}: input must hold real numbers, not {x.dtype}")


def as_given(y: Any, is_batched: bool) -> Any:
    return y if is_batched else y[0]


def for_sums(x: Any) -> tuple[Any, Any]:
    """`x` in a dtype to add in, and the dtype to give the result."""
    x = inexact(x)
    return at_least_single(x), x.dtype


def sliding(
    name: str,
    size: Lengths,
    kernel: Sizes,
    stride: Sizes,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
) -> Windows:
    """All the windows that fit in an image."""
    ndim = len(size)
    windows = Windows(
        size,
        per_axis(name, "kernel_size", kernel, ndim),
        per_axis(name, "stride", stride, ndim),
        per_axis(name, "padding", padding, ndim, least=0),
        per_axis(name, "dilation", dilation, ndim),
        counts=(),
    )
    counts = tuple(windows.fitting(axis, bool(ceil_mode)) for axis in range(ndim))
    if min(counts) < 1:
        raise ValueError(
            f"{name}: a kernel of size {windows.kernel} and dilation {windows.dilation} does not "
            f"fit in spatial shape {size} with padding {windows.padding}"
        )
    return windows._replace(counts=counts)
