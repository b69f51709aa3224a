"""A kernel's values as expressions in CUDA C++."""

from __future__ import annotations

import math

import numpy

from arrayx_signatures.core.kernel_ir import DType

_HALVES = {"e": "float16", "E": "bfloat16"}
_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long long"}
_WRAPPING = {"add": "+", "subtract": "-", "multiply": "*"}
_OPERATORS = _WRAPPING | {
    "divide": "/",
    "bitwise_and": "&",
    "bitwise_or": "|",
    "bitwise_xor": "^",
    "equal": "==",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}


def type_name(dtype: DType) -> str:
    if dtype.kind in "iu":
        return f"{'signed' if dtype.kind == 'i' else 'unsigned'} {_INTEGERS[dtype.itemsize]}"
    return {1: "bool", 2: "unsigned short", 4: "float", 8: "double"}[dtype.itemsize]


def constant(number: float, dtype: DType) -> str:
    if dtype.kind != "f":
        return f"({type_name(dtype)}){int(number) % 2**64}ull"
    if not math.isfinite(number):
        return f"({type_name(dtype)})__uint_as_float({numpy.float32(number).view('u4'):#x})"
    return f"({type_name(dtype)}){float(number)!r}"


def expression(op: str, dtype: DType, *x: str) -> str:
    """`dtype` is that of the last argument. Assignment converts the result."""
    if dtype.kind in "iu" and (op in _WRAPPING or op == "negative"):
        # Signed overflow is undefined in C++, and NumPy wraps.
        x = tuple(f"(unsigned {_INTEGERS[max(dtype.itemsize, 4)]}){name}" for name in x)
    if op in _OPERATORS:
        return f"{x[0]} {_OPERATORS[op]} {x[1]}"
    if op in ("maximum", "minimum"):
        return (
            f"{x[0]} {'>' if op == 'maximum' else '<'} {x[1]} || {x[0]} != {x[0]} ? {x[0]} : {x[1]}"
        )
    if op == "select":
        return "{} ? {} : {}".format(*x)
    if op in ("negative", "invert"):
        return f"{'-' if op == 'negative' else '!' if dtype.kind == 'b' else '~'}{x[0]}"
    return f"{'fabs' if op == 'absolute' else op}{'f' * (dtype.itemsize == 4)}({', '.join(x)})"


def cast(x: str, source: DType, target: DType) -> str:
    if source.char in _HALVES:
        return f"from_{_HALVES[source.char]}({x})"
    if target.char in _HALVES:
        is_exact = numpy.can_cast(source, numpy.float32)
        return f"to_{_HALVES[target.char]}({x if is_exact else f'round_to_odd({x})'})"
    if source.kind != "f" or target.kind == "f":
        return x
    lowest = numpy.iinfo(target).min  # as on x86, for what does not fit
    fits = f"{expression('absolute', source, x)} < {constant(-float(lowest), source)}"
    return f"{fits} ? ({type_name(target)}){x} : {constant(lowest, target)}"
