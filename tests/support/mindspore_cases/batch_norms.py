"""Batch norms and their gradients."""

from ._backward import masked
from ._declaring import F, cases, normal, refuses, torch, uniform

SAMPLES = {
    "image": normal(2, 3, 1, 3),  # it has three channels in either layout
    "g": normal(2, 3, 1, 3, seed=1),
    "w": normal(3, seed=1),
    "b": normal(3, seed=2),
    "m": normal(3, seed=3),
    "var": uniform(3),
}
USUAL = {"parameters": "scale bias mean variance", **SAMPLES}


def along_channels(x, layout="NCHW"):
    return x.movedim(-1, 1) if layout == "NHWC" else x


def moments(x):
    variance, mean = torch.var_mean(x.detach().transpose(0, 1).flatten(1), 1, correction=0)
    return mean, variance


def batch_norm(x, scale, bias, mean, variance, is_training, eps, momentum, layout):
    x, running = along_channels(x, layout), (mean.detach(), variance.detach())
    y = F.batch_norm(x, *running, scale, bias, is_training, momentum, eps)
    saved = moments(x) if is_training else running
    return y.movedim(1, -1) if layout == "NHWC" else y, *saved, *saved


# MindSpore's CPU kernel fills only some of the outputs.
cases(
    "BatchNorm",
    """f(image, w, b, m, var, True); f(x, w, b, m, var, True, 0.1, 0.7); f(t, w, b, m, var, True)
    f(t.astype('f2'), w, b, m, var, True)""",
    compared=lambda y, *saved: (y, *saved[2:]),
    **USUAL,
)
cases(
    "BatchNorm",
    "f(x, w, b, m[:0], var[:0], True)",
    compared=lambda y, *saved: y,
    **USUAL | {"differentiate": False},
)
cases(
    "BatchNorm",
    "f(image, w, b, m, var); f(x, w, b, m, var, False, 0.1)",
    compared=lambda y, *saved: y,
    **USUAL,
)
cases(
    "BatchNorm",
    "f(g, w, b, m, var, True); f(g, w, b, m, var)",
    pytorch=batch_norm,
    fault="On a CPU it leaves two of its four statistics uninitialised, and in inference all.",
    **SAMPLES,
)
IGNORED = "On a CPU it takes the channels from axis 1 even if `data_format` is 'NHWC'."
cases(
    "BatchNorm",
    "f(image, w, b, m, var, True, data_format='NHWC'); f(x, w, b, m, var, data_format='NHWC')",
    pytorch=batch_norm,
    fault=IGNORED,
    **SAMPLES,
)


def of_one_example(x, scale, bias, mean, variance, is_training, eps, momentum, layout):
    mean += momentum * (x[0] - mean)
    variance *= 1 - momentum
    return bias[None], *[x[0], 0 * x[0]] * 2


cases(
    "BatchNorm",
    "f(x[:1], w, b, m, var, True)",
    formula=of_one_example,
    fault="It makes the running variance NaN when it trains on one value for each channel.",
    differentiate=False,
    **SAMPLES,
)
refuses(
    "BatchNorm", "variance", "f(x, w, b, m, [1., 1., 1.], True); f(x, w, b, m, s, True)", **SAMPLES
)
refuses("BatchNorm", "momentum", "f(x, w, b, m, var, True, momentum=1.5)", **SAMPLES)
refuses("BatchNorm", "epsilon", "f(x, w, b, m, var, True, 0.0)", **SAMPLES)


def with_add(x, scale, bias, mean, variance, z, *options):
    y, *saved = batch_norm(x, scale, bias, mean, variance, *options)
    return F.relu(y + z), *saved


