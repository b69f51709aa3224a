"""`for` and `while`.

A loop's body is translated for what its variables are at the start. If an iteration leaves one
with another type or value, the head is widened to take that too, and the body is done again.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any

from arrayx_signatures.core.rewriting import trees

from .. import _runtime as runtime
from ..context import joins, names
from ..context.state import USUAL_LENGTH, State, Target
from ..context.storage import Mismatch
from ..continuations import ending
from ..exits import Done, Given, Staged, Within
from ..ir import YIELD, Check, Value
from ..operations.iteration import MOST_UNROLLED, Iteration, iteration_of
from ..values import Abstract, Array, Mixed, Number, Unsupported, arrays_in
from .expressions import items_of

RunBlock = Callable[[State, Sequence[ast.stmt]], None]

_MOST_ATTEMPTS = 10


def _bound(node: ast.For, item: Abstract) -> list[ast.stmt]:
    return [ast.copy_location(Staged([node.target], Given.of(item, node)), node), *node.body]


def run_for(c: State, node: ast.For, run_block: RunBlock) -> None:
    frozen = len(c.frozen)
    iteration = iteration_of(c, items_of(c, node.iter))
    with joins.joining(c, names.liveness(c, c.frame, c.frame.scope.liveness.after[node])) as done:
        if iteration.is_unrolled or (
            getattr(node, "is_unrolled", False) and iteration.count.known is not None
        ):
            _unroll(c, node, iteration, iteration.count.known, done, run_block)
        else:
            _roll(c, node, iteration, done, run_block)
        del c.frozen[frozen:]
        run_block(c, node.orelse)
        joins.jump(c, done)


def _roll(c: State, node: ast.For, iteration: Iteration, done: Target, run: RunBlock) -> None:
    """A sum that starts as 0 and becomes an array gets its first term before the loop."""
    restore, path = c.checkpoint(), c.path
    if path not in c.peeled:
        if not any(map(_becomes_array, _Loop(c, node, done, run).over(iteration, c.constant(0)))):
            return
        restore()
        c.peeled.add(path)
        c.back_edges.pop(path)
    c.guard(iteration.count > 0)
    _unroll(c, node, iteration, 1, done, run)
    if c.is_reachable:
        _Loop(c, node, done, run).over(iteration, c.constant(1))


def _becomes_array(template: Abstract) -> bool:
    return isinstance(template, Mixed) and {Number, Array} <= {*map(type, template.options)}


def _unroll(
    c: State, node: ast.For, iteration: Iteration, count: int | None, done: Target, run: RunBlock
) -> None:
    frame = c.frame
    if count is None or count > MOST_UNROLLED:
        raise Unsupported("it steps through a long sequence that is not an array")
    outer, unrolling = frame.positions, c.unrolling
    for position in range(count):
        if not c.is_reachable:
            break
        c.unrolling = (*unrolling, position)
        item = iteration.item(c.constant(position))
        frame.positions = (*outer, Within(node, iteration.rest(c.constant(position + 1))))
        with joins.joining(
            c, names.liveness(c, frame, frame.scope.liveness.at_head[node])
        ) as again:
            frame.loops.append((done, again))
            run(c, _bound(node, item))
            joins.jump(c, again)
            frame.loops.pop()
    frame.positions, c.unrolling = outer, unrolling


def run_while(c: State, node: ast.While, run_block: RunBlock) -> None:
    if trees.jumps_out(node.orelse):
        raise Unsupported("the `else` of a `while` leaves an outer loop")
    with joins.joining(c, names.liveness(c, c.frame, c.frame.scope.liveness.after[node])) as done:
        _Loop(c, node, done, run_block).repeat([*node.orelse, ast.copy_location(ast.Break(), node)])


def run_region(c: State, node: Any, items: Abstract, start: Value, run_block: RunBlock) -> None:
    """The region's own loop, from a position on."""
    c.position = start
    if isinstance(node, ast.While):
        done = ast.copy_location(Done(ending("done", node)), node)
        return _Loop(c, node, None, run_block).repeat([done])
    iteration = iteration_of(c, items)
    if iteration.is_unrolled:
        raise Unsupported("it steps through a list of what are not all numbers")
    _Loop(c, node, None, run_block).over(iteration, start)
    c.position = iteration.count
    c.leave(c.exit_with(runtime.DONE))


def run_one_turn(c: State, node: ast.For, item: Abstract, run_block: RunBlock) -> None:
    """The region's own loop, for an item that Python has taken from its iterator."""
    frame = c.frame
    frame.positions = (Within(node, None, is_region=True),)
    with joins.joining(c, names.liveness(c, frame, frame.scope.liveness.at_head[node])) as again:
        frame.loops.append((None, again))
        run_block(c, _bound(node, item))
        joins.jump(c, again)
    if c.is_reachable:
        c.leave(c.exit_with(runtime.NEXT))


