"""Writing the loops that threads share."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from arrayx_backends.cpu.fused.vectors import Vector, element_type

from .. import _runtime as runtime
from ..ir import BOOL, INT, POINTER, Slot, Value, defined_in
from ..passes.threads import LEAST_WORK
from .module import LIKELY
from .writer import Writer

_WAVE = 1 << 28  # the instructions that threads are given between two polls
_MOST_TASKS = 32
_FAILED, _CAPTURED = 3, 4  # the words of a task's context, after its start, step and stop


class SharingWriter(Writer):
    def _for(self, value: Value, count: Vector) -> None:
        (super()._for if value.detail.cost is None else self._share)(value, count)

    def _share(self, loop: Value, count: Vector) -> None:
        """The loop becomes a function, which the pool calls for each stretch of its iterations."""
        inside = defined_in(loop)
        known = set(inside)
        used = [x for value in inside for x in value.args if x not in known and x.known is None]
        captured = list(dict.fromkeys(used))
        flags = [] if loop.detail.is_users else _outer_slots(inside, self.slots)
        task = SharingWriter(self.module, is_task=True).write_task(loop, captured, flags)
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
        """Copy what it writes. Returns what puts that back and leaves, if a task has failed."""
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
            self.f.do(f"br {has_failed.equals(0)}, label %{after}, label %{failed}, {LIKELY}")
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
