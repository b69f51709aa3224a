"""Windows as channels, and back."""

import numpy

from ._declaring import F, cases, refuses
from ._images import SPATIAL


def patches(x, ksizes, strides, rates, padding):
    def positions(length, taps, step, rate):
        span = (taps - 1) * rate + 1
        starts = numpy.arange(0, length if padding == "SAME" else length - span + 1, step)
        before = max(starts[-1] + span - length, 0) // 2
        return [starts - before + tap * rate for tap in range(taps)]

    margin = 10
    padded = numpy.pad(x, [(0, 0), (0, 0), (margin, margin), (margin, margin)])
    rows, columns = map(positions, x.shape[2:], ksizes[-2:], strides[-2:], rates[-2:])
    taps = [padded[..., margin + i[:, None], margin + j] for i in rows for j in columns]
    return numpy.concatenate(taps, 1)


cases(
    "Im2ColExt Col2ImGrad",
    "f(image, 2); f(image, (2, 3), (2, 1), 1, (1, 2)); f(image[0].astype('f2'), 3)",
    pytorch=lambda *arguments: F.unfold(*arguments),
    **SPATIAL,
)
cases(
    "Col2ImExt",
    "f(normal(1, 8, 6), (3, 4), 2); f(normal(6, 12), (4, 5), (2, 3), (2, 1), 1, (1, 2))",
    pytorch=lambda *arguments: F.fold(*arguments),
)
refuses("Col2ImExt", "input", "f(normal(1, 8, 5), (3, 4), 2)")
cases(
    "ExtractImagePatches",
    """f(image, [1, 1, 2, 3], [1, 1, 1, 1], [1, 1, 1, 1]); f(image, (2, 2), (1, 2), (2, 1))
    f(image, (1, 1, 2, 3), (1, 1, 1, 2), (1, 1, 3, 1), 'SAME')
    f(flat.astype('u1'), (1, 4), (3, 3), (1, 1), 'SAME')""",
    formula=patches,
    **SPATIAL,
)
refuses(
    "ExtractImagePatches", "ksizes", "f(image, 5, 1, 1); f(image, (1, 2, 2, 1), 1, 1)", **SPATIAL
)
cases(
    "PixelShuffle",
    """f(normal(1, 8, 2, 3), 2); f(normal(9, 1, 2), 3); f(normal(2, 1, 4, 1, 2), 2); f(t, 1)
    f(integers(0, 9, 4, 2, 2), 2)""",
)
refuses("PixelShuffle", "upscale_factor", "f(t, 2); f(t, 0)")
