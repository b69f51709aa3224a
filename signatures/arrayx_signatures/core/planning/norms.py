"""Planners for the norms. `layers.py` says how a layer is run."""

from __future__ import annotations

from typing import Any

from .._native import ndarray
from ..specs import Spec
from .launch import find
from .layers import launched, layer
from .moves import FLOAT32, array_of, filled


def _trailing_norm(suffix: str, x: ndarray, parameters: list[Any], norm: Any) -> Any:
    """A norm over the last axes as its kernel's name and parameters; None for any other norm."""
    axes, _, groups, centres = norm[:4]
    name, shape = f"nn.{'layer' if centres else 'rms'}_norm{suffix}", x.shape[x.ndim - len(axes) :]
    is_trailing = axes == tuple(range(-len(axes), 0)) and groups == 1
    if not (is_trailing and all(p is None or p.shape == shape for p in parameters)):
        return None
    if not (find(x.device, name, x.dtype) or find(x.device, name, FLOAT32)):
        return None
    return name, [
        filled(x.device, shape, x.dtype.type(neutral)) if parameter is None else parameter
        for parameter, neutral in zip(parameters, (1, 0), strict=False)
    ]


@layer("nn.normalized")
def _normalized(specs: list[Spec], x: ndarray, weight: Any, bias: Any, norm: Any) -> Any:
    eps, centres = norm[1], norm[3]
    if not (centres or bias is None):
        return None
    found = _trailing_norm("", x, [weight, bias] if centres else [weight], norm)
    return found and launched(found[0], [x, *found[1]], specs, eps=eps)


@layer("nn.normalization")
def _normalization(specs: list[Spec], x: ndarray, weight: Any, bias: Any, norm: Any) -> Any:
    return None


@layer("nn.normalization_pullback")
def _normalization_pullback(
    specs: list[Any], g: ndarray, x: ndarray, weight: Any, bias: Any, norm: Any
) -> Any:
    eps, centres = norm[1], norm[3]
    if g.shape != x.shape or not (
        bias is None or (centres and bias.shape == x.shape[norm[0][0] :])
    ):
        return None
    if (found := _trailing_norm("_pullback", x, [weight], norm)) is None:
        return None
    name, (weight,) = found
    outs = [specs[0], *[Spec(weight.shape, weight.dtype)] * (1 + centres)]
    if (terms := launched(name, [g, x, weight], outs, eps=eps)) is None:
        return None
    return tuple(
        spec and array_of(term, x.device, spec.dtype)
        for term, spec in zip((*terms, None), specs, strict=False)
    )
