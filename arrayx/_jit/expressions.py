"""Each fusable primitive as terms in the few operations that code generators know.

Any primitive besides those fuses if its decomposition comes down to them.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

from arrayx_signatures.core._native import eagerly
from arrayx_signatures.core.decompositions import DoesNotApply
from arrayx_signatures.core.kernel_ir import COMPARISONS, OPERATIONS, REDUCTIONS, computed_as

from .instructions import POSITIONS, DType
from .symbols import traced
from .terms import Expressions, Term

CHEAP_EXPONENTS = frozenset(halves / 2 for halves in range(-32, 33))


def _power(x: Term, exponent: float) -> Term:
    """By squaring. A negative one starts from 1 / x, so that no step overflows before the last."""
    if exponent in (0, 0.5, 1):
        return x.apply("sqrt") if exponent == 0.5 else x if exponent else x.like(1)
    if exponent % 1:  # `pow`, unlike `sqrt`, takes -0 for 0 and -inf for inf
        x = x.where(x.compare("equal", -math.inf), math.inf)
        root = x.apply("sqrt").apply("absolute")
        whole = _power(x.apply("absolute"), math.trunc(exponent))
        return whole * root if exponent > 0 else whole.apply("divide", root)
    if exponent < 0:
        return _power(x.like(1).apply("divide", x), -exponent)
    half = _power(x, exponent // 2)
    return half * half * x if exponent % 2 else half * half


def is_fusable(
    name: str, inputs: Sequence[DType], out: DType, exponent: float | None = None
) -> bool:
    inputs, out = list(map(computed_as, inputs)), computed_as(out)
    if name in REDUCTIONS or name in POSITIONS:
        # A lane's product can overflow where the whole, in order, does not.
        return not (REDUCTIONS.get(name) == "multiply" and out.kind == "f")
    if exponent is not None:
        return out.kind == "f"
    if name == "copy" and inputs[0].kind == "f" and out.kind in "iu":
        return out.kind == "i" and out.itemsize >= 4  # the others overflow as the compiler likes
    return _can_evaluate(name, tuple(inputs), out)


@functools.cache
def _can_evaluate(name: str, dtypes: tuple[DType, ...], out: DType) -> bool:
    values = Expressions()
    inputs = [values.term("load", dtype, detail=k) for k, dtype in enumerate(dtypes)]
    try:
        result = evaluate(name, inputs)
    except DoesNotApply:
        return False
    return not (result.dtype.kind == "f" and out.kind in "iu")  # that cast may overflow


def evaluate(name: str, inputs: Sequence[Term], exponent: float | None = None) -> Term:
    """The result of an instruction, which may have yet to be cast."""
    if name == "copy":
        return inputs[0]
    if name == "prims.where":
        return inputs[2].where(inputs[0], inputs[1])
    first, *others = inputs = [term.widened() for term in inputs]
    if exponent is not None and exponent in CHEAP_EXPONENTS:
        return _power(first, exponent)
    if any(other.dtype != first.dtype for other in others):
        raise DoesNotApply
    if first.dtype.kind not in OPERATIONS.get(name, ""):
        return eagerly(traced, name, inputs, evaluate)
    if name in COMPARISONS:
        return first.compare(name, *others)
    return first.apply(name.removeprefix("special."), *others)


def first_extreme(name: str, candidates: Sequence[Term], dtype: DType) -> Term:
    """The position of the first largest or smallest, or of the first NaN."""
    best, *others = (term.widened() for term in candidates)
    position: Term = best.owner.constant(0, dtype)
    for index, candidate in enumerate(others, 1):
        wins = candidate.compare(POSITIONS[name], best)
        if best.dtype.kind == "f":
            wins = wins | candidate.is_nan().apply("bitwise_and", best.compare("equal", best))
        best, position = best.where(wins, candidate), position.where(wins, index)
    return position
