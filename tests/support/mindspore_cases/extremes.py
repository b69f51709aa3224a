"""The largest and smallest elements, and where they are."""

import numpy

from ._declaring import array, cases, refuses, torch

cases("Max Min", "f(x); f(ties); f(i); f(s); f(t.astype('f2'))")
cases("ReduceMax ReduceMin", "f(t, 1); f(ties, -1); f(ties); f(t, (0, 2), True); f(i, 0); f(s)")
cases(
    "MaxDim MinDim ArgMaxWithValue ArgMinWithValue",
    "f(t, 1); f(ties, -1); f(ties, 1, True); f(i, 0); f(s, 0, True); f(x.astype('f2'), 0)",
)
cases("ArgMaxWithValue ArgMinWithValue", "f(x)")
cases("Argmax Argmin", "f(x); f(ties); f(t, 1, 'int64'); f(i, 0)")

_NAN = {
    "hole": array([1, numpy.nan, 2]),
    "fault": "It passes over NaN, unless that is the first element.",
}
for end, function in {"Max": "max", "Min": "min"}.items():
    cases(
        f"Arg{end}Ext",
        "f(t); f(ties, 1); f(ties, None, True); f(i, -2, True); f(s, 0); f(edges)",
        pytorch=lambda x, *args, function=function: getattr(x, f"arg{function}")(*args),
    )
    cases(
        f"{end} Reduce{end}",
        "f(hole)",
        pytorch=lambda x, *_, function=function: getattr(x, function)(),
        **_NAN,
    )
    cases(
        f"{end}Dim",
        "f(hole, 0)",
        pytorch=lambda *args, function=function: tuple(getattr(torch, function)(*args)),
        **_NAN,
    )
    cases(
        f"Arg{end}WithValue",
        "f(hole)",
        pytorch=lambda *args, function=function: tuple(getattr(torch, function)(*args))[::-1],
        **_NAN,
    )
    cases(
        f"Arg{function}",
        "f(hole)",
        pytorch=lambda x, *_, function=function: getattr(x, f"arg{function}")().int(),
        **_NAN,
    )

refuses("Max Min ArgMaxExt ArgMinExt ArgMaxWithValue ArgMinWithValue", "input", "f(x[:0]); f(z)")
refuses("ReduceMax ReduceMin Argmin", "x", "f(x[:0], 0)")
refuses("Argmax", "input_x", "f(x[:0], 0)")
refuses("MaxDim MinDim ArgMaxExt ArgMinExt", "dim", "f(x, 2)")
refuses("Argmax Argmin", "output_type", "f(x, 0, 'float32')")
