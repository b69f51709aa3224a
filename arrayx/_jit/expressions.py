"""The values of a kernel, and each fusable primitive as a formula in the few that backends know."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from arrayx_signatures.core.fused import REDUCTIONS, Value

from .instructions import POSITIONS, DType

BOOL = numpy.dtype(bool)


class Expressions:
    """A list of values in which none is there twice."""

    def __init__(self) -> None:
        self.positions: dict[Value, int] = {}

    def term(self, op: str, dtype: DType, *arguments: Term, detail: Any = None) -> Term:
        value = Value(op, dtype, tuple(argument.position for argument in arguments), detail)
        return Term(self, self.positions.setdefault(value, len(self.positions)), dtype)

    def constant(self, number: float, dtype: DType) -> Term:
        return self.term("constant", dtype, detail=number)


class Term:
    def __init__(self, owner: Expressions, position: int, dtype: DType) -> None:
        self.owner, self.position, self.dtype = owner, position, dtype

    def like(self, other: Term | float) -> Term:
        return other if isinstance(other, Term) else self.owner.constant(other, self.dtype)

    def apply(self, op: str, *others: Term | float, gives: DType | None = None) -> Term:
        dtype = self.dtype if gives is None else gives
        return self.owner.term(op, dtype, self, *map(self.like, others))

    def compare(self, op: str, other: Term | float) -> Term:
        return self.apply(op, other, gives=BOOL)

    def cast(self, dtype: DType) -> Term:
        if dtype == self.dtype:
            return self
        return self.compare("not_equal", 0) if dtype == BOOL else self.apply("cast", gives=dtype)

    def where(self, condition: Term, other: Term | float) -> Term:
        """`other` where the condition holds, and this elsewhere."""
        return self.owner.term("select", self.dtype, condition, self.like(other), self)

    def is_nan(self) -> Term:
        return self.compare("not_equal", self)

    def is_zero(self) -> Term:
        return self.compare("equal", 0)

    def __or__(self, other: Term) -> Term:
        return self.apply("bitwise_or", other)

    def __mul__(self, other: Term) -> Term:
        return self.apply("multiply", other)


Formula = Callable[..., Term]
_formulas: dict[tuple[str, str], Formula] = {}


def _define(names: str, kinds: str, formula: Formula | None = None) -> None:
    """With no formula, backends know the operation by its own name."""
    for name in names.split():
        basic = functools.partial(_basic, name.removeprefix("special."))
        _formulas.update({(name, kind): formula or basic for kind in kinds})


def _basic(name: str, x: Term, *others: Term) -> Term:
    return x.apply(name, *others)


def _comparison(name: str) -> Formula:
    return lambda x, y: x.compare(name, y)


def _logical(name: str) -> Formula:
    return lambda x, y: x.cast(BOOL).apply(name, y.cast(BOOL))


def _sign(x: Term) -> Term:
    unless_nan = x.where(x.is_zero(), 0).where(x.compare("greater", 0), 1)
    return unless_nan if x.dtype.kind == "u" else unless_nan.where(x.compare("less", 0), -1)


def _share(x: Term, y: Term) -> Term:
    is_tie = x.compare("equal", y) | x.is_nan().apply("bitwise_and", y.is_nan())
    return (x.compare("greater", y) | x.is_nan()).cast(x.dtype).where(is_tie, 0.5)


def _reciprocal(x: Term) -> Term:
    return x.like(1).apply("divide", x)


_define("add subtract multiply negative", "iuf")
_define("maximum minimum", "biuf")
_define("bitwise_and bitwise_or bitwise_xor invert", "biu")
_define("divide absolute sqrt floor ceil trunc rint copysign", "f")
_define("exp expm1 log log1p sin cos tanh special.erf", "f")
for _name in "equal not_equal less less_equal greater greater_equal".split():
    _define(_name, "biuf", _comparison(_name))
for _name in ("and", "or", "xor"):
    _define(f"logical_{_name}", "biuf", _logical(f"bitwise_{_name}"))
_define("logical_not", "biuf", Term.is_zero)
_define("add", "b", _logical("bitwise_or"))
_define("multiply", "b", _logical("bitwise_and"))
_define("copy positive conjugate", "biuf", lambda x: x)
_define("floor ceil trunc", "biu", lambda x: x)
_define("absolute", "bu", lambda x: x)
_define("absolute", "i", lambda x: x.where(x.compare("less", 0), x.apply("negative")))
_define("fabs", "f", lambda x: x.apply("absolute"))
_define("square", "iuf", lambda x: x * x)
_define("reciprocal", "f", _reciprocal)
_define("sign", "iuf", _sign)
_define("fmax", "f", lambda x, y: y.where(x.compare("greater", y) | y.is_nan(), x))
_define("fmin", "f", lambda x, y: y.where(x.compare("less", y) | y.is_nan(), x))
_define("isnan", "f", Term.is_nan)
_define("isinf", "f", lambda x: x.apply("absolute").compare("equal", numpy.inf))
_define("isfinite", "f", lambda x: x.apply("absolute").compare("less", numpy.inf))
_define("signbit", "f", lambda x: x.like(1).apply("copysign", x).compare("less", 0))
_define(
    "special.expit", "f", lambda x: _reciprocal(x.apply("negative").apply("exp").apply("add", 1))
)
_define("choose_by", "biuf", lambda condition, x, y: y.where(condition, x))
_define("scale", "f", lambda x, y: (x * y).where(x.is_zero() | y.is_zero(), 0))
_define("unscale", "f", lambda x, y: x.apply("divide", y).where(x.is_zero(), 0))
_define("share", "f", _share)

_POWERS: dict[float, Formula] = {
    -1: _reciprocal,
    0: lambda x: x.like(1),
    0.5: lambda x: x.apply("sqrt"),
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    4: lambda x: (x * x) * (x * x),
}


def is_fusable(
    name: str, inputs: Sequence[DType], out: DType, exponent: float | None = None
) -> bool:
    if name == "reduce_prod":
        return out.kind != "f"  # a lane's product can overflow where the whole, in order, does not
    if name in REDUCTIONS or name in POSITIONS:
        return True
    if name == "power":
        return exponent is not None and out.kind == "f"
    if name == "copy" and inputs[0].kind == "f" and out.kind in "iu":
        return out.kind == "i" and out.itemsize >= 4  # the others overflow as the compiler likes
    is_mixed = name != "choose_by" and len(set(inputs)) > 1
    return (name, inputs[-1].kind) in _formulas and not is_mixed


def evaluate(name: str, inputs: Sequence[Term], exponent: float | None = None) -> Term:
    if exponent is not None:
        return _POWERS[exponent](inputs[0])
    return _formulas[name, inputs[-1].dtype.kind](*inputs)


def first_extreme(name: str, candidates: Sequence[Term], dtype: DType) -> Term:
    """The position of the first largest or smallest, or of the first NaN."""
    best, position = candidates[0], candidates[0].owner.constant(0, dtype)
    for index, candidate in enumerate(candidates[1:], 1):
        wins = candidate.compare(POSITIONS[name], best)
        if best.dtype.kind == "f":
            wins = wins | candidate.is_nan().apply("bitwise_and", best.compare("equal", best))
        best, position = best.where(wins, candidate), position.where(wins, index)
    return position
