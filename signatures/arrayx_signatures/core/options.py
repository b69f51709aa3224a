"""What `out=`, a ufunc's options and a view mean, once for every row, level and device."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy

from . import fallback
from ._native import (
    ASSIGN,
    PRIVATE,
    Op,
    Scalar,
    element_of,
    is_arrayx,
    layout_of,
    ndarray,
    new_owner,
    registered_ops,
    store,
    ufunc,
    values_of,
    view_of,
)
from .devices import CPU, common_device, current_device, default_device
from .interop.foreign import row_for_special_function
from .nested import Arguments, Keywords, map_leaves
from .rows import Family, Kind, ax
from .specs import WEAK_TYPES


def simplify(op: Op[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    """The result of a call that comes down to a view or to other calls; else NotImplemented."""
    if op.row.family is Family.VIEW:
        return run_view(op, common_device(op, args, kwargs), args, kwargs)
    if type(op) is not ufunc:
        return NotImplemented
    if op.row.kind is Kind.ROUTINE and (known := row_for_special_function(op.reference)):
        return known(*args, **kwargs)
    if is_bare_call(op, args, kwargs):
        return NotImplemented
    with default_device(common_device(op, args, kwargs)):
        return run_ufunc(op, args, kwargs)


def run_body(
    op: Op[..., Any], args: Arguments, kwargs: Keywords, planner: Callable[..., Any] | None = None
) -> Any:
    """Run a composite, unless `planner` can. What it creates goes to its operands' device."""
    device, called = common_device(op, args, kwargs), fallback.called_row.get()
    if device == CPU == current_device():
        return _into_out(op, args, kwargs)
    token = fallback.called_row.set(called or ("" if device == CPU else op.row.name))
    try:
        with default_device(device):
            if planner and (result := planner(op, device, args, kwargs)) is not NotImplemented:
                return result
            return _into_out(op, args, kwargs)
    finally:
        fallback.called_row.reset(token)


