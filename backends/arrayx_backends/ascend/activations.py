"""Activations and their pullbacks."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy

from .elementwise import add, muls, multiply
from .kernels import NARROW, bind, constant, run
from .masks import where
from .operators import Operator, Tensor

SATURATED = -110.0, 20.0
"""Beyond these, the slopes of gelu, silu, mish and hardswish are 0 and 1 in float32."""

_elu = Operator("Elu", "tensor scalar scalar scalar tensor")
_gelu = Operator("GeluV2", "tensor int64_t tensor")
_hardsigmoid = Operator("Hardsigmoid", "tensor tensor")
_hardtanh = Operator("Hardtanh", "tensor scalar scalar tensor")


def _hardswish(x: Tensor, out: Tensor) -> None:
    _hardsigmoid(x, out)  # Hardswish gives 0 at minus infinity, where the product is NaN
    multiply(x, out, out)


VALUES: dict[str, Callable[..., Any]] = {
    "relu": Operator("Relu", "tensor tensor"),
    "leaky_relu": Operator("LeakyRelu", "tensor scalar tensor"),
    "hardtanh": _hardtanh,
    "hardsigmoid": _hardsigmoid,
    "hardswish": _hardswish,
    "elu": lambda x, alpha, rate, scale, out: _elu(x, alpha, scale, rate, out),
    "gelu": lambda x, out: _gelu(x, 0, out),
    "tanh_gelu": lambda x, out: _gelu(x, 1, out),
    "sigmoid": Operator("Sigmoid", "tensor tensor"),
    "log_sigmoid": Operator("LogSigmoid", "tensor tensor"),
    "silu": Operator("Silu", "tensor tensor"),
    "mish": Operator("Mish", "tensor tensor"),
    "softplus": Operator("Softplus", "tensor scalar scalar tensor"),
}
"""Each takes `x`, the activation's constants and `out`."""

# Slopes that are constant in pieces. ThresholdBackward and HardsigmoidBackward give 0 at NaN, and
# HardtanhBackward has slope 1 at its kinks, so comparisons take their place.

_at_most = Operator("LeScalar", "tensor scalar tensor")
_at_least = Operator("GeScalar", "tensor scalar tensor")
_leaky_relu_back = Operator("LeakyReluBackward", "tensor tensor scalar bool tensor")


def _between(g: Tensor, x: Tensor, low: float, high: float | None, out: Tensor) -> None:
    is_flat = x.new(dtype=numpy.bool)
    _at_most(x, low, is_flat)
    if high is not None:
        _at_least(x, high, is_high := is_flat.new())
        run("logical_or", is_flat, is_high, out=is_flat)
    where(is_flat, 0, g, out)


def _hardsigmoid_pullback(g: Tensor, x: Tensor, out: Tensor) -> None:
    _between(g, x, -3.0, 3.0, out)
    muls(out, 1 / 6, out)


def _leaky_relu_pullback(g: Tensor, x: Tensor, slope: float, out: Tensor) -> Any:
    return _leaky_relu_back(g, x, slope, False, out) if slope else NotImplemented


# Other slopes. The operators get a cotangent of ones, and `scale` then applies the real one, so
# that a zero in either factor wins against NaN or an infinity in the other.

_elu_back = Operator("EluBackward", "tensor scalar scalar scalar bool tensor tensor")
_gelu_back = Operator("GeluBackwardV2", "tensor tensor char* tensor")
_hardswish_back = Operator("HardswishBackwardV2", "tensor tensor tensor")
_log_sigmoid_back = Operator("LogSigmoidBackward", "tensor tensor tensor tensor")


def _by_slope(slope: Callable[..., None], clamps: bool = False) -> Callable[..., None]:
    """A slope that has `x` as a factor is NaN at an infinity, unless `x` is clamped."""

    def pullback(g: Tensor, x: Tensor, *others: Any) -> None:
        *constants, out = others
        if clamps:
            _hardtanh(x, *SATURATED, out)
        ones, slopes = constant(x.dtype.type(1), x, x.shape), x.new()
        slope(ones, out if clamps else x, *constants, slopes)
        run("scale", g, slopes, out=out)

    return pullback


def _elu_slope(
    ones: Tensor, x: Tensor, alpha: float, rate: float, scale: float, out: Tensor
) -> None:
    _elu_back(ones, alpha, scale, rate, False, x, out)


def _hardswish_slope(ones: Tensor, x: Tensor, out: Tensor) -> None:
    _hardswish_back(ones, x, out)
    add(out, x, 0.0, out)  # the operator gives 1 at NaN


def _sigmoid_slope(ones: Tensor, x: Tensor, out: Tensor) -> None:
    """expit(x) * expit(-x). SigmoidBackward loses its digits where expit(x) is near 1."""
    VALUES["sigmoid"](x, out)
    _log_sigmoid_back(out, x, x, out)


PULLBACKS: dict[str, Callable[..., Any]] = {
    "relu": lambda g, x, out: _between(g, x, 0.0, None, out),
    "leaky_relu": _leaky_relu_pullback,
    "hardtanh": _between,
    "hardsigmoid": _hardsigmoid_pullback,
    "hardswish": _by_slope(_hardswish_slope, clamps=True),
    "elu": _by_slope(_elu_slope),
    "gelu": _by_slope(lambda ones, x, out: _gelu_back(ones, x, b"none", out), clamps=True),
    "tanh_gelu": _by_slope(lambda ones, x, out: _gelu_back(ones, x, b"tanh", out), clamps=True),
    "sigmoid": _by_slope(_sigmoid_slope),
    "log_sigmoid": _by_slope(lambda ones, x, out: _log_sigmoid_back(ones, x, x, out)),
    "silu": _by_slope(Operator("SiluBackward", "tensor tensor tensor"), clamps=True),
    "mish": _by_slope(Operator("MishBackward", "tensor tensor tensor"), clamps=True),
    "softplus": _by_slope(Operator("SoftplusBackward", "tensor tensor scalar scalar tensor")),
}
"""Each takes `g`, `x`, the activation's constants and `out`."""


def _by_kind(
    table: dict[str, Callable[..., Any]],
    op: Operator,
    *tensors: Tensor,
    kind: str,
    constants: tuple[float, ...],
) -> Any:
    *inputs, out = tensors
    return table[kind](*inputs, *map(float, constants), out) if kind in table else NotImplemented


bind("nn.activation", "Relu", "tensor tensor", NARROW, partial(_by_kind, VALUES))
bind("nn.activation_pullback", "Relu", "tensor tensor", NARROW, partial(_by_kind, PULLBACKS))
