"""Noticing silent corruption in training, and causing it in order to test that."""

from __future__ import annotations

from typing import Any

import numpy

from ....core import trees
from ....core.hints import Array, ArrayLike, Result
from ....core.rows import ax
from ..._checks import check_count, check_shape
from ...helpers import at_least_single, is_tracked, operand
from .._rows import rows
from ._arguments import floating, matching, writable

_FAULT, _WARNING = 1, 2
_EXPONENT_BITS = {"float16": 5, "bfloat16": 8, "float32": 8, "float64": 11}


@rows.composite()
def all_finite(arrays: Any) -> Result:
    """Whether no array of a pytree holds an infinity or a NaN. The answer stays on its device."""
    flags = [ax.isfinite(operand(array)).all() for array in trees.leaves(arrays)]
    return ax.stack(flags).all() if flags else numpy.True_


def _state(op: str, name: str, array: Any, length: int, step: Any, value: Any) -> tuple[Any, Any]:
    state, counter = writable(op, name, array, value), writable(op, "step", step)
    check_shape(op, name, state, length)
    check_shape(op, "step", counter, 1)
    if state.dtype.kind in "biuc" or counter.dtype.kind not in "iu":
        raise TypeError(
            f"{op}: {name} must be floating and step an integer, "
            f"not {state.dtype} and {counter.dtype}"
        )
    return state, counter


def _reading(op: str, value: Any, state: Any) -> Any:
    reading = matching(value, at_least_single(state))
    if reading.size != 1:
        raise ValueError(f"{op}: value must be one number, not of shape {reading.shape}")
    return reading.reshape(1)


def _verdict(reading: Any, is_fault: Any, is_doubtful: Any) -> Any:
    milder = ax.where(is_doubtful, _WARNING, 0)
    return ax.where(is_fault | ~ax.isfinite(reading), _FAULT, milder).astype(numpy.int32)


@rows.composite(writes="history")
def check_jump(
    value: ArrayLike,
    history: Array,
    step: Array,
    *,
    min_steps: int = 7,
    limits: tuple[float, float] = (1e6, 1e4),
    jumps: tuple[float, float] = (1e5, 5e3),
) -> Result:
    """Judge a value, such as a gradient's norm: [0] is sound, [1] a fault and [2] a warning.

    The pairs hold the bounds for a fault and for a warning. `limits` bound the value. After
    `min_steps`, `jumps` bound its rise since the last call, in units of the range seen so far.
    A finite value updates `history`, which is [last, least, greatest], and the count in `step`.
    """
    op = "check_jump"
    state, counter = _state(op, "history", history, 3, step, value)
    x, past = _reading(op, value, state), at_least_single(state)
    rise, spread = x - past[0], past[2] - past[1]
    is_settled = (counter >= min_steps) & (spread > 0)
    verdict = _verdict(
        x, *[(x > limits[k]) | (is_settled & (rise > jumps[k] * spread)) for k in range(2)]
    )
    extremes = [ax.minimum(past[1], x), ax.maximum(past[2], x)]
    seen = ax.where(counter == 0, x, ax.concatenate([x, *extremes]))
    state[...] = ax.where(ax.isfinite(x), seen, past)
    counter += ax.isfinite(x)
    return verdict


@rows.composite(writes="average")
def check_average(
    value: ArrayLike,
    average: Array,
    step: Array,
    *,
    beta: float = 0.99,
    limits: tuple[float, float] = (1e6, 1e4),
) -> Result:
    """Judge a value against its moving average: [0] is sound, [1] a fault and [2] a warning.

    `limits` holds the bounds for a fault and for a warning, as multiples of
    `average / (1 - beta**step)`, and applies once that is positive. A finite value updates
    `average`, which decays by `beta`, and the count in `step`. Both start as [0].
    """
    op = "check_average"
    if not 0 <= beta < 1:
        raise ValueError(f"{op}: beta must be at least 0 and below 1, not {beta}")
    state, counter = _state(op, "average", average, 1, step, value)
    x, past = _reading(op, value, state), at_least_single(state)
    usual = past / ax.where(counter == 0, 1, 1 - beta ** matching(counter, past))
    verdict = _verdict(x, *[(usual > 0) & (x > limits[k] * usual) for k in range(2)])
    state[...] = ax.where(ax.isfinite(x), beta * past + (1 - beta) * x, past)
    counter += ax.isfinite(x)
    return verdict


@rows.composite()
def flip_bit(input: ArrayLike, bit: int | None = None) -> Result:
    """Each value with one bit inverted, counting from the sign, which is bit 0.

    By default it is the highest bit of the exponent that is clear, so that the value grows.
    """
    op = "flip_bit"
    x = floating(op, "input", input)
    if x.dtype.name not in _EXPONENT_BITS:
        raise TypeError(f"{op}: input must be one of {list(_EXPONENT_BITS)}, not {x.dtype}")
    width, exponent_bits = 8 * x.dtype.itemsize, _EXPONENT_BITS[x.dtype.name]
    still = ax.asarray(ax.snapshot(x))
    bits = still.view(f"i{x.dtype.itemsize}")
    if bit is None:
        flips = ax.zeros_like(bits)
        for place in range(width - 1 - exponent_bits, width - 1):
            flips = ax.where(bits & (1 << place) == 0, bits.dtype.type(1 << place), flips)
    else:
        check_count(op, "bit", bit, 0, width - 1)
        flips = (1 << (width - 1 - int(bit))) * (1 if bit else -1)
    flipped = ax.asarray(bits ^ flips).view(x.dtype)
    if not is_tracked(x):
        return flipped
    # Flipping a bit of the fraction adds a constant, and any other multiplies by one.
    with numpy.errstate(all="ignore"):
        is_fraction = bit is not None and bit > exponent_bits
        ratio = ax.where(still == 0, -1 if bit == 0 else 1, flipped / still)
        nothing = ax.where(ax.isfinite(still), still - x, 0)
        return flipped - (nothing if is_fraction else ax.scale(ratio, nothing))
