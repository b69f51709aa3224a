"""Where paths meet: after a branch, at the head of a loop, and at the end of a call.

A *template* is an abstract value with a slot in each place where the paths differ. Every path
stores its own value into that, and the code after the join reads it.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy

from ..ir import INT, LONGEST, Slot, Value, limits
from ..values import (
    ABSENT,
    TAGS,
    Abstract,
    Array,
    Call,
    Complex,
    Method,
    Mixed,
    Number,
    Record,
    Sequence,
    Unsupported,
    converted,
    describe,
    from_parts,
    is_mutable,
    mapped,
    mutables_in,
    parts_of,
    real_dtype,
)
from .state import Edge, State, Target, Unreachable
from .storage import Mismatch, common_storage, stored_as


def _family(value: Abstract) -> Hashable:
    """Values of one family can share a template."""
    match value:
        case Number():
            return Number
        case Array():
            return value.dtype, len(value.shape), value.is_read_only
        case Record():
            return value.keys
        case Sequence(items, kind) | Call(kind, items):
            return kind, len(items)
        case Method():
            return Method, value.function
    constant = getattr(value, "value", None)
    return (str, constant) if type(constant) is str else id(getattr(value, "value", value))


def _options(value: Abstract) -> tuple[Abstract, ...]:
    return value.options if isinstance(value, Mixed) else (value,)


class Widening:
    """Makes templates. One for the head of a loop allows for more than it has seen."""

    def __init__(self, is_loop: bool, is_partial: bool = False) -> None:
        self._is_loop = is_loop
        self._is_partial = is_partial  # some paths have no such value, and so none of its parts

    def template(self, values: list[Abstract]) -> Abstract:
        first = values[0]
        if not self._is_partial and all(value is first for value in values):
            return first
        families: dict[Hashable, list[Abstract]] = {}
        for value in values:
            for option in _options(value):
                families.setdefault(_family(option), []).append(option)
        if len(families) > 1:
            partial = Widening(self._is_loop, True)
            tag: Any = Slot(INT, 0, len(families) - 1)
            return Mixed(tuple(map(partial.template, families.values())), tag)
        match first:
            case Number():
                return self._number(values)
            case Array():
                return self._array(values)
            case Sequence() | Call():
                columns = zip(*[value.items for value in values], strict=True)
                return replace(first, items=tuple(self.template(list(x)) for x in columns))
            case Method():
                return Method(self.template([value.receiver for value in values]), first.function)
        return first

    def _part(self, parts: Any, low: int | None = None, high: int | None = None) -> Any:
        first, *others = parts
        if all(x is first for x in others) and (first.is_input or not self._is_partial):
            return first
        least, most = min(x.low for x in parts), max(x.high for x in parts)
        if self._is_loop:
            # What has been masked to some bits stays so, but what counts will grow.
            is_masked = most >= 255 and most & (most + 1) == 0
            least = 0 if least >= 0 else limits(first.dtype)[0]
            most = most if is_masked else limits(first.dtype)[1]
        return Slot(first.dtype, least if low is None else low, most if high is None else high)

    def _number(self, numbers: list[Number]) -> Number:
        storage = common_storage(numbers)
        kinds = tuple(sorted({kind for x in numbers for kind in x.kinds}, key=TAGS.__getitem__))
        if all(x.element.dtype == storage for x in numbers):
            columns = zip(*[parts_of(x.element) for x in numbers], strict=True)
            parts = list(map(self._part, columns))
        else:
            real = real_dtype(storage)
            parts = [Slot(real, *limits(real)) for _ in range(1 + (storage.kind == "c"))]
        return Number(from_parts(parts), kinds, self._part([x.tag for x in numbers]))

    def _array(self, arrays: list[Array]) -> Array:
        def column(name: str) -> list[Any]:
            return [getattr(array, name) for array in arrays]

        changes = {x: self._part(column(x)) for x in ("base", "holder", "is_whole", "is_ours")}
        return replace(
            arrays[0],
            offset=self._part(column("offset"), *limits(INT)),
            shape=tuple(self._part(x, 0, LONGEST) for x in zip(*column("shape"), strict=True)),
            strides=tuple(
                self._part(x, *limits(INT)) for x in zip(*column("strides"), strict=True)
            ),
            origins=frozenset().union(*column("origins")),
            rows=frozenset(),
            **changes,
        )


def read(c: State, template: Abstract) -> Abstract:
    slots = []

    def part_of(part: Any) -> Any:
        if type(part) is not Slot:
            return part
        slots.append(part)
        return c.get(part)

    value = mapped(template, part_of)
    return value if slots else template


def store(c: State, edge: Edge, template: Abstract, value: Abstract) -> None:
    """Set the template's slots before an edge's jump. Raises Mismatch if they cannot take it."""

    def part(slot: Any, given: Value, is_bounded: bool = False) -> None:
        if type(slot) is Slot and not (
            is_bounded and (given.low < slot.low or given.high > slot.high)
        ):
            c.set(slot, given)
        elif slot is not given:
            raise Mismatch

    def whole(template: Abstract, value: Abstract) -> None:
        if template is value:
            return
        if isinstance(template, Mixed):
            families = list(map(_family, template.options))
            tag = c.constant(0)
            for position, option in enumerate(_options(value)):
                if _family(option) not in families:
                    raise Mismatch
                whole(template.options[found := families.index(_family(option))], option)
                is_it = value.tag.equals(position) if isinstance(value, Mixed) else c.truth(True)
                tag = tag.where(is_it, found)
            return part(template.tag, tag)
        if _family(template) != _family(value):
            raise Mismatch
        if is_mutable(value):
            others = [
                *edge.variables.values(),
                edge.result,
                *[x for f in c.frames for _, x in f.pending],
            ]
            if sum(mutables_in(other).count(value) for other in others) > 1:
                raise Unsupported(f"a new {describe(value)} has two names")
        match template:
            case Number(element, kinds, tag):
                if not set(kinds).issuperset(value.kinds):
                    raise Mismatch
                given = stored_as(
                    value.element, element.dtype, lambda x: c.guard(x, None, edge.exit)
                )
                for slot, each in zip(parts_of(element), parts_of(given), strict=True):
                    part(slot, each, is_bounded=True)
                part(tag, value.tag)
            case Array():
                if not template.origins >= value.origins:
                    raise Mismatch
                for slot, each in zip(_parts(template), _parts(value), strict=True):
                    part(slot, each, slot is template.holder)
            case Sequence() | Call():
                for pair in zip(template.items, value.items, strict=True):
                    whole(*pair)
            case Method():
                whole(template.receiver, value.receiver)

    with c.elsewhere(edge.block):
        whole(template, value)


def narrowed(c: State, value: Abstract, to: list[Abstract]) -> Abstract:
    """It, given that it is like one of these."""
    if (
        isinstance(value, Mixed)
        and len(families := {_family(x) for each in to for x in _options(each)}) == 1
    ):
        value = next(option for option in value.options if _family(option) in families)
    if (
        isinstance(value, Number)
        and len(kinds := {kind for each in to for kind in each.kinds}) == 1
    ):
        return as_kind(value, *kinds) if value.kinds[1:] else value
    return value


def _parts(array: Array) -> list[Any]:
    about = array.base, array.offset, array.holder, array.is_whole, array.is_ours
    return [*about, *array.shape, *array.strides]


def edge_here(c: State, result: Abstract = None) -> Edge:
    return Edge(c.nest("sequence").blocks[0], dict(c.variables), result, c.exit_here())


def jump(c: State, target: Target, result: Abstract = None) -> None:
    if c.is_reachable:
        target.edges.append(edge_here(c, result))
        c.emit("jump", detail=target.label)
        c.is_reachable = False


def value_on(c: State, edge: Edge, key: Any) -> Abstract:
    return edge.variables[key] if key in edge.variables else c.value_at_entry(key)


@contextlib.contextmanager
def joining(c: State, is_live: Callable[[Any], bool] = bool) -> Iterator[Target]:
    """A block whose every path ends with a jump. Afterwards the target has the joined result."""
    c.targets.append(target := Target(c.nest("block")))
    with c.inside(target.label.blocks[0]):
        yield target
    c.targets.pop()
    edges, widening = target.edges, Widening(is_loop=False)
    c.is_reachable = bool(edges)

    def joined(values: list[Abstract]) -> Abstract:
        template = widening.template(values)
        for edge, value in zip(edges, values, strict=True):
            store(c, edge, template, value)
        return template if all(x is template for x in values) else read(c, template)

    if edges:
        keys = filter(is_live, {key: None for edge in edges for key in edge.variables})
        c.variables = {key: joined([value_on(c, edge, key) for edge in edges]) for key in keys}
        if edges[0].result is not None:
            target.result = joined([edge.result for edge in edges])


def branch(
    c: State,
    condition: Value,
    then: Callable[[], Abstract],
    otherwise: Callable[[], Abstract],
    is_live: Callable[[Any], bool] = bool,
) -> Abstract:
    """Translate both paths, and join their variables and what they give."""
    if condition.known is not None:
        return then() if condition.known else otherwise()
    frame, variables = c.frame, c.variables
    pins, waiting = frame.pins, len(frame.pending)
    with joining(c, is_live) as target:
        for block, path in zip(c.nest("if", condition).blocks, (then, otherwise), strict=True):
            c.variables, c.is_reachable, frame.pins = dict(variables), True, dict(pins)
            with c.inside(block), contextlib.suppress(Unreachable):
                jump(c, target, path())
            del frame.pending[waiting:]
    frame.pins = pins
    return target.result


def by_cases(c: State, value: Number | Mixed, then: Callable[[Abstract], Abstract]) -> Abstract:
    """`then` of the value, for each type that it may have."""
    if isinstance(value, Mixed):
        cases = [(tag, x) for tag, x in enumerate(value.options) if x is not ABSENT]
    else:
        cases = [(TAGS[kind], as_kind(value, kind)) for kind in value.kinds]

    def from_case(position: int) -> Abstract:
        tag, case = cases[position]
        if position + 1 == len(cases):
            return then(case)
        return branch(c, value.tag.equals(tag), lambda: then(case), lambda: from_case(position + 1))

    return from_case(0)


def as_kind(number: Number, kind: type) -> Number:
    """For when its tag is known to be that."""
    element, dtype = number.element, numpy.dtype(kind)
    keeps_storage = kind is int and element.dtype == numpy.uint64
    return Number.of(element if keeps_storage else converted(element, dtype), kind)


def select(c: State, condition: Value, one: Number, other: Number) -> Number:
    """`one if condition else other`, with no branch."""
    if condition.known is not None:
        return one if condition.known else other
    storage = common_storage([one, other])
    first, second = (stored_as(x.element, storage, c.guard) for x in (one, other))
    pairs = zip(parts_of(first), parts_of(second), strict=True)
    parts = [y.where(condition, x) for x, y in pairs]
    kinds = tuple(sorted({*one.kinds, *other.kinds}, key=TAGS.__getitem__))
    element = Complex(*parts) if storage.kind == "c" else parts[0]
    return Number(element, kinds, other.tag.where(condition, one.tag))
