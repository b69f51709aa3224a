"""The calls that `shortcuts.py` times: one or more for each row that has a shortcut on the CPU.

Each takes the library and its operands. `a` and `b` have the dtype, size and layout under test,
`out` is a third such array, and the masks and indices fit them.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy

import arrayx

Call = Callable[[Any, Any], object]
setitem = operator.setitem


def _ufunc(name: str, inputs: int) -> Call:
    if inputs == 1:
        return lambda np, x: getattr(np, name)(x.a)
    return lambda np, x: getattr(np, name)(x.a, x.b)


def _of_one(name: str, **options: Any) -> Call:
    function = operator.attrgetter(name)
    return lambda np, x: function(np)(x.a, **options)


UFUNCS = {
    name: _ufunc(name, op.nin)
    for name, op in vars(arrayx).items()
    if type(op) is arrayx.ufunc and name == op.row.name and op.nout == 1 and not op.signature
}

OPERATORS: dict[str, Call] = {
    "a + b": lambda np, x: x.a + x.b,
    "a * 2": lambda np, x: x.a * 2,
    "a * 0.5": lambda np, x: x.a * 0.5,
    "a * 1j": lambda np, x: x.a * 1j,
    "a / b": lambda np, x: x.a / x.b,
    "a ** 2": lambda np, x: x.a**2,
    "a < b": lambda np, x: x.a < x.b,
    "a * mask": lambda np, x: x.a * x.half,
    "a * single": lambda np, x: x.a * x.single,
    "a.real": lambda np, x: x.a.real,
    "ndarray.conj": lambda np, x: x.a.conj(),
    "ndarray.conjugate": lambda np, x: x.a.conjugate(),
    "a + row": lambda np, x: x.a + x.row,
    "add, out": lambda np, x: np.add(x.a, x.b, out=x.out),
    "exp, out": lambda np, x: np.exp(x.a, out=x.out),
}

WRITES: dict[str, Call] = {
    "out[...] = 1": lambda np, x: setitem(x.out, ..., 1),
    "out[first] = 1": lambda np, x: setitem(x.out, x.first, 1),
    "out[...] = 0": lambda np, x: setitem(x.out, ..., 0),
    "out[...] = a": lambda np, x: setitem(x.out, ..., x.a),
    "out[...] = row": lambda np, x: setitem(x.out, ..., x.row),
    "setitem, few": lambda np, x: setitem(x.out, x.few, 1),
    "setitem, half": lambda np, x: setitem(x.out, x.half, 1),
    "setitem, most": lambda np, x: setitem(x.out, x.most, 1),
    "setitem, block": lambda np, x: setitem(x.out, x.block, 1),
    "ndarray.fill": lambda np, x: x.out.fill(1),
    "copyto": lambda np, x: np.copyto(x.out, x.a),
}

SELECTIONS: dict[str, Call] = {
    "getitem, few": lambda np, x: x.a[x.few],
    "getitem, half": lambda np, x: x.a[x.half],
    "getitem, most": lambda np, x: x.a[x.most],
    "getitem, block": lambda np, x: x.a[x.block],
    "getitem, indices": lambda np, x: x.a[x.indices],
    "take": lambda np, x: np.take(x.a, x.indices, 0),
    "where, half": lambda np, x: np.where(x.half, x.a, x.b),
    "where, few": lambda np, x: np.where(x.few, x.a, 0),
    "clip": lambda np, x: np.clip(x.a, 1, 2),
    "ndarray.clip": lambda np, x: x.a.clip(1, None),
}

CREATION: dict[str, Call] = {
    "empty": lambda np, x: np.empty(x.shape, x.dtype),
    "zeros": lambda np, x: np.zeros(x.shape, x.dtype),
    "ones": lambda np, x: np.ones(x.shape, x.dtype),
    "full": lambda np, x: np.full(x.shape, 1, x.dtype),
    "arange": lambda np, x: np.arange(x.size),
    "eye": lambda np, x: np.eye(x.side),
    "array, list": lambda np, x: np.array(x.numbers),
    "astype": lambda np, x: np.astype(x.a, numpy.float64),
    "ndarray.astype": lambda np, x: x.a.astype(numpy.float32),
    "ndarray.astype, int": lambda np, x: x.a.astype(int),
    "ndarray.astype, complex": lambda np, x: x.a.astype(complex),
    "ndarray.copy": lambda np, x: x.a.copy(),
    "ndarray.flatten": lambda np, x: x.a.flatten(),
    "ndarray.reshape": lambda np, x: x.a.reshape(2, -1),
    "reshape": lambda np, x: np.reshape(x.a, -1),
    "roll": lambda np, x: np.roll(x.a, 1, -1),
    "concatenate": lambda np, x: np.concatenate([x.a, x.b], -1),
    "stack": lambda np, x: np.stack([x.a, x.b], -1),
    "hstack": lambda np, x: np.hstack([x.a, x.b]),
    "vstack": lambda np, x: np.vstack([x.a, x.b]),
    "column_stack": lambda np, x: np.column_stack([x.a, x.b]),
}

PRODUCTS: dict[str, Call] = {
    "matmul": lambda np, x: x.a @ x.row,
    "dot": lambda np, x: np.dot(x.a, x.row),
    "outer": lambda np, x: np.outer(x.edge, x.edge),
    "cross": lambda np, x: np.cross(x.triple, x.triple),
    "linalg.solve": lambda np, x: np.linalg.solve(x.square, x.square),
    "linalg.inv": lambda np, x: np.linalg.inv(x.square),
    "linalg.cholesky": lambda np, x: np.linalg.cholesky(x.square),
    "convolve": lambda np, x: np.convolve(x.a, x.triple),
    "correlate": lambda np, x: np.correlate(x.a, x.triple),
    "convolve, long": lambda np, x: np.convolve(x.a, x.knots),
    "round, decimals": lambda np, x: np.round(x.a, 1),
    "polyval": lambda np, x: np.polyval(x.triple, x.a),
    "interp": lambda np, x: np.interp(x.a, x.knots, x.knots),
    "searchsorted": lambda np, x: np.searchsorted(x.knots, x.a),
}

_WHOLE = """array asarray ascontiguousarray copy diff empty_like ones_like ravel round zeros_like
sort argsort fft.fft fft.ifft fft.rfft fft.irfft fft.fft2 fft.ifft2 fft.rfft2 fft.irfft2""".split()
_ALONG_AXES = """sum prod max min amax amin any all mean var std argmax argmin cumsum median
linalg.norm""".split()

CALLS: dict[str, Call] = {
    **UFUNCS,
    **OPERATORS,
    **WRITES,
    **SELECTIONS,
    **CREATION,
    **PRODUCTS,
    **{name: _of_one(name) for name in (*_WHOLE, *_ALONG_AXES)},
    **{f"{name}, axis {k}": _of_one(name, axis=k) for name in _ALONG_AXES for k in (0, -1)},
    "special.erf": lambda np, x: x.special.erf(x.a),
    "special.expit": lambda np, x: x.special.expit(x.a),
    "special.xlogy": lambda np, x: x.special.xlogy(x.a, x.b),
}
