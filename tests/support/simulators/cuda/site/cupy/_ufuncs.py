"""Ufuncs: CuPy's choice of loop, and its handling of operands."""

import numpy
from cupy_control import events, used

from cupy import _loops
from cupy._api import offer
from cupy._array import SCALARS, deliver, local, ndarray
from cupy._casts import cast, dtype_of, flushed, widened
from cupy._devices import getDevice
from cupy._formulas import FORMULAS, narrow_nextafter
from cupy._indexing import scatter
from cupy._reductions import cumprod, cumsum, prod, sum

_NO_BOOLEANS = {"subtract", "negative", "positive", "gcd", "lcm"}
_COMPARISONS = set(
    "equal not_equal less less_equal greater greater_equal logical_and logical_or".split()
)
# These move bits with no arithmetic, so subnormals survive.
_MOVES = {"positive", "conjugate", "copysign", "signbit", "where", "clip"}
_WEAK_LEVEL = {int: 1, float: 2, complex: 2}


def _level(dtype):
    return {"b": 0, "i": 1, "u": 1}.get(dtype.kind, 2)


def _describe(x):
    """An operand's dtype, and its Python type if it is a weak scalar."""
    if isinstance(x, ndarray):
        return local(x).dtype, None
    if type(x) is int:
        return numpy.dtype("L" if x >= 1 << 63 else "l"), int
    if type(x) in SCALARS:
        return numpy.dtype(type(x)), None if type(x) is bool else type(x)
    if isinstance(x, numpy.generic):
        return x.dtype, None
    raise TypeError(f"Unsupported type {type(x)}")


def _fits(dtype, weak, target):
    if numpy.can_cast(dtype, target):
        return True
    return weak is not None and numpy.result_type(weak(0), target) == target


class ufunc:
    def __init__(self, name, types, function, module="cupy"):
        self.__name__ = self.name = f"cupy_{name}"
        self.types = list(types)
        self._short, self._qualified, self._function = name, f"{module}.{name}", function
        self._loops = [
            tuple(tuple(map(dtype_of, side)) for side in loop.split("->"))
            for loop in types
            if "V" not in loop
        ]
        self.nin, self.nout = map(len, self._loops[0])
        self.nargs = self.nin + self.nout
        self._chosen = {}

    def __repr__(self):
        return f"<ufunc {self.name!r}>"

    def _loop_for_operands(self, operands):
        strong = [dtype for dtype, weak in operands if not weak]
        scalar_level = max((_WEAK_LEVEL[weak] for _, weak in operands if weak), default=0)
        if (
            not strong
            or scalar_level > max(map(_level, strong))
            or (self._short in _COMPARISONS and strong[0].kind in "iu")
        ):
            operands = [(dtype, None) for dtype, _ in operands]
        for loop in self._loops:
            if all(_fits(*x, target) for x, target in zip(operands, loop[0], strict=True)):
                return loop
        return None

    def _loop_for_result(self, dtype):
        # The first loop with this result wins, whatever it does to the operands.
        loops = self._loops[4:] if self._short == "true_divide" else self._loops
        return next((loop for loop in loops if all(t == dtype for t in loop[1])), None)

    def _choose(self, operands, dtype):
        key = operands if dtype is None else numpy.dtype(dtype).name
        if key not in self._chosen:
            if dtype is None:
                loop = self._loop_for_operands(operands)
            else:
                loop = self._loop_for_result(numpy.dtype(dtype))
            if loop is None or (self._short in _NO_BOOLEANS and loop[0][0].kind == "b"):
                raise TypeError(f"Wrong type ({key}) of arguments for {self.name}")
            self._chosen[key] = loop
        return self._chosen[key]

    def _compute(self, values, results):
        if self._short in _MOVES and (self._short, values[0].dtype.kind) not in FORMULAS:
            return [self._function(*values).astype(results[0], copy=False)]
        wide = [flushed(widened(x)) for x in values]
        formula = FORMULAS.get((self._short, wide[0].dtype.kind))
        if self._short == "nextafter" and values[0].itemsize == 2:
            wide, formula = values, narrow_nextafter
        computed = (formula or self._function)(*wide)
        computed = computed if self.nout > 1 else (computed,)
        return [
            flushed(numpy.asarray(x).astype(t, copy=False))
            for x, t in zip(computed, results, strict=True)
        ]

    def __call__(self, *args, **keywords):
        used.add((self._qualified, tuple(sorted(keywords))))
        return self._apply(*args, **keywords)

    @numpy.errstate(all="ignore")
    def _apply(self, *args, out=None, dtype=None, casting="same_kind"):
        if not self.nin <= len(args) <= self.nargs:
            raise TypeError(f"Wrong number of arguments for {self.name!r}")
        args, outs = args[: self.nin], args[self.nin :]
        if out is not None:
            if outs:
                raise ValueError("'out' was given both by position and by keyword")
            outs = out if isinstance(out, tuple) else (out,)
            if len(outs) != self.nout:
                raise ValueError("'out' must have one array for each output")
        outs = (*outs, *[None] * (self.nout - len(outs)))
        getDevice()
        inputs, results = self._choose(tuple(map(_describe, args)), dtype)
        # `casting` governs the outputs only.
        for target, result in zip(outs, results, strict=True):
            if target is not None and not numpy.can_cast(result, local(target).dtype, casting):
                raise TypeError(f"Cannot cast {result} to {target._a.dtype} by rule {casting!r}")
        for x in args:  # it copies an input that may overlap an output, unless they are one object
            events["launches"] += isinstance(x, ndarray) and any(
                y is not None and y is not x and numpy.may_share_memory(x._a, y._a) for y in outs
            )
        values = [
            cast(x._a, t) if isinstance(x, ndarray) else numpy.array(x, t)
            for x, t in zip(args, inputs, strict=True)
        ]
        delivered = []
        for value, target in zip(self._compute(values, results), outs, strict=True):
            if target is not None and target._a.shape != value.shape:
                value = numpy.broadcast_to(value, target._a.shape)
            delivered.append(deliver(value, target))
        return delivered[0] if self.nout == 1 else tuple(delivered)

    def _method(self, method, choices):
        used.add((f"{self._qualified}.{method}", ()))
        if self._short not in choices:
            raise NotImplementedError(f"`{self.name}.{method}` is not supported yet")
        return choices[self._short]

    @numpy.errstate(all="ignore")
    def at(self, a, indices, b=None):
        scatter(a, indices, b, self, self._method("at", _loops.SCATTER))

    @numpy.errstate(all="ignore")
    def reduce(self, array, axis=0, dtype=None, out=None, keepdims=False):
        function = self._method("reduce", {"add": sum, "multiply": prod})
        return function(array, axis, dtype, out, keepdims)

    @numpy.errstate(all="ignore")
    def accumulate(self, array, axis=0, dtype=None, out=None):
        function = self._method("accumulate", {"add": cumsum, "multiply": cumprod})
        return function(array, axis, dtype, out)


UFUNCS = {name: ufunc(name, loops, getattr(numpy, name)) for name, loops in _loops.NUMPY.items()}
UFUNCS |= {alias: UFUNCS[name] for alias, name in _loops.ALIASES.items()}
offer("cupy", "ufunc", ufunc)
for _name, _ufunc in UFUNCS.items():
    offer("cupy", _name, _ufunc)
