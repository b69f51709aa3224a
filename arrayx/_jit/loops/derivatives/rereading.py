"""The arrays that the backward pass could read again, so that what is loaded need not be saved.

It gets each as it was at the end of the run. If that was written, it *logs* the elements that were
overwritten, and undoes the stores on a copy. That suits a factorisation, which reads far more than
it writes.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from ..context.state import USUAL_LENGTH, State
from ..ir import Value, may_overlap, walk
from .scoping import Nesting

_KEEPING = 8  # how much cheaper a byte is to keep than to save, as few are ever copied


@dataclass(eq=False)
class Memory:
    base: Value
    holder: int
    size: int
    stores: list[Value]


class Memories:
    def __init__(self, state: State, nesting: Nesting) -> None:
        self._state, self._nesting = state, nesting
        self._accesses: defaultdict[Value, list[Value]] = defaultdict(list)
        for value in walk(state.block):
            if value.op in ("load", "store"):
                self._accesses[value.args[0]].append(value)
        self._memories = {base: self._memory_at(base) for base in self._accesses}

    def _memory_at(self, base: Value) -> Memory | None:
        """For an input, or a buffer that is allocated once, if all stores to it have this base."""
        inputs, own = self._state.inputs, self._accesses[base]
        if (holder := inputs.bases.get(base)) in inputs.arrays and inputs.samples[holder].ndim:
            size = inputs.samples[holder].nbytes
        elif base.op == "allocate" and not self._nesting.loops_round(base):
            holder, size = base.args[0].known, min(base.args[1].high, 8 * USUAL_LENGTH**2)
        else:
            return None
        others = [x for other, each in self._accesses.items() if other is not base for x in each]
        shared = [
            x
            for x in others
            if may_overlap(x.detail.origins, own[0].detail.origins, inputs.overlaps)
        ]
        # What fills it before any load need not be undone.
        loads = [self._place(x) for x in own if x.op == "load"]
        stores = [x for x in own if x.op == "store" and self._place(x) >= min(loads, default=0)]
        if holder is None or any(x.op == "store" or stores for x in shared):
            return None
        return Memory(base, holder, size, stores)

    def _place(self, value: Value) -> int:
        """That of the outermost instruction that it is in."""
        return self._state.block.index([value, *self._nesting.outside(value)][-1])

    def of(self, load: Value) -> Memory | None:
        """A block's values are found again as it ends, so no later store in it may change one."""
        if (memory := self._memories[load.args[0]]) is None or not memory.stores:
            return memory
        parent = self._nesting.parents[load]
        block = next(x for x in (parent.blocks if parent else [self._state.block]) if load in x)
        return memory if {*walk(block[block.index(load) :])}.isdisjoint(memory.stores) else None

    def cost(self, memory: Memory) -> int:
        if not memory.stores:
            return memory.size // _KEEPING
        logged = sum(x.args[2].dtype.itemsize * self._nesting.turns(x) for x in memory.stores)
        return 2 * (memory.size + logged)
