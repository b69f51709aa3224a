"""Whole Jacobians, from one run of the function."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from arrayx_signatures.core._native import in_namespace_of, ndarray
from arrayx_signatures.core.rows import ax

from ._linearization import Linearization, check_complex_use, partial_call
from .batch_level import Batching
from .batching import vmap
from .differentiation import ArgNums, differentiable_leaves, require_argnums
from .forward import push_forward
from .reverse import checked_limit
from .transformed import Transformed
from .values import require_callable


def _basis(array: ndarray, count: int, start: int) -> Any:
    """`count` arrays like `array`, in which those from `start` on have a single one each."""
    units = ax.eye(count, array.size, -start, array.dtype, device=array.device)
    return units.reshape(count, *array.shape)


def jacrev(
    fun: Callable[..., Any],
    argnums: ArgNums = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
    allow_int: bool = False,
    *,
    memory_limit: float | None = None,
) -> Callable[..., Any]:
    """The function that gives the Jacobian of `fun` row by row, which suits few outputs.

    The result is a tree like the output, of trees like the argument. Each block has the axes of
    its output, then those of its input. `memory_limit` is as for `grad`.
    """
    options = argnums, has_aux, holomorphic, allow_int
    call = _by_rows(fun, *options, memory_limit, "jacrev")
    return Transformed(call, jacrev, fun, *options, memory_limit=memory_limit)


def _by_rows(
    fun: Callable[..., Any],
    argnums: ArgNums,
    has_aux: bool,
    holomorphic: bool,
    allow_int: bool,
    memory_limit: float | None,
    name: str,
) -> Callable[..., Any]:
    require_callable(fun, name)
    require_argnums(argnums, name)
    limit = checked_limit(memory_limit, name)

    def transformed(*args: Any, **kwargs: Any) -> Any:
        call = partial_call(fun, argnums, args, kwargs, name)
        run = Linearization(call, call.tree, name, has_aux, allow_int, args, limit, by_rows=True)
        check_complex_use(run.inputs, run.outputs, holomorphic, name)

        def rows_of(index: int, output: ndarray) -> Any:
            def pull(unit: Any) -> list[ndarray]:
                return run.pull(
                    [unit if other == index else None for other in range(len(run.outputs))]
                )

            blocks = vmap(pull)(_basis(output, output.size, 0))
            blocks = [block.reshape(output.shape + block.shape[1:]) for block in blocks]
            return run.input_structure.unflatten([b.conj() if holomorphic else b for b in blocks])

        jacobian = run.output_structure.unflatten(
            itertools.starmap(rows_of, enumerate(run.outputs))
        )
        return (jacobian, run.aux) if has_aux else jacobian

    return transformed


def jacfwd(
    fun: Callable[..., Any], argnums: ArgNums = 0, has_aux: bool = False, holomorphic: bool = False
) -> Callable[..., Any]:
    """Like `jacrev`, but column by column, which suits few inputs."""
    options = argnums, has_aux, holomorphic
    return Transformed(_by_columns(fun, *options, "jacfwd"), jacfwd, fun, *options)


def _by_columns(
    fun: Callable[..., Any], argnums: ArgNums, has_aux: bool, holomorphic: bool, name: str
) -> Callable[..., Any]:
    require_callable(fun, name)
    require_argnums(argnums, name)

    def transformed(*args: Any, **kwargs: Any) -> Any:
        call = partial_call(fun, argnums, args, kwargs, name)
        inputs, structure, context = differentiable_leaves(call.tree, name, others=args)
        if any((x.dtype.kind == "c") != holomorphic for x in inputs):
            raise TypeError(
                f"{name} needs real arguments, or complex ones with holomorphic=True; "
                "otherwise use jvp"
            )
        starts = [0, *itertools.accumulate(x.size for x in inputs)]
        count = max(starts[-1], 1)
        bases = [_basis(x, count, start) for x, start in zip(inputs, starts, strict=False)]
        # Only tangents are batched, so the function's own writes and branches need no guarding.
        with context, Batching(count, may_loop=False) as level:
            tangents = [level.example_of(basis) for basis in bases]
            _, pushed, output_structure, aux = push_forward(
                call, inputs, structure, tangents, has_aux, name
            )
            columns = [level.batch_of(tangent) for tangent in pushed]

        def blocks_of(batch: ndarray) -> Any:
            last = ax.moveaxis(batch, 0, -1)
            return structure.unflatten(
                in_namespace_of(x, last)[..., start : start + x.size]
                .reshape(batch.shape[1:] + x.shape)
                .copy()
                for x, start in zip(inputs, starts, strict=False)
            )

        jacobian = output_structure.unflatten(map(blocks_of, columns))
        return (jacobian, aux) if has_aux else jacobian

    return transformed


def hessian(
    fun: Callable[..., Any],
    argnums: ArgNums = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
    *,
    memory_limit: float | None = None,
) -> Callable[..., Any]:
    """The function that gives the second derivatives of `fun`, forward over reverse.

    `memory_limit` is as for `grad`.
    """
    options = argnums, has_aux, holomorphic
    first = _by_rows(fun, *options, False, memory_limit, "hessian")
    call = _by_columns(first, *options, "hessian")
    return Transformed(call, hessian, fun, *options, memory_limit=memory_limit)
