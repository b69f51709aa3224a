"""What rewritten code needs to know of a callee. `_detours` asks once, and keeps the answer."""

from __future__ import annotations

import builtins
import functools
import sys
import types
from collections.abc import Callable
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any

import numpy

from ... import lazy
from .. import scope
from ..refusals import name_in, public_name
from . import routes

_source = lazy.Module(f"{__package__}.source")

# Which of a callee's arguments are made NumPy's, if the caller is redirected.
NONE, ARRAYS, NESTED_ARRAYS = range(3)

_VIEWED_METHODS = {f"__{name}__" for name in "getitem setitem iter neg pos invert abs".split()}
_SLOTS = (types.MethodWrapperType, types.MethodDescriptorType, types.WrapperDescriptorType)
_CACHED = type(functools.cache(len))
_PYTHONS_TYPES = {
    kind for module in (builtins, types) for kind in vars(module).values() if type(kind) is type
}


@functools.lru_cache(maxsize=1)
def _compiled_packages(module_count: int) -> set[str]:
    """Those that have loaded an extension module, apart from any that take arrayx's arrays."""
    return {
        scope.package_of(name)
        for name, namespace in scope.loaded_modules()
        if str(namespace.get("__file__")).endswith(tuple(EXTENSION_SUFFIXES))
    }.difference(scope.BENEATH, sys.stdlib_module_names)


def is_followed(function: Any) -> bool:
    """Whether it is a Python function whose insides may be rewritten."""
    if type(function) is not types.FunctionType:
        return False
    module = str(function.__globals__.get("__name__"))
    is_opaque = scope.is_opaque(module) and module != scope.CONTROL_FLOW
    return not is_opaque and routes.entry_for(_name_of_code(function)) is None


def twin_code(function: types.FunctionType, by: str, helpers: Callable[..., dict[str, Any]]) -> Any:
    """The code that a pass gives a function's twin, which may be its own; None for a library's."""
    code, namespace = function.__code__, function.__globals__
    if not is_followed(function):
        return None
    before = getattr(_source.origin_of(code), "rewritten_by", None)
    if by == "Routing" and before in ("Compiling", "Differentiating"):
        by = "Differentiating"  # its loops may be compiled outside `jit`, so it keeps its hooks
    if before == by:
        return code
    compiles_anywhere = (before, by) == ("Compiling", "Differentiating")
    found = helpers(scope.redirected.covers(namespace), compiles_anywhere)
    found["data"] = owner_of_data
    return _source.rewritten(code, namespace, by, found)


def owner_of_data(value: Any) -> Any:
    """What rewritten code asks for `value.data`, when it is about to write there."""
    kind: Any = type(value)
    return routes.sparse_writes.data_writer(value) if is_sparse(kind) else value


@functools.lru_cache(maxsize=512)
def is_sparse(kind: Any) -> bool:
    return any(str(base.__module__).startswith("scipy.sparse.") for base in kind.__mro__)


def route_for(callee: Any) -> routes.Route | None:
    route = routes.route_for(callee, name_of(callee))
    if route is None and type(callee) is types.FunctionType:  # it may be a known decorator's
        return routes.route_for(callee, _name_of_code(callee))
    return route


def _name_of_code(function: types.FunctionType) -> str:
    return name_in(function.__globals__.get("__name__"), function.__code__.co_qualname)


def name_of(callee: Any) -> str:
    if (owner := _owner(callee)) is not None:
        is_method = isinstance(callee, (types.BuiltinMethodType, *_SLOTS))
        return f"{public_name(owner)}.{callee.__name__ if is_method else '__call__'}"
    if type(callee) is types.FunctionType and not _is_what_it_says(callee):
        return _name_of_code(callee)
    return public_name(callee)


def _owner(callee: Any) -> type | None:
    """The class that defines a compiled method, or that of a callable object with no name."""
    if isinstance(callee, types.BuiltinMethodType):
        receiver = callee.__self__
        kinds = (receiver if isinstance(receiver, type) else type(receiver)).__mro__
        return next((kind for kind in kinds if callee.__name__ in vars(kind)), None)
    if isinstance(callee, _SLOTS):
        return callee.__objclass__
    if isinstance(callee, type | types.FunctionType):
        return None
    return None if type(callee) is not numpy.ufunc and _is_what_it_says(callee) else type(callee)


def _is_what_it_says(callee: Any) -> bool:
    """False for a wrapper that has only borrowed its name, as `grad(math.sin)` has."""
    try:
        found: Any = sys.modules[callee.__module__]
        for attribute in callee.__qualname__.split("."):
            found = getattr(found, attribute)
    except Exception:  # a `__getattr__` may raise anything
        return False
    return found is callee or getattr(found, "__func__", None) is callee


def conversion_for(callee: Any) -> int:
    """Compiled code may demand NumPy's own type, and so may the Python code of its package."""
    if isinstance(callee, type):
        callee = next(kind for kind in callee.__mro__ if {"__init__", "__new__"} & {*vars(kind)})
        if types.FunctionType in (type(callee.__init__), type(callee.__new__)):
            return NONE
    if type(callee) is types.FunctionType:
        # A constructor keeps what it is given, and scikit-learn checks that it is the same object.
        is_constructor = callee.__name__ == "__init__"
        return (
            ARRAYS if not is_constructor and _leads_to_compiled_code(callee.__globals__) else NONE
        )
    home = _owner(callee) or callee
    if "cython" in type(callee).__name__:  # its type is shared between packages
        home = callee
    module = getattr(home, "__module__", None) or ""
    if module == "builtins" and isinstance(home, type):  # as is any C type with no dot in its name
        return NONE if home in _PYTHONS_TYPES else NESTED_ARRAYS
    is_known = scope.package_of(module) in scope.BENEATH or scope.is_standard(module)
    is_wrapper = type(callee) is _CACHED or scope.package_of(type(callee).__module__) in scope.OWN
    return NONE if is_known or is_wrapper else NESTED_ARRAYS


def _leads_to_compiled_code(namespace: dict[str, Any]) -> bool:
    return (
        scope.package_of(namespace.get("__name__")) in _compiled_packages(len(sys.modules))
        and not scope.redirected.covers(namespace)
        and not any(value is sys.modules["arrayx"] for value in list(namespace.values()))
    )


def is_viewed(kind: type) -> bool:
    """Whether syntax other than a call, on an instance, may run a function that is routed."""
    for name, value in [item for base in kind.__mro__[:-1] for item in vars(base).items()]:
        if type(value) is functools.cached_property:
            value = value.func
        elif type(value) is property:
            value = value.fget
        elif name not in _VIEWED_METHODS:
            continue
        if is_followed(value) or (name in ("__getitem__", "__setitem__") and route_for(value)):
            return True
    return False


def without_post_init(initializer: types.FunctionType, kind: type) -> Any:
    """A dataclass's `__init__`, less its last step; None for any other function.

    It has no source to rewrite, so `__post_init__` can only be routed if it is called apart.
    """
    code, post_init = initializer.__code__, getattr(kind, "__post_init__", None)
    is_generated = code.co_filename == "<string>" and hasattr(kind, "__dataclass_fields__")
    if not (is_generated and "__post_init__" in code.co_names and is_followed(post_init)):
        return None
    if post_init.__code__.co_argcount != 1:  # type: ignore[union-attr]
        return None
    # Every object has this method, which takes no arguments and does no harm.
    names = ["__sizeof__" if name == "__post_init__" else name for name in code.co_names]
    return code.replace(co_names=tuple(names))
