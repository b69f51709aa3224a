"""Convolution, pooling, padding and resampling."""

import math

import numpy

from ._entries import maps, normal, uniform


def like_pytorch(operators, call, backward="", **samples):
    maps(operators, f"nn.{call}", f"F.{call}", backward=backward, **samples)


def image(ndim, channels=2):
    return normal(2, channels, *[5, 4, 6][:ndim])


# Convolution

for n in (1, 2, 3):
    arrays = {"x": image(n, 4), "weight": normal(6, 2, *[2, 3, 2][:n]), "bias": normal(6)}
    like_pytorch(
        f"Conv{n}DExt" + " Convolution" * (n == 2),
        f"conv{n}d(x, weight, bias, stride, padding, dilation, groups)",
        "ConvolutionGrad" * (n == 2),
        **arrays,
        stride=2,
        padding=1,
        dilation=2,
        groups=2,
    )
    like_pytorch(
        f"Conv{n}DPadding" + " ConvolutionStr" * (n == 2),
        f"conv{n}d(x, weight, bias, 1, 'same', dilation, groups)",
        "ConvolutionStrGrad" * (n == 2),
        **arrays,
        dilation=1,
        groups=2,
    )
like_pytorch(
    "ConvTranspose2D",
    "conv_transpose2d(x, weight, bias, stride, padding, output_padding, groups, dilation)",
    x=image(2),
    weight=normal(2, 3, 3, 2),
    bias=normal(6),
    stride=2,
    padding=1,
    output_padding=1,
    groups=2,
    dilation=1,
)


def bias_add(x, bias):
    return numpy.stack([x[:, channel] + bias[channel] for channel in range(len(bias))], 1)


maps(
    "BiasAdd",
    "x + bias[:, None, None]",
    bias_add,
    backward="BiasAddGrad",
    x=normal(2, 2, 1, 3),
    bias=normal(2),
    by="a loop",
)

WINDOWS = {"kernel_size": (2, 3), "dilation": (2, 1), "padding": 1, "stride": 2}
like_pytorch(
    "Im2ColExt", "unfold(x, kernel_size, dilation, padding, stride)", x=image(2), **WINDOWS
)
like_pytorch(
    "Col2ImExt",
    "fold(x, output_size, kernel_size, dilation, padding, stride)",
    "Col2ImGrad",
    x=normal(2, 12, 6),
    output_size=(5, 4),
    **WINDOWS,
)


def image_patches(x, k, strides, rates):
    """Each patch is listed row by row, with the channels last."""
    span = (k - 1) * rates + 1
    tops, lefts = (range(0, n - span + 1, strides) for n in x.shape[2:])
    out = numpy.empty((len(x), k * k * x.shape[1], len(tops), len(lefts)))
    for i, top in enumerate(tops):
        for j, left in enumerate(lefts):
            patch = x[:, :, top : top + span : rates, left : left + span : rates]
            out[:, :, i, j] = patch.transpose(0, 2, 3, 1).reshape(len(x), -1)
    return out


maps(
    "ExtractImagePatches",
    "n, c, h, w = x.shape; rows = (h - (k - 1) * rates - 1) // strides + 1; "
    "nn.unfold(x, k, rates, 0, strides).reshape(n, c, k * k, -1).swapaxes(1, 2)"
    ".reshape(n, k * k * c, rows, -1)",
    image_patches,
    by="a loop",
    x=normal(1, 2, 5, 6),
    k=2,
    strides=2,
    rates=2,
)

# Pooling

POOL = {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True}
AVERAGE = "x, kernel_size, stride, padding, ceil_mode, count_include_pad"
like_pytorch(
    "AvgPool",
    "avg_pool2d(x, kernel_size, strides)",
    "AvgPoolGrad",
    x=image(2),
    kernel_size=2,
    strides=1,
)
like_pytorch("AvgPool1D", f"avg_pool1d({AVERAGE})", x=image(1), **POOL, count_include_pad=False)
for n, names, divisor in (
    (2, "AvgPool2D AvgPool2DGrad", None),
    (3, "AvgPool3DExt AvgPool3DGradExt", 5),
):
    forward, backward = names.split()
    like_pytorch(
        forward,
        f"avg_pool{n}d({AVERAGE}, divisor_override)",
        backward,
        x=image(n),
        **POOL,
        count_include_pad=True,
        divisor_override=divisor,
    )
like_pytorch("AdaptiveAvgPool1D", "adaptive_avg_pool1d(x, output_size)", x=image(1), output_size=3)
for n in (2, 3):
    like_pytorch(
        f"AdaptiveAvgPool{n}DExt",
        f"adaptive_avg_pool{n}d(x, output_size)",
        f"AdaptiveAvgPool{n}DGradExt",
        x=image(n),
        output_size=3,
    )
