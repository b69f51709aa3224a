"""Derivatives of activations, norms, softmax and the linear layer."""

from __future__ import annotations

from typing import Any

from arrayx_signatures.core.rows import ax
from arrayx_signatures.table.decompositions.layers import PlainNorm, as_rows
from arrayx_signatures.table.nn._layers import (
    activation,
    activation_pullback,
    dense,
    normalization,
    normalization_pullback,
    rectified,
    softmax_along,
    softmax_pullback,
)

from ..declare import Formulas, rule

_by_slope: Formulas = {
    "x": lambda g, x, kind, constants: activation_pullback(g, x, kind, constants)
}
rule(activation, push=_by_slope, pull=_by_slope)
_by_sign: Formulas = {"x": lambda g, out: activation_pullback(g, out, "relu", ())}
rule(rectified, push=_by_sign, pull=_by_sign)


def _pull_norm(g: Any, x: Any, weight: Any, bias: Any, norm: PlainNorm) -> Any:
    if g[0] is None:
        return None
    return dict(enumerate(normalization_pullback(g[0], x, weight, bias, norm=norm)))


def _push_norm(t: Any, x: Any, weight: Any, norm: PlainNorm) -> Any:
    moved = normalization_pullback(t, x, None, None, norm=norm)[0]  # the Jacobian is symmetric
    return moved if weight is None else ax.scale(moved, weight), None, None


def _push_norm_weight(t: Any, x: Any, norm: PlainNorm) -> Any:
    return ax.scale(t, normalization(x, None, None, norm=norm)[0]), None, None


rule(
    normalization,
    push={"x": _push_norm, "weight": _push_norm_weight, "bias": lambda t: (t, None, None)},
    pull={"x": _pull_norm, "weight": _pull_norm, "bias": _pull_norm},
)


def _push_softmax(t: Any, out: Any, axis: int, is_log: bool) -> Any:
    if is_log:
        return t - ax.sum(ax.scale(t, ax.exp(out)), axis, keepdims=True)
    return softmax_pullback(t, out, axis, False)


rule(
    softmax_along,
    push={"x": _push_softmax},
    pull={"x": lambda g, out, axis, is_log: softmax_pullback(g, out, axis, is_log)},
)


def _pull_dense_weight(g: Any, x: Any, shape: tuple[int, ...]) -> Any:
    if len(shape) == 2 and g.shape[:-1] == x.shape[:-1]:
        g, x = as_rows(g), as_rows(x)  # one long sum, in place of a stack that is then summed
    return dense(g.mT, x.mT, None)


rule(
    dense,
    push={
        "x": lambda t, weight: dense(t, weight, None),
        "weight": lambda t, x: dense(x, t, None),
        "bias": lambda t: t,
    },
    pull={
        "x": lambda g, weight: dense(g, weight.mT, None),
        "weight": _pull_dense_weight,
        "bias": lambda g: g,
    },
)
