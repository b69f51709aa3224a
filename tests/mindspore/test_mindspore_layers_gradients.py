"""The layers' backward operators, given what the forward ones saved, against `vjp` of those."""

import numpy
import pytest

import arrayx as ax
from arrayx import mindspore as ms
from mindspore_cases._declaring import array, normal, uniform

x, w, b, z = normal(2, 4, 1, 2), normal(4), normal(4, seed=1), normal(2, 4, 1, 2, seed=1)
rows, p, q = normal(3, 4), uniform(3, 4), uniform(3, 4, seed=1)
kinks, ends = array([-4, -3, -1, -0.5, 0, 0.5, 1, 3, 4]), array([0, 1, 1e-10, 0.3])
labels, pixels = array([3, -100, 0], "i8"), array([[[0, 3]], [[1, 1]]], "i8")
ZLOSS = "mean", -100, 0.1, 0.5


def running():
    return ax.array(b), ax.array(q[0])


# The primals, the forward call, and the backward call given the cotangent and the forward outputs.
PAIRS = {
    "ReLU": ([kinks], ms.ReLU, lambda g, y: ms.ReluGrad(g, y)),
    "HSigmoid": ([kinks], ms.HSigmoid, lambda g, y: ms.HSigmoidGrad(g, kinks)),
    "HSwish": ([kinks], ms.HSwish, lambda g, y: ms.HSwishGrad(g, kinks)),
    "SoftShrink": ([kinks], ms.SoftShrink, lambda g, y: ms.SoftShrinkGrad(g, kinks)),
    "Elu": ([kinks], lambda x: ms.EluExt(x, 2.0), lambda g, y: ms.EluGradExt(g, y, 2.0, True)),
    "SeLU": ([kinks], ms.SeLUExt, ms.SeluGrad),
    "GeLU": ([rows], ms.GeLU, lambda g, y: ms.GeLUGrad(g, rows, y)),
    "Softmax": ([rows], ms.Softmax, ms.SoftmaxBackward),
    "LogSoftmax": ([rows], ms.LogSoftmax, lambda g, y: ms.LogSoftmaxGrad(y, g)),
    "BinaryCrossEntropy": (
        [ends],
        lambda x: ms.BinaryCrossEntropy(x, q[0], w, "none"),
        lambda g, y: ms.BinaryCrossEntropyGrad(ends, q[0], g, w, "none"),
    ),
    "NLLLoss": (
        [rows],
        lambda x: ms.NLLLoss(x, labels, p[0]),
        lambda g, y, total: ms.NLLLossGrad(rows, g, labels, p[0], total),
    ),
    "NLLLoss2d": (
        [x],
        lambda x: ms.NLLLoss2d(x, pixels, p[0], "mean", 3),
        lambda g, y, total: ms.NLLLoss2dGrad(g, x, pixels, p[0], "mean", 3, total),
    ),
    "CrossEntropyLoss": (
        [rows],
        lambda x: ms.CrossEntropyLoss(x, labels, p[0], *ZLOSS),
        lambda g, y, logs, _, lse: ms.CrossEntropyLossGrad(
            g, logs, labels, p[0], None, lse, *ZLOSS
        ),
    ),
    "BatchNorm": (
        [x, w, b],
        lambda *primals: ms.BatchNorm(*primals, *running(), True),
        lambda g, y, *saved: ms.BatchNormGrad(g, x, w, *saved[2:], b, True),
    ),
    "BatchNormExt": (
        [x, w, b],
        lambda *primals: ms.BatchNormExt(*primals, training=True),
        lambda g, y, *saved: ms.BatchNormGradExt(g, x, w, None, None, *saved, True),
    ),
    "BatchNormWithActivation": (
        [x, w, b],
        lambda *primals: ms.BatchNormWithActivation(*primals, *running()),
        lambda g, y, *saved: ms.BatchNormGradWithActivation(g, x, w, *saved[2:], b, b, y),
    ),
    "BatchNormWithAddAndActivation": (
        [x, w, b, z],
        lambda x, w, b, z: ms.BatchNormWithAddAndActivation(x, w, b, *running(), z, True),
        lambda g, y, *saved: ms.BatchNormGradWithAddAndActivation(
            g, x, w, *saved[2:], b, b, y, True
        ),
    ),
    "LayerNorm": (
        [rows, w, b],
        lambda *primals: ms.LayerNorm(*primals, 0, 1),
        lambda g, y, mean, variance: ms.LayerNormGrad(rows, g, variance, mean, w, 0, 1),
    ),
    "LayerNormV3": (
        [rows, w, b],
        ms.LayerNormV3,
        lambda g, y, mean, rstd: ms.LayerNormGradV3(rows, g, rstd, mean, w),
    ),
    "LayerNormExt": (
        [rows, w, b],
        lambda x, w, b: ms.LayerNormExt(x, (4,), w, b, 0.1),
        lambda g, y, *saved: ms.LayerNormGradExt(g, rows, (4,), *saved, w, b),
    ),
    "GroupNorm": (
        [x, w, b],
        lambda x, w, b: ms.GroupNorm(x, 2, w, b, 0.1),
        lambda g, y, *saved: ms.GroupNormGrad(g, x, *saved, w, 2),
    ),
}


def assert_close(got, want):
    for ours, theirs in zip(ax.tree.leaves(got), ax.tree.leaves(want), strict=True):
        numpy.testing.assert_allclose(numpy.asarray(ours), numpy.asarray(theirs), 1e-4, 1e-5)


@pytest.mark.parametrize(("primals", "forward", "backward"), PAIRS.values(), ids=PAIRS)
def test_backward_operators(primals, forward, backward):
    y, pull = ax.vjp(lambda *primals: ax.tree.leaves(forward(*primals))[0], *primals)
    g = normal(*y.shape, seed=2)
    assert_close(backward(g, *ax.tree.leaves(forward(*primals))), pull(g))


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("is_training", [False, True])
def test_second_gradients_of_batch_norm(is_training, layout):
    image, dy, cotangent = (normal(2, 4, 1, 4, seed=k) for k in range(3))

    def forward(x, scale, bias):
        return ms.BatchNorm(x, scale, bias, *running(), is_training, data_format=layout)

    def backward(x, dy, scale):
        return tuple(ax.vjp(lambda *primals: forward(*primals)[0], x, scale, b)[1](dy))

    saved, cotangents = forward(image, w, b)[3:], (cotangent, b, p[0])
    got = ms.BatchNormGradGrad(image, dy, w, *saved, *cotangents, is_training, data_format=layout)
    assert_close(got, ax.vjp(backward, image, dy, w)[1](cotangents))


@pytest.mark.parametrize("transform", [ax.grad, lambda f: ax.jit(ax.grad(f))], ids=["eager", "jit"])
def test_a_training_step_updates_the_running_statistics(transform, monkeypatch):
    monkeypatch.setenv("ARRAYX_JIT", "interpret")
    got, want = running(), running()
    step = transform(lambda scale: ms.BatchNorm(x, scale, b, *got, True)[0].sum())
    for _ in range(2):
        step(ax.array(w))
        ax.nn.batch_norm(x, *want, training=True)
    assert_close(got, want)
