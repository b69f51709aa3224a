"""The losses against PyTorch, in double precision."""

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

import arrayx as ax
from checks import close
from layer_checks import few, generators, reductions, same_as_pytorch, shapes

pytestmark = pytest.mark.torch
flags = st.booleans()


@few
@given(shapes(), reductions, flags, flags, generators)
def test_regression_losses(shape, reduction, one, other, rng):
    x, y = rng.normal(size=(2, *shape))
    positive, mode = rng.uniform(0.1, 3, shape), {"reduction": reduction}
    for name in ("l1_loss", "mse_loss"):
        same_as_pytorch(name, x, y, weight=positive if one else None, **mode)
        same_as_pytorch(name, x, y, one, other)
    same_as_pytorch("huber_loss", x, y, reduction, 0.7, weight=positive if one else None)
    same_as_pytorch("smooth_l1_loss", x, y, beta=0.6 * one, **mode)
    same_as_pytorch("poisson_nll_loss", abs(x), positive, one, other, **mode)
    variance = positive[..., 0] if other and shape else positive
    same_as_pytorch("gaussian_nll_loss", x, y, variance, one, 0.5, reduction)


@few
@given(shapes(1, 4), reductions, flags, st.sampled_from([0, 0.2, 1]), generators, st.data())
def test_cross_entropy(shape, reduction, is_weighted, smoothing, rng, data):
    x, classes = 5 * rng.normal(size=shape), shape[min(1, len(shape) - 1)]
    labels = rng.integers(0, classes, shape[:1] + shape[2:] if len(shape) > 1 else ())
    ignored = data.draw(st.sampled_from([-100, -1, 0, 9]))
    labels = numpy.where(rng.random(labels.shape) < 0.3, ignored, labels)
    options = {"weight": rng.uniform(0.1, 2, classes) if is_weighted else None}
    options["reduction"] = reduction
    same_as_pytorch("nll_loss", x, labels, ignore_index=ignored, **options)
    options["label_smoothing"] = smoothing
    same_as_pytorch("cross_entropy", x, labels, ignore_index=ignored, **options)
    same_as_pytorch("cross_entropy", x, rng.random(shape), **options)
    batch, outputs = (shape[:1], shape[1:]) if len(shape) > 1 else ((), shape)
    features, table = rng.normal(size=(*batch, 2)), rng.normal(size=(*outputs, 2))
    options |= {"linear_bias": rng.normal(size=outputs), "ignore_index": ignored}
    same_as_pytorch("linear_cross_entropy", features, table, labels, **options)


def test_classes_that_are_ruled_out_do_no_harm():
    x = numpy.array([[0.5, -numpy.inf, 2], [-numpy.inf, 1, 0]])
    same_as_pytorch("cross_entropy", x, numpy.array([0, 2]))
    same_as_pytorch("nll_loss", x, numpy.array([0, -100]))


@few
@given(shapes(1, 2), reductions, flags, generators)
def test_losses_of_probabilities(shape, reduction, flag, rng):
    x, (p, q) = 30 * rng.normal(size=shape), rng.random((2, *shape))
    options = {"weight": rng.random(shape[-1]) if flag else None, "reduction": reduction}
    same_as_pytorch("binary_cross_entropy", p, q, **options)
    same_as_pytorch("binary_cross_entropy_with_logits", x, q, pos_weight=p[0], **options)
    same_as_pytorch("multilabel_soft_margin_loss", x, q, **options)
    same_as_pytorch("kl_div", x, q, reduction=reduction, log_target=flag)
    same_as_pytorch("kl_div", x, target=q.round(), reduction="batchmean")


def test_saturated_probabilities():
    x, y = numpy.array([[0.0, 0, 1, 1, 1e-14], [0, 1, 0, 1, 1]])
    same_as_pytorch("binary_cross_entropy", x, target=y, reduction="none")


@few
@given(shapes(1, 2), reductions, flags, st.floats(0.1, 1), generators)
def test_margin_losses(shape, reduction, flag, margin, rng):
    (x, y, z), signs = rng.normal(size=(3, *shape)), rng.choice([-1.0, 1.0], shape)
    mode, classes = {"reduction": reduction}, shape[-1]
    same_as_pytorch("soft_margin_loss", x, target=signs, **mode)
    same_as_pytorch("multilabel_margin_loss", x, rng.integers(-1, classes, shape), **mode)
    mode["margin"] = margin
    same_as_pytorch("hinge_embedding_loss", x, target=signs, **mode)
    same_as_pytorch("margin_ranking_loss", x, y, target=signs, **mode)
    same_as_pytorch("cosine_embedding_loss", x, y, target=signs[..., 0], **mode)
    labels, weight = rng.integers(0, classes, shape[:-1]), rng.random(classes)
    same_as_pytorch("multi_margin_loss", x, labels, 1 + flag, weight=weight, **mode)
    same_as_pytorch("triplet_margin_loss", x, y, z, p=3, swap=flag, **mode)
    same_as_pytorch("triplet_margin_with_distance_loss", x, y, z, swap=flag, **mode)


@few
@given(st.integers(1, 3), st.integers(1, 5), reductions, flags, generators)
def test_ctc_loss(count, steps, reduction, is_padded, rng):
    import torch

    x, labels = rng.normal(size=(steps, count, 3)), rng.integers(0, 2, (count, 3))
    lengths = rng.integers(1, steps + 1, count), rng.integers(0, 4, count)
    labels = labels if is_padded else labels[numpy.arange(3) < lengths[1][:, None]]

    def loss(nn, x, *integers):
        return nn.ctc_loss(nn.log_softmax(x, -1), *integers, 2, reduction, True).sum()

    leaf = torch.tensor(x, requires_grad=True)
    want = loss(torch.nn.functional, leaf, *map(torch.tensor, (labels, *lengths)))
    got, slope = ax.value_and_grad(loss, 1)(ax.nn, x, labels, *lengths)
    close(got, want.item())
    close(slope, torch.autograd.grad(want, leaf)[0].numpy())
