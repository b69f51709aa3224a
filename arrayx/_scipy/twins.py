"""Declaring the twin of one of SciPy's functions, finding it, and calling it."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import arrayx as ax
from arrayx_grad.scipy_rules.constants import is_differentiated, plain
from arrayx_signatures import lazy
from arrayx_signatures.core._native import (
    arrays_in,
    is_cheap_to_read,
    is_special,
    ordinary,
    to_numpy,
)
from arrayx_signatures.core.nested import Arguments, Keywords
from arrayx_signatures.core.refusals import refused_by

F = TypeVar("F", bound=Callable[..., Any])

SUBPACKAGES = """fft fftpack integrate interpolate linalg ndimage optimize signal sparse
sparse.linalg spatial spatial.distance special stats""".split()
"""Those that have twins. Each has a module here, whose name has `_` for the dot."""

USES_ARRAY_API = bool(os.environ.get("SCIPY_ARRAY_API"))
"""SciPy then computes in the library of its arguments, and refuses ours beside NumPy's."""

_HINTS = ("overwrite_", "check_finite", "workers", "plan", "lwork")
"""How the names of the options begin that choose only how the result is computed."""

_signature = functools.cache(inspect.signature)


class NoRule(Exception):
    """Raised by a twin, with the option that it has no derivative for."""


@dataclass
class Twin:
    name: str
    """SciPy's, such as "linalg.solve" or "interpolate.PPoly.__call__"."""
    original: Any
    """None if this version of SciPy lacks it."""
    function: Callable[..., Any]
    limits: str
    calls_back: bool

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            with self._beside(args, kwargs):
                return self._call(args, kwargs)
        except NoRule as option:
            if self.calls_back or is_differentiated((args, kwargs)):
                raise refused_by(f"scipy.{self.name} with {option}") from None
        return self.original(*plain(args), **plain(kwargs))

    def _beside(self, args: Arguments, kwargs: Keywords) -> contextlib.AbstractContextManager[None]:
        """Make the twin's constants on the device of its arguments, but not those of a callback."""
        devices = {array.device for array in arrays_in((*args, *kwargs.values()))} - {"cpu"}
        if len(devices) != 1 or self.calls_back:
            return contextlib.nullcontext()
        return ax.default_device(devices.pop())

    def bind(self, args: Arguments, kwargs: Keywords) -> tuple[inspect.Signature, Keywords]:
        """SciPy's signature, and the arguments that this call gives it, by name."""
        signature = _signature(self.original)
        try:
            return signature, signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"scipy.{self.name}: {error}") from None

    def _call(self, args: Arguments, kwargs: Keywords) -> Any:
        ours = _signature(self.function).parameters
        kinds = {each.kind for each in ours.values()}
        if inspect.Parameter.VAR_POSITIONAL in kinds:
            return self.function(*args, **kwargs)
        signature, given = self.bind(args, kwargs)
        check = signature.parameters.get("check_finite")
        if check is not None and given.get(check.name, check.default):
            _check_finite(given)
        first, *others = signature.parameters.values()
        options = {}
        for each in others:
            value = given.get(each.name, each.default)
            if each.kind is each.VAR_KEYWORD:
                options.update(given.get(each.name, {}))
            elif not _is_default(value, each.default) or _is_required(ours.get(each.name)):
                options[each.name] = value
        if inspect.Parameter.VAR_KEYWORD not in kinds:
            for name in options.keys() - ours.keys():
                if not name.startswith(_HINTS):
                    raise NoRule(name)
                del options[name]
        return self.function(given.get(first.name, first.default), **options)


def for_scipy(args: Arguments, kwargs: Keywords) -> tuple[Arguments, Keywords]:
    """With NumPy's views of our arrays, if SciPy would refuse a mix and each is a plain one.

    An array from `arrayx.array_api` is not: it asks SciPy to compute with arrayx.
    """
    arrays = arrays_in((*args, *kwargs.values())) if USES_ARRAY_API else []
    if not arrays or any(is_special(array) or ordinary(array) is not array for array in arrays):
        return args, kwargs
    return tuple(map(to_numpy, args)), {name: to_numpy(value) for name, value in kwargs.items()}


def _is_default(value: Any, default: Any) -> bool:
    is_simple = type(value) is type(default) and type(value) in (str, int, float)
    return value is default or (is_simple and value == default)


def _is_required(parameter: inspect.Parameter | None) -> bool:
    return parameter is not None and parameter.default is parameter.empty


def _check_finite(given: Keywords) -> None:
    for array in arrays_in(given.values()):
        if is_cheap_to_read(array) and not ax.isfinite(array).all():
            raise ValueError("array must not contain infs or NaNs")


by_name: dict[str, Twin] = {}
_by_original: dict[int, Twin] = {}


def twin(
    *names: str, limits: str = "", calls_back: bool = False, owner: type | None = None
) -> Callable[[F], F]:
    """Declare what a call of these, with an argument that carries a derivative, runs instead.

    It takes SciPy's first argument by position, and the others by name. One that it gives no
    default gets SciPy's. An option that it does not name is refused, unless it has `**options`,
    which gets those that differ from SciPy's defaults. With `*args`, it gets the call as written.

    With `calls_back` it gets every call under a transform, since a callback may close over a
    derivative. `limits` is for the manual. `owner` is a method's class, if that has no public name.
    """

    def declare(function: F) -> F:
        for name in names:
            original = getattr(owner, name.rpartition(".")[2], None) if owner else _find(name)
            by_name[name] = Twin(name, original, function, limits, calls_back)
            if original is not None:
                _by_original[id(original)] = by_name[name]
        return function

    return declare


def _find(name: str) -> Any:
    subpackage = subpackage_of(name)
    found = lazy.load(f"scipy.{subpackage}")
    for attribute in name.removeprefix(f"{subpackage}.").split("."):
        found = getattr(found, attribute, None)
    return found


def subpackage_of(name: str) -> str | None:
    matches = (each for each in SUBPACKAGES if f"{name}.".startswith(f"{each}."))
    return max(matches, key=len, default=None)


def load(name: str) -> None:
    """Declare the twins of the subpackage that a name such as "scipy.linalg.solve" is in."""
    if subpackage := subpackage_of(name.removeprefix("scipy.")):
        lazy.load(f"{__package__}.{subpackage.replace('.', '_')}")


def twin_of(original: Any) -> Twin | None:
    module = str(getattr(original, "__module__", ""))
    load(module)
    name = f"{subpackage_of(module.removeprefix('scipy.'))}.{getattr(original, '__qualname__', '')}"
    if id(original) not in _by_original and name in by_name and _find(name) is original:
        # A mock had its place when the twin was declared.
        _by_original[id(original)] = replace(by_name[name], original=original)
    return _by_original.get(id(original))
