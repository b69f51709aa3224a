"""How the backward kernel goes through an array's loop.

A stencil's iteration adds to the adjoints of its neighbours, and so depends on the one before:

    du[i - 1] += g[i];  du[i] += g[i];  du[i + 1] += g[i]

Each of those alone is a vector loop. So the loads are shared out among passes in which none clash.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from ..ir import Slot, Value, may_overlap, used_by, walk
from .memory import Address, address_of
from .scoping import is_arrays
from .tape import Recording


class Pass(NamedTuple):
    loads: frozenset[Value] | None
    """Those whose adjoints it adds to; None for all."""
    is_last: bool
    """Whether it does the rest: clears the adjoints of stores, and adds to those outside the loop."""
    is_independent: bool


class Splitter:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        values = list(walk(recording.body))
        self._uses = Counter(x for value in values for x in used_by(value))
        self.sums = {x: term for x in values if (term := self._term_added_by(x))}
        """For each `set` that only adds to its slot, what it adds."""

    def _term_added_by(self, value: Value) -> Value | None:
        if value.op != "set" or value not in self._recording.matters:
            return None
        total = value.args[0]
        if (total.detail if total.op == "accumulate" else total.op) != "add":
            return None
        old, term = total.args
        is_own = old.op == "get" and old.detail is value.detail
        return term if is_own and self._uses[old] == self._uses[total] == 1 else None

    def totals(self, loop: Value) -> list[Slot] | None:
        """The slots from outside that it adds to. None if the order of its iterations matters."""
        inside, matters = list(walk([loop])), self._recording.matters
        if not is_arrays(loop) or self._recording.ways.out_of[loop]:
            return None
        if not loop.detail.is_independent and any(x.op == "store" for x in matters & {*inside}):
            return None
        own = Counter(x.detail for x in inside if x.op in ("get", "set"))
        sets = [x for x in inside if x.op == "set" and x in matters]
        outer = [x for x in sets if own[x.detail] < self._uses[x.detail]]
        is_sums = all(x in self.sums for x in outer)
        return list(dict.fromkeys(x.detail for x in outer)) if is_sums else None

    def passes(self, loop: Value) -> list[Pass]:
        """For a loop whose iterations may be taken in any order."""
        inside = list(walk(loop.blocks[0]))
        matters, varying = self._recording.matters, {loop.detail.index, *inside}
        addresses = {x: address_of(x) for x in inside if x.op in ("load", "store") and x in matters}
        if not all(_moves(address, loop, varying) for address in addresses.values()):
            return [Pass(None, True, False)]
        stored: set[Address] = set()
        reads_own_store = False
        for access, address in addresses.items():
            reads_own_store |= access.op == "load" and address in stored
            stored |= {address} if access.op == "store" else set()
        is_innermost = not any(x.blocks for x in inside)
        groups: list[list[Value]] = [[]]
        # In an independent loop, what is stored is read in step or not at all.
        for load in [x for x in addresses if x.op == "load" and addresses[x] not in stored]:
            for group in [*groups, []]:
                if not any(self._clash(load, x, addresses, loop, is_innermost) for x in group):
                    break
            groups += [group] * all(group is not other for other in groups)
            group.append(load)
        if len(groups) == 1 or reads_own_store or not is_innermost:
            return [Pass(None, True, len(groups) == 1)]
        last, *others = groups
        last += [x for x in addresses if x.op == "load" and addresses[x] in stored]
        return [Pass(frozenset(x), x is last, True) for x in (*others, last)]

    def _clash(
        self, one: Value, other: Value, at: dict[Value, Address], loop: Value, is_innermost: bool
    ) -> bool:
        """Whether two loads may be of one element in different iterations."""
        if not may_overlap(one.detail.origins, other.detail.origins, self._recording.overlaps):
            return False
        first, second = at[one], at[other]
        if first[:2] != second[:2] or not is_innermost:
            return first != second
        step = abs(dict(first.terms).get((loop.detail.index,), 0))
        distance = abs(first.constant - second.constant)
        if not step:
            return bool(distance)
        return distance % step == 0 and 0 < distance < step * loop.args[0].high


def _moves(address: Address, loop: Value, varying: set[Value]) -> bool:
    """Whether it steps along an axis with the loop's index, and along others with inner loops'."""
    moving = [
        [x for x in factors if x in varying or x.op == "index"] for factors, _ in address.terms
    ]
    is_affine = all(len(each) < 2 and all(x.op == "index" for x in each) for each in moving)
    return is_affine and address.base not in varying and moving.count([loop.detail.index]) == 1
