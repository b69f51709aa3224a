"""Deciding which calls to defer, and turning them into instructions.

Whatever is unusual, or an error, is declined. It then runs eagerly, and NumPy raises at its line.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy

from arrayx_grad._tape import has_distinct_elements
from arrayx_grad.values import released_tree
from arrayx_signatures.core import lowering
from arrayx_signatures.core._native import (
    ADD_TO,
    FILL,
    LARGE,
    Op,
    Recorder,
    assemble,
    claim_on,
    is_arrayx,
    is_deferred,
    is_shared,
    layout_of,
    ndarray,
    owner_of,
    settle,
    ufunc,
)
from arrayx_signatures.core.devices import CPU, current_device, default_device
from arrayx_signatures.core.dispatch import dispatch
from arrayx_signatures.core.fused import REDUCTIONS
from arrayx_signatures.core.placement import may_overlap
from arrayx_signatures.core.rows import Family, Kind, Reads, ax

from . import operands
from .instructions import POSITIONS, DType, Instruction, View
from .operands import DTYPES, Declined
from .trace import Trace

MODES = ("auto", "compile", "interpret")
MAX_SMALL_RUN = 32
"""Small operations in a row, after which a flush lets the rest run eagerly."""
CHEAP_EXPONENTS = (-1, 0, 0.5, 1, 2, 3, 4)


def _or_not_implemented(method: Any) -> Any:
    @functools.wraps(method)
    def offered(*args: Any) -> Any:
        try:
            return method(*args)
        except Declined:
            return NotImplemented

    return offered


class Recording(Recorder):
    def __init__(self) -> None:
        self.trace = Trace("auto")
        self._small_run = 0

    def configure(self, setting: str) -> bool:
        """Take a new value of ARRAYX_JIT, and say whether small arrays are deferred too."""
        if setting not in ("", *MODES):
            raise ValueError(f"ARRAYX_JIT must be auto, compile or interpret, not {setting!r}")
        self.trace.mode = setting or "auto"
        return self.trace.mode != "auto"

    def flush(self) -> None:
        self.trace.flush("the end of the call")

    def finish(self, result: Any) -> Any:
        return result if type(result) is ndarray else released_tree(result)

    def before_shared_write(self) -> None:
        if any(claim.is_shared for claim in self.trace.claims):
            self.trace.flush("a write")

    # What the core offers

    @_or_not_implemented
    def apply(self, op: ufunc, inputs: tuple[Any, ...], out: Any) -> Any:
        """A ufunc, with no option but `out`."""
        loop = operands.loop_of(op, inputs)
        if op.row.family is Family.CONTRACTION:
            return self._multiply_matrices(op, inputs, loop) if out is None else NotImplemented
        if out is not None and not (type(out) is ndarray and _casts(loop[-1], out.dtype)):
            raise Declined
        return self._elementwise(op.row.name, inputs, loop, out)

    @_or_not_implemented
    def store(self, target: ndarray, value: Any, mode: int) -> Any:
        if mode == ADD_TO:
            return self.apply(ax.add, (target, value), target)
        if not is_arrayx(value) and type(value) is not numpy.ndarray:
            value = operands.as_assigned(value, target.dtype)
        return self._elementwise(
            "copy", (value,), (value.dtype, target.dtype), target, mode == FILL
        )

    @_or_not_implemented
    def call(self, op: Op[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Any row but a ufunc."""
        row = op.row
        if row.reads is Reads.LAYOUT:
            return dispatch(op, args, kwargs)
        if row.name in REDUCTIONS or row.name in POSITIONS:
            return self._reduce(op, *args, **kwargs)
        if row.name == "choose_by":
            loop = operands.loop_of(ax.maximum, args[1:])
            return self._elementwise(row.name, args, (numpy.dtype(bool), *loop))
        device = operands.device_of_call(row, args, kwargs)
        if row.family is Family.VIEW:
            return lowering.run_view(op, device, args, kwargs)
        if row.kind is not Kind.COMPOSITE or (row.name == "setitem" and not _is_masked(*args)):
            raise Declined
        if device == current_device():
            return lowering.run_body(op, args, kwargs)
        with default_device(device):
            return lowering.run_body(op, args, kwargs)

    # Instructions

    def _elementwise(
        self,
        name: str,
        inputs: Sequence[Any],
        loop: tuple[DType, ...],
        out: ndarray | None = None,
        is_first_write: bool = False,
    ) -> ndarray:
        device = operands.device_of([*inputs, out], name, loop[-2])
        shape = operands.broadcast(inputs, out)
        given = self._readable(inputs, loop, device)
        exponent = _cheap_exponent(given[1]) if name == "power" else None
        if out is not None:
            self._require_writable(out)
        trace = self._trace_on(device)
        with trace.lock:
            sources = tuple([self._source(operand) for operand in given])
            if out is None or not self._can_write_directly(out, loop[-1], given, sources):
                result = operands.new_result(device, shape, loop[-1], given, name != "choose_by")
                written = trace.view_of(result, True)
                trace.append(Instruction(name, written, sources, loop[:-1], (), exponent))
                name, sources, loop, exponent = "copy", (written,), (loop[-1], loop[-1]), None
            if out is not None:
                result, is_whole = out, out.size == owner_of(out).size and not is_shared(out)
                written = trace.view_of(out, is_first_write and is_whole)
                if name != "copy" or sources != (written,):
                    trace.append(Instruction(name, written, sources, loop[:-1], (), exponent))
        self._after_recording(math.prod(shape), out is not None and is_shared(out))
        return result

    def _reduce(
        self,
        op: Op[..., Any],
        a: Any,
        *,
        keepdims: bool,
        axes: tuple[int, ...] = (),
        axis: Any = None,
    ) -> ndarray:
        name, axes = op.row.name, axes if axis is None else (axis,)
        device = operands.device_of([a], name, a.dtype)
        (given,) = self._readable([a], [a.dtype], device)
        if not axes:
            raise Declined
        result, kept = operands.new_reduced(device, given, axes, keepdims, _reduced(op, a.dtype))
        trace = self._trace_on(device)
        with trace.lock:
            source = trace.view_of(given)
            trace.append(Instruction(name, trace.view_of(kept, True), (source,), (), axes))
        self._after_recording(a.size)
        return result

    def _multiply_matrices(self, op: ufunc, inputs: Sequence[Any], loop: tuple[DType, ...]) -> Any:
        """It stays outside kernels, but waiting for it keeps its operands' producers in view."""
        if not any(map(is_deferred, inputs)):
            raise Declined
        device = operands.device_of(inputs, op.row.name, loop[0])
        shape = operands.product_shape(op.row.name, *inputs)
        given = self._readable(inputs, loop, device)
        trace = self._trace_on(device)
        with trace.lock:
            sources = tuple([trace.view_of(operand) for operand in given])
            result = operands.new_result(device, shape, loop[-1], [], True)
            trace.append(Instruction(op.row.name, trace.view_of(result, True), sources))
        self._after_recording(max(result.size, *[operand.size for operand in given]))
        return result

    # Operands

    def _readable(self, inputs: Sequence[Any], loop: Sequence[DType], device: str) -> list[Any]:
        """Each input as a NumPy scalar, or as an array that only arrayx can change."""
        given = []
        for value, dtype in zip(inputs, loop, strict=False):
            if is_arrayx(value):
                settle(value, False, self.trace)
                if not (self.may_change_unseen(value) or operands.is_known_element(value)):
                    given.append(value)
                    continue
                if device != CPU:
                    raise Declined
                settle(value)
                value = layout_of(value)
            if numpy.ndim(value) == 0:
                given.append(operands.as_scalar(value, dtype))
            elif value.size < LARGE or device != CPU or any(map(is_deferred, inputs)):
                given.append(assemble(value.copy("K")).to_device(device))
            else:
                raise Declined
        return given

    def _source(self, operand: Any) -> Any:
        return self.trace.view_of(operand) if is_arrayx(operand) else self.trace.slot_of(operand)

    def _require_writable(self, out: ndarray) -> None:
        if not out.flags.writeable or not has_distinct_elements(out) or self.may_change_unseen(out):
            raise Declined
        settle(out, True, self.trace)

    def _can_write_directly(
        self, out: ndarray, dtype: DType, given: Sequence[Any], sources: Sequence[Any]
    ) -> bool:
        own = claim_on(out, self.trace)
        if is_shared(out):
            # Two blocks may then be one memory, which instructions cannot express.
            for claim in self.trace.claims:
                if claim is not own and claim.is_shared and may_overlap(claim.held, owner_of(out)):  # type: ignore[arg-type]
                    raise Declined
        if dtype != out.dtype:
            return False
        if own is None:
            return True
        target = self.trace.view_of(out)
        return not any(type(x) is View and x != target and x.may_overlap(target) for x in sources)

    # The trace

    def _trace_on(self, device: str) -> Trace:
        if device != self.trace.device:
            self.trace.flush("a change of device")
            self.trace.device = device
        self.is_used = True
        return self.trace

    def _after_recording(self, size: int, wrote_shared_memory: bool = False) -> None:
        is_small = size < LARGE and not self.is_greedy and self.trace.device == CPU
        self._small_run = self._small_run + 1 if is_small else 0
        if wrote_shared_memory:
            self.trace.flush("a write to memory that is shared with other code")
        elif self._small_run > MAX_SMALL_RUN or self.trace.is_full():
            self._small_run = 0
            self.trace.flush("the length of the trace")


@functools.cache
def _casts(source: DType, target: DType) -> bool:
    return target in DTYPES and bool(numpy.can_cast(source, target, "same_kind"))


@functools.cache
def _reduced(op: Op[..., Any], dtype: DType) -> DType:
    axes = {"axis": 0} if op.row.name in POSITIONS else {"axes": (0,)}
    return op.reference(numpy.ones(1, dtype), **axes, keepdims=False).dtype  # type: ignore[no-any-return]


def _cheap_exponent(exponent: Any) -> float | None:
    return float(exponent) if not is_arrayx(exponent) and exponent in CHEAP_EXPONENTS else None


def _is_masked(a: Any, key: Any, value: Any) -> bool:
    """Whether an assignment is `a[mask] = number`, which is elementwise."""
    is_mask = is_deferred(key) and key.dtype.kind == "b" and key.shape == a.shape
    return is_mask and type(value) in (bool, int, float) and a.dtype.kind == "f"
