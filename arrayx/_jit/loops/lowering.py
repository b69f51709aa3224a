"""The loop IR as LLVM's, for `i64 kernel(words, outputs, buffers, run)`.

It returns the number of the check that it left by. `src/runs.pxi` describes its arguments.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy

from arrayx_backends.cpu.fused.vectors import Function, Vector, element_type

from . import _runtime as runtime
from .arithmetic import lower_pure
from .ir import BOOL, INT, POINTER, Block, Check, Overlaps, Slot, Value, defined_in, is_pure, walk
from .passes.threads import LEAST_WORK
from .values import word_dtype

_FUEL = 1 << 22  # instructions between two polls, roughly
_WAVE = 1 << 28  # and those that threads are given at a time
_TASK_FUEL = 1 << 32
_MOST_TASKS = 32
_FAILED, _CAPTURED = 3, 4  # the words of a task's context, after its start, step and stop
_BYTE = numpy.dtype(numpy.uint8)
_LIKELY = "!prof !2"
_SHARED = """
!0 = !{!"memory"}
!1 = distinct !{}
!2 = !{!"branch_weights", i32 100000, i32 1}
!3 = !{!"llvm.loop.parallel_accesses", !1}
!4 = !{!"llvm.loop.unroll.runtime.disable"}
"""


class Module:
    """What the functions of a region share."""

    def __init__(self, body: Block, overlaps: Overlaps) -> None:
        self.definitions: list[str] = []
        self.declarations: set[str] = set()
        self.checks: dict[tuple[Any, Any], int] = {}
        """The number of each pair of an exit and a lesson."""
        self.most_outputs = 0
        self._metadata: list[str] = []
        self._tags: dict[Any, str] = {}
        self._groups: dict[int, frozenset[int]] = {}
        accesses = {x.detail.origins for x in walk(body) if x.op in ("load", "store")}
        for origins in [*accesses, *map(frozenset, overlaps)]:
            group = origins.union(*[self._groups.get(origin, ()) for origin in origins])
            self._groups |= dict.fromkeys(group, group)
        main = _Writer(self, is_task=False)
        main.write_kernel(body)
        metadata = [f"!{k} = {text}" for k, text in enumerate(self._metadata, 5)]
        self.text = "\n".join([*sorted(self.declarations), *self.definitions, _SHARED, *metadata])

    def note(self, text: str) -> str:
        """Adds metadata, in which SELF stands for its own name."""
        name = f"!{len(self._metadata) + 5}"
        self._metadata.append(text.replace("SELF", name))
        return name

    def alias_class(self, memory: str | frozenset[int]) -> str:
        """Memory of two classes is never the same, which each entry has checked."""
        name = memory if isinstance(memory, str) else min(self._groups[min(memory)])
        if name not in self._tags:
            kind = self.note(f'!{{!"{name}", !0, i64 0}}')
            self._tags[name] = "!tbaa " + self.note(f"!{{{kind}, {kind}, i64 0}}")
        return self._tags[name]


class _Writer:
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
            self.f.do(
                f"store {word}, ptr {self.at('%outputs', 8 * place)}, {self.module.alias_class('outputs')}"
            )

    def service(self, word: int, *args: Any, gives: Any = INT) -> Vector:
        function = self.read(POINTER, "%words", 8 * word).name
        given = ", ".join(["ptr %run", *[f"i64 {x}" if type(x) is int else str(x) for x in args]])
        return self.let(gives, f"call {element_type(gives)} {function}({given})")

    def exit_of(self, check: Check) -> str:
        """The label to go to from the present block."""
        if self.is_task:
            return "failure"
        number = self.module.checks.setdefault((check.exit, check.lesson), len(self.module.checks))
        label, arrivals = self.arrivals.setdefault(check.exit, (self.f.name("exit"), []))
        arrivals.append(f"[{number}, %{self.f.block}]")
        return label

    def require(self, condition: Vector, check: Check) -> None:
        after = self.f.name("checked")
        self.f.do(f"br {condition}, label %{after}, label %{self.exit_of(check)}, {_LIKELY}")
        self.begin(after)

    def spend(self, fuel: Vector | int) -> Vector:
        left = self.let(INT, f"load i64, ptr {self.fuel}") - fuel
        self.f.do(f"store {left}, ptr {self.fuel}")
        return left

    def poll(self, cost: Vector | int, check: Check) -> None:
        if self.is_task:  # it cannot ask Python, so it gives up if it runs for long
            return self.require(self.spend(cost) > 0, check)
        due, after = self.f.name("due"), self.f.name("polled")
        self.f.do(f"br {self.spend(cost) > 0}, label %{after}, label %{due}, {_LIKELY}")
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
        grow, after, place = self.f.name("grow"), self.f.name("allocated"), holder * 16
        kept, usual = self.read(POINTER, "%buffers", place), self.f.block
        is_short = self.read(INT, "%buffers", place + 8) < size
        self.f.do(f"br {is_short.equals(0)}, label %{after}, label %{grow}, {_LIKELY}")
        self.begin(grow)
        self.hand_over(value.args[2:])
        new = self.service(
            runtime.GROW, holder, value.detail.dtype.num, len(layout) // 2, gives=POINTER
        )
        self.require(self.let(BOOL, f"icmp ne {new}, null"), value.detail)
        grown = self.f.block
        self.go(after, after)
        return self.f.merge((kept, usual), (new, grown))

    def _call(self, value: Value, *args: Vector) -> Vector:
        self.hand_over(value.args)
        self.spend(_FUEL >> 10)
        return self.service(runtime.CALL, value.detail)

    def _list_item(self, value: Value, *args: Vector) -> Vector:
        return self.service(runtime.LIST_ITEM, value.detail, *args)

    def _list_length(self, value: Value, holder: Vector) -> Vector:
        return self.service(runtime.LIST_LENGTH, holder)

    def _list_store(self, value: Value, *args: Vector) -> Vector:
        word = args[-1].cast(word_dtype(args[-1].dtype))
        return self.service(runtime.LIST_STORE, *args[:-1], ord(word.dtype.kind), word.viewed("u"))

    def _adopt(self, value: Value, *holders: Vector) -> None:
        self.service(runtime.ADOPT, *holders)

    def _invoke(self, value: Value, function: Vector, *args: Vector) -> Vector:
        call = f"call {element_type(value.dtype)} {function.name}({', '.join(map(str, args))})"
        return self.let(value.dtype, f"{call} memory(inaccessiblemem: readwrite)")

    def _guard(self, value: Value, condition: Vector) -> None:
        self.require(condition, value.detail)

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
        if value.detail.cost is not None:
            return self._share(value, count)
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
        hints = self.module.note(f"distinct !{{SELF, !4{', !3' * loop.detail.is_independent}}}")
        goes_on = Vector(self.f, following, INT) < stop
        self.f.do(f"br {goes_on}, label %{head}, label %{after}, !llvm.loop {hints}")
        self.begin(after)

    # Threads

    def _share(self, loop: Value, count: Vector) -> None:
        """The loop becomes a function, which the pool calls for each stretch of its iterations."""
        inside = defined_in(loop)
        known = set(inside)
        used = [x for value in inside for x in value.args if x not in known and x.known is None]
        captured = list(dict.fromkeys(used))
        flags = [] if loop.detail.is_users else _outer_slots(inside, self.slots)
        task = _Writer(self.module, is_task=True).write_task(loop, captured, flags)
        context = self.f.reserve("i64", str(_CAPTURED + len(captured) + len(flags)))
        self.f.do(f"store i64 0, ptr {self.at(context, 8 * _FAILED)}")
        given = [*map(self.of, captured), *[Vector(self.f, self.slot(x), POINTER) for x in flags]]
        for place, each in enumerate(given, _CAPTURED):
            self.f.do(f"store {each}, ptr {self.at(context, 8 * place)}")
        cost = self.of(loop.detail.cost)
        wave = (
            _least(count, _divided(cost.like(_WAVE), cost) + _MOST_TASKS)
            if loop.detail.is_users
            else count
        )
        position, head, more, after = (
            self.variable(count.like(0)),
            *map(self.f.name, ("wave", "more", "shared")),
        )
        self.f.do(f"store i64 0, ptr {position}")
        restore = self._save(loop, context) if loop.detail.saved else None
        self.go(head, head)
        start = self.let(INT, f"load i64, ptr {position}")
        self.f.do(f"br {start < count}, label %{more}, label %{after}")
        self.begin(more)
        length = _least(wave, count - start)
        work = _least(length, length.like(1 << 30)) * cost
        tasks = _least(
            _least(_divided(work, work.like(LEAST_WORK // 2)), length), work.like(_MOST_TASKS)
        )
        tasks = (tasks & -2).where(tasks < 2, 1)
        step = _divided(length + tasks - 1, tasks)
        step = step.where(step > 256, (step + 15) & -16)  # whole vectors, and whole cache lines
        for place, each in enumerate((start, step, start + length)):
            self.f.do(f"store {each}, ptr {self.at(context, 8 * place)}")
        pool = self.read(POINTER, "%words", 8 * runtime.THREADS).name
        self.f.do(f"call i32 {pool}(ptr {task}, ptr {context}, {tasks})")
        if restore is not None:
            restore()
        self.f.do(f"store {start + length}, ptr {position}")
        self.poll(work, loop.detail.interruption) if loop.detail.is_users else self.spend(work)
        self.go(head, after)

    def _save(self, loop: Value, context: str) -> Callable[[], None]:
        """Copy what the loop writes. Returns what puts that back and leaves, if a task has failed."""
        spans = [
            (self.at(self.of(base).name, self.of(low)), self.of(size))
            for base, low, size in loop.detail.saved
        ]
        total = functools.reduce(Vector.__add__, [size for _, size in spans])
        copies = self.service(runtime.SCRATCH, total, gives=POINTER)
        self.require(self.let(BOOL, f"icmp ne {copies}, null"), loop.detail.start)
        self.f.declarations.add("declare ptr @memcpy(ptr, ptr, i64)")

        def copy(is_back: bool) -> None:
            offset = total.like(0)
            for address, size in spans:
                ends = [self.at(copies.name, offset), address][:: -1 if is_back else 1]
                self.f.do(f"call ptr @memcpy(ptr {ends[0]}, ptr {ends[1]}, {size})")
                offset += size

        def restore() -> None:
            failed, after = self.f.name("failed"), self.f.name("after")
            has_failed = self.let(INT, f"load i64, ptr {self.at(context, 8 * _FAILED)}")
            self.f.do(f"br {has_failed.equals(0)}, label %{after}, label %{failed}, {_LIKELY}")
            self.begin(failed)
            copy(is_back=True)
            self.go(self.exit_of(loop.detail.start), after)

        copy(is_back=False)
        return restore

    def write_task(self, loop: Value, captured: list[Value], flags: list[Slot]) -> str:
        def given(place: int, dtype: Any) -> Vector:
            return self.let(
                dtype, f"load {element_type(dtype)}, ptr {self.at('%context', 8 * place)}"
            )

        self.values = {
            value: given(place, value.dtype) for place, value in enumerate(captured, _CAPTURED)
        }
        self.slots = {flag: self.variable(self.f.constant(1, BOOL)) for flag in flags}
        self.has_polls = bool(loop.detail.saved)
        step = given(1, INT)
        start = Vector(self.f, "%task", INT) * step + given(0, INT)
        self.count_through(loop, start, _least(start + step, given(2, INT)))
        for place, flag in enumerate(flags, _CAPTURED + len(captured)):
            failed, after = self.f.name("failed"), self.f.name("after")
            holds = self.let(BOOL, f"load i1, ptr {self.slots[flag]}")
            self.f.do(f"br {holds}, label %{after}, label %{failed}")
            self.begin(failed)
            self.f.do(f"store i1 0, {given(place, POINTER)}")
            self.go(after, after)
        self.f.do("ret void")
        self.begin("failure")
        self.f.do(f"store i64 1, ptr {self.at('%context', 8 * _FAILED)}")
        self.f.do("ret void")
        name = f"@task{len(self.module.definitions)}"
        self.module.definitions.append(
            self.f.definition(f"internal void {name}(ptr %context, i64 %task)")
        )
        return name


def _outer_slots(inside: list[Value], slots: dict[Slot, str]) -> list[Slot]:
    return list(dict.fromkeys(x.detail for x in inside if x.op == "set" and x.detail in slots))


def _least(x: Vector, y: Vector) -> Vector:
    return x.where(y < x, y)


def _divided(x: Vector, y: Vector) -> Vector:
    return x.function.vector(INT, f"udiv {x}, {y.name}")
