"""Means over windows."""

import numpy

from ._declaring import F, cases, refuses
from ._images import SPATIAL, gradient


def pool_channels_last(x, kernel, strides, pad_mode, data_format):
    """By way of NaN for the padding, which the mean leaves out."""
    margins = [(0, 0)]
    for length, taps, step in zip(x.shape[1:3], kernel, strides, strict=True):
        total = max(taps - (length % step or step), 0) * (pad_mode == "SAME")
        margins.append((total // 2, total - total // 2))
    padded = numpy.pad(x, [*margins, (0, 0)], constant_values=numpy.nan)
    windows = numpy.lib.stride_tricks.sliding_window_view(padded, kernel, (1, 2))
    return numpy.nanmean(windows[:, :: strides[0], :: strides[1]], (4, 5))


def unpool_channels_last(x, out, dout, *options):
    units = numpy.eye(x.size, dtype=x.dtype).reshape(-1, *x.shape)
    slopes = [(pool_channels_last(unit, *options) * dout).sum() for unit in units]
    return numpy.reshape(slopes, x.shape)


def pool(rank):
    def call(x, kernel, stride, *options):
        return getattr(F, f"avg_pool{rank}d")(x, kernel, stride or kernel, *options)

    return call


def adaptive_pool(rank):
    def call(x, size):
        size = [None if n == -1 else n for n in size] if isinstance(size, tuple) else size
        return getattr(F, f"adaptive_avg_pool{rank}d")(x, size)

    return call


cases(
    "AvgPool",
    """f(image, 2); f(image); f(image, (2, 3), 2); f(image, 2, 1, 'same')
    f(image, 4, (3, 2), 'SAME')
    f(image, 6, 1, 'SAME'); f(image, 1, 3, 'SAME'); f(image, (1, 1, 3, 2), (1, 1, 1, 2))
    f(image.astype('f2'), 3, 2, 'SAME'); f(image.astype('f8'), 3)""",
    **SPATIAL,
)
cases(
    "AvgPool",
    "f(image, (2, 3), (1, 2), 'SAME', 'NHWC'); f(image, (1, 2), (1, 1), 'VALID', 'NHWC')",
    formula=pool_channels_last,
    **SPATIAL,
)
cases(
    "AvgPoolGrad",
    """f(image, flat, flat); f(image, normal(1, 2, 2, 2), normal(1, 2, 2, 2), 2, 2)
    f(image, normal(1, 2, 2, 3), normal(1, 2, 2, 3), (3, 4), 2, 'SAME')""",
    differentiate=False,
    **SPATIAL,
)
cases(
    "AvgPoolGrad",
    "f(image, normal(1, 2, 2, 5), normal(1, 2, 2, 5), (2, 3), (1, 2), 'SAME', 'NHWC')",
    formula=unpool_channels_last,
    differentiate=False,
    **SPATIAL,
)
refuses("AvgPool", "kernel_size", "f(image, 5); f(image, 0); f(image, (1, 2, 2, 1))", **SPATIAL)
refuses("AvgPool", "pad_mode", "f(image, pad_mode='PAD')", **SPATIAL)
refuses("AvgPoolGrad", "dout", "f(image, image, image, 2)", **SPATIAL)

cases(
    "AvgPool1D",
    "f(signal, 2); f(signal, (3,), 2, 1, True, False); f(signal[0], 2, ceil_mode=True)",
    pytorch=pool(1),
    **SPATIAL,
)
cases(
    "AvgPool2D",
    """f(image, 2, 2); f(image, (3, 2), (2, 1), 1, True); f(image[0], 3, 2, 1, True, False)
    f(image, 2, 3, 1, True); f(image, 2, 1, divisor_override=3); f(image.astype('f2'), 2, ())""",
    pytorch=pool(2),
    **SPATIAL,
)
cases(
    "AvgPool3DExt",
    "f(volume, 2); f(volume[0], 3, 2, 1, True, False); f(volume, (1, 2, 3), divisor_override=5)",
    pytorch=pool(3),
    **SPATIAL,
)
for name, rank, calls in [
    (
        "AvgPool2DGrad",
        2,
        """f(normal(1, 2, 2, 2), image, 2, 2); f(normal(2, 3, 3), image[0], 3, 2, 1, True, False)
        f(normal(1, 2, 3, 4), image, 2, 1, divisor_override=3)""",
    ),
    (
        "AvgPool3DGradExt",
        3,
        """f(normal(1, 2, 1, 2, 1), volume, 2)
        f(normal(2, 2, 3, 2), volume[0], 3, 2, 1, True, False)
        f(normal(1, 2, 1, 2, 1), volume, 2, divisor_override=3)""",
    ),
]:
    cases(
        name,
        calls,
        pytorch=lambda dy, x, *more, rank=rank: gradient(lambda x: pool(rank)(x, *more), dy, x),
        **SPATIAL,
    )
refuses("AvgPool2D", "divisor_override", "f(image, 2, 2, divisor_override=0)", **SPATIAL)
refuses("AvgPool2D", "padding", "f(image, 2, 2, 2); f(image, 2, 2, -1)", **SPATIAL)

for name, rank, calls in [
    ("AdaptiveAvgPool1D", 1, "f(signal, (3,)); f(signal[0], 7); f(signal, 1)"),
    ("AdaptiveAvgPool2DExt", 2, "f(image, (3, 2)); f(image[0], 6); f(image, (2, -1))"),
    ("AdaptiveAvgPool3DExt", 3, "f(volume, (2, 3, 2)); f(volume[0], 1); f(volume, (-1, 2, 4))"),
]:
    cases(name, calls, pytorch=adaptive_pool(rank), **SPATIAL)
cases(
    "AdaptiveAvgPool2DGradExt",
    "f(normal(1, 2, 3, 2), image); f(normal(2, 1, 7), image[0])",
    pytorch=lambda dy, x: gradient(lambda x: F.adaptive_avg_pool2d(x, dy.shape[-2:]), dy, x),
    **SPATIAL,
)
cases(
    "AdaptiveAvgPool3DGradExt",
    "f(normal(1, 2, 2, 3, 2), volume); f(normal(2, 1, 1, 1), volume[0])",
    pytorch=lambda dy, x: gradient(lambda x: F.adaptive_avg_pool3d(x, dy.shape[-3:]), dy, x),
    **SPATIAL,
)
refuses("AdaptiveAvgPool2DExt", "output_size", "f(image, (0, 2)); f(image, (1, 2, 3))", **SPATIAL)
