"""What to tell a user whose code would lose a derivative, by what it tried."""

import sys
from pathlib import PurePath

_TO_NUMPY = ("__array_struct__", "__array_interface__", "conversion to NumPy")
_AS_A_NUMBER = (
    "use arrayx's functions in place of those of math and cmath, f-strings in place of %, "
    "and arrayx's arrays in place of NumPy's to hold the value"
)
_INSTEAD = {
    "conversion to NumPy": (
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


def lost_derivative(use: str) -> TypeError:
    use = "conversion to NumPy" if use in _TO_NUMPY else use
    instead = _INSTEAD.get(use)
    if function := _library_function():
        use = f"{use} in {function}"
        instead = "write that step with arrayx's functions, or give it a rule with custom_vjp"
    return TypeError(
        f"{use} would drop the derivative that this array carries; "
        + (f"{instead}. If no derivative is wanted, " if instead else "if that is intended, ")
        + "call stop_gradient on it first"
    )


def _library_function() -> str | None:
    """The function of an installed package through which the user's code came here, if any."""
    frame, found = sys._getframe().f_back, None
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if module.startswith("arrayx"):
            if found or module.startswith("arrayx_grad"):
                break
        elif {"site-packages", "dist-packages"}.isdisjoint(
            PurePath(frame.f_code.co_filename).parts
        ):
            break
        else:
            found = f"{module.partition('._')[0]}.{frame.f_code.co_qualname}"
        frame = frame.f_back
    return found
