"""How the backward kernel goes through an array's loop.

A stencil's iteration adds to the adjoints of its neighbours, and so depends on the one before:

    du[i - 1] += g[i];  du[i] += g[i];  du[i + 1] += g[i]

Each of those alone is a vector loop. So the loads are shared out among passes in which none clash.
"""

from __future__ import annotations

import functools
import math
from collections import Counter
from typing import NamedTuple

from ..ir import Slot, Value, may_overlap, used_by, walk
from ..passes.threads import LEAST_WORK
from .memory import Address, address_of
from .scoping import is_arrays
from .tape import Recording


class Pass(NamedTuple):
    loads: frozenset[Value] | None
    """Those whose adjoints it adds to; None for all."""
    is_last: bool
    """Whether it also clears the adjoints of stores, and adds to those outside the loop."""
    is_independent: bool

    def has(self, load: Value) -> bool:
        return self.loads is None or load in self.loads


class Splitter:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        values = list(walk(recording.body))
        self._uses = Counter(x for value in values for x in used_by(value))
        self._dependents = functools.cache(self._find_dependents)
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

    def _find_dependents(self, loads: frozenset[Value]) -> set[Value]:
        """With the values that are computed from them."""
        found = set(loads)
        for value, slopes in self._recording.slopes.items():
            if any(source in found for source, _ in slopes):
                found.add(value)
        return found

    def concerns(self, each: Pass, value: Value) -> bool:
        """Whether a pass needs the value's adjoint."""
        return each.is_last or value in self._dependents(each.loads)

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

    def passes(self, loop: Value, outer: Pass) -> list[Pass]:
        """For a loop whose iterations may go in any order, during a pass of the one outside."""
        inside = list(walk(loop.blocks[0]))
        matters, varying = self._recording.matters, {loop.detail.index, *inside}
        addresses = {
            x: address_of(x)
            for x in inside
            if x in matters and (x.op == "store" or (x.op == "load" and outer.has(x)))
        }
        if not all(_moves(address, loop, varying) for address in addresses.values()):
            return [outer._replace(is_independent=False)]
        # In an independent loop, what is stored is read in step or not at all.
        stored = {
            at: k for k, (x, at) in reversed([*enumerate(addresses.items())]) if x.op == "store"
        }
        loads = [x for x in addresses if x.op == "load"]
        in_step = [x for x in loads if addresses[x] in stored]
        counts = {x.detail.index: x.args[0].high for x in (loop, *inside) if x.op == "for"}

        def clash(one: Value, other: Value) -> bool:
            origins = one.detail.origins, other.detail.origins
            return may_overlap(*origins, self._recording.overlaps) and _may_meet(
                addresses[one], addresses[other], loop.detail.index, counts
            )

        groups: list[list[Value]] = [[]]
        for load in [x for x in loads if x not in in_step]:
            if (
                group := next((g for g in groups if not any(clash(load, x) for x in g)), None)
            ) is None:
                groups.append(group := [])
            group.append(load)
        # An adjoint that passes through memory or a slot would be seen by the last pass alone.
        may_split = all(x in self.sums for x in inside if x.op == "set" and x in matters)
        may_split &= all(self.totals(x) is not None for x in inside if x.blocks)
        may_split &= all([*addresses].index(x) < stored[addresses[x]] for x in in_step)
        is_worth_it = len(counts) == 1 or math.prod(counts.values()) * len(inside) >= LEAST_WORK
        if len(groups) == 1 or not (may_split and is_worth_it):
            return [outer._replace(is_independent=len(groups) == 1)]
        others = groups[1:]
        rest = {*(loads if outer.loads is None else outer.loads)}.difference(*others)
        return [
            *[Pass(frozenset(group), False, True) for group in others],
            Pass(frozenset(rest), outer.is_last, True),
        ]


def _may_meet(one: Address, other: Address, index: Value, counts: dict[Value, int]) -> bool:
    """Whether they may be the same in two iterations of a loop. `counts` has it and those in it."""
    if one[:2] != other[:2] or one == other:
        return one != other
    steps = {x: abs(factor) for (x, *others), factor in one.terms if not others and x in counts}
    if any(len(factors) > 1 and not counts.keys().isdisjoint(factors) for factors, _ in one.terms):
        return True
    distance, step = abs(one.constant - other.constant), steps.pop(index)
    reach = sum(inner * (counts[x] - 1) for x, inner in steps.items())
    apart = range(
        max(-((reach - distance) // step), 1), min((distance + reach) // step + 1, counts[index])
    )
    return distance % math.gcd(step, *steps.values()) == 0 and bool(apart)


def _moves(address: Address, loop: Value, varying: set[Value]) -> bool:
    """Whether it steps along an axis with the loop's index, and along others with inner loops'."""
    moving = [
        [x for x in factors if x in varying or x.op == "index"] for factors, _ in address.terms
    ]
    is_affine = all(len(each) < 2 and all(x.op == "index" for x in each) for each in moving)
    return is_affine and address.base not in varying and moving.count([loop.detail.index]) == 1
