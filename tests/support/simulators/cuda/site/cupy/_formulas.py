"""The ufuncs whose kernels do not compute what NumPy's loops do.

Each takes NumPy arrays already in the loop's dtypes, with 16-bit floats widened.
"""

import numpy

from cupy._casts import cast, from_parts
from cupy._memory import GARBAGE

FORMULAS = {}


class CompileException(Exception):
    """A loop is listed, but its kernel does not compile."""


def _formula(name, kinds):
    """Replaces NumPy's loop where the first operand is of one of these kinds."""

    def register(function):
        FORMULAS.update({(name, kind): function for kind in kinds})
        return function

    return register


@_formula("floor_divide", "f")
def _floor_divide(x, y):
    return numpy.floor(x / y)


@_formula("remainder", "f")
def _remainder(x, y):
    return x - _floor_divide(x, y) * y


@_formula("divmod", "f")
def _divmod(x, y):
    return _floor_divide(x, y), _remainder(x, y)


@_formula("fmod", "iu")
def _fmod(x, y):
    return cast(numpy.where(y == 0, 0, numpy.fmod(x.astype("d"), y.astype("d"))), x.dtype)


@_formula("reciprocal", "iu")
def _integer_reciprocal(x):
    return numpy.where((x == 1) | (x == -1), x, 0)


@_formula("power", "i")
def _integer_power(x, y):
    unit = (x == 1) | (x == -1)
    return numpy.where((y < 0) & ~unit, 0, numpy.power(x, numpy.where(y < 0, y & 1, y)))


def _shift(operation):
    def shift(x, y):
        # C widens narrow integers to 32 bits, and leaves longer or negative shifts undefined.
        undefined = (y < 0) | (y >= max(32, 8 * x.itemsize))
        return numpy.where(undefined, x.dtype.type(GARBAGE), operation(x, y))

    return shift


@_formula("ldexp", "f")
def _ldexp(x, y):
    return numpy.ldexp(x, y.astype("i"))


@_formula("logaddexp2", "f")
def _logaddexp2(x, y):
    return numpy.where(x == y, x + 1, numpy.fmax(x, y) + numpy.log2(1 + numpy.exp2(-abs(x - y))))


@_formula("logical_and", "iu")
def _logical_and(x, y):
    # The mixed loops are shared with the comparisons, and lose a negative operand.
    return (x > 0) & (y > 0) if x.dtype.kind != y.dtype.kind else numpy.logical_and(x, y)


@_formula("true_divide", "c")
def _complex_divide(x, y):
    scale = 1 / (abs(y.real) + abs(y.imag))
    a, b, c, d = x.real * scale, x.imag * scale, y.real * scale, y.imag * scale
    scale = 1 / (c * c + d * d)
    return from_parts((a * c + b * d) * scale, (b * c - a * d) * scale, x.dtype)


@_formula("power", "c")
def _complex_power(x, y):
    return numpy.where(y == 0, 1, numpy.exp(numpy.log(x) * y))


@_formula("float_power", "c")
def _complex_float_power(x, y):
    return numpy.exp(numpy.log(x) * y) if x.dtype.char == "F" else _complex_power(x, y)


@_formula("sign", "c")
def _complex_sign(x):
    size = abs(x)
    return numpy.where(size == 0, 0, from_parts(x.real / size, x.imag / size, x.dtype))


@_formula("less", "c")
def _complex_less(x, y):
    return (x.real < y.real) | ((x.real == y.real) & (x.imag < y.imag))


def narrow_nextafter(x, y):
    """Takes 16-bit floats as they are. From a float16 infinity there is no step."""
    stuck = numpy.isinf(x) & (x.dtype.char == "e")
    return numpy.where(stuck, x.dtype.type(numpy.nan), numpy.nextafter(x, y))


def _real_extreme(operation, sign):
    def extreme(x, y):
        # The device orders -0 below +0; NumPy's choice depends on the operands' order.
        return numpy.where((x == 0) & (y == 0), sign * (sign * x + sign * y), operation(x, y))

    return extreme


def _complex_extreme(operation):
    return lambda x, y: numpy.where(numpy.isnan(x) | numpy.isnan(y), numpy.nan, operation(x, y))


def _does_not_compile(x, y):
    raise CompileException("no instance of the overloaded function takes complex numbers")


FORMULAS["reciprocal", "c"] = lambda x: _complex_divide(numpy.ones_like(x), x)
FORMULAS["log1p", "c"] = lambda x: numpy.log(x + 1)
FORMULAS["expm1", "c"] = lambda x: numpy.exp(x) - 1
FORMULAS["exp2", "c"] = lambda x: numpy.exp(numpy.log(x.dtype.type(2)) * x)
FORMULAS["greater", "c"] = lambda x, y: _complex_less(y, x)
FORMULAS["less_equal", "c"] = lambda x, y: (x == y) | _complex_less(x, y)
FORMULAS["greater_equal", "c"] = lambda x, y: (x == y) | _complex_less(y, x)
for _name in ("left_shift", "right_shift"):
    _formula(_name, "iu")(_shift(getattr(numpy, _name)))
for _name, _sign in {"maximum": 1, "fmax": 1, "minimum": -1, "fmin": -1}.items():
    FORMULAS[_name, "f"] = _real_extreme(getattr(numpy, _name), _sign)
for _name in ("maximum", "minimum"):
    FORMULAS[_name, "c"] = _complex_extreme(getattr(numpy, _name))
for _name in ("arctan2", "copysign", "hypot", "nextafter"):
    FORMULAS[_name, "c"] = _does_not_compile
