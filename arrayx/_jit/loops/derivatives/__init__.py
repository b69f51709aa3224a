"""Differentiating a region's IR.

memory     shadows, and the addresses in them
activity   which values and which memory carry derivatives
slopes     the table's derivative formulas, traced into the IR
scoping    puts the IR in the form that the rest expect
paths      which numbers are tracked on the path that a run took
tangents   forward mode: computes each tangent beside its value

Reverse mode makes two kernels. The region's own saves some values, and the other runs backward:

ways       the jumps and exits that the backward kernel must retrace
saving     which values are saved, and which are computed again
rereading  the arrays that are read again, and the writes to them that are undone
tape       where those are kept
adjoints   the backward kernel
splitting  the passes that it makes for one array's loop
nested     the backward pass, when that is itself differentiated or mapped
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from arrayx_grad._tape import Tape

from .. import _runtime as runtime
from ..context.state import Refused, State
from ..ir import TRANSPARENT, walk
from ..passes.dead_values import drop_dead_values
from .activity import Activity
from .adjoints import Backward
from .memory import with_shadows as with_shadows
from .paths import flag_tracked_numbers
from .scoping import close_scopes, hoist_invariants
from .tangents import add_tangents
from .tape import Recording

_AN_ARRAY = 1000  # elements that could be copied in the time that it takes to start


class Derivation(runtime.Derivation):
    """What an entry needs to know. These fields have holders:

    carriers   whose values have derivatives: inputs, buffers and lists
    changed    those of them that are written, and so get a derivative if they have none
    shadowed   the input arrays that need a tangent or an adjoint, if only one that stays zero
    buffers    the buffers that do
    tracked    the inputs that must have a derivative already, or their results would gain one
    saved      the arrays that the backward kernel reads again; `rewound` says which it also writes

    It `is_careful` where copying the adjoints, so as to have a second try, would not pay.
    """

    backward: Backward


def lessons_from(state: State) -> set[Hashable]:
    """Those of the library calls that derivatives would have to pass through."""
    return Activity(state).blocked_calls()


def differentiate(state: State, level: Any) -> Derivation:
    """Change the region's body to carry derivatives, or to save what they need."""
    body, inputs = state.block, state.inputs
    body[:0], state.prologue[:], state.marks_derivatives = state.prologue, [], False
    state.forget()
    hoist_invariants(body, inputs.overlaps)
    close_scopes(state, body)
    activity = Activity(state)
    derivation = _described(state, activity)
    if obstacle := derivation.obstacle(level, inputs.samples):
        raise Refused(obstacle)
    flag_tracked_numbers(state, activity)
    for form, holder in inputs.number_forms.items():
        form.takes_derivative = holder in activity.carriers
    derivation.is_reverse, derivation.holders = isinstance(level, Tape), len(inputs.samples)
    if derivation.is_reverse:
        recording = Recording(state, activity, derivation.shadowed)
        derivation.saved = tuple(x.holder for x in recording.reread)
        derivation.rewound = tuple(bool(x.stores) for x in recording.reread)
        derivation.backward = Backward(recording)
        work = sum(map(recording.nesting.turns, recording.slopes))
        size = sum(inputs.samples[x].size + _AN_ARRAY for x in derivation.shadowed)
        derivation.is_careful = work < 4 * size
    else:
        derivation.first_word = inputs.new_words(len(derivation.shadowed))
        add_tangents(state, activity, derivation)
    for value in walk(body):
        if value.op in TRANSPARENT:
            value.args = value.args[:1]
    drop_dead_values(body)
    return derivation


def _described(state: State, activity: Activity) -> Derivation:
    derivation, inputs = Derivation(), state.inputs

    def holders(origins: set[int]) -> frozenset[int]:
        buffers = [holder for (origin, _), holder in state.buffers.items() if origin in origins]
        return frozenset(origins.union(buffers))

    derivation.arrays = tuple(inputs.arrays)
    derivation.changed = frozenset(activity.carriers & state.written)
    derivation.carriers, derivation.buffers = holders(activity.carriers), holders(activity.shadowed)
    derivation.shadowed = tuple(x for x in inputs.arrays if x in activity.shadowed)
    derivation.tracked = tuple(inputs.tracked - state.written)
    derivation.overlaps = tuple(x for x in activity.overwritten if x[0] in activity.carriers)
    return derivation
