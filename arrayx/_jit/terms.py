"""The values of a kernel, as they are built up."""

from __future__ import annotations

from typing import Any, Self

import numpy

from arrayx_signatures.core.kernel_ir import Value, computed_as

from .instructions import DType

BOOL = numpy.dtype(bool)


class Expressions:
    """A list of values in which none is there twice."""

    def __init__(self) -> None:
        self.positions: dict[Value, int] = {}

    def term(self, op: str, dtype: DType, *arguments: Term, detail: Any = None) -> Term:
        value = Value(op, dtype, tuple(argument.position for argument in arguments), detail)
        return Term(self, self.positions.setdefault(value, len(self.positions)), dtype)

    def constant(self, number: float, dtype: DType) -> Term:
        if (wide := computed_as(dtype)) != dtype:
            return self.constant(float(dtype.type(number)), wide).cast(dtype)
        return self.term("constant", dtype, detail=number)


class Term:
    def __init__(self, owner: Any, position: int, dtype: DType) -> None:
        """`owner` makes terms of this class, with `term` and `constant`."""
        self.owner, self.position, self.dtype = owner, position, dtype

    def like(self, other: Term | float) -> Self:
        term: Self = other if isinstance(other, Term) else self.owner.constant(other, self.dtype)  # type: ignore[assignment]
        return term

    def apply(self, op: str, *others: Term | float, gives: DType | None = None) -> Self:
        dtype = self.dtype if gives is None else gives
        term: Self = self.owner.term(op, dtype, self, *map(self.like, others))
        return term

    def compare(self, op: str, other: Term | float) -> Self:
        return self.apply(op, other, gives=BOOL)

    def cast(self, dtype: DType) -> Self:
        if dtype == self.dtype:
            return self
        if computed_as(self.dtype) not in (self.dtype, dtype):
            return self.widened().cast(dtype)
        return self.compare("not_equal", 0) if dtype == BOOL else self.apply("cast", gives=dtype)

    def widened(self) -> Self:
        """As arithmetic takes it."""
        return self.cast(computed_as(self.dtype))

    def where(self, condition: Term, other: Term | float) -> Self:
        """`other` where the condition holds, and this elsewhere."""
        term: Self = self.owner.term("select", self.dtype, condition, self.like(other), self)
        return term

    def is_nan(self) -> Self:
        return self.compare("not_equal", self)

    def __or__(self, other: Term) -> Self:
        return self.apply("bitwise_or", other)

    def __mul__(self, other: Term | float) -> Self:
        return self.apply("multiply", other)
