"""Lengths of vectors, and distances between them."""

from ._declaring import cases, normal, refuses, torch, uniform

cases(
    "Norm LinalgVectorNorm",
    """f(t); f(t, 3, (0, 2), True); f(ties, 1, 1); f(ties, 0.5); f(x, -1.5, 0); f(ties, 0, 1)
    f(ties, np.inf, 1); f(ties, -np.inf, 1); f(0 * x); f(0 * x, 3); f(0 * x, np.inf); f(z, 2, 1)
    f(x, dtype='float64'); f((300 * x).astype('f2')); f(s); f(x[:0], 2, 0)""",
    pytorch=lambda x, p, dim, keepdim, dtype: torch.linalg.vector_norm(
        x, p, dim, keepdim, dtype=dtype and getattr(torch, dtype)
    ),
)
cases(
    "LpNormV2",
    "f(t); f(t, 1.5, (0, 2), True); f(0 * x, 2, 1); f(ties, 1, 0, epsilon=4.0)",
    pytorch=lambda x, *options: torch.linalg.vector_norm(x, *options[:3]).clamp(options[3]),
)
refuses("Norm LinalgVectorNorm", "dtype", "f(x, dtype='int32'); f(z, dtype='float32')")
refuses("Norm LpNormV2", "input", "f(x[:0], -1)")

cases(
    "Cdist",
    """f(x, y); f(t, t[::-1, :2], 3.0); f(ties, ties); f(ties, ties, 1.0); f(ties, ties + 1, np.inf)
    f(ties, ties, 0.0); f(x, y, 1.5)""",
)
cases(
    "Cdist",
    "f(t, x.T); f(x.astype('f8'), y.astype('f8'))",
    pytorch=lambda *args: torch.cdist(*args),
)
cases(
    "Cdist",
    "f(x, y, 0.5)",
    pytorch=lambda *args: torch.cdist(*args),
    fault="It gives a gradient of zero for `p` between 0 and 1.",
)
_SAVED = {"g": normal(2, 2), "d": uniform(2, 2), "differentiate": False}
cases(
    "CdistGrad",
    """f(g, x, y, d); f(g, x, y, d, 3.0); f(g, ties, ties, d, 1.0); f(g, ties, ties, d, 1.5)
    f(g, ties, ties + 1, array([[1, 4], [6, 1]]), np.inf); f(g, x, y, d, 0.0); f(g, x, y, 0 * d)
    f(g[None], x[None], y[None], d[None])""",
    **_SAVED,
)


def through_cdist(grad, x, y, _, p):
    return torch.autograd.functional.vjp(lambda x: torch.cdist(x, y, p), x, grad)[1]


cases(
    "CdistGrad",
    "f(g, x, y, (abs(x[:, None] - y) ** 0.5).sum(-1) ** 2, 0.5)",
    pytorch=through_cdist,
    fault="It gives a gradient of zero for `p` between 0 and 1.",
    **_SAVED,
)
refuses("Cdist", "p", "f(x, y, -1.0)")
refuses("Cdist", "x2", "f(x, y.T); f(t, normal(3, 3, 2))")
refuses("CdistGrad", "grad", "f(x, x, y, d)", **_SAVED)
