"""Writing the instructions that have effects, and control flow."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy

from arrayx_backends.cpu.fused.vectors import Function, Vector, element_type

from .. import _runtime as runtime
from ..ir import BOOL, INT, POINTER, Block, Check, Slot, Value, is_pure
from ..values import word_dtype
from .arithmetic import lower_pure
from .hints import hints_for
from .module import LIKELY, Module

_FUEL = 1 << 22  # instructions between two polls, roughly
_TASK_FUEL = 1 << 32
_BUFFER = 24  # the bytes of a `Buffer`
_BYTE = numpy.dtype(numpy.uint8)


class Writer:
    """Of one function: the kernel, or a task for the thread pool."""

    def __init__(self, module: Module, is_task: bool) -> None:
        self.module, self.is_task, self.f = module, is_task, Function(1)
        self.f.declarations, self.has_polls = module.declarations, not is_task
        self.values: dict[Value, Vector] = {}
        self.slots: dict[Slot, str] = {}
        self.labels: dict[Value, str] = {}
        self.arrivals: dict[Any, tuple[str, list[str]]] = {}
        """For each exit, its label and the entries of the phi that tells which check it was."""
        self.fuel = self.variable(self.f.constant(_TASK_FUEL if is_task else _FUEL, INT))

    def write_kernel(self, body: Block) -> None:
        self.write(body)
        self.f.do("unreachable")
        for exit, (label, arrivals) in self.arrivals.items():
            self.begin(label)
            number = self.f.let(f"phi i64 {', '.join(arrivals)}")
            self.hand_over(exit.values)
            self.f.do(f"ret i64 {number}")
        signature = "i64 @kernel(ptr %words, ptr %outputs, ptr %buffers, ptr %run)"
        self.module.definitions.append(self.f.definition(signature))

    # Helpers

    def of(self, value: Value) -> Vector:
        return (
            self.f.constant(value.known, value.dtype)
            if value.op == "constant"
            else self.values[value]
        )

    def let(self, dtype: Any, instruction: str) -> Vector:
        return Vector(self.f, self.f.let(instruction), dtype)

    def begin(self, label: str) -> None:
        self.f.begin(label)
        self.f.known.clear()

    def go(self, label: str, then: str | None = None) -> None:
        self.f.do(f"br label %{label}")
        self.begin(then or self.f.name("after"))

    def variable(self, first: Vector) -> str:
        self.f.stack += [
            f"{(name := self.f.name())} = alloca {first.type}",
            f"store {first}, ptr {name}",
        ]
        return name

    def slot(self, slot: Slot) -> str:
        if slot not in self.slots:
            zero = Vector(self.f, "zeroinitializer", slot.dtype)
            self.slots[slot] = self.variable(zero)
        return self.slots[slot]

    def at(self, base: str, offset: Any) -> str:
        return self.f.let(f"getelementptr i8, ptr {base}, i64 {getattr(offset, 'name', offset)}")

    def read(self, dtype: Any, base: str, offset: Any) -> Vector:
        """From one of the arguments."""
        tag = self.module.alias_class(base[1:])
        return self.let(dtype, f"load {element_type(dtype)}, ptr {self.at(base, offset)}, {tag}")

    def hand_over(self, values: Iterable[Value]) -> None:
        words = [self.of(x).cast(word_dtype(x.dtype)) for x in values if x.dtype != POINTER]
        self.module.most_outputs = max(self.module.most_outputs, len(words))
        for place, word in enumerate(words):
            address, tag = self.at("%outputs", 8 * place), self.module.alias_class("outputs")
            self.f.do(f"store {word}, ptr {address}, {tag}")

    def service(self, word: int, *args: Any, gives: Any = INT) -> Vector:
        function = self.read(POINTER, "%words", 8 * word).name
        given = ", ".join(["ptr %run", *[f"i64 {x}" if type(x) is int else str(x) for x in args]])
        return self.let(gives, f"call {element_type(gives)} {function}({given})")

    def exit_of(self, check: Check) -> str:
        """The label to go to from the present block."""
        if self.is_task:
            return "failure"
        key = check.exit, check.lesson, check.way
        number = self.module.checks.setdefault(key, len(self.module.checks))
        label, arrivals = self.arrivals.setdefault(check.exit, (self.f.name("exit"), []))
        arrivals.append(f"[{number}, %{self.f.block}]")
        return label

    def require(self, condition: Vector, check: Check) -> None:
        after = self.f.name("checked")
        self.f.do(f"br {condition}, label %{after}, label %{self.exit_of(check)}, {LIKELY}")
        self.begin(after)

    def spend(self, fuel: Vector | int) -> Vector:
        left = self.let(INT, f"load i64, ptr {self.fuel}") - fuel
        self.f.do(f"store {left}, ptr {self.fuel}")
        return left

    def poll(self, cost: Vector | int, check: Check) -> None:
        if self.is_task:  # it cannot ask Python, so it gives up if it runs for long
            return self.require(self.spend(cost) > 0, check)
        due, after = self.f.name("due"), self.f.name("polled")
        self.f.do(f"br {self.spend(cost) > 0}, label %{after}, label %{due}, {LIKELY}")
        self.begin(due)
        self.f.do(f"store i64 {_FUEL}, ptr {self.fuel}")
        self.require(self.service(runtime.POLL).equals(0), check)
        self.go(after, after)

    # Instructions

    def write(self, block: Block) -> None:
        for value in block:
            if is_pure(value):
                self.values[value] = lower_pure(value, list(map(self.of, value.args)))
            elif (
                result := getattr(self, f"_{value.op}")(value, *map(self.of, value.args))
            ) is not None:
                self.values[value] = result

    def _word(self, value: Value) -> Vector:
        return self.read(value.dtype, "%words", 8 * value.detail)

    def _get(self, value: Value) -> Vector:
        return self.let(
            value.dtype, f"load {element_type(value.dtype)}, ptr {self.slot(value.detail)}"
        )

    def _set(self, value: Value, given: Vector) -> None:
        self.f.do(f"store {given}, ptr {self.slot(value.detail)}")

    def _element(self, value: Value, base: Vector, offset: Vector) -> str:
        address = self.f.let(f"getelementptr inbounds i8, {base}, {offset}")
        return (
            f"ptr {address}, {self.module.alias_class(value.detail.origins)}, !llvm.access.group !1"
        )

    def _load(self, value: Value, base: Vector, offset: Vector) -> Vector:
        stored = _BYTE if value.dtype == BOOL else value.dtype
        loaded = self.let(
            stored, f"load {element_type(stored)}, {self._element(value, base, offset)}"
        )
        return loaded.cast(value.dtype)

    def _store(self, value: Value, base: Vector, offset: Vector, given: Vector) -> None:
        stored = given.cast(_BYTE) if given.dtype == BOOL else given
        self.f.do(f"store {stored}, {self._element(value, base, offset)}")

    def _reserve(self, value: Value) -> Vector:
        return Vector(self.f, self.f.reserve(f"[{max(value.detail, 1)} x i8]"), POINTER)

    def _allocate(self, value: Value, holder: Vector, size: Vector, *layout: Vector) -> Vector:
        grow, after, place = self.f.name("grow"), self.f.name("allocated"), holder * _BUFFER
        kept, usual = self.read(POINTER, "%buffers", place), self.f.block
        is_short = self.read(INT, "%buffers", place + 8) < size
        self.f.do(f"br {is_short.equals(0)}, label %{after}, label %{grow}, {LIKELY}")
        self.begin(grow)
        self.hand_over(value.args[2:])
        new = self.service(
            runtime.GROW, holder, value.detail.dtype.num, len(layout) // 2, gives=POINTER
        )
        self.require(self.let(BOOL, f"icmp ne {new}, null"), value.detail)
        grown = self.f.block
        self.go(after, after)
        return self.f.merge((kept, usual), (new, grown))

    def _clear(self, value: Value, base: Vector) -> None:
        symbol = "void @llvm.memset.p0.i64"
        self.f.declarations.add(f"declare {symbol}(ptr, i8, i64, i1)")
        self.f.do(f"call {symbol}({base}, i8 0, i64 {value.args[0].detail}, i1 0)")

    def _block_in(self, value: Value, holder: Vector) -> Vector:
        return self.read(INT, "%buffers", holder * _BUFFER + 16)

    def _extend(self, value: Value, size: Vector) -> Vector:
        grow, failed, after = map(self.f.name, ("grow", "failed", "extended"))
        top, end = (self.read(INT, "%words", 8 * x) for x in (runtime.TAPE_TOP, runtime.TAPE_END))
        start, usual = (top + (value.detail - 1)) & -value.detail, self.f.block
        self.f.do(f"br {start + size < end}, label %{after}, label %{grow}, {LIKELY}")
        self.begin(grow)
        new = self.service(runtime.EXTEND, size)
        self.f.do(f"br {new.equals(0)}, label %{failed}, label %{after}")
        self.begin(failed)
        self.f.do(f"ret i64 {runtime.OUT_OF_TAPE:d}")
        self.begin(after)
        start = self.f.merge((start, usual), (new, grow))
        place, tag = self.at("%words", 8 * runtime.TAPE_TOP), self.module.alias_class("words")
        self.f.do(f"store {start + size}, ptr {place}, {tag}")
        return self.let(POINTER, f"inttoptr {start} to ptr")

    def _call(self, value: Value, *args: Vector) -> Vector:
        self.hand_over(value.args)
        self.spend(_FUEL >> 10)
        return self.service(runtime.CALL, value.detail)

    def _list_item(self, value: Value, *args: Vector) -> Vector:
        return self.service(runtime.LIST_ITEM, value.detail, *args)

    def _list_length(self, value: Value, holder: Vector) -> Vector:
        return self.service(runtime.LIST_LENGTH, holder)

    def _list_store(self, value: Value, *args: Vector) -> Vector:
        """After the item may come its tangent, or in reverse mode any number."""
        word, *tangent = (x.cast(word_dtype(x.dtype)) for x in args[4:])
        numbers = [x.viewed("u") for x in (word, *(tangent or [word]))]
        kind = ord(word.dtype.kind)
        return self.service(runtime.LIST_STORE, *args[:4], kind, *numbers, len(tangent))

    def _adopt(self, value: Value, *holders: Vector) -> None:
        self.service(runtime.ADOPT, *holders)

    def _invoke(self, value: Value, function: Vector, *args: Vector) -> Vector:
        call = f"call {element_type(value.dtype)} {function.name}({', '.join(map(str, args))})"
        return self.let(value.dtype, f"{call} memory(inaccessiblemem: readwrite)")

    def _guard(self, value: Value, condition: Vector) -> None:
        test = value.args[0]
        if self.is_task or test.op != "bitwise_or" or not test.args[1].is_input:
            return self.require(condition, value.detail)
        # What mutes a warning is tested only once the check has failed. The asm keeps it so.
        failed, after = self.f.name("failed"), self.f.name("checked")
        self.f.do(f"br {self.of(test.args[0])}, label %{after}, label %{failed}, {LIKELY}")
        self.begin(failed)
        self.f.do('call void asm sideeffect "", ""() memory(inaccessiblemem: readwrite)')
        self.require(self.of(test.args[1]), value.detail)
        self.go(after, after)

    def _leave(self, value: Value) -> None:
        self.go(self.exit_of(value.detail))

    def _poll(self, value: Value) -> None:
        self.poll(32, value.detail)

    def _jump(self, value: Value) -> None:
        self.go(self.labels[value.detail])

    def _if(self, value: Value, condition: Vector) -> None:
        then, otherwise, after = (self.f.name(name) for name in ("then", "else", "end"))
        self.f.do(f"br {condition}, label %{then}, label %{otherwise}")
        self.begin(then)
        self.write(value.blocks[0])
        self.go(after, otherwise)
        self.write(value.blocks[1])
        self.go(after, after)

    def _block(self, value: Value) -> None:
        after = self.labels[value] = self.f.name("joined")
        self.write(value.blocks[0])
        self.go(after, after)

    def _loop(self, value: Value) -> None:
        head = self.labels[value] = self.f.name("loop")
        self.go(head, head)
        self.write(value.blocks[0])
        self.go(head)

    def _for(self, value: Value, count: Vector) -> None:
        body = value.blocks[0]
        if self.has_polls and value.args[0].high > 16 and not any(x.op == "poll" for x in body):
            self.spend(count * len(body))
        self.count_through(value, count.like(0), count)

    def count_through(self, loop: Value, start: Vector, stop: Vector) -> None:
        head, after, following = self.f.name("for"), self.f.name("done"), self.f.name()
        latch, before = self.f.name("next"), self.f.block
        self.labels[loop] = latch
        self.f.do(f"br {start < stop}, label %{head}, label %{after}")
        self.begin(head)
        index = self.let(INT, f"phi i64 [{start.name}, %{before}], [{following}, %{latch}]")
        self.values[loop.detail.index] = index
        self.write(loop.blocks[0])
        self.go(latch, latch)
        self.f.do(f"{following} = add nuw nsw {index}, 1")
        hints = self.module.note(f"distinct !{{SELF, {', '.join(hints_for(loop, self.module))}}}")
        goes_on = Vector(self.f, following, INT) < stop
        self.f.do(f"br {goes_on}, label %{head}, label %{after}, !llvm.loop {hints}")
        self.begin(after)