def _into_out(op: Op[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    """A body never sees `out`."""
    row = op.row
    out = None if row.takes_out_as_operand else kwargs.pop("out", None)
    if 0 <= row.first_out < len(args):
        out = args[row.first_out]
        args = (*args[: row.first_out], None, *args[row.first_out + 1 :])
    mask = kwargs.pop("where", True) if row.masks_out and out is not None else True
    result = row.declaration(*args, **kwargs)
    if out is None:
        return result
    if out is Ellipsis:
        return ax.asarray(result)
    (target,) = out if type(out) is tuple else (out,)
    if mask is not True:
        result = ax.where(mask, result, target)
    if target.shape != numpy.shape(result):
        raise ValueError(
            f"{row.name} gives shape {numpy.shape(result)}, but out has shape {target.shape}"
        )
    if result.dtype.kind == "c" and target.dtype.kind != "c":
        raise TypeError(f"{row.name} cannot write a complex result to out of dtype {target.dtype}")
    target[...] = result
    return target


def as_operand(value: Any) -> Any:
    """An array or a scalar. Python's numbers stay as they are, as they promote weakly."""
    if (
        is_arrayx(value)
        or type(value) in (*WEAK_TYPES, bool)
        or isinstance(value, numpy.number | numpy.bool)
        or (isinstance(value, numpy.generic) and value.dtype.name == "bfloat16")
    ):
        return value
    return value if type(value) is numpy.ndarray else ax.asarray(value)


def is_bare_call(op: ufunc, args: Arguments, kwargs: Keywords) -> bool:
    return not kwargs and len(args) == op.nin and all(as_operand(arg) is arg for arg in args)


def on_core_axes(op: Any, inputs: Arguments, options: Keywords) -> Any:
    """Run a generalised ufunc on the `axes` that the options name, in place of the last ones."""
    axes = [entry if type(entry) is tuple else (entry,) for entry in options.pop("axes")]
    samples = [numpy.zeros([1] * numpy.ndim(value)) for value in inputs]
    keepdims = {"keepdims": True} if options.get("keepdims") else {}
    op.reference(*samples, axes=axes, **keepdims)  # a sample call checks the axes
    moved = [
        ax.moveaxis(value, core, range(-len(core), 0))
        for value, core in zip(inputs, axes, strict=False)
    ]
    result, core = op(*moved, **options), axes[-1] if len(axes) > len(inputs) else ()
    return ax.moveaxis(result, range(-len(core), 0), core) if core else result


def run_ufunc(op: ufunc, args: Arguments, options: Keywords) -> Any:
    """Reduce a call with outputs, options or lists to one on bare operands."""
    name = op.row.name
    if not op.nin <= len(args) <= op.nargs:
        raise TypeError(f"{name}() takes from {op.nin} to {op.nargs} positional arguments")
    inputs = [as_operand(value) for value in args[: op.nin]]
    out = options.pop("out", args[op.nin :])
    given = out if type(out) is tuple else (None if out is Ellipsis else out,)
    targets = (*given, *[None] * (op.nout - len(given)))
    mask, dtype = options.pop("where", True), options.pop("dtype", None)
    casting, order = options.pop("casting", "same_kind"), options.pop("order", "K")
    options.pop("subok", None)
    axes = options.pop("axes", None) if op.signature else None
    if options:
        raise TypeError(f"{name} does not take {', '.join(options)} with tracked or device arrays")
    for target in targets:
        if target is not None and (type(target) is Scalar or not isinstance(target, ndarray)):
            raise TypeError(f"{name}: return arrays must be of ArrayType")
        if target is not None and not target.flags.writeable:
            raise ValueError(f"{name}: output array is read-only")

    types: list[Any] = [
        type(value) if type(value) in WEAK_TYPES else ax.result_type(value) for value in inputs
    ]
    types += [None if target is None else target.dtype for target in targets]
    chosen = (
        {} if dtype is None else {"signature": (None,) * op.nin + (numpy.dtype(dtype),) * op.nout}
    )
    loop = op.resolve_dtypes(tuple(types), casting=casting, **chosen)
    if dtype is not None:
        inputs = [ax.asarray(value, kind) for value, kind in zip(inputs, loop, strict=False)]
    if mask is not True:
        # Ones in place of the skipped elements keep them from raising warnings.
        inputs = [
            value if type(value) in WEAK_TYPES else ax.where(mask, value, True) for value in inputs
        ]

    if axes is not None:
        results = (on_core_axes(op, tuple(inputs), {"axes": axes}),)
    else:
        results = op(*inputs) if op.nout > 1 else (op(*inputs),)
    for result, target in zip(results, targets, strict=True):
        shape = numpy.shape(result)
        if (
            target is not None
            and (shape if op.signature else numpy.broadcast_shapes(shape, target.shape))
            != target.shape
        ):
            raise ValueError(f"{name} gives shape {shape}, but out has shape {target.shape}")
    outputs = []
    for result, target in zip(results, targets, strict=True):
        if mask is not True:
            result = ax.where(mask, result, False if target is None else target)
        if target is None:
            target = (
                result if order == "K" and out is not Ellipsis else ax.asarray(result, order=order)
            )
        elif is_arrayx(target):
            store(target, (), result, ASSIGN)
        else:
            target[...] = result
        outputs.append(target)
    return tuple(outputs) if op.nout > 1 else outputs[0]


def run_view(op: Op[..., Any], device: str, args: Arguments, kwargs: Keywords) -> Any:
    """Let NumPy rearrange the layout, which is all there is to a view."""
    if not args:
        args = (kwargs.pop(op.row.view_of),)
    source, rest = args[0], args[1:]
    if device != CPU:  # lengths, axes and positions are for NumPy to read
        rest = map_leaves(_on_host, rest)
        kwargs = {name: map_leaves(_on_host, value) for name, value in kwargs.items()}
    array = ax.asarray(source)
    layout = layout_of(array)

    def wrapped(view: Any) -> Any:
        if view is layout:
            return source if type(source) is Scalar else array
        if isinstance(view, numpy.generic):
            return element_of(array)
        if view.base is None:  # the imaginary part of a real array
            return new_owner(view, PRIVATE).to_device(device)
        part = view_of(array, view)
        return element_of(part) if type(source) is Scalar and part.ndim == 0 else part

    return map_leaves(wrapped, op.reference(layout, *rest, **kwargs))


def _on_host(value: Any) -> Any:
    return values_of(value)[()] if is_arrayx(value) else value


@contextlib.contextmanager
def forced_bodies(*names: str) -> Iterator[None]:
    """For tests: run these composites' bodies on plain arrays too, in place of NumPy's code."""
    ops = [registered_ops()[name] for name in names]
    before = [op.forces_body for op in ops]
    for op in ops:
        op.forces_body = True
    try:
        yield
    finally:
        for op, forced in zip(ops, before, strict=True):
            op.forces_body = forced
