"""Routes for the standard library, and for the libraries that only show or save values."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import itertools
import operator
import sys
from typing import Any

from arrayx_signatures.core.nested import Arguments, Keywords
from arrayx_signatures.core.rewriting._detours import on_view, operator_named, routed
from arrayx_signatures.core.rewriting.callees import is_sparse
from arrayx_signatures.core.rewriting.routes import Call, Route, by_name

from . import VALUES, calling_back, declare, numbers  # noqa: F401 - it declares its own


def _format(function: Any, args: Arguments, kwargs: Keywords) -> Call:
    is_text = isinstance(args[0], str | bytes)
    return VALUES.redirect(function, args, kwargs) if is_text else (function, args, kwargs)


def _summed(function: Any, args: Arguments, kwargs: Keywords) -> Call:
    """A constant sparse matrix can add a tracked one only by the routed operator."""
    if not args or "scipy.sparse" not in sys.modules:
        return function, args, kwargs
    terms = iter(args[0])
    for first in terms:
        kind: Any = type(first)
        function = _routed_sum if is_sparse(kind) else function
        return function, (itertools.chain([first], terms), *args[1:]), kwargs
    return function, ((), *args[1:]), kwargs


def _routed_sum(terms: Any, /, start: Any = 0) -> Any:
    return functools.reduce(operator_named("Add").apply, terms, start)


def _typed(function: Any, args: Arguments, kwargs: Keywords) -> Call:
    """A tracked sparse matrix is of a subclass, which would fail `type(A) is csr_matrix`."""
    is_tracked = len(args) == 1 and "_scipy_class" in vars(type(args[0]))
    return operator.attrgetter("_scipy_class") if is_tracked else function, args, kwargs


def _in_threads(function: Any, args: Arguments, kwargs: Keywords) -> Call:
    """A twin cannot be pickled by name, as another process would need."""
    has_threads = any(kind.__name__ == "ThreadPoolExecutor" for kind in type(args[0]).__mro__)
    call = function, args, kwargs
    return calling_back(1, "fn").redirect(*call) if has_threads else call


def _dispatched(function: Any, args: Arguments, kwargs: Keywords) -> Call:
    return routed(function.dispatch(args[0].__class__)) if args else function, args, kwargs


def _managed(function: Any, args: Arguments, kwargs: Keywords) -> Call:
    return contextlib.contextmanager(routed(function.__wrapped__)), args, kwargs


def _replaced(function: Any, args: Arguments, kwargs: Keywords) -> Call:
    """`dataclasses.replace` is a call of the class, whose `__post_init__` has a twin."""
    declared = getattr(type(args[0]), "__dataclass_fields__", {}) if len(args) == 1 else {}
    fields = dataclasses.fields(args[0]) if declared else ()
    names = [field.name for field in fields if field.init]
    if not declared or len(fields) != len(declared) or kwargs.keys() - names:
        return function, args, kwargs
    return routed(type(args[0])), (), {name: getattr(args[0], name) for name in names} | kwargs


by_name.update(dict.fromkeys("matplotlib mpl_toolkits seaborn logging loguru".split(), VALUES))
# These compute, and a number that came back from them would be silently constant.
declare("matplotlib", "bezier cbook mlab tri", None)
# A bar that wraps an iterable must hand on its items as they are.
declare("tqdm.std.tqdm", "update reset set_postfix", VALUES)
declare("rich.progress.Progress", "update advance", VALUES)
declare("operator", "mod", Route(_format))
declare("arrayx", "save savez savez_compressed savetxt array2string array_repr array_str", VALUES)
declare("arrayx", "ndarray.tofile ndarray.dump tree.save testing", VALUES)
by_name.update(
    dict.fromkeys("pickle.dump json.dump json.dumps joblib.numpy_pickle.dump".split(), VALUES)
)

declare("builtins", "abs getattr setattr iter", Route(on_view, always=True))
declare("builtins", "sum", Route(_summed, always=True))
declare("builtins", "type", lambda callee: Route(_typed, always=True) if callee is type else None)
declare("builtins", "map filter", calling_back(0))
declare("functools", "reduce", calling_back(0))
declare("functools", "singledispatch.<locals>.wrapper", Route(_dispatched, always=True))
declare("contextlib", "contextmanager.<locals>.helper", Route(_managed, always=True))
declare("dataclasses", "replace", Route(_replaced, always=True))
declare("itertools", "starmap", calling_back(0))
declare("itertools", "accumulate", calling_back(1, "func"))
declare("threading", "Thread", calling_back(1, "target"))
declare("concurrent.futures", "Executor.map", Route(_in_threads, always=True))
declare("concurrent.futures", "thread.ThreadPoolExecutor.submit", calling_back(1))
declare("arrayx", "apply_along_axis", calling_back(0, "func1d"))
declare("arrayx", "apply_over_axes", calling_back(0, "func"))
declare("arrayx", "fromfunction tree.map", calling_back(0, "function"))
declare("arrayx", "piecewise", calling_back(2, "funclist"))
