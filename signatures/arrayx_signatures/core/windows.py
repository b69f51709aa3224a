"""The geometry of sliding windows, over (batch, channel, *spatial) arrays."""

from __future__ import annotations

from typing import NamedTuple

Lengths = tuple[int, ...]
PlainWindows = tuple[Lengths, ...]
"""`tuple(windows)`. Primitives take this, as a call with any other object skips the shortcuts."""


class Windows(NamedTuple):
    """For each spatial axis. Whatever a window reaches outside the image is padding."""

    size: Lengths
    kernel: Lengths
    stride: Lengths
    padding: Lengths
    """How far before the image the first window starts."""
    dilation: Lengths
    counts: Lengths

    def in_three_dimensions(self) -> Windows:
        ones, zeros = (1,) * (3 - len(self.size)), (0,) * (3 - len(self.size))
        return Windows(
            ones + self.size,
            ones + self.kernel,
            ones + self.stride,
            zeros + self.padding,
            ones + self.dilation,
            ones + self.counts,
        )

    def span(self, axis: int) -> int:
        return (self.kernel[axis] - 1) * self.dilation[axis] + 1

    def fitting(self, axis: int, ceil_mode: bool = False) -> int:
        """How many windows the padded image holds. With `ceil_mode` the last may stick out."""
        size, stride, padding = self.size[axis], self.stride[axis], self.padding[axis]
        count = (size + 2 * padding - self.span(axis) + (stride - 1) * ceil_mode) // stride + 1
        return count - (ceil_mode and (count - 1) * stride >= size + padding)

    def padded_length(self, axis: int) -> int:
        reach = (self.counts[axis] - 1) * self.stride[axis] + self.span(axis)
        return max(reach, self.padding[axis] + self.size[axis])

    def image_key(self, axis: int) -> tuple[slice, ...]:
        """Picks the image out of an array that is padded along one axis."""
        start = self.padding[axis]
        return (*[slice(None)] * (axis + 2), slice(start, start + self.size[axis]))

    def tap_key(self, axis: int, tap: int) -> tuple[slice, ...]:
        """Picks one element of each window out of such an array."""
        start, stride = tap * self.dilation[axis], self.stride[axis]
        stop = start + (self.counts[axis] - 1) * stride + 1
        return (*[slice(None)] * (axis + 2), slice(start, stop, stride))


def overhang(length: int, mode: str) -> tuple[int, int]:
    """How far a kernel of this length passes each end, in a mode of `numpy.correlate`."""
    same = length // 2, (length - 1) // 2
    return {"valid": (0, 0), "same": same, "full": (length - 1, length - 1)}[mode]
