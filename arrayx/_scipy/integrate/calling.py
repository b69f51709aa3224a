"""Calling a user's function, and the errors of a solve that would have carried a derivative."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy

from arrayx_grad.implicit import not_converged
from arrayx_grad.scipy_rules.constants import Callback, is_differentiated, plain
from arrayx_grad.scipy_rules.integrate.probing import NoDerivative, Probe
from arrayx_signatures.core._native import as_constants, is_arrayx
from arrayx_signatures.core.rewriting._detours import routed

_MOST_POINTS = 200


class WithArgs(Callback):
    """A callback that is given `args` after the solver's own."""

    def __init__(self, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
        super().__init__(function)
        self._args = args
        self._values = [plain(x) if is_arrayx(x) and is_differentiated(x) else x for x in args]

    def tracked(self, *point: Any) -> Any:
        return routed(self.function)(*point, *self._args)

    def constant(self, *point: Any) -> Any:
        result = as_constants(routed(self.function), *point, *self._values)
        return result if type(result) is numpy.ndarray else as_constants(plain, result)


def require(has_converged: bool, name: str, message: str) -> None:
    if not has_converged:
        raise not_converged(f"scipy.integrate.{name}", message)


@contextlib.contextmanager
def naming(name: str) -> Iterator[None]:
    try:
        yield
    except NoDerivative as reason:
        raise RuntimeError(f"scipy.integrate.{name} has no derivative here: {reason}") from None


def refuse_moving_jumps(name: str, function: Callable[[float], Any], points: Any) -> None:
    """For a function whose results carry no derivative. It may still compare with a parameter."""
    probe = Probe(function)
    if probe.moves:
        points = numpy.unique(points)
        points = [*points[:: 1 + len(points) // _MOST_POINTS].tolist(), *points[-1:].tolist()]
        probe(lambda: len([*map(function, points)]))
    if probe.branches:
        with naming(name):
            probe.refuse_moving_jumps(function, points)
