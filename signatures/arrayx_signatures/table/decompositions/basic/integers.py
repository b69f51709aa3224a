"""Formulas for integers and truth values, where the answer is simpler than a kernel's."""

from __future__ import annotations

import functools

import numpy

from ....core.decompositions import decomposes
from ....core.rows import ax

always = functools.partial(decomposes, replaces_kernel=True)

always("add maximum fmax bitwise_or", "b")(ax.logical_or)
always("multiply minimum fmin bitwise_and", "b")(ax.logical_and)
always("bitwise_xor", "b")(ax.logical_xor)
always("invert", "b")(ax.logical_not)
always("floor ceil trunc conjugate positive", "biu")(lambda x: x)
always("absolute", "bu")(lambda x: x)
always("isnan isinf", "biu")(lambda x: numpy.False_)
always("isfinite", "biu")(lambda x: numpy.True_)
always("reciprocal", "iu")(lambda x: ax.divide(1, x.astype(numpy.float32)))
always("divmod", "iu")(lambda x, y: (ax.floor_divide(x, y), ax.remainder(x, y)))
always("logical_and", "iufc")(lambda x, y: ax.logical_and(x.astype(bool), y.astype(bool)))
always("logical_or", "iufc")(lambda x, y: ax.logical_or(x.astype(bool), y.astype(bool)))
always("logical_xor", "iufc")(lambda x, y: ax.logical_xor(x.astype(bool), y.astype(bool)))
always("logical_not", "iufc")(lambda x: ax.logical_not(x.astype(bool)))

decomposes("logical_and", "b")(ax.bitwise_and)
decomposes("logical_or", "b")(ax.bitwise_or)
decomposes("logical_xor", "b")(ax.bitwise_xor)
decomposes("logical_not", "b")(ax.invert)
decomposes("absolute", "i")(lambda x: ax.prims.where(x < 0, -x, x))
