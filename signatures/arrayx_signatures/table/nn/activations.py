"""Activation functions. At a kink, each has the slope that PyTorch gives it."""

from __future__ import annotations

from typing import Any

import numpy

from ...core.hints import ArrayLike, Result
from ...core.rows import ax
from ...core.specs import is_narrow
from ..decompositions.activations import ACTIVATIONS
from ..helpers import at_least_single, axis_of, cast, operand
from ._draws import uniform
from ._floats import all_widened, floats, widened
from ._layers import activation, rectified, suits_kernel
from ._rows import rows
from ._writes import IN_PLACE, delivered

SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def _real(name: str, input: Any) -> Any:
    """For an activation that only selects, and so keeps any real dtype."""
    x = operand(input)
    if x.dtype.kind == "c":
        raise TypeError(f"{name} needs real numbers, not an array of {x.dtype}")
    return x


def activated(kind: str, x: Any, *constants: Any) -> Any:
    """One of `ACTIVATIONS`, by its kernel or its formula."""
    if not suits_kernel(x, constants=constants):
        y = ACTIVATIONS[kind].value(at_least_single(x), *constants)
        return cast(y, x.dtype) if is_narrow(x.dtype) else y
    return rectified(x) if kind == "relu" else activation(x, kind=kind, constants=constants)


@rows.composite(**IN_PLACE)
def relu(input: ArrayLike, inplace: bool = False) -> Result:
    """`input` where it is positive, and zero elsewhere."""
    x = _real("relu", input)
    return delivered("relu", input, activated("relu", x), x.dtype, inplace)


@rows.composite(**IN_PLACE)
def relu6(input: ArrayLike, inplace: bool = False) -> Result:
    """`input`, clipped to [0, 6]."""
    x = _real("relu6", input)
    return delivered("relu6", input, activated("hardtanh", x, 0, 6), x.dtype, inplace)