for n in (1, 2):
    like_pytorch(
        f"AdaptiveMaxPool{n}D",
        f"adaptive_max_pool{n}d(x, output_size, return_indices=True)",
        x=image(n),
        output_size=3,
    )
# A mask only tells the gradient where the maxima were, as the indices do.
like_pytorch(
    "FuncMaxPool2D MaxPoolWithIndices MaxPoolWithMask",
    "max_pool2d(x, kernel_size, stride, padding, dilation, ceil_mode, return_indices=True)",
    "MaxPoolGradWithIndices MaxPoolGradWithMask",
    x=image(2),
    **POOL,
    dilation=(2, 1),
)
like_pytorch(
    "MaxUnpool2DExt",
    "max_unpool2d(x, indices, kernel_size, stride, padding, output_size)",
    x=normal(1, 1, 2, 2),
    indices=numpy.array([[[[1, 6], [12, 11]]]]),
    kernel_size=2,
    stride=None,
    padding=0,
    output_size=(5, 4),
)

# Padding and shuffling

like_pytorch(
    "ConstantPadND", "pad(x, padding, value=value)", x=image(2), padding=(1, -1, 0, 2), value=0.5
)
for n in (1, 2, 3):
    for name, mode in ("Reflection", "reflect"), ("Replication", "replicate"):
        like_pytorch(
            f"{name}Pad{n}D",
            f"pad(x, padding, '{mode}')",
            f"{name}Pad{n}DGrad",
            x=image(n),
            padding=(3, 1, 0, 2, 1, 1)[: 2 * n],
        )
like_pytorch("PixelShuffle", "pixel_shuffle(x, upscale_factor)", x=image(2, 8), upscale_factor=2)

# Resampling

for n in (2, 3):
    like_pytorch(
        f"GridSampler{n}D",
        "grid_sample(x, grid, mode, padding_mode, align_corners)",
        f"GridSampler{n}DGrad",
        x=image(n),
        grid=uniform(2, *[2] * n, n, low=-1.3, high=1.3),
        mode="bilinear",
        padding_mode="zeros",
        align_corners=False,
    )
for n in (1, 2, 3):
    like_pytorch(
        f"UpsampleNearest{n}D",
        "interpolate(x, output_size, scales)",
        f"UpsampleNearest{n}DGrad",
        x=image(n),
        output_size=None,
        scales=1.5,
    )
for n, mode in (1, "linear"), (2, "bilinear"), (2, "bicubic"), (3, "trilinear"):
    name = f"Upsample{mode.capitalize()}{n}D"
    like_pytorch(
        name,
        f"interpolate(x, output_size, scales, '{mode}', align_corners)",
        f"{name}Grad",
        x=image(n),
        output_size=7,
        scales=None,
        align_corners=False,
    )
like_pytorch(
    "ResizeLinear1D ResizeD",
    "interpolate(x, size, mode='linear', align_corners=True)",
    "ResizeLinear1DGrad",
    x=image(1),
    size=8,
)
like_pytorch(
    "ResizeNearestNeighbor ResizeNearestNeighborV2",
    "interpolate(x, size)",
    "ResizeNearestNeighborGrad ResizeNearestNeighborV2Grad",
    x=image(2),
    size=(7, 3),
)


def triangle(distance):
    return max(1 - distance, 0)


def keys_cubic(d):
    return 1.25 * d**3 - 2.25 * d**2 + 1 if d <= 1 else -0.75 * d**3 + 3.75 * d**2 - 6 * d + 3


def from_the_corner(weight_at):
    """With neither of their flags, these operators read output i at i * length / size."""

    def matrix(length, count):
        weights = numpy.zeros((count, length))
        for i in range(count):
            point = i * length / count
            for tap in range(math.floor(point) - 1, math.floor(point) + 3):
                weights[i, min(max(tap, 0), length - 1)] += weight_at(abs(point - tap))
        return weights

    return lambda x, size: matrix(x.shape[2], size[0]) @ x @ matrix(x.shape[3], size[1]).T


for name, mode, weight_at in (
    ("ResizeBilinearV2", "bilinear", triangle),
    ("ResizeBicubic", "bicubic", keys_cubic),
):
    maps(
        name,
        "u, v = (2 * ax.arange(m) * n / m / (n - 1) - 1 for m, n in zip(size, x.shape[2:])); "
        "grid = ax.stack([ax.stack(ax.meshgrid(v, u), -1)] * len(x)); "
        f"nn.grid_sample(x, grid, '{mode}', 'border', True)",
        from_the_corner(weight_at),
        backward=f"{name.removesuffix('V2')}Grad",
        by="a loop",
        x=normal(1, 1, 3, 5),
        size=(8, 4),
    )