cases(
    "BatchNormWithActivation",
    "f(image, w, b, m, var, True); f(x, w, b, m, var); f(g, w, b, m, var, True, 0.1, 0.7, 'NHWC')",
    pytorch=lambda *arguments: with_add(*arguments[:5], 0, *arguments[5:]),
    **SAMPLES,
)
cases(
    "BatchNormWithAddAndActivation",
    """f(image, w, b, m, var, g, True); f(x, w, b, m, var, y)
    f(image, w, b, m, var, g, True, 0.1, 0.7, 'NHWC')""",
    pytorch=with_add,
    **SAMPLES,
)


def batch_norm_ext(x, weight, bias, mean, variance, training, momentum, eps):
    mean = torch.zeros(3) if mean is None else mean
    variance = torch.ones(3) if variance is None else variance
    y, mean, variance, *_ = batch_norm(x, weight, bias, mean, variance, training, eps, momentum, "")
    return y, mean, (variance + eps).rsqrt()


cases(
    "BatchNormExt",
    """f(image, w, b, m, var, True); f(x); f(t, training=True); f(t, w, None, m, var, epsilon=0.1)
    f(image[..., None], None, b, m, var, True, 0.7)""",
    pytorch=batch_norm_ext,
    **SAMPLES,
)

# The saved statistics are not those of the input, to show that they are used.
cases(
    "BatchNormGrad",
    """f(g, image, w, m, var, b, True); f(g, image, w, m, var, b); f(y, x, w, m, var, b, True, 0.1)
    f(g.astype('f2'), image.astype('f2'), w, m, var, b, True)""",
    **SAMPLES,
)
cases(
    "BatchNormGradGrad",
    """f(image, g, w, m, var, g[::-1], b, v, True); f(image, g, w, m, var, g[::-1], b, v)
    f(x, y, w, m, var, p, b, v, True, 0.1)
    f(image, g, w, m, var, g[::-1], b, v, True, 0.1, 'NHWC')""",
    differentiate=False,
    **SAMPLES,
)


def with_add_gradients(dy, x, scale, mean, variance, reserve, bias, y, is_training, eps, layout):
    dz = dy * (y > 0)
    dx, *others = torch.ops.aten.native_batch_norm_backward(
        *[along_channels(each, layout).contiguous() for each in (dz, x)],
        *(scale, mean, variance, mean, (variance + eps).rsqrt(), is_training, eps, [True] * 3),
    )
    return dx.movedim(1, -1) if layout == "NHWC" else dx, *others, dz


cases(
    "BatchNormGrad",
    "f(g, image, w, m, var, b, True, data_format='NHWC')",
    pytorch=lambda *arguments: with_add_gradients(*arguments[:6], None, 1, *arguments[6:])[:3],
    fault=IGNORED,
    differentiate=False,
    **SAMPLES,
)
calls = """f(g, image, w, m, var, b, b, g[::-1], True); f(y, x, w, m, var, b, b, ties)
    f(g, image, w, m, var, b, b, g[::-1], True, 0.1, 'NHWC')"""
cases(
    "BatchNormGradWithActivation",
    calls,
    pytorch=lambda *arguments: with_add_gradients(*arguments)[:3],
    differentiate=False,
    **SAMPLES,
)
cases(
    "BatchNormGradWithAddAndActivation",
    calls,
    pytorch=with_add_gradients,
    differentiate=False,
    **SAMPLES,
)


def ext_gradients(*arguments):
    *arguments, mask = arguments
    return masked(torch.ops.aten.native_batch_norm_backward(*arguments, [True] * 3), mask)


cases(
    "BatchNormGradExt",
    """f(g, image, w, None, None, m, var, True); f(y, x, w, m, var, eps=0.1)
    f(y, x, None, m, var, b, var, True, output_mask=(1, 0, 1))
    f(y, x, w, m, var, output_mask=(0, 1, 0))""",
    pytorch=ext_gradients,
    differentiate=False,
    **SAMPLES,
)
refuses("BatchNormGradExt", "saved_mean", "f(y, x, training=True)")
refuses("BatchNormGradExt", "output_mask", "f(y, x, output_mask=(1, 1))")