class _Loop:
    """`done` is where `break` goes, or None for the region's own loop."""

    def __init__(self, c: State, node: Any, done: Target | None, run_block: RunBlock) -> None:
        self.c, self.node, self.done, self.run_block = c, node, done, run_block
        self.outer = c.frame.positions
        self.is_live = names.liveness(c, c.frame, c.frame.scope.liveness.at_head[node])
        c.variables = {key: value for key, value in c.variables.items() if self.is_live(key)}
        c.note_effect()  # a later statement's effect comes before the next iteration

    def _stand(self, rest: Abstract) -> None:
        """Between two iterations."""
        frame, is_region = self.c.frame, self.done is None
        frame.positions = (*self.outer, Within(self.node, None if is_region else rest, is_region))
        frame.node, frame.statement, frame.pins, frame.pending = self.node, None, {}, []

    def over(self, iteration: Iteration, start: Value) -> list[Abstract]:
        """Returns the templates at its head."""
        c = self.c
        count = (iteration.count - start).at_least(0)

        def open_loop() -> Value:
            self._stand(iteration.rest(start))
            loop = c.counted(count)
            loop.detail.interruption = Check(c.exit_with_error())
            loop.detail.is_bounded = iteration.is_bounded
            if not c.has_learnt("keep checks"):
                before = c.exit_here() if self.done else c.exit_with(runtime.STALLED)
                loop.detail.start = Check(before, c.lesson("keep checks"))
            return loop

        def body(loop: Value) -> None:
            position = (loop.detail.index + start).within(0, max(iteration.count.high - 1, 1))
            self._stand(iteration.rest(position))
            c.position = c.position if self.done else position
            self._poll()
            item = iteration.item(position, None if self.done else c.exit_with(runtime.STALLED))
            self._stand(iteration.rest(position + 1))
            c.position = c.position if self.done else position + 1
            self.run_block(c, _bound(self.node, item))

        self._stand(iteration.rest(start))
        head, edges = self._settle(
            open_loop, body, count.high if count.high < 1 << 32 else USUAL_LENGTH
        )
        c.variables = {key: joins.read(c, template) for key, template in head.items()}
        for key, value in c.variables.items() if count.low > 0 and edges else ():
            c.variables[key] = joins.narrowed(
                c, value, [joins.value_on(c, edge, key) for edge in edges]
            )
        c.frame.positions, c.is_reachable = self.outer, True
        return list(head.values())

    def repeat(self, ending: list[ast.stmt]) -> None:
        c, node = self.c, self.node
        turns = None if self.done else c.slot(c.position)

        def body(loop: Value) -> None:
            self._stand(None)
            if turns is not None:
                c.position = c.get(turns) + 1
                c.set(turns, c.position)
            self._poll()
            self.run_block(c, [ast.copy_location(ast.If(node.test, node.body, ending), node)])

        self._stand(None)
        self._settle(lambda: c.nest("loop"), body, USUAL_LENGTH)
        c.frame.positions, c.is_reachable = self.outer, False

    def _poll(self) -> None:
        c = self.c
        if c.frame.is_users:
            c.emit("poll", detail=Check(c.exit_with_error()))
        if self.done is None:
            goes_on = c.inputs.word(runtime.SHOULD_YIELD).equals(0)
            c.guard(goes_on, YIELD, c.exit_with(runtime.NEXT))
        elif c.frame.is_users and isinstance(self.node, ast.While):  # it may wait for a thread
            c.guard(c.inputs.word(runtime.SHOULD_YIELD) < 2, YIELD)

    def _settle(
        self, open_loop: Callable[[], Value], body: Callable[[Value], None], turns: int
    ) -> Any:
        """Translate until the head takes all that comes back. Returns it, and the edges to it."""
        c, widening = self.c, joins.Widening(is_loop=True)
        # Kept between the attempts at an outer loop, or their number would multiply.
        seen = c.back_edges.setdefault(c.path, {})
        restore, position, repeats = c.checkpoint(), c.position, c.repeats
        for _ in range(_MOST_ATTEMPTS):
            entry, head = joins.edge_here(c), {}
            if self.done is None:
                entry.exit = c.exit_with(runtime.STALLED)
            for key in {**entry.variables, **seen}:
                first = joins.value_on(c, entry, key)
                head[key] = widening.template([first, *seen.get(key, ())])
                joins.store(c, entry, head[key], first)
            c.targets.append(again := Target(open_loop()))
            with c.inside(again.label.blocks[0]):
                c.variables = {key: joins.read(c, template) for key, template in head.items()}
                c.carried.append([array for x in c.variables.values() for array in arrays_in(x)])
                c.frame.loops.append((self.done, again))
                c.repeats *= max(turns, 1) if self.done else 1
                body(again.label)
                joins.jump(c, again)
            del c.targets[-1], c.carried[-1], c.frame.loops[-1]
            c.position, c.repeats = position, repeats
            if self._closes(head, again, seen):
                c.comes_round |= self.done is None and bool(again.edges)
                return head, again.edges
            restore()
        raise Unsupported("the types of the loop's variables keep changing")

    def _closes(self, head: Any, again: Target, seen: dict[Any, list[Abstract]]) -> bool:
        closes = True
        for edge in again.edges:
            for key in filter(self.is_live, {**head, **edge.variables}):
                value = joins.value_on(self.c, edge, key)
                try:
                    if key not in head:
                        raise Mismatch
                    joins.store(self.c, edge, head[key], value)
                except Mismatch:
                    seen.setdefault(key, []).append(value)
                    closes = False
        return closes
