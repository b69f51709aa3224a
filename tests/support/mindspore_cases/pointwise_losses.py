"""Losses with a term for each element."""

import numpy

from ._backward import backward, gradients
from ._declaring import F, array, cases, refuses, uniform

SAMPLES = {
    "q": uniform(2, 3, seed=1),
    "signs": array([[1, -1, 1], [-1, -1, 1]]),
    "ends": array([0, 0, 1, 1, 1e-10, 1e-13, 0.5]),
    "truth": array([0, 1, 0, 1, 1, 1, 2]),
}


def l1(x, y, reduction):
    return F.l1_loss(x, y, reduction=reduction)


def mse(x, y, reduction):
    return F.mse_loss(x, y, reduction=reduction)


def soft_margin(x, y, reduction):
    terms = F.softplus(-x * y)
    return terms if reduction == "none" else getattr(terms, reduction)()


calls = "f(x, y); f(x, v, 'sum'); f(v, x, 'none'); f(ties, abs(ties)); f(s, s); f(x[:0], y[:0])"
cases("L1LossExt", f"{calls}; f(i, j, 'none'); f(x.astype('f2'), y)", pytorch=l1)
cases("MSELossExt", calls, pytorch=mse)
refuses("L1LossExt", "input", "f(i, j)")
refuses("L1LossExt MSELossExt KLDiv", "target", "f(x, y.T)")
calls = "f(s, x, y); f(s, x, v, 'sum'); f(y, ties, abs(ties), 'none')"
cases("L1LossBackwardExt", calls, **backward(l1))
cases("MSELossGradExt", calls, **backward(mse))

cases(
    "SmoothL1Loss",
    """f(x, y); f(x, y, 0.5, 'mean'); f(ties, 0 * ties, 2.0, 'sum'); f(x.astype('f2'), y)
    f(x, y, 0.0)""",
    pytorch=lambda x, y, beta, reduction: F.smooth_l1_loss(x, y, reduction=reduction, beta=beta),
)
cases(
    "SmoothL1LossGrad",
    "f(x, y, p); f(x, y, s, 0.5, 'mean'); f(ties, 0 * ties, v[:1], 2.0, 'sum')",
    differentiate=False,
)
refuses("SmoothL1Loss", "beta", "f(x, y, -1.0)")
refuses("SmoothL1Loss SoftMarginLoss BinaryCrossEntropy BCEWithLogitsLoss", "target", "f(p, v)")

cases(
    "SoftMarginLoss",
    "f(x, signs); f(x, signs, 'sum'); f(20 * x, signs, 'none')",
    pytorch=soft_margin,
    **SAMPLES,
)
cases(
    "SoftMarginLossGrad",
    "f(x, signs, s); f(x, signs, y, 'none')",
    pytorch=lambda x, y, g, reduction: gradients(lambda x: soft_margin(x, y, reduction), g, x),
    differentiate=False,
    **SAMPLES,
)


def kl_div(x, y, reduction, log_target):
    return F.kl_div(x, y, reduction=reduction, log_target=log_target)


cases("KLDiv", "f(x, p); f(v, p, 'sum'); f(x, y, 'none', True)", pytorch=kl_div)
cases("KLDiv", "f(x, p * mask, 'none')", pytorch=kl_div, constant="target")
cases("KLDivGrad", "f(s, x, p); f(s, v, p, 'sum'); f(p, x, y, 'none', True)", **backward(kl_div))

cases("BinaryCrossEntropy", "f(p, q); f(p, q, x, 'sum'); f(p, q, None, 'none')", **SAMPLES)
cases(
    "BinaryCrossEntropy",
    "f(ends, truth, None, 'none'); f(ends[4::2], truth[4::2]); f(ends[::3], truth[::3])",
    constant="target",
    **SAMPLES,
)


def entropies(x, y, weight, reduction):
    return -y * numpy.log(x + 1e-12) - (1 - y) * numpy.log(1 - x + 1e-12)


cases(
    "BinaryCrossEntropy",
    "f(ends[:4], truth[:4], None, 'none')",
    formula=entropies,
    constant="input",
    fault="It gives the target an infinite gradient where the input is 0 or 1.",
    **SAMPLES,
)
cases(
    "BinaryCrossEntropy",
    "f(p, q, v, 'none')",
    formula=lambda x, y, weight, reduction: weight * entropies(x, y, weight, reduction),
    constant="weight",
    fault="On a CPU it reads past the end of a weight that needs broadcasting.",
    **SAMPLES,
)
cases(
    "BinaryCrossEntropy",
    "f(p[0, :1], q[0, :1])",
    formula=lambda *arguments: entropies(*arguments).mean(),
    fault="It doubles the sum or mean of just one term.",
    **SAMPLES,
)
refuses("BinaryCrossEntropy", "input", "f(p + 1, p); f(-p, p)")
cases(
    "BinaryCrossEntropyGrad",
    "f(p, q, s); f(p, q, s, x, 'sum'); f(ends, truth, ends + 1, None, 'none')",
    differentiate=False,
    **SAMPLES,
)

cases(
    "BCEWithLogitsLoss",
    "f(x, p); f(x, p, v, q); f(50 * ties, p, q, None, 'sum'); f(ties, p, None, v, 'none')",
    **SAMPLES,
)
cases("BCEWithLogitsLoss", "f(x, p.astype('f2'))", differentiate=False)
refuses("BCEWithLogitsLoss", "posWeight", "f(x, p, None, t)")


def with_logits(x, y, weight, positive, reduction):
    return F.binary_cross_entropy_with_logits(
        x, y, weight, reduction=reduction, pos_weight=positive
    )


cases(
    "BinaryCrossEntropyWithLogitsBackward",
    "f(s, x, p); f(s, x, p, v, q, 'sum'); f(y, x, p, None, v, 'none')",
    **backward(with_logits),
    **SAMPLES,
)
