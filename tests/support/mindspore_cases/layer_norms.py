"""Layer and group norms, and their gradients."""

from ._backward import masked
from ._declaring import F, cases, normal, refuses, torch, uniform

# The saved statistics are not those of the input, to show that they are used.
SAMPLES = {
    "g": normal(2, 3, 2, seed=1),
    "w": normal(3, seed=1),
    "b": normal(3, seed=2),
    "m": normal(2, 1),
    "var": uniform(2, 1),
    "means": normal(2, 3, 1),
    "variances": uniform(2, 3, 1),
    "image": normal(2, 4, 1, 3),
    "gains": normal(4),
}

cases(
    "LayerNorm",
    """f(x, w, b); f(t, x.T, y.T); f(t, w[:2], b[:2], -1, -1); f(t, w[:2], b[:2], 1, 2)
    f(t, g, t, 2, 0); f(x, w, b, 0, 1); f(x, w, b, epsilon=0.1); f(x.astype('f2'), w, b)""",
    **SAMPLES,
)
cases("LayerNorm", "f(*[a.astype('f8') for a in (x, w, b)])", **SAMPLES)
refuses("LayerNorm LayerNormV3", "begin_norm_axis", "f(x, v, v, 2)")
refuses("LayerNorm LayerNormV3", "gamma", "f(t, v, v)")
cases(
    "LayerNormGrad",
    """f(x, y, var, m, w); f(t, g, variances, means, w[:2], -1, -1)
    f(t, g, variances, means, x.T, 2, 1); f(x, y, 0 * var, m, w)""",
    differentiate=False,
    **SAMPLES,
)
cases(
    "LayerNormGradGrad",
    "f(x, y, var, m, w, p, b, v); f(t, g, variances, means, w[:2], g[::-1], b[:2], v[:2], 2, 2)",
    differentiate=False,
    **SAMPLES,
)


def layer_norm(x, shape, weight, bias, eps):
    y, mean, rstd = torch.native_layer_norm(x.float(), shape, weight, bias, eps)
    return y.to(x.dtype), mean.detach(), rstd.detach()


def layer_norm_v3(x, gamma, beta, first, first_of_parameters, eps):
    y, *statistics = layer_norm(x, x.shape[first:], None, None, eps)
    return y * gamma + beta, *statistics


def layer_norm_gradients(dy, x, shape, mean, rstd, gamma, beta, mask):
    found = torch.ops.aten.native_layer_norm_backward(
        dy, x, shape, mean, rstd, gamma, beta, [True] * 3
    )
    return masked(found, mask)


cases(
    "LayerNormV3",
    "f(x, w, b); f(t, w[:2], b[:2], -1, -1, 0.1); f(t, w[:2], b[:2], 1, 2)",
    pytorch=layer_norm_v3,
    **SAMPLES,
)
cases(
    "LayerNormExt",
    "f(x, (3,), w, b); f(t, (3, 2)); f(t, (2,), None, b[:2], 0.1); f(x.astype(bfloat16), (3,), w)",
    pytorch=layer_norm,
    **SAMPLES,
)
refuses("LayerNormExt", "normalized_shape", "f(x, (2,)); f(x, ()); f(x, (1, 2, 3))")
cases(
    "LayerNormGradV3",
    "f(x, y, var, m, w); f(t, g, variances, means, w[:2], 2, 2)",
    pytorch=lambda x, dy, rstd, mean, gamma, *axes: layer_norm_gradients(
        dy, x, gamma.shape, mean, rstd, gamma, gamma, [True] * 3
    ),
    differentiate=False,
    **SAMPLES,
)
cases(
    "LayerNormGradExt",
    "f(y, x, (3,), m, var, w, b); f(g, t, (2,), means, variances, w[:2], b[:2], (0, 1, 0))",
    pytorch=layer_norm_gradients,
    differentiate=False,
    **SAMPLES,
)


def second_gradients(x, dy, variance, mean, gamma, d_dx, d_dg, d_db, first, first_of_parameters):
    leaves = x, dy, gamma, beta = [a.requires_grad_() for a in (x, dy, gamma, 0 * gamma.clone())]
    y = layer_norm_v3(x, gamma, beta, first, first_of_parameters, 1e-7)[0]
    once = torch.autograd.grad(y, (x, gamma, beta), dy, create_graph=True)
    return torch.autograd.grad(once, leaves[:3], (d_dx, d_dg, d_db))


cases(
    "LayerNormGradGrad",
    "f(t, g, t.var((1, 2)), t.mean((1, 2)), w[:2], g[::-1], b[:2], v[:2], 1, 2)",
    pytorch=second_gradients,
    fault="On a CPU it normalises over the axes of `gamma`, whatever `begin_norm_axis` is.",
    differentiate=False,
    **SAMPLES,
)


def group_norm(x, groups, weight, bias, eps):
    variance, mean = torch.var_mean(x.detach().reshape(len(x), groups, -1), 2, correction=0)
    return F.group_norm(x, groups, weight, bias, eps), mean, (variance + eps).rsqrt()


cases(
    "GroupNorm",
    """f(image, 2, gains, -gains); f(x, 1, w, b, 0.1); f(t, 3, w, b, 0.1); f(image, 2)
    f(t.astype('f2'), 1, w.astype('f2'), b.astype('f2'))""",
    pytorch=group_norm,
    **SAMPLES,
)
cases(
    "GroupNormGrad",
    """f(image[::-1], image, x[:, :2], p[:, :2], gains, 2); f(g, t, x, p, w, 3)
    f(y, x, m, var, w, 1, False, False, False)""",
    differentiate=False,
    **SAMPLES,
)
refuses("GroupNorm", "num_groups", "f(x, 2); f(x, 0)")
