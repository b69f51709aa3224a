"""The connectionist temporal classification loss."""

from __future__ import annotations

from typing import Any

import numpy

from ...core.hints import ArrayLike, Result
from ...core.rows import ax
from ..decompositions.layers import shift_for_exp
from ..helpers import constant
from ._floats import widened
from ._labels import integers
from ._losses import reduced, reduction_of
from ._rows import rows


def _lengths(argument: str, value: Any, count: int, longest: int) -> Any:
    lengths = numpy.asarray(constant(integers("ctc_loss", argument, value))).reshape(-1)
    if len(lengths) != count or (lengths < 0).any() or (lengths > longest).any():
        raise ValueError(f"ctc_loss needs {count} {argument} from 0 to {longest}, not {lengths}")
    return lengths


def _states(targets: Any, target_lengths: Any, count: int, blank: int) -> tuple[Any, Any]:
    """On the host: each example's labels with blanks around them, and how many labels it has."""
    labels = numpy.asarray(constant(integers("ctc_loss", "targets", targets)))
    lengths = _lengths(
        "target_lengths", target_lengths, count, labels.shape[-1] if labels.ndim else 0
    )
    is_label = numpy.arange(lengths.max(initial=0)) < lengths[:, None]
    if labels.ndim == 2 and len(labels) == count:
        labels = labels[:, : is_label.shape[1]][is_label]
    elif labels.shape != (lengths.sum(),):
        raise ValueError(
            f"ctc_loss needs targets of shape ({count}, S) or ({lengths.sum()},), "
            f"not {labels.shape}"
        )
    states = numpy.full((count, 2 * is_label.shape[1] + 1), blank)
    states[:, 1::2][is_label] = labels
    return states, lengths


def _log_sum(terms: Any) -> Any:
    shift = shift_for_exp(terms, 0)
    return ax.log(ax.exp(terms - shift).sum(0)) + shift[0]


def _log_likelihoods(x: Any, states: Any, steps: Any, lengths: Any) -> Any:
    """Sums over the paths that stay in a state, move on one, or skip a blank between two labels."""
    places = numpy.arange(states.shape[1])
    can_skip = (places >= 2) & (states != numpy.roll(states, 2, 1))
    emitted = x[:, numpy.arange(len(states))[:, None], states]
    start = numpy.where(places == 0, 0, -numpy.inf).astype(x.dtype)
    paths = ax.zeros_like(x, shape=states.shape) + start
    for step in range(steps.max(initial=0)):
        padded = ax.pad(paths, [(0, 0), (2, 0)], constant_values=-numpy.inf)
        skipped = ax.where(can_skip, padded[:, :-2], -numpy.inf)
        moved = _log_sum(ax.stack([paths, padded[:, 1:-1], skipped])) + emitted[step]
        paths = ax.where(step < steps[:, None], moved, paths)
    is_final = numpy.isin(2 * lengths[:, None] - places, (0, 1))
    return _log_sum(ax.where(is_final, paths, -numpy.inf).T)


@rows.composite()
def ctc_loss(
    log_probs: ArrayLike,
    targets: ArrayLike,
    input_lengths: ArrayLike,
    target_lengths: ArrayLike,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Result:
    """Minus the log-probability of label sequences, over all alignments to (T, N, C) or (T, C)."""
    name = "ctc_loss"
    mode = reduction_of(name, reduction)
    x, dtype = widened(name, log_probs)
    if x.ndim not in (2, 3) or not 0 <= blank < x.shape[-1]:
        raise ValueError(
            f"{name} needs log_probs (T, N, C) or (T, C) and blank among its classes, "
            f"not shape {x.shape} and {blank}"
        )
    batch = x if x.ndim == 3 else x[:, None]
    steps = _lengths("input_lengths", input_lengths, batch.shape[1], len(x))
    states, lengths = _states(targets, target_lengths, batch.shape[1], blank)
    if ((states < 0) | (states >= x.shape[-1])).any():
        raise IndexError(f"{name} needs targets from 0 to {x.shape[-1] - 1} for shape {x.shape}")
    with numpy.errstate(divide="ignore"):
        terms = -_log_likelihoods(batch, states, steps, lengths)
    if zero_infinity:
        terms = ax.where(terms == numpy.inf, 0, terms)
    if mode == "mean":
        terms = terms / numpy.maximum(lengths, 1).astype(x.dtype)
    return reduced(terms if x.ndim == 3 else terms[0], mode, dtype)
