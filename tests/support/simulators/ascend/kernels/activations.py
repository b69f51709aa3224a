"""Activations, by the formulas on their pages.

Where a page's formula or an open kernel loses a NaN, or makes one of an infinity, so does this.
"""

from ctypes import string_at
from functools import partial

import numpy as np
from scipy.special import expit, log_expit, ndtr

from ..status import require
from .elementwise import elementwise
from .rules import expect

TANH_RATE, TANH_CUBIC = (2 / np.pi) ** 0.5, 0.044715


def _pointwise(formula, *arguments):
    """The tensors have the shape and dtype of `out`, which comes last."""
    *arguments, out = arguments
    for x in arguments:
        if x.ndim:
            expect(x, out.shape, out.dtype)
    return lambda: formula(*[x.astype("f4") for x in arguments])


def _tanh_term(x):
    return np.tanh(TANH_RATE * (x + TANH_CUBIC * x**3))


def _gelu_slope(x):
    return ndtr(x) + x * np.exp(-x * x / 2) / (2 * np.pi) ** 0.5


def _tanh_gelu_slope(x):
    term = _tanh_term(x)
    return (1 + term + x * (1 - term**2) * TANH_RATE * (1 + 3 * TANH_CUBIC * x * x)) / 2


def _mish_slope(x):
    term = np.tanh(-log_expit(-x))
    return term + x * (1 - term**2) * expit(x)


FORMULAS = {
    "Relu": lambda x: np.maximum(x, 0),
    "LeakyRelu": lambda x, slope: np.maximum(x, 0) + slope * np.minimum(x, 0),
    "Hardsigmoid": lambda x: np.clip(x / 6 + 0.5, 0, 1),
    "Elu": lambda x, alpha, scale, rate: scale * np.where(x > 0, x, alpha * np.expm1(x * rate)),
    "LogSigmoid": log_expit,
    "Silu": lambda x: x / (1 + np.exp(-x)),
    "Mish": lambda x: x * np.tanh(-log_expit(-x)),
    "Softplus": lambda x, beta, limit: np.where(beta * x > limit, x, -log_expit(-beta * x) / beta),
    "HardswishBackwardV2": lambda g, x: g * np.where(x < 3, np.where(x > -3, x / 3 + 0.5, 0), 1),
    "LogSigmoidBackward": lambda g, x, buffer: g * expit(-x),
    "SiluBackward": lambda g, x: g * expit(x) * (1 + x - x * expit(x)),
    "MishBackward": lambda g, x: g * _mish_slope(x),
    "SoftplusBackward": lambda g, x, beta, limit: np.where(
        beta * x > limit, g, g * expit(beta * x)
    ),
}
for operator, formula in FORMULAS.items():
    elementwise(operator)(partial(_pointwise, formula))


@elementwise("Hardtanh")
def hardtanh(x, low, high, out):
    require(not low > high, "the lower bound exceeds the upper")
    return _pointwise(np.clip, x, low, high, out)


@elementwise("GeluV2")
def gelu(x, approximate, out):
    return _pointwise(
        lambda x: x * ((1 + _tanh_term(x)) / 2 if approximate == 1 else ndtr(x)), x, out
    )


@elementwise("GeluBackwardV2")
def gelu_backward(g, x, approximate, out):
    slope = {"none": _gelu_slope, "tanh": _tanh_gelu_slope}.get(string_at(approximate).decode())
    require(slope, "there is no such approximation")
    return _pointwise(lambda g, x: g * slope(x), g, x, out)


@elementwise("LeakyReluBackward")
def leaky_relu_backward(g, x, slope, is_result, out):
    require(not (is_result and slope < 0), "a result does not show a negative slope")
    return _pointwise(lambda g, x, slope: np.where(x > 0, g, g * slope), g, x, slope, out)


@elementwise("EluBackward")
def elu_backward(g, alpha, scale, rate, is_result, x, out):
    require(not (is_result and alpha < 0), "a result does not show a negative alpha")

    def formula(g, x, alpha, scale, rate):
        curve = x + alpha * scale if is_result else alpha * scale * np.exp(x * rate)
        return g * np.where(x > 0, scale, rate * curve)

    return _pointwise(formula, g, x, alpha, scale, rate, out)


@elementwise("ThresholdBackward")
def threshold_backward(g, x, threshold, out):
    return _pointwise(lambda g, x, threshold: np.where(x > threshold, g, 0), g, x, threshold, out)
