"""Carrying out a plan. What is not in a kernel runs on the eager loops."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from arrayx_backends.cpu import multiply_into
from arrayx_signatures.core._native import (
    ASSIGN,
    is_arrayx,
    layout_of,
    registered_ops,
    store,
    ufunc,
)
from arrayx_signatures.core.devices import CPU
from arrayx_signatures.core.interop.foreign import reports_special_errors, scipy_special
from arrayx_signatures.core.rows import Family, ax

from ._executor import run_steps
from .buffers import KernelCall, LibraryCall, plan_buffers
from .instructions import Block, Instruction


class Plan:
    """Some work, with all that does not depend on values decided once."""

    def __init__(
        self, device: str, blocks: Sequence[Block], work: Sequence[Instruction | KernelCall]
    ) -> None:
        self.device, self.blocks = device, blocks
        self.steps = [
            step._replace(work=_library_call(item)) if isinstance(item, Instruction) else step
            for item, step in zip(work, plan_buffers(blocks, work), strict=True)
        ]

    def run(self, memories: list[Any], scalars: list[numpy.generic]) -> None:
        # The settings at the lines that were recorded only warned, and those here may raise.
        with numpy.errstate(all="ignore"):
            run_steps(self.device, self.blocks, self.steps, memories, scalars)


def _library_call(instruction: Instruction) -> LibraryCall:
    function = _copy if instruction.name == "copy" else _writer(instruction.name, instruction.axes)
    if function is not _copy and not any(instruction.reads):
        function = functools.partial(_on_scalars, function)
    return LibraryCall(function, instruction.out, instruction.inputs)


def _writer(name: str, axes: tuple[int, ...]) -> Callable[..., Any]:
    """The row as a function that takes `out`."""
    op = registered_ops()[name]
    if op.row.family is Family.CONTRACTION:
        return _multiply_matrices
    if type(op) is ufunc:
        return functools.partial(_quietly, op) if op.row.has_own_errstate else op
    options: dict[str, Any] = {"axes": axes, "keepdims": True} if axes else {}
    if op.row.family is Family.ALONG_AXIS:
        options = {"axis": axes[0], "keepdims": True}
    return lambda *inputs, out: store(out, (), op(*inputs, **options), ASSIGN)


def _copy(source: Any, *, out: Any) -> None:
    # A scalar here stands for a 0-d array, which is cast with no check of its range.
    if not (is_arrayx(source) or source.dtype == out.dtype):
        source = source.astype(out.dtype)
    store(out, (), source, ASSIGN)


def _on_scalars(function: Callable[..., Any], first: Any, *others: Any, out: Any) -> None:
    function(ax.asarray(first, device=out.device), *others, out=out)


def _quietly(op: ufunc, *inputs: Any, out: Any) -> Any:
    if not reports_special_errors():
        return op(*inputs, out=out)
    with scipy_special.errstate(all="ignore"):  # as at its own line
        return op(*inputs, out=out)


def _multiply_matrices(a: Any, b: Any, *, out: Any) -> None:
    if not out.ndim:
        store(out, (), ax.matmul(a, b), ASSIGN)
    elif out.device != CPU or multiply_into(*map(layout_of, (a, b, out))) is NotImplemented:
        ax.matmul(a, b, out=out)
