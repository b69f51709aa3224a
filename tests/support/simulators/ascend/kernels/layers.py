"""Softmax, the losses on it, and the linear layer."""

from ctypes import string_at
from functools import partial

import numpy as np

from ..dtypes import widen
from ..status import VECTOR_CORE_FAULT, Violation, require
from .linalg import matmul
from .rules import broadcast_shapes, expect, expect_castable, kernel, normalise_axis

REDUCTIONS = ("none", "mean", "sum")
CORES, BUFFER_BYTES, BYTES_PER_LABEL = 40, 192 * 1024, 23


def _softmax(finish, x, dim, out):
    expect(out, x.shape)
    axis = normalise_axis(dim, x)

    def compute():
        scores = np.atleast_1d(widen(x))
        shifted = scores - scores.max(axis, keepdims=True, initial=-np.inf)
        return finish(shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))).reshape(x.shape)

    return compute


kernel("Softmax")(partial(_softmax, np.exp))
kernel("LogSoftmax")(partial(_softmax, np.positive))


def _softmax_backward(formula, g, y, dim, out):
    expect(y, g.shape, g.dtype)
    expect(out, g.shape)
    axis = normalise_axis(dim, g)
    return lambda: formula(widen(g), widen(y), partial(np.sum, axis=axis, keepdims=True))


kernel("SoftmaxBackward")(partial(_softmax_backward, lambda g, y, sum: (g - sum(g * y)) * y))
kernel("LogSoftmaxBackward")(partial(_softmax_backward, lambda g, y, sum: g - sum(g) * np.exp(y)))


def _chosen(logs, labels, ignored):
    """Whether each row counts, and the index of its label's element."""
    counts = labels != ignored
    is_inside = (labels >= 0) & (labels < logs.shape[1])
    require(is_inside[counts].all(), "a label is out of range", VECTOR_CORE_FAULT)
    return counts, (np.arange(len(logs)), np.where(counts, labels, 0))


@kernel("NLLLoss")
def label_loss(logs, labels, weight, reduction, ignored, out, total_out):
    require(0 <= reduction < len(REDUCTIONS), f"there is no reduction {reduction}")
    expect(labels, logs.shape[:1])
    expect(weight, logs.shape[1:], logs.dtype)
    require(total_out.size == 1, "totalWeightOut must have one element")
    require(out.size == 1 if reduction else out.shape == labels.shape, "out has the wrong shape")

    def compute():
        counts, index = _chosen(logs, labels, ignored)
        weights = widen(weight)[index[1]] * counts
        losses = np.where(counts, -widen(logs[index]) * weights, 0)
        if not reduction:
            return losses, None
        loss = losses.sum() / (weights.sum() if REDUCTIONS[reduction] == "mean" else 1)
        return np.full(out.shape, loss), np.full(total_out.shape, weights.sum())

    return compute


@kernel("CrossEntropyLossGrad")
def cross_entropy_backward(g, logs, labels, weight, *others):
    *_, reduction, ignored, smoothing, _, out = others
    reduction = string_at(reduction).decode()
    require(reduction in REDUCTIONS and not smoothing, "the reduction or the smoothing is refused")
    require(weight is None, "class weights are not simulated")
    expect(labels, logs.shape[:1])
    expect(g, labels.shape if reduction == "none" else (), logs.dtype)
    expect(out, logs.shape, logs.dtype)
    if -(-len(logs) // CORES) * BYTES_PER_LABEL >= BUFFER_BYTES:
        raise Violation("the labels overflow a core's buffer, which the tiling does not check")

    def compute():
        counts, index = _chosen(logs, labels, ignored)
        shares = counts * (widen(g) / np.float32(counts.sum() if reduction == "mean" else 1))
        result = np.exp(widen(logs)) * shares[:, None]
        result[index] -= shares
        return result

    return compute


@kernel("Addmm")
def add_product(x, a, b, beta, alpha, out, math_type):
    product = matmul(a, b, out, math_type)
    expect(out, broadcast_shapes(x.shape, out.shape))
    expect_castable(x.dtype, out.dtype)
    return lambda: float(beta) * widen(x) + float(alpha) * product()
