"""Parameters and steps that the operators on images share."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from ...core.windows import Lengths, Windows
from ._arrays import Floats, Rank, Tensor
from ._options import Length, PositiveCounts

# The batch axis may be left out.
Signals = Annotated[Floats, Rank(2, 3)]
Images = Annotated[Floats, Rank(3, 4)]
Volumes = Annotated[Floats, Rank(4, 5)]
AnySignals = Annotated[Tensor, Rank(2, 3)]
AnyImages = Annotated[Tensor, Rank(3, 4)]
AnyVolumes = Annotated[Tensor, Rank(4, 5)]

SignalBatch = Annotated[Floats, Rank(3)]
ImageBatch = Annotated[Floats, Rank(4)]
VolumeBatch = Annotated[Floats, Rank(5)]


def _without_batch_and_channel(name: str, items: Lengths) -> Lengths:
    if len(items) == 4 and items[:2] != (1, 1):
        raise ValueError(f"{name} of 4 elements must be (1, 1, height, width), not {items}")
    return items[2:] if len(items) == 4 else items


Pair = Annotated[PositiveCounts, _without_batch_and_channel, Length(2)]
PadMode = Literal["VALID", "SAME"]


def check_not_empty(name: str, size: Lengths) -> None:
    if 0 in size:
        raise ValueError(f"{name} must have no empty spatial axis, but their lengths are {size}")


def windows_for(
    name: str, size: Lengths, kernel: Lengths, stride: Lengths, rate: Lengths, mode: PadMode
) -> Windows:
    """`name` is the kernel's. "SAME" pads for ceil(size / stride) windows, with more at the end."""
    spans = [(taps - 1) * gap + 1 for taps, gap in zip(kernel, rate, strict=True)]
    padding, counts = [], []
    for length, span, step in zip(size, spans, stride, strict=True):
        count = (length - (1 if mode == "SAME" else span)) // step + 1
        if count < 1:
            raise ValueError(f"{name} spans {tuple(spans)}, which does not fit in images of {size}")
        padding.append(max((count - 1) * step + span - length, 0) // 2)
        counts.append(count)
    return Windows(size, kernel, stride, tuple(padding), rate, tuple(counts))


def adaptive_size(input: Any, output_size: Lengths, ndim: int) -> Lengths:
    """-1 keeps the length of an axis."""
    counts = Length(ndim)("output_size", output_size)
    if any(count < 1 and count != -1 for count in counts):
        raise ValueError(f"each of output_size must be positive or -1, not {output_size}")
    return tuple(n if m == -1 else m for n, m in zip(input.shape[-ndim:], counts, strict=True))
