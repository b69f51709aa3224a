"""What to tell a user whose code would lose a derivative, by what it tried."""

import os
import sys
from types import FrameType
from typing import Any

from . import scope

_TO_NUMPY = "conversion to NumPy"
_EXPORTS = ("__array_struct__", "__array_interface__")
_AS_A_NUMBER = (
    "hold the value in a list or in one of arrayx's arrays. Where arrayx cannot rewrite the code, "
    "use its functions in place of those of math and cmath, and f-strings in place of %"
)
_INSTEAD = {
    _TO_NUMPY: (
        "make arrays and buffers with arrayx in place of numpy, "
        "and use astype in place of a scalar type such as float64(x)"
    ),
    "float()": _AS_A_NUMBER,
    "complex()": _AS_A_NUMBER,
    "ndarray.item": "index the array, which keeps it",
    "ndarray.tolist": "use list(x), which keeps it",
    "setting shape": "use reshape",
    "resize": "use arrayx.resize or pad, which make a new array",
}
_WRITE_A_RULE = "write that step with arrayx's functions, or give it a rule with custom_vjp"


def public_name(function: Any) -> str:
    """The name of a function or a class, without the private modules that it is written in."""
    name = getattr(function, "__qualname__", None) or getattr(function, "__name__", "")
    return name_in(getattr(function, "__module__", None) or "", name)


def name_in(module: object, name: str) -> str:
    return f"{str(module).lstrip('_').partition('._')[0]}.{name}".lstrip(".")


def lost_derivative(use: str) -> TypeError:
    use = _TO_NUMPY if use in _EXPORTS else use
    library, user = _callers()
    if use == "Numba":  # its frames are those of its compiler, which the user never called
        return _refusal(use, _WRITE_A_RULE, user)
    instead = _WRITE_A_RULE if library else _INSTEAD.get(use)
    if use in (_TO_NUMPY, "float()", "complex()", "the buffer protocol"):
        instead = ". ".join(filter(None, [instead, _how_to_redirect(library, user)]))
    return _refusal(f"{use} in {_name_of(library[-1])}" if library else use, instead, user)


def refused_by(function: str) -> TypeError:
    """For a function that has no frame on the stack."""
    return _refusal(function, _WRITE_A_RULE, _callers()[1])


def _refusal(use: str, instead: str | None, user: FrameType | None) -> TypeError:
    place = f" ({os.path.basename(user.f_code.co_filename)}, line {user.f_lineno})" if user else ""
    return TypeError(
        f"{use} would drop the derivative that this array carries{place}; "
        + (f"{instead}. If no derivative is wanted, " if instead else "if that is intended, ")
        + "call stop_gradient on it first"
    )


def _callers() -> tuple[list[FrameType], FrameType | None]:
    """The frames of libraries through which the user's code came here, innermost first; and its."""
    frame, library = sys._getframe().f_back, list[FrameType]()
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        if scope.package_of(module) in scope.OWN:
            if module.startswith("arrayx_grad"):
                break
        elif scope.is_installed(frame.f_code.co_filename) or scope.is_standard(module):
            library.append(frame)
        else:
            return library, frame
        frame = frame.f_back
    return library, library[0] if library else None


def _name_of(frame: FrameType) -> str:
    """That of the function which was called, where the frame is a decorator's."""
    code = frame.f_code
    if "<locals>" in code.co_qualname:
        for held in map(frame.f_locals.get, code.co_freevars):
            if isinstance(held, type(_name_of)) and "<" not in held.__qualname__:
                return public_name(held)
    return name_in(frame.f_globals.get("__name__"), code.co_qualname.removesuffix(".__init__"))


def _how_to_redirect(library: list[FrameType], user: FrameType | None) -> str | None:
    """The line to add, if the code that failed may be filling an array of plain NumPy's."""
    namespace = (library[0] if library else user).f_globals if library or user else {}  # type: ignore[union-attr]
    module = str(namespace.get("__name__"))
    if not namespace or scope.is_opaque(module) or scope.redirected.covers(namespace):
        return None
    if module == "__main__":
        return "`arrayx run` gives a script arrays that can hold it"
    package = scope.package_of(module)
    return (
        f'To give {package} arrays that can hold it, call arrayx.install("{package}") '
        f"or use `arrayx run --include {package}`"
    )
