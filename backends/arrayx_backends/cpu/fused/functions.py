"""The operations of a kernel on vectors. The transcendental ones are within 4 ulp.

Each reduces its argument to a short interval, and sums a Taylor series there.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy

from .vectors import LIKELY, DType, Vector

DOUBLE = numpy.dtype(numpy.float64)
HALF_PI = Fraction("1.57079632679489661923132169163975144209858469968755291")
LN2 = Fraction("0.69314718055994530941723212145817656807550013436025525")
LARGEST_ANGLE = 2.0**20

# Chebyshev fits of exp(x**2) * erfc(x), as polynomials in (x - 2.5) / (x + 2.5): for float32 from
# 1 to 4, and for float64 from 1 to 6. Beyond those ends erf rounds to 1.
SCALED_ERFC = {
    4: """0.21080636780144338 -0.3717367847149471 0.25171221650607745 -0.12503018126629356
    0.03996438660515563 -0.003986350313803165 -0.0031158498090332614""",
    8: """0.2108063640611436 -0.37173673394897294 0.2517131932174488 -0.12503305237891782
    0.03992253907546523 -0.003993701160123029 -0.0026423659518134547 0.0008759152875774328
    0.0002283799633257643 -0.00012887483134837842 -3.4175718896856294e-05 1.8596747731144528e-05
    7.499735050763299e-06 -2.2328516517555215e-06 -1.587633893127344e-06""",
}


def _by_precision(x: Vector, single: int, double: int) -> int:
    return single if x.dtype.itemsize == 4 else double


def _polynomial(x: Vector, coefficients: Sequence[float]) -> Vector:
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total.times_plus(x, coefficient)
    return total


def _pieces(number: Fraction, count: int, bits: int) -> list[float]:
    """Floats that sum to `number`. All but the last are short, so their multiples are exact."""
    pieces = []
    for _ in range(count - 1):
        unit = Fraction(2) ** (math.frexp(number)[1] - bits)
        pieces.append(float(number // unit * unit))
        number -= Fraction(pieces[-1])
    return [*pieces, float(number)]


def _ln2(x: Vector) -> list[float]:
    return _pieces(LN2, 2, _by_precision(x, 15, 41))


def _shifter(dtype: DType) -> float:
    """Adding this rounds to a whole number, which the lowest bits of the sum then hold."""
    return float(3 << (numpy.finfo(dtype).nmant - 1))


def _nearest_multiple(x: Vector, pieces: Sequence[float]) -> tuple[Vector, Vector]:
    """How many times a constant goes into `x`, and what is left, which is at most half of it."""
    count = x.times_plus(1 / sum(pieces), _shifter(x.dtype)) - _shifter(x.dtype)
    for piece in pieces:
        x = count.times_plus(-piece, x)
    return count, x


def _power_of_two(whole: Vector) -> Vector:
    info = numpy.finfo(whole.dtype)
    return ((whole + (_shifter(whole.dtype) + info.maxexp - 1)).viewed("u") << info.nmant).viewed(
        "f"
    )


def _at_most(x: Vector, limit: float) -> Vector:
    return x.where(x > limit, limit)  # NaN stays


def _exponential_parts(x: Vector) -> tuple[Vector, Vector]:
    """`k` and `q`, for which exp(x) is 2**k * (1 + q)."""
    k, r = _nearest_multiple(x, _ln2(x))
    series = [1 / math.factorial(n) for n in range(2, _by_precision(x, 8, 14))]
    return k, (r * r).times_plus(_polynomial(r, series), r)


def _overflow_point(x: Vector) -> float:
    return (numpy.finfo(x.dtype).maxexp + 0.25) * math.log(2)


def exp(x: Vector) -> Vector:
    # Some processors are slow to underflow, so results that will be zero are not computed.
    vanishes = x < math.log(numpy.finfo(x.dtype).smallest_subnormal) - 1
    k, q = _exponential_parts(_at_most(x, _overflow_point(x)).where(vanishes, 0))
    half = k.times_plus(0.5, _shifter(x.dtype)) - _shifter(x.dtype)  # 2**k may be out of range
    return ((q + 1) * _power_of_two(half) * _power_of_two(k - half)).where(vanishes, 0)


def expm1(x: Vector) -> Vector:
    k, q = _exponential_parts(_at_most(x.where(x < -40, -40), _overflow_point(x)))
    half = _power_of_two(k - 1)
    return (half.times_plus(q, half - 0.5) * 2).where(abs(x) < 2.0**-60, x)


def tanh(x: Vector) -> Vector:
    k, q = _exponential_parts(_at_most(abs(x), 20) * 2)
    scale = _power_of_two(k)
    grown = scale.times_plus(q, scale - 1)
    return (grown / (grown + 2)).intrinsic("copysign", x)


def log(x: Vector) -> Vector:
    info, unsigned = numpy.finfo(x.dtype), f"u{x.dtype.itemsize}"

    def bits_of(number: float) -> int:
        return int(x.dtype.type(number).view(unsigned))

    # x is 2**e * (1 + f), with 1 + f between the square roots of a half and of two.
    is_subnormal, low = x < float(info.smallest_normal), bits_of(math.sqrt(0.5))
    bits = x.where(is_subnormal, x * 2.0**60).viewed("u") + (bits_of(1) - low)
    f = ((bits & ((1 << info.nmant) - 1)) + low).viewed("f") - 1
    e = ((bits >> info.nmant) | bits_of(2.0**info.nmant)).viewed("f")
    e = e - (2.0**info.nmant + info.maxexp - 1) - x.like(0).where(is_subnormal, 60)
    # log(1 + f) is 2 * artanh(s), and 2 * s is f - s * f.
    s = f / (f + 2)
    series = _polynomial(s * s, [2 / (2 * n + 3) for n in range(_by_precision(x, 4, 10))])
    high, rest = _ln2(x)
    result = e.times_plus(high, e.times_plus(rest, (s * s).times_plus(series, -f) * s) + f)
    special = x.where(x < 0, math.nan).where(x.equals(0), -math.inf)
    return special.where((x > 0) & (x < math.inf), result)


def log1p(x: Vector) -> Vector:
    u = x + 1
    lost = x.like(0).where((u > 0) & (u < math.inf), (x - (u - 1)) / u)
    return (log(u) + lost).where(u.equals(1), x)


def _sine(x: Vector, quarter_turns: int) -> Vector:
    pieces = _pieces(HALF_PI, _by_precision(x, 2, 4), 33)
    count, r = _nearest_multiple(x.cast(DOUBLE), pieces)
    quadrant = (count.cast(x.dtype) + _shifter(x.dtype)).viewed("u") + quarter_turns
    r = r.cast(x.dtype)
    terms = [(-1) ** (n // 2) / math.factorial(n) for n in range(_by_precision(x, 11, 18))]
    sine = (r * (r * r)).times_plus(_polynomial(r * r, terms[3::2]), r)
    chosen = _polynomial(r * r, terms[::2]).where((quadrant & 1).equals(0), sine)
    return (chosen.viewed("u") ^ ((quadrant & 2) << (8 * x.dtype.itemsize - 2))).viewed("f")


def _unless_huge(name: str, x: Vector, result: Vector) -> Vector:
    """The C library takes over for angles that the pieces of pi are too short for."""
    function, is_huge = x.function, abs(x) > LARGEST_ANGLE
    lanes = function.let(f"bitcast {is_huge} to i{function.lanes}")
    usual, rare, after = function.block, function.name("rare"), function.name("after")
    none = function.let(f"icmp eq i{function.lanes} {lanes}, 0")
    function.do(f"br i1 {none}, label %{after}, label %{rare}, {LIKELY}")
    known = dict(function.known)
    function.begin(rare)
    mended = result.where(is_huge, x.intrinsic(name))
    function.do(f"br label %{after}")
    function.begin(after)
    function.known = known
    return function.merge((result, usual), (mended, rare))


def sin_of_small(x: Vector) -> Vector:
    """For angles of up to `LARGEST_ANGLE`."""
    return _sine(x, 0).where(x.equals(0), x)


def cos_of_small(x: Vector) -> Vector:
    return _sine(x, 1)


def sin(x: Vector) -> Vector:
    return _unless_huge("sin", x, sin_of_small(x))


def cos(x: Vector) -> Vector:
    return _unless_huge("cos", x, cos_of_small(x))


def erf(x: Vector) -> Vector:
    size = _at_most(abs(x), _by_precision(x, 4, 6))
    series = [
        (-1) ** n * 2 / math.sqrt(math.pi) / (math.factorial(n) * (2 * n + 1))
        for n in range(_by_precision(x, 10, 18))
    ]
    series[0] = 0.12837916709551257  # less one, so that the sum below starts exactly from x
    near = size.times_plus(_polynomial(size * size, series), size)
    k, q = _exponential_parts(-(size * size))
    fit = [float(number) for number in SCALED_ERFC[x.dtype.itemsize].split()]
    scaled = _polynomial((size - 2.5) / (size + 2.5), fit) * _power_of_two(k)
    far = x.like(1) - scaled.times_plus(q, scaled)
    return far.where(size < 1, near).intrinsic("copysign", x)


def _extreme(comparison: str) -> Callable[[Vector, Vector], Vector]:
    def extreme(x: Vector, y: Vector) -> Vector:
        chosen = y.where(x.binary(comparison, y), x)
        return chosen.where(x.is_nan(), x) if x.dtype.kind == "f" else chosen

    return extreme


_FUNCTIONS: dict[str, Callable[..., Vector]] = {
    **{function.__name__: function for function in (exp, expm1, log, log1p, sin, cos, tanh, erf)},
    "sin_of_small": sin_of_small,
    "cos_of_small": cos_of_small,
    "maximum": _extreme("greater"),
    "minimum": _extreme("less"),
    "negative": Vector.__neg__,
    "absolute": Vector.__abs__,
    "invert": lambda x: x ^ -1,
    "select": lambda condition, x, y: y.where(condition, x),
}
_INTRINSICS = ("sqrt", "floor", "ceil", "trunc", "rint", "copysign")


def compute(op: str, x: Vector, *others: Vector) -> Vector:
    if op in _FUNCTIONS:
        return _FUNCTIONS[op](x, *others)
    return x.intrinsic(op, *others) if op in _INTRINSICS else x.binary(op, *others)
