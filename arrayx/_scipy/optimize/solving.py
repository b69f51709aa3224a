"""One call of a solver: running it on plain values, and what is needed to differentiate it."""

from __future__ import annotations

import copy
import functools
import inspect
import re
from collections.abc import Callable
from typing import Any

import numpy
import scipy.optimize

import arrayx as ax
from arrayx_grad.implicit import not_converged
from arrayx_grad.scipy_rules.constants import Callback, allowing_buffers, is_differentiated, plain
from arrayx_grad.scipy_rules.optimize import Solver
from arrayx_signatures.core.nested import Arguments, Keywords
from arrayx_signatures.core.rewriting._detours import routed

from ..twins import by_name, twin

_CALLBACKS = "Dfun fhess fhess_p fprime fprime2 hess hessp jac loss".split()
_DATA = "bounds f_scale sigma xdata ydata".split()
"""The arguments that a solution depends on, apart from those that go to the callbacks."""
_STALLED = re.compile(
    "precision loss|abnormal|progress|too small|search failed|bad approximation|directional", re.I
)
"""In what a solver says when it could do no better, rather than when it has run out of steps."""


class Solve:
    def __init__(self, name: str, args: Arguments, kwargs: Keywords) -> None:
        declared = by_name[f"optimize.{name}"]
        self.name, self._original = name, declared.original
        self._signature, self.given = declared.bind(args, kwargs)
        for each in self._signature.parameters.values():
            if each.kind is each.VAR_KEYWORD:
                self.given |= self.given.pop(each.name, {})
        self.data = [self.given.get(name) for name in _DATA]
        self._callbacks: list[Callback] = []
        self._first = next(iter(self._signature.parameters))
        for key in self._first, *_CALLBACKS:
            if callable(self.given.get(key)):
                self.given[key] = self.watched(self.given[key])
        if inspect.isfunction(monitor := self.given.get("callback")) or inspect.ismethod(monitor):
            self.given["callback"] = routed(monitor)

    def __getitem__(self, name: str) -> Any:
        """An argument, or else its default, or else None."""
        default = getattr(self._signature.parameters.get(name), "default", None)
        return self.given.get(name, default)

    def watched(self, function: Callable[..., Any]) -> Any:
        callback: Any = Callback(function)
        callback.__wrapped__ = function  # curve_fit counts its parameters
        self._callbacks.append(callback)
        return callback

    def with_plain_fields(self, limits: Any) -> Any:
        """A copy of SciPy's bounds or constraint, whose fields the solution depends on."""
        self.data.append(vars(limits))
        vars(copied := copy.copy(limits)).update(plain(vars(limits)))
        return copied

    def run(self, **changes: Any) -> Any:
        """SciPy's result. It only passes `args` and `kwargs` on, so they keep their derivatives."""
        passed_on = {key: self[key] for key in ("args", "kwargs") if key in self.given}
        if isinstance(self["bounds"], scipy.optimize.Bounds):
            changes["bounds"] = self.with_plain_fields(self["bounds"])
        return self._original(**plain(self.given) | passed_on | changes)

    def checked(self, success: Any, message: Any) -> Solver | None:
        """None if the solution has no derivative to find. Raises if it has one, but is none."""
        name = f"scipy.optimize.{self.name}"
        complaint = "" if success else " ".join(str(message).split())
        depends = any(x.is_differentiated for x in self._callbacks) or is_differentiated(self.data)
        # Where it gave up depends even on where it started.
        has_failed = complaint and not _STALLED.search(complaint)
        if has_failed and (depends or is_differentiated(self.given)):
            raise not_converged(name, complaint)
        return Solver(name, complaint) if depends else None

    @property
    def args(self) -> Arguments:
        args = self.given.get("args", ())
        wraps = self.name in _WRAPPING and not isinstance(args, tuple)
        return (args,) if wraps else tuple(args)

    def function(self, like: Any, has_slopes: bool = False) -> Callable[[Any], Any]:
        """The user's function, from a vector to a vector. It gets the shape of `like`."""

        def call(x: Any) -> Any:
            result = self[self._first].tracked(x, *self.args, **self["kwargs"] or {})
            return as_vector(result[0] if has_slopes else result)

        return lambda x: allowing_buffers(call, x.reshape(numpy.shape(like)).copy()[()])


_WRAPPING = """bisect brent brenth brentq fsolve leastsq minimize minimize_scalar ridder root
root_scalar toms748""".split()
"""These take anything but a tuple for one argument. The others unpack it."""


def solver(names: str, limits: str = "") -> Callable[[Callable[[Solve], Any]], Any]:
    """Declare the twin of each of these, which gets the call as a `Solve`."""

    def declare(function: Callable[[Solve], Any]) -> Any:
        def call(name: str, /, *args: Any, **kwargs: Any) -> Any:
            return function(Solve(name, args, kwargs))

        for name in names.split():
            twin(f"optimize.{name}", limits=limits, calls_back=True)(functools.partial(call, name))
        return function

    return declare


def as_vector(value: Any) -> Any:
    array = ax.asarray(value).ravel()
    return array.astype(complex if array.dtype.kind == "c" else float, copy=False)
