"""LLVM IR as text, with Python's operators on vectors."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Sequence
from typing import Any

import numpy

DType = numpy.dtype[Any]
BOOL = numpy.dtype(bool)
LIKELY = '!prof !{!"branch_weights", i32 99, i32 1}'

# For floats, signed integers, and the rest.
_INSTRUCTIONS = {
    "add": ("fadd", "add", "add"),
    "subtract": ("fsub", "sub", "sub"),
    "multiply": ("fmul", "mul", "mul"),
    "divide": ("fdiv",) * 3,
    "bitwise_and": ("and",) * 3,
    "bitwise_or": ("or",) * 3,
    "bitwise_xor": ("xor",) * 3,
    "left_shift": ("shl",) * 3,
    "right_shift": ("lshr",) * 3,
    "equal": ("fcmp oeq", "icmp eq", "icmp eq"),
    "not_equal": ("fcmp une", "icmp ne", "icmp ne"),
    "less": ("fcmp olt", "icmp slt", "icmp ult"),
    "less_equal": ("fcmp ole", "icmp sle", "icmp ule"),
    "greater": ("fcmp ogt", "icmp sgt", "icmp ugt"),
    "greater_equal": ("fcmp oge", "icmp sge", "icmp uge"),
}


def element_type(dtype: DType) -> str:
    if dtype.kind == "O":
        return "ptr"
    if dtype.kind == "f":
        return {2: "half", 4: "float", 8: "double"}[dtype.itemsize]
    return "i1" if dtype.kind == "b" else f"i{8 * dtype.itemsize}"


class Function:
    """The body of one function, written block by block. With one lane, its vectors are scalars."""

    def __init__(self, lanes: int) -> None:
        self.lanes, self.block = lanes, "entry"
        self.lines: list[str] = []
        self.stack: list[str] = []
        self.declarations: set[str] = set()
        self.known: dict[str, str] = {}
        """Results that the present block can reuse, by the text of their instruction."""
        self._numbers = itertools.count()

    def text(self, signature: str) -> str:
        return "\n".join([*sorted(self.declarations), self.definition(signature)])

    def definition(self, signature: str) -> str:
        return "\n".join(
            [f"define {signature} nounwind {{", "entry:", *self.stack, *self.lines, "}"]
        )

    def name(self, prefix: str = "%v") -> str:
        return f"{prefix}{next(self._numbers)}"

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def let(self, instruction: str) -> str:
        self.do(f"{(name := self.name())} = {instruction}")
        return name

    def begin(self, label: str) -> None:
        self.do(f"{label}:")
        self.block = label

    def reserve(self, kind: str, count: str = "1") -> str:
        self.stack.append(f"{(name := self.name())} = alloca {kind}, i64 {count}, align 64")
        return name

    def vector_type(self, dtype: DType) -> str:
        return f"<{self.lanes} x {element_type(dtype)}>" if self.lanes > 1 else element_type(dtype)

    def vector(self, dtype: DType, instruction: str) -> Vector:
        """The result of an instruction that has no effect."""
        if instruction not in self.known:
            self.known[instruction] = self.let(instruction)
        return Vector(self, self.known[instruction], dtype)

    def constant(self, number: float, dtype: DType) -> Vector:
        if dtype.kind == "f":
            literal = "0x" + struct.pack(">d", dtype.type(number)).hex()
        else:
            literal = str(int(number))
        spread = f"splat ({element_type(dtype)} {literal})" if self.lanes > 1 else literal
        return Vector(self, spread, dtype)

    def spread(self, element: str, dtype: DType) -> Vector:
        kind = self.vector_type(dtype)
        first = self.let(f"insertelement {kind} poison, {element_type(dtype)} {element}, i32 0")
        return Vector(self, first, dtype).shuffled([0] * self.lanes)

    def merge(self, *arrivals: tuple[Vector, str]) -> Vector:
        """Whichever vector came with the block that control arrives from."""
        pairs, first = ", ".join(f"[{x.name}, %{block}]" for x, block in arrivals), arrivals[0][0]
        return Vector(self, self.let(f"phi {first.type} {pairs}"), first.dtype)


class Vector:
    def __init__(self, function: Function, name: str, dtype: DType) -> None:
        self.function, self.name, self.dtype = function, name, dtype
        self.type = function.vector_type(dtype)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def like(self, other: Vector | float) -> Vector:
        return other if isinstance(other, Vector) else self.function.constant(other, self.dtype)

    def binary(self, op: str, other: Vector | float) -> Vector:
        instruction = _INSTRUCTIONS[op][{"f": 0, "i": 1}.get(self.dtype.kind, 2)]
        dtype = BOOL if "cmp" in instruction else self.dtype
        return self.function.vector(dtype, f"{instruction} {self}, {self.like(other).name}")

    def intrinsic(self, name: str, *others: Vector | float) -> Vector:
        operands = [self, *map(self.like, others)]
        lanes = f"v{self.function.lanes}" if self.function.lanes > 1 else ""
        symbol = f"{self.type} @llvm.{name}.{lanes}f{8 * self.dtype.itemsize}"
        self.function.declarations.add(f"declare {symbol}({', '.join(x.type for x in operands)})")
        return self.function.vector(self.dtype, f"call {symbol}({', '.join(map(str, operands))})")

    def where(self, condition: Vector, other: Vector | float) -> Vector:
        """`other` where the condition holds, and this elsewhere."""
        return self.function.vector(self.dtype, f"select {condition}, {self.like(other)}, {self}")

    def shuffled(self, lanes: Sequence[int]) -> Vector:
        order = f"<{len(lanes)} x i32> <{', '.join(f'i32 {lane}' for lane in lanes)}>"
        return self.function.vector(
            self.dtype, f"shufflevector {self}, {self.type} poison, {order}"
        )

    def _converted(self, instruction: str, dtype: DType) -> Vector:
        target = self.function.vector_type(dtype)
        return self.function.vector(dtype, f"{instruction} {self} to {target}")

    def viewed(self, kind: str) -> Vector:
        """The same bits, as "f" or "u"."""
        return self._converted("bitcast", numpy.dtype(f"{kind}{self.dtype.itemsize}"))

    def cast(self, dtype: DType) -> Vector:
        kind, grows = self.dtype.kind, dtype.itemsize > self.dtype.itemsize or self.dtype == BOOL
        if dtype == self.dtype:
            return self
        if dtype == BOOL:
            return self.binary("not_equal", 0)
        if element_type(dtype) == element_type(self.dtype):
            return Vector(self.function, self.name, dtype)
        if kind == "f" and dtype.kind == "f":
            return self._converted("fpext" if grows else "fptrunc", dtype)
        if kind == "f":
            # Out of range, this gives what the processor does, as NumPy's cast does.
            return self.function.vector(dtype, f"freeze {self._converted('fptosi', dtype)}")
        if dtype.kind == "f":
            return self._converted("sitofp" if kind == "i" else "uitofp", dtype)
        return self._converted(("sext" if kind == "i" else "zext") if grows else "trunc", dtype)

    def times_plus(self, factor: Vector | float, term: Vector | float) -> Vector:
        """With one rounding, if the processor can."""
        return self.intrinsic("fmuladd", factor, term)

    def is_nan(self) -> Vector:
        return self.binary("not_equal", self)

    def equals(self, other: Vector | float) -> Vector:
        return self.binary("equal", other)

    def __neg__(self) -> Vector:
        if self.dtype.kind != "f":
            return self.like(0) - self
        return self.function.vector(self.dtype, f"fneg {self}")

    def __abs__(self) -> Vector:
        return self.intrinsic("fabs")

    def __add__(self, other: Vector | float) -> Vector:
        return self.binary("add", other)

    def __sub__(self, other: Vector | float) -> Vector:
        return self.binary("subtract", other)

    def __mul__(self, other: Vector | float) -> Vector:
        return self.binary("multiply", other)

    def __truediv__(self, other: Vector | float) -> Vector:
        return self.binary("divide", other)

    def __and__(self, other: Vector | int) -> Vector:
        return self.binary("bitwise_and", other)

    def __or__(self, other: Vector | int) -> Vector:
        return self.binary("bitwise_or", other)

    def __xor__(self, other: Vector | int) -> Vector:
        return self.binary("bitwise_xor", other)

    def __lshift__(self, count: int) -> Vector:
        return self.binary("left_shift", count)

    def __rshift__(self, count: int) -> Vector:
        return self.binary("right_shift", count)

    def __lt__(self, other: Vector | float) -> Vector:
        return self.binary("less", other)

    def __gt__(self, other: Vector | float) -> Vector:
        return self.binary("greater", other)
