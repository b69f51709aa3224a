"""A fused kernel as CUDA C++. A block runs a task, and its threads share each row."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path

import numpy

from arrayx_signatures.core.kernel_ir import REDUCTIONS, DType, FusedKernel, Schedule, identity

NAME = "fused"
PRELUDE = Path(__file__).with_name("prelude.cuh").read_text()
MAX_THREADS = 256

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


def _type(dtype: DType) -> str:
    if dtype.kind in "iu":
        return f"{'signed' if dtype.kind == 'i' else 'unsigned'} {_INTEGERS[dtype.itemsize]}"
    return {1: "bool", 2: "unsigned short", 4: "float", 8: "double"}[dtype.itemsize]


def _constant(number: float, dtype: DType) -> str:
    if dtype.kind != "f":
        return f"({_type(dtype)}){int(number) % 2**64}ull"
    if math.isinf(number):
        return f"{'-' * (number < 0)}({_type(dtype)})__int_as_float(0x7f800000)"
    return f"({_type(dtype)}){float(number)!r}"


def _expression(op: str, dtype: DType, *x: str) -> str:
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


def _cast(x: str, source: DType, target: DType) -> str:
    if source.char in _HALVES:
        return f"from_{_HALVES[source.char]}({x})"
    if target.char in _HALVES:
        is_exact = numpy.can_cast(source, numpy.float32)
        return f"to_{_HALVES[target.char]}({x if is_exact else f'round_to_odd({x})'})"
    if source.kind != "f" or target.kind == "f":
        return x
    lowest = numpy.iinfo(target).min  # as on x86, for what does not fit
    return (
        f"fabs((double){x}) < {-float(lowest)} ? ({_type(target)}){x} : {_constant(lowest, target)}"
    )


def parameters(kernel: FusedKernel) -> list[str]:
    sizes = ["rows", "rows_per_task", "row_length", "last_row_length"]
    sizes += [f"length{axis}" for axis in range(kernel.rank)]
    operands = range(len(kernel.operands))
    sizes += [f"stride{k}_{axis}" for k in operands for axis in range(kernel.rank + 2)]
    return [
        *[f"long long {name}" for name in sizes],
        *[f"char* start{k}" for k in operands],
        *[f"{_type(dtype)} scalar{k}" for k, dtype in enumerate(kernel.scalars)],
    ]


def generate(kernel: FusedKernel) -> str:
    head = f'extern "C" __global__ void {NAME}({", ".join(parameters(kernel))}) {{'
    return "\n".join([PRELUDE, head, *_Writer(kernel).body(), "}"])


class _Writer:
    def __init__(self, kernel: FusedKernel) -> None:
        self.kernel, self.schedule = kernel, Schedule(kernel)

    def body(self) -> Iterator[str]:
        yield f"__shared__ long long exchange[{MAX_THREADS}];"
        yield "const long long task = blockIdx.x, first = task * rows_per_task;"
        yield "for (long long row = first; row < first + rows_per_task && row < rows; row++) {"
        yield from self._locate()
        for number in range(self.schedule.passes + 1):
            yield from map(self._define, self.schedule.constants_before(number))
            if number < self.schedule.passes:
                yield from self._make_pass(number)
        if self.schedule.row_stores:
            yield "__syncthreads();"  # every thread has loaded the old values
            for operand, value in self.schedule.row_stores:
                yield f"if (threadIdx.x == 0) {self._element(operand)} = v{value};"
            yield "__syncthreads();"
        yield "}"

    def _locate(self) -> Iterator[str]:
        rank = self.kernel.rank
        yield "long long index0 = row;"
        for axis in reversed(range(1, rank)):
            yield f"const long long index{axis} = index0 % length{axis}; index0 /= length{axis};"
        yield "const long long length = index0 == length0 - 1 ? last_row_length : row_length;"
        indices = ["task", *[f"index{axis}" for axis in range(rank)]]
        for k in range(len(self.kernel.operands)):
            offset = " + ".join(f"{index} * stride{k}_{axis}" for axis, index in enumerate(indices))
            yield f"char* const row{k} = start{k} + {offset};"

    def _element(self, k: int) -> str:
        dtype, step, _ = self.kernel.operands[k]
        kind = "unsigned char" if dtype.kind == "b" else _type(dtype)
        if step is None:
            return f"*({kind}*)(row{k} + i * stride{k}_{self.kernel.rank + 1})"
        return f"(({kind}*)row{k})[{f'i * {step}' if step else 0}]"

    def _define(self, index: int) -> str:
        op, dtype, arguments, detail = self.kernel.values[index]
        names = [f"v{argument}" for argument in arguments]
        if op == "load":
            text = self._element(detail)
        elif op == "scalar":
            text = f"scalar{detail}"
        elif op == "constant":
            text = _constant(detail, dtype)
        elif op == "cast":
            text = _cast(names[0], self.kernel.values[arguments[0]].dtype, dtype)
        else:
            text = _expression(op, self.kernel.values[arguments[-1]].dtype, *names)
        return f"const {_type(dtype)} v{index} = {text};"

    def _make_pass(self, number: int) -> Iterator[str]:
        reductions = {k: self.kernel.values[k] for k in self.schedule.reductions_in(number)}
        for k, (op, dtype, _, _) in reductions.items():
            yield f"{_type(dtype)} v{k} = {_constant(identity(op, dtype), dtype)};"
        yield "for (long long i = threadIdx.x; i < length; i += blockDim.x) {"
        yield from map(self._define, self.schedule.values_in(number))
        for k, (op, dtype, (term,), _) in reductions.items():
            yield f"v{k} = {_expression(REDUCTIONS[op], dtype, f'v{term}', f'v{k}')};"
        for operand, value in self.schedule.stores_in(number):
            yield f"{self._element(operand)} = v{value};"
        yield "}"
        for k, (op, dtype, _, _) in reductions.items():
            yield from _across_threads(f"v{k}", REDUCTIONS[op], dtype)


def _across_threads(name: str, op: str, dtype: DType) -> Iterator[str]:
    own, other = "shared[threadIdx.x]", "shared[threadIdx.x + half]"
    yield f"{{ {_type(dtype)}* const shared = ({_type(dtype)}*)exchange;"
    yield f"{own} = {name}; __syncthreads();"
    yield "for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {"
    yield f"if (threadIdx.x < half) {own} = {_expression(op, dtype, own, other)};"
    yield "__syncthreads(); }"
    yield f"{name} = shared[0]; __syncthreads(); }}"
