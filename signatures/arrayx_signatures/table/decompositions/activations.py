"""Formulas for the activations that the CPU has loops for. At a kink, the slope is PyTorch's."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ...core.decompositions import decomposes
from ...core.rows import ax
from ..helpers import special

TANH_RATE, TANH_CUBIC = math.sqrt(2 / math.pi), 0.044715


class Activation(NamedTuple):
    """Both take `x`, and then the activation's constants."""

    value: Callable[..., Any]
    slope: Callable[..., Any]


def _either(x: Any, condition: Any, first: float, second: float) -> Any:
    return ax.where(condition, x.dtype.type(first), x.dtype.type(second))


def _relu(x: Any) -> Any:
    return ax.where(x <= 0, x.dtype.type(0), x)


def _leaky_relu(x: Any, slope: float) -> Any:
    return ax.where(x > 0, x, x * slope)


def _clamped(x: Any, low: float, high: float) -> Any:
    return ax.where(x <= low, x.dtype.type(low), ax.where(x >= high, x.dtype.type(high), x))


def _clamped_slope(x: Any, low: float, high: float) -> Any:
    return _either(x, (x <= low) | (x >= high), 0, 1)


def _hardswish_slope(x: Any) -> Any:
    return (_clamped(x, -3, 3) + 3 + ax.scale(x, _clamped_slope(x, -3, 3))) / 6


def _elu(x: Any, alpha: float, rate: float, scale: float) -> Any:
    is_positive = x > 0
    negative = ax.where(is_positive, 0, x)
    y = ax.where(is_positive, x, alpha * ax.expm1(negative if _is_one(rate) else negative * rate))
    return y if scale == 1 else scale * y


def _is_one(constant: Any) -> bool:
    return type(constant) in (int, float) and constant == 1


def _elu_slope(x: Any, alpha: float, rate: float, scale: float) -> Any:
    return scale * ax.where(x > 0, 1, alpha * rate * ax.exp(ax.where(x > 0, 0, x) * rate))


def _log_sigmoid(x: Any) -> Any:
    """Without overflow, and smooth to every order at zero."""
    is_negative = x < 0
    return ax.where(is_negative, x, 0) - ax.log1p(ax.exp(ax.where(is_negative, x, -x)))


def _sigmoid_slope(x: Any) -> Any:
    return special.expit(x) * special.expit(-x)


def _silu_slope(x: Any) -> Any:
    return special.expit(x) + ax.scale(x, _sigmoid_slope(x))


def _softplus(x: Any, beta: float, threshold: float) -> Any:
    scaled = x * beta
    return ax.where(scaled > threshold, x, _log_sigmoid(-scaled) / -beta)


def _softplus_slope(x: Any, beta: float, threshold: float) -> Any:
    return ax.where(x * beta > threshold, 1, special.expit(x * beta))


def _gelu_slope(x: Any) -> Any:
    density = ax.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)
    return 0.5 * (1 + special.erf(x * math.sqrt(0.5))) + ax.scale(x, density)


def _tanh_gelu(x: Any) -> Any:
    return 0.5 * x * (1 + ax.tanh(TANH_RATE * x * (1 + TANH_CUBIC * ax.square(x))))


def _tanh_gelu_slope(x: Any) -> Any:
    logit = 2 * TANH_RATE * x * (1 + TANH_CUBIC * ax.square(x))
    growth = 2 * TANH_RATE * x * (1 + 3 * TANH_CUBIC * ax.square(x))
    return special.expit(logit) + ax.scale(growth, _sigmoid_slope(logit))


def _mish(x: Any) -> Any:
    return x * ax.tanh(-_log_sigmoid(-x))


def _mish_slope(x: Any) -> Any:
    soft = -_log_sigmoid(-x)
    return ax.tanh(soft) + ax.scale(x, 4 * _sigmoid_slope(2 * soft) * special.expit(x))


ACTIVATIONS = {
    "relu": Activation(_relu, lambda x: _either(x, x <= 0, 0, 1)),
    "leaky_relu": Activation(_leaky_relu, lambda x, slope: _either(x, x > 0, 1, slope)),
    "hardtanh": Activation(_clamped, _clamped_slope),
    "hardsigmoid": Activation(
        lambda x: (_clamped(x, -3, 3) + 3) / 6, lambda x: _clamped_slope(x, -3, 3) / 6
    ),
    "hardswish": Activation(lambda x: x * (_clamped(x, -3, 3) + 3) / 6, _hardswish_slope),
    "elu": Activation(_elu, _elu_slope),
    "gelu": Activation(lambda x: 0.5 * x * (1 + special.erf(x * math.sqrt(0.5))), _gelu_slope),
    "tanh_gelu": Activation(_tanh_gelu, _tanh_gelu_slope),
    "sigmoid": Activation(lambda x: special.expit(x), _sigmoid_slope),
    "log_sigmoid": Activation(_log_sigmoid, lambda x: special.expit(-x)),
    "silu": Activation(lambda x: x * special.expit(x), _silu_slope),
    "mish": Activation(_mish, _mish_slope),
    "softplus": Activation(_softplus, _softplus_slope),
}


@decomposes("nn.activation")
def activation(x: Any, *, kind: str, constants: tuple[float, ...]) -> Any:
    return ACTIVATIONS[kind].value(x, *constants)


decomposes("nn.rectified")(_relu)


def activation_pullback(g: Any, x: Any, kind: str, constants: tuple[float, ...]) -> Any:
    return ax.scale(g, ACTIVATIONS[kind].slope(x, *constants))
