"""Makes `arrayx.scipy.X` offer whatever `scipy.X` does, with the twins built in."""

from __future__ import annotations

import copy
import functools
import importlib.abc
import importlib.util
import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy

from arrayx_grad.scipy_rules.constants import holds
from arrayx_signatures import lazy
from arrayx_signatures.core._native import active_levels, is_special
from arrayx_signatures.core.rewriting._detours import routed

from . import twins

_OBJECTS = ("scipy.interpolate.", "scipy.sparse._")
"""Where the classes are whose objects, though they hold constants, may yet meet a tracked array."""


def mirror(name: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` of the module with this name."""
    ours, scipys = sys.modules[name], lazy.load(name.removeprefix("arrayx."))
    vars(ours).setdefault("__path__", [])  # so that its submodules can be imported
    twins.load(scipys.__name__)

    def fetch(attribute: str) -> Any:
        if attribute.startswith("_") and attribute not in ("__all__", "__version__"):
            raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
        value = _with_twins(getattr(scipys, attribute), name, attribute)
        setattr(ours, attribute, value)
        return value

    return fetch, lambda: [each for each in dir(scipys) if not each.startswith("_")]


class _Mirrors(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Makes the modules that have no twins, and so no file, such as `arrayx.scipy.constants`."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name.startswith("arrayx.scipy.") and importlib.util.find_spec(name[len("arrayx.") :]):
            return importlib.util.spec_from_loader(name, self)
        return None

    def exec_module(self, module: Any) -> None:
        module.__getattr__, module.__dir__ = mirror(module.__name__)


sys.meta_path.append(_Mirrors())


def _with_twins(value: Any, module: str, name: str) -> Any:
    """A function, class or object of SciPy's, such that it needs no rewritten code to call it."""
    if type(value) is numpy.ufunc:  # which dispatches by itself
        return value
    if inspect.ismodule(value) and f"arrayx.{value.__name__}" == f"{module}.{name}":
        return lazy.load(f"{module}.{name}")
    twin = twins.twin_of(value)
    is_wrapped = twins.USES_ARRAY_API or module == "arrayx.scipy.sparse"  # such as `eye`
    if twin is not None and isinstance(value, type):
        made = _class_with(twin)
    elif twin is not None or (inspect.isfunction(value) and is_wrapped):
        made = _function_with(value, twin)
    else:  # such as a distribution
        kind: type = type(value)
        return _given_twin_methods(copy.copy(value)) if with_twin_methods(kind) else value
    made.__module__, made.__qualname__ = module, name
    return made


def _given_twin_methods(value: Any) -> Any:
    kind: type = type(value)
    if (subclass := with_twin_methods(kind)) is not None:
        value.__class__ = subclass
    return value


def _is_needed(twin: twins.Twin, args: Any, kwargs: Any) -> bool:
    return (twin.calls_back and bool(active_levels())) or holds(is_special, (args, kwargs))


def _function_with(original: Any, twin: twins.Twin | None) -> Any:
    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        if twin is not None and _is_needed(twin, args, kwargs):
            return twin(*args, **kwargs)
        args, kwargs = twins.for_scipy(args, kwargs)
        result = (original if twin else routed(original))(*args, **kwargs)
        if type(result).__module__.startswith(_OBJECTS) and all(result is not x for x in args):
            return _given_twin_methods(result)
        return result

    return call


def _class_with(twin: twins.Twin) -> Any:
    """A class that makes SciPy's objects or their stand-ins, and that both are instances of."""
    original, make = twin.original, _function_with(twin.original, twin)

    class Maker(type(original)):  # type: ignore[misc]
        def __call__(cls, /, *args: Any, **kwargs: Any) -> Any:
            return (make if cls is ours else super().__call__)(*args, **kwargs)

        def __instancecheck__(cls, value: Any) -> bool:
            return isinstance(value, original) if cls is ours else super().__instancecheck__(value)

        def __subclasscheck__(cls, kind: type) -> bool:
            return (original if cls is ours else cls) in kind.__mro__

    members = {"__doc__": original.__doc__, "__signature__": inspect.signature(original)}
    ours = Maker(original.__name__, (original,), members)
    return ours


@functools.cache
def with_twin_methods(kind: type) -> type | None:
    """A subclass whose methods need no rewritten code to call them. None if none has a twin."""
    functions = inspect.getmembers_static(kind, inspect.isfunction)
    if not any(twins.twin_of(method) for _, method in functions):
        return None
    passes_on = kind.__module__.startswith(_OBJECTS)  # to what `tocsr`, say, gives
    methods = {
        name: _function_with(method, twin)
        for name, method in functions
        if (twin := twins.twin_of(method)) or (passes_on and not name.startswith("_"))
    }
    # A pickle names SciPy's class, which lasts.
    methods["__reduce__"] = lambda self: (kind.__new__, (kind,), self.__getstate__())
    return type(kind.__name__, (kind,), methods)
