"""The steps of a transformer block that accelerators fuse, and `jit` does here."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ....core.hints import ArrayLike, Result
from ....core.rows import ax
from ..._checks import check_choice, check_shape
from ...decompositions.layers import averaged, inverse_deviation, moments
from ...helpers import along, at_least_single, axis_of, cast
from .._rows import rows
from ..activations import gelu, relu, silu
from ._arguments import factor_for, floating, matching
from .products import grouped_matmul


def _gated(op: str, name: str, x: Any, dim: int, activation: Callable[[Any], Any]) -> Any:
    axis = axis_of(dim, x.ndim, op)
    half, odd = divmod(x.shape[axis], 2)
    if odd:
        raise ValueError(f"{op}: axis {dim} of {name} must be even, but it is {x.shape}")
    return activation(x[along(axis, slice(half))]) * x[along(axis, slice(half, None))]


@rows.composite()
def swiglu(input: ArrayLike, dim: int = -1) -> Result:
    """`silu` of the first half of `input` along `dim`, times the second half."""
    x = floating("swiglu", "input", input)
    return cast(_gated("swiglu", "input", at_least_single(x), dim, silu), x.dtype)


def _residual_sum(op: str, x: Any, residual: Any, weight: Any) -> tuple[Any, Any, tuple[int, ...]]:
    """The sum and the weight in the working precision, and the axes that the weight covers."""
    x = at_least_single(x)
    gain = matching(weight, x)
    check_shape(op, "residual", residual, *x.shape)
    check_shape(op, "weight", gain, *x.shape[-max(gain.ndim, 1) :])
    return x + matching(residual, x), gain, tuple(range(-gain.ndim, 0))


@rows.composite()
def add_rms_norm(
    input: ArrayLike, residual: ArrayLike, weight: ArrayLike, eps: float = 1e-6
) -> tuple[Result, Result, Result]:
    """`rms_norm` of `input + residual`, the reciprocal root mean square, and that sum.

    The axes of `weight` are the last ones, which are normalised.
    """
    x = floating("add_rms_norm", "input", input)
    total, gain, axes = _residual_sum("add_rms_norm", x, residual, weight)
    inverse = inverse_deviation(averaged(ax.square(total), axes), eps)
    return cast(total * inverse * gain, x.dtype), inverse, cast(total, x.dtype)


@rows.composite()
def add_layer_norm(
    input: ArrayLike,
    residual: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    eps: float = 1e-5,
) -> tuple[Result, Result, Result, Result]:
    """`layer_norm` of `input + residual`, the mean, the reciprocal deviation, and that sum.

    The axes of `weight` are the last ones, which are normalised.
    """
    op = "add_layer_norm"
    x = floating(op, "input", input)
    total, gain, axes = _residual_sum(op, x, residual, weight)
    centred, mean, variance = moments(total, axes)
    inverse = inverse_deviation(variance, eps)
    result = centred * inverse * gain
    if bias is not None:
        check_shape(op, "bias", bias, *gain.shape)
        result = result + matching(bias, total)
    return cast(result, x.dtype), mean, inverse, cast(total, x.dtype)


_PLAIN: dict[str, Callable[[Any], Any]] = {
    "relu": relu,
    "gelu": gelu,
    "fastgelu": lambda x: silu(1.702 * x) / 1.702,
    "silu": silu,
}
_GATED = {"reglu": "relu", "geglu": "gelu", "swiglu": "silu"}


@rows.composite()
def feed_forward(
    input: ArrayLike,
    weight1: ArrayLike,
    weight2: ArrayLike,
    bias1: ArrayLike | None = None,
    bias2: ArrayLike | None = None,
    *,
    activation: str = "gelu",
    group_sizes: ArrayLike | None = None,
) -> Result:
    """`activation(input @ weight1 + bias1) @ weight2 + bias2`.

    `activation` is "relu", "gelu", "fastgelu" or "silu", or else "reglu", "geglu" or "swiglu",
    which halve the width. With `group_sizes`, consecutive tokens go to each expert, and the weights
    and biases have a first axis of experts.
    """
    op = "feed_forward"
    input = floating(op, "input", input)
    check_choice(op, "activation", activation, [*_PLAIN, *_GATED])
    check_shape(op, "input", input, "...", "size")
    experts = () if group_sizes is None else (len(group_sizes),)  # type: ignore[arg-type]

    def layer(x: Any, number: int, weight: Any, bias: Any) -> Any:
        w = factor_for(weight, x)
        check_shape(op, f"weight{number}", w, *experts, x.shape[-1], "width")
        if bias is not None:
            check_shape(op, f"bias{number}", bias, *experts, w.shape[-1])
        if group_sizes is not None:
            flat = grouped_matmul(x.reshape(-1, x.shape[-1]), w, group_sizes, bias)
            return flat.reshape(*x.shape[:-1], w.shape[-1])
        return x @ w if bias is None else x @ w + matching(bias, x)

    hidden = layer(at_least_single(input), 1, weight1, bias1)
    if activation in _GATED:
        hidden = _gated(op, "input @ weight1", hidden, -1, _PLAIN[_GATED[activation]])
    else:
        hidden = _PLAIN[activation](hidden)
    return cast(layer(hidden, 2, weight2, bias2), input.dtype)
