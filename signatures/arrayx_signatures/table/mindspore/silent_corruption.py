"""Noticing silent corruption in training, and injecting faults in order to test that."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy

from ...core._native import hooks
from ...core.hints import Array
from ...core.rows import ax
from .. import nn  # noqa: F401 - importing declares the rows
from ..helpers import constant
from ._arrays import Floats, FloatTarget, Integers, Target, integers, one_element
from ._options import DecayRate, Fraction, Ints, Whole
from ._rows import operator
from ._steps import check_count, check_shape, checked_indices

Reading = Annotated[Floats, one_element]
StepCounter = Annotated[Target, integers, one_element]
Detection = Literal[1, 2, 3]
ErrorMode = Literal["cycle", "specific"]
FlipMode = Literal["bitflip", "bitflip_designed", "multiply", "multiply_max"]

_FAULT = 1


def _judged(check: Callable[..., Any], gradient: Any, state: Any, step: Any, stops: bool) -> Any:
    """The verdict of `check(state, step)`, which updates both unless a fault `stops` training."""
    updated = state.flatten(), step.flatten()
    verdict = check(*updated)
    is_stopped = (verdict[0] == _FAULT) & stops
    for old, new in zip((state, step), updated, strict=True):
        old[...] = ax.where(is_stopped, old, new.reshape(old.shape))
    if stops:
        gradient[...] = ax.where(is_stopped, ax.zeros((), gradient.dtype), gradient)
    return verdict


@operator("nn.check_jump", writes="sfda")
def SilentCheckV2(
    val: Reading,
    input_grad: FloatTarget,
    sfda: FloatTarget,
    step: StepCounter,
    c_min_steps: int = 7,
    c_thresh_l1: float = 1000000.0,
    c_coeff_l1: float = 100000.0,
    c_thresh_l2: float = 10000.0,
    c_coeff_l2: float = 5000.0,
    npu_asd_detect: Detection = 1,
) -> tuple[Array, Array, Array, Array]:
    """Judge `val`, such as a gradient's norm, by its size and its jump, and update the state.

    Returns `input_grad`, `sfda`, `step` and a 0-d verdict: 0 for sound, 1 for a fault (the bounds
    `l1`) and 2 for a warning (`l2`). `sfda` is the last, least and greatest value.

    Inferred: the rules are those of `arrayx.nn.check_jump`. If `npu_asd_detect` is 2 or 3, a fault
    zeroes `input_grad` and leaves the state alone. Logging and stopping are left to the caller.
    """
    check_shape("sfda", sfda, 3)

    def check(*state: Any) -> Any:
        limits, jumps = (c_thresh_l1, c_thresh_l2), (c_coeff_l1, c_coeff_l2)
        return ax.nn.check_jump(val, *state, min_steps=c_min_steps, limits=limits, jumps=jumps)

    return input_grad, sfda, step, _judged(check, input_grad, sfda, step, npu_asd_detect > 1)[0]


@operator("nn.check_average")
def SilentCheckV3(
    val: Reading,
    max: Reading,
    avg: Annotated[FloatTarget, one_element],
    input_grad: FloatTarget,
    step: StepCounter,
    c_thresh_l1: float = 1000000.0,
    c_thresh_l2: float = 10000.0,
    beta1: DecayRate = 0.0,
    npu_asd_detect: Detection = 1,
) -> tuple[Array, Array, Array, Array]:
    """Judge `val` against its moving average, which decays by `beta1`, and update the state.

    Returns `avg`, `input_grad`, `step` and a verdict of shape (1,): 0 for sound, 1 for a fault and
    2 for a warning. The two thresholds are multiples of the average.

    Inferred: the rules are those of `arrayx.nn.check_average`, and `npu_asd_detect` is as in
    `SilentCheckV2`. `max` has no part in CANN's rules, and changes nothing.
    """

    def check(*state: Any) -> Any:
        return ax.nn.check_average(val, *state, beta=beta1, limits=(c_thresh_l1, c_thresh_l2))

    return avg, input_grad, step, _judged(check, input_grad, avg, step, npu_asd_detect > 1)


def _injector(
    model: Any,
    positions: Any,
    draws: tuple[int, int],
    elapsed: int,
    steps: tuple[int, ...],
    error_mode: str,
    flip_mode: str,
    factor: float,
    bit: int,
    probability: float,
) -> Callable[[Any], Any]:
    """Check the options, and give the function that corrupts an array like `model`."""
    check_count("bit_pos", bit, 0, 8 * model.dtype.itemsize - 1)
    if error_mode == "cycle" and (len(steps) != 1 or steps[0] < 1):
        raise ValueError(f"steps must be one positive period if error_mode is 'cycle', not {steps}")
    if error_mode == "cycle":
        is_due = elapsed > 0 and not elapsed % steps[0]
    else:
        is_due = elapsed >= 0 and elapsed in steps
    shape, is_listed = model.shape, not probability and flip_mode != "multiply_max"
    places = (
        numpy.ravel(constant(checked_indices("ele_pos", positions, model.size)))
        if is_listed
        else ()
    )

    def corrupted(x: Any, chosen: Any) -> Any:
        victims = ax.where(chosen, x, ax.zeros((), x.dtype))  # the others must not overflow
        if flip_mode in ("multiply", "multiply_max"):
            return ax.where(chosen, victims * x.dtype.type(factor), x)
        return ax.where(chosen, ax.nn.flip_bit(victims, bit if flip_mode == "bitflip" else None), x)

    def inject(x: Any) -> Any:
        if not is_due:
            return x
        if flip_mode == "multiply_max":
            return corrupted(x, abs(x) == abs(x).max(initial=0))
        if probability:
            source = numpy.random.default_rng([number % 2**64 for number in draws])
            return corrupted(x, source.random(shape) < probability)
        hits = numpy.bincount(places, minlength=x.size).reshape(shape)
        for turn in range(hits.max(initial=0)):  # a place may be listed again
            x = corrupted(x, hits > turn)
        return x

    return inject


@operator("nn.flip_bit")
def GenerateEodMaskV2(
    input: Floats,
    ele_pos: Integers,
    cur_step: Whole,
    seed: Whole,
    offset: Whole,
    start: int = 0,
    steps: Ints = 1,
    error_mode: ErrorMode = "cycle",
    flip_mode: FlipMode = "bitflip",
    multiply_factor: float = 0.0,
    bit_pos: int = 0,
    flip_probability: Fraction = 0.0,
) -> Array:
    """A copy of `input` that has faults at the flat places `ele_pos`, if this step is due for them.

    A step is due if `cur_step - start` is a positive multiple of `steps` ("cycle") or is one of
    them ("specific"). "bitflip" inverts bit `bit_pos`, counting from the sign, "bitflip_designed"
    sets the highest clear bit of the exponent, and "multiply" applies `multiply_factor`, as
    "multiply_max" does to the largest magnitudes alone. With a `flip_probability`, the places are
    drawn instead, from `seed` and `offset`, but are not Ascend's. Derivatives pass unchanged.
    """
    draws, elapsed = (seed, offset), cur_step - start
    fault = flip_mode, multiply_factor, bit_pos, flip_probability
    inject = _injector(input, ele_pos, draws, elapsed, steps, error_mode, *fault)
    faulty = hooks.transforms.custom_jvp(inject)
    faulty.defjvp(lambda primals, tangents: (faulty(*primals), tangents[0]))
    return faulty(input)


@operator("custom_vjp nn.flip_bit")
def InsertGemV2InBackward(
    input: Floats,
    ele_pos: Integers,
    cur_step: Whole,
    seed: Whole,
    offset: Whole,
    start: int = 0,
    steps: Ints = 1,
    error_mode: ErrorMode = "cycle",
    flip_mode: FlipMode = "bitflip",
    multiply_factor: float = 0.0,
    bit_pos: int = 0,
    flip_probability: Fraction = 0.0,
) -> Array:
    """A copy of `input`, whose cotangent gets the faults of `GenerateEodMaskV2`."""
    draws, elapsed = (seed, offset), cur_step - start
    fault = flip_mode, multiply_factor, bit_pos, flip_probability
    inject = _injector(input, ele_pos, draws, elapsed, steps, error_mode, *fault)
    identity = hooks.transforms.custom_vjp(ax.copy)
    identity.defvjp(lambda x: (ax.copy(x), None), lambda _, g: (inject(ax.asarray(g)),))
    return identity(input)
