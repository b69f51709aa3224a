"""JAX's loops and conditional, as plain Python.

Unlike the rest of arrayx, this module is rewritten as a user's is. So its callbacks are routed,
and `jit` compiles its loops with the callbacks inlined. A loop's body must therefore keep to what
the loop compiler knows, which includes the functions from `carries` that it calls.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from arrayx_signatures.core.internals import NO_VALUE

from .carries import copy_for, first_results, first_step, leaves_like, started, stored, unflatten

Function = Callable[..., Any]


def scan(
    f: Function,
    init: Any,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
    unroll: int | bool = 1,
) -> tuple[Any, Any]:
    """Run `carry, y = f(carry, x)` along the first axis of `xs`; return the carry and each `y`.

    All are pytrees, and the `y`s are stacked. The carry must keep its structure and shapes.
    `length` is needed if `xs` is None. With no steps, `f` runs once on zeros to find the shapes
    of `y`. `unroll` is ignored.
    """
    return copy_for(_scan, f)(f, init, xs, length, reverse)  # type: ignore[no-any-return]


def _scan(f: Function, init: Any, xs: Any, length: int | None, reverse: bool) -> tuple[Any, Any]:
    carry, structure = started(init)
    inputs, x_structure, x, steps, later = first_step(xs, length, reverse)
    result = f(unflatten(structure, carry), x)
    carry, outputs, y_structure = first_results(result, structure, carry, steps)
    for i in later:
        x = unflatten(x_structure, [each[i] for each in inputs])
        new, y = f(unflatten(structure, carry), x)
        carry = leaves_like(new, structure, carry, "scan")
        outputs = stored(y, y_structure, outputs, i)
    return unflatten(structure, carry), unflatten(y_structure, outputs)


def fori_loop(
    lower: Any, upper: Any, body_fun: Function, init_val: Any, *, unroll: int | bool | None = None
) -> Any:
    """Run `value = body_fun(i, value)` for `i` in `range(lower, upper)`, and return the value.

    It is a pytree, which must keep its structure and shapes. `unroll` is ignored.
    """
    return copy_for(_fori_loop, body_fun)(lower, upper, body_fun, init_val)


def _fori_loop(lower: Any, upper: Any, body: Function, init: Any) -> Any:
    carry, structure = started(init)
    for i in range(lower, upper):
        new = body(i, unflatten(structure, carry))
        carry = leaves_like(new, structure, carry, "fori_loop")
    return unflatten(structure, carry)


def while_loop(cond_fun: Function, body_fun: Function, init_val: Any) -> Any:
    """Run `value = body_fun(value)` while `cond_fun(value)` holds, and return the value.

    It is a pytree, which must keep its structure and shapes. Reverse mode works too.
    """
    return copy_for(_while_loop, body_fun)(cond_fun, body_fun, init_val)


def _while_loop(goes_on: Function, body: Function, init: Any) -> Any:
    carry, structure = started(init)
    while goes_on(unflatten(structure, carry)):
        new = body(unflatten(structure, carry))
        carry = leaves_like(new, structure, carry, "while_loop")
    return unflatten(structure, carry)


def cond(
    pred: Any, true_fun: Function, false_fun: Function, *operands: Any, operand: Any = NO_VALUE
) -> Any:
    """`true_fun(*operands)` if `pred` holds, or else `false_fun(*operands)`. Only that one runs."""
    if operand is not NO_VALUE:
        if operands:
            raise TypeError("cond takes operands by position or one by keyword, not both")
        operands = (operand,)
    return true_fun(*operands) if pred else false_fun(*operands)
