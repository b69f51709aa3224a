"""How a derivative is declared.

A formula takes a tangent or cotangent first. Its other parameter names say what it needs, and
so what a tape must save: an operand or a parameter of the row, `out`, or the operand's `shape`
or `strides`.
The engine undoes broadcasting and promotion, so a formula need not. A reverse formula that serves
several operands at once returns a dict of their cotangents by position, and is called only once.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from arrayx_signatures.core.rows import ax

from .._linearization import Linearization
from .._tape import OUT, REST, RULES, SHAPE, STRIDES, Formula, Rule

Function = Callable[..., Any]
Formulas = dict[str, Function]


def _operands(op: Any) -> tuple[str, ...]:
    code = op.row.declaration.__code__
    return tuple(code.co_varnames[: code.co_posonlyargcount])


def _parameters(function: Function) -> tuple[str, ...]:
    return function.__code__.co_varnames[1 : function.__code__.co_argcount]


def _formula(op: Any, function: Function, names: tuple[str, ...], widens: bool = False) -> Formula:
    codes = {"out": OUT, "shape": SHAPE, "strides": STRIDES, "indices": REST} | {
        name: index for index, name in enumerate(_operands(op))
    }
    return Formula(function, [codes.get(name, name) for name in names], widens and bool(names))


def _each(op: Any, functions: Formulas, widens: bool = False) -> list[Formula | None]:
    assert set(functions) <= set(_operands(op)), op
    chosen = [functions.get(name) for name in _operands(op)]
    return [
        None if function is None else _formula(op, function, _parameters(function), widens)
        for function in chosen
    ]


def pointwise(op: Any, *, one_step: bool = False, **slopes: Function) -> None:
    """One formula for each operand serves both modes. An operand with none has derivative zero.

    Half precision is worked in single, unless the formulas round only once, in `one_step`.
    """
    if op is not None:
        formulas = _each(op, slopes, widens=not one_step)
        RULES[op.row.name] = Rule(formulas, formulas, is_pointwise=True)


def step(*ops: Any) -> None:
    """The derivative is zero wherever there is one."""
    for op in ops:
        pointwise(op)


def rule(op: Any, push: Formulas, pull: Formulas) -> None:
    RULES[op.row.name] = Rule(_each(op, push), _each(op, pull))


def linear(op: Any, **pull: Function) -> None:
    """An op that is linear in each operand is its own forward rule."""
    code, operands = op.row.declaration.__code__, _operands(op)
    keywords = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]

    def push_for(position: int) -> Formula:
        def push(t: Any, *needed: Any) -> Any:
            others = needed[: len(operands) - 1]
            parameters = dict(zip(keywords, needed[len(others) :], strict=True))
            return op(*others[:position], t, *others[position:], **parameters)

        return _formula(op, push, (*operands[:position], *operands[position + 1 :], *keywords))

    RULES[op.row.name] = Rule(map(push_for, range(len(operands))), _each(op, pull))


def forward_only(op: Any, special_pull: Function | None = None) -> Callable[[Function], Function]:
    """Declare the forward rule for the first operand, `a`. The reverse rule is its transpose.

    `special_pull` has the forward rule's parameters, and gives None for the cases it leaves.
    """

    def declare(push: Function) -> Function:
        def pull(g: Any, a: Any, *needed: Any) -> Any:
            if special_pull and (term := special_pull(g, *needed)) is not None:
                return term

            def pushed(t: Any) -> list[Any]:
                terms = push(t, *needed)
                return [
                    0.0 if term is None else term
                    for term in (terms if type(g) is tuple else [terms])
                ]

            run = Linearization(pushed, ax.zeros_like(a), op.row.name)
            return run.pull(g if type(g) is tuple else [g], consume=True)[0]

        names = _parameters(push)
        RULES[op.row.name] = Rule([_formula(op, push, names)], [_formula(op, pull, ("a", *names))])
        return push

    return declare
