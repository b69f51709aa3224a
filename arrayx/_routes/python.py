"""Routes for the standard library, and for the libraries that only show or save values."""

from __future__ import annotations

from typing import Any

from arrayx_signatures.core.nested import Arguments, Keywords, map_leaves
from arrayx_signatures.core.rewriting._detours import on_view, routed
from arrayx_signatures.core.rewriting.routes import Call, Route, by_name

from . import CALLS_BACK, VALUES, declare, numbers  # noqa: F401 - it declares its own


def _format(function: Any, args: Arguments, kwargs: Keywords) -> Call:
    is_text = isinstance(args[0], str | bytes)
    return VALUES.redirect(function, args, kwargs) if is_text else (function, args, kwargs)


def _in_threads(function: Any, args: Arguments, kwargs: Keywords) -> Call:
    """A twin cannot be pickled by name, as another process would need."""
    has_threads = any(kind.__name__ == "ThreadPoolExecutor" for kind in type(args[0]).__mro__)
    return CALLS_BACK.redirect(function, args, kwargs) if has_threads else (function, args, kwargs)


def _with_routed_list(function: Any, args: Arguments, kwargs: Keywords) -> Call:
    return function, (*args[:2], *map_leaves(routed, args[2:3]), *args[3:]), kwargs


by_name.update(dict.fromkeys("matplotlib mpl_toolkits seaborn logging loguru".split(), VALUES))
# These compute, and a number that came back from them would be silently constant.
declare("matplotlib", "bezier cbook mlab tri", None)
# A bar that wraps an iterable must hand on its items as they are.
declare("tqdm.std.tqdm", "update reset set_postfix", VALUES)
declare("rich.progress.Progress", "update advance", VALUES)
declare("operator", "mod", Route(_format))
declare("arrayx", "save savez savez_compressed savetxt array2string array_repr array_str", VALUES)
declare("arrayx", "ndarray.tofile ndarray.dump tree.save testing", VALUES)
by_name.update(dict.fromkeys("pickle.dump json.dump joblib.numpy_pickle.dump".split(), VALUES))

declare("builtins", "abs getattr setattr iter", Route(on_view, always=True))
declare("builtins", "map filter", CALLS_BACK)
declare("functools", "reduce", CALLS_BACK)
declare("itertools", "accumulate starmap", CALLS_BACK)
declare("threading", "Thread", CALLS_BACK)
declare("concurrent.futures", "Executor.map", Route(_in_threads, always=True))
declare("concurrent.futures", "thread.ThreadPoolExecutor.submit", CALLS_BACK)
declare("arrayx", "apply_along_axis apply_over_axes fromfunction tree.map", CALLS_BACK)
declare("arrayx", "piecewise", Route(_with_routed_list, always=True))
