"""What a workload is, and the registry that the runner reads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy

Namespace = Any
Run = Callable[[], Any]
Setup = Callable[[Namespace], Run]


@dataclass(frozen=True)
class Workload:
    """`setup(xp)` builds the inputs and returns the function that is timed."""

    name: str
    group: str
    setup: Setup
    rtol: float


WORKLOADS: dict[str, Workload] = {}


def workload(group: str, rtol: float = 1e-9) -> Callable[[Setup], Setup]:
    def register(setup: Setup) -> Setup:
        WORKLOADS[setup.__name__] = Workload(setup.__name__, group, setup, rtol)
        return setup

    return register


def normal(xp: Namespace, *shape: int, seed: int = 0, dtype: Any = numpy.float64) -> Any:
    """The same standard normal draws for every library, in memory that it allocated."""
    draws = numpy.random.default_rng(seed).standard_normal(shape, dtype=dtype)
    return xp.asarray(draws, copy=True)


def assign(array: Any, key: Any, value: Any) -> Any:
    """`array[key] = value`, in the spelling that the array's library allows."""
    if hasattr(array, "at"):
        return array.at[key].set(value)
    array[key] = value
    return array
