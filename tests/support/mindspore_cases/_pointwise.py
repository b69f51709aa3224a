"""Samples for the elementwise operators, and their oracles in PyTorch."""

import ml_dtypes

from ._declaring import SAMPLES, array

x, y = SAMPLES["x"], SAMPLES["y"]

# Half precision, bfloat16, double precision and unsigned.
MORE = {
    "h": x.astype("f2"),
    "b": x.astype(ml_dtypes.bfloat16),
    "d": y.astype("f8"),
    "u": array([[0, 1, 200], [7, 255, 16]], "u1"),
    "empty": array([]).reshape(0, 3),
}

DROPS_NAN = "On a CPU it gives a number where the input is NaN."
WRONG_CONJUGATE = "It omits or misplaces a conjugate in the gradient for complex numbers."


def in_place(function):
    """The oracle of an in-place twin, from that of the operator."""
    return lambda x, *others: x.copy_(function(x.clone(), *others))
