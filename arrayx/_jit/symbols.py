"""Tracing a decomposition: its operands are symbols, and each row that it calls adds a term."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy
from numpy.lib.mixins import NDArrayOperatorsMixin

from arrayx_signatures.core._native import ufunc_for
from arrayx_signatures.core.decompositions import DoesNotApply, decompose, kind_of, may_fuse
from arrayx_signatures.core.rows import ax
from arrayx_signatures.core.specs import loop_of, promoted

from .instructions import DType
from .terms import BOOL, Term

Evaluate = Callable[..., Term]


def traced(name: str, inputs: Sequence[Term], evaluate: Evaluate) -> Term:
    """The term that the row's decomposition gives. Raises DoesNotApply if there is none."""
    if not may_fuse(name, inputs[-1].dtype):
        raise DoesNotApply
    result = decompose(name, inputs[-1].dtype, *[Symbol(term, evaluate) for term in inputs])
    if type(result) is not Symbol:
        raise DoesNotApply
    return result.term


class Symbol(NDArrayOperatorsMixin):
    """A term that takes part in NumPy's protocols, and so in rows and operators."""

    def __init__(self, term: Term, evaluate: Evaluate) -> None:
        self.term, self.evaluate = term, evaluate
        self.dtype, self.itemsize, self.real = term.dtype, term.dtype.itemsize, self

    def astype(self, dtype: Any) -> Symbol:
        return Symbol(self._as(self, numpy.dtype(dtype)), self.evaluate)

    def _as(self, value: Any, dtype: DType) -> Term:
        if type(value) is not Symbol:
            constant: Term = self.term.owner.constant(numpy.asarray(value).item(), dtype)
            return constant
        if dtype.kind == "c" or (kind_of(value.dtype) == "f" and dtype.kind in "iu"):
            raise DoesNotApply
        return value.term.cast(dtype)

    def __array_ufunc__(self, function: Any, method: Any, *inputs: Any, **options: Any) -> Symbol:
        op = ufunc_for(function)
        if method != "__call__" or options or op.nout > 1:
            raise DoesNotApply
        *dtypes, result = loop_of(op, inputs)
        is_power = op is ax.power and kind_of(result) == "f" and type(inputs[1]) is not Symbol
        exponent = inputs[1] if is_power else None
        term = self.evaluate(op.row.name, list(map(self._as, inputs, dtypes)), exponent)
        return Symbol(term.cast(result), self.evaluate)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Symbol:
        if function is not numpy.where or len(args) != 3:
            raise DoesNotApply
        dtype = promoted(*args[1:])
        condition, x, y = map(self._as, args, (BOOL, dtype, dtype))
        return Symbol(self.evaluate("prims.where", [condition, x, y]), self.evaluate)

    def __bool__(self) -> bool:
        raise DoesNotApply

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("_") else DoesNotApply
