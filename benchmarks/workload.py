"""What a workload is, and the registry that the runner reads."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy

Namespace = Any
Run = Callable[[], Any]
Setup = Callable[..., Run]


@dataclass(frozen=True)
class Workload:
    """`setup(xp)` builds the inputs and returns the function that is timed."""

    name: str
    group: str
    setup: Setup
    rtol: float
    forward: "Workload | None" = None  # the one that this is the gradient of


WORKLOADS: dict[str, Workload] = {}


def workload(group: str, rtol: float = 1e-9) -> Callable[[Setup], Setup]:
    def register(setup: Setup) -> Setup:
        WORKLOADS[setup.__name__] = Workload(setup.__name__, group, setup, rtol)
        return setup

    return register


def normal(xp: Namespace, *shape: int, seed: int = 0, dtype: Any = numpy.float64) -> Any:
    """The same standard normal draws for every library, in memory that it allocated."""
    draws = numpy.random.default_rng(seed).standard_normal(shape, dtype=dtype)
    return draws if library_of(xp) == "autograd" else xp.asarray(draws, copy=True)


def assign(array: Any, key: Any, value: Any) -> Any:
    """`array[key] = value`, in the spelling that the array's library allows."""
    if hasattr(array, "at"):
        return array.at[key].set(value)
    array[key] = value
    return array


def with_interior(xp: Namespace, array: Any, value: Any) -> Any:
    """Replace all but the border. autograd cannot assign, so it joins the pieces."""
    if library_of(xp) != "autograd":
        return assign(array, (slice(1, -1),) * array.ndim, value)
    if array.ndim == 2:
        value = xp.concatenate([array[1:-1, :1], value, array[1:-1, -1:]], axis=1)
    return xp.concatenate([array[:1], value, array[-1:]])


def library_of(xp: Namespace) -> str:
    return xp.__name__.removeprefix("array_api_compat.").partition(".")[0]


def gradient_of(xp: Namespace, loss: Callable[..., Any], arguments: int = 1) -> Callable[..., Any]:
    """The gradient of `loss`; a tuple of them if it has several arguments."""
    library = importlib.import_module(library_of(xp))
    if library.__name__ != "torch":
        return library.grad(loss, tuple(range(arguments)) if arguments > 1 else 0)

    def gradient(*args: Any) -> Any:
        leaves = [arg.detach().requires_grad_() for arg in args]
        found = library.autograd.grad(loss(*leaves), leaves)
        return found if arguments > 1 else found[0]

    return gradient
