"""Joins the loops of neighbouring array statements, so that a temporary need never be stored.

Two loops become one if they have one length, and wherever one writes what the other touches, it is
the same element in the same iteration. What lies between them moves before the first, and a check
among that then leaves from there.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace

from ...instructions import DType
from ..ir import Block, Check, Overlaps, Value, blocks_in, is_pure, may_overlap, operands, walk

_LONGEST_BODY = 400
Address = tuple[Value, Hashable, DType]
"""A base, the form of an offset, and what is there."""


def fuse_loops(block: Block, overlaps: Overlaps) -> None:
    result: Block = []
    latest = None  # the place in `result` of the loop that a later one may join
    for value in block:
        if value.op == "for" and value.detail.is_independent:
            if latest is not None and _may_join(
                result[latest], result[latest + 1 :], value, overlaps
            ):
                _join(first := result.pop(latest), result[latest:], value)
                result.append(first)
            else:
                result.append(value)
            latest = len(result) - 1
        else:
            result.append(value)
    block[:] = result
    for value in block:
        for inner in value.blocks:
            fuse_loops(inner, overlaps)


def _accesses(loop: Value, indices: dict[Value, Hashable]) -> Iterator[tuple[Value, Address]]:
    """Each load and store, and its address in a form that is the same for like loops."""
    forms = indices | {loop.detail.index: ("index", len(indices), loop.args[0])}
    for value in _without_loops(loop.blocks[0]):
        if value.op == "for":
            yield from _accesses(value, forms)
        elif value.op in ("load", "store"):
            yield value, address_of(value, forms)


def _without_loops(block: Block) -> Iterator[Value]:
    for value in block:
        yield value
        for inner in value.blocks if value.op != "for" else ():
            yield from _without_loops(inner)


def address_of(access: Value, indices: dict[Value, Hashable]) -> Address:
    def form(value: Value) -> Hashable:
        if value.op == "same":
            return form(value.args[0])
        if value.op in ("add", "multiply"):
            return value.op, *map(form, value.args)
        return indices.get(value, value)

    dtype = access.args[2].dtype if access.op == "store" else access.dtype
    return access.args[0], form(access.args[1]), dtype


def _conflict(one: Value, other: Value, overlaps: Overlaps) -> bool:
    is_write = "store" in (one.op, other.op)
    return is_write and may_overlap(one.detail.origins, other.detail.origins, overlaps)


def _may_join(first: Value, between: Block, second: Value, overlaps: Overlaps) -> bool:
    inside = list(walk(first.blocks[0]))
    if first.args[0] is not second.args[0] or len(inside) + len(second.blocks[0]) > _LONGEST_BODY:
        return False
    earlier, slots = (
        list(_accesses(first, {})),
        {x.detail for x in inside if x.op in ("get", "set")},
    )
    for value in between:
        if value.op == "load":
            may_move = not any(_conflict(value, access, overlaps) for access, _ in earlier)
        elif value.op in ("guard", "allocate"):
            may_move = first.detail.start is not None
        else:
            may_move = is_pure(value) or (value.op in ("get", "set") and value.detail not in slots)
        if not may_move:
            return False
    return all(
        _is_in_step(address, other_address)
        for other, other_address in _accesses(second, {})
        for access, address in earlier
        if _conflict(access, other, overlaps)
    )


def _is_in_step(one: Address, other: Address) -> bool:
    """Whether two addresses can be the same only in the same iteration."""
    (base, offset, dtype), (other_base, other_offset, other_dtype) = one, other
    if base is not other_base or dtype != other_dtype:
        return False
    (varying, fixed), (other_varying, other_fixed) = _split(offset), _split(other_offset)
    if varying != other_varying or not (steps := list(_steps(varying))):
        return False
    # They may be the parts of a complex number, or the elements of a short row.
    distance = abs(fixed - other_fixed)
    return distance == 0 or (len(steps) == 1 and distance + dtype.itemsize <= steps[0])


def _split(form: Hashable) -> tuple[Hashable, int]:
    match form:
        case ("add", varying, Value(known=int(fixed))):
            return varying, fixed
        case Value(known=int(fixed)):
            return None, fixed
    return form, 0


def _steps(form: Hashable) -> Iterator[int]:
    """How far each index moves an address; zero where that is not known."""
    match form:
        case ("multiply", ("index", *_), Value(known=int(step))):
            yield abs(step)
        case ("index", *_):
            yield 0
        case (str(), *parts):
            yield from (step * (form[0] == "add") for part in parts for step in _steps(part))


def _join(first: Value, between: Block, second: Value) -> None:
    for value in between:
        if isinstance(value.detail, Check):
            assert first.detail.start is not None
            value.detail = replace(value.detail, exit=first.detail.start.exit)
    index = second.detail.index
    index.op, index.args = "same", (first.detail.index,)
    first.blocks[0].extend([index, *second.blocks[0]])


def forward_stores(body: Block, overlaps: Overlaps) -> None:
    """Load no element whose value is at hand, and drop the stores that nothing then reads."""
    blocks = blocks_in(body)
    for block in blocks:
        known: dict[Address, Value] = {}
        for value in block:
            if value.op == "load":
                if (earlier := known.setdefault(address_of(value, {}), value)) is not value:
                    value.op, value.args = "same", earlier.args[2:] or (earlier,)
                    value.detail = None
            elif value.op == "store":
                address = address_of(value, {})
                known = {
                    at: x
                    for at, x in known.items()
                    if not _conflict(x, value, overlaps) or _is_beside(at, address)
                }
                known[address] = value
            elif value.blocks or value.op in ("call", "poll"):
                known.clear()
    read = {x for value in walk(body) for x in operands(value)[value.op == "store" :]}
    for block in blocks:
        block[:] = [
            x for x in block if x.op != "store" or x.args[0].op != "allocate" or x.args[0] in read
        ]


def _is_beside(address: Address, other_address: Address) -> bool:
    """Whether a store to one leaves the other's element as it is."""
    (base, offset, _), (other_base, other_offset, _) = address, other_address
    (varying, fixed), (other_varying, other_fixed) = _split(offset), _split(other_offset)
    return base is other_base and varying == other_varying and abs(fixed - other_fixed) >= 8
