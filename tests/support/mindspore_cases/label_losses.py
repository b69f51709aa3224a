"""Losses for class labels."""

import numpy

from ._backward import gradients
from ._declaring import F, array, cases, integers, normal, refuses, torch, uniform

shares = uniform(4, 3)
SAMPLES = {
    "scores": normal(4, 3),
    "labels": array([2, 0, -100, 2], "i8"),
    "known": array([2, 0, 1, 2], "i4"),
    "w": uniform(3),
    "g": normal(4),
    "images": normal(2, 3, 1, 2),
    "pixels": integers(0, 3, 2, 1, 2),
}

cases(
    "NLLLoss",
    """f(scores, labels, w); f(scores, known, w, 'none'); f(scores, known, w, 'sum', 2)
    f(scores, 0 * known, w, 'mean', 0); f(scores.astype('f2'), known, w)""",
    **SAMPLES,
)
cases(
    "NLLLossGrad",
    """f(scores, s, labels, w, array(3)); f(scores, g, labels, w, s, 'none')
    f(scores, s, known, w, s, 'sum', 2); f(scores, s, known, w, array(0))""",
    differentiate=False,
    **SAMPLES,
)
refuses("NLLLoss", "labels", "f(scores, known + 1, w); f(scores, known - 1, w)", **SAMPLES)
refuses("NLLLossGrad", "labels", "f(scores, s, known + 1, w, s)", **SAMPLES)
refuses("CrossEntropyLoss", "target", "f(scores, known + 1); f(scores, known[:3])", **SAMPLES)


def nll_loss(x, labels, weight, reduction, ignored):
    weight = weight.detach()
    loss = F.nll_loss(x, labels, weight, ignore_index=ignored, reduction=reduction)
    return loss, weight[labels[labels != ignored]].sum()


def nll_loss_2d_gradient(g, x, labels, weight, reduction, ignored, total):
    code = ["none", "mean", "sum"].index(reduction)
    return torch.ops.aten.nll_loss2d_backward(g, x, labels, weight, code, ignored, total)


cases(
    "NLLLoss",
    "f(scores, labels, w, 'none')",
    pytorch=nll_loss,
    fault="It leaves the loss of an ignored label uninitialised if there is no reduction.",
    **SAMPLES,
)
cases(
    "NLLLoss2d",
    "f(images, pixels, w); f(images, pixels, w, 'none', 1); f(images, pixels, w, 'sum', 0)",
    pytorch=nll_loss,
    **SAMPLES,
)
cases(
    "NLLLoss2dGrad",
    """f(s, images, pixels, w, 'mean', -100, array(3)); f(s, images, pixels, w, 'sum', 0, s)
    f(images[:, 0], images, pixels, w, 'none', 1, s)""",
    pytorch=nll_loss_2d_gradient,
    differentiate=False,
    **SAMPLES,
)


def cross_entropy(x, labels, weight, reduction, ignored, smoothing, scale, returns_zloss):
    weight = None if weight is None else weight.detach()
    loss = F.cross_entropy(
        x, labels, weight, ignore_index=ignored, reduction=reduction, label_smoothing=smoothing
    )
    lse, is_counted = x.logsumexp(1), labels != ignored
    zloss = scale * lse**2 * is_counted
    loss = loss + {"none": zloss, "sum": zloss.sum(), "mean": zloss[is_counted].mean()}[reduction]
    return (
        loss.reshape(-1),
        x.log_softmax(1).detach(),
        zloss if returns_zloss else zloss[:0],
        lse.detach() if scale else lse.detach()[:0],
    )


def cross_entropy_gradient(g, logs, labels, weight, of_zloss, lse, *options):
    def total(x):
        loss, _, zloss, _ = cross_entropy(x, labels, weight, *options, True)
        return (g * loss).sum() + (0 if of_zloss is None else (of_zloss * zloss).sum())

    return gradients(total, torch.ones(()), logs if lse is None else logs + lse[:, None])


cases(
    "CrossEntropyLoss",
    """f(scores, labels); f(scores, labels, w, 'mean', -100, 0.2)
    f(scores, known.astype('i8'), w, 'none', 2, 0.1, 0.5, True); f(scores, labels, w, 'sum')
    f(scores, labels, w, lse_square_scale_for_zloss=0.5); f(scores, labels, return_zloss=True)""",
    pytorch=cross_entropy,
    **SAMPLES,
)
cases(
    "CrossEntropyLossGrad",
    """f(v[:1], logs, labels); f(v[:1], logs, labels, w, None, None, 'mean', -100, 0.2)
    f(g, logs, known.astype('i8'), w, g[::-1], g + 1, 'none', 2, 0.1, 0.5)
    f(s, logs, labels, w, g, g + 1, lse_square_scale_for_zloss=0.5)""",
    logs=numpy.log(shares / shares.sum(1, keepdims=True)),
    pytorch=cross_entropy_gradient,
    differentiate=False,
    **SAMPLES,
)
refuses("CrossEntropyLoss", "label_smoothing", "f(scores, labels, label_smoothing=2)", **SAMPLES)
