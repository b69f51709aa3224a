"""Translating a whole region."""

from __future__ import annotations

import ast
import functools
import operator
from typing import Any, Literal

from arrayx_signatures.core.rewriting import trees

from .. import _runtime as runtime
from ..context.state import Frame, Knowledge, Refused, Restart, State
from ..exits import Line, Local
from ..ir import LONGEST
from ..scopes import Scope
from ..values import NONE, Unsupported
from . import calls, loops
from .statements import finish, run_block

Kind = Literal["loop", "turn", "call", "tail"]
"""A loop; one iteration of it; a function's body; or what follows a statement that Python ran."""


def translate(
    kind: Kind, scope: Scope, body: list[ast.stmt], roots: tuple[Any, ...], knowledge: Knowledge
) -> State:
    """`roots`: the hook's lambda, its items or arguments, the position, error modes and level."""
    c = State(roots, knowledge)
    while True:
        c.inline = functools.partial(calls.inline, c)
        try:
            _translate(c, kind, scope, body)
        except Restart:
            c.start_again()
            continue
        except Unsupported as error:
            raise Refused(str(error), Line(scope, body[0].lineno)) from None
        except RecursionError:
            raise Refused("it is nested too deeply") from None
        # A number that the region changes was a bad choice for a constant.
        changed = {c.inputs.fixed[place] for place in c.assigned if place in c.inputs.fixed}
        if not changed:
            return c
        knowledge.history.varying |= changed
        c = State(roots, knowledge)


def _translate(c: State, kind: Kind, scope: Scope, body: list[Any]) -> None:
    def root(position: int, may_fix: bool = True) -> Any:
        return c.inputs.load(0, operator.getitem, position, may_fix)

    c.frames.append(Frame(scope, c.inputs.hook(), 0, kind == "call", body[0]))
    if kind == "loop":
        start = root(2, may_fix=False).element.within(0, LONGEST << 8)
        loops.run_region(c, body[0], root(1), start, run_block)
    elif kind == "turn":
        loops.run_one_turn(c, body[0], root(1, may_fix=False), run_block)
    elif kind == "tail":
        run_block(c, body)
        if c.is_reachable:
            c.leave(c.exit_with(runtime.DONE))
    else:
        if not hasattr(root(1), "items"):
            raise Unsupported("it has too many parameters")
        names = [Local(0, name) for name in trees.parameters(scope.node)]
        c.variables.update(zip(names, root(1).items, strict=True))
        run_block(c, body)
        finish(c, NONE)
