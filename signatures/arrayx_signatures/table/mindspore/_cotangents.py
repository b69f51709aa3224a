"""What the backward operators of activations share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._dtypes import promoted
from ._steps import check_shape, pullback


def paired(name: str, cotangent: Any, saved: Any) -> list[Any]:
    """A cotangent and a saved array of the same shape, in one dtype. `name` is the cotangent's."""
    check_shape(name, cotangent, *saved.shape)
    return promoted(cotangent, saved)


def pulled(forward: Callable[..., Any], name: str, cotangent: Any, x: Any, *options: Any) -> Any:
    """The gradient of `forward(x, *options)`, in the common dtype of `x` and the cotangent."""
    cotangent, x = promoted(cotangent, x)
    return pullback(lambda x: forward(x, *options), cotangent, x, name=name)