@rows.composite(**IN_PLACE)
def hardtanh(
    input: ArrayLike, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Result:
    """`input`, clipped to [min_val, max_val]."""
    if min_val > max_val:
        raise ValueError(f"hardtanh needs min_val <= max_val, not {min_val} and {max_val}")
    x = _real("hardtanh", input)
    if x.dtype.kind == "u" and min_val < 0:
        raise ValueError(f"hardtanh needs min_val >= 0 for an array of {x.dtype}, not {min_val}")
    result = activated("hardtanh", x, min_val, max_val)
    return delivered("hardtanh", input, result, x.dtype, inplace)


@rows.composite(**IN_PLACE)
def threshold(input: ArrayLike, threshold: float, value: float, inplace: bool = False) -> Result:
    """`input` where it is above `threshold`, and `value` elsewhere."""
    x = _real("threshold", input)
    result = ax.where(x <= threshold, x.dtype.type(value), x)
    return delivered("threshold", input, result, x.dtype, inplace)


@rows.composite(**IN_PLACE)
def leaky_relu(input: ArrayLike, negative_slope: float = 0.01, inplace: bool = False) -> Result:
    """`input` where it is positive, and `negative_slope` times it elsewhere."""
    x = floats("leaky_relu", input)
    result = activated("leaky_relu", x, negative_slope)
    return delivered("leaky_relu", input, result, x.dtype, inplace)


@rows.composite()
def prelu(input: ArrayLike, weight: ArrayLike) -> Result:
    """`leaky_relu`, with one learnt slope, or one for each channel on axis 1."""
    (x, slopes), dtype = all_widened("prelu", input, weight)
    if slopes.ndim > 1 or slopes.size not in (1, x.shape[1] if x.ndim > 1 else 1):
        raise ValueError(
            f"prelu needs one weight, or one for each channel, but weight has shape {slopes.shape} "
            f"and input {x.shape}"
        )
    slopes = slopes.reshape(() if slopes.size == 1 else (slopes.size, *[1] * (x.ndim - 2)))
    return cast(ax.where(x > 0, x, x * slopes), dtype)


@rows.composite(**IN_PLACE)
def rrelu(
    input: ArrayLike,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    inplace: bool = False,
    *,
    rng: numpy.random.Generator | None = None,
) -> Result:
    """`leaky_relu`, with slopes drawn from [lower, upper] in training, and otherwise their mean."""
    if lower > upper:
        raise ValueError(f"rrelu needs lower <= upper, not {lower} and {upper}")
    x, dtype = widened("rrelu", input)
    fraction = uniform("rrelu", rng, x.shape, x.device) if training else numpy.array(0.5)
    slopes = (lower + (upper - lower) * fraction).astype(x.dtype)
    return delivered("rrelu", input, ax.where(x > 0, x, x * slopes), dtype, inplace)


@rows.composite(**IN_PLACE)
def elu(input: ArrayLike, alpha: float = 1.0, inplace: bool = False) -> Result:
    """x where it is positive, and alpha * (exp(x) - 1) elsewhere."""
    x = floats("elu", input)
    return delivered("elu", input, activated("elu", x, alpha, 1, 1), x.dtype, inplace)


@rows.composite(**IN_PLACE)
def celu(input: ArrayLike, alpha: float = 1.0, inplace: bool = False) -> Result:
    """x where it is positive, and alpha * (exp(x / alpha) - 1) elsewhere."""
    if alpha == 0:
        raise ValueError("celu needs an alpha other than 0")
    x = floats("celu", input)
    return delivered("celu", input, activated("elu", x, alpha, 1 / alpha, 1), x.dtype, inplace)


@rows.composite(**IN_PLACE)
def selu(input: ArrayLike, inplace: bool = False) -> Result:
    """`elu`, scaled so that it keeps a mean of 0 and a variance of 1."""
    x = floats("selu", input)
    return delivered(
        "selu", input, activated("elu", x, SELU_ALPHA, 1, SELU_SCALE), x.dtype, inplace
    )


@rows.composite()
def gelu(input: ArrayLike, approximate: str = "none") -> Result:
    """x times the normal distribution function of x, or its "tanh" approximation."""
    x = floats("gelu", input)
    if approximate not in ("none", "tanh"):
        raise ValueError(f"gelu needs 'none' or 'tanh' as approximate, not {approximate!r}")
    return activated("gelu" if approximate == "none" else "tanh_gelu", x)


@rows.composite()
def sigmoid(input: ArrayLike) -> Result:
    """1 / (1 + exp(-x))."""
    x = floats("sigmoid", input)
    return activated("sigmoid", x)


@rows.composite()
def logsigmoid(input: ArrayLike) -> Result:
    """The logarithm of `sigmoid`, without underflow."""
    x = floats("logsigmoid", input)
    return activated("log_sigmoid", x)


@rows.composite(**IN_PLACE)
def hardsigmoid(input: ArrayLike, inplace: bool = False) -> Result:
    """x / 6 + 1 / 2, clipped to [0, 1]."""
    x = floats("hardsigmoid", input)
    return delivered("hardsigmoid", input, activated("hardsigmoid", x), x.dtype, inplace)


@rows.composite(**IN_PLACE)
def silu(input: ArrayLike, inplace: bool = False) -> Result:
    """x * sigmoid(x)."""
    x = floats("silu", input)
    return delivered("silu", input, activated("silu", x), x.dtype, inplace)


@rows.composite(**IN_PLACE)
def hardswish(input: ArrayLike, inplace: bool = False) -> Result:
    """x * hardsigmoid(x)."""
    x = floats("hardswish", input)
    return delivered("hardswish", input, activated("hardswish", x), x.dtype, inplace)


@rows.composite(**IN_PLACE)
def mish(input: ArrayLike, inplace: bool = False) -> Result:
    """x * tanh(softplus(x))."""
    x = floats("mish", input)
    return delivered("mish", input, activated("mish", x), x.dtype, inplace)


@rows.composite()
def softplus(input: ArrayLike, beta: float = 1.0, threshold: float = 20.0) -> Result:
    """log(1 + exp(beta * x)) / beta, or just x where beta * x is above `threshold`."""
    x = floats("softplus", input)
    return cast(activated("softplus", x, beta, threshold), x.dtype)


@rows.composite()
def softsign(input: ArrayLike) -> Result:
    """x / (1 + |x|)."""
    x, dtype = widened("softsign", input)
    return cast(x / (1 + abs(x)), dtype)


@rows.composite()
def tanh(input: ArrayLike) -> Result:
    """The hyperbolic tangent."""
    x, dtype = widened("tanh", input)
    return cast(ax.tanh(x), dtype)


@rows.composite()
def tanhshrink(input: ArrayLike) -> Result:
    """x - tanh(x)."""
    x, dtype = widened("tanhshrink", input)
    return cast(x - ax.tanh(x), dtype)


@rows.composite()
def hardshrink(input: ArrayLike, lambd: float = 0.5) -> Result:
    """Zero within `lambd` of zero, and `input` elsewhere."""
    x, dtype = widened("hardshrink", input)
    return cast(ax.where(abs(x) <= lambd, 0, x), dtype)


@rows.composite()
def softshrink(input: ArrayLike, lambd: float = 0.5) -> Result:
    """`input`, moved towards zero by `lambd` at most."""
    if lambd < 0:
        raise ValueError(f"softshrink needs lambd >= 0, not {lambd}")
    x, dtype = widened("softshrink", input)
    return cast(ax.where(abs(x) <= lambd, 0, ax.where(x > 0, x - lambd, x + lambd)), dtype)


@rows.composite()
def glu(input: ArrayLike, dim: int = -1) -> Result:
    """The first half along `dim`, times the sigmoid of the second."""
    x, dtype = widened("glu", input)
    if x.shape[axis_of(dim, x.ndim, "glu")] % 2:
        raise ValueError(f"glu needs an even length along dim {dim}, but input has shape {x.shape}")
    values, gates = ax.split(x, 2, dim)
    return cast(values * activated("sigmoid", gates), dtype)
