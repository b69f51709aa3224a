"""Linear and bilinear layers."""

from __future__ import annotations

from typing import Any

from ...core.devices import CPU
from ...core.hints import ArrayLike, Result
from ...core.specs import is_half, is_narrow
from ..decompositions import layers
from ..decompositions.layers import as_rows
from ..helpers import cast, operand
from ._floats import widened_but_weight
from ._layers import dense, suits_kernel
from ._rows import rows

FEW_ROWS, FEW_PRODUCTS = 8, 1 << 17
"""Up to either, NumPy's product is quicker than the kernel's."""


def _factors(name: str, *values: Any) -> tuple[list[Any], Any]:
    """The input, the weight and the rest. Integers and complex numbers stay as they are."""
    arrays = [None if value is None else operand(value) for value in values]
    if any(x is not None and is_narrow(x.dtype) for x in arrays):
        return widened_but_weight(name, *arrays)
    return arrays, None


def _require_bias(name: str, bias: Any, weight: Any, outputs: tuple[int, ...]) -> None:
    if bias is not None and bias.shape not in (outputs, (), (1,) * len(outputs)):
        raise ValueError(
            f"{name} needs a bias of shape {outputs} for a weight of shape {weight.shape}, "
            f"not {bias.shape}"
        )


def _is_worth_a_kernel(x: Any, w: Any) -> bool:
    is_large = x.size > FEW_ROWS * x.shape[-1] and x.size * len(w) > FEW_PRODUCTS
    return bool(is_large or is_narrow(w.dtype) or x.device != CPU)


def _suits_dense(x: Any, w: Any, b: Any) -> bool:
    """The weight may also be of half precision beside an input of single."""
    if x.dtype == "f" and is_half(w.dtype):
        return w.device == x.device and suits_kernel(x, b)
    return suits_kernel(x, w, b)


@rows.composite()
def linear(input: ArrayLike, weight: ArrayLike, bias: ArrayLike | None = None) -> Result:
    """input @ weight.T + bias, for a weight of shape (outputs, inputs)."""
    x, w, b = operand(input), operand(weight), None if bias is None else operand(bias)
    if x.ndim == 0 or w.ndim not in (1, 2) or x.shape[-1] != w.shape[-1]:
        raise ValueError(
            "linear needs an input (..., inputs) and a weight (outputs, inputs), "
            f"not shapes {x.shape} and {w.shape}"
        )
    _require_bias("linear", b, w, w.shape[:-1])
    dtype = x.dtype
    has_one_dtype = w.dtype == dtype and (b is None or b.dtype == dtype)
    if not has_one_dtype or (is_narrow(dtype) and not (w.ndim == 2 and suits_kernel(x, w, b))):
        (x, w, b), dtype = _factors("linear", x, w, b)
    if not (w.ndim == 2 and _is_worth_a_kernel(x, w) and _suits_dense(x, w, b)):
        return cast(layers.dense(x, w, b), dtype)
    return cast(dense(x, w, b) if x.ndim > 1 else dense(x[None], w, b)[0], dtype)


@rows.composite()
def bilinear(
    input1: ArrayLike, input2: ArrayLike, weight: ArrayLike, bias: ArrayLike | None = None
) -> Result:
    """input1 @ weight[k] @ input2 + bias[k], for each output k."""
    (x, w, y, b), dtype = _factors("bilinear", input1, weight, input2, bias)
    if w.ndim != 3 or x.shape[:-1] != y.shape[:-1] or x.shape[-1:] + y.shape[-1:] != w.shape[1:]:
        raise ValueError(
            "bilinear needs input1 (..., m), input2 (..., n) and a weight (outputs, m, n), "
            f"not shapes {x.shape}, {y.shape} and {w.shape}"
        )
    _require_bias("bilinear", b, w, w.shape[:1])
    result = ((as_rows(x) @ w) * as_rows(y)).sum(-1).T.reshape(*x.shape[:-1], len(w))
    return cast(result if b is None else result + b, dtype)
