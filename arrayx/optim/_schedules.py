"""Learning rates as functions of the number of steps already taken."""

from __future__ import annotations

import math
from collections.abc import Callable

Schedule = Callable[[int], float]


def step_decay(lr: float, step_size: int, gamma: float = 0.1) -> Schedule:
    """`lr`, multiplied by `gamma` after every `step_size` steps."""
    _check_positive("step_decay", "step_size", step_size)

    def rate(step: int) -> float:
        """The rate after `step` steps."""
        return lr * gamma ** (step // step_size)

    return rate


def exponential_decay(lr: float, gamma: float) -> Schedule:
    """`lr`, multiplied by `gamma` after every step."""
    return step_decay(lr, 1, gamma)


def linear_decay(lr: float, steps: int, final: float = 0.0) -> Schedule:
    """A straight line from `lr` to `final`, where it stays after `steps` steps."""
    _check_positive("linear_decay", "steps", steps)

    def rate(step: int) -> float:
        """The rate after `step` steps."""
        return final + (lr - final) * max(1 - step / steps, 0)

    return rate


def cosine_decay(lr: float, steps: int, final: float = 0.0) -> Schedule:
    """Half a cosine wave from `lr` to `final`, where it stays after `steps` steps."""
    _check_positive("cosine_decay", "steps", steps)

    def rate(step: int) -> float:
        """The rate after `step` steps."""
        return final + (lr - final) * (1 + math.cos(math.pi * min(step / steps, 1))) / 2

    return rate


def warmup(then: float | Schedule, steps: int) -> Schedule:
    """A rise in `steps` equal steps to the first rate of `then`, which starts afterwards."""
    _check_positive("warmup", "steps", steps)

    def rate(step: int) -> float:
        """The rate after `step` steps."""
        later = then(max(step - steps, 0)) if callable(then) else then
        return later * min((step + 1) / steps, 1)

    return rate


def _check_positive(name: str, argument: str, value: int) -> None:
    if not value > 0:
        raise ValueError(f"{name}: {argument} must be positive, but is {value}")
