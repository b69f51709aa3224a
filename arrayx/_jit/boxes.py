"""Views as boxes of indices, so that slices of one array can be compared and cut."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from .instructions import View

Box = tuple[range, ...]


def box_of(view: View) -> Box | None:
    """Its indices in an array that starts where the block does, and has the same strides."""
    starts, offset, room = [0] * len(view.shape), view.offset, math.inf
    for axis in sorted(range(len(starts)), key=lambda axis: -view.strides[axis]):
        length, stride = view.shape[axis], view.strides[axis]
        if length > 1:
            if stride <= 0:
                return None
            starts[axis], offset = divmod(offset, stride)
            if (starts[axis] + length) * stride > room:
                return None
            room = stride
    box = tuple(range(start, start + n) for start, n in zip(starts, view.shape, strict=True))
    return None if offset else box


def box_within(view: View, dense: View) -> Box | None:
    """The indices of a view in another that is the whole block, if it is a slice of that."""
    if len(view.shape) != len(dense.shape) or view.dtype != dense.dtype or dense.offset:
        return None
    box, offset = [range(1)] * len(view.shape), view.offset
    for axis in sorted(range(len(box)), key=lambda axis: -dense.strides[axis]):
        length, stride = view.shape[axis], dense.strides[axis]
        start, offset = divmod(offset, stride) if dense.shape[axis] > 1 else (0, offset)
        if start + length > dense.shape[axis] or (length > 1 and view.strides[axis] != stride):
            return None
        box[axis] = range(start, start + length)
    return None if offset else tuple(box)


def packed(view: View, block: int) -> View:
    """A view of all of a new block, with the same shape and the same order in memory."""
    strides, stride = [0] * len(view.shape), view.dtype.itemsize
    for axis in sorted(range(len(strides)), key=lambda axis: abs(view.strides[axis])):
        strides[axis], stride = stride, stride * view.shape[axis]
    return View(block, 0, view.shape, tuple(strides), view.dtype)


def are_alike(one: View, other: View) -> bool:
    """Whether their boxes are in the same array."""

    def form(view: View) -> Any:
        return view.dtype, [
            step * (n > 1) for n, step in zip(view.shape, view.strides, strict=True)
        ]

    return bool(form(one) == form(other))


def size_of(box: Box) -> int:
    return math.prod(map(len, box))


def intersection(boxes: Sequence[Box]) -> Box:
    return tuple(
        range(max(span.start for span in spans), min(span.stop for span in spans))
        for spans in zip(*boxes, strict=True)
    )


def margins(box: Box, inner: Box) -> Iterator[Box]:
    """Boxes that together hold what `inner` leaves of `box`."""
    for axis, (whole, part) in enumerate(zip(box, inner, strict=True)):
        for span in (range(whole.start, part.start), range(part.stop, whole.stop)):
            if span:
                yield (*inner[:axis], span, *box[axis + 1 :])


def relative(box: Box, outer: Box) -> Box:
    pairs = zip(box, outer, strict=True)
    return tuple(range(x.start - y.start, x.stop - y.start) for x, y in pairs)


def sliced(view: View, box: Box) -> View:
    """`view[box]`, for a view that broadcasts to the array that the box is in."""
    spans = box[len(box) - len(view.shape) :]
    spans = tuple(span if n > 1 else range(1) for span, n in zip(spans, view.shape, strict=True))
    offset = sum(span.start * stride for span, stride in zip(spans, view.strides, strict=True))
    return view._replace(offset=view.offset + offset, shape=tuple(map(len, spans)))
