"""Convolutions."""

from ._declaring import F, cases, normal, refuses, torch
from ._images import SPATIAL, gradient, masked

SAMPLES = SPATIAL | {
    "w1": normal(2, 2, 2),
    "w2": normal(2, 2, 2, 3),
    "w3": normal(2, 2, 2, 2, 1),
    "b": normal(2),
}


def plain(x, weight, bias, stride, padding, dilation, groups):
    convolve = getattr(F, f"conv{weight.ndim - 2}d")
    padding = padding.lower() if isinstance(padding, str) else padding
    return convolve(x.to(weight.dtype), weight, bias, stride, padding, dilation, groups).to(x.dtype)


def general(x, weight, bias, stride, padding, dilation, transposed, output_padding, groups):
    if not transposed:
        return plain(x, weight, bias, stride, padding, dilation, groups)
    if padding == "same":
        blank = torch.zeros(len(x), weight.shape[1] * groups, *x.shape[2:])
        return gradient(lambda z: plain(z, weight, None, 1, "same", dilation, groups), x, blank)
    convolve = getattr(F, f"conv_transpose{weight.ndim - 2}d")
    padding = 0 if padding == "valid" else padding
    return convolve(x, weight, bias, stride, padding, output_padding, groups, dilation)


def gradients(dout, x, weight, bias, stride, padding, dilation, transposed, extra, groups, mask):
    if bias is None:
        bias = torch.zeros(dout.shape[1 - weight.ndim])
    options = stride, padding, 1 if dilation == (1, 1) else dilation, transposed, extra, groups
    return masked(gradient(lambda *args: general(*args, *options), dout, x, weight, bias), mask)


for rank, x, w in (1, "signal", "w1"), (2, "image", "w2"), (3, "volume", "w3"):
    cases(
        f"Conv{rank}DExt",
        f"""f({x}, {w}); f({x}, {w}[:, :1], b, 2, 1, 2, 2)
        f({x}[0], {w}, b, padding={(1, 0, 2)[:rank]})""",
        pytorch=plain,
        **SAMPLES,
    )
    cases(
        f"Conv{rank}DPadding",
        f"""f({x}, {w}); f({x}, {w}, b, 2, 'VALID'); f({x}[0], {w}, padding='same')
        f({x}, {w}[:, :1], b, 1, 'same', 3, 2)""",
        pytorch=plain,
        **SAMPLES,
    )
    refuses(f"Conv{rank}DPadding", "stride", f"f({x}, {w}, None, 2, 'same')", **SAMPLES)
    refuses(f"Conv{rank}DExt", "groups", f"f({x}, {w}, groups=2); f({x}, {w}, groups=0)", **SAMPLES)
cases(
    "Conv2DExt",
    """f(image.astype(bfloat16), w2.astype(bfloat16)); f(image.astype('f2'), w2); f(image[:0], w2)
    f(image.astype('f8'), w2.astype('f8'), None, (2, 1), (0, 1), (1, 2))""",
    pytorch=plain,
    **SAMPLES,
)
cases(
    "ConvTranspose2D",
    "f(image, w2); f(image, w2[:, :1], b, (2, 3), 1, (1, 2), 2, 2); f(image[0], w2, b)",
    pytorch=lambda *arguments: F.conv_transpose2d(*arguments),
    **SAMPLES,
)
cases(
    "Convolution",
    """f(image, w2); f(signal, w1, b, 2, 1); f(volume, w3[:, :1], b, 1, (1, 0, 1), 2, groups=2)
    f(image, w2[:, :1], b, 2, 1, 2, True, (1, 0), 2); f(signal, w1, transposed=True)
    f(volume, w3, None, (1, 2, 1), transposed=True); f(image[0], w2)""",
    pytorch=general,
    **SAMPLES,
)
cases(
    "ConvolutionStr",
    """f(image, w2); f(image, w2[:, :1], b, 1, 'same', (3, 2), groups=2); f(signal, w1, b, 2)
    f(volume, w3, padding='same'); f(image, w2, b, 2, 'valid', 1, True, 1)
    f(image, w2, None, 1, 'same', (3, 1), True)""",
    pytorch=general,
    **SAMPLES,
)
cases(
    "ConvolutionGrad",
    """f(normal(1, 2, 3, 3), image, w2); f(normal(2, 2, 3), signal, w1, b, 2, 1)
    f(normal(1, 2, 7, 11), image, w2[:, :1], b, 2, 1, 2, True, (0, 0), 2, (1, 1, 1))
    f(normal(2, 2, 11), signal, w1, None, 2, 0, 1, True, 1); f(normal(2, 3, 3), image[0], w2)
    f(normal(1, 2, 2, 3, 3), volume, w3, output_mask=(False, True, False))""",
    pytorch=gradients,
    **SAMPLES,
)
cases(
    "ConvolutionStrGrad",
    """f(normal(1, 2, 3, 3), image, w2); f(normal(2, 2, 11), signal, w1, b, 2, 'valid', 1, True, 1)
    f(flat, image, w2[:, :1], b, 1, 'same', (3, 2), groups=2, output_mask=(1, 0, 1))""",
    pytorch=gradients,
    **SAMPLES,
)
refuses("Convolution ConvolutionStr", "output_padding", "f(image, w2, output_padding=1)", **SAMPLES)
refuses("ConvolutionStr", "stride", "f(image, w2, None, 2, 'same', 1, True)", **SAMPLES)
refuses("ConvolutionStr Conv2DPadding", "padding", "f(image, w2, padding='full')", **SAMPLES)
refuses("ConvolutionGrad", "dout", "f(image, image, w2)", **SAMPLES)
refuses(
    "ConvolutionGrad",
    "output_mask",
    "f(image, image, w2[..., :1, :1], output_mask=(1, 1))",
    **SAMPLES,
)
