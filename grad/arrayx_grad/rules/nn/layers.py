"""Derivatives of the primitives behind the common layers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from arrayx_signatures.core.rows import ax
from arrayx_signatures.table.decompositions.layers import Norm, PlainNorm, as_rows
from arrayx_signatures.table.decompositions.rotary import quarter_turned
from arrayx_signatures.table.helpers import at_least_single
from arrayx_signatures.table.nn._layers import (
    activation,
    activation_pullback,
    dense,
    label_entropy,
    label_entropy_pullback,
    lookup,
    lookup_pullback,
    masked,
    normalization,
    normalization_pullback,
    normalized,
    normalized_by,
    rectified,
    rotation,
    rotation_pullback,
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
_by_mask: Formulas = {"x": lambda g, kept, factor: masked(g, kept, fill=0, shift=0, factor=factor)}
rule(masked, push=_by_mask, pull=_by_mask)


def _pull_input(g: Any, x: Any, weight: Any, bias: Any, norm: PlainNorm) -> Any:
    terms = normalization_pullback(g, x, weight, bias, norm=norm)
    return {position: term for position, term in enumerate(terms) if term is not None}


def _pull_parameters(g: Any, x: Any, weight: Any, bias: Any, norm: PlainNorm) -> Any:
    return _pull_input(g, x, weight, bias, tuple(Norm(*norm)._replace(learns=True)))


def _push_input(t: Any, x: Any, weight: Any, norm: PlainNorm) -> Any:
    moved = normalization_pullback(t, x, None, None, norm=norm)[0]  # the Jacobian is symmetric
    return moved if weight is None else ax.scale(moved, weight)


def _push_weight(t: Any, x: Any, norm: PlainNorm) -> Any:
    return ax.scale(t, normalized(x, None, None, norm=norm))


def _of_first_result(pull: Callable[..., Any]) -> Callable[..., Any]:
    def pull_first(g: Any, x: Any, weight: Any, bias: Any, norm: PlainNorm) -> Any:
        return None if g[0] is None else pull(g[0], x, weight, bias, norm)

    return pull_first


_norm_pulls: Formulas = {"x": _pull_input, "weight": _pull_parameters, "bias": _pull_parameters}
rule(
    normalized,
    push={"x": _push_input, "weight": _push_weight, "bias": lambda t: t},
    pull=_norm_pulls,
)
rule(
    normalization,
    push={
        "x": lambda t, x, weight, norm: (_push_input(t, x, weight, norm), None, None),
        "weight": lambda t, x, norm: (_push_weight(t, x, norm), None, None),
        "bias": lambda t: (t, None, None),
    },
    pull={name: _of_first_result(pull) for name, pull in _norm_pulls.items()},
)


_by_statistics: Formulas = {
    "x": lambda g, weight, variance, eps: normalized_by(g, weight, None, None, variance, eps=eps),
    "weight": lambda g, x, mean, variance, eps: ax.scale(
        at_least_single(g), normalized_by(x, None, None, mean, variance, eps=eps)
    ),
    "bias": lambda g: at_least_single(g),
}
rule(normalized_by, push=_by_statistics, pull=_by_statistics)


def _push_softmax(t: Any, out: Any, axis: int, is_log: bool) -> Any:
    if is_log:
        return t - ax.sum(ax.scale(t, ax.exp(at_least_single(out))), axis, keepdims=True)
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


_by_table: Formulas = {
    "cos": lambda g, x: ax.scale(g, x),
    "sin": lambda g, x, interleaved: ax.scale(g, quarter_turned(x, interleaved)),
}
rule(
    rotation,
    push={"x": lambda t, cos, sin, interleaved: rotation(t, cos, sin, interleaved=interleaved)}
    | _by_table,
    pull={
        "x": lambda g, cos, sin, interleaved: rotation_pullback(
            g, cos, sin, interleaved=interleaved
        )
    }
    | _by_table,
)


def _pull_entropy(g: Any, scores: Any, column: Any, ignored: int, mode: str) -> Any:
    g = g[..., None] if mode == "none" else g[..., None, None]
    return label_entropy_pullback(g, scores, column, ignored, mode)


def _push_entropy(t: Any, scores: Any, column: Any, out: Any, ignored: int, mode: str) -> Any:
    one = ax.ones(out.shape, out.dtype, device=out.device)
    slopes = _pull_entropy(one, at_least_single(scores), column, ignored, mode)
    return ax.sum(ax.scale(t, slopes), -1 if mode == "none" else (-2, -1))


rule(label_entropy, push={"scores": _push_entropy}, pull={"scores": _pull_entropy})
rule(
    lookup,
    push={"table": lambda t, names: lookup(t, names)},
    pull={"table": lambda g, names, shape: lookup_pullback(g, names, shape[0])},
)
