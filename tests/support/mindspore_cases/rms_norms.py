"""RMS normalisation, and the normalisations that are fused with a residual sum."""

from ._declaring import F, cases, normal, refuses, torch


def wide(x):
    return x if x.dtype == torch.float64 else x.float()


def rms_norm(x, gamma, epsilon):
    squares = wide(x).square().mean(tuple(range(-gamma.ndim, 0)), keepdim=True)
    y = F.rms_norm(wide(x), gamma.shape, wide(gamma), epsilon)
    return y.to(x.dtype), (squares + epsilon).rsqrt().detach()


def add_rms_norm(x1, x2, gamma, epsilon):
    total = wide(x1) + wide(x2)
    y, rstd = rms_norm(total, gamma, epsilon)
    return y.to(x1.dtype), rstd, total.to(x1.dtype)


def add_layer_norm(x1, x2, gamma, beta, epsilon, wants_sum):
    total = wide(x1) + wide(x2)
    gamma, beta = gamma.flatten(), beta.flatten()
    y, mean, rstd = torch.native_layer_norm(total, gamma.shape, wide(gamma), wide(beta), epsilon)
    total = total if wants_sum else total.detach()
    return y.to(x1.dtype), mean.detach(), rstd.detach(), total.to(x1.dtype)


HALVES = {"h": normal(2, 3, dtype="f2"), "g": normal(3, dtype="f2")}
cases(
    "RmsNorm",
    """f(x, v); f(t, normal(3, 2), 0.5); f(v, v**2); f(300 * h, g); f(h, v); f(x[:0], v)
    f(x.astype(bfloat16), v.astype(bfloat16)); f(0 * x, v, 0.01)""",
    pytorch=rms_norm,
    **HALVES,
)
cases(
    "AddRmsNorm",
    "f(x, y, v); f(t, t**2, normal(3, 2), 0.5); f(h, h**2, g)",
    pytorch=add_rms_norm,
    fault="By its source, it drops the cotangent of the sum.",
    **HALVES,
)
cases(
    "AddLayerNormV2",
    "f(x, y, v, v**2); f(t, t**2, v[1:], v[:2], 0.5, True); f(h, h**2, g, -g, additionalOut=True)",
    pytorch=add_layer_norm,
    **HALVES,
)
refuses("RmsNorm", "gamma", "f(x, v[:1]); f(v, x); f(x, s)")
refuses("RmsNorm", "epsilon", "f(x, v, 2.0); f(x, v, -1.0)")
refuses("AddRmsNorm", "x2", "f(x, v, v)")
cases("AddLayerNormV2", "f(x, y, v[None], -v[None])", pytorch=add_layer_norm)
refuses("AddLayerNormV2", "beta", "f(x, y, v, x)")


def rms_norm_grad(dy, x, rstd, gamma):
    """The forward pass is repeated with the epsilon that `rstd` implies for each row."""
    axes = tuple(range(-gamma.ndim, 0))
    epsilon = rstd**-2 - wide(x).square().mean(axes, keepdim=True)

    def forward(x, gamma):
        return x * (x.square().mean(axes, keepdim=True) + epsilon).rsqrt() * gamma

    dx, dgamma = torch.func.vjp(forward, wide(x), wide(gamma))[1](wide(dy))
    return dx.to(x.dtype), dgamma


def add_layer_norm_grad(dy, x1, x2, rstd, mean, gamma, dsum):
    saved = wide(x1) + wide(x2), gamma.shape, mean, rstd, wide(gamma), wide(gamma)
    dx, *rest = torch.ops.aten.native_layer_norm_backward(wide(dy), *saved, [True] * 3)
    return (dx if dsum is None else dx + dsum).to(x1.dtype), *rest


cases(
    "RmsNormGrad",
    """f(y, x, (x**2).mean(1, keepdims=True) ** -0.5, v); f(h**2, h, p[:, :1], g)
    f(t**2, t, p[:, :1, None], normal(3, 2))""",
    pytorch=rms_norm_grad,
    **HALVES,
)
cases(
    "AddLayerNormGrad",
    """f(p, x, y, 1 / (x + y).std(1, keepdims=True), (x + y).mean(1, keepdims=True), v, x**2)
    f(h**2, h, -h / 2, p[:, :1], y[:, :1], g, None)""",
    pytorch=add_layer_norm_grad,
    differentiate=False,  # PyTorch takes the statistics for functions of the input
    **HALVES,
)
refuses("RmsNormGrad", "rstd", "f(y, x, p, v)")
refuses("AddLayerNormGrad", "mean", "f(p, x, y, p[:, :1], v, v, x)")
